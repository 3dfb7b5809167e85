"""What a page's URL asks for: names, a period and a zone. An empty parameter is as if left out."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from pipeline.errors import UserError
from pipeline.history import overview
from pipeline.history.steps import shortest_step
from pipeline.history.windows import Windows
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.labels import SCOPE_NAMES, Labels, Source
from pipeline.model.units import as_date, parse_seconds, parse_time_or_ago
from pipeline.model.window import STALE_SECONDS
from pipeline.server.api import Service
from pipeline.server.pages.links import FLEET, Links
from pipeline.server.status import warnings_of
from pipeline.views.html.charts import Axis
from pipeline.views.html.document import render
from pipeline.views.html.figures import Figures
from pipeline.views.html.model import Link, silence_warnings
from pipeline.views.phrases import silence

PRESETS = ("5m", "1h", "6h", "1d", "7d", "30d", "365d")
MOST_STEPS = 400
MAX_PARAMETER_CHARS = 1000
LONGEST = timedelta(days=3660)
ZOOM_OUT = 3
SILENCE = timedelta(seconds=STALE_SECONDS)

_UNIX_TIME = re.compile(r"(?P<seconds>\d{9,10})(?P<milliseconds>\d{3})?", re.ASCII)
_ALMOST_A_SECOND = timedelta(microseconds=999_999)
_EARLIEST = datetime.fromtimestamp(86_400, UTC)
_LATEST = datetime(2100, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class PagePeriod:
    since: datetime
    until: datetime
    is_live: bool  # it ends now, so its page refreshes
    ago: str | None = None  # its start, as it was asked for

    @property
    def span(self) -> timedelta:
        return self.until - self.since

    def axis(self) -> Axis:
        return Axis("wall", self.since.timestamp(), self.span.total_seconds())

    def step(self, most: int = MOST_STEPS) -> int:
        return shortest_step(self.span.total_seconds(), most)

    def selection(self, labels: Labels) -> Selection:
        return Selection(labels, self.since, self.until)


class PageRequest:
    def __init__(self, request: Request) -> None:
        self.service: Service = request.app.state.service
        self.store = self.service.loader.store
        self.database = self.store.database
        self.now = datetime.fromtimestamp(time.time(), UTC)
        # The last that is not empty counts, so a dashboard's link can give a default first.
        self.parameters = {name: text for name, text in request.query_params.multi_items() if text}
        self.name = request.scope["path"].rpartition("/")[2] or FLEET
        self.links = Links(self.name, self.parameters)
        self.labels = Labels(*map(self.parameters.get, SCOPE_NAMES["jvm"]))
        self.zone: tzinfo = UTC
        self.period, self.has_period = PagePeriod(self.now, self.now, False), False

    def check(self) -> None:
        if any(len(text) > MAX_PARAMETER_CHARS for text in self.parameters.values()):
            raise UserError(f"A parameter is longer than {MAX_PARAMETER_CHARS:,} characters.")
        if (name := self.parameters.get("tz", "UTC")) != "UTC":
            try:
                self.zone = ZoneInfo(name)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                del self.parameters["tz"]
                raise UserError(f"'{name}' is not a zone such as UTC or Europe/Paris.") from None

    def time(self, name: str) -> datetime | None:
        """A date with no zone is in the page's. Grafana sends Unix milliseconds."""
        text = self.parameters.get(name, "").strip()
        if not text or text == "now":
            return None
        if unix := _UNIX_TIME.fullmatch(text):
            found = as_date(float(f"{unix['seconds']}.{unix['milliseconds'] or 0}"))
        else:
            found = parse_time_or_ago(text.removeprefix("now-"), self.now.timestamp(), self.zone)
        # Within one zone, Python subtracts the clock's readings, and misses daylight saving.
        return found and min(max(found, _EARLIEST), _LATEST).astimezone(UTC)

    def choose_period(self, usual: str | PagePeriod) -> PagePeriod:
        """With only an end, a period has the usual length."""
        since, until, ago = self.time("from"), self.time("to"), self.parameters.get("from")
        if isinstance(usual, PagePeriod):
            length = usual.span
            if not (since or until):
                since, until = usual.since, None if usual.is_live else usual.until
        else:
            length, ago = timedelta(seconds=parse_seconds(usual) or 0), ago or usual
        until = until and (until + _ALMOST_A_SECOND).replace(microsecond=0)  # as links have it
        end = until or self.now
        period = PagePeriod((since or end - length).replace(microsecond=0), end, until is None, ago)
        if not timedelta(0) < period.span <= LONGEST:
            raise UserError("A period must begin before it ends, and be at most ten years long.")
        self.period = period if period.is_live and parse_seconds(ago) else replace(period, ago=None)
        self.has_period = True
        self.links.period = {"from": self.period.ago or period.since, "to": until}
        return self.period

    def windows(self, labels: Labels) -> Windows:
        return Windows(self.store, self.period.selection(labels))

    def warnings(self, is_about_now: bool = False) -> list[str]:
        found = list(warnings_of(self.service.loader, self.period.since.timestamp()))
        if (self.period.is_live or is_about_now) and self.blind_since:
            told = silence(self.blind_since, self.now, self.zone)
            found.append(
                f"The pipeline is blind or behind: {told} Workers may be "
                "down or lagging, or shippers may have stopped. Run gcstream doctor to see which."
            )
        return found

    def warnings_on(self, summaries: Mapping[Source, Figures]) -> list[str]:
        """For a part of the fleet. A silence of the whole is told once, as the pipeline's."""
        is_about_now = self.period.is_live and not self.blind_since
        own = silence_warnings(summaries, self.now, self.zone) if is_about_now else []
        return self.warnings() + own

    @cached_property
    def blind_since(self) -> datetime | None:
        """The server does not hear from workers. But their silence shows in what they write."""
        lately = Windows(self.store, Selection(Labels(), self.now - SILENCE, self.now))
        return None if overview.loads(lately, "role") else overview.last_heard(lately)

    def show(self, template: str, title: str, status: int = 200, **model: object) -> Response:
        html = render(f"live/{template}.html", self.zone, title=title, asked=self, **model)
        return HTMLResponse(html, status)

    def typed(self, time: datetime | None) -> str:
        """In an hour that daylight saving repeats, the second time round has its offset."""
        if not time:
            return ""
        local = time.astimezone(self.zone)
        return (local if local.fold else local.replace(tzinfo=None)).isoformat(" ", "seconds")

    def presets(self) -> list[Link]:
        return [Link(ago, self.links.here({"from": ago, "to": None})) for ago in PRESETS]

    def moved(self, earlier: float, later: float) -> str:
        """The page with its start and end moved by so many of its own lengths, but not past now."""
        span = self.period.span
        since, until = self.period.since + earlier * span, self.period.until + later * span
        if until < self.now:
            return self.links.here({"from": since, "to": until})
        minutes = math.ceil((until - since) / timedelta(minutes=1))
        return self.links.here({"from": f"{minutes}m", "to": None})

    def zoomed_out(self) -> str:
        times = min(ZOOM_OUT, (LONGEST - timedelta(days=1)) / self.period.span)
        return self.moved(-(times - 1) / 2, (times - 1) / 2)
