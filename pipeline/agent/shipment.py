"""The files that `ship` is given: some are sent once through, and others followed as they grow."""

import io
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

from pipeline.agent.filebeat import LineSplitter
from pipeline.agent.follower import Follower, Tail
from pipeline.agent.last_line import lines_by_block
from pipeline.agent.log_paths import claim_paths, real_path
from pipeline.agent.path_claims import path_in
from pipeline.agent.pipes import piped_lines
from pipeline.agent.shipper import Shipper
from pipeline.errors import UserError
from pipeline.files.logs import Log, group_logs, no_gc_content, require_text
from pipeline.files.order import blocks_in_order
from pipeline.files.source import STDIN, LogFile, NotALogError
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
        for log in self.logs:
            paths = {} if self._fixed.isdisjoint(log) else self._paths(log, shipper)
            for file in filter(self._fixed.__contains__, log):
                if file in paths:
                    splitter = LineSplitter(path_in(paths[file], file.path.absolute()))
                    batches = lines_by_block(file, splitter)
                else:
                    batches = piped_lines(file, shipper.labels, shipper.pipes, shipper.paths)
                for lines in batches:
                    shipper.send(lines)

    def follow(self, shipper: Shipper, stopped: Callable[[], bool]) -> None:
        """Send the others, up to what they hold when `stopped` turns true."""
        logs: dict[str, list[Path]] = {}
        for path in dict.fromkeys(path.absolute() for path in self.followed):
            logs.setdefault(without_rotation(str(path)), []).append(path)
        first_paths: dict[Path, str] = {}
        for log in self.logs:
            if not self._fixed.issuperset(log):
                paths = self._paths(log, shipper)
                first_paths |= {file.path.absolute(): path for file, path in paths.items()}
        tail_of = partial(_tail, shipper, first_paths)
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

    def _paths(self, log: Log, shipper: Shipper) -> dict[LogFile, str]:
        stored = [file for file in log if not file.is_pipe]
        is_followed = not self._fixed.issuperset(log)
        paths, labels = shipper.paths, shipper.labels
        return claim_paths(stored, paths, labels, is_followed=is_followed) if stored else {}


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


def _tail(shipper: Shipper, first_paths: dict[Path, str], file: Path) -> Tail:
    """Links are resolved anew for each later file, as `current` may have moved on."""
    log = first_paths.pop(file, None) or shipper.paths.claim(shipper.labels, real_path(file), file)
    return Tail(Path(path_in(log, file)), io.FileIO(file))
