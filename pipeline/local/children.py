"""Child processes that write to a log file and do not outlive us."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.errors import UserError

_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None)
_POLL_SECONDS = 0.05
_SHOWN_LINES = 20


class Child:
    """Runs in its log's folder and a session of its own, so Ctrl-C leaves the order to us.

    Start it from a thread that lasts: Linux kills it when that thread ends.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        log: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                cwd=log.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def require_alive(self) -> None:
        if (status := self._process.poll()) is not None:
            raise self._failure(f"ended with status {status}")

    def wait_until(self, ready: Callable[[], bool], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not ready():
            self.require_alive()
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout:.0f} s")
            time.sleep(_POLL_SECONDS)

    def finish(self) -> None:
        """Wait for a child that ends by itself, and require that it succeeded."""
        try:
            if self._process.wait():
                self.require_alive()
        finally:
            self.kill()

    def stop(self, grace_seconds: float) -> None:
        try:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace_seconds)
        finally:
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _failure(self, what: str) -> UserError:
        last_lines = self.output().splitlines()[-_SHOWN_LINES:]
        ending = " Its log ends:" if last_lines else ""
        return UserError("\n  ".join([f"{self.name} {what}.{ending}", *last_lines]).expandtabs(2))


def _die_with_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
