"""Reads a sink topic: committed records only, from its beginning."""

from collections.abc import Iterator
from typing import Any, Self

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from pipeline.errors import UserError
from pipeline.kafka.acls import Acl, DeniedError
from pipeline.kafka.admin import Admin, kafka_is_away
from pipeline.kafka.clients import TIMEOUT_SECONDS, client_config
from pipeline.kafka.topics import Topics
from pipeline.settings import Settings, variable
from pipeline.sinks.framing import Decoder
from pipeline.sinks.kinds import SINKS, SinkKind

BATCH = 2000
PATIENCE_SECONDS = 30
# librdkafka looks up the group although it is never joined, so a reader needs no ACL for it.
_HARMLESS = (KafkaError._PARTITION_EOF, KafkaError.GROUP_AUTHORIZATION_FAILED)


class SinkReader:
    def __init__(self, settings: Settings, kind: SinkKind) -> None:
        self._settings, self._record = settings, SINKS[kind].record
        self._topic = Topics(settings).sink(kind)
        self._decoder = Decoder(self._registered_schema)

    def __enter__(self) -> Self:
        count = Admin(self._settings).partitions({self._topic: ("Read",)}).get(self._topic)
        if count is None:
            raise UserError(
                f"There is no topic {self._topic}. A worker creates it; check --namespace."
            )
        self._partitions = [TopicPartition(self._topic, n, OFFSET_BEGINNING) for n in range(count)]
        self._consumer = Consumer(
            client_config(self._settings)
            | {
                "group.id": f"{self._settings.namespace}-reader",  # required, but never joined
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 100,
                "fetch.queue.backoff.ms": 20,
            }
        )
        self._consumer.assign(self._partitions)
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def to_end(self) -> Iterator[Any]:
        """The records up to the topic's present end, and maybe a few more."""
        ends = self._ends()
        waited, poll_seconds = 0.0, 0.05
        while ends:
            messages = self._consumer.consume(BATCH, poll_seconds)
            waited = 0.0 if messages else waited + poll_seconds
            if waited > PATIENCE_SECONDS:
                raise UserError(f"Kafka stopped answering before the end of {self._topic}.")
            for message in messages:
                partition = message.partition() or 0
                if _is_end(message) or (message.offset() or 0) >= ends.get(partition, 0) - 1:
                    ends.pop(partition, None)
            yield from self._records(messages)

    def poll(self, timeout: float) -> list[Any]:
        return list(self._records(self._consumer.consume(BATCH, timeout)))

    def _ends(self) -> dict[int, int]:
        try:
            return {
                tp.partition: self._consumer.get_watermark_offsets(tp, TIMEOUT_SECONDS)[1]
                for tp in self._partitions
            }
        except KafkaException:
            Admin(self._settings).require_connection()
            raise kafka_is_away(self._settings) from None

    def _records(self, messages: list[Message]) -> Iterator[Any]:
        for message in messages:
            if error := message.error():
                self._require_harmless(error)
            elif (value := message.value()) is not None:
                yield self._decode(message, value)

    def _require_harmless(self, error: KafkaError) -> None:
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise DeniedError([Acl("Read", "topic", self._topic)])
        if error.code() not in _HARMLESS and not error.retriable():
            raise UserError(f"Can't read {self._topic}: {error.str()}")

    def _decode(self, message: Message, value: bytes) -> Any:
        try:
            return self._decoder.decode(value, self._record)
        except UserError as error:
            place = f"{self._topic}, partition {message.partition()}, offset {message.offset()}"
            raise UserError(f"Can't read the record at {place}. {error}") from None

    def _registered_schema(self, schema_id: int) -> Any:
        if self._settings.schema_registry_url is None:
            raise UserError(f"It has Confluent's framing. Set {variable('schema_registry_url')}.")
        from pipeline.kafka.registry import Registry  # slow to import

        return Registry(self._settings).schema(schema_id)


def _is_end(message: Message) -> bool:
    error = message.error()
    return error is not None and error.code() == KafkaError._PARTITION_EOF
