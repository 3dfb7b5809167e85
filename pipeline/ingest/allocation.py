"""Allocation and promotion, from the sizes of one collection and of the one before."""

from msgspec import Struct

from pipeline.model.event import Event, Usage

# These log a young generation too, but its regions leave out what goes straight to others.
_BY_REGIONS = {"G1", "Shenandoah"}


class AllocationTracker(Struct, array_like=True):
    """What the last collection left in use."""

    heap_bytes: int | None = None
    young_bytes: int | None = None
    is_off: bool = False  # the log has its own figures, or would give only a part

    def measure(self, event: Event) -> None:
        self.is_off |= event.allocated_bytes is not None
        if (heap := event.heap) is None or self.is_off:
            return
        before, after = heap.before_bytes, heap.after_bytes
        if before is None or after is None:
            # A recording of Shenandoah has both sizes only for its rare degenerated pauses.
            self.is_off |= event.name == "Concurrent Cleanup"
            return
        if event.collector == "ZGC":
            if event.reclaimed_bytes is not None:
                self._measure_cycle(event, after, event.reclaimed_bytes)
            return
        scavenged = _known(event.young)
        young = None if event.collector in _BY_REGIONS else scavenged
        if young is None and after == before and self.young_bytes is not None:
            return  # a mark or a futile collection, whose rounded size would only blur the next
        if self.heap_bytes is not None:
            allocated = before - self.heap_bytes
            # A concurrent sweep shrinks the heap between collections, but not the young part.
            in_young = young[0] - self.young_bytes if young and self.young_bytes is not None else 0
            allocated = allocated if allocated > in_young else in_young
            event.allocated_bytes = allocated if allocated > 0 else 0
            if event.kind != "pause":
                event.allocated_bytes += max(after - before, 0)
        self.heap_bytes, self.young_bytes = after, young and young[1]
        # Only where the old generation is not collected does its growth show the promotion.
        if scavenged is None or scavenged[0] == scavenged[1] or event.full or event.name == "Mixed":
            return
        if old := _known(event.old):
            event.promoted_bytes = old[1] - old[0] if old[1] > old[0] else 0

    def _measure_cycle(self, event: Event, after: int, reclaimed: int) -> None:
        """ZGC allocates while it collects, so before and after miss what it reclaimed meanwhile."""
        if self.heap_bytes is None:
            self.heap_bytes = after
            return
        allocated = after - self.heap_bytes + reclaimed
        event.allocated_bytes = max(allocated, 0)
        # Below 0, an overlapping cycle has freed bytes that it is yet to report.
        self.heap_bytes = after - min(allocated, 0)


def _known(usage: Usage | None) -> tuple[int, int] | None:
    if usage is None or usage.before_bytes is None or usage.after_bytes is None:
        return None
    return usage.before_bytes, usage.after_bytes
