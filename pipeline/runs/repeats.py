"""Knows an event that has come before, by its stamps, its GC id and its duration.

And a row of jstat, by its columns.
"""

from hashlib import blake2b

from msgspec import Struct

from pipeline.records.event import Event
from pipeline.records.sample import Sample
from pipeline.runs.stamp import DAY_SECONDS

RECENT_EVENTS = 400
MAX_STRETCHES = 64
DISORDER_SECONDS = 60


class Stretch(Struct, array_like=True):
    """Events that came one after another, from one file of one run."""

    first_key: int
    first: float
    last: float


class Repeats(Struct, omit_defaults=True):
    """Recent events are known one by one, since retries also reorder them.

    An older one is a repeat if it lies within a stretch. With uptime alone any stretch could be
    meant, so that takes a replay which began with the stretch's first event.
    """

    recent: dict[int, float] = {}  # the time of each key
    stretches: list[Stretch] = []
    stretching: bool = False
    replayed: Stretch | None = None
    file: str = ""

    def enter(self, file: str) -> None:
        if file != self.file:
            self.file = file
            self.begin_stretch()

    def begin_stretch(self) -> None:
        self.stretching, self.replayed = False, None

    def has_seen(self, event: Event) -> bool:
        time = event.start.timestamp() if event.start else event.uptime_seconds
        if time is None and event.heap is None:
            return False  # a duration alone may well come twice
        return self._knows(_key(event), time, dated=bool(event.start))

    def has_seen_row(self, row: Sample) -> bool:
        time = row.uptime_seconds  # without it, an idle JVM's rows are all alike
        return time is not None and self._knows(_digest(row.columns), time, dated=False)

    def _knows(self, key: int, time: float | None, dated: bool) -> bool:
        if key in self.recent or (time is not None and self._is_old(key, time, dated)):
            return True
        self.recent[key], self.replayed = time or 0.0, None
        if len(self.recent) > RECENT_EVENTS:
            del self.recent[next(iter(self.recent))]
        if time is not None:
            self._stretch(key, time)
        return False

    def _is_old(self, key: int, time: float, dated: bool) -> bool:
        self.replayed = next((s for s in self.stretches if s.first_key == key), self.replayed)
        if self.replayed and self.replayed.first <= time <= self.replayed.last:
            return True
        if not dated or len(self.recent) < RECENT_EVENTS:
            return False
        # The latest stretch goes on, and `recent` knows its end better.
        *done, current = self.stretches or [Stretch(0, 0, 0)]
        known_from = next(iter(self.recent.values()))
        return current.first <= time < min(known_from, current.last) or any(
            stretch.first <= time <= stretch.last for stretch in done
        )

    def _stretch(self, key: int, time: float) -> None:
        current = self.stretches[-1] if self.stretching else None
        if current and -DISORDER_SECONDS <= time - current.last <= DAY_SECONDS:
            current.first, current.last = min(current.first, time), max(current.last, time)
        else:
            self.stretches = [*self.stretches[1 - MAX_STRETCHES :], Stretch(key, time, time)]
            self.stretching = True


def _key(event: Event) -> int:
    sizes = event.heap if event.start is None and event.uptime_seconds is None else None
    facts = event.kind, event.name, event.gc_id, event.start, event.uptime_seconds, event.thread
    return _digest((*facts, event.duration_seconds, sizes))


def _digest(facts: object) -> int:
    return int.from_bytes(blake2b(repr(facts).encode(), digest_size=7).digest())
