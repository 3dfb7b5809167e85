"""What a rule is given, and the verdicts that it gives back."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.model.finding import Severity
from pipeline.parsers.items import JvmSetup

Evidence = dict[str, float | None]

GROWN_SHARE = 0.75  # of -Xmx. Parallel's heap is at its largest well below all of it
SMALLEST_OVERSIZED_BYTES = 2**30


@dataclass(slots=True)
class RuleContext:
    """A JVM at the moment of an event or a sample."""

    thresholds: Thresholds
    setup: JvmSetup
    open_codes: Container[str] = ()
    knows_cpus: bool = True
    clock: float = 0.0  # seconds on the run's own clock, or a guess if it is not `timed`
    timed: bool = True
    age_seconds: float = 0.0  # its uptime, else the time for which it has been seen
    heap_limit_bytes: int | None = None  # -Xmx, else the largest size seen
    capacity_bytes: int = 0  # the largest size seen
    long_pause_seconds: float = field(init=False)
    least_stop_seconds: float = field(init=False)  # a shorter safepoint is nothing to any rule
    has_small_heap: bool = field(init=False)  # by its -Xmx, so it will never be oversized

    def __post_init__(self) -> None:
        """People choose ZGC and Shenandoah for their short pauses."""
        limits = self.thresholds
        is_strict = self.collects_concurrently and "long_pause_seconds" not in limits.given
        self.long_pause_seconds = limits.long_pause_seconds / (10 if is_strict else 1)
        self.least_stop_seconds = min(limits.slow_safepoint_seconds, limits.long_pause_seconds)
        self.has_small_heap = 0 < (self.setup.heap_max_bytes or 0) < SMALLEST_OVERSIZED_BYTES

    @property
    def is_falling_behind(self) -> bool:
        """The collector has to stop the application to make room."""
        return any(code in self.open_codes for code in _OF_FALLING_BEHIND)

    @property
    def is_warming_up(self) -> bool:
        return self.age_seconds < self.thresholds.warm_up_seconds

    @property
    def collects_concurrently(self) -> bool:
        return self.setup.collector in ("ZGC", "Shenandoah")

    @property
    def heap_can_grow(self) -> bool:
        return 0 < self.capacity_bytes < GROWN_SHARE * (self.setup.heap_max_bytes or 0)

    def seconds(self, span: float) -> float | None:
        """A span of the clock, if that is a time."""
        return span if self.timed else None


_OF_FALLING_BEHIND = (
    *("frequent-full-gc", "allocation-stall", "evacuation-failure", "degenerated-gc"),
    *("concurrent-mode-failure", "promotion-failure"),
)


class Verdict(NamedTuple):
    """What a rule concludes about a code. With no severity, it takes the finding back."""

    code: str
    severity: Severity | None = None
    evidence: Evidence = {}  # noqa: RUF012
    suspect: str | None = None  # the code of the cause that its events' own lines show
    facts: tuple[str, ...] = ()  # what is no number, and chooses among its sentences and tips
    events: tuple[int, ...] = ()  # the sequence numbers of those that show it best
    since: float | None = None  # when it began on the run's clock, if before now
