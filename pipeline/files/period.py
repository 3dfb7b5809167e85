"""The part of a log that --from and --to choose."""

import operator
from dataclasses import dataclass
from datetime import datetime

from pipeline.errors import UserError
from pipeline.ingest.result import TimedEvent, TimedSample
from pipeline.model.event import ALWAYS_LOGGED
from pipeline.model.units import parse_seconds, parse_time

Bound = float | datetime | None  # an uptime, or a date


@dataclass(frozen=True)
class Period:
    since: Bound = None
    until: Bound = None

    @classmethod
    def parse(cls, since: str | None, until: str | None) -> "Period":
        first, last = _bound(since), _bound(until)
        are_alike = type(first) is type(last)
        if first and last is not None and are_alike and _number(first) > _number(last):
            raise UserError(f"--from {since} is after --to {until}.")
        return cls(first, last)

    @property
    def is_whole(self) -> bool:
        return self.since is None and self.until is None

    def admits(self, timed: TimedEvent) -> bool:
        """An event belongs where it ends, as it does in a window."""
        uptime = timed.position if timed.run.by_uptime else None
        return self._holds(timed.event.end, uptime, must_tell=timed.event.kind in ALWAYS_LOGGED)

    def admits_sample(self, timed: TimedSample) -> bool:
        return self._holds(timed.sample.time, timed.sample.uptime_seconds, must_tell=True)

    def _holds(self, date: datetime | None, uptime: float | None, must_tell: bool) -> bool:
        for bound, within in ((self.since, operator.ge), (self.until, operator.le)):
            if bound is None:
                continue
            by_date = isinstance(bound, datetime)
            value = date if by_date else uptime
            if value is None and must_tell:
                lacking, other = ("dates", "uptimes") if by_date else ("uptimes", "dates")
                raise UserError(f"the log has no {lacking}, so give --from and --to as {other}")
            if value is None or not within(round(_number(value), 6), _number(bound)):
                return False
        return True


def _bound(text: str | None) -> Bound:
    if (uptime := parse_seconds(text)) is not None:
        return uptime
    return parse_time(text, ", or an uptime as 90, 90s, 15m or 2h")


def _number(bound: float | datetime) -> float:
    return bound.timestamp() if isinstance(bound, datetime) else bound
