"""Moves a feed on: decides whose turn it is among its files and lines, and reads those."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.runs.opening import Opening, opening
from pipeline.runs.reading import Arrival, Reading
from pipeline.runs.repeats import Repeats
from pipeline.runs.track import Track
from pipeline.shippers.line import Line, Origin
from pipeline.shippers.ordering import unbroken
from pipeline.stages.contract import Counts, Moment
from pipeline.stages.feed import NO_OFFSETS, Feed, File
from pipeline.stages.route import Chunk

GAP_SECONDS = 10  # a line that came early waits this long for those before it
SIBLING_SECONDS = 1  # a file with no header waits for older ones that a backlog may bring,
QUIET_SECONDS = 1.5  # then until the file before it has been quiet for this long,
TURN_SECONDS = 30  # but no longer than this
IDLE_TRACK_SECONDS = 60
MAX_TRACKS = 8
MAX_FILES = 64
# Lines read further apart than this are dated apart, if the log has no dates of its own.
SAME_READ_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass
class Visit:
    feed: Feed
    moment: Moment
    room_bytes: int  # for lines that wait
    counts: Counts
    readings: list[Reading]  # is added to

    def offer(self, chunk: Chunk) -> None:
        feed, origin, lines = self.feed, chunk.origin, chunk.lines
        feed.names, feed.active_at = origin.names, self.moment.now
        feed.history.hear(origin.cpus, origin.tags)
        if unordered := [line for line in lines if line.offset < 0]:
            self._read_as_they_come(origin, unordered)
            lines = [line for line in lines if line.offset >= 0]
        while lines:
            if formers := feed.formers(origin.file):
                lines = self._offer_among(formers, origin, lines)
            else:
                lines = self._offer_to(origin.file, origin, lines)
            if len(feed.files) > 2 * MAX_FILES:
                self.advance()

    def advance(self) -> None:
        """Read all that may be read by now, and whatever more it takes to stay within bounds."""
        feed = self.feed
        for file in feed.files.values():
            self._release(file)
        self._start_files(feed.waiting_bytes > self.room_bytes or len(feed.files) > MAX_FILES)
        while feed.waiting_bytes > self.room_bytes:
            self._squeeze(max(feed.files.values(), key=lambda file: file.order.waiting_bytes))
        for file in feed.files.values():
            if file.track and file.track.holding and (quiet := self.moment.age(file.active_at)):
                self.readings.append(file.track.settle(quiet, feed.history, self._arrival(file)))
        if any(reading.observations or reading.measures for reading in self.readings):
            feed.event_at = self.moment.now
        if len(feed.files) > 1:
            self._forget_files()

    def close(self) -> None:
        self._start_files(crowded=True)
        for file in self.feed.files.values():
            self._end(file)

    def _offer_to(self, name: str, origin: Origin, lines: list[Line]) -> list[Line]:
        """Returns the lines that turned out to be another file's, which now has that name."""
        file = self.feed.touch(name, origin, self.moment.now)
        file.order.filtered = origin.filtered
        sorting = file.order.offer(lines, self.moment.now)
        self.counts["repeated_lines", ""] += sorting.repeats
        self.counts["unverified_lines", ""] += sorting.unverified
        if sorting.repeats < len(lines):
            self.feed.new_line_at = self.moment.now
        if sorting.late:
            self._read_late(file, sorting.late)
        if sorting.doubtful or name in self.feed.doubtful:
            self.feed.doubt(name, sorting.doubtful)
        if not (others := sorting.of_another_file):
            return []
        self.feed.replace(name, others[0])
        early = self.feed.came_before_head(name, others[0])
        # A file that is known again has had its header.
        return others if name in self.feed.files else sorting.echo + others[:1] + early + others[1:]

    def _offer_among(self, formers: list[str], origin: Origin, lines: list[Line]) -> list[Line]:
        for index, line in enumerate(lines):
            if rest := self._offer_to(self._owner(formers, origin, line), origin, [line]):
                return rest + lines[index + 1 :]
        return []

    def _owner(self, formers: list[str], origin: Origin, line: Line) -> str:
        """Of the files that have gone by one name. Never a former one that would refuse it."""
        files = self.feed.files
        if origin.file not in files:
            return origin.file
        current, former = files[origin.file].order, files[formers[-1]]
        if current.came_after(line):
            older = ((name, files[name].order) for name in reversed(formers))
            fit = (
                n for n, order in older if not (order.came_after(line) or order.contradicts(line))
            )
            return next(fit, origin.file)
        # A shipper that sends only paths goes on with the old file under the new one's name.
        side_by_side = (
            not origin.fingerprinted and self.moment.now - former.active_at < TURN_SECONDS
        )
        beyond = line.offset > current.last and not current.goes_on_with(line)
        old = side_by_side and beyond and former.order.goes_on_with(line)
        return formers[-1] if old else origin.file

    def _start_files(self, crowded: bool) -> None:
        """Give new files their turn, oldest first. Each goes on from the one before, if it can."""
        files = self.feed.files.values()
        new = [
            (opening(_split(file.order.waiting_lines())), file)
            for file in files
            if not file.started and file.order.waiting
        ]
        for opens, file in sorted(new, key=lambda pair: (pair[0], pair[1].first_turn)):
            before = self._before(opens) if opens.headless else None
            over = before is None or self._is_over(before, file, crowded)
            patience = (SIBLING_SECONDS if over else TURN_SECONDS) if opens.headless else 0
            if not crowded and self.moment.age(file.came_at) < patience:
                return
            file.started, file.track = True, Track()
            if before and before.track and over:
                self._release(before, keep_bytes=0)
                file.track, before.track = before.track, None
                before.order.retire()
            file.track.in_new_file = True
            self._release(file)

    def _before(self, opens: Opening) -> File | None:
        """The file that has been read closest up to this opening."""
        earlier = {
            (last.wall or 0.0, last.uptime or 0.0, file.last_turn): file
            for name, file in self.feed.files.items()
            if name != NO_OFFSETS and file.track and opens.may_follow(last := file.track.last)
        }
        return earlier[max(earlier)] if earlier else None

    def _is_over(self, file: File, successor: File, crowded: bool) -> bool:
        if crowded:
            return file.last_turn < successor.first_turn
        return not file.order.waiting and self.moment.age(file.active_at) >= QUIET_SECONDS

    def _release(self, file: File, keep_bytes: float = math.inf) -> None:
        if not file.started or not file.order.waiting:
            return
        patient = self.moment.age(0.0) < GAP_SECONDS
        overdue_before = -math.inf if patient else self.moment.now - GAP_SECONDS
        lines, gaps = file.order.release(overdue_before, keep_bytes)
        self.counts["gaps", ""] += gaps
        if lines:
            file.track = file.track or Track()
            self._read(file.track, lines)

    def _squeeze(self, file: File) -> None:
        """Read past gaps whose lines may well be on their way. No record may span such a gap."""
        order, track = file.order, file.track or Track()
        file.track = track
        lines, gaps = order.release(-math.inf, order.waiting_bytes * 3 // 4)
        self.counts["gaps", ""] += gaps
        for stretch in unbroken(lines, file.order.filtered):
            self._note_losses(track.finish(self.feed.history, self._arrival(file)))
            self._read(track, stretch)
            self._note_losses(self.readings.pop())
        if gaps:
            log.warning(
                "The lines of %r come too far out of order, so events that span lines are lost. "
                "Give each log one partition: set output.kafka.key in Filebeat, "
                "for example to '%%{[host.name]}/%%{[fields.app]}'.",
                self.feed.names,
            )

    def _read(self, track: Track, lines: list[Line]) -> None:
        for together in _read_together(lines):
            arrival = Arrival(together[-1].read_at, self.moment.now)
            self.readings.append(track.read(self._texts(together), self.feed.history, arrival))

    def _read_as_they_come(self, origin: Origin, lines: list[Line]) -> None:
        file = self.feed.touch(NO_OFFSETS, origin, self.moment.now)
        track = file.track = file.track or Track(repeats=Repeats())
        if track.repeats:
            track.repeats.enter(origin.file)
        file.order.read_at, earlier = lines[-1].read_at, len(self.readings)
        self._read(track, lines)
        # With no offsets, only their events show that lines have come before.
        if any(reading.size or not reading.repeats for reading in self.readings[earlier:]):
            self.feed.new_line_at = self.moment.now

    def _read_late(self, file: File, lines: list[Line]) -> None:
        self.counts["late_lines", ""] += len(lines)
        track = file.track or Track()
        for stretch in unbroken(lines, file.order.filtered):
            arrival = Arrival(stretch[-1].read_at, self.moment.now)
            self._note_losses(track.read_stray(self._texts(stretch), self.feed.history, arrival))

    def _note_losses(self, reading: Reading) -> None:
        """Half a record at a gap was lost to disorder. It is no fault of the log."""
        self.counts["lost_lines", ""] += len(reading.unparsed)
        reading.unparsed.clear()
        self.readings.append(reading)

    def _texts(self, lines: list[Line]) -> list[str]:
        texts = list(_split(lines))
        self.counts["lines", ""] += len(texts)
        return texts

    def _forget_files(self) -> None:
        files = self.feed.files
        newest_first = sorted(files, key=lambda name: -files[name].last_turn)
        tracked = [files[name] for name in newest_first if files[name].track]
        for rank, file in enumerate(tracked[1:], 1):
            if rank >= MAX_TRACKS or self.moment.age(file.active_at) > IDLE_TRACK_SECONDS:
                self._end(file)
        for name in newest_first[MAX_FILES:]:
            self._end(files.pop(name))
            self.counts["evictions", "files"] += 1

    def _end(self, file: File) -> None:
        self._release(file, keep_bytes=0)
        if file.track:
            self.readings.append(file.track.finish(self.feed.history, self._arrival(file)))
        file.track = None
        file.order.retire()

    def _arrival(self, file: File) -> Arrival:
        return Arrival(file.order.read_at, self.moment.now)


def _read_together(lines: list[Line]) -> Iterator[list[Line]]:
    first, until = 0, lines[0].read_at + SAME_READ_SECONDS
    for index, line in enumerate(lines):
        if line.read_at > until:
            yield lines[first:index]
            first, until = index, line.read_at + SAME_READ_SECONDS
    yield lines[first:]


def _split(lines: list[Line]) -> Iterator[str]:
    """Lines as a file would give them, from messages that may hold several, or their line ends."""
    return filter(None, "\n".join([line.text for line in lines]).replace("\r", "\n").split("\n"))
