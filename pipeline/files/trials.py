"""The sides of a comparison of files, and the trials that each side gives."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pipeline.analysis.experiments.trial import Trial, note_out_of_memory
from pipeline.files.analysis import Analysis, analyze_logs
from pipeline.files.logs import group_logs, start_of
from pipeline.files.reading import LogSet
from pipeline.files.source import find_files
from pipeline.ingest.log_names import without_rotation
from pipeline.ingest.result import ParseResult
from pipeline.ingest.run import Run
from pipeline.ingest.trials import gather, take_trial
from pipeline.model.labels import SOURCES, Labels


def sides_of(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """By name, in the order given. A log's files are one side, as is a folder or an archive."""
    log_of = _logs_of([path for path in paths if path.is_file() and not _is_archive(path)])
    sides: dict[tuple[str, int], list[Path]] = {}
    times_given: Counter[Path] = Counter()
    for path in paths:
        times_given[path] += 1  # whoever names a log twice wants it compared with itself
        sides.setdefault((log_of.get(path, str(path)), times_given[path]), []).append(path)
    named: dict[str, list[Path]] = {}
    for number, files in enumerate(sides.values(), 1):
        name = str(files[0]) if len(files) == 1 else without_rotation(str(files[0]))
        named[f"{name} ({number})" if name in named else name] = files
    return named


def _is_archive(path: Path) -> bool:
    return any(file.archive for file in find_files(path))


def _logs_of(files: Sequence[Path]) -> dict[Path, str]:
    """A file of another name that has its own header is a log of its own, even if it is a copy."""
    names = {path: without_rotation(str(path.absolute())) for path in files}
    joined: dict[str, str] = {}
    for log in group_logs(files) if files else ():
        for file in log:
            opener = log[0] if start_of(file).headless else file
            joined.setdefault(names[file.path], names[opener.path])
    return {path: joined.get(name, name) for path, name in names.items()}


def trials_of(logs: LogSet) -> tuple[list[Trial], Analysis]:
    """Of the best source, if a JVM sent two. Both come from one pass, as a pipe allows no more."""
    runs: dict[str, Run] = {}  # all of them, where the analysis lists only the last

    def watch(result: ParseResult) -> None:
        gather(result, Labels(), period_seconds=None)
        runs.update((run.id, run) for run in result.runs())

    analysis = analyze_logs(logs, watch=watch)
    labels = {f.run.id: f.labels if f.labels.jvm else Labels(jvm=f.log) for f in analysis.runs}
    trials = [
        trial
        for run in runs.values()
        for trial in take_trial(run, labels.get(run.id, Labels(jvm=run.id)))
    ]
    note_out_of_memory(trials, analysis.findings())
    best = min((trial.source for trial in trials), key=SOURCES.index, default=None)
    return [trial for trial in trials if trial.source == best], analysis
