"""JSON on standard output."""

import sys
from collections.abc import Iterable

import msgspec


def print_json_lines(records: Iterable[object]) -> None:
    encode = msgspec.json.Encoder().encode
    sys.stdout.buffer.writelines(encode(record) + b"\n" for record in records)
    sys.stdout.buffer.flush()


def print_json(document: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")
