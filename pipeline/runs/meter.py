"""Cumulative counters become their growth, in whatever order the samples come."""

from bisect import bisect_right
from typing import NamedTuple

from msgspec import Struct

from pipeline.records.sample import Rates, Sample
from pipeline.runs.stamp import DAY_SECONDS

REMEMBERED_POINTS = 12

Counters = dict[str, float]


class Growth(NamedTuple):
    """How much the counters grew in the `seconds` up to `end`."""

    end: float
    seconds: float
    counters: Counters


class Meter(Struct, array_like=True):
    """The first point of a series, and its latest few, by time.

    Only a point beyond either end adds growth, so the sum is always the last less the first.
    """

    points: list[tuple[float, Counters]] = []

    def runs_back(self, time: float, counters: Counters) -> bool:
        return bool(self.points) and (
            time < self.points[-1][0] or _growth(self.points[-1], (time, counters)) is None
        )

    def add(self, time: float, counters: Counters) -> tuple[Growth | None, Growth | None]:
        """The growth since the point before, and the growth that no earlier point accounted for."""
        points, point = self.points, (time, counters)
        at = bisect_right(points, time, key=lambda known: known[0])
        since = _growth(points[at - 1], point) if at else None
        if at == len(points):
            added = since
        elif (until := _growth(point, points[at])) is None:
            return None, None  # it is ahead of a later sample, so its stamp is wrong
        else:
            added = None if at else until
        points.insert(at, point)
        del points[1:-REMEMBERED_POINTS]
        return since, added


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
    return {name: value for name, value in counters.items() if value is not None}


def rates_of(growth: Growth) -> Rates:
    per_second = {f"{name}_per_second": n / growth.seconds for name, n in growth.counters.items()}
    return Rates(round(growth.seconds, 6), **per_second)


def _growth(earlier: tuple[float, Counters], later: tuple[float, Counters]) -> Growth | None:
    """None if a counter fell."""
    (start, before), (end, after) = earlier, later
    grown = {name: round(after[name] - before[name], 9) for name in after if name in before}
    if any(amount < 0 for amount in grown.values()):
        return None
    return Growth(end, min(end - start, DAY_SECONDS), grown)


def _total(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None
