"""The path that a file's content was shipped under, so that it is known again in another place."""

import math
import time
from dataclasses import dataclass, field
from pathlib import PurePath

from pipeline.agent.file_identity import file_identity
from pipeline.agent.filebeat import FileLine
from pipeline.agent.line_hashes import LineHashFolder, LineHashWriter
from pipeline.agent.path_claims import LogPathClaims, PathClaim
from pipeline.files.signature import SignatureFinder, SignatureLines
from pipeline.ingest.log_names import without_rotation
from pipeline.model.labels import Labels

_MOST_FILES = 4096
_RENEWAL_SECONDS = 86_400  # a claim that is not used lapses


@dataclass
class _SentFile:
    hashes: LineHashWriter
    opening: SignatureLines = field(default_factory=SignatureLines)
    claimed_at: float = -math.inf


class ContentClaims:
    """A file is known by its first pause while it stays in place, and by its signature anywhere.

    One that was shipped before it had a signature is known by its inode and its first event.
    """

    def __init__(self, paths: LogPathClaims) -> None:
        self._paths = paths
        self.hashes = LineHashFolder(paths.folder.with_name("lines"), paths.brokers, paths.topic)
        self._files: dict[tuple[Labels, str, str], _SentFile] = {}  # the least recent first

    def of_signature(self, labels: Labels, signature: str) -> str | None:
        return self._paths.claimed(labels, _anywhere(signature))

    def claimed(self, labels: Labels, real: PurePath, found: SignatureFinder) -> str | None:
        here = found.first and self._paths.claimed(labels, _in_place(real, found.first))
        anywhere = found.signature and self.of_signature(labels, found.signature)
        return here or anywhere or self._before_move(labels, real, found)

    def claim(self, labels: Labels, real: PurePath, found: SignatureFinder, path: str) -> None:
        if found.signature:
            self._paths.record(labels, _anywhere(found.signature), path)
        elif identity := file_identity(real):
            self._paths.replace(labels, key := _anywhere(identity), PathClaim(str(key), path))

    def claim_in_place(
        self, labels: Labels, real: PurePath, found: SignatureFinder, path: str
    ) -> None:
        """For a file that goes under another path than its own, and may have no signature yet."""
        if found.first:
            self._paths.record(labels, _in_place(real, found.first), path)

    def note_sent(self, labels: Labels, path: str, line: FileLine) -> None:
        """A followed file has no pause when it is opened, so the claim comes from what is sent."""
        file, texts = self._file_of(labels, line), list(filter(None, line.text.split("\n")))
        found, earliest = file.opening.whole, file.opening.whole.earliest
        file.opening.read(texts)
        if found.earliest and not (earliest or found.signature):
            self._paths.record(labels, _in_place(PurePath(path), found.earliest), path)
        if found.signature and time.monotonic() - file.claimed_at > _RENEWAL_SECONDS:
            self._paths.record(labels, _anywhere(found.signature), path)
            file.claimed_at = time.monotonic()
        file.hashes.add(texts, file.opening)

    def _file_of(self, labels: Labels, line: FileLine) -> _SentFile:
        file = self._files.pop(key := (labels, line.path, line.fingerprint), None)
        if not file or line.offset == 0:  # all logs of one JDK 8 build have one fingerprint
            file = _SentFile(LineHashWriter(self.hashes, labels))
        self._files[key] = file
        if len(self._files) > _MOST_FILES:
            del self._files[next(iter(self._files))]
        return file

    def _before_move(self, labels: Labels, real: PurePath, found: SignatureFinder) -> str | None:
        """The first event shows that no other JVM has overwritten the file since."""
        if not (found.earliest and (identity := file_identity(real))):
            return None
        path = self._paths.claimed(labels, _anywhere(identity))
        return path and self._paths.claimed(labels, _in_place(PurePath(path), found.earliest))


def _in_place(real: PurePath, pause: str) -> PurePath:
    """It stays the same when the file is rotated."""
    return PurePath(without_rotation(str(real)), pause)


def _anywhere(signature: str) -> PurePath:
    return PurePath("/", signature)
