"""The only two things that `agent --attach` does to a JVM: turn on a GC log, and record.

Each runs as a process of its own. Attaching changes the user of a whole process for a moment, a JVM
may take minutes to answer, and a recording is large. None of that may hold up the agent.
"""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pipeline
from pipeline.agent.attach import as_user_of, explained, jcmd, target_of
from pipeline.agent.discovery import JvmProcess, find_jvms
from pipeline.agent.gc_log import ATTACHED_FOLDER
from pipeline.errors import UserError
from pipeline.ingest.retainers import line_of

_LOGGING = (
    "what=gc*,safepoint decorators=time,uptime,level,tags output_options=filecount=2,filesize=5m"
)
_MAX_MESSAGE_CHARS = 500
_CANCEL_SECONDS = 10


class AttachProcess:
    def __init__(self, kind: Literal["log", "record"], jvm: JvmProcess, seconds: int = 0) -> None:
        arguments = map(str, (kind, jvm.pid, jvm.start_ticks, seconds))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *arguments],
            env={"PYTHONPATH": str(Path(pipeline.__file__).parents[1])},  # and no login to Kafka
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )

    def is_done(self) -> bool:
        return self._process.poll() is not None

    def result(self) -> str:
        """Raises UserError if it failed."""
        said = self._process.communicate()[0].strip()
        if status := self._process.returncode:
            raise UserError(said or f"The attempt ended with status {status}.")
        return said

    def cancel(self) -> None:
        """Waits until a recording is stopped and deleted. Past that wait, its guard does it."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_CANCEL_SECONDS)
        self._process.kill()
        self._process.communicate()


def _turn_on_log(pid: int) -> None:
    if ATTACHED_FOLDER in jcmd(pid, "VM.log list"):
        return
    target, name = target_of(pid), ATTACHED_FOLDER + secrets.token_hex(8)
    with explained(pid), target.temporary_folder() as folder:
        with as_user_of(target):
            os.mkdir(name, 0o700, dir_fd=folder)
        try:
            if said := jcmd(pid, f"VM.log output=file=/tmp/{name}/gc.log {_LOGGING}").strip():
                raise UserError(f"The JVM answered: {said}")
        except UserError:
            with suppress(OSError):
                os.rmdir(name, dir_fd=folder)
            raise


def _retainers(pid: int, seconds: int) -> str:
    from pipeline.agent.recording import memory_of, record  # the agent itself never needs it

    with record(pid, seconds) as recording:
        return line_of(memory_of(recording)) or ""


def _act(kind: str, pid: int, start_ticks: int, seconds: int) -> None:
    try:
        if [jvm.start_ticks for jvm in find_jvms([pid])] != [start_ticks]:
            raise UserError("It has ended.")
        if kind == "log":
            _turn_on_log(pid)
        else:
            print(_retainers(pid, seconds))
    except UserError as error:
        print(str(error)[:_MAX_MESSAGE_CHARS])
        sys.exit(2)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it tidies up
    _act(sys.argv[1], *map(int, sys.argv[2:]))
