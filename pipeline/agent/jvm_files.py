"""Opens a JVM's files, in its container too.

The agent may be root, and a JVM's user controls these files. So no link is followed, and only a
plain file of that user's is opened. Else anyone could have /etc/shadow sent to Kafka.
"""

import errno
import io
import os
import stat
from pathlib import Path, PurePath

_FOLDER = os.O_PATH | os.O_DIRECTORY


def open_folder(root: Path, path: PurePath) -> int:
    """The descriptor outlasts the JVM and its container, so a log's last lines can be read."""
    folder = os.open(root, _FOLDER)
    for name in path.parts[1:]:
        try:
            inner = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)
        finally:
            os.close(folder)
        folder = inner
    return folder


def descriptor_path(descriptor: int) -> Path:
    return Path(f"/proc/self/fd/{descriptor}")


def open_file(uid: int, folder: int, name: str) -> io.FileIO:
    # To open a device or a pipe can have effects, so look first.
    handle = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    try:
        found = os.fstat(handle)
        if not stat.S_ISREG(found.st_mode) or found.st_uid != uid:
            raise FileNotFoundError(errno.ENOENT, "it is no plain file of the JVM's user", name)
        return io.FileIO(descriptor_path(handle))
    finally:
        os.close(handle)
