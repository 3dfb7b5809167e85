"""Text that two files of a log share, as when one was copied in haste. It needs no clock."""

import sys
from collections import defaultdict, deque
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
    """Which of the copy's lines are in the original."""

    first: int  # 1 if the copy begins in mid-line
    end: int
    goes_on: bool  # past the original's end


class _Joint(NamedTuple):
    copy: LogFile
    original: LogFile
    start: int  # the line of the original at which the copy begins
    match: _Match


def is_copy(file: LogFile, original: LogFile) -> bool:
    """Whether it is the original, or the beginning of it."""
    if file.is_pipe or original.is_pipe:
        return False
    match = _match(lines_of(original), lines_of(file))
    return match is not None and not match.first and not match.goes_on


def parts_of(log: Sequence[LogFile]) -> list[Part]:
    """A file ends where another takes over, so a line that it holds in part is read whole."""
    joints = {(joint.copy, joint.original): joint for joint in _joints(log)}
    left_out = {joint.copy for joint in joints.values() if not joint.match.goes_on}
    # An overlap of a few lines is looked for only between neighbours.
    furthest, *later = (file for file in log if file not in left_out)
    for file in later:
        if joint := joints.get((file, furthest)) or _find(file, furthest):
            if not joint.match.goes_on:
                left_out.add(file)
                continue
            joints[file, furthest] = joint
        furthest = file
    parts = {file: Part(file, end=0) if file in left_out else Part(file) for file in log}
    for copy, original, start, match in joints.values():
        if left_out.isdisjoint((copy, original)):
            parts[original].end = min(parts[original].end, start + match.first)
            parts[copy].first = match.first
    return list(parts.values())


def _joints(log: Sequence[LogFile]) -> Iterator[_Joint]:
    """Between any two files, since those without dates may sort anywhere."""
    files = [file for file in log if not file.is_pipe]
    if len(files) < 2:
        return
    # One telling line of each is looked for, lest every pair of files be compared.
    by_line: dict[str, list[LogFile]] = defaultdict(list)
    for file in files:
        if whole_lines := list(islice(lines_of(file), ANCHOR_LINES))[1:-1]:
            by_line[max(whole_lines[len(whole_lines) // 2 :], key=len)].append(file)
    for original in files:
        for line in by_line.keys() & lines_of(original):
            for file in by_line[line][:MAX_TRIES]:
                joint = None if file is original else _find(file, original)
                # At the very beginning, a header alone may be another run's.
                if joint and (joint.start or joint.match.first):
                    yield joint


def _find(copy: LogFile, original: LogFile) -> _Joint | None:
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
            return _Joint(copy, original, start, match)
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
