"""OpenTelemetry's JSON, where one record holds many lines."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from pipeline.shippers.fields import Document
from pipeline.shippers.line import UnreadableError

MAX_ATTRIBUTES = 128  # OpenTelemetry's own default limit


class _Value(Struct, rename="camel"):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None


class _Attribute(Struct):
    key: str
    value: _Value = field(default_factory=_Value)


class _Resource(Struct):
    attributes: list[_Attribute] = []


class _Record(_Resource, rename="camel"):
    body: _Value = field(default_factory=_Value)
    observed_time_unix_nano: float = 0


class _Scope(Struct, rename="camel"):
    log_records: list[_Record] = []


class _Logs(Struct, rename="camel"):
    resource: _Resource = field(default_factory=_Resource)
    scope_logs: list[_Scope] = []


def otlp_lines(resource_logs: object) -> Iterator[tuple[Document, list[Document]]]:
    """Each resource's attributes, and its lines as flat documents like any other shipper's."""
    try:
        # Not strict, since 64-bit numbers come as strings.
        resources = msgspec.convert(resource_logs, list[_Logs], strict=False)
    except msgspec.ValidationError as error:
        raise UnreadableError("unknown-envelope", f"Not OTLP logs: {error}") from None
    for logs in resources:
        records = (record for scope in logs.scope_logs for record in scope.log_records)
        yield _attributes(logs.resource), [_line(record) for record in records]


def _line(record: _Record) -> Document:
    read_at = record.observed_time_unix_nano / 1e9
    return _attributes(record) | {"message": record.body.string_value or "", "@timestamp": read_at}


def _attributes(holder: _Resource) -> Document:
    return {a.key: _plain(a.value) for a in holder.attributes[:MAX_ATTRIBUTES]}


def _plain(value: _Value) -> object:
    return value.string_value or value.double_value or value.int_value
