"""How the heap came to be full: it climbed there, as in a leak, or it was that full from the start.

Serial and Parallel first collect the old generation when it is full, so a leak has no measured
history by then. But the live set is never above the heap's use after any later collection. The
lowest such use since each moment is its low-water mark, and these marks show the climb.
"""

from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

STEP_SHARE = 0.05  # of the heap, between two marks
LEAST_RISE_SHARE = 0.2
LEAST_MARKS = 4
LEAST_SECONDS = 4  # a JVM that loads its data at full speed fills any heap sooner
LEAST_SHARE_OF_A_THIRD = 0.15  # each third of a climb's time has this much of its rise

Mark = tuple[float, int]  # ever since that time, at least so many bytes were in use


class Climb(NamedTuple):
    since: float
    until: float
    rise_bytes: int

    @property
    def seconds(self) -> float:
        return self.until - self.since


class LowWaterMarks(Struct, array_like=True):
    marks: list[Mark] = []  # ascending in both
    latest: Mark = (0.0, 0)

    def add(self, clock: float, used_bytes: int, limit_bytes: int) -> None:
        marks, step, since = self.marks, STEP_SHARE * limit_bytes, clock
        if marks and self.latest[0] > marks[-1][0] and used_bytes - self.latest[1] >= step:
            self._mark_level_before_jump(step)
        self.latest = clock, used_bytes
        while marks and marks[-1][1] > used_bytes:
            since, _ = marks.pop()
        if not marks or used_bytes - marks[-1][1] >= (step if since == clock else step / 2):
            marks.append((since, used_bytes))

    def climb(self, limit_bytes: int) -> Climb | None:
        """The longest steady rise that ends at the present level."""
        for first in range(len(self.marks) - LEAST_MARKS + 1):
            marks = self.marks[first:]
            (since, low), (until, high) = marks[0], marks[-1]
            if high - low < LEAST_RISE_SHARE * limit_bytes or until - since < LEAST_SECONDS:
                return None
            thirds = (_level(marks, since + n * (until - since) / 3) for n in (1, 2))
            rises = (b - a for a, b in pairwise((low, *thirds, high)))
            if min(rises) >= LEAST_SHARE_OF_A_THIRD * (high - low):
                return Climb(since, until, high - low)
        return None

    def _mark_level_before_jump(self, step: float) -> None:
        """Or the jump would pass for a climb since the mark before. One for each level will do."""
        marks = self.marks
        if len(marks) > 1 and marks[-1][1] - marks[-2][1] < step / 2:
            marks.pop()
        marks.append(self.latest)


def _level(marks: list[Mark], time: float) -> float:
    (since, low), (until, high) = next(pair for pair in pairwise(marks) if pair[1][0] > time)
    return low + (high - low) * (time - since) / (until - since)
