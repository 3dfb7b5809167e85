"""Tells which shipper wrote a record, from the members that each one adds."""

import re
from typing import Any

import msgspec

from pipeline.ingest.envelopes.fields import find

_NAME = re.compile(r"[a-z-]{1,20}")
_VERSION = re.compile(r"\d{1,3}(?:\.\d{1,3}){1,2}")
_MEMBERS = {
    "resourceLogs": "OpenTelemetry (otlp_json)",
    "processUuid": "jvm-profiler",
    "processUuid_1": "jvm-profiler",
    "@version": "Logstash",  # before Filebeat, whose members it passes on
    "source_type": "Vector",
}


def shipper_of(value: bytes) -> str:
    """Of a record that the envelope decoder could open."""
    if value.startswith(b"\n"):
        return "OpenTelemetry (otlp_proto)"
    try:
        document = msgspec.json.decode(value, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return "a shipper of bare lines"
    for member, shipper in _MEMBERS.items():
        if member in document:
            return shipper
    if _NAME.fullmatch(beat := find(document, ("@metadata.beat", "agent.type")) or ""):
        version = find(document, ("@metadata.version", "agent.version")) or ""
        return beat.capitalize() + (f" {version}" if _VERSION.fullmatch(version) else "")
    if isinstance(document.get("log"), str) and "@timestamp" in document:
        return "Fluent Bit"
    is_ours = document.keys() - {"fields"} == {"@timestamp", "message", "log", "host"}
    return "gcstream ship or agent" if is_ours else "an unknown shipper of JSON"
