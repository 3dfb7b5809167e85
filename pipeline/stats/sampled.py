"""What a sample, and the growth of its counters, add to the statistics."""

from collections.abc import Mapping

from pipeline.records.sample import Sample
from pipeline.stats.load import Load
from pipeline.stats.totals import MAX_POOLS, Totals

_SUMMED = {
    "cpu_seconds": "process_cpu_seconds",
    "read_bytes": "io_read_bytes",
    "written_bytes": "io_written_bytes",
}


def levels_of(sample: Sample, heap_limit_bytes: int | None) -> Totals:
    used, limit = (
        sample.heap_used_bytes,
        heap_limit_bytes if sample.pools or sample.heap_max_bytes else None,
    )
    pools = {pool.name: pool.used_bytes for pool in sample.pools}
    pools |= {f"{pool.name} buffers": pool.used_bytes for pool in sample.buffer_pools}
    known = {name[:100]: size for name, size in list(pools.items())[:MAX_POOLS] if size is not None}
    return Totals(
        heap_used_max_bytes=used,
        heap_committed_max_bytes=sample.heap_committed_bytes,
        heap_limit_bytes=limit,
        heap_used_max_percent=100 * used / limit if used is not None and limit else None,
        non_heap_used_max_bytes=sample.non_heap_used_bytes,
        rss_max_bytes=sample.rss_bytes,
        threads_max=sample.live_threads,
        pool_used_max_bytes=known or None,
    )


def sums_of(grown: Mapping[str, float], workers: int) -> Totals:
    totals = Totals(**{figure: grown.get(counter) for counter, figure in _SUMMED.items()})  # type: ignore[arg-type]
    if "pause_seconds" in grown and "pauses" in grown:
        totals.pause_total_seconds, totals.pause_count = (
            grown["pause_seconds"],
            int(grown["pauses"]),
        )
        totals.full_count = int(grown["full_pauses"]) if "full_pauses" in grown else None
        # Only ZGC and Shenandoah count cycles. jstat's count for Shenandoah comes with no pauses.
        if "cycle_seconds" in grown:
            totals.concurrent_cpu_seconds = grown["cycle_seconds"] * workers
    return totals


def load_of(sums: Totals, seconds: float, cpus: float) -> Load:
    """The counters can't tell when in an interval the time was lost, so it is spread evenly."""
    if sums.pause_total_seconds is None or not seconds:
        return Load()
    had, concurrent = seconds * cpus, sums.concurrent_cpu_seconds
    return Load(
        seconds,
        sums.pause_total_seconds * cpus,
        had,
        concurrent or 0.0,
        0.0 if concurrent is None else had,
    )
