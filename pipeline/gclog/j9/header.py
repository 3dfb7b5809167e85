"""The `initialized` stanza."""

from pipeline.gclog.j9.state import Handlers, J9State
from pipeline.gclog.j9.tags import Tag
from pipeline.gclog.text import clip, masked_flag

MAX_FLAGS = 100
MAX_CPUS = 100_000
# The others are paths and properties, where secrets are.
_GC_FLAGS = ("-Xm", "-Xgc", "-Xsoftmx", "-Xconcurrent", "-Xdisableexplicitgc", "-XX:")

handlers = Handlers()


@handlers.on("verbosegc")
def _document(log: J9State, tag: Tag) -> None:
    log.learn(version=clip(tag.get("version", "")) or None)


@handlers.on("initialized")
def _initialized(log: J9State, tag: Tag) -> None:
    if tag.get("id", "1") == "1":  # each rotated file repeats the stanza, under a later id
        version = log.setup.version
        log.start_run()
        log.learn(version=version)
    log.learn(collector=log.setup.collector or "J9", flags=None)


# <attribute name="gcPolicy" value="-Xgcpolicy:gencon" />
@handlers.on("attribute")
def _attribute(log: J9State, tag: Tag) -> None:
    match tag.get("name"):
        case "gcPolicy":
            policy = clip(tag.get("value", "").removeprefix("-Xgcpolicy:"))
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


@handlers.on("vmarg")
def _argument(log: J9State, tag: Tag) -> None:
    flag, flags = tag.get("name", ""), log.setup.flags or ()
    if flag.startswith(_GC_FLAGS) and len(flags) < MAX_FLAGS:
        log.learn(flags=(*flags, clip(masked_flag(flag))))
