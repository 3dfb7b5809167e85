"""The logs that one `ship` follows, as new ones appear and old ones fall idle."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.agent.filebeat import FileLine
from pipeline.agent.follower import Follower, TailOpener
from pipeline.agent.new_logs import NewLogs, log_of

# Past this, idle logs are closed until they grow. With %t, a crash loop leaves one for each start.
MOST_OPEN_LOGS = 64
_IDLE_SECONDS = 60


class OpenLogs:
    def __init__(self, new_logs: NewLogs, tail_of: TailOpener) -> None:
        self._new_logs, self._tail_of = new_logs, tail_of
        self._followers: dict[str, Follower] = {}

    def follow(self, paths: Iterable[Path]) -> None:
        """The files of each log must be oldest first."""
        logs: dict[str, list[Path]] = {}
        for path in dict.fromkeys(path.absolute() for path in paths):
            logs.setdefault(log_of(path), []).append(path)
        for log, files in logs.items():
            self._followers[log] = Follower(files, self._tail_of)

    def poll(self, search: bool) -> Iterator[FileLine]:
        """A log is closed only after a search and a poll, so the next search sees what follows."""
        if search:
            self.follow(self._new_logs.find(self._followers))
        for follower in self._followers.values():
            yield from follower.poll()
        if search:
            self._close_idle()

    def close(self) -> None:
        for follower in self._followers.values():
            follower.close()

    def _close_idle(self) -> None:
        written = sorted((each.written_at, log) for log, each in self._followers.items())
        for written_at, log in written[:-MOST_OPEN_LOGS]:
            if time.time() - written_at > _IDLE_SECONDS:
                self._followers.pop(log).close()
