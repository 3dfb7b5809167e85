"""The record of `gc-windows`, and the statistics that it shares with `analyze`."""

from datetime import datetime

from msgspec import Struct

from pipeline.model.labels import Labelled, Scope, Source

# A window is written within seconds of its first pause, and at the latest when it closes.
# So figures that are older than this say nothing of now.
STALE_SECONDS = 120


class Sketch(Struct):
    """Pause counts by bucket. Bucket i holds pauses above gamma^(i-1) s, up to gamma^i s."""

    gamma: float
    buckets: list[int]
    counts: list[int]


class LoadSums(Struct):
    """The CPU seconds that the loads divide: lost to GC, and had by the JVMs that could tell."""

    seq_lost_seconds: float = 0.0
    seq_had_seconds: float = 0.0
    conc_lost_seconds: float = 0.0
    conc_had_seconds: float = 0.0


class Window(Labelled, kw_only=True):
    """The statistics of a scope, source, window and part. The last record of a key wins."""

    scope: Scope
    source: Source
    start: datetime
    end: datetime
    part: int

    observed_seconds: float | None
    pause_count: int | None
    full_count: int | None
    pause_total_seconds: float | None
    pause_min_seconds: float | None
    pause_max_seconds: float | None
    pause_p50_seconds: float | None
    pause_p90_seconds: float | None
    pause_p99_seconds: float | None
    pause_p999_seconds: float | None
    allocated_bytes: int | None
    promoted_bytes: int | None
    heap_after_max_bytes: int | None
    concurrent_cpu_seconds: float | None
    safepoint_count: int | None
    safepoint_total_seconds: float | None
    stall_count: int | None
    stall_seconds: float | None
    gc_seq_load: float | None
    gc_conc_load: float | None
    gc_tot_load: float | None

    process_cpu_seconds: float | None = None
    io_read_bytes: int | None = None
    io_written_bytes: int | None = None
    heap_used_max_bytes: int | None = None
    heap_committed_max_bytes: int | None = None
    heap_limit_bytes: int | None = None
    heap_used_max_percent: float | None = None
    non_heap_used_max_bytes: int | None = None
    rss_max_bytes: int | None = None
    threads_max: int | None = None
    pool_used_max_bytes: dict[str, int] | None = None
    live_max_bytes: int | None = None
    live_count: int | None = None  # the collections that showed the live set, after start-up

    load_sums: LoadSums
    sketch: Sketch
