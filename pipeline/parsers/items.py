"""What a reader puts out, in the order of the log."""

import re
from enum import Enum

from msgspec import Struct

from pipeline.model.event import Event
from pipeline.model.memory import MemoryProfile
from pipeline.model.sample import Sample

# 17.0.15+6, or 1.8.0_452
_VERSION = re.compile(r"(?:1\.)?(?P<major>\d{1,3})")
# Not the collector or the flags, which a log may tell bit by bit.
_TOLD_ONCE = ("version", "heap_max_bytes", "cpus")


class JvmSetup(Struct, frozen=True, omit_defaults=True):
    """All that the log has told of its JVM so far. Put out anew whenever it changes."""

    collector: str | None = None
    version: str | None = None
    flags: tuple[str, ...] | None = None
    heap_max_bytes: int | None = None
    heap_max_estimate_bytes: int | None = None  # from the percentages that ZGC logs
    region_bytes: int | None = None
    cpus: int | None = None
    parallel_workers: int | None = None
    concurrent_workers: int | None = None
    # What the log's flags leave out. Such a figure is unknown, where it would otherwise be 0.
    hides_pauses: bool = False
    hides_concurrent_time: bool = False
    splits_pauses: bool = False  # a pause's stamp and its duration may be on different lines
    dates_lack_zone: bool = False  # they are the host's local time, read as if it were UTC
    memory: MemoryProfile | None = None  # only a recording has one

    @property
    def major_version(self) -> int | None:
        found = _VERSION.match(self.version or "")
        return int(found["major"]) if found else None

    def contradicts(self, other: "JvmSetup") -> bool:
        """Whether the two can't be of one JVM."""
        facts = ((getattr(self, name), getattr(other, name)) for name in _TOLD_ONCE)
        return any(ours and theirs and ours != theirs for ours, theirs in facts)


class RunMarker(Enum):
    START = "start"  # the first line of a JVM's start-up header
    NEXT_FILE = "next file"  # this rotated file was created just as the one before was closed
    GAP = "gap"  # the JVM went on, but nothing was recorded for a while
    RESUME = "resume"  # the latest header was another JVM's, and the one before it goes on
    EXIT = "exit"  # the JVM's last words


class Unparsed(Struct, frozen=True):
    """A line that looks like GC output and was not understood."""

    text: str


class Timing(Struct, frozen=True, gc=False):
    """A time that a line states on its own, and that no event need ever carry. It is no item."""

    name: str
    seconds: float
    uptime_seconds: float | None = None


# The names of timings, besides those of phases.
APPLICATION = "application"
ACCUMULATED = ("accumulated young", "accumulated old")

Item = Event | Sample | JvmSetup | RunMarker | Unparsed
