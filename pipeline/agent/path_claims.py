"""The path that each log was first shipped under. Under another, a worker would count it again."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path, PurePath
from typing import NamedTuple

from pipeline.agent.claims import ClaimsFolder, log_finder
from pipeline.files.source import LogFile
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels

# Workers forget a log after this time, and would count its lines again.
REMEMBERED_SECONDS = 30 * 86_400
_PIPE_PATH = re.compile(r"(?:/stdin|/dev/stdin|/dev/fd/\d+|/proc/self/fd/\d+)(?:-\d+)?")
_CLAIMS_PER_SWEEP = 1000


class PathClaim(NamedTuple):
    real: str = ""  # where the log lies, with no links
    path: str = ""  # that it is shipped under
    note: str = ""  # for jstat, rows of the latest file that went under that path


class LogPathClaims(ClaimsFolder):
    """A log is known by its real path, which has no links. Rotated files share their log's claim.

    A claim is a file that holds both paths, and is found by either. It lapses once it is unused
    and the log is gone.
    """

    _made = 0

    def claimed(self, labels: Labels, real: PurePath) -> str | None:
        """It takes no lock, so it also works in a folder that has become read-only."""
        return self.read(labels, real).path or None

    def claim(self, labels: Labels, real: PurePath, wanted: PurePath, anew: bool = False) -> str:
        """The path for this log's lines: the one that it had, or else `wanted`.

        No two logs get one path, or a worker would mix their rows of jstat. With `anew`, another
        JVM has taken the log's place, so it gets a path that has never been used.
        """
        path = os.path.normpath(wanted)
        with suppress(OSError), self._locked():
            former = None if anew else self.claimed(labels, real)
            path = former or self._free_path(labels, real, path, anew)
            self._write(labels, real, PathClaim(str(real), path))
            self._write_once(labels, PurePath(path), PathClaim(str(real), path))
        return self.claimed(labels, real) or path

    def record(self, labels: Labels, content: PurePath, path: str) -> None:
        """Unlike logs, many contents may have one path. An earlier claim stands."""
        with suppress(OSError), self._locked():
            self._write_once(labels, content, PathClaim(str(content), path))

    def replace(self, labels: Labels, key: PurePath, claim: PathClaim) -> None:
        with suppress(OSError), self._locked():
            self._write(labels, key, claim)

    def read(self, labels: Labels, key: PurePath) -> PathClaim:
        with suppress(OSError):
            return _claim_in(self._file(labels, key))
        return PathClaim()

    def recorded_files(self, labels: Labels) -> Iterator[LogFile]:
        """Those that still lie where a log with these labels was shipped from, the latest first."""
        used: dict[Path, float] = {}
        for file in self.folder.glob("*.path"):
            with suppress(OSError):
                if file == self._file(labels, log := Path(_claim_in(file).real)):
                    used[log] = file.stat().st_mtime
        files_of, seen = log_finder(without_rotation), set[Path]()
        for log in sorted(used, key=used.__getitem__, reverse=True):
            with suppress(OSError):
                if seen.isdisjoint(paths := files_of(log)):  # a log may have several claims
                    seen.update(paths)
                    for path in filter(Path.is_file, paths):
                        yield LogFile(path, path.stat().st_size, named=False)

    def _free_path(self, labels: Labels, real: PurePath, wanted: str, anew: bool) -> str:
        """To a worker, gc-pid2.log is another log of the JVM that is called gc.log."""
        log, own = PurePath(without_rotation(wanted)), without_rotation(str(real))

        def is_free(path: str) -> bool:
            owner = self.read(labels, PurePath(path)).real
            return not owner or (not anew and without_rotation(str(real_path(Path(owner)))) == own)

        numbered = (str(log.with_stem(f"{log.stem}-pid{n}")) for n in count(2))
        return next(filter(is_free, chain([wanted], numbered)))

    def _write_once(self, labels: Labels, key: PurePath, claim: PathClaim) -> None:
        self._write(labels, key, held if (held := self.read(labels, key)).path else claim)

    def _write(self, labels: Labels, key: PurePath, claim: PathClaim) -> None:
        file, held = self._file(labels, key), self.read(labels, key)
        if (held.path, held.note) == (claim.path, claim.note):
            file.touch()
            return
        # A full disk must not leave half a path.
        (draft := self.folder / "draft").write_bytes(os.fsencode("\0".join(filter(None, claim))))
        draft.replace(file)
        if self._made % _CLAIMS_PER_SWEEP == 0:
            self._delete_lapsed()
        self._made += 1

    def _file(self, labels: Labels, real: PurePath) -> Path:
        return self.folder / f"{self._key(labels, without_rotation(str(real)))}.path"

    def _delete_lapsed(self) -> None:
        files_of = log_finder(without_rotation)
        for file in self.folder.glob("*.path"):
            with suppress(OSError):
                is_unused = time.time() - file.stat().st_mtime > REMEMBERED_SECONDS
                if is_unused and not files_of(Path(_claim_in(file).real)):
                    file.unlink()


def path_in(log: str, file: PurePath) -> str:
    """What a file is shipped as, if its log goes under that path. A rotated one keeps its name."""
    is_own = without_rotation(os.path.normpath(file)) == without_rotation(log)
    return str(file) if is_own else log


def is_pipe_path(path: str) -> bool:
    """Such a path goes to one JVM after another, as their pipes come and go."""
    return bool(_PIPE_PATH.fullmatch(path))


def real_path(path: Path) -> Path:
    """Unlike Path.resolve, it does not raise at a loop of links."""
    return Path(os.path.realpath(path))


def _claim_in(file: Path) -> PathClaim:
    fields = os.fsdecode(file.read_bytes()).split("\0")
    is_sound = len(fields) in (2, 3) and fields[1].startswith("/")
    return PathClaim(*fields) if is_sound else PathClaim()
