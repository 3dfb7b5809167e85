"""Two files of one dated run may hold the same events in other words, as behind other prefixes."""

from dataclasses import dataclass, field

from pipeline.runs.reading import Observation, Reading

# Across a rotation, stamps step back by milliseconds at most.
OVERLAP_SECONDS = 0.1


@dataclass
class Overlap:
    """Files must come oldest first."""

    n_files: int
    _read_until: dict[str, float] = field(default_factory=dict)  # by run
    _n_latest: int = 0  # events read at that very stamp
    _opening: int = 0  # the first event may still be the last file's, held for its details
    _skipping: bool = False

    def next_file(self) -> None:
        self._opening = 2

    def remove_from(self, reading: Reading) -> int:
        if self.n_files == 1:
            return 0
        new = [seen for seen in reading.observations if not self._is_repeat(seen)]
        repeats, reading.observations = len(reading.observations) - len(new), new
        return repeats

    def _is_repeat(self, seen: Observation) -> bool:
        if seen.position is None or seen.run.origin is None:
            return False
        until = self._read_until.get(seen.run.id, seen.position)
        if self._opening:
            self._opening -= 1
            self._skipping |= seen.position < until - OVERLAP_SECONDS
        if self._skipping and seen.position == until:
            self._n_latest -= 1
        self._skipping &= seen.position <= until and self._n_latest >= 0
        if not self._skipping:
            self._n_latest = max(self._n_latest, 0) + 1 if seen.position == until else 1
            self._read_until = {seen.run.id: seen.position}
        return self._skipping
