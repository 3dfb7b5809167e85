"""What some lines of a log came to, and when their events happened by the wall clock."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from pipeline.analysis.statistics.load import Load, LogCoverage
from pipeline.analysis.statistics.totals import Totals, levels_of, load_of, sums_of
from pipeline.ingest.clocks import FUTURE_SECONDS, SLACK_SECONDS
from pipeline.ingest.counters import CounterGrowth
from pipeline.ingest.observed import Span
from pipeline.ingest.run import Run
from pipeline.model.event import Event
from pipeline.model.finding import Finding
from pipeline.model.sample import Sample, Stack
from pipeline.model.units import HOUR_SECONDS, as_date, plausible

SHIPPING_SECONDS = 30
ZONE_STEP_SECONDS = 900
WIDEST_ZONE_SECONDS = 14 * HOUR_SECONDS


class Arrival(NamedTuple):
    """When the shipper read some lines, and the time now. Files on disk have neither."""

    read_at: float
    now: float
    in_order: bool = False  # the shipper has seen to it that a file follows the one before

    def is_future(self, time: float | None) -> bool:
        return time is not None and time > self.now + FUTURE_SECONDS


class TimedEvent(Struct, gc=False):
    event: Event
    run: Run
    coverage: LogCoverage
    position: float | None  # of the event's end; None if the log has no clock
    spans: list[Span]  # what it adds to the run's observed time
    origin: float | None  # wall time less position
    unbroken: bool = True  # no input is missing between the collection before and it
    wall: float | None = None  # of the event's end, once its result is dated
    stated: float | None = None  # what the log had in place of that, if it lay in the future
    shift: float | None = None  # from `wall` to the worker's clock; None in an old, undated log

    def add_to(self, totals: Totals) -> None:
        """All of it, for totals that are not split by time."""
        event, coverage = self.event, self.coverage
        totals.count(event)
        if self.position is not None:
            totals.load.add_loss(event, 1.0, coverage)
            for _, seconds in self.spans:
                totals.load.observe(seconds, coverage)


@dataclass
class TimedSample:
    sample: Sample
    run: Run
    growth: CounterGrowth | None  # what its counters add to the statistics
    end: float | None = None  # its wall time
    origin: float = 0.0  # wall time less the growth's own
    shift: float | None = None
    late: bool = False  # a row of jstat that came after later ones

    @property
    def wall(self) -> float | None:
        return None if self.end is None else plausible(self.end)

    @property
    def position(self) -> float | None:
        return self.sample.uptime_seconds if self.run.source == "jstat" else self.stated

    @property
    def stated(self) -> float | None:
        return self.sample.time.timestamp() if self.sample.time else None

    @cached_property
    def totals(self) -> tuple[Totals, Totals, Load]:
        """Its levels, its growth, and the load of that growth."""
        levels = levels_of(self.sample, self.run.setup.heap_max_bytes)
        if self.growth is None:
            return levels, Totals(), Load()
        workers, interval, load = self.run.concurrent_workers(), self.growth.interval, Load()
        if interval:
            timed = sums_of(interval.counters, workers)
            load = load_of(timed, interval.seconds, self.run.coverage().cpus)
        return levels, sums_of(self.growth.counters, workers), load


class ParseResult(Struct):
    events: list[TimedEvent] = []
    samples: list[TimedSample] = []
    stacks: list[Stack] = []
    findings: list[Finding] = []
    changed_runs: dict[str, Run] = {}
    restarts: list[tuple[Run, Run]] = []  # a run, and the next in its log
    recorded_runs: list[Run] = []  # their retainers have become known
    unparsed: list[str] = []
    is_mixed: bool = False  # its file has the lines of several JVMs in turn
    wild_stamps: int = 0
    repeats: list[Event | Sample] = []
    unverified: int = 0  # of those: they fell in counted time, but no hash showed them to be copies
    left_in_pause: Run | None = None  # at the end of a log

    @property
    def size(self) -> int:
        """The number of things that were understood."""
        return len(self.events) + len(self.samples) + len(self.stacks)

    def runs(self) -> Iterable[Run]:
        used = {timed.run.id: timed.run for timed in self.events}
        return (self.changed_runs | used | {m.run.id: m.run for m in self.samples}).values()

    def date(self, arrival: Arrival | None) -> None:
        if arrival:
            self._shift_local_times(arrival)
            self._estimate(arrival)
        for timed in self.events:
            event = timed.event
            if timed.origin is None:
                event.start = None
            else:
                end = timed.wall = plausible(timed.origin + (timed.position or 0.0))
                event.end = datetime.fromtimestamp(end, UTC)
                if event.start is None or event.time_estimated:
                    event.start = as_date(end - event.duration_seconds)

    def _shift_local_times(self, arrival: Arrival) -> None:
        """Dates with no zone are taken as UTC, until a line read soon after shows their zone."""
        for timed in reversed(self.events):
            run = timed.run
            if run.setup.dates_lack_zone and timed.origin is not None:
                behind = arrival.read_at - timed.origin - (timed.position or 0.0)
                shift = round(behind / ZONE_STEP_SECONDS) * ZONE_STEP_SECONDS
                # Once known, it changes only with summer time. A backlog must not pass for that.
                is_likely = (
                    abs(shift) <= WIDEST_ZONE_SECONDS
                    if run.zone_shift is None
                    else abs(shift - run.zone_shift) == HOUR_SECONDS
                )
                if is_likely and -SLACK_SECONDS <= behind - shift <= SHIPPING_SECONDS:
                    run.zone_shift = shift
                timed.origin += run.zone_shift or 0
                timed.event.time_estimated |= bool(run.zone_shift)

    def _estimate(self, arrival: Arrival) -> None:
        """The newest event goes first: it has waited least, and so places all the others."""
        for timed in reversed(self.events):
            position, run = timed.position or 0.0, timed.run
            if timed.origin is not None and not arrival.is_future(timed.origin + position):
                continue
            if timed.origin is not None:
                self.wild_stamps, timed.stated = self.wild_stamps + 1, timed.origin + position
            timed.event.time_estimated = True
            timed.origin = guess = arrival.read_at - position
            if timed.position is None:
                continue
            if run.guess_origin(guess):
                self.changed_runs[run.id] = run
            timed.origin = run.guessed_origin
