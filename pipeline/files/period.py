"""The part of a log that --from and --to choose."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime

from pipeline.errors import UserError
from pipeline.records.times import parse_time
from pipeline.runs.reading import Measure, Observation

_UPTIME = re.compile(r"(?P<number>\d{1,12}(?:\.\d+)?)(?P<unit>s|m|h|d|)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}

Bound = float | datetime | None  # an uptime, or a date


@dataclass(frozen=True)
class Period:
    since: Bound = None
    until: Bound = None

    @classmethod
    def parse(cls, since: str | None, until: str | None) -> "Period":
        first, last = _bound(since), _bound(until)
        if (
            first
            and last is not None
            and type(first) is type(last)
            and _number(first) > _number(last)
        ):
            raise UserError(f"--from {since} is after --to {until}.")
        return cls(first, last)

    @property
    def is_whole(self) -> bool:
        return self.since is None and self.until is None

    def admits(self, seen: Observation) -> bool:
        """An event belongs where it ends, as it does in a window."""
        uptime = seen.position if seen.run.by_uptime else None
        return self._holds(seen.event.end, uptime, must_tell=seen.event.kind == "pause")

    def admits_sample(self, measure: Measure) -> bool:
        return self._holds(measure.sample.time, measure.sample.uptime_seconds, must_tell=True)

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
    if text and (uptime := _UPTIME.fullmatch(text)):
        return float(uptime["number"]) * _SECONDS[uptime["unit"]]
    return parse_time(text, ", or an uptime as 90, 90s, 15m or 2h")


def _number(bound: float | datetime) -> float:
    return bound.timestamp() if isinstance(bound, datetime) else bound
