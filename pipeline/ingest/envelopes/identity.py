"""Names the log stream, the file and the JVM of a line, from the fields that its shipper sent."""

import re
from collections.abc import Mapping
from hashlib import blake2b

from msgspec.structs import replace

from pipeline.ingest.envelopes.fields import Document, Fields, find
from pipeline.ingest.line import Origin
from pipeline.ingest.log_names import jvm_name, without_rotation
from pipeline.model.labels import MAX_LABEL_CHARS, UNKNOWN, Labels, Tags
from pipeline.parsers.masking import jvm_flags

MAX_FACT_CHARS = 1024
MAX_FLAGS_CHARS = 8192
MAX_CPUS = 100_000

_OWNER = ("host", "pod", "container", "env", "app", "role", "jvm")
_CONTAINER_ID = re.compile(r"[0-9a-f]{64}")


def facts_of(document: Document, fields: Fields) -> dict[str, str]:
    heads = {member.partition(".")[0] for member in document}  # most paths lead nowhere
    found = (
        (name, find(document, [path for path in paths if path.partition(".")[0] in heads]))
        for name, paths in fields.items()
    )
    return {
        name: fact[: MAX_FLAGS_CHARS if name == "jvm_flags" else MAX_FACT_CHARS]
        for name, fact in found
        if fact
    }


def origin_of(facts: Mapping[str, str], key: str | None) -> Origin | None:
    """None if nothing tells this log from others."""
    path = facts.get("path")
    place = _place(facts, key)
    if not place:
        return None
    pod = "/".join(facts[name] for name in ("pod", "container") if name in facts)
    said = (facts.get(name, "") for name in ("env", "app", "role", "host"))
    name = facts.get("log_name") or (path and jvm_name(path, said)[-MAX_LABEL_CHARS:])
    labels = _labels(facts, facts.get("jvm") or pod or name or key or UNKNOWN)
    inode = "inode" in facts and f"{facts.get('device')}:{facts['inode']}"
    return Origin(
        _digest(place, 12),
        labels,
        _digest(facts.get("fingerprint") or inode or path or "", 8),
        "fingerprint" in facts,
        _cpus(facts.get("cpus")),
        _tags(facts),
        _is_set(facts, "filtered"),
        _namespace(facts),
        _digest(inode, 8) if inode and "fingerprint" in facts else "",
        _is_set(facts, "in_order"),
    )


def profiled_origin(run: str, own: Labels, facts: Mapping[str, str]) -> Origin:
    """Labels that an operator gave the shipper win over the profiler's own."""
    given = {
        name: facts[name][:MAX_LABEL_CHARS] for name in ("env", "app", "role") if name in facts
    }
    return Origin(
        _digest(f"profiler {run}", 12),
        replace(own, **given),
        cpus=_cpus(facts.get("cpus")),
        tags=_tags(facts),
        namespace=_namespace(facts),
    )


def _place(facts: Mapping[str, str], key: str | None) -> str | None:
    path = without_rotation(facts.get("path", ""))
    if "stream" in facts:
        # A container's output. Its id is the one name that outlives a lapse in pod metadata.
        in_path = _CONTAINER_ID.search(path)
        if container := facts.get("container_id") or (in_path and in_path.group()):
            return container
    located = bool(facts.keys() & {"host", "pod"})
    if not (path or located or key):
        return None
    owner = (facts.get(name, "") for name in _OWNER)
    # Where the shipper leaves out the host or the path, only the key can tell two logs apart.
    return "\n".join((*owner, path, "" if path and located else key or ""))


def _labels(facts: Mapping[str, str], jvm: str) -> Labels:
    app, role, host = (
        facts.get(name, UNKNOWN)[:MAX_LABEL_CHARS] for name in ("app", "role", "host")
    )
    env = facts.get("env")
    return Labels(env and env[:MAX_LABEL_CHARS], app, role, host, jvm[:MAX_LABEL_CHARS])


def _tags(facts: Mapping[str, str]) -> Tags:
    variant, flags = facts.get("variant"), facts.get("jvm_flags")
    return Tags(
        variant and variant[:MAX_LABEL_CHARS],
        tuple(jvm_flags(flags)) if flags else None,
        _is_set(facts, "is_default"),
        _app_version(facts),
    )


def _app_version(facts: Mapping[str, str]) -> str | None:
    """`latest` stays the same from one deploy to the next, so it is no version."""
    versions = facts.get("app_version"), _image_tag(facts.get("image", ""))
    return next((v[:MAX_LABEL_CHARS] for v in versions if v and v != "latest"), None)


def _image_tag(image: str) -> str | None:
    """The 1.4 of registry:5000/shop:1.4@sha256:9f86. A runtime may give the digest alone."""
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    return None if name == "sha256" else tag


def _namespace(facts: Mapping[str, str]) -> str | None:
    return facts.get("namespace", "")[:MAX_LABEL_CHARS] or None


def _is_set(facts: Mapping[str, str], name: str) -> bool:
    return facts.get(name, "").lower() in ("true", "yes", "1")


def _cpus(text: str | None) -> float | None:
    try:
        cpus = float(text or "")
    except ValueError:
        return None
    return cpus if 0.001 <= cpus <= MAX_CPUS else None


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()
