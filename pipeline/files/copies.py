"""Text that two files of a log share. It needs no clock to tell."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from pipeline.files.source import LogFile
from pipeline.files.text import lines_of

ANCHOR_LINES = 100  # more than a header, which two runs can have in common
MAX_TRIES = 8  # each reads the file again


def is_copy(file: LogFile, original: LogFile) -> bool:
    """Whether it is the original, or the beginning of it, even one that ends in mid-line."""
    if file.is_pipe or original.is_pipe:
        return False
    pairs = zip(lines_of(file), chain(lines_of(original), repeat(None)), strict=False)
    return all(theirs is not None and theirs.startswith(ours) for ours, theirs in pairs)


def shared_lines(earlier: LogFile, later: LogFile) -> int:
    """How many lines `later` begins with that `earlier` holds, as when one was copied in haste."""
    if earlier.is_pipe or later.is_pipe:
        return 0
    for start in islice(_places(list(islice(lines_of(later), ANCHOR_LINES)), earlier), MAX_TRIES):
        if count := _agreeing(islice(lines_of(earlier), start, None), lines_of(later)):
            return count
    return 0


def _places(anchor: list[str], file: LogFile) -> Iterator[int]:
    """Where the file has these lines, or ends within them."""
    sought, window, end = deque(anchor), deque[str](maxlen=len(anchor)), 0
    for end, line in enumerate(lines_of(file), 1):
        window.append(line)
        if window == sought:
            yield end - len(window)
    for skipped in range(len(window)):
        if _agreeing(islice(window, skipped, None), anchor):
            yield end - len(window) + skipped


def _agreeing(ours: Iterable[str], theirs: Iterable[str]) -> int:
    """The number of lines until either ends, perhaps in mid-line. 0 if they differ before that."""
    pairs, count = zip(ours, theirs, strict=False), 0
    for one, other in pairs:
        if one != other:
            is_cut = (other.startswith(one) or one.startswith(other)) and not next(pairs, None)
            return count if is_cut else 0
        count += 1
    return count
