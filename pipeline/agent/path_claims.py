"""The path that each log was first shipped under. Under another, a worker would count it again."""

import os
import time
from contextlib import suppress
from pathlib import Path, PurePath

from pipeline.agent.claims import Claims, has_files
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels

# Workers forget a log after this time, and would count its lines again.
REMEMBERED_SECONDS = 30 * 86_400
_CLAIMS_PER_SWEEP = 1000


class LogPathClaims(Claims):
    """A log is known by its real path, which has no links. Rotated files share their log's claim.

    A claim is a file that holds both paths. It lapses once it is unused and the log is gone.
    """

    _made = 0

    def claimed(self, labels: Labels, real: PurePath) -> str | None:
        with suppress(OSError), self._locked():
            return _paths_in(self._file(labels, real))[1] or None
        return None

    def claim(self, labels: Labels, real: PurePath, wanted: PurePath) -> str:
        """The path for this log's lines: `wanted`, unless it has been shipped under another."""
        file, path = self._file(labels, real), os.path.normpath(wanted)
        with suppress(OSError), self._locked():
            if file.exists() and (claimed := _paths_in(file)[1]):
                path = claimed
                file.touch()
            else:
                file.write_bytes(os.fsencode(f"{real}\0{path}"))
                if self._made % _CLAIMS_PER_SWEEP == 0:
                    self._delete_lapsed()
                self._made += 1
        return path

    def _file(self, labels: Labels, real: PurePath) -> Path:
        return self.folder / f"{self._key(labels, without_rotation(str(real)))}.path"

    def _delete_lapsed(self) -> None:
        for file in self.folder.glob("*.path"):
            with suppress(OSError):
                is_unused = time.time() - file.stat().st_mtime > REMEMBERED_SECONDS
                if is_unused and not has_files(Path(_paths_in(file)[0]), without_rotation):
                    file.unlink()


def path_in(log: str, file: PurePath) -> str:
    """What a file is shipped as, if its log goes under that path. A rotated one keeps its name."""
    is_own = without_rotation(os.path.normpath(file)) == without_rotation(log)
    return str(file) if is_own else log


def _paths_in(file: Path) -> tuple[str, str]:
    real, _, shipped = os.fsdecode(file.read_bytes()).partition("\0")
    return real, shipped
