"""Refuses a JVM's recording beside its GC log.

The two stamp each pause a little differently, so it would count twice. Their clocks need not be of
one kind, so they are compared by the lengths of their pauses and by the gaps between those. A log
with no pauses is compared by its cycles.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.clocks import SLACK_SECONDS, EndTime
from pipeline.ingest.session import FileStart, items_of
from pipeline.model.event import Event, Kind

COMPARED_EVENTS, MIN_EVENTS = 8, 3
SAME_LENGTH_SECONDS = 0.002
SAME_GAP_SECONDS = 0.005


class _Interval(NamedTuple):
    seconds: float
    end: EndTime


def refuse_log_and_recording(starts: Mapping[LogFile, FileStart]) -> None:
    stored = [file for file in starts if not file.is_pipe]
    recordings = [file for file in stored if file.is_recording]
    for recording, log in product(recordings, [file for file in stored if not file.is_recording]):
        one, other = starts[recording].ended.jvm_start, starts[log].ended.jvm_start
        may_be_one = one is None or other is None or abs(one - other) <= SLACK_SECONDS
        if may_be_one and _share_events(recording, log):
            raise UserError(f"{recording} and {log} are of the same JVM. Give only one.")


def _share_events(recording: LogFile, log: LogFile) -> bool:
    kind: Kind = "pause" if any(_intervals(log, "pause")) else "cycle"
    return _begins_in(recording, log, kind) or _begins_in(log, recording, kind)


def _begins_in(file: LogFile, other: LogFile, kind: Kind) -> bool:
    """The other may end sooner, so its last events are compared too."""
    first = list(islice(_intervals(file, kind), COMPARED_EVENTS))
    if not first:
        return False
    latest: deque[_Interval] = deque(maxlen=len(first))
    for interval in _intervals(other, kind):
        latest.append(interval)
        if len(latest) == len(first) and _are_alike(first, latest):
            return True
    return any(_are_alike(first, list(latest)[-n:]) for n in range(1, len(latest) + 1))


def _intervals(file: LogFile, kind: Kind) -> Iterator[_Interval]:
    for item in items_of(lines_of(file)):
        if isinstance(item, Event) and item.kind == kind:
            # A log may not say when a cycle began.
            yield _Interval(item.duration_seconds if kind == "pause" else 0.0, EndTime.of(item))


def _are_alike(ours: Sequence[_Interval], theirs: Sequence[_Interval]) -> bool:
    pairs = list(zip(ours, theirs, strict=False))
    if any(abs(one.seconds - other.seconds) > SAME_LENGTH_SECONDS for one, other in pairs):
        return False
    if len(pairs) < MIN_EVENTS:  # so few could be alike by chance, unless their dates agree
        walls = ((one.end.wall, other.end.wall) for one, other in pairs)
        return all(a and b and abs(a - b) < SAME_GAP_SECONDS for a, b in walls)
    shifts = [s for one, other in pairs if (s := _shift(one.end, other.end)) is not None]
    if not shifts:  # so only their lengths can agree, and cycles have none
        return any(one.seconds for one in ours)
    return abs(shifts[0]) <= SLACK_SECONDS and max(shifts) - min(shifts) <= SAME_GAP_SECONDS


def _shift(one: EndTime, other: EndTime) -> float | None:
    if one.uptime is not None and other.uptime is not None:
        return one.uptime - other.uptime
    return None if one.wall is None or other.wall is None else one.wall - other.wall
