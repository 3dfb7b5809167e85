"""Sends lines to the input topic, and sits out Kafka's outages."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.filebeat import (
    Envelopes,
    FilebeatFields,
    FileLine,
    joined,
)
from pipeline.agent.name_claims import JvmNameClaims
from pipeline.agent.path_claims import LogPathClaims
from pipeline.agent.pipes import PipeClaims
from pipeline.errors import UserError
from pipeline.kafka.admin import Admin, credential, failed_addresses, is_bad_login
from pipeline.kafka.clients import Acl, DeniedError, UnreachableError, client_config
from pipeline.kafka.listener import listener_fault
from pipeline.kafka.topics import Topics, ensure_logs_topic
from pipeline.settings import Settings
from pipeline.views.text import plain

_OUTAGE_SECONDS = 10  # with lines queued, and none taken
_SILENCE = "no answer"
_PRODUCER = {
    "enable.idempotence": True,
    "compression.type": "lz4",
    "linger.ms": 20,
    "delivery.timeout.ms": 0,  # never: a line that expired would be lost
    "delivery.report.only.error": True,
    "queue.buffering.max.kbytes": 8192,  # the rest can wait in its file
}


class Shipper:
    """Sits out an outage for as long as `waits` is true, and else raises."""

    def __init__(
        self,
        settings: Settings,
        labels: FilebeatFields,
        waits: Callable[[], bool] = lambda: False,
        state: Path | None = None,
    ) -> None:
        self.topic = Topics(settings).logs
        self.sent = 0  # lines
        self._settings, self._waits = settings, waits
        self.labels, state = labels.as_labels(), state or Path(os.devnull)  # it keeps nothing
        self.paths = LogPathClaims(state / "paths", settings.brokers, self.topic)
        self.contents = ContentClaims(self.paths)
        self.pipes = PipeClaims(state / "pipes", settings.brokers, self.topic)
        names = JvmNameClaims(state / "names", settings.brokers, self.topic)
        self.envelopes = Envelopes(labels, claims=names)
        self._failure: KafkaError | None = None
        self._cause = _SILENCE
        self._complaint: str | None = None  # the latest, while waiting
        self._produced = self._taken = 0  # records
        self._stalled_since: float | None = None
        self._reached = False
        if not waits():  # else at the first send, when the files are open and can't rotate away
            self._reach()
        callbacks = {"on_delivery": self._note_failure, "error_cb": self._note_cause}
        self._producer = Producer(client_config(settings, _PRODUCER | callbacks))

    def send(self, lines: Iterable[FileLine], envelopes: Envelopes | None = None) -> None:
        """Queue the lines, and raise if an earlier one could not be delivered."""
        self._reach()
        envelopes = envelopes or self.envelopes
        for line in joined(lines):
            self._produce(envelopes.key(line), envelopes.value(line, time.time()))
            self.contents.note_sent(envelopes.given_labels, envelopes.path(line), line)
            self.sent, self._produced = self.sent + line.line_count, self._produced + 1
        self._serve(0)

    def envelopes_for(self, log: PurePath, fields: FilebeatFields) -> Envelopes:
        """For a log that the agent found, and so knows by its real path."""
        return Envelopes(
            fields, short_names=False, log=self.paths.claim(fields.as_labels(), log, log)
        )

    def flush(self) -> None:
        while self._call(self._producer.flush, 0.1):
            self._serve(0)
        self._serve(0)

    def has_delivered(self) -> bool:
        """Whether Kafka has taken all lines. Unlike `flush`, it does not wait out an outage."""
        self.send(())
        return not len(self._producer)

    def _reach(self) -> None:
        while not self._reached:
            try:
                ensure_logs_topic(self._settings)
            except UnreachableError:
                if not self._waits():
                    raise
                self._begin_waiting("does not answer")
            else:
                self._reached = True
                self._end_waiting()

    def _produce(self, key: bytes, value: bytes) -> None:
        while True:
            try:
                return self._producer.produce(self.topic, value, key)
            except BufferError:
                self._serve(0.1 if self._complaint else 0.005)
            except KafkaException as error:
                raise self._refusal(error.args[0]) from None

    def _call(self, wait: Callable[[float], int], timeout: float) -> int:
        try:
            return wait(timeout)
        except KafkaException as error:  # a fatal one is raised, not given to the callback
            raise self._refusal(error.args[0]) from None

    def _serve(self, timeout: float) -> None:
        self._call(self._producer.poll, timeout)
        if self._failure is not None:
            raise self._refusal(self._failure)
        queued = len(self._producer)
        if advanced := self._produced - queued > self._taken:
            self._cause = _SILENCE
        if advanced or not queued:
            self._taken, self._stalled_since = self._produced - queued, None
            self._end_waiting()
        elif self._stalled_since is None:
            self._stalled_since = time.monotonic()
        elif time.monotonic() - self._stalled_since > _OUTAGE_SECONDS:
            if not self._waits():
                raise self._undelivered(self._cause)
            self._begin_waiting(f"takes no lines ({self._cause})")

    def _begin_waiting(self, fault: str) -> None:
        """A new fault is told too: a broker that was away may come back and refuse us."""
        if fault != self._complaint:
            self._complaint = fault
            self._say(f"{fault}. Waiting for it; the lines are kept.")

    def _end_waiting(self) -> None:
        if self._complaint and self._reached:
            self._complaint = None
            self._say("is back.")

    def _say(self, news: str) -> None:
        print(plain(f"Kafka at {self._settings.brokers} {news}"), file=sys.stderr)

    def _note_cause(self, error: KafkaError) -> None:
        """Only what the operator must mend: a broker that is away gives many errors, all alike."""
        if is_bad_login(error):
            self._cause = self._login_fault()
        elif error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL):
            # A broker that dies in a handshake gives these too, so ask the listener.
            addresses = failed_addresses(error, self._settings) if self._cause == _SILENCE else []
            for address in addresses:
                if fault := listener_fault(self._settings, address):
                    self._cause = f"{address} {fault.rstrip('.')}"

    def _login_fault(self) -> str:
        try:
            refusal = f"it refused {credential(self._settings)}"
        except UserError as error:
            return str(error).rstrip(".")
        is_renewed = self._settings.uses_token
        return refusal if is_renewed else f"{refusal}; a new one needs a restart of ship"

    def _note_failure(self, error: KafkaError | None, _message: Message) -> None:
        if self._failure is None:
            self._failure = error

    def _refusal(self, error: KafkaError) -> UserError:
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return DeniedError([Acl("Write", "topic", self.topic)])
        # One who may write nowhere is refused a producer id, with an error that names no ACL.
        with suppress(UnreachableError):
            Admin(self._settings).partitions({self.topic: ("Write",)})
        return self._undelivered(error.str())

    def _undelivered(self, cause: str) -> UserError:
        return UserError(
            f"Kafka at {self._settings.brokers} did not take lines for {self.topic} ({cause}). "
            "Check the broker and ship again: the worker drops the lines that it already has."
        )
