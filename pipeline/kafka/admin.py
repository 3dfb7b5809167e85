"""An admin client that says why Kafka turns it away. Every command meets Kafka through it first."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from pipeline.errors import UserError
from pipeline.kafka.acls import Acl, DeniedError, Operation
from pipeline.kafka.clients import TIMEOUT_SECONDS, UnreachableError, client_config
from pipeline.kafka.probe import listener_fault
from pipeline.settings import Settings, variable

_CREATE_SECONDS = 30
_POLL_SECONDS = 0.02
_BROKERS_DEFAULT = -1
_PASSING = (
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NOT_CONTROLLER,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,  # a new topic, which this broker has yet to hear of
)
# ssl://kafka-1:9093/1: SSL handshake failed: ...
_BROKER = re.compile(r"(?:\w+://)?(?P<address>[^/\s]+:\d+)/")
# The broker's verdict. A connection that is lost in mid-login has the same code, but other words.
_BAD_LOGIN = "SASL authentication error"

Needs = Mapping[str, Sequence[Operation]]  # what will be done with each topic


def kafka_is_away(settings: Settings) -> UnreachableError:
    advice = "Check --brokers, or start one with: gcstream broker"
    return UnreachableError(f"Kafka at {settings.brokers}", advice)


def is_bad_login(error: KafkaError) -> bool:
    return error.code() == KafkaError._AUTHENTICATION and _BAD_LOGIN in error.str()


def suspects(error: KafkaError, settings: Settings) -> list[str]:
    """The addresses that a failure to connect may be about."""
    named = _BROKER.match(error.str())
    return [named["address"]] if named else settings.brokers.split(",")


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._errors: list[KafkaError] = []
        self._probed: set[str] = set()
        self._client = AdminClient(client_config(settings) | {"error_cb": self._errors.append})

    def partitions(self, needs: Needs) -> dict[str, int]:
        """The partition counts of those topics that exist. Raises with all that is not allowed.

        They are asked for by name, since a listing leaves a forbidden topic out as if absent.
        """
        answers = self._client.describe_topics(
            TopicCollection(list(needs)),
            include_authorized_operations=True,
            request_timeout=TIMEOUT_SECONDS,
        )
        counts, missing = {}, list[Acl]()
        for name, answer in answers.items():
            error = self._error_of(answer)
            if error is None:
                counts[name] = len(answer.result().partitions)
                denied = _not_among(answer.result().authorized_operations, needs[name])
                missing += [Acl(operation, "topic", name) for operation in denied]
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                missing += [Acl(operation, "topic", name) for operation in needs[name]]
            elif error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise self._failure(f"describe topic {name}", error)
        if missing:
            raise DeniedError(missing)
        return counts

    def config(self, topics: Iterable[str], key: str) -> dict[str, str]:
        resources = [ConfigResource(ResourceType.TOPIC, name) for name in topics]
        if not resources:
            return {}
        answers = self._client.describe_configs(resources, request_timeout=TIMEOUT_SECONDS)
        by_name = {resource.name: answer for resource, answer in answers.items()}
        self._require_success("DescribeConfigs", by_name)
        return {name: answer.result()[key].value for name, answer in by_name.items()}

    def create(self, configs: Mapping[str, dict[str, str]]) -> None:
        """It is no fault if someone else is quicker, but their topic may differ."""
        partitions = self._settings.partitions
        replicas = self._settings.replication_factor or _BROKERS_DEFAULT
        topics = [NewTopic(name, partitions, replicas, config=c) for name, c in configs.items()]
        answers = self._client.create_topics(topics, request_timeout=_CREATE_SECONDS)
        self._require_success("Create", answers, harmless=KafkaError.TOPIC_ALREADY_EXISTS)

    def await_topics(self, needs: Needs) -> None:
        """Brokers hear of a topic a moment after it is created."""
        deadline = time.monotonic() + _CREATE_SECONDS
        while len(self.partitions(needs)) < len(needs):
            if time.monotonic() > deadline:
                raise kafka_is_away(self._settings)
            time.sleep(_POLL_SECONDS)

    def require_connection(self) -> None:
        if error := self._error_of(self._client.describe_cluster(request_timeout=TIMEOUT_SECONDS)):
            raise self._failure("describe the cluster", error)

    def _require_success(
        self, operation: Operation, answers: Mapping[str, Future[Any]], harmless: int | None = None
    ) -> None:
        missing = []
        for name, answer in answers.items():
            error = self._error_of(answer)
            if error is None or error.code() == harmless:
                continue
            if error.code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                verb = "create" if operation == "Create" else "read the configuration of"
                raise self._failure(f"{verb} topic {name}", error)
            missing.append(Acl(operation, "topic", name))
        if missing:
            raise DeniedError(missing)

    def _error_of(self, answer: Future[Any]) -> KafkaError | None:
        """Wait for the answer, unless the connection has a fault that waiting won't mend."""
        while not answer.done():
            self._client.poll(_POLL_SECONDS)
            while self._errors:
                self._diagnose(self._errors.pop(0))
        failure = answer.exception()
        return failure.args[0] if isinstance(failure, KafkaException) else None

    def _diagnose(self, error: KafkaError) -> None:
        settings = self._settings
        if is_bad_login(error):
            raise UserError(
                f"Kafka refused the password of {settings.sasl_username} "
                f"({settings.sasl_mechanism}). Check {variable('sasl_username')} and "
                f"{variable('sasl_password')}."
            )
        for address in sorted(set(suspects(error, settings)) - self._probed):
            self._probed.add(address)
            if fault := listener_fault(settings, address):
                raise UserError(f"Kafka at {address} {fault}")

    def _failure(self, action: str, error: KafkaError) -> UserError:
        if error.code() in _PASSING:
            return kafka_is_away(self._settings)
        fault = f"Can't {action}: {error.str().rstrip('.')}."
        if error.code() == KafkaError.INVALID_REPLICATION_FACTOR:
            return UserError(f"{fault} Set {variable('replication_factor')} lower.")
        return UserError(fault)


def _not_among(allowed: list[Any] | None, needed: Sequence[Operation]) -> list[Operation]:
    if not allowed or AclOperation.DESCRIBE not in allowed:
        return []  # it has just been described, so this broker does not tell what is allowed
    return [operation for operation in needed if AclOperation[operation.upper()] not in allowed]
