"""What the chart shows, gathered in bounded memory as the events go by."""

from collections import defaultdict
from datetime import datetime, timedelta
from enum import Enum

from pipeline.dropins.gcviewer.model import ViewerEvent
from pipeline.dropins.replay import is_part_of_cycle
from pipeline.model.event import Event

MAX_SLICES = 1600  # so at least one for each pixel of the chart's width

Point = tuple[float, float]


class SliceExtremes:
    """The lowest and the highest point in each slice of time. Slices widen as they run out."""

    def __init__(self) -> None:
        self.count = 0
        self._width = 1e-6
        self._slices: dict[int, tuple[Point, Point]] = {}

    def add(self, time: float, value: float) -> None:
        self.count += 1
        self._keep(int(time // self._width), (time, value), (time, value))
        while len(self._slices) > MAX_SLICES:
            self._widen()

    def points(self) -> list[Point]:
        """In order of time. At one time the higher comes first, as before a collection."""
        kept = {point for extremes in self._slices.values() for point in extremes}
        return sorted(kept, key=lambda point: (point[0], -point[1]))

    def peaks(self) -> list[Point]:
        return sorted(high for _, high in self._slices.values())

    def _keep(self, index: int, low: Point, high: Point) -> None:
        lowest, highest = self._slices.get(index, (low, high))
        self._slices[index] = (
            low if low[1] < lowest[1] else lowest,
            high if high[1] > highest[1] else highest,
        )

    def _widen(self) -> None:
        narrow, self._slices = self._slices, {}
        self._width *= 2
        for index, (low, high) in narrow.items():
            self._keep(index // 2, low, high)


class ChartSeries(Enum):
    """A line or a set of bars in the chart: the legend's text, and GCViewer's colour."""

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


class ChartData:
    def __init__(self) -> None:
        self.series: dict[ChartSeries, SliceExtremes] = defaultdict(SliceExtremes)
        self.longest_pause: tuple[float, Event] | None = None
        self.collector: str | None = None
        self.origin: datetime | None = None  # the date of time 0
        self.has_clock = False
        self.stalls, self.stall_seconds = 0, 0.0
        self._time = 0.0
        self._paused_seconds = 0.0  # since the last safepoint

    def add(self, entry: ViewerEvent) -> None:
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

    def _span(self, entry: ViewerEvent) -> tuple[float, float]:
        """With no clock, collections are numbered. In a log with one, the last stamp serves."""
        if entry.start is None or entry.stamp is None:
            self._time += entry.is_collection and not self.has_clock
            return self._time, self._time
        if not self.has_clock:
            self.series.clear()  # what came before the first stamp has no place on the axis
            self.has_clock, self.longest_pause = True, None
            self.origin = entry.date and entry.date - timedelta(seconds=entry.stamp)
        self._time = entry.start + entry.event.duration_seconds
        return entry.start, self._time

    def _add_sizes(self, entry: ViewerEvent, start: float, end: float) -> None:
        young, tenured = entry.event.young, entry.tenured
        sizes = (
            (ChartSeries.USED, start, entry.heap.before_bytes),
            (ChartSeries.USED, end, entry.heap.after_bytes),
            (ChartSeries.HEAP, end, entry.heap.capacity_bytes),
            (ChartSeries.YOUNG, end, young.capacity_bytes if young else None),
            (ChartSeries.TENURED, end, tenured.capacity_bytes if tenured else None),
        )
        for kind, time, size in sizes:
            if size is not None:
                self.series[kind].add(time, size)
        if entry.event.name in _INITIAL_MARKS and entry.heap.before_bytes is not None:
            self.series[ChartSeries.MARK_LEVEL].add(start, entry.heap.before_bytes)

    def _add_verticals(self, event: Event, start: float, end: float) -> None:
        last_steps = _CYCLE_ENDS.get(event.collector or "")
        if event.full:
            self.series[ChartSeries.FULL].add(start, 1)
        elif "Train" in (event.phase_seconds or ()):
            self.series[ChartSeries.INCREMENTAL].add(start, 1)
        elif last_steps and event.name in _INITIAL_MARKS:
            self.series[ChartSeries.CYCLE_START].add(start, 1)
        elif last_steps and event.name in last_steps:
            self.series[ChartSeries.CYCLE_END].add(end, 1)
        elif not last_steps and event.kind == "cycle" and not is_part_of_cycle(event):
            self.series[ChartSeries.CYCLE_START].add(start, 1)
            self.series[ChartSeries.CYCLE_END].add(end, 1)

    def _add_pause(self, pause: Event, start: float) -> None:
        seconds = pause.duration_seconds
        self.series[ChartSeries.PAUSE_LINE].add(start, seconds)
        self.series[_bar_of(pause)].add(start, seconds)
        self._paused_seconds += seconds
        if self.longest_pause is None or seconds > self.longest_pause[1].duration_seconds:
            self.longest_pause = start, pause

    def _add_safepoint(self, safepoint: Event, start: float) -> None:
        """Around a collection, only the excess is another operation's."""
        excess, self._paused_seconds = safepoint.duration_seconds - self._paused_seconds, 0.0
        if excess > 0:
            self.series[ChartSeries.VM_OPERATION].add(start, excess)


def _bar_of(pause: Event) -> ChartSeries:
    if pause.full:
        return ChartSeries.FULL_PAUSE
    if pause.name in _INITIAL_MARKS:
        return ChartSeries.INITIAL_MARK
    return ChartSeries.REMARK if pause.name in _REMARKS else ChartSeries.PAUSE
