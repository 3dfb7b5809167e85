"""What each JVM used in a period, for right-sizing and for the cost."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from msgspec import structs

from pipeline.analysis.sizing.cost import ObservedJvm, grouped, jvm_costs
from pipeline.analysis.sizing.logged import LoggedJvm, logged_usages
from pipeline.analysis.sizing.peak_rates import LEAST_OF_AN_HOUR_SECONDS, PeakRates
from pipeline.analysis.sizing.roles import with_troubles
from pipeline.analysis.sizing.suggestion import Sizing, size_up
from pipeline.analysis.sizing.usage import TROUBLES
from pipeline.analysis.statistics.totals import Totals, merged
from pipeline.history.filters import UNTIL, has_labels, labels_in
from pipeline.history.overview import member_rows
from pipeline.history.records import findings_with, join_of_runs
from pipeline.history.schema import HEAP, HOUR, SERIES, TRIED
from pipeline.history.windows import Windows, merged_columns, totals_in
from pipeline.model.answers import Cost, CostGrouping, Prices
from pipeline.model.jvm import Jvm
from pipeline.model.labels import Labels, Source
from pipeline.model.units import as_date

_EDGE_SECONDS = 2 * 60  # the first window and the last may be nearly empty

_COLUMNS = (
    *("end", "observed_seconds", "load_sums", "pause_count", "pause_total_seconds", "stall_count"),
    *("allocated_bytes", "heap_after_max_bytes", "live_max_bytes", "live_count"),
)
_OF_A_RUN = """(run, start, heap_max_bytes, cpus, cpus_source, flags)::Tuple(
    run String, start Nullable(DateTime64(6, 'UTC')), heap_max_bytes Nullable(Int64),
    cpus Float64, cpus_source String, flags Array(String))"""
# As `PeakRates.with_hour`.
_PEAK_RATES = """(
    max(allocated_bytes / observed_seconds),
    max(round(100 * load_sums.1 / nullIf(load_sums.2, 0), 9)),
    max(round(100 * load_sums.3 / nullIf(load_sums.4, 0), 9)))"""

_Spans = dict[Labels, tuple[float, float]]
_MeanHeaps = dict[tuple[Source, Labels], float]


def observed_jvms(windows: Windows) -> list[ObservedJvm]:
    return _observed_jvms(windows, _peak_rates(windows))


def _observed_jvms(windows: Windows, peaks: dict[Labels, PeakRates]) -> list[ObservedJvm]:
    """Only sizing reads the peaks."""
    each = windows.each("jvm", (*_COLUMNS, "tried_max_bytes"))
    # The last window may reach past the period, and into a run with another heap.
    runs = join_of_runs(windows, f"{_OF_A_RUN} AS latest", f"began < {UNTIL}")
    query = f"""
        SELECT w.*, r.latest AS latest FROM (
            SELECT {SERIES}, {merged_columns(_COLUMNS)}, {TRIED} AS tried_max_bytes
            FROM (SELECT *, {HEAP} FROM ({each})) GROUP BY {SERIES}
        ) AS w ASOF LEFT {runs}
    """
    heaps = _mean_heaps(windows)
    return [_observed(row, peaks, heaps) for row in member_rows(windows, query)]


def _mean_heaps(windows: Windows) -> _MeanHeaps:
    """Of the JVMs whose runs differed in their heap. An hour goes to the last run in it."""
    resized = f"""
        SELECT {SERIES} FROM stored_jvms FINAL WHERE {has_labels(windows.selection.labels)}
        GROUP BY {SERIES} HAVING min(heap_max_bytes) < max(heap_max_bytes)
    """
    if not windows.rows(f"{resized} LIMIT 1"):
        return {}
    hours = windows._replace(grain=HOUR).each("jvm", ("observed_seconds",))
    runs = join_of_runs(windows, "heap_max_bytes", f"began < {UNTIL} AND heap_max_bytes > 0")
    query = f"""
        SELECT {SERIES}, avgWeighted(r.heap_max_bytes, observed_seconds) AS heap
        FROM (SELECT * FROM ({hours}) WHERE observed_seconds > 0 AND ({SERIES}) IN ({resized})) AS w
        ASOF {runs} GROUP BY {SERIES}
    """
    return {(row["source"], labels_in(row)): row["heap"] for row in member_rows(windows, query)}


def _peak_rates(windows: Windows) -> dict[Labels, PeakRates]:
    of_logs = windows._replace(source="log")
    by_hour = of_logs.each_hour("jvm", ("observed_seconds", "load_sums", "allocated_bytes"))
    query = f"""
        SELECT {SERIES}, {_PEAK_RATES} AS peak FROM ({by_hour})
        WHERE observed_seconds >= {LEAST_OF_AN_HOUR_SECONDS} GROUP BY {SERIES}
    """
    return {labels_in(row): PeakRates(*row["peak"]) for row in member_rows(of_logs, query)}


def _observed(
    row: dict[str, Any], peaks: dict[Labels, PeakRates], heaps: _MeanHeaps
) -> ObservedJvm:
    """Sizing needs two spans: up to the last live set, and since. Only their heaps differ."""
    labels, whole = labels_in(row), totals_in(row)
    tried = structs.replace(whole, heap_after_max_bytes=row["tried_max_bytes"])
    since = Totals(heap_after_max_bytes=whole.heap_after_max_bytes)
    run = msgspec.convert(row["latest"], Jvm) if row["latest"]["run"] else None
    peak = peaks.get(labels, PeakRates())
    jvm, source = LoggedJvm(labels, run, (tried, since), peak), row["source"]
    return ObservedJvm(source, jvm, _time(row["end"]), heaps.get((source, labels)))


def sizings(windows: Windows, jvms: list[ObservedJvm]) -> list[Sizing]:
    """For each role that has logs."""
    usages = logged_usages(each.jvm for each in jvms if each.source == "log")
    troubles = findings_with(windows.store.database, windows.selection, TROUBLES)
    return list(map(size_up, with_troubles(usages, troubles)))


def cost_finder(
    windows: Windows,
    owner_of: Callable[[Labels], str | None],
    prices: Prices,
    owner: str | None = None,
) -> Callable[[CostGrouping], list[Cost]]:
    """The history is read once, for any number of groupings."""

    def owned(jvms: list[ObservedJvm]) -> list[ObservedJvm]:
        return [each for each in jvms if owner in (None, owner_of(each.jvm.labels))]

    everyone = observed_jvms(windows)
    sized = sizings(windows, owned(everyone))
    counted, seconds = _counted(windows, everyone)
    return partial(grouped, list(jvm_costs(owned(counted), sized, seconds, owner_of)), prices)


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
    lately = [each for each in _observed_jvms(recent, peaks={}) if _role(each) in earlier]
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
    return {labels_in(row): (_time(row["start"]), _time(row["end"])) for row in rows}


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


def _time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
