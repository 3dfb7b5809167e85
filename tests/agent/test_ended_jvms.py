"""What real JVMs logged reaches a real broker, although they ended while no agent ran."""

import json
import os
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import pytest
from confluent_kafka import Consumer, TopicPartition

from pipeline.agent import ended, watcher
from pipeline.agent.discovery import Discovery
from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.shipper import Shipper
from pipeline.agent.state import AgentState
from pipeline.agent.watcher import Watcher
from tests.support.cluster import Cluster
from tests.support.idlers import container
from tests.support.stages import Stages

SHARED = FilebeatFields("node-1", env="prod")
NO_JVM = os.getpid()


class KilledError(Exception):
    pass


class Kill(threading.Event):
    """Ends the agent after some polls, with no chance to tidy up."""

    def __init__(self, polls=1):
        super().__init__()
        self.polls = polls

    def wait(self, _):
        self.polls -= 1
        if not self.polls:
            raise KilledError
        return True  # on to the next poll


class Host:
    def __init__(self, brokers, folder):
        self.cluster, self.state = Cluster(brokers, folder, partitions=1), folder / "state"

    def run_agent(self, *known, pids=None, kill=None, apps=(), **settings):
        """One poll, unless it is to be killed. `pids` may grow. Returns what it said."""
        chosen = Cluster(**self.cluster.options | settings, folder=None).settings
        shipper, said, stop = Shipper(chosen, SHARED), [], threading.Event()
        stop.set()
        discovery = Discovery(pids or known or [NO_JVM])
        with closing(AgentState(self.state)) as state, suppress(KilledError):
            agent = Watcher(discovery, apps, SHARED, state, shipper, said.append, None)
            agent.run(kill or stop)
        if not settings:
            shipper.flush()
        return " ".join(said)

    def remembered(self):
        with closing(AgentState(self.state)) as state:
            return [log.pid for log in state.logs]

    def records(self):
        config = {"bootstrap.servers": self.cluster.settings.brokers, "group.id": "test"}
        with closing(Consumer(config)) as consumer:
            consumer.assign([partition := TopicPartition(self.cluster.topics.logs, 0, 0)])
            _, end = consumer.get_watermark_offsets(partition, timeout=60)
            return [message.value() for message in consumer.consume(end, timeout=60)]

    def full_counts(self, **fields):
        """By JVM, as the stages count them in the records that have these fields."""
        own = (r for r in self.records() if fields.items() <= json.loads(r)["fields"].items())
        return Counter(pause.jvm for pause in Stages(time.time()).send(own).settle().pauses())


@pytest.fixture
def host(brokers, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "LEAST_AGE_SECONDS", 0)
    return Host(brokers, tmp_path)


def logging_to(folder):
    return f"-Xlog:gc*:file={folder}/gc.log:time,uptime,level,tags:filecount=50,filesize=4k"


@pytest.mark.parametrize("end", ["stopped", "killed by a reboot"])
def test_the_rest_of_a_log_is_sent_once_with_its_rotated_files(host, idlers, tmp_path, end):
    with idlers.running(logging_to(tmp_path), "-Dgcstream.jvm=shop-7") as jvm:
        jvm.collect(2)
        host.run_agent(jvm.pid, kill=None if end == "stopped" else Kill())
        jvm.collect(10)
    if end != "stopped":
        stored = json.loads((file := host.state / "agent.json").read_text())
        stored["boot"] = stored["logs"][0]["boot"] = "an earlier one"
        file.write_text(json.dumps(stored))
    assert (tmp_path / "gc.log.01").exists()
    assert f"Sending the rest of {tmp_path}/gc.log." in host.run_agent()
    assert host.full_counts() == {"shop-7": 12}
    assert (host.remembered(), host.run_agent()) == ([], "")


def test_a_log_is_remembered_until_kafka_has_taken_its_lines(host, idlers, tmp_path):
    with idlers.running(f"-Xlog:gc:{tmp_path}/gc.log") as jvm:
        host.run_agent(jvm.pid)
        assert (host.run_agent(), host.remembered()) == ("", [jvm.pid])  # it still runs
        jvm.collect(3)
    host.run_agent(kill=Kill(polls=3), client_config="linger.ms=900000")
    assert (host.remembered(), host.full_counts()) == ([jvm.pid], {})
    host.run_agent()
    assert (host.remembered(), host.full_counts().total()) == ([], 3)


@pytest.mark.parametrize("successor", ["runs", "has ended too"])
def test_the_next_jvm_s_files_keep_their_own_labels(host, idlers, tmp_path, successor):
    with idlers.running(logging_to(tmp_path), "-Dgcstream.app_version=1") as old:
        host.run_agent(old.pid)
        old.collect(5)
    with idlers.running(logging_to(tmp_path), "-Dgcstream.app_version=2") as new:
        new.collect(7)
        host.run_agent(new.pid, kill=None if successor == "runs" else Kill())
    host.run_agent()
    assert [host.full_counts(app_version=version).total() for version in "12"] == [5, 7]


def test_a_container_s_log_is_found_on_its_volume(host, idlers, tmp_path_factory):
    # The container covers /tmp, so the volume is mounted before that.
    volume, (*unshare, _, _, script, _) = tmp_path_factory.mktemp("a volume"), container()
    wrapper = *unshare, "sh", "-c", f"mount --bind '{volume}' /mnt && {script}", "sh"
    with idlers.running(logging_to("/mnt"), wrapper=wrapper) as jvm:
        host.run_agent(jvm.contained_pid)
        jvm.collect(4)
    assert "Sending the rest of /mnt/gc.log." in host.run_agent()
    assert host.full_counts() == {"Idler-1": 4}


def test_the_host_s_file_is_not_taken_for_a_container_s_of_that_path(host, idlers, tmp_path):
    (tmp_path / "gc.log").touch()
    wrapper = *container(), "sh", "-c", f'mkdir -p {tmp_path} && exec "$@"', "sh"
    with idlers.running(logging_to(tmp_path), wrapper=wrapper) as jvm:
        host.run_agent(jvm.contained_pid)
    (tmp_path / "gc.log").write_text("private\n")
    assert "it was in no folder of the host" in host.run_agent()
    assert b"private" not in b"".join(host.records())


def test_what_may_not_be_sent_is_forgotten(host, idlers, tmp_path):
    apps = "linked-file", "linked-folder", "other-owner", "left-out"
    with ExitStack() as stack:
        pids = []
        for app in apps:
            (tmp_path / app).mkdir()
            flags = logging_to(tmp_path / app), f"-Dapp={app}"
            pids.append(stack.enter_context(idlers.running(*flags)).pid)
        host.run_agent(*pids)
    assert len(host.remembered()) == len(apps)
    file, folder, owned, secret = (tmp_path / app / "gc.log" for app in apps)
    secret.write_text("not for Kafka\n")
    file.unlink()
    file.symlink_to(secret)
    folder.parent.rename(tmp_path / "moved")
    folder.parent.symlink_to(secret.parent)
    if os.getuid() == 0:  # only root may give a file away
        owned.write_text("not for Kafka\n")
        os.chown(owned, 65534, 65534)
    host.run_agent(apps=apps[:-1])
    assert (b"not for Kafka" in b"".join(host.records()), host.remembered()) == (False, [])


def test_only_the_latest_ended_logs_are_remembered(host, idlers, tmp_path, monkeypatch):
    monkeypatch.setattr(ended, "MOST_LOGS", 1)
    flags = (f"-Xlog:gc:{tmp_path}/{name}.log" for name in "ab")
    with idlers.running(next(flags)) as first, idlers.running(next(flags)) as second:
        host.run_agent(first.pid, second.pid)
    assert f"(pid {first.pid}): its log is forgotten" in host.run_agent(kill=Kill())
    assert host.remembered() == [second.pid]


@pytest.mark.parametrize("polls", [1, 2])
def test_a_watched_jvm_is_not_given_the_lines_of_the_next_with_its_log(
    host, idlers, tmp_path, polls
):
    class Restart(Kill):
        def wait(self, _):
            self.polls -= 1
            if self.polls == 0:
                old.collect(5)
                old.communicate()
                flags = logging_to(tmp_path), "-Dgcstream.jvm=new"
                new = stack.enter_context(idlers.running(*flags))
                new.collect(7)
                pids.append(new.pid)
            elif self.polls < 0:
                self.set()
            return True

    with ExitStack() as stack:
        old = stack.enter_context(idlers.running(logging_to(tmp_path), "-Dgcstream.jvm=old"))
        host.run_agent(kill=Restart(polls), pids=(pids := [old.pid]))
    assert host.full_counts() == {"old": 5, "new": 7}


def test_a_pod_s_name_that_is_not_text_does_not_stop_the_agent(host, idlers, tmp_path):
    pod = {"KUBERNETES_SERVICE_HOST": "kubernetes", "HOSTNAME": os.fsdecode(b"caf\xe9")}
    with idlers.running(f"-Xlog:gc:{tmp_path}/gc.log", env=pod) as jvm:
        jvm.collect(3)
        host.run_agent(jvm.pid)
    assert host.full_counts().total() == 3
