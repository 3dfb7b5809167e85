"""What each role has run and suffered in a period, for the next flags to try."""

from dataclasses import replace
from typing import Any

from pipeline.analysis.experiments.changes import by_role
from pipeline.analysis.statistics.totals import merged
from pipeline.analysis.tuning.proposals import RoleHistory, Runs, propose
from pipeline.history import comparisons, overview
from pipeline.history.store import Store
from pipeline.history.windows import Windows, totals_in
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.experiment import Outcome, Scoring
from pipeline.model.tuning import Proposal

USUAL_DAYS = 30
MOST_ROLES = 20
MOST_FINDINGS = 500
MEASURED_JVMS = 10  # the oldest that still run

_COLUMNS = "observed_seconds", "load_sums", "live_max_bytes"


def proposals(store: Store, selection: Selection) -> list[Proposal]:
    """For the roles with the most runs."""
    roles = by_role(comparisons.all_runs(Windows(store, selection)))
    largest = sorted(roles, key=lambda role: (-len(roles[role]), str(role)))[:MOST_ROLES]
    return [_of_role(store, replace(selection, labels=r.as_filter()), roles[r]) for r in largest]


def _of_role(store: Store, selection: Selection, runs: Runs) -> Proposal:
    def judge(control: Runs, candidate: Runs) -> Outcome:
        sides = comparisons.sides_of_runs(selection, control, candidate)
        compared = comparisons.compare(store, sides, Scoring())
        return (compared and compared.experiment.groups[1].verdict) or "inconclusive"

    def statistics_of(some: Runs) -> dict[str, Any]:
        """Only since they all began, as their names may have been those of other flags before."""
        start = max(run.since for run in some[:MEASURED_JVMS])
        period = replace(selection, since=max(start, selection.since or start))
        windows = Windows(store, period, runs[0].source)
        windows = windows.only("jvm", (run.labels for run in some[:MEASURED_JVMS]))
        rows = windows.rows(windows.merged("source", columns=_COLUMNS))
        return merged(map(totals_in, rows)).statistics(runs[0].source)

    findings = overview.gravest_findings(store.database, selection, MOST_FINDINGS)
    findings = overview.with_hosts_findings(findings, Windows(store, selection))
    return propose(RoleHistory(runs, findings, statistics_of, judge))
