"""A finding's page, to which alerts link: the cause, its numbers, its evidence and what to do."""

from datetime import timedelta
from functools import partial

from fastapi import Response
from fastapi.responses import RedirectResponse

from pipeline.errors import UserError
from pipeline.history import events, overview, records
from pipeline.history.together import together
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.answers import FindingDetail
from pipeline.model.event import Event
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels, Scope
from pipeline.server.pages.charts import section_of
from pipeline.server.pages.pause import whole_event
from pipeline.server.pages.peers import peers
from pipeline.server.pages.request import PagePeriod, PageRequest
from pipeline.server.pages.subject import PageSubject
from pipeline.views.html.model import Table

# An alert outlasts its findings by at most the four hours that a dead JVM's does.
NEAR_AN_ALERT = timedelta(hours=5)
LEAST_MARGIN = timedelta(minutes=2)
LONGEST_SHOWN = timedelta(days=365)  # a clock that was once wrong can make a finding much older
SHOWN_EVENTS = 3
SEARCHED = timedelta(hours=1)  # for the longest pauses, before a finding was last seen


def finding(asked: PageRequest) -> Response:
    if "episode" not in asked.parameters:
        return _of_an_alert(asked)
    if not (detail := records.finding_detail(asked.database, asked.parameters["episode"])):
        days = asked.service.settings.keep_hours_days
        reason = f"The history has no such finding. It keeps them for {days} days."
        return asked.show("refusal", "No such finding", 404, reasons=[reason, *asked.warnings()])
    found, links = detail.finding, asked.links
    asked.choose_period(_around(found, asked))
    subject = PageSubject(asked, found.labels.as_filter())
    section, tables = together(partial(section_of, subject), partial(_tables, subject, found))
    entry = links.entry(found)
    entry.effects = list(map(links.entry, detail.effects))
    return asked.show(
        "finding",
        found.code,
        entry=entry,
        cause=detail.cause and links.entry(detail.cause),
        shown=_evidence(asked, detail, subject),
        subject=subject,
        section=section,
        tables=tables,
    )


def _tables(subject: PageSubject, finding: Finding) -> list[Table]:
    if not subject.summaries:
        return []
    table = peers(subject, finding.scope if finding.scope in ("jvm", "host") else "app")
    return [table] if subject.is_one else [table, subject.ranking.table("JVMs")]


def _of_an_alert(asked: PageRequest) -> Response:
    if "code" not in asked.parameters or asked.labels == Labels():
        raise UserError("This page needs a finding. Choose one on the fleet's page.")
    labels, code, at = asked.labels, asked.parameters["code"], asked.time("at") or asked.now
    near = NEAR_AN_ALERT.total_seconds()
    if episode := overview.nearest_finding(asked.database, labels, code, at.timestamp(), near):
        return RedirectResponse(asked.links.page("finding", {"episode": episode}))
    scope: Scope = "jvm" if labels.jvm else "app_role" if labels.app else "host"
    is_recent = asked.now - at < timedelta(hours=1)
    asked.links.period = {
        "from": at - timedelta(hours=1),
        "to": None if is_recent else at + LEAST_MARGIN,
    }
    return asked.show(
        "unfound", code, at=at, is_recent=is_recent, href=asked.links.to(labels, scope)
    )


def _around(finding: Finding, asked: PageRequest) -> PagePeriod:
    """With what led up to it. A leak's evidence reaches back before the finding's start."""
    last = min(finding.last_seen or asked.now, asked.now)
    seen_over = timedelta(seconds=finding.evidence.get("span_seconds") or 0)
    first = min(finding.start or last, last - seen_over)
    first = max(first, last - LONGEST_SHOWN)
    margin = max((last - first) / 2, LEAST_MARGIN)
    is_live = last + margin > asked.now or (
        not finding.cleared and asked.now - last < NEAR_AN_ALERT
    )
    return PagePeriod(first - margin, asked.now if is_live else last + margin, is_live)


def _evidence(asked: PageRequest, detail: FindingDetail, subject: PageSubject) -> list[Event]:
    """A finding about a share of time points to no event. Then the longest pauses show it best."""
    start, last = detail.finding.start, detail.finding.last_seen
    if any(event.text for event in detail.events) or not (start and last):
        return detail.events
    since, until = max(start - LEAST_MARGIN, last - SEARCHED), last + timedelta(seconds=1)
    windows = subject.windows._replace(selection=Selection(subject.labels, since, until))
    longest = events.longest_with_lines(windows, SHOWN_EVENTS, detail.finding.run)
    whole = (whole_event(asked, e.labels, e.run, e.sequence, e.end) for e in longest if e.end)
    found = [event for event in whole if event]
    return [*detail.events, *(event for event in found if event.text)] if detail.events else found
