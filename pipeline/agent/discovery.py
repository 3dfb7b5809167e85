"""Finds the host's JVMs in /proc, those in containers too. It only reads."""

import os
import pwd
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.agent.launch import VARIABLES, Launch, app_name, launch_of, pod_name
from pipeline.agent.pods import pod_of

_JAVA = b"java"
_MIN_THREADS = 4  # a JVM has more, so most processes need no closer look
_NEW_SECONDS = 60  # for so long, a start script may yet replace itself with java
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class JvmProcess:
    pid: int
    start_ticks: int  # since boot; it tells a reused pid
    uid: int
    user: str
    app: str
    own_pid: int  # as it sees itself, which differs in a container
    pod: str | None
    namespace: str | None  # of its pod
    # These two may hold secrets. Never print or send them.
    launch: Launch = field(repr=False, compare=False)
    environment: Mapping[str, str] = field(repr=False, compare=False)

    @property
    def root(self) -> Path:
        return Path(f"/proc/{self.pid}/root")

    @property
    def in_container(self) -> bool:
        return self.own_pid != self.pid

    def uptime_seconds(self) -> float:
        return (_ticks_now() - self.start_ticks) / _TICKS_PER_SECOND

    def started_at(self) -> float:
        """Rounded up to a tick, so that what an earlier JVM wrote comes before it."""
        uptime = self.uptime_seconds()  # first, so that a delay here rounds up too
        return time.time() - uptime + 1 / _TICKS_PER_SECOND

    def is_running(self) -> bool:
        return is_running(self.pid, self.start_ticks)


@dataclass(frozen=True)
class _Stat:
    pid: int
    start_ticks: int
    name: bytes
    threads: int = field(compare=False)


class Discovery:
    """Looks closely at a process only once, so that it can be asked often."""

    def __init__(self, pids: Collection[int] = ()) -> None:
        """With `pids`, no other process is looked at."""
        self._pids = pids
        self._known: dict[_Stat, JvmProcess | None] = {}
        self._old: set[int] = set()  # the pids of all processes that are no longer new

    def jvms(self) -> list[JvmProcess]:
        stats = list(filter(None, map(_stat, sorted(self._pids or _all_pids()))))
        new_from = _ticks_now() - _NEW_SECONDS * _TICKS_PER_SECOND
        self._old = {stat.pid for stat in stats if stat.start_ticks < new_from}
        threaded = (stat for stat in stats if stat.threads >= _MIN_THREADS)
        self._known = {s: self._known[s] if s in self._known else _jvm(s) for s in threaded}
        return [jvm for jvm in self._known.values() if jvm]

    def new_jvms(self, skipped: Iterable[int]) -> list[JvmProcess]:
        """Cheap, as it skips old processes. It leaves out other launchers, such as jcmd's."""
        pids = set(self._pids or _all_pids()).difference(self._old, skipped)
        stats = [
            stat
            for stat in filter(None, map(_stat, pids))
            if stat.name == _JAVA and stat.threads >= _MIN_THREADS
        ]
        self._known |= {stat: _jvm(stat) for stat in stats if stat not in self._known}
        return [jvm for stat in stats if (jvm := self._known[stat])]


def find_jvms(pids: Collection[int] = ()) -> list[JvmProcess]:
    return Discovery(pids).jvms()


def is_running(pid: int, start_ticks: int) -> bool:
    stat = _stat(pid)
    return stat is not None and stat.start_ticks == start_ticks


def _ticks_now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME) * _TICKS_PER_SECOND


def _all_pids() -> list[int]:
    return list(map(int, filter(str.isdigit, os.listdir("/proc"))))  # noqa: PTH208 - Path is slow


def _stat(pid: int) -> _Stat | None:
    """None for a process that has ended, even if nobody has waited for it yet."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:  # noqa: PTH123 - Path is slow
            head, _, tail = file.read(4096).rpartition(b") ")
    except OSError:
        return None
    fields = tail.split()
    if len(fields) < 20 or fields[0] in (b"Z", b"X"):
        return None
    return _Stat(pid, int(fields[19]), head.partition(b"(")[2], int(fields[17]))


def _jvm(stat: _Stat) -> JvmProcess | None:
    folder = Path(f"/proc/{stat.pid}")
    try:
        if stat.name != _JAVA and not _has_jvm_library(folder):
            return None
        lines = (folder / "status").read_text(errors="replace").splitlines()
        words = os.fsdecode((folder / "cmdline").read_bytes()).rstrip("\0").split("\0")
    except OSError:
        return None
    status = {name: rest.split() for name, _, rest in (line.partition(":") for line in lines)}
    if int(status["Tgid"][0]) != stat.pid:  # /proc also answers for a thread's id
        return None
    uid, own_pid = int(status["Uid"][1]), int(status.get("NSpid", [stat.pid])[-1])
    environment = _environment(folder)
    launch = launch_of(words, environment)
    # HOSTNAME is the node's name under hostNetwork, and spec.hostname overrides it too.
    namespace, pod = pod_of(stat.pid) or (None, pod_name(environment))
    app = app_name(launch, environment, pod)
    return JvmProcess(
        stat.pid,
        stat.start_ticks,
        uid,
        _user(uid),
        app,
        own_pid,
        pod,
        namespace,
        launch,
        environment,
    )


def _has_jvm_library(folder: Path) -> bool:
    """For launchers of other names, such as jsvc."""
    with (folder / "maps").open("rb") as maps:
        return any(b"/libjvm.so" in line for line in maps)


def _environment(folder: Path) -> dict[str, str]:
    """Only the variables that we use. Another user's are unreadable, unless we are root."""
    with suppress(OSError):
        entries = os.fsdecode((folder / "environ").read_bytes()).split("\0")
        pairs = (entry.partition("=") for entry in entries)
        return {name: value for name, _, value in pairs if name in VARIABLES}
    return {}


def _user(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
