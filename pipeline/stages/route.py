"""Stage 1: opens envelopes, and packs each feed's lines for the partition that owns it."""

import logging
from collections.abc import Sequence

from msgspec import Struct

from pipeline.shippers.envelope import Opened, Opener
from pipeline.shippers.line import Line, Origin, Report, UnreadableError
from pipeline.stages.contract import Counts, Input, Moment, Output, Place, dead_letter, pack
from pipeline.stages.stored import encode

CHUNK_CHARS = 64 * 1024
LINE_OVERHEAD_CHARS = 30

log = logging.getLogger(__name__)


class Chunk(Struct, array_like=True):
    """Lines of one file, or records of one profiled JVM, in the order that they came."""

    origin: Origin
    place: Place  # of the first line
    lines: list[Line]
    reports: list[Report] = []


class Route:
    shard = None
    settled = due = True

    def __init__(self, opener: Opener, partitions: int, counts: Counts) -> None:
        self._opener, self._partitions, self._counts = opener, partitions, counts
        self._output = Output()
        self._chunks: list[Chunk] = []
        self._filling: dict[str, tuple[Chunk, int]] = {}

    def apply(self, batch: Sequence[Input], moment: Moment) -> None:
        filling, now = self._filling, moment.now
        for record in batch:
            fault = None
            for opened in self._open(record, now):
                if isinstance(opened, UnreadableError):
                    fault = fault or opened
                    continue
                origin, line = opened
                chunk, chars = filling.get(origin.feed, (None, 0))
                if chunk is None or chars > CHUNK_CHARS or chunk.origin != origin:
                    chunk, chars = Chunk(origin, Place.of(record), []), 0
                    self._chunks.append(chunk)
                if isinstance(line, Line):
                    chunk.lines.append(line)
                    filling[origin.feed] = chunk, chars + len(line.text) + LINE_OVERHEAD_CHARS
                else:
                    chunk.reports.append(line)
                    filling[origin.feed] = chunk, chars + line.size_bytes
            if fault:
                self._reject(fault, record, now)
        self._counts["input_records", ""] += len(batch)

    def tick(self, moment: Moment) -> None:
        """Routing has no timers."""

    def drain(self) -> Output:
        output = self._output
        keyed = ((chunk.origin.feed.encode(), encode(chunk)) for chunk in self._chunks)
        output.onward = pack(keyed, self._partitions)
        self._output, self._chunks, self._filling = Output(), [], {}
        return output

    def _open(self, record: Input, now: float) -> list[Opened]:
        time = (record.timestamp or 0) / 1000
        try:
            return self._opener.open(record.key, record.value, time if 0 < time < now else now)
        except Exception as error:  # a crash would recur for ever
            log.exception("A bug in gcstream cost a record. Please report it.")
            return [UnreadableError("internal-error", repr(error))]

    def _reject(self, fault: UnreadableError, record: Input, now: float) -> None:
        self._counts["dead_letters", fault.reason] += 1
        self._output.records.append(
            dead_letter(fault.reason, fault.detail, record.value or b"", Place.of(record), now)
        )
