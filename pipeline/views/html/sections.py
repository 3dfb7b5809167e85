"""The charted runs or JVMs of an offline report. They share its allowance of points and events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from urllib.parse import urlencode

from pipeline.model.event import Event
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels
from pipeline.views.html.downsampling import MAX_POINTS
from pipeline.views.html.events import EventKey, event_id, title_of
from pipeline.views.html.jvm_charts import JvmCharts
from pipeline.views.html.marks import finding_marks, start_marks
from pipeline.views.html.model import FindingEntry, Link, Row, Section, Timeline
from pipeline.views.html.series import Series
from pipeline.views.phrases import called

PAGE_POINTS = 120_000  # about 2 MB
PAGE_EVENTS = 1000  # about 3 MB


def fragment(**state: str | None) -> str:
    """A report keeps its state in its URL's fragment. A link changes only the names that it has."""
    return "#" + urlencode({name: value for name, value in state.items() if value is not None})


@dataclass
class ChartedJvm:
    """`id` comes from its names or its log, so a link holds in a later report of the same JVM."""

    id: str
    row: Row
    series: dict[str, Series]  # by title, where its runs have no common clock
    starts: list[datetime] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: str = ""


class Sections:
    def __init__(self, charted: Sequence[ChartedJvm]) -> None:
        every = [series for each in charted for series in each.series.values()]
        self._limit = min(MAX_POINTS, PAGE_POINTS // max(sum(map(Series.count, every)), 1))
        cited = {id_ for each in charted for f in each.row.findings for id_ in _cited_by(f)}
        self.events = {
            EventKey.of(event).id: event
            for series in every
            for event in _chosen(series.longest, PAGE_EVENTS // len(every), cited)
        }
        for each in charted:
            each.row.href = fragment(jvm=each.id)
        self.sections = list(map(self._section, charted))

    def entry(self, finding: Finding, row: Row | None) -> FindingEntry:
        whom = Link(row.title, row.href) if row else Link(called(finding.labels))
        shown = filter(self.events.__contains__, _cited_by(finding))
        events = [Link(title_of(self.events[id_]), fragment(pause=id_)) for id_ in shown]
        return FindingEntry(
            finding, [whom] if row or finding.labels != Labels() else [], None, events
        )

    def _section(self, charted: ChartedJvm) -> Section:
        timelines = [
            self._timeline(charted, series, f"{charted.id}.{number}", title)
            for number, (title, series) in enumerate(charted.series.items())
        ]
        return Section(charted.id, charted.row, timelines, charted.notes, charted.files)

    def _timeline(self, charted: ChartedJvm, series: Series, name: str, title: str) -> Timeline:
        row, axis = charted.row, series.axis()
        if series.clock == "wall":
            starts = ((start, row.title) for start in charted.starts)
            axis.marks = start_marks(axis, starts, "Restarts")
            axis.marks += finding_marks(axis, row.findings, lambda _: None)
        heap_max_bytes = row.jvm.heap_max_bytes if row.jvm else None
        drawing = JvmCharts(series, axis, row.figures, heap_max_bytes, self._href, self._limit)
        return drawing.timeline(name, row.source, title)

    def _href(self, key: EventKey) -> str | None:
        return fragment(pause=key.id) if key.id in self.events else None


def _cited_by(finding: Finding) -> list[str]:
    return [event_id(finding.run, sequence, finding.labels) for sequence in finding.events]


def _chosen(events: Iterable[Event], most: int, cited: set[str]) -> list[Event]:
    ranked = sorted(events, key=lambda event: EventKey.of(event).id not in cited)
    return list(islice(ranked, most))
