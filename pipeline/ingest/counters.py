"""Cumulative counters become their growth, in whatever order the samples come."""

from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from pipeline.ingest.clocks import DAY_SECONDS, FUTURE_SECONDS
from pipeline.model.sample import Rates, Sample

REMEMBERED_POINTS = 12
# Stamps and counters go in milliseconds at best, so samples that are closer give no rate or load.
SHORTEST_SECONDS = 0.01
LARGEST_COUNTER = 2**53  # a thousandth of what the stored forms can hold

# The most that a counter can grow in a second, and for how many seconds it can lag.
# A collection's time is added only when it ends, and CMS's two collectors overlap.
_LIMITS = {
    "pauses": (1e4, 60),
    "full_pauses": (1e4, 60),
    "pause_seconds": (2, 1800),
    "cycle_seconds": (2, 1800),
    "cpu_seconds": (1e4, 60),
    "started_threads": (1e6, 60),
    "read_bytes": (1e11, 60),
    "written_bytes": (1e11, 60),
    "read_chars": (1e11, 60),
    "written_chars": (1e11, 60),
}
_OF_GC = ("pauses", "full_pauses", "pause_seconds", "cycle_seconds")

Counters = dict[str, float]
Point = tuple[float, Counters]


class Interval(NamedTuple):
    """How much the counters grew in the `seconds` up to `end`."""

    end: float
    seconds: float
    counters: Counters


class CounterGrowth(NamedTuple):
    """What a sample adds to the totals at `end`, and the time that it adds to the load."""

    end: float
    counters: Counters
    interval: Interval | None


class CounterDeltas(Struct, array_like=True):
    """One series. Counters never fall, so they tell its order better than its stamps do.

    Only a value beyond either end adds growth, so a counter's sum is its highest less its lowest.
    Only believed stamps add time. One that jumps is doubted until the next goes on from it.
    """

    points: list[Point] = []  # with believed stamps: both ends, and a few near the latest to come
    lowest: Counters = {}
    highest: Counters = {}
    doubted: Point | None = None
    ahead: float = 0.0  # how far the last point's stamp was in the future

    def runs_back(self, time: float | None, counters: Counters) -> bool:
        return bool(self.points) and _is_before((time, counters), self.points[-1])

    def fits(self, time: float | None, counters: Counters) -> bool:
        """Whether the same JVM could have given this point too."""
        new = time, counters
        return not any(_is_before(new, old) and _is_before(old, new) for old in self.points)

    def has_gap_for(self, time: float, counters: Counters) -> bool:
        """Whether the latest points, which come at a steady pace, lack just such a one."""
        latest = self.points[-REMEMBERED_POINTS:]
        pairs = list(pairwise(latest))
        margin = 0.75 * min((after[0] - before[0] for before, after in pairs), default=0.0)
        return any(
            before[0] + margin < time < after[0] - margin
            and not (fell(before[1], counters) or fell(counters, after[1]))
            for before, after in pairs
        )

    def add(
        self, time: float, counters: Counters, ahead: float = 0.0
    ) -> tuple[Interval | None, CounterGrowth | None]:
        """The interval since the point before, and the growth that no other point accounted for."""
        if not self.points:
            self.points, self.ahead = [(time, counters)], ahead
            return None, CounterGrowth(time, self._widen(counters), None) if self.highest else None
        points = self.points
        self.lowest = self.lowest or dict(points[0][1])
        self.highest = self.highest or dict(points[-1][1])
        counters = self._possible(time, counters)
        point, at = (time, counters), len(points)
        while at and _precedes(point, points[at - 1]):
            at -= 1
        if at < len(points) and (fell(counters, points[at][1]) or (not at and time > points[0][0])):
            return None, None  # a counter fell, which no order of the samples explains
        end = max(time, points[at - 1][0]) if at else points[0][0]
        is_inside = 0 < at < len(points)
        since, added = self._place(at, point, ahead)
        grown = self._widen(counters)
        if is_inside and not any(grown.values()):
            return since, None
        return since, CounterGrowth(added.end if added else end, grown, added)

    def add_untimed(self, counters: Counters) -> CounterGrowth:
        if self.points and not self.highest:
            self._widen(self.points[0][1])
        return CounterGrowth(0.0, self._widen(counters), None)

    def _place(
        self, at: int, point: Point, ahead: float
    ) -> tuple[Interval | None, Interval | None]:
        """Keep a point if its stamp fits. The interval since the one before, and the new time."""
        points, (time, counters) = self.points, point
        since = _interval(points[at - 1], point) if at else None
        if "pause_seconds" in self.highest and "pause_seconds" not in counters:
            return since, None  # the load's interval goes on to the next sample that knows them
        if "pause_seconds" in counters and "pause_seconds" not in self.highest:
            self.points, self.ahead = [point], ahead  # and begins with the first
            return since, None
        neighbour = points[max(at - 1, 0)][0]
        if time and abs(time - neighbour) < SHORTEST_SECONDS:
            return None, Interval(max(time, neighbour), 0.0, {})  # the next interval takes it in
        if at == len(points):
            added = self._append(point, ahead)
            return added, added
        if not at:
            added = _interval(point, points[0])
            self._insert(0, point)
            return None, added
        if since and time <= points[at][0]:
            self._insert(at, point)
            return since, None
        return None, None

    def _possible(self, time: float, counters: Counters) -> Counters:
        """Without those that can't have grown so much in the time. GC's stand or fall together."""
        known = {}
        for name, value in counters.items():
            rise, fall = value - self.highest.get(name, value), self.lowest.get(name, value) - value
            passed = abs(time - self.points[-1 if rise > 0 else 0][0]) if time else DAY_SECONDS
            per_second, lag = _LIMITS[name]
            if max(rise, fall) <= per_second * (min(passed, DAY_SECONDS) + lag):
                known[name] = value
        if "pause_seconds" not in self.highest or {"pauses", "pause_seconds"} <= known.keys():
            return known
        return {name: value for name, value in known.items() if name not in _OF_GC}

    def _widen(self, counters: Counters) -> Counters:
        grown = {}
        for name, value in counters.items():
            low, high = self.lowest.get(name, value), self.highest.get(name, value)
            if name in self.highest:
                grown[name] = round(max(value - high, low - value, 0), 9)
            self.lowest[name], self.highest[name] = min(low, value), max(high, value)
        return grown

    def _append(self, point: Point, ahead: float) -> Interval | None:
        leapt = self.ahead <= FUTURE_SECONDS < ahead - self.ahead
        interval = None if leapt else _interval(self.points[-1], point)
        if interval is None and self.doubted and (interval := _interval(self.doubted, point)):
            self._insert(len(self.points), self.doubted)  # the clock really moved
        self.doubted = None if interval else point
        if interval:
            self.ahead = ahead
            self._insert(len(self.points), point)
        return interval

    def _insert(self, at: int, point: Point) -> None:
        self.points.insert(at, point)
        if len(self.points) > REMEMBERED_POINTS + 1:
            # The next sample is likely to be this one's neighbour, also in a late backlog.
            del self.points[1 if at > REMEMBERED_POINTS // 2 else -2]


def counters_of(sample: Sample) -> Counters:
    # Pauses are known only if all of them are. A count with no time is of little use.
    paused = [c for c in sample.collectors if c.kind != "cycle"]
    counters: dict[str, float | None] = {
        "cycle_seconds": _total([c.seconds for c in sample.collectors if c.kind == "cycle"]),
        "cpu_seconds": sample.process_cpu_seconds,
        "read_bytes": sample.read_bytes,
        "written_bytes": sample.written_bytes,
        "read_chars": sample.read_chars,
        "written_chars": sample.written_chars,
        "started_threads": sample.started_threads,
        "pauses": _total([c.count for c in paused]),
        "pause_seconds": _total([c.seconds for c in paused]),
    }
    if paused and all(c.kind != "pause" for c in paused):
        counters["full_pauses"] = _total([0, *(c.count for c in paused if c.kind == "full")])
    known = {name: n for name, n in counters.items() if n is not None and n <= LARGEST_COUNTER}
    if "pauses" not in known:
        known.pop("pause_seconds", None)
    return known


def rates_of(since: Interval) -> Rates:
    per_second = {f"{name}_per_second": n / since.seconds for name, n in since.counters.items()}
    return Rates(round(since.seconds, 6), **per_second)


def has_gc_times(counters: Counters) -> bool:
    return "pause_seconds" in counters or "cycle_seconds" in counters


def _is_before(point: tuple[float | None, Counters], other: tuple[float | None, Counters]) -> bool:
    """By any counter, or by the time where both have one."""
    (time, counters), (other_time, other_counters) = point, other
    return fell(other_counters, counters) or bool(time and other_time and time < other_time)


def fell(before: Counters, after: Counters) -> bool:
    return any(after[name] < before[name] for name in after if name in before)


def _precedes(point: Point, other: Point) -> bool:
    """By the counters, and by the stamps only where those are level."""
    return fell(other[1], point[1]) or (not fell(point[1], other[1]) and point[0] < other[0])


def _interval(earlier: Point, later: Point) -> Interval | None:
    """None if a counter fell or the clock jumped."""
    (start, before), (end, after) = earlier, later
    if fell(before, after) or not 0 <= end - start <= DAY_SECONDS:
        return None
    grown = {name: round(after[name] - before[name], 9) for name in after if name in before}
    return Interval(end, end - start, grown)


def _total(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None
