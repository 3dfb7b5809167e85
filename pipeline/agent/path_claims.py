"""The path that each log was first shipped under. Under another, a worker would count it again."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from pipeline.agent.claims import ClaimsFolder
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels

# Workers forget a log after this time, and would count its lines again.
REMEMBERED_SECONDS = 30 * 86_400
_CLAIMS_PER_SWEEP = 1000


class LogPathClaims(ClaimsFolder):
    """A log is known by its real path, which has no links. Rotated files share their log's claim.

    A claim is a file that holds both paths. It lapses once it is unused and the log is gone.
    """

    _made = 0

    def claimed(self, labels: Labels, real: PurePath) -> str | None:
        """It takes no lock, so it also works in a folder that has become read-only."""
        with suppress(OSError):
            shipped = _paths_in(self._file(labels, real))[1]
            return shipped if shipped.startswith("/") else None  # else the file is damaged
        return None

    def claim(self, labels: Labels, real: PurePath, wanted: PurePath) -> str:
        """The path for this log's lines: `wanted`, unless it has been shipped under another."""
        file, path = self._file(labels, real), os.path.normpath(wanted)
        with suppress(OSError), self._locked():
            if self.claimed(labels, real):
                file.touch()
            else:
                # A full disk must not leave half a path.
                (draft := self.folder / "draft").write_bytes(os.fsencode(f"{real}\0{path}"))
                draft.replace(file)
                if self._made % _CLAIMS_PER_SWEEP == 0:
                    self._delete_lapsed()
                self._made += 1
        return self.claimed(labels, real) or path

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


def _logs_in(folder: Path) -> set[str]:
    return {without_rotation(file.name) for file in folder.iterdir()} if folder.is_dir() else set()


def _paths_in(file: Path) -> tuple[str, str]:
    paths = os.fsdecode(file.read_bytes()).split("\0")
    return (paths[0], paths[1]) if len(paths) == 2 else ("", "")
