"""Events as GCViewer sees them, and the sums behind its summary.

Only the pauses are kept one by one, for exact percentiles.
"""

import math
from array import array
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import astuple, replace

from pipeline.dropins.replay import ReplayClock, end_of, is_part_of_cycle, is_unified
from pipeline.ingest.result import TimedEvent
from pipeline.model.event import COLLECTING_KINDS, Event, Usage
from pipeline.parsers.details import remainder

KB, MB = 1 << 10, 1 << 20


class ViewerEvent(NamedTuple):
    """An event with the stamp and the heap sizes that the log printed."""

    event: Event
    heap: Usage
    start: float | None = None  # None if the log has no clock
    stamp: float | None = None  # the start or the end, whichever the log printed
    date: datetime | None = None  # of the stamp

    @property
    def is_pause(self) -> bool:
        return self.event.kind == "pause"

    @property
    def is_collection(self) -> bool:
        """ZGC and Shenandoah free memory between their pauses."""
        return self.is_pause or self.heap.after_bytes is not None

    @property
    def tenured(self) -> Usage | None:
        """G1 states no capacity for it, since it may have all that is not young."""
        old, young = self.event.old, self.event.young
        if old and old.capacity_bytes is None and young and self.event.heap:
            return replace(old, capacity_bytes=remainder(self.heap, young).capacity_bytes)
        return old


def viewer_event(timed: TimedEvent, clock: ReplayClock) -> ViewerEvent:
    event, start, unified = timed.event, clock.start_of(timed), is_unified(timed)
    heap = _printed_heap(event, unified)
    if start is None:
        return ViewerEvent(event, heap)
    at_start = event.kind == "pause" and not unified
    stamp, date = (start, event.start) if at_start else (end_of(event, start), event.end)
    if event.kind in COLLECTING_KINDS:
        clock.advance(stamp)
    return ViewerEvent(event, heap, clock.overall(start), clock.overall(stamp), date)


def _printed_heap(event: Event, unified: bool) -> Usage:
    if event.heap and is_part_of_cycle(event):
        # ZGC gives the use again when the whole cycle ends, but not the capacity.
        return Usage(capacity_bytes=event.heap.capacity_bytes)
    if event.heap and unified and event.young and event.old:
        # The log cut the heap to whole megabytes, where the event adds up the generations.
        return Usage(*(size and size // MB * MB for size in astuple(event.heap)))
    return event.heap or Usage()


@dataclass(slots=True)
class RunningStats:
    """The mean and the sample deviation, by Welford's method."""

    count: int = 0
    total: float = 0.0
    _running_mean: float = 0.0
    _squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        step = value - self._running_mean
        self._running_mean += step / self.count
        self._squares += step * (value - self._running_mean)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def deviation(self) -> float:
        return math.sqrt(self._squares / (self.count - 1)) if self.count > 1 else 0.0

    @property
    def is_significant(self) -> bool:
        """GCViewer's rule of thumb, and no test of significance."""
        return self.mean - self.deviation > 0.75 * self.mean


@dataclass(slots=True)
class Regression:
    """Least squares, about running means so that a late clock costs no precision."""

    count: int = 0
    _mean_x: float = 0.0
    _mean_y: float = 0.0
    _xx: float = 0.0
    _xy: float = 0.0

    def add(self, x: float, y: float) -> None:
        self.count += 1
        step = x - self._mean_x
        self._mean_x += step / self.count
        self._mean_y += (y - self._mean_y) / self.count
        self._xx += step * (x - self._mean_x)
        self._xy += step * (y - self._mean_y)

    @property
    def slope(self) -> float | None:
        return self._xy / self._xx if self._xx else None


class MeanSlope:
    """The mean slope of stretches of points, weighted by their points. An open one is left out."""

    def __init__(self) -> None:
        self.open = Regression()
        self._points, self._weighted = 0, 0.0

    def close(self) -> None:
        stretch, self.open = self.open, Regression()
        if stretch.slope is not None:
            self._points += stretch.count
            self._weighted += stretch.slope * stretch.count

    @property
    def mean(self) -> float | None:
        return self._weighted / self._points if self._points else None


@dataclass
class PeakUsage:
    capacity_bytes: int | None = None
    used_bytes: int | None = None

    def add(self, usage: Usage | None, before_bytes: int | None = None) -> None:
        if usage is not None:
            self.capacity_bytes = _greater(self.capacity_bytes, usage.capacity_bytes)
            self.used_bytes = _greater(self.used_bytes, before_bytes or usage.before_bytes)


@dataclass
class PauseDurations:
    stats: RunningStats = field(default_factory=RunningStats)
    seconds: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, seconds: float) -> None:
        self.stats.add(seconds)
        self.seconds.append(seconds)


@dataclass
class CollectionStats:
    """Either the full ones or the others."""

    pauses: PauseDurations = field(default_factory=PauseDurations)
    after: RunningStats = field(default_factory=RunningStats)
    freed: RunningStats = field(default_factory=RunningStats)
    by_time: MeanSlope = field(default_factory=MeanSlope)
    by_index: MeanSlope = field(default_factory=MeanSlope)

    def add(self, entry: ViewerEvent) -> None:
        before, after = entry.heap.before_bytes, entry.heap.after_bytes
        if entry.is_pause:
            self.pauses.add(entry.event.duration_seconds)
        if before is None or after is None:
            return
        self.freed.add(before - after)
        self.after.add(after)
        self.by_index.open.add(self.after.count, after)
        if entry.stamp is not None:
            self.by_time.open.add(entry.stamp, after)


@dataclass
class SummaryModel:
    heap: PeakUsage = field(default_factory=PeakUsage)
    tenured: PeakUsage = field(default_factory=PeakUsage)
    young: PeakUsage = field(default_factory=PeakUsage)
    perm: PeakUsage = field(default_factory=PeakUsage)
    pauses: PauseDurations = field(default_factory=PauseDurations)
    zgc_pauses: PauseDurations = field(default_factory=PauseDurations)
    gc: CollectionStats = field(default_factory=CollectionStats)
    full: CollectionStats = field(default_factory=CollectionStats)
    promotion: RunningStats = field(default_factory=RunningStats)
    first: float | None = None
    last: float = 0.0
    hides_pauses: bool = False
    missing_seconds: float = 0.0

    def add(self, entry: ViewerEvent) -> None:
        event = entry.event
        if event.kind not in COLLECTING_KINDS:
            return
        if entry.stamp is not None:
            self.first = entry.stamp if self.first is None else min(self.first, entry.stamp)
            self.last = max(self.last, entry.stamp)
        self.heap.add(entry.heap)
        self.tenured.add(entry.tenured, event.old_peak_bytes)
        self.young.add(event.young)
        self.perm.add(event.metaspace)
        if entry.is_pause:
            self.pauses.add(event.duration_seconds)
            if event.collector == "ZGC":
                self.zgc_pauses.add(event.duration_seconds)
        if event.full:
            self.full.add(entry)
            self.gc.by_time.close()
            self.gc.by_index.close()
        elif entry.is_collection:
            self.gc.add(self._as_gcviewer_counts(entry))
            young_freed, heap_freed = _freed(event.young), _freed(entry.heap)
            if event.generation == "young" and young_freed is not None and heap_freed is not None:
                self.promotion.add(young_freed - heap_freed)

    @property
    def freed_bytes(self) -> float | None:
        gc, full = self.gc.freed, self.full.freed
        return gc.total + full.total if gc.count or full.count else None

    @property
    def paused_seconds(self) -> float | None:
        """A log that shows memory freed but no pause has left them out too."""
        hidden = (self.hides_pauses or self.gc.freed.count) and not self.pauses.seconds
        return None if hidden else self.pauses.stats.total

    @property
    def running_seconds(self) -> float | None:
        if self.first is None:
            return None
        last_pause = self.pauses.seconds[-1] if self.pauses.seconds else 0.0
        return max(self.last - self.first - self.missing_seconds, 0.0) + last_pause

    @property
    def throughput(self) -> float | None:
        running = self.running_seconds
        if not (running and self.pauses.seconds):
            return None
        return 100 * (running - self.pauses.stats.total) / running

    def _as_gcviewer_counts(self, entry: ViewerEvent) -> ViewerEvent:
        """Up to JDK 8, G1's remark has no sizes. Users' baselines have it as an empty heap."""
        event = entry.event
        if (event.collector, event.name, event.heap) == ("G1", "Remark", None) and self.freed_bytes:
            return entry._replace(heap=Usage(0, 0))
        return entry


def _freed(usage: Usage | None) -> int | None:
    if usage is None or usage.before_bytes is None or usage.after_bytes is None:
        return None
    return usage.before_bytes - usage.after_bytes


def _greater(size: int | None, other: int | None) -> int | None:
    return size if other is None else max(size or 0, other)
