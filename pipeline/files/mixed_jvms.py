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
    r'[^\n"]{0,150}? (?:[\d.,]{1,20}ms|\d{1,10}M\(\d{1,3}%\)-\S{1,6}?\d{1,10}M)'
)
_HEADER = "] Using "
# JDK 8: 2026-01-31T12:00:02.549+0000: 2.549: [GC (Allocation Failure)
_STAMPS = lazy(rf"(?P<date>{DATE}): (?P<uptime>\d{{1,10}}[.,]\d{{3}}): \[GC ")

_SAMPLE_BLOCKS = 8  # one has too few of ZGC's collections
_SAMPLE_CHARS = _SAMPLE_BLOCKS * BLOCK_BYTES
_CHARS_PER_SAMPLE = 32 * _SAMPLE_CHARS  # another JVM may join later
_FIRST_IDS = 3  # a run whose header is missing may begin with these
_START_SLACK_SECONDS = 0.25
_LEAST_FALLS = 4
_STEPS_PER_FALL = 20  # rotated files that were joined in the wrong order fall only once for each


def of_one_jvm(file: LogFile, blocks: Iterator[Block]) -> Iterator[Block]:
    """None, if a file's first blocks show several. Of a pipe, only one block can wait."""
    held: list[Block] = []
    try:
        held += islice(blocks, 1 if file.is_pipe else _SAMPLE_BLOCKS)
    finally:  # those before the fault of a file that is cut short count too
        _check(file, held)
        yield from held
    sample, chars = (held, 0) if file.is_pipe else ([], _SAMPLE_CHARS)
    for block in blocks:
        if chars % _CHARS_PER_SAMPLE < _SAMPLE_CHARS:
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
    seen = set[str]()  # an export may have a line twice
    for run, part in enumerate(text.split(_HEADER)):
        for found in _COLLECTION.finditer(part):
            if found[0] not in seen:
                seen.add(found[0])
                ids[run, found["kind"]].append(int(found["id"]))
    steps = (step for series in ids.values() for step in pairwise(series))
    return [_FIRST_IDS <= later <= earlier for earlier, later in steps]


def _falls_of_starts(text: str) -> list[bool]:
    stamps = dict.fromkeys(_STAMPS.findall(text)) if ": [GC " in text else ()
    starts = [at.timestamp() - number(uptime) for date, uptime in stamps if (at := moment(date))]
    return [later < earlier - _START_SLACK_SECONDS for earlier, later in pairwise(starts)]
