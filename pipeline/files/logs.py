"""Which files are one log, whatever they are called, and in what order."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from pipeline.errors import UserError
from pipeline.files.binaries import HEAD_BYTES, looks_binary
from pipeline.files.jstat_files import jstat_series
from pipeline.files.recorded_logs import refuse_log_and_recording
from pipeline.files.same_jvm import files_of_one_jvm
from pipeline.files.source import LogFile, NotALogError, blocks, find_files, lines_of
from pipeline.ingest.log_names import is_live, without_rotation
from pipeline.ingest.session import FileStart, file_start
from pipeline.model.event import ALWAYS_LOGGED, Event
from pipeline.parsers.profiler.decoding import MARKER
from pipeline.parsers.reader import LogReader

OPENING_LINES = 100_000
# Files of different names are one JVM's only if their stamps give the very same start.
SAME_START_SECONDS = 0.1

Log = Sequence[LogFile]


def group_logs(paths: Sequence[Path]) -> list[list[LogFile]]:
    return group_files([file for path in paths for file in find_files(path)])


def group_files(found: Sequence[LogFile]) -> list[list[LogFile]]:
    """One list for each log: its files, oldest first, each once."""
    files = each_once(found)
    by_name: dict[str, list[LogFile]] = defaultdict(list)
    for file in files:
        by_name[without_rotation(str(file.path.absolute()))].append(file)
    if len(files) == 1:
        return list(by_name.values())
    starts = {file: start_of(file) for file in files}
    refuse_log_and_recording(starts)
    log_of = {file: log for log in by_name.values() for file in log}
    for one, other in files_of_one_jvm(files) if len(by_name) > 1 else ():
        if (log := log_of[one]) is not (joined := log_of[other]):
            log += joined
            log_of |= dict.fromkeys(joined, log)
            joined.clear()
    return _join_continuations([_in_order(log, starts) for log in by_name.values() if log], starts)


def _in_order(log: Log, starts: dict[LogFile, FileStart]) -> list[LogFile]:
    series = jstat_series(log)
    others = [file for file in log if file not in series]
    others.sort(key=lambda file: (starts[file].sort_key, -file.size))
    return others + [replace(file, jstat_series=number) for file, number in series.items()]


def each_once(found: Sequence[LogFile]) -> list[LogFile]:
    """The JFR files of one JVM become one file."""
    files = list({file.path.resolve(): file for file in found}.values())
    if len(files) > 1 and any(f.named and not f.is_pipe and f.is_recording for f in files):
        from pipeline.files.dumps import join_dumps  # few commands need it

        return join_dumps(files)
    return files


def require_gc_content(logs: Sequence[Log]) -> None:
    """Each log that the user named must have some, and so must one at least."""
    lacking = [log for log in logs if not any(map(_may_have_gc_content, log))]
    for log in lacking:
        if log[0].named or len(lacking) == len(logs):
            raise no_gc_content(log[0])


def require_text(file: LogFile) -> None:
    """Whatever text it is, as a log may have no GC output yet."""
    if not file.is_pipe and _looks_binary(file) and not _may_have_gc_content(file):
        raise NotALogError(file, "a binary file")


def no_gc_content(file: LogFile) -> UserError:
    with suppress(UserError):
        if file.named and not file.is_pipe and _looks_binary(file):
            return NotALogError(file, "a binary file")
    if file.path.suffix == ".jfr" and not (file.size or file.is_pipe):
        return UserError(
            f"{file} is empty. A JVM writes it only when the recording ends, and not if it crashes "
            "or is killed. Its repository, a folder in /tmp named by date and pid, may still have "
            "the chunks. If the JVM is running, use: jcmd PID JFR.dump"
        )
    return UserError(
        f"There is no GC log in {file if file.named else file.archive or file.path.parent}. "
        "Start the JVM with -Xlog:gc*:file=gc.log:time,uptime,level,tags "
        "(JDK 8: -Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps)."
    )


def live_file(log: Log) -> LogFile:
    """The file that was written last. Its content can't tell, if the log has no dates."""
    if len(log) > 1 and start_of(log[-1]).wall < math.inf and start_of(log[0]).wall < math.inf:
        return log[-1]
    return max(reversed(log), key=lambda file: (is_live(file.path.name), file.modified))


def _join_continuations(
    logs: list[list[LogFile]], starts: dict[LogFile, FileStart]
) -> list[list[LogFile]]:
    """Join a log that has no header to the one that it goes on from, whatever their names."""
    started = [
        (start, log) for log in logs if (start := starts[log[0]].ended.jvm_start) is not None
    ]
    last_uptime = cache(_last_uptime)
    heads: list[tuple[float, list[LogFile]]] = []
    for start, log in sorted(started, key=lambda pair: starts[pair[1][0]].uptime):
        opens = starts[log[0]]
        for head_start, head in heads if opens.headless else ():
            is_same_jvm = abs(start - head_start) <= SAME_START_SECONDS
            if is_same_jvm and last_uptime(head[-1]) <= opens.uptime:
                head += log
                log.clear()
                break
        else:
            heads.append((start, log))
    return [log for log in logs if log]


def start_of(file: LogFile) -> FileStart:
    """Without a header, the first line may have lost some of its stamps, so the rest decides."""
    if file.is_pipe:
        return FileStart()
    whole = file_start(islice(lines_of(file), OPENING_LINES))
    if not whole.headless:
        return whole
    rest = file_start(islice(lines_of(file), 1, OPENING_LINES))
    return rest if rest.headless and rest != FileStart() else whole


def _last_uptime(file: LogFile) -> float:
    reader, last = LogReader(), 0.0
    for line in lines_of(file):
        for item in reader.read((line,)):
            if isinstance(item, Event) and item.kind in ALWAYS_LOGGED:
                last = item.uptime_seconds or last
    return last


def _looks_binary(file: LogFile) -> bool:
    with file.open() as content:
        return not content.is_recording and looks_binary(content.stream.read(8 * HEAD_BYTES))


def _may_have_gc_content(file: LogFile) -> bool:
    if file.is_pipe:
        return True
    reader = LogReader()
    with suppress(*() if file.named else (NotALogError,)):
        for block in blocks(file):
            reader.read(block.lines())
            if reader.recognised or MARKER in block.text:
                return True
    return False
