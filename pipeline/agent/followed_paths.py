"""Chooses the path for each file that appears, or is written anew, while a log is followed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pipeline.agent.log_paths import LogFileScan, LogPaths, goes_on, name_of
from pipeline.files.jstat_rows import jstat_form
from pipeline.files.logs import Log, start_of
from pipeline.files.signature import SignatureFinder
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.session import FileStart

_HEAD_BYTES = 64 * 1024


class _LatestFile(NamedTuple):
    path: str
    start: FileStart
    modified: float


class FollowedPaths:
    """The rules are those of `LogPaths`, for a file that may not have its first pause yet."""

    def __init__(self, paths: LogPaths) -> None:
        self._paths = paths
        self._first: dict[Path, str] = {}
        self._originals: dict[str, LogFile] = {}
        self._forms: set[str] = set()
        self._latest: dict[str, _LatestFile] = {}
        self._of_version = lru_cache(lambda path, *_: self._look_at(path))

    def begin(self, logs: Sequence[Log]) -> None:
        """With logs that have not been followed so far. They are compared as a whole."""
        chosen = self._paths.choose(logs)
        self._first |= {file.path.absolute(): own.path for file, own in chosen.items() if file.size}
        self._originals |= {
            name_of(file): own.original
            for file, own in chosen.items()
            if name_of(own.original) != name_of(file)
        }
        # Two forms of jstat are restarted together, and their first rows are too few to compare.
        self._forms |= {
            name_of(file)
            for file, own in chosen.items()
            if name_of(file) in self._originals and jstat_form(file) != jstat_form(own.original)
        }

    def path_of(self, path: Path) -> str | None:
        """None until it shows. A follower asks at each poll about a copy, so it is cached."""
        stat = path.stat()
        return self._of_version(path, stat.st_ino, stat.st_size, stat.st_mtime_ns)

    def _look_at(self, path: Path) -> str | None:
        """Links are resolved anew for each file, as `current` may have moved on."""
        file = LogFile(path)
        chosen = self._first.pop(path, None)
        if _awaits_first_row(path):
            return None
        start, modified = start_of(file), file.modified
        if not chosen:
            shipped = self._paths.by_content(scanned := LogFileScan(file))
            chosen = shipped or self._for_new_content(scanned, start)
            self._paths.record(scanned, chosen, is_new=not shipped)
        # A follower opens old rotated files too.
        if not (latest := self._latest.get(name_of(file))) or modified >= latest.modified:
            self._latest[name_of(file)] = _LatestFile(chosen, start, modified)
        return chosen

    def _for_new_content(self, scanned: LogFileScan, start: FileStart) -> str:
        file = scanned.file
        if (latest := self._latest.get(name_of(file))) and goes_on(start, latest.start):
            return latest.path
        original = self._originals.get(name_of(file))
        if original and (name_of(file) in self._forms or _is_copy_again(file, original)):
            return self._paths.by_place(original, [scanned])
        return self._paths.by_place(file, [scanned])


def _awaits_first_row(path: Path) -> bool:
    """The header of jstat does not show whose file it is."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return b" YGC " in head and head.count(b"\n") < 2


def _is_copy_again(file: LogFile, original: LogFile) -> bool:
    """As when a JVM that writes both has restarted."""
    with suppress(OSError), file.path.open("rb") as ours, original.path.open("rb") as theirs:
        begins_alike = (head := ours.read(_HEAD_BYTES)) == theirs.read(len(head))
        # Two JVMs may have the same header, but then the older has a pause and the newer none.
        firsts = {SignatureFinder(lines_of(each)).first for each in (file, original)}
        return begins_alike and len(firsts) == 1
    return False
