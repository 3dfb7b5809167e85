"""The PNG: memory above and pauses below, on one axis of time."""

import io
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from pipeline.dropins.gcviewer.chart_data import ChartData, ChartSeries, Point
from pipeline.dropins.gcviewer.export import GcViewerExport
from pipeline.dropins.gcviewer.model import SummaryModel
from pipeline.model.units import duration
from pipeline.views.text import plain, shortened

INCHES, DPI = (8, 6), 100
# More lines than this would hide the heap, so they shrink to ticks above it.
MAX_TALL_LINES = 16
MAX_TITLE_LENGTH = 64

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 12),
    "grid.color": "#e6e6e6",
    "savefig.bbox": "standard",
}
_MUTED = "#555555"
_TIME_UNITS = {"s": 1.0, "min": 60.0, "h": 3600.0, "days": 86_400.0}
_SIZE_UNITS = {"KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30}
_PAUSE_UNITS = {"ms": 1e-3, "s": 1.0}
_BARS = (
    ChartSeries.VM_OPERATION,
    ChartSeries.PAUSE,
    ChartSeries.INITIAL_MARK,
    ChartSeries.REMARK,
    ChartSeries.FULL_PAUSE,
)
# Each has a row of its own among the ticks, from the top.
_VERTICALS = {
    ChartSeries.FULL: 0,
    ChartSeries.INCREMENTAL: 1,
    ChartSeries.CYCLE_START: 1,
    ChartSeries.CYCLE_END: 2,
}
_TICK_HEIGHT = 0.03


def png(export: GcViewerExport) -> bytes:
    image = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        _draw(export).savefig(image, format="png", dpi=DPI)
    return image.getvalue()


def _draw(export: GcViewerExport) -> Figure:
    data = export.chart_data
    figure = Figure(figsize=INCHES, dpi=DPI)
    memory, pauses = figure.subplots(2, sharex=True, height_ratios=(5, 3))
    figure.subplots_adjust(left=0.085, right=0.79, top=0.88, bottom=0.08, hspace=0.09)
    title = shortened(plain(export.log_name), MAX_TITLE_LENGTH)
    figure.text(0.015, 0.955, title, size=12, weight="bold")
    figure.text(0.015, 0.918, "  ·  ".join(_subtitle(data, export.model)), color=_MUTED)
    times = [time for series in data.series.values() for time, _ in series.points()]
    unit, seconds = _unit(max(times, default=0) / 3 if data.has_clock else 0, _TIME_UNITS)
    _Panel(memory, data, seconds).draw_memory()
    _Panel(pauses, data, seconds).draw_pauses()
    pauses.set_xlabel(_time_label(data, unit, export.replay.clock.restarts + 1))
    pauses.set_xmargin(0.01)
    memory.set_xmargin(0.01)
    return figure


class _Panel:
    def __init__(self, axes: Axes, data: ChartData, seconds_per_unit: float) -> None:
        self._axes, self._data, self._series = axes, data, data.series
        self._per_x, self._per_y = seconds_per_unit, 1.0
        self._legend: list[Line2D] = []

    def draw_memory(self) -> None:
        sizes = ChartSeries.HEAP, ChartSeries.USED
        top = self._scale("Memory", sizes, _SIZE_UNITS, headroom=1.15)
        self._line(ChartSeries.HEAP, 1.6, drawstyle="steps-post", zorder=4)
        self._generations()
        self._line(ChartSeries.USED, 1.0, zorder=3)
        outline = withStroke(linewidth=2.2, foreground="#a0a000")  # yellow alone is lost on white
        self._line(ChartSeries.MARK_LEVEL, 1.4, path_effects=[outline], zorder=3.5)
        for kind, row in _VERTICALS.items():
            self._verticals(kind, row)
        self._finish(None if top else "The log gives no heap sizes")

    def draw_pauses(self) -> None:
        top = self._scale("Pause", _BARS, _PAUSE_UNITS, headroom=1.25)
        self._line(ChartSeries.PAUSE_LINE, 1.0, zorder=1.8)
        for kind in _BARS:
            self._bars(kind)
        self._label_longest_pause()
        self._finish(None if top else "The log shows no pauses")

    def _scale(
        self, title: str, kinds: Iterable[ChartSeries], units: dict[str, float], headroom: float
    ) -> float:
        top = max((value for kind in kinds for _, value in self._peaks(kind)), default=0.0)
        unit, self._per_y = _unit(top / 2, units)
        self._axes.set_ylabel(f"{title} ({unit})")
        self._axes.set_ylim(0, headroom * top / self._per_y or 1)
        return top

    def _line(self, kind: ChartSeries, width: float, **style: object) -> None:
        if series := self._series.get(kind):
            times, values = self._scaled(series.points())
            line = Line2D(times, values, color=kind.colour, linewidth=width)
            line.set(marker="." if len(times) == 1 else "", **style)
            self._axes.add_line(line)
            self._add_to_legend(kind, linewidth=1.6, path_effects=line.get_path_effects())

    def _generations(self) -> None:
        """Tenured from zero, and young from there to the heap's size."""
        tenured, young = self._peaks(ChartSeries.TENURED), self._peaks(ChartSeries.YOUNG)
        if young:
            heap = list(dict(self._peaks(ChartSeries.HEAP)).items())
            self._area(ChartSeries.YOUNG, heap if tenured and heap else young, "#fff5d6")
        self._area(ChartSeries.TENURED, tenured, "#ffedff")

    def _area(self, kind: ChartSeries, points: list[Point], tint: str) -> None:
        if points:
            times, values = self._scaled(points)
            self._axes.fill_between(times, values, step="post", color=tint, linewidth=0, zorder=0.2)
            self._axes.step(times, values, where="post", color=kind.colour, linewidth=1, zorder=2)
            self._add_to_legend(kind, marker="s", markersize=9, markerfacecolor=tint, linewidth=0)

    def _verticals(self, kind: ChartSeries, row: int) -> None:
        if times := self._scaled(self._peaks(kind))[0]:
            top = 1 - row * _TICK_HEIGHT
            bottom = 0 if len(times) <= MAX_TALL_LINES else top - _TICK_HEIGHT
            across = self._axes.get_xaxis_transform()
            self._axes.vlines(times, bottom, top, kind.colour, lw=0.9, transform=across, zorder=2)
            self._add_to_legend(kind, marker="|", markersize=10, markeredgewidth=1.6, linewidth=0)

    def _bars(self, kind: ChartSeries) -> None:
        times, values = self._scaled(self._peaks(kind))
        if times:
            width = 2.0 if self._series[kind].count < 100 else 1.0
            self._axes.vlines(times, 0, values, kind.colour, linewidth=width)
            self._add_to_legend(kind, marker="s", markersize=7, linewidth=0)

    def _label_longest_pause(self) -> None:
        if self._data.longest_pause is None:
            return
        start, pause = self._data.longest_pause
        place = start / self._per_x, pause.duration_seconds / self._per_y
        self._axes.autoscale_view(scaley=False)
        leftwards = place[0] > sum(self._axes.get_xlim()) / 2
        what = f"{pause.name} ({pause.cause})" if pause.cause else pause.name
        self._axes.plot(*place, "o", markersize=4, color="black")
        self._axes.annotate(
            f"{duration(pause.duration_seconds)}: {shortened(plain(what), 40)}",
            place,
            xytext=(0, 5),
            textcoords="offset points",
            horizontalalignment="right" if leftwards else "left",
        )

    def _finish(self, empty_note: str | None) -> None:
        axes = self._axes
        if empty_note:
            axes.text(0.5, 0.5, empty_note, color=_MUTED, ha="center", transform=axes.transAxes)
            axes.set_yticks([])
        if self._legend:
            axes.legend(
                handles=self._legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
            )

    def _add_to_legend(self, kind: ChartSeries, **style: object) -> None:
        key = Line2D([], [], color=kind.colour, label=kind.label)
        key.set(**style)
        self._legend.append(key)

    def _peaks(self, kind: ChartSeries) -> list[Point]:
        return self._series[kind].peaks() if kind in self._series else []

    def _scaled(self, points: list[Point]) -> tuple[list[float], list[float]]:
        return [x / self._per_x for x, _ in points], [y / self._per_y for _, y in points]


def _unit(value: float, units: dict[str, float]) -> tuple[str, float]:
    """The largest that fits into the value, or else the smallest."""
    fitting = [(name, size) for name, size in units.items() if size <= value]
    return fitting[-1] if fitting else next(iter(units.items()))


def _subtitle(data: ChartData, model: SummaryModel) -> Iterator[str]:
    pauses = model.pauses.stats
    if data.collector:
        yield data.collector
    if model.throughput is not None:
        yield f"throughput {model.throughput:.2f}%"
    if pauses.count:
        yield f"pauses {pauses.count:,} ({model.full.pauses.stats.count:,} full)"
        yield f"paused {duration(pauses.total)}"
    if data.stalls:
        yield f"stalls {data.stalls:,}, for {duration(data.stall_seconds)}"


def _time_label(data: ChartData, unit: str, runs: int) -> str:
    if not data.has_clock:
        return "Collection number (the log has no clock)"
    if runs > 1:
        return f"Time ({unit}) over {runs:,} JVM runs, laid end to end"
    if data.origin:
        return f"Time ({unit}) since {data.origin:%Y-%m-%d %H:%M:%S} UTC"
    return f"Uptime ({unit})"
