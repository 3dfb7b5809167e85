"""Puts the lines of one file in order by their byte offsets, and drops repeats."""

from bisect import bisect_right
from dataclasses import dataclass, field
from zlib import crc32

from msgspec import Struct

from pipeline.shippers.line import Line

HEAD_LINES = 48  # more than any JVM's header, which is all that two files can have in common
RETIRED_HEAD_LINES = 6
MAX_HOLES = 4096
LINE_OVERHEAD_BYTES = 40


@dataclass(slots=True)
class Sorting:
    """What became of offered lines that did not join the waiting ones."""

    repeats: int = 0
    late: list[Line] = field(default_factory=list)
    of_another_file: list[Line] = field(default_factory=list)


class FileOrder(Struct, omit_defaults=True):
    """Lines up to `last` are released, but for those in `holes`. Later ones wait for their turn."""

    fingerprinted: bool = False
    last: int = -1
    reach: int = 8  # a byte-order mark or an empty line may come first
    read_at: float = 0.0
    waiting: dict[int, tuple[Line, float]] = {}  # with the time that each came
    # Offsets strictly between a hole's two ends were given up on. Ascending, two numbers a hole.
    holes: list[int] = []
    head: dict[int, int] = {}  # checksums of the first lines, to tell a repeat from a new file
    echo: list[Line] = []  # repeats of those, which may yet turn out to begin a new file

    def offer(self, lines: list[Line], now: float) -> Sorting:
        sorting, waiting = Sorting(), self.waiting
        for index, line in enumerate(lines):
            offset = line.offset
            if offset > self.last and offset not in waiting:
                waiting[offset] = (line, now)
            elif self._contradicts(line):
                sorting.of_another_file = [e for e in self.echo if e.offset < offset] + lines[
                    index:
                ]
                self.echo = []
                break
            elif self._fill_hole(line):
                sorting.late.append(line)
            else:
                sorting.repeats += 1
                self._hear_echo(line)
        return sorting

    def release(
        self, overdue_before: float, keep_bytes: int | None = None
    ) -> tuple[list[Line], int]:
        """The lines whose turn has come, and the number of gaps given up on to reach them.

        A gap is given up once the line after it is overdue, or while too much is waiting.
        """
        lines: list[Line] = []
        gaps, excess = 0, 0 if keep_bytes is None else self.waiting_bytes() - keep_bytes
        for offset in sorted(self.waiting):
            line, came = self.waiting[offset]
            if offset > self.reach and not self._is_joined(line):
                if came >= overdue_before and excess <= 0:
                    break
                gaps += self.last >= 0  # joining a file in the middle loses nothing
                self.holes += (self.last, offset)
            if excess > 0:
                excess -= _weight(line)
            del self.waiting[offset]
            self.last, self.reach = offset, line.reach
            lines.append(line)
        if lines:
            self._remember(lines)
        return lines, gaps

    def waiting_bytes(self) -> int:
        return sum(_weight(line) for line, _ in self.waiting.values())

    def waiting_texts(self) -> list[str]:
        return [self.waiting[offset][0].text for offset in sorted(self.waiting)]

    def retire(self) -> None:
        """Keep only what it takes to know a repeat."""
        self.head = dict(list(self.head.items())[:RETIRED_HEAD_LINES])

    def _remember(self, lines: list[Line]) -> None:
        self.read_at, self.echo = lines[-1].read_at, []
        for line in lines[: HEAD_LINES - len(self.head)]:
            self.head[line.offset] = _checksum(line)
        self._join_holes()

    def _join_holes(self) -> None:
        # Joining neighbours risks taking a repeat for a late line. Forgetting would lose lines.
        while len(self.holes) > 2 * MAX_HOLES:
            half = len(self.holes) // 8 * 4
            older = self.holes[:half]
            self.holes[:half] = [
                end for pair in zip(older[::4], older[3::4], strict=True) for end in pair
            ]

    def _is_joined(self, line: Line) -> bool:
        """Lines that the shipper joined may bear the offset of their last."""
        return line.offset - line.text.rfind("\n") - 1 <= self.reach

    def _contradicts(self, line: Line) -> bool:
        if line.offset in self.waiting:
            return self.waiting[line.offset][0].text != line.text
        if line.offset in self.head:
            return self.head[line.offset] != _checksum(line)
        # We joined in the middle, and now the same inode or path begins again.
        return line.offset == 0 and not self.fingerprinted and line.read_at > self.read_at

    def _fill_hole(self, line: Line) -> bool:
        index = bisect_right(self.holes, line.offset)
        if index % 2 == 0 or self.holes[index - 1] == line.offset:
            return False
        self.holes[index:index] = (line.offset, line.offset)
        if self.holes[index + 2] <= line.reach:
            del self.holes[index + 1 : index + 3]
        self._join_holes()
        return True

    def _hear_echo(self, line: Line) -> None:
        in_head = line.offset in self.head or (line.offset in self.waiting and self.last < 0)
        if not in_head or (self.echo and line.offset <= self.echo[-1].offset):
            self.echo = []
        if in_head and len(self.echo) < HEAD_LINES and len(line.text) < 4096:
            self.echo.append(line)


def _checksum(line: Line) -> int:
    return crc32(line.text.encode())


def _weight(line: Line) -> int:
    text = line.text
    return LINE_OVERHEAD_BYTES + (len(text) if text.isascii() else len(text.encode()))
