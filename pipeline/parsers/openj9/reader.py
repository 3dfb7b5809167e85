"""The XML of IBM's J9 and OpenJ9, read tag by tag.

From J9 2.6 on, a pause runs from `exclusive-start` to `exclusive-end`. In the legacy form of 2.3
and 2.4, of Java 5 and 6, it is an `af`, `sys` or `con` element.
A running JVM never closes its document, so no XML parser would take it.
"""

from collections.abc import Callable

from pipeline.model.event import Tenuring, Usage
from pipeline.parsers.details import add_phase, remainder, total
from pipeline.parsers.figures import ImplausibleError, LineStamp, lazy
from pipeline.parsers.format import RECORD
from pipeline.parsers.masking import masked_name, masked_version, setup_flags
from pipeline.parsers.openj9.state import EXCLUSIVE, J9State, Tag

_TAG = lazy(r'<(?P<name>/?[a-z][a-z_-]{0,40}+)(?P<attributes>(?:\s++[\w:-]++="[^"]*+")*+)\s*+/?>')

MAX_FLAGS = 100
MAX_CPUS = 100_000
# The others are paths and properties, where secrets are.
_GC_FLAGS = ("-Xm", "-Xgc", "-Xsoftmx", "-Xconcurrent", "-Xdisableexplicitgc", "-XX:")

_IDS_BETWEEN_PAUSES = 6  # a whole collection takes more

_SPACES = ("nursery", "survivor", "tenure", "eden")
_CAUSES = {
    "af-start": "Allocation Failure",
    "allocation-taxation": "Allocation Taxation",
    "concurrent-collection-start": "Concurrent Collection",
    "concurrent-global-final": "Concurrent Collection",
}

_LEGACY_CAUSES = {"af": "Allocation Failure", "sys": "System.gc()", "con": "Concurrent Collection"}

_DISTINCTIVE = lazy(
    r"<(?:verbosegc |(?:exclusive|gc|af|cycle)-(?:start|end) id=|sys-start |gc-op id=|mem-info id="
    r'|concurrent-kickoff id=|initialized id=|af type="|sys id="|con event="|time totalms=)'
)
_ENDS_A_PAUSE = ("<exclusive-end", "<time totalms")

Handler = Callable[[J9State, Tag], None]
_HANDLERS: dict[str, Handler] = {}  # by the name of the tag


def _on(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@_on("verbosegc")
def _document(log: J9State, tag: Tag) -> None:
    log.learn(version=masked_version(tag.get("version", "")))


@_on("initialized")
def _initialized(log: J9State, tag: Tag) -> None:
    if tag.get("id", "1") == "1":  # each rotated file repeats the stanza, under a later id
        version = log.setup.version
        log.start_run()
        log.learn(version=version)
    log.learn(collector=log.setup.collector or "J9", flags=None)


# <attribute name="gcPolicy" value="-Xgcpolicy:gencon" />
@_on("attribute")
def _attribute(log: J9State, tag: Tag) -> None:
    match tag.get("name"):
        case "gcPolicy":
            policy = masked_name(tag.get("value", "").removeprefix("-Xgcpolicy:"))
            # Metronome logs only summaries of its many short pauses.
            log.learn(collector=f"J9 {policy}", hides_pauses=policy == "metronome")
        case "maxHeapSize":
            log.learn(heap_max_bytes=tag.size("value"))
        case "gcthreads":
            log.learn(parallel_workers=min(tag.size("value"), MAX_CPUS))
        case "gcthreads Concurrent Mark":
            log.learn(concurrent_workers=min(tag.size("value"), MAX_CPUS))
        case "numCPUs" | "numCPUs active":
            log.learn(cpus=min(tag.size("value"), MAX_CPUS))


@_on("vmarg")
def _argument(log: J9State, tag: Tag) -> None:
    flag, flags = tag.get("name", ""), log.setup.flags or ()
    if flag.startswith(_GC_FLAGS) and len(flags) < MAX_FLAGS:
        log.learn(flags=(*flags, *setup_flags(flag)[:1]))


# The interval is from the start of the pause before.
# <exclusive-start id="14" timestamp="2014-09-24T15:57:34.043" intervalms="1927.088">
@_on("exclusive-start")
def _begin(log: J9State, tag: Tag) -> None:
    log.follow_clock(EXCLUSIVE, tag, _IDS_BETWEEN_PAUSES)
    log.begin_pause().start = log.date(tag)


# <exclusive-end id="12" timestamp="2026-01-31T12:00:00.120" durationms="20.500" />
@_on("exclusive-end")
def _end(log: J9State, tag: Tag) -> None:
    pause = log.current()
    pause.duration_seconds = tag.seconds("durationms")
    log.follow_pause(tag, pause.duration_seconds)
    pause.heap, pause.old = log.usage("heap"), log.usage("tenure")
    pause.young, pause.eden = log.usage("nursery"), log.usage("eden")
    # The survivor space is reported as full, though it only waits for the next scavenge.
    if pause.heap and pause.young and (survivor := log.usage("survivor")):
        reserve = Usage(survivor.before_bytes, survivor.after_bytes, 0)
        pause.heap, pause.young = remainder(pause.heap, reserve), remainder(pause.young, reserve)
    log.end_pause(LineStamp(log.date(tag)).ends(pause), tag.line)


@_on(*_CAUSES)
def _cause(log: J9State, tag: Tag) -> None:
    log.current().cause = log.current().cause or _CAUSES[tag.name]
    if tag.name.startswith("concurrent"):
        log.end_concurrent(log.date(tag))


@_on("sys-start")
def _requested(log: J9State, tag: Tag) -> None:
    reason = masked_name(tag.get("reason", "explicit"))
    log.current().cause = "System.gc()" if reason == "explicit" else reason


@_on("gc-start")
def _collecting(log: J9State, tag: Tag) -> None:
    log.note_collection(tag.get("type", ""))
    log.collected = False


@_on("gc-end")
def _collected(log: J9State, tag: Tag) -> None:
    log.note_collection(tag.get("type", ""))
    log.collected, pause = True, log.current()
    if "usertimems" in tag:
        pause.user_seconds = (pause.user_seconds or 0.0) + tag.seconds("usertimems")
        pause.sys_seconds = (pause.sys_seconds or 0.0) + tag.seconds("systemtimems")
        pause.real_seconds = (pause.real_seconds or 0.0) + tag.seconds("durationms")
    if "activeThreads" in tag:
        pause.workers = tag.size("activeThreads")


# <mem type="tenure" free="300000000" total="400000000" percent="75">
@_on("mem-info", "mem")
def _level(log: J9State, tag: Tag) -> None:
    space = "heap" if tag.name == "mem-info" else tag.get("type", "")
    if log.pause and (space == "heap" or space in _SPACES):
        log.note_level(space, tag.size("free"), tag.size("total"))


@_on("allocation-stats")
def _allocated(log: J9State, tag: Tag) -> None:
    pause = log.current()
    if pause.allocated_bytes is None:  # the second collection of a pause repeats it, or has 0
        pause.allocated_bytes = tag.size("totalBytes")


@_on("scavenger-info")
def _scavenged(log: J9State, tag: Tag) -> None:
    pause = log.current()
    pause.tenuring, pause.promoted_bytes = Tenuring(threshold=tag.size("tenureage")), 0


@_on("memory-copied")
def _copied(log: J9State, tag: Tag) -> None:
    if log.pause and tag.get("type") == "tenure":
        log.pause.promoted_bytes = tag.size("bytes")


@_on("gc-op")
def _phase(log: J9State, tag: Tag) -> None:
    if log.pause and "timems" in tag:
        add_phase(log.pause, tag.get("type", ""), tag.seconds("timems"))


@_on("copy-failed", "failed")
def _failed(log: J9State, tag: Tag) -> None:
    if log.pause and tag.get("type") in ("tenure", "tenured"):
        log.pause.failures = ("promotion-failure",)


@_on("concurrent-kickoff", "concurrent-start")
def _concurrent_start(log: J9State, tag: Tag) -> None:
    log.concurrent_since = log.date(tag)


@_on("concurrent-end", "concurrent-aborted")
def _concurrent_end(log: J9State, tag: Tag) -> None:
    log.end_concurrent(log.date(tag))


# <af type="nursery" id="3" timestamp="Jan 31 12:00:00 2026" intervalms="900.000">
@_on(*_LEGACY_CAUSES)
def _legacy_begin(log: J9State, tag: Tag) -> None:
    event = tag.get("event", "collection")
    if event == "collection":  # each kind has its own ids, and its own intervals
        log.follow_clock(f"{tag.name} {masked_name(tag.get('type', ''))}", tag, id_step=1)
    date = log.date(tag)
    if event == "kickoff":
        log.concurrent_since = date
    elif event == "collection":
        if tag.name == "con":
            log.end_concurrent(date)
        pause = log.begin_pause()
        pause.start, pause.cause = date, _LEGACY_CAUSES[tag.name]


@_on("gc")
def _legacy_collecting(log: J9State, tag: Tag) -> None:
    log.note_collection(tag.get("type", ""))
    log.collected = True


@_on("nursery", "tenured")
def _legacy_level(log: J9State, tag: Tag) -> None:
    if log.pause and "freebytes" in tag:
        log.note_level(tag.name, tag.size("freebytes"), tag.size("totalbytes"))


# <time totalms="20.500" />
@_on("time")
def _legacy_end(log: J9State, tag: Tag) -> None:
    if "totalms" in tag:
        pause = log.current()
        pause.duration_seconds = tag.seconds("totalms")
        log.clock.lengthen(log.series, pause.duration_seconds)
        pause.young, pause.old = log.usage("nursery"), log.usage("tenured")
        pause.heap = total(pause.young, pause.old) if pause.young and pause.old else pause.old
        log.end_pause(pause, tag.line)


class J9Reader(J9State, tag="j9"):
    @staticmethod
    def claims(text: str) -> bool:
        return _DISTINCTIVE.search(text) is not None

    def read(self, text: str) -> bool:
        is_ours = False
        for name, attributes in _TAG.findall(text):
            is_ours = True
            if handler := _HANDLERS.get(name):
                try:
                    handler(self, Tag(name, attributes, text))
                except ImplausibleError:
                    self.reject(text)
        if is_ours and self.pause:
            self.raw_lines[RECORD].append(text)
        if not is_ours and text.lstrip().startswith(_ENDS_A_PAUSE):
            self.reject(text)
        return is_ours
