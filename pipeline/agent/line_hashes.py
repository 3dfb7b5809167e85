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
    """Those of one shipped file: first of its `SignatureLines`, and then of its lines."""

    path: Path

    @property
    def signature(self) -> str:
        return self.path.stem

    def opening(self) -> set[int]:
        return set(self.hashes(most=KEPT_LINES))

    def is_full(self) -> bool:
        return any(self.hashes(KEPT_LINES + _MOST_LINES - 1, most=1))

    def hashes(self, index: int = 0, most: int | None = None) -> Iterator[int]:
        with suppress(OSError), self.path.open("rb") as stream:
            stream.seek(index * _HASH_BYTES)
            stored = stream.read(None if most is None else most * _HASH_BYTES)
            # A full disk may have left half a hash.
            yield from array("Q", stored[: len(stored) // _HASH_BYTES * _HASH_BYTES])


class LineHashFolder(ClaimsFolder):
    """When it is full, the files that were written longest ago are deleted."""

    _writes = 0

    def files(self, labels: Labels) -> list[LineHashFile]:
        with suppress(OSError):
            return list(map(LineHashFile, self.folder.glob(f"*.{self._key(labels)}-*")))
        return []

    def file_for(self, labels: Labels, signature: str, branch: int = 0) -> LineHashFile:
        return LineHashFile(self.folder / f"{signature}.{self._key(labels)}-{branch:x}")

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
    """A line's hash has the line's place, so a file that is sent again takes no more room.

    A copy that leaves lines out has its log's signature, but other lines in those places. So from
    its first line that differs, it goes on in a file of its own, which that line names.
    """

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
        self._file = self._file or self._folder.file_for(self._labels, signature)
        while (at := self._first_difference(self._file, hashes)) is not None:
            self._write(self._file, hashes[:at])
            [branch] = hashes_of([f"{self._file.path.name} {self._written} {hashes[at]}"])
            self._file = self._folder.file_for(self._labels, signature, branch)
            self._written, self._opening, hashes = 0, set(), hashes[at:]
        if opening.lines != self._opening:
            self._opening = opening.lines
            padded = islice(cycle(hashes_of(self._opening)), KEPT_LINES)  # to a fixed length
            self._folder.write(self._file, 0, padded)
        self._write(self._file, hashes)

    def _first_difference(self, file: LineHashFile, hashes: Sequence[int]) -> int | None:
        if file.is_full():  # its places hold later lines
            return None
        pairs = zip(file.hashes(KEPT_LINES + self._written, len(hashes)), hashes, strict=False)
        # A file that was deleted while it was written has zeros for its earlier lines.
        return next((at for at, (old, new) in enumerate(pairs) if old not in (0, new)), None)

    def _write(self, file: LineHashFile, hashes: Sequence[int]) -> None:
        # A full file has given up its log's earliest lines, and keeps its latest.
        if self._written + len(hashes) > _MOST_LINES or not file.is_full():
            self._folder.write(file, KEPT_LINES + self._written % _MOST_LINES, hashes)
        self._written += len(hashes)
