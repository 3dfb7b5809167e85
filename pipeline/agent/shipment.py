"""The files that `ship` is given: some are sent once through, and others followed as they grow."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

from pipeline.agent.filebeat import FileLine, LineSplitter
from pipeline.agent.followed_paths import FollowedPaths
from pipeline.agent.follower import Follower, Tail
from pipeline.agent.last_line import lines_by_block
from pipeline.agent.log_paths import ChosenPath, LogPaths
from pipeline.agent.path_claims import path_in, real_path
from pipeline.agent.pipes import piped_lines
from pipeline.agent.shipped_logs import ShippedLogMatcher
from pipeline.agent.shipper import Shipper
from pipeline.errors import UserError
from pipeline.files.logs import Log, group_logs, no_gc_content, require_text
from pipeline.files.order import blocks_in_order
from pipeline.files.signature import SignatureFinder
from pipeline.files.source import STDIN, LogFile, NotALogError, lines_of
from pipeline.ingest.log_names import without_rotation

_POLL_SECONDS = 0.1


class Shipment:
    """Files to ship, oldest first. One that cannot be read is refused before anything is sent."""

    def __init__(self, paths: Sequence[Path], *, follow: bool) -> None:
        absent = [path for path in paths if follow and path != STDIN and not path.exists()]
        self.awaited = list({real_path(path): path for path in map(_awaited, absent)}.values())
        grouped = group_logs([path for path in paths if path not in absent])
        self.logs = [logs for log in grouped if (logs := list(filter(_is_log, log)))]
        if grouped and not self.logs:
            raise no_gc_content(grouped[0][0])
        files = [file for log in self.logs for file in log]
        self._fixed = {file for file in files if not follow or file.is_pipe or file.packed}
        self.followed = [file.path for file in files if file not in self._fixed] + self.awaited

    def send_fixed(self, shipper: Shipper) -> None:
        """Send the files that are not followed, to their very end."""
        logs = [log for log in self.logs if not self._fixed.isdisjoint(log)]
        paths = _choose_paths(logs, shipper)
        for log in logs:
            for file in filter(self._fixed.__contains__, log):
                if file in paths:
                    path = _path_for(shipper, paths[file].path, file.path.absolute())
                    batches = lines_by_block(file, LineSplitter(path))
                else:
                    batches = _piped_lines(shipper, file)
                for lines in batches:
                    shipper.send(lines)

    def follow(self, shipper: Shipper, stopped: Callable[[], bool]) -> None:
        """Send the others, up to what they hold when `stopped` turns true."""
        logs: dict[str, list[Path]] = {}
        for path in dict.fromkeys(path.absolute() for path in self.followed):
            logs.setdefault(without_rotation(str(path)), []).append(path)
        chosen = _choose_paths([x for x in self.logs if not self._fixed.issuperset(x)], shipper)
        tail_of = partial(_tail, shipper, FollowedPaths(_log_paths(shipper), chosen))
        try:
            with ExitStack() as stack:
                followers = [
                    stack.enter_context(closing(Follower(log, tail_of))) for log in logs.values()
                ]
                while followers and not stopped():
                    shipper.send(chain.from_iterable(map(Follower.poll, followers)))
                    time.sleep(_POLL_SECONDS)
                shipper.send(chain.from_iterable(map(Follower.poll, followers)))
        except OSError as error:
            name = error.filename or "a log"
            raise UserError(f"Cannot follow {name}: {error.strerror}.") from None


def _awaited(path: Path) -> Path:
    """A shell hands on a pattern that matches nothing, as gc.log* before the JVM has started."""
    name = str(path).removesuffix("*")
    if "*" in name or "?" in name or path.name == "*":
        raise UserError(f"No file matches {path}. To wait for a log, give its name, as gc.log.")
    return Path(name.rstrip(".") if name != str(path) else name)


def _is_log(file: LogFile) -> bool:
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


def _choose_paths(logs: Sequence[Log], shipper: Shipper) -> dict[LogFile, ChosenPath]:
    return _log_paths(shipper).choose([[f for f in log if not f.is_pipe] for log in logs])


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
