"""The transactional producer of one input partition. Its calls block, so they run in threads."""

from typing import NamedTuple

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from faust.types import TP

from pipeline.kafka.acls import Acl, using
from pipeline.kafka.clients import client_config
from pipeline.kafka.progress import UNSETTLED, Committed
from pipeline.settings import Settings

TIMEOUT_SECONDS = 30
ANY_PARTITION = -1


class Outgoing(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None = None
    partition: int = ANY_PARTITION


def group_client(settings: Settings) -> Consumer:
    """A consumer that never joins. It names the group in transactions, and reads its offsets."""
    return Consumer(
        client_config(settings) | {"group.id": settings.namespace, "enable.auto.commit": False}
    )


class Transactions:
    def __init__(self, settings: Settings, group: Consumer, tp: TP) -> None:
        self._group, self._tp = group, tp
        # It names the partition, so that whoever owns that next fences us.
        name = f"{settings.namespace}-{tp.topic}-{tp.partition}"
        self._acls = [
            Acl("Write", "transactional id", name),
            Acl("Read", "group", settings.namespace),
        ]
        self._producer = Producer(
            client_config(settings)
            | {
                "transactional.id": name,
                "transaction.timeout.ms": TIMEOUT_SECONDS * 1000,
                "compression.type": "lz4",
                "queue.buffering.max.messages": 0,
            }
        )

    def fence(self) -> None:
        with using(self._acls):
            self._producer.init_transactions(2 * TIMEOUT_SECONDS)

    def committed_offset(self) -> int:
        with using(self._acls):
            (committed,) = self._group.committed([TopicPartition(*self._tp)], TIMEOUT_SECONDS)
        if committed.error:
            raise KafkaException(committed.error)
        return max(committed.offset, 0)

    def commit(self, records: list[Outgoing], position: Committed) -> None:
        topics = sorted({record.topic for record in records})
        with using([*self._acls, *(Acl("Write", "topic", topic) for topic in topics)]):
            self._commit(records, position)

    def _commit(self, records: list[Outgoing], position: Committed) -> None:
        producer = self._producer
        producer.begin_transaction()
        for record in records:
            producer.produce(*record)
        note = "" if position.settled else UNSETTLED
        offset = TopicPartition(*self._tp, position.offset, note)  # type: ignore[call-arg]
        producer.send_offsets_to_transaction(
            [offset], self._group.consumer_group_metadata(), TIMEOUT_SECONDS
        )
        producer.commit_transaction(TIMEOUT_SECONDS)
