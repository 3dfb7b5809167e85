"""Which files are one log, and in what order."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path

from pipeline.errors import UserError
from pipeline.files.copies import is_copy
from pipeline.files.source import LogFile, find_files
from pipeline.files.text import blocks, lines_of
from pipeline.gclog.reader import LogReader
from pipeline.profiler.decoding import MARKER
from pipeline.records.event import Event
from pipeline.runs.opening import Opening, opening
from pipeline.shippers.naming import is_live, without_rotation

OPENING_LINES = 100_000
# Files of different names are one JVM's only if their stamps give the very same start.
SAME_START_SECONDS = 0.1

Log = Sequence[LogFile]


def group_logs(paths: Sequence[Path]) -> list[list[LogFile]]:
    """One list for each log: its files, oldest first, each once."""
    files = {file.path.resolve(): file for path in paths for file in find_files(path)}.values()
    by_name: dict[str, list[LogFile]] = defaultdict(list)
    for file in files:
        by_name[without_rotation(str(file.path.absolute()))].append(file)
    if len(files) == 1:
        return list(by_name.values())
    openings = {file: _opening(file) for file in files}
    logs = [list(_oldest_first(log, openings)) for log in by_name.values()]
    return _join_continuations(logs, openings)


def require_gc_content(logs: Sequence[Log]) -> None:
    """Each log that the user named must have some, and so must one at least."""
    lacking = [log for log in logs if not any(map(_may_have_gc_content, log))]
    for log in lacking:
        if log[0].named or len(lacking) == len(logs):
            raise no_gc_content(log[0])


def no_gc_content(file: LogFile) -> UserError:
    return UserError(
        f"There is no GC log in {file if file.named else file.archive or file.path.parent}. "
        "Start the JVM with -Xlog:gc*:file=gc.log:time,uptime,level,tags "
        "(JDK 8: -Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps)."
    )


def live_file(log: Log) -> LogFile:
    """The file that was written last. Its content can't tell, if the log has no dates."""
    if len(log) > 1 and _opening(log[-1]).wall < math.inf and _opening(log[0]).wall < math.inf:
        return log[-1]
    return max(reversed(log), key=lambda file: (is_live(file.path.name), file.modified))


def _oldest_first(files: Log, openings: dict[LogFile, Opening]) -> Iterator[LogFile]:
    for _, group in groupby(sorted(files, key=openings.__getitem__), openings.__getitem__):
        kept: list[LogFile] = []
        for file in sorted(group, key=lambda file: (file.modified, is_live(file.path.name))):
            if file.is_pipe or not any(is_copy(file, other) for other in kept):
                kept = [*(other for other in kept if not is_copy(other, file)), file]
        yield from kept


def _join_continuations(
    logs: list[list[LogFile]], openings: dict[LogFile, Opening]
) -> list[list[LogFile]]:
    """Join a log that has no header to the one that it goes on from, whatever their names."""
    started = [(start, log) for log in logs if (start := openings[log[0]].jvm_start) is not None]
    ends: dict[LogFile, float] = {}
    heads: list[tuple[float, list[LogFile]]] = []
    for start, log in sorted(started, key=lambda pair: openings[pair[1][0]].uptime):
        opens = openings[log[0]]
        for head_start, head in heads if opens.headless else ():
            if abs(start - head_start) <= SAME_START_SECONDS:
                if head[-1] not in ends:
                    ends[head[-1]] = _last_uptime(head[-1])
                if ends[head[-1]] <= opens.uptime:
                    head += log
                    log.clear()
                    break
        else:
            heads.append((start, log))
    return [log for log in logs if log]


def _opening(file: LogFile) -> Opening:
    """Without a header, the first line may have lost some of its stamps, so the rest decides."""
    if file.is_pipe:
        return Opening()
    whole = opening(islice(lines_of(file), OPENING_LINES))
    if not whole.headless:
        return whole
    rest = opening(islice(lines_of(file), 1, OPENING_LINES))
    return rest if rest.headless and rest != Opening() else whole


def _last_uptime(file: LogFile) -> float:
    reader, last = LogReader(), 0.0
    for line in lines_of(file):
        for item in reader.read((line,)):
            if isinstance(item, Event) and item.kind == "pause":
                last = item.uptime_seconds or last
    return last


def _may_have_gc_content(file: LogFile) -> bool:
    if file.is_pipe:
        return True
    reader = LogReader()
    for block in blocks(file):
        reader.read(block.lines)
        if reader.recognised or any(MARKER in line for line in block.lines):
            return True
    return False
