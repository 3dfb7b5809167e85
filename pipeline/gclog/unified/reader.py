"""Sends each line of a unified log to the rule for its message."""

import re

from pipeline.gclog.figures import ImplausibleError
from pipeline.gclog.unified import concurrent, header, pause_details, pauses, safepoints, zgc
from pipeline.gclog.unified.line import LINE, Line
from pipeline.gclog.unified.rules import by_first_word
from pipeline.gclog.unified.state import UnifiedState
from pipeline.gclog.unified.unknown import is_unparsed

_RULES = [
    *header.rules,
    *pauses.rules,
    *pause_details.rules,
    *concurrent.rules,
    *zgc.rules,
    *safepoints.rules,
]
_WITH_ID = by_first_word(_RULES, has_id=True)
_WITHOUT_ID = by_first_word(_RULES, has_id=False)

_OUR_TAGS = re.compile(r"(?:\d[mn]?s|\d|info|debug|trace) *+\]\[(?:gc|safepoint)[a-z,]*+ *+\]$")
_DISTINCTIVE = re.compile(f"{header.USING}|{header.VERSION}|{safepoints.SAFEPOINT}")
# Without decorators, JDK 8 has some of these too.
_DISTINCTIVE_IF_DECORATED = (
    *("Heap region size: ", "GC threads: ", "Allocation Stall (", "Relocation Stall ("),
    *("Entering safepoint region", "Application time: ", "Total time for which application"),
)
# On standard output, a line of ours can follow text that the application has not ended.
_EMBEDDED = re.compile(r"(?:\[[^\[\]]*+\]){1,12}+ GC\(\d{1,10}+\) ")


class UnifiedReader(UnifiedState, tag="unified"):
    @staticmethod
    def claims(text: str) -> bool:
        line = LINE.match(text)
        assert line  # every part is optional
        decorators = line["decorators"]
        return bool(
            line["id"]
            or _OUR_TAGS.search(decorators)
            or _DISTINCTIVE.match(text, line.end())
            or (decorators and text.startswith(_DISTINCTIVE_IF_DECORATED, line.end()))
        )

    def read(self, text: str) -> bool:
        line = LINE.match(text)
        assert line
        gc_id, word = line.group("id", "word")
        if gc_id and (self.header or self.preamble):
            self.leave_header()
        for pattern, handler in (_WITH_ID if gc_id else _WITHOUT_ID).get(word, ()):
            if found := pattern.match(text, line.end()):
                try:
                    handler(self, line, found)
                except ImplausibleError:
                    self.reject(text)
                return True
        return self._read_unknown(line)

    def _read_unknown(self, line: Line) -> bool:
        text = line.string
        if is_unparsed(line):
            self.reject(text)
            return True
        if line["id"] or _OUR_TAGS.search(line["decorators"]):
            return True
        embedded = _EMBEDDED.search(text, 1) if "] GC(" in text else None
        return embedded is not None and self.read(text[embedded.start() :])
