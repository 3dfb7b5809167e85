"""Adds an event that is new to its run: to the counted ranges, the observed time and allocation."""

import math

from msgspec import Struct, field
from msgspec.structs import replace

from pipeline.analysis.jstat import JstatRuleState
from pipeline.analysis.statistics.load import LogCoverage
from pipeline.ingest.allocation import AllocationTracker
from pipeline.ingest.clocks import DISORDER_SECONDS, NO_STAMP, EndTime
from pipeline.ingest.counted import CountedRange, event_hash
from pipeline.ingest.mixed_jvms import ONE_FOR_EACH_GC_ID, FallCounter
from pipeline.ingest.overlap import Overlap
from pipeline.ingest.result import Arrival, ParseResult, TimedEvent
from pipeline.ingest.run import Run
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.sequence import EventSequence, PossibleRepeat, key_of
from pipeline.model.event import COLLECTING_KINDS, PAUSED, Event
from pipeline.parsers.items import JvmSetup

SEPARATE_FILES = 16  # the latest keep ranges of their own, so a short one may yet come between
KEYS_FOR_A_HASH = 40  # a run with no clock has nothing else to go by, and its keys are small


class Break(Struct, array_like=True):
    """The end of a file, or missing lines. It comes after the events that the reader holds."""

    after_events: int
    new_file: bool = False


class Cursor(Struct, omit_defaults=True):
    """Where a parser session stands among the runs of its log."""

    setup: JvmSetup = JvmSetup()
    run: str | None = None
    has_offsets: bool = True  # so its lines are in order, and none is a retry
    allocation: AllocationTracker = field(default_factory=AllocationTracker)
    overlap: Overlap | None = None
    stretch: PossibleRepeat | None = None  # in place of that, if the log has no clock
    latest_keys: bytes = b""  # of as many events as an anchor has
    is_amid_copy: bool = False  # a stretch was dropped, and the log has not been quiet since

    # Of the latest event,
    last: EndTime = NO_STAMP
    position: float | None = None  # None after a break
    is_furthest: bool = False  # it was the last of its counted range
    replaying: bool = False  # it had been counted before
    matched_collections: int = 0  # that proved it so
    # and what has come since.
    in_header: bool = False
    interrupted_run: str | None = None  # the run that had events last when that began
    in_new_file: bool = True
    next_break: Break | None = None
    # Since the latest collection.
    after_break: bool = True
    is_first: bool = False  # there has been none, so all that is in use counts as allocated

    fall_counter: FallCounter = field(default_factory=FallCounter)

    jstat_form: int | None = None  # of the latest row
    in_other_jstat: bool = False  # the next row is in a file whose time shows another JVM
    jstat: JstatRuleState | None = None

    @property
    def waiting(self) -> Overlap | PossibleRepeat | None:
        return self.overlap or self.stretch


class EventCounter:
    """Moves a cursor through some of a reader's output, and fills `result`."""

    def __init__(self, cursor: Cursor, runs: RunIndex, arrival: Arrival | None) -> None:
        self.cursor, self.runs, self.arrival = cursor, runs, arrival
        self.run, self.result = runs.get(cursor.run), ParseResult()
        self._coverage: LogCoverage | None = None  # the run's, until something changes that
        self._kept_hashes = runs.kept_hashes
        self._growing: CountedRange | None = None  # while events simply go on at its end
        self._grows_until = math.inf  # where they would enter another range

    def join(self, run: Run) -> Run:
        if self.run and self.run is not run and not run.events:
            self.result.restarts.append((self.run, run))
        if run.has_header and self._has_other_header_than(run):
            self.cursor.setup = run.setup
        self.run, self.cursor.run, self._coverage = run, run.id, None
        before = run.setup
        run.learn(self.cursor.setup)
        if not run.events or run.setup != before:
            self.result.changed_runs[run.id] = run
        return run

    def _has_other_header_than(self, run: Run) -> bool:
        """As when a retry brings a run's events after the header of the next JVM."""
        came_before = self.run is not run and not self.cursor.in_header
        return came_before or bool(run.events and run.setup.contradicts(self.cursor.setup))

    def count_if_next(self, event: Event, ended: EndTime, digest: int) -> bool:
        """The short way, for an event that follows a new one past all that its run has counted."""
        cursor, run, counted = self.cursor, self.run, self._growing
        if counted is None or run is None:
            return False
        position = ended.uptime if run.by_uptime else ended.wall
        if position is None or not counted.last - DISORDER_SECONDS <= position < self._grows_until:
            return False
        if not ended.follows(cursor.last) or self.runs.may_know(digest):
            return False
        if position > counted.last:
            if run.observed.may_lack_before(position - counted.last, event.gc_id):
                return False
            counted.last = cursor.position = position
        run.counted.remember(digest, position, self._kept_hashes)
        self._add(event, ended, position, run)
        return True

    def count(self, event: Event, ended: EndTime, digest: int, run: Run) -> None:
        cursor = self.cursor
        if run.by_uptime is None and ended != NO_STAMP:
            run.by_uptime, run.sequence = ended.uptime is not None, None
            cursor.position, cursor.latest_keys = None, b""
        position, is_collection = run.position(ended), event.kind in COLLECTING_KINDS
        if (cursor.replaying or (cursor.after_break and is_collection)) and not cursor.is_first:
            cursor.allocation = self._allocation_before(event, position, run)
        self._remember(event, digest, position, run)
        self._add(event, ended, position, run)
        if is_collection:
            cursor.after_break = cursor.is_first = False
        cursor.replaying = False
        if event.gc_id is not None and len(run.counted.ranges) > SEPARATE_FILES:
            run.counted.join_ranges(run.observed.has_gap_between)  # only ids prove there is none
        if run.has_clock:
            self._prepare_for_next(run)
        elif run.sequence and not cursor.after_break and not cursor.is_first:
            run.sequence.allocation = cursor.allocation

    def _prepare_for_next(self, run: Run) -> None:
        cursor = self.cursor
        counted = None if cursor.position is None else run.counted.range_at(cursor.position)
        if counted:
            cursor.is_furthest = counted.last == cursor.position
        if counted and cursor.is_furthest and not cursor.after_break and not cursor.is_first:
            counted.allocation = cursor.allocation
            is_last = counted is run.counted.ranges[-1] and not cursor.next_break
            self._growing = counted if is_last else None
            may_enter = self._growing and run.is_undated
            self._grows_until = self.runs.next_range_start(counted.last) if may_enter else math.inf

    def interrupt(self) -> None:
        """The next event needs a closer look."""
        self._growing = None

    def count_wild(self, event: Event, believed: EndTime, run: Run) -> None:
        """With no more of its stamp than lies between those of its neighbours."""
        digest, position = event_hash(event, EndTime.of(event)), run.position(EndTime.of(event))
        if position is not None and run.counted.range_at(position):  # it may only have been late
            run.counted.hashes[digest] = position
        self.result.wild_stamps += 1
        event.time_estimated = believed.wall is None
        self.count(event, believed, digest, run)
        if believed.uptime is None:
            event.uptime_seconds = None

    def is_future(self, ended: EndTime) -> bool:
        return self.arrival is not None and self.arrival.is_future(ended.wall)

    def _remember_failure(self, run: Run) -> None:
        """One with no stamp stands with the event before it, or else at the end of its run."""
        counted, position = run.counted, self.cursor.position
        if position is None and counted.ranges:
            position = counted.ranges[-1].last
        if position is not None and not counted.has_failure_from(position):
            counted.last_failure = position

    def _allocation_before(
        self, event: Event, position: float | None, run: Run
    ) -> AllocationTracker:
        """A gap's time is not observed, so the heap's growth in it must not count either."""
        is_next = position is None or run.observed.goes_on_with(position, event.gc_id)
        sequence = run.sequence
        before = sequence.allocation if sequence else run.counted.allocation_before(position)
        if before and (is_next or self.cursor.replaying):
            return replace(before)
        return AllocationTracker()

    def _remember(self, event: Event, digest: int, position: float | None, run: Run) -> None:
        if not run.has_clock:
            self._remember_in_sequence(event, digest, run)
        elif position is not None:
            self._remember_in_range(event, digest, position, run)
        elif event.kind == "failure":
            self._remember_failure(run)

    def _remember_in_sequence(self, event: Event, digest: int, run: Run) -> None:
        cursor, sequence = self.cursor, run.sequence or EventSequence()
        after = None if cursor.position is None or not run.sequence else int(cursor.position)
        sequence.add(key_of(digest), event.kind, after, KEYS_FOR_A_HASH * self.runs.kept_hashes)
        run.sequence, cursor.position = sequence, sequence.end - 1

    def _remember_in_range(self, event: Event, digest: int, position: float, run: Run) -> None:
        cursor, previous = self.cursor, self.cursor.position
        # More are needed where retries put events out of order.
        self._kept_hashes = self.runs.kept_hashes * (1 if cursor.has_offsets else 8)
        if previous is not None and previous < position:
            silence = position - previous
            if run.observed.may_lack_before(silence, event.gc_id):
                run.observed.note_suspect_silence(silence)
                previous = None  # so a new range begins, and a complete copy can fill the gap
        cursor.position = position if previous is None else max(position, previous)
        run.counted.cover(position if previous is None else previous, position)
        run.counted.remember(digest, position, self._kept_hashes)

    def _fill_in_cpu(self, event: Event, run: Run) -> None:
        if run.setup.hides_concurrent_time and not event.concurrent_cpu_seconds:
            # A cycle's CPU is that of its phases, and the log has none.
            event.concurrent_cpu_seconds = None
        elif event.concurrent_cpu_seconds is None:
            if (event.workers or 0) > run.most_workers:
                run.most_workers, self._coverage = event.workers or 0, None
            workers = event.workers or run.concurrent_workers()
            paused_seconds = event.phase_seconds.get(PAUSED, 0) if event.phase_seconds else 0
            event.concurrent_cpu_seconds = (event.duration_seconds - paused_seconds) * workers

    def _add(self, event: Event, ended: EndTime, position: float | None, run: Run) -> None:
        cursor, kind, spans = self.cursor, event.kind, []
        run.events += 1
        event.run, event.sequence, event.collector = run.id, run.events, run.setup.collector
        if kind == "safepoint":
            self._coverage = self._coverage if run.has_safepoints else None
            run.note_safepoint(cursor.position)
        elif kind in ("pause", "cycle"):
            run.pauses_since_safepoint += 1
        if kind in ("concurrent", "cycle"):
            self._fill_in_cpu(event, run)
        cursor.allocation.measure(event)
        # JRockit's dates are whole seconds, so they can't show a fall.
        if event.name in ONE_FOR_EACH_GC_ID and event.collector != "JRockit":
            # A stamp that is not believed may be another JVM's.
            stamp = EndTime.of(event) if event.start and ended.jvm_start is None else ended
            cursor.fall_counter.see_collection(event.gc_id, stamp.jvm_start, cursor.has_offsets)

        unbroken, origin = not cursor.after_break, run.origin
        if position is None:
            position = run.position(cursor.last)
            event.time_estimated = position is not None and origin is not None
        else:
            cursor.last = ended
            if kind in COLLECTING_KINDS:
                spans = run.observed.add(position, event.duration_seconds, event.gc_id, unbroken)
        if ended.wall is not None and position is not None:
            origin = ended.wall - position
            if self.arrival is None or not self.is_future(ended):
                run.origin = origin
        coverage = self._coverage = self._coverage or run.coverage()
        timed = TimedEvent(event, run, coverage, position, spans, origin, unbroken)
        self.result.events.append(timed)
