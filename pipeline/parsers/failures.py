"""The lines in which a JVM says that it is out of memory, or gave up waiting for the GCLocker.

They can come in a log of any format, or in none. Each must begin its line, since an application
may well quote the error of another process. An event takes none of its words from the line.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.model.event import Event
from pipeline.parsers.event_text import quoted
from pipeline.parsers.figures import DATE, NUMBER, SIZE, lazy
from pipeline.parsers.hotspot_unified.line import frame, is_decorated, stamp
from pipeline.parsers.masking import masked_text

# Every such line has one of these.
_HINTS = ("emory", " too often", " is exceeding ", "allocation failed for")
_WORDS = ("OutOfMemory", "Out Of Memory", "insufficient memory", *_HINTS[1:])

_ERROR = r"java\.lang\.OutOfMemoryError"
_PRINTED_FORMS = (
    # JDK 17, ExitOnOutOfMemoryError: Terminating due to java.lang.OutOfMemoryError: Metaspace
    # JDK 17, CrashOnOutOfMemoryError: Aborting due to java.lang.OutOfMemoryError: Metaspace
    # JDK 17, OnOutOfMemoryError: # java.lang.OutOfMemoryError: Java heap space
    # JDK 17, HeapDumpOnOutOfMemoryError: java.lang.OutOfMemoryError: Java heap space
    # JDK 8: Exception in thread "main" java.lang.OutOfMemoryError: Direct buffer memory
    r'(?:(?:Terminating|Aborting) due to |# |Exception in thread ".{0,500}?" )?'
    rf"{_ERROR}(?::|\s*+$)",
    # JDK 17: Exception: java.lang.OutOfMemoryError thrown from the UncaughtExceptionHandler in
    #     thread "main"
    rf"Exception: {_ERROR} thrown from the UncaughtExceptionHandler.*+",
    # JDK 17: # There is insufficient memory for the Java Runtime Environment to continue.
    r"# (?=There is insufficient memory for the Java Runtime Environment)",
    # JDK 7 Parallel:       GC is exceeding overhead limit of 98%
    r" {0,8}+(?=GC (?:time )?is exceeding (?:overhead limit|GCTimeLimit) of \d)",
    # OpenJ9: JVMDUMP055I Processing dump event "systhrow", detail "java/lang/OutOfMemoryError",
    #     exception "Java heap space" at 2026/01/31 12:00:00 - please wait.
    r'JVMDUMP\d{3}I Processing [Dd]ump [Ee]vent "systhrow", detail "java/lang/OutOfMemoryError"'
    r'(?:, exception ")?+',
    # JRockit R28: [ERROR][memory ] Throwing OutOfMemory: allocLargeObjectOrArray: [B, size 118101
    r"\[ERROR\](?:\[[^\[\]]{1,40}+\]){1,8}+ Throwing OutOfMemory:",
)
_PRINTED = lazy(rf"(?:{'|'.join(_PRINTED_FORMS)}) ?+(?P<detail>.*+)")

# The messages of unified logging.
# JDK 17 ZGC: Out Of Memory (main)
# JDK 17 Parallel: GC(34) GC is exceeding overhead limit of 98%
# JDK 25 G1: GC Overhead Limit exceeded too often (5).
# JDK 17 G1: Metaspace (data) allocation failed for size 15
# JDK 17 G1: pool-2-thread-1: Retried waiting for GCLocker too often allocating 1052674 words
_LOGGED = lazy(
    r"Out Of Memory \(.*\)\s*+$|GC is exceeding overhead limit of \d"
    r"|GC Overhead Limit exceeded too often|Metaspace \((?:data|class)\) allocation failed for size"
    r"|(?P<thread>.{0,500}?): Retried waiting for GCLocker too often allocating \d"
)

# Where one of those begins behind a prefix, if it has no decorators.
_LOGGED_START = lazy(
    r"Out Of Memory \(|GC Overhead Limit exceeded|Metaspace \((?:data|class)\) allocation failed"
    r"|(?<!\S)\S{1,500}: Retried waiting for GCLocker"
)

# JDK 8 Parallel: 2.549: [Full GC (Ergonomics)
_HALF_A_RECORD = lazy(
    rf"\[(?:Full GC|GC(?: pause| remark| cleanup)?+) ?+(?:[(\[\d]|$)|\d[BKMG]->{SIZE}|secs\] ?$"
    rf"|^(?:{DATE}: )?+\d{{1,10}}+[.,]\d{{3}}: $|^{DATE}: $|^, {NUMBER} secs\]"
)

# By how the JVM's explanation begins.
_CAUSES = {
    "Java heap space": (
        *("Java heap space", "Out Of Memory (", "Garbage-collected heap size exceeded"),
        *("allocLargeObjectOrArray", "getNewTla"),
    ),
    "GC overhead limit exceeded": (
        *("GC overhead limit exceeded", "GC Overhead Limit exceeded"),
        *("GC is exceeding", "GC time is exceeding"),
    ),
    "Metaspace": ("Metaspace", "Compressed class space", "PermGen space"),
    "Direct buffer memory": ("Direct buffer memory", "Cannot reserve "),
    "Native thread": (
        *("unable to create native thread", "unable to create new native thread"),
        *("Failed to create a thread", "Failed to fork OS thread"),
    ),
    "Array size": (
        *("Requested array size exceeds", "Required array length", "Required array size too large"),
        "Array allocation too large",
    ),
    "Native memory": (
        *("There is insufficient memory", "native memory exhausted", "C heap space"),
        *("Unable to allocate ", "Map failed"),
    ),
}


class FailureLine(NamedTuple):
    event: Event
    text: str  # the failure's own part of the line
    gc_output: str  # what a format's reader should see of the line

    @property
    def quoted_event(self) -> Event:
        return replace(self.event, text=quoted(self.text))


def suspect_lines(lines: Sequence[str]) -> set[str]:
    """Those that may be a failure's. That there is none is far quicker told of many at once."""
    text = "\n".join(lines)
    return {line for hint in _HINTS if hint in text for line in lines if hint in line}


def read_failure(text: str) -> FailureLine | None:
    line = frame(text)
    if found := _LOGGED.match(line["message"]):
        # With no decorators, nothing tells a thread's name from an application's own prefix.
        is_bare = not (line.start() or line["decorators"] or " " in (found["thread"] or ""))
        if is_bare or is_decorated(line):
            event = _out_of_memory(found[0]) if found["thread"] is None else _gclocker()
            return FailureLine(stamp(line).ends(event), text[line.start() :], text)
    if found := _PRINTED.search(text):
        before = text[: found.start()]
        if not before or (_HALF_A_RECORD.search(before) and masked_text(before) == before):
            return FailureLine(_out_of_memory(found["detail"]), found[0], before)
    return None


def may_hold_failure(row: str) -> bool:
    """It is stricter than `suspect_lines`, and needs no cell or field to be unescaped."""
    return any(words in row for words in _WORDS)


def failure_start(text: str) -> int | None:
    """Where a failure's words begin, whatever comes before them."""
    found = _PRINTED.search(text) or _LOGGED_START.search(text)
    return found.start() if found else None


def _out_of_memory(detail: str) -> Event:
    cause = next((cause for cause, words in _CAUSES.items() if detail.startswith(words)), None)
    return Event(kind="failure", name="Out Of Memory", cause=cause, failures=("out-of-memory",))


def _gclocker() -> Event:
    return Event(kind="failure", name="GCLocker", failures=("gclocker-retries",))
