"""The rules that compare the runs of one app and role, whose summaries share a partition."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import filterfalse
from typing import Any

from msgspec import Struct

from pipeline.analysis.alerts.incidents import incidents_of
from pipeline.analysis.diagnosis.fleet import FleetFinding, survey_peers
from pipeline.analysis.diagnosis.rule import Verdict
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.succession import judge_restarts, replaced_runs, restarted_runs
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


class RestartedRun(Struct, array_like=True, tag="s"):
    """So that it passes for no replacement once the run before it is forgotten."""


class _StoredRuns:
    """The ids of the runs that have an entry of one kind."""

    def __init__(self, store: StateStore[Any, Any], entry: Struct, number: int) -> None:
        self._store, self._entry, self._number = store, entry, number
        self.rows = {run: row for (row, _, run), each in store.entries.items() if each == entry}

    def add(self, run: RunSummary) -> None:
        if run.run not in self.rows:
            row = self.rows[run.run] = SeriesKey("jvm", run.source, run.labels)
            self._store.put((row, self._number, run.run), self._entry)

    def keep(self, is_needed: Callable[[str], object]) -> None:
        for name in list(filterfalse(is_needed, self.rows)):
            self._store.delete((self.rows.pop(name), self._number, name))


class PeerRules:
    """Summaries are not stored, as each liveness check sends them anew."""

    def __init__(
        self, store: StateStore[Any, Any], partition: int, policy: Policy, counts: Counts
    ) -> None:
        self._policy, self._counts = policy, counts
        self._summaries: OrderedDict[str, tuple[RunSummary, float]] = OrderedDict()
        self._replaced = _StoredRuns(store, ReplacedRun(), 0)
        self._restarted = _StoredRuns(store, RestartedRun(), 1)
        self._partition, self._reported_at = partition, 0.0
        self._began_at: float | None = None
        self._is_known_empty = False
        self._looping: dict[SeriesKey, Verdict] = {}

    def resume(self) -> None:
        """After a rebalance that left it here. Others moved, and must be heard and told anew."""
        self._began_at, self._is_known_empty = None, False

    def add(self, summary: RunSummary, now: float) -> None:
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
        loops = list(judge_restarts(runs, now, policy, self._looping))
        self._looping = {row: verdict for row, verdict, _ in loops if verdict.severity != "info"}
        findings = [*self._silences(runs, clock), *loops]
        incidents = list(incidents_of(runs, findings, policy, now))
        if self._is_known_empty and not runs:
            return None
        self._is_known_empty = not runs
        heard = [checksum_of(run.source, run.labels) for run in runs]
        return PeerReport(self._partition, findings, incidents, survey_peers(runs, policy), heard)

    def _silences(self, runs: list[RunSummary], clock: ProcessingTime) -> list[FleetFinding]:
        silent = {run.run: run for run in runs if run.silence}
        roles = {run.peer_labels for run in silent.values()}
        peers = {run.run: run for run in runs if run.peer_labels in roles} if roles else {}
        replaced = self._find_replaced(list(peers.values()))
        is_gathering = clock.silence(self._began_at) < STALE_SECONDS
        self._restarted.keep(lambda name: name in peers or is_gathering)
        self._replaced.keep(
            lambda name: name in silent if name in self._summaries else is_gathering
        )
        return [
            FleetFinding(SeriesKey("jvm", run.source, run.labels), run.silence, run)
            for name, run in silent.items()
            if run.silence and name not in replaced and name not in self._replaced.rows
        ]

    def _find_replaced(self, peers: list[RunSummary]) -> set[str]:
        """What bears on an alert is stored, as the runs that showed it are soon forgotten."""
        alerting = {run.peer_labels for run in peers if run.has_critical_silence}
        restarts = list(restarted_runs(peers))
        for run in restarts:
            if run.peer_labels in alerting:
                self._restarted.add(run)
        ids = {*self._restarted.rows, *(run.run for run in restarts)}
        replaced = list(replaced_runs(peers, ids))
        for run in replaced:
            if run.has_critical_silence:
                self._replaced.add(run)
        return {run.run for run in replaced}
