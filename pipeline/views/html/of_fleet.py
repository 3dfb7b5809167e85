"""The report of a fleet, from the sink topics.

Apps, roles and hosts are summed from their JVMs' windows, so that any filter applies to them all.
"""

import math
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from hashlib import blake2b
from typing import Any, Protocol

import msgspec
from msgspec.structs import asdict, astuple

from pipeline.analysis.statistics.load import Load
from pipeline.analysis.statistics.windows import SeriesKey, merge_windows
from pipeline.errors import UserError
from pipeline.kafka.sinks.kinds import Selection, SinkKind
from pipeline.model.finding import Finding
from pipeline.model.jvm import Jvm
from pipeline.model.labels import SCOPE_NAMES, SOURCES, Labels, Scope, Source
from pipeline.model.units import count
from pipeline.model.window import Window
from pipeline.views.html.charts import Axis
from pipeline.views.html.jvm_series import JvmSeries
from pipeline.views.html.model import (
    Link,
    PageVerdict,
    Report,
    Row,
    Table,
    Timeline,
    by_root_cause,
    silence_warnings,
    worst_first,
)
from pipeline.views.html.sections import ChartedJvm, Sections, fragment
from pipeline.views.html.window_charts import heat_map
from pipeline.views.phrases import called, period

MAX_WINDOWS = 200_000

CHARTED_JVMS = 8
RANKINGS: dict[Scope, str] = {"app": "Apps", "role": "Roles", "host": "Hosts"}

_PartKey = tuple[SeriesKey, datetime, int]  # with the window's end and its part

MAX_HOSTS = 40
MAX_COLUMNS = 180


class SinkRecordReader(Protocol):
    def __call__(self, kind: SinkKind, jvms: Collection[Labels] = ()) -> Iterable[Any]:
        """If JVMs are named, only their records are needed."""


class WindowHistory:
    """The last record of each key. Past the limit the oldest go, for all JVMs alike."""

    def __init__(self, windows: Iterable[Window], limit: int = MAX_WINDOWS) -> None:
        self.dropped_until: datetime | None = None  # the start of the latest that was dropped
        self._by_start: dict[datetime, dict[_PartKey, Window]] = defaultdict(dict)
        self._size = 0
        for window in windows:
            if self.dropped_until is None or window.start > self.dropped_until:
                parts = self._by_start[window.start]
                key = SeriesKey.of(window), window.end, window.part
                self._size += key not in parts
                parts[key] = window
            while self._size > limit and len(self._by_start) > 1:
                self.dropped_until = min(self._by_start)
                self._size -= len(self._by_start.pop(self.dropped_until))

    def rows(self) -> dict[SeriesKey, list[Window]]:
        rows = defaultdict(list)
        for windows in self._by_start.values():
            for (row, _, _), window in windows.items():
                rows[row].append(window)
        return rows


def report_of_fleet(
    read: SinkRecordReader, selection: Selection, command: Sequence[str], now: datetime
) -> Report:
    """`command` is how this report was asked for, less the names and the output."""
    history = WindowHistory(filter(replace(selection, scope="jvm").admits, read("windows")))
    fleet = _Fleet(history.rows(), command)
    findings = _findings(read("findings"), selection, fleet.jvms)
    if not fleet.jvms and not findings:
        raise UserError(
            "No JVM was found. Check the filters, --from and --to. "
            "To report on logs, name their files."
        )
    for finding in findings:
        if row := fleet.jvms.get(SeriesKey.of(finding)):
            row.findings.append(finding)
    starts, ends = [t.start for t in fleet.totals.values()], [t.end for t in fleet.totals.values()]
    summaries = fleet.summaries()
    warnings = [] if selection.until else silence_warnings(summaries, now)
    if history.dropped_until:
        selection = replace(selection, since=min(starts))
        warnings.append(
            f"A report holds {count(MAX_WINDOWS)} windows, so those that began by "
            f"{period(history.dropped_until, None)} are left out. Narrow it with --app or --to."
        )
    sections = Sections(fleet.charted(read, selection))
    entries = by_root_cause(findings, lambda f: sections.entry(f, fleet.jvms.get(SeriesKey.of(f))))
    is_one = len({key.labels for key in fleet.jvms}) == 1
    rankings = {} if is_one else {scope: fleet.groups(scope) for scope in RANKINGS}
    title = "Fleet" if selection.labels == Labels() else f"Fleet: {called(selection.labels)}"
    return Report(
        title=called(next(iter(fleet.jvms)).labels) if is_one else title,
        when=period(min(starts, default=None), max(ends, default=None)),
        verdict=PageVerdict(summaries, entries, warnings),
        findings=findings,
        subjects=Table("JVMs", worst_first(fleet.jvms.values())),
        sections=sections.sections,
        events=list(sections.events.values()),
        rankings=[Table(RANKINGS[scope], rows) for scope, rows in rankings.items() if rows],
        heat_maps=fleet.heat_maps(rankings.get("host", [])),
        notes=["Figures are those of whole windows, also where --from or --to falls inside one."],
    )


class _Fleet:
    def __init__(self, windows: dict[SeriesKey, list[Window]], command: Sequence[str]) -> None:
        self.windows = windows
        self.totals = {key: merge_windows(each) for key, each in windows.items()}
        self.jvms = {
            key: Row(
                called(key.labels),
                key.source,
                asdict(total),
                labels=key.labels,
                command=shlex.join([*command, *_options(key.labels), "-o", "jvm.html"]),
            )
            for key, total in self.totals.items()
        }

    def summaries(self) -> dict[Source, Any]:
        """By source, the best first. A JVM may have sent two, and must not count twice."""
        return {
            source: self._figures(keys)
            for source in SOURCES
            if (keys := [key for key in self.totals if key.source == source])
        }

    def groups(self, scope: Scope) -> list[Row]:
        """Sources go apart, since one app may be there by each."""
        members = defaultdict(list)
        for key in self.jvms:
            members[key.source, key.labels.within(scope)].append(key)
        rows = (
            Row(
                called(labels),
                source,
                self._figures(keys),
                fragment(**asdict(labels)),
                [finding for key in keys for finding in self.jvms[key].findings],
                labels,
            )
            for (source, labels), keys in members.items()
        )
        return sorted(worst_first(rows), key=lambda row: SOURCES.index(row.source))

    def heat_maps(self, hosts: list[Row]) -> list[Timeline]:
        windows: dict[tuple[Source, str | None], list[Window]] = defaultdict(list)
        for key, each in self.windows.items():
            windows[key.source, key.labels.host] += each
        by_source: dict[Source, list[tuple[Row, list[Window]]]] = defaultdict(list)
        for host in hosts:
            by_source[host.source].append((host, windows[host.source, host.labels.host]))
        return [_heat_map(own, source) for source, own in by_source.items()]

    def charted(self, read: SinkRecordReader, selection: Selection) -> list[ChartedJvm]:
        """The worst JVMs, with their series."""
        runs: dict[SeriesKey, dict[str, Jvm]] = {key: {} for key in self._worst()}
        jvms = {key.labels for key in runs}
        for run in filter(selection.admits, read("jvms", jvms)):
            runs.get(SeriesKey("jvm", run.source, run.labels), {})[run.run] = run
        series = {key: JvmSeries(own.values()) for key, own in runs.items()}
        kinds: set[SinkKind] = {"events" if key.source == "log" else "samples" for key in series}
        for kind in kinds:
            for record in filter(selection.admits, read(kind, jvms)):
                source: Source = "log" if kind == "events" else record.source
                if own := series.get(SeriesKey("jvm", source, record.labels)):
                    own.add(record)
        return [_charted(key, self.jvms[key], own) for key, own in series.items()]

    def _worst(self) -> list[SeriesKey]:
        """The one with the longest pause is always among them."""
        keys = {id(row): key for key, row in self.jvms.items()}
        ranked = [keys[id(row)] for row in worst_first(self.jvms.values())]
        longest = sorted(ranked, key=lambda key: -(self.totals[key].pause_max_seconds or 0.0))
        chosen = list(dict.fromkeys(longest[:1] + ranked))[:CHARTED_JVMS]
        return sorted(chosen, key=ranked.index)

    def _figures(self, keys: list[SeriesKey]) -> dict[str, Any]:
        return asdict(merge_windows(self.totals[key] for key in keys))


def _findings(
    records: Iterable[Finding], selection: Selection, rows: Iterable[SeriesKey]
) -> list[Finding]:
    """Those of the chosen JVMs, and of the apps and hosts that they are part of."""
    concerned = {(scope, row.labels.within(scope)) for row in rows for scope in SCOPE_NAMES}
    named, timed = Selection(selection.labels), replace(selection, labels=Labels())
    latest = {
        finding.episode: finding
        for finding in records
        if named.admits(finding)
        or (finding.scope, finding.labels.within(finding.scope)) in concerned
    }
    return list(filter(timed.admits, latest.values()))


def _charted(key: SeriesKey, row: Row, series: JvmSeries) -> ChartedJvm:
    row.jvm, notes = series.latest, series.notes
    drawn, counted = series.pause_count(), row.figures["pause_count"] or 0
    if key.source == "log" and drawn != counted:
        notes.append(
            f"The charts show {count(drawn)} pauses, and the figures count {count(counted)}. "
            "Events may expire before windows do, and windows are whole and come later."
        )
    name = blake2b(msgspec.json.encode(key), digest_size=6).hexdigest()
    return ChartedJvm(name, row, series.by_title(), series.starts, notes)


def _options(labels: Labels) -> list[str]:
    return [word for name, value in labels.given().items() for word in (f"--{name}", value)]


def _heat_map(hosts: Sequence[tuple[Row, Sequence[Window]]], source: Source) -> Timeline:
    """The hosts come worst first. A cell is a whole number of windows."""
    shown = hosts[:MAX_HOSTS]
    every = [window for _, windows in shown for window in windows]
    origin = min(window.start for window in every).timestamp()
    span = max(window.end for window in every).timestamp() - origin
    widest = max(window.end - window.start for window in every).total_seconds()
    step = widest * math.ceil(span / widest / MAX_COLUMNS)
    rows = ((Link(h.title, h.href), source, _cells(own, origin, step)) for h, own in shown)
    title = "gc_tot_load by host" + ("" if source == "log" else f", from {source}")
    chart = heat_map(title, rows, origin, step, len(hosts))
    return Timeline(f"hosts.{source}", Axis("wall", origin, span), [chart])


def _cells(
    windows: Sequence[Window], origin: float, step: float
) -> dict[tuple[float, float], Load]:
    cells: dict[tuple[float, float], Load] = defaultdict(Load)
    for window in windows:
        start = origin + (window.start.timestamp() - origin) // step * step
        cells[start, start + step].merge(
            Load(window.observed_seconds or 0.0, *astuple(window.load_sums))
        )
    return cells
