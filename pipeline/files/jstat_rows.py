"""The counters in a file of jstat, and whether they go on from those of another."""

from collections import deque
from collections.abc import Iterable
from itertools import islice, pairwise
from operator import gt

from msgspec import Struct

from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.counters import fell
from pipeline.ingest.samples import form_of, longest_step
from pipeline.ingest.session import items_of
from pipeline.model.sample import Sample

JSTAT_ROWS = 200
_BURST_FACTOR = 3
_RISING = ("Timestamp", "YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT")

Row = dict[str, float]


class JstatExtent(Struct, frozen=True):
    """The rising columns of a file's first and last rows, and when it was last written."""

    rows: list[Row]
    modified: float

    @classmethod
    def of(cls, file: LogFile, header: str = "") -> "JstatExtent | None":
        """`header` is for a file that has none of its own."""
        if not (header or header_of(file)):
            return None
        lines, half = lines_of(file), JSTAT_ROWS // 2
        _, rows = first_rows([header, *islice(lines, half - 1), *deque(lines, maxlen=half)])
        return cls(rows, file.modified) if rows else None

    @property
    def first(self) -> tuple[float, float]:
        return _position(self.rows[0])

    @property
    def last(self) -> tuple[float, float]:
        return _position(self.rows[-1])

    @property
    def jvm_start(self) -> float | None:
        """It is too late if the file was copied without its time."""
        uptime = self.rows[-1].get("Timestamp")
        return None if uptime is None else self.modified - uptime

    @property
    def has_restart(self) -> bool:
        return any(fell(*pair) for pair in pairwise(self.rows))

    def start_apart_from(self, other: "JstatExtent") -> float:
        """In seconds. With no -t, nothing sets two starts apart."""
        ours, theirs = self.jvm_start, other.jvm_start
        return 0.0 if ours is None or theirs is None else abs(ours - theirs)

    def goes_on_from(self, earlier: "JstatExtent") -> bool:
        """Whether they overlap, or the step between them is like those within them."""
        first, last = self.rows[0], earlier.rows[-1]
        if fell(last, first):
            return first in earlier.rows and rise_together(self.rows, earlier.rows)
        if "Timestamp" not in first or "Timestamp" not in last:
            return first == last
        interval = last["Timestamp"] - earlier.rows[-2:][0].get("Timestamp", 0)
        if (gap := first["Timestamp"] - last["Timestamp"]) > longest_step(interval):
            return False
        rate = max(self._highest_rate(), earlier._highest_rate())
        return collections_in(first) - collections_in(last) <= _BURST_FACTOR * (1 + rate * gap)

    def _highest_rate(self) -> float:
        """Of collections, between two rows or since the JVM started."""
        steps = pairwise([(0.0, 0.0), *map(_position, self.rows)])
        return max(((n - m) / (t - s) for (m, s), (n, t) in steps if t > s), default=0.0)


def jstat_form(file: LogFile) -> str:
    """Empty if it has no rows of jstat."""
    return first_rows(lines_of(file))[0]


def header_of(file: LogFile) -> str | None:
    return next((line for line in islice(lines_of(file), JSTAT_ROWS) if "YGC" in line), None)


def first_rows(lines: Iterable[str]) -> tuple[str, list[Row]]:
    """The form, and the rising columns of its first rows."""
    head = list(islice(lines, JSTAT_ROWS))
    items = items_of(head if any("YGC" in line for line in head) else ())  # parsing is slow
    samples = [item for item in items if isinstance(item, Sample)]
    form = form_of(samples[0]) if samples else ""
    columns = (sample.columns for sample in samples if form_of(sample) == form)
    return form, [{name: row[name] or 0.0 for name in _RISING if name in row} for row in columns]


def rise_together(ours: list[Row], theirs: list[Row]) -> bool:
    """Whether there is an order of all the rows in which no column falls."""
    rows = ours + theirs
    states = sorted(states_of(rows, [name for name in _RISING if all(name in row for row in rows)]))
    return not any(any(map(gt, earlier, later)) for earlier, later in pairwise(states))


def states_of(rows: list[Row], names: list[str]) -> set[tuple[float, ...]]:
    return {tuple(map(row.__getitem__, names)) for row in rows}


def _position(row: Row) -> tuple[float, float]:
    return collections_in(row), row.get("Timestamp", 0)


def collections_in(row: Row) -> float:
    return sum(count for name, count in row.items() if name.endswith("GC"))
