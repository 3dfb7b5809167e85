"""Stage 1: opens envelopes, and packs each feed's lines for the partition that owns it."""

from collections.abc import Sequence

from msgspec import Struct

from pipeline.shippers.envelope import Opener
from pipeline.shippers.line import Line, Origin, UnreadableError
from pipeline.stages.contract import Counts, Input, Moment, Output, Place, dead_letter, pack

CHUNK_CHARS = 64 * 1024


class Chunk(Struct, array_like=True):
    """Lines of one file, in the order that they came."""

    origin: Origin
    place: Place  # of the first line
    lines: list[Line]


class Route:
    shard = None
    settled = True

    def __init__(self, opener: Opener, partitions: int, counts: Counts) -> None:
        self._opener, self._partitions, self._counts = opener, partitions, counts
        self._output = Output()
        self._chunks: list[Chunk] = []
        self._filling: dict[str, tuple[Chunk, int]] = {}

    def apply(self, batch: Sequence[Input], moment: Moment) -> None:
        filling, now = self._filling, moment.now
        for record in batch:
            stamp = record.timestamp
            time = stamp / 1000 if stamp and 0 < stamp < now * 1000 else now
            try:
                opened = self._opener.open(record.key, record.value, time)
            except UnreadableError as fault:
                self._counts["dead_letters", fault.reason] += 1
                self._output.records.append(
                    dead_letter(
                        fault.reason, fault.detail, record.value or b"", Place.of(record), now
                    )
                )
                continue
            for origin, line in opened:
                chunk, chars = filling.get(origin.feed, (None, 0))
                if chunk is None or chars > CHUNK_CHARS or chunk.origin != origin:
                    chunk, chars = Chunk(origin, Place.of(record), []), 0
                    self._chunks.append(chunk)
                chunk.lines.append(line)
                filling[origin.feed] = chunk, chars + len(line.text) + 16
        self._counts["input_records", ""] += len(batch)

    def tick(self, moment: Moment) -> None:
        """Routing has no timers."""

    def drain(self) -> Output:
        output = self._output
        output.onward = pack(((c.origin.feed.encode(), c) for c in self._chunks), self._partitions)
        self._output, self._chunks, self._filling = Output(), [], {}
        return output
