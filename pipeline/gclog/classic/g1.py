"""G1's notes on a pause, and the lines of detail that follow its record."""

from pipeline.gclog.classic.state import ClassicState
from pipeline.gclog.classic.tokens import Found, Tokens
from pipeline.gclog.details import add_phase
from pipeline.gclog.figures import COUNT, NUMBER, SIZE, seconds, size, usage
from pipeline.gclog.spaces import remainder, total
from pipeline.records.event import Usage

tokens = Tokens()


# JDK 8 G1: [GC pause (G1 Humongous Allocation) (young) (initial-mark)
@tokens.on(r"\((?P<note>mixed|partial|initial-mark)\)")
def _note(log: ClassicState, found: Found) -> None:
    if log.record and log.record.style == "g1":
        pause = log.record.event
        if found["note"] == "initial-mark":
            pause.name = "Concurrent Start"
        else:
            pause.name, pause.generation = "Mixed", None


# JDK 8 G1: [Parallel Time: 15.9 ms, GC Workers: 4]
@tokens.on(
    r"\[(?P<step>Parallel Time|Code Root (?:Fixup|Purge|Migration)|String Dedup Fixup|Clear CT"
    r"|Other|Evacuation Failure|Choose CSet|Ref Proc|Ref Enq|Redirty Cards|Free CSet"
    rf"|Humongous (?:Register|Reclaim)): ++(?P<step_millis>{NUMBER}) ms"
    rf"(?:, GC Workers: (?P<workers>{COUNT}))?\]"
)
def _step(log: ClassicState, found: Found) -> None:
    if log.held is None:
        return
    add_phase(log.held, found["step"], seconds(found["step_millis"], 1e3))
    if found["workers"] and found["step"] == "Parallel Time":
        workers = log.held.workers = int(found["workers"])
        if workers > (log.setup.parallel_workers or 0):
            log.learn(parallel_workers=workers)


# JDK 8 G1: [Eden: 40960.0K(40960.0K)->0.0B(35840.0K) Survivors: 0.0B->5120.0K
#     Heap: 64960.1K(192.0M)->16520.0K(192.0M)]
@tokens.on(
    rf"\[Eden: (?P<eden_before>{SIZE})\({SIZE}\)->(?P<eden_after>{SIZE})\((?P<eden_most>{SIZE})\)"
    rf" Survivors: (?P<survivor_before>{SIZE})->(?P<survivor_after>{SIZE})"
    rf" Heap: (?P<heap_before>{SIZE})\({SIZE}\)->(?P<heap_after>{SIZE})\((?P<heap_most>{SIZE})\)\]",
    distinctive=True,
)
def _sizes(log: ClassicState, found: Found) -> None:
    log.learn_collector("G1")
    pause = log.held
    if pause is None or pause.eden or pause.generation == "old":
        return
    eden = usage(*found.group("eden_before", "eden_after", "eden_most"))
    heap = usage(*found.group("heap_before", "heap_after", "heap_most"))
    survivors = size(found["survivor_after"])
    # Survivor regions are taken as they are needed, so their capacity is what they hold.
    survivor = Usage(size(found["survivor_before"]), survivors, survivors)
    pause.eden, pause.survivor, pause.heap = eden, survivor, heap
    pause.young = total(eden, survivor)
    pause.old = remainder(heap, pause.young)


# JDK 6 G1: [ 52M->31M(128M)]
@tokens.on(rf"\[ (?P<early_before>{SIZE})->(?P<early_after>{SIZE})\((?P<early_most>{SIZE})\)\]")
def _early_sizes(log: ClassicState, found: Found) -> None:
    if log.held and log.held.heap is None:
        log.held.heap = usage(*found.group("early_before", "early_after", "early_most"))
