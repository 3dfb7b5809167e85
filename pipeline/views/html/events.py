"""One pause, or another event, as a page shows it. A report keeps the longest of each run."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from itertools import count as counter
from typing import NamedTuple
from zlib import crc32

from pipeline.model.event import Event, Usage
from pipeline.model.labels import Labels
from pipeline.model.units import UNKNOWN, count, duration, size
from pipeline.parsers.event_text import NOTABLE_SECONDS

KEPT_EVENTS = 600

_SPACES = ("heap", "young", "eden", "survivor", "old", "humongous", "metaspace")


class EventKey(NamedTuple):
    """What a dot on a chart knows of its event."""

    run: str | None
    sequence: int | None
    end: datetime | None
    labels: Labels
    remark: str

    @classmethod
    def of(cls, event: Event) -> "EventKey":
        why = event.name if event.kind == "safepoint" else event.cause or event.thread
        remark = ", ".join(filter(None, (mark_in_log(event), why, *event.failures)))
        return cls(event.run, event.sequence, event.end, event.labels, remark)

    @property
    def id(self) -> str:
        return event_id(self.run, self.sequence, self.labels)


def event_id(run: str | None, sequence: int | None, labels: Labels) -> str:
    """In a fleet, JVMs whose logs begin alike have the same run id."""
    return f"{run}-{sequence}" + (f"-{crc32(repr(labels).encode()):x}" if labels.host else "")


class LongestEvents:
    """Full collections and failures come first, since findings point to them."""

    def __init__(self) -> None:
        self.limit = KEPT_EVENTS
        self._heap: list[tuple[bool, float, int, Event]] = []
        self._order = counter()

    def add(self, event: Event) -> None:
        is_routine = event.kind == "safepoint" and event.duration_seconds < NOTABLE_SECONDS
        if event.kind not in ("concurrent", "cycle") and not is_routine:
            is_grave = event.full or bool(event.failures)
            heapq.heappush(self._heap, (is_grave, event.duration_seconds, next(self._order), event))
            while len(self._heap) > self.limit:
                heapq.heappop(self._heap)

    def thin(self, limit: int) -> None:
        self.limit, self._heap = limit, sorted(self._heap)[-limit:]

    def least_seconds(self) -> float:
        """A shorter pause would not be kept, so its lines need not be either."""
        if len(self._heap) < self.limit:
            return 0.0
        return min(self._heap[0][1], NOTABLE_SECONDS)

    def __iter__(self) -> Iterator[Event]:
        return (event for *_, event in sorted(self._heap, reverse=True))


def mark_in_log(event: Event) -> str:
    """What to search the log for."""
    if event.gc_id is not None:
        return f"GC({event.gc_id})"
    return "" if event.uptime_seconds is None else f"uptime {event.uptime_seconds:.3f} s"


def title_of(event: Event) -> str:
    kind = "" if event.kind == "concurrent" or event.kind in event.name.lower() else event.kind
    took = f" of {duration(event.duration_seconds)}" if event.kind != "failure" else ""
    name = f"{event.name} {kind}".strip()
    return name[:1].upper() + name[1:] + took


def facts_of(event: Event) -> Iterator[tuple[str, str]]:
    facts = {
        "Cause": event.cause,
        "Failures": ", ".join(event.failures) or None,
        "Thread": event.thread,
        "In the log": mark_in_log(event) or None,
        "Workers": event.workers and count(event.workers),
    }
    yield from ((name, str(text)) for name, text in facts.items() if text)
    for name, seconds in (
        ("Time to safepoint", event.time_to_safepoint_seconds),
        ("User CPU", event.user_seconds),
        ("System CPU", event.sys_seconds),
        ("Real time", event.real_seconds),
    ):
        if seconds is not None:
            yield name, duration(seconds)
    for name, n_bytes in (
        ("Freed", event.reclaimed_bytes),
        ("Promoted", event.promoted_bytes),
        ("Allocated since the last", event.allocated_bytes),
    ):
        if n_bytes is not None:
            yield name, size(n_bytes) if n_bytes >= 0 else UNKNOWN


def spaces_of(event: Event) -> list[tuple[str, Usage]]:
    return [(name.capitalize(), usage) for name in _SPACES if (usage := getattr(event, name))]
