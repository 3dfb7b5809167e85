"""Finds files of different names that are one JVM's: copies of a log, and two forms of jstat."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from pipeline.files.jstat_files import jstat_pairs
from pipeline.files.signature import TIME, SignatureFinder
from pipeline.files.source import LogFile, lines_of

MAX_COMPARED = 4  # of the files that begin alike, with each file


def files_of_one_jvm(files: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    stored = [file for file in files if not file.is_pipe]
    yield from _copies(stored)
    yield from jstat_pairs(stored)


def _copies(stored: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    by_line: dict[str | None, list[LogFile]] = defaultdict(list)
    for file in stored:
        by_line[SignatureFinder(lines_of(file)).line].append(file)
    for file in stored:
        for line in by_line.keys() & lines_of(file):
            # Two JVMs may begin alike, but only a copy also ends with lines that the other has.
            for other in by_line[line][:MAX_COMPARED]:
                if other is not file and (_has_end_of(file, other) or _has_end_of(other, file)):
                    yield file, other


def _has_end_of(file: LogFile, other: LogFile) -> bool:
    """But for its very last line, which may be cut."""
    last = deque(filter(TIME.search, lines_of(other)), maxlen=3)
    return not set(list(last)[:-1] or last).difference(lines_of(file))
