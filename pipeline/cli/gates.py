"""The checks that make a command exit with 1: --require and --fail-on. No data passes none."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import typer
from msgspec import Struct

from pipeline.analysis.objectives import Objective
from pipeline.analysis.statistics.totals import merged
from pipeline.cli.output import print_message
from pipeline.files.analysis import LISTED_RUNS, Analysis, RunAnalysis
from pipeline.model.experiment import Experiment
from pipeline.model.finding import RANK, Severity
from pipeline.model.labels import Source

_NO_COLLECTION = "no collection was read. Check --from, --to and the JVM's logging flags"
_TOO_MANY_RUNS = f"only the last {LISTED_RUNS:,} runs are judged. Give --from or --last-run"
_NO_CONCURRENT_TIME = " Samples do not show concurrent work. Require gc_seq_load, or use a GC log."

_JudgedRun = tuple[RunAnalysis, dict[str, Any]]  # with its statistics


class Requirement(Struct, kw_only=True):
    """How an objective fared: an entry of `requirements` in the JSON."""

    objective: str
    field: str
    met: bool | None = None  # None if the log can't tell
    value: float | None = None  # of the worst run, or the sum of all
    run: str | None = None  # None for a sum of several
    log: str | None = None
    candidate: str | None = None  # in `compare`
    message: str


def check_objectives(
    analysis: Analysis,
    objectives: Sequence[Objective],
    of_run: Callable[[RunAnalysis], Sequence[Objective]] = lambda _: (),
) -> list[Requirement]:
    """One entry for each objective. `objectives` hold for all runs, and `of_run` adds to them."""
    runs: dict[Objective, list[_JudgedRun]] = {objective: [] for objective in objectives}
    for found in analysis.runs:
        own = dict.fromkeys([*objectives, *of_run(found)])
        statistics = found.statistics() if own else {}
        for objective in own:
            runs.setdefault(objective, []).append((found, statistics))
    is_partial = analysis.n_runs.total() > len(analysis.runs)
    return [_check(objective, judged, is_partial) for objective, judged in runs.items()]


def _check(objective: Objective, runs: Sequence[_JudgedRun], is_partial: bool) -> Requirement:
    def unknown(why: str) -> Requirement:
        message = f"Can't tell whether {objective}: {why}."
        return Requirement(objective=str(objective), field=objective.field, message=message)

    if not any(_has_collected(found) for found, _ in runs):
        return unknown(_NO_COLLECTION)
    results = _results(objective, runs)
    worst = max(results, key=lambda result: _badness(objective, result), default=None)
    if worst is None:
        return unknown(f"the log does not show {objective.field}")
    return unknown(_TOO_MANY_RUNS) if is_partial and worst.met else worst


def _results(objective: Objective, runs: Sequence[_JudgedRun]) -> Iterator[Requirement]:
    """A JVM may have sent two sources, so they are never summed, and one may lack the figure."""
    field = objective.field
    by_source: dict[Source, list[_JudgedRun]] = defaultdict(list)
    for found, statistics in runs:
        # A JVM that has only just restarted has no figures yet, and nothing to hide.
        if statistics[field] is not None or _has_collected(found):
            by_source[found.run.source].append((found, statistics))
    for source, alike in by_source.items():
        known = [statistics[field] is not None for _, statistics in alike]
        if objective.is_of_a_sum and len(alike) > 1 and all(known):
            total = merged(found.totals for found, _ in alike).statistics(source)
            yield _result(objective, total, None, f"in {len(alike):,} runs together")
        elif any(known):
            for found, statistics in alike:
                where = f"in run {found.run.id} of" if len(runs) > 1 else "in"
                yield _result(objective, statistics, found, f"{where} {found.log}")


def _result(
    objective: Objective, statistics: dict[str, Any], found: RunAnalysis | None, where: str
) -> Requirement:
    met, value = objective.is_met(statistics), statistics[objective.field]
    measured, hint = "unknown" if value is None else str(value).removesuffix(".0"), ""
    if value is not None and found and _is_lower_bound(objective.field, statistics, found):
        measured = f"at least {measured}"
        # The true value may be any higher one. The verdict can change only at the limit or past it.
        higher = objective.limit, objective.limit + 1
        if any(objective.is_met({objective.field: max(value, x)}) != met for x in higher):
            met, hint = None, _NO_CONCURRENT_TIME
    outcome = {True: "Met", False: "Missed", None: "Can't tell whether"}[met]
    return Requirement(
        objective=str(objective),
        field=objective.field,
        met=met,
        value=value,
        run=found.run.id if found else None,
        log=found.log if found else None,
        message=f"{outcome} {objective}: it is {measured} {where}.{hint}",
    )


def _is_lower_bound(field: str, statistics: dict[str, Any], found: RunAnalysis) -> bool:
    may_be_concurrent = found.run.setup.collector not in ("Serial", "Parallel")
    return field == "gc_tot_load" and statistics["gc_conc_load"] is None and may_be_concurrent


def _badness(objective: Objective, result: Requirement) -> tuple[int, float]:
    excess = (result.value or 0) - objective.limit
    distance = {"<": excess, ">": -excess, "=": abs(excess), "!": -abs(excess)}
    return (True, None, False).index(result.met), distance[objective.operator[0]]


def _has_collected(found: RunAnalysis) -> bool:
    """Some logs show only their concurrent cycles."""
    totals = found.totals
    shown = totals.pause_count, totals.concurrent_cpu_seconds, totals.stall_count
    return any(shown) or totals.heap_after_max_bytes is not None


def unmet(requirements: Iterable[Requirement]) -> Iterator[str]:
    return (requirement.message for requirement in requirements if not requirement.met)


def finding_failures(analysis: Analysis, severity: Severity) -> Iterator[str]:
    heeded = (finding for finding in analysis.findings() if not finding.muted)
    if failed := [finding for finding in heeded if RANK[finding.severity] >= RANK[severity]]:
        yield f"Failed on a {failed[0].severity} finding: {failed[0].code}."
    elif not any(map(_has_collected, analysis.runs)):
        yield f"Failed, as {_NO_COLLECTION}."
    elif analysis.n_runs.total() > len(analysis.runs):
        yield f"Failed, as {_TOO_MANY_RUNS}."


def verdict_failures(experiments: Sequence[Experiment]) -> Iterator[str]:
    # Here, so that `analyze` does not load it.
    from pipeline.analysis.experiments.evaluation import LEAST_PAUSES, has_evidence

    if not experiments:
        yield "Failed, as there is no experiment to judge."
    for experiment in experiments:
        control, *candidates = experiment.groups
        whose = experiment.labels.role_name()
        for group in candidates:
            name = f"group {group.group} of {whose}" if whose else group.group
            if group.verdict == "worse":
                yield f"Failed, as {name} is worse. It loses in {', '.join(group.losses)}."
            elif group.verdict == "inconclusive" and not all(map(has_evidence, (control, group))):
                yield (
                    f"Failed, as there is too little data to tell whether {name} is worse. "
                    f"Each side needs {LEAST_PAUSES} pauses after warm-up, spread over its run."
                )


def exit_on(failures: Iterable[str]) -> None:
    if messages := list(failures):
        for message in messages:
            print_message(message)
        raise typer.Exit(1)
