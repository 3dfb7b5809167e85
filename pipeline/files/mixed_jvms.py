"""Refuses a file in which the lines of several JVMs alternate, as in an export of a whole app.

Read as one JVM's, they would give the pauses of all in the time of one.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from pipeline.errors import UserError
from pipeline.files.source import BLOCK_BYTES, Block, LogFile
from pipeline.ingest.mixed_jvms import FallCounter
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
    # An export may have a line twice, in two columns or rows.
    runs = [
        [int(gc_id) for gc_id, *_ in dict.fromkeys(_COLLECTION.findall(run))]
        for run in text.split(_HEADER)
    ]
    if any(len(ids) > 1 for ids in runs):  # and it may have its newest line first
        return _keep_falling(runs) or _keep_falling(map(reversed, runs))
    counter = FallCounter()
    for date, uptime in dict.fromkeys(_STAMPS.findall(text)) if ": [GC " in text else ():
        if at := moment(date):
            counter.see_start(at.timestamp() - number(uptime))
    return counter.is_mixed


def _keep_falling(runs: Iterable[Iterable[int]]) -> bool:
    counter = FallCounter()
    for ids in runs:
        counter.see_header()
        for gc_id in ids:
            counter.see_id(gc_id)
    return counter.is_mixed
