"""Refuses a file in which the lines of several JVMs alternate, as in an export of a whole app.

Read as one JVM's, they would give the pauses of all in the time of one.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

from pipeline.errors import UserError
from pipeline.files.source import BLOCK_BYTES, Block, LogFile
from pipeline.parsers.figures import DATE, lazy, moment, number

# A line that each collection of a kind has once:
# GC(7) Pause Young (Normal) (G1 Evacuation Pause) 30M->11M(100M) 5.123ms
# GC(7) Garbage Collection (Warmup) 46M(72%)->14M(22%)
_COLLECTION = lazy(
    r"GC\((?P<id>\d{1,10})\) (?P<kind>Pause Young|Pause Init Mark|(?:Garbage|Minor) Collection)"
    r'[^\n"]{0,150}? (?:([\d.,]{1,20})ms|(\d{1,10})M\(\d{1,3}%\)-(?:\\u003e|\D{1,6})(\d{1,10})M)'
)
_HEADER = "] Using "
# JDK 8: 2026-01-31T12:00:02.549+0000: 2.549: [GC (Allocation Failure)
_STAMPS = lazy(rf"(?P<date>{DATE}): (?P<uptime>\d{{1,10}}[.,]\d{{3}}): \[GC ")

_SAMPLE_BLOCKS = 8  # one has too few of ZGC's collections
_SAMPLE_CHARS = _SAMPLE_BLOCKS * BLOCK_BYTES
_INTERVAL_CHARS = 32 * _SAMPLE_CHARS  # between samples, since another JVM may join later
_FIRST_IDS = 3  # by which the first collections of two runs may differ
_DISORDER_IDS = 50  # an export that is sorted by whole seconds mixes up neighbours
_START_SLACK_SECONDS = 0.25
_LEAST_FALLS = 4
_STEPS_PER_FALL = 20  # rotated files that were joined in the wrong order fall only once for each


def of_one_jvm(file: LogFile, blocks: Iterator[Block]) -> Iterator[Block]:
    """The first sample is checked before any of it is passed on, but a pipe can't wait for that."""
    held: list[Block] = []
    try:
        held += islice(blocks, 1 if file.is_pipe else _SAMPLE_BLOCKS)
    finally:  # those before the fault of a file that is cut short count too
        _check(file, held)
        yield from held
    sample = held if file.is_pipe else []
    chars = sum(len(block.text) for block in held)
    for block in blocks:
        if chars % _INTERVAL_CHARS < _SAMPLE_CHARS:
            sample.append(block)
        elif sample:
            _check(file, sample)
            sample = []
        chars += len(block.text)
        yield block
    _check(file, sample)


def _check(file: LogFile, sample: list[Block]) -> None:
    if has_several_jvms("\n".join(block.text for block in sample)):
        raise UserError(
            f"{file} has the lines of several JVMs in turn. "
            "Keep one JVM's lines in each file, as with grep on its pod or container."
        )


def has_several_jvms(text: str) -> bool:
    """Whether what only rises in one JVM's log keeps falling: a GC id, or the time of its start."""
    falls = _falls_of_ids(text) or _falls_of_starts(text)
    return sum(falls) >= max(_LEAST_FALLS, len(falls) / _STEPS_PER_FALL)


def _falls_of_ids(text: str) -> list[bool]:
    ids: dict[tuple[int, str], list[int]] = defaultdict(list)
    for run, part in enumerate(text.split(_HEADER)):
        # An export may have a line twice, in two columns or rows.
        for gc_id, kind, *_ in dict.fromkeys(_COLLECTION.findall(part)):
            ids[run, kind].append(int(gc_id))
    return [has_fallen for series in ids.values() for has_fallen in _falls_in(series)]


def _falls_in(ids: list[int]) -> Iterator[bool]:
    """To an id that another collection had, or far back. A fall to the lowest is a restart."""
    seen, first = set[int](), min(ids) + _FIRST_IDS
    for earlier, later in pairwise(ids):
        seen.add(earlier)
        yield first <= later <= earlier and (later in seen or later < earlier - _DISORDER_IDS)


def _falls_of_starts(text: str) -> list[bool]:
    """Only those that undo a rise, since a clock that is set moves the start one way."""
    stamps = dict.fromkeys(_STAMPS.findall(text)) if ": [GC " in text else ()
    starts = [at.timestamp() - number(uptime) for date, uptime in stamps if (at := moment(date))]
    falls, has_risen = [], False
    for earlier, later in pairwise(starts):
        is_step = abs(later - earlier) > _START_SLACK_SECONDS
        falls.append(is_step and has_risen and later < earlier)
        has_risen = later > earlier if is_step else has_risen
    return falls
