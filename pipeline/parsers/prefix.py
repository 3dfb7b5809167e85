"""Learns the prefix that a log's lines have, where `wrappers` has no pattern for it.

A line in which the JVM's part is unmistakable shows where the prefix ends. Other lines lose their
beginning if it has the same shape: the same words and signs, with any numbers and dates.
"""

import re
from functools import lru_cache
from zlib import crc32

from msgspec import Struct

from pipeline.parsers.figures import DATE, lazy
from pipeline.parsers.hotspot_unified import runtime
from pipeline.parsers.hotspot_unified.line import frame
from pipeline.parsers.hotspot_unified.state import RuleTable

MAX_PREFIX_CHARS = 400
MAX_WAITING = 32
_SEARCHED_CHARS = 1000

_TOKEN = r"\s*+(?:\w++(?:[.,]\d++)*+|\S)"
_TOKENS = lazy(_TOKEN)
_VARYING = lazy(
    r"\b(?:[^\W\d]*+\d\w*+(?:[.,]\d++)*+|[AP]M|Mon|Tue|Wed|Thu|Fri|Sat|Sun"
    r"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
)

# All that a format begins with, and that no application would print by chance.
_SURE = lazy(
    r'(?P<unified>GC\(\d{1,10}+\) |Safepoint "\w++", Time since'
    rf"|{runtime.VERSION})"
    r"|(?:OpenJDK|Java HotSpot\(TM\)) [\w -]{1,30} VM \([\w.+-]{1,60}\) for "
    r"|(?:Timestamp\s++)?+(?:NGCMN|S0C?)\s++(?:NGCMX|S1C?)\s"
)
_RULES = RuleTable(runtime.rules, has_id=False)
_FIRST_WORD = lazy(rf"(?:{'|'.join(_RULES)})\b")
# A line that can show a prefix has one of these. Few of an application's lines do.
_HINT = lazy("|".join([*_RULES, r"VM \(", "S0", "NGCMN"]))
# JDK 8 has these too, behind its stamps. So they show a prefix only if a header had the same.
_SAFEPOINT_WORDS = ("Application", "Entering", "Total", "Safepoint")
# Where a record of a classic log, J9 or JRockit begins, unless it is spliced into another.
_RECORD = lazy(
    rf"(?<![\w.,])(?:{DATE}: )?(?:\d{{1,10}}[.,]\d{{3}}: )?(?:#\d{{1,10}}: )?"
    r"(?:\[(?:Full GC|Inc GC|GC\b|G1E|CMS-)|Total time for|Application time|\{Heap before)"
    r"| *<\??[a-z]|(?:\[[A-Z]{4,5} ?\])?\[memory *\]"
)
_BRACKETS = lazy(r"(?:\[[^\[\]]*+\])++ ?$")


class Shape(Struct, frozen=True, array_like=True):
    """A digest, because what is taken for a prefix may be an application's words."""

    tokens: int
    digest: int


class Prefix(Struct, omit_defaults=True):
    shape: Shape | None = None
    # A unified header comes before the first line that shows the prefix, so it waits for that.
    waiting: list[tuple[Shape, str]] = []
    # It is too unsure to take off GC output, which those formats find behind any prefix.
    likely_shape: Shape | None = None

    def strip(self, line: str) -> str | None:
        """None if the line does not have the prefix."""
        return _stripped(line, self.shape) if self.shape else None

    def strip_from_failure(self, line: str) -> str:
        """A failure counts only if it begins its line."""
        shape = self.shape or self.likely_shape
        return (shape and _stripped(line, shape)) or line

    def note_first_record(self, line: str, is_unified: bool) -> None:
        """For a log whose first GC line has shown no prefix for sure."""
        if is_unified:
            self.likely_shape = _shape(line[: frame(line).start()])
        elif found := _RECORD.search(line, 0, _SEARCHED_CHARS):
            self.likely_shape = _shape(line[: found.start()])

    def learn(self, line: str) -> list[str] | None:
        """If this line shows a prefix: the header that had it too, and the line without it."""
        if not _HINT.search(line, 0, _SEARCHED_CHARS):
            return None
        head = line[:_SEARCHED_CHARS]
        if (start := _sure_start(head)) is None:
            start = self._note_message(head)
        if start is None:
            return None
        waiting, self.waiting = self.waiting, []
        if not (shape := _shape(line[:start])):
            return None
        self.shape = shape
        return [*(text for own, text in waiting if own == shape), line[start:]]

    def _note_message(self, line: str) -> int | None:
        """Keep a header's line. Of a safepoint that confirms the header, return the start."""
        for word in _FIRST_WORD.finditer(line):
            if meaning := _RULES.meaning(line[word.start() :]):
                start, found = _before_decorators(line, word.start()), meaning[1]
                shape = _shape(line[:start])
                if word[0] in _SAFEPOINT_WORDS:
                    named = [own for own, text in self.waiting if text.startswith("Using ")]
                    return start if shape in named else None
                if shape and isinstance(found, re.Match):
                    self.waiting = [*self.waiting, (shape, found[0])][-MAX_WAITING:]
                break
        return None


def split_prefix(line: str, start: int) -> tuple[Shape | None, str]:
    """The shape of what comes before `start`, and the line as it is read once that is learnt."""
    shape = _shape(line[:start])
    return shape, (shape and _stripped(line, shape)) or line


def _sure_start(line: str) -> int | None:
    if not (sure := _SURE.search(line)):
        return None
    if not sure["unified"]:
        return sure.start()
    return frame(line).start() or _before_decorators(line, sure.start())


def _before_decorators(line: str, message_start: int) -> int:
    return len(_BRACKETS.sub("", line[:message_start]))


def _shape(prefix: str) -> Shape | None:
    if len(prefix) > MAX_PREFIX_CHARS or not prefix.strip():
        return None
    return Shape(len(_TOKENS.findall(prefix)), _digest(prefix))


def _digest(prefix: str) -> int:
    return crc32("".join(_VARYING.sub("0", prefix).split()).encode(errors="replace"))


def _stripped(line: str, shape: Shape) -> str | None:
    found = _first_tokens(shape.tokens).match(line)
    return line[found.end() :] if found and _digest(found[0]) == shape.digest else None


@lru_cache(maxsize=64)
def _first_tokens(count: int) -> re.Pattern[str]:
    return re.compile(rf"(?:{_TOKEN}){{{count}}}+[ \t]?")
