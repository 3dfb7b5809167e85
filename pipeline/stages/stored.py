"""The form of all that the pipeline keeps in Kafka for itself: a version byte, then MessagePack."""

from typing import TypeVar

import msgspec

from pipeline.errors import UserError

# 2 added deferred feeds and the records of findings, which a worker of format 1 would lose.
# Its entries differ only by fields with defaults, so one decoder reads both.
FORMAT_VERSION = 2

T = TypeVar("T")

encode = msgspec.msgpack.Encoder().encode


class NewerFormatError(UserError):
    """Skipping such data would lose it, so the worker stops."""


def versioned(value: object) -> bytes:
    return bytes([FORMAT_VERSION]) + encode(value)


def unversioned(stored: bytes, decoder: msgspec.msgpack.Decoder[T]) -> T:
    # Versions stay below the printable characters, so that stray text is never taken for one.
    if stored and FORMAT_VERSION < stored[0] < ord("\t"):
        raise NewerFormatError(
            f"This namespace holds state in format {stored[0]}, and this gcstream reads up to "
            f"{FORMAT_VERSION}. Upgrade it, or use a new --namespace."
        )
    return decoder.decode(memoryview(stored)[1:])
