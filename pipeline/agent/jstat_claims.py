"""Which JVM's jstat has each path. Rows do not say whose they are, so a worker would mix two."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import msgspec

from pipeline.agent.path_claims import Claim, LogPathClaims, real_path
from pipeline.files.same_jvm import Row, last_row, may_be_one_jvm
from pipeline.files.source import LogFile
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels


class JstatFile(msgspec.Struct, frozen=True):
    row: Row
    inode: int | None  # None in a claim whose path has had several files

    @classmethod
    def of(cls, file: LogFile) -> "JstatFile | None":
        with suppress(OSError):
            if row := last_row(file):
                return cls(row, file.path.stat().st_ino)
        return None


@dataclass
class JstatClaims:
    paths: LogPathClaims
    labels: Labels

    def fits(self, ours: JstatFile | None, path: str) -> bool:
        """With the inode of the path's only file, it has replaced that, so nothing can be mixed."""
        held = self._holder(path)
        return not (ours and held) or ours.inode == held.inode or may_be_one_jvm(ours.row, held.row)

    def record(self, file: LogFile, path: str) -> None:
        if ours := JstatFile.of(file):
            if (held := self._holder(path)) and held.inode != ours.inode:
                # A copy's time is wrong, so a row that does not fit is not kept.
                ours = JstatFile(ours.row if self.fits(ours, path) else held.row, None)
            claim = Claim(str(real_path(file.path)), path, msgspec.json.encode(ours).decode())
            self.paths.replace(self.labels, _key(path), claim)

    def _holder(self, path: str) -> JstatFile | None:
        with suppress(msgspec.DecodeError):
            note = self.paths.read(self.labels, _key(path)).note
            return msgspec.json.decode(note, type=JstatFile)
        return None


def _key(path: str) -> PurePath:
    return PurePath(without_rotation(path), "jstat")
