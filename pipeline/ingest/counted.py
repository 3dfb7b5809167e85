"""What a run remembers of the events that it has counted, so that each counts once.

An event is placed by the time at which it ended, since that is the order in which a JVM logs. The
run keeps the ranges of time that it has read without a gap, and a hash of each event. As the hashes
pile up, those in the middle of a range are folded into Bloom filters, at two bits for each. Each
filter takes half as large a sample as the one before, so a run of any length fits in a few kB.
"""

import math
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise
from zlib import crc32

from msgspec import Struct

from pipeline.ingest.allocation import AllocationTracker
from pipeline.ingest.clocks import DISORDER_SECONDS, SLACK_SECONDS, EndTime
from pipeline.model.event import Event

MAX_RANGES = 256
# Always kept: the hashes at both ends of a range, where files meet, and those of a run's first
# events, which tell a restart from a copy.
EDGE_HASHES = 3
FIRST_HASHES = 16
FILTER_BYTES_PER_HASH = 16  # of those that a run keeps whole
ROUNDING_SECONDS = 1e-6  # an end is a stamp less a duration, plus that duration

_pack = struct.Struct("<5d").pack


def event_hash(event: Event, ended: EndTime) -> int:
    """Of what its own line says. A copy may lack the lines after it, or a cycle's first."""
    numbers = _pack(
        ended.uptime or 0.0,
        ended.wall or 0.0,
        0.0 if event.kind == "cycle" else event.duration_seconds,
        event.gc_id or 0,
        event.time_to_safepoint_seconds or 0.0,
    )
    name = "" if event.kind == "safepoint" else event.name  # which an earlier line may give
    if event.kind == "pause" and event.gc_id is not None:
        # Earlier lines give its exact sizes, and may make a young pause a full one.
        name = "Young" if event.full else name
    elif event.thread or (ended.uptime is None and ended.wall is None):
        name = f"{name} {event.thread} {event.heap}"
    elif event.kind == "cycle" and event.heap and ended.wall is None:
        name = f"{name} {event.cause} {event.heap.before_bytes} {event.heap.after_bytes}"
    return crc32(numbers + name.encode())


class CountedRange(Struct, array_like=True):
    """Every event from `first` to `last` has been counted."""

    first: float
    last: float
    # Outside these two, the hash of every event in the range is still known.
    forgotten_from: float = math.inf
    forgotten_to: float = -math.inf
    allocation: AllocationTracker | None = None  # as its last collection left the heap

    def absorb(self, later: "CountedRange") -> None:
        if later.last >= self.last:
            self.last, self.allocation = later.last, later.allocation or self.allocation
        self.forgotten_from = min(self.forgotten_from, later.forgotten_from)
        self.forgotten_to = max(self.forgotten_to, later.forgotten_to)


class BloomFilter(Struct, array_like=True):
    """Of the hashes that are multiples of `stride`. A full one passes 4 in 10 that it never had."""

    bits: bytearray
    stride: int
    first: float  # the positions of its events
    last: float
    size: int = 0

    def may_hold(self, digest: int) -> bool:
        byte, bit = divmod(digest // self.stride % (8 * len(self.bits)), 8)
        return bool(self.bits[byte] >> bit & 1)

    def add(self, digests: list[int], first: float, last: float) -> None:
        self.first, self.last = min(self.first, first), max(self.last, last)
        bits, stride, n_bits = self.bits, self.stride, 8 * len(self.bits)
        indexes = [digest // stride % n_bits for digest in digests if not digest % stride]
        for index in indexes:
            bits[index >> 3] |= 1 << (index & 7)
        self.size += len(indexes)


class CountedEvents(Struct, omit_defaults=True):
    ranges: list[CountedRange] = []  # ascending, and apart
    hashes: dict[int, float] = {}  # the position of each
    filters: list[BloomFilter] = []
    thinned_size: int = 0
    last_failure: float | None = None  # where the latest stood that had no stamp of its own

    def has_failure_from(self, position: float) -> bool:
        return self.last_failure is not None and self.last_failure >= position

    def has(self, digest: int, position: float) -> bool | None:
        """Whether this very event was counted. None if that can't be told for sure."""
        counted = self.range_at(position)
        if counted is None:
            return False
        if digest in self.hashes:
            return self.hashes[digest] == position or None
        if not counted.forgotten_from <= position <= counted.forgotten_to:
            return False
        return False if self.is_in_filter(digest, position) is False else None

    def is_in_filter(self, digest: int, position: float) -> bool | None:
        """None if a filter that it could have gone to does not sample it, or if there is none."""
        filters = [found for found in self.filters if found.first <= position <= found.last]
        if not filters or any(digest % found.stride for found in filters):
            return None
        return any(found.may_hold(digest) for found in filters)

    def can_check(self, position: float) -> bool:
        """State that was migrated from format 2 has ranges with no hashes at all."""
        return any(found.first <= position <= found.last for found in self.filters)

    def range_at(self, position: float) -> CountedRange | None:
        for counted in reversed(self.ranges):
            if position >= counted.first:
                return counted if position <= counted.last else None
        return None

    def is_well_inside(self, position: float) -> bool:
        """Not near an end of a range, where an event with the same stamp may still be missing."""
        counted = self.range_at(position)
        margin = DISORDER_SECONDS
        return counted is not None and counted.first + margin < position < counted.last - margin

    def is_before_last_stamp(self, position: float) -> bool:
        """Several events may share a range's last stamp, and a file may end among them."""
        counted = self.range_at(position)
        return counted is not None and position < counted.last - ROUNDING_SECONDS

    def allocation_before(self, position: float | None) -> AllocationTracker | None:
        until = math.inf if position is None else position
        earlier = (
            counted.allocation
            for counted in reversed(self.ranges)
            if max(counted.first, counted.last - SLACK_SECONDS) <= until
        )
        return next(filter(None, earlier), None)

    def remember(self, digest: int, position: float, keep: int) -> None:
        self.hashes[digest] = position
        if len(self.hashes) > self.thinned_size + keep:
            self.thin(keep)

    def cover(self, one: float, other: float) -> None:
        """Note that the log was read without a gap between two positions."""
        ranges = self.ranges
        if ranges and ranges[-1].first <= one <= ranges[-1].last <= other:
            ranges[-1].last = other
            return
        new = CountedRange(min(one, other), max(one, other))
        merged: list[CountedRange] = []
        for counted in sorted([*ranges, new], key=lambda counted: counted.first):
            if merged and counted.first <= merged[-1].last:
                merged[-1].absorb(counted)
            else:
                merged.append(counted)
        if len(merged) > MAX_RANGES:
            gaps = [later.first - earlier.last for earlier, later in pairwise(merged)]
            narrowest = gaps.index(min(gaps))
            merged[narrowest].absorb(merged.pop(narrowest + 1))
        self.ranges = merged

    def join_ranges(self, is_gap: Callable[[float, float], bool]) -> None:
        """Each rotation begins a range. Join the oldest two that have nothing missing between."""
        for n, (earlier, later) in enumerate(pairwise(self.ranges)):
            if not is_gap(earlier.last, later.first):
                earlier.absorb(self.ranges.pop(n + 1))
                return

    def thin(self, keep: int) -> None:
        """Keep the hashes of the `keep` latest events, and fold most others into a filter."""
        hashes = self.hashes
        by_position = sorted(hashes, key=hashes.__getitem__)[FIRST_HASHES:-keep]
        positions = [hashes[digest] for digest in by_position]
        for counted in self.ranges:
            first = bisect_left(positions, counted.first) + EDGE_HASHES
            end = bisect_right(positions, counted.last) - EDGE_HASHES
            if first >= end:
                continue
            since, until, folded = positions[first], positions[end - 1], by_position[first:end]
            counted.forgotten_from = min(counted.forgotten_from, since)
            counted.forgotten_to = max(counted.forgotten_to, until)
            if not self.filters or self.filters[-1].size >= 4 * len(self.filters[-1].bits):
                bits = bytearray(FILTER_BYTES_PER_HASH * keep)
                self.filters.append(BloomFilter(bits, 1 << len(self.filters), since, until))
            self.filters[-1].add(folded, since, until)
            for digest in folded:
                del hashes[digest]
        self.thinned_size = len(hashes)
