"""Copies a tar archive into a zip, since a compressed tar can only be read from its start."""

import tarfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from io import BufferedReader
from pathlib import Path
from zipfile import ZipFile

from pipeline.errors import UserError
from pipeline.files.binaries import binary_kind
from pipeline.files.compression import MAX_FILES, ExpansionLimit, too_many_files, without_nuls

_COPY_BYTES = 64 * 1024
_EARLIEST_ZIP_TIME, _LATEST_ZIP_TIME = 4e8, 4e9  # a zip holds the years 1980 to 2107


def copy_tar(path: Path, stream: BufferedReader, position: Callable[[], int], to: ZipFile) -> None:
    try:
        with tarfile.open(fileobj=stream, mode="r|", errors="backslashreplace") as tar:
            _copy_members(path, tar, position, to)
            rest = tar.fileobj.read(_COPY_BYTES)
    except tarfile.TarError as error:
        raise UserError(f"Can't read {path}: {error}.") from None
    # tarfile takes a cut or damaged header for the end. The true end is blocks of NULs.
    if not rest:
        raise EOFError
    if without_nuls(rest):
        raise UserError(f"{path} is damaged, or goes on after its end. The rest was not read.")


def _copy_members(
    path: Path, tar: tarfile.TarFile, position: Callable[[], int], to: ZipFile
) -> None:
    limit = ExpansionLimit(str(path))
    for number, member in enumerate(tar):
        if number == MAX_FILES:
            raise too_many_files(path)
        if not (member.isfile() and (source := tar.extractfile(member))):
            continue
        # A name may come twice, and the later file then counts, as when tar unpacks it.
        with warnings.catch_warnings(action="ignore"):
            target = to.open(member.name, "w", force_zip64=True)
        with target:
            for block, data in enumerate(iter(partial(source.read, _COPY_BYTES), b"")):
                limit.check(data, position())
                target.write(data)
                if block == 0 and binary_kind(data):
                    break  # its first bytes are enough to skip a heap dump by
        written = min(max(member.mtime, _EARLIEST_ZIP_TIME), _LATEST_ZIP_TIME)
        to.infolist()[-1].date_time = time.localtime(written)[:6]
