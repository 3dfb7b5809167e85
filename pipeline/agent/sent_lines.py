"""Digests of the lines that were shipped, by which a part of a log is known once that is gone."""

from array import array
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from hashlib import blake2b
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from pipeline.agent.claims import ClaimsFolder
from pipeline.files.signature import KEPT_LINES
from pipeline.model.labels import Labels

_DIGEST_BYTES = 8
_OPENING_BYTES = KEPT_LINES * _DIGEST_BYTES
_RECORD_LINES = 2_000_000  # after so many, a file's digests overwrite its earliest
_FOLDER_BYTES = 64 << 20
_SMALLEST_BYTES = 64 << 10  # that a record counts as, which limits their number
_WRITES_PER_SWEEP = 1000


def digests_of(lines: Iterable[str]) -> Iterator[int]:
    """A line that is shipped still has the NULs of UTF-16."""
    encoded = (line.replace("\0", "").encode(errors="replace") for line in lines)
    return (int.from_bytes(blake2b(line, digest_size=_DIGEST_BYTES).digest()) for line in encoded)


class SentRecord(NamedTuple):
    """The digests of one file: first those of its `OpeningLines`, and then those of all lines."""

    file: Path

    @property
    def signature(self) -> str:
        return self.file.stem

    def opening(self) -> set[int]:
        with suppress(OSError, ValueError), self.file.open("rb") as stream:
            return set(array("Q", stream.read(_OPENING_BYTES)))
        return set()

    def digests(self) -> Iterator[int]:
        with suppress(OSError, ValueError):
            yield from array("Q", self.file.read_bytes())


class SentLines(ClaimsFolder):
    """When the folder is full, the records that were written longest ago are deleted."""

    _writes = 0

    def records(self, labels: Labels) -> list[SentRecord]:
        with suppress(OSError):
            return [SentRecord(file) for file in self.folder.glob(f"*.{self._key(labels)}-*")]
        return []

    def record_of(self, labels: Labels, signature: str, fingerprint: str) -> SentRecord:
        """A copy that leaves lines out has its log's signature, but must not take its record."""
        return SentRecord(self.folder / f"{signature}.{self._key(labels)}-{fingerprint[:16]}")

    def write_opening(self, record: SentRecord, lines: Set[str]) -> None:
        self._write(record, 0, islice(cycle(digests_of(lines)), KEPT_LINES))

    def write_lines(self, record: SentRecord, first: int, digests: Iterable[int]) -> None:
        """By the number of the first line, so that a file that is sent again takes no more room."""
        self._write(record, KEPT_LINES + first % _RECORD_LINES, digests)

    def _write(self, record: SentRecord, index: int, digests: Iterable[int]) -> None:
        with suppress(OSError):
            self._make_folder()
            record.file.touch(0o600)
            with record.file.open("r+b") as stream:
                stream.seek(index * _DIGEST_BYTES)
                stream.write(array("Q", digests))
            if self._writes % _WRITES_PER_SWEEP == 0:
                self._delete_oldest()
        self._writes += 1

    def _delete_oldest(self) -> None:
        stats, room = {file: file.stat() for file in self.folder.iterdir()}, _FOLDER_BYTES
        for file in sorted(stats, key=lambda file: -stats[file].st_mtime):
            room -= max(stats[file].st_size, _SMALLEST_BYTES)
            if room < 0:
                file.unlink(missing_ok=True)
