"""Patterns for the numbers, sizes, durations and dates that logs print, and the limits on each."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import cast

from msgspec import Struct

from pipeline.model.event import Event, Usage

MAX_DURATION_SECONDS = 86_400
MAX_BYTES = 2**50
NEAR_IDS = 3  # a concurrent cycle takes a GC id, and ends after the pauses that follow it in number
START_SLACK_SECONDS = 0.25  # by which two lines of one JVM may disagree on when it started

# Pieces of patterns. The JVM's locale decides between a decimal point and a comma.
COUNT = r"\d{1,9}+"
BYTES = r"\d{1,16}+"
NUMBER = r"\d{1,12}+(?:[.,]\d{1,9}+)?+"
SIZE = r"\d{1,16}+(?:[.,]\d{1,9}+)?+[BKMGT]"
DATE = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[.,]\d{3}(?:[+-]\d\d:?\d\d|Z)"

# Capacities, CPU times and short phases repeat from one collection to the next.
REPEATED = 256

_UNITS = {"B": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}
_YEARS = range(1970, 3000)

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        """Called once for each method, which from then on is found as fast as a pattern's own."""
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled when first used, since a log needs only the patterns of its own format."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))


# Sat Jan 31 12:00:00 2026, with or without the weekday
_C_DATE = lazy(
    rf"(?P<month>{'|'.join(_MONTHS)}) {{1,2}}(?P<day>\d\d?) "
    r"(?P<time>\d\d:\d\d:\d\d) (?P<year>\d{4})"
)


# JDK 17 G1: [2026-01-31T12:00:00.723+0000][2.000s][info][gc] GC(1) Pause Young
# JDK 8 Parallel: 2026-01-31T12:00:00.723+0000: 2.000: [GC (Allocation Failure)
_LEADING_DATE = lazy(rf"\[?(?P<date>{DATE})(?:\]\[|: {NUMBER}: |: \[)")


class ImplausibleError(ValueError):
    """A figure that no JVM prints, so its line is damaged."""


@lru_cache(maxsize=REPEATED)
def number(text: str) -> float:
    return float(text.replace(",", "."))


@lru_cache(maxsize=REPEATED)
def seconds(text: str, per_second: float = 1) -> float:
    duration = round(float(text.replace(",", ".")) / per_second, 9)
    if duration > MAX_DURATION_SECONDS:
        raise ImplausibleError(text)
    return duration


@lru_cache(maxsize=REPEATED)
def size(text: str) -> int:
    """The bytes in a size such as `512K` or `1,5G`."""
    digits, unit = text[:-1], _UNITS[text[-1]]
    count = int(digits) * unit if digits.isdigit() else round(number(digits) * unit)
    if count > MAX_BYTES:
        raise ImplausibleError(text)
    return count


def usage(before: str, after: str, capacity: str | None) -> Usage:
    return Usage(size(before), size(after), size(capacity) if capacity else None)


def moment(text: str) -> datetime | None:
    """A date stamp in UTC, or None if no calendar has it."""
    try:
        local = datetime.fromisoformat(text)
    except ValueError:
        return None
    return local.astimezone(UTC) if local.year in _YEARS else None


def leading_date(text: str) -> datetime | None:
    """The date stamp with which HotSpot began this line, if it did."""
    return moment(found["date"]) if (found := _LEADING_DATE.match(text)) else None


class LineStamp(Struct, frozen=True, array_like=True, gc=False):
    """When a line was written, by whichever clocks the log has."""

    date: datetime | None = None
    uptime_seconds: float | None = None

    @property
    def jvm_start(self) -> float | None:
        date, uptime = self.date, self.uptime_seconds
        return None if date is None or uptime is None else date.timestamp() - uptime

    def since(self, other: "LineStamp") -> float | None:
        """The seconds from `other` to this, if they share a clock and could bound an event."""
        if self.uptime_seconds is not None and other.uptime_seconds is not None:
            elapsed = self.uptime_seconds - other.uptime_seconds
        elif self.date and other.date:
            elapsed = (self.date - other.date).total_seconds()
        else:
            return None
        return elapsed if 0 <= elapsed <= MAX_DURATION_SECONDS else None

    def ends(self, event: Event) -> Event:
        """Date an event whose line was written when it ended."""
        date, uptime = self.date, self.uptime_seconds
        event.start = date and date - timedelta(0, event.duration_seconds)
        event.uptime_seconds = uptime and max(uptime - event.duration_seconds, 0.0)
        return event


def c_date(text: str) -> datetime | None:
    """IBM's and BEA's JVMs print local time with no zone, in this form or the next."""
    if not (found := _C_DATE.search(text)):
        return None
    month = _MONTHS.index(found["month"]) + 1
    return moment(f"{found['year']}-{month:02}-{found['day']:0>2}T{found['time']}Z")


def iso_date(text: str) -> datetime | None:
    return moment(f"{text}Z")
