"""A file's bytes become lines, and those become records in Filebeat's JSON, many in each."""

import hashlib
import os
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from pipeline.agent.name_claims import JvmNameClaims, has_files
from pipeline.agent.path_claims import path_in
from pipeline.ingest.envelopes.decoder import MAX_MESSAGE_BYTES, MAX_VERBATIM_LINES, VERBATIM
from pipeline.ingest.envelopes.fields import FIELDS
from pipeline.ingest.envelopes.identity import facts_of, origin_of
from pipeline.ingest.line import size_of
from pipeline.ingest.log_names import jvm_name, log_name, without_rotation
from pipeline.model.labels import MAX_LABEL_CHARS, Labels

BLOCK_BYTES = 64 * 1024

_MAX_VALUE_BYTES = 900_000  # Kafka takes 1 MB
_MAX_JOINED_BYTES = 32 * 1024
_encode = msgspec.json.Encoder().encode


class FileLine(Struct, frozen=True, gc=False):
    path: str
    fingerprint: str
    offset: int
    text: str
    truncated: bool
    line_count: int = 1  # more once it has been `joined` with those after it


class LineSplitter:
    """Ends a line at LF or CR, skips empty lines and cuts long ones.

    So CRLF is one line end, wherever a block ends. The NULs of UTF-16 stay within a line, as
    offsets count them. The file's fingerprint is that of its first line, unless one is given.
    """

    def __init__(self, path: str, fingerprint: str = "") -> None:
        self._path = path
        self._fingerprint = fingerprint
        self._start = 0  # of the unfinished line
        self._length = 0  # of the same, with whatever was cut
        self._kept = b""

    def feed(self, block: bytes) -> Iterator[FileLine]:
        *endings, beginning = block.replace(b"\r", b"\n").split(b"\n")
        for ending in endings:
            self._append(ending)
            yield from self.finish()
            self._start += 1
        self._append(beginning)

    def finish(self) -> Iterator[FileLine]:
        """Give up waiting for the unfinished line's end."""
        content, start, length = self._kept, self._start, self._length
        self._kept, self._start, self._length = b"", start + length, 0
        if content:
            self._fingerprint = self._fingerprint or hashlib.sha256(content).hexdigest()
            text = content.decode(errors="replace")
            yield FileLine(self._path, self._fingerprint, start, text, length > len(content))

    def _append(self, piece: bytes) -> None:
        if not self._length:
            # A JVM whose log was truncated may write on at its old offset, after a hole of NULs.
            written = piece.lstrip(b"\0")
            self._start += len(piece) - len(written)
            piece = written
        self._kept += piece[: MAX_MESSAGE_BYTES - len(self._kept)]
        self._length += len(piece)


def joined(lines: Iterable[FileLine]) -> Iterator[FileLine]:
    """Lines that follow each other in a file become one, as a record costs more than a line."""
    group: list[FileLine] = []
    try:
        for line in lines:
            if group and not _goes_on(group, line):
                yield _as_one(group)
                group = []
            group.append(line)
    except OSError:  # what was read before it is not read again
        if group:
            yield _as_one(group)
        raise
    if group:
        yield _as_one(group)


def _goes_on(group: Sequence[FileLine], line: FileLine) -> bool:
    """A byte that is not UTF-8 grows when it is decoded, so no offset can be counted past it."""
    first, last = group[0], group[-1]
    return (
        (line.path, line.fingerprint) == (first.path, first.fingerprint)
        and not line.truncated
        and len(group) < MAX_VERBATIM_LINES
        and 0 <= last.offset < line.offset - size_of(last.text)
        and line.offset - first.offset + size_of(line.text) <= _MAX_JOINED_BYTES
    )


def _as_one(group: Sequence[FileLine]) -> FileLine:
    """Each byte between two lines becomes an LF, so that a worker finds every line's offset."""
    texts = [a.text + "\n" * (b.offset - a.offset - size_of(a.text)) for a, b in pairwise(group)]
    return replace(group[0], text="".join([*texts, group[-1].text]), line_count=len(group))


@dataclass(frozen=True)
class FilebeatFields:
    host: str | None = None  # this machine, if None
    app: str | None = None
    role: str | None = None
    env: str | None = None
    cpus: float | None = None
    variant: str | None = None
    jvm_flags: str | None = None
    is_default: bool | None = None
    jvm: str | None = None
    app_version: str | None = None
    namespace: str | None = None  # of its pod, by which its alerts are routed

    def as_labels(self) -> Labels:
        return Labels(self.env, self.app, self.role, self.host or socket.gethostname(), self.jvm)


class Envelopes:
    def __init__(
        self,
        labels: FilebeatFields,
        short_names: bool = True,
        claims: JvmNameClaims | None = None,
        log: str | None = None,
    ) -> None:
        """Without `short_names`, the workers name a JVM by its log's path, as for Filebeat.

        With `log`, all lines go under that log's path.
        """
        given = asdict(labels).items()
        fields = {name: value for name, value in given if value is not None and name != "host"}
        self.given_labels, self._claims, self._log = labels.as_labels(), claims, log
        self._shared = {"host": {"name": self.given_labels.host}} | (
            {"fields": fields} if fields else {}
        )
        self._folders: dict[str, Path] = {}  # of the first log of each name
        self._moved: dict[Path, Path] = {}
        self._has_jstat = False
        self._name = cache(self._free_name) if short_names and not labels.jvm else lambda _: None

    def note_place(self, path: str, file: Path) -> None:
        """A log that was moved keeps its path, and takes its name along to its new folder."""
        log = Path(os.path.normpath(path))
        with suppress(OSError):
            if log_name(log.name) == log_name(file.name) and not has_files(log):
                self._moved[log] = Path(os.path.normpath(file))

    def path(self, line: FileLine) -> str:
        return _as_sent(line.path, self._log)

    def key(self, line: FileLine) -> bytes:
        return _key(self.given_labels.host, self.path(line))

    def value(self, line: FileLine, read_at: float) -> bytes:
        file: dict[str, object] = {"path": self.path(line), "fingerprint": line.fingerprint}
        self._has_jstat = self._has_jstat or " YGC " in line.text
        if self._has_jstat:  # a worker can't tell the order of those files
            file["in_order"] = True
        if name := self._name(line.path):
            file["jvm"] = name
        log = {"offset": line.offset, "file": file}
        if line.truncated:
            log["flags"] = ["truncated"]
        elif line.line_count > 1:
            log["flags"] = ["multiline", VERBATIM]
        timestamp = _timestamp(int(read_at * 1000))
        value = _encode({"@timestamp": timestamp, "message": line.text, "log": log, **self._shared})
        if len(value) > _MAX_VALUE_BYTES:  # JSON spells a control character in six bytes
            half = line.text[: len(line.text) // 2]
            return self.value(replace(line, text=half, truncated=True), read_at)
        return value

    def labels(self, line: FileLine) -> Labels | None:
        """Those that a worker gives this line."""
        origin = origin_of(facts_of(msgspec.json.decode(self.value(line, 0)), FIELDS), None)
        return origin.labels if origin else None

    def _free_name(self, path: str) -> str | None:
        """The shortest that no log in another folder has. None leaves it to the workers."""
        log, valid = Path(os.path.normpath(path)), Path(_as_sent(path))
        short = log_name(valid.name)
        # In a folder called `logs`, other JVMs are likely to have a log of that name.
        if log.parent.name.lower() not in ("log", "logs") and self._claim(short, log):
            return short
        if self._claim(jvm_name(str(valid), filter(None, astuple(self.given_labels))), log):
            return None
        return str(valid.parent / short)[-MAX_LABEL_CHARS:]

    def _claim(self, name: str, log: Path) -> bool:
        """What this command has given out stands, also if that log is deleted meanwhile."""
        labels, log = replace(self.given_labels, jvm=name), self._moved.get(log, log)
        if name not in self._folders and (not self._claims or self._claims.claim(labels, log)):
            self._folders[name] = log.parent
        return self._folders.get(name) == log.parent


@lru_cache
def _key(host: str, path: str) -> bytes:
    return f"{host}/{without_rotation(path)}".encode()


@lru_cache
def _as_sent(path: str, log: str | None = None) -> str:
    """One log has one path, from whichever folder it is named. JSON can't hold all bytes."""
    path = path_in(log, Path(path)) if log else path
    return os.path.normpath(path).encode(errors="surrogateescape").decode(errors="replace")


@lru_cache(maxsize=1)
def _timestamp(epoch_millis: int) -> str:
    time = datetime.fromtimestamp(epoch_millis / 1000, UTC)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
