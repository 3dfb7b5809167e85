"""Finds where the host has a JVM's folder. In a container, a volume goes by another path."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from pipeline.agent.jvm_files import open_folder

# The agent may be in a container too. Then it reaches the host's files through the first process.
_VIEWS = Path("/proc/self"), Path("/proc/1")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2})")


class HostFolder(NamedTuple):
    root: Path
    path: PurePath


class _Mount(NamedTuple):
    device: str
    source: PurePath  # within its file system
    target: PurePath


def host_folder(pid: int, path: PurePath, folder: int) -> HostFolder | None:
    """The process sees the open `folder` at `path`. None if only that process has it mounted."""
    for view in _VIEWS:
        with suppress(OSError):
            for candidate in _candidates(pid, path, folder, view):
                if _is_same(found := HostFolder(view / "root", candidate), folder):
                    return found
    return None


def mount_sources(pid: int) -> list[PurePath]:
    return [mount.source for mount in _mounts(Path(f"/proc/{pid}"))]


def _candidates(pid: int, path: PurePath, folder: int, view: Path) -> Iterator[PurePath]:
    yield Path(f"/proc/self/fd/{folder}").readlink()
    stored = {
        (own.device, own.source / path.relative_to(own.target))
        for own in _mounts(Path(f"/proc/{pid}"))
        if path.is_relative_to(own.target)
    }
    # The widest mount first, as a narrow one may have been made for the container.
    for mount in sorted(_mounts(view), key=lambda mount: len(mount.source.parts)):
        for device, source in stored:
            if device == mount.device and source.is_relative_to(mount.source):
                yield mount.target / source.relative_to(mount.source)


def _mounts(process: Path) -> Iterator[_Mount]:
    for line in (process / "mountinfo").read_bytes().splitlines():
        # 612 590 8:1 /srv/shop\040logs /logs rw,relatime - ext4 /dev/sda1 rw
        device, source, target = map(_unescaped, line.split(b" ")[2:5])
        yield _Mount(device, PurePath(source), PurePath(target))


def _unescaped(field: bytes) -> str:
    return os.fsdecode(_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), field))


def _is_same(candidate: HostFolder, folder: int) -> bool:
    try:
        other = open_folder(*candidate)
    except OSError:
        return False
    try:
        return os.path.sameopenfile(other, folder)
    finally:
        os.close(other)
