"""Stage 2: orders each log stream's lines, parses them, and sums their events for the roll-up."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import msgspec

from pipeline.analysis.diagnosis.episodes import Episode
from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.ingest.live import place_earlier
from pipeline.ingest.result import ParseResult
from pipeline.ingest.run_index import RunIndex
from pipeline.parsers.event_text import NOTABLE_SECONDS
from pipeline.topology.parse.emitter import Emitter
from pipeline.topology.parse.liveness import (
    CHECK_SECONDS,
    LEAST_HEARD_SECONDS,
    Liveness,
    live_episodes,
    liveness_of,
)
from pipeline.topology.parse.log_assembler import GAP_SECONDS, LogAssembler
from pipeline.topology.parse.log_stream import LogStream
from pipeline.topology.parse.migration import upgraded_chunks
from pipeline.topology.parse.preaggregator import EMPTY_WINDOWS_PER_SECOND, PreAggregator
from pipeline.topology.parse.profile_assembler import ProfileAssembler
from pipeline.topology.parse.stream_table import StreamTable
from pipeline.topology.parse.throttle import ByStream, Throttle
from pipeline.topology.route import Chunk
from pipeline.topology.stage import (
    AnalysisSettings,
    Counts,
    InputRecord,
    KafkaPosition,
    ProcessingTime,
    StageOutput,
)
from pipeline.topology.state_store import unversioned

MAX_STREAMS = 5000  # in use; past it, some are retired
MAX_DEAD_STREAMS = 500  # of those, so that neither pod churn nor invented names fill the table
STREAM_WAITING_BYTES = 400_000
SHARED_WAITING_BYTES = 20_000_000
QUOTED_GAP_SECONDS = 0.2  # between pauses; to keep the lines of more would cost too much
SWEEP_SECONDS = 2
# After a lag, a full table's timers are all due, and the output of them all would take much memory.
TIMERS_PER_TICK = 500
# A full partition's checkpoints are further apart, so that each delta of an app sums more JVMs.
STREAMS_PER_SECOND, LONGEST_CHECKPOINT_SECONDS = 1500, 1.4

log = logging.getLogger(__name__)
_chunks = msgspec.msgpack.Decoder(list[Chunk])


@dataclass(slots=True)
class LogBatch:
    """One stream's share of the work in hand."""

    name: str
    stream: LogStream
    clock: ProcessingTime
    chunks: Sequence[Chunk] = ()
    results: list[ParseResult] = field(default_factory=list)


class ParseStage:
    def __init__(
        self,
        stored: Mapping[bytes, bytes],
        partitions: int,
        window_seconds: int,
        rules: AnalysisSettings,
        counts: Counts,
    ) -> None:
        self.store = StreamTable(stored)
        self._counts, self._preaggregator = counts, PreAggregator(window_seconds)
        self._emitter = Emitter(self._preaggregator, partitions, rules, counts)
        # The streams that wait for a timer. The first is the one that was looked at longest ago.
        self._holding = {name: None for name, s in self.store.entries.items() if s.holding}
        self._throttle = Throttle(self.store, counts)
        self._swept_at = self._checked_at = self._ticked_at = self._drained_at = 0.0
        self._policy = rules.policy

    @property
    def settled(self) -> bool:
        return not self._holding and not self.deferred_streams

    @property
    def due(self) -> bool:
        interval = min(len(self.store.entries) / STREAMS_PER_SECOND, LONGEST_CHECKPOINT_SECONDS)
        return not 0 <= self._ticked_at - self._drained_at < interval

    @property
    def deferred_from(self) -> int | None:
        """The offset that `catch_up` needs next."""
        return min((unread.first for unread in self._throttle.deferrals.values()), default=None)

    @property
    def deferred_streams(self) -> int:
        return len(self._throttle.deferrals)

    def apply(self, batch: Sequence[InputRecord], clock: ProcessingTime) -> None:
        due: ByStream = defaultdict(list)
        for record in batch:
            try:
                unpacked = _unpack(record)
            except msgspec.DecodeError as error:
                position, value = KafkaPosition.of(record), record.value or b""
                self._emitter.reject("unknown-envelope", str(error), value, position, clock)
                continue
            for name, chunks in self._throttle.admit(unpacked, record.offset, clock.now):
                due[name] += chunks
        self._read(due, clock)

    def catch_up(self, batch: Sequence[InputRecord], now: float) -> None:
        """Read the deferred streams' chunks in records that follow on from `deferred_from`."""
        due: ByStream = defaultdict(list)
        for record in batch:
            with suppress(msgspec.DecodeError):  # it went to the dead letters the first time
                for name, chunks in self._throttle.unread(_unpack(record), record.offset, now):
                    due[name] += chunks
        self._read(due, ProcessingTime(now))
        self._throttle.read_through(batch[-1].offset)

    def forget_offsets(self) -> None:
        """The chunks' topic is a new one. What was deferred comes again, at other offsets."""
        self._throttle.forget_offsets()

    def tick(self, clock: ProcessingTime) -> None:
        self._ticked_at = clock.now
        if clock.steady_since is not None:
            self._holding = {name: None for name in self._holding if name in self.store.entries}
            holding = list(islice(self._up_to_date(self._holding, clock), TIMERS_PER_TICK))
            self._run(holding, self._advance, self._diagnose, self._publish)
        if clock.now - self._swept_at >= SWEEP_SECONDS:
            self._swept_at = clock.now
            self._evict_strays(clock)
            if clock.steady_since is not None:
                self._sweep(clock)
        if clock.now - self._checked_at >= CHECK_SECONDS:
            self._checked_at = clock.now
            # A deferred stream's silence may be ours, but its findings must still alert.
            stopped, is_behind = ProcessingTime(clock.now), self._throttle.is_behind
            streams = self.store.entries.items()
            checks = [LogBatch(name, s, stopped if is_behind(s) else clock) for name, s in streams]
            self._run(checks, self._check_liveness)

    def drain(self) -> StageOutput:
        self._drained_at = self._ticked_at
        return self._emitter.drain()

    def episodes(self) -> Iterator[tuple[SeriesKey, Episode]]:
        """The open findings of live JVMs."""
        for stream in self.store.entries.values():
            for source, episode in live_episodes(stream):
                yield SeriesKey("jvm", source, stream.labels), episode

    def _limits(self, stream: LogStream) -> Thresholds:
        return self._policy.of(stream.labels).thresholds

    def _notable_seconds(self, stream: LogStream) -> float:
        """A leak's pauses may all be short, yet whoever is alerted wants to see its log."""
        rules = stream.runs.runs[-1].rules if stream.runs.runs else None
        is_troubled = rules and any(e.severity != "info" for e in rules.episodes.open.values())
        if rules and is_troubled and rules.live_since and rules.usual_gap >= QUOTED_GAP_SECONDS:
            return 0.0
        return min(NOTABLE_SECONDS, self._limits(stream).long_pause_seconds)

    def _up_to_date(self, names: Iterable[str], clock: ProcessingTime) -> Iterator[LogBatch]:
        """Timers pass over the others, whose silence may be ours."""
        streams, is_behind = self.store.entries, self._throttle.is_behind
        return (
            LogBatch(name, streams[name], clock) for name in names if not is_behind(streams[name])
        )

    def _read(self, due: ByStream, clock: ProcessingTime) -> None:
        """All of a stream's chunks are offered before any gap is given up on."""
        batches = []
        for name, chunks in due.items():
            stream = self.store.entries[name]
            stream.runs.notable_seconds = self._notable_seconds(stream)
            refund = EMPTY_WINDOWS_PER_SECOND * max(clock.now - stream.active_at, 0)
            stream.empty_windows = max(stream.empty_windows - refund, 0)
            stream.position, stream.namespace = chunks[0].position, chunks[-1].origin.namespace
            # The lines that a deferred stream's gaps wait for may be among those passed over.
            when = ProcessingTime(clock.now) if self._throttle.is_behind(stream) else clock
            batches.append(LogBatch(name, stream, when, chunks))
        self._run(batches, self._offer, self._advance, self._diagnose, self._publish)
        if len(self.store.entries) > MAX_STREAMS:
            self._make_room(clock)

    def _sweep(self, clock: ProcessingTime) -> None:
        quiet = [
            name
            for name, stream in self.store.entries.items()
            if clock.age(stream.active_at) >= SWEEP_SECONDS
        ]
        for batch in self._up_to_date(quiet, clock):
            name, stream = batch.name, batch.stream
            if stream.doubtful and clock.age(stream.active_at) > GAP_SECONDS:
                stream.doubtful = {}
                self.store.put(name, stream)
            elif name not in self._holding and self._preaggregator.credit_quiet(stream, clock.now):
                self.store.put(name, stream)
        silent = (
            n
            for n in quiet
            if clock.silence(self.store.entries[n].active_at) >= LEAST_HEARD_SECONDS
        )
        ranked = self._ranked(silent, clock)
        self._retire([name for liveness, name in ranked if liveness is Liveness.GONE], clock)
        dead = [name for liveness, name in ranked if Liveness.GONE < liveness < Liveness.UNKNOWN]
        self._evict(dead[:-MAX_DEAD_STREAMS], clock)

    def _evict_strays(self, clock: ProcessingTime) -> None:
        """A flood of them makes the pipeline lag, and then no sweep comes."""
        brief = (
            name
            for name, stream in self.store.entries.items()
            if stream.active_at - stream.first_heard_at < LEAST_HEARD_SECONDS
            and clock.now - stream.active_at >= LEAST_HEARD_SECONDS
        )
        ranked = self._ranked(brief, clock)
        strays = [name for liveness, name in ranked if liveness is Liveness.STRAY]
        self._evict(strays[:-MAX_DEAD_STREAMS], clock)

    def _make_room(self, clock: ProcessingTime) -> None:
        """A tenth goes, so that this is rare."""
        streams = self.store.entries
        ranked = self._ranked(streams, clock)[: len(streams) - MAX_STREAMS * 9 // 10]
        self._evict([name for _, name in ranked], clock)

    def _ranked(self, names: Iterable[str], clock: ProcessingTime) -> list[tuple[Liveness, str]]:
        """Those that may be retired: the least alive first, then the least recently used."""
        ranked = sorted(
            (liveness_of(stream, clock, self._limits(stream)), stream.active_at, name)
            for name in names
            if not (stream := self.store.entries[name]).deferral
        )
        return [(liveness, name) for liveness, _, name in ranked]

    def _evict(self, names: Sequence[str], clock: ProcessingTime) -> None:
        self._counts["evictions", "feeds"] += len(names)
        self._retire(names, clock)

    def _retire(self, names: Iterable[str], clock: ProcessingTime) -> None:
        batches = [LogBatch(name, self.store.entries[name], clock) for name in names]
        self._run(batches, self._stop_waiting, self._diagnose, self._publish, self._shrink)
        self._counts["evictions", "retired"] += self.store.forget_oldest(clock.now)

    def _run(self, batches: Sequence[LogBatch], *steps: Callable[[LogBatch], None]) -> None:
        """All take a step before any takes the next, which keeps its code in the CPU's cache."""
        for step in steps:
            unharmed = []
            for batch in batches:
                try:
                    step(batch)
                except Exception as error:
                    self._reset(batch, error)
                else:
                    unharmed.append(batch)
            batches = unharmed

    def _assembler(self, batch: LogBatch) -> LogAssembler | ProfileAssembler:
        room_bytes = min(STREAM_WAITING_BYTES, SHARED_WAITING_BYTES // (len(self._holding) + 1))
        kind = ProfileAssembler if batch.stream.profiled else LogAssembler
        return kind(batch.stream, batch.clock, room_bytes, self._counts, batch.results)

    def _offer(self, batch: LogBatch) -> None:
        assembler = self._assembler(batch)
        for chunk in batch.chunks:
            assembler.offer(chunk)

    def _advance(self, batch: LogBatch) -> None:
        self._assembler(batch).advance()
        self._holding.pop(batch.name, None)
        if batch.stream.holding:
            self._holding[batch.name] = None

    def _diagnose(self, batch: LogBatch) -> None:
        place_earlier(batch.results)
        for result in batch.results:
            self._emitter.diagnose(batch.stream, result, batch.clock.now)

    def _publish(self, batch: LogBatch) -> None:
        for result in batch.results:
            self._emitter.publish(batch.stream, result, batch.clock)
        if batch.chunks or batch.results:
            self.store.put(batch.name, batch.stream)

    def _check_liveness(self, batch: LogBatch) -> None:
        if self._emitter.check_liveness(batch.stream, batch.clock):
            self.store.put(batch.name, batch.stream)

    def _stop_waiting(self, batch: LogBatch) -> None:
        self._assembler(batch).retire()
        self._holding.pop(batch.name, None)

    def _shrink(self, batch: LogBatch) -> None:
        self._emitter.retire(batch.stream, batch.clock.now)
        self.store.retire(batch.name)

    def _reset(self, batch: LogBatch, error: Exception) -> None:
        """A bug costs one stream its chunks and its state, where a crash would recur for ever."""
        stream, clock = batch.stream, batch.clock
        log.exception("A bug in gcstream reset the log of %r. Please report it.", stream.labels)
        lines = "\n".join(line.text for chunk in batch.chunks for line in chunk.lines)
        self._emitter.reject(
            "internal-error", repr(error), lines.encode(), stream.position, clock, stream.labels
        )
        anew = LogStream(stream.labels, RunIndex(stream.runs.stream), stream.position)
        anew.profiled, anew.active_at = stream.profiled, clock.now
        anew.deferral, anew.since = stream.deferral, stream.since
        self.store.put(batch.name, anew)
        self._holding.pop(batch.name, None)


def _unpack(record: InputRecord) -> ByStream:
    by_stream: ByStream = defaultdict(list)
    for chunk in unversioned(record.value or b"", _chunks, upgraded_chunks):
        by_stream[chunk.origin.stream].append(chunk)
    return by_stream
