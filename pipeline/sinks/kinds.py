"""The sink topics."""

from typing import Literal, NamedTuple

from pipeline.records.base import Labelled
from pipeline.records.dead_letter import DeadLetter
from pipeline.records.event import Event
from pipeline.records.jvm import Jvm
from pipeline.records.window import Window

SinkKind = Literal["events", "windows", "jvms", "dead-letters"]


class Sink(NamedTuple):
    record: type[Labelled]
    keyed: bool  # the last record of a key wins


SINKS: dict[SinkKind, Sink] = {
    "events": Sink(Event, keyed=False),
    "windows": Sink(Window, keyed=True),
    "jvms": Sink(Jvm, keyed=True),
    "dead-letters": Sink(DeadLetter, keyed=False),
}
