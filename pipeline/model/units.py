"""Figures and times as people read and write them. Unknown is a dash."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from pipeline.errors import UserError

HOUR_SECONDS = 3600
UNKNOWN = "-"

# The last second of the year 9998, so that a window's end is a date too.
LATEST_TIME = 253_370_764_799.0

_SPAN = re.compile(r"(?P<number>\d{1,12}(?:\.\d+)?)(?P<unit>s|m|h|d|)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds == 0:
        return "0 s"
    if seconds < 1:
        return f"{_three_digits(seconds * 1000)} ms"
    if seconds < 600:
        return f"{_three_digits(seconds)} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    if seconds < 172_800:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 86400:.1f} d"


def size(n_bytes: float | None) -> str:
    if n_bytes is None:
        return UNKNOWN
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if n_bytes < 1000:
            return f"{_three_digits(n_bytes)} {unit}"
        n_bytes /= 1024
    return f"{_three_digits(n_bytes)} PiB"


def percent(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "<0.01%" if 0 < value < 0.005 else f"{value:.2f}%"


def count(n: int | None) -> str:
    return UNKNOWN if n is None else f"{n:,}"


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {count(len(names) - most)} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def plausible(time: float) -> float:
    return 0.0 if time < 0.0 else LATEST_TIME if time > LATEST_TIME else time


def as_date(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(plausible(time), UTC)


def parse_seconds(text: str | None) -> float | None:
    """Of 90, 90s, 15m, 2h or 30d. None for anything else."""
    span = _SPAN.fullmatch(text or "")
    return float(span["number"]) * _SECONDS[span["unit"]] if span else None


def parse_time_or_ago(text: str | None, now: float, zone: tzinfo = UTC) -> datetime | None:
    if text and not text[-1].isdigit() and (ago := parse_seconds(text)) is not None:
        return as_date(now - ago)
    return parse_time(text, ", or as a time ago: 90m, 12h or 30d", zone)


def parse_time(text: str | None, alternatives: str = "", zone: tzinfo = UTC) -> datetime | None:
    """`zone` is that of a time that names none."""
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(
            f"'{text}' is not a time. Write it as 2026-01-31T12:00:00Z{alternatives}."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=zone)
