"""What PrintGCStats and GCViewer share: all events of some logs on one clock, and its caveats."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline.errors import UserError
from pipeline.files.reading import LogSet
from pipeline.ingest.clocks import SLACK_SECONDS, EndTime
from pipeline.ingest.observed import Gap
from pipeline.ingest.result import TimedEvent
from pipeline.model.event import Event
from pipeline.model.units import duration
from pipeline.parsers.figures import NEAR_IDS
from pipeline.parsers.items import JvmSetup

# A run may be shorter than the slack. Then a smaller step back tells, if it goes most of the way.
JITTER_SECONDS = 0.05


@dataclass
class ReplayClock:
    """Lays JVM runs end to end. A run with dates alone begins at 0."""

    first: float | None = None
    now: float = 0.0
    restarts: int = 0
    _offset: float = 0.0
    _zero: float = 0.0
    _last: TimedEvent | None = None
    # Up to the present run's first event.
    _missed_earlier: float = 0.0
    _had_doubts: bool = False

    @property
    def elapsed(self) -> float:
        return 0.0 if self.first is None else self.now - self.first

    @property
    def missing_seconds(self) -> float:
        """Of the elapsed time, what surely no file covers. It would make the loads read low."""
        proven = (gap for gap in self._gaps if gap.id_after is not None)
        return self._missed_earlier + sum(gap.end - gap.start for gap in proven)

    @property
    def may_miss_more(self) -> bool:
        """With no GC ids, a long silence between two files may be a missing one."""
        return self._had_doubts or any(gap.id_after is None for gap in self._gaps)

    @property
    def _gaps(self) -> list[Gap]:
        return self._last.run.observed.gaps if self._last else []

    def start_of(self, timed: TimedEvent) -> float | None:
        """The event's own stamp, if it has one. Call it for every event, in order."""
        event, by_uptime = timed.event, timed.run.by_uptime
        uptime = event.uptime_seconds if by_uptime else None
        undated = event.start is None or event.time_estimated
        if timed.position is None or (uptime is None and undated):
            return None
        start = timed.position - event.duration_seconds
        if (last := self._last) and last.run is not timed.run:
            self._missed_earlier, self._had_doubts = self.missing_seconds, self.may_miss_more
        self._last = timed
        if last is None or _is_restart(last, timed):
            self.restarts += last is not None
            if last and by_uptime and _lacks_beginning(timed):
                self._missed_earlier += start
            self._offset, self._zero = self.now, 0.0 if by_uptime else start
        return round(start - self._zero, 6) if uptime is None else uptime

    def advance(self, stamp: float) -> None:
        self.now = self.overall(stamp)
        # A long pause is read after the concurrent phases that ended within it.
        self.first = self.now if self.first is None else min(self.first, self.now)

    def overall(self, stamp: float) -> float:
        """A stamp of the present run, counted on from the runs before it."""
        return self._offset + stamp


def end_of(event: Event, start: float) -> float:
    """Rounded, so that it is the very number that the closing line printed."""
    return round(start + event.duration_seconds, 9)


def is_unified(timed: TimedEvent) -> bool:
    """JDK 8 can print ids too, but names its version when it does."""
    return timed.event.gc_id is not None and not (timed.run.setup.version or "").startswith("1.")


def is_part_of_cycle(event: Event) -> bool:
    """Generational ZGC has an event for each generation, and then one for the whole cycle."""
    return event.name.endswith(" Generation")


def _is_restart(last: TimedEvent, timed: TimedEvent) -> bool:
    """By uptime and headers. Dates also jump when the host's clock is set."""
    was, now = last.position or 0.0, timed.position or 0.0
    if was - now > SLACK_SECONDS or (was - now > JITTER_SECONDS and now < was / 2):
        return True
    # Pieces of one log under unlike names are runs of their own, though the clock goes on.
    if timed.run is last.run:
        return False
    starts = [EndTime.of(each.event).jvm_start for each in (last, timed)]
    began_later = starts[0] and starts[1] and starts[1] >= starts[0] + was - SLACK_SECONDS
    if began_later and not last.run.observed.goes_on_with(now, timed.event.gc_id):
        return True
    return timed.run.has_header or timed.run.by_uptime != last.run.by_uptime


def _lacks_beginning(first: TimedEvent) -> bool:
    """Whether rotation has taken the files before a run's first event."""
    if first.run.has_header:
        return False
    if (gc_id := first.event.gc_id) is not None:
        return gc_id > NEAR_IDS
    has_rotated_banner, old = first.run.setup.version is not None, first.event.old
    return has_rotated_banner or bool(old and old.before_bytes)


@dataclass
class Replay:
    logs: LogSet
    clock: ReplayClock = field(default_factory=ReplayClock)
    events: int = 0
    # The runs whose logs leave something out. A later line can show that one does not after all.
    _incomplete: dict[str, JvmSetup] = field(default_factory=dict)

    @property
    def hides_pauses(self) -> bool:
        return any(setup.hides_pauses for setup in self._incomplete.values())

    @property
    def hides_concurrent_time(self) -> bool:
        return any(setup.hides_concurrent_time for setup in self._incomplete.values())

    def batches(self) -> Iterator[list[TimedEvent]]:
        """Fails at the end if the input was bad and gave nothing."""
        sampled = None
        for _, file, result in self.logs.read():
            # The old formats have no place for a failure.
            events = [timed for timed in result.events if timed.event.kind != "failure"]
            self.events += len(events)
            sampled = sampled or (file if result.samples or result.stacks else None)
            for run in result.runs():
                if run.setup.hides_pauses or run.setup.hides_concurrent_time:
                    self._incomplete[run.id] = run.setup
                else:
                    self._incomplete.pop(run.id, None)
            yield events
        if not self.events:
            self.logs.raise_faults()
            if sampled:
                raise UserError(
                    f"{sampled} holds samples of jstat or jvm-profiler, and no collections. "
                    "Give a GC log, or use gcstream analyze."
                )

    def caveats(self) -> Iterator[str]:
        """What the figures leave out, for which the old formats have no room."""
        if self.hides_pauses:
            yield (
                "The log leaves out pauses, so the figures do too. "
                "Use -Xlog:gc* (JDK 8: -XX:+PrintGCDetails)."
            )
        if self.clock.restarts:
            yield f"The figures cover {self.clock.restarts + 1:,} JVM runs, laid end to end."
        if missing := self.clock.missing_seconds:
            yield f"Files or lines are missing for {duration(missing)}, so that time is left out."
        if self.clock.may_miss_more:
            yield "A file may be missing from a long silence. If so, the loads read low."
