"""Sending lines to the input topic."""

import time
from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from pipeline.errors import UserError
from pipeline.kafka.acls import Acl, DeniedError
from pipeline.kafka.clients import client_config
from pipeline.kafka.topics import Topics, ensure_logs_topic
from pipeline.local.filebeat import Envelopes, Labels
from pipeline.local.lines import Line
from pipeline.settings import Settings

_PRODUCER = {
    "enable.idempotence": True,
    "compression.type": "lz4",
    "linger.ms": 20,
    "delivery.timeout.ms": 10_000,
    "delivery.report.only.error": True,
    # Small, because the time that a line spends in the queue counts against its delivery.
    "queue.buffering.max.kbytes": 8192,
}


class Shipper:
    def __init__(self, settings: Settings, labels: Labels) -> None:
        ensure_logs_topic(settings)
        self.topic = Topics(settings).logs
        self.sent = 0
        self._brokers = settings.brokers
        self._envelopes = Envelopes(labels)
        self._failure: KafkaError | None = None
        self._producer = Producer(
            {**client_config(settings), **_PRODUCER, "on_delivery": self._note_failure}
        )

    def send(self, lines: Iterable[Line]) -> None:
        """Queue the lines, and raise if an earlier one could not be delivered."""
        for line in lines:
            self._produce(self._envelopes.key(line), self._envelopes.value(line, time.time()))
            self.sent += 1
        self._serve(0)

    def flush(self) -> None:
        while self._producer.flush(0.1):
            self._serve(0)
        self._serve(0)

    def _produce(self, key: bytes, value: bytes) -> None:
        while True:
            try:
                return self._producer.produce(self.topic, value, key)
            except BufferError:
                self._serve(0.005)
            except KafkaException as error:
                raise self._undelivered(error.args[0]) from None

    def _serve(self, timeout: float) -> None:
        self._producer.poll(timeout)
        if self._failure is not None:
            raise self._undelivered(self._failure)

    def _note_failure(self, error: KafkaError | None, _message: Message) -> None:
        if self._failure is None:
            self._failure = error

    def _undelivered(self, error: KafkaError) -> UserError:
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return DeniedError([Acl("Write", "topic", self.topic)])
        return UserError(
            f"Kafka at {self._brokers} did not take lines for {self.topic} ({error.str()}). "
            "Check the broker and ship again: the worker drops the lines that it already has."
        )
