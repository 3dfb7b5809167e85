"""A folder in which a host's shippers note what they have sent, so that they agree on it."""

import fcntl
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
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


def log_finder(name_of: Callable[[str], str]) -> Callable[[Path], list[Path]]:
    """Gives the files that are left of a log. It lists a folder once, as one may hold thousands."""

    @cache
    def logs_in(folder: Path) -> dict[str, list[Path]]:
        logs: dict[str, list[Path]] = {}
        for file in folder.iterdir() if folder.is_dir() else ():
            logs.setdefault(name_of(file.name), []).append(file)
        return logs

    def files_of(log: Path) -> list[Path]:
        # A member of an archive, or a log's content, has a file in place of a folder.
        place = next((part for part in log.parents if part.is_file()), log)
        return logs_in(place.parent).get(name_of(place.name), [])

    return files_of
