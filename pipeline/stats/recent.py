"""The last five minutes of a row, which the gauges describe."""

from msgspec import Struct
from msgspec.structs import astuple

from pipeline.stats.load import Load

HORIZON_SECONDS = 300
SLICE_SECONDS = 10
LEAST_OBSERVED_SECONDS = 10


class Recent(Struct, array_like=True):
    slices: dict[int, Load] = {}
    last_event: float | None = None
    heap_after_bytes: int | None = None
    heap_capacity_bytes: int | None = None
    levels: dict[str, float] = {}  # the latest of a sampled JVM, by the name of their peak
    pools: dict[str, int] = {}

    def slice(self, start: int) -> Load:
        if (load := self.slices.get(start)) is None:
            load = self.slices[start] = Load()
        return load

    def merge_loads(self, other: "Recent") -> None:
        for start, load in other.slices.items():
            self.slice(start).merge(load)
        if other.last_event is not None and other.last_event >= (self.last_event or 0.0):
            self.last_event = other.last_event

    def merge(self, newer: "Recent") -> None:
        self.merge_loads(newer)
        if newer.levels or newer.pools:
            self.levels, self.pools = self.levels | newer.levels, newer.pools or self.pools
        if newer.heap_after_bytes is not None:
            self.heap_after_bytes = newer.heap_after_bytes
            self.heap_capacity_bytes = newer.heap_capacity_bytes

    def forget(self, now: float) -> None:
        oldest = now - HORIZON_SECONDS
        while self.slices and (start := min(self.slices)) < oldest:
            del self.slices[start]

    def load(self, now: float) -> Load:
        slices = self.slices.copy()  # a scrape runs beside the worker
        oldest = now - HORIZON_SECONDS
        rows = [astuple(load) for start, load in slices.items() if start >= oldest]
        return Load(*map(sum, zip(*rows, strict=True)))
