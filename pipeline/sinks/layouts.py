"""Schemas without unions, which write the same bytes as a record's own schema, and far sooner.

fastavro finds a union's branch by validating the value against each, and that is most of its work.
All our unions are "null or a value", and a log's records have few patterns of nulls. So each
pattern gets a schema in which the branch numbers are constants.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import count, repeat
from operator import is_
from types import UnionType
from typing import Any, get_args

import fastavro
from msgspec import Struct, StructMeta
from msgspec.structs import astuple, fields

from pipeline.sinks.schemas import schema_of

# For each field: whether it is null, or the pattern of the record in it.
Pattern = tuple["bool | Pattern", ...]

_NULLS = repeat(None)


def layout_of(record: Struct) -> Any:
    return _layout(type(record), _pattern(record))


def _pattern(record: Struct) -> Pattern:
    values = astuple(record)
    pattern: list[Any] = list(map(is_, values, _NULLS))
    for index in _record_fields(type(record)):
        if not pattern[index]:
            pattern[index] = _pattern(values[index])
    return tuple(pattern)


@cache
def _record_fields(kind: type[Struct]) -> list[int]:
    return [index for index, field in enumerate(fields(kind)) if _holds_record(field.type)]


def _holds_record(kind: object) -> bool:
    members = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    return any(isinstance(member, StructMeta) for member in members)


@lru_cache(maxsize=1024)
def _layout(kind: type, pattern: Pattern) -> Any:
    whole: Any = fastavro.schema.expand_schema(schema_of(kind))
    return fastavro.parse_schema(_resolved(whole, pattern, count()))


def _resolved(schema: dict[str, Any], pattern: Pattern, serial: Iterator[int]) -> dict[str, Any]:
    written = []
    for field, held in zip(schema["fields"], pattern, strict=True):
        kind, is_null = field["type"], held is True
        if isinstance(kind, list):  # no record has such a field, so its default is written
            written.append({"name": f"_{next(serial)}", "type": "int", "default": int(not is_null)})
            kind = kind[1]
        elif is_null:
            raise ValueError(f"{field['name']} can't be null")
        if not is_null:
            nested = isinstance(held, tuple) and held
            kind = _resolved(kind, nested, serial) if nested else _renamed(kind, serial)
            written.append({"name": field["name"], "type": kind})
    return {"type": "record", "name": f"_{next(serial)}", "fields": written}


def _renamed(schema: Any, serial: Iterator[int]) -> Any:
    """A name may be defined only once, and the expanded schema repeats them."""
    if isinstance(schema, list):
        return [_renamed(member, serial) for member in schema]
    if not isinstance(schema, dict):
        return schema
    renamed = {key: _renamed(value, serial) for key, value in schema.items()}
    return renamed | {"name": f"_{next(serial)}"} if schema["type"] == "record" else renamed
