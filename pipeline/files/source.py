"""The files that a command was given, compressed or in a folder or archive, and their lines."""

import codecs
import io
import os
import re
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from pipeline.errors import UserError
from pipeline.files.archives import Archive, open_archive
from pipeline.files.binaries import HEAD_BYTES, JFR, binary_kind
from pipeline.files.compression import (
    MAX_FILES,
    MAX_UNPACKED_BYTES,
    ExpansionLimit,
    decompressed,
    reading,
    too_large,
    too_many_files,
    without_nuls,
)
from pipeline.ingest.envelopes.decoder import MAX_MESSAGE_BYTES
from pipeline.parsers.profiler.decoding import MARKER

if TYPE_CHECKING:
    from pipeline.files.recordings import RecordingFile

STDIN = Path("-")
BLOCK_BYTES = 64 * 1024  # so that a block's events stay in the processor's cache
MAX_REPORT_BYTES = 2 << 20  # the profiler cuts a stack at about half of this
# In a folder, the name must say so too, or every jar would be searched for logs.
_ARCHIVE_NAME = re.compile(r"\.(?:zip|tar(?:\.\w+)?|tgz|txz|tbz2?|tzst)$", re.IGNORECASE)


class NotALogError(UserError):
    """A fault in a file that the user named. In a folder or an archive, the file is skipped."""

    def __init__(self, file: "LogFile", kind: str) -> None:
        super().__init__(file, kind)  # from which pickle makes it again

    def __str__(self) -> str:
        file, kind = self.args
        advice = " Unpack it first." if kind.endswith("archive") else ""
        return f"{file} is {kind}, not a GC log.{advice}"


class Content(NamedTuple):
    stream: io.BufferedReader  # unpacked
    is_packed: bool
    position: Callable[[], int]  # how much of the file's `size` has been read
    is_recording: bool


@dataclass(frozen=True)
class LogFile:
    path: Path  # for a member of an archive, as if the archive were a folder
    size: int = 0  # as stored; 0 for a pipe
    named: bool = True  # by the user, rather than found in a folder or an archive
    archive: Path | None = None
    member: int | None = None  # its place in the archive
    fault: str | None = None  # of a folder or an archive that can't be read, or not to its end
    descriptor: int | None = None  # if it is open already; `path` then only names it
    later_dumps: tuple["LogFile", ...] = ()  # of the same JVM, if this is a JFR recording
    # Among the files of its log, it changes where another JVM's rows of jstat begin.
    jstat_series: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        """A file's name may be any bytes, and the output may not."""
        name = str(self.path).encode(errors="surrogateescape").decode(errors="backslashreplace")
        return "standard input" if self.path == STDIN else name

    def is_at(self, path: Path) -> bool:
        """Also under another name: through a link, or as standard input."""
        with suppress(OSError):
            source = self.archive or self.path
            read = os.fstat(sys.stdin.fileno()) if source == STDIN else source.stat()
            return path.is_file() and os.path.samestat(path.stat(), read)
        return False

    @property
    def packed(self) -> bool:
        """Not for a pipe, whose first bytes can be read only once."""
        with self.open() as content:
            return content.is_packed or content.is_recording

    @property
    def is_recording(self) -> bool:
        """Not for a pipe either."""
        with suppress(UserError), self.open() as content:
            return content.is_recording
        return False

    @property
    def is_pipe(self) -> bool:
        return self.path == STDIN or not (self.archive or self.path.is_file())

    @property
    def modified(self) -> float:
        if self.member is not None and self.archive and (archive := open_archive(self.archive)):
            return time.mktime((*archive.members.infolist()[self.member].date_time, 0, 0, -1))
        return 0.0 if self.is_pipe else self.path.stat().st_mtime

    @contextmanager
    def open(self) -> Iterator[Content]:
        if self.fault:
            raise UserError(self.fault)
        with reading(self), ExitStack() as stack:
            stored, position = self._open_stored(stack)
            stream = decompressed(stored, stack)
            kind = binary_kind(stream.peek(HEAD_BYTES))
            # One in a folder may lie beside the log of the same JVM, which would then count twice.
            if kind and not (kind == JFR and self.named):
                raise NotALogError(self, kind)
            is_packed = self.archive is not None or stream is not stored
            yield Content(stream, is_packed, position, is_recording=kind == JFR)

    def _open_stored(self, stack: ExitStack) -> tuple[io.BufferedReader, Callable[[], int]]:
        if self.member is not None and self.archive and (archive := open_archive(self.archive)):
            member = archive.members.infolist()[self.member]
            stream = cast(io.BufferedReader, stack.enter_context(archive.members.open(member)))
            return stream, lambda: self.size * stream.tell() // max(member.file_size, 1)
        # Not through sys.stdin's buffer: Python aborts at its exit if a thread is reading that.
        descriptor = sys.stdin.fileno() if self.path == STDIN else self.descriptor
        stream = stack.enter_context(
            self.path.open("rb") if descriptor is None else open(descriptor, "rb", closefd=False)  # noqa: SIM115
        )
        return stream, lambda: min(stream.tell(), self.size) if self.size else 0


def find_files(path: Path) -> list[LogFile]:
    if path == STDIN:
        if not sys.stdin:
            raise UserError("Can't read standard input: it is closed.")
        return [LogFile(path)]
    found: list[LogFile] = []
    with reading(path):
        for file in _walk(path) if path.is_dir() else _files_in(path, named=True):
            found.append(file)
            if len(found) > MAX_FILES:
                raise too_many_files(path)
    if not found:
        raise UserError(f"{path} holds no files.")
    return found if found[0].named else _named_if_recordings(found)


def _named_if_recordings(found: list[LogFile]) -> list[LogFile]:
    """With nothing else in their folder or archive, no log of the same JVM can be there."""
    written = (file for file in found if file.size or file.path.suffix != ".jfr")
    if all(replace(file, named=True).is_recording for file in written):
        return [replace(file, named=bool(file.size)) for file in found]
    return found


def paths_in(folder: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(filter(_is_searched, folders))
        paths = (Path(parent, name) for name in sorted(filter(_is_searched, names)))
        yield from filter(Path.is_file, paths)


def _walk(folder: Path) -> Iterator[LogFile]:
    errors: list[OSError] = []
    for path in paths_in(folder, errors.append):
        yield from _files_in(path, named=False)
    for error in errors:
        fault = f"Can't read {error.filename}: {error.strerror}."
        yield LogFile(Path(error.filename), named=False, fault=fault)


def _is_searched(name: str) -> bool:
    """Every volume has a lost+found, which only root can read."""
    return not name.startswith(".") and name != "lost+found"


def _files_in(path: Path, named: bool) -> list[LogFile]:
    """The members of an archive, or else the file itself."""
    size, claims_to_be_archive = path.stat().st_size, _ARCHIVE_NAME.search(path.name)
    try:
        if (named or claims_to_be_archive) and path.is_file():
            with reading(path):
                if archive := open_archive(path):
                    return _members(path, archive)
    except UserError as fault:
        if named and claims_to_be_archive:
            raise
        return [LogFile(path, size, named, fault=str(fault))]
    return [LogFile(path, size, named)]


def _members(path: Path, archive: Archive) -> list[LogFile]:
    members = archive.members.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise too_large(path)
    files = [LogFile(path, fault=archive.fault)] if archive.fault else []
    for number, member in enumerate(members):
        inner = path / member.filename.lstrip("/")
        if not (member.is_dir() or inner.name.startswith(".")):
            is_nested = _ARCHIVE_NAME.search(inner.name)
            fault = f"{inner} is an archive in an archive. Unpack it first." if is_nested else None
            files.append(LogFile(inner, member.compress_size, False, path, number, fault))
    return files


class Block(NamedTuple):
    text: str  # whole lines, each with its line end
    too_long: int = 0  # lines that were skipped
    stored_bytes: int = 0  # read so far, of the file's size

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


def byte_blocks(file: LogFile) -> Iterator[tuple[bytes, int]]:
    """Unpacked bytes as soon as there are any, and how much of the file's size has been read."""
    limit = ExpansionLimit(str(file))
    with file.open() as (stream, is_packed, position, is_recording):
        if is_recording:
            from pipeline.files.recordings import RecordingFile, lines_of_recording  # seldom needed

            first = RecordingFile(stream, str(file), file.size)
            for data in lines_of_recording(chain([first], recording_files(file.later_dumps))):
                yield data, position()
            return
        for data in iter(partial(stream.read1, BLOCK_BYTES), b""):
            if is_packed:
                limit.check(data, position() if file.size else None)
            yield data, position()


def recording_files(files: Iterable[LogFile]) -> Generator["RecordingFile", None, None]:
    """Each is open until the next is asked for."""
    from pipeline.files.recordings import RecordingFile

    for file in files:
        with file.open() as content:
            yield RecordingFile(content.stream, str(file), file.size)


def blocks(file: LogFile) -> Iterator[Block]:
    utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
    decoder = io.IncrementalNewlineDecoder(utf8, translate=True)
    unfinished = ""
    for data, position in byte_blocks(file):
        first, has_end, rest = decoder.decode(without_nuls(data)).partition("\n")
        unfinished += first[: MAX_REPORT_BYTES + 1 - len(unfinished)]
        if has_end:
            end = rest.rfind("\n") + 1
            yield _block(unfinished, rest[:end], position)
            unfinished = rest[end:]
        else:
            yield Block("", stored_bytes=position)
    if unfinished:
        yield _block(unfinished, "", file.size)


def lines_of(file: LogFile) -> Iterator[str]:
    """For a look at a file. Its faults are reported when it is read whole."""
    with suppress(UserError):
        for block in blocks(file):
            yield from block.lines()


def _block(first: str, rest: str, position: int) -> Block:
    """Only the first line, which began in an earlier block, can be too long."""
    too_long = len(first) > (MAX_REPORT_BYTES if MARKER in first else MAX_MESSAGE_BYTES)
    return Block(rest if too_long else f"{first}\n{rest}", too_long, position)
