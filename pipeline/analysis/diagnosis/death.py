"""`out-of-memory`: from the JVM's own last words, or as likely when it ends with a full heap."""

from collections.abc import Iterator

from pipeline.analysis.diagnosis.heap import HeapRules
from pipeline.analysis.diagnosis.occupancy import Occupancy
from pipeline.analysis.diagnosis.rule import Evidence, RuleContext, Verdict
from pipeline.model.event import Event

ROOM_PERCENT = 70
LAST_DITCH = "Last ditch collection"

_METASPACE = "metaspace-pressure"

# By an error's message: the fact that words it, and the finding that would explain it.
_OUTSIDE_THE_HEAP = {
    "Metaspace": ("metaspace", _METASPACE),
    "Direct buffer memory": ("direct", "direct-memory-growth"),
    "Native thread": ("threads", None),
    "Native memory": ("native", None),
    "Array size": ("array", None),
}


def shown_by(event: Event, heap: HeapRules, context: RuleContext) -> Iterator[Verdict]:
    events = (event.sequence,) if event.sequence else ()
    if "out-of-memory" in (event.failures or ()):
        yield from _reported(event, events, heap, context)
    elif event.cause == LAST_DITCH:
        yield from _after_last_ditch(event, events, context)


def _reported(
    event: Event, events: tuple[int, ...], heap: HeapRules, context: RuleContext
) -> Iterator[Verdict]:
    occupancy = heap.occupancy
    cause = event.cause if event.kind == "failure" else None
    if cause in _OUTSIDE_THE_HEAP:
        fact, suspect = _OUTSIDE_THE_HEAP[cause]
        if suspect == _METASPACE:
            yield from _full_metaspace(events, context)
    elif _has_room(occupancy, context):
        fact, suspect = "with_room", "gclocker-starvation"
    elif occupancy.after_bytes is None and occupancy.latest is None and event.kind == "failure":
        fact, suspect = "heap" if cause else "unsaid", None
    else:
        fact, suspect = "heap", "heap-exhausted"
        yield from heap.run_out(context)
    yield Verdict("out-of-memory", "critical", _sizes(occupancy, context), suspect, (fact,), events)


def likely(how: str, heap: HeapRules, context: RuleContext) -> Iterator[Verdict]:
    """The error's message goes to standard output, which a GC log in a file never has."""
    occupancy = heap.occupancy
    may_be_idle = how == "fell_silent" and not occupancy.crowded
    is_known = occupancy.ran_out or "out-of-memory" in context.open_codes
    is_dying = occupancy.is_dying(context) and not _kept_up(occupancy, context)
    if is_dying and not (is_known or may_be_idle):
        yield from heap.run_out(context)
        evidence, events = _sizes(occupancy, context) | {"likely": 1}, occupancy.events(context)
        yield Verdict("out-of-memory", "critical", evidence, "heap-exhausted", (how,), events)


def _after_last_ditch(
    event: Event, events: tuple[int, ...], context: RuleContext
) -> Iterator[Verdict]:
    """Up to JDK 8, the log has no word of the error that follows if it frees nothing.

    Only Parallel shows that. The others print the same size twice, whatever they have freed.
    """
    sizes = event.metaspace if context.setup.collector == "Parallel" else None
    if sizes and sizes.before_bytes and (sizes.after_bytes or 0) >= sizes.before_bytes:
        yield from _full_metaspace(events, context)
        facts = "metaspace", "last_ditch"
        yield Verdict("out-of-memory", "critical", {"likely": 1}, _METASPACE, facts, events)


def _full_metaspace(events: tuple[int, ...], context: RuleContext) -> Iterator[Verdict]:
    if _METASPACE not in context.open_codes:
        yield Verdict(_METASPACE, "warning", facts=("ran_out",), events=events)


def _kept_up(occupancy: Occupancy, context: RuleContext) -> bool:
    """A tight heap works for as long as concurrent cycles make room in time."""
    deadly = occupancy.last_deadly
    made_room = deadly and deadly.is_concurrent and not deadly.was_futile
    return bool(made_room and not context.is_falling_behind)


def _has_room(occupancy: Occupancy, context: RuleContext) -> bool:
    """One huge array can fail in a heap that is nearly empty. So can any, if no GC may run."""
    after, limit = occupancy.after_bytes, context.heap_limit_bytes
    if occupancy.fullest(context) or not (after and limit):
        return False
    return "gclocker-starvation" in context.open_codes or 100 * after < ROOM_PERCENT * limit


def _sizes(occupancy: Occupancy, context: RuleContext) -> Evidence:
    return {
        "live_bytes": occupancy.live_bytes(context),
        "limit_bytes": context.heap_limit_bytes or None,
    }
