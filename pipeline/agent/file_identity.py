"""Tells a file that was moved from a new one that was given a deleted file's inode."""

import ctypes
import os
import struct
from contextlib import suppress
from pathlib import PurePath

_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # stx_mask, and the seconds and nanoseconds of stx_btime


def file_identity(path: PurePath) -> str | None:
    """Its inode and its time of birth. None where the file system does not keep that time."""
    with suppress(OSError, AttributeError):
        stat = os.stat(path)  # noqa: PTH116
        born = getattr(stat, "st_birthtime", None) or _linux_birth_time(path)
        return f"{stat.st_ino}-{born}" if born else None
    return None


def _linux_birth_time(path: PurePath) -> int | None:
    """Python has no statx before 3.15."""
    buffer = ctypes.create_string_buffer(_STATX.size)
    ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer)
    mask, seconds, nanoseconds = _STATX.unpack(buffer.raw)
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME else None
