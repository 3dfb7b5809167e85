"""Kafka's permissions, in the words of its own tools."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from pipeline.errors import UserError

Operation = Literal["Read", "Write", "Create", "Describe", "DescribeConfigs"]
Resource = Literal["topic", "group", "transactional id"]


class Acl(NamedTuple):
    operation: Operation
    resource: Resource
    name: str

    def __str__(self) -> str:
        return f"{self.operation} on {self.resource} {self.name}"


class DeniedError(UserError):
    def __init__(self, missing: Iterable[Acl]) -> None:
        acls = ", ".join(map(str, missing))
        super().__init__(f"Kafka denies access. This user needs an ACL for: {acls}.")
