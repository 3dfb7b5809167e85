"""Lines of a GC log in, items out, whatever the format."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import get_args

from msgspec import Struct, field
from msgspec.structs import replace

from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.early_failures import WHOLE_ROW, EarlyFailures, failures_in, log_places
from pipeline.parsers.event_text import NOTABLE_SECONDS
from pipeline.parsers.evm import EvmReader
from pipeline.parsers.exports import Export, TableExport, export_shown_by
from pipeline.parsers.failures import FailureLine, read_failure, suspect_lines
from pipeline.parsers.format import LONG_PATIENCE_SECONDS
from pipeline.parsers.hotspot_classic.reader import ClassicReader
from pipeline.parsers.hotspot_unified.reader import UnifiedReader
from pipeline.parsers.items import Item, JvmSetup, RunMarker, Unparsed
from pipeline.parsers.jfr.lines import JfrReader
from pipeline.parsers.jrockit import JRockitReader
from pipeline.parsers.jstat import JstatReader
from pipeline.parsers.openj9.reader import J9Reader
from pipeline.parsers.prefix import Prefix
from pipeline.parsers.wrappers import Unwrapper, are_bare

# The registry. Formats are offered a line in this order.
AnyFormat = (
    UnifiedReader | ClassicReader | J9Reader | JRockitReader | EvmReader | JstatReader | JfrReader
)

_FORMATS: tuple[type[AnyFormat], ...] = get_args(AnyFormat)


class LogReader(Struct, omit_defaults=True):
    """Reads one log from any line on. msgspec can save and load it between any two calls.

    A line that only looks like another format's must not cost the `current` one its state. So a
    `rival` reads such lines on the side, until it proves itself or the current format goes on.
    """

    current: AnyFormat | None = None
    rival: AnyFormat | None = None
    rival_began_run: bool = False
    unwrapper: Unwrapper = field(default_factory=Unwrapper)
    last_failure: Event | None = None
    notable_seconds: float = NOTABLE_SECONDS  # a stop or stall this long keeps its log lines
    prefix: Prefix = field(default_factory=Prefix)
    export: Export | None = None
    early: EarlyFailures | None = None  # until the first GC line

    @property
    def recognised(self) -> bool:
        """Whether any GC output has been seen, or a failure of the JVM."""
        return self.current is not None or self.last_failure is not None or self.holding

    @property
    def holding(self) -> bool:
        """Whether `settle` has something to release."""
        if self.current is None:
            return bool(self.early and self.early.own_places)
        return self.current.held is not None

    @property
    def held(self) -> list[Event]:
        """The events that have ended, and wait for details or for one that does."""
        current = self.current
        return [current.held, *current.queued] if current and current.held else []

    @property
    def in_pause(self) -> bool:
        return self.current is not None and self.current.in_pause

    def fork(self) -> "LogReader":
        """A reader that knows what this one has learnt of the JVM, and has no record open."""
        if current := deepcopy(self.current):
            current.forget_open_records()
        prefix, export = replace(self.prefix, waiting=[]), deepcopy(self.export)
        return LogReader(
            current, notable_seconds=self.notable_seconds, prefix=prefix, export=export
        )

    def skip_ahead(self) -> None:
        """The next line is far ahead in the log, where all that is open now has long ended."""
        if self.current:
            self.current.forget_open_records()
            self.current.forget_open_cycles()

    def read(self, lines: Sequence[str]) -> list[Item]:
        """Read lines without their line ends. How they are batched never changes the result."""
        items = self._read_wrapped(lines) if self.current else self._read_first(lines)
        self._mask_lines()
        return items

    def settle(self, quiet_seconds: float) -> list[Item]:
        """Stop waiting for an event's trailing details, if the log has been quiet long enough."""
        if self.current is None:
            return self._stop_waiting() if quiet_seconds >= LONG_PATIENCE_SECONDS else []
        self.current.settle(quiet_seconds)
        self._mask_lines()
        return _take(self.current)

    def note_break(self) -> None:
        if self.current is not None:
            self.current.note_break()

    def finish(self) -> list[Item]:
        """The input has ended: release what is held."""
        items = self._stop_waiting() + self._read(self.unwrapper.finish()) + self._dismiss_rival()
        if self.current is not None:
            self.current.finish()
        self._mask_lines()
        return items + _take(self.current)

    def _mask_lines(self) -> None:
        for reader in filter(None, (self.current, self.rival)):
            reader.mask_lines()

    def _read_first(self, lines: Sequence[str]) -> list[Item]:
        """Any line up to the first GC line may show that this is an export."""
        items: list[Item] = []
        suspects = suspect_lines(lines)
        for at, line in enumerate(lines):
            if self.current:
                return items + self._read_wrapped(lines[at:])
            if not self._in_cell:
                self.export = export_shown_by(line, _is_gc_output) or self.export
            new = self._read_suspect(line) if line in suspects else self._read_wrapped([line])
            if self.early and self.current:
                items += self._end_early(self.early)
            items += new
        return items

    @property
    def _in_cell(self) -> bool:
        return isinstance(self.export, TableExport) and self.export.in_cell

    def _read_suspect(self, row: str) -> list[Item]:
        """A failure that the row does not give now waits for the log's form."""
        if not (failures := failures_in(row, self.prefix)):
            return self._read_wrapped([row])
        early = self.early or EarlyFailures()
        may_skip = early.has_room and not (self._in_cell or self.unwrapper.unfinished)
        is_skipped = may_skip and failures[0].is_cut_short and not _is_gc_output(row)
        items = [] if is_skipped else self._read_wrapped([row])
        if not (self.current or any(isinstance(item, Event) for item in items)):
            early.add(failures)
            self.early = early
        return items

    def _take_early(self, header_lines: int | None = None) -> list[Item]:
        """The failures that waited where the log, as it is known by now, has the JVM's words."""
        places = log_places(self.export, self.prefix)
        return self._unrepeated(self.early.take(places, header_lines)) if self.early else []

    def _end_early(self, early: EarlyFailures) -> list[Item]:
        """The first GC line has been read. A plain log has given its failures at once."""
        items, self.early = self._take_early(), None
        is_plain = log_places(self.export, self.prefix) == [WHOLE_ROW]
        return items if is_plain else [*items, *early.take_unread()]

    def _stop_waiting(self) -> list[Item]:
        """No GC line has come, so a failure counts if it begins any cell or field."""
        if not (self.early and self.recognised):
            return []
        events = self.early.take(self.early.own_places)
        return [*self._unrepeated(events), *self.early.take_unread()]

    def _read_wrapped(self, lines: Sequence[str]) -> list[Item]:
        if self.export:
            lines = list(self.export.messages(lines, _is_gc_output))
        return self._read(lines if are_bare(lines) else list(self.unwrapper.unwrap(lines)))

    def _read(self, lines: Sequence[str]) -> list[Item]:
        items: list[Item] = []
        for reader in filter(None, (self.current, self.rival)):
            reader.notable_seconds = self.notable_seconds
        start = 0
        if suspects := suspect_lines(lines):
            for at, line in enumerate(lines):
                if line in suspects:
                    items += self._read_gc_output(lines[start:at])  # they may show its prefix
                    start = at
                    if failure := read_failure(own := self.prefix.strip_from_failure(line)):
                        items += self._fail(failure, line.removesuffix(own))
                        start += 1
        return items + self._read_gc_output(lines[start:] if start else lines)

    def _fail(self, failure: FailureLine, prefix: str) -> list[Item]:
        # GC output with no prefix would show that the log has none.
        items = self._read_gc_output([prefix + failure.gc_output]) if failure.gc_output else []
        items = self._take_early() + items + self._release()
        return items + self._unrepeated([failure.quoted_event])

    def _release(self) -> list[Item]:
        if self.current is not None:
            self.current.release()
        return _take(self.current)

    def _unrepeated(self, failures: list[Event]) -> list[Item]:
        """Many threads can fail in one millisecond, and their events would pass for copies."""
        items: list[Item] = []
        for failure in failures:
            event = replace(failure, text=None)
            is_stamped = event.start is not None or event.uptime_seconds is not None
            if not (is_stamped and event == self.last_failure):
                self.last_failure = event
                items.append(failure)
        return items

    def _read_gc_output(self, lines: Sequence[str]) -> list[Item]:
        items: list[Item] = []
        rest = iter(lines)
        for line in chain(self._unprefixed(rest, items), rest) if self._may_have_prefix() else rest:
            if (current := self.current) is None:
                self.current = self._claimant(line)
                if self.current and not self.prefix.shape:
                    self.prefix.note_first_record(line, isinstance(self.current, UnifiedReader))
            elif not current.read(line):
                items += self._offer(current, line)
            elif self.rival is not None:
                items += _take(current) + self._dismiss_rival()
        return items + _take(self.current)

    def _may_have_prefix(self) -> bool:
        """A log that is being read, and has shown none, is spared the search."""
        return self.current is None or self.prefix.shape is not None

    def _unprefixed(self, lines: Iterator[str], items: list[Item]) -> Iterator[str]:
        """It takes lines only for as long as they may have a prefix.

        Failures that waited for the prefix go into `items`, in their place among a header's lines.
        """
        prefix = self.prefix
        for line in lines:
            if (own := prefix.strip(line)) is not None:
                yield own
            elif learnt := prefix.learn(line):
                for header_lines, text in enumerate(learnt):
                    if failures := self._take_early(header_lines):
                        items += self._release() + failures
                    yield text
            else:
                if self.current is not None and self.current.claims(line):
                    prefix.shape = None  # it was a stray beginning of one line
                yield line
            if not self._may_have_prefix():
                prefix.waiting = []
                return

    def _claimant(self, line: str) -> AnyFormat | None:
        """A reader of a further format that claims this line, and has read it."""
        in_use = type(self.current), type(self.rival)
        for candidate in _FORMATS:
            if candidate not in in_use and candidate.claims(line):
                if self.current and self.current.has_stamps and candidate.may_quote(line):
                    self.current.reject(line)
                    return None
                claimant = candidate()
                claimant.notable_seconds = self.notable_seconds
                claimant.read(line)
                return claimant
        return None

    def _offer(self, current: AnyFormat, line: str) -> list[Item]:
        """Let the other formats try a line that is foreign to the current one."""
        items: list[Item] = []
        if not (self.rival and self.rival.read(line)) and (claimant := self._claimant(line)):
            items = _take(current) + self._dismiss_rival()
            self.rival = claimant
        return items + self._judge(current, self.rival) if self.rival else items

    def _judge(self, current: AnyFormat, rival: AnyFormat) -> list[Item]:
        """A rival takes over with a whole event, or with a header that is surely one."""
        output = _take(rival)
        self.rival_began_run |= RunMarker.START in output
        has_event = rival.held or any(isinstance(item, Event | Sample) for item in output)
        if not (has_event or (self.rival_began_run and rival.has_sure_header)):
            return _take(current) + _unparsed(output)
        current.release()
        items = _take(current)
        if self.rival_began_run:
            current.finish()
            items += [*_take(current), RunMarker.START]
        if rival.setup != JvmSetup():
            items.append(rival.setup)
        # One event can be a stray too. The two change places, so that an open record can go on.
        self.current, self.rival = rival, None if self.rival_began_run else current
        self.rival_began_run = False
        return items + [item for item in output if not isinstance(item, JvmSetup | RunMarker)]

    def _dismiss_rival(self) -> list[Item]:
        rival, self.rival, self.rival_began_run = self.rival, None, False
        if rival is not None:
            rival.finish()
        return _unparsed(_take(rival))


def _is_gc_output(line: str) -> bool:
    return any(candidate.claims(line) for candidate in _FORMATS)


def _take(reader: AnyFormat | None) -> list[Item]:
    if reader is None:
        return []
    items = reader.ready.copy()
    reader.ready.clear()
    return items


def _unparsed(items: list[Item]) -> list[Item]:
    return [item for item in items if isinstance(item, Unparsed)]
