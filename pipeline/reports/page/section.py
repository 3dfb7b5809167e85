"""A JVM's part of the page."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.files.details import Cause
from pipeline.reports.page import plot
from pipeline.reports.page.jvm_charts import JvmCharts
from pipeline.reports.page.model import Subject
from pipeline.reports.page.plot import Chart, Json
from pipeline.reports.page.series import Series
from pipeline.reports.page.thinning import MAX_POINTS
from pipeline.reports.phrases import facts

PAGE_POINTS = 120_000  # about 2 MB
CAUSES_SHOWN = 15
MARKED_RESTARTS = 30


@dataclass
class Section:
    subject: Subject
    series: Series
    charts: list[Chart]
    untold: list[str]

    @property
    def axis(self) -> Json:
        series = self.series
        return {"clock": series.clock, "origin": series.first, "span": series.last - series.first}

    @property
    def facts(self) -> list[str]:
        return facts(self.subject.jvm) if self.subject.jvm else []

    @property
    def causes(self) -> list[tuple[tuple[str, str | None], Cause]]:
        """The costliest, and always that of the worst pause."""
        ranked = sorted(self.series.causes.items(), key=lambda item: -item[1].total_seconds)
        worst = max((cause.max_seconds for _, cause in ranked), default=0.0)
        rest = [item for item in ranked[CAUSES_SHOWN:] if item[1].max_seconds == worst]
        return ranked[:CAUSES_SHOWN] + rest[:1]


def sections(subjects: list[Subject]) -> Iterator[Section]:
    """They share the page's allowance of points."""
    n_series = sum(subject.series.count() for subject in subjects if subject.series)
    limit = min(MAX_POINTS, PAGE_POINTS // max(n_series, 1))
    for subject in subjects:
        if subject.series:
            yield _section(subject, subject.series, limit)


def _section(subject: Subject, series: Series, limit: int) -> Section:
    if series.first > series.last:
        return Section(subject, series, [], ["There are no events or samples to draw."])
    starts = sorted(start.timestamp() for start in subject.starts)
    restarts = [at - series.first for at in starts if series.first < at < series.last]
    restarts = restarts[-MARKED_RESTARTS:]
    heap_max_bytes = subject.jvm.heap_max_bytes if subject.jvm else None
    drawing = JvmCharts(series, subject.figures, heap_max_bytes, limit, restarts)
    drawn = list(drawing.of_log() if subject.source == "log" else drawing.of_samples())
    charts = [chart for chart in drawn if isinstance(chart, Chart)]
    for chart in charts:
        marks = (plot.rule("x", at, plot.INK, "restart" if chart.wide else "") for at in restarts)
        chart.layout.setdefault("shapes", []).extend(marks if chart.timed else ())
    return Section(subject, series, charts, [text for text in drawn if isinstance(text, str)])
