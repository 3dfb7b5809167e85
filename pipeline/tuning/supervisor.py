"""Runs a command under a process that ends all that the command started, even if we are killed.

The supervisor adopts orphans, so a daemon can't escape it. It prints a line when the command has
ended. When its input closes, it ends what is left, and prints their peak memory.
"""

import ctypes
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

GRACE_SECONDS = 10  # between SIGTERM and SIGKILL
NOT_FOUND = 127  # as in a shell

_PR_SET_CHILD_SUBREAPER = 36
_TAIL_BYTES = 1 << 20


class CommandExit(NamedTuple):
    status: int
    seconds: float


class SupervisedCommand:
    """Its output goes to a file in a temporary folder, which is deleted if we are killed."""

    def __init__(
        self, command: Sequence[str], output: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        self._output = output
        self._exit: CommandExit | None = None
        self.resident_max_bytes: int | None = None
        self._process = subprocess.Popen(
            (sys.executable, "-P", __file__, output, *command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
            bufsize=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end(0)

    def wait(self, seconds: float) -> CommandExit | None:
        assert self._process.stdout
        if not self._exit and select.select([self._process.stdout], [], [], max(seconds, 0))[0]:
            status, took = self._process.stdout.readline().split() or (b"-9", b"0")
            self._exit = CommandExit(int(status), float(took))
        return self._exit

    def end(self, grace_seconds: float) -> None:
        """A JVM that is given time writes the end of its logs."""
        orders, answers = self._process.stdin, self._process.stdout
        assert orders
        assert answers
        if not orders.closed:
            with suppress(BrokenPipeError), orders:
                orders.write(str(grace_seconds).encode())
        if not answers.closed:
            said = answers.read().split()
            answers.close()
            self.resident_max_bytes = int(said[-1]) if said and said[-1].isdigit() else None
        self._process.wait()

    def has_processes(self) -> bool:
        return sys.platform != "linux" or bool(psutil.Process(self._process.pid).children())

    def output(self) -> str:
        return tail_of(self._output)


def runs_outside(pid: int, folder: Path) -> bool:
    """Whether a process lives, and is under no command whose output is in this folder."""
    with suppress(psutil.Error):
        above = psutil.Process(pid).parents()
        return not any(Path(word).parent == folder for each in above for word in each.cmdline())
    return False


def tail_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return file.read().decode(errors="replace")


def _supervise(output: Path, command: Sequence[str]) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    # A handler, as the command would inherit SIG_IGN. systemd sends it to all of our processes.
    signal.signal(signal.SIGTERM, lambda *_: None)
    began = time.monotonic()
    with output.open("wb", buffering=0) as file:
        try:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0
            )
        except OSError as error:
            file.write(f"Can't run {command[0]}: {error.strerror}.\n".encode(errors="replace"))
            _report(NOT_FOUND, 0)
            return
    reaper = threading.Thread(target=_reap, args=(child.pid, began))
    reaper.start()
    grace = sys.stdin.read()
    _end_descendants(child.pid, reaper, float(grace or 0))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    _report(peak if sys.platform == "darwin" else peak << 10)
    if not grace:
        shutil.rmtree(output.parent, ignore_errors=True)


def _reap(pid: int, began: float) -> None:
    with suppress(ChildProcessError):  # none is left
        while True:
            ended, status = os.wait()
            if ended == pid:
                _report(os.waitstatus_to_exitcode(status), time.monotonic() - began)


def _end_descendants(group: int, reaper: threading.Thread, grace_seconds: float) -> None:
    if grace_seconds:
        _signal_descendants(signal.SIGTERM)
        reaper.join(grace_seconds)
    if sys.platform != "linux":  # where orphans are not adopted
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    while reaper.is_alive() and _signal_descendants(signal.SIGKILL):
        reaper.join(0.1)


def _signal_descendants(number: int) -> bool:
    """False if one is another user's, as under sudo, and so would be waited for in vain."""
    may_end = True
    for process in psutil.Process().children(recursive=True):
        try:
            process.send_signal(number)
        except psutil.Error as error:
            may_end = may_end and not isinstance(error, psutil.AccessDenied)
    return may_end


def _report(*values: float) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{' '.join(map(str, values))}\n".encode())


if __name__ == "__main__":
    _supervise(Path(sys.argv[1]), sys.argv[2:])
    os._exit(0)  # without waiting for the reaper
