"""Gives pipes that are shipped at the same time a path each: /stdin, /stdin-2 and so on.

Under one path, a worker would take the jstat rows of two JVMs for those of one.
"""

import fcntl
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import PurePath
from typing import IO

from msgspec.structs import replace

from pipeline.agent.claims import ClaimsFolder
from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.filebeat import FileLine, LineSplitter
from pipeline.agent.last_line import lines_by_block
from pipeline.agent.shipped_logs import ShippedLogMatcher
from pipeline.files.signature import SignatureFinder
from pipeline.files.source import STDIN, LogFile
from pipeline.model.labels import Labels


class PipeClaims(ClaimsFolder):
    """A claim is a lock on one byte of a file, so it ends with its process, however that ends."""

    @contextmanager
    def holding(self, labels: Labels, path: str, earlier: str | None) -> Iterator[str]:
        """The path that this input had `earlier`, or else the first that no other pipe has."""
        held = earlier or path
        with ExitStack() as stack:
            with suppress(OSError):
                self._make_folder()
                locks = stack.enter_context((self.folder / "lock").open("a+b"))
                held = earlier or self._take_free(locks, labels, path)
                fcntl.lockf(locks, fcntl.LOCK_SH, 1, self._byte(labels, held))
            yield held

    def _take_free(self, locks: IO[bytes], labels: Labels, path: str) -> str:
        def is_taken_now(candidate: str) -> bool:
            with suppress(BlockingIOError):
                fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._byte(labels, candidate))
                return True
            return False

        return next(filter(is_taken_now, chain([path], (f"{path}-{n}" for n in count(2)))))

    def _byte(self, labels: Labels, path: str) -> int:
        return int(self._key(labels, path)[:15], 16)


def piped_lines(
    pipe: LogFile,
    labels: Labels,
    pipes: PipeClaims,
    contents: ContentClaims,
    logs: ShippedLogMatcher,
) -> Iterator[list[FileLine]]:
    """As they come. A log that was shipped before keeps its path, and so does a part of it."""
    # Each standard input is a file of its own, whatever it begins with.
    is_stdin = pipe.path == STDIN
    path = "/stdin" if is_stdin else str(pipe.path.absolute())
    batches = lines_by_block(pipe, LineSplitter(path, uuid.uuid4().hex if is_stdin else ""))
    given = path if labels.jvm else None  # the user has said whose lines these are
    finder, held, opening = SignatureFinder(), "", list[FileLine]()
    with ExitStack() as claim:
        for lines in filter(None, batches):
            if held and not finder.is_searching:
                yield [replace(line, path=held) for line in lines]
                continue
            opening += lines
            texts = [line.text for line in lines]
            finder.read(texts)
            earlier = contents.claimed(labels, PurePath(path), finder)
            if not (earlier or held):
                earlier = logs.path_of_pipe(texts)
            # Lines can't wait for a first pause, so they go again if that shows another path.
            if is_moved := not held or earlier not in (None, held):
                claim.close()
                held = claim.enter_context(pipes.holding(labels, path, earlier or given))
            contents.claim_in_place(labels, PurePath(path), finder, held)
            yield [replace(line, path=held) for line in (opening if is_moved else lines)]
