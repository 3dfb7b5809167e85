"""One pass over a log, which gives an export and gathers what the chart needs.

CSV, CSV_TS, PLAIN and SIMPLE have a row for each event, and are written here.
"""

from collections.abc import Callable, Iterable, Iterator

from pipeline.dropins.gcviewer.chart_data import ChartData
from pipeline.dropins.gcviewer.model import KB, SummaryModel, ViewerEvent, viewer_event
from pipeline.dropins.gcviewer.summary import spreadsheet_safe, summary
from pipeline.dropins.replay import Replay
from pipeline.files.reading import LogSet
from pipeline.model.event import Event, Usage

_COLUMNS = "Used(K),Total(K),Pause(sec),GC-Type"
_NAMES = {"Young": "GC", "Full": "Full GC"}


class GcViewerExport:
    def __init__(self, logs: LogSet, log_name: str, charted: bool) -> None:
        self.log_name, self.model, self.chart_data = log_name, SummaryModel(), ChartData()
        self.replay, self._charted = Replay(logs), charted

    def lines(self, kind: str) -> Iterator[str]:
        clock = self.replay.clock
        entries = (viewer_event(timed, clock) for batch in self.replay.batches() for timed in batch)
        if kind in LISTINGS:
            yield from LISTINGS[kind](map(self._gather, entries) if self._charted else entries)
        else:
            for entry in entries:
                self._gather(entry)
            self.model.hides_pauses = self.replay.hides_pauses
            self.model.missing_seconds = self.replay.clock.missing_seconds
            yield from summary(self.model, self.log_name)

    def _gather(self, entry: ViewerEvent) -> ViewerEvent:
        self.model.add(entry)
        if self._charted:
            self.chart_data.add(entry)
        return entry


def csv(entries: Iterable[ViewerEvent]) -> Iterator[str]:
    """Two rows for a collection, so that a line through them is the heap's sawtooth."""
    yield f"Timestamp(sec/#),{_COLUMNS}"
    for number, entry in enumerate(entry for entry in entries if entry.is_collection):
        began = ended = float(number)
        if entry.stamp is not None:
            began, ended = entry.stamp - entry.event.duration_seconds, entry.stamp
        yield _row_before(_seconds(began), entry)
        heap = entry.heap
        yield f"{_seconds(ended)},{_k(heap.after_bytes)},{_k(heap.capacity_bytes)},0,NONE"


def csv_ts(entries: Iterable[ViewerEvent]) -> Iterator[str]:
    yield f"Timestamp(unix/#),{_COLUMNS}"
    for number, entry in enumerate(entry for entry in entries if entry.is_collection):
        date = entry.date
        yield _row_before(str(int(date.timestamp())) if date else _time(entry, number), entry)


def plain(entries: Iterable[ViewerEvent]) -> Iterator[str]:
    for entry in entries:
        event = entry.event
        spaces = {"Young": event.young, "Tenured": entry.tenured, "Perm": event.metaspace}
        parts = [f"[{name}: {text}]" for name, usage in spaces.items() if (text := _change(usage))]
        body = " ".join(filter(None, (_type(event), *parts, _change(entry.heap))))
        stamp = "" if entry.stamp is None else f"{entry.stamp:.3f}: "
        yield f"{stamp}[{body}, {event.duration_seconds:.7f} secs]"


def simple(entries: Iterable[ViewerEvent]) -> Iterator[str]:
    for number, entry in enumerate(entry for entry in entries if entry.is_pause):
        one_word = spreadsheet_safe(entry.event.name.replace(" ", "")) + "GC"
        yield f"{one_word} {_time(entry, number)} {_seconds(entry.event.duration_seconds)}"


LISTINGS: dict[str, Callable[[Iterable[ViewerEvent]], Iterator[str]]] = {
    "CSV": csv,
    "CSV_TS": csv_ts,
    "PLAIN": plain,
    "SIMPLE": simple,
}


def _row_before(time: str, entry: ViewerEvent) -> str:
    pause = _seconds(entry.event.duration_seconds if entry.is_pause else 0)
    kind = _type(entry.event)
    if "," in kind or '"' in kind:
        kind = '"' + kind.replace('"', '""') + '"'
    return f"{time},{_k(entry.heap.before_bytes)},{_k(entry.heap.capacity_bytes)},{pause},{kind}"


def _type(event: Event) -> str:
    if event.kind == "safepoint":
        return spreadsheet_safe(f"Safepoint ({event.name})" if event.name else "Safepoint")
    name = _NAMES.get(event.name, event.name)
    return spreadsheet_safe(f"{name} ({event.cause})" if event.cause else name)


def _time(entry: ViewerEvent, number: int) -> str:
    return str(number) if entry.stamp is None else _seconds(entry.stamp)


def _seconds(value: float) -> str:
    return f"{value:z.7f}".rstrip("0").removesuffix(".")


def _k(size: int | None) -> str:
    return "" if size is None else str(size // KB)


def _change(usage: Usage | None) -> str:
    if usage is None or usage.after_bytes is None:
        return ""
    before = "" if usage.before_bytes is None else f"{_k(usage.before_bytes)}K->"
    capacity = "" if usage.capacity_bytes is None else f"({_k(usage.capacity_bytes)}K)"
    return f"{before}{_k(usage.after_bytes)}K{capacity}"
