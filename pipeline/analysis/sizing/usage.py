"""The memory that JVMs used, run by run and then by env, app and role."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct

from pipeline.analysis.sizing.peak_rates import LEAST_OF_AN_HOUR_SECONDS, highest
from pipeline.analysis.statistics.totals import hides_cycles
from pipeline.model.labels import UNKNOWN, Labels, run_key
from pipeline.model.sample import Collector, Sample
from pipeline.model.units import HOUR_SECONDS

MAX_RANGES = 512
MAX_FULL_COLLECTIONS = 4096
# One sample may lie anywhere on a tooth. The lowest of several lies near its foot.
SAMPLES_PER_TROUGH = 5
# G1's mixed collections have no counter of their own, and show only as a fall to this share.
FALL = 0.9
# Past this multiple of any level that was ever collected, nothing shows how much is garbage.
UNTRIED = 1.25
ENOUGH_OLD_COLLECTIONS = 3

LEAK = "memory-leak"
HIGH_LOAD = "high-gc-load"
# The findings that forbid a smaller heap, and the seconds that each must last. A mean hides busy
# minutes, but a busy start is no sign of a small heap.
TROUBLES = {LEAK: 0, "heap-exhausted": 0, "out-of-memory": 0, HIGH_LOAD: 600}


class LiveSetPeak(NamedTuple):
    n_bytes: int
    upper_bound: bool
    old_collections: int  # that were seen


class _OldGenRange(NamedTuple):
    """The old generation's levels between two collections."""

    low: int
    high: int
    samples: int
    old_count: int

    def joined(self, other: "_OldGenRange") -> "_OldGenRange":
        return _OldGenRange(
            min(self.low, other.low),
            max(self.high, other.high),
            self.samples + other.samples,
            max(self.old_count, other.old_count),
        )


@dataclass
class _AfterFull:
    """The old generation's level in the first sample after each full collection.

    These are never merged, as ranges are: one short peak is enough to run out of memory.
    """

    # By the count of full collections: the count of all collections, and the level.
    _firsts: dict[int, tuple[int, int]] = field(default_factory=dict)
    _highest: int = 0

    def add(self, fulls: int, collections: int, level: int) -> None:
        self._highest = max(self._highest, level)
        if not self._overflowed:
            first = collections, level
            self._firsts[fulls] = min(first, self._firsts.get(fulls, first))

    def most(self) -> int | None:
        """The most that may have survived one."""
        return self._highest if self._overflowed else max(self._levels()[1:], default=None)

    def held(self) -> int:
        """The highest level that stood both before and after one."""
        return 0 if self._overflowed else max(map(min, pairwise(self._levels())), default=0)

    @property
    def _overflowed(self) -> bool:
        return len(self._firsts) > MAX_FULL_COLLECTIONS

    def _levels(self) -> list[int]:
        return [level for _, (_, level) in sorted(self._firsts.items())]


@dataclass
class SampledLiveSet:
    """The peak of one run's live set, from samples that fall anywhere on the sawtooth.

    Samples have no events, so `LiveSetEstimator` can't read them. The count of collections
    orders them, so they may come in any order.
    """

    _ranges: dict[int, _OldGenRange] = field(default_factory=dict)
    _halvings: int = 0
    _most_kept: int = 0
    after_full: _AfterFull = field(default_factory=_AfterFull)

    def add(self, sample: Sample) -> None:
        used = [(pool, pool.used_bytes) for pool in sample.pools if pool.used_bytes is not None]
        old = [n for pool, n in used if pool.heap and not pool.is_young]
        if not old:
            return
        collections = sum(c.count or 0 for c in sample.collectors)
        old_count = sum(c.count or 0 for c in sample.collectors if _collects_old(c))
        fulls = sum(c.count or 0 for c in sample.collectors if _collects_all(c))
        self.after_full.add(fulls, collections, sum(old))
        # Until the first collection, whatever is in Eden may be live.
        kept = sum(n for pool, n in used if pool.heap and not (collections and "Eden" in pool.name))
        self._most_kept = max(self._most_kept, kept)
        self._put(collections >> self._halvings, _OldGenRange(sum(old), sum(old), 1, old_count))
        while len(self._ranges) > MAX_RANGES:
            finer, self._ranges = self._ranges, {}
            self._halvings += 1
            for key, levels in finer.items():
                self._put(key >> 1, levels)

    def peak(self) -> LiveSetPeak | None:
        if not self._ranges:
            return None
        teeth = self._teeth()
        collected = teeth[1:]
        if not collected or teeth[-1].high > UNTRIED * max(tooth.high for tooth in teeth[:-1]):
            return LiveSetPeak(self._most_kept, True, len(collected))
        n_bytes = max(_highest_trough(collected), self.after_full.held())
        return LiveSetPeak(n_bytes, False, len(collected))

    def _put(self, key: int, levels: _OldGenRange) -> None:
        known = self._ranges.get(key)
        self._ranges[key] = known.joined(levels) if known else levels

    def _teeth(self) -> list[_OldGenRange]:
        """The ranges, joined from one old collection to the next."""
        teeth: list[_OldGenRange] = []
        before = None
        for _, levels in sorted(self._ranges.items()):
            if not before or levels.old_count > before.old_count or levels.low < FALL * before.high:
                teeth.append(levels)
            else:
                teeth[-1] = teeth[-1].joined(levels)
            before = levels
        return teeth


def _highest_trough(teeth: list[_OldGenRange]) -> int:
    troughs = []
    for first, span in enumerate(teeth):
        for tooth in teeth[first + 1 : first + SAMPLES_PER_TROUGH]:
            if span.samples < SAMPLES_PER_TROUGH:
                span = span.joined(tooth)
        if span.samples >= SAMPLES_PER_TROUGH:
            troughs.append(span.low)
    # With too few samples for one trough, too high is the safer mistake.
    return max(troughs or (tooth.low for tooth in teeth))


def _collects_old(collector: Collector) -> bool:
    return "Minor" not in collector.name if collector.kind == "cycle" else _collects_all(collector)


def _collects_all(collector: Collector) -> bool:
    """CMS's cycles count too, as its full collections can't be told from them."""
    may_be_cms = collector.kind != "cycle" and collector.name in ("ConcurrentMarkSweep", "FGC")
    return collector.kind == "full" or may_be_cms


class MemoryUsage(Struct, kw_only=True):
    """Each size and percentage is the highest of any run."""

    env: str | None
    app: str | None
    role: str | None
    runs: int
    observed_seconds: float | None
    xmx_bytes: int | None
    xmx_differs: bool
    peak_heap_bytes: int | None
    peak_live_bytes: int | None
    live_is_upper_bound: bool | None
    peak_after_full_bytes: int | None
    old_collections: int
    peak_rss_bytes: int | None
    peak_off_heap_bytes: int | None
    pause_percent: float | None
    cycle_percent: float | None
    source: Literal["log", "samples"] = "samples"
    # Only logs tell these.
    concurrent_cpu_percent: float | None = None
    stall_count: int | None = None
    allocated_bytes_per_second: float | None = None
    gc_seconds_per_pause: float | None = None
    xms_bytes: int | None = None  # these two where the latest run's flags are known, and set them
    xmn_bytes: int | None = None
    log: str | None = None  # the file, where no app is named
    troubles: list[str] = []  # the codes of its findings, among TROUBLES

    @property
    def labels(self) -> Labels:
        return Labels(self.env, self.app, self.role)


class _Clocks(NamedTuple):
    wall: float
    paused: float | None
    cycling: float | None


@dataclass
class _RunUsage:
    """Only extremes are kept, so neither order nor repeats matter."""

    labels: Labels
    live: SampledLiveSet = field(default_factory=SampledLiveSet)
    peaks: dict[str, int] = field(default_factory=dict)
    hours: dict[float, tuple[_Clocks, _Clocks]] = field(default_factory=dict)  # first and last

    def add(self, sample: Sample) -> None:
        if self.labels.app in (None, UNKNOWN):  # Spark tells its id late
            self.labels = sample.labels
        for name, n_bytes in _sizes(sample).items():
            if n_bytes is not None:
                self.peaks[name] = max(n_bytes, self.peaks.get(name, 0))
        if clocks := _clocks(sample):
            hour = clocks.wall // HOUR_SECONDS
            known = sorted([*self.hours.get(hour, ()), clocks], key=lambda end: end.wall)
            self.hours[hour] = known[0], known[-1]
        self.live.add(sample)

    @property
    def xmx(self) -> int | None:
        return self.peaks.get("xmx") or self.peaks.get("heap_max")

    @property
    def off_heap(self) -> int | None:
        """RSS less the heap is too low while heap pages are untouched, hence the JVM's own sum."""
        rss, heap = self.peaks.get("rss"), self.peaks.get("committed")
        at_peak = None if rss is None or heap is None else max(rss - heap, 0)
        return highest([at_peak, self.peaks.get("beyond_heap"), self.peaks.get("non_heap")])

    @property
    def _ends(self) -> tuple[_Clocks, _Clocks]:
        return self.hours[min(self.hours)][0], self.hours[max(self.hours)][1]

    @property
    def seconds(self) -> float | None:
        return self._ends[1].wall - self._ends[0].wall if self.hours else None

    def percent(self, clock: str) -> float | None:
        """Of its busiest hour."""
        if not self.seconds:
            return None
        hours = (
            h for h in self.hours.values() if h[1].wall - h[0].wall >= LEAST_OF_AN_HOUR_SECONDS
        )
        return highest(_percent(clock, *ends) for ends in (self._ends, *hours))


def _percent(clock: str, first: _Clocks, last: _Clocks) -> float | None:
    before, after = getattr(first, clock), getattr(last, clock)
    if None in (before, after):
        return None
    return float(round(100 * (after - before) / (last.wall - first.wall), 4))


def usages(
    samples: Iterable[Sample], admits: Callable[[Sample], bool] = lambda _: True
) -> list[MemoryUsage]:
    runs: dict[object, _RunUsage] = {}
    for sample in samples:
        # A run tells its -Xmx once, maybe before the period and before it knows its app.
        is_chosen = sample.process or admits(sample)
        if is_chosen and sample.kind in ("CpuAndMemory", "ProcessInfo", "jstat"):
            if (key := run_key(sample.run, sample.source, sample.labels)) not in runs:
                runs[key] = _RunUsage(sample.labels)
            runs[key].add(sample)
    groups: defaultdict[Labels, list[_RunUsage]] = defaultdict(list)
    for run in runs.values():
        if "heap" in run.peaks:
            groups[run.labels.within("app_role")].append(run)
    return in_order(_usage(labels, group) for labels, group in groups.items())


def in_order(found: Iterable[MemoryUsage]) -> list[MemoryUsage]:
    return sorted(found, key=lambda usage: (usage.env or "", usage.app or "", usage.role or ""))


def _usage(labels: Labels, runs: list[_RunUsage]) -> MemoryUsage:
    lives = [live for run in runs if (live := run.live.peak())]
    live = max(lives, default=None)
    seconds = [run.seconds for run in runs if run.seconds is not None]
    return MemoryUsage(
        env=labels.env,
        app=labels.app,
        role=labels.role,
        runs=len(runs),
        observed_seconds=round(sum(seconds), 3) if seconds else None,
        xmx_bytes=highest(run.xmx for run in runs),
        xmx_differs=len({run.peaks["xmx"] for run in runs if "xmx" in run.peaks}) > 1,
        peak_heap_bytes=highest(run.peaks["heap"] for run in runs),
        peak_live_bytes=live.n_bytes if live else None,
        live_is_upper_bound=live.upper_bound if live else None,
        peak_after_full_bytes=highest(run.live.after_full.most() for run in runs),
        old_collections=sum(live.old_collections for live in lives),
        peak_rss_bytes=highest(run.peaks.get("rss") for run in runs),
        peak_off_heap_bytes=highest(run.off_heap for run in runs),
        pause_percent=highest(run.percent("paused") for run in runs),
        cycle_percent=highest(run.percent("cycling") for run in runs),
    )


def _sizes(sample: Sample) -> dict[str, int | None]:
    # ZGC with no generations maps its heap three times, and RSS counts each.
    is_inflated = any(c.name in ("ZGC", "ZGC Cycles") for c in sample.collectors)
    rss, peak = (None, None) if is_inflated else (sample.rss_bytes, sample.rss_peak_bytes)
    committed = sample.heap_committed_bytes
    non_heap = sample.non_heap_committed_bytes
    direct = sum(pool.used_bytes or 0 for pool in sample.buffer_pools if pool.name == "direct")
    return {
        "xmx": sample.process.xmx_bytes if sample.process else None,
        "heap_max": sample.heap_max_bytes,
        "heap": sample.heap_used_bytes,
        "committed": committed,
        "rss": highest([rss, peak]),
        "beyond_heap": None if rss is None or committed is None else rss - committed,
        "non_heap": None if non_heap is None else non_heap + direct,
    }


def _clocks(sample: Sample) -> _Clocks | None:
    wall = sample.uptime_seconds
    if wall is None and sample.time:
        wall = sample.time.timestamp()
    if wall is None or sample.heap_used_bytes is None:
        return None
    timed = [(c.kind, c.seconds) for c in sample.collectors if c.seconds is not None]
    paused = [seconds for kind, seconds in timed if kind != "cycle"]
    cycling = [seconds for kind, seconds in timed if kind == "cycle"]
    is_known = paused and not hides_cycles(sample, bool(cycling))
    return _Clocks(wall, sum(paused) if is_known else None, sum(cycling) if cycling else None)
