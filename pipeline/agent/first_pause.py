"""Figures that no other JVM has, by which a log is known again whatever it is called."""

from collections.abc import Iterable

from pipeline.files.same_jvm import SEARCHED_LINES, is_identifying
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader


class FirstPauseFinder:
    """Finds the figures of a log's first pause, or of its first jstat row with a time."""

    def __init__(self) -> None:
        self._reader, self._lines_left = LogReader(), SEARCHED_LINES

    @property
    def is_searching(self) -> bool:
        return self._lines_left > 0

    def find(self, lines: Iterable[str]) -> str | None:
        """It gives them only once."""
        for line in lines:
            if not self.is_searching:
                break
            self._lines_left -= 1
            for item in (*self._reader.read((line.replace("\0", ""),)), *self._reader.held):
                if is_identifying(item) and (figures := _figures(item)):
                    self._lines_left = 0
                    return repr(figures)
        return None


def _figures(item: object) -> tuple[object, ...]:
    if isinstance(item, Event):
        date = item.start or item.end
        return date and date.timestamp(), item.uptime_seconds, item.duration_seconds
    return tuple(item.columns.values()) if isinstance(item, Sample) else ()
