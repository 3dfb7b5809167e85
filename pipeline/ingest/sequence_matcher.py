"""Finds where a log with no clock has had some events before, and judges whether that is chance."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from pipeline.ingest.event_counter import Cursor
from pipeline.ingest.run import Run
from pipeline.ingest.run_index import NEIGHBOUR_RUNS, RunIndex
from pipeline.ingest.sequence import (
    ANCHOR_EVENTS,
    FIRST_EVENTS,
    KEY_BYTES,
    EventSequence,
    PossibleRepeat,
)
from pipeline.model.event import Event

# A duration is logged to a microsecond, and JVMs of one program differ in it by a tenth or more.
# So two of them log the same duration about as often as it is shorter than this.
TWIN_SECONDS = 1e-5
MAX_TWIN_CHANCE = 1e-5


class SequenceMatch(NamedTuple):
    """Where a run has had the events of a stretch."""

    run: Run
    sequence: EventSequence
    start: int
    end: int

    @property
    def is_at_edge(self) -> bool:
        return self.sequence.is_edge(self.start) or self.sequence.is_edge(self.end)


@dataclass
class SequenceMatcher:
    """It only reads the cursor and the runs."""

    cursor: Cursor
    runs: RunIndex

    def find(self, keys: bytes) -> SequenceMatch | None:
        """The likeliest place. After a header, that can only be the start of a run."""
        length, in_header = len(keys) // KEY_BYTES, self.cursor.in_header
        for run, sequence in self._compared():
            start = 0 if in_header else self._next_position(run)
            if start is None or not sequence.has_at(keys, start):
                start = None if in_header else sequence.find(keys, self._others_end(run, sequence))
            if start is not None:
                return SequenceMatch(run, sequence, start, start + length)
        return None

    def repeated(self, stretch: PossibleRepeat, is_cut_off: bool = False) -> SequenceMatch | None:
        """Its match, if it is a repeat. `is_cut_off` says that no differing event has ended it."""
        if stretch.awaits_anchor or (match := self.find(stretch.keys)) is None:
            return None
        if match.start == self._next_position(match.run):
            return match  # a copy goes on
        if self._begins_copy(stretch, match, is_cut_off):
            return match
        if self._may_be_other_jvm(match.run) and _may_be_twin(stretch.events):
            return None
        if len(stretch.events) == 1 and not self._may_be_lone_repeat(match, is_cut_off):
            return None  # and by counting such events, a run learns that its events may be alike
        is_chance = match.sequence.may_be_chance(stretch.keys, stretch.events, self._tries(match))
        return None if is_chance else match

    def is_in_doubt(self, stretch: PossibleRepeat) -> bool:
        """Whether it may be the first events of a copy, and is too short to tell."""
        if (match := self.find(stretch.keys)) is None or self.repeated(stretch):
            return False
        if self.cursor.in_header:
            return self._may_follow_header(stretch, match)
        return match.start == 0 and match.end < ANCHOR_EVENTS

    def at_anchor(self, n_waiting: int) -> SequenceMatch | None:
        """Of as many of the waiting events as fit there, if the latest ones are an anchor."""
        for run, sequence in self._compared():
            if (end := sequence.anchor_end(self.cursor.latest_keys)) is None:
                continue
            following = self._next_position(run)
            earliest = following if following is not None and following < end else 0
            match = SequenceMatch(run, sequence, max(end - n_waiting, earliest), end)
            if end - n_waiting == following or self._is_sure_anchor(match):
                return match
        return None

    def forgotten_ahead(self) -> SequenceMatch | None:
        """The events that this file's copy would go on with, if they are forgotten."""
        run = self.runs.get(self.cursor.run)
        if not (run and run.sequence) or (start := self._next_position(run)) is None:
            return None
        if start in run.sequence.breaks and not self.cursor.replaying:
            return None  # another file has overtaken this one, and is no copy of it
        n_events = run.sequence.forgotten_from(start)
        return SequenceMatch(run, run.sequence, start, start + n_events) if n_events else None

    def may_begin_among_forgotten(self, key: bytes) -> bool:
        if self.cursor.in_header or not self.cursor.after_break:
            return False
        return any(kept.forgotten and not kept.has_at(key, 0) for _, kept in self._compared())

    @property
    def _is_within_file(self) -> bool:
        return not (self.cursor.in_header or self.cursor.in_new_file)

    @property
    def _is_after_edge(self) -> bool:
        """Few events come right after a break or a copy, so those have had few tries at a match."""
        return self.cursor.after_break or self.cursor.replaying

    def _compared(self) -> list[tuple[Run, EventSequence]]:
        """The likeliest first. After a header, that is the run after the cursor's."""
        runs, own = self.runs.runs, self.runs.get(self.cursor.run)
        if self.cursor.in_header:
            ordered = [self._following_run(), *runs]
        else:
            others = reversed(runs[-NEIGHBOUR_RUNS:] if self._is_within_file else runs)
            ordered = [own, *(run for run in others if run is not own)]
        return [(run, run.sequence) for run in ordered if run and run.sequence]

    def _following_run(self) -> Run | None:
        pairs = () if self.cursor.in_new_file else pairwise(self.runs.runs)
        return next((later for run, later in pairs if run.id == self.cursor.run), None)

    def _begins_copy(self, stretch: PossibleRepeat, match: SequenceMatch, is_cut_off: bool) -> bool:
        """However few they are, if the events are all that a run or a file has had."""
        cursor, is_whole_run = self.cursor, match.start == 0 and match.end == match.sequence.end
        if not cursor.in_header:
            return cursor.in_new_file and is_whole_run and is_cut_off
        is_over = is_cut_off or match.sequence.is_edge(match.end)
        return is_over and self._may_follow_header(stretch, match)

    def _may_follow_header(self, stretch: PossibleRepeat, match: SequenceMatch) -> bool:
        """Within a file, a header is a restart, unless a copy goes on or a shipper retries."""
        may_be_retry = not (self.cursor.has_offsets or stretch.has_failure)
        return self.cursor.in_new_file or match.run is self._following_run() or may_be_retry

    def _is_sure_anchor(self, match: SequenceMatch) -> bool:
        run, sequence, start, end = match
        tries = len(sequence.anchors) * (end - start + 1 if self._is_after_edge else sequence.end)
        is_own = end > self._others_end(run, sequence)
        return not (is_own or sequence.may_be_chance(self.cursor.latest_keys, (), tries))

    def _next_position(self, run: Run) -> int | None:
        """The one after the event that this file had last, if that was this run's."""
        cursor = self.cursor
        is_read = run.id == cursor.run and self._is_within_file
        return int(cursor.position) + 1 if is_read and cursor.position is not None else None

    def _others_end(self, run: Run, sequence: EventSequence) -> int:
        """Lines with offsets are never retries, so a file is not compared with its own events."""
        is_own = self.cursor.has_offsets and self._next_position(run) == sequence.end
        return sequence.breaks[-1] if is_own else sequence.end

    def _may_be_other_jvm(self, run: Run) -> bool:
        """A run with no header may be the later files of another."""
        own = self.runs.get(self.cursor.run)
        is_other = own is not None and own is not run and own.has_header and run.has_header
        return self.cursor.in_header or is_other

    def _may_be_lone_repeat(self, match: SequenceMatch, is_cut_off: bool) -> bool:
        """As when a shipper retries one line, a copy was filtered, or two files share a line."""
        cursor = self.cursor
        if not (cursor.has_offsets or cursor.after_break):
            return match.end == match.sequence.end
        # A copy has just left off, or left off there for events that the run lacked.
        if cursor.replaying or match.start in match.sequence.breaks[-2:]:
            return True
        return match.is_at_edge and (cursor.after_break or is_cut_off)

    def _tries(self, match: SequenceMatch) -> int:
        """How many chances new events have had to match as well as these do.

        Repeats are likeliest where files meet, where a copy left off, and near the run's end.
        """
        end, following = match.sequence.end, self._next_position(match.run)
        is_ahead = following is not None and following < match.start
        distance = match.start - (following or 0) if is_ahead else end - match.end
        places = 1 if match.is_at_edge else distance
        return places if self._is_after_edge else places * end


def _may_be_twin(events: list[Event]) -> bool:
    """Whether another JVM of the same program could have logged them too. Its sizes are alike."""
    timed = (event.duration_seconds for event in events if event.kind != "cycle")
    chance = math.prod(TWIN_SECONDS / max(seconds, TWIN_SECONDS) for seconds in timed)
    return chance > MAX_TWIN_CHANCE and len(events) < FIRST_EVENTS
