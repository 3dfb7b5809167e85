"""HotSpot's attach protocol, which jcmd speaks. It needs no JDK, and reaches into containers."""

import fcntl
import os
import re
import signal
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipeline.agent.counters import PerfCounters
from pipeline.agent.discovery import find_jvms
from pipeline.errors import UserError

LISTENER_SECONDS = 10
COMMAND_SECONDS = 120
MAX_ANSWER_BYTES = 1 << 20

_CREDENTIALS = struct.Struct("3i")  # pid, uid, gid


class Target(NamedTuple):
    pid: int
    inner_pid: int  # as it sees itself, in its container
    uid: int
    gid: int
    catches_quit: bool

    @contextmanager
    def temporary_folder(self) -> Iterator[int]:
        """Its /tmp, as a descriptor. A link there would be followed outside its container."""
        folder = os.open(f"/proc/{self.pid}/root/tmp", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield folder
        finally:
            os.close(folder)


def target_of(pid: int) -> Target:
    with explained(pid):
        status = dict(re.findall(r"(?m)^(\w+):\s*(.*)$", _read(pid, "status")))
        maps = _read(pid, "maps")
    if "libj9vm" in maps:
        raise UserError(f"Process {pid} is an OpenJ9 JVM, and only HotSpot's can be attached to.")
    if "/libjvm.so" not in maps or int(status["Tgid"]) != pid:
        raise UserError(f"Process {pid} is not a JVM. To list the JVMs, run: gcstream inspect")
    if status["State"].startswith(("T", "t")):
        raise UserError(
            f"The JVM {pid} is stopped, so it can't answer. Resume it: kill -CONT {pid}"
        )
    uid, gid = (int(status[name].split()[1]) for name in ("Uid", "Gid"))
    catches_quit = bool(int(status["SigCgt"], 16) >> (signal.SIGQUIT - 1) & 1)
    return Target(pid, int(status.get("NSpid", str(pid)).split()[-1]), uid, gid, catches_quit)


def is_running(pid: int) -> bool:
    """Not if it has ended, and its parent has yet to wait for it."""
    try:
        return bool(Path(f"/proc/{pid}/root").readlink())
    except OSError as error:
        return isinstance(error, PermissionError) and Path(f"/proc/{pid}").exists()


def jcmd(pid: int, command: str) -> str:
    """Runs a diagnostic command in that JVM, and returns what it prints."""
    target = target_of(pid)
    with explained(pid), target.temporary_folder() as folder, _connected(target, folder) as jvm:
        jvm.sendall(b"\0".join((b"1", b"jcmd", command.encode(), b"", b"", b"")))
        with jvm.makefile("rb") as answer:
            status, _, text = answer.read(MAX_ANSWER_BYTES).decode(errors="replace").partition("\n")
    if not status:
        raise UserError(
            f"The JVM {pid} hung up. Run this as its own user, whose id is {target.uid}."
        )
    if status != "0":
        raise UserError(f"The JVM {pid} refused {command.partition(' ')[0]}: {text.strip()}")
    return text


@contextmanager
def explained(pid: int) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise UserError(
            f"You may not attach to process {pid}. Run this as its user, or as root."
        ) from None
    except TimeoutError:
        raise UserError(
            f"The JVM {pid} does not answer. It may be in a long pause, so try again. Or a file of "
            "options may give it -XX:+DisableAttachMechanism."
        ) from None
    except OSError as error:
        if not is_running(pid):
            raise UserError(
                f"There is no process {pid}. To list the JVMs, run: gcstream inspect"
            ) from None
        raise UserError(
            f"Can't attach to the JVM {pid}: {error.strerror}. It needs a writable /tmp."
        ) from None


@contextmanager
def _connected(target: Target, folder: int) -> Iterator[socket.socket]:
    path = f"/proc/self/fd/{folder}/.java_pid{target.inner_pid}"
    with socket.socket(socket.AF_UNIX) as jvm:
        jvm.settimeout(COMMAND_SECONDS)
        listens = partial(_connect, jvm, path, target)
        if not listens():
            with _asked_to_listen(target, folder, listens):
                _wait_until(listens, LISTENER_SECONDS)
        # Anyone may have put a socket of that name into /tmp.
        peer = jvm.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        if _CREDENTIALS.unpack(peer)[0] != target.pid:
            raise UserError(f"Another process holds the attach socket of the JVM {target.pid}.")
        yield jvm


def _connect(jvm: socket.socket, path: str, target: Target) -> bool:
    """False if the JVM does not listen. One that is busy with other clients is waited for."""
    with suppress(FileNotFoundError, ConnectionRefusedError):
        _wait_until(partial(_try_to_connect, jvm, path, target), COMMAND_SECONDS)
        return True
    return False


def _try_to_connect(jvm: socket.socket, path: str, target: Target) -> bool:
    """False while the socket's backlog is full. JDK 8 lets in only its own user, and not root."""
    with suppress(BlockingIOError), as_user_of(target):
        try:
            jvm.getpeername()
        except OSError:  # it is not connected yet
            jvm.connect(path)
        return True
    return False


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


@contextmanager
def _asked_to_listen(target: Target, folder: int, listens: Callable[[], bool]) -> Iterator[None]:
    """A JVM that finds this file takes SIGQUIT for that request. Any other would dump or die."""
    if _forbids_attaching(target.pid):
        raise UserError(
            f"The JVM {target.pid} runs with -XX:+DisableAttachMechanism. Restart it without "
            "that flag, or with a GC log."
        )
    if not target.catches_quit:
        raise UserError(
            f"The JVM {target.pid} is still starting, or runs with -Xrs. Try again later."
        )
    name = f".attach_pid{target.inner_pid}"
    with as_user_of(target):
        request = os.open(name, os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)
    with ExitStack() as undo:
        undo.callback(os.close, request)
        # If two ask at once, only one sends the signal. A second would print a thread dump.
        with suppress(BlockingIOError):
            fcntl.flock(request, fcntl.LOCK_EX | fcntl.LOCK_NB)
            undo.callback(_remove, name, folder)
            if not listens():
                os.kill(target.pid, signal.SIGQUIT)
        yield


def _forbids_attaching(pid: int) -> bool:
    """The flag may be in a file of options. Then only the JVM's counters show it."""
    for jvm in find_jvms([pid]):
        with suppress(OSError), closing(PerfCounters(jvm)) as counters:
            if counters.forbids_attaching:
                return True
    return "-XX:+DisableAttachMechanism" in _read(pid, "cmdline") + _read(pid, "environ")


def _remove(name: str, folder: int) -> None:
    with suppress(OSError):
        os.unlink(name, dir_fd=folder)


@contextmanager
def as_user_of(target: Target) -> Iterator[None]:
    with ExitStack() as undo:
        if os.geteuid() == 0 and target.uid != 0:
            undo.callback(os.setegid, os.getegid())
            os.setegid(target.gid)
            undo.callback(os.seteuid, 0)
            os.seteuid(target.uid)
        yield


def _read(pid: int, name: str) -> str:
    return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
