"""What the parse stage makes of its results: records for the sinks, and deltas for the roll-up."""

import logging
from collections.abc import Iterable, Iterator

from pipeline.analysis.diagnosis.log_rules import LogRuleState
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.experiments.trial import OUT_OF_MEMORY, Trial
from pipeline.ingest.clocks import DAY_SECONDS
from pipeline.ingest.result import ParseResult
from pipeline.ingest.rule_evaluator import RuleEvaluator, diagnose
from pipeline.ingest.run import Run
from pipeline.ingest.trials import gather, note_failure, take_trial
from pipeline.model.dead_letter import Reason
from pipeline.model.finding import Finding
from pipeline.model.labels import UNKNOWN, Labelled, Labels
from pipeline.topology.deltas import Delta
from pipeline.topology.parse.liveness import (
    LivenessCheck,
    note_life,
    note_retirement,
    watch_first_pause,
)
from pipeline.topology.parse.log_stream import LogStream
from pipeline.topology.parse.preaggregator import PreAggregator
from pipeline.topology.rollup.experiments import row_of
from pipeline.topology.stage import (
    AnalysisSettings,
    Counts,
    KafkaPosition,
    ProcessingTime,
    StageOutput,
    dead_letter,
    pack,
)
from pipeline.topology.state_store import encode

UNPARSED_EXAMPLES = 20  # for each stream; the rest are only counted
DIAGNOSED_RUNS = 8  # a log's latest; the older ones are retired
TRIAL_SECONDS = 60  # how often a live JVM's trial goes on to the roll-up

log = logging.getLogger(__name__)


class Emitter:
    def __init__(
        self, preaggregator: PreAggregator, partitions: int, rules: AnalysisSettings, counts: Counts
    ) -> None:
        self._preaggregator, self._partitions = preaggregator, partitions
        self._rules, self._policy, self._counts = rules, rules.policy, counts
        self._records: list[Labelled] = []
        self._changed_runs: dict[str, tuple[Labels, Run]] = {}
        self._onward: list[RunSummary | Trial] = []

    def diagnose(self, stream: LogStream, result: ParseResult, now: float) -> None:
        stream.runs.retag(result)
        for evaluator in diagnose(result, self._policy, stream.labels):
            note_life(evaluator, stream, now)
            result.findings += evaluator.findings(now)
            if evaluator.rules.episodes.open or evaluator.rules.trouble:
                evaluator.note_trouble(now)
        if stream.labels.app != UNKNOWN:
            self._onward += gather(result, stream.labels, self._rules.period_seconds)
        if (result.unparsed or result.is_mixed) and not stream.log_rules:
            stream.log_rules = LogRuleState(f"{stream.runs.stream}-{int(now):x}")
            stream.log_rules.see(sum(run.events for run in stream.runs.runs) - result.size, 0, now)
        if rules := stream.log_rules:
            result.findings += rules.see(result.size, len(result.unparsed), now, result.is_mixed)
        if result.changed_runs and len(runs := stream.runs.runs) > DIAGNOSED_RUNS:
            latest = {run.id for run in runs[-DIAGNOSED_RUNS:]}
            known = {run.id: run for run in (*runs, *result.runs()) if run.rules}
            older = [run for run in known.values() if run.id not in latest]
            result.findings += self._retire(stream, older, now)

    def publish(self, stream: LogStream, result: ParseResult, clock: ProcessingTime) -> None:
        """Once it has been diagnosed."""
        for event in result.events:
            self._preaggregator.add(stream, event, clock.now)
        for sample in result.samples:
            self._preaggregator.add_sample(stream, sample, clock.now)
        samples = [*(timed.sample for timed in result.samples), *result.stacks]
        self._send(stream, [*(timed.event for timed in result.events), *samples])
        self._send_findings(stream, result.findings, clock.now)
        for run in (*result.changed_runs.values(), *_a_day_older(result)):
            self._changed_runs[run.fleet_id] = stream.labels, run
        self._counts["samples", ""] += len(samples)
        self._counts["events", ""] += len(result.events)
        self._counts["repeated_events", ""] += len(result.repeats)
        self._counts["unverified_lines", ""] += result.unverified
        self._counts["wild_stamps", ""] += result.wild_stamps
        self._counts["unparsed_lines", ""] += len(result.unparsed)
        for text in result.unparsed[: UNPARSED_EXAMPLES - stream.unparsed_examples]:
            stream.unparsed_examples += 1
            detail = "The line looks like GC output, and was not understood."
            self.reject("unparsed", detail, text.encode(), stream.position, clock, stream.labels)

    def check_liveness(self, stream: LogStream, clock: ProcessingTime) -> bool:
        """True if that changed the stream."""
        before = stream.paused_at, stream.silent_until
        watch_first_pause(stream, policy := self._policy.of(stream.labels))
        check = LivenessCheck(stream, clock, policy)
        findings = list(check.findings())
        self._send_findings(stream, findings, clock.now)
        self._onward += check.summaries()
        due = [run for run in stream.runs.runs if run.trial and _is_due(run.trial, stream, clock)]
        self._take_trials(stream, due)
        return bool(findings or due) or (stream.paused_at, stream.silent_until) != before

    def retire(self, stream: LogStream, now: float) -> None:
        note_retirement(stream)
        self._send_findings(stream, self._retire(stream, stream.runs.runs, now), now)
        self._send_findings(stream, stream.log_rules.close() if stream.log_rules else (), now)

    def reject(
        self,
        reason: Reason,
        detail: str,
        value: bytes,
        position: KafkaPosition,
        clock: ProcessingTime,
        labels: Labels | None = None,
    ) -> None:
        letter = dead_letter(reason, detail, value, position, clock.now)
        letter.label(labels or Labels())
        self._records.append(letter)
        self._counts["dead_letters", reason] += 1

    def drain(self) -> StageOutput:
        records, self._records = self._records, []
        for labels, run in self._changed_runs.values():
            records.append(jvm := run.record())
            jvm.label(labels)
        self._changed_runs.clear()
        deltas, self._onward = [*self._preaggregator.drain(), *self._onward], []
        return StageOutput(records, pack(_keyed(deltas), self._partitions))

    def _retire(self, stream: LogStream, runs: list[Run], now: float) -> list[Finding]:
        findings: list[Finding] = []
        self._take_trials(stream, runs)
        for run in runs:
            if run.rules:
                evaluator = RuleEvaluator(run, self._policy.of(stream.labels))
                run.rules.episodes.clear_all(evaluator.changes)
                findings += evaluator.findings(now)
            run.retire()
        return findings

    def _take_trials(self, stream: LogStream, runs: Iterable[Run]) -> None:
        self._onward += (trial for run in runs for trial in take_trial(run, stream.labels))

    def _send_findings(self, stream: LogStream, findings: Iterable[Finding], now: float) -> None:
        for found in findings:
            self._send(stream, [self._policy.of(stream.labels).mark(found, now)])
            is_failure = found.code == OUT_OF_MEMORY and not found.cleared
            if is_failure and stream.labels.app != UNKNOWN and (run := stream.runs.get(found.run)):
                note_failure(run, found, now, self._rules.period_seconds)

    def _send(self, stream: LogStream, records: Iterable[Labelled]) -> None:
        for record in records:
            record.label(stream.labels)
            self._records.append(record)


def _a_day_older(result: ParseResult) -> Iterator[Run]:
    """A run's record is sent again each day, since a JVM may outlive its topic's retention."""
    for timed in result.events:
        for end, seconds in timed.spans:
            if end % DAY_SECONDS < seconds:
                yield timed.run
    for sampled in result.samples:
        interval = sampled.growth and sampled.growth.interval
        if interval and interval.end % DAY_SECONDS < interval.seconds:
            yield sampled.run


def _is_due(trial: Trial, stream: LogStream, clock: ProcessingTime) -> bool:
    """Also in a JVM's first minutes, when somebody may be waiting for the first comparison."""
    rules = (run := stream.runs.get(trial.run)) and run.rules
    is_new = not rules or clock.now - (rules.live_since or clock.now) < TRIAL_SECONDS
    return is_new or clock.now - (trial.start or 0.0) >= TRIAL_SECONDS


def _keyed(deltas: Iterable[Delta]) -> Iterator[tuple[bytes, bytes]]:
    for delta in deltas:
        if isinstance(delta, RunSummary):
            key = encode(delta.peer_labels)
        else:
            key = encode(row_of(delta) if isinstance(delta, Trial) else delta.row)
        try:
            yield key, encode(delta)
        except OverflowError:  # a crash would recur for ever
            log.exception("A bug in gcstream cost %r some totals. Please report it.", key)
