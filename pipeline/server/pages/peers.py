"""How a JVM, an app or a host stands against its peers, and against its own past."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from msgspec.structs import asdict

from pipeline.history.windows import Windows
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.labels import NO_ENV, Labels, Scope
from pipeline.model.units import count
from pipeline.server.pages.links import FLEET
from pipeline.server.pages.subject import PageSubject
from pipeline.server.pages.tables import members_of, role_of, summaries
from pipeline.views.html.model import Row, Table, known_load
from pipeline.views.phrases import called

_EARLIER = {"a week earlier": timedelta(weeks=1), "four weeks earlier": timedelta(weeks=4)}


def peers(subject: PageSubject, scope: Scope) -> Table:
    """Pods come and go, so a JVM's past is that of its role."""
    asked, labels, own = subject.asked, subject.labels, subject.row()
    whole, past, noun = Labels(), labels, "hosts"
    if scope == "jvm":
        whole = past = labels.within("app_role")
        noun = f"JVMs of {called(whole)}"
    elif scope == "app":
        whole, noun = Labels(labels.env), f"apps of {labels.env}" if labels.env else "apps"
        noun = "apps with no env" if labels.env == NO_ENV else noun
    among = role_of(asked, labels) if scope == "jvm" and subject.is_one else asked.windows(whole)
    among = among._replace(source=own.source)
    page = {"jvm": "app"}.get(scope, scope)
    loads = [load.known_percent(own.source) for load in members_of(among, scope).values()]
    rows = [replace(own, title=f"This {'JVM' if scope == 'jvm' else scope}")]
    if len(loads) > 1:
        rows += _row(f"All {noun}", among, asked.links.about("app" if whole.app else FLEET, whole))
    for name, by in _EARLIER.items():
        since, until = asked.period.since - by, asked.period.until - by
        if until <= asked.period.since:
            href = asked.links.page(page, asdict(past) | {"from": since, "to": until})
            earlier = among._replace(selection=Selection(past, since, until))
            rows += _row(f"{called(past)}, {name}", earlier, href)
    return Table("Peers and past", rows, caption=_standing(known_load(own.figures), loads, noun))


def _standing(load: float | None, loads: Sequence[float | None], noun: str) -> str:
    """`loads` has its own too."""
    if len(loads) < 2:
        return "It has no peers to rank it among."
    if load is None:
        return f"Its load is unknown, so it has no rank among the {count(len(loads))} {noun}."
    known = [other for other in loads if other is not None]
    worse = sum(other > load + 1e-6 for other in known)
    whose = " with a known load" * (len(known) < len(loads))
    if len(known) < 2:
        return "The load of its peers is unknown."
    return f"Of {count(len(known))} {noun}{whose}, {worse or 'none'} lost more to GC."


def _row(title: str, windows: Windows, href: str) -> list[Row]:
    return [Row(title, source, figures, href) for source, figures in summaries(windows).items()]
