"""Following one log through its rotations, so that each line comes once and in order."""

import io
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path, PurePath

from pipeline.agent.filebeat import BLOCK_BYTES, FileLine, LineSplitter
from pipeline.errors import UserError
from pipeline.files.compression import ExpansionLimit, decompressed, reading
from pipeline.ingest.log_names import is_compressed, without_rotation

_SAMPLE_BYTES = 1024

# A file that was moved elsewhere or deleted may still be written to, above all if no other follows.
_LINGER_SECONDS, _LAST_FILE_SECONDS = 60, 3600

Listing = dict[int, Path]  # by inode


class Tail:
    """While it is open no other file can have its inode, whatever is renamed or deleted.

    Its first and latest bytes are remembered, to notice a rewrite and to recognise a copy.
    """

    def __init__(
        self, path: PurePath, opened: io.FileIO | None = None, fingerprint: str = ""
    ) -> None:
        self._file = opened or io.FileIO(path)
        self.inode = self.stat().st_ino
        self._splitter = LineSplitter(str(path), fingerprint)
        self._offset = 0
        self._first = self._latest = b""
        self._first_offset = 0
        self.written_at = 0.0  # as of the latest read

    def close(self) -> None:
        self._file.close()

    def stat(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def read(self) -> Iterator[FileLine]:
        """The lines finished since the last call, unless the file has been rewritten."""
        stat = self.stat()
        while self._offset < stat.st_size:
            block = self._bytes_at(self._offset, BLOCK_BYTES)
            if not block or self.rewritten():  # asked after reading, so the block can be trusted
                return
            self._remember(block)
            self.written_at = stat.st_mtime
            yield from self._splitter.feed(block)

    def read_rest_in(self, packed: "Tail") -> Iterator[FileLine]:
        """What truncation has taken from this file, if that is a compressed copy of it."""
        limit, start = ExpansionLimit(""), self._offset - len(self._latest)
        with suppress(UserError), reading(""), ExitStack() as stack:
            stream = decompressed(io.BufferedReader(packed._file), stack)
            while start > 0 and (passed := stream.read(min(start, BLOCK_BYTES))):
                start -= len(passed)
            if self._latest and stream.read(len(self._latest)) == self._latest:
                while block := stream.read(BLOCK_BYTES):
                    limit.check(block, packed.stat().st_size)
                    self._remember(block)
                    yield from self._splitter.feed(block)

    def finish(self) -> Iterator[FileLine]:
        return self._splitter.finish()

    def skip(self) -> None:
        """Pass over all that the file holds now."""
        start = max(0, self.stat().st_size - _SAMPLE_BYTES)
        self._latest = self._bytes_at(start, _SAMPLE_BYTES)
        self._offset = start + len(self._latest)

    def rewritten(self) -> bool:
        return not self.has_latest_of(self)

    def copies(self, original: "Tail") -> bool:
        """Whether this is the original's content so far, or the beginning of it."""
        # Of a file that we have not begun to read, what it begins with now.
        expected = original._first or original._bytes_at(0, _SAMPLE_BYTES)
        first = self._bytes_at(original._first_offset, len(expected))
        if not expected or not expected.startswith(first):
            return False
        return self.stat().st_size < original._offset or self.has_latest_of(original)

    def take_over(self, original: "Tail") -> None:
        """Go on in this copy from where the original was left, under its name."""
        self._splitter, self._offset = original._splitter, original._offset
        self._latest = original._latest
        if self.rewritten():  # we had read further than the copy goes
            self.skip()

    def has_latest_of(self, other: "Tail") -> bool:
        length = len(other._latest)
        return self._bytes_at(other._offset - length, length) == other._latest

    def _remember(self, block: bytes) -> None:
        written = block if self._first else block.lstrip(b"\0")
        self._first_offset += len(block) - len(written)
        self._first += written[: _SAMPLE_BYTES - len(self._first)]
        self._latest = (self._latest + block)[-_SAMPLE_BYTES:]
        self._offset += len(block)

    def _bytes_at(self, offset: int, length: int) -> bytes:
        return os.pread(self._file.fileno(), length, offset)


TailOpener = Callable[[Path], Tail | None]  # None leaves the file for the next poll


class Follower:
    """Holds every file of the log open, oldest first, and knows each by inode, not by name.

    A rename so changes nothing, and a new inode is a new file, unless it is a copy of the live
    one. A file that was truncated is a new file too, and its copy, if any, takes its place.
    """

    def __init__(self, paths: Sequence[Path], tail_of: TailOpener = Tail) -> None:
        """Begin with these files of one log, oldest first. They need not exist yet."""
        paths = [path.absolute() for path in paths]
        self._log = Path(without_rotation(str(paths[0])))
        self._open = partial(_open, tail_of)
        asked_for = self._open(paths)
        self._tails: list[Tail] = []
        for inode, path in self._list().items():
            unasked = inode not in {tail.inode for tail in asked_for}
            if unasked and (asked_for or not self._is_live(path)):
                self._tails += self._open_found([path])
        for tail in self._tails:
            tail.skip()
        self._tails += asked_for

    def close(self) -> None:
        for tail in self._tails:
            tail.close()

    @property
    def written_at(self) -> float:
        return max((tail.written_at for tail in self._tails), default=0.0)

    def poll(self) -> Iterator[FileLine]:
        """The lines finished since the last poll."""
        rewritten = [tail for tail in self._tails if tail.rewritten()]
        listing = self._list()
        intact = {tail.inode for tail in self._tails if tail not in rewritten}
        found = self._open_found([path for inode, path in listing.items() if inode not in intact])
        if self._list() != listing:  # caught in mid-rotation: the next poll sees it whole
            for tail in found:
                tail.close()
            return
        found.sort(key=lambda tail: self._age(tail, listing[tail.inode]))
        for tail in rewritten:
            yield from self._replace(tail, found, listing)
        self._adopt(found, listing)
        yield from self._read(listing)

    def _replace(self, rewritten: Tail, found: list[Tail], listing: Listing) -> Iterator[FileLine]:
        rotated = (tail for tail in found if not self._is_live(listing[tail.inode]))
        if copy := next((tail for tail in rotated if tail.copies(rewritten)), None):
            found.remove(copy)
            copy.take_over(rewritten)
            self._tails[self._tails.index(rewritten)] = copy
        else:
            for path in self._compressed_since(rewritten.written_at):
                for packed in self._open_found([path]):
                    with closing(packed), suppress(OSError):
                        yield from rewritten.read_rest_in(packed)
            yield from rewritten.finish()
            self._tails.remove(rewritten)
        rewritten.close()

    def _adopt(self, found: list[Tail], listing: Listing) -> None:
        """A copy of the live file is left alone until the truncation that follows it."""
        live = [tail for tail in (*self._tails, *found) if listing.get(tail.inode) == self._log]
        for tail in found:
            if tail not in live and any(tail.copies(original) for original in live):
                tail.close()
            else:
                self._tails.append(tail)
        self._tails.sort(key=lambda tail: tail in live)

    def _read(self, listing: Listing) -> Iterator[FileLine]:
        for tail in self._tails.copy():
            path = listing.get(tail.inode)
            gone = path is None and _abandoned(tail, is_last=tail is self._tails[-1])
            superseded = path != self._log and tail is not self._tails[-1]
            yield from tail.read()
            # A copy may end in mid-line. Sent so, that line would make the whole one a repeat.
            if gone or (superseded and not self._tails[-1].has_latest_of(tail)):
                yield from tail.finish()
            if gone:
                self._tails.remove(tail)
                tail.close()

    def _open_found(self, paths: Sequence[Path]) -> list[Tail]:
        """Only root may be able to read a rotated file, and that must not stop the live one."""
        tails = []
        for path in paths:
            with suppress(*() if self._is_live(path) else (PermissionError,)):
                tails += self._open([path])
        return tails

    def _list(self) -> Listing:
        files = self._files()
        return {stat.st_ino: path for path, stat in files if not is_compressed(path.name)}

    def _compressed_since(self, time: float) -> list[Path]:
        files = self._files()
        return [path for path, stat in files if is_compressed(path.name) and stat.st_mtime >= time]

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        log, stem = self._log.name, self._log.stem
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(self._log.parent) as entries,
        ):
            for entry in entries:
                belongs = entry.name.startswith(stem) and without_rotation(entry.name) == log
                if belongs and entry.is_file():
                    yield Path(entry.path), entry.stat()

    def _is_live(self, path: Path) -> bool:
        return path == self._log or path.suffix == ".current"

    def _age(self, tail: Tail, path: Path) -> tuple[int, bool, list[int]]:
        """Oldest first. Files written within one tick of the clock go by their names."""
        numbers = [int(digits) for digits in re.findall(r"\d+", path.name)]
        return tail.stat().st_mtime_ns, self._is_live(path), numbers


def _open(tail_of: TailOpener, paths: Sequence[Path]) -> list[Tail]:
    """An empty file is left for later: it can't yet be told from a copy, or put in order."""
    tails = []
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_size and (tail := tail_of(path)):
                tails.append(tail)
    return tails


def _abandoned(tail: Tail, is_last: bool) -> bool:
    stat = tail.stat()
    quiet = time.time() - stat.st_mtime
    return quiet > _LAST_FILE_SECONDS if is_last else not stat.st_nlink or quiet > _LINGER_SECONDS
