"""The logs that one `ship` follows, as new ones appear and old ones fall idle."""

import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.agent.filebeat import FileLine
from pipeline.agent.follower import Follower, TailOpener
from pipeline.agent.log_paths import log_of
from pipeline.errors import UserError

# Past this, idle logs are closed until they grow. With %t, a crash loop leaves one for each start.
MOST_OPEN_LOGS = 64
_IDLE_SECONDS = 60


class LogFollowerPool:
    """A fault in a log that was named is raised. One in a log that was found is only told."""

    def __init__(
        self, tail_of: TailOpener, named: Container[str], say: Callable[[str], None]
    ) -> None:
        self._tail_of, self._named, self._say = tail_of, named, say
        self._followers: dict[str, Follower] = {}
        self._told: set[str] = set()

    def __contains__(self, log: object) -> bool:
        return log in self._followers

    def follow(self, paths: Iterable[Path]) -> None:
        """The files of each log must be oldest first."""
        logs: dict[str, list[Path]] = {}
        for path in dict.fromkeys(path.absolute() for path in paths):
            logs.setdefault(log_of(path), []).append(path)
        for log, files in logs.items():
            with self._failing_alone(log):
                self._followers[log] = Follower(files, self._tail_of)

    def poll(self) -> Iterator[FileLine]:
        for log, follower in list(self._followers.items()):
            with self._failing_alone(log):
                yield from follower.poll()

    def close(self) -> None:
        for follower in self._followers.values():
            follower.close()

    def close_idle(self) -> None:
        written = sorted((each.written_at, log) for log, each in self._followers.items())
        for written_at, log in written[:-MOST_OPEN_LOGS]:
            if time.time() - written_at > _IDLE_SECONDS:
                self._followers.pop(log).close()

    @contextmanager
    def _failing_alone(self, log: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"Cannot follow {error.filename or log}: {error.strerror}."
            if log in self._named:
                raise UserError(message) from None
            if follower := self._followers.pop(log, None):
                follower.close()
            if log not in self._told:
                self._told.add(log)
                self._say(message)
