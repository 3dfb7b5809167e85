"""The sums and extremes that events and samples add to a window or a run.

None means that nothing added could tell. Quantiles come from sparse logarithmic buckets, which
merge exactly and in any order.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct, field

from pipeline.analysis.statistics.load import Load, LogCoverage
from pipeline.model.event import Event
from pipeline.model.labels import Source
from pipeline.model.sample import Sample

# A bucket's middle is within 0.5% of all that it holds, and so within 1% of any other estimate.
GAMMA = 1.01
SMALLEST_SECONDS = 1e-9
_PER_LOG = 1 / math.log(GAMMA)

Buckets = dict[int, int]

PERCENTILES = {"p50": 500, "p90": 900, "p99": 990, "p999": 999}
MAX_POOLS = 32
# Most JVMs collect the whole heap a few times as they load classes, before they hold their data.
# Those collections are left out of `live_count`, or they would pass for proof of a tiny live set.
START_UP_SECONDS = 600
LARGEST_LONG = 2**63 - 1

LEVELS = (
    "heap_used_max_bytes",
    "heap_committed_max_bytes",
    "heap_limit_bytes",
    "heap_used_max_percent",
    "non_heap_used_max_bytes",
    "rss_max_bytes",
    "threads_max",
)
_OF_SAMPLES: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(("process_cpu_seconds", "io_read_bytes", "io_written_bytes"), operator.add),
    **dict.fromkeys(LEVELS, max),
}
_sampled, _UNSAMPLED = operator.attrgetter(*_OF_SAMPLES), (None,) * len(_OF_SAMPLES)
_PERCENTILE_NAMES = [f"pause_{name}_seconds" for name in PERCENTILES]

_SUMMED = {
    "cpu_seconds": "process_cpu_seconds",
    "read_bytes": "io_read_bytes",
    "written_bytes": "io_written_bytes",
}


def bucket_of(seconds: float) -> int:
    return math.ceil(
        math.log(seconds if seconds > SMALLEST_SECONDS else SMALLEST_SECONDS) * _PER_LOG
    )


def middle_of(bucket: int) -> float:
    return 2 * GAMMA**bucket / (GAMMA + 1)


def ranked(buckets: Buckets, ranks: Sequence[int], most: float) -> list[float]:
    """The values at ascending ranks, which count from 1."""
    total = sum(buckets.values())
    found: list[float] = []
    seen = 0
    for bucket in sorted(buckets):
        seen += buckets[bucket]
        while len(found) < len(ranks) and seen >= ranks[len(found)]:
            found.append(most if ranks[len(found)] == total else middle_of(bucket))
    return found


class Totals(Struct, array_like=True):
    load: Load = field(default_factory=Load)
    sketch: Buckets = {}
    pause_count: int | None = None
    full_count: int | None = None
    pause_total_seconds: float | None = None
    pause_min_seconds: float | None = None
    pause_max_seconds: float | None = None
    # Floats, so that no input can overflow the stored form. They are exact up to 9 PB.
    allocated_bytes: float | None = None
    promoted_bytes: float | None = None
    heap_after_max_bytes: int | None = None
    concurrent_cpu_seconds: float | None = None
    safepoint_count: int | None = None
    safepoint_total_seconds: float | None = None
    stall_count: int | None = None
    stall_seconds: float | None = None
    # From samples
    process_cpu_seconds: float | None = None
    io_read_bytes: float | None = None
    io_written_bytes: float | None = None
    heap_used_max_bytes: int | None = None
    heap_committed_max_bytes: int | None = None
    heap_limit_bytes: int | None = None
    heap_used_max_percent: float | None = None
    non_heap_used_max_bytes: int | None = None
    rss_max_bytes: int | None = None
    threads_max: int | None = None
    pool_used_max_bytes: dict[str, int] | None = None
    # From logs again. They come last, since stored totals are arrays.
    live_max_bytes: int | None = None
    live_count: int | None = None

    def cover(self, coverage: LogCoverage) -> None:
        """Turn unknown into 0 for whatever a log with this coverage would have shown."""
        if self.stall_count is None:
            self.stall_count, self.stall_seconds = 0, 0.0
        if coverage.pauses and self.pause_count is None:
            self.pause_count, self.full_count, self.pause_total_seconds = 0, 0, 0.0
        if coverage.concurrent and self.concurrent_cpu_seconds is None:
            self.concurrent_cpu_seconds = 0.0
        if coverage.safepoints and self.safepoint_count is None:
            self.safepoint_count, self.safepoint_total_seconds = 0, 0.0

    def count(self, event: Event) -> None:
        """Add all of an event but its load, which may belong to several windows."""
        seconds = event.duration_seconds
        if event.kind == "pause":
            self._count_pause(seconds, event.full)
        elif event.kind == "safepoint":
            self.safepoint_count = (self.safepoint_count or 0) + 1
            self.safepoint_total_seconds = (self.safepoint_total_seconds or 0.0) + seconds
        elif event.kind == "stall":
            self.stall_count = (self.stall_count or 0) + 1
            self.stall_seconds = (self.stall_seconds or 0.0) + seconds
        elif (cpu := event.concurrent_cpu_seconds) is not None:
            self.concurrent_cpu_seconds = (self.concurrent_cpu_seconds or 0.0) + cpu
        self.count_sizes(event)

    def count_sizes(self, event: Event) -> None:
        if event.allocated_bytes is not None:
            self.allocated_bytes = (self.allocated_bytes or 0.0) + event.allocated_bytes
        if event.promoted_bytes is not None:
            self.promoted_bytes = (self.promoted_bytes or 0.0) + event.promoted_bytes
        if (after := heap_after(event)) is not None and after >= (self.heap_after_max_bytes or 0):
            self.heap_after_max_bytes = after
        if event.live_bytes is not None:
            self._add_live(event.live_bytes, int((event.uptime_seconds or 0) >= START_UP_SECONDS))

    def _add_live(self, live_bytes: int, count: int) -> None:
        self.live_max_bytes = max(self.live_max_bytes or 0, live_bytes)
        self.live_count = (self.live_count or 0) + count

    def _count_pause(self, seconds: float, full: bool) -> None:
        self.pause_count = (self.pause_count or 0) + 1
        self.full_count = (self.full_count or 0) + full
        self.pause_total_seconds = (self.pause_total_seconds or 0.0) + seconds
        if not (self.pause_min_seconds or math.inf) <= seconds <= (self.pause_max_seconds or 0.0):
            self._widen(seconds, seconds)
        bucket = bucket_of(seconds)
        self.sketch[bucket] = self.sketch.get(bucket, 0) + 1

    def _widen(self, shortest: float, longest: float) -> None:
        if self.pause_min_seconds is None or shortest < self.pause_min_seconds:
            self.pause_min_seconds = shortest
        if self.pause_max_seconds is None or longest > self.pause_max_seconds:
            self.pause_max_seconds = longest

    def merge(self, other: "Totals") -> None:
        self.load.merge(other.load)
        for bucket, count in other.sketch.items():
            self.sketch[bucket] = self.sketch.get(bucket, 0) + count
        self._merge_pauses(other)
        self._merge_others(other)
        if other.live_max_bytes is not None:
            self._add_live(other.live_max_bytes, other.live_count or 0)
        if other.pool_used_max_bytes or _sampled(other) != _UNSAMPLED:
            self._merge_sampled(other)

    # These two are spelled out, since a loop over the names would be a tenth of a worker's time.
    def _merge_pauses(self, other: "Totals") -> None:
        if other.pause_count is not None:
            self.pause_count = (self.pause_count or 0) + other.pause_count
        if other.full_count is not None:
            self.full_count = (self.full_count or 0) + other.full_count
        if other.pause_total_seconds is not None:
            self.pause_total_seconds = (self.pause_total_seconds or 0.0) + other.pause_total_seconds
        if other.pause_min_seconds is not None and other.pause_max_seconds is not None:
            self._widen(other.pause_min_seconds, other.pause_max_seconds)

    def _merge_others(self, other: "Totals") -> None:
        if other.allocated_bytes is not None:
            self.allocated_bytes = (self.allocated_bytes or 0.0) + other.allocated_bytes
        if other.promoted_bytes is not None:
            self.promoted_bytes = (self.promoted_bytes or 0.0) + other.promoted_bytes
        after = other.heap_after_max_bytes
        if after is not None and after >= (self.heap_after_max_bytes or 0):
            self.heap_after_max_bytes = after
        if (cpu := other.concurrent_cpu_seconds) is not None:
            self.concurrent_cpu_seconds = (self.concurrent_cpu_seconds or 0.0) + cpu
        if other.safepoint_count is not None:
            self.safepoint_count = (self.safepoint_count or 0) + other.safepoint_count
        if (stopped := other.safepoint_total_seconds) is not None:
            self.safepoint_total_seconds = (self.safepoint_total_seconds or 0.0) + stopped
        if other.stall_count is not None:
            self.stall_count = (self.stall_count or 0) + other.stall_count
        if other.stall_seconds is not None:
            self.stall_seconds = (self.stall_seconds or 0.0) + other.stall_seconds

    def _merge_sampled(self, other: "Totals") -> None:
        for name, join in _OF_SAMPLES.items():
            ours, theirs = getattr(self, name), getattr(other, name)
            if theirs is not None:
                setattr(self, name, theirs if ours is None else join(ours, theirs))
        for name, size in (other.pool_used_max_bytes or {}).items():
            pools = self.pool_used_max_bytes = self.pool_used_max_bytes or {}
            if name in pools or len(pools) < MAX_POOLS:
                pools[name] = max(pools.get(name, 0), size)

    def statistics(self, source: Source = "log") -> dict[str, Any]:
        """The figures of a window, and of `analyze --json`."""
        return {
            "observed_seconds": round(self.load.observed_seconds, 9) or None,
            **{
                name: value if value is None else publish(value)
                for (name, publish), value in zip(_PUBLISHERS, _figures(self), strict=True)
            },
            **self._percentiles(),
            "pool_used_max_bytes": self.pool_used_max_bytes and dict(self.pool_used_max_bytes),
            **self.load.percentages(source),
        }

    def _percentiles(self) -> dict[str, float | None]:
        names, low, high = _PERCENTILE_NAMES, self.pause_min_seconds, self.pause_max_seconds
        if low is None or high is None:
            return dict.fromkeys(names)
        total = sum(self.sketch.values())
        nearest_ranks = [-(-total * per_mille // 1000) for per_mille in PERCENTILES.values()]
        values = ranked(self.sketch, nearest_ranks, high)
        return {n: round(min(max(v, low), high), 9) for n, v in zip(names, values, strict=True)}


def heap_after(event: Event) -> int | None:
    """The heap in use after a collection. Marks and remarks report a heap they didn't collect."""
    heap = event.heap
    if heap is None or heap.after_bytes is None:
        return None
    collected = event.full or event.kind == "cycle" or heap.after_bytes != heap.before_bytes
    return heap.after_bytes if collected else None


def _rounded(value: float) -> float:
    return round(float(value), 9)


def _whole(value: float) -> int:
    return int(value) if value < LARGEST_LONG else LARGEST_LONG


# The plain numbers.
FIGURES = tuple(name for name in Totals.__struct_fields__[2:] if name != "pool_used_max_bytes")
_figures = operator.attrgetter(*FIGURES)
_PUBLISHERS = [(n, _rounded if n.endswith(("_seconds", "_percent")) else _whole) for n in FIGURES]


def levels_of(sample: Sample, heap_limit_bytes: int | None) -> Totals:
    used = sample.heap_used_bytes
    # The record with -Xmx has a topic of its own, and may come after all those of the heap's use.
    is_of_heap = (
        sample.pools or sample.heap_max_bytes or (sample.process and sample.process.xmx_bytes)
    )
    limit = heap_limit_bytes if is_of_heap else None
    pools = {pool.name: pool.used_bytes for pool in sample.pools}
    pools |= {f"{pool.name} buffers": pool.used_bytes for pool in sample.buffer_pools}
    known = {name[:100]: size for name, size in list(pools.items())[:MAX_POOLS] if size is not None}
    return Totals(
        heap_used_max_bytes=used,
        heap_committed_max_bytes=sample.heap_committed_bytes,
        heap_limit_bytes=limit,
        heap_used_max_percent=100 * used / limit if used is not None and limit else None,
        non_heap_used_max_bytes=sample.non_heap_used_bytes,
        rss_max_bytes=sample.rss_bytes,
        threads_max=sample.live_threads,
        pool_used_max_bytes=known or None,
    )


# The time of concurrent cycles that do nearly all of a collector's work, and that nothing counts.
UNTIMED = math.nan


def hides_cycles(sample: Sample, are_timed: bool) -> bool:
    """Whether the collector does nearly all its work concurrently, and that time is not known."""
    names = {collector.name.split(" ")[0] for collector in sample.collectors}
    # To jstat, only ZGC has no counter of full collections. Its CGCT is the time of pauses.
    is_concurrent = bool(names & {"ZGC", "Shenandoah"}) or ("CGC" in names and "FGC" not in names)
    return is_concurrent and not are_timed


def sums_of(grown: Mapping[str, float], workers: int) -> Totals:
    totals = Totals(**{figure: grown.get(counter) for counter, figure in _SUMMED.items()})  # type: ignore[arg-type]
    if "pause_seconds" in grown and "pauses" in grown:
        totals.pause_total_seconds = grown["pause_seconds"]
        totals.pause_count = int(grown["pauses"])
        totals.full_count = int(grown["full_pauses"]) if "full_pauses" in grown else None
        # Only ZGC and Shenandoah count cycles. jstat's count for Shenandoah comes with no pauses.
        if "cycle_seconds" in grown:
            totals.concurrent_cpu_seconds = grown["cycle_seconds"] * workers
    return totals


def load_of(sums: Totals, seconds: float, cpus: float) -> Load:
    """The counters can't tell when in an interval the time was lost, so it is spread evenly."""
    if sums.pause_total_seconds is None or not seconds:
        return Load()
    lost, had = sums.pause_total_seconds * cpus, seconds * cpus
    concurrent = sums.concurrent_cpu_seconds
    if concurrent is not None and math.isnan(concurrent):
        return Load(seconds)  # its pauses alone would pass for a load near 0, and lower its app's
    return Load(seconds, lost, had, concurrent or 0.0, 0.0 if concurrent is None else had)


def merged(parts: Iterable[Totals]) -> Totals:
    whole = Totals()
    for part in parts:
        whole.merge(part)
    return whole
