"""The table: its rows, which of them an event goes to, and the closing rates and loads.

With `-v interval=N` there are interim tables too.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.dropins.replay import ReplayClock, is_part_of_cycle
from pipeline.model.event import Event, Usage
from pipeline.parsers.details import YOUNG_GENERATIONS
from pipeline.parsers.items import ACCUMULATED

GC = "GC(s)"
PAUSE_ROWS = ("gen0(s)", "gen0t(s)", "gen1i(s)", "gen1t(s)", "cmsIM(s)", "cmsRM(s)", "cmsRS(s)")
CONCURRENT_ROWS = ("cmsCM(s)", "cmsCP(s)", "cmsCS(s)", "cmsCR(s)")
SIZE_ROWS = (
    *("alloc(MB)", "promo(MB)", "used0(MB)", "used1(MB)", "used(MB)"),
    *("commit0(MB)", "commit1(MB)", "commit(MB)"),
)
# ParallelOld's phases, by their labels in lower case.
PHASE_ROWS = {
    "pre compact": "precomp(s)",
    "marking phase": "marking(s)",
    "par marking phase": "marking(s)",
    "par mark": "parmark(s)",
    "marking flush": "mark-f(s)",
    "summary phase": "summary(s)",
    "adjust roots": "adjroots(s)",
    "compact perm gen": "permgen(s)",
    "compaction phase": "compact(s)",
    "drain task setup": "drain_ts(s)",
    "draining task setup": "drain_ts(s)",
    "dense prefix task setup": "dpre_ts(s)",
    "steal task setup": "steal_ts(s)",
    "par compact": "parcomp(s)",
    "deferred updates": "deferred(s)",
    "post compact": "postcomp(s)",
}
ROWS = (
    *PAUSE_ROWS,
    GC,
    *CONCURRENT_ROWS,
    *SIZE_ROWS,
    "safept(s)",
    "apptime(s)",
    *dict.fromkeys(PHASE_ROWS.values()),
)

HEADER = f"{'what':11}  {'count':>7}  {'total':>13}  {'mean':>12}  {'max':>12}  {'stddev':>9}"

# The collectors with the two generations that the script was written for. A short log names none.
TWO_GENERATIONS = (None, "Serial", "Parallel", "CMS")

_CMS_PAUSES = {"Initial Mark": "cmsIM(s)", "Remark": "cmsRM(s)", "Resize Heap": "cmsRS(s)"}
_YOUNG_PAUSES = ("Young", "Concurrent Start", "Mixed")
# By a word of the phase's name. What is left frees or moves objects, as CMS's sweep does.
_CONCURRENT_PHASES = {
    "Preclean": "cmsCP(s)",
    "Reset": "cmsCR(s)",
    "Cleanup": "cmsCS(s)",
    "Mark": "cmsCM(s)",
    "Scan": "cmsCM(s)",
    "Cycle": "cmsCM(s)",
    "Collection": "cmsCM(s)",
}

MB = 1 << 20

_BytesByRow = dict[str, int | None]
_UNKNOWN = Usage()


@dataclass(slots=True)
class StatRow:
    """The script's arithmetic, step for step, since the last printed digit depends on it."""

    count: int = 0
    total: float = 0.0
    maximum: float = 0.0
    squares: float = 0.0

    def add(self, value: float, counted: bool = True) -> None:
        self.count += counted
        self.total += value
        self.squares += value * value
        if value > self.maximum:
            self.maximum = value

    @property
    def deviation(self) -> float:
        if self.count < 2:
            return 0.0
        variance = (self.squares - self.total * self.total / self.count) / (self.count - 1)
        return math.sqrt(max(variance, 0.0))


class StatTable(dict[str, StatRow]):
    def __init__(self) -> None:
        super().__init__((name, StatRow()) for name in ROWS)

    def lines(self) -> Iterator[str]:
        for name, row in self.items():
            if row.count:
                yield (
                    f"{name:11}  {row.count:7d}  {row.total:13.3f}  {row.total / row.count:12.5f}"
                    f"  {row.maximum:12.3f}  {row.deviation:9.4f}"
                )


@dataclass
class IntervalTables:
    seconds: float
    table: StatTable = field(default_factory=StatTable)
    _began_at: float | None = None
    _saw_remark: bool = False
    # The script titles its first block, and again the first one to follow a remark.
    _titled_after_remark: bool | None = None

    def block_if_due(self, clock: ReplayClock, line: int) -> Iterator[str]:
        if self._began_at is None:
            self._began_at = clock.now
        if clock.now - self._began_at <= self.seconds:
            return
        yield from self._title()
        number = int(clock.elapsed / self.seconds)
        yield f"interval={number}, time={clock.now:5.3f} secs, line={line}"
        yield from self.table.lines()
        self.table, self._began_at = StatTable(), clock.now

    def _title(self) -> Iterator[str]:
        self._saw_remark |= self.table["cmsRM(s)"].count > 0
        if self._titled_after_remark != self._saw_remark:
            self._titled_after_remark = self._saw_remark
            yield f"Incremental statistics at {self.seconds:.10g} second intervals"
            yield HEADER


def summary(
    table: StatTable, elapsed: float, cpus: float, accumulated: Mapping[str, float]
) -> Iterator[str]:
    yield ""
    yield HEADER
    yield from table.lines()
    if elapsed:
        yield ""
        yield from _rates_and_loads(table, elapsed, cpus)
    if accumulated:
        yield from _accumulated_times(table, accumulated)


def _rates_and_loads(table: StatTable, elapsed: float, cpus: float) -> Iterator[str]:
    cpu, sequential = elapsed * cpus, table[GC].total * cpus
    concurrent = sum(table[row].total for row in CONCURRENT_ROWS)
    allocated, promoted = table["alloc(MB)"].total, table["promo(MB)"].total
    yield _rate("alloc/elapsed_time", allocated, elapsed)
    yield _rate("alloc/tot_cpu_time", allocated, cpu)
    yield _rate("alloc/mut_cpu_time", allocated, cpu - sequential - concurrent)
    yield _rate("promo/elapsed_time", promoted, elapsed)
    yield _rate("promo/gc0_time", promoted, table["gen0t(s)"].total)
    yield _load("gc_seq_load", sequential, cpu)
    yield _load("gc_conc_load", concurrent, cpu)
    yield _load("gc_tot_load", sequential + concurrent, cpu)


def _rate(name: str, megabytes: float, seconds: float) -> str:
    rate = megabytes / seconds if seconds else 0.0
    return f"{name:21} = {megabytes:10.3f} MB / {seconds:10.3f} s  = {rate:7.3f} MB/s"


def _load(name: str, lost: float, available: float) -> str:
    load = lost * 100 / available if available else 0.0
    return f"{name:21} = {lost:10.3f} s  / {available:10.3f} s  = {load:7.3f}%"


def _accumulated_times(table: StatTable, accumulated: Mapping[str, float]) -> Iterator[str]:
    """The JVM's own totals, and by how much the log's pauses exceed them."""
    young, old = (accumulated.get(name, 0.0) for name in ACCUMULATED)
    logged_young = table["gen0(s)"].total or table["gen0t(s)"].total  # Parallel has no inner time
    yield _pair("Accum", young, old)
    yield _pair("Delta", logged_young - young, table["gen1t(s)"].total - old)


def _pair(name: str, young: float, old: float) -> str:
    return f"{name}\t{young:7.3f}\t\t\t{old:7.3f}\t\t\t{young + old:7.3f}"


class RowValue(NamedTuple):
    row: str
    value: float
    is_pause: bool = False  # so GC(s) takes it too
    is_counted: bool = True  # in GC(s), where a cycle of CMS counts once, at its initial mark
    is_inner: bool = False  # a generation's own share of a pause


def pause_times(pause: Event, row: str) -> Iterator[RowValue]:
    phases = pause.phase_seconds or {}
    for name, seconds in phases.items():
        if row == "gen0t(s)" and name in YOUNG_GENERATIONS:
            yield RowValue("gen0(s)", seconds, is_inner=True)
        elif name == "Train":
            yield RowValue("gen1i(s)", seconds, is_inner=True)
        elif name.lower() in PHASE_ROWS:
            yield RowValue(PHASE_ROWS[name.lower()], seconds)
    is_remark = row == "cmsRM(s)" and pause.collector == "CMS"
    yield RowValue(row, pause.duration_seconds, is_pause=True, is_counted=not is_remark)


def concurrent_time(event: Event) -> Iterator[RowValue]:
    """CPU time. A phase that only wraps others has none, and is no sample."""
    seconds = event.concurrent_cpu_seconds
    if seconds or (seconds is not None and event.collector == "CMS"):
        rows = (row for word, row in _CONCURRENT_PHASES.items() if word in event.name)
        yield RowValue(next(rows, "cmsCS(s)"), seconds)


def is_cms_mark(pause: Event) -> bool:
    return pause.collector == "CMS" and pause.name in ("Initial Mark", "Remark", "Mark")


def pause_row(pause: Event, unified: bool) -> str:
    if is_cms_mark(pause) and not (unified or pause.old):
        return "gen1t(s)"  # `[GC a(c)` stays where it was before its cause told which mark it is
    if pause.collector in ("CMS", "EVM") and pause.name in _CMS_PAUSES:
        return _CMS_PAUSES[pause.name]
    if pause.full or not (pause.name in _YOUNG_PAUSES or pause.generation == "young"):
        return "gen1t(s)"
    has_details = pause.young and pause.heap
    return "gen0t(s)" if has_details or pause.collector not in TWO_GENERATIONS else "gen0(s)"


@dataclass
class SizeRows:
    """The script's rules for the collectors that it knew, and our own figures for the others."""

    left_bytes: int = 0  # by the last collection that counted allocation
    allocated_bytes: int = 0  # by our own measure
    skipped: bool = False  # whether the script's rules passed over some of that

    def samples(self, event: Event) -> list[RowValue]:
        figures = {row: size for row, size in self._bytes_by_row(event).items() if size is not None}
        if "alloc" in figures:
            self.allocated_bytes += event.allocated_bytes or 0
        else:
            self.skip(event)
        return [RowValue(f"{row}(MB)", size / MB) for row, size in figures.items()]

    def skip(self, event: Event) -> None:
        self.allocated_bytes += event.allocated_bytes or 0
        self.skipped |= bool(event.allocated_bytes)

    def _bytes_by_row(self, event: Event) -> _BytesByRow:
        if event.collector == "EVM" and event.name != "Young":
            return {}
        if event.collector not in (*TWO_GENERATIONS, "JRockit"):
            return _as_measured(event)
        if is_cms_mark(event) and "Scavenge" not in (event.phase_seconds or ()):
            return {}
        if event.full and event.old:
            return _of_old_collection(event, event.old)
        if event.young:
            return self._of_scavenge(event, event.young)
        if not (heap := event.heap):
            return {}
        amounts = {"alloc": self._allocated(heap), "promo": event.promoted_bytes}
        return amounts | {"used": heap.before_bytes, "commit": heap.capacity_bytes}

    def _of_scavenge(self, event: Event, young: Usage) -> _BytesByRow:
        heap, old = event.heap or _UNKNOWN, event.old or _UNKNOWN
        # A step of Train follows the scavenge, and frees some of what it promoted.
        scavenged = old.after_bytes if event.old_peak_bytes is None else event.old_peak_bytes
        return {
            "alloc": self._allocated(young),
            "promo": _less(scavenged, old.before_bytes),
            "used0": young.before_bytes,
            "used": heap.before_bytes,
            "commit0": young.capacity_bytes,
            "commit1": old.capacity_bytes,
            "commit": heap.capacity_bytes,
        }

    def _allocated(self, space: Usage) -> int | None:
        left, self.left_bytes = self.left_bytes, space.after_bytes or 0
        return _less(space.before_bytes, left)


def _of_old_collection(event: Event, old: Usage) -> _BytesByRow:
    steps = (event.phase_seconds or {}).keys()
    young_alone = steps and steps <= YOUNG_GENERATIONS.keys() and event.old_peak_bytes is None
    is_numbered = event.collector is None
    if young_alone or is_numbered or "Train MSC" in steps:
        return {}
    return {
        "used1": old.before_bytes if event.old_peak_bytes is None else event.old_peak_bytes,
        "used": (event.heap or _UNKNOWN).before_bytes,
    }


def _as_measured(event: Event) -> _BytesByRow:
    amounts = {"alloc": event.allocated_bytes, "promo": event.promoted_bytes}
    heap, young, old = event.heap or _UNKNOWN, event.young or _UNKNOWN, event.old or _UNKNOWN
    if is_part_of_cycle(event):  # ZGC gives the use again when the whole cycle ends
        return amounts | {"commit": heap.capacity_bytes}
    return amounts | {
        "used0": None if event.full else young.before_bytes,
        "used1": old.before_bytes if event.full else None,
        "used": heap.before_bytes,
        "commit0": young.capacity_bytes,
        "commit1": _less(heap.capacity_bytes, young.capacity_bytes),
        "commit": heap.capacity_bytes,
    }


def _less(size: int | None, other: int | None) -> int | None:
    return None if size is None or other is None else size - other
