"""Figures that no other JVM has, by which a log is known again whatever it is called."""

from collections.abc import Iterable

from pipeline.files.same_jvm import SEARCHED_LINES, is_identifying
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader


class FirstPauseFinder:
    """Finds the figures of a file's first pause, or of its first jstat row with a time.

    With no date, two JVMs may have the same `first` by chance. So `signature`, which must tell
    the file from all others, then waits for the next figures that differ.
    """

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.first: str | None = None
        self.signature: str | None = None
        self._reader, self._lines_left = LogReader(), SEARCHED_LINES
        self.read(lines)

    @property
    def is_searching(self) -> bool:
        return self._lines_left > 0 and not self.signature

    def read(self, lines: Iterable[str]) -> None:
        for line in lines:
            if not self.is_searching:
                break
            self._lines_left -= 1
            items = *self._reader.read((line.replace("\0", ""),)), *self._reader.held
            for item in filter(is_identifying, items):
                self._note(item)

    def _note(self, item: object) -> None:
        figures = repr(_figures(item))
        self.first = self.first or figures
        is_dated = isinstance(item, Event) and (item.start or item.end)
        if not self.signature and (is_dated or figures != self.first):
            self.signature = self.first + figures


def _figures(item: object) -> tuple[object, ...]:
    if isinstance(item, Event):
        date = item.start or item.end
        return date and date.timestamp(), item.uptime_seconds, item.duration_seconds
    return tuple(item.columns.values()) if isinstance(item, Sample) else ()
