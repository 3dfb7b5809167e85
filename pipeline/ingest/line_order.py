"""Puts the lines of one file in order by their byte offsets, and drops repeats."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import accumulate
from zlib import crc32

from msgspec import Struct

from pipeline.ingest.line import Line, size_of
from pipeline.parsers.masking import MASK, has_command

HEAD_LINES = 48  # more than any JVM's header, which is all that two files can have in common
MAX_ECHO_CHARS = 4096
MAX_HOLES = 4096
RETIRED_HOLES = 256
FILTERED_HOLES = 512  # the latest jumps of a filtered file, in which a late line is known as such
WIDE_HOLES = 64  # and the widest older ones, since a batch that is held back leaves a wide one
LINE_OVERHEAD_BYTES = 40


@dataclass(slots=True)
class OfferResult:
    """What became of offered lines that did not join the waiting ones."""

    repeats: int = 0
    unverified: int = 0  # of those: they may belong in a hole that is forgotten
    late: list[Line] = field(default_factory=list)
    # Taken for repeats, but read later than all the rest: a new file's, if its head follows.
    doubtful: list[Line] = field(default_factory=list)
    # From a line that this file can't have held: the header before it, that line, and the rest.
    echo: list[Line] = field(default_factory=list)
    of_another_file: list[Line] = field(default_factory=list)


class ReorderBuffer(Struct, omit_defaults=True):
    """Lines up to `last` are released, but for those in `holes`. Later ones wait."""

    fingerprinted: bool = False
    last: int = -1
    reach: int = 8  # a byte-order mark or an empty line may come first
    read_at: float = 0.0
    waiting: dict[int, tuple[Line, float]] = {}  # with the time that each came
    waiting_bytes: int = 0
    furthest: int = -1  # the greatest offset so far
    first: tuple[int, float] | None = None  # the offset and read time of the first line to come
    # Offsets strictly between a hole's two ends were given up on. Ascending, two numbers a hole.
    holes: list[int] = []
    head: dict[int, int] = {}  # checksums of the first lines, to tell a repeat from a new file
    head_is_unmasked: bool = False  # as formats 1 and 2 stored it
    echo: list[Line] = []  # repeats of those, which may yet turn out to begin a new file
    # The shipper leaves lines out. A jump is no gap, but is kept as a hole that a retry may fill.
    filtered: bool = False
    forgotten_before: int = 0  # where the last hole that was forgotten ends

    def offer(self, lines: list[Line], now: float) -> OfferResult:
        offered, waiting = OfferResult(), self.waiting
        self.first = self.first or (lines[0].offset, lines[0].read_at)
        joined: list[Line] = []
        for index, line in enumerate(lines):
            offset = line.offset
            if offset > self.last and offset not in waiting:
                waiting[offset] = (line, now)
                joined.append(line)
                if offset > self.furthest:
                    self.furthest = offset
            elif self.contradicts(line):
                offered.echo = [earlier for earlier in self.echo if earlier.offset < offset]
                offered.of_another_file, self.echo = lines[index:], []
                break
            elif self._fill_hole(line):
                offered.late.append(line)
            else:
                offered.repeats += 1
                offered.unverified += offset < self.forgotten_before
                self._note_echo(line)
                if line.read_at > self.read_at and offset not in self.head and offset <= self.last:
                    offered.doubtful.append(line)
        self.waiting_bytes += _weight(joined)
        return offered

    def release(self, overdue_before: float, keep_bytes: float) -> tuple[list[Line], int]:
        """The lines that are next in order, and the number of gaps given up on to reach them.

        A gap is given up once the line after it is overdue, or while too much is waiting.
        """
        lines: list[Line] = []
        gaps = weighed = 0
        for offset in sorted(self.waiting):
            line, came = self.waiting[offset]
            if offset > self.reach and not _is_joined(line, self.reach):
                self.waiting_bytes -= _weight(lines[weighed:])
                weighed = len(lines)
                if not self.filtered:
                    if came >= overdue_before and self.waiting_bytes <= keep_bytes:
                        break
                    gaps += self.last >= 0  # joining a file in the middle loses nothing
                self.holes += (self.last, offset)
            del self.waiting[offset]
            self.last, self.reach = offset, line.reach
            lines.append(line)
        self.waiting_bytes = self.waiting_bytes - _weight(lines[weighed:]) if self.waiting else 0
        if lines:
            self._remember(lines)
        return lines, gaps

    def waiting_lines(self) -> Iterator[Line]:
        return (self.waiting[offset][0] for offset in sorted(self.waiting))

    def goes_on_with(self, line: Line) -> bool:
        """Whether this line comes right after the furthest so far."""
        reach = self.waiting[self.furthest][0].reach if self.waiting else self.reach
        return self.furthest < line.offset <= reach

    def came_after(self, line: Line) -> bool:
        """A file is read from its start, so a line further on but read earlier is another's."""
        offset, read_at = self.first or (0, 0.0)
        return line.offset > offset and line.read_at < read_at

    def contradicts(self, line: Line) -> bool:
        if line.offset in self.waiting:
            return self.waiting[line.offset][0].text != line.text
        if line.offset in self.head:
            is_unknown = self.head_is_unmasked and (MASK in line.text or has_command(line.text))
            return not is_unknown and self.head[line.offset] != _checksum(line)
        # We joined in the middle, and now the same inode or path begins again.
        return line.offset == 0 and not self.fingerprinted and line.read_at > self.read_at

    def retire(self) -> None:
        """Keep little more than it takes to know a repeat."""
        self._limit_holes(RETIRED_HOLES)

    def _remember(self, lines: list[Line]) -> None:
        self.read_at, self.echo = lines[-1].read_at, []
        for line in lines[: HEAD_LINES - len(self.head)]:
            self.head[line.offset] = _checksum(line)
        self._limit_holes(MAX_HOLES)

    def _limit_holes(self, most: int) -> None:
        if self.filtered:
            self._forget_holes(min(most, FILTERED_HOLES))
        else:
            self._join_holes(most)

    def _forget_holes(self, keep_latest: int) -> None:
        """A filtered file's holes are mostly empty, and joined they would let repeats in."""
        ends = self.holes[: -2 * keep_latest]
        if len(ends) > 2 * WIDE_HOLES:
            older = set(zip(ends[::2], ends[1::2], strict=True))
            wide = nlargest(WIDE_HOLES, older, key=lambda hole: (hole[1] - hole[0], hole))
            self.forgotten_before = max(self.forgotten_before, max(older.difference(wide))[1])
            self.holes[: len(ends)] = [end for hole in sorted(wide) for end in hole]

    def _join_holes(self, most: int) -> None:
        """Joining neighbours risks taking a repeat for a late line. Forgetting would lose lines."""
        while len(self.holes) > 2 * most:
            older = self.holes[: len(self.holes) // 8 * 4]
            joined = zip(older[::4], older[3::4], strict=True)
            self.holes[: len(older)] = [end for hole in joined for end in hole]

    def _fill_hole(self, line: Line) -> bool:
        index = bisect_right(self.holes, line.offset)
        if index % 2 == 0 or self.holes[index - 1] == line.offset:
            return False
        self.holes[index:index] = (line.offset, line.offset)
        if self.holes[index + 2] <= line.reach:
            del self.holes[index + 1 : index + 3]
        if len(self.holes) > 2 * MAX_HOLES:  # sooner, the rest of this hole might be forgotten
            self._limit_holes(MAX_HOLES)
        return True

    def _note_echo(self, line: Line) -> None:
        in_head = line.offset in self.head or (line.offset in self.waiting and self.last < 0)
        if not in_head or (self.echo and line.offset <= self.echo[-1].offset):
            self.echo = []
        if in_head and len(self.echo) < HEAD_LINES and len(line.text) < MAX_ECHO_CHARS:
            self.echo.append(line)


def unbroken(lines: list[Line], filtered: bool) -> Iterator[list[Line]]:
    """The stretches of these lines in which none is known to be missing."""
    first = 0
    for end in range(1, len(lines) + 1):
        previous = lines[end - 1]
        reach = math.inf if filtered else previous.reach
        if end == len(lines) or not previous.offset < lines[end].offset <= reach:
            yield lines[first:end]
            first = end


def latest(lines: list[Line], most_bytes: int) -> list[Line]:
    sizes = list(accumulate(_weight([line]) for line in reversed(lines)))
    return lines[len(lines) - bisect_right(sizes, most_bytes) :]


def _is_joined(line: Line, reach: int) -> bool:
    """Lines that the shipper joined may bear the offset of their last."""
    return line.offset - line.text.rfind("\n") - 1 <= reach


def _checksum(line: Line) -> int:
    return crc32(line.text.encode())


def _weight(lines: list[Line]) -> int:
    return LINE_OVERHEAD_BYTES * len(lines) + size_of("".join([line.text for line in lines]))
