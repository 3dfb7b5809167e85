"""What is remembered between the lines of a classic log, and the tokens that change it."""

import re
from collections.abc import Callable, Collection
from re import Match
from typing import Literal, NamedTuple

from msgspec import Struct, field

from pipeline.model.event import Event, Usage
from pipeline.parsers.figures import LineStamp, lazy
from pipeline.parsers.format import RECORD, FormatReader
from pipeline.parsers.masking import masked_line

MAX_DEPTH = 8

Style = Literal["generational", "g1", "shenandoah"]
Space = Literal["young", "old", "metaspace"]

Found = re.Match[str]


class Bracket(Struct, omit_defaults=True):
    """An open bracket below a record: a generation, or else a phase."""

    name: str
    space: Space | None = None
    usage: Usage | None = None


class OpenRecord(Struct, omit_defaults=True):
    """A collection whose closing time has not been read."""

    event: Event
    style: Style
    text: str  # its first line, to report if it is never closed
    is_mark: bool = False  # a CMS mark states how full the heap is, not how that changed
    detailed: bool = False
    expects_scavenge: bool = False
    scavenge: Event | None = None


class ClassicState(FormatReader):
    """The stack of open brackets is `remark`, then `record`, then `brackets`, then `strangers`.

    `remark` is set only while `record` is the scavenge inside it. `strangers` counts brackets that
    are not ours, which are forgotten at the end of their line.
    """

    remark: OpenRecord | None = None
    record: OpenRecord | None = None
    brackets: list[Bracket] = field(default_factory=list)
    strangers: int = 0
    line_rejected: bool = False

    # The start of a line that a concurrent record broke off.
    fragment: str = ""
    uptime_seconds: float | None = None  # the latest, to tell a stamp from digits in front of it
    is_dated: bool = False

    heap_summary: Literal["routine", "exit"] | None = None
    rotated: bool = False
    closed_at: float | None = None  # when the latest full file was
    shenandoah_logs_starts: bool = False
    shenandoah_workers: int | None = None
    marking_began: LineStamp | None = None
    marking_paused_seconds: float = 0.0
    application_seconds: float | None = None
    trigger: str | None = None  # of Shenandoah's next cycle

    @property
    def has_stamps(self) -> bool:
        return self.is_dated or self.uptime_seconds is not None

    @property
    def in_pause(self) -> bool:
        return self.record is not None and self.record.event.kind == "pause"

    @property
    def pause_began(self) -> LineStamp:
        pause = self.record and self.record.event
        return LineStamp(pause.start, pause.uptime_seconds) if pause else LineStamp()

    @property
    def open_records(self) -> Collection[int]:
        return (RECORD,) if self.record else ()

    def mask_lines(self) -> None:
        super().mask_lines()
        for record in filter(None, (self.remark, self.record)):
            record.text = masked_line(record.text)

    def abandon(self) -> None:
        """Give up what is open: its end is lost."""
        if outermost := self.remark or self.record:
            self.reject(outermost.text)
        self.remark = self.record = None
        self.brackets = []

    def reject_once(self, found: Match[str]) -> None:
        """Report a line, however many of its tokens are at fault."""
        if not self.line_rejected:
            self.line_rejected = True
            self.reject(found.string)

    def push(self, bracket: Bracket) -> None:
        self.strangers = 0
        if len(self.brackets) < MAX_DEPTH:
            self.brackets.append(bracket)


Handler = Callable[[ClassicState, Found], None]


class Token(NamedTuple):
    """A piece of a line, with the function that reads it."""

    pattern: str
    handler: Handler
    distinctive: bool  # whether it shows that a log is of this format


class Tokens(list[Token]):
    """The tokens of one module, in the order in which they are tried.

    A pattern begins with a literal character, which lets the scanner skip all other text.
    """

    def on(self, pattern: str, *, distinctive: bool = False) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Token(pattern, handler, distinctive))
            return handler

        return register


class Scanner:
    """All tokens in one pattern. An empty group at the end of each says which one matched."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens: dict[str | None, Token] = {
            f"_{index}": token for index, token in enumerate(tokens)
        }
        self.pattern = lazy(
            "|".join(f"{token.pattern}(?P<{name}>)" for name, token in self.tokens.items())
        )
        self._distinctive = lazy("|".join(token.pattern for token in tokens if token.distinctive))

    def finds_distinctive(self, text: str) -> bool:
        """The search is quick to say no. What it finds may yet lie within another token."""
        return self._distinctive.search(text) is not None and any(
            self.tokens[found.lastgroup].distinctive for found in self.pattern.finditer(text)
        )
