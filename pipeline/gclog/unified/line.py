"""The frame of a line: its decorators, its GC id and the start of its message."""

import re
from datetime import UTC, datetime, timedelta

from pipeline.gclog.figures import DATE, NUMBER, Stamp, moment, number

Line = re.Match[str]

# The match ends where the message begins, and `word` is the message's first word.
# JDK 21 ZGC: [0.865s][info][gc,phases] GC(0) Y: Pause Mark Start (Major) 0.050ms
LINE = re.compile(
    r"(?P<decorators>(?:\[[^\]]*+\])*+) ?+"
    r"(?:GC\((?P<id>\d{1,10}+)\) (?:(?P<generation>[yYO]): )?+)?+"
    r" *+(?=(?P<word>[^ :=]*+))"
)

# The JVM prints the clocks in this order, whatever the order in -Xlog: time, utctime, uptime,
# timemillis, uptimemillis, timenanos, uptimenanos.
# JDK 17 ZGC: [2026-12-25T11:55:29.019+0000][6ms][info][gc,init]
_CLOCKS = re.compile(
    rf"(?:\[(?P<date>{DATE}) *+\]){{0,2}}+"
    rf"(?:\[(?P<seconds>{NUMBER})s *+\])?+"
    r"(?:\[(?P<epoch_millis>\d{13})ms *+\])?+"
    r"(?:\[(?P<millis>\d{1,12}+)ms *+\])?+"
    r"(?:\[(?P<nanos>\d{1,19}+)ns *+\]){0,2}+"
)
_BELOW_INFO = re.compile(r"\[(?:debug|trace) *+\]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def stamp(line: Line) -> Stamp:
    clocks = _CLOCKS.match(line.string)
    assert clocks  # every part is optional
    date, seconds, epoch_millis, millis, nanos = clocks.groups()
    uptime: float | None
    if seconds:
        uptime = number(seconds)
    elif nanos and not millis:
        # Alone, timenanos looks the same. Its origin is arbitrary, but its intervals are right.
        uptime = int(nanos) / 1e9
    else:
        uptime = int(millis) / 1e3 if millis else None
    if epoch_millis:
        return Stamp(_EPOCH + timedelta(milliseconds=int(epoch_millis)), uptime)
    return Stamp(moment(date) if date else None, uptime)


def is_below_info(line: Line) -> bool:
    return _BELOW_INFO.search(line["decorators"]) is not None
