"""The report of logs on disk, with the series that are recorded while they are analysed."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from pipeline.files.analysis import LISTED_RUNS, Analysis, RunAnalysis, analyze_logs
from pipeline.files.findings import Diagnosis
from pipeline.files.reading import LogSet
from pipeline.ingest.log_names import log_name
from pipeline.ingest.result import ParseResult, TimedEvent
from pipeline.ingest.run import Run
from pipeline.model.units import count, listed
from pipeline.views.html.model import PageVerdict, Report, Row, Table, by_root_cause, worst_first
from pipeline.views.html.sections import ChartedJvm, Sections
from pipeline.views.html.series import Series
from pipeline.views.notes import NO_EVENT, losses, notes
from pipeline.views.phrases import called, period

NAMES_IN_TITLE = 3
LISTED_FILES = 10
CHARTED_RUNS = 16


class _RunSeries:
    """A run's series, on the best clock that its first stamped event has."""

    def __init__(self, run: Run, share: float) -> None:
        self.run, self.series = run, Series("order", share)
        self._time = 0.0
        self._origin = 0.0  # the date less the uptime

    def find_clock(self, observations: list[TimedEvent]) -> None:
        """The very first event may have lost its stamp, as in a file that begins in mid-line."""
        for seen in observations:
            if seen.run.id == self.run.id and seen.position is not None:
                self.place(seen.event.end, seen.position)
                return

    def place(self, date: datetime | None, uptime: float | None) -> float:
        """Whatever lacks the run's clock is drawn beside its neighbour."""
        has_clock = date or uptime is not None
        # Pauses that are already drawn keep their axis. Anything less gives way to a clock.
        if self.series.clock == "order" and has_clock and self.series.longest_pause is None:
            self.series = Series("wall" if date else "uptime", self.series.share)
        if self.series.clock == "order":
            self._time += 1
        elif self.series.clock == "wall" and date:
            self._time = date.timestamp()
            self._origin = self._origin if uptime is None else self._time - uptime
        elif uptime is not None and (self._origin or self.series.clock == "uptime"):
            self._time = self._origin + uptime
        return self._time


class SeriesRecorder:
    """Only the end shows which runs are the worst. So all are recorded, in less detail if many."""

    def __init__(self, logs: LogSet) -> None:
        self._logs = logs
        self._runs: dict[str, _RunSeries] = {}
        self._share = 1.0
        logs.notable_seconds = 0.0

    def watch(self, result: ParseResult) -> None:
        for seen in result.events:
            is_new = seen.run.id not in self._runs
            own = self._of(seen.run)
            if is_new:
                own.find_clock(result.events)
            time = own.place(seen.event.end, seen.position)
            own.series.add_event(seen.event, time, seen.coverage.cpus, seen.unbroken)
        if result.events:
            self._logs.notable_seconds = own.series.longest.least_seconds()
        for timed in result.samples:
            sample, run = timed.sample, timed.run
            own = self._of(run)
            time = own.place(sample.time, sample.uptime_seconds)
            own.series.add_sample(sample, time, run.concurrent_workers(), run.coverage().cpus)

    def series(self, run: Run) -> Series:
        return (self._runs.get(run.id) or _RunSeries(run, 1.0)).series

    def _of(self, run: Run) -> _RunSeries:
        if run.id not in self._runs:
            if len(self._runs) > LISTED_RUNS:
                del self._runs[next(iter(self._runs))]
            if len(self._runs) * self._share >= CHARTED_RUNS:
                self._share /= 2
                for own in self._runs.values():
                    own.series.thin(self._share)
            self._runs[run.id] = _RunSeries(run, self._share)
        return self._runs[run.id]


def report_of_logs(logs: LogSet, last_run: bool, diagnosis: Diagnosis | None) -> Report:
    recorder = SeriesRecorder(logs)
    analysis = analyze_logs(logs, last_run, recorder.watch, diagnosis)
    runs = list(analysis.runs)
    rows = [_row(found, title) for found, title in zip(runs, _titles(runs), strict=True)]
    found_of = {id(row): found for row, found in zip(rows, runs, strict=True)}
    sections = Sections([_charted(row, found_of[id(row)], recorder) for row in _worst(rows)])
    row_of = {id(finding): row for row in rows for finding in row.findings}
    findings = [*(finding for row in rows for finding in row.findings), *analysis.shared_findings]
    dates = [date for found in runs for date in (found.first, found.last) if date]
    return Report(
        title=listed(list(dict.fromkeys(map(_name, runs))), NAMES_IN_TITLE) or "No runs",
        when=period(min(dates, default=None), max(dates, default=None)),
        verdict=PageVerdict(
            dict(analysis.summaries()),
            by_root_cause(
                findings, lambda finding: sections.entry(finding, row_of.get(id(finding)))
            ),
            [*logs.faults, *losses(analysis.lines), *([] if runs else [NO_EVENT])],
        ),
        findings=findings,
        subjects=Table("Runs", worst_first(rows)),
        sections=sections.sections,
        events=list(sections.events.values()),
        notes=list(_notes(analysis, logs)),
        memory=analysis.memory(),
    )


def _row(found: RunAnalysis, title: str) -> Row:
    return Row(
        title,
        found.run.source,
        found.statistics(),
        findings=found.findings,
        detail=period(found.first, found.last),
        jvm=found.run.record(),
    )


def _worst(rows: list[Row]) -> list[Row]:
    """The last run, and the one with the longest pause, are always among them."""
    longest = sorted(rows, key=lambda row: -(row.figures["pause_max_seconds"] or 0.0))
    chosen = {id(row): row for row in (*longest[:1], *rows[-1:], *worst_first(rows))}
    return worst_first(list(chosen.values())[:CHARTED_RUNS])


def _charted(row: Row, found: RunAnalysis, recorder: SeriesRecorder) -> ChartedJvm:
    remarks = list(notes(found.run, dict(row.figures)))
    files = listed(list(found.files), LISTED_FILES)
    return ChartedJvm(
        found.run.id, row, {"": recorder.series(found.run)}, notes=remarks, files=files
    )


def _name(found: RunAnalysis) -> str:
    return called(found.labels) if found.labels.app else log_name(next(iter(found.files)))


def _titles(runs: list[RunAnalysis]) -> Iterator[str]:
    """As short as tells them apart: the file's name, or its path, and the run's number in it."""
    logs = [(_name(found), next(iter(found.files))) for found in runs]
    namesakes, n_runs = Counter(name for name, _ in set(logs)), Counter(logs)
    numbers: Counter[tuple[str, str]] = Counter()
    for log in logs:
        numbers[log] += 1
        title = log[1] if namesakes[log[0]] > 1 else log[0]
        yield f"{title}, run {numbers[log]}" if n_runs[log] > 1 else title


def _notes(analysis: Analysis, logs: LogSet) -> Iterator[str]:
    yield f"{count(analysis.lines.total)} lines read."
    if not logs.period.is_whole:
        yield "Only what lies within --from and --to counts."
    if repeats := analysis.lines.repeated_events:
        yield f"{count(repeats)} events were in two files, and count once."
    if unlisted := analysis.n_runs.total() - len(analysis.runs):
        yield f"The first {count(unlisted)} runs are in the totals, but not listed."
    if len(analysis.runs) > CHARTED_RUNS:
        yield (
            f"Charts are drawn for {CHARTED_RUNS} runs: the worst, the last, and the one with the "
            "longest pause. For another, give its file alone, or --from and --to."
        )
