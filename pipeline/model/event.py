"""The record of `gc-events`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from pipeline.model.labels import Labelled

Kind = Literal["pause", "concurrent", "cycle", "safepoint", "stall", "failure"]
# The collector's own work. Only these events make observed time.
COLLECTING_KINDS = frozenset({"pause", "concurrent", "cycle"})
# Whatever its tags, a log has these. Under plain -Xlog:gc, ZGC's has cycles and no pauses.
ALWAYS_LOGGED = frozenset({"pause", "cycle"})
# In a concurrent event's `phase_seconds`: the part of its duration in which it stood still.
PAUSED = "Paused"
Failure = Literal[
    "promotion-failure",
    "concurrent-mode-failure",
    "concurrent-mode-interrupted",
    "evacuation-failure",
    "degenerated",
    "aborted",
    "aborted-for-time",
    "out-of-memory",
    "gclocker-retries",
]


class Usage(Struct, frozen=True, gc=False):
    """How full a space was before and after an event."""

    before_bytes: int | None = None
    after_bytes: int | None = None
    capacity_bytes: int | None = None


class Regions(Struct, frozen=True, gc=False):
    """The number of regions of one type before and after a collection."""

    before: int
    after: int


class Age(Struct, frozen=True, gc=False):
    """The survivors of one age, and the running total up to it."""

    age: int
    size_bytes: int
    total_bytes: int


class Tenuring(Struct):
    """The tenuring distribution after a young collection."""

    desired_survivor_bytes: int | None = None
    threshold: int | None = None
    max_threshold: int | None = None
    ages: list[Age] = []


class Event(Labelled, kw_only=True):
    """A pause, a concurrent phase, a whole concurrent cycle, a safepoint, a stall or a failure."""

    # Not frozen: a reader fills it line by line, and its run adds the rest.
    kind: Kind
    name: str = ""
    cause: str | None = None
    full: bool = False
    failures: tuple[Failure, ...] = ()

    run: str | None = None
    sequence: int | None = None
    gc_id: int | None = None
    collector: str | None = None
    generation: Literal["young", "old"] | None = None

    start: datetime | None = None
    end: datetime | None = None
    time_estimated: bool = False
    uptime_seconds: float | None = None
    duration_seconds: float = 0.0

    heap: Usage | None = None
    young: Usage | None = None
    eden: Usage | None = None
    survivor: Usage | None = None
    old: Usage | None = None
    humongous: Usage | None = None
    metaspace: Usage | None = None
    regions: dict[str, Regions] | None = None
    tenuring: Tenuring | None = None

    allocated_bytes: int | None = None
    promoted_bytes: int | None = None
    reclaimed_bytes: int | None = None

    workers: int | None = None
    concurrent_cpu_seconds: float | None = None
    user_seconds: float | None = None
    sys_seconds: float | None = None
    real_seconds: float | None = None
    phase_seconds: dict[str, float] | None = None

    time_to_safepoint_seconds: float | None = None
    application_seconds: float | None = None
    thread: str | None = None
    duty_cycle_percent: int | None = None
    unloaded_classes: list[str] | None = None
    # In a pause that collects one generation after the other, the old one's use between the two.
    old_peak_bytes: int | None = None
    # Shenandoah's, as the cycle before this pause left it.
    humongous_waste_bytes: int | None = None
    # A notable event's own log lines, masked and capped.
    text: str | None = None
    # The live set, on the event that showed it: the last step of a collection of the whole heap.
    live_bytes: int | None = None
