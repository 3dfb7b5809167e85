"""Stage 2: orders each feed's lines, reads them, and sums their events for the roll-up."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import msgspec

from pipeline.diagnosis.episodes import Episode
from pipeline.diagnosis.silence import Life
from pipeline.stages.contract import Counts, Input, Moment, Output, Place, Rules
from pipeline.stages.crowding import crowded_out
from pipeline.stages.deferring import ByFeed, Deferring
from pipeline.stages.feed import Feed
from pipeline.stages.outbox import Outbox
from pipeline.stages.profiled import ProfiledVisit
from pipeline.stages.rounds import ROUND_SECONDS, live_episodes, lives
from pipeline.stages.route import Chunk
from pipeline.stages.shard import Shard
from pipeline.stages.stored import unversioned
from pipeline.stages.tally import EMPTY_WINDOWS_PER_SECOND, Tally
from pipeline.stages.turns import Turn, take_turns
from pipeline.stages.visit import GAP_SECONDS, Visit
from pipeline.stats.windows import Row

FEED_MEMORY_SECONDS = 2 * 86_400
FEED_WAITING_BYTES = 400_000
SHARED_WAITING_BYTES = 20_000_000
SWEEP_SECONDS = 2

log = logging.getLogger(__name__)
_chunks = msgspec.msgpack.Decoder(list[Chunk])


class Parse:
    due = True

    def __init__(
        self,
        stored: Mapping[bytes, bytes],
        partitions: int,
        window_seconds: int,
        rules: Rules,
        counts: Counts,
    ) -> None:
        self.shard = Shard[str, Feed](str, Feed, stored)
        self._counts, self._tally = counts, Tally(window_seconds)
        self._outbox = Outbox(self._tally, partitions, rules, counts)
        self._holding = {name for name, feed in self.shard.entries.items() if feed.holding}
        self._deferring = Deferring(self.shard, counts)
        self._swept_at = self._round_at = 0.0
        self._trouble_seconds = rules.thresholds.trouble_seconds

    @property
    def settled(self) -> bool:
        return not self._holding and not self.deferred_feeds

    @property
    def deferred_from(self) -> int | None:
        """The offset that `catch_up` needs next."""
        return min((unread.first for unread in self._deferring.deferrals().values()), default=None)

    @property
    def deferred_feeds(self) -> int:
        return len(self._deferring.deferrals())

    def apply(self, batch: Sequence[Input], moment: Moment) -> None:
        due: ByFeed = defaultdict(list)
        for record in batch:
            try:
                unpacked = _unpack(record)
            except msgspec.DecodeError as error:
                value = record.value or b""
                self._outbox.reject("unknown-envelope", str(error), value, Place.of(record), moment)
                continue
            for name, chunks in self._deferring.admit(unpacked, record.offset, moment.now):
                due[name] += chunks
        self._read(due, moment)
        self._make_room(moment)

    def catch_up(self, batch: Sequence[Input], now: float) -> None:
        """Read the deferred feeds' chunks in records that follow on from `deferred_from`."""
        due: ByFeed = defaultdict(list)
        for record in batch:
            with suppress(msgspec.DecodeError):  # it went to the dead letters the first time
                for name, chunks in self._deferring.owed(_unpack(record), record.offset, now):
                    due[name] += chunks
        self._read(due, Moment(now))
        self._make_room(Moment(now))
        self._deferring.read_through(batch[-1].offset)

    def tick(self, moment: Moment) -> None:
        if moment.steady_since is None:
            return
        self._holding = {name for name in self._holding if name in self.shard.entries}
        holding = self._up_to_date(self._holding, moment)
        self._take(holding, self._advance, self._diagnose, self._publish)
        if moment.now - self._swept_at >= SWEEP_SECONDS:
            self._swept_at = moment.now
            self._sweep(moment)
        if moment.now - self._round_at >= ROUND_SECONDS:
            self._round_at = moment.now
            self._take(self._up_to_date(self.shard.entries, moment), self._go_round)

    def drain(self) -> Output:
        return self._outbox.drain()

    def episodes(self) -> Iterator[tuple[Row, Episode]]:
        """The open findings of live JVMs. Safe to call from the thread that serves the metrics."""
        for feed in self.shard.entries.copy().values():
            for source, episode in live_episodes(feed):
                yield Row("jvm", source, feed.names), episode

    def lives(self, now: float) -> Iterator[tuple[Row, Life]]:
        """Runs in trouble, and those that may have replaced one. As safe as `episodes`."""
        for feed in self.shard.entries.copy().values():
            for source, life in lives(feed, now - self._trouble_seconds):
                yield Row("jvm", source, feed.names), life

    def _up_to_date(self, names: Iterable[str], moment: Moment) -> list[Turn]:
        """Timers pass over the others, whose silence may be ours."""
        feeds, is_behind = self.shard.entries, self._deferring.is_behind
        return [Turn(name, feeds[name], moment) for name in names if not is_behind(feeds[name])]

    def _read(self, due: ByFeed, moment: Moment) -> None:
        """All of a feed's chunks are offered before any gap is given up on."""
        turns = []
        for name, chunks in due.items():
            feed = self.shard.entries[name]
            refund = EMPTY_WINDOWS_PER_SECOND * max(moment.now - feed.active_at, 0)
            feed.empty_windows, feed.place = max(feed.empty_windows - refund, 0), chunks[0].place
            # The lines that a deferred feed's gaps wait for may be among those passed over.
            when = Moment(moment.now) if self._deferring.is_behind(feed) else moment
            turns.append(Turn(name, feed, when, chunks))
        self._take(turns, self._offer, self._advance, self._diagnose, self._publish)

    def _sweep(self, moment: Moment) -> None:
        for name, feed in list(self.shard.entries.items()):
            if self._deferring.is_behind(feed):
                continue
            quiet_seconds = moment.age(feed.active_at)
            if moment.now - feed.active_at > FEED_MEMORY_SECONDS:
                self._forget(name, moment)
            elif feed.doubtful and quiet_seconds > GAP_SECONDS:
                feed.doubtful = {}
                self.shard.put(name, feed)
            elif (
                quiet_seconds >= SWEEP_SECONDS
                and name not in self._holding
                and self._tally.credit_quiet(feed, moment.now)
            ):
                self.shard.put(name, feed)

    def _make_room(self, moment: Moment) -> None:
        for name in crowded_out(self.shard.entries, self._deferring.must_keep, moment.now):
            self._forget(name, moment)
            self._counts["evictions", "feeds"] += 1

    def _forget(self, name: str, moment: Moment) -> None:
        turns = [Turn(name, self.shard.entries[name], moment)]
        self._take(turns, lambda turn: self._visit(turn).close(), self._diagnose, self._publish)
        self._take(turns, lambda turn: self._outbox.close(turn.feed))
        self.shard.delete(name)
        self._holding.discard(name)

    def _take(self, turns: Sequence[Turn], *steps: Callable[[Turn], None]) -> None:
        take_turns(turns, steps, self._reset)

    def _visit(self, turn: Turn) -> Visit | ProfiledVisit:
        room_bytes = min(FEED_WAITING_BYTES, SHARED_WAITING_BYTES // (len(self._holding) + 1))
        kind = ProfiledVisit if turn.feed.profiled else Visit
        return kind(turn.feed, turn.moment, room_bytes, self._counts, turn.readings)

    def _offer(self, turn: Turn) -> None:
        visit = self._visit(turn)
        for chunk in turn.chunks:
            visit.offer(chunk)

    def _advance(self, turn: Turn) -> None:
        self._visit(turn).advance()
        (self._holding.add if turn.feed.holding else self._holding.discard)(turn.name)

    def _diagnose(self, turn: Turn) -> None:
        for reading in turn.readings:
            self._outbox.diagnose(turn.feed, reading, turn.moment.now)

    def _publish(self, turn: Turn) -> None:
        for reading in turn.readings:
            self._outbox.publish(turn.feed, reading, turn.moment)
        if turn.chunks or turn.readings:
            self.shard.put(turn.name, turn.feed)

    def _go_round(self, turn: Turn) -> None:
        if self._outbox.go_round(turn.feed, turn.moment):
            self.shard.put(turn.name, turn.feed)

    def _reset(self, turn: Turn, error: Exception) -> None:
        """A bug costs one feed its chunks and its state, where a crash would recur for ever."""
        feed, moment = turn.feed, turn.moment
        log.exception("A bug in gcstream reset the feed of %r. Please report it.", feed.names)
        lines = "\n".join(line.text for chunk in turn.chunks for line in chunk.lines)
        self._outbox.reject(
            "internal-error", repr(error), lines.encode(), feed.place, moment, feed.names
        )
        self._deferring.reset(turn.name, feed, moment.now)
        self._holding.discard(turn.name)


def _unpack(record: Input) -> ByFeed:
    by_feed: ByFeed = defaultdict(list)
    for chunk in unversioned(record.value or b"", _chunks):
        by_feed[chunk.origin.feed].append(chunk)
    return by_feed
