"""Which files are one log, and in what order."""

import io
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import UserError
from pipeline.gclog.reader import LogReader
from pipeline.runs.opening import Opening, opening
from pipeline.shippers.envelope import MAX_MESSAGE_BYTES
from pipeline.shippers.naming import without_rotation

STDIN = Path("-")
BLOCK_CHARS = 1 << 18
OPENING_BLOCKS = 8


@dataclass(frozen=True)
class LogFile:
    path: Path

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if self.path == STDIN:
            yield sys.stdin.buffer
            return
        try:
            with self.path.open("rb") as stream:
                yield stream
        except OSError as error:
            raise UserError(f"Can't read {self.path}: {error.strerror}.") from None

    def blocks(self) -> Iterator[list[str]]:
        """The file's lines, many at a time. A line over the limit is cut, as shippers do."""
        with self.open() as stream:
            text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
            unfinished = ""
            while block := text.read(BLOCK_CHARS):
                *lines, unfinished = (unfinished + block).split("\n")
                unfinished = unfinished[:MAX_MESSAGE_BYTES]
                yield lines
            if unfinished:
                yield [unfinished]

    def opening(self) -> Opening:
        return opening(line for lines in islice(self.blocks(), OPENING_BLOCKS) for line in lines)


def group_logs(paths: Sequence[Path]) -> list[list[LogFile]]:
    """One list for each log: its rotated files, oldest first."""
    logs: dict[str, dict[Path, LogFile]] = defaultdict(dict)
    for path in paths:
        with LogFile(path).open():
            logs[without_rotation(str(path.absolute()))].setdefault(path.resolve(), LogFile(path))
    return [
        sorted(files.values(), key=LogFile.opening) if len(files) > 1 else list(files.values())
        for files in logs.values()
    ]


def require_gc_content(logs: Sequence[Sequence[LogFile]]) -> None:
    for files in logs:
        if not any(file.path == STDIN or _has_gc_content(file) for file in files):
            raise no_gc_content(files)


def no_gc_content(files: Sequence[LogFile]) -> UserError:
    name = "Standard input" if files[0].path == STDIN else files[0].path
    return UserError(
        f"{name} holds no GC log. Start the JVM with -Xlog:gc*:file=gc.log:time,uptime,level,tags"
        " (JDK 8: -Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps)."
    )


def _has_gc_content(file: LogFile) -> bool:
    reader = LogReader()
    for lines in file.blocks():
        reader.read(lines)
        if reader.recognised:
            return True
    return False
