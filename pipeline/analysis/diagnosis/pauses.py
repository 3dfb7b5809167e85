"""What one pause's own lines say: why it came, and why it took so long."""

from functools import lru_cache

from pipeline.analysis.diagnosis.rule import RuleContext
from pipeline.model.event import Event

LEAST_SYS_SECONDS = 0.1
ROOMY_HEAP_SHARE, ROOMY_OLD_SHARE = 0.5, 0.7

_BY_TOOLS = ("Diagnostic Command", "Heap Inspection", "Heap Dump", "JvmtiEnv", "WhiteBox")
_OF_METASPACE = ("Metadata GC", "Last ditch collection", "Permanent Generation Full")
_CAUSES = {
    **dict.fromkeys(("System.gc()", *_BY_TOOLS), "explicit-gc"),
    **dict.fromkeys(_OF_METASPACE, "metaspace-pressure"),
    "G1 Humongous Allocation": "humongous-allocation",
    "CodeCache GC Aggressive": "code-cache-full",
}
_PREFIXES = tuple(_CAUSES)
FAILURE_CODES = {
    "concurrent-mode-failure": "concurrent-mode-failure",
    "promotion-failure": "promotion-failure",
    "evacuation-failure": "evacuation-failure",
    "degenerated": "degenerated-gc",
}
_ROUTINELY_FULL = ("JRockit", "J9 optthruput", "J9 optavgpause", "GraalVM")
_END_OF_J9_CYCLE = "Concurrent Collection"  # a global collection, yet planned as a remark is
_REFERENCE_PHASES = ("Ref Proc", "Reference Processing", "weak refs processing", "GC ref-proc")


@lru_cache(maxsize=256)
def trigger_code(cause: str | None) -> str | None:
    """The finding that a collection's cause is a symptom of."""
    if not (cause and cause.startswith(_PREFIXES)):
        return None
    return next(code for prefix, code in _CAUSES.items() if cause.startswith(prefix))


def is_by_tool(cause: str | None) -> bool:
    return (cause or "").startswith(_BY_TOOLS)


def is_forced(cause: str | None) -> bool:
    """Whether a full collection with this cause came because an allocation failed."""
    return cause != _END_OF_J9_CYCLE and trigger_code(cause) in (None, "humongous-allocation")


def failure_codes(pause: Event) -> list[str]:
    """CMS prints a concurrent mode failure for a full collection of any cause."""
    if pause.full and not is_forced(pause.cause):
        return []
    return [code for name, code in FAILURE_CODES.items() if name in pause.failures]


def is_unwanted_full(pause: Event, context: RuleContext) -> bool:
    """A heap that grows to its working size takes a full collection for each step."""
    capacity = pause.heap and pause.heap.capacity_bytes
    has_grown = 0 < 1.02 * context.capacity_bytes < (capacity or 0)
    is_routine = (pause.collector or "").startswith(_ROUTINELY_FULL)
    return pause.full and is_forced(pause.cause) and not (has_grown or is_routine)


def ran_out_of_room(pause: Event, context: RuleContext) -> bool:
    heap, old = pause.heap, pause.old
    if context.heap_can_grow:
        return False
    if (
        old
        and old.capacity_bytes
        and (old.before_bytes or 0) >= ROOMY_OLD_SHARE * old.capacity_bytes
    ):
        return True
    limit = context.heap_limit_bytes or (heap and heap.capacity_bytes)
    return bool(heap and limit and (heap.before_bytes or 0) >= ROOMY_HEAP_SHARE * limit)


def is_in_kernel(pause: Event) -> bool:
    system = pause.sys_seconds or 0.0
    return system >= LEAST_SYS_SECONDS and system > (pause.user_seconds or 0.0)


def reference_seconds(pause: Event) -> float:
    """With PrintReferenceGC, each kind has a phase of its own, which may lie within the whole."""
    phases = pause.phase_seconds or {}
    kinds = sum(seconds for name, seconds in phases.items() if name.endswith("Reference"))
    return max(kinds, *(phases.get(name, 0.0) for name in _REFERENCE_PHASES))


def cpu_seconds(pause: Event) -> float | None:
    user = pause.user_seconds
    return None if user is None else user + (pause.sys_seconds or 0.0)


def delay_code(pause: Event, context: RuleContext) -> str | None:
    """What held up a long pause, other than the work of collecting."""
    seconds, cpu = pause.duration_seconds, cpu_seconds(pause)
    if is_in_kernel(pause) and (pause.sys_seconds or 0.0) >= seconds / 10:
        return "swapping"
    is_timed = cpu is not None and (pause.real_seconds or 0.0) >= max(seconds / 2, 0.05)
    if is_timed and 100 * (cpu or 0.0) < context.thresholds.starved_cpu_percent * seconds:
        return "cpu-starvation"
    return "reference-processing" if reference_seconds(pause) >= seconds / 2 else None
