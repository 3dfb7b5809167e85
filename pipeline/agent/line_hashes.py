"""Hashes of the lines that were shipped, by which a part of a log is known once that is gone."""

import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from pipeline.agent.claims import ClaimsFolder
from pipeline.agent.path_claims import REMEMBERED_SECONDS
from pipeline.files.signature import KEPT_LINES, SignatureLines
from pipeline.model.labels import Labels

_HASH_BYTES = 8
_MOST_LINES = 2_000_000  # of one file. Its later hashes overwrite its earliest.
_MOST_FILES, _FOLDER_BYTES = 1000, 64 << 20
_WRITES_PER_SWEEP = 1000


def hashes_of(lines: Iterable[str]) -> Iterator[int]:
    """A line that is shipped still has the NULs of UTF-16."""
    for line in lines:
        encoded = line.replace("\0", "").encode("utf-8", "replace")
        yield int.from_bytes(blake2b(encoded, digest_size=_HASH_BYTES).digest())


class LineHashFile(NamedTuple):
    """Those of one shipped file: first of its `SignatureLines`, and then of all its lines."""

    path: Path

    @property
    def signature(self) -> str:
        return self.path.stem

    def opening(self) -> set[int]:
        return set(self.hashes(KEPT_LINES * _HASH_BYTES))

    def hashes(self, most_bytes: int = -1) -> Iterator[int]:
        with suppress(OSError), self.path.open("rb") as stream:
            stored = stream.read(most_bytes)
            # A full disk may have left half a hash.
            yield from array("Q", stored[: len(stored) // _HASH_BYTES * _HASH_BYTES])


class LineHashFolder(ClaimsFolder):
    """When it is full, the files that were written longest ago are deleted."""

    _writes = 0

    def files(self, labels: Labels) -> list[LineHashFile]:
        with suppress(OSError):
            return list(map(LineHashFile, self.folder.glob(f"*.{self._key(labels)}-*")))
        return []

    def file_for(self, labels: Labels, signature: str, first_hash: int) -> LineHashFile:
        """A copy that leaves out the header has its log's signature, but must not take its file."""
        return LineHashFile(self.folder / f"{signature}.{self._key(labels)}-{first_hash:x}")

    def write(self, file: LineHashFile, index: int, hashes: Iterable[int]) -> None:
        with suppress(OSError):
            if not file.path.exists():
                self._make_folder()
                file.path.touch(0o600)
            with file.path.open("r+b") as stream:
                stream.seek(index * _HASH_BYTES)
                stream.write(array("Q", hashes))
            if self._writes % _WRITES_PER_SWEEP == 0:
                self._delete_oldest()
        self._writes += 1

    def _delete_oldest(self) -> None:
        stats, room = {path: path.stat() for path in self.folder.iterdir()}, _FOLDER_BYTES
        for rank, path in enumerate(sorted(stats, key=lambda path: -stats[path].st_mtime)):
            room -= stats[path].st_size
            has_lapsed = time.time() - stats[path].st_mtime > REMEMBERED_SECONDS
            if room < 0 or rank >= _MOST_FILES or has_lapsed:
                path.unlink(missing_ok=True)


class LineHashWriter:
    """A line's hash has the line's place, so a file that is sent again takes no more room."""

    def __init__(self, folder: LineHashFolder, labels: Labels) -> None:
        self._folder, self._labels = folder, labels
        self._file: LineHashFile | None = None  # until there is a signature to name it by
        self._waiting: list[int] = []
        self._written, self._opening = 0, set[str]()

    def add(self, lines: Sequence[str], opening: SignatureLines) -> None:
        """`opening` has read these lines too."""
        if not (signature := opening.whole.signature):
            self._waiting = [*self._waiting, *hashes_of(lines)] if opening.is_searching else []
            return
        hashes, self._waiting = [*self._waiting, *hashes_of(lines)], []
        self._file = self._file or self._folder.file_for(self._labels, signature, hashes[0])
        if opening.lines != self._opening:
            self._opening = opening.lines
            padded = islice(cycle(hashes_of(self._opening)), KEPT_LINES)  # to a fixed length
            self._folder.write(self._file, 0, padded)
        self._folder.write(self._file, KEPT_LINES + self._written % _MOST_LINES, hashes)
        self._written += len(hashes)
