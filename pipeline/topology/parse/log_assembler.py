"""Puts a log's lines in order, across its rotated files, and passes them to the parser."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from pipeline.ingest import retainers
from pipeline.ingest.event_counter import Cursor
from pipeline.ingest.line import Line, Origin
from pipeline.ingest.line_order import unbroken
from pipeline.ingest.result import Arrival, ParseResult
from pipeline.ingest.session import MAX_SHARED_LINES, FileStart, ParserSession, file_start
from pipeline.parsers.figures import leading_date
from pipeline.topology.parse.log_stream import NO_OFFSETS, LogStream, StreamFile
from pipeline.topology.route import Chunk
from pipeline.topology.stage import Counts, ProcessingTime

GAP_SECONDS = 10  # a line that came early waits this long for those before it
SIBLING_SECONDS = 1  # a file with no header waits for older ones that a backlog may bring,
QUIET_SECONDS = 1.5  # then until the file before it has been quiet for this long,
HANDOVER_SECONDS = 30  # but no longer than this
DETAILS_SECONDS = 3  # other lines that come this soon after an event may still precede its details
IDLE_SESSION_SECONDS = 60
MAX_SESSIONS = 8
MAX_FILES = 64
# Lines read further apart than this are dated apart, unless they have dates of their own.
SAME_READ_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass
class LogAssembler:
    stream: LogStream
    clock: ProcessingTime
    room_bytes: int  # for lines that wait
    counts: Counts
    results: list[ParseResult]  # is added to

    def offer(self, chunk: Chunk) -> None:
        stream, origin, lines = self.stream, chunk.origin, chunk.lines
        stream.labels, stream.active_at = origin.labels, self.clock.now
        stream.in_order |= origin.in_order  # a file with no header does not show it again
        stream.runs.set_shipper_facts(origin.cpus, origin.tags)
        if unordered := [line for line in lines if line.offset < 0]:
            for line in filter(_names_retainers, unordered):
                self._take_retainers(line.text)
            if unordered := [line for line in unordered if not _names_retainers(line)]:
                self._read_as_they_come(origin, unordered)
            lines = [line for line in lines if line.offset >= 0]
        if lines and (name := stream.identify(origin, lines[0])) != origin.file:
            origin = replace(origin, file=name)
        while lines:
            if replaced := stream.replaced_files(origin.file):
                lines = self._offer_among(replaced, origin, lines)
            else:
                lines = self._offer_to(origin.file, origin, lines)
            if len(stream.files) > 2 * MAX_FILES:
                self.advance()

    def advance(self) -> None:
        """Read all that may be read by now, and whatever more it takes to stay within bounds."""
        stream = self.stream
        for file in stream.files.values():
            self._release(file)
        self._start_files(stream.waiting_bytes > self.room_bytes or len(stream.files) > MAX_FILES)
        while stream.waiting_bytes > self.room_bytes:
            self._squeeze(max(stream.files.values(), key=lambda file: file.order.waiting_bytes))
        for file in stream.files.values():
            if file.session and file.session.holding and (quiet := self._quiet_seconds(file)):
                self.results.append(file.session.settle(quiet, stream.runs, self._arrival(file)))
        if any(result.events or result.samples for result in self.results):
            stream.event_at = self.clock.now
        if len(stream.files) > 1:
            self._forget_files()

    def retire(self) -> None:
        """Let nothing wait. The latest file keeps its parser, in case the log goes on."""
        self._start_files(is_full=True)
        self.stream.doubtful, runs = {}, self.stream.runs
        files = sorted(self.stream.files.values(), key=lambda file: file.last_chunk)
        for file in files[:-1]:
            self._end(file)
        for file in files[-1:]:
            self._release(file, keep_bytes=0)
            if file.session:
                self.results.append(file.session.settle(math.inf, runs, self._arrival(file)))
                self.results.append(file.session.end_file(runs, self._arrival(file), True))

    def _quiet_seconds(self, file: StreamFile) -> float:
        """The app's own lines may never stop, and a pause must not wait for the next one."""
        quiet, held_at = self.clock.age(file.active_at), file.session and file.session.held_at
        if not held_at or file.order.waiting:
            return quiet
        return max(quiet, self.clock.age(held_at) - DETAILS_SECONDS)

    def _take_retainers(self, text: str) -> None:
        """They are of the run that logged last. A bad line costs nothing but itself."""
        runs = [run for run in self.stream.runs.runs if run.rules]
        run = max(runs, key=lambda run: (run.rules and run.rules.wall) or 0.0, default=None)
        if not (profile := retainers.profile_of(text)):
            self.counts["unparsed_lines", ""] += 1
        elif run:
            run.setup = replace(run.setup, memory=profile)
            self.results.append(ParseResult(recorded_runs=[run]))

    def _offer_to(self, name: str, origin: Origin, lines: list[Line]) -> list[Line]:
        """Returns the lines that turned out to be another file's, which now has that name."""
        file = self.stream.touch(name, origin, self.clock.now)
        file.order.filtered = origin.filtered
        file.offered_at = max(file.offered_at, lines[-1].read_at)
        offered = file.order.offer(lines, self.clock.now)
        self.counts["repeated_lines", ""] += offered.repeats
        self.counts["unverified_lines", ""] += offered.unverified
        if offered.repeats < len(lines):
            self.stream.new_line_at = self.clock.now
        if offered.late:
            self._read_late(file, offered.late)
        if offered.doubtful or name in self.stream.doubtful:
            self.stream.doubt(name, offered.doubtful)
        if not (others := offered.of_another_file):
            return []
        return offered.echo + others[:1] + self.stream.replace_file(name, others[0]) + others[1:]

    def _offer_among(self, replaced: list[str], origin: Origin, lines: list[Line]) -> list[Line]:
        for index, line in enumerate(lines):
            if rest := self._offer_to(self._owner(replaced, origin, line), origin, [line]):
                return rest + lines[index + 1 :]
        return []

    def _owner(self, replaced: list[str], origin: Origin, line: Line) -> str:
        """Of the files that have gone by one name. Never a former one that would refuse it."""
        files = self.stream.files
        if origin.file not in files:
            return origin.file
        current, former = files[origin.file].order, files[replaced[-1]]
        if current.came_after(line):
            for name in reversed(replaced):
                if not (files[name].order.came_after(line) or files[name].order.contradicts(line)):
                    return name
            return origin.file
        # A shipper that sends only paths goes on with the old file under the new one's name.
        is_recent = self.clock.now - former.active_at < HANDOVER_SECONDS
        side_by_side = is_recent and not origin.fingerprinted
        beyond = line.offset > current.last and not current.goes_on_with(line)
        old = side_by_side and beyond and former.order.goes_on_with(line)
        return replaced[-1] if old else origin.file

    def _start_files(self, is_full: bool) -> None:
        """Start to read new files, oldest first. Each goes on from the one before, if it can."""
        files = self.stream.files.values()
        new = [
            (file_start(_first_lines(file)), file)
            for file in files
            if not file.started and file.order.waiting
        ]
        if any(self._goes_by_arrival(start) for start, _ in new):
            new.sort(key=lambda pair: pair[1].first_chunk)
        else:
            new.sort(key=lambda pair: (pair[0].sort_key, -pair[1].order.waiting_bytes))
        for start, file in new:
            before, shared = self._before(file, start)
            over = before is None or self._is_over(before, file, is_full)
            patience = (SIBLING_SECONDS * start.headless) if over else HANDOVER_SECONDS
            if not is_full and self.clock.age(file.came_at) < patience:
                return
            file.started = True
            if before and before.session and over:
                self._release(before, keep_bytes=0)
                file.session, before.session = before.session, None
                before.order.retire()
                if not shared:
                    self.stream.rotated_between = before.order.last, before.order.reach
                file.session.begin_file(shared)
            self._release(file)

    def _goes_by_arrival(self, start: FileStart) -> bool:
        """Files of jstat show no order across a restart, so a shipper that knows it is trusted."""
        return self.stream.in_order and start.young_collections is not None

    def _before(self, file: StreamFile, start: FileStart) -> tuple[StreamFile | None, int]:
        """The file that has been read closest up to this one, and how many lines the two share."""
        runs, lines = self.stream.runs, list(islice(_first_lines(file), MAX_SHARED_LINES))
        earlier = {}
        for name, other in self.stream.files.items():
            if name != NO_OFFSETS and (session := other.session):
                shared, last = session.shared_lines(lines, start, runs), session.cursor.last
                if shared or (start.headless and not session.overlaps(start, runs)):
                    reached = other.first_chunk if self._goes_by_arrival(start) else last.uptime
                    earlier[last.wall or 0, reached or 0, other.last_chunk] = other, shared
        return earlier[max(earlier)] if earlier else (None, 0)

    def _is_over(self, file: StreamFile, successor: StreamFile, is_full: bool) -> bool:
        if is_full:
            return file.last_chunk < successor.first_chunk
        return not file.order.waiting and self.clock.age(file.active_at) >= QUIET_SECONDS

    def _release(self, file: StreamFile, keep_bytes: float = math.inf) -> None:
        if not file.started or not file.order.waiting:
            return
        patient = self.clock.age(0.0) < GAP_SECONDS
        overdue_before = -math.inf if patient else self.clock.now - GAP_SECONDS
        lines, gaps = file.order.release(overdue_before, keep_bytes)
        self.counts["gaps", ""] += gaps
        if gaps:
            log.warning("Lines of %r are missing. Read its shipper's log.", self.stream.labels)
        for stretch in unbroken(lines, file.order.filtered) if gaps else filter(None, [lines]):
            session = self._session_of(file)
            if gaps:
                session.skip_gap()
            self._read(session, stretch)

    def _session_of(self, file: StreamFile) -> ParserSession:
        if file.session is None:
            files = sorted(self.stream.files.values(), key=lambda other: -other.last_chunk)
            latest = next((other.session for other in files if other.session), None)
            file.session = latest.fork() if latest else ParserSession()
        return file.session

    def _squeeze(self, file: StreamFile) -> None:
        """Read past gaps whose lines may well be on their way. No record may span such a gap."""
        order, session = file.order, self._session_of(file)
        lines, gaps = order.release(-math.inf, order.waiting_bytes * 3 // 4)
        self.counts["gaps", ""] += gaps
        for stretch in unbroken(lines, file.order.filtered):
            self._note_losses(session.flush(self.stream.runs, self._arrival(file)))
            self._read(session, stretch)
            self._note_losses(self.results.pop())
        if gaps:
            log.warning(
                "The lines of %r come too far out of order, so events that span lines are lost. "
                "Give each log one partition: set output.kafka.key in Filebeat, "
                "for example to '%%{[host.name]}/%%{[fields.app]}'.",
                self.stream.labels,
            )

    def _read(self, session: ParserSession, lines: list[Line]) -> None:
        for together in _read_together(lines, self.clock.now):
            arrival = Arrival(together[-1].read_at, self.clock.now, self.stream.in_order)
            self.results.append(session.read(self._texts(together), self.stream.runs, arrival))

    def _read_as_they_come(self, origin: Origin, lines: list[Line]) -> None:
        file = self.stream.touch(NO_OFFSETS, origin, self.clock.now)
        session = file.session = file.session or ParserSession(cursor=Cursor(has_offsets=False))
        if file.shipped_as not in (None, origin.file):
            session.skip_gap()
        file.shipped_as = origin.file
        file.order.read_at, earlier = lines[-1].read_at, len(self.results)
        self._read(session, lines)
        # With no offsets, only their events show that lines have come before.
        is_new = any(result.size or not result.repeats for result in self.results[earlier:])
        if is_new and not session.cursor.waiting:
            self.stream.new_line_at = self.clock.now

    def _read_late(self, file: StreamFile, lines: list[Line]) -> None:
        self.counts["late_lines", ""] += len(lines)
        session = self._session_of(file)
        for stretch in unbroken(lines, file.order.filtered):
            arrival = Arrival(stretch[-1].read_at, self.clock.now)
            self._note_losses(session.read_late(self._texts(stretch), self.stream.runs, arrival))

    def _note_losses(self, result: ParseResult) -> None:
        """Half a record at a gap was lost to disorder. It is no fault of the log."""
        self.counts["lost_lines", ""] += len(result.unparsed)
        result.unparsed.clear()
        self.results.append(result)

    def _texts(self, lines: list[Line]) -> list[str]:
        texts = list(_split(lines))
        self.counts["lines", ""] += len(texts)
        return texts

    def _forget_files(self) -> None:
        files = self.stream.files
        newest_first = sorted(files, key=lambda name: -files[name].last_chunk)
        in_session = [files[name] for name in newest_first if files[name].session]
        for rank, file in enumerate(in_session[1:], 1):
            if rank >= MAX_SESSIONS or self.clock.age(file.active_at) > IDLE_SESSION_SECONDS:
                self._end(file)
        for name in newest_first[MAX_FILES:]:
            self._end(files.pop(name))
            self.counts["evictions", "files"] += 1

    def _end(self, file: StreamFile) -> None:
        self._release(file, keep_bytes=0)
        if file.session:
            self.results.append(file.session.finish(self.stream.runs, self._arrival(file)))
        file.session = None
        file.order.retire()

    def _arrival(self, file: StreamFile) -> Arrival:
        return Arrival(file.order.read_at, self.clock.now)


def _names_retainers(line: Line) -> bool:
    return line.text.startswith(retainers.PREFIX)


def _read_together(lines: list[Line], now: float) -> Iterator[list[Line]]:
    first, until = 0, lines[0].read_at + SAME_READ_SECONDS
    for index, line in enumerate(lines):
        if line.read_at > until:
            if not (_is_dated(line, now) and _is_dated(lines[first], now)):
                yield lines[first:index]
                first = index
            until = line.read_at + SAME_READ_SECONDS
    yield lines[first:]


def _is_dated(line: Line, now: float) -> bool:
    date = leading_date(line.text)
    return date is not None and date.timestamp() <= now


def _first_lines(file: StreamFile) -> Iterator[str]:
    """Few of them are needed, and a backlog may have very many."""
    return (text for line in file.order.waiting_lines() for text in _split([line]))


def _split(lines: list[Line]) -> Iterator[str]:
    """Lines as a file would give them, from messages that may hold several, or their line ends."""
    return filter(None, "\n".join([line.text for line in lines]).replace("\r", "\n").split("\n"))
