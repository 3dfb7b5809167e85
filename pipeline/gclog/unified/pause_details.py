"""The detail lines within a pause: sizes, regions, phases, survivors and failures."""

from functools import partial

from msgspec import Struct

from pipeline.gclog import details
from pipeline.gclog.figures import (
    COUNT,
    MAX_BYTES,
    NUMBER,
    SIZE,
    ImplausibleError,
    seconds,
    usage,
)
from pipeline.gclog.spaces import OLD_GENERATIONS, YOUNG_GENERATIONS, implied_collector
from pipeline.gclog.unified.line import Line, id_of
from pipeline.gclog.unified.rules import Found, Rules
from pipeline.gclog.unified.state import UnifiedState
from pipeline.records.event import Regions, Usage

rules = Rules()


def _change(space: str) -> str:
    """Since JDK 14 a space's capacity is also given before the collection."""
    return (
        rf"(?P<{space}_before>{SIZE})(?:\({SIZE}\))?+"
        rf"->(?P<{space}_after>{SIZE})\((?P<{space}_capacity>{SIZE})\)"
    )


def _usage(found: Found, space: str) -> Usage:
    return usage(*found.group(f"{space}_before", f"{space}_after", f"{space}_capacity"))


# JDK 17 Serial: GC(0) DefNew: 32768K(36864K)->4095K(36864K) Eden: 32768K(32768K)->0K(32768K)
#     From: 0K(4096K)->4095K(4096K)
@rules.on(
    " ".join(YOUNG_GENERATIONS),
    rf"(?P<space>\w++): {_change('young')}"
    rf"(?: Eden: {_change('eden')} From: {_change('survivor')})?",
)
def _young(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector(implied_collector(found["space"], log.setup.collector))
    pause = log.pause(id_of(line))
    if (inner := log.held) and inner.full and inner.gc_id == id_of(line) + 1:
        # It ended within this pause, which began before it.
        log.drop_held()
        log.pauses[id_of(line) + 1] = inner
    pause.young = _usage(found, "young")
    if found["eden_before"]:
        pause.eden, pause.survivor = _usage(found, "eden"), _usage(found, "survivor")


# JDK 11 Parallel: GC(0) ParOldGen: 0K->4688K(81920K)
@rules.on(" ".join(OLD_GENERATIONS), rf"(?P<space>\w++): {_change('old')}")
def _old(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector(OLD_GENERATIONS[found["space"]])
    log.pause(id_of(line)).old = _usage(found, "old")


# JDK 21 G1: GC(46) Metaspace: 3259K(3392K)->3259K(3392K) NonClass: 2846K(2944K)->2846K(2944K)
@rules.on_detail("Metaspace", rf"Metaspace: {_change('meta')}", partial(_usage, space="meta"))
def _metaspace(log: UnifiedState, gc_id: int, metaspace: Usage) -> None:
    log.pause(gc_id).metaspace = metaspace


class _Count(Struct, frozen=True):
    space: str
    regions: Regions
    target: int | None
    most: int


def _count(found: Found) -> _Count:
    space, before, after, target = found.groups()
    regions, target = Regions(int(before), int(after)), int(target) if target else None
    return _Count(space.lower(), regions, target, max(regions.before, regions.after, target or 0))


# JDK 11 G1: GC(0) Eden regions: 48->0(42)
@rules.on_detail(
    "Eden Survivor Old Humongous Archive",
    rf"(?P<space>\w++) regions: (?P<before>{COUNT})->(?P<after>{COUNT})"
    rf"(?:\((?P<target>{COUNT})\))?",
    _count,
)
def _regions(log: UnifiedState, gc_id: int, count: _Count) -> None:
    pause, regions, each = log.pause(gc_id), count.regions, log.setup.region_bytes
    if pause.regions is None:
        pause.regions = {}
    if each and count.space != "archive":
        if count.most * each > MAX_BYTES:
            raise ImplausibleError(count.space)
        capacity = count.target and count.target * each
        setattr(pause, count.space, Usage(regions.before * each, regions.after * each, capacity))
    pause.regions[count.space] = regions


# JDK 21 G1: GC(47)   Evacuate Collection Set: 6.86ms
# JDK 21 Parallel: GC(9) Marking Phase 15.142ms
# JDK 21 G1: GC(7) Phase 1: Mark live objects 28.883ms
@rules.on_detail(
    "Pre Merge Evacuate Post Other Reference Marking Summary Adjust Forward Compaction Phase",
    r"(?:Phase \d: )?+(?P<phase>(?<=\d: )[A-Za-z ]{1,60}"
    r"|(?:Pre |Post )?Evacuate (?:Optional )?Collection Set|Merge (?:Optional )?Heap Roots|Other"
    r"|Reference Processing(?=:)|(?:Marking|Summary|Compaction) Phase|Adjust (?:Roots|Pointers)"
    rf"|Forward|(?:Pre|Post) Compact):? (?P<millis>{NUMBER})ms",
    lambda found: (found["phase"], seconds(found["millis"], 1e3)),
)
def _phase(log: UnifiedState, gc_id: int, phase: tuple[str, float]) -> None:
    name, duration_seconds = phase
    details.add_phase(log.pause(gc_id), name, duration_seconds)


@rules.on("Desired", details.THRESHOLD)
def _threshold(log: UnifiedState, line: Line, found: Found) -> None:
    details.add_threshold(log.pause(id_of(line)), found)


@rules.on("-", details.AGE)
def _age(log: UnifiedState, line: Line, found: Found) -> None:
    details.add_age(log.pause(id_of(line)), found)


# JDK 11 G1: GC(5) To-space exhausted
@rules.on("To-space", "To-space exhausted")
def _evacuation_failure(log: UnifiedState, line: Line, found: Found) -> None:
    details.add_failures(log.pause(id_of(line)), "evacuation-failure")


# Generational Shenandoah's "Promotion failed, size 24, ..." is harmless, and no match.
# JDK 11 CMS: Promotion failed
@rules.on("Promotion", r"Promotion failed\s*+$")
@rules.on("Promotion", r"Promotion failed\s*+$", has_id=False)
def _promotion_failure(log: UnifiedState, line: Line, found: Found) -> None:
    pause = log.pause(id_of(line)) if line["id"] else next(reversed(log.pauses.values()), None)
    if pause is not None:
        details.add_failures(pause, "promotion-failure")
