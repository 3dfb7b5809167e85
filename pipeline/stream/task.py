"""One input partition: its stage, its position, and the checkpoints that commit the two as one."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from confluent_kafka import KafkaException
from faust.types import TP
from prometheus_client import Histogram

from pipeline.kafka.progress import Committed
from pipeline.kafka.writing import SinkWriter
from pipeline.stages.contract import Input, Moment, Place, Stage
from pipeline.stream.hooks import Batch
from pipeline.stream.tables import ShardTable
from pipeline.stream.transactions import TIMEOUT_SECONDS, Outgoing, Transactions
from pipeline.stream.watchdog import exit_now

# Kept in the changelog too, since a group's offsets expire and can be reset.
POSITION_KEY = b'"~position"'
# With this much input uncommitted, the task takes no more until its checkpoint is done.
FULL_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class Step:
    """A stage, and its place in the pipeline."""

    name: str
    inputs: tuple[str, ...]  # only one if it has a table
    make: Callable[[Mapping[bytes, bytes]], Stage]  # from a partition's stored entries
    onward: str | None = None
    table: ShardTable | None = None


class Task:
    def __init__(
        self,
        step: Step,
        tp: TP,
        stored: dict[bytes, bytes],
        offset: int,
        transactions: Transactions,
        sinks: SinkWriter,
        timer: Histogram,
    ) -> None:
        self.step, self.tp, self.name = step, tp, f"{tp.topic}/{tp.partition}"
        self.position = int(stored.pop(POSITION_KEY, offset))
        self.stage = step.make(stored)
        self.began_at = time.time()
        self._transactions, self._sinks, self._timer = transactions, sinks, timer
        self._committed = Committed(offset=-1)  # so the first checkpoint puts the group's right
        self._uncommitted_bytes = 0
        self._lock = asyncio.Lock()

    @property
    def committing(self) -> bool:
        return self._lock.locked()

    def apply(self, batch: Batch, moment: Moment) -> None:
        self.stage.apply(batch.records, moment)
        self.position = batch.next

    async def took(self, records: Iterable[Input]) -> None:
        """Note input that was applied. Returns once there is room for more."""
        self._uncommitted_bytes += sum([len(record.value) for record in records if record.value])
        if self._uncommitted_bytes >= FULL_BYTES:
            await asyncio.shield(self.checkpoint())

    async def checkpoint(self) -> None:
        async with self._lock:
            began = time.monotonic()
            try:
                # No await comes between these two, so they describe the same instant.
                position = Committed(self.position, self.stage.settled)
                records, self._uncommitted_bytes = list(self._outgoing(position)), 0
                if not records and position == self._committed:
                    return
                # After a broker outage, librdkafka can overstay its own timeouts for ever.
                async with asyncio.timeout(TIMEOUT_SECONDS + 5):
                    await asyncio.to_thread(self._transactions.commit, records, position)
            except TimeoutError:
                exit_now(f"the checkpoint of {self.name} timed out")
            except KafkaException as error:
                exit_now(f"the checkpoint of {self.name} failed: {error.args[0].str()}")
            except Exception as error:
                exit_now("a checkpoint failed", error)
            self._committed = position
            self._timer.observe(time.monotonic() - began)

    def _outgoing(self, position: Committed) -> Iterator[Outgoing]:
        step, output, shard = self.step, self.stage.drain(), self.stage.shard
        place = Place(self.tp.topic, self.tp.partition, position.offset)
        for record in output.records:
            yield Outgoing(*self._sinks.fitted(record, place))
        if step.onward:
            for partition, packed in output.onward:
                yield Outgoing(step.onward, packed, None, partition)
        if step.table is not None and shard:
            changelog = step.table.name
            for key, value in shard.changes():
                yield Outgoing(changelog, value, key, self.tp.partition)
            if position.offset != self._committed.offset:
                yield Outgoing(changelog, b"%d" % position.offset, POSITION_KEY, self.tp.partition)
