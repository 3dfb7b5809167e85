"""One bounded JFR recording of a running JVM, which leaves nothing behind.

The recording has a duration, so the JVM ends it by itself. Its file would stay if this process were
killed, so a guard process waits for that, and then stops the recording and deletes the file.
"""

import io
import os
import secrets
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pipeline
from pipeline.agent.attach import Target, as_user_of, explained, is_running, jcmd, target_of
from pipeline.agent.jfr_repository import leftover_chunks, private_repository
from pipeline.errors import UserError
from pipeline.files.recordings import RecordingFile, each_chunk
from pipeline.model.memory import MemoryProfile
from pipeline.parsers.items import JvmSetup
from pipeline.parsers.jfr import collections
from pipeline.parsers.jfr.recording import Recording

MAX_BYTES = 100 * 2**20  # past this, the JVM drops the oldest part
SPARE_SECONDS = 60  # after which the JVM ends a recording that nobody has stopped

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_ONCE, _ALL = {"period": "beginChunk"}, {"threshold": "0 ns"}
# Only these are recorded, so the environment and the system properties are not.
EVENTS: dict[str, dict[str, str]] = {
    **dict.fromkeys(collections.EVENTS, _ALL),
    **dict.fromkeys(("jdk.SafepointBegin", "jdk.ExecuteVMOperation", "jdk.ZAllocationStall"), _ALL),
    **dict.fromkeys(("jdk.JVMInformation", "jdk.GCConfiguration", "jdk.CPUInformation"), _ONCE),
    **dict.fromkeys(("jdk.GCHeapConfiguration", "jdk.ContainerConfiguration"), _ONCE),
    **dict.fromkeys(("jdk.ActiveSetting", "jdk.ConcurrentModeFailure"), _ALL),
    # With a longer cutoff, the JVM would stop to walk the whole heap for the paths to the roots.
    "jdk.OldObjectSample": {"stackTrace": "true", "cutoff": "0 ns"},
    "jdk.ObjectAllocationSample": {"stackTrace": "true", "throttle": "150/s"},
}
WITH_GC_ROOTS = EVENTS | {"jdk.OldObjectSample": {"stackTrace": "true", "cutoff": "infinity"}}


@contextmanager
def record(
    pid: int,
    seconds: float,
    waits: Callable[[float], bool] = lambda _: True,
    gc_roots: bool = False,
) -> Iterator[io.BufferedReader]:
    """`waits` is told the seconds that have passed, and ends the recording early with False."""
    target, name = target_of(pid), f"gcstream-{secrets.token_hex(8)}"
    with explained(pid), target.temporary_folder() as folder, _guarded(target, name):
        _start(target, folder, name, seconds, settings_text(WITH_GC_ROOTS if gc_roots else EVENTS))
        with private_repository(target) as repository:
            began = time.time()
            _stop_after(seconds, waits, pid, name)
            file = _opened(folder, f"{name}.jfr", target) or _leftovers(repository, target, began)
    with file:
        yield file


def memory_of(stream: io.BufferedReader) -> MemoryProfile | None:
    recording = Recording()
    items = each_chunk([RecordingFile(stream, "of this JVM")], recording.read, recording.finish)
    setups = [item for item in items if isinstance(item, JvmSetup)]
    return setups[-1].memory if setups else None


def _start(target: Target, folder: int, name: str, seconds: float, settings: str) -> None:
    jcmd(target.pid, "VM.version")  # no file is made for a JVM that does not answer
    # The JVM would let everyone read its file, which holds its arguments, and if another recording
    # is running, the environment too.
    for ending, text in (("jfc", settings), ("jfr", "")):
        with as_user_of(target):
            made = os.open(f"{name}.{ending}", _NEW_FILE, 0o600, dir_fd=folder)
        with os.fdopen(made, "w") as file:
            file.write(text)
    said = jcmd(
        target.pid,
        f"JFR.start name={name} settings=/tmp/{name}.jfc filename=/tmp/{name}.jfr "
        f"duration={round(seconds) + SPARE_SECONDS}s maxsize={MAX_BYTES}",
    )
    os.unlink(f"{name}.jfc", dir_fd=folder)
    if "Started recording" not in said:
        raise UserError(
            f"The JVM {target.pid} can't record: {said.strip()} It takes JDK 8u262 or later, with "
            "the module jdk.jfr."
        )


def _stop_after(seconds: float, waits: Callable[[float], bool], pid: int, name: str) -> None:
    began = time.monotonic()
    while (passed := time.monotonic() - began) < seconds and waits(passed) and is_running(pid):
        time.sleep(min(0.2, seconds - passed))
    try:
        jcmd(pid, f"JFR.stop name={name}")
    except UserError:
        if is_running(pid):  # a JVM that exits in good order writes the recording as it goes
            raise


def settings_text(chosen: Mapping[str, Mapping[str, str]]) -> str:
    events = (
        f'<event name="{name}">'
        + "".join(
            f'<setting name="{k}">{v}</setting>' for k, v in {"enabled": "true", **own}.items()
        )
        + "</event>"
        for name, own in chosen.items()
    )
    return f'<configuration version="2.0">{"".join(events)}</configuration>'


def _opened(folder: int, name: str, target: Target) -> io.BufferedReader | None:
    """The JVM's user may have put anything in its place, such as a link to a file of root's."""
    with suppress(FileNotFoundError):
        file = os.fdopen(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")
        found = os.fstat(file.fileno())
        if stat.S_ISREG(found.st_mode) and found.st_uid == target.uid and found.st_size:
            return file
        file.close()
    return None


def _leftovers(repository: int | None, target: Target, since: float) -> io.BufferedReader:
    if is_running(target.pid):
        why = "Its /tmp may be full"
    elif repository and (file := leftover_chunks(repository, target, since, 2 * MAX_BYTES)):
        return file
    else:
        why = "It crashed or was killed meanwhile"
    raise UserError(f"The JVM {target.pid} wrote no recording. {why}.")


@contextmanager
def _guarded(target: Target, name: str) -> Iterator[None]:
    """In a session of its own, so that Ctrl-C does not reach it. It acts when its input closes."""
    environment = os.environ | {"PYTHONPATH": str(Path(pipeline.__file__).parents[1])}
    command = sys.executable, "-P", "-m", __name__, str(target.pid), name
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        start_new_session=True,
    ) as guard:
        assert guard.stdout
        # It holds the folder now, which stays reachable if the JVM dies.
        if not guard.stdout.readline():
            target_of(target.pid)  # which says so if the JVM has gone
            raise UserError("The process that would clean up after the recording did not start.")
        yield


def _guard(pid: int, name: str) -> None:
    # systemd sends it to all of a service's processes.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(UserError, OSError), target_of(pid).temporary_folder() as folder:
        print(flush=True)
        sys.stdin.read()
        with suppress(UserError, FileNotFoundError):
            os.lstat(f"{name}.jfr", dir_fd=folder)  # without it, no recording was started
            if name in jcmd(pid, "JFR.check"):
                jcmd(pid, f"JFR.stop name={name}")
        for ending in ("jfc", "jfr"):
            with suppress(FileNotFoundError):
                os.unlink(f"{name}.{ending}", dir_fd=folder)


if __name__ == "__main__":
    _guard(int(sys.argv[1]), sys.argv[2])
