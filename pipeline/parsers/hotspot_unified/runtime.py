"""What a JVM logs besides collections: its start, its exit and safepoints.

A safepoint is three lines up to JDK 12, and one line since.
"""

from pipeline.model.event import Event
from pipeline.parsers import details
from pipeline.parsers.details import operation_name
from pipeline.parsers.figures import BYTES, COUNT, SIZE, lazy, number, seconds, size
from pipeline.parsers.hotspot_unified.line import (
    END,
    Line,
    first_word,
    is_decorated,
    stamp,
)
from pipeline.parsers.hotspot_unified.state import Found, Handler, LineRules, UnifiedState
from pipeline.parsers.items import APPLICATION, Timing

rules = LineRules()

_COLLECTORS = {
    "Serial": "Serial",
    "Parallel": "Parallel",
    "Concurrent Mark Sweep": "CMS",
    "G1": "G1",
    "The Z Garbage Collector": "ZGC",
    "Shenandoah": "Shenandoah",
    "Epsilon": "Epsilon",
}

# JDK 11 CMS: Using Concurrent Mark Sweep
USING = rf"Using (?P<collector>{'|'.join(_COLLECTORS)}){END}"
# JDK 25 G1: Version: 25.0.3+9-LTS (release)
VERSION = (
    r"Version: (?P<version>\d\d[\d.]{0,19}+[+-][!-~]{1,59}+)"
    r" \((?:release|optimized|(?:fast|slow)?debug)\)"
)

_OPERATION = r"(?P<operation>[ !#-~]{1,80}+)"
_NANOS = r"\d{1,19}+"
_COLLECTING = lazy(
    r"(?:G1|Gen|Serial(?:GC)?|Parallel(?:GC)?|)Collect(?:For|Full|$)|ParallelGC|CMS_|CGC_"
    r"|G1(?:Pause|Concurrent|IncCollection|TryInitiate)|[XZ](?:Mark|Relocate)"
    r"|Shenandoah(?:Init|Final|Full|Degenerated)"
)

# JDK 25 Parallel: Safepoint "JFRSafepointClear", Time since last: 484428112 ns, Reaching
#     safepoint: 6803 ns, At safepoint: 18304 ns, Leaving safepoint: 1994 ns, Total: 27101 ns
SAFEPOINT = (
    rf'Safepoint "{_OPERATION}", Time since last: (?P<running>-?{_NANOS}) ns, '
    rf"Reaching safepoint: (?P<stopping>{_NANOS}) ns, .*?Total: (?P<stopped>{_NANOS}) ns"
)


@rules.on("Using", USING, has_id=False)
def _collector(log: UnifiedState, line: Line, found: Found) -> None:
    _identify(log, line, collector=_COLLECTORS[found["collector"]])


@rules.on("Version", VERSION, has_id=False)
def _version(log: UnifiedState, line: Line, found: Found) -> None:
    _identify(log, line, version=found["version"])


def _identify(log: UnifiedState, line: Line, **fact: str) -> None:
    """Either identifying line can come first or alone, and a header has each only once."""
    if log.decorated and not is_decorated(line):
        return  # the application's words
    preamble, word = log.preamble, first_word(line["message"])
    if not log.header or word in log.header:
        log.start_run()
    if log.interrupted:
        log.interrupted.other_start = stamp(line).jvm_start
    log.header.append(word)
    log.preamble, log.saw_header, log.decorated = {}, True, is_decorated(line)
    log.learn(**preamble, **fact)


# JDK 17 G1: Heap
@rules.on("Heap", r"Heap\s*+$", has_id=False)
def _exit(log: UnifiedState, line: Line, found: Found) -> None:
    # A thread dump on standard output ends in the same summary, but without decorators.
    if is_decorated(line) or not log.decorated:
        log.end_run()
        log.header, log.last_id = [], None


def _facts(found: Found) -> dict[str, int]:
    """In the patterns below, each group is named after its field of JvmSetup."""
    return {
        field: size(text if text[-1].isalpha() else text + "B")
        for field, text in found.groupdict().items()
        if text and text != "0"
    }


def _learn(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn(**_facts(found))


def _keep_for_header(log: UnifiedState, line: Line, found: Found) -> None:
    log.preamble |= _facts(found)


def _on_header(handler: Handler, words: str, pattern: str) -> None:
    rules.on(words, pattern, has_id=False)(handler)


# JDK 17 G1: CPUs: 2 total, 4 available
_on_header(_learn, "CPUs", rf"CPUs: {COUNT} total, (?P<cpus>{COUNT}) available")
# JDK 17 G1: Heap Max Capacity: 192M
# JDK 17 ZGC: Max Capacity: 400M
_on_header(_learn, "Heap Max", rf"(?:Heap )?Max Capacity: (?P<heap_max_bytes>{SIZE})")
# JDK 17 G1: Heap Region Size: 1M
_on_header(_learn, "Heap", rf"Heap Region Size: (?P<region_bytes>{SIZE})")
# JDK 17 G1: Parallel Workers: 2
_on_header(_learn, "Parallel", rf"Parallel Workers: (?P<parallel_workers>{COUNT})")
# JDK 17 G1: Concurrent Workers: 1
_on_header(_learn, "Concurrent", rf"Concurrent Workers: (?P<concurrent_workers>{COUNT})")
# JDK 11 ZGC: Workers: 3 parallel, 1 concurrent
_WORKERS = rf"(?P<parallel_workers>{COUNT}) parallel, (?P<concurrent_workers>{COUNT}) concurrent"
_on_header(_learn, "Workers", f"Workers: {_WORKERS}")
# JDK 17 ZGC: GC Workers: 1 (dynamic)
# JDK 21 ZGC: GC Workers Max: 1 (dynamic)
_on_header(
    _learn,
    "GC",
    r"GC Workers(?: Max| for Young Generation)?: "
    rf"(?:(?P<parallel_workers>{COUNT})/)?(?P<concurrent_workers>{COUNT})",
)

# JDK 11 G1: Heap region size: 1M
_on_header(_keep_for_header, "Heap", rf"Heap region size: (?P<region_bytes>{SIZE})")
# JDK 17 G1: Minimum heap 201326592  Initial heap 201326592  Maximum heap 201326592
_on_header(
    _keep_for_header,
    "Minimum",
    rf"Minimum heap {BYTES} ++Initial heap {BYTES} ++Maximum heap (?P<heap_max_bytes>{BYTES})",
)
# JDK 17 G1: ConcGCThreads: 1 offset 4
_on_header(_keep_for_header, "ConcGCThreads", rf"ConcGCThreads: (?P<concurrent_workers>{COUNT})")
# JDK 17 G1: ParallelGCThreads: 2
_on_header(_keep_for_header, "ParallelGCThreads", rf"\w++: (?P<parallel_workers>{COUNT})")
# JDK 11 Shenandoah: GC threads: 8 parallel, 3 concurrent
_on_header(_keep_for_header, "GC", f"GC threads: {_WORKERS}")
# JDK 11 Shenandoah: Regions: 768 x 256K
_on_header(_keep_for_header, "Regions", rf"Regions: {COUNT} x (?P<region_bytes>{SIZE})")


# JDK 11 CMS: Heap address: 0x00000000f7800000, size: 136 MB, Compressed Oops mode: 32-bit
@rules.on("Heap", rf"Heap address: \w++, size: (?P<megabytes>{COUNT}) MB", has_id=False)
def _reservation(log: UnifiedState, line: Line, found: Found) -> None:
    # Later JDKs print this before they identify themselves, and state the maximum anyway.
    if log.header and log.setup.heap_max_bytes is None:
        log.learn(heap_max_bytes=size(found["megabytes"] + "M"))


# JDK 17 G1: GC(0)   region size 1024K, 40 young (40960K), 0 survivors (0K)
@rules.on("region", rf"region size (?P<region>{SIZE}),")
def _region_size(log: UnifiedState, line: Line, found: Found) -> None:
    log.learn(region_bytes=size(found["region"]))


# GraalVM, with -XX:+VerboseGC: GC(0)   Maximum heap size: 25000M
rules.on("Maximum", rf"Maximum heap size: (?P<heap_max_bytes>{SIZE})")(_learn)


@rules.on("Safepoint", SAFEPOINT, has_id=False)
def _safepoint(log: UnifiedState, line: Line, found: Found) -> None:
    running = max(int(found["running"]), 0) / 1e9
    event = Event(
        kind="safepoint",
        name=operation_name(found["operation"]),
        duration_seconds=seconds(found["stopped"], 1e9),
        time_to_safepoint_seconds=seconds(found["stopping"], 1e9),
        application_seconds=running,
    )
    _put(log, line, event)
    log.timings.append(Timing(APPLICATION, running, event.uptime_seconds))


@rules.on("Application", details.RUNNING, has_id=False)
def _running(log: UnifiedState, line: Line, found: Found) -> None:
    log.application_seconds = number(found["running"])
    log.timings.append(Timing(APPLICATION, log.application_seconds, stamp(line).uptime_seconds))


# JDK 11 G1: Entering safepoint region: G1CollectForAllocation
@rules.on("Entering", f"Entering safepoint region: {_OPERATION}", has_id=False)
def _entering(log: UnifiedState, line: Line, found: Found) -> None:
    log.safepoint_operation = found["operation"].strip()


@rules.on("Total", details.STOPPED, has_id=False)
def _stopped(log: UnifiedState, line: Line, found: Found) -> None:
    event = details.safepoint(found, log.safepoint_operation, log.application_seconds)
    log.safepoint_operation, log.application_seconds = "", None
    _put(log, line, event)


def _put(log: UnifiedState, line: Line, event: Event) -> None:
    if _COLLECTING.match(event.name):
        log.note_unlogged_pause()
    log.put(log.quote_line(stamp(line).ends(event), line.string))
