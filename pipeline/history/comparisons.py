"""Before and after: the two sides of a change, or any two periods, judged as an experiment is."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from msgspec import structs

from pipeline.analysis.experiments.changes import (
    FoundChange,
    all_deployments,
    by_role,
    deployment_of,
    find_changes,
    setup_of,
    usual_deployment,
)
from pipeline.analysis.experiments.evaluation import evaluate
from pipeline.analysis.experiments.trial import (
    LONGEST_WARM_UP_SECONDS,
    OUT_OF_MEMORY,
    Configuration,
    TimeBlocks,
    Trial,
    differences,
    id_of,
    note_out_of_memory,
)
from pipeline.analysis.statistics.totals import Totals, merged
from pipeline.history.database import TooMuchError
from pipeline.history.filters import labels_in, period_of, time_in
from pipeline.history.records import findings_with, join_of_runs, runs
from pipeline.history.schema import HOUR, MINUTE, SERIES
from pipeline.history.store import Store
from pipeline.history.together import together
from pipeline.history.windows import Page, Windows, totals_in
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.answers import Change, Comparison, RunRow, Side
from pipeline.model.experiment import Scoring
from pipeline.model.labels import Labels
from pipeline.model.units import size

MAX_RUNS = 100_000
SIDE = timedelta(days=7)  # of a change: a whole week's rhythm of traffic
LOOK_BACK = timedelta(days=8)  # for what ran before a period, so that a weekly job has some
# Past either of these, a side is read by the hour, and loses each run's first.
MOST_MINUTES, LONG_RUN_MINUTES = 200_000, 12 * 60
MOST_BLOCKS, BLOCKS_PER_RUN = 2000, 256
OTHER_TRAFFIC = 1.25

_COLUMNS = (
    *("start", "end", "observed_seconds", "load_sums", "sketch", "pause_count"),
    *("pause_total_seconds", "pause_min_seconds", "pause_max_seconds", "stall_seconds"),
    *("allocated_bytes", "heap_after_max_bytes", "concurrent_cpu_seconds"),
)


class _ComparedRuns(NamedTuple):
    selection: Selection
    runs: Sequence[RunRow]


class Sides(NamedTuple):
    before: _ComparedRuns
    after: _ComparedRuns
    change: Change | None = None


def changes(store: Store, selection: Selection) -> list[FoundChange]:
    return changes_among(runs_with_earlier(store, selection), selection.since)


def runs_with_earlier(store: Store, selection: Selection) -> list[RunRow]:
    """The period's runs, and those from which its first may have been a change."""
    since = selection.since and _shifted(selection.since, -LOOK_BACK)
    return all_runs(Windows(store, replace(selection, since=since)))


def changes_among(runs: Sequence[RunRow], since: datetime | None) -> list[FoundChange]:
    return [each for each in find_changes(runs) if since is None or each.change.time >= since]


def sides_of_changes(store: Store, selection: Selection) -> list[Callable[[], Sides]]:
    return sides_of_latest(store, changes(store, selection), selection.labels)


def sides_of_latest(
    store: Store, changes: Sequence[FoundChange], labels: Labels
) -> list[Callable[[], Sides]]:
    """Of each role's latest change. They take a query each, so they are found only if called."""
    latest: dict[tuple[str | None, ...], FoundChange] = {}
    for found in changes:
        latest.setdefault((found.change.env, found.change.app, found.change.role), found)
    return [partial(_sides_of, store, found, labels) for found in latest.values()]


def _sides_of(store: Store, found: FoundChange, labels: Labels) -> Sides:
    """JVMs are on a side for what they run, not for when, so a slow rollout mixes nothing."""
    change = found.change
    role = structs.replace(labels, env=change.env, app=change.app, role=change.role)
    around = Selection(role, _shifted(change.time, -SIDE), _shifted(change.time, SIDE))
    ran = by_role(all_runs(Windows(store, around, found.source)))[role.within("app_role")]

    def like(ours: Configuration, other: Configuration) -> list[RunRow]:
        both = ((run, deployment_of(run)) for run in ran)
        return [run for run, has in both if not differences(ours, has) and differences(other, has)]

    after = [run for run in like(found.after, found.before) if run.since >= change.time]
    return Sides(
        _ComparedRuns(around, like(found.before, found.after)),
        _ComparedRuns(replace(around, since=change.time), after),
        change,
    )


def sides_of_periods(
    store: Store, before: Selection, after: Selection
) -> list[Callable[[], Sides]]:
    """For each role that ran in both."""
    earlier, later = (by_role(all_runs(Windows(store, period))) for period in (before, after))

    def sides(role: Labels) -> Sides:
        labels = structs.replace(after.labels, env=role.env, app=role.app, role=role.role)
        return Sides(
            _ComparedRuns(replace(before, labels=labels), earlier[role]),
            _ComparedRuns(replace(after, labels=labels), later[role]),
        )

    roles = sorted(earlier.keys() & later.keys(), key=str)
    return [partial(sides, r) for r in roles if earlier[r][0].source == later[r][0].source]


def sides_of_runs(period: Selection, before: Sequence[RunRow], after: Sequence[RunRow]) -> Sides:
    """Any two sets of one role's runs, such as those of two versions."""
    return Sides(_ComparedRuns(period, before), _ComparedRuns(period, after))


def all_runs(windows: Windows) -> list[RunRow]:
    found = runs(windows, Page(MAX_RUNS + 1))
    if len(found) > MAX_RUNS:
        raise TooMuchError(f"has more than {MAX_RUNS:,} runs")
    return found


def compare(store: Store, sides: Sides, scoring: Scoring) -> Comparison | None:
    """None if a side has no windows."""
    before, after, change = sides
    trials = together(partial(_trials, store, before), partial(_trials, store, after))
    groups = dict(zip(("before", "after"), trials, strict=True))
    if not all(groups.values()):
        return None
    experiment = evaluate("history", groups, "before", scoring)
    experiment.label(after.runs[0].labels.within("app_role"))
    unlike = differences(all_deployments(before.runs), all_deployments(after.runs))
    experiment.groups[1].differences = change.differences if change else unlike
    earlier, later = map(_summary, groups.values())
    notes = list(_traffic_notes(earlier, later))
    if not change:
        notes += _period_notes(before, after)
    return Comparison(
        change=change, before=earlier, after=later, experiment=experiment, notes=notes
    )


def _trials(store: Store, side: _ComparedRuns) -> list[Trial]:
    """Those with the usual setup come first, since a group is described by its first."""
    if not side.runs:
        return []
    since, until = period_of(side.selection)
    spans = [(max(r.since.timestamp(), since), min(r.until.timestamp(), until)) for r in side.runs]
    windows = Windows(store, side.selection, side.runs[0].source)
    # Both are upper bounds: a run may have stopped early, and other JVMs may have run too.
    seen = windows.rows(windows.merged("source", columns=("observed_seconds",)))
    observed = sum(row["observed_seconds"] or 0 for row in seen)
    minutes = min(sum(end - start for start, end in spans), observed) / 60
    longest = min(max(end - start for start, end in spans), observed)
    by_minute = minutes <= min(MOST_MINUTES, LONG_RUN_MINUTES * len(spans))
    blocks_per_run = min(max(MOST_BLOCKS // len(side.runs), 1), BLOCKS_PER_RUN)
    width = 60 * max(int(longest / blocks_per_run / 60), 1)
    windows = windows._replace(grain=MINUTE if by_minute else HOUR)
    blocks: dict[tuple[str, Labels, bool], list[dict[str, Any]]] = defaultdict(list)
    for row in windows.rows(_blocks_query(windows), width=width):
        blocks[row["run"], labels_in(row), bool(row["is_early"])].append(row)
    trials, usual = [], id_of(usual_deployment(side.runs))
    for run in sorted(side.runs, key=lambda run: id_of(deployment_of(run)) != usual):
        # A run's first window holds its warm-up, and maybe the end of the run before it.
        if rows := blocks[run.run, run.labels, False] or blocks[run.run, run.labels, True]:
            trials.append(_trial(run, rows, width))
    note_out_of_memory(trials, findings_with(store.database, side.selection, [OUT_OF_MEMORY]))
    return trials


def _blocks_query(windows: Windows) -> str:
    with_runs = f"""
        SELECT w.*, r.run AS run, intDiv(toUInt32(w.start), {{width:UInt32}}) AS block,
            w.start < r.began + INTERVAL {LONGEST_WARM_UP_SECONDS} SECOND AS is_early
        FROM ({{}}) AS w ASOF {join_of_runs(windows, "run")}
    """
    return windows.merged(f"{SERIES}, run, is_early, block", of=with_runs, columns=_COLUMNS)


def _trial(run: RunRow, rows: Sequence[dict[str, Any]], width: int) -> Trial:
    blocks = TimeBlocks(width, {row["block"]: totals_in(row) for row in rows})
    is_shown = any(totals.load.conc_had_seconds for totals in blocks.totals.values())
    setup = structs.replace(setup_of(run), hides_concurrent_time=not is_shown)
    trial = Trial(run.run, run.source, 0, run.labels, setup, run.variant, cpus=run.cpus)
    trial.blocks = blocks
    for row in rows:
        trial.reach(time_in(row, "start"))
        trial.reach(time_in(row, "end"))
    return trial


def _summary(trials: Sequence[Trial]) -> Side:
    parts = (part for trial in trials for part in trial.parts())
    totals = merged(Totals(part.load, allocated_bytes=part.allocated_bytes) for part in parts)
    allocated, seconds = totals.allocated_bytes, totals.load.observed_seconds
    return Side(
        datetime.fromtimestamp(min(trial.start or 0 for trial in trials), UTC),
        datetime.fromtimestamp(max(trial.end or 0 for trial in trials), UTC),
        round(allocated / seconds) if allocated is not None and seconds else None,
    )


def _traffic_notes(before: Side, after: Side) -> Iterator[str]:
    earlier, later = before.allocated_bytes_per_second, after.allocated_bytes_per_second
    if not (earlier and later):
        yield "The allocation rate is unknown, so a difference in traffic is not allowed for."
    elif max(earlier / later, later / earlier) >= OTHER_TRAFFIC:
        yield (
            f"A JVM allocated {size(earlier)} a second before, and {size(later)} after. The "
            "verdict takes that for a difference in traffic, and goes by GC time per GiB. If the "
            "traffic was the same, then the code allocates differently."
        )


def _period_notes(before: _ComparedRuns, after: _ComparedRuns) -> Iterator[str]:
    starts, ends = zip(period_of(before.selection), period_of(after.selection), strict=True)
    earlier, later = ({(run.run, run.labels) for run in side.runs} for side in (before, after))
    if earlier & later and max(starts) < min(ends):
        yield "The two periods overlap, so some pauses count on both sides."
    for name, side in (("earlier", before), ("later", after)):
        first = deployment_of(side.runs[0])
        if any(differences(first, deployment_of(run)) for run in side.runs):
            yield f"JVMs of the {name} period differ in version, heap or flags, but count as one."


def _shifted(time: datetime, by: timedelta) -> datetime:
    return datetime.fromtimestamp(max(time.timestamp() + by.total_seconds(), 0), UTC)
