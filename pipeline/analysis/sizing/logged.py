"""The memory that JVMs used, as their GC logs show it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, field

from pipeline.analysis.sizing.peak_rates import PeakRates, highest
from pipeline.analysis.sizing.usage import (
    ENOUGH_OLD_COLLECTIONS,
    UNTRIED,
    LiveSetPeak,
    MemoryUsage,
    in_order,
)
from pipeline.analysis.statistics.load import LEAST_OBSERVED_SECONDS, Load, LogCoverage
from pipeline.analysis.statistics.totals import Totals, merged
from pipeline.analysis.statistics.windows import totals_of
from pipeline.model.event import Event
from pipeline.model.jvm import Jvm
from pipeline.model.labels import Labels
from pipeline.model.units import HOUR_SECONDS
from pipeline.model.window import Window
from pipeline.parsers.flags import size_flag


class LoggedJvm(NamedTuple):
    labels: Labels
    run: Jvm | None  # its latest
    spans: Sequence[Totals]  # of successive stretches of time
    peak: PeakRates
    was_resized: bool = False  # an earlier run among the spans had another -Xmx


class SizingTotals(Struct, array_like=True):
    """The totals that sizing reads of a run: up to its last live set, and since."""

    tried: Totals = field(default_factory=Totals)
    since: Totals = field(default_factory=lambda: Totals(stall_count=0))
    # The latest hour. Its load joins the totals when it is over.
    hour: float = 0.0
    hour_load: Load = field(default_factory=Load)
    hour_allocated_bytes: float | None = None
    earlier_peak: PeakRates = PeakRates()

    def add(
        self, event: Event, time: float, observed_seconds: float, coverage: LogCoverage
    ) -> None:
        """Not `Totals.count`, since a sketch would grow in the state of every run."""
        if (hour := time // HOUR_SECONDS) != self.hour:
            self._begin(hour)
        self.hour_load.observe(observed_seconds, coverage)
        self.hour_load.add_loss(event, 1.0, coverage)
        if event.allocated_bytes is not None:
            self.hour_allocated_bytes = (self.hour_allocated_bytes or 0.0) + event.allocated_bytes
        since = self.since
        if event.kind == "pause":
            since.pause_count = (since.pause_count or 0) + 1
        elif event.kind == "stall":
            since.stall_count = (since.stall_count or 0) + 1
        since.count_sizes(event)
        if since.live_count:
            self.tried.merge(since)
            self.since = Totals()

    def as_jvm(self, labels: Labels, run: Jvm | None) -> LoggedJvm:
        return LoggedJvm(labels, run, (self.tried, self.since, Totals(self.hour_load)), self._peak)

    @property
    def _peak(self) -> PeakRates:
        return self.earlier_peak.with_hour(self.hour_load, self.hour_allocated_bytes)

    def _begin(self, hour: float) -> None:
        self.earlier_peak = self._peak
        self.since.load.merge(self.hour_load)
        self.hour, self.hour_load, self.hour_allocated_bytes = hour, Load(), None


def logged_jvms(windows: Iterable[Window], runs: Iterable[Jvm]) -> list[LoggedJvm]:
    """From the sinks' records. The windows are those of logs and single JVMs, oldest first."""
    own_runs: dict[Labels, list[Jvm]] = defaultdict(list)
    for run in sorted((run for run in runs if run.source == "log"), key=_start):
        own_runs[run.labels].append(run)
    own_windows: dict[Labels, list[Window]] = defaultdict(list)
    for window in windows:
        own_windows[window.labels].append(window)
    return [_of_windows(own, own_runs[labels]) for labels, own in own_windows.items()]


def _of_windows(windows: Sequence[Window], runs: Sequence[Jvm]) -> LoggedJvm:
    hours: dict[float, list[Totals]] = defaultdict(list)
    for window in windows:
        hours[window.start.timestamp() // HOUR_SECONDS].append(totals_of(window))
    spans, peak = list[Totals](), PeakRates()
    for minutes in hours.values():
        spans += minutes
        hour = merged(minutes)
        peak = peak.with_hour(hour.load, hour.allocated_bytes)
    sized, began = (run for run in runs if run.heap_max_bytes), min(w.end for w in windows)
    was_resized = any(
        later.heap_max_bytes != earlier.heap_max_bytes and _start(later) >= began.timestamp()
        for earlier, later in pairwise(sized)
    )
    return LoggedJvm(windows[0].labels, runs[-1] if runs else None, spans, peak, was_resized)


def logged_usages(jvms: Iterable[LoggedJvm]) -> list[MemoryUsage]:
    """One for each env, app and role."""
    groups: dict[Labels, list[LoggedJvm]] = defaultdict(list)
    for jvm in jvms:
        if any(span.heap_after_max_bytes for span in jvm.spans):
            groups[jvm.labels.within("app_role")].append(jvm)
    return in_order(_usage(labels, group) for labels, group in groups.items())


def _live_set(spans: Sequence[Totals]) -> LiveSetPeak:
    """Only collections of the whole heap show it. What any collection leaves is an upper bound."""
    last = max((n for n, span in enumerate(spans, 1) if span.live_count), default=0)
    tried, since = merged(spans[:last]), merged(spans[last:])
    before, after = tried.heap_after_max_bytes or 0, since.heap_after_max_bytes or 0
    count = tried.live_count or 0
    if count < ENOUGH_OLD_COLLECTIONS or after > UNTRIED * before:
        return LiveSetPeak(max(before, after), True, count)
    return LiveSetPeak(max(tried.live_max_bytes or 0, since.live_max_bytes or 0), False, count)


def _usage(labels: Labels, jvms: Sequence[LoggedJvm]) -> MemoryUsage:
    lives, totals = [_live_set(jvm.spans) for jvm in jvms], [merged(jvm.spans) for jvm in jvms]
    whole = merged(totals)
    # The rates of a few seconds are those of a JVM's start.
    steady = [
        (jvm, each)
        for jvm, each in zip(jvms, totals, strict=True)
        if each.load.observed_seconds >= LEAST_OBSERVED_SECONDS
    ]
    peaks = [jvm.peak.with_span(each.load, each.allocated_bytes) for jvm, each in steady]
    runs = [jvm.run for jvm in jvms if jvm.run and jvm.run.heap_max_bytes]
    latest = max(reversed(runs), key=_start, default=None)  # with no dates, the last one
    flags = latest.flags if latest else None
    xmx_differs = len({run.heap_max_bytes for run in runs}) > 1
    return MemoryUsage(
        env=labels.env,
        app=labels.app,
        role=labels.role,
        source="log",
        runs=len(jvms),
        observed_seconds=round(whole.load.observed_seconds, 3) or None,
        xmx_bytes=latest.heap_max_bytes if latest else None,
        xmx_differs=xmx_differs or any(jvm.was_resized for jvm in jvms),
        peak_heap_bytes=None,
        peak_live_bytes=max(lives).n_bytes,
        live_is_upper_bound=max(lives).upper_bound,
        peak_after_full_bytes=None,
        old_collections=sum(live.old_collections for live in lives),
        peak_rss_bytes=None,
        peak_off_heap_bytes=None,
        pause_percent=highest(peak.pause_percent for peak in peaks),
        cycle_percent=None,
        concurrent_cpu_percent=highest(peak.concurrent_cpu_percent for peak in peaks),
        stall_count=whole.stall_count,
        allocated_bytes_per_second=highest(peak.allocated_bytes_per_second for peak in peaks),
        gc_seconds_per_pause=_gc_seconds_per_pause(merged(each for _, each in steady)),
        xms_bytes=size_flag(flags, "InitialHeapSize"),
        xmn_bytes=highest(size_flag(flags, name) for name in ("NewSize", "MaxNewSize")),
    )


def _gc_seconds_per_pause(totals: Totals) -> float | None:
    """Concurrent work counts as the pause that would take as much CPU from the app."""
    percent = totals.load.known_percent()
    if percent is None or not totals.pause_count:
        return None
    return percent / 100 * totals.load.observed_seconds / totals.pause_count


def _start(run: Jvm) -> float:
    return run.start.timestamp() if run.start else 0.0
