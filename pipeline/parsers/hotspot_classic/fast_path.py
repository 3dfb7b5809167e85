"""The lines that most of a log consists of, each matched once instead of token by token.

This is only a short cut. It leaves the state just as the tokens would, and its patterns are narrow:
whatever is unusual is left to the tokens.
"""

import re

from pipeline.model.event import Event, Usage
from pipeline.parsers.details import add_cpu_times, implied_collector, remainder
from pipeline.parsers.figures import COUNT, DATE, LineStamp, lazy, moment
from pipeline.parsers.hotspot_classic.contents import may_be_in_remark
from pipeline.parsers.hotspot_classic.records import begin_pause
from pipeline.parsers.hotspot_classic.runtime import note_running, note_stopped
from pipeline.parsers.hotspot_classic.state import ClassicState, Found
from pipeline.parsers.masking import masked_name

_K = 1024

# These are too short to be implausible or to need rounding.
_SECONDS = r"\d{1,4}+\.\d{1,9}+"
_KILOBYTES = r"\d{1,12}+"
_UPTIME = r"\d{1,10}+\.\d\d\d"
_STAMPS = rf"(?:(?P<date>{DATE}): )?+(?:(?P<uptime>{_UPTIME}): )?+"


def _change(space: str) -> str:
    return (
        rf"(?P<{space}_before>{_KILOBYTES})K->(?P<{space}_after>{_KILOBYTES})K"
        rf"\((?P<{space}_capacity>{_KILOBYTES})K\)"
    )


# JDK 8 CMS: 115.313: Application time: 0.0577456 seconds
# JDK 8 CMS: 115.320: Total time for which application threads were stopped: 0.0073592 seconds,
#     Stopping threads took: 0.0000412 seconds
_SAFEPOINT = lazy(
    rf"{_STAMPS}(?:Application time: (?P<running>{_SECONDS}) seconds"
    rf"|Total time for which application threads were stopped: (?P<stopped>{_SECONDS}) seconds"
    rf"(?:, Stopping threads took: (?P<stopping>{_SECONDS}) seconds)?+)",
    re.ASCII,
)
# Only Parallel does not time its generation. Nothing uses the stamps of the others.
_GENERATION = (
    rf"(?:\[PSYoungGen|(?:{DATE}: )?+(?:{_UPTIME}: )?+\[(?P<timed>ParNew|DefNew)): "
    rf"{_change('young')}(?(timed), (?P<young_seconds>{_SECONDS}) secs)\]"
)
_TIMES = (
    rf"\[Times: user=(?P<user>{_SECONDS}) sys=(?P<sys>{_SECONDS}), real=(?P<real>{_SECONDS}) secs\]"
)
# JDK 8 CMS: 115.313: [GC (Allocation Failure) 115.313: [ParNew: 42963K->4244K(44288K), 0.0070055
#     secs] 72606K->34400K(158976K), 0.0071546 secs] [Times: user=0.02 sys=0.00, real=0.01 secs]
# JDK 8 Parallel: [GC (Allocation Failure)  41776K->11088K(125952K), 0.0009787 secs]
_YOUNG = lazy(
    rf"{_STAMPS}(?:#(?P<id>{COUNT}): )?+"
    r"\[GC(?: \((?P<cause>(?!CMS|System)[A-Z][A-Za-z ]{1,60}+)\))?+"
    rf"(?: ?{_GENERATION})? ++{_change('heap')}, (?P<seconds>{_SECONDS}) secs\](?: {_TIMES})?+ ?+",
    re.ASCII,
)


def read_common_line(log: ClassicState, text: str) -> bool:
    """False says that nothing was read. No record may be open, and no line broken off."""
    if " seconds" in text and (found := _SAFEPOINT.fullmatch(text)):
        _safepoint(log, found)
    elif "[GC" in text and (found := _YOUNG.fullmatch(text)):
        _young(log, found)
    else:
        return False
    return True


def _safepoint(log: ClassicState, found: Found) -> None:
    date, uptime, running, stopped, stopping = found.groups()
    uptime_seconds = float(uptime) if uptime else None
    if running:
        note_running(log, float(running), uptime_seconds)
        return
    event = Event(
        kind="safepoint",
        duration_seconds=float(stopped),
        time_to_safepoint_seconds=float(stopping) if stopping else None,
    )
    if event.duration_seconds >= log.notable_seconds:
        log.quote_line(event, found.string)
    note_stopped(log, event, LineStamp(moment(date) if date else None, uptime_seconds))


def _young(log: ClassicState, found: Found) -> None:
    (
        date, uptime, gc_id, cause,
        timed, young_before, young_after, young_capacity, young_seconds,
        before, after, capacity, seconds,
        user, system, real,
    ) = found.groups()  # fmt: skip
    heap = Usage(int(before) * _K, int(after) * _K, int(capacity) * _K)
    young = None
    if young_before:
        young = Usage(int(young_before) * _K, int(young_after) * _K, int(young_capacity) * _K)
    began, took = float(uptime) if uptime else None, float(seconds)
    pause = Event(
        kind="pause",
        name="Young",
        cause=cause and masked_name(cause),
        gc_id=int(gc_id) if gc_id else None,
        generation="young",
        start=moment(date) if date else None,
        uptime_seconds=began,
        duration_seconds=took,
        heap=heap,
        young=young,
        old=young and remainder(heap, young),
        phase_seconds={timed: float(young_seconds)} if timed else None,
    )
    if took >= log.notable_seconds:
        log.quote_line(pause, found.string)
    begin_pause(log, pause, None if began is None else began + took)
    if young and log.setup.collector is None:
        log.learn_collector(implied_collector(timed or "PSYoungGen", None))
    if real:
        add_cpu_times(pause, (float(user), float(system), float(real)))
    if real and not may_be_in_remark(log, pause):
        log.ready.append(pause)
    else:
        log.hold(pause)
