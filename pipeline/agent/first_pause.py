"""Figures that no other JVM has, by which a log is known again whatever it is called."""

from collections.abc import Iterable

from pipeline.files.same_jvm import SEARCHED_LINES, is_identifying
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader


class FirstPauseFinder:
    """Finds the figures of a file's first pause, or of its first jstat row with a time.

    With no date, two JVMs may have the same `first` by chance. So `signature`, which must tell
    the file from all others, then goes on up to the next collection. It takes in the concurrent
    phases between the two, since ZGC's pauses are too short to differ.
    """

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.first: str | None = None
        self.signature: str | None = None
        self._first_collection: object = None
        self._phases: set[str] = set()  # a held event is seen again at each line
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
            for item in *self._reader.read((line.replace("\0", ""),)), *self._reader.held:
                if isinstance(item, Event | Sample) and not self.signature:
                    self._note(item)

    def _note(self, item: Event | Sample) -> None:
        if is_identifying(item):
            if self.first is None:
                self.first, self._first_collection = _figures(item), _collection(item)
            is_dated = isinstance(item, Event) and (item.start or item.end)
            if is_dated or _collection(item) != self._first_collection:
                self.signature = "".join([self.first, *sorted(self._phases), _figures(item)])
        elif self.first and isinstance(item, Event) and item.kind == "concurrent":
            self._phases.add(_figures(item))


def _figures(item: Event | Sample) -> str:
    if isinstance(item, Sample):
        return repr(tuple(item.columns.values()))
    date = item.start or item.end
    return repr((date and date.timestamp(), item.uptime_seconds, item.duration_seconds))


def _collection(item: Event | Sample) -> object:
    """Rows of jstat tell of the same collection until a count grows."""
    if isinstance(item, Sample):
        return [collector.count for collector in item.collectors]
    return _figures(item)
