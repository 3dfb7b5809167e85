"""The pages of an app, a host and a JVM: the verdict, the charts, and the members or the runs."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from fastapi import Response

from pipeline.errors import UserError
from pipeline.history import overview, records
from pipeline.history.database import TooMuchError
from pipeline.history.proposals import USUAL_DAYS, proposals
from pipeline.history.together import together
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.labels import Scope
from pipeline.model.tuning import Proposal
from pipeline.server.pages.charts import section_of
from pipeline.server.pages.peers import peers
from pipeline.server.pages.request import PageRequest
from pipeline.server.pages.subject import PageSubject
from pipeline.server.pages.tables import RankedTable, members_of
from pipeline.views.html.model import PageVerdict, Table, by_root_cause
from pipeline.views.phrases import called

LISTED_RUNS = 50
RUN_MARGIN = timedelta(minutes=1)

_KINDS: dict[Scope, str] = {"jvm": "JVM", "app": "App", "host": "Host"}


class _TablesAndProposals(NamedTuple):
    """What follows the charts."""

    tables: list[Table]
    proposals: list[Proposal]


def jvms(asked: PageRequest, scope: Scope) -> Response:
    """A link from a dashboard may lack the name of its page. Then the next wider one is shown."""
    if not (named := [name for name in (scope, *_KINDS) if getattr(asked.labels, name)]):
        raise UserError(f"This page needs the name of its {scope}. Choose one on the fleet's page.")
    asked.choose_period("1h")
    scope, subject, links = named[0], PageSubject(asked, asked.labels), asked.links
    labels = subject.labels
    section, cards = together(partial(section_of, subject), partial(_cards, subject, scope))
    unknown = [] if section else records.unknown_names(asked.database, labels)
    is_quiet = not (section or unknown)
    entries = by_root_cause(subject.findings, links.entry)
    return asked.show(
        "jvms",
        called(labels) if scope == "app" else getattr(labels, scope),
        kind=_KINDS[scope],
        names=[link for link in links.names(labels) if link.href != links.to(labels, scope)],
        verdict=PageVerdict(subject.summaries, entries, subject.warnings()),
        subject=subject,
        section=section,
        tables=cards.tables,
        runs=subject.runs[:LISTED_RUNS] if subject.is_one else [],
        proposals=cards.proposals,
        proposal_days=USUAL_DAYS,
        margin=RUN_MARGIN,
        unknown=unknown,
        last_heard=is_quiet and overview.last_heard(subject.whole._replace(source=None)),
    )


def _cards(subject: PageSubject, scope: Scope) -> _TablesAndProposals:
    if not subject.summaries:
        return _TablesAndProposals([], [])
    return _TablesAndProposals(
        *together(
            lambda: [peers(subject, scope), *_members(subject)],
            lambda: _proposals(subject) if scope == "app" else [],
        )
    )


def _proposals(subject: PageSubject) -> list[Proposal]:
    """They are about what to do next, whichever period the page shows."""
    now = subject.asked.now
    lately = Selection(subject.labels, now - timedelta(days=USUAL_DAYS), now)
    with suppress(TooMuchError):  # the rest of the page is worth more
        return proposals(subject.asked.store, lately)
    return []


def _members(subject: PageSubject) -> list[Table]:
    if subject.is_one:
        return []
    tables, asked = [subject.ranking.table("JVMs")], subject.asked
    if subject.labels.app and len({key.labels.within("app_role") for key in subject.members}) > 1:
        windows = asked.windows(subject.labels)
        roles = RankedTable(
            asked, windows, "app_role", members_of(windows, "app_role"), subject.findings
        )
        tables.insert(0, roles.table("Roles"))
    return tables
