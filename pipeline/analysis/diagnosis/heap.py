"""Findings on the live set's history: a leak, or a heap that is far larger than it needs to be."""

import math
from collections.abc import Iterator

from msgspec import Struct, field

from pipeline.analysis.diagnosis.climb import LowWaterMarks
from pipeline.analysis.diagnosis.episodes import REFUTED
from pipeline.analysis.diagnosis.leak import Growth, GrowthRule, growth_verdict
from pipeline.analysis.diagnosis.live_set import LiveSetPoint
from pipeline.analysis.diagnosis.occupancy import Occupancy
from pipeline.analysis.diagnosis.rule import SMALLEST_OVERSIZED_BYTES, RuleContext, Verdict
from pipeline.analysis.sizing.logged import SizingTotals, logged_usages
from pipeline.analysis.sizing.suggestion import HEAP_PER_LIVE, size_up
from pipeline.analysis.sizing.usage import LEAK
from pipeline.model.labels import Labels

MIB = 2**20
G1_GARBAGE_PERCENT = 5  # it leaves this much of the heap before it bothers to collect it
SMALLEST_HEAP_BYTES = 256 * MIB
HEAP_STEP_BYTES = 64 * MIB
WARM_UPS_TO_SIZE = 3


class HeapRules(Struct, array_like=True):
    growth: GrowthRule = field(default_factory=GrowthRule)
    whole_at: list[float] = []  # the two latest points that left no old garbage
    occupancy: Occupancy = field(default_factory=Occupancy)
    floors: int = 0  # whole points of the live set
    peak_floor_bytes: int = 0
    peak_after_bytes: int = 0
    peak_load_percent: float = 0.0
    oversized: bool = False
    peak_before_bytes: int = 0  # the scale for growth, while the heap's size is unknown
    marks: LowWaterMarks = field(default_factory=LowWaterMarks)
    # When the old generation was last collected and had room afterwards, and what that freed in it.
    last_garbage: tuple[float, int] = (0.0, 0)
    totals: SizingTotals = field(default_factory=SizingTotals)
    had_trouble: bool = False  # it has had a finding that forbids a smaller heap

    def see_collection(self, after_bytes: int, context: RuleContext) -> Verdict | None:
        occupancy = self.occupancy
        occupancy.after_bytes = after_bytes
        if after_bytes > self.peak_after_bytes:
            self.peak_after_bytes = after_bytes
        if not (limit := context.heap_limit_bytes):
            return None
        self.marks.add(context.clock, after_bytes, limit)
        is_full = occupancy.crowded or occupancy.ran_out
        return occupancy.see_any(after_bytes, limit, context) if is_full else None

    def see(self, point: LiveSetPoint, repeats: float, context: RuleContext) -> Iterator[Verdict]:
        if not (limit := context.heap_limit_bytes):
            self.peak_before_bytes = max(self.peak_before_bytes, point.before_bytes or 0)
            if not self.peak_before_bytes:
                return
        self.growth.add(point.clock, point.used_bytes)
        if point.whole:
            self.whole_at = [*self.whole_at[-1:], point.clock]
            self.floors += 1
            self.peak_floor_bytes = max(self.peak_floor_bytes, point.used_bytes)
        if point.whole and limit:
            fullness = self.occupancy.measure(point, limit, context)
            if verdict := self.occupancy.see(fullness, repeats, context):
                yield verdict
            if (old := point.old) and not self.occupancy.crowded:
                self.last_garbage = point.clock, (old.before_bytes or 0) - (old.after_bytes or 0)
        yield from self._judge_leak(context)

    def run_out(self, context: RuleContext) -> Iterator[Verdict]:
        occupancy = self.occupancy
        was_freed = not occupancy.crowded and occupancy.fullest(context)
        occupancy.ran_out = True
        yield occupancy.exhausted(context)
        if not was_freed:
            yield from self._judge_leak(context)

    def note_trouble(self, code: str) -> Iterator[Verdict]:
        """It is taken back at once, as the JVM may log no more. Only a leak can be refuted."""
        self.had_trouble |= code != LEAK
        if self.oversized:
            self.oversized = False
            yield Verdict("oversized-heap", facts=(REFUTED,))

    def judge_logged_size(self, context: RuleContext) -> Iterator[Verdict]:
        """By the rule of `rightsize`, so that the two give the same size."""
        live, size = 0, None
        if _may_be_oversized(context):
            for usage in logged_usages([self.totals.as_jvm(Labels(), None)]):
                usage.xmx_bytes, live = context.heap_limit_bytes, usage.peak_live_bytes or 0
                is_known = (usage.observed_seconds or 0) >= context.thresholds.warm_up_seconds
                if is_known and (advice := size_up(usage).suggestion):
                    size = advice.heap_bytes
        yield from self._judge_size(live, size, context)

    def judge_sampled_size(self, load: float | None, context: RuleContext) -> Iterator[Verdict]:
        """Samples tell no allocation rate, so the size allows for the load to rise in step."""
        limit, limits = context.setup.heap_max_bytes, context.thresholds
        if not limit or load is None or not _may_be_oversized(context):
            return
        self.peak_load_percent = max(self.peak_load_percent, load)
        live = self.peak_floor_bytes if self.floors >= limits.repeats else self.peak_after_bytes
        for_load = limit * self.peak_load_percent / (limits.load_percent / 4)
        needed = max(HEAP_PER_LIVE * live, for_load, SMALLEST_HEAP_BYTES)
        size = math.ceil(needed / HEAP_STEP_BYTES) * HEAP_STEP_BYTES
        is_known = context.age_seconds >= WARM_UPS_TO_SIZE * limits.warm_up_seconds
        yield from self._judge_size(live, size if is_known else None, context)

    def _judge_size(self, live: int, size: int | None, context: RuleContext) -> Iterator[Verdict]:
        limit = context.heap_limit_bytes or 0
        oversized = (
            size is not None
            and size <= limit * 0.75
            and 0 < live <= limit * context.thresholds.oversized_heap_percent / 100
            and not (self.growth.rising or self.had_trouble)
        )
        if oversized:
            evidence = {"live_bytes": live, "limit_bytes": limit, "suggested_bytes": size}
            yield Verdict("oversized-heap", "info", {**evidence})
        elif self.oversized:
            yield Verdict("oversized-heap", facts=(REFUTED,))
        self.oversized = oversized

    def _judge_leak(self, context: RuleContext) -> Iterator[Verdict]:
        occupancy, is_filled = self.occupancy, self.occupancy.is_filled(context)
        if growth := self._growth(is_filled, context):
            self.growth.keep(growth, context)
            facts = ("ran_out",) if occupancy.ran_out else ("filled",) if is_filled else ()
            # A JVM thrashes from when its old generation is full, whatever room the young one has.
            room = occupancy.old_room_bytes or math.inf
            limit = room if growth.used_bytes < room < math.inf else context.heap_limit_bytes
            is_crowded = occupancy.crowded > 0
            verdict = growth_verdict("memory-leak", growth, limit, context, facts, is_crowded)
            if growth.used_bytes >= room and context.timed:
                verdict.evidence["seconds_to_exhaustion"] = 0.0
                verdict = verdict._replace(severity="critical" if facts else verdict.severity)
            yield verdict._replace(events=occupancy.events(context))
        elif not (is_filled and (occupancy.is_stuck(context) or self.growth.has_outlasted_warm_up)):
            was_freed = not occupancy.crowded and occupancy.is_dying(context)
            yield from self.growth.take_back("memory-leak", is_refuted=not was_freed)

    def _growth(self, is_filled: bool, context: RuleContext) -> Growth | None:
        limit = context.heap_limit_bytes
        # Growth must have outlasted two collections of the old generation.
        proven_since = self.whole_at[0] if len(self.whole_at) == 2 else -math.inf
        garbage = G1_GARBAGE_PERCENT if context.setup.collector == "G1" else 0
        heap = limit or self.peak_before_bytes
        # A heap that is far too large must not hide a leak that would fill the advised one.
        needed = min(heap, max(HEAP_PER_LIVE * self.growth.used_bytes, SMALLEST_OVERSIZED_BYTES))
        if context.collects_concurrently:  # their young cycles leave garbage that rises as steadily
            needed = heap
        committed = context.capacity_bytes or heap
        least_bytes = (needed * context.thresholds.leak_growth_percent + committed * garbage) / 100
        fitted = self.growth.steady_rise(least_bytes, context, proven_since)
        is_full = self.occupancy.crowded or self.occupancy.ran_out
        climb = self._climb(limit, is_filled, context) if limit and is_full else None
        if fitted and climb:  # the fit has the better rate, but its measurements may begin late
            return fitted._replace(since=min(fitted.since, climb.since))
        return fitted or climb

    def _climb(self, limit: int, is_filled: bool, context: RuleContext) -> Growth | None:
        if not (climb := self.marks.climb(limit)):
            return None
        # A leak levels off too, once it has filled the heap.
        has_levelled = context.clock - climb.until > climb.seconds * (2 if is_filled else 0.5)
        collected_at, garbage_bytes = self.last_garbage
        was_garbage_before = collected_at <= climb.since + climb.seconds / 4
        if has_levelled or (was_garbage_before and 2 * garbage_bytes >= climb.rise_bytes):
            return None
        rate, live = climb.rise_bytes / climb.seconds, self.occupancy.live_bytes(context) or 0
        return Growth(climb.since, climb.until, rate, live, proven_at=context.clock)


def _may_be_oversized(context: RuleContext) -> bool:
    """With no -Xmx in the log, the limit is the size that the heap has reached."""
    return (context.heap_limit_bytes or 0) >= SMALLEST_OVERSIZED_BYTES and not context.is_warming_up
