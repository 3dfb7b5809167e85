"""ZGC's cycles, the tables that it prints for them, and its stalls."""

from pipeline.gclog.details import add_failures
from pipeline.gclog.figures import COUNT, MAX_DURATION_SECONDS, NUMBER, SIZE, seconds, size
from pipeline.gclog.patterns import lazy
from pipeline.gclog.text import clip
from pipeline.gclog.titles import parse_title
from pipeline.gclog.unified.line import Line, first_word, id_of, stamp
from pipeline.gclog.unified.phases import TITLE_TAIL
from pipeline.gclog.unified.rules import Found, Rules
from pipeline.gclog.unified.state import Cycle, Statistics, UnifiedState
from pipeline.records.event import Event, Usage

rules = Rules()

_COLLECTION = rf"(?P<title>(?:Garbage|Major|Minor) Collection {TITLE_TAIL})"
_OUTCOME = (
    rf"(?P<before>{SIZE})\({COUNT}%\)->(?P<after>{SIZE})\({COUNT}%\)(?: (?P<seconds>{NUMBER})s)?"
)
_CELL = lazy(rf" (?P<negative>-)?(?P<size>{SIZE}) \(")


# JDK 21 ZGC: GC(0) Major Collection (Warmup)
@rules.on("Garbage Major Minor", rf"{_COLLECTION}$")
def _begin(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn_collector("ZGC")
    log.take_cycle(id_of(line))
    if not found["title"].endswith("Aborted"):  # as it is when the JVM exits
        cycle = log.cycle(id_of(line))
        cycle.began, cycle.announced = stamp(line), True


# JDK 17 ZGC: GC(0) Garbage Collection (Warmup) 84M(21%)->260M(65%)
# JDK 21 ZGC: GC(3) Minor Collection (Allocation Rate) 218M(57%)->52M(14%) 0.023s
@rules.on("Garbage Major Minor", _COLLECTION + _OUTCOME)
def _end(log: UnifiedState, line: Line, found: Found) -> None:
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


def _statistics(log: UnifiedState, line: Line) -> Statistics:
    cycle = log.cycle(id_of(line))
    cycle.statistics = cycle.statistics or Statistics()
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
    "Using", rf"Using (?P<active>{COUNT}) (?:workers\s*+$|Workers for (?P<generation>Young|Old) )"
)
def _workers(log: UnifiedState, line: Line, found: Found) -> None:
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


# JDK 17 ZGC: Out Of Memory (main)
@rules.on("Out", r"Out Of Memory \(", has_id=False)
def _out_of_memory(log: UnifiedState, line: Line, found: Found) -> None:
    if log.held is not None and log.held.kind == "stall":
        add_failures(log.held, "out-of-memory")
