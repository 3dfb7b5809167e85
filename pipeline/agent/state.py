"""What the agent remembers of JVMs and their logs across its own restarts."""

import fcntl
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct

from pipeline.agent.discovery import JvmProcess, is_running
from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.followed_log import FollowedLog
from pipeline.agent.gc_log import LogFiles
from pipeline.agent.mounts import host_folder
from pipeline.errors import UserError

VERSION = 1


class JvmState(Struct, omit_defaults=True):
    group: str  # its pod, or else its app
    env: str | None = None
    number: int | None = None  # within those two
    recorded_at: float | None = None  # by its uptime, which no change of the clock moves
    named_episode: str | None = None  # the leak whose method has been sent


class _Stored(Struct):
    version: int
    boot: str = ""
    jvms: dict[str, JvmState] = {}
    logs: list[FollowedLog] = []


class AgentState:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "agent.json"
        self._boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = (folder / "agent.lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._saved = self._path.read_bytes() if self._path.exists() else b'{"version":1}'
            stored = msgspec.json.decode(self._saved, type=_Stored)
        except BlockingIOError:
            raise UserError(f"Another agent uses {folder}. Stop it, or give --state.") from None
        except OSError as error:
            raise self._unusable(error) from None
        except msgspec.DecodeError:
            raise UserError(f"{self._path} is damaged. Delete it.") from None
        if stored.version > VERSION:
            raise UserError(f"{self._path} has version {stored.version}. Upgrade, or delete it.")
        self._jvms = stored.jvms if stored.boot == self._boot else {}
        self.logs = stored.logs  # these outlast a reboot, which ends every JVM

    def close(self) -> None:
        self._lock.close()

    def of(self, jvm: JvmProcess) -> JvmState:
        return self._jvms.setdefault(_key(jvm), JvmState(jvm.pod or jvm.app))

    def number(self, jvm: JvmProcess, env: str | None) -> int:
        """The lowest that is free, so a JVM that restarts gets its name back."""
        own = self.of(jvm)
        if own.number is None or own.env != env:
            peers = (o for o in self._jvms.values() if (o.group, o.env) == (own.group, env))
            taken = {peer.number for peer in peers}
            own.env, own.number = env, next(n for n in count(1) if n not in taken)
        return own.number

    def keep_only(self, jvms: Iterable[JvmProcess]) -> None:
        self._jvms = {key: self._jvms[key] for key in map(_key, jvms) if key in self._jvms}

    def forget(self, jvm: JvmProcess) -> None:
        self._jvms.pop(_key(jvm), None)

    def log_of(self, jvm: JvmProcess) -> FollowedLog | None:
        own = self._boot, jvm.pid, jvm.start_ticks
        return next((log for log in self.logs if (log.boot, log.pid, log.start_ticks) == own), None)

    def remember_log(self, jvm: JvmProcess, files: LogFiles, fields: FilebeatFields) -> None:
        found = host_folder(jvm.pid, files.path.parent, files.folder)
        log = FollowedLog(
            boot=self._boot,
            pid=jvm.pid,
            start_ticks=jvm.start_ticks,
            started_at=jvm.started_at(),
            uid=jvm.uid,
            app=jvm.app,
            fields=fields,
            jvm_path=os.fsencode(files.path),
            host_folder=(os.fsencode(found.root), os.fsencode(found.path)) if found else None,
        )
        if earlier := self.log_of(jvm):
            log.shipped_until = earlier.shipped_until
            self.logs.remove(earlier)
        self.logs.append(log)

    def ended_logs(self, running: Iterable[JvmProcess]) -> list[FollowedLog]:
        """Oldest first. With --pid, a JVM may be running although it is not among those given."""
        known = {(jvm.pid, jvm.start_ticks) for jvm in running}

        def has_ended(log: FollowedLog) -> bool:
            process = log.pid, log.start_ticks
            return log.boot != self._boot or not (process in known or is_running(*process))

        return sorted(filter(has_ended, self.logs), key=lambda log: log.started_at)

    def save(self) -> None:
        content = msgspec.json.encode(_Stored(VERSION, self._boot, self._jvms, self.logs))
        if content != self._saved:
            try:
                with (draft := self._path.with_suffix(".new")).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())  # or a crash of the host may leave it empty
                draft.replace(self._path)
            except OSError as error:
                raise self._unusable(error) from None
            self._saved = content

    def _unusable(self, error: OSError) -> UserError:
        return UserError(
            f"Can't keep state in {self._path.parent}: {error.strerror}. Choose another --state."
        )


def _key(jvm: JvmProcess) -> str:
    return f"{jvm.pid}-{jvm.start_ticks}"
