"""Reads a sink topic: committed records only, from its beginning."""

from collections.abc import Iterator
from typing import Any, Self

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from pipeline.errors import UserError
from pipeline.kafka.clients import client_config
from pipeline.kafka.topics import TIMEOUT_SECONDS, Topics, cluster_metadata
from pipeline.settings import Settings
from pipeline.sinks import avro
from pipeline.sinks.kinds import SINKS, SinkKind

BATCH = 2000
PATIENCE_SECONDS = 30


class SinkReader:
    def __init__(self, settings: Settings, kind: SinkKind) -> None:
        self._settings, self._record = settings, SINKS[kind].record
        self._topic = Topics(settings).sink(kind)

    def __enter__(self) -> Self:
        config = client_config(self._settings)
        topic = cluster_metadata(AdminClient(config), self._settings).topics.get(self._topic)
        if topic is None:
            raise UserError(
                f"There is no topic {self._topic}. A worker creates it; check --namespace."
            )
        self._partitions = [
            TopicPartition(self._topic, n, OFFSET_BEGINNING) for n in topic.partitions
        ]
        self._consumer = Consumer(
            config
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
        ends = {
            tp.partition: self._consumer.get_watermark_offsets(tp, TIMEOUT_SECONDS)[1]
            for tp in self._partitions
        }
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

    def _records(self, messages: list[Message]) -> Iterator[Any]:
        for message in messages:
            if error := message.error():
                if not _is_end(message) and not error.retriable():
                    raise UserError(f"Can't read {self._topic}: {error.str()}")
            elif (value := message.value()) is not None:
                yield avro.decode(value, self._record)


def _is_end(message: Message) -> bool:
    error = message.error()
    return error is not None and error.code() == KafkaError._PARTITION_EOF
