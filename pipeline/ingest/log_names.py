"""What a log's path says about whose log it is."""

import re
from collections.abc import Iterable

# gc.log.1.gz, gc.log.gz.1
_COMPRESSION = re.compile(r"\.(?:gz|bz2|xz|zst)(?=(?:\.\d{1,6}|\.gz){0,4}$)", re.IGNORECASE)
# gc.log.3 (unified), gc.log.3.current (JDK 8), 0.log.20260131-120000 (kubelet),
# gc.log-20260131 (logrotate), verbosegc.003.log (OpenJ9's %seq)
_ROTATION = re.compile(
    r"(?:\.\d{1,6}(?:\.current)?|\.\d{8}-\d{6}|(?<=\.log)-\d{8,10})$"
    r"|(?<=verbosegc)\.\d{3}(?=\.log$|\.txt$)"
)
# What people and file managers call a copy: gc.log.bak, gc.log~, gc (1).log, gc - Copy.log
_COPY = re.compile(
    r"(?:[-_.](?:bak|backup|old|orig|copy|saved?)\d{0,3}|~)$"
    r"|(?: \(\d{1,3}\)|(?: - |[-_. ])copy(?: \d{1,3}| \(\d{1,3}\))?)(?=\.log$|\.txt$)",
    re.IGNORECASE,
)
# What %t, and a %p next to it, become: gc-2026-01-31_12-00-00-4711.log, gc-pid4711.log,
# and OpenJ9's default, verbosegc.20260131.120000.4711.txt. Another number may be a port.
_PROCESS = re.compile(
    r"(?:[-_.](?:pid)?\d{1,7})?[-_.]?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(?:[-_.](?:pid)?\d{1,7}\b)?"
    r"|[-_.]pid\d{1,7}|\.20\d{6}\.\d{6}(?:\.\d{1,7})?(?=\.)"
)
# Folders that say nothing of whose log is in them, and Windows' drives.
_COMMON_FOLDER = re.compile(
    r"|\.|[a-z]:|var|opt|srv|usr|local|share|lib|home|mnt|data|tmp|apps?|jvm|java|gc"
    r"|(?:gc[-_]?)?logs?",
    re.IGNORECASE,
)


def without_rotation(path: str) -> str:
    """The path that all of a log's rotated files share, and the copies beside them."""
    return _ROTATION.sub("", _COPY.sub("", _COMPRESSION.sub("", path)), count=1)


def is_compressed(name: str) -> bool:
    return _COMPRESSION.search(name) is not None


def is_live(name: str) -> bool:
    """Whether a JVM may still be writing to a file of this name."""
    return name.endswith(".current") or without_rotation(name) == name


def log_name(path: str) -> str:
    """The file's name, less what changes when it rotates or its JVM restarts."""
    name = re.split(r"[/\\]", without_rotation(path))[-1]
    return _PROCESS.sub("", name).lstrip("-_") or name


def jvm_name(path: str, labels: Iterable[str] = ()) -> str:
    """The log's name, after the folders that may tell it from another JVM's: tomcat1/gc.log."""
    known = {word for label in labels for word in (label, *re.split(r"\W", label))}
    *folders, _ = re.split(r"[/\\]", path)
    telling = (name for name in folders if name not in known and not _COMMON_FOLDER.fullmatch(name))
    return "/".join((*telling, log_name(path)))
