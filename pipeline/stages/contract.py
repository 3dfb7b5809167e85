"""What a stage is given, and what it gives back. There is one stage object for each partition."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol
from zlib import crc32

import msgspec

from pipeline.diagnosis.thresholds import Thresholds
from pipeline.gclog.text import redact
from pipeline.records.base import Labelled
from pipeline.records.dead_letter import DeadLetter, Reason
from pipeline.records.experiment import Scoring
from pipeline.stages.shard import Shard
from pipeline.stages.stored import versioned

PACKED_BYTES = 256 * 1024
PACKED_MESSAGES = 200  # a stage does nothing else while it works through a record
EXCERPT_BYTES = 1024
# In a profiler's record any word may be a secret, and a broken one can't be taken apart to see.
# Arguments in any other text are left to `redact`.
_MAY_HOLD_SECRETS = re.compile(
    rb"processUuid|cmdline|jvmInputArg|jvmClassPath|appJar|metricName|arg\.\d"
)

# What the stages count, by name and reason. `sinks.catalogue` lists the names.
Counts = Counter[tuple[str, str]]


class Input(msgspec.Struct, gc=False):
    """The part of a Kafka record that stages read."""

    topic: str
    partition: int
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None


class Moment(NamedTuple):
    """The time, and since when all the stages upstream have been caught up, if they are."""

    now: float
    steady_since: float | None = None

    def age(self, since: float) -> float:
        """Time passes only while caught up. Else an outage would time everything out."""
        return 0.0 if self.steady_since is None else self.now - max(since, self.steady_since)


class Rules(NamedTuple):
    """The operator's say in findings and experiments."""

    thresholds: Thresholds = Thresholds()
    scoring: Scoring = Scoring()
    period_seconds: int = 86_400


@dataclass
class Output:
    records: list[Labelled] = field(default_factory=list)  # for the sinks
    onward: list[tuple[int, bytes]] = field(default_factory=list)  # partition and value


class Stage(Protocol):
    @property
    def shard(self) -> Shard[Any, Any] | None: ...

    @property
    def settled(self) -> bool:
        """Whether all that it was given has been passed on, with nothing left for a timer."""

    @property
    def due(self) -> bool:
        """Whether a checkpoint now is worth its cost. One may come at any time all the same."""

    def apply(self, batch: Sequence[Input], moment: Moment) -> None: ...

    def tick(self, moment: Moment) -> None: ...

    def drain(self) -> Output: ...


def pack(keyed: Iterable[tuple[bytes, bytes]], partitions: int) -> list[tuple[int, bytes]]:
    """Messages for the next stage, each in its key's partition, in as few records as fit."""
    records: list[tuple[int, list[msgspec.Raw]]] = []
    open_records: dict[int, tuple[list[msgspec.Raw], int]] = {}
    for key, encoded in keyed:
        partition = crc32(key) % partitions
        messages, size = open_records.get(partition) or ([], 0)
        if len(messages) in (0, PACKED_MESSAGES) or size + len(encoded) > PACKED_BYTES:
            messages, size = [], 0
            records.append((partition, messages))
        messages.append(msgspec.Raw(encoded))
        open_records[partition] = messages, size + len(encoded)
    return [(partition, versioned(messages)) for partition, messages in records]


class Place(msgspec.Struct, frozen=True, array_like=True):
    """Where a record is in Kafka."""

    topic: str
    partition: int
    offset: int

    @classmethod
    def of(cls, record: Input) -> "Place":
        return cls(record.topic, record.partition, record.offset)


def dead_letter(reason: Reason, detail: str, value: bytes, place: Place, now: float) -> DeadLetter:
    return DeadLetter(
        reason=reason,
        detail=detail[:EXCERPT_BYTES],
        time=datetime.fromtimestamp(now, UTC),
        topic=place.topic,
        partition=place.partition,
        offset=place.offset,
        size_bytes=len(value),
        excerpt=_excerpt(value),
    )


def _excerpt(value: bytes) -> str:
    if _MAY_HOLD_SECRETS.search(value):
        return "***"
    return redact(value[:EXCERPT_BYTES].decode(errors="backslashreplace"))
