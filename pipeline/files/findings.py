"""The findings of logs on disk: the stream's rules, without those that need a clock."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from pipeline.analysis.diagnosis.episodes import Changes, Episode
from pipeline.analysis.diagnosis.fleet import judge_fleet, survey_peers
from pipeline.analysis.diagnosis.log_rules import LogRuleState
from pipeline.analysis.diagnosis.objective_rule import judge_objectives
from pipeline.analysis.diagnosis.rule import Verdict
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.succession import judge_restarts
from pipeline.analysis.diagnosis.wording import finding_on
from pipeline.analysis.objectives import Objective
from pipeline.analysis.policy import JvmPolicy, Policy
from pipeline.ingest.result import ParseResult
from pipeline.ingest.rule_evaluator import RuleEvaluator, diagnose, summary_of
from pipeline.ingest.run import Run
from pipeline.model.finding import RANK, Finding
from pipeline.model.labels import Labels

LISTED_FINDINGS = 100  # of each run


class Diagnosis:
    """Findings are linked once a run is read, so a late cause explains the early effects too."""

    def __init__(self, policy: Policy, labels: Labels, now: float) -> None:
        self.policy, self.labels, self._now = policy, labels, now
        self._logs: dict[str, LogRuleState] = {}
        self._episodes: dict[str, Changes] = defaultdict(dict)
        self._others: dict[str, dict[str, Finding]] = defaultdict(dict)  # of jstat's own checks
        self.of_logs: dict[str, Finding] = {}

    def see(self, log: str, result: ParseResult) -> None:
        evaluators = list(diagnose(result, self.policy, self.labels))
        if run := result.left_in_pause:
            evaluators.append(RuleEvaluator(run, self.policy.of(self.labels)))
            evaluators[-1].take([Verdict("hung-in-gc", "info", {"silent_seconds": None})])
        for evaluator in evaluators:
            self._keep(self._episodes[evaluator.run.id], evaluator.changes)
        for finding in result.findings:
            others = self._others[finding.run or ""]
            if finding.episode in others or len(others) < LISTED_FINDINGS:
                others[finding.episode] = finding
        rules = self._logs.get(log) or self._logs.setdefault(log, LogRuleState(log))
        for finding in rules.see(result.size, len(result.unparsed), None, result.is_mixed):
            finding.jvm, finding.cleared = log, False  # a later, better stretch mends nothing
            self.of_logs[finding.episode] = self.policy.of(self.labels).mark(finding, self._now)

    def of_run(self, run: Run, whose: Labels, figures: Mapping[str, Any]) -> list[Finding]:
        policy = self._policy_of(whose)
        evaluator, episodes = RuleEvaluator(run, policy), self._episodes.pop(run.id, {})
        began = evaluator.rules.began
        evaluator.take(evaluator.rules.load_rules.judge_last(run.source, evaluator.context))
        evaluator.take([judge_objectives(policy.objectives, figures)._replace(since=began)])
        episodes |= evaluator.changes
        evaluator.link(episodes.values(), self._now)
        evaluator.note_trouble(self._now)
        findings = [evaluator.worded(episode, self._now) for episode in episodes.values()]
        findings += (policy.mark(f, self._now) for f in self._others.pop(run.id, {}).values())
        for finding in findings:
            finding.label(whose)
        return findings

    def across(self, runs: Sequence[tuple[Run, Labels]]) -> Iterator[Finding]:
        """Restarts within a log, and peers where a profiler has named their app."""
        policy = Policy(self.policy.of(self.labels).thresholds) if self.labels.app else self.policy
        fleet = [v for run, labels in runs if (v := summary_of(run, labels, True, True))]
        of_peers = judge_fleet([survey_peers(fleet, policy)], policy)
        dated: dict[Any, tuple[Verdict, float | None]] = {
            (found.row, found.verdict.code): (found.verdict, None) for found in of_peers
        }
        for now, upto in _run_ends([replace(run, alive=False) for run in fleet]):
            for loop in judge_restarts(upto, now, policy, looping={}):
                dated[loop.row, loop.verdict.code] = loop.verdict, now
        for (row, _), (verdict, at) in dated.items():
            episode = Episode.of(verdict, 1, 0.0, at)
            episode.caused_by = verdict.suspect
            yield self._policy_of(row.labels).mark(finding_on(row, episode), self._now)

    def objectives(self, whose: Labels) -> Sequence[Objective]:
        policy = self._policy_of(whose)
        return () if "objective-missed" in policy.muted_codes(self._now) else policy.objectives

    def _policy_of(self, whose: Labels) -> JvmPolicy:
        """A profiler's records have labels of their own."""
        return self.policy.of(whose if whose.app and not self.labels.app else self.labels)

    def _keep(self, episodes: Changes, changes: Changes) -> None:
        """When there are too many, the mildest give way."""
        for number, episode in changes.items():
            episodes[number] = episode
            if episode.is_refuted:
                del episodes[number]
            elif len(episodes) > LISTED_FINDINGS:
                mildest = min(episodes.values(), key=lambda e: (not e.cleared, RANK[e.severity]))
                del episodes[mildest.number]


def _run_ends(fleet: list[RunSummary]) -> Iterator[tuple[float, list[RunSummary]]]:
    """The end of each run, with the runs of its app or log that had ended by then."""
    places: dict[tuple[str | None, ...], list[RunSummary]] = defaultdict(list)
    for run in sorted(fleet, key=lambda run: run.last):
        labels = run.labels
        there = places[(labels.app, labels.role, labels.host) if labels.app else (labels.jvm,)]
        there.append(run)
        yield run.last, there
