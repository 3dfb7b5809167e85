"""The fleet's metrics, built at each scrape from the rows that this worker owns."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from prometheus_client.core import Metric, Sample
from prometheus_client.utils import floatToGoString

from pipeline.records.names import SCOPE_NAMES, Scope
from pipeline.sinks.catalogue import JVM_METRICS, PAUSE_BUCKETS, families
from pipeline.sinks.exposition import CACHED_LABELS
from pipeline.stats.load import Load
from pipeline.stats.recent import LEAST_OBSERVED_SECONDS, Recent
from pipeline.stats.sketch import middle_of
from pipeline.stats.totals import Totals
from pipeline.stats.windows import Row

LiveRows = Iterable[tuple[Row, Recent, Totals | None]]

_BOUNDS = [*map(floatToGoString, PAUSE_BUCKETS), "+Inf"]
_JVM_COUNTERS = {
    "gcstream_allocated_bytes_total": "allocated_bytes",
    "gcstream_promoted_bytes_total": "promoted_bytes",
    "gcstream_full_pauses_total": "full_count",
    "gcstream_stalls_total": "stall_count",
    "gcstream_stall_seconds_total": "stall_seconds",
    "gcstream_pauses_total": "pause_count",
    "gcstream_paused_seconds_total": "pause_total_seconds",
    "gcstream_cpu_seconds_total": "process_cpu_seconds",
    "gcstream_io_read_bytes_total": "io_read_bytes",
    "gcstream_io_written_bytes_total": "io_written_bytes",
}
_counters = attrgetter(*_JVM_COUNTERS.values())
_POOL_USE = "gcstream_pool_used_bytes"
_JVM_LEVELS = {
    "gcstream_heap_used_bytes": "heap_used_max_bytes",
    "gcstream_heap_committed_bytes": "heap_committed_max_bytes",
    "gcstream_heap_limit_bytes": "heap_limit_bytes",
    "gcstream_non_heap_used_bytes": "non_heap_used_max_bytes",
    "gcstream_rss_bytes": "rss_max_bytes",
    "gcstream_threads": "threads_max",
}


class _Series(NamedTuple):
    row: Row
    recent: Recent
    counted: Totals | None
    load: Load


def jvm_metrics(rows: LiveRows, now: float, caught_up: bool, max_series: int) -> Iterator[Metric]:
    by_scope: dict[Scope, list[_Series]] = defaultdict(list)
    for row, recent, counted in rows:
        by_scope[row.scope].append(_Series(row, recent, counted, recent.load(now)))
    metrics = families(JVM_METRICS)
    for scope in SCOPE_NAMES:
        series = by_scope[scope]
        hidden = max(len(series) - max_series, 0)
        metrics["gcstream_hidden_series"].add_sample(
            "gcstream_hidden_series", {"scope": scope}, hidden
        )
        if hidden:  # keep those that an alert could be about
            series = sorted(series, key=_worst_first)[:max_series]
        for one in series:
            _add_series(metrics, one, caught_up)
    return iter(metrics.values())


@lru_cache(CACHED_LABELS)
def labels_of(row: Row) -> dict[str, str]:
    """All of a row's samples share them: change none."""
    names = {name: value for name in SCOPE_NAMES[row.scope] if (value := getattr(row.names, name))}
    return {"scope": row.scope, "source": row.source, **names}


def _worst_first(series: _Series) -> float:
    """By the time lost. By load, any name with one pause would come first, at 100%."""
    return -(series.load.known_percent() or 0.0) * series.load.observed_seconds


def _add_series(metrics: dict[str, Metric], series: _Series, caught_up: bool) -> None:
    row, recent, counted, load = series
    labels = labels_of(row)
    figures = {"gcstream_last_event_timestamp_seconds": recent.last_event}
    if caught_up:
        figures["gcstream_observed_seconds"] = load.observed_seconds
        if load.observed_seconds >= LEAST_OBSERVED_SECONDS:
            figures |= load.percentages(row.source)
    if row.scope == "jvm":
        figures |= _jvm_figures(recent, counted)
    for name, value in figures.items():
        if value is not None:
            metrics[name].samples.append(Sample(name, labels, value))
    if row.scope == "jvm":
        for pool, used in recent.pools.items():
            metrics[_POOL_USE].add_sample(_POOL_USE, labels | {"pool": pool}, used)
    elif (
        (row.scope, row.source) == ("app_role", "log")
        and counted
        and counted.pause_count is not None
    ):
        _add_histogram(metrics["gcstream_pause_seconds"], labels, counted)


def _jvm_figures(recent: Recent, counted: Totals | None) -> dict[str, float | None]:
    figures: dict[str, float | None] = {
        "gcstream_heap_after_gc_bytes": recent.heap_after_bytes,
        "gcstream_heap_capacity_bytes": recent.heap_capacity_bytes,
    }
    if counted:
        figures.update(zip(_JVM_COUNTERS, _counters(counted), strict=True))
    if recent.levels:
        figures |= {name: recent.levels.get(level) for name, level in _JVM_LEVELS.items()}
    return figures


def _add_histogram(metric: Metric, labels: dict[str, str], counted: Totals) -> None:
    counts = [0] * len(_BOUNDS)
    for bucket, count in counted.sketch.copy().items():
        counts[bisect_left(PAUSE_BUCKETS, middle_of(bucket))] += count
    for bound, count in zip(_BOUNDS, accumulate(counts), strict=True):
        metric.add_sample(f"{metric.name}_bucket", labels | {"le": bound}, count)
    metric.add_sample(f"{metric.name}_count", labels, sum(counts))
    metric.add_sample(f"{metric.name}_sum", labels, counted.pause_total_seconds or 0.0)
