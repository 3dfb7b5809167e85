"""Chooses the run of an event that is new: by its header, its file, or the event before it."""

from collections.abc import Collection

from pipeline.ingest.allocation import AllocationTracker
from pipeline.ingest.clocks import NO_STAMP, EndTime
from pipeline.ingest.event_counter import EventCounter
from pipeline.ingest.run import Run
from pipeline.model.event import Event


class RunChooser(EventCounter):
    def _enter_run(self, event: Event, ended: EndTime, ruled_out: Collection[str] = ()) -> Run:
        """The run of a new event."""
        cursor, runs, run = self.cursor, self.runs, self.run
        if run and self._continued(ended):
            # With no offsets, a retry may bring what the run has missed.
            if not (run.id in ruled_out and run.is_undated and cursor.has_offsets):
                return run
            run = self._run_at_new_file(event, ended, ruled_out)  # the first guess was wrong
        elif cursor.in_header:
            run = runs.after_header(ended, ruled_out)
        elif run and self._is_within_file():
            believed = EndTime(ended.uptime) if self.is_future(ended) else ended
            run = runs.after_jump(run, cursor.last, event, believed, self._rotates(event))
        else:
            run = self._run_at_new_file(event, ended, ruled_out)
        position = run.position(ended) if run else None
        if run is not self.run or position is None or position < (cursor.position or 0):
            cursor.position, cursor.after_break = None, cursor.after_break or run is not self.run
            cursor.after_break |= bool(run and (position or 0) < (run.observed.first or 0))
        first = ended, event.duration_seconds, event.gc_id, event.heap
        run = self.join(run or runs.begin(first))
        if cursor.in_header or (not run.events and _is_first(event)):
            cursor.allocation, cursor.position = AllocationTracker(0, 0), None
            cursor.is_first = True
        run.has_header |= cursor.in_header
        # An event with no stamp leaves it to the next to say whose file this is.
        cursor.in_new_file &= ended == NO_STAMP and run.has_clock and not cursor.in_header
        cursor.in_header = False
        return run

    def _resume(self) -> None:
        """The header was a subprocess's, so the run before it is the latest again."""
        cursor, runs = self.cursor, self.runs.runs
        if run := self.runs.get(cursor.interrupted_run):
            runs.sort(key=lambda other: other is run)
            cursor.setup, cursor.in_header = run.setup, False
            self.join(run)

    def _run_at_new_file(self, event: Event, end: EndTime, but: Collection[str] = ()) -> Run | None:
        collector = self.cursor.setup.collector
        return self.runs.at_new_file(event, end, self._rotates(event), collector, but)

    def _continued(self, ended: EndTime) -> Run | None:
        """The cursor's run, if an event that ended so simply goes on from the one before."""
        cursor, run = self.cursor, self.run
        if run is None or cursor.in_new_file or cursor.in_header or run.source != "log":
            return None
        return run if ended.follows(cursor.last) else None

    def _reading(self) -> Run | None:
        """The run that the same file held just before the events that wait."""
        return self.run if self._is_within_file() else None

    def _is_within_file(self) -> bool:
        cursor, run = self.cursor, self.run
        return bool(run and run.source == "log" and not (cursor.in_header or cursor.in_new_file))

    def _needs_the_next(self, ended: EndTime) -> bool:
        """A stamp that jumps may be wild, and a file's first line may have lost its stamp."""
        if self._is_within_file():
            return True
        return ended == NO_STAMP and any(run.has_clock for run in self.runs.latest_first("log"))

    def _is_wild(self, event: Event, following: EndTime) -> bool:
        last = self.cursor.last
        jumped = self._is_within_file() and not EndTime.of(event).follows(last)
        return jumped and following.follows(last) and event.gc_id != 0

    def _rotates(self, event: Event) -> bool:
        """Whether such a log begins with a header, so that a file with none is a later one."""
        return event.gc_id is not None or self.cursor.setup.version is not None


def _is_first(event: Event) -> bool:
    """Whether nothing was collected before, so that all in use counts as allocated."""
    return event.gc_id == 0 or (event.old is not None and event.old.before_bytes == 0)
