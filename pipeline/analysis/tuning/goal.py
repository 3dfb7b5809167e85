"""What counts as better, when a set of flags is held against the given ones."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, NamedTuple

from pipeline.analysis.experiments.evaluation import LEAST_LOAD_POINTS
from pipeline.analysis.experiments.measures import ratio
from pipeline.model.experiment import Estimate
from pipeline.model.tuning import Measurement, Tradeoff

OBJECTIVES = {
    "pause": "pause_total_seconds",
    "p99": "pause_p99_seconds",
    "gc-cpu": "gc_cpu_seconds",
    "time": "run_seconds",
    "heap": "heap_max_bytes",
    "fitness": "fitness",
}
LEAST_GAIN = 0.03
LEAST_P99_GAIN_SECONDS = 0.001
# What the same work allocates differs by up to a tenth between runs, with the compiler's timing.
LEAST_WORK_SHARE, LEAST_WORK_SHARE_OF_A_RUN = 0.9, 0.8

SUMS = "pause_total_seconds", "gc_cpu_seconds", "run_seconds"  # less work makes these smaller
_FIGURES = Measurement.__struct_fields__
_TIME_WEIGHT = 0.1  # so that of two with nearly the same gain, the faster wins
_SLOWDOWN_WEIGHT = 10  # so a tenth more run time than is allowed cancels any gain


class RunPair(NamedTuple):
    """Two runs that followed each other."""

    given: Measurement
    candidate: Measurement


@dataclass(frozen=True)
class Goal:
    figure: str = OBJECTIVES["pause"]  # a field of Measurement
    maximize: bool = False
    max_slowdown: float = 0.05

    def value(self, measurement: Measurement) -> float:
        return float(getattr(measurement, self.figure))

    def least_gain(self, given: Measurement) -> float:
        """In the figure's own unit. To save 2 ms of a minute is no reason to change flags."""
        least = LEAST_GAIN * self.value(given)
        if self.figure in ("pause_total_seconds", "gc_cpu_seconds"):
            return max(least, LEAST_LOAD_POINTS / 100 * given.run_seconds)
        return max(least, LEAST_P99_GAIN_SECONDS) if self.figure == "pause_p99_seconds" else least

    def has_room(self, given: Measurement) -> bool:
        return self.maximize or self.value(given) > self.least_gain(given)

    def gains(self, candidate: Measurement, given: Measurement) -> bool:
        saved = (self.value(given) - self.value(candidate)) * (-1 if self.maximize else 1)
        return saved > self.least_gain(given)

    def score(self, candidate: Measurement, given: Measurement) -> float:
        """Lower is better, and the given flags have 1."""
        ours, theirs = self.value(candidate), self.value(given)
        above, below = (theirs, ours) if self.maximize else (ours, theirs)
        slowdown = candidate.run_seconds / given.run_seconds - 1
        share = above / below if below else math.inf if above else 1.0
        excess = max(slowdown - self.max_slowdown, 0)
        return min(share, 10.0) + _TIME_WEIGHT * slowdown + _SLOWDOWN_WEIGHT * excess

    def gain(self, pairs: Sequence[RunPair], same_layout: bool) -> Estimate | None:
        """A sum counts as if the candidate had done all of the work."""
        given, candidate = means_of(pairs)
        done = min(work_share(candidate, given, same_layout), 1)
        scale = 1 / done if done and self.figure in SUMS else 1
        share = ratio([(scale * self.value(p.candidate), self.value(p.given)) for p in pairs])
        if share is None or share.low is None or share.high is None:
            return None
        if self.maximize:
            return Estimate(share.value - 1, share.low - 1, share.high - 1)
        return Estimate(1 - share.value, 1 - share.high, 1 - share.low)

    def is_clearly_slower(self, pairs: Sequence[RunPair]) -> bool:
        """Past the limit and surely slower, or past three times the limit."""
        times = ratio([(pair.candidate.run_seconds, pair.given.run_seconds) for pair in pairs])
        assert times
        limit = self.max_slowdown * (1 if (times.low or 0) > 1 else 3)
        return times.value > 1 + limit


def work_share(candidate: Measurement, given: Measurement, same_layout: bool) -> float:
    """1 if unknown. In a heap of another layout, the same objects may take less memory."""
    due = given.work if same_layout else given.least_work
    return candidate.work / due if due and candidate.work is not None else 1.0


def means_of(pairs: Sequence[RunPair]) -> RunPair:
    return RunPair(*map(mean_of, zip(*pairs, strict=True)))


def mean_of(measurements: Sequence[Measurement]) -> Measurement:
    return _combined(measurements, fmean)


def median_of(measurements: Sequence[Measurement]) -> Measurement:
    return _combined(measurements, median)


def _combined(
    measurements: Sequence[Measurement], combine: Callable[[list[float]], float]
) -> Measurement:
    columns = {name: [getattr(each, name) for each in measurements] for name in _FIGURES}
    figures: dict[str, Any] = {n: None if None in c else combine(c) for n, c in columns.items()}
    return Measurement(**figures)


def tradeoffs(pairs: Sequence[RunPair]) -> list[Tradeoff]:
    found = []
    for figure in (name for name in _FIGURES if name != "least_work"):
        values = [(getattr(pair.candidate, figure), getattr(pair.given, figure)) for pair in pairs]
        if all(None not in both for both in values):
            best, given = map(fmean, zip(*values, strict=True))
            found.append(Tradeoff(figure, given, best, ratio(values)))
    return found
