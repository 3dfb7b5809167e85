"""Tells a GC log from the other files beside it, which may hold secrets."""

from collections.abc import Iterable
from itertools import chain

from pipeline.files.source import Block, LogFile
from pipeline.ingest.clocks import NO_STAMP, EndTime
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.items import Item, RunMarker
from pipeline.parsers.profiler.decoding import MARKER
from pipeline.parsers.reader import LogReader

LEAST_UNSTAMPED_EVENTS = 3  # an application's own log may quote a few
_CRASH_REPORT = "hs_err_"  # it has a GC log's banner, and all of the JVM's environment


def has_gc_output(file: LogFile, content: Iterable[Block]) -> bool:
    """In a file that the user has named, any event or a JVM's header will do."""
    is_named = file.named and not file.path.name.startswith(_CRASH_REPORT)
    reader, n_events = LogReader(), 0
    for block in chain(content, [None]):
        if block and MARKER in block.text:
            return True
        for item in reader.read(block.lines()) if block else reader.finish():
            n_events += isinstance(item, Event) and item.kind != "failure"
            if _is_proof(item, is_named) or n_events >= LEAST_UNSTAMPED_EVENTS:
                return True
    return False


def _is_proof(item: Item, is_named: bool) -> bool:
    if isinstance(item, Event):
        return is_named or (item.kind != "failure" and EndTime.of(item) != NO_STAMP)
    return isinstance(item, Sample) or (is_named and item is RunMarker.START)
