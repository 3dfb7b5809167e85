"""Stage 3: the windows of all five scopes, and what the metrics show."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct

from pipeline.diagnosis.fleet import Vitals
from pipeline.stages.contract import Counts, Input, Moment, Output, Place, Rules, dead_letter
from pipeline.stages.deltas import COUNTED_SCOPES, Delta, LiveDelta, WindowDelta
from pipeline.stages.experiments import Experiments, KeptTrial
from pipeline.stages.fleet import Fleet, FleetEpisode
from pipeline.stages.shard import Shard
from pipeline.stages.stored import unversioned
from pipeline.stats.recent import HORIZON_SECONDS, Recent
from pipeline.stats.totals import Totals
from pipeline.stats.windows import Row, window_record

# A large fleet's windows are sent less often, as sending them is much of its work.
SEND_SECONDS, LONGEST_SEND_SECONDS, WINDOWS_PER_SECOND = 3, 9, 200
WINDOW_MEMORY_SECONDS = 300
SERIES_MEMORY_SECONDS = 3 * HORIZON_SECONDS
MAX_ENTRIES = 50_000

_deltas = msgspec.msgpack.Decoder(list[Delta])


class OpenWindow(Struct, array_like=True, tag="w"):
    part: int
    totals: Totals
    touched_at: float
    unsent: bool = True


class LiveRow(Struct, array_like=True, tag="l"):
    recent: Recent
    touched_at: float


# A row with the start and width of a window, or with zeros for its live figures.
# A fleet's episode has 0 and its code there, and a trial its period and run.
Key = tuple[Row, int, int | str]
Entry = OpenWindow | LiveRow | FleetEpisode | KeptTrial


class RollUp:
    def __init__(self, stored: Mapping[bytes, bytes], rules: Rules, counts: Counts) -> None:
        self.shard = Shard[Key, Entry](Key, Entry, stored)
        self._counts, self._output = counts, Output()
        self._unsent = {
            key: entry
            for key, entry in self.shard.entries.items()
            if isinstance(entry, OpenWindow) and entry.unsent
        }
        # Not stored: a partition's new owner counts from zero.
        self._counted: dict[Row, Totals] = {}
        self._sent_at = 0.0
        self.fleet = Fleet(self.shard, rules.thresholds, counts)
        self._experiments = Experiments(self.shard, rules, counts)

    @property
    def settled(self) -> bool:
        return not self._unsent

    @property
    def due(self) -> bool:
        """Metrics don't wait for commits, so each entry is stored once for each sending."""
        return self.settled or bool(self._output.records)

    def apply(self, batch: Sequence[Input], moment: Moment) -> None:
        for record in batch:
            try:
                deltas = unversioned(record.value or b"", _deltas)
            except msgspec.DecodeError as error:
                self._counts["dead_letters", "unknown-envelope"] += 1
                self._output.records.append(
                    dead_letter(
                        "unknown-envelope",
                        str(error),
                        record.value or b"",
                        Place.of(record),
                        moment.now,
                    )
                )
                continue
            for delta in deltas:
                self._add(delta, record.offset, moment.now)
            # Only between records, so that no offset opens the same window twice.
            self._make_room()

    def tick(self, moment: Moment) -> None:
        self._output.records += self.fleet.tick(moment)
        patience = SEND_SECONDS + len(self._unsent) / WINDOWS_PER_SECOND
        if moment.now - self._sent_at < min(patience, LONGEST_SEND_SECONDS):
            return
        self._sent_at = moment.now
        self._output.records += self._experiments.tick(moment)
        for key, window in list(self._unsent.items()):
            self._send(key, window)
            self.shard.put(key, window)
        for key in [key for key, e in self.shard.entries.items() if _has_expired(e, moment.now)]:
            self._remove(key)

    def drain(self) -> Output:
        output, self._output = self._output, Output()
        return output

    def live_rows(self) -> Iterator[tuple[Row, Recent, Totals | None]]:
        """Safe to call from the thread that serves the metrics."""
        for (row, _, _), entry in self.shard.entries.copy().items():
            if isinstance(entry, LiveRow):
                yield row, entry.recent, self._counted.get(row)

    def _add(self, delta: Delta, offset: int, now: float) -> None:
        if isinstance(delta, WindowDelta):
            self._add_to_window(delta, offset, now)
        elif isinstance(delta, LiveDelta):
            self._add_live(delta, now)
        elif isinstance(delta, Vitals):
            self.fleet.add(delta, now)
        else:
            self._experiments.add(delta, now)

    def _add_to_window(self, delta: WindowDelta, offset: int, now: float) -> None:
        key = delta.row, delta.start, delta.width
        window = self.shard.entries.get(key)
        if isinstance(window, OpenWindow):
            window.totals.merge(delta.totals)
            window.touched_at, window.unsent = now, True
        else:
            window = OpenWindow(offset, delta.totals, now)
        self._unsent[key] = window
        self.shard.put(key, window)

    def _add_live(self, delta: LiveDelta, now: float) -> None:
        key = delta.row, 0, 0
        live = self.shard.entries.get(key)
        if not isinstance(live, LiveRow):
            live = LiveRow(Recent(), now)
        live.recent.merge(delta.recent)
        live.recent.forget(now)
        live.touched_at = now
        self.shard.put(key, live)
        if delta.row.scope in COUNTED_SCOPES:
            counted = self._counted.setdefault(delta.row, delta.totals)
            if counted is not delta.totals:
                counted.merge(delta.totals)

    def _make_room(self) -> None:
        excess = len(self.shard.entries) - MAX_ENTRIES
        if excess <= 0:
            return
        # Windows go first: they lose nothing by it, whereas a gauge would start again.
        entries = [key for key in self.shard.entries if isinstance(key[2], int)]
        for key in sorted(entries, key=lambda k: k[2] == 0)[: excess + MAX_ENTRIES // 10]:
            self._counts["evictions", "windows" if key[2] else "series"] += 1
            self._remove(key)

    def _remove(self, key: Key) -> None:
        if window := self._unsent.get(key):
            self._send(key, window)
        if isinstance(self.shard.entries[key], LiveRow):
            self._counted.pop(key[0], None)
        self.shard.delete(key)

    def _send(self, key: Key, window: OpenWindow) -> None:
        row, start, width = key
        self._output.records.append(
            window_record(row, start, int(width), window.part, window.totals)
        )
        window.unsent = False
        del self._unsent[key]


def _has_expired(entry: Entry, now: float) -> bool:
    if isinstance(entry, OpenWindow):
        return now - entry.touched_at > WINDOW_MEMORY_SECONDS
    return isinstance(entry, LiveRow) and now - entry.touched_at > SERIES_MEMORY_SECONDS
