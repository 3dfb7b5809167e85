"""Text that two files of a log share, as when one was copied in haste. It needs no clock."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, zip_longest
from typing import NamedTuple

from pipeline.files.source import LogFile
from pipeline.files.text import lines_of

ANCHOR_LINES = 100  # more than a header, which two runs can have in common
MAX_TRIES = 8  # each reads the file again


@dataclass
class Part:
    """The lines of a file that are read there, and in no other file."""

    file: LogFile
    first: int = 0
    end: int = sys.maxsize


class _Match(NamedTuple):
    """The copy's lines that are in the original. One that has lost its beginning is not."""

    first: int
    end: int
    goes_on: bool  # past the original's end


def is_copy(file: LogFile, original: LogFile) -> bool:
    """Whether it is the original, or the beginning of it."""
    if file.is_pipe or original.is_pipe:
        return False
    match = _match(lines_of(original), lines_of(file))
    return match is not None and not match.first and not match.goes_on


def parts_of(log: Sequence[LogFile]) -> list[Part]:
    """A file ends where a later one takes over, so a line that it holds in part is read whole."""
    parts = [Part(file) for file in log]
    furthest = parts[0]
    for part in parts[1:]:
        if found := _find(part.file, furthest.file):
            start, match = found
            if not match.goes_on:
                part.end = 0
                continue
            furthest.end, part.first = start + match.first, match.first
        furthest = part
    return parts


def _find(copy: LogFile, original: LogFile) -> tuple[int, _Match] | None:
    """The line of the original at which the copy begins."""
    if copy.is_pipe or original.is_pipe:
        return None
    anchor = list(islice(lines_of(copy), ANCHOR_LINES))
    # Lines that recur, as jstat's do for an idle JVM, agree by chance.
    telling = [anchor.count(line) == 1 for line in anchor]
    if not any(telling):
        return None
    starts = (
        start for start, (first, end, _) in _places(anchor, original) if any(telling[first:end])
    )
    for start in islice(starts, MAX_TRIES):
        if match := _match(islice(lines_of(original), start, None), lines_of(copy)):
            return start, match
    return None


def _places(anchor: list[str], file: LogFile) -> Iterator[tuple[int, _Match]]:
    """Where the file has these lines, or ends within them."""
    lines, opening = lines_of(file), anchor[0]
    window = deque(islice(lines, len(anchor)))
    for start in count():
        if not window:
            return
        if (window[0].endswith(opening) or len(window) == 1) and (match := _match(window, anchor)):
            yield start, match
        window.popleft()
        if (line := next(lines, None)) is not None:
            window.append(line)


def _match(original: Iterable[str], copy: Iterable[str]) -> _Match | None:
    """Until either ends. The copy may begin in mid-line, and either may end so."""
    whole, copied = iter(original), iter(copy)
    first = end = 0
    for one, other in zip_longest(whole, copied):
        if one is None or other is None:
            return _Match(first, end, goes_on=one is None)
        end += 1
        if one == other:
            continue
        if end == 1 and one.endswith(other):
            first = 1
        elif other.startswith(one) and next(whole, None) is None:
            return _Match(first, end, goes_on=True)
        elif one.startswith(other) and next(copied, None) is None:
            break
        else:
            return None
    return _Match(first, end, goes_on=False)
