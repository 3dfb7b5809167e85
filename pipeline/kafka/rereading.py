"""A second cursor on a partition, for the records that a stage passed over."""

from confluent_kafka import Consumer, TopicPartition

from pipeline.kafka.clients import client_config
from pipeline.settings import Settings
from pipeline.stages.contract import Input

STEP_BYTES = 32 * 1024
STEP_RECORDS = 500
WAIT_SECONDS = 0.2


class Rereader:
    def __init__(self, settings: Settings, topic: str, partition: int) -> None:
        self._topic, self._partition, self._next = topic, partition, -1
        self._consumer = Consumer(
            client_config(settings)
            | {
                "group.id": settings.namespace,  # required, but never joined
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "isolation.level": "read_committed",
                "queued.max.messages.kbytes": 4096,
                "fetch.queue.backoff.ms": 20,
            }
        )

    def read(self, offset: int) -> list[Input]:
        """The next few records from this offset on; none if Kafka is slow to answer."""
        if offset != self._next:
            self._consumer.assign([TopicPartition(self._topic, self._partition, offset)])
            self._next = offset
        records: list[Input] = []
        size_bytes = 0
        while size_bytes < STEP_BYTES and len(records) < STEP_RECORDS:
            message = self._consumer.poll(0 if records else WAIT_SECONDS)
            if message is None or message.error():  # the main consumer reports what is wrong
                break
            at = message.offset() or 0
            records.append(Input(self._topic, self._partition, at, None, None, message.value()))
            self._next, size_bytes = at + 1, size_bytes + len(message)
        return records

    def first_offset(self) -> int | None:
        """The oldest that retention has kept, as of the last fetch."""
        tp = TopicPartition(self._topic, self._partition)
        low, _ = self._consumer.get_watermark_offsets(tp, cached=True)
        return low if low >= 0 else None

    def close(self) -> None:
        self._consumer.close()
