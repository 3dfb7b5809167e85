"""One JVM process: its set-up, its clock, and what has been counted of it."""

import math

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from pipeline.analysis.diagnosis.rule_state import RuleState
from pipeline.analysis.experiments.trial import Trial, configuration_of, id_of
from pipeline.analysis.statistics.load import LogCoverage
from pipeline.ingest.clock_sync import ClockSync
from pipeline.ingest.clocks import DISORDER_SECONDS, EndTime
from pipeline.ingest.counted import ROUNDING_SECONDS, CountedEvents
from pipeline.ingest.counters import CounterDeltas
from pipeline.ingest.ergonomics import ASSUMED_CPUS, concurrent_workers_of, cpus_of
from pipeline.ingest.observed import ObservedTime
from pipeline.ingest.sequence import EventSequence, key_of
from pipeline.model.event import Event
from pipeline.model.jvm import CpusSource, Jvm
from pipeline.model.labels import Source, Tags
from pipeline.model.units import as_date
from pipeline.parsers.flags import size_flag
from pipeline.parsers.items import JvmSetup

RETIRED_HASHES = 16
RETIRED_KEYS = 320
# Of a stamp at a rotation. With more, another JVM's file would often pass for the next one.
STEP_BACK_SECONDS = 0.05
MAX_PAUSES_AT_SAFEPOINT = 5  # a JVM that is short of memory collects several times in one


class Run(Struct, omit_defaults=True):
    """A position is a time on the run's own clock: uptime if the log has it, else the date.

    A log with neither has a `sequence` in place of counted ranges.
    """

    id: str  # from its first event, so the same log has the same id wherever it is read
    stream: str = ""  # tells it from a JVM elsewhere in the fleet that began with just that event
    operator_cpus: float | None = None
    source: Source = "log"
    setup: JvmSetup = JvmSetup()
    has_header: bool = False
    has_safepoints: bool = False
    pauses_since_safepoint: int = 0  # or cycles
    lacks_safepoints_until: float = -math.inf
    exited: bool = False
    most_workers: int = 0  # of any concurrent phase
    events: int = 0
    counted: CountedEvents = field(default_factory=CountedEvents)
    sequence: EventSequence | None = None
    observed: ObservedTime = field(default_factory=ObservedTime)

    by_uptime: bool | None = None
    origin: float | None = None  # the wall time of position 0, by the log
    guessed_origin: float | None = None  # and by when the lines were read
    moved_start: float | None = None  # in place of that guess, to put its log's runs in order
    zone_shift: int | None = None  # from the log's dates to UTC, if they have no zone
    clock_sync: ClockSync | None = None
    # For the gauges, which count quiet time before the log confirms it.
    live_origin: float | None = None
    credited: float = 0.0
    counter_series: dict[str, CounterDeltas] = {}  # of a sampled JVM, by the kind of sample
    # By a hash of each set of columns: the collections and the uptime of its furthest row.
    furthest_rows: dict[int, tuple[float, float]] = {}
    tags: Tags = Tags()
    rules: RuleState | None = None
    episodes: int = 0  # how many its rules had opened when they were last dropped
    trial: Trial | None = None  # what has not yet gone to the experiments

    @property
    def fleet_id(self) -> str:
        return f"{self.id}-{self.stream}" if self.stream else self.id

    @property
    def has_clock(self) -> bool:
        return self.by_uptime is not None

    @property
    def is_undated(self) -> bool:
        """It has uptimes alone, so which files are its own is a guess."""
        return bool(self.by_uptime) and self.origin is None

    @property
    def may_match_by_chance(self) -> bool:
        """With no dates, a pause of microseconds or an untimed cycle is like other JVMs' too."""
        has_short_pauses = self.setup.collector in ("ZGC", "Shenandoah")
        return self.is_undated and (has_short_pauses or self.setup.hides_pauses)

    @property
    def was_live(self) -> bool:
        """Its lines came as they were written, so its start is known even with no dates."""
        return self.clock_sync is not None and self.clock_sync.offset is not None

    @property
    def guessed_start(self) -> float | None:
        """None if its log has dates, or no uptime."""
        if not self.is_undated:
            return None
        return self.guessed_origin if self.moved_start is None else self.moved_start

    def has_all_safepoints_at(self, position: float) -> bool:
        """They may have been switched on or off, or only a copy with more tags brought some."""
        are_on = self.has_safepoints and self.pauses_since_safepoint <= MAX_PAUSES_AT_SAFEPOINT
        return are_on and position > self.lacks_safepoints_until

    def note_safepoint(self, position: float | None) -> None:
        if self.pauses_since_safepoint > MAX_PAUSES_AT_SAFEPOINT:
            reached = self.observed.last or 0.0, position or 0.0
            self.lacks_safepoints_until = max(self.lacks_safepoints_until, *reached)
        self.has_safepoints, self.pauses_since_safepoint = True, 0

    def learn(self, setup: JvmSetup) -> None:
        told = {name: value for name, value in asdict(setup).items() if value is not None}
        self.setup = JvmSetup(**asdict(self.setup) | told)

    def known_setup(self) -> JvmSetup:
        """With the flags that the shipper gave, where the JVM told none."""
        setup, flags = self.setup, self.tags.flags
        if flags is None or setup.flags is not None:
            return setup
        heap_max_bytes = setup.heap_max_bytes or size_flag(flags, "MaxHeapSize")
        return replace(setup, flags=flags, heap_max_bytes=heap_max_bytes)

    @property
    def knows_cpus(self) -> bool:
        return bool(self.operator_cpus or self.setup.cpus)

    def cpus(self) -> tuple[float, CpusSource]:
        cpus, source = cpus_of(self.setup, self.operator_cpus)
        if source == "assumed" and self.most_workers > 1:
            return ASSUMED_CPUS * self.most_workers, "workers"
        return cpus, source

    def coverage(self) -> LogCoverage:
        setup = self.setup
        cpus, _ = self.cpus()
        return LogCoverage(
            cpus, not setup.hides_pauses, not setup.hides_concurrent_time, self.has_safepoints
        )

    def concurrent_workers(self) -> int:
        return concurrent_workers_of(self.setup, self.cpus()[0])

    def position(self, ended: EndTime) -> float | None:
        uptime, wall = ended.uptime, ended.wall
        if not self.by_uptime:
            return wall
        if uptime is None and wall is not None and self.origin is not None:
            return wall - self.origin
        return uptime

    def knows(self, digest: int, ended: EndTime) -> bool:
        """Whether it remembers this very event, at this time."""
        hashes = self.counted.hashes
        return digest in hashes and hashes[digest] == self.position(ended)

    def has_hash(self, digest: int) -> bool:
        if self.sequence:
            return key_of(digest) in self.sequence.keys
        return digest in self.counted.hashes

    def may_go_on_with(self, event: Event, ended: EndTime) -> bool:
        """Whether a new event lies so near the end of a counted range that it may be the next."""
        position = self.position(ended)
        if position is None or not (counted := self.counted.range_at(position)):
            return False
        margin = DISORDER_SECONDS if event.kind == "pause" else STEP_BACK_SECONDS
        return position > max(counted.last - margin, counted.forgotten_to)

    def has_counted(self, event: Event, digest: int, position: float) -> bool | None:
        """None if it lies in counted time, where nothing else is remembered of it."""
        counted, observed = self.counted.has(digest, position), self.observed
        if counted is not None:
            return counted
        if abs(position - event.duration_seconds - (observed.first or 0)) < ROUNDING_SECONDS:
            return True
        if event.gc_id is not None and observed.last_id is not None:
            return False if event.gc_id > observed.last_id else None
        return None

    def guess_origin(self, guess: float) -> bool:
        """Lines are read after they are written, so the earliest guess is the best.

        True if that moves the run's start into another second.
        """
        last = self.guessed_origin
        self.guessed_origin = guess if last is None else min(guess, last)
        return last is not None and guess < math.floor(last)

    def retire(self) -> None:
        """Keep only what it takes to know its events again, or to go on should more come."""
        self.episodes = self.rules.episodes.opened if self.rules else self.episodes
        self.rules = self.trial = self.live_origin = None
        if self.source != "jstat":  # only its start tells its next rows from another JVM's
            self.clock_sync = None
        self.counted.thin(RETIRED_HASHES)
        if self.sequence:
            self.sequence.thin(RETIRED_KEYS)

    def _start(self) -> float | None:
        """In a log with only dates, its first event stands in, so that runs have an order."""
        if self.by_uptime:
            return self.guessed_start if self.origin is None else self.origin
        if self.has_clock and self.source == "log" and self.counted.ranges:
            return self.counted.ranges[0].first + (self.zone_shift or 0)
        return None

    def record(self) -> Jvm:
        setup = self.known_setup()
        cpus, cpus_source = self.cpus()
        start = self._start()
        return Jvm(
            run=self.id,
            source=self.source,
            start=as_date(start),
            start_estimated=self.guessed_start is not None,
            exited=self.exited,
            collector=setup.collector,
            version=setup.version,
            flags=None if setup.flags is None else list(setup.flags),
            heap_max_bytes=setup.heap_max_bytes,
            cpus=float(cpus),
            cpus_source=cpus_source,
            parallel_workers=setup.parallel_workers,
            concurrent_workers=setup.concurrent_workers,
            variant=self.tags.variant,
            is_default=self.tags.is_default,
            group=id_of(configuration_of(setup, self.tags.variant)),
            app_version=self.tags.app_version,
        )
