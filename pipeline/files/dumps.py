"""Joins the files that hold one JVM's recording: its dumps, or the chunks in its repository."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.files.recordings import each_chunk
from pipeline.files.source import LogFile, recording_files
from pipeline.parsers.jfr.chunk import JfrChunk


class _JfrDumpStart(NamedTuple):
    jvm: tuple[float, int | None]  # its start, and from JDK 11 on, its pid
    start_nanoseconds: int


def join_dumps(files: Iterable[LogFile]) -> list[LogFile]:
    """Each JVM's earliest file takes its later ones. Other files stay as they are."""
    origins = {file: _origin_of(file) for file in files}
    known = {file: origin for file, origin in origins.items() if origin}
    by_jvm: dict[object, list[LogFile]] = defaultdict(list)
    for file in sorted(known, key=lambda file: (known[file].start_nanoseconds, -file.size)):
        by_jvm[known[file].jvm].append(file)
    joined = {first: replace(first, later_dumps=tuple(rest)) for first, *rest in by_jvm.values()}
    return [joined.get(file, file) for file in origins if file in joined or file not in known]


def _origin_of(file: LogFile) -> _JfrDumpStart | None:
    """The file's faults are reported when it is read whole."""
    if file.is_pipe or not file.is_recording:
        return None
    with suppress(UserError), closing(recording_files([file])) as files:
        return next(each_chunk(files, _origins), None)
    return None


def _origins(chunk: JfrChunk) -> Iterator[_JfrDumpStart | None]:
    for _, jvm in chunk.events(["jdk.JVMInformation"]):
        start, pid = float(jvm["jvmStartTime"]), int(jvm.get("pid") or 0) or None
        yield _JfrDumpStart((start, pid), chunk.header.start_nanoseconds)
    yield None
