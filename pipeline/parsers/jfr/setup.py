"""What a chunk tells of its JVM, and of what the recording leaves out."""

from typing import Any, NamedTuple

from pipeline.parsers.figures import lazy
from pipeline.parsers.flags import size_flag
from pipeline.parsers.items import JvmSetup
from pipeline.parsers.jfr.chunk import JfrChunk
from pipeline.parsers.masking import masked_version, setup_flags

_FACTS = (
    *("jdk.JVMInformation", "jdk.GCConfiguration", "jdk.GCHeapConfiguration"),
    *("jdk.CPUInformation", "jdk.ContainerConfiguration", "jdk.ActiveSetting"),
)
# By the beginning of the old collector's name, or if that tells nothing, of the young one's.
_COLLECTORS = {
    "G1": "G1",
    "Z": "ZGC",
    "Shenandoah": "Shenandoah",
    "ConcurrentMarkSweep": "CMS",
    "Parallel": "Parallel",
    "DefNew": "Serial",
    "ParNew": "Serial",
}
# OpenJDK 64-Bit Server VM (17.0.15+6) for linux-amd64 JRE (17.0.15+6), built on ...
_VERSION = lazy(r"\((?P<version>[^()]+)\), built on ")


class RecordedSetup(NamedTuple):
    setup: JvmSetup
    jvm_start: float | None
    # JFR's default keeps only the long ones, and so would give a wrong count.
    has_all_safepoints: bool


def recorded_in(chunk: JfrChunk) -> RecordedSetup:
    facts: dict[str, Any] = {}
    settings: dict[tuple[str, str], str] = {}
    for name, event in chunk.events(_FACTS):
        if name != "jdk.ActiveSetting":
            facts |= event
        elif kind := chunk.types.get(event["id"]):
            settings[kind.name, event["name"]] = str(event["value"])
    version = _VERSION.search(facts.get("jvmVersion") or "")
    arguments = facts.get("jvmArguments")
    flags = None if arguments is None else setup_flags(arguments)
    cpus = size_flag(flags, "ActiveProcessorCount"), facts.get("effectiveCpuCount")
    names = [str(facts.get(name)) for name in ("oldCollector", "youngCollector")]
    hides = settings.get(("jdk.GarbageCollection", "enabled")) != "true"
    setup = JvmSetup(
        collector=next((c for n in names for k, c in _COLLECTORS.items() if n.startswith(k)), None),
        version=masked_version(version["version"]) if version else None,
        flags=flags,
        heap_max_bytes=_positive(facts.get("maxSize")),
        cpus=next(filter(_positive, (*cpus, facts.get("hwThreads"))), None),
        parallel_workers=_positive(facts.get("parallelGCThreads")),
        concurrent_workers=_positive(facts.get("concurrentGCThreads")),
        hides_pauses=hides,
        hides_concurrent_time=hides,
    )
    thresholds = (
        settings.get((name, "threshold"), "") if settings.get((name, "enabled")) == "true" else ""
        for name in ("jdk.SafepointBegin", "jdk.ExecuteVMOperation")
    )
    has_all_safepoints = all(text.startswith("0 ") for text in thresholds)
    return RecordedSetup(setup, facts.get("jvmStartTime"), has_all_safepoints)


def _positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
