"""The folder in which a JVM keeps the chunks of its running recordings."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath

from pipeline.agent.attach import Target, jcmd
from pipeline.agent.jvm_files import descriptor_path, open_file, open_folder
from pipeline.errors import UserError

# Repository path: /tmp/2026_01_31_12_00_00_4711
_PATH = re.compile(r"^Repository path: (/.*/\d{4}(?:_\d+)+)$", re.MULTILINE)


@contextmanager
def private_repository(target: Target) -> Iterator[int | None]:
    """The JVM lets everyone read it, though the chunks hold its arguments.

    Its descriptor outlasts the JVM and its container. None if the folder is not found.
    """
    with ExitStack() as stack:
        folder = None
        with suppress(UserError, OSError):
            if found := _PATH.search(jcmd(target.pid, "JFR.configure")):
                folder = open_folder(Path(f"/proc/{target.pid}/root"), PurePath(found[1]))
                stack.callback(os.close, folder)
                if os.fstat(folder).st_uid == target.uid:
                    descriptor_path(folder).chmod(0o700)
        yield folder


def leftover_chunks(
    folder: int, target: Target, since: float, most_bytes: int
) -> io.BufferedReader | None:
    """The latest, as one recording. A JVM that crashes or is killed has no time to make that."""
    with ExitStack() as stack, suppress(OSError):
        chunks: list[io.FileIO] = []
        for path in sorted(descriptor_path(folder).glob("*.jfr"), reverse=True):
            chunk = stack.enter_context(open_file(target.uid, folder, path.name))
            stat = os.fstat(chunk.fileno())
            if stat.st_mtime < since or (most_bytes := most_bytes - stat.st_size) < 0:
                break
            chunks.insert(0, chunk)
        joined = stack.enter_context(tempfile.TemporaryFile())
        for chunk in chunks:
            shutil.copyfileobj(chunk, joined)
        if joined.tell():
            joined.seek(0)
            return os.fdopen(os.dup(joined.fileno()), "rb")
    return None
