"""Reads one sequence of lines: a file, and the files that go on from it.

Where a file stands among the rotated files of its log is told by its start, since names don't tell.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct, field
from msgspec.structs import replace

from pipeline.ingest.clocks import SLACK_SECONDS, EndTime
from pipeline.ingest.counted import event_hash
from pipeline.ingest.event_counter import Break, Cursor
from pipeline.ingest.live import order_undated_runs, place_in_time
from pipeline.ingest.repeats import RepeatFilter
from pipeline.ingest.result import Arrival, ParseResult
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.samples import check_rows, count_row, date_rows
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.items import Item, JvmSetup, RunMarker, Unparsed
from pipeline.parsers.jstat import JstatReader, young_collections
from pipeline.parsers.reader import LogReader

NEXT_EVENT_SECONDS = 1  # how long an event whose run is in doubt waits for the next one
NEXT_ROW_SECONDS = 15  # and a row of jstat that breaks a rule
TAIL_LINES = 8
LEAST_ALIKE_LINES = 5  # that two files must share, where a JVM logs the same lines again and again
MAX_SHARED_LINES = 300  # more than any record has, so a longer overlap holds whole ones


class FileStart(NamedTuple):
    """When a file's first event ended, and its GC id."""

    wall: float = math.inf
    uptime: float = math.inf
    headless: bool = True
    gc_id: float = math.inf
    digest: int | None = None  # that event's hash
    young_collections: float | None = None  # in a row of jstat, whose uptime may be unknown

    @property
    def sort_key(self) -> tuple[float, float, bool, float]:
        """Oldest first, and unknown last."""
        if self.young_collections is not None:
            return self.wall, self.young_collections, False, self.uptime
        return self.wall, self.uptime, self.headless, self.gc_id

    @property
    def ended(self) -> EndTime:
        return EndTime(
            *(time if math.isfinite(time) else None for time in (self.uptime, self.wall))
        )

    def may_follow(self, last: EndTime) -> bool:
        if last.wall is not None and self.wall < math.inf:
            return last.wall <= self.wall + SLACK_SECONDS
        return (last.uptime or 0.0) <= self.uptime + SLACK_SECONDS


def file_start(lines: Iterable[str]) -> FileStart:
    headless, collections = True, None
    for item in items_of(lines):
        if isinstance(item, Unparsed) and collections is None:
            collections = young_collections(item.text)
        if isinstance(item, Sample):  # jstat's own header came before it
            uptime, collections = item.uptime_seconds or math.inf, item.columns.get("YGC") or 0.0
            return FileStart(uptime=uptime, headless=False, young_collections=collections)
        if item is RunMarker.START:
            headless = False
        # Most failures have no stamp even in a log that has them. Nor has a safepoint up to JDK 6.
        elif isinstance(item, Event) and (
            (ended := EndTime.of(item)) != EndTime() or item.kind not in ("safepoint", "failure")
        ):
            return FileStart(
                math.inf if ended.wall is None else ended.wall,
                math.inf if ended.uptime is None else ended.uptime,
                headless,
                math.inf if item.gc_id is None else item.gc_id,
                event_hash(item, ended),
            )
    if not headless:  # a header alone
        return FileStart(-math.inf, -math.inf, headless)
    return FileStart(young_collections=collections)


def items_of(lines: Iterable[str]) -> Iterable[Item]:
    reader = LogReader()
    for line in lines:
        yield from reader.read((line,))
    yield from reader.finish()


class ParserSession(Struct, omit_defaults=True):
    """A reader, which turns lines into events, and a cursor, which says whose events they are."""

    reader: LogReader = field(default_factory=LogReader)
    cursor: Cursor = field(default_factory=Cursor)
    tail: list[int] = []  # checksums of the latest lines
    shared: int = 0  # lines still to come that it has read already
    unbroken_lines: int = 0  # read since the latest break, up to MAX_SHARED_LINES
    held_at: float | None = None  # in a worker, since when it has been holding and released nothing

    @property
    def holding(self) -> bool:
        """Whether `settle` has something to release."""
        waiting, jstat = self.cursor.waiting, self.cursor.jstat
        in_doubt = waiting and not waiting.awaits_proof
        return bool(in_doubt or self.reader.holding or (jstat and jstat.suspect))

    @property
    def in_pause(self) -> bool:
        """A file that comes late may hold only the beginning of a pause that is long over."""
        if not (self.reader.current and self.reader.in_pause):
            return False
        stamp = self.reader.current.pause_began
        began = EndTime(stamp.uptime_seconds, stamp.date.timestamp() if stamp.date else None)
        return not (self.cursor.in_new_file and began.precedes(self.cursor.last))

    def begin_file(self, shared_lines: int = 0) -> None:
        self.shared = shared_lines
        if not shared_lines:
            self.cursor.next_break = Break(len(self.reader.held), new_file=True)
            self._note_break()

    def skip_gap(self) -> None:
        self.cursor.next_break = self.cursor.next_break or Break(len(self.reader.held))
        self._note_break()

    def overlaps(self, start: FileStart, runs: RunIndex) -> bool:
        """Whether a file that starts so begins before this session's end."""
        held = [event_hash(event, EndTime.of(event)) for event in self.reader.held]
        digest = start.digest
        if digest is not None and (digest in held or any(r.has_hash(digest) for r in runs.runs)):
            return True
        run = runs.get(self.cursor.run)
        position = run.position(start.ended) if run else None
        is_inside = run and position is not None and run.counted.is_well_inside(position)
        return start.headless and bool(is_inside or not start.may_follow(self.cursor.last))

    def shared_lines(self, lines: Sequence[str], start: FileStart, runs: RunIndex) -> int:
        """How many of a file's first lines this session ended with. A record may span them."""
        # A file that reaches back past a break may have lines that this session never read.
        checksums, tail = _checksums(lines[: self.unbroken_lines]), self.tail
        if isinstance(self.reader.current, JstatReader):  # an idle JVM's rows are all alike
            return 0
        run = runs.get(self.cursor.run)
        least = LEAST_ALIKE_LINES if run and run.sequence and run.sequence.has_alike_pauses else 1
        for end in range(least, len(checksums) + 1) if tail else ():
            if checksums[max(end - len(tail), 0) : end] == tail[-end:]:
                # Lines of detail recur, so they may agree by chance after a new event.
                return end if self.overlaps(start, runs) or not _events_in(lines[:end]) else 0
        return 0

    def fork(self) -> "ParserSession":
        """For another file of this log, which may lack the header that this one has read."""
        return ParserSession(self.reader.fork(), Cursor(self.cursor.setup, self.cursor.run))

    def read(self, lines: Sequence[str], runs: RunIndex, arrival: Arrival | None) -> ParseResult:
        return self.count(*self.parse(lines, runs.notable_seconds), runs, arrival)

    def parse(self, lines: Sequence[str], notable_seconds: float) -> tuple[list[Item], list[str]]:
        """The items of the new lines, and the lines that were read already. It needs no cursor."""
        shared: list[str] = []
        if self.shared:
            shared, lines = list(lines[: self.shared]), lines[self.shared :]
            self.shared -= len(shared)
        self.tail = (self.tail + _checksums(lines[-TAIL_LINES:]))[-TAIL_LINES:]
        self.unbroken_lines = min(self.unbroken_lines + len(lines), MAX_SHARED_LINES)
        self.reader.notable_seconds = notable_seconds
        return self.reader.read(lines), shared

    def count(
        self, items: list[Item], shared: list[str], runs: RunIndex, arrival: Arrival | None
    ) -> ParseResult:
        """What `parse` gave. It needs only the cursor, so `parse` may be any way ahead."""
        counter = self._count(items, runs, arrival)
        if shared:
            counter.result.repeats += _events_in(shared)
        return self._dated(counter)

    def parser(self) -> "ParserSession":
        """All that `parse` changes, with no cursor."""
        return replace(self, cursor=Cursor())

    def take_parser_of(self, other: "ParserSession") -> None:
        """From a copy that has parsed in this session's place."""
        self.reader, self.tail, self.shared = other.reader, other.tail, other.shared
        self.unbroken_lines = other.unbroken_lines

    def settle(self, quiet_seconds: float, runs: RunIndex, arrival: Arrival) -> ParseResult:
        counter = self._count(self.reader.settle(quiet_seconds), runs, arrival)
        if quiet_seconds >= NEXT_EVENT_SECONDS:
            counter.settle()
        result = self._dated(counter)
        if self.cursor.jstat and quiet_seconds >= NEXT_ROW_SECONDS:
            result.findings += self.cursor.jstat.judge(None)
        return result

    def flush(self, runs: RunIndex, arrival: Arrival | None) -> ParseResult:
        """The lines that follow are not the next ones, so nothing may wait for them."""
        counter = self._count(self.reader.finish(), runs, arrival)
        counter.decide()
        self.skip_gap()
        return self._dated(counter)

    def end_file(self, runs: RunIndex, arrival: Arrival | None, is_latest: bool) -> ParseResult:
        """A record may go on in the next file. So may a header, unless no later file exists."""
        counter = self._count([], runs, arrival)
        (counter.end_run if is_latest else counter.decide)()
        return self._dated(counter)

    def finish(self, runs: RunIndex, arrival: Arrival | None) -> ParseResult:
        in_pause = self.in_pause
        counter = self._count(self.reader.finish(), runs, arrival)
        counter.end_run()
        result = self._dated(counter)
        result.left_in_pause = counter.run if in_pause else None
        result.findings += self.cursor.jstat.judge(None) if self.cursor.jstat else []
        return result

    def read_late(self, lines: Sequence[str], runs: RunIndex, arrival: Arrival) -> ParseResult:
        """Use whatever stands alone in lines that came after their gap was given up on."""
        late = ParserSession(cursor=Cursor(self.cursor.setup, self.cursor.run, in_new_file=False))
        items = late.reader.read(lines) + late.reader.finish()
        # jstat prints its header once, and no row can be read without it.
        ours, theirs = self.reader.current, late.reader.current
        lacks_header = ours is None or (isinstance(ours, JstatReader) and not ours.names)
        if lacks_header and isinstance(theirs, JstatReader) and theirs.names:
            self.reader.current = theirs
        # Marks and half a setup would mislead out of their place, and a row would look a restart.
        kept = [
            Unparsed("A late row of jstat") if isinstance(item, Sample) else item
            for item in items
            if not isinstance(item, RunMarker | JvmSetup)
        ]
        counter = late._count(kept, runs, arrival)
        counter.decide()
        return late._dated(counter)

    def _note_break(self) -> None:
        self.unbroken_lines = 0
        self.reader.note_break()

    def _count(
        self, items: Iterable[Item], runs: RunIndex, arrival: Arrival | None
    ) -> RepeatFilter:
        counter = RepeatFilter(self.cursor, runs, arrival)
        for item in items:
            if isinstance(item, Event):
                counter.take(item)
            elif isinstance(item, JvmSetup):
                counter.learn(item)
            elif isinstance(item, Sample):
                counter.decide()
                counter.run = count_row(item, self.cursor, runs, counter.result, arrival)
            elif isinstance(item, RunMarker):
                counter.mark(item)
            elif not counter.is_replaying:  # else it has been reported before
                counter.result.unparsed.append(item.text)
        return counter

    def _dated(self, counter: RepeatFilter) -> ParseResult:
        result, arrival = counter.result, counter.arrival
        result.date(arrival)
        result.is_mixed = self.cursor.fall_counter.is_still_mixed
        if arrival:
            held_at = None if result.size or result.repeats else self.held_at
            self.held_at = (held_at or arrival.now) if self.holding else None
            date_rows(result, arrival)
            place_in_time(result, arrival)
            order_undated_runs(result, counter.runs)
        if result.samples:
            check_rows(result, self.cursor)
        return result


def _checksums(lines: Sequence[str]) -> list[int]:
    return [crc32(line.encode(errors="replace")) for line in lines]


def _events_in(lines: Sequence[str]) -> list[Event | Sample]:
    return [item for item in items_of(lines) if isinstance(item, Event | Sample)]
