"""Keeps a flood, or a large backfill, from holding up the other feeds of its partition.

Past its allowance a feed is deferred: its chunks are passed over, and stay in Kafka. A second
cursor reads them, in order, whenever the worker has nothing else to do. Nothing is dropped.

A flood may also invent names without end. So new feeds come in by a few gates, chosen by host, each
with an allowance. Past it, the gate is deferred in place of all the feeds that it does not know.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from zlib import crc32

from pipeline.shippers.line import Origin
from pipeline.stages.contract import Counts
from pipeline.stages.feed import Feed
from pipeline.stages.flood import Allowance, Deferral, Limit
from pipeline.stages.route import Chunk
from pipeline.stages.shard import Shard

LINES = Limit(burst=20_000, per_second=1000)
NEW_FEEDS = Limit(burst=100, per_second=2)
GATES = 16

ByFeed = dict[str, list[Chunk]]


class Deferring:
    """A gate is in the table only while it is deferred, as a feed with no files.

    The feeds behind it are those that the table has had for no longer than the gate.
    """

    def __init__(self, shard: Shard[str, Feed], counts: Counts) -> None:
        self._shard, self._counts = shard, counts
        self._names = {name for name, feed in shard.entries.items() if feed.deferral}
        self._allowances: dict[str, Allowance] = defaultdict(Allowance)

    def deferrals(self) -> dict[str, Deferral]:
        """Safe to call from the thread that serves the metrics."""
        feeds = ((name, self._shard.entries.get(name)) for name in self._names.copy())
        return {name: feed.deferral for name, feed in feeds if feed and feed.deferral}

    def is_behind(self, feed: Feed) -> bool:
        """Whether some of its lines may have been passed over, and are still unread."""
        return bool(self._names) and bool(feed.deferral or self._holds_back(feed.gate, feed))

    def must_keep(self, feed: Feed) -> bool:
        """Forgotten, a feed whose chunks were read beside its gate would have them read again."""
        gate = self._shard.entries.get(feed.gate)
        beside = gate and feed.since < gate.since and feed.active_at >= gate.active_at
        return bool(feed.deferral or beside)

    def admit(self, record: ByFeed, offset: int, now: float) -> Iterator[tuple[str, list[Chunk]]]:
        """The part of a new record that may be read now."""
        self._count_newcomers(record, offset, now)
        for name, chunks in record.items():
            feed = self._shard.entries.get(name)
            gate = (feed and feed.gate) or _gate_of(chunks[0].origin)
            if self._holds_back(gate, feed):
                self._pass_over(gate, chunks, offset)
                continue
            feed = feed or self._create(name, chunks[0], offset, now)
            feed.gate = gate  # one that was stored in format 1 has none
            if not feed.deferral and feed.allowance.covers(
                _size(chunks), _read_at(chunks, now), LINES
            ):
                yield name, chunks
            else:
                self._pass_over(name, chunks, offset)

    def owed(self, record: ByFeed, offset: int, now: float) -> Iterator[tuple[str, list[Chunk]]]:
        """The part of an older record that was passed over, and is still unread."""
        deferrals = self.deferrals()
        latest = max((deferral.last for deferral in deferrals.values()), default=offset)
        for name, chunks in record.items():
            feed = self._shard.entries.get(name)
            gate = _gate_of(chunks[0].origin)
            ranges = deferrals.get(name), self._holds_back(gate, feed) and deferrals.get(gate)
            if any(unread and unread.first <= offset <= unread.last for unread in ranges):
                if feed is None:
                    self._create(name, chunks[0], latest, now)
                yield name, chunks

    def read_through(self, offset: int) -> None:
        for name, deferral in self.deferrals().items():
            if offset < deferral.first:
                continue
            deferral.first, feed = offset + 1, self._shard.entries[name]
            self._shard.put(name, feed)
            if deferral.first > deferral.last:
                feed.deferral = None
                self._names.remove(name)
                if name in _GATES:
                    self._shard.delete(name)

    def reset(self, name: str, feed: Feed, now: float) -> None:
        """Drop all of a feed but what tells its read chunks from its unread ones."""
        self._shard.delete(name)
        if self.must_keep(feed):
            anew = Feed.begin(name, feed.names, feed.place, feed.profiled, now)
            anew.deferral, anew.since, anew.gate = feed.deferral, feed.since, feed.gate
            self._shard.put(name, anew)

    def _create(self, name: str, chunk: Chunk, since: int, now: float) -> Feed:
        feed = Feed.begin(name, chunk.origin.names, chunk.place, bool(chunk.reports), now)
        feed.since, feed.gate = since, _gate_of(chunk.origin)
        self._shard.put(name, feed)
        return feed

    def _count_newcomers(self, record: ByFeed, offset: int, now: float) -> None:
        """A gate takes all of a record's or none, so that `since` tells who came in before it."""
        newcomers: ByFeed = defaultdict(list)
        for name, (chunk, *_) in record.items():
            if name not in self._shard.entries:
                newcomers[_gate_of(chunk.origin)].append(chunk)
        for gate, chunks in newcomers.items():
            if gate not in self._shard.entries and not self._allowances[gate].covers(
                len(chunks), _read_at(chunks, now), NEW_FEEDS
            ):
                self._create(gate, chunks[0], offset, now)
                self._pass_over(gate, [], offset)

    def _holds_back(self, gate: str, feed: Feed | None) -> bool:
        closed = self._shard.entries.get(gate)
        return closed is not None and (feed is None or feed.since >= closed.since)

    def _pass_over(self, name: str, chunks: Sequence[Chunk], offset: int) -> None:
        feed = self._shard.entries[name]
        feed.deferral = Deferral(feed.deferral.first if feed.deferral else offset, offset)
        self._names.add(name)
        self._shard.put(name, feed)
        self._counts["deferred_lines", ""] += _size(chunks)


_GATES = [f"~gate {number}" for number in range(GATES)]


def _gate_of(origin: Origin) -> str:
    """Always the same for one feed."""
    return _GATES[
        crc32((origin.feed if origin.roams else origin.names.host or "").encode()) % GATES
    ]


def _size(chunks: Sequence[Chunk]) -> int:
    return sum(len(chunk.lines) + len(chunk.reports) for chunk in chunks)


def _read_at(chunks: Sequence[Chunk], now: float) -> float:
    return min(max((chunk.lines[-1].read_at for chunk in chunks if chunk.lines), default=now), now)
