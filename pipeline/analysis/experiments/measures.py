"""A group's figures, in forms that are fair between runs of unequal length and traffic.

A 95% interval comes from the scatter between units: whole JVMs if enough, else blocks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.analysis.experiments.trial import Trial
from pipeline.analysis.statistics.totals import Totals, bucket_of, merged, ranked
from pipeline.errors import UserError
from pipeline.model.experiment import Estimate, Scoring

GIB = 2**30
# A percentile needs pauses beyond it to have an upper bound, so short runs compare a lower one.
SHARES = (0.99, 0.9, 0.75, 0.5)

LEAST_UNITS = 4
_Z = 1.959964

Pair = tuple[float, float]  # a unit's part of a ratio's numerator and denominator

RUINOUS_RESTARTS = 4


@dataclass(frozen=True)
class GroupMetrics:
    totals: Totals
    heap_max_bytes: int | None
    across_jvms: bool  # the intervals hold the scatter from run to run
    pauses: dict[float, Estimate | None]  # by share
    load: Estimate | None
    stalls: Estimate | None
    cost: Estimate | None  # GC's seconds of the whole JVM, for each GiB allocated
    heap_after: Estimate | None
    stalled: float  # thread seconds for each second, warm-up included
    hides_concurrent_time: bool  # so its cost is only a lower bound
    failures: int  # runs that ran out of memory
    seconds: float  # observed, warm-up included


def measure(trials: Sequence[Trial], warm_up_seconds: float) -> GroupMetrics:
    warm = ((trial.cpus, trial.after(warm_up_seconds).totals) for trial in trials)
    by_run = [(cpus, [blocks[slot] for slot in sorted(blocks)]) for cpus, blocks in warm if blocks]
    across_jvms = len(by_run) >= LEAST_UNITS
    units = [
        (cpus, unit)
        for cpus, blocks in by_run
        for unit in ([merged(blocks)] if across_jvms else blocks)
    ]
    totals = [unit for _, unit in units]
    whole = merged(totals)
    loads = [unit.load for unit in totals if unit.load.seq_had_seconds]
    lost = [(100 * (x.seq_lost_seconds + x.conc_lost_seconds), x.seq_had_seconds) for x in loads]
    peaks = ([b.heap_after_max_bytes for b in blocks] for _, blocks in by_run)
    ever = merged(block for trial in trials for block in trial.parts())
    ever_seconds = ever.load.observed_seconds or 1
    stalls = [
        (u.stall_seconds, u.load.observed_seconds) for u in totals if u.stall_seconds is not None
    ]
    costs = [(_seconds(unit, cpus), (unit.allocated_bytes or 0) / GIB) for cpus, unit in units]
    return GroupMetrics(
        totals=whole,
        heap_max_bytes=trials[0].setup.heap_max_bytes,
        across_jvms=across_jvms,
        pauses={share: percentile(totals, whole, share) for share in SHARES},
        load=ratio(lost),
        stalls=ratio(stalls),
        cost=ratio(costs) if whole.pause_count else None,
        heap_after=ratio([(peak, 1) for run in peaks for peak in run if peak is not None]),
        stalled=(ever.stall_seconds or 0.0) / ever_seconds,
        hides_concurrent_time=any(trial.setup.hides_concurrent_time for trial in trials),
        failures=sum(trial.ran_out_of_memory for trial in trials),
        seconds=ever_seconds,
    )


def _seconds(unit: Totals, cpus: float) -> float:
    return (unit.pause_total_seconds or 0.0) + (unit.concurrent_cpu_seconds or 0.0) / cpus


def ratio(pairs: Sequence[Pair]) -> Estimate | None:
    """A ratio of sums, so that neither a run's length nor its traffic weighs in."""
    if not (total := sum(below for _, below in pairs)):
        return None
    value = sum(above for above, _ in pairs) / total
    if len(pairs) < LEAST_UNITS:
        return Estimate(value)
    reach = _t_value(len(pairs) - 1) * _standard_error(pairs, value)
    return Estimate(value, max(value - reach, 0.0), value + reach)


def percentile(units: Sequence[Totals], whole: Totals, share: float) -> Estimate | None:
    """Woodruff's method: how unsure the share of longer pauses is, read back as pause times."""
    if not (n := sum(whole.sketch.values())):
        return None
    value = pause_at(whole, math.ceil(share * n))
    if len(units) < LEAST_UNITS:
        return Estimate(value)
    bucket = bucket_of(value)
    pairs = [
        (sum(count for at, count in unit.sketch.items() if at > bucket), sum(unit.sketch.values()))
        for unit in units
    ]
    between_units = _standard_error(pairs, sum(above for above, _ in pairs) / n)
    reach = max(_t_value(len(units) - 1) * between_units, _Z * math.sqrt(share * (1 - share) / n))
    low, high = math.floor((share - reach) * n), math.ceil((share + reach) * n)
    return Estimate(
        value,
        pause_at(whole, low) if low >= 1 else None,
        pause_at(whole, high) if high < n else None,
    )


def _standard_error(pairs: Sequence[Pair], value: float) -> float:
    squares = sum((above - value * below) ** 2 for above, below in pairs)
    return math.sqrt(squares * len(pairs) / (len(pairs) - 1)) / sum(below for _, below in pairs)


def _t_value(degrees: int) -> float:
    """Student's 97.5th percentile by its series, which is within 1% from 3 degrees on."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


def parse_scoring(percentile: float, weights: str) -> Scoring:
    try:
        numbers = [float(weight) for weight in weights.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != 3 or not all(0 <= number < 1e12 for number in numbers):
        raise UserError(f"Bad weights '{weights}'. Write three numbers of 0 or more, as 1,1,1.")
    if not 0 <= percentile <= 100:
        raise UserError(f"Bad percentile {percentile}. It must be from 0 to 100.")
    return Scoring(float(percentile), *numbers)


def pause_percentile(totals: Totals, percentile: float) -> float | None:
    """The sorted pause at index floor(p n / 100), counted from 0."""
    if not (n := sum(totals.sketch.values())):
        return None
    return pause_at(totals, min(math.floor(percentile * n / 100) + 1, n))


def pause_at(totals: Totals, rank: int) -> float:
    most = totals.pause_max_seconds or 0.0
    (seconds,) = ranked(totals.sketch, [rank], most)
    return min(max(seconds, totals.pause_min_seconds or 0.0), most)


def fitness(totals: Totals, heap_bytes: int | None, scoring: Scoring) -> float:
    """Groningen's. Its terms are not normalised, so it is nearly 1/p99."""
    terms = (
        (scoring.pause_weight, pause_percentile(totals, scoring.percentile)),
        (scoring.total_weight, totals.pause_total_seconds),
        (scoring.heap_weight, (heap_bytes or 0) / 2**20),
    )
    return sum((weight / value for weight, value in terms if value), 0.0)
