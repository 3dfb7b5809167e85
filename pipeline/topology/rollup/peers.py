"""The rules that compare the runs of one app and role, whose summaries share a partition."""

from collections import OrderedDict
from typing import Any

from msgspec import Struct

from pipeline.analysis.alerts.incidents import incidents_of
from pipeline.analysis.diagnosis.fleet import FleetFinding, survey_peers
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.succession import judge_restarts, replaced_runs
from pipeline.analysis.policy import Policy
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.topology.parse.liveness import CHECK_SECONDS
from pipeline.topology.rollup.reports import PeerReport, checksum_of
from pipeline.topology.stage import Counts, ProcessingTime
from pipeline.topology.state_store import StateStore

MAX_RUNS = 50_000
STALE_SECONDS = 6 * CHECK_SECONDS
GATHERING_SECONDS = 2 * CHECK_SECONDS  # after a rebalance, until every JVM has sent its summary


class ReplacedRun(Struct, array_like=True, tag="r"):
    """So that its alert does not come back when the run that replaced it ends too."""


class PeerRules:
    """Summaries are not stored, as each liveness check sends them anew."""

    def __init__(
        self, store: StateStore[Any, Any], partition: int, policy: Policy, counts: Counts
    ) -> None:
        self._store, self._policy, self._counts = store, policy, counts
        self._summaries: OrderedDict[str, tuple[RunSummary, float]] = OrderedDict()
        entries = store.entries.items()
        self._replaced = {run: row for (row, _, run), e in entries if isinstance(e, ReplacedRun)}
        self._partition, self._reported_at = partition, 0.0
        self._began_at: float | None = None
        self._is_known_empty = False

    def resume(self) -> None:
        """After a rebalance that left it here. Others moved, and must be heard and told anew."""
        self._began_at, self._is_known_empty = None, False

    def add(self, summary: RunSummary, now: float) -> None:
        if known := self._summaries.get(summary.run):  # the run that showed it may be forgotten
            summary.is_restart |= known[0].is_restart
        self._summaries[summary.run] = summary, now
        self._summaries.move_to_end(summary.run)
        if len(self._summaries) > MAX_RUNS:
            self._summaries.popitem(last=False)
            self._counts["evictions", "fleet"] += 1

    def runs(self) -> list[RunSummary]:
        return [summary for summary, _ in self._summaries.values()]

    def tick(self, clock: ProcessingTime) -> PeerReport | None:
        """A partition that has no runs says so once."""
        now = clock.now
        self._began_at = self._began_at or now
        if now - self._reported_at < CHECK_SECONDS or now - self._began_at < GATHERING_SECONDS:
            return None
        self._reported_at = now
        for run, (_, heard_at) in list(self._summaries.items()):
            if clock.silence(heard_at) < STALE_SECONDS:
                break
            del self._summaries[run]
        runs, policy = self.runs(), self._policy
        findings = [*self._silences(runs, clock), *judge_restarts(runs, now, policy)]
        incidents = list(incidents_of(runs, findings, policy, now))
        if self._is_known_empty and not runs:
            return None
        self._is_known_empty = not runs
        heard = [checksum_of(run.source, run.labels) for run in runs]
        return PeerReport(self._partition, findings, incidents, survey_peers(runs, policy), heard)

    def _silences(self, runs: list[RunSummary], clock: ProcessingTime) -> list[FleetFinding]:
        replaced = {run.run: run for run in replaced_runs(runs)}
        for name, run in replaced.items():
            if run.silence and run.silence.severity == "critical" and name not in self._replaced:
                row = self._replaced[name] = SeriesKey("jvm", run.source, run.labels)
                self._store.put((row, 0, name), ReplacedRun())
        is_settled = clock.silence(self._began_at) >= STALE_SECONDS
        for name in list(self._replaced):
            heard = self._summaries.get(name)
            if not heard[0].silence if heard else is_settled:
                self._store.delete((self._replaced.pop(name), 0, name))
        return [
            FleetFinding(SeriesKey("jvm", run.source, run.labels), run.silence, run)
            for run in runs
            if run.silence and run.run not in replaced and run.run not in self._replaced
        ]
