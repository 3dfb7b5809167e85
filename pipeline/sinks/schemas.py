"""Avro schemas, made from the record types."""

import json
from typing import Any

import msgspec
from msgspec import inspect

_PRIMITIVES: dict[type, Any] = {
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "long",
    inspect.FloatType: "double",
    inspect.StrType: "string",
    # Not an enum: a reader with an older schema must survive a new value.
    inspect.LiteralType: "string",
    inspect.DateTimeType: {"type": "long", "logicalType": "timestamp-micros"},
}


def schema_of(record: type) -> dict[str, Any]:
    return {"namespace": "gcstream", **_schema(inspect.type_info(record), set())}


def schema_text(record: type) -> str:
    return json.dumps(schema_of(record), indent=2) + "\n"


def _schema(kind: inspect.Type, defined: set[type]) -> Any:
    match kind:
        case inspect.StructType(cls=cls) if cls in defined:
            return cls.__name__
        case inspect.StructType(cls=cls, fields=fields):
            defined.add(cls)
            members = [_field(field, defined) for field in fields]
            return {"type": "record", "name": cls.__name__, "doc": cls.__doc__, "fields": members}
        case inspect.UnionType(types=types):
            # A default must be of a union's first type.
            return sorted((_schema(member, defined) for member in types), key=lambda s: s != "null")
        case inspect.ListType(item_type=item) | inspect.VarTupleType(item_type=item):
            return {"type": "array", "items": _schema(item, defined)}
        case inspect.DictType(value_type=value):
            return {"type": "map", "values": _schema(value, defined)}
    return _PRIMITIVES[type(kind)]


def _field(field: inspect.Field, defined: set[type]) -> dict[str, Any]:
    schema = {"name": field.name, "type": _schema(field.type, defined)}
    if field.default is not msgspec.NODEFAULT:
        schema["default"] = (
            list(field.default) if isinstance(field.default, tuple) else field.default
        )
    elif field.default_factory is not msgspec.NODEFAULT:
        schema["default"] = field.default_factory()
    return schema
