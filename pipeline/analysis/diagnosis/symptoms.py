"""Findings that rest on one kind of event. A mild one must recur, but one that harms is enough."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from pipeline.analysis.diagnosis import pauses
from pipeline.analysis.diagnosis.rule import Evidence, RuleContext, Verdict
from pipeline.model.event import Event
from pipeline.model.finding import Severity

RMI_SECONDS = 3900  # with room, since RMI calls System.gc() an hour after the last one ended
HOUR_SECONDS = 3500  # and this is short of that, so that an hourly job is no pattern
# Metaspace's threshold grows by more than half each time, so no start-up takes this many steps.
START_UP_STEPS = 10
SAME_STOP_SECONDS = 0.1

_FAILURES = tuple(pauses.FAILURE_CODES.values())
# Rare and costly enough that two in an hour are a pattern.
_HOURLY = {"long-pause", "long-stop", *_FAILURES}


class Symptom(Struct, frozen=True):
    code: str
    seconds: float = 0.0
    full: bool = False
    event: int | None = None
    is_long: bool = False  # its pause was, and its lines show this code as the reason
    suspect: str | None = None
    fact: str | None = None
    part_seconds: float = 0.0  # of CPU, or of the phase at fault
    is_sequel: bool = False  # a further pause of what has been counted already


class Streak(Struct, array_like=True):
    """Symptoms that followed one another closely. Its figures are those of one episode."""

    first: float
    last: float
    count: int = 0
    total_seconds: float = 0.0
    worst_seconds: float = 0.0
    fulls: int = 0
    earlier: int = 0  # symptoms of this streak whose episodes are over
    is_reported: bool = False
    part_seconds: float = 0.0
    suspects: dict[str, float] = {}  # the seconds that each explains
    facts: dict[str, int] = {}
    first_event: int | None = None
    worst_event: int | None = None
    all_pauses: int = 0  # of any kind since its first symptom, in a log with no clock

    @property
    def times(self) -> int:
        return self.earlier + self.count

    @property
    def share_percent(self) -> float:
        """Of the time that it lasted, which begins when its first symptom did."""
        span = self.last - self.first + self.total_seconds / self.count
        return 100 * self.total_seconds / span if span > 0 else 0.0

    def is_closer_than(self, seconds: float) -> bool:
        return self.count > 1 and self.last - self.first < self.count * seconds

    def add(self, symptom: Symptom, clock: float) -> None:
        self.last = clock
        self.count += not (symptom.is_sequel and self.count)
        self.fulls += symptom.full
        self.total_seconds += symptom.seconds
        self.part_seconds += symptom.part_seconds
        self.first_event = self.first_event or symptom.event
        if symptom.seconds >= self.worst_seconds:
            self.worst_seconds, self.worst_event = symptom.seconds, symptom.event
        if suspect := symptom.suspect:
            self.suspects[suspect] = self.suspects.get(suspect, 0.0) + symptom.seconds
        if symptom.fact:
            self.facts[symptom.fact] = self.facts.get(symptom.fact, 0) + 1

    def verdict(self, symptom: Symptom, severity: Severity, context: RuleContext) -> Verdict:
        evidence: Evidence = {
            "count": self.count,
            "full_count": self.fulls,
            "span_seconds": context.seconds(self.last - self.first),
            "total_seconds": self.total_seconds or None,
            "worst_seconds": self.worst_seconds or None,
        }
        if name := _PARTS.get(symptom.code):
            evidence[name] = self.part_seconds
        most = (code for code, n in self.suspects.items() if 2 * n >= self.total_seconds)
        facts = tuple(fact for fact, n in self.facts.items() if 2 * n >= self.count)
        if symptom.code == "explicit-gc" and not self.fulls:
            facts += ("not_full",)
        events = sorted({*filter(None, (self.first_event, self.worst_event, symptom.event))})
        suspect = next(most, None)
        return Verdict(symptom.code, severity, evidence, suspect, facts, (*events,), self.first)


class SymptomRules(Struct, array_like=True):
    streaks: dict[str, Streak] = {}
    young_cause: str | None = None  # of the latest pause, if that was a young one
    # The latest pauses that followed one another at once, and so may share a safepoint.
    paused_seconds: float = 0.0
    paused_until: float = 0.0

    def of(self, event: Event, context: RuleContext) -> list[Symptom]:
        kind, seconds, symptoms = event.kind, event.duration_seconds, []
        if kind == "pause":
            self.paused_seconds = seconds + self._paused_within(seconds, context)
            self.paused_until = context.clock
            if not context.timed and (fulls := self.streaks.get("frequent-full-gc")):
                fulls.all_pauses += 1
            is_long = seconds >= context.long_pause_seconds
            has_sys = (event.sys_seconds or 0.0) >= pauses.LEAST_SYS_SECONDS
            if is_long or event.full or event.failures or has_sys:
                symptoms = _of_pause(event, is_long, context, self._failure_before(event, context))
        elif kind == "stall":
            symptoms = [Symptom("allocation-stall", seconds, event=event.sequence)]
        elif "gclocker-retries" in event.failures:
            symptoms = [Symptom("gclocker-starvation", event=event.sequence)]
        elif kind == "safepoint":
            symptoms = list(self._of_safepoint(event, context))
        if event.cause and (code := pauses.trigger_code(event.cause)):
            # Parallel makes two pauses of one collection, and both carry its cause.
            is_sequel = event.full and event.cause == self.young_cause
            is_long = any(symptom.suspect == code for symptom in symptoms)
            paused = seconds if kind == "pause" else 0.0
            figures = paused, event.full, event.sequence, is_long
            symptoms.append(
                Symptom(code, *figures, fact=_fact_of(event.cause), is_sequel=is_sequel)
            )
        if kind == "pause":
            self.young_cause = event.cause if event.name == "Young" else None
        return symptoms

    def see_cause(self, cause: str, full: bool, context: RuleContext) -> Iterator[Verdict]:
        if code := pauses.trigger_code(cause):
            yield from self.note(Symptom(code, full=full, fact=_fact_of(cause)), context)

    def note(self, symptom: Symptom, context: RuleContext) -> Iterator[Verdict]:
        code, clock = symptom.code, context.clock
        streak, is_open = self.streaks.get(code), code in context.open_codes
        is_near = streak is not None and clock - streak.last <= _longest_gap(code, context)
        if streak is None or not (is_open or (is_near and not streak.is_reported)):
            earlier = streak.times if streak and is_near else 0
            streak = self.streaks[code] = Streak(clock, clock, earlier=earlier)
        streak.add(symptom, clock)
        severity = _JUDGES[code](streak, symptom, context) if is_near or not is_open else None
        if severity or symptom.is_long or is_open:
            streak.is_reported = True
            yield streak.verdict(symptom, severity or "info", context)

    def _failure_before(self, pause: Event, context: RuleContext) -> str | None:
        """G1 and Shenandoah log a failure in one pause, and the full one that it forces next."""
        if not (pause.full and pauses.is_forced(pause.cause)) or pause.failures:
            return None
        began = context.clock - pause.duration_seconds
        streaks = ((code, self.streaks.get(code)) for code in _FAILURES)
        return next((code for code, streak in streaks if streak and began - streak.last < 2), None)

    def _paused_within(self, seconds: float, context: RuleContext) -> float:
        is_near = self.paused_until >= context.clock - seconds - SAME_STOP_SECONDS
        return self.paused_seconds if is_near or not context.timed else 0.0

    def _of_safepoint(self, stop: Event, context: RuleContext) -> Iterator[Symptom]:
        waited = stop.time_to_safepoint_seconds or 0.0
        paused, self.paused_seconds = self._paused_within(stop.duration_seconds, context), 0.0
        if waited >= context.thresholds.slow_safepoint_seconds:
            yield Symptom("slow-safepoint", waited, event=stop.sequence)
        rest = stop.duration_seconds - waited - paused
        # Every stop is a little longer than the collection in it.
        if rest >= max(context.thresholds.long_pause_seconds, paused / 2):
            fact = (
                "hidden_pauses" if context.setup.hides_pauses else "around_gc" if paused else None
            )
            yield Symptom("long-stop", stop.duration_seconds, event=stop.sequence, fact=fact)


def _fact_of(cause: str) -> str | None:
    if pauses.is_by_tool(cause):
        return "by_tool"
    return "last_resort" if "Soft References" in cause or "Last ditch" in cause else None


def _of_pause(
    pause: Event, is_long: bool, context: RuleContext, failure_before: str | None
) -> list[Symptom]:
    seconds, codes = pause.duration_seconds, pauses.failure_codes(pause)
    delay = pauses.delay_code(pause, context) if is_long else None
    trigger = pauses.trigger_code(pause.cause) if pause.full else None
    suspect = delay or next(iter(codes), trigger) if is_long else None
    if pauses.is_in_kernel(pause) and delay != "swapping":
        codes.append("swapping")

    def symptom(code: str, **more: Any) -> Symptom:
        return Symptom(code, seconds, pause.full, pause.sequence, code == suspect, **more)

    symptoms = list(map(symptom, codes))
    if is_long and failure_before and not suspect:
        suspect = failure_before
        symptoms.append(symptom(suspect, is_sequel=True))
    if delay:
        is_phase = delay == "reference-processing"
        part = pauses.reference_seconds(pause) if is_phase else pauses.cpu_seconds(pause)
        symptoms.append(symptom(delay, part_seconds=part))
    if pauses.is_unwanted_full(pause, context):
        fact = "ran_out" if pauses.ran_out_of_room(pause, context) else None
        symptoms.append(symptom("frequent-full-gc", fact=fact))
        suspect = suspect or "frequent-full-gc"
    if is_long:
        symptoms.append(symptom("long-pause", suspect=suspect, fact="full" if pause.full else None))
    return symptoms


def _longest_gap(code: str, context: RuleContext) -> float:
    if code == "frequent-full-gc":
        return context.thresholds.full_gc_interval_seconds
    hour = RMI_SECONDS if code == "explicit-gc" else HOUR_SECONDS if code in _HOURLY else 0
    return max(hour, context.thresholds.episode_seconds)


def _recurring(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    return "warning" if streak.times >= context.thresholds.repeats else None


def _after_start_up(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    """Loading classes fills metaspace, and the first touch of the heap's pages is system time."""
    since_start_up = context.age_seconds - (streak.last - streak.first)
    if since_start_up >= context.thresholds.warm_up_seconds or "last_resort" in streak.facts:
        return _recurring(streak, symptom, context)
    if symptom.code == "metaspace-pressure" and streak.times >= START_UP_STEPS:
        return "info" if context.is_warming_up else "warning"
    return "warning" if streak.times >= START_UP_STEPS and not context.is_warming_up else None


def _failing(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    return "warning" if streak.times >= context.thresholds.repeats_for(-1) else None


def _explicit(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    if streak.times < context.thresholds.repeats:
        return None
    is_often = streak.is_closer_than(context.thresholds.episode_seconds)
    return "warning" if symptom.is_long or (is_often and streak.fulls) else "info"


def _humongous(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    """They matter when they start collections every minute, or full ones."""
    if streak.times < context.thresholds.repeats:
        return None
    is_often = streak.is_closer_than(context.thresholds.full_gc_interval_seconds)
    return "warning" if streak.fulls or (is_often and not context.collects_concurrently) else "info"


def _long(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    limits = context.thresholds
    if symptom.seconds >= limits.critical_pause_seconds:
        return "critical"
    if "long_pause_seconds" in limits.given or 2 * symptom.seconds >= limits.critical_pause_seconds:
        return "warning"
    return _failing(streak, symptom, context) or "info"


def _slow(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    limits = context.thresholds
    if "slow_safepoint_seconds" in limits.given and symptom.seconds < limits.critical_pause_seconds:
        return "warning"
    if symptom.seconds >= limits.long_pause_seconds:
        return _long(streak, symptom, context)
    return _recurring(streak, symptom, context)


def _frequent(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    if streak.times < context.thresholds.repeats_for(+2):
        return None
    if not context.timed:
        return "warning" if 5 * streak.count >= streak.all_pauses else None
    if streak.count > 1 and streak.share_percent >= 2 * context.thresholds.critical_load_percent:
        return "critical"
    return "warning" if streak.share_percent >= context.thresholds.load_percent / 10 else "info"


def _stalling(streak: Streak, symptom: Symptom, context: RuleContext) -> Severity | None:
    """One late cycle stalls many threads at once, so short stalls must spread over some time."""
    limits, span = context.thresholds, streak.last - streak.first
    is_spread = streak.times >= limits.repeats and (not context.timed or span >= 1)
    if not is_spread:
        is_long = symptom.seconds >= limits.long_pause_seconds
        return _long(Streak(0, 0, 1), symptom, context) if is_long else None
    is_stalled = 100 * streak.total_seconds / max(span, 10) >= limits.stalled_percent
    return "critical" if context.timed and is_stalled else "warning"


_JUDGES: dict[str, Callable[[Streak, Symptom, RuleContext], Severity | None]] = {
    "explicit-gc": _explicit,
    "metaspace-pressure": _after_start_up,
    "swapping": _after_start_up,
    "humongous-allocation": _humongous,
    "long-pause": _long,
    "long-stop": _long,
    "slow-safepoint": _slow,
    "frequent-full-gc": _frequent,
    "allocation-stall": _stalling,
    "gclocker-starvation": lambda *_: "warning",
    **dict.fromkeys(("code-cache-full", "cpu-starvation", "reference-processing"), _recurring),
    **dict.fromkeys(_FAILURES, _failing),
}
_PARTS = {"cpu-starvation": "cpu_seconds", "reference-processing": "reference_seconds"}
