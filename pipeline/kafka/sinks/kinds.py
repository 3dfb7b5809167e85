"""The sink topics, their keys, and which of their records a reader asked for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from pipeline.model.dead_letter import DeadLetter
from pipeline.model.event import Event
from pipeline.model.experiment import Experiment
from pipeline.model.finding import Finding
from pipeline.model.jvm import Jvm
from pipeline.model.labels import SCOPE_NAMES, Labelled, Labels, Scope
from pipeline.model.sample import Sample, Stack
from pipeline.model.window import Window

SinkKind = Literal[
    "events", "windows", "jvms", "samples", "stacks", "findings", "experiments", "dead-letters"
]


class Sink(NamedTuple):
    record: type[Labelled]
    keyed: bool  # the last record of a key wins


SINKS: dict[SinkKind, Sink] = {
    "events": Sink(Event, keyed=False),
    "windows": Sink(Window, keyed=True),
    "jvms": Sink(Jvm, keyed=True),
    "samples": Sink(Sample, keyed=False),
    "stacks": Sink(Stack, keyed=False),
    "findings": Sink(Finding, keyed=True),
    "experiments": Sink(Experiment, keyed=True),
    "dead-letters": Sink(DeadLetter, keyed=False),
}
KIND_OF = {sink.record: kind for kind, sink in SINKS.items()}


def key_of(record: Labelled) -> bytes | None:
    """The Kafka key. A run's records share one, so that they stay in order."""
    match record:
        case Event(run=str(run)) | Sample(run=str(run)) | Stack(run=run) | Jvm(run=run):
            return run.encode()
        case Finding():
            return record.episode.encode()
        case Experiment():
            return record.experiment.encode()
        case Window():
            identity = record.scope, record.source, record.labels, record.start, record.end
            return msgspec.json.encode((*identity, record.part))
    return None


def labels_of(record: Labelled) -> list[Labels]:
    if isinstance(record, Experiment):  # its subjects have the host and the JVM
        return [replace(record.labels, host=s.host, jvm=s.jvm) for s in record.subjects]
    return [record.labels]


def names_of(labels: Labels, label: str) -> list[str]:
    """What a filter may call it. The JVM tomcat1/gc.log also goes by gc.log."""
    name: str | None = getattr(labels.as_filter() if label == "env" else labels, label)
    if name is None:
        return []
    parts = name.split("/") if label == "jvm" else [name]
    return ["/".join(parts[n:]) for n in range(len(parts))]


@dataclass(frozen=True)
class Selection:
    """Whatever is None selects everything."""

    labels: Labels
    since: datetime | None = None
    until: datetime | None = None
    scope: Scope | None = None

    @property
    def has_period(self) -> bool:
        return bool(self.since or self.until)

    def admits(self, record: Labelled) -> bool:
        if self.scope and isinstance(record, Window) and record.scope != self.scope:
            return False
        return any(map(self._fits, labels_of(record))) and self._admits_time(record)

    def overlaps(self, start: datetime | None, last: datetime | None) -> bool:
        if start is None or last is None:
            return not self.has_period
        return (self.since or last) <= last and start <= (self.until or start)

    def _fits(self, labels: Labels) -> bool:
        wanted = ((label, getattr(self.labels, label)) for label in SCOPE_NAMES["jvm"])
        return all(name is None or name in names_of(labels, label) for label, name in wanted)

    def _admits_time(self, record: Labelled) -> bool:
        match record:
            case Window() | Stack():
                is_over = self.since and record.end <= self.since
                return not is_over and (not self.until or record.start < self.until)
            case (
                Finding(start=datetime() as start, last_seen=datetime() as last)
                | Experiment(start=datetime() as start, end=datetime() as last)
            ):
                return self.overlaps(start, last)
            case Jvm(start=start):  # a run that began earlier may still have been running
                return not (self.until and start and start > self.until)
            case (
                Event(end=datetime() as time)
                | Sample(time=datetime() as time)
                | DeadLetter(time=time)
            ):
                return self.overlaps(time, time)
        return not self.has_period
