"""What a log's path says about whose log it is."""

import re

# gc.log.3 (unified), gc.log.3.current (JDK 8), 0.log.20260131-120000 (kubelet), gc.log.1.gz,
# gc.log-20260131 (logrotate)
_ROTATION = re.compile(r"(?:\.\d{1,6}(?:\.current)?|\.\d{8}-\d{6}|(?<=\.log)-\d{8,10})?(?:\.gz)?$")
# What %t, and a %p next to it, become: gc-2026-01-31_12-00-00-4711.log, gc-pid4711.log
_PROCESS = re.compile(
    r"(?:[-_.](?:pid)?\d{1,7})?[-_.]?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(?:[-_.](?:pid)?\d{1,7}\b)?"
    r"|[-_.]pid\d{1,7}"
)


def without_rotation(path: str) -> str:
    """The path that all of a log's rotated files share."""
    return _ROTATION.sub("", path, count=1)


def is_live(name: str) -> bool:
    """Whether a JVM may still be writing to a file of this name."""
    return name.endswith(".current") or without_rotation(name) == name


def log_name(path: str) -> str:
    """The file's name, less what changes when it rotates or its JVM restarts."""
    name = re.split(r"[/\\]", without_rotation(path))[-1]
    return _PROCESS.sub("", name).lstrip("-_") or name
