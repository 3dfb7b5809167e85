"""Sums each JVM's events between two checkpoints, then adds those sums to the wider scopes."""

from collections import defaultdict
from collections.abc import Iterator

from pipeline.records.names import Names, Source
from pipeline.records.times import plausible
from pipeline.runs.reading import Measure, Observation
from pipeline.runs.run import Run
from pipeline.stages.deltas import Delta, LiveDelta, WindowDelta, in_all_scopes
from pipeline.stages.feed import Feed
from pipeline.stats.load import Sight
from pipeline.stats.recent import HORIZON_SECONDS, SLICE_SECONDS, Recent
from pipeline.stats.totals import LEVELS, Totals, heap_after
from pipeline.stats.windows import Row, spread, window_of

# One line can span a day of windows. Past this many at a stretch, a feed's silences count in the
# window where they end: totals stay exact, and it can't keep a worker busy with empty windows.
EMPTY_WINDOWS = 20_000
EMPTY_WINDOWS_PER_EVENT = 5
EMPTY_WINDOWS_PER_SECOND = 10

# A quiet JVM is taken to be alive for twice its longest silence, within these bounds.
LEAST_PATIENCE_SECONDS = 900
MOST_PATIENCE_SECONDS = 7200
LEAST_CREDIT_SECONDS = SLICE_SECONDS  # each credit stores the feed and its rows again

Who = tuple[Names, Source]


class Tally:
    def __init__(self, width: int) -> None:
        self._width = width
        self._windows: dict[tuple[Who, int], Totals] = defaultdict(Totals)
        self._live: dict[Who, tuple[Recent, Totals]] = defaultdict(lambda: (Recent(), Totals()))

    def add(self, feed: Feed, seen: Observation, now: float) -> None:
        origin, end = seen.origin or 0.0, seen.wall or 0.0
        totals = self._windows[(feed.names, "log"), window_of(end, self._width)]
        totals.watch(seen.sight)
        totals.count(seen.event)
        feed.empty_windows = max(feed.empty_windows - EMPTY_WINDOWS_PER_EVENT, 0)
        if seen.position is not None:
            for span_end, length in seen.spans:
                for window, seconds in self._spread(feed, plausible(origin + span_end), length):
                    window.watch(seen.sight)
                    window.load.observe(seconds, seen.sight)
            if duration := _lost_seconds(seen):
                for window, seconds in self._spread(feed, end, duration):
                    window.load.charge(seen.event, seconds / duration, seen.sight)
        if end >= now - HORIZON_SECONDS and not seen.backfill:
            self._add_live(feed.names, seen, end)

    def add_measure(self, feed: Feed, measure: Measure, now: float) -> None:
        levels, sums, load = measure.totals
        if levels == sums == Totals():
            return
        who, end = (feed.names, measure.run.source), measure.wall or now
        grown_until = plausible(measure.origin + measure.growth.end) if measure.growth else end
        self._windows[who, window_of(end, self._width)].merge(levels)
        self._windows[who, window_of(grown_until, self._width)].merge(sums)
        feed.empty_windows = max(feed.empty_windows - EMPTY_WINDOWS_PER_EVENT, 0)
        if observed := load.observed_seconds:
            for window, seconds in self._spread(feed, grown_until, observed, who[1]):
                window.load.merge(load.part(seconds / observed))
        if end < now - HORIZON_SECONDS or measure.backfill:
            return
        recent, totals = self._live[who]
        totals.merge(sums)
        latest = {name: level for name in LEVELS if (level := getattr(levels, name)) is not None}
        recent.merge(Recent(last_event=end, levels=latest, pools=levels.pool_used_max_bytes or {}))
        if observed:
            for start, seconds in spread(
                grown_until, min(observed, HORIZON_SECONDS), SLICE_SECONDS
            ):
                recent.slice(start).merge(load.part(seconds / observed))

    def credit_quiet(self, feed: Feed, now: float) -> bool:
        """Count a live JVM that is merely quiet as observed until now. True if that changed it."""
        live = (run for run in feed.history.runs if run.live_origin is not None)
        run = max(live, key=lambda run: (run.live_origin or 0.0) + (run.last or 0.0), default=None)
        if run is None or run.exited or run.live_origin is None or run.last is None:
            return False
        position = now - run.live_origin
        patience = min(max(2 * run.longest_silence, LEAST_PATIENCE_SECONDS), MOST_PATIENCE_SECONDS)
        if position - run.last > patience or position - run.credited < LEAST_CREDIT_SECONDS:
            return False
        self._credit(self._live[feed.names, "log"][0], run, run.sight(), position)
        return True

    def drain(self) -> Iterator[Delta]:
        by_start: dict[int, list[WindowDelta]] = defaultdict(list)
        for ((names, source), start), totals in self._windows.items():
            row = Row("jvm", source, names)
            by_start[start].append(WindowDelta(row, start, self._width, totals))
        for deltas in by_start.values():
            yield from in_all_scopes(deltas)
        live = self._live.items()
        yield from in_all_scopes(
            [LiveDelta(Row("jvm", source, names), *figures) for (names, source), figures in live]
        )
        self._windows.clear()
        self._live.clear()

    def _spread(
        self, feed: Feed, end: float, seconds: float, source: Source = "log"
    ) -> Iterator[tuple[Totals, float]]:
        width = self._width
        needed = seconds // width
        if (needed and feed.empty_windows + needed > EMPTY_WINDOWS) or seconds > end:
            yield self._windows[(feed.names, source), window_of(end, width)], seconds
            return
        feed.empty_windows += needed
        for start, part in spread(end, seconds, width):
            yield self._windows[(feed.names, source), start], part

    def _add_live(self, names: Names, seen: Observation, end: float) -> None:
        event, run = seen.event, seen.run
        recent, totals = self._live[names, "log"]
        totals.watch(seen.sight)
        totals.count(event)
        recent.last_event = max(recent.last_event or 0.0, end)
        if event.heap and (after := heap_after(event)) is not None:
            recent.heap_after_bytes, recent.heap_capacity_bytes = after, event.heap.capacity_bytes
        if seen.position is None:
            return
        for span_end, length in seen.spans:
            if run.live_origin is None or span_end - length > run.credited:
                run.credited = span_end - length
            run.live_origin = end - seen.position
            self._credit(recent, run, seen.sight, span_end)
        if duration := _lost_seconds(seen):
            for start, seconds in spread(end, min(duration, HORIZON_SECONDS), SLICE_SECONDS):
                recent.slice(start).charge(event, seconds / duration, seen.sight)

    def _credit(self, recent: Recent, run: Run, sight: Sight, position: float) -> None:
        if run.live_origin is not None and position > run.credited:
            length = min(position - run.credited, HORIZON_SECONDS)
            for start, seconds in spread(run.live_origin + position, length, SLICE_SECONDS):
                recent.slice(start).observe(seconds, sight)
            run.credited = position


def _lost_seconds(seen: Observation) -> float:
    """For how long the event was taking CPU from the application."""
    event = seen.event
    if event.kind == "pause":
        return event.duration_seconds
    return max(event.duration_seconds, 1e-6) if event.concurrent_cpu_seconds else 0.0
