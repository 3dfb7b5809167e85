"""A tag of the log, and what is remembered between two."""

from collections.abc import Collection
from datetime import datetime, timedelta

from msgspec import field

from pipeline.model.event import Event, Usage
from pipeline.parsers.figures import (
    BYTES,
    NUMBER,
    ImplausibleError,
    LineStamp,
    c_date,
    iso_date,
    lazy,
    number,
    seconds,
    size,
)
from pipeline.parsers.format import RECORD, FormatReader
from pipeline.parsers.openj9.summer_time import IntervalRecord, RunningClock

_ATTRIBUTE = lazy(r'([\w:-]++)="([^"]*+)"')
_BYTES, _HEX, _NUMBER = lazy(BYTES), lazy(r"0x0{0,16}[0-9a-fA-F]{1,13}"), lazy(NUMBER)

# Bytes in use, and capacity.
Level = tuple[int, int]

EXCLUSIVE = "exclusive"  # the series of all pauses, in all but the legacy form
_MOST_IDS = 100  # that one pause takes

_NAMES = {
    "scavenge": "Young",
    "scavenger": "Young",
    "partial gc": "Young",
    "global": "Full",
    "global garbage collect": "Full",
    "global mark phase": "Global Mark",
}


class Tag(dict[str, str]):
    """A tag's attributes. A figure that it must have, and lacks, makes its line a damaged one."""

    def __init__(self, name: str, attributes: str, line: str) -> None:
        super().__init__(_ATTRIBUTE.findall(attributes))
        self.name, self.line = name, line

    def local_date(self) -> datetime | None:
        text = self.get("timestamp", "")
        return iso_date(text) if text[:1].isdigit() else c_date(text)

    def size(self, name: str) -> int:
        text = self.get(name, "")
        if _HEX.fullmatch(text):
            text = str(int(text, 16))
        if not _BYTES.fullmatch(text):
            raise ImplausibleError(text)
        return size(f"{text}B")

    def seconds(self, name: str) -> float:
        """Of an attribute in milliseconds."""
        if not _NUMBER.fullmatch(text := self.get(name, "")):
            raise ImplausibleError(text)
        return seconds(text, 1000)


class J9State(FormatReader):
    pause: Event | None = None
    before: dict[str, Level] = field(default_factory=dict)  # by J9's name of the space
    after: dict[str, Level] = field(default_factory=dict)
    collected: bool = False  # levels are those after the collection
    concurrent_since: datetime | None = None
    clock: RunningClock = field(default_factory=RunningClock)
    series: str = ""  # of the pause under way

    @property
    def in_pause(self) -> bool:
        return self.pause is not None

    @property
    def pause_began(self) -> LineStamp:
        return LineStamp(self.pause.start if self.pause else None)

    @property
    def open_records(self) -> Collection[int]:
        return (RECORD,) if self.pause else ()

    def begin_pause(self) -> Event:
        self.forget_lines(RECORD)
        self.pause = Event(kind="pause", name="Exclusive Access")
        self.before, self.after, self.collected = {}, {}, False
        return self.pause

    def date(self, tag: Tag) -> datetime | None:
        return self.clock.shifted(tag.local_date())

    def follow_clock(self, series: str, tag: Tag, id_step: int) -> None:
        self.series = series
        date, digits, millis = tag.local_date(), tag.get("id", ""), tag.get("intervalms", "")
        if not (date and _BYTES.fullmatch(digits) and _NUMBER.fullmatch(millis)):
            return
        record = IntervalRecord(series, int(digits), date.timestamp())
        interval = number(millis) / 1000
        step = self.clock.see(record, interval, id_step)
        if step and (since := self.concurrent_since):
            # The cycle began after the change, if shifting it puts it within the interval.
            moved = since + timedelta(seconds=step)
            elapsed = LineStamp(self.date(tag)).since(LineStamp(moved))
            if elapsed is not None and elapsed <= interval + 1:
                self.concurrent_since = moved

    def follow_pause(self, end: Tag, duration_seconds: float) -> None:
        """The clock can also be changed within a pause."""
        date, digits = end.local_date(), end.get("id", "")
        if date and _BYTES.fullmatch(digits):
            began = IntervalRecord(EXCLUSIVE, int(digits), date.timestamp() - duration_seconds)
            self.clock.see(began, 0.0, id_step=_MOST_IDS if self.series == EXCLUSIVE else 0)

    def current(self) -> Event:
        """The pause under way, also if its first line was lost."""
        return self.pause or self.begin_pause()

    def note_collection(self, kind: str) -> None:
        pause = self.current()
        if not pause.full:  # a scavenge that fails goes on into a global collection
            pause.name = _NAMES.get(kind, pause.name)
            pause.full = pause.name == "Full"

    def note_level(self, space: str, free: int, total: int) -> None:
        level = max(total - free, 0), total
        if self.collected:
            self.after[space] = level
        else:
            self.before.setdefault(space, level)

    def usage(self, space: str) -> Usage | None:
        before, after = self.before.get(space), self.after.get(space)
        if before is None and after is None:
            return None
        return Usage(before and before[0], after and after[0], after and after[1])

    def end_pause(self, pause: Event, line: str) -> None:
        self.learn(collector=self.setup.collector or "J9", dates_lack_zone=True)
        self.pause, self.series = None, ""
        self.quote(pause, RECORD, line)
        self.put(pause)

    def end_concurrent(self, now: datetime | None) -> None:
        since, self.concurrent_since = self.concurrent_since, None
        elapsed = LineStamp(now).since(LineStamp(since))
        if elapsed is not None:
            self.learn(collector=self.setup.collector or "J9", dates_lack_zone=True)
            self.put(
                Event(kind="cycle", name="Concurrent Cycle", start=since, duration_seconds=elapsed)
            )
