"""Drops the events that a run has counted before.

Nearly every event goes on from the one before it, and is counted at once. An event waits in an
`Overlap` if it falls in counted time, or if its stamp jumps. The events after it then show whether
it is a copy, the start of another run, or a line with a wild stamp. If they may be a retry of a
run's end, the restart that follows them waits too, as a `PendingRestart`.

A log with no clock is left to `UnstampedRepeatFilter`.
"""

from msgspec import json

from pipeline.ingest.clocks import DISORDER_SECONDS, NO_STAMP, EndTime
from pipeline.ingest.counted import event_hash
from pipeline.ingest.event_counter import Break, Cursor
from pipeline.ingest.overlap import MAX_WAITING_EVENTS, Overlap, PendingRestart, RunMatch
from pipeline.ingest.partial_copies import missing_pauses
from pipeline.ingest.result import Arrival
from pipeline.ingest.run import Run
from pipeline.ingest.run_index import NEIGHBOUR_RUNS, RunIndex
from pipeline.ingest.sequence_filter import UnstampedRepeatFilter
from pipeline.model.event import Event
from pipeline.parsers.items import JvmSetup, RunMarker

MAX_PENDING_ITEMS = 32  # more than an exit and a header give


class RepeatFilter(UnstampedRepeatFilter):
    def __init__(self, cursor: Cursor, runs: RunIndex, arrival: Arrival | None) -> None:
        super().__init__(cursor, runs, arrival)
        if self.run and cursor.is_furthest and cursor.position is not None:
            counted = self.run.counted.range_at(cursor.position)
            if counted and counted.last > cursor.position:  # another file has overtaken this one
                cursor.is_furthest, cursor.replaying = False, True
        self._reach_break(0)

    @property
    def is_replaying(self) -> bool:
        overlap, stretch = self.cursor.overlap, self.cursor.stretch
        if stretch and not stretch.awaits_anchor:
            return bool(self._matcher.repeated(stretch, is_cut_off=True))
        return bool(self._proven_copy(overlap)) if overlap else self.cursor.replaying

    def take(self, event: Event) -> None:
        digest = event_hash(event, ended := EndTime.of(event))
        if self.count_if_next(event, ended, digest):
            return
        overlap = self.cursor.overlap
        if overlap and (restart := overlap.restart):
            restart.compare(event, ended, self.runs)
            if not restart.runs or restart.is_copy(self.runs):
                self._release(overlap)
            return
        if overlap is None or not self._extend_overlap(overlap, event, ended):
            if ended == NO_STAMP and self._has_no_clock(digest):
                self._take_unstamped(event, digest)
            else:
                self._end_stretch()
                self._take_first(event, ended, digest)
        if self.cursor.next_break:
            self._reach_break(1)

    def learn(self, setup: JvmSetup) -> None:
        if self._hold_back(setup):
            return
        cursor = self.cursor
        cursor.setup = setup
        if self.run and not (cursor.in_header or cursor.in_new_file or cursor.waiting):
            self.join(self.run)

    def mark(self, marker: RunMarker) -> None:
        cursor = self.cursor
        if marker is RunMarker.NEXT_FILE:
            if self.run and cursor.last != NO_STAMP:  # so this session read the file before
                cursor.next_break, cursor.position = None, self.run.position(cursor.last)
                cursor.in_new_file = cursor.after_break = False
            return
        if marker is RunMarker.GAP:
            cursor.next_break = cursor.next_break or Break(0)
        if due := cursor.next_break:
            self._reach_break(due.after_events)
        if marker is RunMarker.GAP or self._hold_back(marker):
            return
        if marker is RunMarker.RESUME:
            self.decide()
            self._resume()
            return
        self.end_run()
        if marker is RunMarker.START:
            if self.run and self.run.events:
                cursor.interrupted_run = self.run.id
            cursor.setup, cursor.last = JvmSetup(), NO_STAMP
            cursor.in_header, cursor.replaying = True, False
            cursor.fall_counter.see_header()
        elif self.run and not self.run.exited:
            self.run.exited, self.result.changed_runs[self.run.id] = True, self.run

    def end_run(self) -> None:
        """A JVM that never collected is a run too. Only its header can give it an id."""
        self.decide()
        if self.cursor.in_header:
            header = json.encode(self.cursor.setup)  # no defaults, so a new field changes no id
            self.join(self.runs.begin((header, self.cursor.run))).has_header = True
            self.cursor.in_header = False

    def settle(self) -> None:
        """The log is quiet. Events that only look like a copy go on waiting, lest they be lost."""
        if stretch := self.cursor.stretch:
            self._settle_stretch(stretch)
        elif overlap := self.cursor.overlap:
            if run := self._proven_copy(overlap):
                # A JVM that has failed may send nothing more, and its alert can't wait.
                has_failed = any(event.kind == "failure" for event in overlap.events)
                may_be_new = run is not self._reading() and not has_failed
                is_in_doubt = may_be_new and overlap.runs[run.id].may_be_chance(run)
            else:
                is_in_doubt = bool(overlap.presumed_copy_of(self.runs, self._reading()))
            # A retry comes all at once, so a restart that is still pending is a real one.
            overlap.awaits_proof = is_in_doubt and not overlap.restart
            if not overlap.awaits_proof:
                self.decide()
        self.cursor.is_amid_copy = False

    def decide(self, following: EndTime | None = None) -> None:
        """Count or drop the events that wait."""
        while overlap := self.cursor.overlap:
            self._release(overlap, following)
        self._end_stretch()
        self.interrupt()

    def _release(self, overlap: Overlap, following: EndTime | None = None) -> None:
        """What waited behind the overlap is then read as usual, and may have to wait again."""
        self.cursor.overlap = None
        self._decide(overlap, following)
        self.interrupt()
        if restart := overlap.restart:
            for item in restart.items:
                if isinstance(item, JvmSetup):
                    self.learn(item)
                else:
                    self.mark(item)
            for event in restart.events:
                self.take(event)

    def _hold_back(self, item: RunMarker | JvmSetup) -> bool:
        """Have it wait in a `PendingRestart`, or else return False."""
        overlap = self.cursor.overlap
        if overlap is None or self.cursor.has_offsets:
            return False
        restart, is_marker = overlap.restart, isinstance(item, RunMarker)
        if restart is None:
            may_end_retry = is_marker and not self._proven_copy(overlap)
            if not (may_end_retry and (runs := overlap.next_runs(self.runs))):
                return False
            restart = overlap.restart = PendingRestart(runs)
        elif (is_marker and restart.events) or len(restart.items) == MAX_PENDING_ITEMS:
            self._release(overlap)
            return self._hold_back(item)
        restart.items.append(item)
        return True

    def _decide(self, overlap: Overlap, following: EndTime | None) -> None:
        cursor, events = self.cursor, overlap.events
        first, ended = events[0], EndTime.of(events[0])
        proven = self._proven_copy(overlap)
        cursor.matched_collections = overlap.runs[proven.id].collections if proven else 0
        if run := proven or self._retried(first):
            self._replay(events, run)
        elif run := overlap.presumed_copy_of(self.runs, self._reading()):
            self.result.unverified += len(events)
            self._replay(events, run)
        elif self.run and following and len(events) == 1 and self._is_wild(first, following):
            if cursor.replaying:
                self.result.repeats.append(first)
            else:
                self.count_wild(first, ended.between(cursor.last, following), self.run)
        else:
            self._count_as_new(overlap, following)

    def _count_as_new(self, overlap: Overlap, following: EndTime | None) -> None:
        first, ended = overlap.events[0], EndTime.of(overlap.events[0])
        run = self._enter_run(
            first, ended, () if ended == NO_STAMP else overlap.ruled_out(self.runs)
        )
        # A file with nothing but failures has no neighbours to show that it was read before.
        is_alone = following is None and ended == NO_STAMP
        ranges = run.counted.ranges
        has_failed = is_alone and ranges and run.counted.has_failure_from(ranges[-1].last)
        for event in overlap.events:
            digest = event_hash(event, ended := EndTime.of(event))
            if ended == NO_STAMP and not run.has_clock:
                self._take_unstamped(event, digest)
                continue
            self._end_stretch()
            if run.knows(digest, ended) or (has_failed and event.kind == "failure"):
                self.result.repeats.append(event)
            else:
                self.count(event, ended, digest, run)

    def _proven_copy(self, overlap: Overlap) -> Run | None:
        return overlap.proven_copy_of(self.runs, self._reading(), self.cursor.has_offsets)

    def _retried(self, event: Event) -> Run | None:
        """With no offsets, a known event begins a retry, which may bring some that had failed."""
        run, ended = self.run, EndTime.of(event)
        if self.cursor.has_offsets or not (run and run.has_clock and self._is_within_file()):
            return None
        if not run.knows(event_hash(event, ended), ended):
            return None
        is_first = run.position(ended) == run.counted.ranges[0].first  # a restart may begin alike
        return None if is_first else run

    def _reach_break(self, events: int) -> None:
        cursor = self.cursor
        if due := cursor.next_break:
            due.after_events -= events
            if due.after_events <= 0:
                self.decide()
                cursor.next_break, cursor.position, cursor.after_break = None, None, True
                cursor.in_new_file |= due.new_file
                cursor.replaying &= not due.new_file

    def _take_first(self, event: Event, ended: EndTime, digest: int) -> None:
        """No event waits before this one."""
        cursor, run = self.cursor, self._continued(ended)
        self.interrupt()
        if run is None:
            suspects = self._suspects(event, ended, digest)
        elif not run.has_clock:
            suspects = self._neighbours(ended, digest, run)
        elif (position := run.position(ended)) is None:
            suspects = []
            # An event with no stamp goes with its neighbours.
            if cursor.replaying and not self._is_new_failure(event, run):
                self.result.repeats.append(event)
                return
        elif cursor.replaying:
            is_counted = run.counted.range_at(position)
            suspects = [run] if is_counted else self._neighbours(ended, digest, run)
        else:
            suspects = self._suspects_in_run(event, ended, digest, position, run)
        entered = self.runs.entered(cursor.position, ended) if run and run.is_undated else []
        if suspects or entered or (run is None and self._needs_the_next(ended)):
            overlap = cursor.overlap = Overlap(goes_on=cursor.replaying and run is not None)
            is_likely_new = (entered and not suspects) or self._begins_ahead(event, ended)
            overlap.presumed = not is_likely_new and self._may_begin_copy(event, ended, suspects)
            if not self._compare_with(suspects + entered, overlap, event, ended):
                overlap.events.append(event)
        else:
            self.count(event, ended, digest, run or self._enter_run(event, ended))

    def _extend_overlap(self, overlap: Overlap, event: Event, ended: EndTime) -> bool:
        """Have the event wait with the others, or else decide on those and return False."""
        events, previous = overlap.events, EndTime.of(overlap.events[-1])
        overlap.awaits_proof = False
        if overlap.runs or previous != NO_STAMP:
            is_back = len(events) == 1 and self._goes_on_past(ended)
            was_stray = is_back and not self._goes_on_past(previous)
            waits = not was_stray and ended.follows(previous)
            waits = waits and overlap.compare(event, ended, self.runs)
        elif waits := ended == NO_STAMP:
            events.append(event)
        else:
            suspects = self._suspects(event, ended, event_hash(event, ended))
            waits = self._compare_with(suspects, overlap, event, ended)
        if not waits:
            self.decide(ended)
        elif overlap.is_full(max(MAX_WAITING_EVENTS, self.runs.kept_hashes)):
            overlap.goes_on = False
            self.decide()
        elif overlap.refuted and not overlap.runs:
            self.decide()
        return waits

    def _compare_with(self, runs: list[Run], overlap: Overlap, event: Event, end: EndTime) -> bool:
        collections = self.cursor.matched_collections if overlap.goes_on else 0
        own = RunMatch(self.cursor.position, collections=collections)
        overlap.runs = {run.id: own if run is self.run else RunMatch() for run in runs}
        return overlap.compare(event, end, self.runs)

    def _goes_on_past(self, ended: EndTime) -> bool:
        run = self._continued(ended)
        position = run.position(ended) if run else None
        return run is not None and position is not None and not run.counted.range_at(position)

    def _suspects_in_run(
        self, event: Event, ended: EndTime, digest: int, position: float, run: Run
    ) -> list[Run]:
        """The runs that may have counted an event that goes on from a new one."""
        cursor, counted = self.cursor, run.has_counted(event, digest, position)
        is_next = cursor.is_furthest and position >= (cursor.position or 0) - DISORDER_SECONDS
        is_known = counted or (counted is None and not is_next)
        return [run] if is_known else self._neighbours(ended, digest, run)

    def _neighbours(self, ended: EndTime, digest: int, run: Run) -> list[Run]:
        """Other runs that know the event. If its first file was late, one JVM has two runs."""
        return [r for r in self.runs.knowing(digest, ended, NEIGHBOUR_RUNS) if r is not run]

    def _suspects(self, event: Event, ended: EndTime, digest: int) -> list[Run]:
        """The runs that may have counted an event that comes after a header, a break or a jump."""
        if known := self.runs.knowing(digest, ended):
            return known
        covering = self.runs.covering(ended)
        if self.cursor.in_header:
            return [r for r in covering if r.counted.has(digest, r.position(ended) or 0) is None]
        return [run for run in covering if not run.may_go_on_with(event, ended)]

    def _begins_ahead(self, event: Event, ended: EndTime) -> bool:
        """Whether a new file begins after the cursor's run, and so is likely to be that run's."""
        run, is_headless = self.run, self.cursor.in_new_file and not self.cursor.in_header
        if not (run and is_headless and self._run_at_new_file(event, ended) is run):
            return False
        position = run.position(ended)
        return position is not None and position >= (run.observed.last or 0)

    def _may_begin_copy(self, event: Event, ended: EndTime, runs: list[Run]) -> bool:
        """Within a file, time that runs back is a restart or a clock that was set."""
        cursor = self.cursor
        can_check = any(run.counted.can_check(run.position(ended) or 0) for run in runs)
        may_be_restart = cursor.in_header or event.gc_id == 0 or not (can_check or cursor.replaying)
        if event.start is None and may_be_restart:
            return False
        return not self._is_within_file() or cursor.replaying or not cursor.has_offsets

    def _replay(self, events: list[Event], run: Run) -> None:
        """The events are a copy of the run's, but the copy may have some that the run lacks."""
        cursor = self.cursor
        if run is not self._continued(EndTime.of(events[0])):
            cursor.position = None
        self.join(run).has_header |= cursor.in_header
        cursor.in_header = cursor.in_new_file = False
        cursor.replaying = True
        missing = missing_pauses(events, run)
        for n, event in enumerate(events):
            digest = event_hash(event, ended := EndTime.of(event))
            position, previous = run.position(ended), cursor.position
            if position is not None and self._is_repeat(event, digest, position, run, n in missing):
                if previous is not None:
                    run.counted.cover(previous, position)
                cursor.last, cursor.position = ended, position
                cursor.replaying, cursor.after_break = True, False
            elif position is not None or not cursor.replaying or self._is_new_failure(event, run):
                self.count(event, ended, digest, run)
                continue
            self.result.repeats.append(event)

    def _is_repeat(
        self, event: Event, digest: int, position: float, run: Run, was_missing: bool
    ) -> bool:
        """In a copy. A record that was cut short there differs from the whole one."""
        if self.cursor.has_offsets and run.counted.is_well_inside(position) and not was_missing:
            return True
        return run.has_counted(event, digest, position) is not False

    def _is_new_failure(self, event: Event, run: Run) -> bool:
        """A copy may have the JVM's last words, where what was counted ends just short of them."""
        position = self.cursor.position
        if event.kind != "failure" or position is None:
            return False
        return not run.counted.has_failure_from(position)
