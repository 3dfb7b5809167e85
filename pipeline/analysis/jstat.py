"""What holds within a row of jstat, the checks of rows against that, and their rates."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from pipeline.model.finding import Finding
from pipeline.model.sample import CollectorName, Sample
from pipeline.parsers.jstat import Columns

SIZE_ROUNDING = 0.0011  # as in OpenJDK's own tests
TIME_ROUNDING = 0.0021  # four figures, each rounded to a millisecond

MAX_LISTED = 1000
COUNTERS = ("YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT", "GCT")

CLEARING_ROWS = 10
ADVICE = (
    "Distrust the sizes in these rows. Use the jstat of the JVM's own JDK, check that nothing "
    "edits its output on the way, and see each broken row with: gcstream jstat FILE"
)


class JstatRule(NamedTuple):
    text: str
    columns: tuple[str, ...]
    test: Callable[..., bool]

    def holds(self, row: Columns) -> bool:
        """A rule says nothing about a row that lacks one of its values."""
        values = [row.get(column) for column in self.columns]
        return None in values or self.test(*values)


def collector_of(row: Columns) -> CollectorName | None:
    """Serial, Parallel and CMS can print the very same row, so they are None.

    So is G1 where the row holds only percentages.
    """
    eden, survivor = row.get("EC", row.get("E")), row.get("S1C", row.get("S1"))
    if eden is None and not row.get("YGC") and row.get("FGC") is not None:
        return "shenandoah"
    if survivor is None and row.get("FGC") is None:
        return "zgc"
    return "g1" if row.get("S0C") == 0 else None


def rules_for(row: Columns, collector: CollectorName | None) -> Iterator[JstatRule]:
    yield from _ALWAYS
    if collector != "zgc":  # it gives the young generation -Xms as its minimum, and goes below
        yield _at_most("NGCMN", "NGC")
    if collector != "shenandoah":  # its OC is the largest heap
        yield OLD_SIZE
    if collector in ("serial", "cms", "g1"):
        yield YOUNG_SIZE
    else:  # Parallel leaves gaps between its spaces
        yield JstatRule(
            "NGC >= S0C + S1C + EC", _YOUNG, lambda n, *parts: sum(parts) - n < SIZE_ROUNDING
        )
    if times := [column for column in ("YGCT", "FGCT", "CGCT") if row.get(column) is not None]:
        yield _sum("GCT", times, TIME_ROUNDING)


def _at_most(small: str, large: str) -> JstatRule:
    return JstatRule(f"{small} <= {large}", (small, large), lambda a, b: a <= b)


def _sum(total: str, parts: list[str], rounding: float) -> JstatRule:
    text = f"{total} = {' + '.join(parts)}"
    return JstatRule(text, (total, *parts), lambda whole, *each: abs(whole - sum(each)) <= rounding)


YOUNG_SIZE = _sum("NGC", ["S0C", "S1C", "EC"], SIZE_ROUNDING)
OLD_SIZE = _sum("OC", ["OGC"], SIZE_ROUNDING)
_YOUNG = YOUNG_SIZE.columns
_SPACES = ("S0", "S1", "E", "O", "M", "CCS")
_ALWAYS = (
    *(_at_most(f"{area}MN", area) for area in ("OGC", "MC")),
    *(_at_most(area, f"{area}MX") for area in ("NGC", "OGC", "MC")),
    *(_at_most(space, "NGC") for space in ("S0C", "S1C", "EC")),
    *(_at_most(f"{space}U", f"{space}C") for space in _SPACES),
    *(JstatRule(f"0 <= {space} <= 100", (space,), lambda x: 0 <= x <= 100) for space in _SPACES),
)


class RunRates(Struct, kw_only=True):
    first_line: int
    last_line: int
    collector: CollectorName | None
    observed_seconds: float | None
    young_count: int | None
    full_count: int | None
    concurrent_count: int | None
    pause_seconds: float | None
    young_per_second: float | None
    full_per_second: float | None
    concurrent_per_second: float | None
    pause_percent: float | None


def rates_between(
    first: Columns, last: Columns, lines: tuple[int, int], collector: CollectorName | None
) -> RunRates:
    def growth(column: str) -> float | None:
        start, end = first.get(column), last.get(column)
        if start is None or end is None or end < start or first is last:
            return None
        return round(end - start, 6)

    def per_second(amount: float | None, scale: int = 1) -> float | None:
        return round(scale * amount / seconds, 6) if seconds and amount is not None else None

    seconds = growth("Timestamp")
    young, full, concurrent, paused = map(growth, ("YGC", "FGC", "CGC", "GCT"))
    if collector == "shenandoah":  # FGC and FGCT take in its concurrent phases
        young = full = paused = None
    if collector == "cms":  # FGC counts the two pauses of each cycle too
        full = None
    return RunRates(
        first_line=lines[0],
        last_line=lines[1],
        collector=collector,
        observed_seconds=seconds,
        young_count=_whole(young),
        full_count=_whole(full),
        concurrent_count=_whole(concurrent),
        pause_seconds=paused,
        young_per_second=per_second(young),
        full_per_second=per_second(full),
        concurrent_per_second=per_second(concurrent),
        pause_percent=per_second(paused, 100),
    )


def _whole(count: float | None) -> int | None:
    return None if count is None else round(count)


class JstatRow(NamedTuple):
    line: int
    columns: Columns


class Violation(Struct):
    line: int
    rule: str
    values: dict[str, float | None]


class Violations(Struct):
    count: int = 0
    first: list[Violation] = []

    def add(self, violation: Violation) -> None:
        self.count += 1
        if len(self.first) < MAX_LISTED:
            self.first.append(violation)


class CheckedFile(Struct):
    file: str
    rows: int = 0
    runs: list[RunRates] = []
    broken: Violations = field(default_factory=Violations)
    torn: Violations = field(default_factory=Violations)


def check(file: str, rows: Iterable[JstatRow], named: CollectorName | None = None) -> CheckedFile:
    checked, first = CheckedFile(file), None
    for before, row, after in _with_neighbours(rows):
        checked.rows += 1
        collector = named or collector_of(row.columns)
        for violation, torn in violations(before, row, after, named):
            (checked.torn if torn else checked.broken).add(violation)
        for column in _fallen(before or {}, row.columns):
            values = {"before": (before or {})[column], column: row.columns[column]}
            checked.broken.add(Violation(row.line, f"{column} never falls", values))
        first = first or row
        if after is None:
            lines = first.line, row.line
            checked.runs.append(rates_between(first.columns, row.columns, lines, collector))
            first = None
    return checked


def violations(
    before: Columns | None, row: JstatRow, after: Columns | None, named: CollectorName | None
) -> Iterator[tuple[Violation, bool]]:
    """Each rule that the row breaks, and whether its neighbours show that it is only torn."""
    collector = named or collector_of(row.columns)
    for rule in rules_for(row.columns, collector):
        if not rule.holds(row.columns):
            torn = _is_torn(rule, row.columns, [n for n in (before, after) if n], collector)
            values = {column: row.columns[column] for column in rule.columns}
            yield Violation(row.line, rule.text, values), torn


def _with_neighbours(
    rows: Iterable[JstatRow],
) -> Iterator[tuple[Columns | None, JstatRow, Columns | None]]:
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
    rule: JstatRule, row: Columns, neighbours: list[Columns], collector: CollectorName | None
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


class JstatRuleState(Struct, omit_defaults=True):
    """`inconsistent-jstat`, on one run's rows. They are used all the same.

    A row that breaks a rule is judged by the next, as it may only be torn.
    """

    run: str
    stream: str = ""  # tells its episodes from those of a JVM elsewhere with that run id
    rows: int = 0
    before: Columns | None = None
    latest: Columns | None = None
    latest_time: datetime | None = None
    suspect: bool = False
    good_rows: int = 0
    episode: Finding | None = None

    def see(self, sample: Sample) -> list[Finding]:
        """The episode, each time that it changes."""
        changes = self.judge(sample.columns)
        self.before, self.latest, self.latest_time = self.latest, sample.columns, sample.time
        self.rows += 1
        self.suspect = bool(self._broken(None))
        self.good_rows += not self.suspect
        if self.episode and self.good_rows >= CLEARING_ROWS:
            changes.append(replace(self.episode, cleared=True))
            self.episode = None
        return changes

    def judge(self, following: Columns | None) -> list[Finding]:
        broken = self._broken(following) if self.suspect else []
        self.suspect = False
        if not broken:
            return []
        episode = self.episode or Finding(
            episode=f"{self.run}{self.stream}/inconsistent-jstat/{self.rows}",
            code="inconsistent-jstat",
            severity="info",
            summary=f"Row {self.rows} of jstat's output breaks the rule {broken[0].rule}.",
            evidence={"broken_rows": 0.0, **broken[0].values},
            advice=ADVICE,
            source="jstat",
            run=self.run,
            start=self.latest_time,
        )
        evidence = episode.evidence | {"broken_rows": (episode.evidence["broken_rows"] or 0.0) + 1}
        self.episode = replace(episode, evidence=evidence, last_seen=self.latest_time)
        self.good_rows = 0
        return [self.episode]

    def _broken(self, following: Columns | None) -> list[Violation]:
        found = violations(self.before, JstatRow(self.rows, self.latest or {}), following, None)
        return [violation for violation, torn in found if not torn]
