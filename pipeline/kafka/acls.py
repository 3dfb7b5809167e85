"""Kafka's refusals, as messages that name the missing ACL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from confluent_kafka import KafkaError, KafkaException

from pipeline.errors import UserError

Operation = Literal["Read", "Write", "Create", "Describe", "DescribeConfigs"]
Resource = Literal["topic", "group", "transactional id"]

_REFUSED: dict[int, Resource] = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "topic",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "group",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "transactional id",
}


class Acl(NamedTuple):
    operation: Operation
    resource: Resource
    name: str

    def __str__(self) -> str:
        return f"{self.operation} on {self.resource} {self.name}"


class DeniedError(UserError):
    def __init__(self, missing: Iterable[Acl], joint: str = ", ") -> None:
        acls = joint.join(map(str, missing))
        super().__init__(f"Kafka denies access. This user needs an ACL for: {acls}.")


def explained(error: BaseException, used: Iterable[Acl] = ()) -> BaseException:
    """A refusal by either client as a DeniedError, and any other error as it is.

    librdkafka says only what kind of resource it was, so the caller says which it `used`.
    """
    resource = _REFUSED.get(_code(error))
    if resource is None:
        return error
    if isinstance(error, KafkaException):
        suspects = [acl for acl in used if acl.resource == resource]
    else:
        suspects = [Acl("Read", resource, name) for name in _names(error)]  # aiokafka only reads
    return DeniedError(suspects, " or ") if suspects else error


@contextmanager
def using(acls: Iterable[Acl]) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise explained(error, acls) from None


def _code(error: BaseException) -> int:
    if isinstance(error, KafkaException):
        return int(error.args[0].code())
    is_aiokafkas = type(error).__module__ == "aiokafka.errors"  # which only the stream imports
    return getattr(error, "errno", 0) if is_aiokafkas else 0


def _names(error: BaseException) -> list[str]:
    named = error.args[0] if error.args else ()
    return [named] if isinstance(named, str) else sorted(named)
