"""What a sink's records come to: the last of each key, and a window's parts as one."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from pipeline.records.base import Labelled
from pipeline.records.finding import Finding
from pipeline.records.jvm import Jvm
from pipeline.records.window import Window
from pipeline.sinks.kinds import key_of
from pipeline.stats.windows import Row, merge_windows

WindowKey = tuple[datetime, datetime, Row]


class Latest:
    def __init__(self) -> None:
        self._parts: dict[WindowKey, dict[int, Window]] = {}

    def take(self, records: Iterable[Labelled]) -> Iterator[Labelled]:
        """Unkeyed records as they come, then the new value of each key among the others."""
        keyed: dict[bytes | None, Labelled] = {}
        windows: dict[WindowKey, None] = {}
        for record in records:
            if isinstance(record, Window):
                key = record.start, record.end, Row(record.scope, record.source, record.names)
                self._parts.setdefault(key, {})[record.part] = record
                windows[key] = None
            elif isinstance(record, Jvm | Finding):
                keyed[key_of(record)] = record
            else:
                yield record
        yield from keyed.values()
        for key in sorted(windows, key=lambda key: (key[0], key[2].scope, str(key[2].names))):
            yield merge_windows(self._parts[key].values())
