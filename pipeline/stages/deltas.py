"""What the parse stage tells the roll-up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct

from pipeline.diagnosis.fleet import Vitals
from pipeline.experiments.trial import Trial
from pipeline.records.names import Scope
from pipeline.stats.recent import Recent
from pipeline.stats.totals import Totals
from pipeline.stats.windows import Row

COUNTED_SCOPES = ("jvm", "app_role")  # the others have only gauges
# Each scope is summed from the nearest narrower one, which has the fewest rows.
_NARROWER: dict[Scope, Scope] = {
    "host": "jvm",
    "app_role": "jvm",
    "app": "app_role",
    "role": "app_role",
}
_UNCOUNTED = Totals()


class WindowDelta(Struct, array_like=True, tag="w"):
    row: Row
    start: int
    width: int
    totals: Totals

    @classmethod
    def sum(cls, row: Row, parts: Sequence["WindowDelta"]) -> "WindowDelta":
        return cls(row, parts[0].start, parts[0].width, _total(parts))


class LiveDelta(Struct, array_like=True, tag="l"):
    """What happened just now. Only this moves the metrics, so old logs raise no alert."""

    row: Row
    recent: Recent
    totals: Totals

    @classmethod
    def sum(cls, row: Row, parts: Sequence["LiveDelta"]) -> "LiveDelta":
        """Heaps and levels belong to one JVM, and are left out."""
        recent = Recent(parts[0].recent.slices, parts[0].recent.last_event)
        if len(parts) > 1:
            recent = Recent()
            for part in parts:
                recent.merge_loads(part.recent)
        return cls(row, recent, _total(parts) if row.scope in COUNTED_SCOPES else _UNCOUNTED)


Delta = WindowDelta | LiveDelta | Vitals | Trial
D = TypeVar("D", WindowDelta, LiveDelta)


def in_all_scopes(of_jvms: list[D]) -> Iterator[D]:
    """These deltas of one window, and their sums. A sum of one shares its figures: change none."""
    yield from of_jvms
    by_scope = {"jvm": of_jvms}
    for scope, narrower in _NARROWER.items():
        rows: dict[Row, list[D]] = defaultdict(list)
        for delta in by_scope[narrower]:
            rows[_within(delta.row, scope)].append(delta)
        by_scope[scope] = [parts[0].sum(row, parts) for row, parts in rows.items()]
        yield from by_scope[scope]


@lru_cache(100_000)
def _within(row: Row, scope: Scope) -> Row:
    return Row(scope, row.source, row.names.within(scope))


def _total(parts: Sequence[WindowDelta | LiveDelta]) -> Totals:
    if len(parts) == 1:
        return parts[0].totals
    total = Totals()
    for part in parts:
        total.merge(part.totals)
    return total
