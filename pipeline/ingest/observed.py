"""The time for which a run was observed, which is what its load is a share of."""

import math

from msgspec import Struct

from pipeline.ingest.clocks import DAY_SECONDS
from pipeline.parsers.figures import NEAR_IDS

MAX_GAPS = 256
USUAL_SILENCES = 3  # times the longest so far

Span = tuple[float, float]  # its end as a position, and its length


class Gap(Struct, array_like=True):
    """Time between two collections in which others may have gone unread."""

    start: float
    end: float
    id_before: int | None
    id_after: int | None


class ObservedTime(Struct, omit_defaults=True):
    """From the start of the first collection to the end of the last, less the gaps.

    Between two files there is a gap, unless the second goes on as the log usually does. A single
    collection makes no observed time, since nothing says how long the application ran beside it.
    """

    first: float | None = None
    last: float | None = None
    first_id: int | None = None
    last_id: int | None = None  # the highest
    gaps: list[Gap] = []
    longest_silence: float = 0.0
    longest_suspect_silence: float = 0.0  # before an event of any kind, where lines may be missing
    longest_id_step: int = 0
    is_single: bool = False

    def add(self, end: float, seconds: float, gc_id: int | None, unbroken: bool) -> list[Span]:
        """The time that this collection adds. `unbroken`: no input is missing right before it."""
        start, first, last = end - seconds, self.first, self.last
        if first is None or last is None:
            self.first, self.last, self.is_single = start, end, True
            self.first_id = self.last_id = gc_id
            return []
        spans = []
        if self.is_single:
            spans, self.is_single = [(last, last - first)], False
        if end > last:
            if unbroken and not self.gaps:  # nearly every collection
                silence = start - last
                if silence > self.longest_silence:
                    self.longest_silence = silence
                spans.append((end, end - last if silence < DAY_SECONDS else DAY_SECONDS + seconds))
                self.last = end
                if gc_id is not None and (step := gc_id - (self.last_id or gc_id - 1)) > 0:
                    self.last_id = gc_id
                    if step > self.longest_id_step:
                        self.longest_id_step = step
                if start >= first:
                    return spans
            else:
                self.gaps.append(Gap(last, end, self.last_id, gc_id))
                self.last = end
        self.last_id = _highest(self.last_id, gc_id)
        if start < first:
            self.gaps.insert(0, Gap(start, first, gc_id, self.first_id))
            self.first, self.first_id = start, gc_id
        spans += self._fill_gaps(start, end, gc_id, unbroken)
        return sorted(spans + self._close_gaps())

    def has_gap_between(self, start: float, end: float) -> bool:
        return any(gap.start < end and start < gap.end for gap in self.gaps)

    def may_lack_before(self, seconds: float, gc_id: int | None) -> bool:
        """Whether collections may be missing before an event that ends so long after the last."""
        if gc_id is not None and self.last_id is not None:
            return gc_id - self.last_id > NEAR_IDS
        is_long = 0 < USUAL_SILENCES * self.longest_silence < seconds
        return is_long and USUAL_SILENCES * self.longest_suspect_silence < seconds

    def note_suspect_silence(self, seconds: float) -> None:
        """Only a longer silence is suspect next, so an idle JVM's safepoints split no range."""
        self.longest_suspect_silence = max(self.longest_suspect_silence, seconds)

    def goes_on_with(self, end: float, gc_id: int | None) -> bool:
        """Whether this could well be the next collection after the last, or the first of a gap."""
        open_end = [] if self.last is None else [Gap(self.last, math.inf, self.last_id, None)]
        return any(
            gap.start <= end < gap.end
            and (gc_id is None or gc_id >= (gap.id_before or 0) - NEAR_IDS)
            and self._is_usual(Gap(gap.start, end, gap.id_before, gc_id))
            for gap in self.gaps + open_end
        )

    def _fill_gaps(self, start: float, end: float, gc_id: int | None, unbroken: bool) -> list[Span]:
        spans, left = [], []
        for gap in self.gaps:
            if end <= gap.start or start > gap.end:
                left.append(gap)
                continue
            since, until, silence = max(start, gap.start), min(end, gap.end), 0.0
            # A cycle that ends after the gap may have begun in it, and says nothing of the rest.
            if unbroken and end <= gap.end:
                silence = self._silence(since - gap.start)
            elif gap.start < since:
                left.append(Gap(gap.start, since, gap.id_before, gc_id))
            spans.append((until, silence + until - since))
            if until < gap.end:
                left.append(Gap(until, gap.end, _highest(gap.id_before, gc_id), gap.id_after))
        self.gaps = left
        return spans

    def _close_gaps(self) -> list[Span]:
        closed = [gap for gap in self.gaps if self._is_usual(gap)]
        if len(self.gaps) - len(closed) > MAX_GAPS:
            closed = [min(self.gaps, key=lambda gap: gap.end - gap.start)]
        self.gaps = [gap for gap in self.gaps if gap not in closed]
        return [(gap.end, self._silence(gap.end - gap.start)) for gap in closed]

    def _is_usual(self, gap: Gap) -> bool:
        if gap.id_before is not None and gap.id_after is not None:
            return gap.id_after - gap.id_before <= max(self.longest_id_step, NEAR_IDS)
        return not 0 < USUAL_SILENCES * self.longest_silence < gap.end - gap.start

    def _silence(self, seconds: float) -> float:
        """How much of it counts: a day at most, since a longer one may be a clock that was set."""
        if seconds > self.longest_silence:
            self.longest_silence = seconds
        return min(seconds, DAY_SECONDS) if seconds > 0 else 0.0


def _highest(one: int | None, other: int | None) -> int | None:
    return other if one is None or (other is not None and other > one) else one
