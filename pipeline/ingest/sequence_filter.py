"""Drops the repeats of a log with no clock, where only content and order can show them.

A stretch of events waits as a `PossibleRepeat` for as long as some run has had the same ones in a
row. It is then dropped, unless chance can explain it: a steady JVM logs the very same line often.
Events that a run may have had and forgotten wait too, until they meet one of its anchors.
"""

from pipeline.ingest.clocks import NO_STAMP
from pipeline.ingest.counted import event_hash
from pipeline.ingest.event_counter import Cursor
from pipeline.ingest.overlap import MAX_WAITING_EVENTS
from pipeline.ingest.result import Arrival
from pipeline.ingest.run_chooser import RunChooser
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.sequence import ANCHOR_EVENTS, KEY_BYTES, PossibleRepeat, key_of
from pipeline.ingest.sequence_matcher import SequenceMatch, SequenceMatcher
from pipeline.model.event import Event


class UnstampedRepeatFilter(RunChooser):
    def __init__(self, cursor: Cursor, runs: RunIndex, arrival: Arrival | None) -> None:
        super().__init__(cursor, runs, arrival)
        self._matcher = SequenceMatcher(cursor, runs)
        if (stretch := cursor.stretch) and not self._matcher.find(stretch.keys):
            stretch.awaits_anchor = True  # another file has made the run forget them since

    def _has_no_clock(self, digest: int) -> bool:
        """Of an event with no stamp. A log with a clock has some too, such as its failures."""
        if self.cursor.stretch:
            return True
        if run := self._reading():
            return not run.has_clock
        return not self._needs_the_next(NO_STAMP) or bool(self._matcher.find(key_of(digest)))

    def _take_unstamped(self, event: Event, digest: int) -> None:
        cursor, key = self.cursor, key_of(digest)
        cursor.latest_keys = (cursor.latest_keys + key)[-ANCHOR_EVENTS * KEY_BYTES :]
        if cursor.stretch is None and self._matcher.may_begin_among_forgotten(key):
            cursor.stretch = PossibleRepeat(awaits_anchor=True)
        stretch = self._extend(event, key)
        n_waiting = len(stretch.events)
        if match := self._matcher.at_anchor(n_waiting):
            self._count_first(stretch, n_waiting - (match.end - match.start))
            self._drop(stretch, match)
        elif ahead := self._presumed_match(stretch):
            stretch.is_refuted = ahead.sequence.lacks_anchor(
                cursor.latest_keys, ahead.start + n_waiting
            )
            if n_waiting >= min(ahead.end - ahead.start, MAX_WAITING_EVENTS):
                self._end_stretch()
        elif n_waiting >= MAX_WAITING_EVENTS:
            self._end_stretch()

    def _settle_stretch(self, stretch: PossibleRepeat) -> None:
        """The JVM may be live, so only what may be the first events of a slow copy waits on."""
        stretch.awaits_proof = self._matcher.is_in_doubt(stretch) and not stretch.has_failure
        # With no offsets, a replay may have broken off. New lines then come later, few at a time.
        is_trickle = len(stretch.events) < ANCHOR_EVENTS and not self.cursor.is_amid_copy
        stretch.is_refuted |= stretch.has_failure or (is_trickle and not self.cursor.has_offsets)
        if not stretch.awaits_proof:
            self._end_stretch()

    def _end_stretch(self) -> None:
        """No more events will join it."""
        cursor = self.cursor
        while stretch := cursor.stretch:
            if ahead := self._presumed_match(stretch):
                self.result.unverified += len(stretch.events)
                self._drop(stretch, ahead._replace(end=ahead.start + len(stretch.events)))
            elif stretch.awaits_anchor:  # it met none, so compare it with what is remembered
                cursor.stretch = cursor.position = None
                for event in stretch.events:
                    self._extend(event, key_of(event_hash(event, NO_STAMP)))
            elif match := self._matcher.repeated(stretch, is_cut_off=True):
                self._drop(stretch, match)
            else:
                self._count_first(stretch, len(stretch.events))

    def _extend(self, event: Event, key: bytes) -> PossibleRepeat:
        """Add the event, and leave waiting only the latest events that a run has had in a row."""
        cursor, matcher, stretch = self.cursor, self._matcher, self.cursor.stretch
        is_over = stretch and not stretch.awaits_anchor and not matcher.find(stretch.keys + key)
        if stretch and is_over and (match := matcher.repeated(stretch)):
            self._drop(stretch, match)
        stretch = cursor.stretch or PossibleRepeat(awaits_anchor=bool(matcher.forgotten_ahead()))
        cursor.stretch = stretch
        stretch.add(event, key)
        while stretch.events and not (stretch.awaits_anchor or matcher.find(stretch.keys)):
            self._count_first(stretch, 1)
        return stretch

    def _presumed_match(self, stretch: PossibleRepeat) -> SequenceMatch | None:
        """A copy is taken to go on through forgotten events, until it misses an anchor."""
        is_presumed = stretch.awaits_anchor and not stretch.is_refuted
        return self._matcher.forgotten_ahead() if is_presumed else None

    def _drop(self, stretch: PossibleRepeat, match: SequenceMatch) -> None:
        cursor = self.cursor
        self.result.repeats += stretch.events
        self.join(match.run).has_header |= cursor.in_header
        cursor.stretch, cursor.position, cursor.replaying = None, match.end - 1, True
        cursor.in_header = cursor.in_new_file = cursor.after_break = False
        cursor.is_amid_copy = True

    def _count_first(self, stretch: PossibleRepeat, n_events: int) -> None:
        cursor = self.cursor
        if cursor.replaying and not cursor.has_offsets and self.run is not self.runs.runs[-1]:
            cursor.in_new_file = True  # the retry is over, and the latest run goes on
        for event in stretch.take(n_events):
            run = self._enter_run(event, NO_STAMP)
            self.count(event, NO_STAMP, event_hash(event, NO_STAMP), run)
        if not stretch.events:
            cursor.stretch = None
