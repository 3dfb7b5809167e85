"""Stage 3: hands each delta to the windows, gauges, rules of peers or the fleet, or experiments.

They all share one table, since a stage has one changelog.
"""

import math
from collections.abc import Mapping, Sequence

import msgspec

from pipeline.analysis.alerts.alerts import Alert
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.experiments.trial import Trial
from pipeline.analysis.statistics.load import HORIZON_SECONDS
from pipeline.topology.deltas import Delta, LiveDelta, WindowDelta
from pipeline.topology.rollup.experiments import Experiments, StoredTrial
from pipeline.topology.rollup.fleet import FleetEpisode, FleetRules
from pipeline.topology.rollup.gauges import Gauges, LiveSeries
from pipeline.topology.rollup.lru import EntryKey
from pipeline.topology.rollup.peers import PeerRules, ReplacedRun, RestartedRun
from pipeline.topology.rollup.reports import (
    FLEET_KEY,
    PeerReport,
    ReportAssembler,
    ReportPiece,
    pieces_of,
)
from pipeline.topology.rollup.windows import OpenWindow, OpenWindows
from pipeline.topology.stage import (
    AnalysisSettings,
    Counts,
    InputRecord,
    ProcessingTime,
    StageOutput,
    pack,
)
from pipeline.topology.state_store import StateStore, encode, unversioned

# A large fleet's windows are sent less often, as sending them is much of its work.
SEND_SECONDS, LONGEST_SEND_SECONDS, WINDOWS_PER_SECOND = 3, 9, 200
WINDOWS_PER_TICK = 2000  # more would hold up all other work, and take memory in Kafka's client
OPEN_WINDOWS_PER_SECOND = 50  # the others wait their turn, or for their end
MAX_ENTRIES = 20_000

Entry = OpenWindow | LiveSeries | FleetEpisode | ReplacedRun | RestartedRun | Alert | StoredTrial

_deltas = msgspec.msgpack.Decoder(list[Delta | ReportPiece])


class RollUpStage:
    def __init__(
        self,
        stored: Mapping[bytes, bytes],
        partition: int,
        partitions: int,
        rules: AnalysisSettings,
        counts: Counts,
    ) -> None:
        self.store = StateStore[EntryKey, Entry](EntryKey, Entry, stored)
        self._counts, self._output = counts, StageOutput()
        self._partitions, self._assembler, self._sent_at = partitions, ReportAssembler(), 0.0
        self._due_windows: list[EntryKey] = []
        self._windows, self.gauges = OpenWindows(self.store), Gauges(self.store)
        self.peers = PeerRules(self.store, partition, rules.policy, counts)
        self.fleet = FleetRules(self.store, partitions, rules.policy, counts)
        self._experiments = Experiments(self.store, rules, counts)

    @property
    def settled(self) -> bool:
        return not self._windows.unsent

    @property
    def due(self) -> bool:
        """Metrics don't wait for commits, so entries are stored only when there is output."""
        return self.settled or bool(self._output.records or self._output.onward)

    def apply(self, batch: Sequence[InputRecord], clock: ProcessingTime) -> None:
        for record in batch:
            for delta in self._deltas_of(record, clock.now):
                if isinstance(delta, WindowDelta):
                    self._windows.add(delta, record.offset, clock.now)
                elif isinstance(delta, LiveDelta):
                    self.gauges.add(delta, clock.now)
                elif isinstance(delta, RunSummary):
                    self.peers.add(delta, clock.now)
                elif isinstance(delta, PeerReport):
                    self.fleet.add(delta)
                elif isinstance(delta, Trial):
                    self._experiments.add(delta, clock.now)
            # Only between records, so that no offset opens the same window twice.
            if self._excess():
                self._evict(clock.now)

    def tick(self, clock: ProcessingTime) -> None:
        if report := self.peers.tick(clock):
            pieces = pieces_of(report)
            self._output.onward += pack(((FLEET_KEY, encode(p)) for p in pieces), self._partitions)
        self._output.records += self.fleet.tick(clock)
        interval = SEND_SECONDS + len(self._windows.unsent) / WINDOWS_PER_SECOND
        if (waited := clock.now - self._sent_at) >= min(interval, LONGEST_SEND_SECONDS):
            self._sent_at = clock.now
            self._output.records += self._experiments.tick(clock)
            self._output.records += self._windows.expire(clock.now)
            self._due_windows = self._windows.due(clock.now, int(waited * OPEN_WINDOWS_PER_SECOND))
            self.gauges.tick(clock.now)
        self._output.records += self._windows.send(self._due_windows[:WINDOWS_PER_TICK])
        del self._due_windows[:WINDOWS_PER_TICK]

    def drain(self) -> StageOutput:
        output, self._output = self._output, StageOutput()
        return output

    def _deltas_of(self, record: InputRecord, now: float) -> list[Delta | PeerReport | None]:
        try:
            return [
                self._assembler.add(each) if isinstance(each, ReportPiece) else each
                for each in unversioned(record.value or b"", _deltas)
            ]
        except msgspec.DecodeError as error:
            self._counts["dead_letters", "unknown-envelope"] += 1
            self._output.reject(record, "unknown-envelope", str(error), now)
            return []

    def _excess(self) -> int:
        return max(len(self.store.entries) - MAX_ENTRIES, 0)

    def _evict(self, now: float) -> None:
        """The gauges of dead JVMs, then windows, which lose nothing by it, then live gauges."""
        self._evict_gauges(unused_since=now - HORIZON_SECONDS)
        windows = self._windows.entries.oldest(math.inf, self._excess())
        self._counts["evictions", "windows"] += len(windows)
        self._output.records += self._windows.drop(windows)
        self._evict_gauges(unused_since=math.inf)

    def _evict_gauges(self, unused_since: float) -> None:
        series = self.gauges.entries.oldest(unused_since, self._excess())
        self._counts["evictions", "series"] += len(series)
        self.gauges.drop(series)
