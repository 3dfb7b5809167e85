"""Where a file stands among the rotated files of its log. Their names don't tell."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.gclog.items import Item, Mark
from pipeline.gclog.reader import LogReader
from pipeline.records.event import Event
from pipeline.records.sample import Sample
from pipeline.runs.stamp import SLACK_SECONDS, Stamp


class Opening(NamedTuple):
    """When a file's first event ended, and its GC id. Sorts oldest first, and unknown last."""

    wall: float = math.inf
    uptime: float = math.inf
    headless: bool = True
    gc_id: float = math.inf
    seconds: float = 0.0  # only to tell files apart that open at the same time

    def may_follow(self, last: Stamp) -> bool:
        if last.wall is not None and self.wall < math.inf:
            return last.wall <= self.wall + SLACK_SECONDS
        return (last.uptime or 0.0) <= self.uptime + SLACK_SECONDS

    @property
    def jvm_start(self) -> float | None:
        return self.wall - self.uptime if math.isfinite(self.wall + self.uptime) else None


def opening(lines: Iterable[str]) -> Opening:
    headless = True
    for item in _items(lines):
        if isinstance(item, Sample):  # jstat's own header came before it
            return Opening(uptime=item.uptime_seconds or math.inf, headless=False)
        if item is Mark.START:
            headless = False
        # Up to JDK 6, a safepoint has no stamp even in a log that has them.
        elif isinstance(item, Event) and (
            (ended := Stamp.of(item)) != Stamp() or item.kind != "safepoint"
        ):
            return Opening(
                math.inf if ended.wall is None else ended.wall,
                math.inf if ended.uptime is None else ended.uptime,
                headless,
                math.inf if item.gc_id is None else item.gc_id,
                0.0 if ended == Stamp() else item.duration_seconds,
            )
    return Opening() if headless else Opening(-math.inf, -math.inf, headless)  # a header alone


def _items(lines: Iterable[str]) -> Iterable[Item]:
    reader = LogReader()
    for line in lines:
        yield from reader.read((line,))
    yield from reader.finish()
