"""Sums each JVM's events between two checkpoints, then adds those sums to the wider scopes."""

from collections import defaultdict
from collections.abc import Iterator

from pipeline.analysis.diagnosis.silence import SILENT_GAPS
from pipeline.analysis.statistics.load import (
    HORIZON_SECONDS,
    SLICE_SECONDS,
    LogCoverage,
    RecentStats,
)
from pipeline.analysis.statistics.totals import LEVELS, Totals, heap_after
from pipeline.analysis.statistics.windows import SeriesKey, spread, window_of
from pipeline.ingest.result import TimedEvent, TimedSample
from pipeline.ingest.run import Run
from pipeline.model.event import COLLECTING_KINDS
from pipeline.model.labels import Labels, Source
from pipeline.model.units import plausible
from pipeline.topology.deltas import Delta, LiveDelta, WindowDelta, in_all_scopes
from pipeline.topology.parse.log_stream import LogStream

# One line can span a day of windows. Past this many at a stretch, a stream's silences count in the
# window where they end: totals stay exact, and it can't keep a worker busy with empty windows.
EMPTY_WINDOWS = 20_000
EMPTY_WINDOWS_PER_EVENT = 5
EMPTY_WINDOWS_PER_SECOND = 10

LEAST_CREDIT_SECONDS = SLICE_SECONDS  # each credit stores the stream and its rows again

Who = tuple[Labels, Source]


class PreAggregator:
    def __init__(self, width: int) -> None:
        self._width = width
        self._windows: dict[tuple[Who, int], Totals] = defaultdict(Totals)
        self._live: dict[Who, tuple[RecentStats, Totals]] = defaultdict(
            lambda: (RecentStats(), Totals())
        )

    def add(self, stream: LogStream, timed: TimedEvent, now: float) -> None:
        origin, end = timed.origin or 0.0, timed.wall or 0.0
        totals = self._windows[(stream.labels, "log"), window_of(end, self._width)]
        totals.cover(timed.coverage)
        totals.count(timed.event)
        stream.empty_windows = max(stream.empty_windows - EMPTY_WINDOWS_PER_EVENT, 0)
        if timed.position is not None:
            for span_end, length in timed.spans:
                for window, seconds in self._spread(stream, plausible(origin + span_end), length):
                    window.cover(timed.coverage)
                    window.load.observe(seconds, timed.coverage)
            if duration := _lost_seconds(timed):
                for window, seconds in self._spread(stream, end, duration):
                    window.load.add_loss(timed.event, seconds / duration, timed.coverage)
        if timed.shift is not None and end + timed.shift >= now - HORIZON_SECONDS:
            self._add_live(stream.labels, timed, end + timed.shift)

    def add_sample(self, stream: LogStream, timed: TimedSample, now: float) -> None:
        levels, sums, load = timed.totals
        if levels == sums == Totals():
            return
        who, end = (stream.labels, timed.run.source), timed.wall or now
        grown_until = plausible(timed.origin + timed.growth.end) if timed.growth else end
        self._windows[who, window_of(end, self._width)].merge(levels)
        self._windows[who, window_of(grown_until, self._width)].merge(sums)
        stream.empty_windows = max(stream.empty_windows - EMPTY_WINDOWS_PER_EVENT, 0)
        if observed := load.observed_seconds:
            for window, seconds in self._spread(stream, grown_until, observed, who[1]):
                window.load.merge(load.part(seconds / observed))
        if timed.shift is None or end + timed.shift < now - HORIZON_SECONDS:
            return
        end, grown_until = end + timed.shift, grown_until + timed.shift
        recent, totals = self._live[who]
        totals.merge(sums)
        latest = {name: level for name in LEVELS if (level := getattr(levels, name)) is not None}
        pools = levels.pool_used_max_bytes or {}
        recent.merge(RecentStats(last_event=end, levels=latest, pools=pools))
        if observed:
            length = min(observed, HORIZON_SECONDS)
            for start, seconds in spread(grown_until, length, SLICE_SECONDS):
                recent.slice(start).merge(load.part(seconds / observed))

    def credit_quiet(self, stream: LogStream, now: float) -> bool:
        """Count a JVM as observed until now while its silence is usual. True if that changed it.

        Past that it may have been killed, so the time is taken back until it logs again.
        """
        live = (run for run in stream.runs.runs if run.live_origin is not None)
        run = max(live, key=_last_collection, default=None)
        if run is None or run.live_origin is None or run.rules is None:
            return False
        last, position = run.observed.last or 0.0, now - run.live_origin
        if run.exited or position - last > SILENT_GAPS * run.rules.usual_gap:
            position = min(last, run.credited)
        if 0 <= position - run.credited < LEAST_CREDIT_SECONDS:
            return False
        recent, totals = self._live[stream.labels, "log"]
        totals.cover(run.coverage())  # so a new owner's counters begin at 0, and not at a pause
        if position < run.credited:
            length = min(run.credited - position, HORIZON_SECONDS)
            for start, seconds in spread(run.live_origin + run.credited, length, SLICE_SECONDS):
                recent.slice(start).observe(-seconds, run.coverage())
            run.credited = position
        self._credit(recent, run, run.coverage(), position)
        return True

    def drain(self) -> Iterator[Delta]:
        by_start: dict[int, list[WindowDelta]] = defaultdict(list)
        for ((labels, source), start), totals in self._windows.items():
            row = SeriesKey("jvm", source, labels)
            by_start[start].append(WindowDelta(row, start, self._width, totals))
        for deltas in by_start.values():
            yield from in_all_scopes(deltas)
        live = [
            LiveDelta(SeriesKey("jvm", source, labels), *figures)
            for (labels, source), figures in self._live.items()
        ]
        yield from in_all_scopes(live)
        self._windows.clear()
        self._live.clear()

    def _spread(
        self, stream: LogStream, end: float, seconds: float, source: Source = "log"
    ) -> Iterator[tuple[Totals, float]]:
        width = self._width
        needed = seconds // width
        if (needed and stream.empty_windows + needed > EMPTY_WINDOWS) or seconds > end:
            yield self._windows[(stream.labels, source), window_of(end, width)], seconds
            return
        stream.empty_windows += needed
        for start, part in spread(end, seconds, width):
            yield self._windows[(stream.labels, source), start], part

    def _add_live(self, labels: Labels, timed: TimedEvent, end: float) -> None:
        event, run = timed.event, timed.run
        recent, totals = self._live[labels, "log"]
        totals.cover(timed.coverage)
        totals.count(event)
        recent.last_event = max(recent.last_event or 0.0, end)
        if event.heap and (after := heap_after(event)) is not None:
            recent.heap_after_bytes, recent.heap_capacity_bytes = after, event.heap.capacity_bytes
        if timed.position is None:
            return
        is_first = run.live_origin is None and event.kind in COLLECTING_KINDS
        spans = timed.spans or [(timed.position, event.duration_seconds)] * is_first
        for span_end, length in spans:
            if run.live_origin is None or span_end - length > run.credited:
                run.credited = span_end - length
            run.live_origin = end - timed.position
            self._credit(recent, run, timed.coverage, span_end)
        if duration := _lost_seconds(timed):
            for start, seconds in spread(end, min(duration, HORIZON_SECONDS), SLICE_SECONDS):
                recent.slice(start).add_loss(event, seconds / duration, timed.coverage)

    def _credit(
        self, recent: RecentStats, run: Run, coverage: LogCoverage, position: float
    ) -> None:
        if run.live_origin is not None and position > run.credited:
            length = min(position - run.credited, HORIZON_SECONDS)
            for start, seconds in spread(run.live_origin + position, length, SLICE_SECONDS):
                recent.slice(start).observe(seconds, coverage)
            run.credited = position


def _last_collection(run: Run) -> float:
    return (run.live_origin or 0.0) + (run.observed.last or 0.0)


def _lost_seconds(timed: TimedEvent) -> float:
    """For how long the event was taking CPU from the application."""
    event = timed.event
    if event.kind == "pause":
        return event.duration_seconds
    return max(event.duration_seconds, 1e-6) if event.concurrent_cpu_seconds else 0.0
