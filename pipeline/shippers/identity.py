"""Names the feed, the file and the JVM of a line, from the fields that its shipper sent."""

import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from pipeline.records.names import UNKNOWN, Names
from pipeline.shippers.line import Origin
from pipeline.shippers.naming import log_name, without_rotation

MAX_LABEL_CHARS = 200
MAX_CPUS = 100_000

# Where to look for each fact, best first. Filebeat writes the dots of a label's name as "_".
FIELDS: dict[str, tuple[str, ...]] = {
    "app": (
        "fields.app",
        "app",
        "kubernetes.labels.app_kubernetes_io/name",
        "kubernetes.labels.app.kubernetes.io/name",
        "kubernetes.labels.app",
    ),
    "role": (
        "fields.role",
        "role",
        "kubernetes.labels.app_kubernetes_io/component",
        "kubernetes.labels.app.kubernetes.io/component",
    ),
    "env": ("fields.env", "env", "kubernetes.namespace"),
    "host": ("kubernetes.node.name", "host.name", "host"),
    "jvm": ("fields.jvm", "jvm"),
    "cpus": ("fields.cpus", "cpus"),
    "pod": ("kubernetes.pod.name",),
    "container": ("kubernetes.container.name",),
    "container_id": ("container.id",),
    "stream": ("stream",),
    "path": ("log.file.path",),
    "fingerprint": ("log.file.fingerprint",),
    "device": ("log.file.device_id",),
    "inode": ("log.file.inode",),
}

_CONTAINER_ID = re.compile(r"[0-9a-f]{64}")


def origin_of(
    document: Mapping[str, Any], key: str | None, fields: Mapping[str, Sequence[str]]
) -> Origin | None:
    """None if nothing tells this log from others."""
    facts = {name: value for name, paths in fields.items() if (value := _first(document, paths))}
    path = facts.get("path")
    place = _place(facts) or key
    if not place:
        return None
    pod = "/".join(facts[name] for name in ("pod", "container") if name in facts)
    names = _names(facts, facts.get("jvm") or pod or (path and log_name(path)) or key or UNKNOWN)
    inode = "inode" in facts and f"{facts.get('device')}:{facts['inode']}"
    return Origin(
        _digest(place, 12),
        names,
        _digest(facts.get("fingerprint") or inode or path or "", 8),
        "fingerprint" in facts,
        _cpus(facts.get("cpus")),
    )


def bare_origin(key: str) -> Origin:
    return Origin(_digest(key, 12), _names({}, key))


def _place(facts: Mapping[str, str]) -> str | None:
    path = without_rotation(facts.get("path", ""))
    if "stream" in facts:
        # A container's output. Its id is the one name that outlives a lapse in pod metadata.
        in_path = _CONTAINER_ID.search(path)
        if container := facts.get("container_id") or (in_path and in_path.group()):
            return container
    if not path and not facts.keys() & {"host", "pod"}:
        return None
    # Shippers that send no host leave only the labels to tell one machine's gc.log from another's.
    owner = (
        facts.get(name, "") for name in ("host", "pod", "container", "env", "app", "role", "jvm")
    )
    return "\n".join((*owner, path))


def _names(facts: Mapping[str, str], jvm: str) -> Names:
    app, role, host = (
        facts.get(name, UNKNOWN)[:MAX_LABEL_CHARS] for name in ("app", "role", "host")
    )
    env = facts.get("env")
    return Names(env and env[:MAX_LABEL_CHARS], app, role, host, jvm[:MAX_LABEL_CHARS])


def _first(document: Mapping[str, Any], paths: Sequence[str]) -> str | None:
    for path in paths:
        for value in _values(document, path):
            if isinstance(value, str | int | float) and value != "":
                return str(value)
    return None


def _values(node: Any, path: str) -> Iterator[Any]:
    """What a dotted path leads to. A dot may part two names or belong to one."""
    if not isinstance(node, dict):
        return
    if path in node:
        yield node[path]
    for dot in re.finditer(r"\.", path):
        yield from _values(node.get(path[: dot.start()]), path[dot.end() :])


def _cpus(text: str | None) -> float | None:
    try:
        cpus = float(text or "")
    except ValueError:
        return None
    return cpus if 0.001 <= cpus <= MAX_CPUS else None


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()
