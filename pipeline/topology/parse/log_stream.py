"""What is kept of one log in the stream: its files, its runs and its rate limit."""

from typing import NamedTuple

from msgspec import Struct, field

from pipeline.analysis.diagnosis.log_rules import LogRuleState
from pipeline.ingest.line import InputPosition, Line, Origin, ProfilerRecord
from pipeline.ingest.line_order import ReorderBuffer, latest
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.session import ParserSession
from pipeline.model.labels import Labels
from pipeline.topology.stage import KafkaPosition

NO_OFFSETS = ""  # the name of the one file that all such lines of a stream are taken to be
NEW_STREAMS = "~new"  # the entry that is in the table while all new streams are deferred
_REPLACED = "~"  # in the name of a file whose inode, path or fingerprint another has taken
DOUBTFUL_BYTES = 64 * 1024
RENAME_SECONDS = 2  # a name that had a line so lately still means the same file
ROUND_SIZES = (64 * 1024, 100 * 1024)  # the size at which a log rotates is mostly a multiple of one


class RateLimit(NamedTuple):
    burst: float
    per_second: float


class TokenBucket(Struct, array_like=True):
    """It refills by when lines were read, so the backlog of an outage is no flood."""

    spent: float = 0.0
    refilled_at: float | None = None

    def covers(self, amount: int, read_at: float, limit: RateLimit) -> bool:
        """Spend this amount, unless all is spent already."""
        since = self.refilled_at or read_at
        self.refilled_at = max(since, read_at)
        self.spent = max(self.spent - (self.refilled_at - since) * limit.per_second, 0)
        if self.spent >= limit.burst:
            return False
        self.spent += amount
        return True


class Deferral(Struct, array_like=True):
    """The offsets between which a stream's chunks are still unread, both included."""

    first: int
    last: int


class StreamFile(Struct, omit_defaults=True):
    order: ReorderBuffer
    came_at: float
    first_chunk: int
    active_at: float = 0.0
    last_chunk: int = 0
    started: bool = False  # it no longer waits for older files
    session: ParserSession | None = None
    shipped_as: str | None = None  # of lines with no offsets, the file that the latest came from
    inode: str = ""  # if it has a fingerprint
    offered_at: float = 0.0  # when the shipper last read a line of it, repeats included


class LogStream(Struct, omit_defaults=True):
    labels: Labels
    runs: RunIndex
    position: KafkaPosition  # of the first of its latest lines
    profiled: bool = False
    in_order: bool = False  # an `Origin` has said so
    is_retired: bool = False
    live_until: float | None = None  # the last event before it was retired, if its JVM was live
    live_run: str | None = None  # and that JVM's run
    namespace: str | None = None  # of its pod
    files: dict[str, StreamFile] = {}
    doubtful: dict[str, list[Line]] = {}  # see `OfferResult`; of one file, by its name
    rotated_between: tuple[int, int] = (0, 0)  # the ends of the last line before a rotation
    chunks: int = 0  # orders what comes at one time
    first_heard_at: float = 0.0
    active_at: float = 0.0
    new_line_at: float | None = None  # as `active_at`, but a repeat does not show life
    event_at: float | None = None  # when the latest event came, which may be long after it happened
    paused_at: float | None = None  # when a pause was seen to begin, that has not ended
    silent_until: float = 0.0  # when its silence was first judged
    empty_windows: float = 0.0  # spent of what `preaggregator` allows each stream
    unparsed_examples: int = 0  # sent to the dead letters
    log_rules: LogRuleState | None = None

    bucket: TokenBucket = field(default_factory=TokenBucket)
    deferral: Deferral | None = None
    since: int = -1  # how far its partition had been read when it was put to use

    # Of a profiled JVM: samples that wait to be put in order, and the latest records' digests.
    samples: list[ProfilerRecord] = []
    samples_since: float = 0.0
    digests: dict[int, None] = {}
    furthest: dict[str, InputPosition] = {}  # in each input that those came from

    @property
    def holding(self) -> bool:
        files = self.files.values()
        return bool(self.samples) or any(
            file.order.waiting or (file.session and file.session.holding) for file in files
        )

    @property
    def waiting_bytes(self) -> int:
        return sum(file.order.waiting_bytes for file in self.files.values())

    def touch(self, name: str, origin: Origin, now: float) -> StreamFile:
        self.chunks += 1
        if (file := self.files.get(name)) is None:
            file = StreamFile(ReorderBuffer(origin.fingerprinted), now, self.chunks)
            self.files[name] = file
        file.inode = origin.inode or file.inode
        file.active_at, file.last_chunk = now, self.chunks
        return file

    def identify(self, origin: Origin, line: Line) -> str:
        """The name of this line's file, which its shipper may have called otherwise before."""
        if not origin.fingerprinted:
            name = self._renamed(origin.file, line) or self._fingerprinted(origin.file, line)
            return name or origin.file
        # Filebeat 9.5 sends a file's first lines with no fingerprint.
        is_new = origin.inode and origin.file not in self.files
        known = self.files.get(origin.inode) if is_new else None
        if known and not known.order.contradicts(line):
            known.order.fingerprinted = True
            self.files[origin.file] = self.files.pop(origin.inode)
        return origin.file

    def _renamed(self, name: str, line: Line) -> str | None:
        """A shipper that sends only paths may send the end of a file under its rotated name."""
        own = self.files.get(name)
        if own and (line.read_at < own.offered_at + RENAME_SECONDS or own.order.goes_on_with(line)):
            return None
        for other, file in self.files.items():
            may_be = not (other.startswith(name) or file.order.fingerprinted)
            if may_be and file.order.furthest >= 0 and file.order.goes_on_with(line):
                return other
        return None

    def _fingerprinted(self, inode: str, line: Line) -> str | None:
        """For one of those first lines that comes late. A new file in that inode is read later."""
        for name, file in self.files.items() if inode not in self.files else ():
            is_earlier = file.inode == inode and line.read_at <= file.offered_at
            if is_earlier and _REPLACED not in name and not file.order.contradicts(line):
                return name
        return None

    def may_have_rotated(self, file: StreamFile) -> bool:
        """HotSpot rotates after the line that takes a file to its size, even inside a pause."""
        begins, ends = file.order.last, file.order.reach
        is_round = any(begins // size < ends // size for size in ROUND_SIZES)
        low, high = self.rotated_between
        return begins > 0 and (is_round or (begins < high and low < ends))

    def replaced_files(self, name: str) -> list[str]:
        """The files that went by this name before, oldest first."""
        return [other for other in self.files if other.startswith(name + _REPLACED)]

    def doubt(self, name: str, lines: list[Line]) -> None:
        read_at = self.files[name].order.read_at
        kept = [line for line in self.doubtful.get(name, ()) if line.read_at > read_at] + lines
        self.doubtful = {name: latest(kept, DOUBTFUL_BYTES)} if kept else {}

    def replace_file(self, name: str, head: Line) -> list[Line]:
        """This line is a new file's. Returns those that overtook it, and passed for repeats."""
        self.files[f"{name}{_REPLACED}{self.chunks}"] = self.files.pop(name)
        doubtful = self.doubtful.pop(name, ())
        return [x for x in doubtful if x.offset > head.offset and x.read_at >= head.read_at]
