"""Reads a file once through, and decides whether a last line with no line end is finished."""

from collections import deque
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pipeline.agent.filebeat import FileLine, LineSplitter
from pipeline.files.source import LogFile, byte_blocks
from pipeline.ingest.line_order import HEAD_LINES
from pipeline.ingest.session import items_of
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.profiler.decoding import MARKER, MalformedError, decode_line
from pipeline.parsers.wrappers import Unwrapper

_RECENT_LINES = 1000  # more than any event spans
_KEPT_CHARS = 4096


def lines_by_block(file: LogFile, splitter: LineSplitter) -> Iterator[list[FileLine]]:
    """A pipe's lines are given as soon as they come.

    A JVM may be in the middle of the last line, and a worker reads each offset only once. So a line
    with no end is left for the next shipment, unless it adds to an event.
    """
    head: list[str] = []
    recent: deque[str] = deque(maxlen=_RECENT_LINES)
    for block, _ in byte_blocks(file):
        lines = list(splitter.feed(block))
        texts, room = [line.text[:_KEPT_CHARS] for line in lines], HEAD_LINES - len(head)
        head += texts[:room]
        recent += texts[room:]
        yield lines
    for last in splitter.finish():
        if _adds_to_event([*head, *recent], last.text):
            # It may still grow. A worker sees no gap after a line that is marked so.
            yield [replace(last, truncated=True)]


def _adds_to_event(before: Sequence[str], last: str) -> bool:
    if MARKER in (text := _without_nuls(last)):
        return _is_profiler_record(text)
    return _events([*before, last]) != _events(before)


def _events(lines: Sequence[str]) -> list[Event | Sample]:
    items = items_of(map(_without_nuls, lines))
    return [item for item in items if isinstance(item, Event | Sample)]


def _is_profiler_record(text: str) -> bool:
    try:
        decode_line(next(Unwrapper().unwrap([text]), text))
    except MalformedError:
        return False
    return True


def _without_nuls(text: str) -> str:
    """Those of UTF-16."""
    return text.replace("\0", "")
