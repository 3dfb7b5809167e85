"""Sends each line of a unified log to the rule for its message."""

import re
from functools import lru_cache

from pipeline.model.event import Event
from pipeline.parsers.event_text import extended
from pipeline.parsers.figures import ImplausibleError, lazy
from pipeline.parsers.hotspot_unified import concurrent, pauses, runtime
from pipeline.parsers.hotspot_unified.line import Line, frame, id_in, is_amid_text, is_decorated
from pipeline.parsers.hotspot_unified.state import RuleTable, UnifiedState

_RULES = [*runtime.rules, *pauses.rules, *concurrent.rules]
_WITH_ID = RuleTable(_RULES, has_id=True)
_WITHOUT_ID = RuleTable(_RULES, has_id=False)

# Most messages of a collection are, to the digit, those of a recent one.
_cached_meaning = lru_cache(maxsize=2048)(_WITH_ID.meaning)
_cached_id = lru_cache(maxsize=64)(id_in)
_MAX_CACHED_LENGTH = 300

_OUR_TAGS = lazy(r"(?:\d[mn]?s|\d|info|debug|trace) *+\]\[(?:gc|safepoint)[a-z,]*+ *+\]$")
_DISTINCTIVE = lazy(f"{runtime.USING}|{runtime.VERSION}|{runtime.SAFEPOINT}")
# Without decorators, JDK 8 has some of these too.
_DISTINCTIVE_IF_DECORATED = (
    *("Heap region size: ", "GC threads: ", "Allocation Stall (", "Relocation Stall ("),
    *("Entering safepoint region", "Application time: ", "Total time for which application"),
)
# Whatever is claimed has one of these. Other lines, which may be most of a log, need no frame.
_HINTS = ("GC(", "][gc", "][safepoint", "Using ", "Version: ", 'Safepoint "')
_HINT = lazy("|".join(map(re.escape, _HINTS + _DISTINCTIVE_IF_DECORATED)))

# The beginnings of messages that make events or carry their sizes.
_READ_WITH_ID = lazy(
    r"Pause (?!.*(?: us\b| = ))"  # but not the rows of Shenandoah's statistics
    r"|(?:Garbage|Major|Minor) Collection \(|(?:Incremental|Full) GC\b"
    r"|Concurrent [^:]*+(?<=\dms)$|(?:Young|Old) Generation \d"
    r"|(?:Eden|Survivor|Old|Humongous) regions: \d++->"
    r"|(?:DefNew|ParNew|PSYoungGen|Tenured|CMS|ParOldGen|PSOldGen): \d|User="
)
_READ_WITHOUT_ID = lazy(
    r'Safepoint "|Total time for which application|(?:Allocation|Relocation) Stall \(.*\) \S'
)

_PLAIN_GC_AT_INFO = lazy(r"\[info *+\]\[gc *+\]$")
# What the collectors say under that tag, and no figure depends on.
_REMARKS = (
    # Start-up
    *("Consider ", "Heuristics ", "Min heap equals", "Max TLAB size", "Humongous object thresh"),
    *("Shenandoah ", "Initialize Shenandoah", "Soft Max Heap Size", "Safepointing mechanism"),
    *("Reference processing", "Using ", "Resizeable heap", "Non-resizeable heap", "Not using "),
    *("Elastic TLABs", "Periodic GC", "Heap: ", "GC request for"),
    # Shenandoah's decisions
    *("Trigger", "Cancel", "Failed to allocate", "Free", "Pacer for", "Uncommitted "),
    *("Good progress", "Bad progress", "Degenerated GC upgrad", "Degenerate", "Cannot finish"),
    *("Bootstrap cycle", "Terminating old", "Preparation for old", "Old generation", "Transfer"),
    *("Forcing transfer", "Start GC cycle", "At end of", "After ", "Promotion failed", "Preempt"),
    *("Adaptive CSet", "Collectable Garbage", "Immediate Garbage", "Evacuation Reserve"),
    "Concurrent uncommit",
    # The others
    *("Attempting ", "Clearing All SoftReferences", "Stopping ZGC", "Out Of Memory"),
    *("GC locker", "GC Locker", "JNI Critical Stall", "Concurrent Mark ", "Concurrent mode "),
    *("Allocation Stall", "Relocation Stall", "GC overhead", "GC Overhead", "Heap Dump"),
    "Class Histogram",
)


class UnifiedReader(UnifiedState, tag="unified"):
    @staticmethod
    def claims(text: str) -> bool:
        if not _HINT.search(text):
            return False
        line = frame(text)
        decorators, message = line.group("decorators", "message")
        return bool(
            line["id"]
            or _OUR_TAGS.search(decorators)
            or _DISTINCTIVE.match(message)
            or (message.startswith(_DISTINCTIVE_IF_DECORATED) and is_decorated(line))
        )

    @staticmethod
    def may_quote(text: str) -> bool:
        return is_amid_text(frame(text))

    @property
    def has_stamps(self) -> bool:
        return self.decorated

    @property
    def has_sure_header(self) -> bool:
        return self.decorated

    def read(self, text: str) -> bool:
        # Most lines are details, which need only their GC id and are read sooner with no frame.
        label, _, message = text.partition("] ")[2].partition(") ")
        try:
            if len(text) <= _MAX_CACHED_LENGTH and (gc_id := _cached_id(label)) is not None:
                if self.header or self.preamble or self.interrupted:
                    self.leave_header(frame(text))
                if (meaning := _cached_meaning(message)) and meaning[2]:
                    if self.held is not None and self.held.text:
                        self._quote_cpu_times(self.held, gc_id, text)
                    meaning[0](self, gc_id, meaning[1])
                    if gc_id in self.pauses:
                        self.raw_lines[gc_id].append(text)
                    return True
            return self._read_framed(frame(text))
        except ImplausibleError:
            self.reject(text)
            return True

    def _read_framed(self, line: Line) -> bool:
        _, gc_id, _, message = line.groups()
        if gc_id and (self.header or self.preamble or self.interrupted):
            self.leave_header(line)
        if gc_id and len(message) <= _MAX_CACHED_LENGTH:
            meaning = _cached_meaning(message)
        else:
            meaning = (_WITH_ID if gc_id else _WITHOUT_ID).meaning(message)
        # A detail makes no event, so one that the application quotes is not worth the check.
        if meaning is None or (not meaning[2] and self.decorated and is_amid_text(line)):
            is_ours = self._read_unknown(line)
        else:
            handler, content, is_detail = meaning
            if is_detail and self.held is not None and self.held.text:
                self._quote_cpu_times(self.held, int(gc_id), line.string)
            handler(self, int(gc_id) if is_detail else line, content)
            is_ours = True
        if self.pauses and gc_id and (key := int(gc_id)) in self.pauses:
            self.raw_lines[key].append(line.string)
        return is_ours

    def _quote_cpu_times(self, held: Event, gc_id: int, text: str) -> None:
        """They are the only line of an event that comes after its summary."""
        if held.text and held.gc_id == gc_id and " User=" in text:
            held.text = extended(held.text, self.own_part(text))

    def _read_unknown(self, line: Line) -> bool:
        if _is_unparsed(line):
            self.reject(line.string)
            return True
        return bool(line["id"] or _OUR_TAGS.search(line["decorators"]))


def _is_unparsed(line: Line) -> bool:
    """Whether a message that no rule reads is worth reporting."""
    message = line["message"]
    if (_READ_WITH_ID if line["id"] else _READ_WITHOUT_ID).match(message):
        return True
    is_plain = _PLAIN_GC_AT_INFO.search(line["decorators"]) is not None
    return is_plain and bool(message) and not message.startswith(_REMARKS)
