"""Two files of one dated run may hold the same events in other words, as behind other prefixes."""

from dataclasses import dataclass, field

from pipeline.runs.reading import Observation, Reading

# Across a rotation, stamps step back by milliseconds at most.
OVERLAP_SECONDS = 0.1


@dataclass
class _Frontier:
    """How far a run has been read."""

    position: float
    n_events: int = 0  # read at that very stamp
    n_to_skip: int | None = None  # of those, while a file goes over what was read

    def check_for_step_back(self, position: float) -> None:
        if self.n_to_skip is None and position < self.position - OVERLAP_SECONDS:
            self.n_to_skip = self.n_events

    def has_passed(self, position: float) -> bool:
        if self.n_to_skip is not None and position < self.position:
            return True
        if self.n_to_skip and position == self.position:
            self.n_to_skip -= 1
            return True
        self.n_events = self.n_events + 1 if position == self.position else 1
        self.position, self.n_to_skip = position, None
        return False


@dataclass
class Overlap:
    """Files must come oldest first."""

    n_files: int
    _by_run: dict[str, _Frontier] = field(default_factory=dict)
    # A copy of a header begins a new run, which its first event shows to be a known one.
    _by_first_event: dict[tuple[float | None, float, float], _Frontier] = field(
        default_factory=dict
    )
    _n_to_check: int = 0

    def next_file(self) -> None:
        self._n_to_check = 2  # the first event may still be the last file's, held for its details

    def remove_from(self, reading: Reading) -> int:
        if self.n_files == 1:
            return 0
        new = [seen for seen in reading.observations if not self._is_repeat(seen)]
        repeats, reading.observations = len(reading.observations) - len(new), new
        return repeats

    def _is_repeat(self, seen: Observation) -> bool:
        if (position := seen.position) is None or seen.run.origin is None:
            return False
        if (frontier := self._by_run.get(seen.run.id)) is None:
            first = seen.wall, position, seen.event.duration_seconds
            frontier = self._by_first_event.setdefault(first, _Frontier(position))
            self._by_run[seen.run.id], frontier.n_to_skip = frontier, frontier.n_events
        if self._n_to_check:
            self._n_to_check -= 1
            frontier.check_for_step_back(position)
        return frontier.has_passed(position)
