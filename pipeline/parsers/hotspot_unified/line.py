"""The parts of a line: its decorators, its GC id, and the title, sizes and time of a phase."""

import re
from datetime import UTC, datetime, timedelta

from pipeline.parsers.details import Generation
from pipeline.parsers.figures import NUMBER, SIZE, LineStamp, lazy, moment, number

Line = re.Match[str]

# The zone is always four digits, which tells this date from most of those that prefixes have.
_DATE = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[.,]\d{3}[+-]\d{4}"
_CLOCK = lazy(rf"\[(?:{_DATE}|{NUMBER}s|\d{{1,19}}+[mn]s) *+\]")

# JDK 21 ZGC: [0.865s][info][gc,phases] GC(0) Y: Pause Mark Start (Major) 0.050ms
_DECORATORS = r"(?:\[[^\]]*+\])*+"
_ID = r"GC\((?P<id>\d{1,10}+)\) (?:(?P<generation>[yYO]): )?+"
_MESSAGE = r" *+(?P<message>(?s:.*+))"
_LINE = lazy(rf"(?P<decorators>{_DECORATORS}) ?+(?:{_ID})?+{_MESSAGE}")
# Nearly all lines: they begin with a clock, and have a GC id. That is a rule, and no mere short
# cut: such a line has no prefix, even if a stray bracket among its decorators suggests one.
_USUAL = lazy(rf"(?P<decorators>{_CLOCK.pattern}{_DECORATORS}) ?+{_ID}{_MESSAGE}")

_LABEL = lazy(r"GC\((\d{1,10}+)")

_TAGS = lazy(r"\[(?:gc|safepoint)[a-z,]*+ *+\]")
_BRACKETS = lazy(r"(?:\[[^\[\]]*+\]){1,16}+")
# Messages that can be told from a prefix even when no decorator comes between the two.
_SURE_MESSAGE = lazy(
    r'GC\(\d{1,10}+\) |Safepoint "|Entering safepoint region: |Allocation Stall \('
    r"|Relocation Stall \(|Application time: |Total time for which application"
)
_CLASSIC_STAMP = lazy(r"(?:[.,]\d{3}|[+-]\d{4}): $")

# The JVM prints the clocks in this order, whatever the order in -Xlog: time, utctime, uptime,
# timemillis, uptimemillis, timenanos, uptimenanos.
# JDK 17 ZGC: [2026-12-25T11:55:29.019+0000][6ms][info][gc,init]
_CLOCKS = lazy(
    rf"(?:\[(?P<date>{_DATE}) *+\]){{0,2}}+"
    rf"(?:\[(?P<seconds>{NUMBER})s *+\])?+"
    r"(?:\[(?P<epoch_millis>\d{13})ms *+\])?+"
    r"(?:\[(?P<millis>\d{1,12}+)ms *+\])?+"
    r"(?:\[(?P<nanos>\d{1,19}+)ns *+\]){0,2}+"
)
_BELOW_INFO = lazy(r"\[(?:debug|trace) *+\]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A title runs up to the first figure that is not within a qualifier.
TITLE_TAIL = r"[^\d(:]*+(?:\((?!\d)[^)]*+\)++[^\d(:]*+)*+"
SIZES = rf"(?P<before>{SIZE})->(?P<after>{SIZE})\((?P<capacity>{SIZE})\)"
# Where a message ends: with its line, or with its cell in a log viewer's export.
END = r'(?= *+(?:["\t]|\s*+$))'
# JDK 11 G1 repeats the uptimes: Concurrent Mark (2.768s, 2.781s) 13.770ms
UPTIMES = rf"\({NUMBER}s(?:, {NUMBER}s)?\)"

ZGC_GENERATIONS: dict[str, Generation] = {"y": "young", "Y": "young", "O": "old"}

# JDK 11 ZGC: Pause Roots Threads (ZWorker#1) 0.031ms
# JDK 25 ZGC: Y: Concurrent Mark Follow 9.407ms
_ZGC_SUBPHASE = lazy(
    r"\((?:[XZ](?:Worker|Driver)|RuntimeWorker|VM Thread)"
    r"|^(?:Pause|Concurrent) (?:Roots|Weak Roots|Classes|References|Relocate Remset"
    r"|Mark (?:Follow|Root|Try|Idle)|Remap (?:Remembered|Roots \w))"
)


def frame(text: str) -> Line:
    """The JVM's part of a line, after any prefix, or text that the application has not ended."""
    if line := _USUAL.match(text):
        return line
    line = _LINE.match(text)
    assert line  # every part is optional
    is_whole = text.startswith(" ", line.end("decorators"))  # or another line began within them
    if is_whole and _CLOCK.match(text) and _TAGS.search(line["decorators"]):
        return line
    return _LINE.match(text, _beginning(text)) or line


def _beginning(text: str) -> int:
    message = _SURE_MESSAGE.search(text)
    end = message.start() if message else len(text)
    clocked = tagged = None
    for brackets in _BRACKETS.finditer(text, 0, end):
        # A prefix can have brackets too, but only before the decorators, whose clocks come first.
        clock = _CLOCK.search(text, *brackets.span())
        if message:
            if brackets.end() >= end - 1:
                return (clock or brackets).start()
        elif clock:
            clocked = clock
        elif _TAGS.search(text, *brackets.span()):
            tagged = brackets
    # Behind a stamp and a colon, some of those messages are JDK 8's.
    if message and (message[0].startswith("GC(") or not _CLASSIC_STAMP.search(text, 0, end)):
        return end
    decorators = clocked or tagged
    return decorators.start() if decorators else 0


def id_of(line: Line) -> int:
    return int(line["id"])


def id_in(label: str) -> int | None:
    """7 for "GC(7"."""
    found = _LABEL.fullmatch(label)
    return int(found[1]) if found else None


def first_word(message: str) -> str:
    return message.partition(" ")[0].partition(":")[0].partition("=")[0]


def is_decorated(line: Line) -> bool:
    """Whether the brackets are surely a JVM's, as `[main]` or `[INFO]` are not."""
    decorators = line["decorators"]
    return bool(_CLOCK.match(decorators) or _TAGS.search(decorators))


def is_amid_text(line: Line) -> bool:
    """Whether the message follows other text, with none of a JVM's decorators between."""
    return line.start() > 0 and not is_decorated(line)


def stamp(line: Line) -> LineStamp:
    clocks = _CLOCKS.match(line.string, line.start())
    assert clocks  # every part is optional
    date, seconds, epoch_millis, millis, nanos = clocks.groups()
    uptime: float | None
    if seconds:
        uptime = number(seconds)
    elif nanos and not millis:
        # Alone, timenanos looks the same. Its origin is arbitrary, but its intervals are right.
        uptime = int(nanos) / 1e9
    else:
        uptime = int(millis) / 1e3 if millis else None
    if epoch_millis:
        return LineStamp(_EPOCH + timedelta(milliseconds=int(epoch_millis)), uptime)
    return LineStamp(moment(date) if date else None, uptime)


def is_subphase(line: Line, title: str) -> bool:
    """Whether this is a step within a phase, whose time that phase already counts."""
    return bool(_BELOW_INFO.search(line["decorators"]) or _ZGC_SUBPHASE.search(title))
