"""Keeps the failures that come before the first GC line, in an export or behind a prefix.

An application may quote another process's error in any cell, field or part of a line. Only a GC
line shows where the JVM's own words are, so the failure waits for one. What waits is its masked
event and never its row, because a row may be long and hold secrets, and this state is saved.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, zip_longest

from msgspec import Struct

from pipeline.model.event import Event
from pipeline.parsers.exports import Export, place_of, texts_in
from pipeline.parsers.failures import failure_start, may_hold_failure, read_failure
from pipeline.parsers.items import Unparsed
from pipeline.parsers.prefix import Prefix, Shape, split_prefix
from pipeline.parsers.wrappers import Unwrapper

MAX_WAITING_FAILURES = 32
_MOST_PLACES = 4  # in one row
WHOLE_ROW, _BEHIND_PREFIX = "row", "prefix"
_UNREAD = Unparsed("A failure before the first GC line")


class EarlyFailure(Struct, omit_defaults=True):
    events: dict[str, Event]  # by its place in the row, which may be split in several ways
    header_lines: int = 0  # that came before it, and wait for the same prefix

    @property
    def is_cut_short(self) -> bool:
        """Whether its row is a failure as it stands, but what follows a delimiter may be cells."""
        whole = self.events.get(WHOLE_ROW)
        return whole is not None and any(event != whole for event in self.events.values())

    @property
    def own_places(self) -> list[str]:
        """Those that it begins. Behind a prefix that no GC line has, it is only a mention."""
        return [place for place in self.events if not place.startswith(_BEHIND_PREFIX)]


class EarlyFailures(Struct, omit_defaults=True):
    waiting: list[EarlyFailure] = []
    unread: int = 0  # those that found no room

    @property
    def has_room(self) -> bool:
        return len(self.waiting) < MAX_WAITING_FAILURES

    @property
    def own_places(self) -> list[str]:
        return [place for failure in self.waiting for place in failure.own_places]

    def add(self, failures: Iterable[EarlyFailure]) -> None:
        for failure in failures:
            if self.has_room:
                self.waiting.append(failure)
            else:
                self.unread += 1

    def take(self, places: Collection[str], header_lines: int | None = None) -> list[Event]:
        """Those in any of these places, with at most so many lines of a header before them."""
        events, waiting, self.waiting = [], self.waiting, []
        for failure in waiting:
            found = [event for place, event in failure.events.items() if place in places]
            if found and (header_lines is None or failure.header_lines <= header_lines):
                events.append(found[0])
            else:
                self.waiting.append(failure)
        return events

    def take_unread(self) -> list[Unparsed]:
        unread, self.unread = self.unread, 0
        return [_UNREAD] * unread


def log_places(export: Export | None, prefix: Prefix) -> list[str]:
    """Where a log of this form has the JVM's words. A whole row is always one of them."""
    shape = prefix.shape or prefix.likely_shape
    places = WHOLE_ROW, place_of(export) if export else None, _behind(shape) if shape else None
    return [place for place in places if place]


def failures_in(row: str, prefix: Prefix) -> list[EarlyFailure]:
    if not may_hold_failure(row):
        return []
    by_place: dict[str, list[Event]] = {}
    header_lines = 0
    for text_place, lines in chain(texts_in(row), [(WHOLE_ROW, [row])]):
        found: dict[str, list[Event]] = {}
        for shape, event in _failures(lines):
            found.setdefault(_behind(shape) if shape else text_place, []).append(event)
            header_lines = max(header_lines, sum(own == shape for own, _ in prefix.waiting))
        by_place |= {place: events for place, events in found.items() if place not in by_place}
    places = list(islice(by_place, _MOST_PLACES))
    return [
        EarlyFailure({p: e for p, e in zip(places, events, strict=True) if e}, header_lines)
        for events in zip_longest(*(by_place[place] for place in places))
    ]


def _failures(lines: list[str]) -> Iterator[tuple[Shape | None, Event]]:
    for line in Unwrapper().unwrap(lines):
        if (start := failure_start(line)) is None:
            continue
        shape, own = (None, line) if read_failure(line) else split_prefix(line, start)
        if failure := read_failure(own):
            yield shape, failure.quoted_event


def _behind(shape: Shape) -> str:
    return f"{_BEHIND_PREFIX} {shape.digest}"
