"""The memory that JVMs used, run by run and then by env, app and role."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from msgspec import Struct

from pipeline.records.names import UNKNOWN, Names
from pipeline.records.sample import Sample
from pipeline.studies.live_heap import LiveHeap

Number = TypeVar("Number", int, float)


class Usage(Struct, kw_only=True):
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


class _Clocks(NamedTuple):
    wall: float
    paused: float | None
    cycling: float | None


@dataclass
class _Run:
    """Only extremes are kept, so neither order nor repeats matter."""

    names: Names
    live: LiveHeap = field(default_factory=LiveHeap)
    peaks: dict[str, int] = field(default_factory=dict)
    ends: list[_Clocks] = field(default_factory=list)  # the first and the last

    def add(self, sample: Sample) -> None:
        if self.names.app in (None, UNKNOWN):  # Spark tells its id late
            self.names = sample.names
        for name, n_bytes in _sizes(sample).items():
            if n_bytes is not None:
                self.peaks[name] = max(n_bytes, self.peaks.get(name, 0))
        if clocks := _clocks(sample):
            known = sorted([*self.ends, clocks], key=lambda end: end.wall)
            self.ends = [known[0], known[-1]]
        self.live.add(sample)

    @property
    def xmx(self) -> int | None:
        return self.peaks.get("xmx") or self.peaks.get("heap_max")

    @property
    def off_heap(self) -> int | None:
        """RSS less the heap is too low while heap pages are untouched, hence the JVM's own sum."""
        rss, heap = self.peaks.get("rss"), self.peaks.get("committed")
        at_peak = None if rss is None or heap is None else max(rss - heap, 0)
        return _highest([at_peak, self.peaks.get("beyond_heap"), self.peaks.get("non_heap")])

    @property
    def seconds(self) -> float | None:
        return self.ends[-1].wall - self.ends[0].wall if self.ends else None

    def percent(self, clock: str) -> float | None:
        if not self.seconds:
            return None
        first, last = (getattr(end, clock) for end in self.ends)
        return None if None in (first, last) else round(100 * (last - first) / self.seconds, 4)


def usages(samples: Iterable[Sample]) -> list[Usage]:
    runs: dict[str | None, _Run] = {}
    for sample in samples:
        if sample.kind in ("CpuAndMemory", "ProcessInfo", "jstat"):
            if sample.run not in runs:
                runs[sample.run] = _Run(sample.names)
            runs[sample.run].add(sample)
    groups: defaultdict[Names, list[_Run]] = defaultdict(list)
    for run in runs.values():
        if "heap" in run.peaks:
            groups[run.names.within("app_role")].append(run)
    found = (_usage(names, group) for names, group in groups.items())
    return sorted(found, key=lambda usage: (usage.env or "", usage.app or "", usage.role or ""))


def _usage(names: Names, runs: list[_Run]) -> Usage:
    lives = [live for run in runs if (live := run.live.peak())]
    live = max(lives, default=None)
    seconds = [run.seconds for run in runs if run.seconds is not None]
    return Usage(
        env=names.env,
        app=names.app,
        role=names.role,
        runs=len(runs),
        observed_seconds=round(sum(seconds), 3) if seconds else None,
        xmx_bytes=_highest(run.xmx for run in runs),
        xmx_differs=len({run.peaks["xmx"] for run in runs if "xmx" in run.peaks}) > 1,
        peak_heap_bytes=_highest(run.peaks["heap"] for run in runs),
        peak_live_bytes=live.n_bytes if live else None,
        live_is_upper_bound=live.upper_bound if live else None,
        peak_after_full_bytes=_highest(run.live.most_after_full() for run in runs),
        old_collections=sum(live.old_collections for live in lives),
        peak_rss_bytes=_highest(run.peaks.get("rss") for run in runs),
        peak_off_heap_bytes=_highest(run.off_heap for run in runs),
        pause_percent=_highest(run.percent("paused") for run in runs),
        cycle_percent=_highest(run.percent("cycling") for run in runs),
    )


def _sizes(sample: Sample) -> dict[str, int | None]:
    rss, committed = sample.rss_bytes, sample.heap_committed_bytes
    non_heap = sample.non_heap_committed_bytes
    direct = sum(pool.used_bytes or 0 for pool in sample.buffer_pools if pool.name == "direct")
    return {
        "xmx": sample.process.xmx_bytes if sample.process else None,
        "heap_max": sample.heap_max_bytes,
        "heap": sample.heap_used_bytes,
        "committed": committed,
        "rss": _highest([rss, sample.rss_peak_bytes]),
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
    return _Clocks(wall, sum(paused) if paused else None, sum(cycling) if cycling else None)


def _highest(values: Iterable[Number | None]) -> Number | None:
    return max((value for value in values if value is not None), default=None)
