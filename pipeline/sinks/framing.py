"""The formats of a sink's values. The first byte tells them apart, so a topic may mix them."""

from collections.abc import Callable
from typing import Any

import fastavro
import msgspec
from fastavro.schema import SchemaParseException, UnknownType

from pipeline.errors import UserError
from pipeline.records.base import Record
from pipeline.sinks import avro
from pipeline.sinks.avro import R

_CONFLUENT_MAGIC = b"\x00"
_CONFLUENT_HEADER_BYTES = 5


def encode_confluent(record: Record, schema_id: int) -> bytes:
    return _CONFLUENT_MAGIC + schema_id.to_bytes(4) + avro.encode_body(record)


class Decoder:
    def __init__(self, registered: Callable[[int], Any]) -> None:
        """`registered` gives the schema that has an id. It is asked once for each."""
        self._registered = registered
        self._writers: dict[int, Any] = {}

    def decode(self, value: bytes, kind: type[R]) -> R:
        if value.startswith(avro.MAGIC):
            return avro.decode(value, kind)
        if value.startswith(_CONFLUENT_MAGIC) and len(value) > _CONFLUENT_HEADER_BYTES:
            writer = self._writer(int.from_bytes(value[1:_CONFLUENT_HEADER_BYTES]))
            return avro.decode_body(value[_CONFLUENT_HEADER_BYTES:], kind, writer)
        if value.startswith(b"{"):
            return _decode_json(value, kind)
        raise UserError(f"It begins with '{value[:8].hex()}', which is in none of our formats.")

    def _writer(self, schema_id: int) -> Any:
        if schema_id not in self._writers:
            try:
                self._writers[schema_id] = fastavro.parse_schema(self._registered(schema_id))
            except (SchemaParseException, UnknownType, KeyError):
                raise UserError(f"Its schema, {schema_id}, is not an Avro schema.") from None
        return self._writers[schema_id]


def _decode_json(value: bytes, kind: type[R]) -> R:
    try:
        return msgspec.json.decode(value, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"It is no {kind.__name__} in JSON ({error!s:.200}).") from None
