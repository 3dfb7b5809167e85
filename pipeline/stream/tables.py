"""Faust tables that hold a shard for each partition, and are restored in batches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import faust

from pipeline.stream.hooks import App, Batches, batches_of


@dataclass
class Restored:
    """The last stored value of each key, still encoded: most are overwritten many times."""

    next: int = 0  # all of the changelog before this offset has been read
    values: dict[bytes, bytes] = field(default_factory=dict)


class ShardTable(faust.Table):
    """Maps a partition to its shard. Its task writes the changelog, inside the checkpoint."""

    def __init__(
        self, app: App, changelog: str, partitions: int, progressed: Callable[[], None]
    ) -> None:
        topic = app.topic(changelog, schema=Batches(), acks=False, maxsize=4)
        # A buffer of 1 would have Faust go on reading the changelog after recovery.
        super().__init__(
            app,
            name=changelog,
            partitions=partitions,
            changelog_topic=topic,
            recovery_buffer_size=2,
        )
        self.restored: dict[int, Restored] = {}
        self._progressed = progressed

    def apply_changelog_batch(self, batch: Iterable[faust.EventT]) -> None:
        for tp, fetched in batches_of(batch):
            restored = self.restored.setdefault(tp.partition, Restored())
            if fetched.start > restored.next:
                continue  # Faust dropped a batch; the state stays short, and the worker exits
            restored.next = fetched.next
            for record in fetched.records:
                assert record.key is not None  # a compacted topic takes no other
                if record.value is None:
                    restored.values.pop(record.key, None)
                else:
                    restored.values[record.key] = record.value
            self._progressed()

    def on_key_set(self, key: Any, value: Any) -> None:
        """A shard marks its own changes."""

    def on_key_del(self, key: Any) -> None:
        """A shard that is dropped lives on in the changelog, for its next owner."""

    def forget(self) -> None:
        self.restored.clear()
        self.clear()
