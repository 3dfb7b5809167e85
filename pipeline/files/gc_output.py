"""Tells a GC log from the other files beside it, which may hold secrets."""

from collections.abc import Iterable
from itertools import chain, islice

from pipeline.files.source import Block, LogFile, blocks, lines_of
from pipeline.ingest.clocks import NO_STAMP, EndTime
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.items import Item, RunMarker
from pipeline.parsers.profiler.decoding import MARKER
from pipeline.parsers.reader import LogReader

LEAST_UNSTAMPED = 3  # events, as an application's own log may quote a few
_CRASH_REPORT = "-  T H R E A D  -"  # it has a GC log's banner, and all of the JVM's environment


def is_gc_log(file: LogFile) -> bool:
    return file.is_pipe or (not is_crash_report(file) and has_gc_output(blocks(file), file.named))


def is_crash_report(file: LogFile) -> bool:
    return any(_CRASH_REPORT in line for line in islice(lines_of(file), 100))


def has_gc_output(content: Iterable[Block], is_named: bool, least: int = LEAST_UNSTAMPED) -> bool:
    """In a file that the user has named, any event or a JVM's header will do."""
    reader, n_events = LogReader(), 0
    for block in chain(content, [None]):
        if block and MARKER in block.text:
            return True
        for item in reader.read(block.lines()) if block else reader.finish():
            n_events += isinstance(item, Event) and item.kind != "failure"
            if _is_proof(item, is_named) or n_events >= least:
                return True
    return False


def _is_proof(item: Item, is_named: bool) -> bool:
    if isinstance(item, Event):
        return is_named or (item.kind != "failure" and EndTime.of(item) != NO_STAMP)
    return isinstance(item, Sample) or (is_named and item is RunMarker.START)
