"""An admin client that explains a failed connection or a missing ACL. Commands use it first."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import (
    AclOperation,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

from pipeline.errors import UserError
from pipeline.kafka.clients import (
    TIMEOUT_SECONDS,
    Acl,
    DeniedError,
    Operation,
    UnreachableError,
    client_config,
)
from pipeline.kafka.listener import listener_fault
from pipeline.settings import Settings, variable

_CREATE_SECONDS = 30
_POLL_SECONDS = 0.02
_DEFAULT_REPLICAS = -1
_RETRIABLE = (
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NOT_CONTROLLER,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,  # a new topic, which this broker has yet to hear of
)
_BAD_CONFIG = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)
# ssl://kafka-1:9093/1: SSL handshake failed: ...
_BROKER_IN_ERROR = re.compile(r"(?:\w+://)?(?P<address>[^/\s]+:\d+)/")
# A connection that is lost during the login has the same error code, but not this text.
_BAD_LOGIN = "SASL authentication error"
_VERBS = {
    "Create": "create",
    "DescribeConfigs": "read the configuration of",
    "AlterConfigs": "change the configuration of",
}

TopicOperations = Mapping[str, Sequence[Operation]]  # what will be done with each topic


class RefusedError(UserError):
    """Kafka answered, and would not do it."""


def brokers_unreachable(settings: Settings) -> UnreachableError:
    advice = "Check --brokers, or start one with: gcstream broker"
    return UnreachableError(f"Kafka at {settings.brokers}", advice)


def is_bad_login(error: KafkaError) -> bool:
    return error.code() == KafkaError._AUTHENTICATION and _BAD_LOGIN in error.str()


def credential(settings: Settings) -> str:
    """What we log in with, in words. Raises if that is a token, and none can be had."""
    if not settings.uses_token:
        return f"the password of {settings.sasl_username}"
    from pipeline.kafka.tokens import token_source  # slow to import

    token_source(settings).require()
    return "the AWS identity" if settings.sasl_mechanism == "AWS_MSK_IAM" else "the OAuth token"


def _login_advice(settings: Settings) -> str:
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        return "Its IAM policy must allow kafka-cluster:Connect on this cluster."
    if settings.uses_token:
        return "Its issuer, audience and scope must be those that the listener expects."
    return f"Check {variable('sasl_username')} and {variable('sasl_password')}."


def failed_addresses(error: KafkaError, settings: Settings) -> list[str]:
    """The addresses that a failure to connect may be about."""
    named = _BROKER_IN_ERROR.match(error.str())
    return [named["address"]] if named else settings.brokers.split(",")


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._errors: list[KafkaError] = []
        self._probed: set[str] = set()
        if settings.uses_token:
            credential(settings)  # or the broker would get the blame for the lack of a token
        self._client = AdminClient(client_config(settings, {"error_cb": self._errors.append}))

    def partitions(self, needs: TopicOperations) -> dict[str, int]:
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
                denied = _denied_operations(answer.result().authorized_operations, needs[name])
                missing += [Acl(operation, "topic", name) for operation in denied]
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                missing += [Acl(operation, "topic", name) for operation in needs[name]]
            elif error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise self._failure(f"describe topic {name}", error)
        if missing:
            raise DeniedError(missing)
        return counts

    def config(self, topics: Iterable[str], key: str, *, required: bool = True) -> dict[str, str]:
        """Unless they are required, it leaves out the topics whose configuration is denied."""
        resources = [ConfigResource(ResourceType.TOPIC, name) for name in topics]
        if not resources:
            return {}
        answers = self._client.describe_configs(resources, request_timeout=TIMEOUT_SECONDS)
        by_name = {resource.name: answer for resource, answer in answers.items()}
        harmless = None if required else KafkaError.TOPIC_AUTHORIZATION_FAILED
        self._require_success("DescribeConfigs", by_name, harmless)
        return {name: a.result()[key].value for name, a in by_name.items() if not a.exception()}

    def set_config(self, topic: str, config: Mapping[str, str]) -> None:
        entry = partial(ConfigEntry, incremental_operation=AlterConfigOpType.SET)
        entries = [entry(key, value) for key, value in config.items()]
        resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=entries)
        answers = self._client.incremental_alter_configs(
            [resource], request_timeout=TIMEOUT_SECONDS
        )
        self._require_success("AlterConfigs", {topic: answers[resource]})

    def create(self, configs: Mapping[str, dict[str, str]]) -> None:
        """It is no fault if someone else is quicker, but their topic may differ."""
        answers = self._create(configs, validate_only=False)
        self._require_success("Create", answers, harmless=KafkaError.TOPIC_ALREADY_EXISTS)

    def refused(self, configs: Mapping[str, dict[str, str]]) -> set[str]:
        """The topics that the cluster would not create with such a configuration."""
        answers = self._create(configs, validate_only=True)
        errors = {name: error for name, a in answers.items() if (error := self._error_of(a))}
        if any(error.code() in _RETRIABLE for error in errors.values()):
            raise brokers_unreachable(self._settings)
        return {name for name, error in errors.items() if error.code() in _BAD_CONFIG}

    def _create(
        self, configs: Mapping[str, dict[str, str]], *, validate_only: bool
    ) -> dict[str, Future[Any]]:
        partitions = self._settings.partitions
        replicas = self._settings.replication_factor or _DEFAULT_REPLICAS
        topics = [NewTopic(name, partitions, replicas, config=c) for name, c in configs.items()]
        options = {"request_timeout": _CREATE_SECONDS, "validate_only": validate_only}
        return dict(self._client.create_topics(topics, **options))

    def await_topics(self, needs: TopicOperations) -> None:
        """Brokers hear of a topic a moment after it is created."""
        deadline = time.monotonic() + _CREATE_SECONDS
        while len(self.partitions(needs)) < len(needs):
            if time.monotonic() > deadline:
                raise brokers_unreachable(self._settings)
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
                raise self._failure(f"{_VERBS[operation]} topic {name}", error)
            missing.append(Acl(operation, "topic", name))
        if missing:
            raise DeniedError(missing)

    def _error_of(self, answer: Future[Any]) -> KafkaError | None:
        """Wait for the answer, unless the connection has a fault that waiting won't fix."""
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
                f"Kafka refused {credential(settings)} ({settings.sasl_mechanism}). "
                + _login_advice(settings)
            )
        for address in sorted(set(failed_addresses(error, settings)) - self._probed):
            self._probed.add(address)
            if fault := listener_fault(settings, address):
                raise UserError(f"Kafka at {address} {fault}")

    def _failure(self, action: str, error: KafkaError) -> UserError:
        if error.code() in _RETRIABLE:
            return brokers_unreachable(self._settings)
        fault = f"Can't {action}: {error.str().rstrip('.')}."
        if error.code() == KafkaError.INVALID_REPLICATION_FACTOR:
            return RefusedError(f"{fault} Set {variable('replication_factor')} lower.")
        return RefusedError(fault)


def connection_fault(settings: Settings) -> UnreachableError:
    """Raises instead if it finds a cause: a password or a certificate may have expired."""
    Admin(settings).require_connection()
    return brokers_unreachable(settings)


def _denied_operations(allowed: list[Any] | None, needed: Sequence[Operation]) -> list[Operation]:
    if not allowed or AclOperation.DESCRIBE not in allowed:
        return []  # it has just been described, so this broker does not tell what is allowed
    return [operation for operation in needed if AclOperation[operation.upper()] not in allowed]
