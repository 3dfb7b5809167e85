"""Is a candidate better than the control? Groups of trials become the record of an experiment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from pipeline.analysis.experiments.measures import (
    RUINOUS_RESTARTS,
    SHARES,
    GroupMetrics,
    fitness,
    measure,
    pause_percentile,
)
from pipeline.analysis.experiments.trial import (
    LONGEST_WARM_UP_SECONDS,
    Trial,
    configuration_of,
    differences,
)
from pipeline.analysis.statistics.totals import bucket_of, merged
from pipeline.model.experiment import (
    Argument,
    Estimate,
    Experiment,
    Group,
    Outcome,
    Scoring,
    Subject,
)
from pipeline.model.labels import Labels
from pipeline.model.units import as_date, duration

# Two intervals must lie this factor apart. One run can't show how much runs differ by themselves.
MARGIN, MARGIN_ACROSS_JVMS = 1.3, 1.05
LEAST_PAUSE_SECONDS = 0.01
LEAST_LOAD_POINTS = 0.25
HEAP_MARGIN = 1.05
# Nothing makes up for a load this high, when it is also several times the control's.
RUINOUS_LOAD_PERCENT, RUINOUS_RATIO = 10, 2
# To trade heap, the rest must be known to be no further apart than this.
SAME_WITHIN = 1.5

# A pause is an outlier if it is this far beyond the control's longest, by both measures.
OUTLIER_RATIO, OUTLIER_SECONDS = 3, 0.1
LEAST_OUTLIERS, OUTLIER_CHANCE = 5, 0.01
OUTLASTING_RATIO = 3  # of the time that the control takes to run out of memory
LEAST_PAUSES = 10  # with fewer, to find no difference says nothing

WARM_UP_SHARE = 0.2  # of the shortest run

_FAILURES_FIGURE = "out-of-memory errors"

Groups = Mapping[str, Sequence[Trial]]


class Judgement(NamedTuple):
    outcome: Outcome | None  # None for the control
    gains: list[str]
    losses: list[str]


def judge(control: GroupMetrics, candidate: GroupMetrics) -> Judgement:
    """A difference counts only if it is sure, and matters."""
    margin = MARGIN_ACROSS_JVMS if control.across_jvms and candidate.across_jvms else MARGIN
    by_bytes = control.cost is not None and candidate.cost is not None
    cost_name = "GC time per byte" if by_bytes else "gc_tot_load"
    ours, theirs = (m.cost if by_bytes else m.load for m in (candidate, control))
    pause_name, pause_order = _of_pauses(control, candidate, margin)
    cost_order = _order(ours, theirs, margin) if _matters(ours, theirs, control) else 0
    # A log that leaves out concurrent time can show its side to cost more, but never less.
    flattered = control.hides_concurrent_time - candidate.hides_concurrent_time
    orders = {
        pause_name: pause_order,
        cost_name: 0 if cost_order == flattered else cost_order,
        "stalls": _order(candidate.stalls, control.stalls, margin),
    }
    if pause_order <= 0 and (limit := _outlier_limit(control, candidate)):
        orders[f"pauses over {duration(limit)}"] = 1
    if any(orders.values()) or (not flattered and _are_close(ours, theirs)):
        orders["heap size"] = _of_heaps(control, candidate)
    if candidate.stalled > control.stalled and min(orders.values()) < 0:
        orders["stalls"] = 1
    orders[_FAILURES_FIGURE] = _of_failures(control, candidate)
    gains = [name for name, order in orders.items() if order < 0]
    losses = [name for name, order in orders.items() if order > 0]
    is_ruined = _FAILURES_FIGURE in losses or (
        cost_name in losses and _is_ruinous(control, candidate)
    )
    if losses and (not gains or is_ruined):
        return Judgement("worse", gains, losses)
    if gains:
        return Judgement("trade-off" if losses else "better", gains, losses)
    return Judgement("inconclusive", gains, losses)


def _order(ours: Estimate | None, theirs: Estimate | None, margin: float) -> int:
    """1 if ours is surely higher, -1 if surely lower, else 0."""
    return _is_above(ours, theirs, margin) - _is_above(theirs, ours, margin)


def _is_above(one: Estimate | None, other: Estimate | None, margin: float) -> bool:
    if one is None or other is None or one.low is None or other.high is None:
        return False
    return one.low > margin * other.high


def _of_pauses(control: GroupMetrics, candidate: GroupMetrics, margin: float) -> tuple[str, int]:
    for share in SHARES:
        ours, theirs = candidate.pauses[share], control.pauses[share]
        if not (ours and theirs):
            break
        matters = abs(ours.value - theirs.value) >= LEAST_PAUSE_SECONDS
        order = _order(ours, theirs, margin) if matters else 0
        # A long tail is a loss even with no upper bound. A gain takes both, as tails are noisy.
        if order > 0 or None not in (ours.high, theirs.high):
            return f"p{100 * share:.0f} pause", order
    return "pauses", 0


def _outlier_limit(control: GroupMetrics, candidate: GroupMetrics) -> float | None:
    """A length that the candidate's pauses often pass, and that the control's never come near.

    One bad hour in a day is too rare for p99, and only widens the interval of the load.
    """
    ours, theirs = candidate.totals, control.totals
    if not (ours.pause_count and theirs.pause_count and theirs.pause_max_seconds):
        return None
    limit = max(
        OUTLIER_RATIO * theirs.pause_max_seconds, theirs.pause_max_seconds + OUTLIER_SECONDS
    )
    outliers = sum(n for bucket, n in ours.sketch.items() if bucket > bucket_of(limit))
    # That all of them fall to the candidate, if both are alike. A short control proves little.
    chance = (ours.pause_count / (ours.pause_count + theirs.pause_count)) ** outliers
    return limit if outliers >= LEAST_OUTLIERS and chance < OUTLIER_CHANCE else None


def _of_failures(control: GroupMetrics, candidate: GroupMetrics) -> int:
    """One is a loss if the control had none. A gain takes outlasting the control by far."""
    ours, n = candidate.failures, candidate.failures + control.failures
    if not ours:
        return -(control.failures * candidate.seconds >= OUTLASTING_RATIO * control.seconds)
    share = candidate.seconds / (candidate.seconds + control.seconds)
    spread = sqrt(n * share * (1 - share))  # of its failures, if both sides are alike
    return not control.failures or ours - 0.5 > n * share + 2 * spread


def _of_heaps(control: GroupMetrics, candidate: GroupMetrics) -> int:
    ours, theirs = candidate.heap_max_bytes, control.heap_max_bytes
    if not ours or not theirs:
        return 0
    is_gain = theirs > HEAP_MARGIN * ours and not candidate.failures
    return (ours > HEAP_MARGIN * theirs) - is_gain


def _matters(ours: Estimate | None, theirs: Estimate | None, control: GroupMetrics) -> bool:
    """Whether the difference would move the control's load, at the control's traffic."""
    if not (ours and theirs and theirs.value and control.load):
        return True
    return abs(ours.value / theirs.value - 1) * control.load.value >= LEAST_LOAD_POINTS


def _are_close(ours: Estimate | None, theirs: Estimate | None) -> bool:
    if not (ours and theirs and ours.high and theirs.high and ours.low and theirs.low):
        return False
    return max(ours.high / theirs.low, theirs.high / ours.low) <= SAME_WITHIN


def _is_ruinous(control: GroupMetrics, candidate: GroupMetrics) -> bool:
    if not (control.load and candidate.load):
        return False
    return candidate.load.value >= max(RUINOUS_LOAD_PERCENT, RUINOUS_RATIO * control.load.value)


def has_evidence(group: Group) -> bool:
    """Whether a clear difference would have shown."""
    costs = group.gc_seconds_per_gib, group.gc_tot_load
    is_bounded = any(cost and cost.high is not None for cost in costs)
    return is_bounded and (group.pause_count or 0) >= LEAST_PAUSES


def control_of(groups: Groups) -> str:
    """The group that is marked as the default, else the one with the longest-running JVM."""

    def claim(name: str) -> tuple[bool, float]:
        trials = groups[name]
        return any(t.is_default for t in trials), max(t.age_seconds for t in trials)

    return max(groups, key=claim)


def evaluate(name: str, groups: Groups, control: str, scoring: Scoring) -> Experiment:
    trials = [trial for group in groups.values() for trial in group]
    shortest = min(max(trial.after(0).span for trial in group) for group in groups.values())
    warm_up = min(LONGEST_WARM_UP_SECONDS, WARM_UP_SHARE * shortest)
    measures = {group: measure(groups[group], warm_up) for group in groups}
    experiment = Experiment(
        experiment=name,
        source=trials[0].source,
        start=as_date(min((t.start for t in trials if t.start is not None), default=None)),
        end=as_date(max((t.end for t in trials if t.end is not None), default=None)),
        scoring=scoring,
        groups=[],
        subjects=[],
    )
    baseline = configuration_of(groups[control][0].setup, groups[control][0].variant)
    for group in sorted(groups, key=lambda group: group != control):
        ours, first = measures[group], groups[group][0]
        judged = Judgement(None, [], []) if group == control else judge(measures[control], ours)
        subjects = list(_subjects(group, groups[group], judged.outcome, scoring))
        experiment.subjects += subjects
        experiment.groups.append(
            Group(
                group=group,
                is_default=group == control,
                version=first.setup.version,
                collector=first.setup.collector,
                heap_max_bytes=first.setup.heap_max_bytes,
                variant=first.variant,
                differences=differences(baseline, configuration_of(first.setup, first.variant)),
                subject_count=len(subjects),
                observed_seconds=ours.totals.load.observed_seconds or None,
                pause_count=ours.totals.pause_count,
                fitness=fmean(subject.fitness for subject in subjects),
                pause_p99_seconds=ours.pauses[0.99],
                gc_tot_load=ours.load,
                stall_seconds_per_second=ours.stalls,
                gc_seconds_per_gib=ours.cost,
                heap_after_bytes=ours.heap_after,
                verdict=judged.outcome,
                gains=judged.gains,
                losses=judged.losses,
            )
        )
    return experiment


def _subjects(
    group: str, trials: Sequence[Trial], verdict: Outcome | None, scoring: Scoring
) -> Iterator[Subject]:
    jvms: dict[Labels, list[Trial]] = defaultdict(list)
    for trial in trials:
        jvms[trial.labels].append(trial)
    for index, (labels, runs) in enumerate(jvms.items()):
        totals = merged(block for run in runs for block in run.parts())
        setup, restarts = runs[0].setup, len(runs) - 1
        ruined = verdict is not None and restarts >= RUINOUS_RESTARTS
        yield Subject(
            subject=runs[0].run,
            group=group,
            index=index,
            is_default=verdict is None,
            cluster=labels.env,
            host=labels.host,
            jvm=labels.jvm,
            runs=[run.run for run in runs],
            restarts=restarts,
            command_line=None if setup.flags is None else list(map(_argument, setup.flags)),
            start=as_date(min((r.start for r in runs if r.start is not None), default=None)),
            end=as_date(max((r.end for r in runs if r.end is not None), default=None)),
            pause_percentile_seconds=pause_percentile(totals, scoring.percentile),
            pause_total_seconds=totals.pause_total_seconds,
            heap_max_bytes=setup.heap_max_bytes,
            fitness=0.0 if ruined else fitness(totals, setup.heap_max_bytes, scoring),
            verdict=verdict,
        )


def _argument(flag: str) -> Argument:
    name, has_value, value = flag.partition("=")
    return Argument(name, value if has_value else None)
