"""What is kept of one JVM's events and samples to draw them, however many there are."""

import math
from collections import Counter, defaultdict

from pipeline.analysis.diagnosis.live_set import LiveSetEstimator
from pipeline.analysis.statistics.totals import heap_after
from pipeline.files.details import Ages, Causes
from pipeline.ingest.observed import ObservedTime
from pipeline.model.event import COLLECTING_KINDS, Event
from pipeline.model.sample import Sample
from pipeline.views.html.charts import Axis, Clock
from pipeline.views.html.downsampling import MAX_POINTS, Downsampled, Point, Rate, troughs
from pipeline.views.html.events import KEPT_EVENTS, EventKey, LongestEvents

MAX_NAMES = 12  # in one chart
MAX_RUNS = 100  # of one JVM, whose events may come interleaved
LIVE_SET_SLICES = 24
BINS_PER_DECADE = 8
SHORTEST_SECONDS = 1e-6
LEAST_SHARE = 1 / 16


class NamedSeries(dict[str, Downsampled]):
    """The series of one chart. Names come from logs, so their number is capped."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def add(self, name: str, time: float, value: float | None, key: EventKey | None = None) -> None:
        if value is None:
            return
        if (series := self.get(name)) is None:
            if len(self) >= MAX_NAMES and name != "Full":
                name = "Other"
            series = self.get(name) or self.setdefault(name, Downsampled(self._limit))
        series.add(time, value, key)

    def thin(self, limit: int) -> None:
        self._limit = limit
        for series in self.values():
            series.thin(limit)


class _RunState:
    """How far one run has come. No rate reaches back across a restart or a missing file."""

    def __init__(self) -> None:
        self.observed = ObservedTime()
        self.live_set = LiveSetEstimator()
        self.measured: float | None = None  # when the heap's size was last told
        self.scavenged: float | None = None  # and the old generation's

    def forget_before_gap(self, time: float) -> None:
        self.measured, self.scavenged = (
            None if since is None or self.observed.has_gap_between(since, time) else since
            for since in (self.measured, self.scavenged)
        )


class Series:
    def __init__(self, clock: Clock, share: float = 1.0) -> None:
        self.clock = clock
        self.first, self.last = math.inf, -math.inf
        self.charts: dict[str, NamedSeries] = defaultdict(lambda: NamedSeries(self._limit))
        self.rates: dict[str, Rate] = defaultdict(Rate)
        self.causes = Causes()
        self.ages = Ages()
        self.pause_bins: Counter[int] = Counter()
        self.longest = LongestEvents()
        self.longest_pause: float | None = None
        self.collections = 0
        self._live_set = Downsampled()
        self._runs: dict[str | None, _RunState] = {}
        self.thin(share)

    @property
    def is_empty(self) -> bool:
        return self.first > self.last

    def axis(self) -> Axis:
        origin, span = (0.0, 0.0) if self.is_empty else (self.first, self.last - self.first)
        return Axis(self.clock, origin, span)

    def thin(self, share: float) -> None:
        """From now on, keep only this share of the usual number of points and events."""
        self.share, self._limit = share, int(MAX_POINTS * max(share, LEAST_SHARE))
        self.longest.thin(int(KEPT_EVENTS * share))
        self._live_set.thin(self._limit)
        for chart in self.charts.values():
            chart.thin(self._limit)

    def add_event(
        self, event: Event, time: float, cpus: float | None, unbroken: bool = True
    ) -> None:
        """`time` is that of the event's end. `unbroken`: no input is missing right before it."""
        timed = self.clock != "order"
        self._reach(start := time - event.duration_seconds * timed, time)
        self._add_duration(event, start)
        if event.kind not in COLLECTING_KINDS:
            return
        self._add_sizes(event, time)
        progress = self._progress(event.run)
        if (point := progress.live_set.see(event, event.collector, time)) and point.whole:
            self._live_set.add(point.clock, point.used_bytes, None)
        if timed:
            self._add_load(event, time, cpus, progress.observed, unbroken)
            self._add_flow(event, time, progress)

    def add_sample(
        self, sample: Sample, time: float, workers: int | None, cpus: float | None
    ) -> None:
        self._reach(time, time)
        heap, process = self.charts["heap"], self.charts["process"]
        heap.add("Used", time, sample.heap_used_bytes)
        heap.add("Committed", time, sample.heap_committed_bytes)
        process.add("Resident", time, sample.rss_bytes)
        process.add("Non-heap", time, sample.non_heap_used_bytes)
        self.charts["threads"].add("Live", time, sample.live_threads)
        for pool in sample.pools:
            self.charts["pools" if pool.heap else "process"].add(pool.name, time, pool.used_bytes)
        for buffers in sample.buffer_pools:
            process.add(f"{buffers.name} buffers", time, buffers.used_bytes)
        if (rates := sample.rates) and self.clock != "order":
            cycles, seconds = rates.cycle_seconds_per_second, rates.interval_seconds
            concurrent = (
                cycles * workers / cpus if cycles is not None and workers and cpus else None
            )
            self.collections += rates.pause_seconds_per_second is not None
            for name, rate in (
                ("pauses", rates.pause_seconds_per_second),
                ("concurrent", concurrent),
                ("cpu", rates.cpu_seconds_per_second),
            ):
                if rate is not None:
                    self._add_rate(name, time, seconds, rate * seconds)

    def live_set(self) -> list[Point]:
        return troughs(self._live_set.points(), LIVE_SET_SLICES)

    def count(self) -> int:
        """Of the series that are downsampled."""
        return sum(map(len, self.charts.values()))

    def _reach(self, start: float, end: float) -> None:
        self.first, self.last = min(self.first, start), max(self.last, end)

    def _progress(self, run: str | None) -> _RunState:
        if run not in self._runs:
            if len(self._runs) >= MAX_RUNS:
                del self._runs[next(iter(self._runs))]
            self._runs[run] = _RunState()
        return self._runs[run]

    def _add_duration(self, event: Event, start: float) -> None:
        chart, seconds, key = self.charts[event.kind], event.duration_seconds, EventKey.of(event)
        self.longest.add(event)
        if event.kind == "safepoint":
            chart.add("Stopped", start, seconds, key)
            chart.add("Time to safepoint", start, event.time_to_safepoint_seconds, key)
            return
        chart.add("Full" if event.full else event.name, start, seconds, key)
        if event.kind == "pause":
            self.causes.add(event)
            decades = math.log10(max(seconds, SHORTEST_SECONDS))
            self.pause_bins[math.floor(decades * BINS_PER_DECADE)] += 1
            self.longest_pause = max(self.longest_pause or 0.0, seconds)

    def _add_sizes(self, event: Event, time: float) -> None:
        after = heap_after(event)
        if event.heap and after is not None:
            self.collections += 1
            heap = self.charts["heap"]
            heap.add("Capacity", time, event.heap.capacity_bytes)
            heap.add("Before GC", time, event.heap.before_bytes)
            heap.add("After GC", time, after)
        generations = self.charts["generations"]
        if event.young and after is not None:  # a mark finds it at any level
            generations.add("Young, before", time, event.young.before_bytes)
            generations.add("Young, after", time, event.young.after_bytes)
        if event.old:
            generations.add("Old, after", time, event.old.after_bytes)
        if event.humongous:
            generations.add("Humongous, after", time, event.humongous.after_bytes)
        if event.metaspace:
            self.charts["metaspace"].add("Used", time, event.metaspace.after_bytes)
        if event.tenuring:
            self.ages.add(event.tenuring)
            self.charts["threshold"].add("Threshold", time, event.tenuring.threshold)

    def _add_load(
        self, event: Event, time: float, cpus: float | None, observed: ObservedTime, unbroken: bool
    ) -> None:
        pauses, concurrent = self.rates["pauses"], self.rates["concurrent"]
        seconds = event.duration_seconds
        spans = observed.add(time, seconds, event.gc_id, unbroken)
        # The first collection covers nothing yet, but must give both rates the same slices.
        for span in [(time - seconds, 0.0)] if observed.is_single else spans:
            pauses.cover(*span)
            if cpus:
                concurrent.cover(*span)
        if event.kind == "pause":
            pauses.add(time, seconds, seconds)
        elif event.concurrent_cpu_seconds and cpus:
            concurrent.add(time, seconds, event.concurrent_cpu_seconds / cpus)

    def _add_flow(self, event: Event, time: float, progress: _RunState) -> None:
        if progress.observed.gaps:
            progress.forget_before_gap(time)
        if event.allocated_bytes is not None or (event.heap and progress.measured is None):
            self._add_since("allocated", progress.measured, time, event.allocated_bytes)
            progress.measured = time
        if event.promoted_bytes is not None:
            self._add_since("promoted", progress.scavenged, time, event.promoted_bytes)
            progress.scavenged = time

    def _add_since(self, name: str, since: float | None, time: float, amount: int | None) -> None:
        if since is not None and amount is not None:
            self._add_rate(name, time, max(time - since, 0.0), amount)

    def _add_rate(self, name: str, end: float, seconds: float, amount: float) -> None:
        self.rates[name].cover(end, seconds)
        self.rates[name].add(end, seconds, amount)
