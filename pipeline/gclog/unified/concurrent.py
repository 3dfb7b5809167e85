"""Concurrent phases, G1's cycles, and the workers that run them."""

from pipeline.gclog.figures import COUNT, NUMBER, seconds, usage
from pipeline.gclog.titles import parse_title
from pipeline.gclog.unified.line import Line, id_of, stamp
from pipeline.gclog.unified.phases import SIZES, TITLE_TAIL, UPTIMES, ZGC_GENERATIONS, is_subphase
from pipeline.gclog.unified.rules import Found, Rules
from pipeline.gclog.unified.state import Cycle, UnifiedState
from pipeline.records.event import Event

rules = Rules()

_WORDS = "Concurrent Coalescing"
_TITLE = rf"(?P<title>\w++ {TITLE_TAIL})"


# JDK 11 G1: GC(24) Concurrent Mark From Roots 13.594ms
# JDK 21 Shenandoah: GC(0) Concurrent cleanup 44M->39M(128M) 0.032ms
@rules.on(_WORDS, rf"{_TITLE}(?:{SIZES} )?+(?P<uptimes>{UPTIMES} )?+(?P<millis>{NUMBER})ms\s*+$")
def _end(log: UnifiedState, line: Line, found: Found) -> None:
    if is_subphase(line, found["title"]):
        return
    title = parse_title(found["title"])
    log.learn_collector("G1" if found["uptimes"] and "Mark" in title.name else title.collector)
    event = Event(
        kind="concurrent",
        name=title.name,
        gc_id=id_of(line),
        generation=ZGC_GENERATIONS.get(line["generation"], title.generation),
        duration_seconds=seconds(found["millis"], 1e3),
        heap=usage(*found.group("before", "after", "capacity")) if found["before"] else None,
    )
    stamp(line).ends(event)
    if title.name.endswith(" Cycle"):
        _end_cycle(log, event, log.take_cycle(id_of(line)))
    else:
        _end_phase(log, event, log.cycle(id_of(line)))


def _end_cycle(log: UnifiedState, event: Event, cycle: Cycle) -> None:
    event.kind, event.workers = "cycle", cycle.workers.get("")
    event.failures = ("aborted",) if cycle.aborted else ()
    event.concurrent_cpu_seconds = 0.0 if log.logs_phases else None
    log.put(event)


def _end_phase(log: UnifiedState, event: Event, cycle: Cycle) -> None:
    collector = log.setup.collector
    log.logs_phases = True
    cycle.add(event)
    if collector == "Shenandoah":  # it counts its workers anew for each phase
        event.workers = cycle.workers.pop("", None)
    else:
        event.workers = cycle.workers.get(event.generation or "")
    wraps_others = collector == "G1" and event.name == "Concurrent Mark"
    mostly_sleeps = event.name == "Concurrent Abortable Preclean"
    if wraps_others or mostly_sleeps:
        event.concurrent_cpu_seconds = 0.0
    if event.name == "Concurrent Reset":
        log.in_cms_cycle = False
    if collector == "CMS" and log.logs_cpu_times and not log.is_unsettled:
        log.hold(event)
    else:
        log.put(event)


# JDK 21 G1: GC(4) Concurrent Mark Abort
@rules.on("Concurrent", "Concurrent Mark Abort")
def _abort(log: UnifiedState, line: Line, found: Found) -> None:
    log.cycle(id_of(line)).aborted = True


# JDK 11 CMS: GC(3) Concurrent Mark
@rules.on(_WORDS, rf"{_TITLE}(?:{UPTIMES})?$")
def _begin(log: UnifiedState, line: Line, found: Found) -> None:
    """The phase's last line says all that this one does."""


# JDK 11 G1: GC(24) Using 1 workers of 1 for marking
@rules.on_detail(
    "Using",
    rf"Using (?P<active>{COUNT}) workers of (?P<most>{COUNT}) for (?P<marking>marking)?",
    lambda found: (int(found["active"]), int(found["most"]), bool(found["marking"])),
)
def _workers(log: UnifiedState, gc_id: int, workers: tuple[int, int, bool]) -> None:
    active, most, for_marking = workers
    if for_marking:
        log.cycle(gc_id).workers[""] = active
        log.learn(concurrent_workers=most)
    else:
        log.pause(gc_id).workers = active
        if most != log.setup.parallel_workers:
            log.learn(parallel_workers=most)


# JDK 25 Shenandoah: GC(0) Using 1 of 2 workers for concurrent evacuation
@rules.on("Using", rf"Using (?P<active>{COUNT}) of (?P<most>{COUNT}) workers for ")
def _shenandoah_workers(log: UnifiedState, line: Line, found: Found) -> None:
    if log.setup.parallel_workers is None or log.setup.collector is None:
        log.learn(collector="Shenandoah", parallel_workers=int(found["most"]))
    pause = log.pauses.get(id_of(line))
    if pause is not None and pause.workers is None:
        pause.workers = int(found["active"])
    else:
        log.cycle(id_of(line)).workers[""] = int(found["active"])
