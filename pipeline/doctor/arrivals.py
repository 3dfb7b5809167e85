"""The newest input, opened as a worker would open it, and sorted into its log streams."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from pipeline.doctor.cluster import ReadOnlyCluster
from pipeline.doctor.links import FRESH_SECONDS
from pipeline.doctor.shippers import shipper_of
from pipeline.doctor.tail import TopicTail
from pipeline.ingest.envelopes.decoder import EnvelopeDecoder
from pipeline.ingest.line import Line, Origin, UnreadableError
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.dead_letter import DeadLetter, Reason
from pipeline.model.event import Event
from pipeline.model.labels import Labelled, Labels
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader
from pipeline.topology.stage import InputRecord, KafkaPosition, dead_letter


class ShippedLine(NamedTuple):
    """It sorts into file order."""

    file: str
    offset: int
    arrival: int
    line: Line


@dataclass
class SeenStream:
    """What was read of one log stream, or of one profiled JVM."""

    labels: Labels
    shipper: str
    is_wanted: bool
    newest_age: float = math.inf
    oldest_age: float = -math.inf
    partitions: set[int] = field(default_factory=set)
    has_offsets: bool = True
    is_filtered: bool = False  # so its offsets jump
    profiler_records: int = 0
    lines: list[ShippedLine] = field(default_factory=list)
    reader: LogReader = field(default_factory=LogReader)

    @property
    def size(self) -> int:
        return len(self.lines) + self.profiler_records

    @property
    def gaps(self) -> int:
        """Between lines of one file. Several partitions are not read back equally far."""
        if self.is_filtered or not self.has_offsets or len(self.partitions) > 1:
            return 0
        pairs = pairwise(sorted(self.lines))
        return sum(one.file == other.file and other.offset > one.line.reach for one, other in pairs)

    @cached_property
    def records(self) -> list[Event | Sample]:
        """What a parser makes of its lines. After this, `reader` knows the log's format."""
        texts = [text for seen in sorted(self.lines) for text in seen.line.text.split("\n")]
        items = self.reader.read(texts) + self.reader.finish()
        return [item for item in items if isinstance(item, Event | Sample)]


class Arrivals:
    def __init__(self, cluster: ReadOnlyCluster, decoder: EnvelopeDecoder, wanted: Labels) -> None:
        topics = cluster.topics
        cluster.require_read(topics.logs)
        self.topic, self.wanted = topics.logs, wanted
        self.tail = TopicTail(cluster, [topics.logs, *filter(cluster.may_read, topics.profiler)])
        self.newest_age = math.inf
        # Only those that are fresh, so that a fault which was mended is not reported for ever.
        self.unreadable = Counter[Reason]()
        self.examples: dict[Reason, DeadLetter] = {}
        self._streams: dict[str, SeenStream] = {}
        for record in self.tail.read():
            self._add(record, decoder)
        self.streams = sorted(self._streams.values(), key=lambda stream: stream.newest_age)
        self.matching = [stream for stream in self.streams if stream.is_wanted]

    def _add(self, record: InputRecord, decoder: EnvelopeDecoder) -> None:
        age, fault = self.tail.age(record), None
        self.newest_age = min(self.newest_age, age)
        for opened in decoder.open(record.key, record.value, self.tail.now):
            if isinstance(opened, UnreadableError):
                fault = fault or opened
                continue
            origin, line = opened
            stream = self._streams.get(origin.stream) or self._open(origin, record)
            stream.newest_age = min(stream.newest_age, age)
            stream.oldest_age = max(stream.oldest_age, age)
            if not isinstance(line, Line):
                stream.profiler_records += 1
            elif stream.is_wanted:
                stream.partitions.add(record.partition)
                stream.has_offsets &= line.offset >= 0
                stream.is_filtered |= origin.filtered
                arrival = record.offset * 2**32 + len(stream.lines)
                stream.lines.append(ShippedLine(origin.file, line.offset, arrival, line))
        if fault and age < FRESH_SECONDS:
            self._reject(record, fault)

    def _open(self, origin: Origin, record: InputRecord) -> SeenStream:
        labelled = Labelled()
        labelled.label(origin.labels)
        is_wanted = Selection(self.wanted).admits(labelled)
        stream = SeenStream(origin.labels, shipper_of(record.value or b""), is_wanted)
        self._streams[origin.stream] = stream
        return stream

    def _reject(self, record: InputRecord, fault: UnreadableError) -> None:
        self.unreadable[fault.reason] += 1
        if fault.reason not in self.examples:  # as a dead letter, since that is masked
            place, value = KafkaPosition.of(record), record.value or b""
            letter = dead_letter(fault.reason, fault.detail, value, place, self.tail.now)
            self.examples[fault.reason] = letter
