"""Holds the rows of one jstat output against the rules, and sums up each JVM run in it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct, field

from pipeline.studies.jstat_rates import RunRates, rates_between
from pipeline.studies.jstat_rules import (
    OLD_SIZE,
    YOUNG_SIZE,
    CollectorName,
    Columns,
    Rule,
    collector_of,
    rules_for,
)

MAX_LISTED = 1000
COUNTERS = ("YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT", "GCT")


class Row(NamedTuple):
    line: int
    columns: Columns


class Breach(Struct):
    line: int
    rule: str
    values: dict[str, float | None]


class Breaches(Struct):
    count: int = 0
    first: list[Breach] = []

    def add(self, breach: Breach) -> None:
        self.count += 1
        if len(self.first) < MAX_LISTED:
            self.first.append(breach)


class Checked(Struct):
    file: str
    rows: int = 0
    runs: list[RunRates] = []
    broken: Breaches = field(default_factory=Breaches)
    torn: Breaches = field(default_factory=Breaches)


def check(file: str, rows: Iterable[Row], named: CollectorName | None = None) -> Checked:
    checked, first = Checked(file), None
    for before, row, after in _with_neighbours(rows):
        checked.rows += 1
        collector = named or collector_of(row.columns)
        for breach, torn in breaches(before, row, after, named):
            (checked.torn if torn else checked.broken).add(breach)
        for column in _fallen(before or {}, row.columns):
            values = {"before": (before or {})[column], column: row.columns[column]}
            checked.broken.add(Breach(row.line, f"{column} never falls", values))
        first = first or row
        if after is None:
            lines = first.line, row.line
            checked.runs.append(rates_between(first.columns, row.columns, lines, collector))
            first = None
    return checked


def breaches(
    before: Columns | None, row: Row, after: Columns | None, named: CollectorName | None
) -> Iterator[tuple[Breach, bool]]:
    """Each rule that the row breaks, and whether its neighbours show that it is only torn."""
    collector = named or collector_of(row.columns)
    for rule in rules_for(row.columns, collector):
        if not rule.holds(row.columns):
            torn = _is_torn(rule, row.columns, [n for n in (before, after) if n], collector)
            values = {column: row.columns[column] for column in rule.columns}
            yield Breach(row.line, rule.text, values), torn


def _with_neighbours(rows: Iterable[Row]) -> Iterator[tuple[Columns | None, Row, Columns | None]]:
    """Each row between those of the same run that come before and after it."""
    before, row = None, None
    for after in rows:
        if row:
            same = _same_run(row.columns, after.columns)
            yield before, row, after.columns if same else None
            before = row.columns if same else None
        row = after
    if row:
        yield before, row, None


def _same_run(earlier: Columns, later: Columns) -> bool:
    if earlier.keys() != later.keys():
        return False
    start, end = earlier.get("Timestamp"), later.get("Timestamp")
    if start is not None and end is not None:
        return start <= end
    # With no uptime, a new JVM shows in a count, its time and the total falling together.
    return len(_fallen(earlier, later)) < 3


def _fallen(earlier: Columns, later: Columns) -> list[str]:
    pairs = ((column, earlier.get(column), later.get(column)) for column in COUNTERS)
    return [column for column, a, b in pairs if a is not None and b is not None and b < a]


def _is_torn(
    rule: Rule, row: Columns, neighbours: list[Columns], collector: CollectorName | None
) -> bool:
    """jstat reads one counter at a time, so a row may mix two states of a JVM that is changing."""
    if not neighbours or not all(map(rule.holds, neighbours)):
        return False
    if collector == "g1" and rule in (YOUNG_SIZE, OLD_SIZE):
        return True  # it resizes too often for the neighbours to show both states
    return all(_lies_between(column, row, neighbours) for column in rule.columns)


def _lies_between(column: str, row: Columns, neighbours: list[Columns]) -> bool:
    around = [value for other in neighbours if (value := other.get(column)) is not None]
    return bool(around) and min(around) <= (row[column] or 0) <= max(around)
