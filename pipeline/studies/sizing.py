"""From what JVMs used to what they should be given."""

from collections.abc import Iterator
from math import ceil
from typing import Literal

from msgspec import Struct

from pipeline.studies.usage import Usage

MIB = 2**20
STEP_MIB = 64
HEAP_PER_LIVE = 3
HEAP_PER_SURVIVED = 1.5  # Serial and Parallel give the old generation two thirds of the heap
OFF_HEAP_HEADROOM = 1.25
BUSY_PAUSE_PERCENT = 5
BUSY_CYCLE_PERCENT = 25
WORTH_SHRINKING = 0.9
ENOUGH_SECONDS = 600
ENOUGH_OLD_COLLECTIONS = 3

SPARK_ROLES = ("driver", "executor")
SPARK_LEAST_HEAP_MIB = 512  # it refuses to start with less than 450
SPARK_LEAST_OVERHEAD_MIB = 384
SPARK_OVERHEAD_SHARE = 0.1

HEAP_RULE = (
    f"The heap is {HEAP_PER_LIVE} times the peak live heap, and at least {HEAP_PER_SURVIVED} "
    f"times the most seen after a full collection, rounded up to {STEP_MIB} MiB. A JVM "
    f"that is busy with GC (pauses {BUSY_PAUSE_PERCENT}% of the time, or concurrent cycles "
    f"{BUSY_CYCLE_PERCENT}%) is never shrunk, and only a busy one is grown."
)
SPARK_RULE = (
    f"Spark's heap is at least {SPARK_LEAST_HEAP_MIB} MiB. Its overhead is {OFF_HEAP_HEADROOM} "
    f"times the peak off-heap memory, and at least {SPARK_LEAST_OVERHEAD_MIB} MiB and "
    f"{SPARK_OVERHEAD_SHARE:.0%} of the heap. Python workers are not seen: add theirs."
)

Verdict = Literal["shrink", "keep", "grow", "set"]


class Suggestion(Struct):
    verdict: Verdict
    reason: str
    heap_bytes: int
    overhead_bytes: int | None
    settings: list[str]


class Sizing(Struct):
    usage: Usage
    suggestion: Suggestion | None
    thin_evidence: bool
    notes: list[str]


def size_up(usage: Usage) -> Sizing:
    doubts = list(_doubts(usage))
    return Sizing(usage, _suggestion(usage), bool(doubts), [*doubts, *_remarks(usage)])


def _suggestion(usage: Usage) -> Suggestion | None:
    if usage.peak_live_bytes is None:
        return None
    spark = usage.role in SPARK_ROLES
    least = SPARK_LEAST_HEAP_MIB if spark else STEP_MIB
    floor = HEAP_PER_SURVIVED * (usage.peak_after_full_bytes or 0)
    wanted = max(least, _in_steps(max(HEAP_PER_LIVE * usage.peak_live_bytes, floor)))
    present = ceil((usage.xmx_bytes or 0) / MIB)
    verdict, reason = _verdict(usage, wanted, present)
    if verdict == "keep" and not present:
        return None
    heap = present if verdict == "keep" else wanted
    if not spark:
        return Suggestion(verdict, reason, heap * MIB, None, [f"-Xmx{heap}m"])
    needed = max(
        OFF_HEAP_HEADROOM * (usage.peak_off_heap_bytes or 0), SPARK_OVERHEAD_SHARE * heap * MIB
    )
    overhead = max(SPARK_LEAST_OVERHEAD_MIB, _in_steps(needed))
    prefix = f"spark.{usage.role}.memory"
    settings = [f"{prefix}={heap}m", f"{prefix}Overhead={overhead}m"]
    return Suggestion(verdict, reason, heap * MIB, overhead * MIB, settings)


def _verdict(usage: Usage, wanted_mib: int, present_mib: int) -> tuple[Verdict, str]:
    if usage.pause_percent is None and usage.cycle_percent is None:
        return "keep", "the time spent in GC is unknown"
    if _is_busy(usage):
        if 0 < present_mib < wanted_mib:
            return "grow", "it is busy with GC, and has little room"
        return "keep", "it is busy with GC, which a smaller heap would make worse"
    if not present_mib:
        return "set", "its present maximum is unknown"
    if wanted_mib <= WORTH_SHRINKING * present_mib:
        return "shrink", "it has more room than its live heap needs"
    return "keep", "it has no room to spare, and GC keeps up"


def _is_busy(usage: Usage) -> bool:
    paused, cycling = usage.pause_percent or 0, usage.cycle_percent or 0
    return paused >= BUSY_PAUSE_PERCENT or cycling >= BUSY_CYCLE_PERCENT


def _doubts(usage: Usage) -> Iterator[str]:
    if usage.observed_seconds is None:
        yield "The samples have no times. Run jstat with -t."
    elif usage.observed_seconds < ENOUGH_SECONDS:
        yield f"It was observed for less than {ENOUGH_SECONDS // 60} minutes."
    if usage.peak_live_bytes is None:
        yield "The samples do not show the old generation's use."
    elif not usage.old_collections:
        yield "No old collection was seen, so the live heap is only an upper bound."
    elif usage.live_is_upper_bound:
        yield "No old collection was seen near the peak, so the live heap is only an upper bound."
    elif usage.old_collections < ENOUGH_OLD_COLLECTIONS:
        yield f"Fewer than {ENOUGH_OLD_COLLECTIONS} old collections were seen."


def _remarks(usage: Usage) -> Iterator[str]:
    if usage.xmx_bytes is None:
        yield "-Xmx is unknown, so a JVM that may be busy with GC gets no suggestion."
    if usage.xmx_differs:
        yield "The runs differ in -Xmx, and the largest is shown. Choose among them with --from."
    if usage.role in SPARK_ROLES and usage.peak_rss_bytes is None:
        yield "RSS is unknown, so the overhead may be too low."


def _in_steps(n_bytes: float) -> int:
    return ceil(n_bytes / MIB / STEP_MIB) * STEP_MIB
