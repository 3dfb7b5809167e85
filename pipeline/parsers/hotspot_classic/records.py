"""Records: the stamps in front of one, its opening and closing, and the pause that it becomes.

No inner time may ever close a record, whichever line is missing. So a closing time is taken only
when the innermost bracket has all that must come before its own time.
"""

import re

from msgspec import Struct

from pipeline.model.event import Event, Usage
from pipeline.parsers import graalvm
from pipeline.parsers.details import (
    Generation,
    add_failures,
    add_phase,
    derive_third,
    remainder,
    span,
)
from pipeline.parsers.figures import (
    COUNT,
    DATE,
    NUMBER,
    SIZE,
    LineStamp,
    lazy,
    moment,
    number,
    seconds,
)
from pipeline.parsers.format import RECORD
from pipeline.parsers.hotspot_classic.state import (
    Bracket,
    ClassicState,
    Found,
    OpenRecord,
    Style,
    Tokens,
)
from pipeline.parsers.masking import MAX_LINE_LENGTH, clip, masked_name

# JDK 1.4 prints more decimals, or an exponent.
_UPTIME = r"\d{1,10}+[.,]\d{1,3}+(?:\d{0,6}+(?:e-\d{1,3}+)?+(?=: ))?+"

# JDK 8 Parallel: 2026-12-25T11:42:47.782+0000: 2.549: #7:
_IN_ORDER = lazy(rf"(?:(?P<date>{DATE}): )?+(?:(?P<uptime>{_UPTIME}): )?+(?:#(?P<id>{COUNT}): )?+")
# Two threads that stamp at once shuffle their pieces. The last of each kind is taken.
_SHUFFLED = lazy(
    rf"(?:(?:(?P<date>{DATE})|(?P<uptime>{_UPTIME})|#(?P<id>{COUNT}))(?:: )*+)+(?<=: )$"
)
# From a million seconds on, llst rounds the whole seconds to six digits: 1.23457e+06.891:
_LLST = lazy(r"(?P<seconds>\d(?:\.\d{1,5})?e\+0\d)(?P<fraction>\.\d{3}): ")
_LONGEST = 120

_ANY_DATE = lazy(DATE)
_LAST_DATED = lazy(rf"{DATE}: (?P<uptime>{_UPTIME}: )?+(?:#{COUNT}: )?+$")
_LAST_UNDATED = lazy(rf"(?P<digits>\d++)(?P<fraction>[.,]\d{{3}}): (?:#{COUNT}: )?+$")
_OF_A_RECORD = lazy(rf"(?<![\d.,])(?P<uptime>{_UPTIME}): (?:#{COUNT}: )?+\[")
# How far a stamp can be from where it is expected. Threads stamp first and write later.
_EARLY_SECONDS, _LATE_SECONDS = 0.5, 5.0

tokens = Tokens()

FINAL_REMARK = "CMS Final Remark"

_OPENERS: dict[str, tuple[str, Generation | None, Style]] = {
    "GC": ("Young", "young", "generational"),
    "Inc GC": ("Young", "young", "generational"),
    "ParNew": ("Young", "young", "generational"),
    "Full GC": ("Full", None, "generational"),
    "GC pause": ("Young", "young", "g1"),
    "GC remark": ("Remark", "old", "g1"),
    "GC cleanup": ("Cleanup", "old", "g1"),
}
_MARKS = {"CMS Initial Mark": "Initial Mark", FINAL_REMARK: "Remark"}
_CAUSE = r" ?\((?P<cause>[A-Z_](?:[^()\[\]]|\(\)){0,80}+)\)"
# Other brackets begin alike: "[GC ref-proc", "[GC Worker Start", an application's "[GC Monitor]".
# Any other words are the application's, written while the record was open.
_NO_RECORD = r" [a-z]++-| Worker|(?: ?[a-z]|:)[^\[\]]*+\]|[^\[\]]{0,80}+(?<!sec)(?<!secs)\]"
_SCAVENGE_DELAY_SECONDS = 1.0


class Stamps(Struct, frozen=True, gc=False):
    stamp: LineStamp
    gc_id: int | None
    position: int  # where they begin in the line


def stamps_before(text: str, position: int) -> Stamps:
    found = _IN_ORDER.fullmatch(text, 0, position)
    if found is None and (llst := _LLST.fullmatch(text, 0, position)):
        return Stamps(LineStamp(None, float(llst["seconds"]) + float(llst["fraction"])), None, 0)
    if found is None and text.endswith(": ", 0, position):
        found = _SHUFFLED.search(text, max(position - _LONGEST, 0), position)
    if found is None:
        return Stamps(LineStamp(), None, position)
    date, uptime, gc_id = found.groups()
    stamp = LineStamp(moment(date) if date else None, number(uptime) if uptime else None)
    return Stamps(stamp, int(gc_id) if gc_id else None, found.start())


def are_shuffled(stamps: str) -> bool:
    return _IN_ORDER.fullmatch(stamps) is None


def spliced_stamps(
    text: str, known_uptime: float | None, phase_seconds: float, *, in_record: bool
) -> Stamps:
    """The stamps at the end of `text`, which may have been written into the middle of a number."""
    window = max(len(text) - _LONGEST, 0)
    if record := _OF_A_RECORD.search(text):
        known_uptime, in_record = number(record["uptime"]), True
    begin = None
    if dated := _LAST_DATED.search(text, window):
        begin = dated.start() if dated["uptime"] or known_uptime is None else None
    elif known_uptime is not None and not _ANY_DATE.search(text, window):
        found = _LAST_UNDATED.search(text, window)
        begin = _uptime_begins(found, known_uptime, phase_seconds, in_record) if found else None
    if begin is None:
        return stamps_before(text, len(text))
    stamps = stamps_before(text[begin:], len(text) - begin)
    return Stamps(stamps.stamp, stamps.gc_id, begin)


def _uptime_begins(
    found: re.Match[str], known: float, phase_seconds: float, in_record: bool
) -> int | None:
    """Which of the digits before the point are the stamp's: it is near, and not in the past."""
    text, (first, point) = found.string, found.span("digits")
    uptimes = {
        at: number(text[at : found.end("fraction")])
        for at in range(first, point)
        if text[at] != "0" or at == point - 1
    }
    possible = [at for at, uptime in uptimes.items() if uptime >= known - _EARLY_SECONDS]
    for at in possible:
        if uptimes[at] <= known + phase_seconds + _LATE_SECONDS:
            return at
    may_split_a_number = in_record or text.endswith((".", ","), 0, first)
    return possible[-1] if possible and may_split_a_number else None


# With -XX:+PrintGCTimeStamps, the uptime at its end comes first.
# GraalVM: [Full GC (CollectOnAllocation) 265216K->32256K, 0.0413000 secs]
@tokens.on(
    rf"\[(?:(?P<ended>\d{{1,13}}+) msec: )?+{graalvm.COLLECTION}, (?P<took>{NUMBER}) secs\]",
    distinctive=True,
)
def _native_image(log: ClassicState, found: Found) -> None:
    pause = graalvm.pause(found, seconds(found["took"]))
    log.abandon()
    begin_pause(log, pause, None)
    log.learn_collector(log.setup.collector or graalvm.COLLECTOR)
    ended = LineStamp(None, int(found["ended"]) / 1e3 if found["ended"] else None)
    log.put(log.quote_line(ended.ends(pause), found[0]))


# JDK 8 Serial: 0.889: [GC (Allocation Failure)
# JDK 1.3: [Full GC invoke=3 size=96 <permanent generation full>
# JDK 8 G1: 1.026: [GC pause (G1 Evacuation Pause)
# JDK 5 ParNew, without details: 7.250: [ParNew 8064K->920K(65408K), 0.0120000 secs]
@tokens.on(
    rf"\[(?P<opener>GC(?: pause| remark| cleanup)?+|Full GC|Inc GC|ParNew(?= {SIZE}->))"
    rf"(?:{_CAUSE}(?!\])|(?= invoke=\d)|(?!{_NO_RECORD}))",
    distinctive=True,
)
def _open(log: ClassicState, found: Found) -> None:
    opener, cause = found.group("opener", "cause")
    if opener == "ParNew" and _is_step_of_full(log.record, found):
        log.push(Bracket(opener))
        return
    name, generation, style = _OPENERS[opener]
    event = Event(kind="pause", name=name, generation=generation, full=name == "Full")
    if cause:
        event.cause = "System.gc()" if cause == "System" else masked_name(cause)
    record = open_record(log, found, event, style)
    if cause in _MARKS and log.remark is None:
        event.name, event.generation, record.is_mark = _MARKS[cause], "old", True
        record.expects_scavenge = cause == FINAL_REMARK
    elif style == "g1":
        log.learn_collector("G1")


def _is_step_of_full(record: OpenRecord | None, found: Found) -> bool:
    position = stamps_before(found.string, found.start()).position
    return record is not None and found.string.endswith(("[Full GC", "[Full GC "), 0, position)


def open_record(log: ClassicState, found: Found, event: Event, style: Style) -> OpenRecord:
    stamps = stamps_before(found.string, found.start())
    event.gc_id, position = stamps.gc_id, stamps.position
    event.start, event.uptime_seconds = stamps.stamp.date, stamps.stamp.uptime_seconds
    follows_opener = found.string.endswith(("[GC", "[GC "), 0, position)
    if log.record and _is_scavenge_of(log.record, event, follows_opener):
        log.remark = log.record
        log.remark.is_mark, log.remark.expects_scavenge = True, False
        log.remark.event.name = "Remark"
    elif log.record:
        log.abandon()
    if log.remark is None:
        log.forget_lines(RECORD)
    begin_pause(log, event, event.uptime_seconds)
    text = clip(found.string[position : position + MAX_LINE_LENGTH], MAX_LINE_LENGTH)
    record = log.record = OpenRecord(event, style, text)
    log.brackets, log.strangers = [], 0
    return record


def begin_pause(log: ClassicState, pause: Event, uptime_seconds: float | None) -> None:
    log.release()
    log.note_pause()
    log.uptime_seconds, log.is_dated, log.rotated = uptime_seconds, pause.start is not None, False


def _is_scavenge_of(outer: OpenRecord, event: Event, follows_opener: bool) -> bool:
    if event.name != "Young":
        return False
    if event.cause:
        return outer.expects_scavenge and event.cause == FINAL_REMARK
    # Without causes or details, the only clue is that one opener follows the other directly.
    if not (outer.expects_scavenge or follows_opener):
        return False
    if outer.event.uptime_seconds is None and outer.event.start is None:
        return True
    delay = LineStamp(event.start, event.uptime_seconds).since(
        LineStamp(outer.event.start, outer.event.uptime_seconds)
    )
    return delay is not None and delay < _SCAVENGE_DELAY_SECONDS


# JDK 8 Serial: , 0.0314198 secs]
@tokens.on(rf", ?+(?P<seconds>{NUMBER}) secs?\]")
def _close(log: ClassicState, found: Found) -> None:
    record = log.record
    if log.strangers:
        log.strangers -= 1
    elif log.brackets:
        _close_bracket(log, seconds(found["seconds"]))
    elif record is None:
        log.reject_once(found)
    elif _is_whole(record, found):
        record.event.duration_seconds = seconds(found["seconds"])
        _close_record(log, record, found.string)


# JDK 8 Parallel: ]
@tokens.on(r"\]")
def close_untimed(log: ClassicState, found: Found) -> None:
    if log.strangers:
        log.strangers -= 1


def _close_bracket(log: ClassicState, duration_seconds: float) -> None:
    bracket = log.brackets[-1]
    if bracket.space and bracket.usage is None:
        return  # the time of a phase whose opening is lost
    log.brackets.pop()
    if log.record and bracket.name:
        add_phase(log.record.event, bracket.name, duration_seconds)


def _is_whole(record: OpenRecord, closer: Found) -> bool:
    if record.style != "generational":  # no sizes need precede its time, but nothing follows it
        return not closer.string.startswith(",", closer.end())
    event = record.event
    is_numbered = not record.detailed and (event.young or event.old)
    return bool(event.heap or is_numbered)


def _close_record(log: ClassicState, record: OpenRecord, line: str) -> None:
    log.record, log.remark = log.remark, None
    if record.event.uptime_seconds is not None:
        log.uptime_seconds = record.event.uptime_seconds + record.event.duration_seconds
    if log.record is not None:
        log.record.scavenge = record.event
    elif record.is_mark or record.event.cause != FINAL_REMARK:
        complete(log, record)
        log.quote(record.event, RECORD, line)


def complete(log: ClassicState, record: OpenRecord) -> None:
    pause = record.event
    _reconcile_generations(log, pause)
    if record.is_mark:
        _complete_mark(log, record)
    if log.marking_began:
        log.marking_paused_seconds += pause.duration_seconds
    is_collection = pause.name not in ("Remark", "Cleanup")
    log.hold(pause, awaits=record.style == "g1" and is_collection and pause.heap is None)


def _reconcile_generations(log: ClassicState, pause: Event) -> None:
    heap, young, old = pause.heap, pause.young, pause.old
    if not (heap and young and old):
        derive_third(pause)
    elif log.setup.collector != "Parallel":
        # One generation was collected after the other, and each states only its own step.
        pause.young = span(young, remainder(heap, old))
        pause.old = span(remainder(heap, young), old)
        pause.old_peak_bytes = old.before_bytes


def _complete_mark(log: ClassicState, record: OpenRecord) -> None:
    pause = record.event
    pause.generation = "old"
    if pause.name == "Young":  # without a cause or details, the two marks look the same
        pause.name = "Mark"
    log.learn_collector("CMS")
    if not record.detailed and not log.setup.hides_concurrent_time:
        log.learn(hides_concurrent_time=True)
    if scavenge := record.scavenge:
        derive_third(scavenge)
        pause.heap = span(scavenge.heap, pause.heap)
        pause.young, pause.old = span(scavenge.young, pause.young), span(scavenge.old, pause.old)
        pause.tenuring = scavenge.tenuring
        add_failures(pause, *scavenge.failures)
        add_phase(pause, "Scavenge", scavenge.duration_seconds)


def occupancy(used_bytes: int, capacity_bytes: int) -> Usage:
    """A space that the pause does not change."""
    return Usage(used_bytes, used_bytes, capacity_bytes)
