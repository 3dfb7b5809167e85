"""Pauses: their first and last lines, how they nest, and the details in between."""

from functools import partial

from msgspec import Struct

from pipeline.model.event import Event, Regions, Usage
from pipeline.parsers import details, graalvm
from pipeline.parsers.details import Title, add_failures, add_phase, remainder, span, total
from pipeline.parsers.figures import (
    COUNT,
    MAX_BYTES,
    NUMBER,
    SIZE,
    ImplausibleError,
    lazy,
    seconds,
    usage,
)
from pipeline.parsers.hotspot_unified.line import (
    END,
    SIZES,
    TITLE_TAIL,
    UPTIMES,
    ZGC_GENERATIONS,
    Line,
    id_of,
    is_decorated,
    is_subphase,
    stamp,
)
from pipeline.parsers.hotspot_unified.state import Found, LineRules, UnifiedState

rules = LineRules()

_NESTING_COLLECTORS = ("Serial", "CMS", None)
_G1_SPACES = {"eden", "survivor", "old", "humongous"}
_MANY_REGIONS, _LEAST_REGION_BYTES, _EDEN_SHARE = 256, 2**20, 0.6
_LIKE_SIZES = lazy(r"\d ?[A-Za-z]{1,3}(?:\(|->)\d")
_REQUESTED = ("System.gc()", "Diagnostic Command", "Heap Inspection", "Heap Dump", "JvmtiEnv")


# In 2023 the line had no "Pause".
# GraalVM: GC(3) Pause Full GC (Collect on allocation) 73.00M->15.50M 41.300ms
@rules.on("Pause Incremental Full", rf"(?:Pause )?{graalvm.COLLECTION} (?P<millis>{NUMBER})ms")
def _native_image(log: UnifiedState, line: Line, found: Found) -> None:
    pause = graalvm.pause(found, seconds(found["millis"], 1e3))
    gc_id = pause.gc_id = id_of(line)
    if log.pauses.pop(gc_id, None) is None:
        log.forget_lines(gc_id)
    log.pausing = False
    log.learn_collector(graalvm.COLLECTOR)
    log.note_pause()
    log.quote(pause, gc_id, line.string)
    log.put(stamp(line).ends(pause))


# JDK 17 G1: GC(0) Pause Young (Normal) (G1 Evacuation Pause)
@rules.on("Pause", rf"(?P<title>Pause {TITLE_TAIL})(?:{UPTIMES})?$")
def _begin(log: UnifiedState, line: Line, found: Found) -> None:
    if title := _title(log, line, found):
        gc_id = id_of(line)
        if log.pauses:
            _close_others(log, gc_id, title.name)
        log.pause(gc_id).name, log.pausing = title.name, True


def _close_others(log: UnifiedState, gc_id: int, name: str) -> None:
    """Only the pause of the id before can be around one that begins."""
    # A shipper may send a pause's lines again, with those of the full pause inside it.
    log.pauses.pop(gc_id + 1, None)
    if (same := log.pauses.get(gc_id)) and same.name in (name, ""):
        del log.pauses[gc_id]
    for other in [other for other in log.pauses if other == gc_id or other < gc_id - 1]:
        log.abandon(other)


# JDK 17 G1: GC(0) Pause Young (Normal) (G1 Evacuation Pause) 48M->14M(192M) 27.492ms
@rules.on(
    "Pause", rf"(?P<title>Pause {TITLE_TAIL})(?:{SIZES})?+.*?(?<= )(?P<millis>{NUMBER}) ?ms\b"
)
def _end(log: UnifiedState, line: Line, found: Found) -> None:
    title = _title(log, line, found)
    if title is None:
        return
    gc_id = id_of(line)
    detailed, log.pausing = gc_id in log.pauses, False
    if not detailed:
        log.forget_lines(gc_id)
    pause = log.pauses.pop(gc_id, None) or Event(kind="pause", gc_id=gc_id)
    log.last_id = gc_id
    title.apply(pause)
    _measure(pause, line, found)
    if not found["before"] and _LIKE_SIZES.search(found.string, found.end("title")):
        log.reject(line.string)  # the pause still counts
    if pause.regions and not log.setup.region_bytes:
        log.learn(region_bytes=_region_bytes(pause))
    log.learn_collector(title.collector)
    log.decorated = is_decorated(line)
    log.note_pause()
    if log.setup.collector in ("ZGC", "Shenandoah"):
        log.quote(pause, gc_id, line.string)
        _end_in_cycle(log, line, pause)
    elif _is_outermost(log, pause, gc_id):
        _follow_cms_cycle(log, pause)
        log.quote(pause, gc_id, line.string)
        if detailed or log.logs_cpu_times or pause.full:
            log.hold(pause)
        else:
            log.put(pause)
    else:
        log.raw_lines[gc_id].append(line.string)
        pause.text = "\n".join(log.take_lines(gc_id))
        if pause.full:  # the lines that follow are those of the pause around it
            log.adopt_lines(gc_id - 1, pause)


# JDK 17 G1: GC(0) User=0.05s Sys=0.01s Real=0.05s
@rules.on_detail(
    "User",
    rf"User=(?P<user>{NUMBER})s Sys=(?P<sys>{NUMBER})s Real=(?P<real>{NUMBER})s",
    details.cpu_times,
)
def _cpu_times(log: UnifiedState, gc_id: int, times: details.CpuTimes) -> None:
    log.logs_cpu_times, log.pausing = True, False
    if log.held is not None and log.held.gc_id == gc_id:
        details.add_cpu_times(log.held, times)
        log.release()
    else:
        log.abandon(gc_id)


def _title(log: UnifiedState, line: Line, found: Found) -> Title | None:
    title = details.parse_title(found["title"])
    collector = title.collector or log.setup.collector
    if collector in ("ZGC", None) and is_subphase(line, found["title"]):
        return None
    return title


def _measure(pause: Event, line: Line, found: Found) -> None:
    pause.duration_seconds = seconds(found["millis"], 1e3)
    stamp(line).ends(pause)
    if pause.eden and pause.survivor and not pause.young:
        pause.young = total(pause.eden, pause.survivor)
    if pause.young and pause.old and pause.regions is None:
        pause.heap = total(pause.young, pause.old)  # the summary is rounded to megabytes
    elif found["before"]:
        pause.heap = usage(*found.group("before", "after", "capacity"))


def _region_bytes(pause: Event) -> int | None:
    """With no header to tell. It is a power of two, so regions that are over half full show it.

    That is sure of eden's. Of the others, each GC thread may leave one nearly empty.
    """
    regions, used = pause.regions or {}, pause.heap and pause.heap.before_bytes
    if not (used and regions.keys() >= _G1_SPACES):
        return None
    n_regions, n_full = sum(count.before for count in regions.values()), regions["eden"].before - 1
    if n_full <= _EDEN_SHARE * n_regions and n_regions < _MANY_REGIONS:
        return None
    size = 1 << (used // n_regions - 1).bit_length()
    return size if size >= _LEAST_REGION_BYTES and used > _EDEN_SHARE * size * n_regions else None


def _end_in_cycle(log: UnifiedState, line: Line, pause: Event) -> None:
    pause.generation = ZGC_GENERATIONS.get(line["generation"], pause.generation)
    if log.setup.collector == "ZGC":
        log.cycle(id_of(line)).add(pause)
    else:
        pause.cause, log.trigger = pause.cause or log.trigger, None
        pause.humongous_waste_bytes, log.humongous_waste_bytes = log.humongous_waste_bytes, None
    log.put(pause)


def _is_outermost(log: UnifiedState, pause: Event, gc_id: int) -> bool:
    """Fold a nested pause into the one around it, whichever of the two this is."""
    if pause.name == "Young" and pause.cause == "CMS Final Remark":
        log.scavenge = pause
        return False
    scavenge, log.scavenge = log.scavenge, None
    if pause.name == "Remark" and scavenge:
        _absorb_scavenge(pause, scavenge)
        log.adopt_lines(gc_id, scavenge)
    if pause.full:
        outer = log.pauses.get(gc_id - 1)
        is_open = outer and outer.name in ("Young", "") and not outer.metaspace
        if is_open and _looks_nested(log, pause):
            log.pauses[gc_id] = pause
            return False
    elif pause.name == "Young" and (inner := _take_full(log, gc_id + 1)):
        _absorb_full(pause, inner)
        log.adopt_lines(gc_id, inner)
    return True


def _looks_nested(log: UnifiedState, pause: Event) -> bool:
    """Where pauses nest, the generations' sizes come last, under the id of the outer one."""
    has_sizes = pause.old or pause.regions or pause.metaspace
    return pause.full and not has_sizes and log.setup.collector in _NESTING_COLLECTORS


def _take_full(log: UnifiedState, gc_id: int) -> Event | None:
    """The full pause of this id, if it began before the young one of the id below has ended."""
    if (inner := log.held) and inner.gc_id == gc_id and inner.full:
        log.drop_held()
        return inner
    opened = log.pauses.pop(gc_id, None)
    return opened if opened and opened.name == "Full" else None


def _absorb_full(outer: Event, inner: Event) -> None:
    details.make_full(outer)
    add_failures(outer, *inner.failures)
    if "promotion-failure" in outer.failures and inner.heap and outer.heap:
        # The heap grew by what the scavenge had copied when it failed. That is all the log shows.
        outer.promoted_bytes = remainder(inner.heap, outer.heap).before_bytes
    for name, duration in (inner.phase_seconds or {}).items():
        add_phase(outer, name, duration)


def _absorb_scavenge(remark: Event, scavenge: Event) -> None:
    remark.young, remark.old, remark.tenuring = scavenge.young, scavenge.old, scavenge.tenuring
    remark.heap = scavenge.heap if scavenge.old else span(scavenge.heap, remark.heap)
    add_failures(remark, *scavenge.failures)
    add_phase(remark, "Scavenge", scavenge.duration_seconds)


def _follow_cms_cycle(log: UnifiedState, pause: Event) -> None:
    """Only the debug level names a concurrent mode failure, but the order of events shows it."""
    if pause.name == "Initial Mark":
        log.in_cms_cycle = True
    elif pause.full and log.in_cms_cycle:
        log.in_cms_cycle = False
        requested = (pause.cause or "").startswith(_REQUESTED)
        add_failures(
            pause, "concurrent-mode-interrupted" if requested else "concurrent-mode-failure"
        )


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
    " ".join(details.YOUNG_GENERATIONS),
    rf"(?P<space>\w++): {_change('young')}"
    rf"(?: Eden: {_change('eden')} From: {_change('survivor')})?",
)
def _young(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector(details.implied_collector(found["space"], log.setup.collector))
    pause = log.pause(id_of(line))
    if (inner := log.held) and inner.full and inner.gc_id == id_of(line) + 1:
        # It ended within this pause, which began before it.
        log.drop_held()
        log.pauses[id_of(line) + 1] = inner
        log.adopt_lines(id_of(line), inner)
    pause.young = _usage(found, "young")
    if found["eden_before"]:
        pause.eden, pause.survivor = _usage(found, "eden"), _usage(found, "survivor")


# JDK 11 Parallel: GC(0) ParOldGen: 0K->4688K(81920K)
@rules.on(" ".join(details.OLD_GENERATIONS), rf"(?P<space>\w++): {_change('old')}")
def _old(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector(details.OLD_GENERATIONS[found["space"]])
    log.pause(id_of(line)).old = _usage(found, "old")


# JDK 21 G1: GC(46) Metaspace: 3259K(3392K)->3259K(3392K) NonClass: 2846K(2944K)->2846K(2944K)
@rules.on_detail("Metaspace", rf"Metaspace: {_change('meta')}", partial(_usage, space="meta"))
def _metaspace(log: UnifiedState, gc_id: int, metaspace: Usage) -> None:
    log.pause(gc_id).metaspace = metaspace


class _RegionCount(Struct, frozen=True):
    space: str
    regions: Regions
    target: int | None
    most: int


def _count(found: Found) -> _RegionCount:
    space, before, after, target = found.groups()
    regions, target = Regions(int(before), int(after)), int(target) if target else None
    return _RegionCount(
        space.lower(), regions, target, max(regions.before, regions.after, target or 0)
    )


# JDK 11 G1: GC(0) Eden regions: 48->0(42)
@rules.on_detail(
    "Eden Survivor Old Humongous Archive",
    rf"(?P<space>\w++) regions: (?P<before>{COUNT})->(?P<after>{COUNT})"
    rf"(?:\((?P<target>{COUNT})\))?",
    _count,
)
def _regions(log: UnifiedState, gc_id: int, count: _RegionCount) -> None:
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
    add_phase(log.pause(gc_id), name, duration_seconds)


@rules.on("Desired", details.THRESHOLD)
def _threshold(log: UnifiedState, line: Line, found: Found) -> None:
    details.add_threshold(log.pause(id_of(line)), found)


@rules.on("-", details.AGE)
def _age(log: UnifiedState, line: Line, found: Found) -> None:
    details.add_age(log.pause(id_of(line)), found)


# JDK 11 G1: GC(5) To-space exhausted
@rules.on("To-space", "To-space exhausted")
def _evacuation_failure(log: UnifiedState, line: Line, found: Found) -> None:
    add_failures(log.pause(id_of(line)), "evacuation-failure")


# Generational Shenandoah's "Promotion failed, size 24, ..." is harmless, and no match.
# JDK 11 CMS: Promotion failed
@rules.on("Promotion", f"Promotion failed{END}")
@rules.on("Promotion", f"Promotion failed{END}", has_id=False)
def _promotion_failure(log: UnifiedState, line: Line, found: Found) -> None:
    pause = log.pause(id_of(line)) if line["id"] else next(reversed(log.pauses.values()), None)
    if pause is not None:
        add_failures(pause, "promotion-failure")
        if not line["id"] and pause.gc_id is not None:
            log.raw_lines[pause.gc_id].append(line.string)
