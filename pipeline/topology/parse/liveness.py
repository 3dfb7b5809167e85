"""Every few seconds, what time alone means for a log: silence, and episodes that have run out.

The verdict on a silence goes to the fleet's rules, as only they see a JVM that replaces this one.
"""

from collections.abc import Iterator
from enum import IntEnum

from pipeline.analysis.diagnosis.episodes import Episode
from pipeline.analysis.diagnosis.rule import Verdict
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.silence import (
    DYING_SECONDS,
    GIVE_UP_SECONDS,
    SILENT_GAPS,
    Silence,
    judge_silence,
    patience_seconds,
)
from pipeline.analysis.diagnosis.succession import may_be_in_loop
from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.policy import JvmPolicy
from pipeline.analysis.statistics.load import HORIZON_SECONDS
from pipeline.ingest.clocks import DAY_SECONDS, DISORDER_SECONDS
from pipeline.ingest.result import TimedEvent
from pipeline.ingest.rule_evaluator import RuleEvaluator, summary_of
from pipeline.ingest.run import Run
from pipeline.ingest.session import ParserSession
from pipeline.model.finding import Finding
from pipeline.model.labels import Source
from pipeline.parsers.hotspot_unified.reader import UnifiedReader
from pipeline.topology.parse.log_stream import LogStream, StreamFile
from pipeline.topology.stage import ProcessingTime

CHECK_SECONDS = 5
GONE_SECONDS = 3000
LEAST_HEARD_SECONDS = 10  # before a full table takes a JVM for a real one
READ_DELAY_SECONDS = 5  # from a line's being written to its being read, for a shipper that keeps up


class LivenessCheck:
    def __init__(self, stream: LogStream, clock: ProcessingTime, policy: JvmPolicy) -> None:
        self._stream, self._clock, self._policy = stream, clock, policy
        self._limits = policy.thresholds
        self._runs = [run for run in stream.runs.runs if run.rules and run.rules.wall is not None]
        self._current = max(self._runs, key=_last_heard, default=None)
        self._heard_at = stream.new_line_at or stream.active_at
        self._quiet = self._silence(self._heard_at)
        self._verdict = self._judge_silence(self._current) if self._current else None
        if self._verdict and stream.silent_until <= (stream.event_at or 0.0):
            stream.silent_until = clock.processed_until

    def findings(self) -> Iterator[Finding]:
        for run in filter(self._needs_a_look, self._runs):
            evaluator = RuleEvaluator(run, self._policy)
            if run is self._current:
                self._of_current(evaluator)
            elif self._clock.now - _last_heard(run) > self._limits.episode_seconds:
                # Its findings outlast it a little, so that a crash and restart is seen.
                evaluator.rules.retire(evaluator.changes)
            yield from evaluator.findings(self._clock.now)
        if self._stream.log_rules and self._quiet > self._limits.episode_seconds:
            yield from self._stream.log_rules.close()

    def summaries(self) -> Iterator[RunSummary]:
        stream, now = self._stream, self._clock.now
        for run in self._runs:
            if not ((rules := run.rules) and rules.live_since):
                continue
            is_current = run is self._current
            is_on, verdict = is_current and not run.exited, self._verdict if is_current else None
            patience = patience_seconds(run.observed.longest_silence, self._limits)
            alive = is_on and now - self._heard_at < patience
            is_told = alive or verdict or rules.episodes.open
            if not (is_told or may_be_in_loop(now - _last_heard(run), self._limits)):
                continue
            if found := summary_of(run, stream.labels, not is_current, alive):
                busy_seconds = max(SILENT_GAPS * rules.usual_gap, DYING_SECONDS)
                found.is_logging = is_on and self._silence(stream.event_at) < busy_seconds
                found.silence, found.namespace = verdict, stream.namespace
                if verdict and verdict.code == "hung-in-gc":  # a pause's beginning is no event
                    found.last = max(found.last, (stream.paused_at or 0) - READ_DELAY_SECONDS)
                if is_current and stream.log_rules:
                    stream.log_rules.add_to(found)
                yield found
        if not self._runs and stream.log_rules and stream.log_rules.episodes.open:
            yield stream.log_rules.summary(stream.labels, stream.namespace, self._heard_at)

    def _silence(self, since: float | None) -> float:
        """What has been judged stands, also while the clock waits for shippers after an outage."""
        return max(self._clock.silence(since), self._proven_silence(since))

    def _proven_silence(self, since: float | None) -> float:
        return self._stream.silent_until - since if since else 0.0

    def _needs_a_look(self, run: Run) -> bool:
        """Most JVMs have just logged, and have nothing to clear."""
        rules, sync = run.rules, run.clock_sync
        is_skewed = sync and abs(sync.skew_seconds or 0) >= self._limits.clock_skew_seconds
        has_goals = self._policy.objectives or (rules and rules.objectives)
        is_open = rules and (rules.episodes.open or rules.heap.occupancy.crowded)
        is_due = (
            is_skewed or has_goals if run is self._current else rules and rules.heap.marks.marks
        )
        return bool(is_open or is_due)

    def _of_current(self, evaluator: RuleEvaluator) -> None:
        run, rules, limits = evaluator.run, evaluator.rules, self._limits
        idle = self._clock.silence(rules.wall if rules.live_since else self._heard_at)
        if rules.live_since and idle < limits.episode_seconds:
            evaluator.take(self._judge_clock(run))
            evaluator.judge_objectives()
        has_died = self._quiet >= max(DYING_SECONDS, SILENT_GAPS * rules.usual_gap)
        if rules.live_since and has_died and self._stream.paused_at is None:
            evaluator.end("fell_silent")
            if "out-of-memory" in rules.episodes.open:
                rules.trouble = rules.trouble or "heap-exhausted"
        is_troubled = rules.live_since and rules.trouble and self._quiet <= limits.trouble_seconds
        if is_troubled and not self._verdict and self._quiet >= CHECK_SECONDS:
            return  # until its silence is judged, so that its alert has no gap
        patience = patience_seconds(run.observed.longest_silence, limits) + GIVE_UP_SECONDS
        is_over = run.exited or self._verdict or not rules.live_since
        is_long_over = run.exited and not rules.live_since and idle >= CHECK_SECONDS
        if is_long_over or self._quiet > (limits.episode_seconds if is_over else patience):
            rules.episodes.clear_all(evaluator.changes)
        else:
            before = rules.clock + idle - limits.episode_seconds
            rules.episodes.expire(before, evaluator.changes, bool(is_over or has_died))

    def _judge_clock(self, run: Run) -> Iterator[Verdict]:
        """Lines that waited for the pipeline say nothing of their host's clock."""
        sync, steady_since = run.clock_sync, self._clock.steady_since
        if not (sync and (skew := sync.skew_seconds)) or steady_since is None:
            return
        if sync.arrived_at >= steady_since and abs(skew) >= self._limits.clock_skew_seconds:
            facts = ("behind",) if skew > 0 else ()
            yield Verdict("clock-skew", "warning", {"skew_seconds": abs(skew)}, facts=facts)
            sync.skew_seconds = None  # it takes another arrival to say so again

    def _judge_silence(self, run: Run) -> Verdict | None:
        stream, rules = self._stream, run.rules
        if not (rules and rules.live_since) or self._silence(stream.event_at) < CHECK_SECONDS:
            return None
        if self._heard_at - (stream.event_at or 0.0) > self._limits.episode_seconds:
            rules.trouble = None  # it lived on, as its other lines show
        file = _furthest_file(stream, run)
        silence = Silence(
            self._quiet,
            self._in_pause_seconds(file.session if file else None),
            run.observed.longest_silence,
            0.0 if run.exited else rules.usual_gap,
            run.events,
            run.exited,
            rules.trouble,
            file is not None and stream.may_have_rotated(file),
        )
        return judge_silence(silence, self._limits)

    def _in_pause_seconds(self, furthest: ParserSession | None) -> float | None:
        stream = self._stream
        if furthest is None or not furthest.in_pause:
            stream.paused_at = None
            return None
        # Other lines don't end a pause. But up to JDK 8, they may have garbled its end.
        if stream.paused_at is None or not isinstance(furthest.reader.current, UnifiedReader):
            stream.paused_at = self._heard_at
        if stream.waiting_bytes:  # its end may be among those lines, so nothing more is proven
            return self._proven_silence(stream.paused_at)
        return self._silence(stream.paused_at)


def _furthest_file(stream: LogStream, run: Run) -> StreamFile | None:
    """A rotation can cut a pause in two, so only this one can tell whether the JVM is in it."""
    ends = [
        ((cursor.last.uptime or 0, cursor.last.wall or 0), file)
        for file in stream.files.values()
        if file.session and (cursor := file.session.cursor).run == run.id
    ]
    return max(ends, key=lambda pair: pair[0])[1] if ends else None


def note_life(evaluator: RuleEvaluator, stream: LogStream, now: float) -> None:
    """After a run's rules have seen new events."""
    rules, newest = evaluator.rules, evaluator.newest
    if newest is None or rules.wall is None:
        return
    stream.paused_at = None
    is_failure = isinstance(newest, TimedEvent) and newest.event.kind == "failure"
    # A JVM may die before its log has shown that it is live. Then less proof will do.
    run, sync = evaluator.run, evaluator.run.clock_sync
    may_be_live = run.events == 1 or (run.origin is None and sync and sync.arrivals > 1)
    is_backlog = (stream.live_until or 0) + DISORDER_SECONDS < rules.wall < now - HORIZON_SECONDS
    was_idle = run.id == stream.live_run and not is_backlog
    if is_failure and (rules.live_since or may_be_live or was_idle):
        rules.live_since = rules.live_since or now
        rules.wall = now  # its line has no stamp, and the event before it may be long past
        return
    is_live = newest.shift is not None and now - rules.wall <= HORIZON_SECONDS
    # An outage may hold back a troubled JVM's last words. They must not pass for an old log.
    if is_live or not (rules.trouble and newest.shift is not None):
        rules.live_since = (rules.live_since or now) if is_live else None
    if (death := rules.episodes.open.get("out-of-memory")) and "fell_silent" in death.facts:
        rules.heap.occupancy.ran_out = False
        rules.episodes.clear(death.code, evaluator.changes)


def note_retirement(stream: LogStream) -> None:
    """Before its runs lose their rules."""
    if stream.runs.runs and (rules := stream.runs.runs[-1].rules):
        stream.live_until = rules.wall if rules.live_since else None
        stream.live_run = stream.runs.runs[-1].id if rules.live_since else None


def watch_first_pause(stream: LogStream, policy: JvmPolicy) -> None:
    """An event gives a retired JVM rules again, but a pause that never ends is no event."""
    if not (stream.live_until and stream.runs.runs) or (run := stream.runs.runs[-1]).rules:
        return
    file = _furthest_file(stream, run)
    if not (file and file.session and file.session.in_pause):
        return
    # A copy that was cut in an old pause stops short of the run's last collection.
    if (run.position(file.session.cursor.last) or 0) >= (run.observed.last or 0) - DISORDER_SECONDS:
        rules = RuleEvaluator(run, policy).rules
        rules.live_since = rules.wall = stream.live_until
        rules.clock = run.observed.last or 0.0  # or it would pass for a new JVM, and replace a peer


class Liveness(IntEnum):
    """How sure it is that a stream's JVM runs. A table makes room in this order."""

    GONE = 0  # silent for most of an hour, and far longer than ever before
    STRAY = 1  # it is no more than one line, as when a flood invents a name for each
    DEAD = 2  # it had a short life and has fallen silent, but may yet be part of a restart loop
    DEAD_AGAIN = 3  # so did a run before it, which makes a loop likely
    UNKNOWN = 4  # it is new, or an old log, or its shipper may be down
    LIVE = 5  # it has been logging for a while and still is, or an alert is firing on it


def liveness_of(stream: LogStream, clock: ProcessingTime, limits: Thresholds) -> Liveness:
    run = stream.runs.runs[-1] if stream.runs.runs else None
    rules = run.rules if run and run.rules and run.rules.live_since else None
    is_troubled = rules and (rules.trouble or stream.paused_at)
    if is_troubled and clock.now - stream.active_at < limits.trouble_seconds:
        return Liveness.LIVE
    silence = clock.silence(stream.active_at)
    patience = patience_seconds(run.observed.longest_silence if run else 0.0, limits)
    heard_seconds = stream.active_at - stream.first_heard_at
    is_silent = silence >= min(patience, max(LEAST_HEARD_SECONDS, SILENT_GAPS * heard_seconds))
    is_stray = heard_seconds < LEAST_HEARD_SECONDS and _items_read(stream) <= 1
    if (is_silent or is_stray) and not stream.holding and next(live_episodes(stream), None) is None:
        if silence >= max(GONE_SECONDS, min(patience + GIVE_UP_SECONDS, DAY_SECONDS)):
            return Liveness.GONE
        if is_stray:
            return Liveness.STRAY
        if run is None or run.exited or _logged_seconds(run) < GONE_SECONDS:
            may_loop = len(stream.runs.runs) > 1 and may_be_in_loop(silence, limits)
            return Liveness.DEAD_AGAIN if may_loop else Liveness.DEAD
    is_on = run and rules and not run.exited and silence < patience
    return Liveness.LIVE if is_on and heard_seconds >= LEAST_HEARD_SECONDS else Liveness.UNKNOWN


def _items_read(stream: LogStream) -> int:
    begun = sum(file.session.reader.in_pause for file in stream.files.values() if file.session)
    return begun + sum(run.events + run.has_header for run in stream.runs.runs)


def _logged_seconds(run: Run) -> float:
    return (run.observed.last or 0) - (run.observed.first or 0)


def live_episodes(stream: LogStream) -> Iterator[tuple[Source, Episode]]:
    """Old logs raise no alert."""
    rule_states = [(run.source, run.rules) for run in stream.runs.runs if run.rules]
    for source, rules in rule_states:
        if rules.live_since:
            yield from ((source, episode) for episode in rules.episodes.open.values())
    if stream.log_rules and (not rule_states or any(rules.live_since for _, rules in rule_states)):
        yield from (("log", episode) for episode in stream.log_rules.episodes.open.values())


def _last_heard(run: Run) -> float:
    return (run.rules and run.rules.wall) or 0.0
