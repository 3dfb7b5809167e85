"""The logs of JVMs that have ended. Each is remembered until Kafka has taken its last lines."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from pipeline.agent.discovery import JvmProcess
from pipeline.agent.filebeat import FileLine
from pipeline.agent.followed_log import FollowedLog
from pipeline.agent.follower import Tail
from pipeline.agent.gc_log import LogFiles
from pipeline.agent.path_claims import REMEMBERED_SECONDS
from pipeline.agent.shipper import Shipper
from pipeline.agent.state import AgentState

MOST_LOGS = 1000


@dataclass
class EndedLogs:
    state: AgentState
    shipper: Shipper
    is_chosen: Callable[[str], bool]  # by its app
    deletes_attached: bool
    say: Callable[[str], None]
    _unsent: dict[FollowedLog, list[Tail]] = field(default_factory=dict)
    _unconfirmed: dict[FollowedLog, LogFiles] = field(default_factory=dict)

    def add_sent(self, log: FollowedLog, files: LogFiles) -> None:
        """Of a JVM that was followed to its end. It takes over the open folder."""
        self._unconfirmed[log] = files

    def open_missed(self, running: Collection[JvmProcess]) -> None:
        """Those whose JVM ended unwatched. Opening them must not wait for Kafka."""
        ended = self.state.ended_logs(running)
        for log in ended[:-MOST_LOGS]:
            self.say(f"{log}: its log is forgotten, as {MOST_LOGS:,} later ones wait for Kafka.")
            self._forget(log)
        for log in ended[-MOST_LOGS:]:
            if not self.is_chosen(log.app):
                self._forget(log)
            elif log not in self._unconfirmed:
                try:
                    self._open(log, running)
                except OSError as error:
                    self.say(f"{log}: ended unwatched. Can't read {log.path}: {error.strerror}.")
                    self._forget(log)

    def send(self) -> None:
        for log, tails in self._unsent.items():
            envelopes = self.shipper.envelopes_for(log.path, log.fields)
            for tail in tails:
                try:
                    self.shipper.send(_all_lines(tail), envelopes)
                except OSError as error:
                    self.say(f"{log}: can't read its GC data: {error.strerror}.")
                tail.close()
        self._unsent.clear()

    def forget_delivered(self) -> None:
        if self._unconfirmed and self.shipper.has_delivered():
            for log, files in list(self._unconfirmed.items()):
                if self.deletes_attached and files.is_attached:
                    files.delete()
                self._forget(log)
            self.state.save()

    def _open(self, log: FollowedLog, running: Collection[JvmProcess]) -> None:
        files = self._unconfirmed[log] = log.open()
        tails = self._unsent[log] = []
        since = max(log.since, time.time() - REMEMBERED_SECONDS)
        for file in files.written_in(since, self.taken_over_at(log, files, running)):
            with suppress(FileNotFoundError):  # it is no plain file of the JVM's user
                tails.append(files.tail(file))
        if tails:
            self.say(f"{log}: ended unwatched. Sending the rest of {log.path}.")

    def taken_over_at(
        self, log: FollowedLog, files: LogFiles, running: Collection[JvmProcess]
    ) -> float:
        """When the next JVM with this log began. Its files must not go under the old labels."""
        starts = chain(
            (jvm.started_at() for jvm in running if files.is_written_by(jvm)),
            (other.started_at for other in self.state.logs if other.place == log.place),
        )
        return min((start for start in starts if start > log.started_at), default=math.inf)

    def _forget(self, log: FollowedLog) -> None:
        for tail in self._unsent.pop(log, ()):
            tail.close()
        if files := self._unconfirmed.pop(log, None):
            files.close()
        self.state.logs.remove(log)


def _all_lines(tail: Tail) -> Iterator[FileLine]:
    yield from tail.read()
    yield from tail.finish()
