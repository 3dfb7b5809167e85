"""A log line as it travels, and the log that it came from."""

from msgspec import Struct

from pipeline.model.dead_letter import Reason
from pipeline.model.labels import Labels, Tags
from pipeline.model.sample import Sample, Stack


class Origin(Struct, frozen=True, array_like=True, cache_hash=True):
    stream: str
    labels: Labels
    file: str = ""
    fingerprinted: bool = False
    cpus: float | None = None
    tags: Tags = Tags()
    filtered: bool = False  # the shipper leaves lines out, so its offsets jump
    namespace: str | None = None  # of its pod
    inode: str = ""  # of a file with a fingerprint: what `file` would be without one
    in_order: bool = False  # the shipper sends this log's files of jstat oldest first


class Line(Struct, frozen=True, array_like=True, gc=False):
    text: str  # several lines, if the shipper joined them
    read_at: float
    offset: int = -1  # of its first byte in its file; -1 if the shipper doesn't say
    reach: int = -1  # the next line begins no later than this, unless one is missing


class InputPosition(Struct, frozen=True, array_like=True):
    """A record's place in an input that is written in order: a file, or a Kafka partition."""

    name: str  # of that input
    offset: int
    time: float  # when a shipper read the record, or with no shipper when it was sampled


class ProfilerRecord(Struct, array_like=True):
    """A profiler record, with its secrets taken out."""

    digest: int  # of its text, by which a repeat is known
    size_bytes: int
    sample: Sample | None = None
    stack: Stack | None = None
    position: InputPosition | None = None


class UnreadableError(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason: Reason = reason
        self.detail = detail


def size_of(text: str) -> int:
    """In bytes, as offsets count."""
    return len(text) if text.isascii() else len(text.encode())
