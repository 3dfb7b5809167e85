"""The path that each log was first shipped under. Under another, a worker would count it again."""

import os
import time
from contextlib import suppress
from functools import cache
from itertools import chain, count
from pathlib import Path, PurePath

from pipeline.agent.claims import ClaimsFolder
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels

# Workers forget a log after this time, and would count its lines again.
REMEMBERED_SECONDS = 30 * 86_400
_CLAIMS_PER_SWEEP = 1000


class LogPathClaims(ClaimsFolder):
    """A log is known by its real path, which has no links. Rotated files share their log's claim.

    A claim is a file that holds both paths, and is found by either. It lapses once it is unused
    and the log is gone.
    """

    _made = 0

    def claimed(self, labels: Labels, real: PurePath) -> str | None:
        """It takes no lock, so it also works in a folder that has become read-only."""
        return self._read(labels, real)[1] or None

    def claim(self, labels: Labels, real: PurePath, wanted: PurePath) -> str:
        """The path for this log's lines: `wanted`, unless it has been shipped under another.

        No two logs get one path, or a worker would mix their rows of jstat.
        """
        path = os.path.normpath(wanted)
        with suppress(OSError), self._locked():
            path = self.claimed(labels, real) or self._free_path(labels, real, path)
            for key in dict.fromkeys((real, PurePath(path))):
                self._write(labels, key, real, path)
        return self.claimed(labels, real) or path

    def record(self, labels: Labels, content: PurePath, path: str) -> None:
        """Unlike logs, many contents may have one path. An earlier claim stands."""
        with suppress(OSError), self._locked():
            self._write(labels, content, content, path)

    def _free_path(self, labels: Labels, real: PurePath, wanted: str) -> str:
        """To a worker, gc-pid2.log is another log of the JVM that is called gc.log."""
        log, own = PurePath(without_rotation(wanted)), without_rotation(str(real))

        def is_free(path: str) -> bool:
            owner = self._read(labels, PurePath(path))[0]
            return not owner or without_rotation(str(real_path(Path(owner)))) == own

        numbered = (str(log.with_stem(f"{log.stem}-pid{n}")) for n in count(2))
        return next(filter(is_free, chain([wanted], numbered)))

    def _read(self, labels: Labels, key: PurePath) -> tuple[str, str]:
        with suppress(OSError):
            return _paths_in(self._file(labels, key))
        return "", ""

    def _write(self, labels: Labels, key: PurePath, real: PurePath, path: str) -> None:
        file = self._file(labels, key)
        if self.claimed(labels, key):
            file.touch()
            return
        # A full disk must not leave half a path.
        (draft := self.folder / "draft").write_bytes(os.fsencode(f"{real}\0{path}"))
        draft.replace(file)
        if self._made % _CLAIMS_PER_SWEEP == 0:
            self._delete_lapsed()
        self._made += 1

    def _file(self, labels: Labels, real: PurePath) -> Path:
        return self.folder / f"{self._key(labels, without_rotation(str(real)))}.path"

    def _delete_lapsed(self) -> None:
        logs_in = cache(_logs_in)  # one folder may hold thousands
        for file in self.folder.glob("*.path"):
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > REMEMBERED_SECONDS:
                    log = Path(_paths_in(file)[0])
                    # A member of an archive, or a log's content, has a file in place of a folder.
                    place = next((part for part in log.parents if part.is_file()), log)
                    if without_rotation(place.name) not in logs_in(place.parent):
                        file.unlink()


def path_in(log: str, file: PurePath) -> str:
    """What a file is shipped as, if its log goes under that path. A rotated one keeps its name."""
    is_own = without_rotation(os.path.normpath(file)) == without_rotation(log)
    return str(file) if is_own else log


def real_path(path: Path) -> Path:
    """Unlike Path.resolve, it does not raise at a loop of links."""
    return Path(os.path.realpath(path))


def _logs_in(folder: Path) -> set[str]:
    return {without_rotation(file.name) for file in folder.iterdir()} if folder.is_dir() else set()


def _paths_in(file: Path) -> tuple[str, str]:
    paths = os.fsdecode(file.read_bytes()).split("\0")
    is_sound = len(paths) == 2 and paths[1].startswith("/")
    return (paths[0], paths[1]) if is_sound else ("", "")
