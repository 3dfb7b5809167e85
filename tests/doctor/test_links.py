"""Each link is broken in turn, on a real broker."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, OffsetSpec

from pipeline.doctor import tail, workers
from pipeline.doctor.cluster import ReadOnlyCluster
from pipeline.kafka.clients import group_client
from pipeline.kafka.topics import create_profiler_topics, create_topics
from pipeline.settings import Settings
from tests.support.cluster import Cluster
from tests.support.doctor import checkup, produce, statuses
from tests.support.logs import filebeat, header, pauses
from tests.support.needs import ROOT
from tests.support.waiting import free_port, wait_for

DATA = ROOT / "tests" / "data"
LOG = (DATA / "corpus" / "jvm" / "jdk21-g1-pressure.log").read_text().splitlines()[:400]
HOUR = 3600


@pytest.fixture
def idle(cluster):
    """It has topics, and no worker."""
    create_topics(cluster.settings)
    return cluster


@pytest.fixture(scope="module")
def running(brokers, tmp_path_factory):
    """One worker for all tests, which keep apart by their app."""
    with Cluster(brokers, tmp_path_factory.mktemp("doctor"), partitions=1) as cluster:
        cluster.start_worker().await_ready()
        cluster.produce(filebeat(LOG))
        cluster.await_through()
        yield cluster


@pytest.fixture(scope="module")
def admin(brokers):
    return AdminClient({"bootstrap.servers": brokers, "log_level": 0})


def done(answers):
    return [answer.result(60) for answer in answers.values()]


def like(cluster, **settings):
    return Cluster(folder=cluster.folder, **cluster.options | settings)


def test_a_healthy_pipeline_has_no_broken_link(running):
    result = json.loads(running.run("doctor", "--json", "--app", "shop").stdout)
    assert result["first_broken"] is None
    assert [(name, link["status"]) for name, link in result["links"].items()] == [
        (name, "ok")
        for name in (
            *("connection", "acls", "topics", "input", "labels"),
            *("workers", "lag", "dead_letters", "jvm_flags", "output"),
        )
    ]
    assert result["links"]["labels"]["facts"]["examples"] == [
        {"app": "shop", "role": "api", "host": "node-1", "jvm": "gc.log"}
    ]


def test_it_changes_nothing(idle, admin):
    idle.produce(filebeat(LOG))

    def state():
        topics = admin.list_topics(timeout=30).topics
        ours = [name for name in topics if name.startswith(idle.settings.namespace)]
        partitions = [TopicPartition(name, n) for name in ours for n in topics[name].partitions]
        ends = admin.list_offsets(dict.fromkeys(partitions, OffsetSpec.latest()))
        groups = [group.group_id for group in admin.list_consumer_groups().result().valid]
        return (
            {(tp.topic, tp.partition): end.result().offset for tp, end in ends.items()},
            [name for name in groups if name.startswith(idle.settings.namespace)],
        )

    ReadOnlyCluster(idle.settings).offsets(idle.topics.worker_needs)  # waits for the new leaders
    before = state()
    for login in ("worker", "shipper", "reader"):
        checkup(idle, login)
    checkup(like(idle, logs_topic=f"{idle.settings.namespace}-absent"), "shipper")
    assert state() == before
    assert (sum(before[0].values()), before[1]) == (len(LOG), [])


def test_it_does_not_fence_a_worker(running):
    assert statuses(checkup(running))["acls"] == "ok"
    running.produce(filebeat(header() + pauses(3), app="unfenced"))
    running.await_through()  # a fenced worker would exit at its commit


def test_no_broker(tmp_path):
    done = Cluster(f"127.0.0.1:{free_port()}", tmp_path).run("doctor", check=False)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("The first broken link is: connection. Kafka at 127.0.0.1")
    assert done.stdout.splitlines()[1].startswith("Fix: Check --brokers")
    assert done.stdout.count("Not checked.") == 9


@pytest.mark.parametrize(
    "words", [("--as", "admin"), ("--as", "shipper", "--app", "shop"), ("--brokers", "a:b")]
)
def test_bad_usage(tmp_path, words):
    done = Cluster(f"127.0.0.1:{free_port()}", tmp_path).run("doctor", *words, check=False)
    assert (done.returncode, done.stdout) == (2, "")


def test_a_namespace_with_no_topics(cluster):
    result = checkup(cluster)
    assert result.first_broken == "topics"
    assert result.links["topics"].summary.endswith("has no topics.")
    assert checkup(cluster, "shipper").first_broken == "topics"


def test_a_deleted_topic(idle, admin):
    done(admin.delete_topics([idle.topics.chunks]))
    wait_for(lambda: idle.topics.chunks not in ReadOnlyCluster(idle.settings).described, "it to go")
    result = checkup(idle)
    assert result.first_broken == "topics"
    assert result.links["topics"].facts == {"missing": [idle.topics.chunks]}
    assert checkup(idle, "shipper").first_broken is None


def test_a_changelog_that_was_made_again(cluster, admin):
    worker = cluster.start_worker().await_ready()
    cluster.produce(filebeat(LOG))
    cluster.await_through()
    worker.kill()
    changelog = cluster.topics.feeds_changelog
    done(admin.delete_topics([changelog]))
    wait_for(lambda: create_topics(cluster.settings), "the topic to go")
    result = checkup(cluster)
    assert (result.first_broken, result.links["topics"].facts) == (
        "topics",
        {"replaced": [changelog]},
    )
    accepted = result.links["topics"].fix.rpartition("GCSTREAM_ACCEPT_LOSS=")[2]
    assert statuses(checkup(like(cluster, accept_loss=accepted)))["topics"] == "ok"


def test_partitions_are_compared_with_each_other_unless_they_are_set(idle, admin):
    unset = like(idle)
    unset.settings = Settings(brokers=idle.settings.brokers, namespace=idle.settings.namespace)
    assert statuses(checkup(unset))["topics"] == "ok"
    assert checkup(like(idle, partitions=4)).first_broken == "topics"
    for topic in idle.topics.deltas, idle.topics.chunks:
        done(admin.create_partitions([NewPartitions(topic, 3)]))
        wait_for(
            lambda name=topic: len(ReadOnlyCluster(idle.settings).described[name].partitions) == 3,
            "the new partition",
        )
        assert f"{topic} has 3 partitions" in checkup(unset).links["topics"].fix


def test_input_that_never_came_or_has_stopped(idle):
    result = checkup(idle)
    assert result.first_broken == "input"
    assert result.links["input"].summary == f"{idle.topics.logs} is empty."
    produce(idle, filebeat(LOG), age=HOUR)
    result = checkup(idle)
    assert result.first_broken == "input"
    assert result.links["input"].summary.startswith("The newest record came 60 min ago.")
    produce(idle, filebeat(LOG, host="node-2"))
    assert statuses(checkup(idle))["input"] == "ok"
    assert checkup(idle, host="node-1").first_broken == "input"


def test_each_shipper_is_named(idle):
    shippers = {
        "filebeat9-ordered": "Filebeat 9.1.0",
        "fluentbit": "Fluent Bit",
        "vector": "Vector",
        "logstash": "Logstash",
        "otlp_json": "OpenTelemetry (otlp_json)",
    }
    for name, shipper in shippers.items():
        sample = (DATA / "samples" / "shippers" / f"{name}.ndjson").read_bytes()
        produce(idle, sample.replace(b"gc.log", name.encode()).splitlines(), key=name)
        facts = checkup(idle, jvm=name).links["input"].facts
        assert facts["streams_by_shipper"] == {shipper: 1}
    idle.run("ship", DATA / "corpus" / "jvm" / "jdk8-serial-steady.log", "--app", "own")
    assert checkup(idle, app="own").links["input"].facts["streams_by_shipper"] == {
        "gcstream ship or agent": 1
    }


def test_input_from_the_profiler_alone(idle):
    topic, *_ = create_profiler_topics(idle.settings)
    sample = (DATA / "samples" / "shippers" / "filebeat9-profiler.ndjson").read_text()
    produce(idle, [json.loads(line)["message"] for line in sample.splitlines()], topic=topic)
    result = checkup(idle)
    assert result.links["input"].facts["streams_by_shipper"] == {"jvm-profiler": 1}
    assert (result.first_broken, statuses(result)["jvm_flags"]) == ("workers", "ok")


def test_input_that_has_just_stopped_or_lacks_lines(idle):
    produce(idle, filebeat(LOG), age=200, key=b"k")
    assert statuses(checkup(idle))["input"] == "warning"
    produce(idle, filebeat(LOG, host="node-2"), key=b"k")
    assert statuses(checkup(idle))["input"] == "ok"
    produce(idle, filebeat(LOG, host="node-3")[:10:2], key=b"k")
    assert "host=node-3 jvm=gc.log lacks lines in 4 places" in checkup(idle).links["input"].fix


def test_a_clock_that_is_ahead(idle):
    produce(idle, filebeat(LOG), age=-HOUR / 2)
    link = checkup(idle).links["input"]
    assert (link.status, "dated 30 min ahead" in link.fix) == ("warning", True)


def test_lines_that_lose_their_order(idle):
    lines = [json.dumps({"message": line, "host": "a", "path": "/gc.log"}) for line in LOG]
    produce(idle, lines[:10], partition=0)
    assert statuses(checkup(idle))["input"] == "ok"
    produce(idle, lines[10:], partition=1)
    link = checkup(idle).links["input"]
    assert (link.status, "set a Kafka key" in link.fix) == ("warning", True)


def test_a_mistyped_name_and_a_missing_label(idle):
    produce(idle, filebeat(LOG))
    result = checkup(idle, app="shpo")
    assert result.first_broken == "labels"
    assert result.links["labels"].summary.endswith("Did you mean shop?")

    produce(idle, filebeat(LOG, host="node-2", app="", team="cart"))
    assert statuses(checkup(idle))["labels"] == "warning"
    result = checkup(idle, app="cart")
    assert result.first_broken == "labels"
    assert "fields.app" in result.links["labels"].fix
    assert statuses(checkup(like(idle, fields="app=fields.team"), app="cart"))["labels"] == "ok"


def test_a_large_topic_is_read_from_its_end_and_absence_proves_nothing(idle, monkeypatch):
    monkeypatch.setattr(tail, "MAX_RECORDS", 500)
    produce(idle, filebeat(LOG, app="early"), partition=0)
    produce(idle, filebeat(pauses(2000), app="noisy"), partition=0)
    produce(idle, filebeat(["Listening"], app="late"), partition=0)
    result = checkup(idle, app="early")
    assert result.links["input"].facts["records_read"] == 500
    assert statuses(result)["labels"] == "unknown"
    late = statuses(checkup(idle, app="late"))
    assert (late["labels"], late["jvm_flags"]) == ("ok", "unknown")

    monkeypatch.setattr(tail, "MAX_BYTES", 10_000)
    assert 0 < checkup(idle).links["input"].facts["records_read"] < 50


def test_no_worker(idle):
    produce(idle, filebeat(LOG))
    result = checkup(idle)
    assert result.first_broken == "workers"
    assert result.links["lag"].facts == {"lag_records": {"route": 400, "parse": 0, "roll_up": 0}}


def test_a_group_that_another_application_uses(idle):
    produce(idle, filebeat(LOG))
    stranger = group_client(idle.settings)
    stranger.subscribe([idle.topics.logs])
    wait_for(lambda: stranger.poll(0.1), "the stranger to join")
    link = checkup(idle).links["workers"]
    stranger.close()
    assert (link.status, link.summary.endswith("None is a gcstream worker.")) == ("broken", True)


def test_workers_that_read_another_topic(running):
    other = like(running, logs_topic=f"{running.settings.namespace}-other")
    other.produce(filebeat(LOG))
    result = checkup(other)
    assert result.first_broken == "workers"
    assert result.links["workers"].summary.endswith(f"They read {running.topics.logs}.")


def test_a_worker_that_stands_still(cluster, monkeypatch):
    monkeypatch.setattr(workers, "STALL_SECONDS", 1)
    worker = cluster.start_worker(session_timeout=120).await_ready()
    worker.process.send_signal(signal.SIGSTOP)
    produce(cluster, filebeat(LOG), partition=1)
    result = checkup(cluster)
    assert result.first_broken == "lag"
    assert f"wait in {cluster.topics.logs}/1," in result.links["lag"].summary


def test_a_busy_worker_that_passes_a_partition_over_is_only_behind(idle):
    produce(idle, filebeat(LOG), partition=0)
    produce(idle, filebeat(LOG), partition=1)
    member = group_client(idle.settings)
    member.subscribe([idle.topics.logs])
    wait_for(lambda: member.poll(0.1), "the member to join")
    with ThreadPoolExecutor(1) as thread:
        link, offset = thread.submit(workers.check_lag, ReadOnlyCluster(idle.settings)), 0
        while not wait([link], timeout=0.2).done:
            offset += 1
            member.commit(offsets=[TopicPartition(idle.topics.logs, 0, offset)], asynchronous=False)
    member.close()
    assert link.result().status == "warning"


def test_an_offset_past_the_end(idle):
    group = group_client(idle.settings)
    group.commit(offsets=[TopicPartition(idle.topics.chunks, 0, 100)], asynchronous=False)
    link = checkup(idle).links["lag"]
    assert (link.status, f"end of {idle.topics.chunks}/0" in link.summary) == ("broken", True)


def test_input_that_is_all_unreadable(idle):
    produce(idle, [b'{"msg": "hello", "password": "hunter2"}'] * 3 + [b"\xff"])
    done = idle.run("doctor", "--json", check=False)
    link = json.loads(done.stdout)["links"]["dead_letters"]
    assert link["status"] == "broken"
    assert link["facts"]["by_reason"] == {"unknown-envelope": 3, "not-utf8": 1}
    assert "GCSTREAM_FIELDS=message=" in link["fix"]
    assert "hunter2" not in done.stdout


def test_dead_letters_are_counted_by_reason_with_an_example(running):
    cut = [line.removesuffix("ms") for line in pauses(2)]
    running.produce(filebeat(header() + cut + pauses(3, first=2), app="cut"))
    running.await_through()
    link = checkup(running, app="cut").links["dead_letters"]
    assert (link.status, link.facts) == ("warning", {"by_reason": {"unparsed": 2}})
    assert "Pause Young" in link.details[0]
    assert statuses(checkup(running, app="shop"))["dead_letters"] == "ok"


def test_a_log_with_no_gc_output(running):
    running.produce(filebeat(["Started, with --token hunter2", "Listening"], app="chatty"))
    done = running.run("doctor", "--app", "chatty", check=False)
    assert done.returncode == 1
    assert done.stdout.startswith("The first broken link is: JVM flags. None of the 2 lines")
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("jdk11-g1-steady-safepoint", []),
        ("jdk25-zgcgen-steady-gconly", ["pauses"]),
        ("jdk25-serial-leak-gconly", ["details"]),
        ("jdk8-parallel-steady-verbose", ["clock", "details"]),
        ("jdk8-serial-explicit-notime", ["clock"]),
    ],
)
def test_missing_flags(idle, name, missing):
    lines = (DATA / "corpus" / "jvm" / f"{name}.log").read_text().splitlines()
    produce(idle, filebeat(lines)[20:1000])
    link = checkup(idle).links["jvm_flags"]
    found = [each["what"] for each in link.facts["missing"]]
    assert [what for what in found if what not in ("dates", "safepoints")] == missing
    assert link.status == ("warning" if missing else "ok")


def test_output_that_is_gone(cluster, admin):
    cluster.start_worker().await_ready()
    produce(cluster, filebeat(LOG), age=300)
    cluster.await_through()
    assert checkup(cluster).first_broken is None
    windows = [TopicPartition(cluster.topics.sink("windows"), n, OFFSET_END) for n in range(2)]
    done(admin.delete_records(windows))
    assert checkup(cluster).first_broken == "output"


def test_labels_stay_text(idle):
    produce(idle, filebeat(LOG, app="[red]\x1b[2Ja\u009b\nb"))
    printed = idle.run("doctor", check=False).stdout
    assert "app=[red]\\x1b[2Ja\\x9b\\nb" in printed
    assert not {"\x1b", "\u009b"} & set(printed)
