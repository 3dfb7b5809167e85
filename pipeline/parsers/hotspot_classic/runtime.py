"""What a JVM logs besides collections: safepoints, its start, log rotation and its exit."""

from pipeline.model.event import Event
from pipeline.parsers import details
from pipeline.parsers.figures import BYTES, MAX_BYTES, SIZE, LineStamp, lazy, moment, number, size
from pipeline.parsers.hotspot_classic.records import stamps_before
from pipeline.parsers.hotspot_classic.state import ClassicState, Found, Tokens
from pipeline.parsers.items import APPLICATION, RunMarker, Timing
from pipeline.parsers.masking import masked_version, setup_flags

tokens = Tokens()

# The first that is set decides, as ParNew can serve either CMS or the serial old generation.
_COLLECTORS = {
    "-XX:+UseConcMarkSweepGC": "CMS",
    "-XX:+UseG1GC": "G1",
    "-XX:+UseShenandoahGC": "Shenandoah",
    "-XX:+UseParallelGC": "Parallel",
    "-XX:+UseParallelOldGC": "Parallel",
    "-XX:+UseSerialGC": "Serial",
    "-XX:+UseParNewGC": "Serial",
}
_FIELDS = {
    "MaxHeapSize": "heap_max_bytes",
    "G1HeapRegionSize": "region_bytes",
    "ActiveProcessorCount": "cpus",
    "ParallelGCThreads": "parallel_workers",
    "ConcGCThreads": "concurrent_workers",
    "ParallelCMSThreads": "concurrent_workers",
}
_SETTING = lazy(rf"-XX:(?P<name>{'|'.join(_FIELDS)})=(?P<value>{BYTES})(?!\S)")


@tokens.on(details.RUNNING, distinctive=True)
def _running(log: ClassicState, found: Found) -> None:
    uptime = stamps_before(found.string, found.start()).stamp.uptime_seconds
    note_running(log, number(found["running"]), uptime)


def note_running(log: ClassicState, running_seconds: float, uptime_seconds: float | None) -> None:
    log.application_seconds = running_seconds
    log.timings.append(Timing(APPLICATION, running_seconds, uptime_seconds))


@tokens.on(details.STOPPED, distinctive=True)
def _stopped(log: ClassicState, found: Found) -> None:
    stamp = stamps_before(found.string, found.start()).stamp
    note_stopped(log, log.quote_line(details.safepoint(found, "", None), found.string), stamp)


def note_stopped(log: ClassicState, event: Event, stamp: LineStamp) -> None:
    event.application_seconds, log.application_seconds = log.application_seconds, None
    # The reason for a stop is not given. But only -Xloggc prints the banner, and it logs pauses.
    if log.setup.version is None:
        log.note_unlogged_pause()
    log.put(stamp.ends(event))


@tokens.on("Total time for which application threads")
def _damaged(log: ClassicState, found: Found) -> None:
    log.reject_once(found)


# JDK 8 CMS: OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (Zulu 8.90.0.19-CA-linux64)
#     (1.8.0_472-b08), built on Oct  4 2025 15:59:40 by "zulu_re" with gcc 7.3.0
@tokens.on(
    r"VM \([^()]{1,80}+\) for [^ ]{1,40}+ JRE (?:\([^()]{1,80}+\) )?"
    r"\((?P<version>[ -'*-~]{1,80}+)\), built on ",
    distinctive=True,
)
def _banner(log: ClassicState, found: Found) -> None:
    if not log.rotated:
        log.start_run()
    log.rotated = False
    log.learn(version=masked_version(found["version"]))


# JDK 8 CMS: 2026-12-25 06:41:03 GC log file created gc.log.1
# After jcmd GC.rotate_log: 2026-12-25 06:41:03 GC log rotation request has been received. Saved as
@tokens.on(
    r"GC log (?:file (?P<created>created)|file has reached the maximum size|rotation request)",
    distinctive=True,
)
def _rotation(log: ClassicState, found: Found) -> None:
    """Only a new file repeats the banner. After a full one's last line, a banner is a new JVM's."""
    log.rotated = bool(found["created"])
    closed, time = log.closed_at, moment(found.string[: found.start()].strip())
    log.closed_at = None if log.rotated or time is None else time.timestamp()
    if log.rotated and time and closed and 0 <= time.timestamp() - closed <= 1:
        log.ready.append(RunMarker.NEXT_FILE)
    elif log.rotated:
        log.marking_began = None


# JDK 8 G1: CommandLine flags: -XX:ActiveProcessorCount=4 -XX:InitialHeapSize=134217728
@tokens.on(r"CommandLine flags: (?P<flags>-XX:.*+)", distinctive=True)
def _flags(log: ClassicState, found: Found) -> None:
    text = found["flags"].rstrip()
    settings = {
        _FIELDS[name]: int(value)
        for name, value in _SETTING.findall(text)
        if 0 < int(value) <= MAX_BYTES
    }
    collector = next((name for flag, name in _COLLECTORS.items() if flag in text), None)
    log.rotated = False
    log.learn(
        flags=setup_flags(text),
        collector=collector or log.setup.collector,
        **settings,
    )


# JDK 8 G1:   region size 1024K, 39 young (39936K), 1 survivors (1024K)
@tokens.on(rf"region size (?P<region>{SIZE}), \d")
def _region_size(log: ClassicState, found: Found) -> None:
    log.learn(collector="G1", region_bytes=size(found["region"]))


# Before JDK 6, PrintHeapAtGC puts the exit summary's title under its own. So does a thread dump.
# JDK 8 Parallel: JNI global references: 5
@tokens.on(r"Heap (?:before|after) (?:GC|gc) invocations=", distinctive=True)
@tokens.on(r"JNI global references: ")
def _routine_summary(log: ClassicState, found: Found) -> None:
    log.heap_summary = "routine"


# JDK 8 Parallel: Heap
@tokens.on(r"Heap(?<!.Heap)\s*+$")
def _summary_title(log: ClassicState, found: Found) -> None:
    log.heap_summary = log.heap_summary or "exit"


# JDK 8 Parallel:  PSYoungGen      total 40448K, used 26194K [0x00000000fd800000, ...)
@tokens.on(rf"total {SIZE}, used {SIZE} \[.*+", distinctive=True)
@tokens.on(r"Shenandoah Heap\s*+$")
def _summary_row(log: ClassicState, found: Found) -> None:
    if log.heap_summary == "exit" and log.record is None:
        log.end_run()
    log.heap_summary = None
