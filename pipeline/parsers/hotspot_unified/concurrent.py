"""Concurrent phases and cycles, the workers that run them, and ZGC's tables and stalls."""

from pipeline.model.event import Event, Usage
from pipeline.parsers.details import TRIGGER, add_failures, parse_title
from pipeline.parsers.figures import (
    COUNT,
    MAX_DURATION_SECONDS,
    NUMBER,
    SIZE,
    lazy,
    seconds,
    size,
    usage,
)
from pipeline.parsers.hotspot_unified.line import (
    END,
    SIZES,
    TITLE_TAIL,
    UPTIMES,
    ZGC_GENERATIONS,
    Line,
    first_word,
    id_of,
    is_subphase,
    stamp,
)
from pipeline.parsers.hotspot_unified.state import (
    HELD_STALL,
    Cycle,
    Found,
    LineRules,
    UnifiedState,
    ZgcStatistics,
)
from pipeline.parsers.masking import clip

rules = LineRules()

_WORDS = "Concurrent Coalescing"
_TITLE = rf"(?P<title>\w++ {TITLE_TAIL})"

_COLLECTION = rf"(?P<title>(?:Garbage|Major|Minor) Collection {TITLE_TAIL})"
_OUTCOME = (
    rf"(?P<before>{SIZE})\((?P<percent>{COUNT})%\)->(?P<after>{SIZE})\({COUNT}%\)"
    rf"(?: (?P<seconds>{NUMBER})s)?"
)
_MIN_PERCENT = 20  # it is rounded, so a smaller one tells the heap's size too roughly
_CELL = lazy(rf" (?P<negative>-)?(?P<size>{SIZE}) \(")


# JDK 11 G1: GC(24) Concurrent Mark From Roots 13.594ms
# JDK 21 Shenandoah: GC(0) Concurrent cleanup 44M->39M(128M) 0.032ms
@rules.on(_WORDS, rf"{_TITLE}(?:{SIZES} )?+(?P<uptimes>{UPTIMES} )?+(?P<millis>{NUMBER})ms\b")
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
        log.put(log.quote_line(event, line.string))
    else:
        _end_phase(log, event, log.cycle(id_of(line)))


def _end_cycle(log: UnifiedState, event: Event, cycle: Cycle) -> None:
    event.kind, event.workers = "cycle", cycle.workers.get("")
    event.failures = ("aborted",) if cycle.aborted else ()
    event.concurrent_cpu_seconds = 0.0 if log.logs_phases else None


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


# JDK 25 Shenandoah: Trigger: GC request (System.gc())
@rules.on("Trigger", TRIGGER, has_id=False)
def _trigger(log: UnifiedState, line: Line, found: Found) -> None:
    log.trigger = found["trigger"]


# JDK 25 Shenandoah: GC(3) At end of GC: used: 34640K, used regions: 192M, humongous waste: 431K,
@rules.on("At", rf"At end of .{{0,200}}?humongous waste: (?P<waste>{SIZE})")
def _waste(log: UnifiedState, line: Line, found: Found) -> None:
    """With generations, each has a line."""
    log.humongous_waste_bytes = max(log.humongous_waste_bytes or 0, size(found["waste"]))


# JDK 21 ZGC: GC(0) Major Collection (Warmup)
@rules.on("Garbage Major Minor", rf"{_COLLECTION}$")
def _begin_zgc(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector("ZGC")
    log.take_cycle(id_of(line))
    if not found["title"].endswith("Aborted"):  # as it is when the JVM exits
        cycle = log.cycle(id_of(line))
        cycle.began, cycle.announced = stamp(line), True


# JDK 17 ZGC: GC(0) Garbage Collection (Warmup) 84M(21%)->260M(65%)
# JDK 21 ZGC: GC(3) Minor Collection (Allocation Rate) 218M(57%)->52M(14%) 0.023s
@rules.on("Garbage Major Minor", _COLLECTION + _OUTCOME)
def _end_zgc(log: UnifiedState, line: Line, found: Found) -> None:
    cycle, word = log.take_cycle(id_of(line)), first_word(found.string)
    event = _cycle_event(log, line, found, cycle)
    event.cause = parse_title(found["title"]).cause
    event.generation = "young" if word == "Minor" else None
    event.workers = cycle.workers.get(event.generation or "")
    event.concurrent_cpu_seconds = 0.0 if log.logs_phases else None
    if word == "Garbage":
        _add_statistics(event, cycle)
    # Pauses are missing from the log only if all of a cycle has been seen.
    seen_whole = cycle.announced or (word == "Garbage" and log.saw_zgc_cycle)
    if not log.logs_pauses and (seen_whole or log.saw_header):
        untimed = not found["seconds"] and cycle.began is None
        log.learn(hides_pauses=True, hides_concurrent_time=untimed)
    is_sized = log.setup.heap_max_bytes or log.setup.heap_max_estimate_bytes
    if not is_sized and (percent := int(found["percent"])) >= _MIN_PERCENT:
        log.learn(heap_max_estimate_bytes=100 * size(found["before"]) // percent)
    log.saw_zgc_cycle = True
    log.put(event)


# JDK 21 ZGC: GC(0) Y: Young Generation 40M(10%)->56M(15%) 0.086s
@rules.on("Young Old", rf"(?P<title>\w++ Generation {TITLE_TAIL}){_OUTCOME}")
def _end_generation(log: UnifiedState, line: Line, found: Found) -> None:
    cycle = log.cycle(id_of(line))
    log.logs_phases = True
    event = _cycle_event(log, line, found, cycle)
    event.generation = "young" if first_word(found.string) == "Young" else "old"
    event.concurrent_cpu_seconds = 0.0
    _add_statistics(event, cycle)
    log.put(event)


def _cycle_event(log: UnifiedState, line: Line, found: Found, cycle: Cycle) -> Event:
    log.learn_collector("ZGC")
    now = stamp(line)
    if found["seconds"]:
        duration = seconds(found["seconds"])
    else:
        elapsed = now.since(cycle.began) if cycle.began else None
        duration = elapsed or min(cycle.phase_total_seconds, MAX_DURATION_SECONDS)
    event = Event(
        kind="cycle",
        name=parse_title(found["title"]).name,
        gc_id=id_of(line),
        duration_seconds=duration,
        heap=Usage(size(found["before"]), size(found["after"])),
    )
    return now.ends(event)


def _add_statistics(event: Event, cycle: Cycle) -> None:
    table, cycle.statistics = cycle.statistics, None
    if table and event.heap:
        event.heap = Usage(event.heap.before_bytes, event.heap.after_bytes, table.capacity_bytes)
        event.reclaimed_bytes, event.promoted_bytes = table.reclaimed_bytes, table.promoted_bytes
        event.old, event.metaspace = table.old, table.metaspace


def _statistics(log: UnifiedState, line: Line) -> ZgcStatistics:
    cycle = log.cycle(id_of(line))
    cycle.statistics = cycle.statistics or ZgcStatistics()
    return cycle.statistics


# The columns are Mark Start, Mark End, Relocate Start, Relocate End and, for the heap, High, Low.
# JDK 17 ZGC: GC(0) Reclaimed:         -                  -                 2M (0%)     19M (5%)
@rules.on("Capacity Used Reclaimed Promoted", r"\w++:(?P<cells> .{0,300}+)")
def _row(log: UnifiedState, line: Line, found: Found) -> None:
    cells = [0 if negative else size(cell) for negative, cell in _CELL.findall(found["cells"])]
    match first_word(found.string), cells:
        case "Capacity", [_, _, _, at_end, _, _]:
            _statistics(log, line).capacity_bytes = at_end
        case "Used", [at_start, _, _, at_end] if line["generation"] == "O":
            _statistics(log, line).old = Usage(at_start, at_end)
        case "Reclaimed", [_, at_end]:
            _statistics(log, line).reclaimed_bytes = at_end
        case "Promoted", [_, at_end]:
            _statistics(log, line).promoted_bytes = at_end


# JDK 17 ZGC: GC(0) Metaspace: 3M used, 3M committed, 1088M reserved
@rules.on(
    "Metaspace",
    rf"Metaspace: (?P<used>{SIZE}) used, (?:{SIZE} capacity, )?(?P<committed>{SIZE}) committed",
)
def _metaspace(log: UnifiedState, line: Line, found: Found) -> None:
    _statistics(log, line).metaspace = Usage(None, size(found["used"]), size(found["committed"]))


# JDK 17 ZGC: GC(0) Max Capacity: 400M(100%)
@rules.on("Max", rf"Max Capacity: (?P<most>{SIZE})\(")
def _max_capacity(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn(heap_max_bytes=size(found["most"]))


# JDK 17 ZGC: GC(0) Using 1 workers
# JDK 21 ZGC: GC(0) Using 1 Workers for Young Generation
@rules.on(
    "Using", rf"Using (?P<active>{COUNT}) (?:workers{END}|Workers for (?P<generation>Young|Old) )"
)
def _zgc_workers(log: UnifiedState, line: Line, found: Found) -> None:
    log.cycle(id_of(line)).workers[(found["generation"] or "").lower()] = int(found["active"])


# JDK 17 ZGC: Allocation Stall (worker-1) 143.627ms
STALL = rf"(?P<name>\w++ Stall) \((?P<thread>.{{0,500}})\) (?P<millis>{NUMBER})ms"


@rules.on("Allocation Relocation", STALL)
@rules.on("Allocation Relocation", STALL, has_id=False)
def _stall(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector("ZGC")
    stall = Event(
        kind="stall",
        name=found["name"],
        thread=clip(found["thread"]),
        duration_seconds=seconds(found["millis"], 1e3),
    )
    log.hold(stamp(line).ends(stall))  # the next line may say that it waited in vain
    log.forget_lines(HELD_STALL)
    log.raw_lines[HELD_STALL].append(line.string)
    log.quote_line(stall, line.string)


# JDK 17 ZGC: Out Of Memory (main)
@rules.on("Out", r"Out Of Memory \(", has_id=False)
def _out_of_memory(log: UnifiedState, line: Line, found: Found) -> None:
    if log.held is not None and log.held.kind == "stall":
        add_failures(log.held, "out-of-memory")
        log.quote(log.held, HELD_STALL, line.string)
