"""Events that fall in time that was already counted wait here until it is clear whose they are."""

from itertools import pairwise

from msgspec import Struct

from pipeline.ingest.clocks import DISORDER_SECONDS, EndTime
from pipeline.ingest.counted import event_hash
from pipeline.ingest.run import Run
from pipeline.ingest.run_index import RunIndex
from pipeline.model.event import Event
from pipeline.parsers.figures import NEAR_IDS
from pipeline.parsers.items import JvmSetup, RunMarker

MAX_WAITING_EVENTS = 256  # or as many as a run keeps hashes of
MISSES = 2  # events with no match between them, that a run would have logged but did not
HITS = 8  # events in a row that pass its Bloom filter, which is as good as one known hash
SURE_COLLECTIONS = 5  # that must match in a run where one may match by chance


class RunMatch(Struct, array_like=True):
    """How the waiting events compare with one run's."""

    position: float | None = None  # of the latest
    matches: int = 0
    misses: int = 0  # since the latest match
    hits: int = 0  # since that, or the latest event that the run lacks
    collections: int = 0  # the pauses or cycles among the matches

    def note(self, event: Event, digest: int, position: float, run: Run) -> None:
        counted = run.has_counted(event, digest, position)
        self.hits += counted is None and bool(run.counted.is_in_filter(digest, position))
        if counted or self.hits == HITS:
            self.matches += 1
            self.collections += _is_collection(event, run)
            self.misses = self.hits = 0
        elif counted is False:
            self.hits = 0  # or chance alone would add up to a match
            # A copy may go on with a new event that has the run's last stamp.
            is_last = not run.counted.is_before_last_stamp(position)
            if _would_have(run, event, position) and not (self.matches and is_last):
                self.misses += 1
        self.position = position

    @property
    def differs(self) -> bool:
        return self.misses >= MISSES

    def may_agree_again(self, run: Run, goes_on: bool) -> bool:
        """The run may lack a few of its own lines. Only where no match is chance can that show."""
        is_chance = self.may_be_chance(run) or (run.origin is None and run.setup.hides_pauses)
        return (self.matches > 0 or goes_on) and not is_chance

    def ends_before(self, position: float, run: Run) -> bool:
        """An undated run's files are joined by a guess, so its next range may be another JVM's."""
        if not (run.is_undated and self.matches) or self.position is None:
            return False
        return run.counted.range_at(position) is not run.counted.range_at(self.position)

    def may_be_chance(self, run: Run) -> bool:
        return run.may_match_by_chance and self.collections < SURE_COLLECTIONS

    def is_ruled_out_by(self, event: Event, digest: int, uptime: float | None, run: Run) -> bool:
        """While the matches may be chance, one collection that the run lacks outweighs them."""
        if uptime is None or not (self.may_be_chance(run) and _is_collection(event, run)):
            return False
        if run.has_counted(event, digest, uptime) is not False:
            return False
        if event.kind == "cycle" and event.gc_id == run.observed.last_id:
            return True  # it has a cycle of that id, if only a moment sooner
        return run.counted.is_before_last_stamp(uptime) and not self.ends_before(uptime, run)

    def proves(self, run: Run, reading: Run | None, is_retry: bool) -> bool:
        is_chance = _are_two_jvms(reading, run) and self.may_be_chance(run) and not is_retry
        return self.matches > self.misses and not (self.differs or is_chance)


class PendingRestart(Struct, omit_defaults=True):
    """What follows events that an earlier run ended with, in lines that have no offsets.

    Two runs may end alike by chance. The events are a retry if the next run is a copy too.
    """

    runs: list[str]  # those that the next run may be a copy of, by id
    items: list[RunMarker | JvmSetup] = []  # the exit and the header
    events: list[Event] = []

    def compare(self, event: Event, ended: EndTime, index: RunIndex) -> None:
        self.events.append(event)
        digest, runs = event_hash(event, ended), filter(None, map(index.get, self.runs))
        self.runs = [run.id for run in runs if run.knows(digest, ended)]

    def is_copy(self, index: RunIndex) -> bool:
        if not self.events:
            return False
        is_sure, ended = len(self.events) >= SURE_COLLECTIONS, EndTime.of(self.events[-1])
        runs = filter(None, map(index.get, self.runs))
        return any(is_sure or _is_at_end(run, run.position(ended)) for run in runs)


class Overlap(Struct, omit_defaults=True):
    """The events are a copy once a run knows their hashes. They are another JVM's once no run can.

    Till then they may be taken for a copy, where a copy is likely to begin: see `presumed`.
    """

    events: list[Event] = []
    runs: dict[str, RunMatch] = {}  # those that the events may be a copy of, by id
    refuted: list[str] = []
    presumed: bool = False
    goes_on: bool = False  # from a copy, so one event that differs does not count against it
    awaits_proof: bool = False  # so no timer decides on them, but only the events that follow
    restart: PendingRestart | None = None

    def is_full(self, limit: int) -> bool:
        """Events that have begun to differ get as long again."""
        is_in_doubt = any(match.misses for match in self.runs.values())
        return len(self.events) >= (2 * limit if is_in_doubt else limit)

    def compare(self, event: Event, ended: EndTime, index: RunIndex) -> bool:
        """Add the event, unless it lies outside the counted time that is being compared."""
        digest, is_inside = event_hash(event, ended), False
        for run in self._compared(index):
            if self.runs[run.id].is_ruled_out_by(event, digest, ended.uptime, run):
                self._refute(run)
        if self.events and self._is_known_elsewhere(digest, ended, index):
            self.presumed = False
            return False
        for run in self._compared(index):
            comparison = self.runs[run.id]
            position = run.position(ended)
            if position is None:  # an event with no stamp goes with its neighbours
                is_inside = True
            elif comparison.ends_before(position, run):
                return False
            elif run.counted.range_at(position):
                is_inside = True
                comparison.note(event, digest, position, run)
                if comparison.differs and not comparison.may_agree_again(run, self.goes_on):
                    self._refute(run)
        if is_inside:
            self.events.append(event)
        return is_inside

    def proven_copy_of(self, index: RunIndex, reading: Run | None, has_offsets: bool) -> Run | None:
        breaks_off = reading and not has_offsets and _are_out_of_sequence(self.events, reading)
        is_retry = bool(breaks_off or (self.restart and self.restart.is_copy(index)))
        proven = (r for r in self._compared(index) if self.runs[r.id].proves(r, reading, is_retry))
        return max(proven, key=lambda run: self.runs[run.id].matches, default=None)

    def next_runs(self, index: RunIndex) -> list[str]:
        """Those that came right after a run which ended with these events."""
        return [
            following.id
            for run, following in pairwise(index.runs)
            if (match := self.runs.get(run.id))
            and match.matches > match.misses
            and not match.differs
            and _is_at_end(run, match.position)
        ]

    def ruled_out(self, index: RunIndex) -> list[str]:
        """Which undated run a file belongs to is a guess, so there one miss is enough."""
        lacking = [r.id for r in index.latest_undated() if any(_lacks(r, e) for e in self.events)]
        return self.refuted + [run for run, match in self.runs.items() if match.differs] + lacking

    def presumed_copy_of(self, index: RunIndex, reading: Run | None) -> Run | None:
        for run in self._compared(index) if self.presumed else ():
            match = self.runs[run.id]
            is_chance = _are_two_jvms(reading, run) and match.may_be_chance(run)
            agrees = not match.misses or (self.goes_on and not match.differs)
            if agrees and not is_chance:
                return run
        return None

    def _refute(self, run: Run) -> None:
        del self.runs[run.id]
        self.refuted.append(run.id)

    def _is_known_elsewhere(self, digest: int, ended: EndTime, index: RunIndex) -> bool:
        """Then a copy of that run begins here, and this comparison is over."""
        others = (run for run in index.latest_undated() if run.id not in self.refuted)
        is_known = any(run.knows(digest, ended) for run in others)
        return is_known and not any(_may_know(run, digest, ended) for run in self._compared(index))

    def _compared(self, index: RunIndex) -> list[Run]:
        return list(filter(None, map(index.get, self.runs)))


def _are_out_of_sequence(events: list[Event], run: Run) -> bool:
    """Whether they can't be the run's next events, by their time or by their first id."""
    uptime, observed = EndTime.of(events[0]).uptime, run.observed
    if uptime is not None and uptime < (observed.last or 0) - DISORDER_SECONDS:
        return True
    gc_id = next((event.gc_id for event in events if event.gc_id is not None), None)
    last_id = -1 if observed.last_id is None else observed.last_id
    next_id = last_id + 1 if run.setup.hides_pauses else last_id - NEAR_IDS
    return gc_id is not None and not next_id <= gc_id <= last_id + NEAR_IDS


def _are_two_jvms(one: Run | None, other: Run) -> bool:
    """A run with no header may be the later files of another."""
    return one is not None and one is not other and one.has_header and other.has_header


def _is_at_end(run: Run, position: float | None) -> bool:
    return (position or 0) >= (run.observed.last or 0) - DISORDER_SECONDS


def _may_know(run: Run, digest: int, ended: EndTime) -> bool:
    """Where another run may match by chance, it is enough that a Bloom filter has the event."""
    if run.may_match_by_chance and ended.uptime is not None:
        return run.counted.has(digest, ended.uptime) is not False
    return run.knows(digest, ended)


def _lacks(run: Run, event: Event) -> bool:
    position = run.position(ended := EndTime.of(event))
    if position is None or not run.counted.range_at(position) or run.may_go_on_with(event, ended):
        return False
    counted = run.has_counted(event, event_hash(event, ended), position)
    return counted is False and _would_have(run, event, position)


def _would_have(run: Run, event: Event, position: float) -> bool:
    """Another log of the same JVM may have more tags, and so more kinds of event."""
    if event.kind == "safepoint":  # several may share a stamp, and a file may end among them
        return run.has_all_safepoints_at(position) and run.counted.is_well_inside(position)
    return _is_collection(event, run)


def _is_collection(event: Event, run: Run) -> bool:
    """Of the kind that every log of this run has. The cycles of ZGC's generations are details."""
    if run.setup.hides_pauses:
        return event.kind == "cycle" and not event.name.endswith(" Generation")
    return event.kind == "pause"
