"""Which JVM's jstat has each path. Rows do not say whose they are, so a worker would mix two."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import msgspec
from msgspec.structs import replace

from pipeline.agent.path_claims import LogPathClaims, PathClaim, real_path
from pipeline.files.jstat_files import COPYING_SECONDS, Row, last_row
from pipeline.files.source import LogFile
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels


class LastJstatRow(msgspec.Struct, frozen=True):
    """Of one file. With that file's time, it shows when the JVM started."""

    row: Row
    modified: float
    inode: int | None  # None in an archive, or in a claim whose path has had several files

    @classmethod
    def of(cls, file: LogFile) -> "LastJstatRow | None":
        with suppress(OSError):
            if row := last_row(file):
                return cls(row, file.modified, None if file.archive else file.path.stat().st_ino)
        return None

    def has_replaced(self, other: "LastJstatRow") -> bool:
        return self.inode is not None and self.inode == other.inode

    def may_be_of_one_jvm(self, other: "LastJstatRow") -> bool:
        earlier, later = sorted((self, other), key=lambda file: file.modified)
        growth = {name: later.row[name] - earlier.row[name] for name in self.row.keys() & other.row}
        waited = later.modified - earlier.modified
        start_alike = abs(growth.get("Timestamp", waited) - waited) <= COPYING_SECONDS
        return start_alike and min(growth.values(), default=0) >= 0


@dataclass
class JstatPathClaims:
    paths: LogPathClaims
    labels: Labels

    def other_holder(self, path: str, file: LogFile) -> LastJstatRow | None:
        """Another JVM's. A file that has overwritten the path's only one can't be mixed with it."""
        if not ((held := self._holder(path)) and (ours := LastJstatRow.of(file))):
            return None
        return None if ours.has_replaced(held) or ours.may_be_of_one_jvm(held) else held

    def record(self, file: LogFile, path: str, is_new: bool) -> None:
        """The latest file holds the path. One that is not new may be a copy, with a wrong time."""
        if not (ours := LastJstatRow.of(file)):
            return
        if (held := self._holder(path)) and not ours.has_replaced(held):
            is_latest = ours.modified >= held.modified and (is_new or ours.may_be_of_one_jvm(held))
            ours = replace(ours if is_latest else held, inode=None)
        claim = PathClaim(str(real_path(file.path)), path, msgspec.json.encode(ours).decode())
        self.paths.replace(self.labels, _key(path), claim)

    def _holder(self, path: str) -> LastJstatRow | None:
        with suppress(msgspec.DecodeError):
            note = self.paths.read(self.labels, _key(path)).note
            return msgspec.json.decode(note, type=LastJstatRow)
        return None


def _key(path: str) -> PurePath:
    return PurePath(without_rotation(path), "jstat")
