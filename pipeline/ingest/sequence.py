"""What a run with no clock remembers of its events: their hashes, in the order in which they came.

A position is an event's number, from 0. The hashes of the first and the latest events are kept
whole. Of those between, only anchors are: a sample of the stretches of twelve events, chosen by
their content, so that a copy meets the same ones wherever it begins.
"""

import math
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

from msgspec import Struct, field

from pipeline.ingest.allocation import AllocationTracker
from pipeline.model.event import Event

KEY_BYTES = 4
FIRST_EVENTS = 64
MAX_LATEST_EVENTS = 8000  # each new event is looked for among them
ANCHOR_EVENTS = 12
MAX_BREAKS = 64
RECENT_EVENTS = 2000  # that a new event is compared with, to learn how often events are alike
SHORT_RETRY_EVENTS = 8  # an event that is like one of the latest few may be a retry that was missed
LEAST_WEIGHT = 0.01  # of the latest event, in a moving average
MAX_ALIKE_SHARE = 1.5 * LEAST_WEIGHT  # one alike pause is chance, and two close together are not
CLUSTERING = 6  # durations drift, so for a while an event is more common than it is in the long run
MAX_FALSE_REPEATS = 0.001  # that chance may be expected to bring in the life of a run


def key_of(digest: int) -> bytes:
    """Only its first byte has the top bit set, so a search can't match across two keys."""
    return (digest & 0x7F7F7F7F | 0x80).to_bytes(KEY_BYTES, "little")


def _checksum(keys: bytes | bytearray) -> int:
    """So wide that a run of millions of events meets no anchor by a collision."""
    return int.from_bytes(blake2b(keys, digest_size=7).digest())


def _split_keys(keys: bytes) -> list[bytes]:
    return [keys[at : at + KEY_BYTES] for at in range(0, len(keys), KEY_BYTES)]


class PossibleRepeat(Struct, omit_defaults=True):
    """A stretch of events that wait until it is clear whether they are new."""

    awaits_anchor: bool = False  # they may be among the forgotten ones
    is_refuted: bool = False  # they should have met an anchor, and did not
    awaits_proof: bool = False  # so no timer decides on them, but only the events that follow
    events: list[Event] = []
    keys: bytes = b""

    @property
    def has_failure(self) -> bool:
        return any(event.kind == "failure" for event in self.events)

    def add(self, event: Event, key: bytes) -> None:
        self.events.append(event)
        self.keys, self.awaits_proof = self.keys + key, False

    def take(self, n_events: int) -> list[Event]:
        first, self.events = self.events[:n_events], self.events[n_events:]
        self.keys = self.keys[n_events * KEY_BYTES :]
        return first


class EventSequence(Struct, omit_defaults=True):
    keys: bytearray = field(default_factory=bytearray)
    forgotten: int = 0  # events between the first `FIRST_EVENTS` of those and the rest
    anchors: dict[int, int] = {}  # by a stretch's checksum, the position that follows it
    stride: int = 1  # the checksums of anchors are multiples of this
    breaks: list[int] = []  # the positions of events that may not follow the one before
    # By kind, the share of recent events that were like an earlier one. It is high in a steady JVM.
    alike_shares: dict[str, float] = {}
    allocation: AllocationTracker | None = None  # as the last collection left the heap

    @property
    def end(self) -> int:
        return self._n_kept + self.forgotten

    @property
    def has_alike_pauses(self) -> bool:
        return self.alike_shares.get("pause", 0.0) > MAX_ALIKE_SHARE

    def add(self, key: bytes, kind: str, after: int | None, keep: int) -> None:
        """`after` is the position of the event that came before it in its file."""
        if after != self.end - 1:
            lacking = [] if after is None else [after + 1]
            self.breaks = [*self.breaks, *lacking, self.end][-MAX_BREAKS:]
        recent = self.keys[-RECENT_EVENTS * KEY_BYTES : -SHORT_RETRY_EVENTS * KEY_BYTES]
        share, weight = self.alike_shares.get(kind, 0.0), max(1 / (self.end + 1), LEAST_WEIGHT)
        self.alike_shares[kind] = share + weight * ((key in recent) - share)
        self.keys += key
        if self._n_kept >= 2 * FIRST_EVENTS + min(keep, MAX_LATEST_EVENTS):
            self.thin(keep)

    def thin(self, keep: int) -> None:
        """Keep at most the `keep` latest events, and a quarter as many anchors."""
        until = max(self._n_kept - min(keep, MAX_LATEST_EVENTS), FIRST_EVENTS)
        for index in range(FIRST_EVENTS, until):
            end = index + ANCHOR_EVENTS
            checksum = _checksum(self.keys[index * KEY_BYTES : end * KEY_BYTES])
            if checksum % self.stride == 0:
                self.anchors[checksum] = end + self.forgotten
        del self.keys[FIRST_EVENTS * KEY_BYTES : until * KEY_BYTES]
        self.forgotten += until - FIRST_EVENTS
        while len(self.anchors) > keep // 4:
            self.stride *= 2
            self.anchors = {c: end for c, end in self.anchors.items() if c % self.stride == 0}

    def has_at(self, keys: bytes, position: int) -> bool:
        return not self.forgotten_from(position) and self.keys.startswith(keys, self._at(position))

    def find(self, keys: bytes, before: int) -> int | None:
        """The latest position at which these events came, if they ended by `before`."""
        index = self.keys.rfind(keys, 0, self._at(before)) // KEY_BYTES
        return None if index < 0 else index + self.forgotten * (index >= FIRST_EVENTS)

    def forgotten_from(self, position: int) -> int:
        """How many events from there on it has forgotten. 0 if it remembers that one."""
        return max(FIRST_EVENTS + self.forgotten - position, 0) if position >= FIRST_EVENTS else 0

    def anchor_end(self, keys: bytes) -> int | None:
        return self.anchors.get(_checksum(keys)) if self.anchors else None

    def lacks_anchor(self, keys: bytes, end: int) -> bool:
        """Whether these events would be an anchor, had they ended there."""
        is_sampled = (
            _checksum(keys) % self.stride == 0 and self.forgotten_from(end - ANCHOR_EVENTS) > 0
        )
        return is_sampled and self.anchor_end(keys) is None

    def is_edge(self, position: int) -> bool:
        """Whether what it has in a row begins or ends just before that position."""
        is_cut = position == FIRST_EVENTS and self.forgotten > 0
        return is_cut or position in (0, self.end) or position in self.breaks

    def may_be_chance(self, keys: bytes, events: Sequence[Event], tries: int) -> bool:
        """Whether new events would now and then match like these, in so many tries.

        An event is as likely as it has been common, leaving out the match itself. One that has
        come only once is as likely as it is to be alike at all. `events` may be left empty.
        """
        expected, by_key = float(tries), dict(zip(_split_keys(keys), events, strict=False))
        for key, n in Counter(_split_keys(keys)).items():
            others = self.keys.count(key) - 1 + self._alike_share(by_key.get(key))
            expected *= min(CLUSTERING * others / self._n_kept, 1.0) ** n
        return expected > MAX_FALSE_REPEATS

    def _alike_share(self, event: Event | None) -> float:
        """A bare duration recurs in any log, and a JVM fails in the same words each time."""
        if event and event.kind == "failure":
            return math.inf
        is_distinctive = event and (event.heap or event.thread or event.gc_id is not None)
        return self.alike_shares.get(event.kind, 0.0) if event and is_distinctive else 1.0

    @property
    def _n_kept(self) -> int:
        return len(self.keys) // KEY_BYTES

    def _at(self, position: int) -> int:
        """Its offset in `keys`, or that of the next event that is remembered."""
        return KEY_BYTES * max(position - self.forgotten, min(position, FIRST_EVENTS))
