"""What is remembered between the lines of a unified log, and the rules that change it."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, field

from pipeline.model.event import Event, Usage
from pipeline.parsers.figures import NEAR_IDS, START_SLACK_SECONDS, LineStamp, lazy
from pipeline.parsers.format import FormatReader
from pipeline.parsers.hotspot_unified.line import Line, first_word, frame, id_of, stamp
from pipeline.parsers.items import JvmSetup, RunMarker

# Two pauses can nest and two cycles can overlap. Older ones have lost their last line.
MAX_OPEN = 4
_MAX_NESTED = 2
HELD_STALL = -1  # the key of its line. Those of a pause have its GC id.

T = TypeVar("T")

Found = re.Match[str]
# A handler, the last of its arguments, and whether it is a detail's.
Meaning = tuple[Callable[..., None], object, bool]


class ZgcStatistics(Struct, omit_defaults=True):
    """The table that ZGC prints before the last line of a cycle or of a generation."""

    capacity_bytes: int | None = None
    reclaimed_bytes: int | None = None
    promoted_bytes: int | None = None
    old: Usage | None = None
    metaspace: Usage | None = None


class Cycle(Struct, omit_defaults=True):
    """A concurrent cycle that has not ended."""

    began: LineStamp | None = None
    announced: bool = False
    aborted: bool = False
    phase_total_seconds: float = 0.0
    workers: dict[str, int] = {}  # by generation, or "" for the whole heap
    statistics: ZgcStatistics | None = None

    def add(self, phase: Event) -> None:
        self.began = self.began or LineStamp(phase.start, phase.uptime_seconds)
        self.phase_total_seconds += phase.duration_seconds


class InterruptedRun(Struct, array_like=True):
    """A subprocess may print its header amid its parent's lines, as `java -version` does."""

    setup: JvmSetup
    logs_pauses: bool
    last_id: int
    open_ids: tuple[int, ...]
    other_start: float | None = None  # of the JVM that printed the latest header

    def goes_on_with(self, line: Line) -> bool:
        """Its JVM started before the other. With no dates, only its GC ids can show that."""
        gc_id, start = id_of(line), stamp(line).jvm_start
        if start and self.other_start:
            return gc_id > 0 and start < self.other_start - START_SLACK_SECONDS
        is_next = gc_id in self.open_ids or self.last_id < gc_id <= self.last_id + NEAR_IDS
        return is_next and gc_id >= NEAR_IDS


class UnifiedState(FormatReader):
    """Details gather in `pauses` and `cycles`, by GC id, until a summary line makes the event.

    A summary needs no earlier line, so a line that is lost costs no more than its own details.
    """

    pauses: dict[int, Event] = field(default_factory=dict)
    cycles: dict[int, Cycle] = field(default_factory=dict)
    cut_ids: tuple[int, ...] = ()  # of the pauses that were open at the latest break
    scavenge: Event | None = None  # the young collection inside the CMS remark that is under way

    # The identifying lines of the start-up header, until the first collection ends it.
    header: list[str] = field(default_factory=list)
    # Facts that the JVM prints before it identifies itself.
    preamble: dict[str, int] = field(default_factory=dict)
    saw_header: bool = False
    decorated: bool = False
    last_id: int | None = None  # of the latest collection that has ended
    interrupted: InterruptedRun | None = None  # until the first collection after a header

    # What the log's tags have been seen to include.
    logs_cpu_times: bool = False
    logs_phases: bool = False

    in_cms_cycle: bool = False
    saw_zgc_cycle: bool = False
    safepoint_operation: str = ""
    application_seconds: float | None = None
    pausing: bool = False

    # What Shenandoah says between two cycles, for the first pause of the next.
    trigger: str | None = None
    humongous_waste_bytes: int | None = None

    @property
    def in_pause(self) -> bool:
        return self.pausing and not self.setup.hides_pauses

    @property
    def pause_began(self) -> LineStamp:
        for gc_id in reversed(self.pauses):
            if lines := self.lines.get(gc_id) or self.raw_lines.get(gc_id):
                return stamp(frame(lines[0]))
        return LineStamp()

    @property
    def open_records(self) -> Collection[int]:
        has_stall = self.held is not None and self.held.kind == "stall"
        return [*self.pauses, HELD_STALL] if has_stall else self.pauses

    def own_part(self, line: str) -> str:
        return line[frame(line).start() :]

    def adopt_lines(self, gc_id: int, inner: Event) -> None:
        """Those of a nested pause, which become part of the pause around it."""
        if inner.text:
            self.lines[gc_id] = [*self.take_lines(gc_id), *inner.text.split("\n")]
            inner.text = None

    def note_break(self) -> None:
        self.cut_ids = tuple(self.pauses)

    def finish(self) -> None:
        self.release()
        self.pauses = {}

    def forget_open_cycles(self) -> None:
        self.cycles = {}

    def pause(self, gc_id: int) -> Event:
        """The open pause of this id."""
        if (pause := self.pauses.get(gc_id)) is None:
            pause = _admit(self.pauses, gc_id, Event(kind="pause", gc_id=gc_id))
            if self.lines or gc_id in self.raw_lines:  # of a pause whose end was lost
                self.forget_lines(gc_id)
            if len(self.pauses) > _MAX_NESTED:
                self.note_unlogged_pause()
        return pause

    def abandon(self, gc_id: int) -> None:
        """Report that this pause has no summary, unless the log has none or another file may."""
        pause, lines = self.pauses.pop(gc_id, None), self.take_lines(gc_id)
        if pause and pause.name and lines and self.logs_pauses and gc_id not in self.cut_ids:
            self.reject(lines[0])
        self.note_unlogged_pause()

    def cycle(self, gc_id: int) -> Cycle:
        """The open cycle of this id."""
        return self.cycles.get(gc_id) or _admit(self.cycles, gc_id, Cycle())

    def take_cycle(self, gc_id: int) -> Cycle:
        """The cycle that ends."""
        self.last_id = max(self.last_id or 0, gc_id)
        return self.cycles.pop(gc_id, Cycle())

    def start_run(self) -> None:
        earlier = self.interrupted
        if self.last_id is not None:
            open_ids = *self.pauses, *self.cycles
            earlier = InterruptedRun(self.setup, self.logs_pauses, self.last_id, open_ids)
        super().start_run()
        self.interrupted = earlier

    def leave_header(self, line: Line) -> None:
        if (earlier := self.interrupted) and earlier.goes_on_with(line):
            self.setup, self.logs_pauses = earlier.setup, earlier.logs_pauses
            self.ready += RunMarker.RESUME, self.setup
        else:
            self.learn(**self.preamble)
        self.header, self.preamble, self.interrupted = [], {}, None


def _admit(table: dict[int, T], gc_id: int, entry: T) -> T:
    while len(table) >= MAX_OPEN:
        del table[next(iter(table))]
    table[gc_id] = entry
    return entry


Handler = Callable[[UnifiedState, Line, Found], None]
DetailHandler = Callable[[UnifiedState, int, T], None]


class LineRule(NamedTuple):
    """A message's pattern and the function that reads it."""

    words: list[str]  # the first words that its messages can have
    pattern: re.Pattern[str]
    has_id: bool  # whether its lines carry a GC id
    handler: Handler | DetailHandler[Any]
    convert: Callable[[Found], object] | None = None  # only a detail has it


class LineRules(list[LineRule]):
    """The rules of one module, in the order in which they are tried."""

    def on(self, words: str, pattern: str, *, has_id: bool = True) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(LineRule(words.split(), lazy(pattern), has_id, handler))
            return handler

        return register

    def on_detail(
        self, words: str, pattern: str, convert: Callable[[Found], T]
    ) -> Callable[[DetailHandler[T]], DetailHandler[T]]:
        """For a message that recurs to the digit, and needs only the GC id of its line.

        Its lines share what `convert` makes of it.
        """

        def register(handler: DetailHandler[T]) -> DetailHandler[T]:
            self.append(LineRule(words.split(), lazy(pattern), True, handler, convert))
            return handler

        return register


class RuleTable(dict[str, list[LineRule]]):
    """Rules by the first word of their messages."""

    def __init__(self, rules: list[LineRule], *, has_id: bool) -> None:
        for rule in rules:
            if rule.has_id == has_id:
                for word in rule.words:
                    self.setdefault(word, []).append(rule)

    def meaning(self, message: str) -> Meaning | None:
        """It depends on nothing but the message, so it may be cached."""
        message = message.lstrip(" ")
        for _, pattern, _, handler, convert in self.get(first_word(message), ()):
            if found := pattern.match(message):
                return (handler, convert(found), True) if convert else (handler, found, False)
        return None
