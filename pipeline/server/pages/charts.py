"""A subject's charts: of each event where those are few enough, and otherwise of windows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from pipeline.history import events, records
from pipeline.history.windows import Page, series
from pipeline.model.answers import Change
from pipeline.model.event import Event
from pipeline.model.labels import NO_ENV
from pipeline.model.sample import Sample
from pipeline.model.window import Window
from pipeline.server.pages.request import MOST_STEPS
from pipeline.server.pages.subject import PageSubject
from pipeline.views.html.charts import Axis
from pipeline.views.html.jvm_charts import JvmCharts
from pipeline.views.html.jvm_series import JvmSeries
from pipeline.views.html.marks import change_marks, finding_marks, start_marks
from pipeline.views.html.model import Row, Section, Timeline
from pipeline.views.html.window_charts import WindowCharts
from pipeline.views.phrases import called

MOST_EVENTS, MOST_SAMPLES = 3000, 1500  # to draw one by one
SHORT = timedelta(minutes=2)  # the windows of such a period count much that lies outside it

LONGEST_PAUSES = 100
SEARCHED_PAUSES, SEARCHED_TIME = 500_000, timedelta(days=1)


def section_of(subject: PageSubject) -> Section | None:
    if not subject.summaries:
        return None
    row = subject.row()
    if not subject.is_one:
        timeline = _of_windows(subject)
        timeline.charts.insert(0, subject.ranking.heat_map("gc_tot_load by JVM"))
        return Section("", row, [timeline])
    row.jvm = next(iter(subject.runs), None)
    if found := _events(subject) if subject.source == "log" else _samples(subject):
        return _of_records(subject, row, found)
    timeline, days = _of_windows(subject), subject.asked.service.settings.keep_events_days
    each = "event" if subject.source == "log" else "sample"
    timeline.untold = [
        f"Each {each}: this period has too many, or none. They are kept for {days} days, "
        "and are drawn once you zoom in on some."
    ]
    return Section("", row, [timeline])


def _axis(subject: PageSubject) -> Axis:
    axis, links = subject.asked.period.axis(), subject.asked.links

    def comparison(change: Change) -> str:
        role = {"env": change.env or NO_ENV, "app": change.app, "role": change.role}
        return links.page("compare", {**role, "change": change.time})

    starts = ((run.start, called(run.labels)) for run in subject.runs if run.start)
    axis.marks = [
        *change_marks(axis, subject.changes(), comparison),
        *start_marks(axis, starts, "Starts"),
        *finding_marks(axis, subject.findings, links.finding),
    ]
    return axis


def _events(subject: PageSubject) -> list[Event]:
    """Empty if they are too many to draw, or have expired."""
    figures = subject.summaries["log"]
    pauses = 0 if subject.asked.period.span < SHORT else figures["pause_count"] or 0
    if pauses >= MOST_EVENTS:
        return []
    kinds = ["pause", "concurrent", "cycle", "stall", "failure"]
    if pauses + (figures["safepoint_count"] or 0) < MOST_EVENTS / 2:
        kinds.append("safepoint")
    found = events.events(subject.windows, events.OF_A_CHART, "end, sequence", MOST_EVENTS, kinds)
    have_expired = 2 * sum(event.kind == "pause" for event in found) < pauses
    return [] if have_expired or len(found) == MOST_EVENTS else found


def _samples(subject: PageSubject) -> list[Sample]:
    database, selection = subject.asked.database, subject.windows.selection
    found = [
        each for each, _ in records.samples(database, selection, records.PageCursor(), MOST_SAMPLES)
    ]
    own = [each for each in found if subject.has(each.labels) and each.source == subject.source]
    return own if len(found) < MOST_SAMPLES else []


def _of_records(subject: PageSubject, row: Row, found: Sequence[Event | Sample]) -> Section:
    own, timelines = JvmSeries(subject.runs), []
    for record in found:
        own.add(record)
    heap_max_bytes = row.jvm.heap_max_bytes if row.jvm else None
    for number, (title, each) in enumerate(own.by_title().items()):
        axis = _axis(subject) if each.clock == "wall" else each.axis()
        drawing = JvmCharts(each, axis, row.figures, heap_max_bytes, subject.asked.links.event)
        timelines.append(drawing.timeline(str(number), subject.source, title))
    return Section("", row, timelines, own.notes)


def _of_windows(subject: PageSubject) -> Timeline:
    asked = subject.asked
    step, origin = asked.period.step(), asked.period.since.timestamp()
    steps = series(subject.whole, "fleet", step, Page(2 * MOST_STEPS))
    drawing = WindowCharts(steps, origin, step, asked.now.timestamp())
    charts = drawing.all(*_longest(subject, steps), asked.links.event, not subject.is_one)
    return Timeline("0", _axis(subject), charts)


def _longest(subject: PageSubject, steps: Sequence[Window]) -> tuple[str, list[Event]]:
    """With their name in the legend. A large period is searched only where its worst pause is."""
    name, selection, period = "The longest", subject.windows.selection, subject.asked.period
    pauses = sum(step.pause_count or 0 for step in steps)
    if steps and (pauses > SEARCHED_PAUSES or period.span > SEARCHED_TIME):
        worst = max(steps, key=lambda step: step.pause_max_seconds or 0.0)
        since, until = max(worst.start, period.since), min(worst.end, period.until)
        name, pauses = "The longest, around the worst", worst.pause_count or 0
        selection = replace(selection, since=since, until=until)
    if subject.source != "log" or pauses > SEARCHED_PAUSES:
        return name, []
    return name, events.longest(subject.windows._replace(selection=selection), LONGEST_PAUSES)
