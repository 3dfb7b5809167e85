"""The first and last lines of pauses, and pauses that nest."""

from pipeline.gclog.details import (
    CpuTimes,
    add_cpu_times,
    add_failures,
    add_phase,
    cpu_times,
    make_full,
)
from pipeline.gclog.figures import NUMBER, seconds, usage
from pipeline.gclog.spaces import remainder, span, total
from pipeline.gclog.titles import Title, parse_title
from pipeline.gclog.unified.line import Line, id_of, is_decorated, stamp
from pipeline.gclog.unified.phases import SIZES, TITLE_TAIL, UPTIMES, ZGC_GENERATIONS, is_subphase
from pipeline.gclog.unified.rules import Found, Rules
from pipeline.gclog.unified.state import UnifiedState
from pipeline.records.event import Event

rules = Rules()

_NESTING_COLLECTORS = ("Serial", "CMS", None)
_REQUESTED = ("System.gc()", "Diagnostic Command", "Heap Inspection", "Heap Dump", "JvmtiEnv")


# JDK 17 G1: GC(0) Pause Young (Normal) (G1 Evacuation Pause)
@rules.on("Pause", rf"(?P<title>Pause {TITLE_TAIL})(?:{UPTIMES})?$")
def _begin(log: UnifiedState, line: Line, found: Found) -> None:
    if title := _title(log, line, found):
        log.pauses.pop(id_of(line), None)
        log.pause(id_of(line)).name, log.pausing = title.name, True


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
    pause = log.pauses.pop(gc_id, None) or Event(kind="pause", gc_id=gc_id)
    title.apply(pause)
    _measure(pause, line, found)
    _note_what_is_logged(log, line, title)
    if log.setup.collector in ("ZGC", "Shenandoah"):
        _end_in_cycle(log, line, pause)
    elif _is_outermost(log, pause, gc_id):
        _follow_cms_cycle(log, pause)
        if detailed or log.logs_cpu_times or pause.full:
            log.hold(pause)
        else:
            log.put(pause)


# JDK 17 G1: GC(0) User=0.05s Sys=0.01s Real=0.05s
@rules.on_detail(
    "User", rf"User=(?P<user>{NUMBER})s Sys=(?P<sys>{NUMBER})s Real=(?P<real>{NUMBER})s", cpu_times
)
def _cpu_times(log: UnifiedState, gc_id: int, times: CpuTimes) -> None:
    log.logs_cpu_times, log.pausing = True, False
    if log.held is not None and log.held.gc_id == gc_id:
        add_cpu_times(log.held, times)
        log.release()
    else:
        log.pauses.pop(gc_id, None)  # its summary is lost, and nothing later is inside it
        log.note_unlogged_pause()


def _title(log: UnifiedState, line: Line, found: Found) -> Title | None:
    title = parse_title(found["title"])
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


def _note_what_is_logged(log: UnifiedState, line: Line, title: Title) -> None:
    log.learn_collector(title.collector)
    log.decorated = is_decorated(line)
    log.note_pause()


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
    if pause.full:
        outer = log.pauses.get(gc_id - 1)
        if (
            outer
            and outer.name in ("Young", "")
            and not outer.metaspace
            and _looks_nested(log, pause)
        ):
            log.pauses[gc_id] = pause
            return False
    elif pause.name == "Young" and (inner := _take_full(log, gc_id + 1)):
        _absorb_full(pause, inner)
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
    make_full(outer)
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
