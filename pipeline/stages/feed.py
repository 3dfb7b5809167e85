"""One log in the stream: its files, whose turn each is, and its runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from pipeline.records.names import Names
from pipeline.runs.history import History
from pipeline.runs.opening import Opening, opening
from pipeline.runs.reading import Arrival, Reading
from pipeline.runs.repeats import Repeats
from pipeline.runs.track import Track
from pipeline.shippers.line import Line, Origin
from pipeline.shippers.ordering import FileOrder
from pipeline.stages.contract import Counts, Moment, Place

GAP_SECONDS = 10  # a line that came early waits this long for those before it
SIBLING_SECONDS = 1  # a new file waits for older ones that a backlog may bring with it
QUIET_SECONDS = 2  # then until the file before it has been quiet for this long,
TURN_SECONDS = 30  # but no longer than this
IDLE_TRACK_SECONDS = 60
MAX_WAITING_BYTES = 400_000
MAX_TRACKS = 8
MAX_FILES = 64
NO_OFFSETS = ""  # the name of the one file that all such lines of a feed are taken to be
# Lines read further apart than this are dated apart, if the log has no dates of its own.
SAME_READ_SECONDS = 5


class File(Struct, omit_defaults=True):
    order: FileOrder
    came_at: float
    first_turn: int
    active_at: float = 0.0
    last_turn: int = 0
    opening: Opening | None = None  # set when its turn has come
    track: Track | None = None


class Feed(Struct, omit_defaults=True):
    names: Names
    history: History
    place: Place  # of the first of its latest lines
    files: dict[str, File] = {}
    turn: int = 0  # counts chunks, since a whole batch comes at one time
    active_at: float = 0.0
    empty_windows: float = 0.0  # spent of the allowance that `tally` gives each feed
    examples: int = 0  # unparsed lines sent to the dead letters

    @property
    def holding(self) -> bool:
        return any(
            file.order.waiting or (file.track and file.track.holding)
            for file in self.files.values()
        )


@dataclass
class Visit:
    """Moves a feed on at one moment, and gathers what its lines came to."""

    feed: Feed
    moment: Moment
    counts: Counts
    readings: list[Reading] = field(default_factory=list)

    def offer(self, origin: Origin, lines: list[Line]) -> None:
        feed = self.feed
        feed.names, feed.active_at = origin.names, self.moment.now
        feed.history.set_cpus(origin.cpus)
        if unordered := [line for line in lines if line.offset < 0]:
            self._read_as_they_come(origin, unordered)
            lines = [line for line in lines if line.offset >= 0]
        while lines:
            file = self._touch(origin.file, origin)
            sorting = file.order.offer(lines, self.moment.now)
            self.counts["repeated_lines", ""] += sorting.repeats
            self._read_late(file, sorting.late)
            if lines := sorting.of_another_file:
                feed.files[f"{origin.file}~{feed.turn}"] = feed.files.pop(origin.file)

    def advance(self) -> None:
        """Read all that may be read by now, and whatever more it takes to stay within bounds."""
        files = self.feed.files
        for file in files.values():
            self._release(file)
        self._start_files(self._waiting_bytes() > MAX_WAITING_BYTES or len(files) > MAX_FILES)
        while self._waiting_bytes() > MAX_WAITING_BYTES:
            fullest = max(files.values(), key=lambda file: file.order.waiting_bytes())
            self._release(fullest, keep_bytes=fullest.order.waiting_bytes() * 3 // 4)
        for file in files.values():
            if file.track and file.track.holding and (quiet := self.moment.age(file.active_at)):
                self.readings.append(
                    file.track.settle(quiet, self.feed.history, self._arrival(file))
                )
        if len(files) > 1:
            self._forget_files()

    def close(self) -> None:
        self._start_files(crowded=True)
        for file in self.feed.files.values():
            self._end(file)

    def _touch(self, file_id: str, origin: Origin) -> File:
        feed, now = self.feed, self.moment.now
        feed.turn += 1
        if (file := feed.files.get(file_id)) is None:
            file = feed.files[file_id] = File(FileOrder(origin.fingerprinted), now, feed.turn)
        file.active_at, file.last_turn = now, feed.turn
        return file

    def _read_as_they_come(self, origin: Origin, lines: list[Line]) -> None:
        file = self._touch(NO_OFFSETS, origin)
        track = file.track = file.track or Track(repeats=Repeats())
        if track.repeats:
            track.repeats.enter(origin.file)
        file.order.read_at = lines[-1].read_at
        self._read(track, lines)

    def _start_files(self, crowded: bool) -> None:
        """Give new files their turn, oldest first. Each goes on from the one before, if it can."""
        files = self.feed.files.values()
        new = [
            (opening(_split(file.order.waiting_texts())), file)
            for file in files
            if file.opening is None and file.order.waiting
        ]
        for opens, file in sorted(new, key=lambda pair: (pair[0], pair[1].first_turn)):
            earlier = [f for f in files if f.track and f.opening and f.opening <= opens]
            before = max(earlier, key=lambda f: (f.opening, f.last_turn), default=None)
            waited = self.moment.age(file.came_at)
            over = before is None or self._is_over(before, file, crowded)
            if not (crowded or waited >= (SIBLING_SECONDS if over else TURN_SECONDS)):
                return
            file.opening, file.track = opens, Track()
            if before and before.track and over:
                self._release(before, keep_bytes=0)
                file.track, before.track = before.track, None
                before.order.retire()
            file.track.in_new_file = True
            self._release(file)

    def _is_over(self, file: File, successor: File, crowded: bool) -> bool:
        if crowded:
            return file.last_turn < successor.first_turn
        return not file.order.waiting and self.moment.age(file.active_at) >= QUIET_SECONDS

    def _release(self, file: File, keep_bytes: int | None = None) -> None:
        if file.opening is None or not file.order.waiting:
            return
        patient = self.moment.age(0.0) < GAP_SECONDS
        overdue_before = -math.inf if patient else self.moment.now - GAP_SECONDS
        lines, gaps = file.order.release(overdue_before, keep_bytes)
        self.counts["gaps", ""] += gaps
        if lines:
            file.track = file.track or Track()
            self._read(file.track, lines)

    def _read(self, track: Track, lines: list[Line]) -> None:
        first = 0
        for end in range(1, len(lines) + 1):
            if end == len(lines) or lines[end].read_at - lines[first].read_at > SAME_READ_SECONDS:
                texts = self._texts(lines[first:end])
                arrival = Arrival(lines[end - 1].read_at, self.moment.now)
                self.readings.append(track.read(texts, self.feed.history, arrival))
                first = end

    def _read_late(self, file: File, lines: list[Line]) -> None:
        self.counts["late_lines", ""] += len(lines)
        track, first = file.track or Track(), 0
        for end in range(1, len(lines) + 1):
            previous = lines[end - 1]
            if end == len(lines) or not previous.offset < lines[end].offset <= previous.reach:
                texts, arrival = (
                    self._texts(lines[first:end]),
                    Arrival(previous.read_at, self.moment.now),
                )
                self.readings.append(track.read_stray(texts, self.feed.history, arrival))
                first = end

    def _texts(self, lines: list[Line]) -> list[str]:
        texts = list(_split([line.text for line in lines]))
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

    def _waiting_bytes(self) -> int:
        return sum(file.order.waiting_bytes() for file in self.feed.files.values())


def _split(texts: list[str]) -> Iterator[str]:
    """Lines as a file would give them, from messages that may hold several, or their line ends."""
    joined = "\n".join(texts).replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")
    return filter(None, joined.split("\n"))
