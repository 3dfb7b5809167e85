"""Where each shipper puts each fact, and finding it there."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipeline.errors import UserError

Document = dict[str, Any]
Fields = Mapping[str, Sequence[str]]


def _pod_label(name: str) -> tuple[str, ...]:
    """Filebeat writes the dots of a label's name as "_". Vector has its own member."""
    paths = f"labels.{name.replace('.', '_')}", f"labels.{name}", f"pod_labels.{name}"
    return tuple(f"kubernetes.{path}" for path in dict.fromkeys(paths))


_NAMESPACE = (
    *("kubernetes.namespace", "kubernetes.namespace_name", "kubernetes.pod_namespace"),
    "k8s.namespace.name",
)

# Best first: Filebeat and Logstash, then Fluent Bit and Vector, then OpenTelemetry's attributes.
FIELDS: Fields = {
    "message": ("message", "log"),
    "offset": ("log.offset", "offset", "log.file.record_offset"),
    "time": ("@timestamp", "timestamp"),
    "app": (
        "fields.app",
        "app",
        *_pod_label("app.kubernetes.io/name"),
        *_pod_label("app"),
        "service.name",
    ),
    "role": ("fields.role", "role", *_pod_label("app.kubernetes.io/component")),
    "env": (
        "fields.env",
        "env",
        "deployment.environment.name",
        "deployment.environment",
        *_NAMESPACE,
    ),
    "namespace": ("fields.namespace", *_NAMESPACE),
    "host": (
        "kubernetes.node.name",
        "kubernetes.host",
        "kubernetes.pod_node_name",
        "k8s.node.name",
        "host.name",
        "host",
        "hostname",
    ),
    "jvm": ("fields.jvm", "jvm"),
    "cpus": ("fields.cpus", "cpus"),
    "variant": ("fields.variant", "variant", *_pod_label("variant")),
    "app_version": (
        "fields.app_version",
        "app_version",
        "service.version",
        *_pod_label("app.kubernetes.io/version"),
        *_pod_label("version"),
        "container.image.tag",
    ),
    "image": ("container.image.name", "kubernetes.container.image", "kubernetes.container_image"),
    "jvm_flags": ("fields.jvm_flags", "jvm_flags"),
    "is_default": ("fields.is_default", "is_default"),
    "filtered": ("fields.filtered", "filtered"),
    "pod": ("kubernetes.pod.name", "kubernetes.pod_name", "k8s.pod.name"),
    "container": ("kubernetes.container.name", "kubernetes.container_name", "k8s.container.name"),
    "container_id": ("container.id", "kubernetes.docker_id", "kubernetes.container_id"),
    "stream": ("stream", "log.iostream"),
    "path": ("log.file.path", "path", "file", "log.file.name"),
    "log_name": ("log.file.jvm",),
    "in_order": ("log.file.in_order",),
    "fingerprint": ("log.file.fingerprint",),
    "device": ("log.file.device_id",),
    "inode": ("log.file.inode",),
}


def with_named(named: str) -> Fields:
    """Put the fields that the operator named, as `app=team.name,path=source`, before the usual."""
    fields = dict(FIELDS)
    for pair in reversed(named.split(",") if named else []):
        fact, _, path = (part.strip() for part in pair.partition("="))
        if fact not in FIELDS or not path:
            raise UserError(
                f"Bad field '{pair}'. Write NAME=PATH, with a name of: {', '.join(FIELDS)}."
            )
        fields[fact] = (path, *fields[fact])
    return fields


def find(document: Document, paths: Sequence[str]) -> str | None:
    for path in paths:
        for holder, name in _places(document, path):
            if isinstance(value := holder[name], str | int | float) and value != "":
                return str(value)
    return None


def take(document: Document, paths: Sequence[str]) -> Any:
    """Remove and return the first plain value that one of the paths leads to."""
    for path in paths:
        if type(document.get(path)) in (str, int, float):  # the usual case, kept quick
            return document.pop(path)
        for holder, name in _places(document, path):
            if type(holder[name]) in (str, int, float):
                return holder.pop(name)
    return None


def _places(node: Any, path: str) -> Iterator[tuple[Document, str]]:
    """Where a dotted path leads. A dot may part two names or belong to one."""
    if type(node) is not dict:
        return
    if path in node:
        yield node, path
    dot = path.find(".")
    while dot >= 0:
        if path[:dot] in node:
            yield from _places(node[path[:dot]], path[dot + 1 :])
        dot = path.find(".", dot + 1)
