"""Reads the chunks of deferred feeds, in the time that all other input leaves."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import closing

from pipeline.kafka.rereading import Rereader
from pipeline.settings import Settings
from pipeline.stages.contract import Counts
from pipeline.stages.parse import Parse
from pipeline.stream.ownership import Ownership
from pipeline.stream.pace import Pace
from pipeline.stream.task import Task
from pipeline.stream.watchdog import exit_now

IDLE_SECONDS = 0.02
LONGEST_WAIT_SECONDS = 2  # so that a worker that is never idle still moves them on

log = logging.getLogger(__name__)


class CatchingUp:
    def __init__(
        self, settings: Settings, ownership: Ownership, pace: Pace, counts: Counts
    ) -> None:
        self._settings, self._ownership, self._pace = settings, ownership, pace
        self._counts = counts
        self._running: dict[Task, Awaitable[None]] = {}

    def tick(self) -> None:
        for task in self._ownership.tasks.values() - self._running.keys():
            if isinstance(task.stage, Parse) and task.stage.deferred_from is not None:
                self._running[task] = asyncio.ensure_future(self._run(task, task.stage))

    async def _run(self, task: Task, stage: Parse) -> None:
        try:
            with closing(Rereader(self._settings, *task.tp)) as reader:
                while self._owns(task) and (offset := stage.deferred_from) is not None:
                    await self._step(task, stage, reader, offset)
                    await self._yield_to_others()
        except Exception as error:
            exit_now(f"catching up on {task.name} failed", error)
        del self._running[task]

    async def _step(self, task: Task, stage: Parse, reader: Rereader, offset: int) -> None:
        records = await asyncio.to_thread(reader.read, offset)
        if not records or not self._owns(task):
            return
        if (lost := (reader.first_offset() or 0) - offset) > 0 and records[0].offset > offset:
            self._counts["lost_records", ""] += lost
            log.warning("Retention deleted %d deferred records of %s.", lost, task.name)
        stage.catch_up(records, time.time())
        await task.took(records)

    def _owns(self, task: Task) -> bool:
        return self._ownership.tasks.get(task.tp) is task

    async def _yield_to_others(self) -> None:
        until = time.monotonic() + LONGEST_WAIT_SECONDS
        while self._others_wait() and time.monotonic() < until:
            await asyncio.sleep(IDLE_SECONDS)

    def _others_wait(self) -> bool:
        ends = self._pace.watermarks.ends
        return any(task.position < ends.get(tp, 0) for tp, task in self._ownership.tasks.items())
