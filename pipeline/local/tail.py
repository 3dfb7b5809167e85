"""One growing file, held open."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.local.lines import BLOCK_BYTES, Line, LineSplitter

_SAMPLE_BYTES = 1024


class Tail:
    """While it is open no other file can have its inode, whatever is renamed or deleted.

    Its first and latest bytes are remembered, to notice a rewrite and to recognise a copy.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)
        self.inode = self.stat().st_ino
        self._splitter = LineSplitter(str(path))
        self._offset = 0
        self._first = self._latest = b""
        self._first_offset = 0

    def close(self) -> None:
        self._file.close()

    def stat(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def read(self) -> Iterator[Line]:
        """The lines finished since the last call, unless the file has been rewritten."""
        end = self.stat().st_size
        while self._offset < end:
            block = self._bytes_at(self._offset, BLOCK_BYTES)
            if not block or self.rewritten():  # asked after reading, so the block can be trusted
                return
            self._remember(block)
            yield from self._splitter.feed(block)

    def finish(self) -> Iterator[Line]:
        return self._splitter.finish()

    def skip(self) -> None:
        """Pass over all that the file holds now."""
        start = max(0, self.stat().st_size - _SAMPLE_BYTES)
        self._latest = self._bytes_at(start, _SAMPLE_BYTES)
        self._offset = start + len(self._latest)

    def rewritten(self) -> bool:
        return not self._has_latest_of(self)

    def copies(self, original: "Tail") -> bool:
        """Whether this is the original's content so far, or the beginning of it."""
        # Of a file that we have not begun to read, what it begins with now.
        expected = original._first or original._bytes_at(0, _SAMPLE_BYTES)
        first = self._bytes_at(original._first_offset, len(expected))
        shorter = self.stat().st_size < original._offset
        return (
            bool(expected)
            and expected.startswith(first)
            and (shorter or self._has_latest_of(original))
        )

    def take_over(self, original: "Tail") -> None:
        """Go on in this copy from where the original was left, under its name."""
        self._splitter, self._offset = original._splitter, original._offset
        self._latest = original._latest
        if self.rewritten():  # we had read further than the copy goes
            self.skip()

    def _has_latest_of(self, other: "Tail") -> bool:
        length = len(other._latest)
        return self._bytes_at(other._offset - length, length) == other._latest

    def _remember(self, block: bytes) -> None:
        written = block if self._first else block.lstrip(b"\0")
        self._first_offset += len(block) - len(written)
        self._first += written[: _SAMPLE_BYTES - len(self._first)]
        self._latest = (self._latest + block)[-_SAMPLE_BYTES:]
        self._offset += len(block)

    def _bytes_at(self, offset: int, length: int) -> bytes:
        return os.pread(self._file.fileno(), length, offset)
