"""What a page leads with: the main figures, and the findings, worst first."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, get_args

from pipeline.records.finding import Finding, Severity
from pipeline.records.names import UNKNOWN, Source
from pipeline.records.units import count, duration, percent, size
from pipeline.reports.findings import gravity
from pipeline.reports.phrases import flow, number, period

UNFOLDED = 4
_UNITS = re.compile(r"(?<=.)_(?:bytes_per_second|bytes|seconds|percent)$")
SEVERITIES: tuple[Severity, ...] = get_args(Severity)[::-1]  # worst first

Figures = Mapping[str, Any]


class Tile(NamedTuple):
    name: str
    value: str | None
    detail: str = ""


class Entry(NamedTuple):
    """A finding, and the section that charts its JVM, if one does."""

    finding: Finding
    whom: str
    anchor: str | None = None

    @property
    def when(self) -> str:
        return period(self.finding.start, self.finding.last_seen)

    @property
    def evidence(self) -> list[tuple[str, str]]:
        figures = self.finding.evidence.items()
        return [(_UNITS.sub("", name).replace("_", " "), _measured(name, x)) for name, x in figures]


def worst_first(entries: Iterable[Entry]) -> list[Entry]:
    """Of equals, the latest."""

    def rank(entry: Entry) -> tuple[object, ...]:
        seen = entry.finding.last_seen
        return gravity(entry.finding), -seen.timestamp() if seen else 0.0

    return sorted(entries, key=rank)


def fold(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those to show at once, and the others. Repeats of one code must not crowd out the next."""
    leading: dict[str, Entry] = {}
    others = []
    for entry in entries:
        if len(leading) < UNFOLDED and entry.finding.code not in leading:
            leading[entry.finding.code] = entry
        else:
            others.append(entry)
    return list(leading.values()), others


def tally(findings: Iterable[Finding]) -> list[tuple[Severity, int]]:
    counts = Counter(finding.severity for finding in findings)
    return [(severity, counts[severity]) for severity in SEVERITIES if counts[severity]]


def tiles(figures: Figures, source: Source) -> Iterator[Tile]:
    yield _load_tile(figures, source)
    pauses = figures["pause_count"]
    why = "no pauses" if pauses == 0 else "not in the log" if source == "log" else "needs a GC log"
    for name, figure, detail in (
        ("p99 pause", "p99", f"median {duration(figures['pause_p50_seconds'])}"),
        ("Worst pause", "max", f"{duration(figures['pause_total_seconds'])} paused in all"),
    ):
        if (seconds := figures[f"pause_{figure}_seconds"]) is None:
            yield Tile(name, "none" if pauses == 0 else None, why)
        else:
            yield Tile(name, duration(seconds), detail)
    if pauses is None:
        yield Tile("Pauses", None)
    else:
        full = figures["full_count"]
        yield Tile("Pauses", count(pauses), "" if full is None else f"{count(full)} full")
    if stalls := figures["stall_count"]:
        yield Tile("Stalls", count(stalls), f"{duration(figures['stall_seconds'])} in all")
    observed = figures["observed_seconds"]
    yield Tile("Observed", duration(observed) if observed else None)


def _load_tile(figures: Figures, source: Source) -> Tile:
    total, seq, conc = (figures[f"gc_{part}_load"] for part in ("tot", "seq", "conc"))
    parts = (
        f"{name} {UNKNOWN if load is None else percent(load)}"
        for name, load in (("pauses", seq), ("concurrent", conc))
    )
    if total is None:
        return Tile("gc_tot_load", None, ", ".join(parts))
    bound = "≥ " if source != "log" and conc is None else ""
    return Tile("gc_tot_load", bound + percent(total), ", ".join(parts))


def amounts(figures: Figures) -> Iterator[tuple[str, str]]:
    """The lesser figures, where they are known."""
    observed = figures["observed_seconds"]
    for name, figure in (("Allocated", "allocated_bytes"), ("Promoted", "promoted_bytes")):
        if (amount := figures[figure]) is not None:
            yield name, flow(amount, observed)
    for name, figure in (
        ("Most after GC", "heap_after_max_bytes"),
        ("Concurrent CPU", "concurrent_cpu_seconds"),
        ("In safepoints", "safepoint_total_seconds"),
        ("Peak heap", "heap_used_max_bytes"),
        ("Peak RSS", "rss_max_bytes"),
        ("Process CPU", "process_cpu_seconds"),
    ):
        if figures[figure] is not None:
            yield name, _measured(figure, figures[figure])


def _measured(name: str, value: float | None) -> str:
    """Units are in the names."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if value < 0:
        return "-" + _measured(name, -value)
    words = name.split("_")
    if "bytes" in words:
        return size(value) + ("/s" if name.endswith("_per_second") else "")
    if "seconds" in words and "per" not in words:
        return duration(value)
    if words[-1] in ("percent", "load"):
        return percent(value)
    return number(value)
