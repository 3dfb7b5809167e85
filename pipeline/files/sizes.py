"""The memory that the JVMs of some files used, whether they logged it or were sampled."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from pipeline.analysis.policy import Policy
from pipeline.analysis.sizing.logged import SizingTotals, logged_usages
from pipeline.analysis.sizing.roles import joined, with_troubles
from pipeline.analysis.sizing.usage import HIGH_LOAD, MemoryUsage, usages
from pipeline.files.findings import Diagnosis
from pipeline.files.reading import LogSet
from pipeline.ingest.log_names import log_name
from pipeline.ingest.run import Run
from pipeline.model.finding import Finding
from pipeline.model.labels import Labelled, Labels
from pipeline.model.sample import Sample


@dataclass
class _ReadRun:
    run: Run
    log: str
    labels: Labels
    totals: SizingTotals = field(default_factory=SizingTotals)


class FileUsage:
    """A log names no app, so it is sized alone, unless a profiler wrote into it too."""

    def __init__(self, admits: Callable[[Labelled], bool], policy: Policy) -> None:
        self._admits, self._diagnosis = admits, Diagnosis(policy, Labels(), 0.0)
        self._runs: dict[str, _ReadRun] = {}
        self._log_of_file: dict[str, str] = {}
        self._profiled: dict[str, Labels] = {}  # by log
        self._last_runs: Container[str] = ()

    def read(self, logs: LogSet) -> Iterator[Labelled]:
        """Every event and sample. Pass them on to `usages`."""
        self._last_runs = logs.last_runs
        for log, file, result in logs.read():
            path = self._log_of_file.setdefault(str(file), str(log[0]))
            labels = Labels(jvm=log_name(str(log[0].path)))
            self._diagnosis.see(path, result)
            for run in result.runs():
                if run.id not in self._runs:
                    self._runs[run.id] = _ReadRun(run, path, labels)
            for timed in result.events:
                timed.event.label(labels)
                if self._admits(timed.event):
                    observed = sum(seconds for _, seconds in timed.spans)
                    time, totals = timed.wall or timed.position, self._runs[timed.run.id].totals
                    totals.add(timed.event, time or 0.0, observed, timed.coverage)
                yield timed.event
            for sampled in result.samples:
                sampled.sample.jvm = sampled.sample.jvm or labels.jvm
                self._runs[sampled.run.id].labels = sampled.sample.labels
                if sampled.run.source == "profiler":
                    self._profiled[path] = sampled.sample.labels
                yield sampled.sample

    def usages(self, records: Iterable[Labelled]) -> list[MemoryUsage]:
        sampled = usages((each for each in records if isinstance(each, Sample)), self._admits)
        alone: dict[str, list[_ReadRun]] = defaultdict(list)
        labelled = []
        for read in sorted(self._runs.values(), key=lambda read: read.run.id in self._last_runs):
            if read.run.source == "log" and read.log not in self._profiled:
                alone[read.log].append(read)
            else:
                labelled.append(read)
                if read.run.source == "log":
                    read.labels = self._profiled[read.log]
        found = with_troubles(joined(_logged(labelled), sampled), self._findings(labelled))
        for log, runs in alone.items():
            own = with_troubles(_logged(runs), self._findings(runs))
            found += (replace(usage, log=log) for usage in own)
        return found

    def _findings(self, runs: Iterable[_ReadRun]) -> Iterator[Finding]:
        for read in runs:
            found = self._diagnosis.of_run(read.run, read.labels, {})
            # With no dates, only the rules know whether a high load lasted.
            lasted = read.run.rules and read.run.rules.heap.had_trouble
            yield from (f for f in found if self._admits(f) and (lasted or f.code != HIGH_LOAD))


def _logged(runs: Iterable[_ReadRun]) -> list[MemoryUsage]:
    chosen = (read for read in runs if read.totals != SizingTotals())
    return logged_usages(r.totals.as_jvm(r.labels, r.run.record()) for r in chosen)
