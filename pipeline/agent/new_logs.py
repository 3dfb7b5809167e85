"""Finds the GC logs that appear while `ship` follows others, such as those of a restarted JVM."""

import glob
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.files.logs import has_gc_output
from pipeline.files.source import BLOCK_BYTES, Block, LogFile, paths_in
from pipeline.ingest.log_names import log_name, without_rotation

_LONGEST_LINE_BYTES = 4096


class _FileVersion(NamedTuple):
    inode: int
    size: int
    modified: int


class NewLogs:
    """Looks in the folders and at the patterns that were given, and beside the files.

    Beside a file, a new log counts if its name differs only in what %t and %p put there. One that
    was there before, and was not given, is another JVM's.
    """

    def __init__(self, given: Sequence[Path]) -> None:
        self._given = [path.absolute() for path in given]
        self._named = {log_of(path) for path in self._given}
        self._folders = {path.parent for path in self._given if path.is_file()}
        self._names = {(path.parent, log_name(path.name)) for path in self._given}
        self._numbered = {_without_digits(log) for log in self._named}
        self._others = set(map(log_of, self._neighbours())) - self._named
        self._seen = _versions(self._wanted())

    def find(self, followed: Container[str]) -> list[Path]:
        """The files of other logs that have gained GC output since the last call, oldest first."""
        before, self._seen = self._seen, _versions(self._wanted())
        logs: dict[str, list[Path]] = {}
        for path in sorted(self._seen, key=lambda path: self._seen[path].modified):
            if (log := log_of(path)) not in followed:
                logs.setdefault(log, []).append(path)
        return [
            path
            for files in logs.values()
            if any(self._has_gained(path, before.get(path)) for path in files)
            for path in filter(_is_plain, files)
        ]

    def passed_over(self) -> Iterator[Path]:
        """New files, each once, that differ from a given one in a number that may be a pid."""
        for path in self._neighbours():
            is_new = (log := log_of(path)) not in self._others and path not in self._seen
            if is_new and not self._is_successor(path) and _without_digits(log) in self._numbered:
                self._others.add(log)
                yield path

    def _has_gained(self, path: Path, before: _FileVersion | None) -> bool:
        now = self._seen[path]
        if now == before:
            return False
        start = 0
        if before and before.inode == now.inode and before.size < now.size:
            start = before.size
        blocks = _blocks_from(path, max(start - _LONGEST_LINE_BYTES, 0))
        return _is_plain(path) and has_gc_output(blocks, or_failure=log_of(path) in self._named)

    def _wanted(self) -> Iterator[Path]:
        yield from filter(self._is_successor, self._neighbours())
        for given in self._given:
            for path in matches(given):
                yield from paths_in(path) if path.is_dir() else [path]

    def _neighbours(self) -> Iterator[Path]:
        for folder in self._folders:
            with suppress(OSError):
                yield from folder.iterdir()

    def _is_successor(self, path: Path) -> bool:
        is_alike = (path.parent, log_name(path.name)) in self._names
        return is_alike and log_of(path) not in self._others


def log_of(path: Path) -> str:
    return without_rotation(str(path))


def is_pattern(path: Path) -> bool:
    """A shell hands one on if it matches nothing, and a service has no shell to expand it."""
    return bool(re.search(r"[*?[]", str(path))) and not path.exists()


def matches(path: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(path)))) if is_pattern(path) else [path]  # noqa: PTH207


def _without_digits(log: str) -> str:
    return re.sub(r"\d+", "", log)


def _versions(paths: Iterable[Path]) -> dict[Path, _FileVersion]:
    versions = {}
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                stat = path.stat()
                versions[path] = _FileVersion(stat.st_ino, stat.st_size, stat.st_mtime_ns)
    return versions


def _is_plain(path: Path) -> bool:
    """Neither packed nor a binary, such as a heap dump."""
    with suppress(UserError):
        return not LogFile(path).packed
    return False


def _blocks_from(path: Path, offset: int) -> Iterator[Block]:
    with suppress(OSError), path.open("rb") as file:
        file.seek(offset)
        for data in iter(partial(file.read, BLOCK_BYTES), b""):
            yield Block((data + file.readline(_LONGEST_LINE_BYTES)).decode(errors="replace") + "\n")
