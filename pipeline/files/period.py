"""The part of a log that --from and --to choose."""

import math
import re
from dataclasses import dataclass
from datetime import datetime

from pipeline.errors import UserError
from pipeline.records.times import parse_time
from pipeline.runs.reading import Observation

_UPTIME = re.compile(r"(?P<number>\d{1,12}(?:\.\d+)?)(?P<unit>s|m|h|d|)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}

Bound = float | datetime | None  # an uptime, or a date


@dataclass(frozen=True)
class Period:
    since: Bound = None
    until: Bound = None

    @classmethod
    def parse(cls, since: str | None, until: str | None) -> "Period":
        period = cls(_bound(since), _bound(until))
        if type(period.since) is type(period.until) and _number(period.since, 0) > _number(
            period.until, 0
        ):
            raise UserError(f"--from {since} is after --to {until}.")
        return period

    @property
    def is_whole(self) -> bool:
        return self.since is None and self.until is None

    def admits(self, seen: Observation) -> bool:
        """An event belongs where it ends, as it does in a window."""
        return _number(self.since, -math.inf) <= _end(seen, self.since) and _end(
            seen, self.until
        ) <= _number(self.until, math.inf)


def _bound(text: str | None) -> Bound:
    if text and (uptime := _UPTIME.fullmatch(text)):
        return float(uptime["number"]) * _SECONDS[uptime["unit"]]
    return parse_time(text, ", or an uptime as 90, 90s, 15m or 2h")


def _number(bound: Bound, absent: float) -> float:
    return bound.timestamp() if isinstance(bound, datetime) else absent if bound is None else bound


def _end(seen: Observation, bound: Bound) -> float:
    """On the clock that the bound is given by."""
    if isinstance(bound, datetime):
        if seen.event.end:
            return seen.event.end.timestamp()
        if seen.event.kind == "pause":
            raise UserError("the log has no dates, so give --from and --to as uptimes")
    elif bound is not None:
        if seen.run.by_uptime and seen.position is not None:
            return round(seen.position, 6)
        if seen.event.kind == "pause":
            raise UserError("the log has no uptimes, so give --from and --to as dates")
    return 0.0 if bound is None else math.nan
