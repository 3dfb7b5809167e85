"""Every schema that a version has written with, so that stored records outlive changes."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

_PACKAGE = Path(__file__).resolve().parents[1]


def fingerprint_of(schema: Any) -> str:
    """In hex, in the order that a record's header has it."""
    return fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")


@cache
def released_schemas() -> dict[str, Any]:
    """Parsed, by fingerprint."""
    schemas = (json.loads(path.read_text()) for path in _folder().glob("*.avsc"))
    return {fingerprint_of(schema): fastavro.parse_schema(schema) for schema in schemas}


def _folder() -> Path:
    """A wheel has it inside the package, and a checkout beside it."""
    inside = _PACKAGE / "schemas" / "released"
    return inside if inside.is_dir() else _PACKAGE.parent / "schemas" / "released"
