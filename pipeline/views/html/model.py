"""What the templates show, and what counts as worse. It comes from files or from the history."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple, get_args

from pipeline.files.details import Causes
from pipeline.model.event import Event
from pipeline.model.finding import Finding, Severity, by_cause, causes_first, finding_rank
from pipeline.model.jvm import Jvm
from pipeline.model.labels import SCOPE_NAMES, Labels, Source
from pipeline.model.memory import MemoryProfile
from pipeline.model.window import STALE_SECONDS
from pipeline.views.documents import figures_only
from pipeline.views.html.charts import Axis, Chart
from pipeline.views.html.figures import Figures
from pipeline.views.phrases import silence, state

SEVERITIES: tuple[Severity, ...] = get_args(Severity)[::-1]  # worst first

# Bars of load reach at least this, so that a healthy fleet looks pale.
LEAST_TOP_LOAD = 10.0


class Link(NamedTuple):
    text: str
    href: str | None = None


@dataclass
class FindingEntry:
    finding: Finding
    names: Sequence[Link]  # of whom it concerns
    href: str | None = None  # of its own page
    events: Sequence[Link] = ()  # that show it
    effects: list["FindingEntry"] = field(default_factory=list)
    # In its app's other JVMs, or earlier.
    repeats: list["FindingEntry"] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        """A JVM that died of a leak has stopped logging, but its silence is still open."""
        return any(not each.finding.cleared for each in (self, *self.effects))

    def rank(self) -> tuple[object, ...]:
        """Mere hints go last. Otherwise the open, then the gravest, and of equals the latest."""
        finding = self.finding
        seen = -finding.last_seen.timestamp() if finding.last_seen else 0.0
        is_hint = finding.severity == "info" or finding.refuted
        return finding.muted, is_hint, not self.is_open, finding_rank(finding)[:-1], seen


def by_root_cause(
    findings: Iterable[Finding], entry_of: Callable[[Finding], FindingEntry]
) -> list[FindingEntry]:
    """One entry for each root cause in each app, so that fifty pods do not hide the next cause."""
    roots = []
    for root, effects in by_cause(findings):
        roots.append(entry_of(root))
        roots[-1].effects = list(map(entry_of, effects))
    leading: dict[tuple[str | None, ...], FindingEntry] = {}
    for entry in sorted(roots, key=FindingEntry.rank):
        finding = entry.finding
        key = finding.code, finding.env, finding.app or finding.host
        if leading.setdefault(key, entry) is not entry:
            leading[key].repeats.append(entry)
    return list(leading.values())


def severity_counts(findings: Iterable[Finding]) -> list[tuple[Severity, int]]:
    counts = Counter(finding.severity for finding in findings)
    return [(severity, counts[severity]) for severity in SEVERITIES if counts[severity]]


def unresolved(findings: Iterable[Finding]) -> list[Finding]:
    """The root causes of which nothing shows that they went away."""
    return [f for f in findings if (f.log_ended or not f.cleared) and not (f.caused_by or f.muted)]


@dataclass
class Row:
    """A run, a JVM, an app, a role or a host."""

    title: str
    source: Source
    figures: Figures
    href: str | None = None
    findings: list[Finding] = field(default_factory=list)
    labels: Labels = field(default_factory=Labels)
    detail: str = ""
    jvm: Jvm | None = None  # its latest run
    command: str = ""  # that reports on it alone


def row_rank(findings: Iterable[Finding], load: float | None) -> tuple[bool, bool, bool, float]:
    """Critical findings, then warnings, then the load. A stalled JVM's may be low."""
    severities = {finding.severity for finding in unresolved(findings)}
    return "critical" not in severities, "warning" not in severities, load is None, -(load or 0.0)


def worst_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row_rank(row.findings, known_load(row.figures)))


def known_load(figures: Figures) -> float | None:
    """Where the total is unknown, the part that is known is a lower bound."""
    loads = (figures[f"gc_{part}_load"] for part in ("tot", "seq", "conc"))
    return next((load for load in loads if load is not None), None)


@dataclass
class Table:
    title: str
    rows: list[Row]
    total: int = 0  # of which the rows are the worst
    caption: str = ""
    has_percentiles: bool = True

    @property
    def id(self) -> str:
        return self.title.lower().replace(" ", "-")

    @property
    def top_load(self) -> float:
        return max([LEAST_TOP_LOAD, *(known_load(row.figures) or 0.0 for row in self.rows)])


@dataclass
class Timeline:
    """Charts that share one time axis and its zoom."""

    id: str
    axis: Axis
    charts: list[Chart]
    title: str = ""
    untold: list[str] = field(default_factory=list)  # why a chart is missing
    causes: Causes = field(default_factory=Causes)


@dataclass
class Section:
    """The charts and details of one row."""

    id: str
    row: Row
    timelines: list[Timeline]
    notes: list[str] = field(default_factory=list)
    files: str = ""


@dataclass
class PageVerdict:
    summaries: dict[Source, Figures]
    entries: list[FindingEntry]
    warnings: Sequence[str] = ()  # whatever makes the figures less than the whole

    @property
    def open(self) -> list[Finding]:
        return [each.finding for each in self._roots if each.is_open and not each.finding.muted]

    @property
    def others(self) -> Counter[str]:
        """How many root causes are in each other state."""
        rest = (each for each in self._roots if not each.is_open or each.finding.muted)
        return Counter("muted" if each.is_open else state(each.finding) for each in rest)

    @property
    def _roots(self) -> list[FindingEntry]:
        return [each for entry in self.entries for each in (entry, *entry.repeats)]

    @property
    def has_data(self) -> bool:
        """A log's header alone makes a run, but gives no rule anything to judge."""
        shown = "observed_seconds", "pause_count", "heap_after_max_bytes", "heap_used_max_bytes"
        return any(figures[name] for figures in self.summaries.values() for name in shown)

    @property
    def tone(self) -> str:
        """No findings are good news only if there was something to judge, and all of it was."""
        is_well = self.has_data and not (self.entries or self.warnings)
        return next((name for name, _ in severity_counts(self.open)), "well" if is_well else "")


def silence_warnings(
    summaries: Mapping[Source, Figures], now: datetime, zone: tzinfo = UTC
) -> list[str]:
    """For a period that ends now. No findings are no good news of JVMs that have fallen silent."""
    heard = max((figures["end"] for figures in summaries.values()), default=now)
    is_stale = (now - heard).total_seconds() > STALE_SECONDS
    return [f"It does not report now: {silence(heard, now, zone)}"] if is_stale else []


@dataclass
class Report:
    """All that one offline file holds."""

    title: str
    when: str
    verdict: PageVerdict
    findings: list[Finding]
    subjects: Table  # the runs or the JVMs
    sections: list[Section] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # whose details it can show
    rankings: list[Table] = field(default_factory=list)
    heat_maps: list[Timeline] = field(default_factory=list)
    notes: Sequence[str] = ()
    memory: MemoryProfile | None = None


def report_as_json(report: Report) -> dict[str, Any]:
    """All that it says, less its charts."""

    def described(row: Row, names: Sequence[str] = ()) -> dict[str, Any]:
        return {"name": row.title, "source": row.source, **figures_only(row.figures, names)}

    summaries, jvms = report.verdict.summaries, report.subjects.rows
    return {
        "title": report.title,
        "period": report.when,
        "sources": {source: figures_only(figures) for source, figures in summaries.items()},
        "findings": causes_first(report.findings),
        "jvms": [described(row, SCOPE_NAMES["jvm"]) | {"run": row.jvm} for row in jvms],
        **{table.id: list(map(described, table.rows)) for table in report.rankings},
        "warnings": list(report.verdict.warnings),
    }
