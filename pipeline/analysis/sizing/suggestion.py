"""From what JVMs used to what they should be given."""

from collections.abc import Iterator
from math import ceil
from typing import Literal

from msgspec import Struct

from pipeline.analysis.sizing.usage import ENOUGH_OLD_COLLECTIONS, HIGH_LOAD, LEAK, MemoryUsage

MIB = 2**20
STEP_MIB = 64
HEAP_PER_LIVE = 3
HEAP_PER_SURVIVED = 1.5  # Serial and Parallel give the old generation two thirds of the heap
YOUNG_SHARE = 1 / 3  # of the heap, as in HotSpot's default
OFF_HEAP_HEADROOM = 1.25
BUSY_PERCENT = 5
BUSY_CYCLE_PERCENT = 25
WORTH_SHRINKING = 0.9
ENOUGH_SECONDS = 600

LEAST_LOGGED_MIB = 256
ROOM_SECONDS = 2
# Eden is about a quarter of a heap, and a concurrent cycle has about four pauses. So either way,
# GC then takes at most about 4% of the CPU.
ROOM_PER_GC_SECOND = 100

SPARK_ROLES = ("driver", "executor")
SPARK_LEAST_HEAP_MIB = 512  # it refuses to start with less than 450
SPARK_LEAST_OVERHEAD_MIB = 384
SPARK_OVERHEAD_SHARE = 0.1

LOG_RULE = (
    f"From logs, the heap is {HEAP_PER_LIVE} times the peak live heap, or the live heap plus room "
    f"to allocate if that is more. The room lasts {ROOM_SECONDS} seconds, or {ROOM_PER_GC_SECOND} "
    "times GC's time for each pause if that is longer. Rates are those of the busiest hour."
)
SAMPLE_RULE = (
    f"From samples, the heap is {HEAP_PER_LIVE} times the peak live heap, and at least "
    f"{HEAP_PER_SURVIVED} times the most seen after a full collection."
)
BUSY_RULE = (
    f"A JVM that leaks, ran out of memory or is busy with GC ({BUSY_PERCENT}% of its CPU, any "
    f"stall, or sampled cycles {BUSY_CYCLE_PERCENT}% of the time) is never shrunk."
)
SPARK_RULE = (
    f"Spark's heap is at least {SPARK_LEAST_HEAP_MIB} MiB. Its overhead is {OFF_HEAP_HEADROOM} "
    f"times the peak off-heap memory, and at least {SPARK_LEAST_OVERHEAD_MIB} MiB and "
    f"{SPARK_OVERHEAD_SHARE:.0%} of the heap. Python workers are not seen: add theirs."
)

SizingVerdict = Literal["shrink", "keep", "grow", "set"]


class Suggestion(Struct):
    verdict: SizingVerdict
    reason: str
    heap_bytes: int
    overhead_bytes: int | None
    settings: list[str]


class Sizing(Struct):
    usage: MemoryUsage
    suggestion: Suggestion | None
    thin_evidence: bool
    notes: list[str]


def size_up(usage: MemoryUsage) -> Sizing:
    doubts, suggestion = list(_doubts(usage)), _suggestion(usage)
    return Sizing(usage, suggestion, bool(doubts), [*doubts, *_remarks(usage, suggestion)])


def _suggestion(usage: MemoryUsage) -> Suggestion | None:
    if usage.peak_live_bytes is None:
        return None
    spark = usage.role in SPARK_ROLES
    wanted = max(SPARK_LEAST_HEAP_MIB if spark else STEP_MIB, _in_steps(_needed_bytes(usage)))
    present = ceil((usage.xmx_bytes or 0) / MIB)
    verdict, reason = _verdict(usage, wanted, present)
    if verdict == "keep" and not present:
        return None
    heap = present if verdict == "keep" else wanted
    if not spark:
        parts = _xms_and_xmn(usage, heap) if verdict == "shrink" else ()
        return Suggestion(verdict, reason, heap * MIB, None, [f"-Xmx{heap}m", *parts])
    prefix = f"spark.{usage.role}.memory"
    if usage.peak_off_heap_bytes is None:
        return Suggestion(verdict, reason, heap * MIB, None, [f"{prefix}={heap}m"])
    needed = max(OFF_HEAP_HEADROOM * usage.peak_off_heap_bytes, SPARK_OVERHEAD_SHARE * heap * MIB)
    overhead = max(SPARK_LEAST_OVERHEAD_MIB, _in_steps(needed))
    settings = [f"{prefix}={heap}m", f"{prefix}Overhead={overhead}m"]
    return Suggestion(verdict, reason, heap * MIB, overhead * MIB, settings)


def _xms_and_xmn(usage: MemoryUsage, heap_mib: int) -> Iterator[str]:
    """A larger -Xms stops the JVM from starting, and a large -Xmn leaves the live heap no room."""
    if (usage.xms_bytes or 0) > heap_mib * MIB:
        yield f"-Xms{heap_mib}m"
    if (usage.xmn_bytes or 0) > YOUNG_SHARE * heap_mib * MIB:
        yield f"-Xmn{int(YOUNG_SHARE * heap_mib)}m"


def _needed_bytes(usage: MemoryUsage) -> float:
    live = usage.peak_live_bytes or 0
    if usage.source == "samples":
        return max(HEAP_PER_LIVE * live, HEAP_PER_SURVIVED * (usage.peak_after_full_bytes or 0))
    seconds = max(ROOM_SECONDS, ROOM_PER_GC_SECOND * (usage.gc_seconds_per_pause or 0))
    room = seconds * (usage.allocated_bytes_per_second or 0)
    # The load of a very busy JVM may not come from its size, so it grows by steps.
    room = min(room, usage.xmx_bytes or room)
    return max(HEAP_PER_LIVE * live, live + room, LEAST_LOGGED_MIB * MIB)


def _strain(usage: MemoryUsage) -> str | None:
    if usage.troubles == [HIGH_LOAD]:
        return "it is busy with GC at times"
    if usage.troubles:
        return "it ran short of memory"
    if usage.stall_count:
        return "its threads waited for memory"
    load = (usage.pause_percent or 0) + (usage.concurrent_cpu_percent or 0)
    is_busy = load >= BUSY_PERCENT or (usage.cycle_percent or 0) >= BUSY_CYCLE_PERCENT
    return "it is busy with GC" if is_busy else None


def what_is_unknown(usage: MemoryUsage) -> str | None:
    """The figure, if any, without which nothing tells whether a smaller heap would do."""
    if usage.pause_percent is None and usage.cycle_percent is None:
        return "the time spent in GC"
    if usage.source == "log" and usage.allocated_bytes_per_second is None:
        return "its allocation rate"
    return None


def _verdict(usage: MemoryUsage, wanted_mib: int, present_mib: int) -> tuple[SizingVerdict, str]:
    if LEAK in usage.troubles:
        return "keep", "its live heap keeps growing, so no size is right until the leak is fixed"
    if strain := _strain(usage):
        if 0 < present_mib < wanted_mib:
            return "grow", f"{strain}, and it has little room"
        return "keep", f"{strain}, which a smaller heap would make worse"
    if unknown := what_is_unknown(usage):
        return "keep", f"{unknown} is unknown"
    if not present_mib:
        return "set", "its present maximum is unknown"
    if wanted_mib <= WORTH_SHRINKING * present_mib:
        return "shrink", "it has more room than its live heap needs"
    return "keep", "GC keeps up, and the heap is not much over the advised size"


def _doubts(usage: MemoryUsage) -> Iterator[str]:
    if usage.observed_seconds is None and usage.source == "samples":
        yield "The samples have no times. Run jstat with -t."
    elif usage.observed_seconds is None:
        yield "The logs have no times, or only one collection."
    elif usage.observed_seconds < ENOUGH_SECONDS:
        yield f"It was observed for less than {ENOUGH_SECONDS // 60} minutes."
    yield from _doubts_of_logs(usage) if usage.source == "log" else _doubts_of_samples(usage)


def _doubts_of_logs(usage: MemoryUsage) -> Iterator[str]:
    if usage.live_is_upper_bound:
        yield (
            "The logs show too few collections of the whole heap after start-up, or none near the "
            "peak. So the live heap is only an upper bound, and a leak may not show."
        )


def _doubts_of_samples(usage: MemoryUsage) -> Iterator[str]:
    if usage.peak_live_bytes is None:
        yield "The samples do not show the old generation's use."
    elif not usage.old_collections:
        yield "No old collection was seen, so the live heap is only an upper bound."
    elif usage.live_is_upper_bound:
        yield "No old collection was seen near the peak, so the live heap is only an upper bound."
    elif usage.old_collections < ENOUGH_OLD_COLLECTIONS:
        yield f"Fewer than {ENOUGH_OLD_COLLECTIONS} old collections were seen."


def _remarks(usage: MemoryUsage, suggestion: Suggestion | None) -> Iterator[str]:
    is_logged = usage.source == "log"
    if usage.troubles:
        yield f"It has had these findings: {', '.join(usage.troubles)}."
    if usage.xmx_bytes is None:
        yield "-Xmx is unknown, so a JVM that may be busy with GC gets no suggestion."
    if usage.xmx_bytes is None and is_logged:
        yield "A log tells -Xmx in its first lines, with -Xlog:gc* or JDK 8's -Xloggc."
    if usage.xmx_differs:
        shown = "latest" if is_logged else "largest"
        yield f"The runs differ in -Xmx, and the {shown} is shown. Choose among them with --from."
    if suggestion and suggestion.verdict == "shrink":
        yield from steps_to_shrink(usage)
    if suggestion and suggestion.overhead_bytes and usage.peak_rss_bytes is None:
        yield "RSS is unknown, so the overhead may be too low."


def steps_to_shrink(usage: MemoryUsage) -> Iterator[str]:
    """Those that the suggested settings leave to the user, for want of a figure."""
    if usage.role not in SPARK_ROLES and usage.xms_bytes is None:
        yield "If -Xms or -Xmn is set, lower it in step with -Xmx."
    if usage.role in SPARK_ROLES and usage.peak_off_heap_bytes is None:
        yield "Set memoryOverhead to what it has now, since Spark's default shrinks with the heap."


def _in_steps(n_bytes: float) -> int:
    return ceil(n_bytes / MIB / STEP_MIB) * STEP_MIB
