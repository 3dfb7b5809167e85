"""The live set: what stays in use once the old generation has been collected."""

from typing import NamedTuple

from msgspec import Struct

from pipeline.model.event import Event, Usage

_UNKNOWN = Usage()


class LiveSetPoint(NamedTuple):
    """The heap in use once the old generation is collected. Findings and charts share it."""

    clock: float
    used_bytes: int
    old: Usage | None = None  # if the collection left the old generation so
    capacity_bytes: int | None = None  # and the heap
    whole: bool = True  # false after a young cycle, which leaves the old generation's garbage
    before_bytes: int | None = None
    event: int | None = None
    is_concurrent: bool = False  # the application ran on meanwhile


class LiveSetEstimator(Struct, array_like=True):
    """A concurrent old cycle frees its garbage over the next few pauses: their lowest counts."""

    pauses_left: int = 0
    lowest: tuple[float, int] | None = None
    old_marked: bool = False

    def see(self, event: Event, collector: str | None, clock: float) -> LiveSetPoint | None:
        heap = event.heap or _UNKNOWN
        after = heap.after_bytes
        if event.full and after is not None:
            self.pauses_left, self.lowest = 0, None
            sizes = event.old, heap.capacity_bytes, True, heap.before_bytes
            return LiveSetPoint(clock, after, *sizes, event.sequence)
        if collector == "ZGC":
            return _of_zgc(event, after, clock)
        if collector == "Shenandoah":
            return self._of_shenandoah(event, after, clock)
        if event.name in _LAST_STEPS:
            point, self.pauses_left = self._take(), 2 if event.kind == "pause" else 1
            return point
        if self.pauses_left and after is not None and event.name in _EVACUATING:
            self._lower(clock, after)
            self.pauses_left = 1 if event.name == "Mixed" else self.pauses_left - 1
            point = None if self.pauses_left else self._take()
            return point and point._replace(old=event.old, capacity_bytes=heap.capacity_bytes)
        return None

    def _of_shenandoah(self, event: Event, after: int | None, clock: float) -> LiveSetPoint | None:
        """A cycle cleans up once or twice, and is known to be over when the next begins."""
        point = None
        if event.name in ("Init Mark", "Degenerated") and self.lowest:
            point = self._take()
            point = point and point._replace(whole=self.old_marked)
            self.old_marked = False
        if after is not None and event.name == "Concurrent Cleanup":
            self._lower(clock, after)
        if event.name.startswith(("Concurrent Marking", "Final Mark")):
            self.old_marked |= event.generation != "young"
        return point

    def _lower(self, clock: float, used_bytes: int) -> None:
        if self.lowest is None or used_bytes < self.lowest[1]:
            self.lowest = clock, used_bytes

    def _take(self) -> LiveSetPoint | None:
        lowest, self.lowest = self.lowest, None
        return LiveSetPoint(*lowest, is_concurrent=True) if lowest else None


_LAST_STEPS = (
    "Cleanup",
    "Concurrent Reset",
    "Concurrent Mark Sweep",
)  # G1's, CMS's, and its in JFR
_EVACUATING = ("Young", "Mixed", "Concurrent Start")


def _of_zgc(event: Event, after: int | None, clock: float) -> LiveSetPoint | None:
    if after is None or event.heap is None or not event.name.endswith(" Collection"):
        return None
    whole = event.name != "Minor Collection"
    return LiveSetPoint(
        clock, after, whole=whole, before_bytes=event.heap.before_bytes, is_concurrent=True
    )
