"""J9 2.6 and later, and OpenJ9. A pause runs from `exclusive-start` to `exclusive-end`."""

from pipeline.gclog.details import add_phase
from pipeline.gclog.figures import Stamp
from pipeline.gclog.j9.state import Handlers, J9State
from pipeline.gclog.j9.tags import Tag
from pipeline.gclog.local_dates import iso_date
from pipeline.gclog.spaces import remainder
from pipeline.gclog.text import clip
from pipeline.records.event import Tenuring, Usage

_SPACES = ("nursery", "survivor", "tenure", "eden")
_CAUSES = {
    "af-start": "Allocation Failure",
    "allocation-taxation": "Allocation Taxation",
    "concurrent-collection-start": "Concurrent Collection",
    "concurrent-global-final": "Concurrent Collection",
}

handlers = Handlers()


@handlers.on("exclusive-start")
def _begin(log: J9State, tag: Tag) -> None:
    log.begin_pause()


# <exclusive-end id="12" timestamp="2026-01-31T12:00:00.120" durationms="20.500" />
@handlers.on("exclusive-end")
def _end(log: J9State, tag: Tag) -> None:
    pause = log.current()
    pause.duration_seconds = tag.seconds("durationms")
    pause.heap, pause.young, pause.old = (
        log.usage("heap"),
        log.usage("nursery"),
        log.usage("tenure"),
    )
    pause.eden = log.usage("eden")
    # The survivor space is reported as full, though it only waits for the next scavenge.
    if pause.heap and pause.young and (survivor := log.usage("survivor")):
        reserve = Usage(survivor.before_bytes, survivor.after_bytes, 0)
        pause.heap, pause.young = remainder(pause.heap, reserve), remainder(pause.young, reserve)
    log.end_pause(Stamp(iso_date(tag.get("timestamp", ""))).ends(pause))


@handlers.on(*_CAUSES)
def _cause(log: J9State, tag: Tag) -> None:
    log.current().cause = log.current().cause or _CAUSES[tag.name]
    if tag.name.startswith("concurrent"):
        log.end_concurrent(iso_date(tag.get("timestamp", "")))


@handlers.on("sys-start")
def _requested(log: J9State, tag: Tag) -> None:
    reason = clip(tag.get("reason", "explicit"))
    log.current().cause = "System.gc()" if reason == "explicit" else reason


@handlers.on("gc-start")
def _collecting(log: J9State, tag: Tag) -> None:
    log.note_collection(tag.get("type", ""))
    log.collected = False


@handlers.on("gc-end")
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
@handlers.on("mem-info", "mem")
def _level(log: J9State, tag: Tag) -> None:
    space = "heap" if tag.name == "mem-info" else tag.get("type", "")
    if log.pause and (space == "heap" or space in _SPACES):
        log.note_level(space, tag.size("free"), tag.size("total"))


@handlers.on("allocation-stats")
def _allocated(log: J9State, tag: Tag) -> None:
    pause = log.current()
    if pause.allocated_bytes is None:  # the second collection of a pause repeats it, or has 0
        pause.allocated_bytes = tag.size("totalBytes")


@handlers.on("scavenger-info")
def _scavenged(log: J9State, tag: Tag) -> None:
    pause = log.current()
    pause.tenuring, pause.promoted_bytes = Tenuring(threshold=tag.size("tenureage")), 0


@handlers.on("memory-copied")
def _copied(log: J9State, tag: Tag) -> None:
    if log.pause and tag.get("type") == "tenure":
        log.pause.promoted_bytes = tag.size("bytes")


@handlers.on("gc-op")
def _phase(log: J9State, tag: Tag) -> None:
    if log.pause and "timems" in tag:
        add_phase(log.pause, clip(tag.get("type", "")), tag.seconds("timems"))


@handlers.on("copy-failed", "failed")
def _failed(log: J9State, tag: Tag) -> None:
    if log.pause and tag.get("type") in ("tenure", "tenured"):
        log.pause.failures = ("promotion-failure",)


@handlers.on("concurrent-kickoff", "concurrent-start")
def _concurrent_start(log: J9State, tag: Tag) -> None:
    log.concurrent_since = iso_date(tag.get("timestamp", ""))


@handlers.on("concurrent-end", "concurrent-aborted")
def _concurrent_end(log: J9State, tag: Tag) -> None:
    log.end_concurrent(iso_date(tag.get("timestamp", "")))
