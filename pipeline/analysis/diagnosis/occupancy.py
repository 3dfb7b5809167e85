"""`heap-exhausted`: how full the collections of the old generation leave the heap.

A heap has room, or is *crowded* (80% full), or *filled* (90%). Two collections in a row that leave
it filled and with no hope of more room are *deadly*: that is how a JVM runs out of memory.
"""

import math

from msgspec import Struct

from pipeline.analysis.diagnosis.live_set import LiveSetPoint
from pipeline.analysis.diagnosis.rule import Evidence, RuleContext, Verdict
from pipeline.analysis.sizing.suggestion import HEAP_PER_LIVE
from pipeline.model.finding import Severity

CLEARING_POINTS = 5
ROOMY_PERCENT = 50  # a heap that is emptier has room in every generation
THRASHING_PERCENT = 65  # crowded too, if full collections are frequent
HOPELESS_PERCENT = 85
OVERFLOWING_PERCENT = 98
SHENANDOAH_PERCENT = 95  # it keeps the rest of the heap for evacuation
DYING_SECONDS = 30
UNWINDING_SECONDS = 3  # the thread that gets the error may let go of its data before it is logged

_ONE_POOL = ("G1", "ZGC", "Shenandoah", "J9 balanced")  # their generations share the whole heap


class Fullness(Struct, array_like=True, frozen=True):
    """What one collection of the old generation left."""

    clock: float
    percent: float  # of the heap or of its old generation, whichever is fuller
    heap_percent: float | None = None
    live_bytes: int | None = None
    event: int | None = None
    was_futile: bool = False  # it freed next to nothing
    is_concurrent: bool = False


class Occupancy(Struct, array_like=True):
    crowded: int = 0  # collections in a row that left it so
    crowded_since: float = 0.0
    ran_out: bool = False  # and has had no room since
    latest: Fullness | None = None
    last_crowded: Fullness | None = None
    last_deadly: Fullness | None = None
    after_bytes: int | None = None  # of the latest collection of any kind
    old_capacity_bytes: int = 0
    old_room_bytes: float | None = None  # the most that it can hold, where it has a fixed share

    def measure(self, point: LiveSetPoint, limit: int, context: RuleContext) -> Fullness:
        """Where the generations have fixed shares, the old one runs out before the heap does."""
        percent = heap_percent = 100 * point.used_bytes / limit
        old, collector = point.old, context.setup.collector
        if old and old.after_bytes and old.capacity_bytes and collector not in _ONE_POOL:
            has_grown = old.capacity_bytes > self.old_capacity_bytes > 0
            self.old_capacity_bytes = max(self.old_capacity_bytes, old.capacity_bytes)
            # It may yet grow, into what the young one leaves. The log omits one survivor space.
            young = (point.capacity_bytes or limit) - old.capacity_bytes
            self.old_room_bytes = max(old.capacity_bytes, limit - 1.5 * young)
            # But if it has overflowed, it would have. Parallel then shrinks the young one in vain.
            is_full = 100 * old.after_bytes >= OVERFLOWING_PERCENT * old.capacity_bytes
            if is_full and point.used_bytes > old.capacity_bytes and not has_grown:
                self.old_room_bytes = old.capacity_bytes
            if context.setup.heap_max_bytes or not has_grown:
                percent = max(percent, 100 * min(old.after_bytes / self.old_room_bytes, 1))
        shown = heap_percent if point.capacity_bytes or not old else None
        freed = (point.before_bytes or math.inf) - point.used_bytes
        was_futile = heap_percent >= ROOMY_PERCENT and 100 * freed < limit
        return Fullness(
            point.clock,
            percent,
            shown,
            point.used_bytes,
            point.event,
            was_futile,
            point.is_concurrent,
        )

    def see(self, fullness: Fullness, repeats: float, context: RuleContext) -> Verdict | None:
        self.latest, threshold = fullness, _crowded_percent(context)
        if fullness.percent < threshold and not _is_thrashing(fullness, context):
            self.crowded = 0
            return self._room() if fullness.percent < threshold - CLEARING_POINTS else None
        self.crowded_since = self.crowded_since if self.crowded else fullness.clock
        self.crowded, self.last_crowded = self.crowded + 1, fullness
        is_hopeless = fullness.was_futile or (fullness.heap_percent or 100) >= HOPELESS_PERCENT
        if self.crowded > 1 and is_hopeless and fullness.percent >= _filled_percent(context):
            self.last_deadly = fullness
        return self.exhausted(context) if self.crowded >= repeats or self.ran_out else None

    def see_any(self, after_bytes: int, limit: int, context: RuleContext) -> Verdict | None:
        """Any collection may refute a full heap, since an emptied one gets no old cycle."""
        is_old_only = self.latest and (self.latest.heap_percent or 0) < ROOMY_PERCENT
        roomy = min(ROOMY_PERCENT, context.thresholds.full_heap_percent - CLEARING_POINTS)
        is_refuted = 100 * after_bytes < roomy * limit and (self.ran_out or not is_old_only)
        return self._room() if is_refuted else None

    def is_filled(self, context: RuleContext) -> bool:
        if self.ran_out or not (self.crowded and self.latest):
            return self.ran_out
        was_deadly = self.last_deadly is not None and self.last_deadly.clock >= self.crowded_since
        return was_deadly or self.latest.percent >= _filled_percent(context)

    def is_stuck(self, context: RuleContext) -> bool:
        """Its live set could grow no more, so that it has levelled off proves nothing."""
        was_futile = self.latest is not None and self.latest.was_futile
        return self.ran_out or (was_futile and context.is_falling_behind)

    def is_dying(self, context: RuleContext) -> bool:
        is_as_full = self.crowded and self.last_deadly == self.latest
        seconds = DYING_SECONDS if is_as_full else UNWINDING_SECONDS
        return _is_within(seconds, self.last_deadly, context)

    def fullest(self, context: RuleContext) -> Fullness | None:
        """The collection that shows it full, if it is, or was a moment ago."""
        if self.ran_out and _is_within(UNWINDING_SECONDS, self.last_deadly, context):
            return self.last_deadly
        is_full = self.crowded or _is_within(UNWINDING_SECONDS, self.last_crowded, context)
        return self.last_crowded if is_full else None

    def live_bytes(self, context: RuleContext) -> int | None:
        return fullest.live_bytes if (fullest := self.fullest(context)) else self.after_bytes

    def events(self, context: RuleContext) -> tuple[int, ...]:
        shown = self.fullest(context) or self.latest
        return (shown.event,) if shown and shown.event else ()

    def exhausted(self, context: RuleContext) -> Verdict:
        fullest = self.fullest(context)
        evidence: Evidence = {
            "full_percent": fullest.percent if fullest else None,
            "live_bytes": self.live_bytes(context),
            "limit_bytes": context.heap_limit_bytes or None,
            "count": self.crowded or None,
        }
        severity: Severity = "critical" if self.is_filled(context) else "warning"
        facts: tuple[str, ...] = ()
        if fullest and (heap_percent := fullest.heap_percent or 0) < fullest.percent:
            is_large_enough = 0 < heap_percent <= 100 / HEAP_PER_LIVE
            facts = ("old_only", "large_enough") if is_large_enough else ("old_only",)
        since, events = self.crowded_since if fullest else None, self.events(context)
        return Verdict("heap-exhausted", severity, evidence, None, facts, events, since)

    def _room(self) -> Verdict:
        self.crowded, self.ran_out = 0, False
        return Verdict("heap-exhausted")


def _is_within(seconds: float, point: Fullness | None, context: RuleContext) -> bool:
    return point is not None and context.clock - point.clock <= seconds


def _is_thrashing(fullness: Fullness, context: RuleContext) -> bool:
    is_default = "full_heap_percent" not in context.thresholds.given
    is_tight = (fullness.heap_percent or 0) >= THRASHING_PERCENT
    return is_default and is_tight and "frequent-full-gc" in context.open_codes


def _crowded_percent(context: RuleContext) -> float:
    """A concurrent cycle leaves all that was allocated while it ran."""
    limits = context.thresholds
    is_lenient = context.collects_concurrently and "full_heap_percent" not in limits.given
    return (limits.full_heap_percent + 100) / 2 if is_lenient else limits.full_heap_percent


def _filled_percent(context: RuleContext) -> float:
    usable = SHENANDOAH_PERCENT if context.setup.collector == "Shenandoah" else 100
    return (_crowded_percent(context) + usable) / 2
