"""One partition's part of a table. Writes only mark keys, and a checkpoint collects them."""

import logging
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec

from pipeline.stages.stored import unversioned, versioned

MAX_ENTRY_BYTES = 950_000

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Shard(Generic[K, V]):
    """Entries are in the order of their last write, so the first has been untouched for longest."""

    def __init__(self, key_type: Any, value_type: Any, stored: Mapping[bytes, bytes]) -> None:
        keys, values = msgspec.json.Decoder(key_type), msgspec.msgpack.Decoder(value_type)
        self.entries: dict[K, V] = {
            keys.decode(k): unversioned(v, values) for k, v in stored.items()
        }
        self._changed: set[K] = set()

    def put(self, key: K, value: V) -> None:
        self.entries.pop(key, None)
        self.entries[key] = value
        self._changed.add(key)

    def delete(self, key: K) -> None:
        self.entries.pop(key, None)
        self._changed.add(key)

    def changes(self) -> Iterator[tuple[bytes, bytes | None]]:
        """Each key written since the last call, and its stored form. None is a tombstone."""
        changed, self._changed = self._changed, set()
        for key in changed:
            yield msgspec.json.encode(key), self._stored(key) if key in self.entries else None

    def _stored(self, key: K) -> bytes | None:
        """The caps on its parts should make an entry fit. If not, a crash would recur for ever."""
        with suppress(OverflowError, UnicodeError):
            if len(stored := versioned(self.entries[key])) <= MAX_ENTRY_BYTES:
                return stored
        log.error("A bug in gcstream made entry %r unfit for Kafka, so it is reset.", key)
        del self.entries[key]
        return None
