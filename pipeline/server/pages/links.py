"""The URLs of the pages. All are relative, so a proxy may serve them under any path."""

from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import urlencode

from msgspec.structs import asdict

from pipeline.model.finding import Finding
from pipeline.model.labels import UNKNOWN, Labels, Scope
from pipeline.views.html.events import EventKey
from pipeline.views.html.model import FindingEntry, Link
from pipeline.views.phrases import called

FLEET = "./"

Value = str | datetime | None


class Links:
    """A link keeps the reader's zone. One to a JVM, an app or a host keeps the period too.

    Labels are filters here, so those of a row must come through `Labels.as_filter`.
    """

    def __init__(self, page: str, parameters: Mapping[str, str]) -> None:
        self._page, self._parameters = page, parameters
        self.period: dict[str, Value] = {name: parameters.get(name) for name in ("from", "to")}

    def page(self, page: str, parameters: Mapping[str, Value] | None = None) -> str:
        given = {"tz": self._parameters.get("tz")} | dict(parameters or {})
        query = urlencode({name: _text(value) for name, value in given.items() if value}, safe="/:")
        return f"{page}?{query}" if query else page

    def here(self, changes: Mapping[str, Value]) -> str:
        return self.page(self._page, {**self._parameters, **changes})

    def about(self, page: str, labels: Labels) -> str:
        return self.page(page, asdict(labels) | self.period)

    def to(self, labels: Labels, scope: Scope) -> str:
        page = {"jvm": "jvm", "host": "host"}.get(scope, "app")
        return self.about(page, labels.within(scope))

    def names(self, labels: Labels) -> list[Link]:
        """Each name leads to its own page."""
        app = called(labels.within("app"))
        role = None if labels.role == UNKNOWN else labels.role
        named: list[tuple[str | None, Scope]] = [(labels.app and app, "app"), (role, "app_role")]
        named += (labels.jvm, "jvm"), (labels.host, "host")
        return [Link(text, self.to(labels, scope)) for text, scope in named if text]

    def finding(self, finding: Finding) -> str:
        return self.page("finding", {"episode": finding.episode})

    def entry(self, finding: Finding) -> FindingEntry:
        return FindingEntry(finding, self.names(finding.labels.as_filter()), self.finding(finding))

    def event(self, key: EventKey) -> str:
        place = {"run": key.run, "sequence": str(key.sequence), "at": key.end}
        return self.page("pause", asdict(key.labels.as_filter()) | place)


def _text(value: str | datetime) -> str:
    if isinstance(value, str):
        return value
    return value.astimezone(UTC).replace(tzinfo=None, microsecond=0).isoformat() + "Z"
