"""A fork of this process that works on one task at a time.

multiprocessing's pools take threads, and their workers outlive a parent that is killed.
"""

import os
import pickle
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

Task = TypeVar("Task")
Answer = TypeVar("Answer")

_BUFFER_BYTES = 2 << 20  # so that a sender need not wait for the reader to get a core


class ChildProcess(Generic[Task, Answer]):
    """It ends when its socket does, so it can't outlive its parent."""

    def __init__(self, work: Callable[[Task], Answer]) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:  # a socket stays open for as long as its file does
            for end in ours, theirs:
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            self._pid = _fork()
            self._peer = (ours if self._pid else theirs).makefile("rwb")
        if not self._pid:
            try:
                while True:
                    pickle.dump(work(pickle.load(self._peer)), self._peer)
                    self._peer.flush()
            finally:
                os._exit(0)

    def send(self, task: Task) -> None:
        with suppress(OSError):  # `receive` will tell
            pickle.dump(task, self._peer)
            self._peer.flush()

    def receive(self) -> Answer | None:
        """None if the child has died, or its work has raised an exception."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            answer: Answer = pickle.load(self._peer)
            return answer
        return None

    def close(self) -> None:
        """Close later children first, since they have inherited this one's socket."""
        with suppress(OSError):
            self._peer.close()
        with suppress(ChildProcessError):  # if whatever started us ignores SIGCHLD
            os.waitpid(self._pid, 0)


def _fork() -> int:
    """Ctrl-C stays blocked in the child, where it could unwind a copy of the parent's work."""
    before, pid = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]), None
    try:
        return (pid := os.fork())
    finally:
        if pid != 0:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
