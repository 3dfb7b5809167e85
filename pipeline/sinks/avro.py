"""Avro's single-object framing: C3 01, the fingerprint of the writer's schema, then the record."""

import io
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

import fastavro
import msgspec
from fastavro.schema import fingerprint, to_parsing_canonical_form

from pipeline.errors import UserError
from pipeline.records.base import Record
from pipeline.sinks.schemas import schema_of

MAGIC = b"\xc3\x01"

R = TypeVar("R", bound=Record)


def encode(record: Record) -> bytes:
    header, schema = _framing(type(record))
    out = io.BytesIO()
    out.write(header)
    fastavro.schemaless_writer(out, schema, msgspec.to_builtins(record, builtin_types=[datetime]))
    return out.getvalue()


def decode(value: bytes, kind: type[R]) -> R:
    header, schema = _framing(kind)
    source = io.BytesIO(value)
    if source.read(len(header)) != header:
        raise UserError(
            f"A record that begins {value[: len(header)].hex()} is no {kind.__name__} that this "
            "version knows. If a newer gcstream wrote it, upgrade."
        )
    return msgspec.convert(fastavro.schemaless_reader(source, schema, None), kind)


@cache
def _framing(kind: type) -> tuple[bytes, Any]:
    schema = fastavro.parse_schema(schema_of(kind))
    digest = fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
    return MAGIC + bytes.fromhex(digest), schema
