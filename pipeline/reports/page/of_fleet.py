"""The page of a fleet, from the sink topics.

Apps, roles and hosts are summed from their JVMs' windows, so that any filter applies to them all.
"""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from msgspec.structs import asdict

from pipeline.errors import UserError
from pipeline.gclog.items import Setup
from pipeline.records.finding import Finding
from pipeline.records.jvm import Jvm
from pipeline.records.names import SCOPE_NAMES, Names, Scope, Source
from pipeline.records.units import count
from pipeline.records.window import Window
from pipeline.reports.page.heat_map import heat_map
from pipeline.reports.page.history import MAX_WINDOWS, History
from pipeline.reports.page.model import Group, HeatMap, Page, Subject
from pipeline.reports.page.ranking import rank_of_group, worst_subjects_first
from pipeline.reports.page.series import Series
from pipeline.reports.page.verdict import Entry, worst_first
from pipeline.reports.phrases import called, period
from pipeline.runs.cpus import concurrent_workers_of
from pipeline.sinks.kinds import SinkKind
from pipeline.sinks.selection import Selection
from pipeline.stats.windows import Row, merge_windows

CHARTED_JVMS = 8
RANKINGS: dict[Scope, str] = {"app": "Apps", "role": "Roles", "host": "Hosts"}

Read = Callable[[SinkKind], Iterable[Any]]


def page_of_fleet(read: Read, selection: Selection, command: Sequence[str]) -> Page:
    """`command` is how this page was asked for, less the names and the output."""
    history = History(filter(replace(selection, scope="jvm").admits, read("windows")))
    fleet = _Fleet(history.rows(), command)
    findings = _findings(read("findings"), selection, fleet.subjects)
    if not fleet.subjects and not findings:
        raise UserError(
            "No JVM was found in the sink topics. Check the filters, --from and --to. "
            "To report on logs, name their files."
        )
    entries = fleet.attach(findings)
    starts, ends = [t.start for t in fleet.totals.values()], [t.end for t in fleet.totals.values()]
    if history.dropped_until:
        selection = replace(selection, since=min(starts))
    fleet.chart(read, selection)
    rankings = {scope: fleet.groups(scope) for scope in RANKINGS}
    is_one = len({row.names for row in fleet.subjects}) == 1
    return Page(
        title=called(next(iter(fleet.subjects)).names) if is_one else _title(selection.names),
        when=period(min(starts, default=None), max(ends, default=None)),
        summaries=fleet.summaries(),
        entries=worst_first(Entry(f, called(f.names), s.link if s else None) for f, s in entries),
        subjects=worst_subjects_first(fleet.subjects.values()),
        noun="JVMs",
        warnings=list(_warnings(history)),
        notes=["Figures are those of whole windows, also where --from or --to falls inside one."],
        rankings={}
        if is_one
        else {RANKINGS[s]: [g for g, _ in r] for s, r in rankings.items() if r},
        heat_maps=[] if is_one else fleet.heat_maps(rankings["host"]),
    )


class _Fleet:
    def __init__(self, windows: dict[Row, list[Window]], command: Sequence[str]) -> None:
        self.windows = windows
        self.totals = {row: merge_windows(each) for row, each in windows.items()}
        self.subjects = {
            row: Subject(
                title=called(row.names),
                source=row.source,
                figures=asdict(total),
                anchor=f"jvm-{number}",
                when=period(total.start, total.end),
                command=shlex.join([*command, *_options(row.names), "-o", "jvm.html"]),
            )
            for number, (row, total) in enumerate(self.totals.items())
        }

    def summaries(self) -> dict[Source, Any]:
        """By source, the best first. A JVM may have sent two, and must not count twice."""
        return {
            source: self._figures(rows)
            for source in get_args(Source)
            if (rows := [row for row in self.totals if row.source == source])
        }

    def attach(self, findings: list[Finding]) -> list[tuple[Finding, Subject | None]]:
        pairs = [(f, self.subjects.get(Row(f.scope, f.source, f.names))) for f in findings]
        for finding, subject in pairs:
            if subject:
                subject.findings.append(finding)
        return pairs

    def groups(self, scope: Scope) -> list[tuple[Group, list[Row]]]:
        members = defaultdict(list)
        for row in self.subjects:
            members[row.source, row.names.within(scope)].append(row)
        groups = []
        for number, ((source, names), rows) in enumerate(members.items()):
            subjects = worst_subjects_first(self.subjects[row] for row in rows)
            group = Group(f"{scope}-{number}", called(names), source, self._figures(rows), subjects)
            groups.append((group, rows))
            for subject in subjects:
                subject.groups.append(group.key)
        return sorted(groups, key=lambda pair: rank_of_group(pair[0]))

    def heat_maps(self, hosts: list[tuple[Group, list[Row]]]) -> list[HeatMap]:
        by_source: dict[Source, list[tuple[Group, list[Window]]]] = defaultdict(list)
        for host, rows in hosts:
            by_source[host.source].append((host, [w for row in rows for w in self.windows[row]]))
        return [heat_map(by_source[source], source) for source in self.summaries()]

    def chart(self, read: Read, selection: Selection) -> None:
        """Give the worst JVMs their series."""
        charted = {row: Series("wall") for row in self._worst()}
        runs: dict[str | None, Jvm] = {
            jvm.run: jvm
            for jvm in filter(selection.admits, read("jvms"))
            if Row("jvm", jvm.source, jvm.names) in charted
        }
        if any(row.source == "log" for row in charted):
            _add_events(filter(selection.admits, read("events")), charted, runs)
        if any(row.source != "log" for row in charted):
            _add_samples(filter(selection.admits, read("samples")), charted, runs)
        for row, series in charted.items():
            own = [
                jvm for jvm in runs.values() if (jvm.source, jvm.names) == (row.source, row.names)
            ]
            _describe(self.subjects[row], series, own)

    def _worst(self) -> list[Row]:
        """The one with the longest pause is always among them."""
        rows = {subject.anchor: row for row, subject in self.subjects.items()}
        ranked = [rows[subject.anchor] for subject in worst_subjects_first(self.subjects.values())]
        longest = sorted(ranked, key=lambda row: -(self.totals[row].pause_max_seconds or 0.0))
        return list(dict.fromkeys(longest[:1] + ranked))[:CHARTED_JVMS]

    def _figures(self, rows: list[Row]) -> dict[str, Any]:
        return asdict(merge_windows(self.totals[row] for row in rows))


def _findings(
    records: Iterable[Finding], selection: Selection, rows: Iterable[Row]
) -> list[Finding]:
    """Those of the chosen JVMs, and of the apps and hosts that they are part of."""
    concerned = {(scope, row.names.within(scope)) for row in rows for scope in SCOPE_NAMES}
    named, timed = Selection(selection.names), replace(selection, names=Names())
    latest = {
        finding.episode: finding
        for finding in records
        if named.admits(finding)
        or (finding.scope, finding.names.within(finding.scope)) in concerned
    }
    return list(filter(timed.admits, latest.values()))


def _add_events(events: Iterable[Any], charted: dict[Row, Series], runs: dict[Any, Jvm]) -> None:
    for event in events:
        if (series := charted.get(Row("jvm", "log", event.names))) and event.end:
            jvm = runs.get(event.run)
            series.add_event(event, event.end.timestamp(), jvm.cpus if jvm else None)


def _add_samples(samples: Iterable[Any], charted: dict[Row, Series], runs: dict[Any, Jvm]) -> None:
    for sample in samples:
        if (series := charted.get(Row("jvm", sample.source, sample.names))) and sample.time:
            jvm = runs.get(sample.run)
            workers, cpus = (_workers(jvm), jvm.cpus) if jvm else (None, None)
            series.add_sample(sample, sample.time.timestamp(), workers, cpus)


def _workers(jvm: Jvm) -> int:
    setup = Setup(collector=jvm.collector, concurrent_workers=jvm.concurrent_workers)
    return concurrent_workers_of(setup, jvm.cpus)


def _describe(subject: Subject, series: Series, runs: list[Jvm]) -> None:
    subject.series = series
    subject.jvm = max(runs, key=lambda jvm: jvm.start.timestamp() if jvm.start else 0, default=None)
    subject.starts = [jvm.start for jvm in runs if jvm.start]
    drawn, counted = series.pause_bins.total(), subject.figures["pause_count"] or 0
    if subject.source == "log" and drawn != counted:
        subject.notes.append(
            f"The charts show {count(drawn)} pauses, and the figures count {count(counted)}. "
            "Events may expire before windows do, and windows are whole and come later."
        )
    if any(jvm.start_estimated for jvm in runs):
        subject.notes.append("The log has no dates. Times are estimated from when it was shipped.")


def _options(names: Names) -> Iterator[str]:
    for name, value in asdict(names).items():
        if value is not None:
            yield from (f"--{name}", value)


def _title(names: Names) -> str:
    return "Fleet" if names == Names() else f"Fleet: {called(names)}"


def _warnings(history: History) -> Iterator[str]:
    if history.dropped_until:
        yield (
            f"A report holds {count(MAX_WINDOWS)} windows, so those that began by "
            f"{period(history.dropped_until, None)} are left out. Narrow it with --app or --to."
        )
