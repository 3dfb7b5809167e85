"""Finds the GC log that a JVM is writing, and follows it.

The flags give a folder and a name, and the JVM's open files say which file that is. That settles %p
and %t, and a flag alone can't make the agent read a file.
"""

import errno
import math
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from pipeline.agent.discovery import JvmProcess
from pipeline.agent.filebeat import FileLine
from pipeline.agent.follower import Follower, Tail
from pipeline.agent.jvm_files import descriptor_path, open_file, open_folder
from pipeline.ingest.log_names import is_compressed, without_rotation

# The log that --attach turns on.
ATTACHED_FOLDER = "gcstream-gc-"
ATTACHED_LOG = re.compile(rf"/tmp/{ATTACHED_FOLDER}[0-9a-f]{{16}}/gc\.log")

# -Xlog:gc*,safepoint:file=/var/log/gc-%t.log:time,uptime:filecount=5
_UNIFIED = re.compile(r'-Xlog:(?P<what>[^:]*)(?::(?:file=)?(?:"(?P<quoted>.*)"|(?P<to>[^:]*)))?')
_PAUSES = re.compile(r"gc\*?(?:=(?:info|debug|trace))?", re.IGNORECASE)
# -Xverbosegclog:verbosegc.%seq.log,10,1024
_OPENJ9 = re.compile(r"-Xverbosegclog(?::(?P<to>[^,]*).*)?")
_OPENJ9_DEFAULT = "verbosegc.%Y%m%d.%H%M%S.%pid.txt"
_TO_STDOUT = ("-verbose:gc", "-XX:+PrintGC", "-XX:+PrintGCDetails")
_PLACEHOLDERS = {
    **dict.fromkeys(("%pid", "%seq", "%tick"), r"\d++"),
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%M", "%S"), r"\d\d"),
    "%Y": r"\d{4}",
    "%p": r"(?:pid)?\d+",
    "%t": r"[\d_-]{19}",
    "%hn": ".+",
}
_PLACEHOLDER = re.compile(f"({'|'.join(_PLACEHOLDERS)})")
_STREAM = re.compile(r"(?:/dev/)?std(?:out|err)|/(?:dev|proc/(?:self|1))/fd/[12]|")
_MAX_LINKS = 40  # as in Linux


def log_outputs(options: Sequence[str]) -> list[str]:
    """Where these options send the lines of pauses, the last option's first."""
    outputs: list[str] = []
    for option in options:
        if option == "-Xlog:disable":
            outputs.clear()
        elif option.startswith("-Xloggc:"):
            outputs.append(option.removeprefix("-Xloggc:"))
        elif log := _OPENJ9.fullmatch(option):
            outputs.append(log["to"] or _OPENJ9_DEFAULT)
        elif option in _TO_STDOUT:
            outputs.append("stdout")
        elif (log := _UNIFIED.match(option)) and any(
            map(_PAUSES.fullmatch, log["what"].split(","))
        ):
            outputs.append(log["quoted"] or log["to"] or "stdout")
    return outputs[::-1]


def log_files(options: Sequence[str]) -> list[str]:
    return [output for output in log_outputs(options) if not _STREAM.fullmatch(output)]


def find_log(jvm: JvmProcess, options: Sequence[str]) -> PurePath | None:
    """Its path as the JVM sees it."""
    written = list(_written_files(jvm))
    for name in log_files(options):
        named = _name_pattern(PurePath(name).name)
        # The application's own log may have the same name, in another folder.
        folder = _resolved(jvm, PurePath(name).parent)
        for path in written:
            # Only under OpenJ9's usual name are the files of %seq known for one log.
            can_follow = "%seq" not in name or without_rotation(path.name) != path.name
            if path.parent == folder and named.fullmatch(path.name) and can_follow:
                return path
    return next((path for path in written if ATTACHED_LOG.fullmatch(str(path))), None)


def _name_pattern(name: str) -> re.Pattern[str]:
    """Of the live file. JDK 8 and OpenJ9 add its number."""
    parts = _PLACEHOLDER.split(name)
    # Each of HotSpot's counts once. More would only make the pattern slow.
    named = "".join(
        _PLACEHOLDERS[part] if part in _PLACEHOLDERS and part not in parts[:n] else re.escape(part)
        for n, part in enumerate(parts)
    )
    return re.compile(rf"{named}(?:\.\d+\.current|\.\d{{3}})?")


def _resolved(jvm: JvmProcess, folder: PurePath) -> PurePath | None:
    """As the JVM sees it. Path.resolve would take an absolute link out of its container."""
    cwd = os.path.relpath(Path(f"/proc/{jvm.pid}/cwd").readlink(), jvm.root.readlink())
    done, rest, links = PurePath("/"), list(PurePath(cwd, folder).parts), 0
    while rest and links <= _MAX_LINKS:
        name = rest.pop(0)
        if name.startswith("/"):
            done = PurePath("/")
        elif name == "..":
            done = done.parent
        else:
            try:
                rest[:0] = (jvm.root / done.relative_to("/") / name).readlink().parts
                links += 1
            except OSError:  # it is no link
                done /= name
    return None if rest else done


def _written_files(jvm: JvmProcess) -> Iterator[PurePath]:
    root = jvm.root.readlink()  # not / after a chroot
    for link in Path(f"/proc/{jvm.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            is_written = link.lstat().st_mode & stat.S_IWUSR
            if is_written and (path := link.readlink()).is_relative_to(root):
                yield "/" / path.relative_to(root)


class LogFiles:
    """A log's live file and its rotated ones, in a folder that is held open."""

    def __init__(self, path: PurePath, folder: int, uid: int) -> None:
        self.path, self.folder, self._uid = path, folder, uid
        self.live = descriptor_path(folder) / path.name

    @property
    def is_attached(self) -> bool:
        return ATTACHED_LOG.fullmatch(str(self.path)) is not None

    def written_in(self, since: float, until: float = math.inf) -> list[Path]:
        """Those that were last written in that period, oldest first."""
        dated = sorted((f.lstat().st_mtime_ns, f == self.live, f) for f in self._all())
        return [file for time, _, file in dated if since <= time / 1e9 < until]

    def is_written_by(self, jvm: JvmProcess) -> bool:
        return any(map(self._is_own, self.written_in_folder_by(jvm)))

    def written_in_folder_by(self, jvm: JvmProcess) -> Iterator[PurePath]:
        with suppress(OSError):
            for path in _written_files(jvm):
                with suppress(OSError):
                    if self.live.parent.samefile(jvm.root / path.parent.relative_to("/")):
                        yield path

    def tail(self, file: Path) -> Tail:
        return Tail(self.path.with_name(file.name), open_file(self._uid, self.folder, file.name))

    def delete(self) -> None:
        """With its folder, so only for an attached log."""
        with suppress(OSError):
            for file in self._all():
                file.unlink()
            os.rmdir(f"../{self.path.parent.name}", dir_fd=self.folder)

    def copy(self) -> "LogFiles":
        return LogFiles(self.path, os.dup(self.folder), self._uid)

    def close(self) -> None:
        os.close(self.folder)

    def _all(self) -> list[Path]:
        return list(filter(self._is_own, self.live.parent.iterdir()))

    def _is_own(self, file: PurePath) -> bool:
        is_named = without_rotation(file.name) == without_rotation(self.path.name)
        return is_named and not is_compressed(file.name)


class GcLog:
    def __init__(self, jvm: JvmProcess, path: PurePath, since: float) -> None:
        """Files last written before the time `since` are passed over. Others are sent whole."""
        self.path, self._jvm, self._until = path, jvm, math.inf
        files = self.files = LogFiles(path, open_folder(jvm.root, path.parent), jvm.uid)
        try:
            files.tail(files.live).close()
            rotated = [file for file in files.written_in(since) if file != files.live]
            self._follower = Follower([*rotated, files.live], self._tail)
        except OSError:
            files.close()
            raise
        self._until = 0.0

    def end_at(self, until: float) -> None:
        """The JVM has ended. Files last written from this time on are those of the next one."""
        self._until = until

    def poll(self) -> Iterator[FileLine]:
        return self._follower.poll()

    def close(self) -> None:
        self._follower.close()
        self.files.close()

    def _tail(self, file: Path) -> Tail:
        """Once the JVM has ended, a new file waits until `end_at` has said whose it is."""
        tail = self.files.tail(file)
        if tail.stat().st_mtime >= self._until and not self._jvm.is_running():
            tail.close()
            raise FileNotFoundError(errno.ENOENT, "it is another JVM's", file.name)
        return tail
