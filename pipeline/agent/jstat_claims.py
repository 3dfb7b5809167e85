"""Which JVM's jstat has each path. Rows do not say whose they are, so a worker would mix two."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import msgspec
from msgspec.structs import replace

from pipeline.agent.path_claims import LogPathClaims, PathClaim, real_path
from pipeline.files.jstat_files import may_be_of_one_jvm
from pipeline.files.jstat_rows import JstatExtent
from pipeline.files.source import LogFile
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels


class JstatFile(msgspec.Struct, frozen=True):
    extent: JstatExtent
    inode: int | None  # None in an archive, or in a claim whose path has had several files

    @classmethod
    def of(cls, file: LogFile, header: str = "") -> "JstatFile | None":
        with suppress(OSError):
            if extent := JstatExtent.of(file, header):
                return cls(extent, None if file.archive else file.path.stat().st_ino)
        return None

    @classmethod
    def joined(cls, run: Sequence["JstatFile"]) -> "JstatFile | None":
        """One JVM's files as one. Singly, an early one may seem to lead up to another JVM's."""
        if not run:
            return None
        first = min(run, key=lambda file: file.extent.first)
        last = max(run, key=lambda file: file.extent.last)
        rows = last.extent.rows if first is last else first.extent.rows + last.extent.rows
        return replace(last, extent=replace(last.extent, rows=rows))

    def has_replaced(self, other: "JstatFile") -> bool:
        return self.inode is not None and self.inode == other.inode


@dataclass
class JstatPathClaims:
    paths: LogPathClaims
    labels: Labels

    def other_holder(self, path: str, ours: JstatFile) -> JstatExtent | None:
        """Another JVM's. A file that has overwritten the path's only one can't be mixed with it."""
        if not (held := self._holder(path)) or ours.has_replaced(held):
            return None
        return None if may_be_of_one_jvm(ours.extent, held.extent) else held.extent

    def record(self, file: LogFile, ours: JstatFile, path: str, is_new: bool) -> None:
        """The latest file holds the path. One that is not new may be a copy, with a wrong time."""
        if (held := self._holder(path)) and not ours.has_replaced(held):
            if may_be_of_one_jvm(ours.extent, held.extent):
                is_latest = ours.extent.last > held.extent.last
            else:
                is_latest = is_new and ours.extent.modified >= held.extent.modified
            ours = replace(ours if is_latest else held, inode=None)
        claim = PathClaim(str(real_path(file.path)), path, msgspec.json.encode(ours).decode())
        self.paths.replace(self.labels, _key(path), claim)

    def _holder(self, path: str) -> JstatFile | None:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(
                self.paths.read(self.labels, _key(path)).note, type=JstatFile
            )
        return None


def _key(path: str) -> PurePath:
    return PurePath(without_rotation(path), "jstat")
