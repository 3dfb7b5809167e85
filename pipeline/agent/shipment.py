"""The files that `ship` is given: some are sent once through, and others followed as they grow."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import compress, count
from operator import not_
from pathlib import Path

from pipeline.agent.filebeat import FileLine, LineSplitter
from pipeline.agent.followed_paths import FollowedPaths
from pipeline.agent.follower import Tail
from pipeline.agent.follower_pool import LogFollowerPool
from pipeline.agent.last_line import lines_by_block
from pipeline.agent.log_paths import LogPaths, log_of
from pipeline.agent.log_scanner import LogScanner, is_pattern, matches
from pipeline.agent.path_claims import path_in
from pipeline.agent.pipes import piped_lines
from pipeline.agent.shipped_logs import ShippedLogMatcher
from pipeline.agent.shipper import Shipper
from pipeline.errors import UserError
from pipeline.files.gc_output import is_crash_report, is_gc_log
from pipeline.files.logs import Log, group_files, require_gc_content, require_text
from pipeline.files.order import blocks_in_order
from pipeline.files.signature import SignatureFinder
from pipeline.files.source import (
    STDIN,
    LogFile,
    NotALogError,
    find_files,
    lines_of,
    paths_in,
)
from pipeline.model.units import listed

_POLL_SECONDS = 0.1
_POLLS_PER_SEARCH = 10


class Shipment:
    """Files to ship, oldest first. One that cannot be read is refused before anything is sent.

    Files with no GC output are `skipped`. If there are no others, those that were named are sent
    all the same, since a log may have none yet.
    """

    def __init__(self, given: Sequence[Path], *, follow: bool) -> None:
        places = [path for path in given if follow and _may_gain_files(path)]
        self._named = {log_of(path) for path in places}
        self._scanner = LogScanner(places) if places else None
        self.awaited = [path for path in places if not any(map(_holds_anything, matches(path)))]
        grouped = group_files(
            [f for path in given if path not in self.awaited for f in _files(path)]
        )
        texts = [logs for log in grouped if (logs := list(filter(_is_text, log)))]
        is_sent = [any(map(is_gc_log, log)) for log in texts]
        if not any(is_sent):
            is_sent = [log[0].named and not is_crash_report(log[0]) for log in texts]
        self.logs = list(compress(texts, is_sent))
        self.skipped = list(compress(texts, map(not_, is_sent)))
        if grouped and not (self.logs or places):
            require_gc_content(grouped)
        files = [file for log in self.logs for file in log]
        self._fixed = {file for file in files if not follow or file.is_pipe or file.packed}
        self.followed = [file.path for file in files if file not in self._fixed]
        self.followed += [path for path in self.awaited if not (is_pattern(path) or path.is_dir())]

    def notices(self) -> Iterator[str]:
        if skipped := listed([str(log[0]) for log in self.skipped]):
            yield f"Skipped {skipped}: no GC log{' so far' if self._scanner else ''}."
        for path in self.awaited:
            yield f"There is no {f'log in {path}' if path.is_dir() else path} yet. Waiting for it."

    def send_fixed(self, shipper: Shipper) -> None:
        """Send the files that are not followed, to their very end."""
        logs = [log for log in self.logs if not self._fixed.isdisjoint(log)]
        paths = _log_paths(shipper).choose(list(map(_without_pipes, logs)))
        for log in logs:
            for file in filter(self._fixed.__contains__, log):
                if file in paths:
                    path = _path_for(shipper, paths[file].path, file.path.absolute())
                    batches = lines_by_block(file, LineSplitter(path))
                else:
                    batches = _piped_lines(shipper, file)
                for lines in batches:
                    shipper.send(lines)

    def follow(
        self, shipper: Shipper, stopped: Callable[[], bool], say: Callable[[str], None]
    ) -> None:
        """Send the others and new ones, up to what they hold when `stopped` turns true."""
        if self._scanner is None:
            return
        paths = FollowedPaths(_log_paths(shipper))
        paths.begin([_without_pipes(x) for x in self.logs if not self._fixed.issuperset(x)])
        with closing(LogFollowerPool(partial(_tail, shipper, paths), self._named, say)) as logs:
            logs.follow(self.followed)
            for n in count():
                is_last = stopped()
                is_due = is_last or n % _POLLS_PER_SEARCH == 0
                if is_due and (found := self._scanner.find(logs, say)):
                    _begin_found(found, paths, logs, say)
                shipper.send(logs.poll())
                if is_last:
                    break
                if is_due:  # only now, so that the next search sees all that a closed log gains
                    logs.close_idle()
                time.sleep(_POLL_SECONDS)


def _begin_found(
    found: Sequence[LogFile],
    paths: FollowedPaths,
    logs: LogFollowerPool,
    say: Callable[[str], None],
) -> None:
    """A new file may be a copy or a part of a log that is followed already."""
    try:
        paths.begin(grouped := group_files(found))
    except (OSError, UserError) as error:  # the search finds it again when it grows
        say(f"Cannot follow {found[0]}: {error}")
    else:
        logs.follow(file.path for log in grouped for file in log)


def _files(given: Path) -> list[LogFile]:
    """A pattern may match anything, so its files count as those of a folder do."""
    if not (is_pattern(given) and (paths := matches(given))):
        return find_files(given)
    files = (file for path in paths if _holds_anything(path) for file in find_files(path))
    return [replace(file, named=False) for file in files]


def _may_gain_files(path: Path) -> bool:
    """Not a pipe, an archive or a recording. The log of a compressed file may go on."""
    if path == STDIN or not path.exists() or path.is_dir():
        return path != STDIN
    file = find_files(path)[0]
    return not (file.archive or file.is_pipe or file.is_recording)


def _holds_anything(path: Path) -> bool:
    return any(paths_in(path)) if path.is_dir() else path.exists()


def _is_text(file: LogFile) -> bool:
    """Raises for a file that must not be sent, unless it only lies in a folder of logs."""
    try:
        require_text(file)
    except NotALogError:
        if file.named:
            raise
        return False
    if not file.is_pipe:
        next(blocks_in_order(file), None)
    return True


def _log_paths(shipper: Shipper) -> LogPaths:
    return LogPaths(shipper.paths, shipper.contents, shipper.labels)


def _without_pipes(log: Log) -> Log:
    return [file for file in log if not file.is_pipe]


def _piped_lines(shipper: Shipper, pipe: LogFile) -> Iterator[list[FileLine]]:
    logs = ShippedLogMatcher(shipper.paths, shipper.contents, shipper.labels)
    return piped_lines(pipe, shipper.labels, shipper.pipes, shipper.contents, logs)


def _path_for(shipper: Shipper, log: str, file: Path) -> str:
    shipper.envelopes.note_place(path := path_in(log, file), file)
    return path


def _tail(shipper: Shipper, paths: FollowedPaths, file: Path) -> Tail | None:
    if not (log := paths.path_of(file)):
        return None
    path = Path(_path_for(shipper, log, file))
    # Under a pipe's or a sample's path, another JVM's log may be followed with the same first line.
    signature = path != file and SignatureFinder(lines_of(LogFile(file))).signature
    return Tail(path, io.FileIO(file), signature or "")
