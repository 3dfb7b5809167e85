"""What a block of a file parses to, and the form in which that passes between processes."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from pipeline.model.event import Event
from pipeline.parsers.items import Item

_decode_events = msgspec.msgpack.Decoder(list[Event]).decode


class _SparseEvent(Event, omit_defaults=True):
    """Most of an event's fields are unknown, and to carry those would take most of the time."""


class ParsedBlock(NamedTuple):
    items: list[Item]
    shared_lines: list[str]  # that the file before ended with
    profiler_records: list[str]
    n_lines: int
    too_long: int  # of those
    stored_bytes: int  # read so far, of the file's size

    def into_packed(self) -> "PackedBlock":
        """Its events are not fit for use afterwards."""
        events = [item for item in self.items if isinstance(item, Event)]
        others = {at: item for at, item in enumerate(self.items) if not isinstance(item, Event)}
        for event in events:
            event.__class__ = _SparseEvent
        return PackedBlock(self._replace(items=[]), msgspec.msgpack.encode(events), others)


class PackedBlock(NamedTuple):
    """Nearly all items are events, and MessagePack carries those in a seventh of pickle's time."""

    rest: ParsedBlock
    events: bytes
    others: Mapping[int, Item]  # by their place among the items

    def unpacked(self) -> ParsedBlock:
        items: list[Item] = [*_decode_events(self.events)]
        for at, item in self.others.items():
            items.insert(at, item)
        return self.rest._replace(items=items)
