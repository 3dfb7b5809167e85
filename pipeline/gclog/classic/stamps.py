"""The stamps in front of a record."""

import re
from typing import NamedTuple

from pipeline.gclog.figures import COUNT, DATE, Stamp, moment, number

# JDK 1.4 prints more decimals, or an exponent.
_UPTIME = r"\d{1,10}+[.,]\d{1,3}+(?:\d{0,6}+(?:e-\d{1,3}+)?+(?=: ))?+"

# JDK 8 Parallel: 2026-12-25T11:42:47.782+0000: 2.549: #7:
_IN_ORDER = re.compile(
    rf"(?:(?P<date>{DATE}): )?+(?:(?P<uptime>{_UPTIME}): )?+(?:#(?P<id>{COUNT}): )?+"
)
# Two threads that stamp at once shuffle their pieces. The last of each kind is taken.
_SHUFFLED = re.compile(
    rf"(?:(?:(?P<date>{DATE})|(?P<uptime>{_UPTIME})|#(?P<id>{COUNT}))(?:: )*+)+(?<=: )$"
)
# From a million seconds on, llst rounds the whole seconds to six digits: 1.23457e+06.891:
_LLST = re.compile(r"(?P<seconds>\d(?:\.\d{1,5})?e\+0\d)(?P<fraction>\.\d{3}): ")
_LONGEST = 120


class Stamps(NamedTuple):
    stamp: Stamp
    gc_id: int | None
    position: int  # where they begin in the line


def stamps_before(text: str, position: int) -> Stamps:
    found = _IN_ORDER.fullmatch(text, 0, position)
    if found is None and (llst := _LLST.fullmatch(text, 0, position)):
        return Stamps(Stamp(None, float(llst["seconds"]) + float(llst["fraction"])), None, 0)
    if found is None and text.endswith(": ", 0, position):
        found = _SHUFFLED.search(text, max(position - _LONGEST, 0), position)
    if found is None:
        return Stamps(Stamp(), None, position)
    date, uptime, gc_id = found.groups()
    stamp = Stamp(moment(date) if date else None, number(uptime) if uptime else None)
    return Stamps(stamp, int(gc_id) if gc_id else None, found.start())


def are_shuffled(stamps: str) -> bool:
    return _IN_ORDER.fullmatch(stamps) is None
