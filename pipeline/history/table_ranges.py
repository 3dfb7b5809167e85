"""Which table answers for which part of a period: the one with the longest sums that fit."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.history.schema import DAY, HOUR, OPEN_SECONDS
from pipeline.history.store import Store

Ranges = list[range]  # of Unix seconds, none of them empty


class TableRanges(NamedTuple):
    """A window is in just one of the first three, by the hour in which it starts."""

    minutes: Ranges
    hours: Ranges
    days: Ranges
    expired: Ranges  # those of `minutes` that may be gone, so that their whole hour must do


def table_ranges(store: Store, since: float, until: float, grain: int) -> TableRanges:
    """`grain` is the length of the longest sums that may be read."""

    def whole(length: int, end: float) -> range:
        first = math.ceil(since / length) * length
        return range(first, int(end // length) * length if length <= grain else first)

    period = range(int(max(since - store.overhang, 0) // HOUR) * HOUR, math.ceil(until))
    still_open = range(store.open_hour, store.open_hour + OPEN_SECONDS)
    summed = _without([whole(HOUR, until)], still_open)
    days = whole(DAY, min(until, store.summed_until))
    minutes = _without([period], *summed)
    kept = range(store.minutes_since + HOUR, period.stop)
    return TableRanges(
        minutes, _without(summed, days), _without([days]), _without(minutes, still_open, kept)
    )


def is_within(column: str, ranges: Ranges) -> str:
    each = (f"({column} >= {span.start:d} AND {column} < {span.stop:d})" for span in ranges)
    return f"({' OR '.join(each) or 'false'})"


def _without(ranges: Iterable[range], *holes: range) -> Ranges:
    for hole in filter(None, holes):
        ranges = [
            part
            for span in ranges
            for part in (
                range(span.start, min(span.stop, hole.start)),
                range(max(span.start, hole.stop), span.stop),
            )
        ]
    return [span for span in ranges if span]
