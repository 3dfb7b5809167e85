"""Finds the GC logs that appear while `ship` follows others, such as those of a restarted JVM."""

import glob
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from pipeline.agent.log_paths import log_of
from pipeline.errors import UserError
from pipeline.files.compression import without_nuls
from pipeline.files.gc_output import has_gc_output, is_gc_log
from pipeline.files.source import Block, LogFile, NotALogError, paths_in
from pipeline.ingest.log_names import log_name

# Of what a file has gained, only both ends are searched. An app's own log may grow by gigabytes.
_SEARCHED_BYTES = 1 << 20
_LOOK_BACK_BYTES = 4096  # for an event that began before


class _SizeAndMtime(NamedTuple):
    size: int
    modified: int


class LogScanner:
    """Looks in the folders and at the patterns that were given, and beside the files.

    Beside a file, a new log counts if its name differs only in what %t and %p put there. One that
    was there before, and was not given, is another JVM's.
    """

    def __init__(self, given: Sequence[Path]) -> None:
        self._given = [path.absolute() for path in given]
        files = [path for path in self._given if path.is_file()]
        self._folders = {path.parent for path in files}
        self._names = {(path.parent, log_name(path.name)) for path in files}
        self._beside: set[Path] = set()
        self._successors: set[Path] = set()
        self._others = set(map(log_of, self._neighbours())) - set(map(log_of, files))
        self._look_beside()
        self._seen = {stat.st_ino: _size_and_mtime(stat) for _, stat in _stats(self._wanted())}

    def find(self, followed: Container[str], say: Callable[[str], None]) -> list[LogFile]:
        """The files of other logs that have gained GC output since the last call."""
        strangers = self._look_beside()
        stats, before = dict(_stats(self._wanted())), self._seen
        self._seen = {stat.st_ino: _size_and_mtime(stat) for stat in stats.values()}
        gained = set()
        for path, stat in stats.items():
            was = before.get(stat.st_ino)  # so a file that was only renamed is not read again
            if was != _size_and_mtime(stat) and log_of(path) not in followed:
                file = LogFile(path, stat.st_size, named=path in self._successors)
                try:
                    if _has_gained_gc_output(file, was.size if was else 0):
                        gained.add(log_of(path))
                except UserError as error:
                    if not (was or isinstance(error, NotALogError)):
                        say(str(error))
        for path in self._passed_over(strangers.difference(stats)):
            say(f"{path} is new, and not sent. Give its folder, or a quoted pattern.")
        own = (path for path in stats if gained and log_of(path) in gained)
        return list(filter(_is_plain, (LogFile(path, stats[path].st_size, False) for path in own)))

    def _look_beside(self) -> set[Path]:
        """Notes the successors among the new files, and returns the rest of those."""
        before, self._beside = self._beside, set(self._neighbours())
        new = self._beside - before
        self._successors = (self._successors & self._beside) | set(filter(self._is_successor, new))
        return new - self._successors

    def _passed_over(self, new: Iterable[Path]) -> Iterator[Path]:
        """One file of each log that differs from a given one in a number that may be a pid."""
        for path in sorted(new):
            if (log := log_of(path)) not in self._others:
                self._others.add(log)
                name = _without_digits(log_name(path.name))
                if any(name == _without_digits(given) for _, given in self._names):
                    yield path

    def _wanted(self) -> Iterator[Path]:
        yield from sorted(self._successors)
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


def is_pattern(path: Path) -> bool:
    """A shell hands one on if it matches nothing, and a service has no shell to expand it."""
    return bool(re.search(r"[*?[]", str(path))) and not path.exists()


def matches(path: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(path)))) if is_pattern(path) else [path]  # noqa: PTH207


def _without_digits(log: str) -> str:
    return re.sub(r"\d+", "", log)


def _stats(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for path in paths:
        with suppress(OSError):
            if S_ISREG((stat := path.stat()).st_mode):
                yield path, stat


def _size_and_mtime(stat: os.stat_result) -> _SizeAndMtime:
    return _SizeAndMtime(stat.st_size, stat.st_mtime_ns)


def _has_gained_gc_output(file: LogFile, former_size: int) -> bool:
    """An event in what it has gained is a reason to judge the whole file."""
    start = max(former_size - _LOOK_BACK_BYTES, 0) if former_size < file.size else 0
    with file.open() as content:
        if content.is_packed or content.is_recording:
            return False
        content.stream.seek(start)
        data = content.stream.read(_SEARCHED_BYTES)
        content.stream.seek(max(start + len(data), file.size - _SEARCHED_BYTES))
        text = without_nuls(data + content.stream.read(_SEARCHED_BYTES)).decode(errors="replace")
    gained = Block("\n".join([*text.splitlines(), ""]))
    return has_gc_output([gained], file.named, least=1) and is_gc_log(file)


def _is_plain(file: LogFile) -> bool:
    with suppress(UserError):
        return not file.packed
    return False
