"""The page of logs on disk."""

from collections import Counter
from collections.abc import Iterator

from pipeline.diagnosis.thresholds import Thresholds
from pipeline.files.analysis import Analysis, RunAnalysis, analyze_logs
from pipeline.files.reading import Logs
from pipeline.records.units import count
from pipeline.reports.notes import NO_EVENT, losses, notes
from pipeline.reports.page.model import Page, Subject
from pipeline.reports.page.ranking import worst_subjects_first
from pipeline.reports.page.recorder import CHARTED_RUNS, Recorder
from pipeline.reports.page.verdict import Entry, worst_first
from pipeline.reports.phrases import called, period
from pipeline.shippers.naming import log_name

NAMES_IN_TITLE = 3


def page_of_logs(logs: Logs, last_run: bool, thresholds: Thresholds) -> Page:
    recorder = Recorder(lambda run: not last_run or logs.is_last(run))
    analysis = analyze_logs(logs, last_run, recorder.watch, thresholds)
    runs = list(analysis.runs)
    subjects = [
        _subject(found, title, f"jvm-{number}", recorder)
        for number, (found, title) in enumerate(zip(runs, _titles(runs), strict=True))
    ]
    entries = [Entry(f, s.title, s.link) for s in subjects for f in s.findings]
    entries += (Entry(finding, called(finding.names)) for finding in analysis.shared_findings)
    dates = [date for found in runs for date in (found.first, found.last) if date]
    return Page(
        title=_listed(list(dict.fromkeys(map(_name, runs)))),
        when=period(min(dates, default=None), max(dates, default=None)),
        summaries=dict(analysis.summaries()),
        entries=worst_first(entries),
        subjects=worst_subjects_first(subjects),
        noun="Runs",
        warnings=[*logs.faults, *losses(analysis.lines), *([] if runs else [NO_EVENT])],
        notes=list(_notes(analysis, subjects, logs)),
    )


def _subject(found: RunAnalysis, title: str, anchor: str, recorder: Recorder) -> Subject:
    figures = found.statistics()
    return Subject(
        title=title,
        source=found.run.source,
        figures=figures,
        anchor=anchor,
        jvm=found.run.record(),
        when=period(found.first, found.last),
        series=recorder.series(found.run),
        findings=list(found.findings.values()),
        notes=list(notes(found.run, figures)),
        files=_listed(list(found.files), 10),
    )


def _name(found: RunAnalysis) -> str:
    return called(found.names) if found.names.app else log_name(next(iter(found.files)))


def _titles(runs: list[RunAnalysis]) -> Iterator[str]:
    """As short as tells them apart: the file's name, or its path, and the run's number in it."""
    logs = [(_name(found), next(iter(found.files))) for found in runs]
    namesakes, n_runs = Counter(name for name, _ in set(logs)), Counter(logs)
    numbers: Counter[tuple[str, str]] = Counter()
    for log in logs:
        numbers[log] += 1
        title = log[1] if namesakes[log[0]] > 1 else log[0]
        yield f"{title}, run {numbers[log]}" if n_runs[log] > 1 else title


def _listed(names: list[str], most: int = NAMES_IN_TITLE) -> str:
    more = f" and {count(len(names) - most)} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "No runs") + more


def _notes(analysis: Analysis, subjects: list[Subject], logs: Logs) -> Iterator[str]:
    yield f"{count(analysis.lines.total)} lines read."
    if not logs.period.is_whole:
        yield "Only what lies within --from and --to counts."
    if repeats := analysis.lines.repeated_events:
        yield f"{count(repeats)} events were in two files, and count once."
    if unlisted := analysis.n_runs.total() - len(analysis.runs):
        yield f"The first {count(unlisted)} runs are in the totals, but not listed."
    if not all(subject.series for subject in subjects):
        yield (
            f"Charts are drawn for {CHARTED_RUNS} runs: the last, and those with the longest "
            "pauses. For another, give its file alone, --from and --to, or --last-run."
        )
