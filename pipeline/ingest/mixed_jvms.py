"""Tells when the lines of several JVMs alternate in one file.

What only rises in one JVM's log then keeps falling: a GC id, or else the time of the JVM's start.
"""

from msgspec import Struct

from pipeline.parsers.figures import START_SLACK_SECONDS

# Each of these has an id of its own, and a collector logs only one of them.
ONE_FOR_EACH_GC_ID = ("Young", "Init Mark", "Garbage Collection", "Minor Collection")
_FIRST_IDS = 3  # by which the first collections of two runs may differ
_DISORDER_IDS = 50  # an export that is sorted by whole seconds mixes up neighbours
_LEAST_FALLS = 4
_STEPS_PER_FALL = 20  # rotated files that were joined in the wrong order fall only once for each
_RECENT_STEPS = 3  # the mixing goes on if one of these fell
_REMEMBERED_STEPS = 200  # older ones fade by halves


class FallCounter(Struct, array_like=True, gc=False):
    """Counts the steps from one collection to the next, and those that fall."""

    steps: float = 0
    falls: float = 0
    last_id: int | None = None
    lowest_id: int = 0
    highest_id: int = 0
    seen: int = 0  # a bit for the highest id, and for each of those just below it
    last_start: float | None = None
    has_risen: bool = False
    steps_since_fall: int = 0

    @property
    def is_mixed(self) -> bool:
        return self.falls >= max(_LEAST_FALLS, self.steps / _STEPS_PER_FALL)

    @property
    def is_still_mixed(self) -> bool:
        return self.steps_since_fall < _RECENT_STEPS and self.is_mixed

    def see_header(self) -> None:
        self.last_id = None

    def see_collection(self, gc_id: int | None, start: float | None, has_offsets: bool) -> None:
        """In a log that goes on for ever, so only the latest count.

        With no offsets, one JVM's ids fall too, whenever a batch is late. Its start stays the same.
        """
        if self.steps > _REMEMBERED_STEPS:
            self.steps, self.falls = self.steps / 2, self.falls / 2
        before = self.falls
        if start is not None and (gc_id is None or (not has_offsets and self._has_moved(start))):
            self.see_start(start)
        elif gc_id is not None:
            self.see_id(gc_id, may_be_late=not has_offsets)
        self.steps_since_fall = 0 if self.falls > before else self.steps_since_fall + 1

    def see_id(self, gc_id: int, may_be_late: bool = False) -> None:
        """A fall is to an id that another collection had, or far back."""
        last, self.last_id = self.last_id, gc_id
        self.steps += last is not None
        if last is None or gc_id < min(last + 1, self.lowest_id + _FIRST_IDS):  # a restart
            self.lowest_id = gc_id if last is None else min(gc_id, self.lowest_id)
            self.highest_id, self.seen = gc_id, 1
        elif (depth := self.highest_id - gc_id) < 0:
            kept = self.seen << -depth if -depth <= _DISORDER_IDS else 0
            self.highest_id, self.seen = gc_id, kept % (2 << _DISORDER_IDS) | 1
        elif depth > _DISORDER_IDS:
            self.falls += gc_id < last - _DISORDER_IDS and not may_be_late
        else:
            self.falls += gc_id <= last and self.seen >> depth & 1
            self.seen |= 1 << depth

    def see_start(self, start: float) -> None:
        """A fall undoes a rise, since a clock that is set moves the start one way."""
        if (last := self.last_start) is not None:
            self.steps += 1
            if self._has_moved(start):
                self.falls += self.has_risen and start < last
                self.has_risen = start > last
        self.last_start = start

    def _has_moved(self, start: float) -> bool:
        return self.last_start is None or abs(start - self.last_start) > START_SLACK_SECONDS
