"""What the agent stores of a log that it follows, so as to send its rest once its JVM is gone."""

import errno
import os
from pathlib import Path, PurePath

from msgspec import Struct

from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.gc_log import LogFiles
from pipeline.agent.jvm_files import open_folder
from pipeline.ingest.log_names import without_rotation

_SLACK_SECONDS = 2  # a file's time is coarser than the clock


class FollowedLog(Struct, eq=False):
    """Paths are bytes, since a file's name may be any bytes, and JSON text may not."""

    boot: str
    pid: int
    start_ticks: int
    started_at: float
    uid: int
    app: str
    fields: FilebeatFields
    jvm_path: bytes  # as the JVM saw it
    host_folder: tuple[bytes, bytes] | None  # a root, and the path of the log's folder in it
    shipped_until: float = 0.0  # Kafka has all that was logged by this time

    def __str__(self) -> str:
        return f"{self.app} (pid {self.pid})"

    @property
    def path(self) -> PurePath:
        return PurePath(os.fsdecode(self.jvm_path))

    @property
    def place(self) -> tuple[object, str]:
        """The same for all JVMs that have written to one log."""
        return self.host_folder, without_rotation(self.path.name)

    @property
    def since(self) -> float:
        """Files that were last written before this time have been sent, or are another JVM's."""
        return max(self.started_at, self.shipped_until - _SLACK_SECONDS)

    def open(self) -> LogFiles:
        if self.host_folder is None:
            raise FileNotFoundError(errno.ENOENT, "it was in no folder of the host")
        root, folder = map(os.fsdecode, self.host_folder)
        return LogFiles(self.path, open_folder(Path(root), PurePath(folder)), self.uid)
