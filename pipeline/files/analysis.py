"""The statistics of logs on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec.structs import asdict

from pipeline.files.logs import LogFile, no_gc_content
from pipeline.records.event import Event
from pipeline.records.names import Names
from pipeline.runs.history import History
from pipeline.runs.reading import Observation, Reading
from pipeline.runs.run import Run
from pipeline.runs.track import Track
from pipeline.shippers.naming import log_name
from pipeline.stats.totals import Totals

UNPARSED_EXAMPLES = 5


def read_log(
    files: Sequence[LogFile], cpus: float | None
) -> Iterator[tuple[LogFile, int, Reading]]:
    """Each block of a log: its file, its number of lines, and what they came to."""
    history, track = History(str(files[0].path.absolute()), cpus), Track()
    for file in files:
        track.in_new_file = True
        for lines in file.blocks():
            yield file, len(lines), track.read(lines, history, None)
    yield files[-1], 0, track.finish(history, None)
    if not track.reader.recognised:
        raise no_gc_content(files)


def read_events(logs: Sequence[Sequence[LogFile]], cpus: float | None) -> Iterator[Event]:
    for files in logs:
        names = Names(jvm=log_name(str(files[0].path)))
        for _, _, reading in read_log(files, cpus):
            for seen in reading.observations:
                seen.event.label(names)
                yield seen.event


@dataclass
class Cause:
    """The pauses that share a name and a cause."""

    count: int = 0
    total_seconds: float = 0.0
    max_seconds: float = 0.0


@dataclass
class RunAnalysis:
    run: Run
    files: dict[str, None] = field(default_factory=dict)
    totals: Totals = field(default_factory=Totals)
    causes: dict[tuple[str, str | None], Cause] = field(default_factory=dict)
    first: datetime | None = None
    last: datetime | None = None

    def add(self, seen: Observation) -> None:
        event, totals = seen.event, self.totals
        totals.count(event)
        if seen.position is not None:
            totals.load.charge(event, 1.0, seen.sight)
        for _, seconds in seen.spans:
            totals.load.observe(seconds, seen.sight)
        self.first, self.last = self.first or event.start, event.end or self.last
        if event.kind == "pause":
            key = (event.name, event.cause)
            cause = self.causes.get(key) or self.causes.setdefault(key, Cause())
            cause.count += 1
            cause.total_seconds += event.duration_seconds
            cause.max_seconds = max(cause.max_seconds, event.duration_seconds)

    def close(self) -> None:
        sight = self.run.sight()
        self.totals.watch(sight)
        if not sight.concurrent:  # it only came out with the first cycle
            self.totals.load.conc_had_seconds = self.totals.load.conc_lost_seconds = 0.0

    def as_json(self) -> dict[str, Any]:
        jvm = asdict(self.run.record())
        for unused in ("schema_version", "env", "app", "role", "host", "jvm", "source"):
            del jvm[unused]
        causes = [
            {"name": name, "cause": cause, **vars(figures)}
            for (name, cause), figures in self.causes.items()
        ]
        return {**jvm, "files": list(self.files), **self.totals.statistics(), "pauses": causes}


@dataclass
class Analysis:
    runs: list[RunAnalysis] = field(default_factory=list)
    lines: int = 0
    unparsed: int = 0
    unparsed_examples: list[str] = field(default_factory=list)

    def summary(self) -> Totals:
        totals = Totals()
        for run in self.runs:
            totals.merge(run.totals)
        return totals

    def as_json(self) -> dict[str, Any]:
        return {
            "summary": self.summary().statistics(),
            "runs": [run.as_json() for run in self.runs],
            "findings": [],
            "lines": {
                "total": self.lines,
                "unparsed": self.unparsed,
                "unparsed_examples": self.unparsed_examples,
            },
        }


def analyze_logs(logs: Sequence[Sequence[LogFile]], cpus: float | None = None) -> Analysis:
    analysis, runs = Analysis(), dict[str, RunAnalysis]()

    def of(run: Run, file: LogFile) -> RunAnalysis:
        found = runs.get(run.id) or runs.setdefault(run.id, RunAnalysis(run))
        found.files[str(file.path)] = None
        return found

    for files in logs:
        for file, n_lines, reading in read_log(files, cpus):
            analysis.lines += n_lines
            analysis.unparsed += len(reading.unparsed)
            room = UNPARSED_EXAMPLES - len(analysis.unparsed_examples)
            analysis.unparsed_examples += reading.unparsed[:room]
            for run in reading.changed_runs.values():
                of(run, file)
            current = None
            for seen in reading.observations:
                if current is None or current.run is not seen.run:
                    current = of(seen.run, file)
                current.add(seen)
    analysis.runs = list(runs.values())
    for found in analysis.runs:
        found.close()
    return analysis
