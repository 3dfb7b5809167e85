"""Gives each event and timing the number of its line, which the script prints."""

from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator

from msgspec import field

from pipeline.files.reading import LogSet
from pipeline.ingest.result import TimedEvent
from pipeline.model.event import Event
from pipeline.parsers.items import Item, Timing
from pipeline.parsers.reader import LogReader

MAX_WAITING_TIMINGS = 10_000


class LineIndex:
    """Events and timings in the order of their lines, until they are taken."""

    def __init__(self) -> None:
        self.line = 0
        self._entries: OrderedDict[int, tuple[int, Event | Timing]] = OrderedDict()

    def enter(self, entry: Event | Timing) -> None:
        """An event that is held for its details keeps the line on which it was first entered."""
        self._entries.setdefault(id(entry), (self.line, entry))

    def line_of(self, event: Event) -> int:
        return self._entries.get(id(event), (self.line, event))[0]

    def take_through(self, event: Event) -> Iterator[tuple[int, Timing]]:
        """The timings before this event. Events before it were dropped on their way."""
        while id(event) in self._entries:
            yield from self._take_first()

    def take_leading(self) -> Iterator[tuple[int, Timing]]:
        """The timings that no event comes before."""
        while self._entries and isinstance(next(iter(self._entries.values()))[1], Timing):
            yield from self._take_first()

    def take_all(self) -> Iterator[tuple[int, Timing]]:
        while self._entries:
            yield from self._take_first()

    def _take_first(self) -> Iterator[tuple[int, Timing]]:
        _, (line, entry) = self._entries.popitem(last=False)
        if isinstance(entry, Timing):
            yield line, entry


class NumberingReader(LogReader):
    """It goes line by line, which is slower, and it can't be saved."""

    index: LineIndex = field(default_factory=LineIndex)

    def read(self, lines: Iterable[str]) -> list[Item]:
        items: list[Item] = []
        for line in lines:
            self.index.line += 1
            new = super().read((line,))
            self._enter(new)
            items += new
        return items

    def _enter(self, items: list[Item]) -> None:
        enter, current = self.index.enter, self.current
        if current is None:
            return
        while current.timings:
            enter(current.timings.popleft())
        for item in (*items, current.held, *current.queued):
            if isinstance(item, Event):
                enter(item)


class NumberedEvents:
    """A timing waits for the event after it. If that is a repeat, the timing is left out too.

    That also drops the timings at the end of the earlier file, which the later one then gives.
    """

    def __init__(self, logs: LogSet) -> None:
        """The logs must be unread."""
        self._index = LineIndex()
        self._repeats: deque[Event] = deque()
        self._waiting: deque[tuple[int, Timing]] = deque()
        logs.new_reader = lambda: NumberingReader(index=self._index)
        logs.on_repeat = self._repeats.append

    def by_line(
        self, batches: Iterable[list[TimedEvent]]
    ) -> Iterator[tuple[int, TimedEvent | Timing]]:
        """What was read from the logs, with the timings put back in their places."""
        index = self._index
        for batch in batches:
            for timed in batch:
                line = index.line_of(timed.event)
                self._drop_repeats(until=line)
                yield from self._release(keep=0)
                yield from index.take_through(timed.event)
                yield line, timed
            self._drop_repeats(until=index.line)
            self._waiting += index.take_leading()
            yield from self._release(keep=MAX_WAITING_TIMINGS)
        yield from self._release(keep=0)
        yield from index.take_all()

    def _drop_repeats(self, until: int) -> None:
        while self._repeats and self._index.line_of(self._repeats[0]) <= until:
            self._waiting += self._index.take_through(self._repeats.popleft())
            self._waiting.clear()

    def _release(self, keep: int) -> Iterator[tuple[int, Timing]]:
        while len(self._waiting) > keep:
            yield self._waiting.popleft()
