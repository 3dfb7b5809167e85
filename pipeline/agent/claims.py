"""A folder in which a host's shippers note what they have sent, so that they agree on it."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.model.labels import Labels


@dataclass
class ClaimsFolder:
    """A claim holds for one topic and one set of labels.

    The lines matter more than their name, so where nothing can be written, each claim is granted.
    """

    folder: Path
    brokers: str
    topic: str

    def _key(self, labels: Labels, *subject: str) -> str:
        row = self.brokers, self.topic, labels.env, labels.app, labels.role, labels.host, labels.jvm
        return hashlib.sha256(repr((*row, *subject)).encode()).hexdigest()

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._make_folder()
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
