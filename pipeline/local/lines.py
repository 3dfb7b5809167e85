"""A file's bytes, in pieces of any size, become its lines."""

import hashlib
from collections.abc import Iterator

from msgspec import Struct

from pipeline.shippers.envelope import MAX_MESSAGE_BYTES

BLOCK_BYTES = 64 * 1024
_KEPT_BYTES = MAX_MESSAGE_BYTES + len(b"\r")


class Line(Struct, frozen=True, gc=False):
    path: str
    fingerprint: str
    offset: int
    text: str
    truncated: bool


class LineSplitter:
    """Skips empty lines and cuts long ones. The file's fingerprint is that of its first line."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._fingerprint = ""
        self._start = 0  # of the unfinished line
        self._length = 0  # of the same, with whatever was cut
        self._kept = b""

    def feed(self, block: bytes) -> Iterator[Line]:
        *endings, beginning = block.split(b"\n")
        for ending in endings:
            self._append(ending)
            yield from self.finish()
            self._start += 1
        self._append(beginning)

    def finish(self) -> Iterator[Line]:
        """Give up waiting for the unfinished line's LF."""
        content, start, length = self._kept.removesuffix(b"\r"), self._start, self._length
        self._kept, self._start, self._length = b"", start + length, 0
        if content:
            truncated = length > _KEPT_BYTES or len(content) > MAX_MESSAGE_BYTES
            content = content[:MAX_MESSAGE_BYTES]
            self._fingerprint = self._fingerprint or hashlib.sha256(content).hexdigest()
            text = content.decode(errors="replace")
            yield Line(self._path, self._fingerprint, start, text, truncated)

    def _append(self, piece: bytes) -> None:
        if not self._length:
            # A JVM whose log was truncated may write on at its old offset, after a hole of NULs.
            written = piece.lstrip(b"\0")
            self._start += len(piece) - len(written)
            piece = written
        self._kept += piece[: _KEPT_BYTES - len(self._kept)]
        self._length += len(piece)
