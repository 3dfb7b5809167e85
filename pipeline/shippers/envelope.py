"""Opens a Kafka record: Filebeat's JSON, or a bare line whose key names its feed."""

from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from pipeline.shippers.identity import FIELDS, bare_origin, origin_of
from pipeline.shippers.line import Line, Origin, UnreadableError

MAX_MESSAGE_BYTES = 256 * 1024
MAX_OFFSET = 2**60
# What a file may hold between two shipped lines with none missing: line ends and empty lines,
LINE_END_BYTES = 8
# or a container runtime's wrapping. Docker's is the longer, and escapes some characters too.
WRAPPING_BYTES = 78
CACHED_ORIGINS = 20_000
CACHED_BYTES = 4096

_decode = msgspec.json.Decoder().decode
_canonical = msgspec.json.Encoder(order="deterministic").encode


def open_record(key: bytes | None, value: bytes | None, time: float) -> tuple[Origin, Line]:
    """The line was read at `time`, unless the record says that it was earlier."""
    if value is None:
        raise UnreadableError("null-value", "The record has no value.")
    try:
        text = value.decode()
    except UnicodeDecodeError as error:
        raise UnreadableError("not-utf8", f"Byte {error.start} is not UTF-8.") from None
    if text.startswith("{") and not text.startswith("{Heap "):
        return _open_json(key, value, time)
    _check_length(len(value))
    if not key:
        raise UnreadableError("no-key", "A bare line needs a Kafka key, to name its feed.")
    return _bare_origin(key[:CACHED_BYTES]), Line(text, time)


def _open_json(key: bytes | None, value: bytes, time: float) -> tuple[Origin, Line]:
    try:
        document = _decode(value)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnreadableError("broken-json", str(error)) from None
    text = document.pop("message", None)
    if not isinstance(text, str):
        raise UnreadableError("unknown-envelope", 'The JSON has no text under "message".')
    size = len(text) if text.isascii() else len(text.encode())
    _check_length(size)
    read_at = min(_time(document.pop("@timestamp", None)) or time, time)
    offset = reach = -1
    if isinstance(log := document.get("log"), dict):
        stated, flags = log.pop("offset", None), log.pop("flags", None)
        if type(stated) is int and 0 <= stated < MAX_OFFSET:
            offset = stated
            reach = offset + size + (_wrapping(text) if "stream" in document else LINE_END_BYTES)
            if isinstance(flags, list) and "truncated" in flags:
                reach = MAX_OFFSET
    # What is left is the same on every line of a file, so its meaning is worked out once.
    rest = _canonical(document)
    cached = len(rest) + len(key or b"") <= CACHED_BYTES
    return (_cached_origin if cached else _origin)(rest, key), Line(text, read_at, offset, reach)


def _origin(document: bytes, key: bytes | None) -> Origin:
    origin = origin_of(_decode(document), key.decode(errors="replace") if key else None, FIELDS)
    if origin is None:
        raise UnreadableError("no-key", "No host, path, pod or Kafka key names the line's feed.")
    return origin


_cached_origin = lru_cache(CACHED_ORIGINS)(_origin)


@lru_cache(CACHED_ORIGINS)
def _bare_origin(key: bytes) -> Origin:
    return bare_origin(key.decode(errors="replace"))


def _wrapping(text: str) -> int:
    escaped = 5 * sum(map(text.count, "<>&")) + sum(map(text.count, '"\\\t'))
    return WRAPPING_BYTES + escaped


def _time(stated: Any) -> float | None:
    try:
        return max(datetime.fromisoformat(stated).timestamp(), 0.0)
    except (TypeError, ValueError, OverflowError):
        return None


def _check_length(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise UnreadableError(
            "too-long", f"The line has {size} bytes; the limit is {MAX_MESSAGE_BYTES}."
        )
