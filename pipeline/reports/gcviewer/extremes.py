"""The outline of a series of any length, in bounded memory.

A picture has no zoom and no tooltips, so unlike the page's `Thinned` this never keeps every point.
"""

MAX_SLICES = 1600  # so at least one for each pixel of the chart's width

Point = tuple[float, float]


class SliceExtremes:
    """The lowest and the highest point in each slice of time. Slices widen as they run out."""

    def __init__(self) -> None:
        self.count = 0
        self._width = 1e-6
        self._slices: dict[int, tuple[Point, Point]] = {}

    def add(self, time: float, value: float) -> None:
        self.count += 1
        self._keep(int(time // self._width), (time, value), (time, value))
        while len(self._slices) > MAX_SLICES:
            self._widen()

    def points(self) -> list[Point]:
        """In order of time. At one time the higher comes first, as before a collection."""
        kept = {point for extremes in self._slices.values() for point in extremes}
        return sorted(kept, key=lambda point: (point[0], -point[1]))

    def peaks(self) -> list[Point]:
        return sorted(high for _, high in self._slices.values())

    def _keep(self, index: int, low: Point, high: Point) -> None:
        lowest, highest = self._slices.get(index, (low, high))
        self._slices[index] = (
            low if low[1] < lowest[1] else lowest,
            high if high[1] > highest[1] else highest,
        )

    def _widen(self) -> None:
        narrow, self._slices = self._slices, {}
        self._width *= 2
        for index, (low, high) in narrow.items():
            self._keep(index // 2, low, high)
