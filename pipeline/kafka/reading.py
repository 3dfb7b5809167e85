"""Reads a sink topic from its beginning, committed records only, and keeps the last of each key."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Self

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition
from msgspec.structs import replace

from pipeline.analysis.statistics.windows import SeriesKey, merge_windows
from pipeline.errors import UserError
from pipeline.kafka.admin import Admin, connection_fault
from pipeline.kafka.clients import TIMEOUT_SECONDS, Acl, DeniedError, unjoined_consumer
from pipeline.kafka.sinks.avro import SinkDecoder
from pipeline.kafka.sinks.kinds import SINKS, Selection, SinkKind, key_of
from pipeline.kafka.topics import Topics
from pipeline.model.experiment import Experiment
from pipeline.model.finding import Finding
from pipeline.model.jvm import Jvm
from pipeline.model.labels import Labelled, run_key
from pipeline.model.window import Window
from pipeline.settings import Settings, variable

BATCH_RECORDS = 2000
STALL_TIMEOUT_SECONDS = 30
# librdkafka looks up the group although it is never joined, so a reader needs no ACL for it.
_HARMLESS = (KafkaError._PARTITION_EOF, KafkaError.GROUP_AUTHORIZATION_FAILED)

WindowKey = tuple[datetime, datetime, SeriesKey]

MAX_WINDOWS = 50_000


class SinkReader:
    def __init__(self, settings: Settings, kind: SinkKind) -> None:
        self._settings, self._record = settings, SINKS[kind].record
        self._topic = Topics(settings).sink(kind)
        self._decoder = sink_decoder(settings)

    def __enter__(self) -> Self:
        count = Admin(self._settings).partitions({self._topic: ("Read",)}).get(self._topic)
        if count is None:
            raise UserError(
                f"There is no topic {self._topic}. A worker creates it; check --namespace."
            )
        self._partitions = [TopicPartition(self._topic, n, OFFSET_BEGINNING) for n in range(count)]
        group = f"{self._settings.namespace}-reader"
        config = {"group.id": group, "enable.partition.eof": True, "fetch.wait.max.ms": 100}
        self._consumer = unjoined_consumer(self._settings, config)
        self._consumer.assign(self._partitions)
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def to_end(self) -> Iterator[Any]:
        """The records up to the topic's present end, and maybe a few more."""
        ends = self._ends()
        waited, poll_seconds = 0.0, 0.05
        while ends:
            messages = self._consumer.consume(BATCH_RECORDS, poll_seconds)
            waited = 0.0 if messages else waited + poll_seconds
            if waited > STALL_TIMEOUT_SECONDS:
                raise UserError(f"Kafka stopped answering before the end of {self._topic}.")
            for message in messages:
                partition = message.partition() or 0
                is_end = (error := message.error()) and error.code() == KafkaError._PARTITION_EOF
                if is_end or (message.offset() or 0) >= ends.get(partition, 0) - 1:
                    ends.pop(partition, None)
            yield from self._records(messages)

    def poll(self, timeout: float) -> list[Any]:
        return list(self._records(self._consumer.consume(BATCH_RECORDS, timeout)))

    def _ends(self) -> dict[int, int]:
        try:
            return {
                tp.partition: self._consumer.get_watermark_offsets(tp, TIMEOUT_SECONDS)[1]
                for tp in self._partitions
            }
        except KafkaException:
            raise connection_fault(self._settings) from None

    def _records(self, messages: list[Message]) -> Iterator[Any]:
        for message in messages:
            if error := message.error():
                if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    raise DeniedError([Acl("Read", "topic", self._topic)])
                if error.code() not in _HARMLESS and not error.retriable():
                    raise UserError(f"Can't read {self._topic}: {error.str()}")
            elif (value := message.value()) is not None:
                yield self._decode(message, value)

    def _decode(self, message: Message, value: bytes) -> Any:
        try:
            return self._decoder.decode(value, self._record)
        except UserError as error:
            place = f"{self._topic}, partition {message.partition()}, offset {message.offset()}"
            raise UserError(f"Can't read the record at {place}. {error}") from None


def sink_decoder(settings: Settings) -> SinkDecoder:
    def registered_schema(schema_id: int) -> Any:
        if settings.schema_registry_url is None:
            raise UserError(f"It has Confluent's framing. Set {variable('schema_registry_url')}.")
        from pipeline.kafka.registry import SchemaRegistry  # slow to import

        return SchemaRegistry(settings).schema(schema_id)

    return SinkDecoder(registered_schema)


def read_sink(settings: Settings, kind: SinkKind) -> Iterator[Any]:
    """It connects only when the first record is asked for."""
    with SinkReader(settings, kind) as reader:
        yield from reader.to_end()


class LatestRecords:
    """Between calls, it remembers the parts of the `max_windows` windows that changed last."""

    def __init__(self, max_windows: int = MAX_WINDOWS) -> None:
        self._max_windows = max_windows
        self._parts: OrderedDict[WindowKey, dict[int, Window]] = OrderedDict()

    def take(self, records: Iterable[Labelled]) -> Iterator[Labelled]:
        """Unkeyed records as they come, then the new value of each key among the others."""
        keyed: dict[object, Labelled] = {}
        windows: dict[WindowKey, None] = {}
        for record in records:
            if isinstance(record, Window):
                key = record.start, record.end, SeriesKey.of(record)
                self._parts.setdefault(key, {})[record.part] = record
                self._parts.move_to_end(key)
                windows[key] = None
            elif isinstance(record, Jvm):
                keyed[run_key(record.run, record.source, record.labels)] = record
            elif isinstance(record, Finding | Experiment):
                keyed[key_of(record)] = record
            else:
                yield record
        yield from keyed.values()
        for key in sorted(windows, key=lambda key: (key[0], key[2].scope, str(key[2].labels))):
            yield merge_windows(self._parts[key].values())
        while len(self._parts) > self._max_windows:
            self._parts.popitem(last=False)


def latest_experiments(records: Iterable[Labelled], selection: Selection) -> list[Experiment]:
    """Oldest first. With no period, only the last of each app and role."""
    found = [record for record in records if isinstance(record, Experiment)]
    found.sort(key=lambda experiment: experiment.end.timestamp() if experiment.end else 0)
    if not selection.has_period:
        return list({(e.source, e.labels): e for e in found}.values())
    running = (_with_candidates_in(selection, experiment) for experiment in found)
    return [experiment for experiment in running if experiment.groups[1:]]


def _with_candidates_in(selection: Selection, experiment: Experiment) -> Experiment:
    """The control keeps an experiment going all day, long after a canary has stopped."""
    subjects = experiment.subjects
    kept = {s.group for s in subjects if s.is_default or selection.overlaps(s.start, s.end)}
    return replace(
        experiment,
        groups=[group for group in experiment.groups if group.group in kept],
        subjects=[subject for subject in subjects if subject.group in kept],
    )
