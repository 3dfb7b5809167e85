import json
import signal
import socket
import time
import uuid

import pytest
from confluent_kafka import Consumer, TopicPartition

from pipeline.errors import UserError
from pipeline.kafka.topics import Topics, ensure_logs_topic
from pipeline.local.broker import Broker
from pipeline.local.filebeat import Labels
from pipeline.local.lines import LineSplitter
from pipeline.local.shipper import Shipper
from pipeline.settings import Settings
from tests.local.commands import run, started
from tests.support.needs import program
from tests.support.waiting import free_port


class InputTopic:
    def __init__(self, brokers):
        settings = Settings(brokers=brokers, namespace=uuid.uuid4().hex, partitions=1)
        ensure_logs_topic(settings)
        self.options = ("--brokers", brokers, "--namespace", settings.namespace)
        self.consumer = Consumer({"bootstrap.servers": brokers, "group.id": "test"})
        self.consumer.assign([TopicPartition(Topics(settings).logs, 0, 0)])

    def take(self, count):
        """The next records, each with its Kafka key under "key"."""
        messages = self.consumer.consume(count, timeout=60)
        return [json.loads(m.value()) | {"key": m.key().decode()} for m in messages]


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
    labels = ("--host", "web-1", "--app", "shop", "--cpus", 2)
    result = run("ship", tmp_path / "gc.log", tmp_path / "gc.log.0", *labels, *topic.options)
    assert (result.returncode, result.stdout) == (0, "")
    assert "Sent 3 lines" in result.stderr
    records = topic.take(3)
    assert messages(records) == [older, newer, "unfinished"]
    assert {record["key"] for record in records} == {f"web-1/{tmp_path}/gc.log"}
    assert records[0]["fields"] == {"app": "shop", "cpus": 2}


def test_each_standard_input_is_a_log_of_its_own(topic):
    for _ in range(2):
        assert run("ship", "-", *topic.options, stdin="line\n").returncode == 0
    paths = {record["log"]["file"]["path"] for record in topic.take(2)}
    assert [path.rpartition("/")[2] for path in paths] == ["stdin", "stdin"]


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


def test_a_broker_that_goes_away_fails_the_delivery_soon(tmp_path):
    program("java")
    with Broker(free_port(), tmp_path) as broker:
        shipper = Shipper(Settings(brokers=broker.address), Labels())
        broker.kill()
    began = time.monotonic()
    shipper.send(LineSplitter("/gc.log").feed(b"line\n"))
    with pytest.raises(UserError, match="did not take lines"):
        shipper.flush()
    assert time.monotonic() - began < 20
