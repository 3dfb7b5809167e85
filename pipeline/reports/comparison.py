"""`compare` in a terminal, and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from pipeline.records.experiment import Estimate, Experiment, Group, Subject
from pipeline.records.units import UNKNOWN, count, duration, percent, size
from pipeline.reports.phrases import number
from pipeline.reports.text import plain, table

NOTHING = (
    "No experiment was found. One begins when an app and role run two JDK versions, collectors, "
    "heap sizes, sets of GC flags or variants, and shows within about a minute. "
    "Check the filters too."
)
_NAMED_JVMS = 3
_RANKS = {"better": 0, "trade-off": 1, "inconclusive": 2, "worse": 3}


def as_document(experiments: Sequence[Experiment]) -> dict[str, Any]:
    subjects = [
        {"experiment": e.experiment, "app": e.app, "role": e.role, **asdict(subject)}
        for e in experiments
        for subject in e.subjects
    ]
    return {"subjects": subjects, "experiments": experiments}


def comparisons_text(experiments: Sequence[Experiment]) -> str:
    blocks = ("\n".join(map(plain, _comparison(experiment))) for experiment in experiments)
    return "\n\n".join(blocks) or NOTHING


def _comparison(experiment: Experiment) -> Iterator[str]:
    control, *candidates = experiment.groups
    candidates.sort(key=lambda group: (_RANKS[group.verdict or "inconclusive"], -group.fitness))
    groups = {"control": control} | {f"candidate {n}": g for n, g in enumerate(candidates, 1)}
    if experiment.app and experiment.start and experiment.end:
        whose = " ".join(filter(None, (experiment.env, experiment.app, experiment.role)))
        yield f"{whose}, {experiment.start:%Y-%m-%d %H:%M} to {experiment.end:%Y-%m-%d %H:%M} UTC"
        yield ""
    for title, group in groups.items():
        # In the fleet a group's name is a hash, which leads to no JVM.
        named = [s for s in experiment.subjects if experiment.app and s.group == group.group]
        yield from _about(title, group, named)
    yield ""
    rows = [(name, *map(cell, groups.values())) for name, cell in _ROWS.items()]
    yield from (line.rstrip() for line in table([("", *groups), *rows], left=len(groups) + 1))
    yield ""
    yield "  In brackets are 95% intervals; ? is a bound that the evidence does not set."


def _about(title: str, group: Group, subjects: Sequence[Subject]) -> Iterator[str]:
    facts = (
        group.collector,
        group.version and f"JDK {group.version}",
        group.heap_max_bytes and f"{size(group.heap_max_bytes)} heap",
        group.variant and f"variant {group.variant}",
    )
    yield f"{title.capitalize()}: {', '.join([group.group, *(str(x) for x in facts if x)])}"
    if names := sorted({f"{subject.jvm} on {subject.host}" for subject in subjects}):
        more = len(names) - _NAMED_JVMS
        yield f"  JVMs: {', '.join(names[:_NAMED_JVMS])}{f' and {more} more' if more > 0 else ''}"
    if group.verdict:
        yield f"  {_verdict(group)}"
        for name, ours, theirs in ((d.name, d.candidate, d.control) for d in group.differences):
            yield f"  {name}: {theirs or UNKNOWN} -> {ours or UNKNOWN}"


def _verdict(group: Group) -> str:
    if group.verdict == "inconclusive":
        return (
            "INCONCLUSIVE. No difference is both sure and large enough to matter. "
            "Longer runs, or four JVMs a side, can show smaller ones."
        )
    gains = f" It gains in {', '.join(group.gains)}." if group.gains else ""
    losses = f" It loses in {', '.join(group.losses)}." if group.losses else ""
    return f"{(group.verdict or '').upper()}.{gains}{losses}"


def _estimate(estimate: Estimate | None, written: Callable[[float], str]) -> str:
    if estimate is None:
        return UNKNOWN
    if estimate.value == estimate.high == 0:
        return "none"
    low, high = ("?" if x is None else written(x) for x in (estimate.low, estimate.high))
    return f"{written(estimate.value)} ({low} to {high})"


_ROWS: dict[str, Callable[[Group], str]] = {
    "JVMs": lambda group: count(group.subject_count),
    "Observed": lambda group: duration(group.observed_seconds),
    "Pauses": lambda group: count(group.pause_count),
    "p99 pause": lambda group: _estimate(group.pause_p99_seconds, duration),
    "gc_tot_load": lambda group: _estimate(group.gc_tot_load, percent),
    "GC time per GiB": lambda group: _estimate(group.gc_seconds_per_gib, duration),
    "Stalls per second": lambda group: _estimate(group.stall_seconds_per_second, duration),
    "Heap after GC": lambda group: _estimate(group.heap_after_bytes, size),
    "Fitness": lambda group: number(group.fitness),
}
