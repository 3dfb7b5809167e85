"""What each JVM used in a period, and the sizes that its role needs."""

from typing import Any

import msgspec
from msgspec import structs

from pipeline.analysis.sizing.cost import ObservedJvm
from pipeline.analysis.sizing.logged import LoggedJvm, logged_usages
from pipeline.analysis.sizing.peak_rates import LEAST_OF_AN_HOUR_SECONDS, PeakRates
from pipeline.analysis.sizing.roles import with_troubles
from pipeline.analysis.sizing.suggestion import Sizing, size_up
from pipeline.analysis.sizing.usage import TROUBLES
from pipeline.analysis.statistics.totals import Totals
from pipeline.history.filters import UNTIL, has_labels, labels_in, time_in
from pipeline.history.overview import member_rows
from pipeline.history.records import findings_with, join_of_runs
from pipeline.history.schema import HEAP, MINUTE, SERIES, TRIED
from pipeline.history.windows import Windows, merged_columns, totals_in
from pipeline.model.jvm import Jvm
from pipeline.model.labels import Labels

_COLUMNS = (
    *("start", "end", "observed_seconds", "load_sums", "pause_count", "pause_total_seconds"),
    *("stall_count", "allocated_bytes", "heap_after_max_bytes", "live_max_bytes", "live_count"),
)
_OF_A_RUN = """(run, start, heap_max_bytes, cpus, cpus_source, flags)::Tuple(
    run String, start Nullable(DateTime64(6, 'UTC')), heap_max_bytes Nullable(Int64),
    cpus Float64, cpus_source String, flags Array(String))"""
# As `PeakRates.with_hour`.
_PEAK_RATES = """(
    max(allocated_bytes / observed_seconds),
    max(round(100 * load_sums.1 / nullIf(load_sums.2, 0), 9)),
    max(round(100 * load_sums.3 / nullIf(load_sums.4, 0), 9)))"""


def observed_jvms(windows: Windows, peaks: dict[Labels, PeakRates]) -> list[ObservedJvm]:
    """Only sizing reads the peaks."""
    each = windows.each("jvm", (*_COLUMNS, "tried_max_bytes"))
    # The last window may reach past the period, and into a run with another heap.
    runs = join_of_runs(windows, f"{_OF_A_RUN} AS latest", f"began < {UNTIL}")
    with_runs = f"""
        SELECT w.*, r.latest AS latest FROM (
            SELECT {SERIES}, {merged_columns(_COLUMNS)}, {TRIED} AS tried_max_bytes
            FROM (SELECT *, {HEAP} FROM ({each})) GROUP BY {SERIES}
        ) AS w ASOF LEFT {runs}
    """
    query = f"""
        SELECT *, resized_at >= start + {MINUTE} AS was_resized
        FROM ({with_runs}) AS jvms LEFT JOIN ({_resizings(windows)}) AS resizings USING ({SERIES})
    """
    return [_observed(row, peaks) for row in member_rows(windows, query)]


def _resizings(windows: Windows) -> str:
    """When each JVM last began with another -Xmx than it had before."""
    return f"""
        SELECT {SERIES}, max(start) AS resized_at FROM (
            SELECT {SERIES}, start, heap_max_bytes,
                lagInFrame(heap_max_bytes) OVER (PARTITION BY {SERIES} ORDER BY start) AS before
            FROM stored_jvms FINAL
            WHERE {has_labels(windows.selection.labels)} AND heap_max_bytes > 0 AND start < {UNTIL}
        ) WHERE heap_max_bytes != before GROUP BY {SERIES}
    """


def peak_rates(windows: Windows) -> dict[Labels, PeakRates]:
    of_logs = windows._replace(source="log")
    by_hour = of_logs.each_hour("jvm", ("observed_seconds", "load_sums", "allocated_bytes"))
    query = f"""
        SELECT {SERIES}, {_PEAK_RATES} AS peak FROM ({by_hour})
        WHERE observed_seconds >= {LEAST_OF_AN_HOUR_SECONDS} GROUP BY {SERIES}
    """
    return {labels_in(row): PeakRates(*row["peak"]) for row in member_rows(of_logs, query)}


def _observed(row: dict[str, Any], peaks: dict[Labels, PeakRates]) -> ObservedJvm:
    """Sizing needs two spans: up to the last live set, and since. Only their heaps differ."""
    labels, whole = labels_in(row), totals_in(row)
    tried = structs.replace(whole, heap_after_max_bytes=row["tried_max_bytes"])
    since = Totals(heap_after_max_bytes=whole.heap_after_max_bytes)
    run = msgspec.convert(row["latest"], Jvm) if row["latest"]["run"] else None
    peak = peaks.get(labels, PeakRates())
    jvm = LoggedJvm(labels, run, (tried, since), peak, bool(row["was_resized"]))
    return ObservedJvm(row["source"], jvm, time_in(row, "end"))


def sizings(windows: Windows, jvms: list[ObservedJvm] | None = None) -> list[Sizing]:
    """For each role that has logs. `jvms` saves reading them again."""
    if jvms is None:
        jvms = observed_jvms(windows, peak_rates(windows))
    usages = logged_usages(each.jvm for each in jvms if each.source == "log")
    troubles = findings_with(windows.store.database, windows.selection, TROUBLES)
    return list(map(size_up, with_troubles(usages, troubles)))
