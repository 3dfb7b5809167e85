import json
import os
import signal
import socket
import uuid
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import Consumer, TopicPartition

from pipeline.ingest.envelopes.fields import FIELDS
from pipeline.ingest.envelopes.identity import facts_of, origin_of
from pipeline.kafka.topics import Topics, ensure_logs_topic
from pipeline.local.broker import Broker
from pipeline.settings import Settings
from tests.local.commands import run, started
from tests.support.logs import pauses
from tests.support.needs import program
from tests.support.waiting import free_port


class InputTopic:
    def __init__(self, brokers):
        settings = Settings(brokers=brokers, namespace=uuid.uuid4().hex, partitions=1)
        ensure_logs_topic(settings)
        self.options = ("--brokers", brokers, "--namespace", settings.namespace)
        self.consumer = Consumer({"bootstrap.servers": brokers, "group.id": "test"})
        self.consumer.assign([TopicPartition(Topics(settings).logs, 0, 0)])
        self.waiting = []

    def take(self, count):
        """The next lines, each as a record of its own, with its Kafka key under "key"."""
        while len(self.waiting) < count:
            message = self.consumer.poll(60)
            record = json.loads(message.value()) | {"key": message.key().decode()}
            self.waiting += [record | {"message": x} for x in record["message"].split("\n")]
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        return taken


@pytest.fixture
def topic(brokers):
    topic = InputTopic(brokers)
    yield topic
    topic.consumer.close()


def messages(records):
    return [record["message"] for record in records]


def test_rotated_files_go_oldest_first_under_one_key(topic, tmp_path):
    older = "[1.000s][info][gc] GC(0) Pause Young (Allocation Failure) 8M->1M(30M) 1.000ms"
    newer = "[2.000s][info][gc] GC(1) Pause Young (Allocation Failure) 8M->1M(30M) 1.000ms"
    (tmp_path / "gc.log").write_text(f"{newer}\nunfinished")
    (tmp_path / "gc.log.0").write_text(f"{older}\n")
    labels = ("--host", "web-1", "--app", "shop", "--jvm", "shop-1", "--cpus", 2)
    labels += ("--app-version", "1.10")
    result = run("ship", tmp_path / "gc.log", tmp_path / "gc.log.0", *labels, *topic.options)
    assert (result.returncode, result.stdout) == (0, "")
    assert "Sent 2 lines" in result.stderr
    records = topic.take(2)
    assert messages(records) == [older, newer]
    assert {record["key"] for record in records} == {f"web-1/{tmp_path}/gc.log"}
    assert records[0]["fields"] == {
        "app": "shop",
        "jvm": "shop-1",
        "cpus": 2,
        "app_version": "1.10",
    }


def test_a_record_holds_many_lines(topic, tmp_path):
    (tmp_path / "gc.log").write_text("\n".join([*pauses(20), ""]))
    assert "Sent 20 lines" in run("ship", tmp_path / "gc.log", *topic.options).stderr
    assert json.loads(topic.consumer.poll(60).value())["message"] == "\n".join(pauses(20))


def test_each_standard_input_is_a_new_file_of_one_log(topic):
    for _ in range(2):
        assert run("ship", "-", *topic.options, stdin="line\n").returncode == 0
    first, second = (record["log"]["file"] for record in topic.take(2))
    assert first["path"] == second["path"] == "/stdin"
    assert first["fingerprint"] != second["fingerprint"]


def test_a_copy_of_any_name_is_sent_as_a_file_of_its_log(topic, tmp_path):
    (tmp_path / "gc.log").write_text("\n".join(pauses(3)))
    (tmp_path / "excerpt.txt").write_text("\n".join(pauses(2, first=1)))
    assert run("ship", tmp_path, *topic.options).returncode == 0
    assert {record["log"]["file"]["path"] for record in topic.take(5)} == {f"{tmp_path}/gc.log"}


def test_separate_commands_give_logs_of_one_name_a_jvm_each(topic, tmp_path):
    def jvm_of(folder, **variables):
        (log := tmp_path / folder / "gc.log").parent.mkdir(exist_ok=True)
        log.write_text(pauses(1, ms=sum(folder.encode()))[0])
        assert run("ship", log, *topic.options, **variables).returncode == 0
        (record,) = topic.take(1)
        return origin_of(facts_of(record, FIELDS), None).labels.jvm

    assert jvm_of("one") == "gc.log"
    assert jvm_of("two").endswith("/two/gc.log")
    assert jvm_of("one") == "gc.log"
    assert jvm_of("two", XDG_STATE_HOME=os.devnull) == "gc.log"  # nothing can be written there


def test_standard_input_is_sent_as_it_comes(topic, tmp_path):
    with started("ship", "-", "--follow", *topic.options, log=tmp_path / "out") as ship:
        ship.stdin.write(b"one\n")
        ship.stdin.flush()
        assert messages(topic.take(1)) == ["one"]
        ship.send_signal(signal.SIGTERM)
        assert ship.wait(30) == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_follow_sends_all_that_was_written_before_the_signal(topic, tmp_path, stop):
    log = tmp_path / "gc.log"
    with started("ship", log, "--follow", *topic.options, log=tmp_path / "out") as ship:
        log.write_text("one\n")
        assert messages(topic.take(1)) == ["one"]
        log.rename(tmp_path / "gc.log.0")
        log.write_text("two\nunfinished")
        ship.send_signal(stop)
        assert ship.wait(30) == 0
        assert "Sent 2 lines" in ship.output()
    assert messages(topic.take(1)) == ["two"]


@pytest.mark.parametrize("pattern", ["gc-1.log*", "gc-*.log"])
def test_follow_awaits_the_log_of_a_pattern_that_matches_nothing_yet(topic, tmp_path, pattern):
    with started("ship", tmp_path / pattern, "-f", *topic.options, log=tmp_path / "out") as ship:
        ship.wait_to_see(f"There is no {tmp_path / pattern} yet")
        (tmp_path / "gc-1.log").write_text(f"{pauses(1)[0]}\n")
        assert messages(topic.take(1)) == pauses(1)


@pytest.mark.parametrize("given", [".", "*"])
def test_files_with_no_gc_output_beside_a_log_are_not_sent(topic, tmp_path, given):
    (tmp_path / "app.properties").write_text("password=hunter2\n")
    (tmp_path / "gc.log").write_text(f"{pauses(1)[0]}\n")
    said = run("ship", tmp_path / given, *topic.options).stderr
    assert "app.properties: no GC log" in said
    assert "Sent 1 lines" in said


def test_a_missing_file(topic, tmp_path):
    result = run("ship", tmp_path / "absent.log", *topic.options)
    assert result.returncode == 2
    assert "absent.log" in result.stderr


def test_an_unreachable_broker():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{refusing.getsockname()[1]}"
        result = run("ship", "-", "--brokers", address, stdin="line\n")
    assert result.returncode == 2
    assert address in result.stderr


def test_only_follow_sits_out_an_outage_and_it_loses_nothing(tmp_path):
    """One outage for all cases, as each needs a broker to be away for 10 s."""
    program("java")
    lines = [f"line {number:250}" for number in range(40_000)]  # more than the queue holds
    log, late_log, stopped_log = (tmp_path / f"{name}.log" for name in ("gc", "late", "stopped"))
    with Broker(free_port(), tmp_path / "kafka") as broker, ExitStack() as stack:
        topic = InputTopic(broker.address)
        stack.enter_context(closing(topic.consumer))

        def ship(name, *arguments):
            command = started("ship", *arguments, *topic.options, log=tmp_path / f"{name}.out")
            return stack.enter_context(command)

        def pipe(text):
            once.stdin.write(text)
            once.stdin.flush()

        running, stopped = ship("running", log, "-f"), ship("stopped", stopped_log, "-f")
        once = ship("once", "-")
        log.write_text("first\n")
        stopped_log.write_text("first\n")
        pipe(b"first\n")
        assert messages(topic.take(3)) == ["first"] * 3

        broker.kill()
        late_log.write_text("late\n")
        late = ship("late", late_log, "-f")
        for path in log, stopped_log:
            with path.open("a") as file:
                file.writelines(f"{line}\n" for line in lines)
        pipe(b"second\n")
        once.stdin.close()
        for follower in running, stopped, late:
            follower.wait_to_see("Waiting for it; the lines are kept")
        stopped.terminate()
        for failed in once, stopped:
            assert failed.wait(30) == 2
            assert "did not take lines" in failed.output()
        for path in log, late_log:
            path.rename(f"{path}.0")
        log.write_text("last\n")

        broker.start()
        received = messages(topic.take(len(lines) + 2))
        received.remove("late")
        assert received == [*lines, "last"]
        for follower in running, late:
            follower.wait_to_see("is back")
            follower.terminate()
            assert follower.wait(30) == 0
        stack.close()  # a consumer takes 45 s to close without its broker
        broker.kill()
