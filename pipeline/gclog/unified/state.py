"""What is remembered between the lines of a unified log."""

from typing import TypeVar

from msgspec import Struct, field

from pipeline.gclog.figures import Stamp
from pipeline.gclog.format import Format
from pipeline.records.event import Event, Usage

# Two pauses can nest and two cycles can overlap. Older ones have lost their last line.
MAX_OPEN = 4
_MAX_NESTED = 2

T = TypeVar("T")


class Statistics(Struct, omit_defaults=True):
    """The table that ZGC prints before the last line of a cycle or of a generation."""

    capacity_bytes: int | None = None
    reclaimed_bytes: int | None = None
    promoted_bytes: int | None = None
    old: Usage | None = None
    metaspace: Usage | None = None


class Cycle(Struct, omit_defaults=True):
    """A concurrent cycle that has not ended."""

    began: Stamp | None = None
    announced: bool = False
    aborted: bool = False
    phase_total_seconds: float = 0.0
    workers: dict[str, int] = {}  # by generation, or "" for the whole heap
    statistics: Statistics | None = None

    def add(self, phase: Event) -> None:
        self.began = self.began or Stamp(phase.start, phase.uptime_seconds)
        self.phase_total_seconds += phase.duration_seconds


class UnifiedState(Format):
    """Details gather in `pauses` and `cycles`, by GC id, until a summary line makes the event.

    A summary needs no earlier line, so a line that is lost costs no more than its own details.
    """

    pauses: dict[int, Event] = field(default_factory=dict)
    cycles: dict[int, Cycle] = field(default_factory=dict)
    scavenge: Event | None = None  # the young collection inside the CMS remark that is under way

    # The identifying lines of the start-up header, until the first collection ends it.
    header: list[str] = field(default_factory=list)
    # Facts that the JVM prints before it identifies itself.
    preamble: dict[str, int] = field(default_factory=dict)
    saw_header: bool = False
    decorated: bool = False

    # What the log's tags have been seen to include.
    logs_cpu_times: bool = False
    logs_phases: bool = False

    in_cms_cycle: bool = False
    saw_zgc_cycle: bool = False
    safepoint_operation: str = ""
    application_seconds: float | None = None
    pausing: bool = False

    # What Shenandoah says between two cycles, for the first pause of the next.
    trigger: str | None = None
    humongous_waste_bytes: int | None = None

    @property
    def in_pause(self) -> bool:
        return self.pausing and not self.setup.hides_pauses

    def pause(self, gc_id: int) -> Event:
        """The open pause of this id."""
        if len(self.pauses) > _MAX_NESTED:
            self.note_unlogged_pause()
        return self.pauses.get(gc_id) or _admit(
            self.pauses, gc_id, Event(kind="pause", gc_id=gc_id)
        )

    def cycle(self, gc_id: int) -> Cycle:
        """The open cycle of this id."""
        return self.cycles.get(gc_id) or _admit(self.cycles, gc_id, Cycle())

    def take_cycle(self, gc_id: int) -> Cycle:
        """The cycle that ends."""
        return self.cycles.pop(gc_id, Cycle())

    def leave_header(self) -> None:
        self.learn(**self.preamble)
        self.header, self.preamble = [], {}


def _admit(table: dict[int, T], gc_id: int, entry: T) -> T:
    while len(table) >= MAX_OPEN:
        del table[next(iter(table))]
    table[gc_id] = entry
    return entry
