"""The tasks of the partitions that this worker owns, from one rebalance to the next.

A rebalance commits and drops everything, and the next assignment is fenced and restored afresh.
That is right whatever happened in between.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence

import faust
from confluent_kafka import KafkaException
from faust.types import TP
from prometheus_client import Histogram

from pipeline.errors import UserError
from pipeline.kafka.clients import group_client
from pipeline.kafka.writing import SinkWriter
from pipeline.settings import Settings
from pipeline.stream.hooks import App, Batch
from pipeline.stream.tables import Restored
from pipeline.stream.task import Step, Task
from pipeline.stream.transactions import Transactions
from pipeline.stream.watchdog import exit_now

log = logging.getLogger(__name__)


class Ownership:
    def __init__(
        self,
        app: App,
        settings: Settings,
        steps: Sequence[Step],
        timer: Histogram,
        on_change: Callable[[], None],
    ) -> None:
        self.tasks: dict[TP, Task] = {}
        self.ready = False
        self.sinks = SinkWriter(settings)
        self._app, self._settings, self._timer, self._on_change = app, settings, timer, on_change
        self._steps = {topic: step for step in steps for topic in step.inputs}
        self._input_of = {
            step.table.name: step.inputs[0] for step in steps if step.table is not None
        }
        self._tables = {step.table.name: step.table for step in steps if step.table is not None}
        self._group = group_client(settings)
        self._fencing: dict[TP, asyncio.Future[tuple[Transactions, int]]] = {}

    async def fence(self, changelogs: Collection[TP]) -> None:
        assigned = self._app.consumer.assignment()
        inputs = {tp for tp in assigned if tp.topic in self._steps}
        stateful = {tp for tp in inputs if self._steps[tp.topic].table is not None}
        if stateful != {TP(self._input_of[tp.topic], tp.partition) for tp in changelogs}:
            exit_now("an input partition and its changelog were not assigned together")
        for tp in inputs - self._fencing.keys():
            self._fencing[tp] = asyncio.ensure_future(asyncio.to_thread(self._take_over, tp))
        # Shielded: a producer that is still starting must not be forgotten, or it would fence ours.
        await asyncio.shield(asyncio.gather(*self._fencing.values()))

    def begin(self, assigned: Collection[TP], ends: Mapping[TP, int]) -> Mapping[TP, int]:
        if not self.ready and all(self._restored(tp).next >= end for tp, end in ends.items()):
            try:
                self.tasks = {tp: self._task(tp) for tp in assigned if tp.topic in self._steps}
            except Exception as error:
                exit_now("the state could not be restored", error)
            self.ready = True
            self._on_change()
            owned = Counter(task.step.name for task in self.tasks.values())
            shares = ", ".join(f"{stage} {count}" for stage, count in sorted(owned.items()))
            log.info("Ready. Partitions by stage: %s.", shares or "none")
        return {tp: task.position for tp, task in self.tasks.items()}

    async def release(self) -> None:
        tasks, self.tasks, self.ready = self.tasks, {}, False
        self._on_change()
        self._app.forget_recovery()
        await asyncio.gather(
            *self._fencing.values(), *(task.checkpoint() for task in tasks.values())
        )
        self._fencing.clear()
        for table in self._tables.values():
            table.forget()

    async def batches(self, stream: faust.StreamT) -> AsyncIterator[tuple[Task, Batch]]:
        """Each batch that goes on from its task's position. Faust drops some on a rebalance."""
        consumer = self._app.consumer
        async for event in stream.events():
            tp, batch = event.message.tp, event.message.value
            task = self.tasks.get(tp)
            if task is None or batch.seek != consumer.seeks(tp):
                continue  # from before the last seek; seeking for these too would never settle
            if batch.start == task.position:
                yield task, batch
            else:
                await consumer.seek_wait({tp: task.position})

    def _take_over(self, tp: TP) -> tuple[Transactions, int]:
        transactions = Transactions(self._settings, self._group, tp)
        try:
            transactions.fence()
            return transactions, transactions.committed_offset()
        except UserError as error:
            exit_now("access was denied", error)
        except KafkaException as error:
            exit_now(f"{tp.topic}/{tp.partition} could not be taken over: {error.args[0].str()}")

    def _restored(self, changelog: TP) -> Restored:
        return self._tables[changelog.topic].restored.get(changelog.partition, Restored())

    def _task(self, tp: TP) -> Task:
        step, restored = self._steps[tp.topic], Restored()
        if step.table is not None:
            restored = step.table.restored.pop(tp.partition, restored)
        transactions, offset = self._fencing[tp].result()
        timer = self._timer.labels(step.name)
        task = Task(step, tp, restored.values, offset, transactions, self.sinks, timer)
        if step.table is not None:
            step.table[tp.partition] = task.stage.shard
        return task
