"""Real `ship` commands and a real broker. The stages count what arrives."""

import io
import json
import os
import shutil
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import pytest
from confluent_kafka import Consumer, TopicPartition

from pipeline.ingest.log_names import without_rotation
from pipeline.kafka.topics import ensure_logs_topic
from pipeline.model.event import Event
from pipeline.model.finding import Finding
from tests.local.commands import run, started
from tests.support.agents import agent
from tests.support.cluster import Cluster
from tests.support.logs import GC, GCUTIL, T0, cycles, header, jstat_rows, pauses, text
from tests.support.stages import Stages
from tests.support.waiting import wait_for


class Host:
    def __init__(self, cluster, stack):
        self.cluster, self._stack, self._records = cluster, stack, []
        ensure_logs_topic(settings := cluster.settings)
        self._options = "--brokers", settings.brokers, "--namespace", settings.namespace
        config = {"bootstrap.servers": settings.brokers, "group.id": "test"}
        self._consumer = stack.enter_context(closing(Consumer(config)))
        self._consumer.assign([TopicPartition(cluster.topics.logs, 0, 0)])
        self._outputs = (cluster.folder / f"{n}.out" for n in range(100))

    def ship(self, *arguments, **options):
        done = run("ship", *arguments, *self._options, **options)
        assert done.returncode == 0, done.stderr

    def start(self, *arguments):
        command = started("ship", *arguments, *self._options, log=next(self._outputs))
        return self._stack.enter_context(command)

    @contextmanager
    def following(self, *arguments):
        command = self.start("--follow", *arguments)
        yield command
        command.terminate()
        assert command.wait(60) == 0, command.output()

    def write(self, file, *parts):
        """Append to a log or a pipe, and wait until that is in Kafka."""
        content, seen = text(*parts), len(self.records())
        with ExitStack() as stack:
            stream = file if isinstance(file, io.IOBase) else stack.enter_context(file.open("ab"))
            stream.write(content.encode())
            stream.flush()
        self.await_line(content.splitlines()[-1], seen)

    def await_line(self, line, seen=0):
        wait_for(lambda: any(line.encode() in record for record in self.records()[seen:]), line)

    def records(self):
        partition = TopicPartition(self.cluster.topics.logs, 0)
        _, end = self._consumer.get_watermark_offsets(partition, timeout=60)
        if missing := end - len(self._records):
            self._records += [m.value() for m in self._consumer.consume(missing, timeout=60)]
        return self._records

    def stages(self):
        stages = Stages(time.time())
        for record in self.records():
            stages.send([record]).wait(1)
        return stages.settle()

    def counts_by_path(self):
        """Each path is a log stream of its own."""
        streams = {}
        for record in self.records():
            path = without_rotation(json.loads(record)["log"]["file"]["path"])
            streams.setdefault(path, Stages(time.time())).send([record]).wait(1)
        return {path: len(stages.settle().pauses()) for path, stages in streams.items()}

    def pause_counts(self):
        counts = Counter()
        for window in self.stages().windows():
            counts[window.jvm] += window.pause_count or 0
        return counts


@pytest.fixture
def host(brokers, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    with ExitStack() as stack:
        yield Host(Cluster(brokers, tmp_path, partitions=1), stack)


@pytest.fixture
def real(tmp_path):
    (log := tmp_path / "releases/123/gc.log").parent.mkdir(parents=True)
    log.write_text(text(header(), pauses(5)))
    return log


@pytest.fixture
def linked(real, tmp_path):
    (tmp_path / "current").symlink_to(real.parent)
    return tmp_path / "current/gc.log"


@pytest.mark.parametrize("is_link_first", [True, False])
def test_a_log_keeps_the_path_that_it_was_first_shipped_under(host, real, linked, is_link_first):
    first, second = (linked, real) if is_link_first else (real, linked)
    host.ship(first)
    host.ship(second)
    with host.following(second):
        host.write(real, pauses(2, first=5))
    assert host.pause_counts() == {"gc.log": 7}
    assert all(f'"{first}"'.encode() in record for record in host.records())


def test_a_link_that_moves_on_while_it_is_followed_stays_one_jvm(host, real, linked):
    (newer := real.parents[1] / "124/gc.log").parent.mkdir()
    with host.following(linked):
        host.await_line(pauses(5)[-1])
        (draft := linked.parent.with_name("draft")).symlink_to(newer.parent)
        draft.replace(linked.parent)
        host.write(newer, header(start=1.7e9), pauses(3, start=1.7e9))
    host.ship(real, newer)
    assert host.pause_counts() == {"gc.log": 8}


def test_one_command_awaits_a_log_by_two_paths(host, real, linked):
    real.unlink()
    with host.following(real, linked) as command:
        command.wait_to_see("There is no")
        host.write(real, header(), pauses(5))
    assert host.pause_counts() == {"gc.log": 5}


@pytest.mark.parametrize("is_agent_first", [True, False])
def test_the_agent_and_ship_agree_on_a_path(
    host, real, linked, idlers, tmp_path, monkeypatch, is_agent_first
):
    (tmp_path / "state").mkdir()
    (tmp_path / "gcstream").symlink_to("state")  # as by default, they have one folder
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    real.unlink()

    def run_agent():
        with agent(host.cluster, [jvm.pid]) as running:
            running.await_saying("sending")
            running.stop()

    with idlers.running(f"-Xlog:gc:{linked}", "-Dapp=shop") as jvm:
        jvm.collect(3)
        steps = [run_agent, lambda: host.ship(linked, "--app=shop", "--env=prod")]
        for step in steps if is_agent_first else steps[::-1]:
            step()
    assert host.stages().total().full_count == 3


def test_follow_counts_two_forms_of_jstat_once(host, tmp_path):
    forms = {tmp_path / "gcutil.txt": GCUTIL, tmp_path / "gc.txt": GC}
    for file, title in forms.items():
        file.write_text(text([title], jstat_rows(title, range(100, 105))))
    with host.following(*forms):
        for count in range(105, 109):
            for file, title in forms.items():
                host.write(file, jstat_rows(title, [count]))
    assert host.pause_counts() == {"gc.txt": 8}


def test_follow_counts_a_copy_of_any_name_once(host, real):
    (copy := real.with_name("before-the-change.txt")).write_text(real.read_text())
    with host.following(copy, real):
        host.write(real, pauses(2, first=5))
    host.ship(real)
    host.ship(copy)
    assert host.pause_counts() == {"gc.log": 7}


def test_a_copy_does_not_take_the_path_from_a_log_that_was_shipped_before(host, real):
    host.ship(real)
    real.with_name("copy.txt").write_text(real.read_text())
    host.ship(real.parent)
    assert host.pause_counts() == {"gc.log": 5}


def test_a_jvm_in_a_copied_folder_is_its_own_once_it_starts(host, real):
    host.ship(real)
    (clone := real.parents[1] / "clone/gc.log").parent.mkdir()
    clone.write_text(real.read_text())
    os.utime(real, (1e9, 1e9))  # the copy is the newer file
    with host.following(real, clone):
        host.write(real, pauses(1, first=5))
        clone.rename(f"{clone}.0")
        host.write(clone, header(start=1.7e9), pauses(3, start=1.7e9))
    assert sorted(host.pause_counts().values()) == [3, 6]


def test_a_jvm_that_runs_in_a_copied_folder_is_its_own(host, real):
    (clone := real.parents[1] / "clone/gc.log").parent.mkdir()
    (copy := clone.with_name("gc.log.0")).write_text(real.read_text())
    clone.write_text(text(header(start=1.7e9), pauses(3, start=1.7e9)))
    with host.following(real, copy, clone):
        host.await_line(pauses(5)[-1])
    host.ship(copy, clone)
    assert sorted(host.pause_counts().values()) == [3, 5]


def test_a_log_is_not_sent_under_the_path_of_its_newer_backup(host, real):
    (backup := real.parents[1] / "backup/gc.log").parent.mkdir()
    backup.write_text(real.read_text())
    os.utime(real, (1e9, 1e9))
    with host.following(backup, real):
        host.await_line(pauses(5)[-1])
    host.ship(real)
    assert host.pause_counts() == {"gc.log": 5}
    assert all(f'"{real}"'.encode() in record for record in host.records())


def test_a_copy_keeps_its_log_s_path_until_it_is_overwritten(host, real):
    (copy := real.with_name("before.txt")).write_text(real.read_text())
    for file in real.parent, real, copy:
        host.ship(file)
    copy.write_text(text(header(start=1.7e9), pauses(3, start=1.7e9)))
    host.ship(copy)
    assert host.pause_counts() == {"gc.log": 5, "before.txt": 3}


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_log_counts_once_in_another_place_and_a_jvm_that_starts_there_is_its_own(
    host, real, relocate, start
):
    real.write_text(text(header(start)))
    with host.following(real):
        host.await_line(header(start)[-1])
        host.write(real, pauses(5, start=start))
    relocate(real.parent, folder := real.parents[1] / "elsewhere")
    log = folder / "gc.log"
    with host.following(log):
        host.write(log, pauses(1, first=5, start=start))
        log.rename(f"{log}.0")
        host.write(log, pauses(2, first=6, start=start))
        log.rename(f"{log}.1")
        host.write(log, header(later := start and start + 99), pauses(3, ms=20, start=later))
    host.ship(folder)
    assert host.counts_by_path() == {str(real): 8, str(log): 3}
    assert len(host.stages().jvms()) == 2
    # Under another name, the JVM that was moved would be taken for silent.
    assert len(host.pause_counts()) == (1 if relocate is shutil.move else 2)


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_a_log_with_no_pauses_counts_once_in_another_place(host, real, start):
    real.write_text(text(cycles(range(1, 21), start)))
    host.ship(real)
    host.ship(real.parent.rename(real.parents[1] / "moved"))
    assert len(host.stages().of(Event)) == 20


def test_files_that_were_rotated_before_a_move_stay_with_their_run(host, real):
    host.ship(real)
    real.rename(f"{real}.0")
    real.write_text(text(pauses(2, first=5)))
    host.ship(real.parent.rename(real.parents[1] / "moved"))
    assert host.counts_by_path() == {str(real): 7}


def test_an_empty_log_beside_a_copy_is_not_taken_for_a_part_of_it(host, real):
    host.ship(real)
    (log := real.parents[1] / "clone/gc.log").parent.mkdir()
    log.touch()
    shutil.copy(real, copy := log.with_name("gc.log.0"))
    seen = len(host.records())
    with host.following(copy, log):
        host.await_line(pauses(5)[-1], seen)
        host.write(log, header(start=1.7e9), pauses(3, start=1.7e9))
    assert host.counts_by_path() == {str(real): 5, str(log): 3}


@pytest.mark.parametrize("is_pipe_first", [True, False])
def test_a_log_counts_once_as_a_file_and_through_a_pipe(host, real, is_pipe_first):
    steps = [lambda: host.ship("-", stdin=real.read_text()), lambda: host.ship(real)]
    for step in steps if is_pipe_first else steps[::-1]:
        step()
    assert host.pause_counts() == {"stdin" if is_pipe_first else "gc.log": 5}


@pytest.mark.parametrize("shipped_first", [1, 4])
def test_undated_logs_whose_first_pauses_are_alike_stay_apart(host, tmp_path, shipped_first):
    begun, one, other = [*header(None), *pauses(1, start=None)], tmp_path / "a", tmp_path / "b"
    for count in shipped_first, 5:
        for log, ms in (one, 20), (other, 30):
            log.write_text(text(begun, pauses(count - 1, ms=ms, start=None, first=1)))
            host.ship(log)
    assert host.pause_counts() == {"a": 5, "b": 5}


def test_two_releases_that_were_shipped_through_one_link_are_not_mixed(host, real, linked):
    (newer := real.parents[1] / "124/gc.log").parent.mkdir()
    starts = {real: 100, newer: 9000}
    for log, start in starts.items():
        log.write_text(text([GCUTIL], jstat_rows(GCUTIL, range(start, start + 5))))
        linked.parent.unlink()
        linked.parent.symlink_to(log.parent)
        host.ship(linked)
    for log, start in starts.items():
        log.write_text(text([GCUTIL], jstat_rows(GCUTIL, range(start, start + 10))))
    host.ship(real, newer)
    assert host.pause_counts() == {"gc.log": 18}


@pytest.mark.parametrize("is_still_followed", [True, False])
def test_a_followed_copy_that_another_jvm_overwrites_is_that_jvm_s(host, real, is_still_followed):
    real.write_text(text([GCUTIL], jstat_rows(GCUTIL, range(100, 105))))
    shutil.copy(real, copy := real.with_name("other.txt"))
    with ExitStack() as stack:
        stack.enter_context(host.following(real, copy))
        host.write(real, jstat_rows(GCUTIL, [105]))
        if not is_still_followed:
            stack.close()
        copy.write_text("")
        if not is_still_followed:
            stack.enter_context(host.following(real, copy))
        host.write(copy, [GCUTIL], jstat_rows(GCUTIL, range(9000, 9004)))
        host.write(real, jstat_rows(GCUTIL, [106]))
    assert host.pause_counts() == {"gc.log": 6, "other.txt": 3}


def test_a_followed_copy_that_its_jvm_writes_anew_still_counts_once(host, real):
    shutil.copy(real, copy := real.with_name("other.txt"))
    with host.following(real, copy):
        host.write(copy, pauses(1, first=5))
        for log in real, copy:
            log.unlink()
            host.write(log, header(start=T0 + 99))
        for log in real, copy:
            host.write(log, pauses(3, start=T0 + 99))
    assert host.pause_counts() == {"gc.log": 9}


def test_two_followed_forms_of_jstat_that_are_written_anew_stay_one_jvm(host, tmp_path):
    forms = {tmp_path / "gcutil.txt": GCUTIL, tmp_path / "gc.txt": GC}
    for file, title in forms.items():
        file.write_text(text([title], jstat_rows(title, range(100, 105))))
    with host.following(*forms):
        for file, title in forms.items():
            host.write(file, jstat_rows(title, [105]))
        for file, title in forms.items():
            file.unlink()
            host.write(file, [title], jstat_rows(title, range(1, 5)))
    assert list(host.pause_counts()) == ["gc.txt"]


def test_jstat_of_two_jvms_that_are_piped_at_once_is_not_mixed(host):
    one, other = (host.start("-").stdin for _ in range(2))
    host.write(one, [GCUTIL], jstat_rows(GCUTIL, range(100, 103)))
    host.write(other, [GCUTIL], jstat_rows(GCUTIL, range(9000, 9005)))
    host.write(one, jstat_rows(GCUTIL, [103]))
    assert host.pause_counts() == {"stdin": 3, "stdin-2": 4}


def test_a_log_that_is_piped_again_gets_its_name_back(host):
    logs = [pauses(3, first=100), pauses(5, first=5000, start=1.7e9)]
    commands = [host.start("-") for _ in logs]
    for command, log in zip(commands, logs, strict=True):
        host.write(command.stdin, log)
    host.ship("-", stdin=text(logs[0]))
    for command in commands:
        command.stdin.close()
        assert command.wait(60) == 0
    host.ship("-", stdin=text(logs[1]))
    assert host.pause_counts() == {"stdin": 3, "stdin-2": 5}
    assert not host.stages().of(Finding)


def test_a_log_that_is_piped_again_gets_its_name_back_if_its_header_comes_alone(host):
    other, first = host.start("-"), host.start("-")
    host.write(other.stdin, pauses(3, start=1.7e9))
    host.write(first.stdin, header(), pauses(5))
    for command in other, first:
        command.stdin.close()
        assert command.wait(60) == 0
    again = host.start("-")
    host.write(again.stdin, header())
    host.write(again.stdin, pauses(7))
    assert host.pause_counts() == {"stdin": 3, "stdin-2": 7}


def test_pipes_that_are_given_one_jvm_are_one_jvm(host):
    for title in GC, GCUTIL:
        host.write(
            host.start("-", "--jvm=shop-1").stdin, [title], jstat_rows(title, range(100, 105))
        )
    assert host.pause_counts() == {"shop-1": 4}


def test_a_line_that_was_half_written_counts_when_its_log_is_shipped_again(host, real):
    whole = text(header(), pauses(100))
    for content in whole[:-30], whole[:-1], whole + text(pauses(5, first=100)):
        real.write_text(content)
        host.ship(real)
    assert host.pause_counts() == {"gc.log": 105}
    assert not host.stages().counts["gaps", ""]
