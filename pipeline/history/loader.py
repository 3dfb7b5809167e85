"""Copies the sink topics into the history, and outlasts whatever goes wrong on either side."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from copy import deepcopy

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from pipeline.errors import UserError
from pipeline.history.batch import AvroRow
from pipeline.history.database import DatabaseError
from pipeline.history.progress import Progress
from pipeline.history.schema import KINDS
from pipeline.history.store import Retention, Store
from pipeline.kafka.admin import Admin, connection_fault
from pipeline.kafka.clients import TIMEOUT_SECONDS, client_config, unjoined_consumer
from pipeline.kafka.progress import Partition
from pipeline.kafka.reading import sink_decoder
from pipeline.kafka.sinks.avro import UnknownSchemaError, decode_body
from pipeline.kafka.sinks.kinds import SINKS, SinkKind
from pipeline.kafka.topic_ids import TopicListing, list_topics
from pipeline.kafka.topics import Topics
from pipeline.settings import Settings, variable

BATCH_SECONDS = 1.5
BATCH_RECORDS = 20_000
BATCH_BYTES = 16 * 2**20
RETRY_SECONDS = 2
LISTING_SECONDS = 10  # how soon a new topic, partition or ACL is noticed
IDLE_SAVE_SECONDS = 30
EXPIRY_SECONDS = 3600

_CONSUMER = {
    "enable.partition.eof": True,
    "auto.offset.reset": "error",  # so that a loss to retention is seen
    "fetch.wait.max.ms": 200,
    "queued.max.messages.kbytes": 16_384,
    "fetch.max.bytes": 8 * 2**20,
}

log = logging.getLogger(__name__)


class Loader:
    """Other threads read its attributes, to say how far it is."""

    def __init__(self, settings: Settings, store: Store, retention: Retention) -> None:
        self.settings, self.store, self.retention = settings, store, retention
        self.progress = Progress.read(store.database, settings.namespace)
        self.problem: str | None = None
        self.lag_records: int | None = None
        self.loaded = Counter[SinkKind]()
        self.has_tried = threading.Event()  # it has caught up once, or found that it can't
        self._saved_at = self._expired_at = 0.0

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.maintain()
                with closing(_Connection(self)) as connection:
                    while not stop.is_set() and connection.load_batch():
                        self.maintain()
            except DatabaseError as error:
                self._fail(f"The history can't be written: {error}", stop)
            except OSError as error:
                self._fail(f"The history can't be written: {error.strerror}.", stop)
            except UserError as error:
                self._fail(str(error), stop)
            except KafkaException as error:
                self._fail(f"Kafka can't be read: {error.args[0].str()}.", stop)

    def maintain(self) -> None:
        now = time.time()
        if now - self._expired_at > EXPIRY_SECONDS:  # first, since it mends a full disk
            self.store.expire(self.retention, now)
            self._expired_at = now
        self.store.close_hours(now)

    def save(self, progress: Progress) -> None:
        if (
            progress.topics != self.progress.topics
            or time.time() > self._saved_at + IDLE_SAVE_SECONDS
        ):
            progress.save(self.store.database)
            self._saved_at = time.time()
        self.progress = deepcopy(progress)

    def note_problem(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("Loading waits. %s", problem)
        elif self.problem and not problem:
            log.info("Loading goes on.")
        self.problem = problem
        if problem:
            self.has_tried.set()

    def _fail(self, problem: str, stop: threading.Event) -> None:
        self.lag_records = None
        self.note_problem(problem)
        stop.wait(RETRY_SECONDS)


class _Connection:
    """Reads on from the saved progress. After a failure or a change of topics, another does."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._progress = loader, deepcopy(loader.progress)
        self._settings = settings = loader.settings
        self._kinds = {Topics(settings).sink(kind): kind for kind in KINDS}
        Admin(settings).partitions(dict.fromkeys(self._kinds, ("Read",)))  # names a missing ACL
        self._admin, self._decoder = AdminClient(client_config(settings)), sink_decoder(settings)
        self._listing, self._listed_at = self._list_topics(), time.time()
        self._require_same_windows()
        self._blocked: dict[Partition, str] = {}  # at a record that can't be read yet, and why
        self._goal: tuple[float, dict[Partition, int]] | None = None  # the ends at some time
        self._resume()
        group = {"group.id": f"{settings.namespace}-reader"}
        self._consumer = unjoined_consumer(settings, _CONSUMER | group)
        self._consumer.assign([TopicPartition(*tp, at) for tp, at in self._positions().items()])

    def close(self) -> None:
        self._consumer.close()

    def load_batch(self) -> bool:
        """False once a new connection is needed."""
        batch, is_in_range = self._read()
        now, ends = time.time(), self._offsets(OffsetSpec.latest())
        for kind, rows in batch.items():
            self._add(kind, rows)
        positions = self._positions()
        has_reached = self._advance_goal(positions, now, ends)
        self._loader.save(self._progress)
        self._loader.lag_records = sum(max(end - positions[tp], 0) for tp, end in ends.items())
        self._loader.note_problem(next(iter(self._blocked.values()), None))
        if has_reached:
            self._loader.has_tried.set()
        if now - self._listed_at < LISTING_SECONDS:
            return is_in_range
        self._listed_at = now
        return is_in_range and not self._blocked and self._list_topics() == self._listing

    def _advance_goal(
        self, positions: dict[Partition, int], now: float, ends: dict[Partition, int]
    ) -> bool:
        """True if one was reached. The ends of a busy topic move on, so a goal stays until then."""
        goals = self._goal or (now, ends), (now, ends)
        reached = [at for at, goal in goals if all(positions[tp] >= goal[tp] for tp in goal)]
        if reached:
            self._progress.complete_until = reached[-1]
        self._goal = goals[1] if reached else goals[0]
        return bool(reached)

    def _require_same_windows(self) -> None:
        """Workers can start afresh, and so count their input again, only in a new windows topic."""
        topic, loaded = Topics(self._settings).sink("windows"), self._progress.topics["windows"]
        if not self._listing.partitions or (loaded.topic_id and topic in self._listing.missing):
            raise UserError(f"There is no topic {topic}. A worker creates it; check --namespace.")
        present = self._listing.ids.get(topic)
        known = None, loaded.topic_id, *self._settings.accept_loss.split(",")
        if loaded.topic_id and any(loaded.offsets.values()) and present not in known:
            raise UserError(
                f"Topic {topic} was deleted and made again. If the workers started afresh, this "
                "history would count their input twice, so give them a new folder or database. "
                f"To go on here all the same, set {variable('accept_loss')}={present}"
            )

    def _resume(self) -> None:
        firsts, ends = self._offsets(OffsetSpec.earliest()), self._offsets(OffsetSpec.latest())
        for topic, count in self._listing.partitions.items():
            kept = {n: range(firsts[topic, n], ends[topic, n]) for n in range(count)}
            progress = self._progress.topics[self._kinds[topic]]
            if lost := progress.resume(topic, self._listing.ids.get(topic), kept):
                self._progress.lost_at = time.time()
                log.warning(
                    "Retention deleted up to %d records of %s before they were loaded.", lost, topic
                )
        self._loader.save(self._progress)

    def _read(self) -> tuple[dict[SinkKind, list[AvroRow]], bool]:
        batch: dict[SinkKind, list[AvroRow]] = defaultdict(list)
        deadline, n_records, n_bytes = time.monotonic() + BATCH_SECONDS, 0, 0
        while time.monotonic() < deadline and n_records < BATCH_RECORDS and n_bytes < BATCH_BYTES:
            messages = self._consumer.consume(2000, 0.1)
            n_records, n_bytes = n_records + len(messages), n_bytes + sum(map(len, messages))
            if not self._take(messages, batch):
                return batch, False
        return batch, True

    def _take(self, messages: Iterable[Message], batch: dict[SinkKind, list[AvroRow]]) -> bool:
        for message in messages:
            error, tp = message.error(), (message.topic() or "", message.partition() or 0)
            if error and error.code() != KafkaError._PARTITION_EOF:
                if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED or error.retriable():
                    continue  # librdkafka looks up the group, although it is never joined
                return False  # a new connection finds the cause
            if tp in self._blocked:
                continue
            kind, offset = self._kinds[tp[0]], message.offset() or 0
            progress, sink = self._progress.topics[kind], SINKS[kind]
            try:
                if not error and (value := message.value()) is not None:
                    body = self._decoder.body(value, sink.record)
                    batch[kind].append((progress.position(tp[1], offset, sink.keyed), body))
            except UnknownSchemaError as fault:
                self._blocked[tp] = (
                    f"Can't read {tp[0]}, partition {tp[1]}, offset {offset}. {fault}"
                )
                self._consumer.pause([TopicPartition(*tp)])
                continue
            except UserError as fault:
                self._skip(kind, fault)
            progress.offsets[tp[1]] = offset if error else offset + 1  # the end is past any marker
        return True

    def _add(self, kind: SinkKind, rows: list[AvroRow]) -> None:
        try:
            self._loader.store.add(kind, rows, time.time())
        except DatabaseError:
            sound = [row for row in rows if self._is_sound(kind, row[1])]
            if len(sound) == len(rows):
                raise
            self._loader.store.add(kind, rows := sound, time.time())
        self._loader.loaded[kind] += len(rows)

    def _is_sound(self, kind: SinkKind, body: bytes) -> bool:
        try:
            decode_body(body, SINKS[kind].record)
        except UserError as fault:
            self._skip(kind, fault)
            return False
        return True

    def _skip(self, kind: SinkKind, fault: UserError) -> None:
        self._progress.topics[kind].skipped_records += 1
        log.warning("A record of the %s topic was skipped. %s", kind, fault)

    def _positions(self) -> dict[Partition, int]:
        return {
            (topic, n): self._progress.topics[self._kinds[topic]].offsets[n]
            for topic, count in self._listing.partitions.items()
            for n in range(count)
        }

    def _list_topics(self) -> TopicListing:
        try:
            return list_topics(self._admin, self._kinds, TIMEOUT_SECONDS)
        except KafkaException:
            raise connection_fault(self._settings) from None

    def _offsets(self, which: OffsetSpec) -> dict[Partition, int]:
        counts = self._listing.partitions.items()
        asked = {TopicPartition(topic, n): which for topic, count in counts for n in range(count)}
        answers = self._admin.list_offsets(
            asked, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=TIMEOUT_SECONDS
        )
        return {(tp.topic, tp.partition): answer.result().offset for tp, answer in answers.items()}
