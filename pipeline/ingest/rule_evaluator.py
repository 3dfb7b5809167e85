"""Puts what was read before the rules of its run. Files and the stream both come through here."""

from collections.abc import Iterable, Iterator

from pipeline.analysis.diagnosis import death
from pipeline.analysis.diagnosis.causes import link, link_cleared
from pipeline.analysis.diagnosis.episodes import Changes, Episode, Episodes
from pipeline.analysis.diagnosis.objective_rule import ObjectiveRule
from pipeline.analysis.diagnosis.rule import RuleContext, Verdict
from pipeline.analysis.diagnosis.rule_state import RuleState
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.wording import finding_of
from pipeline.analysis.policy import JvmPolicy, Policy
from pipeline.analysis.statistics.load import LEAST_OBSERVED_SECONDS
from pipeline.ingest.result import ParseResult, TimedEvent, TimedSample
from pipeline.ingest.run import Run
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels

# The rules follow a run in its order, so they pass over an older file that comes after a newer one.
LATE_SECONDS = 60
# In a JVM's first minute these may be only its start-up, so they make no death of a silence.
_OF_A_BUSY_START = ("high-gc-load", "frequent-full-gc", "allocation-stall")


class RuleEvaluator:
    """One run before its rules, and the episodes that change by it."""

    def __init__(self, run: Run, policy: JvmPolicy) -> None:
        self.run, self.policy = run, policy
        self.rules = run.rules = run.rules or RuleState(episodes=Episodes(opened=run.episodes))
        setup, is_open = run.known_setup(), self.rules.episodes.open
        self.context = RuleContext(policy.thresholds, setup, is_open, run.knows_cpus)
        self.rules.learn_capacity(None, self.context)
        self.changes: Changes = {}
        self.newest: TimedEvent | TimedSample | None = None

    def see(self, timed: TimedEvent) -> None:
        event, rules = timed.event, self.rules
        if event.kind == "safepoint" and event.duration_seconds < self.context.least_stop_seconds:
            rules.symptoms.paused_seconds = 0.0
            # Half of some logs. It is only a sign of life, and one for each second is enough.
            if (timed.position or 0.0) < rules.clock + 1 and rules.began and not rules.objectives:
                return
        if self._move_to(timed, timed.position, event.gc_id):
            observed = 0.0
            for _, seconds in timed.spans:
                observed += seconds
            rules.see(event, observed, timed.coverage, self.context, self.changes)
            if rules.objectives:
                timed.add_to(rules.objectives.move_to(rules.clock))
        elif event.gc_id is not None and rules.gc_ids.gaps:
            self.take(filter(None, [rules.gc_ids.see_late(event.gc_id, self.context)]))

    def see_sample(self, timed: TimedSample) -> None:
        position = timed.sample.uptime_seconds if self.run.by_uptime else timed.wall
        has_memory = timed.sample.pools or timed.sample.collectors
        if has_memory and not timed.late and self._move_to(timed, position):
            levels, grown, load = timed.totals
            self.rules.see_sample(timed.sample, grown, load, self.context, self.changes)
            if self.rules.objectives:
                totals = self.rules.objectives.move_to(self.rules.clock)
                totals.merge(levels)
                totals.merge(grown)
                totals.load.merge(load)

    def take(self, verdicts: Iterable[Verdict]) -> None:
        """Between events, as of the latest."""
        rules, context = self.rules, self.context
        context.clock, context.timed = rules.clock, self.run.has_clock or self.run.source != "log"
        context.age_seconds = rules.age_seconds(bool(self.run.by_uptime)) if context.timed else 0.0
        rules.take(verdicts, context, self.changes)

    def reword(self, code: str) -> None:
        """More is known of this finding, so it is sent again if it is open."""
        if episode := self.rules.episodes.open.get(code):
            self.changes[episode.number] = episode

    def end(self, how: str) -> None:
        self.take(death.likely(how, self.rules.heap, self.context))

    def judge_objectives(self) -> None:
        rules, objectives = self.rules, self.policy.objectives
        if rules.objectives and objectives:
            self.take(rules.objectives.judge(objectives, self.run.source, self.context))
        else:
            rules.objectives = ObjectiveRule(rules.clock) if objectives else None

    def note_trouble(self, now: float) -> None:
        """As of its latest event, so that a silence which follows is known for a death."""
        rules, ignored = self.rules, self.policy.muted_codes(now)
        critical = [e for e in rules.episodes.open.values() if e.severity == "critical"]
        if critical and self._observed_seconds() < self.context.thresholds.min_observed_seconds:
            ignored.update(_OF_A_BUSY_START)
        grave = (e for e in critical if e.code not in ignored and not _was_requested(e))
        if self.run.exited:  # a JVM that ran out of memory has the same last lines as any other
            grave = (e for e in grave if e.code == "out-of-memory")
        rules.trouble = next((episode.caused_by or episode.code for episode in grave), None)

    def findings(self, now: float) -> Iterator[Finding]:
        """Those that changed, also by what the others have become."""
        episodes = self.rules.episodes
        if self.changes or episodes.open:
            known = {e.number: e for e in (*episodes.recent.values(), *episodes.open.values())}
            linked = self.link((known | self.changes).values(), now)
            self.changes |= {episode.number: episode for episode in linked if not episode.cleared}
        if self.changes:
            earlier = (e for e in episodes.cleared.values() if e.number not in self.changes)
            muted, slack = self.policy.muted_codes(now), self.context.thresholds.episode_seconds
            explained = link_cleared(earlier, self.changes.values(), muted, slack)
            self.changes |= {episode.number: episode for episode in explained}
            episodes.note_sent(self.changes.values())
        return (self.worded(episode, now) for episode in self.changes.values())

    def link(self, episodes: Iterable[Episode], now: float) -> list[Episode]:
        slack = self.context.thresholds.episode_seconds
        return list(link(list(episodes), self.policy.muted_codes(now), slack))

    def worded(self, episode: Episode, now: float) -> Finding:
        finding = finding_of(episode, self.run.fleet_id, self.run.source, self.context.setup)
        finding.run = self.run.id
        return self.policy.mark(finding, now)

    def _observed_seconds(self) -> float:
        return self.rules.age_seconds(bool(self.run.by_uptime))

    def _move_to(
        self, timed: TimedEvent | TimedSample, position: float | None, gc_id: int | None = None
    ) -> bool:
        rules = self.rules
        if (
            position is not None
            and rules.began is not None
            and position < rules.clock - LATE_SECONDS
        ):
            highest = rules.gc_ids.highest
            has_next_id = gc_id is not None and highest is not None and gc_id > highest
            if self.run.by_uptime or not (has_next_id or timed.shift):
                return False
            rules.set_back(position, self.changes)
        wall = timed.wall + timed.shift if timed.shift and timed.wall else timed.wall
        if position is None and wall and not self.run.has_clock:
            rules.skip_to(wall)
        rules.move_to(position, bool(self.run.by_uptime), self.context, self.changes)
        self.newest, rules.wall = timed, wall
        return True


def _was_requested(episode: Episode) -> bool:
    """One such pause, as for a heap dump, shows no trouble. The JVM may well idle after it."""
    return episode.caused_by == "explicit-gc" and episode.evidence.get("count") == 1


def diagnose(result: ParseResult, policy: Policy, labels: Labels) -> Iterable[RuleEvaluator]:
    """A profiler's record may have labels where its file has none."""
    evaluators: dict[str, RuleEvaluator] = {}

    def evaluator_of(run: Run, whose: Labels) -> RuleEvaluator:
        if run.id not in evaluators:
            evaluators[run.id] = RuleEvaluator(run, policy.of(whose))
        return evaluators[run.id]

    for timed in result.events:
        (evaluators.get(timed.run.id) or evaluator_of(timed.run, labels)).see(timed)
    for sampled in result.samples:
        own = sampled.sample.labels
        evaluator_of(sampled.run, own if own.app and not labels.app else labels).see_sample(sampled)
    for run in result.changed_runs.values():
        if run.exited and run.rules:
            evaluator_of(run, labels).end("exited")
    for run in result.recorded_runs:
        evaluator_of(run, labels).reword("memory-leak")
    for run, following in result.restarts:
        ended, began = run.rules and run.rules.wall, following.origin
        if run.rules and not (ended and began and following.by_uptime and began < ended - 1):
            evaluator_of(run, labels).end("restarted")
    return evaluators.values()


def summary_of(run: Run, labels: Labels, superseded: bool, alive: bool) -> RunSummary | None:
    """None for a run that is not known by the wall clock."""
    if (rules := run.rules) is None or rules.wall is None:
        return None
    load, episodes = rules.load_rules.total_load(), rules.episodes
    is_thin = load.observed_seconds < LEAST_OBSERVED_SECONDS
    grave = [episode for episode in episodes.open.values() if episode.severity != "info"]
    causes = {episode.code: episode.caused_by for episode in grave if episode.caused_by}
    known, told = episodes.recent | episodes.open, (*(e.code for e in grave), *causes.values())
    retainers = run.setup.memory.retainers if run.setup.memory else None
    return RunSummary(
        run.fleet_id,
        labels,
        run.source,
        start=rules.wall - rules.age_seconds(bool(run.by_uptime)),
        last=rules.wall,
        ended=superseded or run.exited,
        exited=run.exited,
        alive=alive,
        load_percent=None if is_thin else load.known_percent(run.source),
        findings={episode.code: episode.severity for episode in grave},
        causes=causes,
        evidence={code: known[code].evidence for code in told if code in known},
        load=load,
        knows_cpus=run.knows_cpus,
        trouble=rules.trouble,
        method=retainers[0].method if retainers else None,
    )
