"""What the chart shows, gathered as the events go by."""

from collections import defaultdict
from datetime import datetime, timedelta
from enum import Enum

from pipeline.records.event import Event
from pipeline.reports.gcviewer.entries import Entry
from pipeline.reports.gcviewer.extremes import SliceExtremes


class Trace(Enum):
    """The legend's text, and GCViewer's colour."""

    HEAP = "Heap size", "#ff0000"
    TENURED = "Tenured size", "#ff00ff"
    YOUNG = "Young size", "#ffc800"
    USED = "Used heap", "#0000ff"
    MARK_LEVEL = "Initial-mark level", "#ffff00"
    FULL = "Full GC", "#000000"
    INCREMENTAL = "Incremental GC", "#00ffff"
    CYCLE_START = "Cycle start", "#00ffff"
    CYCLE_END = "Cycle end", "#ffafaf"
    PAUSE_LINE = "Pause time", "#00c000"
    PAUSE = "GC pause", "#808080"
    FULL_PAUSE = "Full GC pause", "#000000"
    INITIAL_MARK = "Initial mark", "#0000ff"
    REMARK = "Remark", "#ffa500"
    VM_OPERATION = "VM operation", "#ff0000"

    def __init__(self, label: str, colour: str) -> None:
        self.label, self.colour = label, colour


_INITIAL_MARKS = ("Initial Mark", "Concurrent Start", "Init Mark", "Mark Start")
_REMARKS = ("Remark", "Final Mark", "Mark End")
# These collectors' cycles are known by their first and last steps. The others' are events.
_CYCLE_ENDS = {
    "CMS": ("Concurrent Reset",),
    "G1": ("Cleanup", "Concurrent Undo Cycle"),
    "Shenandoah": ("Final Update Refs", "Final Roots"),
}


class Traces:
    def __init__(self) -> None:
        self.series: dict[Trace, SliceExtremes] = defaultdict(SliceExtremes)
        self.worst: tuple[float, Event] | None = None
        self.collector: str | None = None
        self.origin: datetime | None = None  # the date of time 0
        self.has_clock = False
        self.stalls, self.stall_seconds = 0, 0.0
        self._time = 0.0
        self._paused_seconds = 0.0  # since the last safepoint

    def add(self, entry: Entry) -> None:
        event = entry.event
        start, end = self._span(entry)
        self.collector = event.collector or self.collector
        if event.kind == "safepoint":
            self._add_safepoint(event, start)
        elif event.kind == "stall":
            self.stalls += 1
            self.stall_seconds += event.duration_seconds
        else:
            self._add_sizes(entry, start, end)
            self._add_verticals(event, start, end)
            if entry.is_pause:
                self._add_pause(event, start)

    def _span(self, entry: Entry) -> tuple[float, float]:
        """With no clock, collections are numbered. In a log with one, the last stamp serves."""
        if entry.start is None or entry.stamp is None:
            self._time += entry.is_collection and not self.has_clock
            return self._time, self._time
        if not self.has_clock:
            self.series.clear()  # what came before the first stamp has no place on the axis
            self.has_clock, self.worst = True, None
            self.origin = entry.date and entry.date - timedelta(seconds=entry.stamp)
        self._time = entry.start + entry.event.duration_seconds
        return entry.start, self._time

    def _add_sizes(self, entry: Entry, start: float, end: float) -> None:
        young, tenured = entry.event.young, entry.tenured
        sizes = (
            (Trace.USED, start, entry.before_bytes),
            (Trace.USED, end, entry.after_bytes),
            (Trace.HEAP, end, entry.capacity_bytes),
            (Trace.YOUNG, end, young.capacity_bytes if young else None),
            (Trace.TENURED, end, tenured.capacity_bytes if tenured else None),
        )
        for trace, time, size in sizes:
            if size is not None:
                self.series[trace].add(time, size)
        if entry.event.name in _INITIAL_MARKS and entry.before_bytes is not None:
            self.series[Trace.MARK_LEVEL].add(start, entry.before_bytes)

    def _add_verticals(self, event: Event, start: float, end: float) -> None:
        last_steps = _CYCLE_ENDS.get(event.collector or "")
        if event.full:
            self.series[Trace.FULL].add(start, 1)
        elif "Train" in (event.phase_seconds or ()):
            self.series[Trace.INCREMENTAL].add(start, 1)
        elif last_steps and event.name in _INITIAL_MARKS:
            self.series[Trace.CYCLE_START].add(start, 1)
        elif last_steps and event.name in last_steps:
            self.series[Trace.CYCLE_END].add(end, 1)
        elif not last_steps and event.kind == "cycle" and not event.name.endswith(" Generation"):
            self.series[Trace.CYCLE_START].add(start, 1)
            self.series[Trace.CYCLE_END].add(end, 1)

    def _add_pause(self, pause: Event, start: float) -> None:
        seconds = pause.duration_seconds
        self.series[Trace.PAUSE_LINE].add(start, seconds)
        self.series[_bar_of(pause)].add(start, seconds)
        self._paused_seconds += seconds
        if self.worst is None or seconds > self.worst[1].duration_seconds:
            self.worst = start, pause

    def _add_safepoint(self, safepoint: Event, start: float) -> None:
        """Around a collection, only the excess is another operation's."""
        excess, self._paused_seconds = safepoint.duration_seconds - self._paused_seconds, 0.0
        if excess > 0:
            self.series[Trace.VM_OPERATION].add(start, excess)


def _bar_of(pause: Event) -> Trace:
    if pause.full:
        return Trace.FULL_PAUSE
    if pause.name in _INITIAL_MARKS:
        return Trace.INITIAL_MARK
    return Trace.REMARK if pause.name in _REMARKS else Trace.PAUSE
