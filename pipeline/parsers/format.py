"""What the readers of all formats share: their interface, and the way out for their items."""

from collections import defaultdict, deque
from collections.abc import Collection
from functools import cached_property

from msgspec import Struct, structs

from pipeline.model.event import Event
from pipeline.parsers.event_text import NOTABLE_SECONDS, capped, quoted
from pipeline.parsers.figures import LineStamp
from pipeline.parsers.items import Item, JvmSetup, RunMarker, Timing, Unparsed
from pipeline.parsers.masking import MAX_LINE_LENGTH, masked_text

PATIENCE_SECONDS = 1.0
LONG_PATIENCE_SECONDS = 15.0
MAX_QUEUED_EVENTS = 16
MAX_TIMINGS = 16

RECORD = 0  # the key of the open record's lines, in a format that has one at a time

_STOPS = frozenset({"pause", "stall", "safepoint"})


class FormatReader(Struct, dict=True, omit_defaults=True):
    """The state of one log's reader. A subclass has a tag, and defines `claims` and `read`.

    At most one event is `held`, for the lines that trail it. It `awaits` them when its sizes are
    sure to come. The next event releases it, unless `is_unsettled`: then other threads' events
    are `queued` behind it, so that events leave in the order in which they ended.

    Only its end shows whether a record is notable, so the lines of each open one are kept by a
    key. They gather in `raw_lines`, and are masked into `lines` before the state can be saved.
    """

    setup: JvmSetup = JvmSetup()
    held: Event | None = None
    awaits: bool = False
    queued: list[Event] = []
    logs_pauses: bool = False
    lines: dict[int, list[str]] = {}

    @cached_property
    def raw_lines(self) -> defaultdict[int, list[str]]:
        return defaultdict(list)

    @cached_property
    def notable_seconds(self) -> float:
        """The `LogReader` sets it."""
        return NOTABLE_SECONDS

    @cached_property
    def ready(self) -> list[Item]:
        """The output. It is taken after every call, and so is no part of the saved state."""
        return []

    @cached_property
    def timings(self) -> deque[Timing]:
        """The latest few, for a caller that takes them after each line. They are not saved."""
        return deque(maxlen=MAX_TIMINGS)

    @staticmethod
    def claims(text: str) -> bool:
        """Whether this line can only be of this format."""
        raise NotImplementedError

    @staticmethod
    def may_quote(text: str) -> bool:
        """Whether the JVM's words are amid other text here, with no stamp.

        In a log that `has_stamps`, only an application writes such a line.
        """
        return False

    def read(self, text: str) -> bool:
        """Take one line. False says that it is foreign, so another format may claim it."""
        raise NotImplementedError

    @property
    def has_stamps(self) -> bool:
        """Whether the JVM begins its records with a clock or other decorators."""
        return False

    @property
    def has_sure_header(self) -> bool:
        """Whether the header that began the run is one that no application would print."""
        return True

    @property
    def in_pause(self) -> bool:
        """Whether the last that was read of a pause is its beginning."""
        return False

    @property
    def pause_began(self) -> LineStamp:
        """Of the pause that it is in."""
        return LineStamp()

    def note_break(self) -> None:
        """The next line may not be the log's next, since files and lines can come out of order."""

    def finish(self) -> None:
        self.release()

    def forget_open_records(self) -> None:
        self.finish()
        self.ready.clear()
        self.mask_lines()

    def forget_open_cycles(self) -> None:
        """For a format that keeps a concurrent cycle until its last line."""

    def settle(self, quiet_seconds: float) -> None:
        if quiet_seconds >= (LONG_PATIENCE_SECONDS if self.awaits else PATIENCE_SECONDS):
            self.release()

    @property
    def is_unsettled(self) -> bool:
        """Whether more than CPU times is at stake. A full pause may prove to be a nested one."""
        return self.held is not None and (self.awaits or self.held.full)

    @property
    def open_records(self) -> Collection[int]:
        """The keys whose lines are still needed."""
        return ()

    def own_part(self, line: str) -> str:
        """What the JVM wrote of a line."""
        return line

    def is_notable(self, event: Event) -> bool:
        if event.full or event.failures:
            return True
        return event.duration_seconds >= self.notable_seconds and event.kind in _STOPS

    def forget_lines(self, key: int) -> None:
        self.raw_lines.pop(key, None)
        if self.lines:
            self.lines.pop(key, None)

    def take_lines(self, key: int) -> list[str]:
        raw = map(self.own_part, self.raw_lines.pop(key, ()))
        return capped([*self.lines.pop(key, ()), *map(quoted, raw)])

    def quote(self, event: Event, key: int, last_line: str) -> None:
        """The record has ended. If its event is notable, give it the record's lines."""
        if self.is_notable(event):
            self.raw_lines[key].append(last_line)
            event.text = "\n".join(self.take_lines(key))
        else:
            self.forget_lines(key)

    def quote_line(self, event: Event, line: str) -> Event:
        """For an event that has a single line."""
        if self.is_notable(event):
            event.text = quoted(self.own_part(line))
        return event

    def mask_lines(self) -> None:
        if self.raw_lines or self.lines:
            self.lines = {key: got for key in self.open_records if (got := self.take_lines(key))}
            self.raw_lines.clear()

    def put(self, event: Event) -> None:
        if event.kind != "pause" and self.is_unsettled and len(self.queued) < MAX_QUEUED_EVENTS:
            self.queued.append(event)
        else:
            self.release()
            self.ready.append(event)

    def hold(self, event: Event, *, awaits: bool = False) -> None:
        self.release()
        self.held, self.awaits = event, awaits

    def release(self) -> None:
        if self.held is not None:
            self.ready.append(self.held)
            self.drop_held()

    def drop_held(self) -> None:
        self.held, self.awaits = None, False
        if self.queued:
            self.ready.extend(self.queued)
            self.queued = []

    def reject(self, text: str) -> None:
        self.ready.append(Unparsed(masked_text(text[:MAX_LINE_LENGTH])))

    def learn(self, **facts: object) -> None:
        setup = structs.replace(self.setup, **facts)
        if setup != self.setup:
            self.setup = setup
            self.ready.append(setup)

    def learn_collector(self, collector: str | None) -> None:
        if collector and collector != self.setup.collector:
            self.learn(collector=collector)

    def note_pause(self) -> None:
        self.logs_pauses = True
        if self.setup.hides_pauses:
            self.learn(hides_pauses=False, hides_concurrent_time=False)

    def note_unlogged_pause(self) -> None:
        """Until a pause is seen, the log's flags are taken to leave collections out."""
        if not (self.logs_pauses or self.setup.hides_pauses):
            self.learn(hides_pauses=True, hides_concurrent_time=True)

    def start_run(self) -> None:
        """A JVM starts, so nothing that is known of the last one holds."""
        self.finish()
        self.ready.append(RunMarker.START)
        for field, value in structs.asdict(type(self)()).items():
            setattr(self, field, value)

    def end_run(self) -> None:
        self.release()
        self.ready.append(RunMarker.EXIT)
