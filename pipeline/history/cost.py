"""What GC cost each role in a period, as means over the time that the history covers."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pipeline.analysis.sizing.cost import ObservedJvm, grouped, jvm_costs
from pipeline.analysis.statistics.totals import merged
from pipeline.history.filters import UNTIL, has_labels, labels_in, time_in
from pipeline.history.overview import member_rows
from pipeline.history.records import join_of_runs
from pipeline.history.schema import HOUR, SERIES
from pipeline.history.usage import observed_jvms, peak_rates, sizings
from pipeline.history.windows import Windows
from pipeline.model.answers import Cost, CostGrouping, Prices
from pipeline.model.labels import Labels
from pipeline.model.units import as_date

_EDGE_SECONDS = 2 * 60  # the first window and the last may be nearly empty

_Spans = dict[Labels, tuple[float, float]]


def cost_finder(
    windows: Windows,
    owner_of: Callable[[Labels], str | None],
    prices: Prices,
    owner: str | None = None,
) -> Callable[[CostGrouping], list[Cost]]:
    """The history is read once, for any number of groupings."""

    def owned(jvms: list[ObservedJvm]) -> list[ObservedJvm]:
        return [each for each in jvms if owner in (None, owner_of(each.jvm.labels))]

    everyone = _with_mean_heaps(windows, observed_jvms(windows, peak_rates(windows)))
    sized = sizings(windows, owned(everyone))
    counted, seconds = _counted(windows, everyone)
    return partial(grouped, list(jvm_costs(owned(counted), sized, seconds, owner_of)), prices)


def _with_mean_heaps(windows: Windows, jvms: list[ObservedJvm]) -> list[ObservedJvm]:
    """For the JVMs whose runs differed in their heap. An hour goes to the last run in it."""
    resized = f"""
        SELECT {SERIES} FROM stored_jvms FINAL WHERE {has_labels(windows.selection.labels)}
        GROUP BY {SERIES} HAVING min(heap_max_bytes) < max(heap_max_bytes)
    """
    if not windows.rows(f"{resized} LIMIT 1"):
        return jvms
    hours = windows._replace(grain=HOUR).each("jvm", ("observed_seconds",))
    runs = join_of_runs(windows, "heap_max_bytes", f"began < {UNTIL} AND heap_max_bytes > 0")
    query = f"""
        SELECT {SERIES}, avgWeighted(r.heap_max_bytes, observed_seconds) AS heap
        FROM (SELECT * FROM ({hours}) WHERE observed_seconds > 0 AND ({SERIES}) IN ({resized})) AS w
        ASOF {runs} GROUP BY {SERIES}
    """
    heaps = {(row["source"], labels_in(row)): row["heap"] for row in member_rows(windows, query)}
    return [one._replace(mean_heap_bytes=heaps.get((one.source, one.jvm.labels))) for one in jvms]


def _counted(
    windows: Windows, everyone: list[ObservedJvm]
) -> tuple[list[ObservedJvm], Callable[[Labels], float]]:
    """The JVMs' time that the means are of, and for each role the seconds that it is spread over.

    Of the time before it began, the history has only the logs that happened to be sent, so a gap
    in all of them is not idleness. A role that still runs counts only from the last such gap.
    """
    spans, began = _role_spans(windows), windows.store.loading_since
    seconds = _covered_seconds(everyone, spans, began)
    since = _unbroken_since(windows, began)
    earlier = {role for role, (start, end) in spans.items() if start < since and end > began}
    if not earlier:
        return everyone, seconds
    recent = windows._replace(selection=replace(windows.selection, since=as_date(since)))
    lately = [each for each in observed_jvms(recent, peaks={}) if _role(each) in earlier]
    lately = _with_mean_heaps(recent, lately)
    running = set(map(_role, lately))
    recent_seconds = _covered_seconds(lately, _role_spans(recent), began)
    return (
        [*lately, *(each for each in everyone if _role(each) not in running)],
        lambda role: recent_seconds(role) if role in running else seconds(role),
    )


def _of_the_fleet(windows: Windows) -> Windows:
    """So that a filter does not change a role's figures."""
    return windows._replace(selection=replace(windows.selection, labels=Labels()))


def _unbroken_since(windows: Windows, until: float) -> float:
    """Each hour from then until that time has some data."""
    hours = {row["step"] for row in _of_the_fleet(windows).by_step((), HOUR, ("start",))}
    hour = int(until // HOUR)
    while hour - 1 in hours:
        hour -= 1
    return hour * HOUR


def _role_spans(windows: Windows) -> _Spans:
    fleet = _of_the_fleet(windows)
    rows = fleet.rows(fleet.merged("env, app, role", "app_role", columns=("start", "end")))
    return {labels_in(row): (time_in(row, "start"), time_in(row, "end")) for row in rows}


def _covered_seconds(
    jvms: list[ObservedJvm], spans: _Spans, began: float
) -> Callable[[Labels], float]:
    """The old logs of other roles must not dilute the means of a role that has run since."""
    first = min((start for start, _ in spans.values()), default=0.0)
    last = max((end for _, end in spans.values()), default=0.0)
    starts = {role: min(start, began) for role, (start, end) in spans.items() if end > began}
    longest: dict[float, float] = defaultdict(float)  # observed, by where its role's time starts

    def start_of(jvm: Labels) -> float:
        return max(starts.get(jvm.within("app_role"), first), first)

    for each in jvms:
        start = start_of(each.jvm.labels)
        longest[start] = max(longest[start], merged(each.jvm.spans).load.observed_seconds)

    def seconds(role: Labels) -> float:
        extent = last - start_of(role)
        # JVMs that share their names are observed for longer than the period lasts.
        return max(extent - _EDGE_SECONDS, min(longest[start_of(role)], extent), 1.0)

    return seconds


def _role(observed: ObservedJvm) -> Labels:
    return observed.jvm.labels.within("app_role")
