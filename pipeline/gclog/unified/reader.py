"""Sends each line of a unified log to the rule for its message."""

import re
from functools import lru_cache

from pipeline.gclog.figures import ImplausibleError
from pipeline.gclog.patterns import lazy
from pipeline.gclog.unified import (
    concurrent,
    header,
    pause_details,
    pauses,
    safepoints,
    shenandoah,
    zgc,
)
from pipeline.gclog.unified.line import Line, frame, id_in, is_decorated
from pipeline.gclog.unified.rules import RuleTable
from pipeline.gclog.unified.state import UnifiedState
from pipeline.gclog.unified.unknown import is_unparsed

_RULES = [
    *header.rules,
    *pauses.rules,
    *pause_details.rules,
    *concurrent.rules,
    *zgc.rules,
    *shenandoah.rules,
    *safepoints.rules,
]
_WITH_ID = RuleTable(_RULES, has_id=True)
_WITHOUT_ID = RuleTable(_RULES, has_id=False)

# Most messages of a collection are, to the digit, those of a recent one.
_remembered_meaning = lru_cache(maxsize=2048)(_WITH_ID.meaning)
_remembered_id = lru_cache(maxsize=64)(id_in)
_MAX_REMEMBERED_LENGTH = 300

_OUR_TAGS = lazy(r"(?:\d[mn]?s|\d|info|debug|trace) *+\]\[(?:gc|safepoint)[a-z,]*+ *+\]$")
_DISTINCTIVE = lazy(f"{header.USING}|{header.VERSION}|{safepoints.SAFEPOINT}")
# Without decorators, JDK 8 has some of these too.
_DISTINCTIVE_IF_DECORATED = (
    *("Heap region size: ", "GC threads: ", "Allocation Stall (", "Relocation Stall ("),
    *("Entering safepoint region", "Application time: ", "Total time for which application"),
)
# Whatever is claimed has one of these. Other lines, which may be most of a log, need no frame.
_HINTS = ("GC(", "][gc", "][safepoint", "Using ", "Version: ", 'Safepoint "')
_HINT = lazy("|".join(map(re.escape, _HINTS + _DISTINCTIVE_IF_DECORATED)))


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

    @property
    def has_sure_header(self) -> bool:
        return self.decorated

    def read(self, text: str) -> bool:
        # Most lines are details, which need only their GC id and are read sooner with no frame.
        label, _, message = text.partition("] ")[2].partition(") ")
        try:
            if len(text) <= _MAX_REMEMBERED_LENGTH and (gc_id := _remembered_id(label)) is not None:
                if self.header or self.preamble:
                    self.leave_header()
                if (meaning := _remembered_meaning(message)) and meaning[2]:
                    meaning[0](self, gc_id, meaning[1])
                    return True
            return self._read_framed(frame(text))
        except ImplausibleError:
            self.reject(text)
            return True

    def _read_framed(self, line: Line) -> bool:
        _, gc_id, _, message = line.groups()
        if gc_id and (self.header or self.preamble):
            self.leave_header()
        if gc_id and len(message) <= _MAX_REMEMBERED_LENGTH:
            meaning = _remembered_meaning(message)
        else:
            meaning = (_WITH_ID if gc_id else _WITHOUT_ID).meaning(message)
        if meaning is None:
            return self._read_unknown(line)
        handler, content, is_detail = meaning
        handler(self, int(gc_id) if is_detail else line, content)
        return True

    def _read_unknown(self, line: Line) -> bool:
        if is_unparsed(line):
            self.reject(line.string)
            return True
        return bool(line["id"] or _OUR_TAGS.search(line["decorators"]))
