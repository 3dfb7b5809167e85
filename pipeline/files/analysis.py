"""The statistics of logs on disk, run by run."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec.structs import asdict, replace

from pipeline.analysis.policy import Policy
from pipeline.analysis.statistics.totals import Totals
from pipeline.files.details import Ages, Causes, CycleStarts
from pipeline.files.findings import Diagnosis
from pipeline.files.reading import LineCounts, LogSet
from pipeline.ingest.observed import ObservedTime
from pipeline.ingest.result import ParseResult, TimedEvent, TimedSample
from pipeline.ingest.run import Run
from pipeline.model.event import COLLECTING_KINDS
from pipeline.model.finding import Finding, causes_first
from pipeline.model.labels import SOURCES, Labelled, Labels, Source
from pipeline.model.memory import MemoryProfile

LISTED_RUNS = 1000

ResultListener = Callable[[ParseResult], None]


@dataclass
class RunAnalysis:
    run: Run
    # Where only a part of the run is chosen, the observed time of that part.
    part: ObservedTime | None
    files: dict[str, None] = field(default_factory=dict)
    totals: Totals = field(default_factory=Totals)
    causes: Causes = field(default_factory=Causes)
    cycle_starts: CycleStarts = field(default_factory=CycleStarts)
    findings: list[Finding] = field(default_factory=list)
    ages: Ages = field(default_factory=Ages)
    labels: Labels = field(default_factory=Labels)  # as a profiler gave them
    log: str = ""
    first: datetime | None = None
    last: datetime | None = None

    def add(self, timed: TimedEvent) -> None:
        event = timed.event
        if self.part and timed.position is not None and event.kind in COLLECTING_KINDS:
            spans = self.part.add(
                timed.position, event.duration_seconds, event.gc_id, timed.unbroken
            )
            timed = replace(timed, spans=spans)
        timed.add_to(self.totals)
        self.first, self.last = self.first or event.start, event.end or self.last
        if event.kind == "pause":
            self.causes.add(event)
        if event.tenuring:
            self.ages.add(event.tenuring)
        self.cycle_starts.see(event)

    def add_sample(self, timed: TimedSample) -> None:
        levels, sums, load = timed.totals
        self.totals.load.merge(load)
        self.totals.merge(levels)
        self.totals.merge(sums)
        self.labels = timed.sample.labels
        self.first, self.last = self.first or timed.sample.time, timed.sample.time

    @property
    def whose(self) -> Labels:
        return self.labels if self.labels.app else Labels(jvm=self.log)

    def statistics(self) -> dict[str, Any]:
        return self.totals.statistics(self.run.source)

    def close(self) -> None:
        if self.run.source != "log":
            return
        coverage = self.run.coverage()
        self.totals.cover(coverage)
        if not coverage.concurrent:  # it only came out with the first cycle
            self.totals.load.conc_had_seconds = self.totals.load.conc_lost_seconds = 0.0
            self.totals.concurrent_cpu_seconds = None

    def as_json(self) -> dict[str, Any]:
        jvm = asdict(self.run.record())
        return {
            **{
                name: value for name, value in jvm.items() if name not in Labelled.__struct_fields__
            },
            "files": list(self.files),
            **asdict(self.labels),
            **self.statistics(),
            "pauses": self.causes.as_json(),
            "old_at_cycle_start": self.cycle_starts.as_json(),
            "tenuring": self.ages.as_json(),
            **({"memory": memory} if (memory := self.run.setup.memory) else {}),
        }


@dataclass
class Analysis:
    lines: LineCounts
    runs: deque[RunAnalysis] = field(default_factory=lambda: deque(maxlen=LISTED_RUNS))
    n_runs: Counter[Source] = field(default_factory=Counter)
    shared_findings: list[Finding] = field(default_factory=list)  # of no one run
    _totals: dict[Source, Totals] = field(default_factory=lambda: defaultdict(Totals))

    def add(self, found: RunAnalysis) -> None:
        found.close()
        self.runs.append(found)
        self.n_runs[found.run.source] += 1
        self._totals[found.run.source].merge(found.totals)

    def findings(self) -> list[Finding]:
        """The worst root cause first, and each one's effects after it."""
        own = (finding for run in self.runs for finding in run.findings)
        return causes_first([*own, *self.shared_findings])

    def summaries(self) -> dict[Source, dict[str, Any]]:
        """By source, the best first. A JVM may have sent two, and must not count twice."""
        sources = (source for source in SOURCES if source in self._totals)
        return {source: self._totals[source].statistics(source) for source in sources}

    def as_json(self) -> dict[str, Any]:
        summaries = self.summaries()
        return {
            "summary": next(iter(summaries.values()), Totals().statistics()),
            "sources": summaries,
            "run_count": self.n_runs.total(),
            "runs": [run.as_json() for run in self.runs],
            "findings": self.findings(),
            "lines": vars(self.lines),
            **({"memory": memory} if (memory := self.memory()) else {}),
        }

    def memory(self) -> MemoryProfile | None:
        """Of the last run that is a recording with samples."""
        return next(filter(None, (found.run.setup.memory for found in reversed(self.runs))), None)


def analyze_logs(
    logs: LogSet,
    last_run: bool = False,
    watch: ResultListener | None = None,
    diagnosis: Diagnosis | None = None,
) -> Analysis:
    """`watch` sees all that is read, also of runs that `last_run` then leaves out."""
    analysis, diagnosis = Analysis(logs.lines), diagnosis or Diagnosis(Policy(), Labels(), 0.0)
    for found in _runs(logs, watch, diagnosis):
        if not last_run or logs.is_last(found.run):
            analysis.add(found)
            found.findings = diagnosis.of_run(found.run, found.whose, found.statistics())
    analysis.shared_findings += diagnosis.of_logs.values()
    analysis.shared_findings += diagnosis.across([(run.run, run.whose) for run in analysis.runs])
    return analysis


def _runs(
    logs: LogSet, watch: ResultListener | None, diagnosis: Diagnosis
) -> Iterator[RunAnalysis]:
    """In the order that they began, whether or not they ever collected."""
    runs: dict[str, RunAnalysis] = {}
    for log, file, result in logs.read():
        diagnosis.see(name := str(log[0]), result)
        if watch:
            watch(result)
        for run in result.runs():
            if run.id not in runs:
                runs[run.id] = RunAnalysis(
                    run, None if logs.period.is_whole else ObservedTime(), log=name
                )
            runs[run.id].files[str(file)] = None
        for timed in result.events:
            runs[timed.run.id].add(timed)
        for sample in result.samples:
            runs[sample.run.id].add_sample(sample)
        while len(runs) > LISTED_RUNS:  # these ended long ago
            yield runs.pop(next(iter(runs)))
    yield from runs.values()
