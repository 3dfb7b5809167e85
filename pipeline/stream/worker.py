"""The worker process, from waiting for Kafka to its last checkpoint."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import faust
import uvloop
from prometheus_client import (
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from pipeline.kafka.clients import UnreachableError
from pipeline.kafka.refusals import explained
from pipeline.kafka.topics import Topics, ensure_topics
from pipeline.settings import Settings
from pipeline.sinks.catalogue import CHECKPOINT_BUCKETS, CHECKPOINT_TIME
from pipeline.stages.contract import Counts
from pipeline.stream.catching_up import CatchingUp
from pipeline.stream.logs import start_logging
from pipeline.stream.ownership import Ownership
from pipeline.stream.pace import Pace
from pipeline.stream.scrape import Scrape
from pipeline.stream.server import serve
from pipeline.stream.task import Task
from pipeline.stream.topology import add_agent, create_app, create_steps
from pipeline.stream.watchdog import Watchdog, exit_now

CHECKPOINT_SECONDS = 0.5
STOP_SECONDS = 9
LEAVE_SECONDS = 3

log = logging.getLogger(__name__)


def run_worker(settings: Settings) -> NoReturn:
    start_logging(settings.log_level)

    async def work() -> NoReturn:
        try:
            await Worker(settings).run()
        except Exception as error:
            exit_now("the worker failed", error)
        os._exit(0)  # Faust leaves threads that would keep the process

    uvloop.run(work())
    raise AssertionError("unreachable")


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._counts = settings, Counts()
        self._watchdog, self._pace, self._stopping = Watchdog(), Pace(settings), asyncio.Event()
        self._checkpoints: set[asyncio.Task[None]] = set()
        self._positions: dict[Task, tuple[int, float]] = {}

        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry(support_collectors_without_names=True)
        timer = Histogram(
            CHECKPOINT_TIME.name,
            CHECKPOINT_TIME.help,
            ["stage"],
            buckets=CHECKPOINT_BUCKETS,
            registry=self._registry,
        )
        self._app = app = create_app(settings)
        steps = create_steps(app, settings, self._counts, self._watch_recovery)
        app.owner = self._ownership = Ownership(app, settings, steps, timer, self._watch_recovery)
        self._catching_up = CatchingUp(settings, self._ownership, self._pace, self._counts)
        app.on_partitions_revoked.connect(self._on_revoked)
        for step in steps:
            add_agent(app, step, self._consume)
        self._registry.register(
            Scrape(self._ownership, steps, self._pace, self._counts, settings.max_series)
        )
        ProcessCollector(registry=self._registry)

    async def run(self) -> None:
        settings, loop = self._settings, asyncio.get_running_loop()
        # A thread for each partition that may be committing; they are made only as needed.
        loop.set_default_executor(ThreadPoolExecutor(max_workers=256))
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stopping.set)
        port = serve(
            settings.metrics_host,
            settings.metrics_port,
            self._registry,
            lambda: self._ownership.ready,
        )
        log.info("Metrics are at http://%s:%d/metrics", settings.metrics_host, port)

        working = asyncio.ensure_future(self._work())
        await asyncio.wait(
            [working, asyncio.ensure_future(self._stopping.wait())], return_when="FIRST_COMPLETED"
        )
        if working.done():
            working.result()
        self._watchdog.expect("stopping", STOP_SECONDS)
        await self._ownership.release()
        if self._app.started:
            with contextlib.suppress(TimeoutError):  # else the group waits for the session timeout
                await asyncio.wait_for(self._app.leave_group(), LEAVE_SECONDS)
        log.info("Stopped, with all that was read committed.")

    async def _work(self) -> None:
        await self._wait_for_kafka()
        self._pace.start()
        self._watch_recovery()
        while not self._pace.topics:  # so as to know which of the profiler's topics exist
            await asyncio.sleep(0.05)
        profiler = set(Topics(self._settings).profiler)
        self._app.absent_topics = profiler - self._pace.topics
        self._app.finalize()
        starting = asyncio.ensure_future(self._app.start())
        while not self._stopping.is_set():
            self._watchdog.expect("the event loop", self._settings.watchdog_seconds)
            if failure := self._app.failure or (starting.done() and starting.exception()):
                exit_now("Faust failed", explained(failure))
            self._tick()
            await self._app.follow_topics(absent=profiler - self._pace.topics)
            await asyncio.sleep(CHECKPOINT_SECONDS)

    async def _wait_for_kafka(self) -> None:
        while True:
            try:
                await asyncio.to_thread(ensure_topics, self._settings)
                await asyncio.to_thread(self._ownership.sinks.register)
            except UnreachableError as error:
                log.warning("Waiting for %s.", error.server)
                await asyncio.sleep(1)
            else:
                return

    async def _consume(self, stream: faust.StreamT) -> None:
        async for task, batch in self._ownership.batches(stream):
            if batch.lost:
                self._counts["lost_records", ""] += batch.lost
                log.warning("Retention deleted %d unread records of %s.", batch.lost, task.name)
            try:
                task.apply(batch, self._pace.moment(task.began_at))
            except Exception as error:
                exit_now(f"the {task.step.name} stage failed", error)
            await task.took(batch.records)

    def _tick(self) -> None:
        if self._app.is_current and not self._app.rebalancing and not self._ownership.ready:
            exit_now("recovery ended short of a changelog's end")
        tasks = self._ownership.tasks.values()
        for task in tasks:
            task.stage.tick(self._pace.moment(task.began_at))
            if task.stage.due and not task.committing:
                checkpoint = asyncio.ensure_future(task.checkpoint())
                self._checkpoints.add(checkpoint)
                checkpoint.add_done_callback(self._checkpoints.discard)
        self._positions = {task: self._watch_input(task) for task in tasks}
        self._catching_up.tick()

    def _watch_input(self, task: Task) -> tuple[int, float]:
        """A task's position, and since when it has stood there with input waiting."""
        now = time.time()
        position, since = self._positions.get(task, (-1, now))
        waiting = self._pace.watermarks.ends.get(task.tp, 0) > task.position
        if position != task.position or not waiting or now - self._pace.sampled_at > STOP_SECONDS:
            return task.position, now
        if now - since > 2 * self._settings.watchdog_seconds:
            exit_now(f"{task.name} has input, and none arrives")
        return position, since

    def _watch_recovery(self) -> None:
        if self._ownership.ready:
            self._watchdog.excuse("recovery")
        else:
            patience = 2 * self._settings.watchdog_seconds + self._settings.session_timeout
            self._watchdog.expect("recovery", patience)

    async def _on_revoked(self, *_: object, **__: object) -> None:
        await self._ownership.release()
