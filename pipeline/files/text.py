"""A file's lines, many at a time."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, cast

from pipeline.errors import UserError
from pipeline.files.source import MAX_UNPACKED_BYTES, LogFile
from pipeline.profiler.decoding import MARKER
from pipeline.shippers.envelope import MAX_MESSAGE_BYTES

BLOCK_BYTES = 64 * 1024  # so that a block's events stay in the processor's cache
MAX_REPORT_BYTES = 2 << 20  # the profiler cuts a stack at about half of this
# GC logs pack to between a fifth and a fiftieth. Far beyond that is no log.
MAX_EXPANSION = 200
ANY_EXPANSION_BYTES = 16 << 20


class Block(NamedTuple):
    lines: list[str]
    too_long: int  # lines that were skipped
    stored_bytes: int  # read so far, of the file's size


def blocks(file: LogFile) -> Iterator[Block]:
    utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
    decoder = io.IncrementalNewlineDecoder(utf8, translate=True)
    unfinished, unpacked, kept = "", 0, 0
    with file.open_with_position() as (stream, position):
        for raw in iter(partial(cast(io.BufferedIOBase, stream).read1, BLOCK_BYTES), b""):
            # Copy-and-truncate leaves a run of NULs. No GC output has one.
            data = raw.replace(b"\0", b"")
            unpacked, kept = unpacked + len(raw), kept + len(data)
            if file.packed:
                _check_expansion(file, unpacked, kept, position())
            lines = decoder.decode(data).split("\n")
            lines[0] = unfinished + lines[0][: MAX_REPORT_BYTES + 1 - len(unfinished)]
            unfinished = lines.pop()
            yield _block(lines, position())
    if unfinished:
        yield _block([unfinished], file.size)


def lines_of(file: LogFile) -> Iterator[str]:
    """For a look at a file. Whoever reads it in earnest will report its faults."""
    with suppress(UserError):
        for block in blocks(file):
            yield from block.lines


def _block(lines: list[str], position: int) -> Block:
    """Only a line that began in an earlier block can be too long."""
    first = lines[0] if lines else ""
    too_long = len(first) > (MAX_REPORT_BYTES if MARKER in first else MAX_MESSAGE_BYTES)
    return Block(lines[1:] if too_long else lines, too_long, position)


def _check_expansion(file: LogFile, unpacked: int, text: int, stored: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise UserError(f"{file} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit.")
    if text > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * stored):
        raise UserError(
            f"{file} unpacks to over {MAX_EXPANSION} times its size, which no GC log does. "
            "If it is one, unpack it first."
        )
