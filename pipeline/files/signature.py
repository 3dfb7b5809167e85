"""Figures that no other JVM has, by which a file is known again whatever it is called."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from hashlib import sha256
from itertools import takewhile

from pipeline.model.event import ALWAYS_LOGGED, Event
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader

SEARCHED_LINES = 5000
KEPT_LINES = 32
TIME = re.compile(r"\d[.,]\d{3}|\d[mn]s *]")  # a duration or a stamp
# How many of a kind tell undated twins apart. ZGC's cycles may have nothing but an uptime.
# Safepoints are a last resort, since another log of the same JVM may leave them out.
_ENOUGH = {"pause": 2, "row": 2, "cycle": 16, "safepoint": 2000}


class SignatureFinder:
    """Reads a file's first lines, and finds what identifies it.

    `first` has the figures of its first pause, or of its first jstat row with a time. With no
    dates, two JVMs may share those by chance. `signature` tells the file from all others, and may
    take more lines. `earliest` has the figures of its first event of any kind, which say the least.
    A copy would have `line` too, and also `timed_lines`, which lead up to the signature.
    """

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.first: str | None = None
        self.signature: str | None = None
        self.earliest: str | None = None
        self.line: str | None = None
        self.timed_lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._seen: dict[str, dict[str, str]] = defaultdict(dict)  # by kind and collection
        self._reader, self._lines_left = LogReader(), SEARCHED_LINES
        self.read(lines)

    @property
    def _timed_line(self) -> str | None:
        return self.timed_lines[-1] if self.timed_lines else None

    @property
    def is_searching(self) -> bool:
        return self._lines_left > 0 and not self.signature

    def read(self, lines: Iterable[str]) -> None:
        for line in filter(None, lines):
            if not self.is_searching:
                break
            self._lines_left -= 1
            if TIME.search(line):
                self.timed_lines.append(line)
            for item in *self._reader.read((line.replace("\0", ""),)), *self._reader.held:
                if self.signature:
                    break
                if isinstance(item, Event):
                    self._note_event(item)
                elif isinstance(item, Sample) and any(c.seconds for c in item.collectors):
                    counts = repr([collector.count for collector in item.collectors])
                    self._note("row", counts, repr(tuple(item.columns.values())))

    def _note_event(self, event: Event) -> None:
        date = event.start or event.end
        figures = repr((date and date.timestamp(), event.uptime_seconds, event.duration_seconds))
        if date and event.kind in ALWAYS_LOGGED:
            self._finish([figures])
        else:
            self._note(event.kind, figures, figures)

    def _note(self, kind: str, collection: str, figures: str) -> None:
        """A held event is seen again at each line, and jstat repeats a count in each idle row."""
        if collection in (seen := self._seen[kind]):
            return
        seen[collection] = figures
        self.earliest = self.earliest or f"{kind} {figures}"
        if not self.first and kind in ("pause", "row", "cycle"):
            self.first, self.line = None if kind == "cycle" else figures, self._timed_line
        if len(seen) == _ENOUGH.get(kind):
            # ZGC's pauses are too short to differ, but the phases between them are not.
            self._finish([*seen.values(), *self._seen["concurrent"].values()])

    def _finish(self, figures: list[str]) -> None:
        self.signature = sha256("".join(figures).encode()).hexdigest()
        if not self.first:
            self.first, self.line = self.signature, self._timed_line


class SignatureLines:
    """The lines by which a part of a log is found in the whole."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.whole, self._after_first = SignatureFinder(), SignatureFinder()
        self._has_first = False
        self.read(lines)

    @property
    def is_searching(self) -> bool:
        return self.whole.is_searching or self._after_first.is_searching

    @property
    def lines(self) -> set[str]:
        """Without the first line if the rest is enough, since that line may be cut."""
        finders = self._after_first, self.whole
        return next((set(found.timed_lines) for found in finders if found.signature), set())

    def read(self, lines: Iterable[str]) -> None:
        for line in takewhile(lambda _: self.is_searching, filter(None, lines)):
            self.whole.read([line])
            self._after_first.read([line] if self._has_first else [])
            self._has_first = True
