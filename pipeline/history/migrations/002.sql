-- The sum of a series' rows in `stored_hours` for one day. It is split by the month in which they
-- were stored, so that it expires when they do. `tried_max_bytes` is the most that a collection
-- left, up to the day's last hour with a live set. The loader fills it, for earlier days too.
CREATE TABLE IF NOT EXISTS stored_days (
    env LowCardinality(String),
    app LowCardinality(String),
    role LowCardinality(String),
    host LowCardinality(String),
    jvm LowCardinality(String),
    scope LowCardinality(String),
    source LowCardinality(String),
    day DateTime('UTC'),
    start DateTime64(6, 'UTC') CODEC(Delta, ZSTD),
    end DateTime64(6, 'UTC') CODEC(Delta, ZSTD),
    observed_seconds Nullable(Float64),
    pause_count Nullable(Int64),
    full_count Nullable(Int64),
    pause_total_seconds Nullable(Float64),
    pause_min_seconds Nullable(Float64),
    pause_max_seconds Nullable(Float64),
    allocated_bytes Nullable(Int64),
    promoted_bytes Nullable(Int64),
    heap_after_max_bytes Nullable(Int64),
    concurrent_cpu_seconds Nullable(Float64),
    safepoint_count Nullable(Int64),
    safepoint_total_seconds Nullable(Float64),
    stall_count Nullable(Int64),
    stall_seconds Nullable(Float64),
    process_cpu_seconds Nullable(Float64),
    io_read_bytes Nullable(Int64),
    io_written_bytes Nullable(Int64),
    heap_used_max_bytes Nullable(Int64),
    heap_committed_max_bytes Nullable(Int64),
    heap_limit_bytes Nullable(Int64),
    heap_used_max_percent Nullable(Float64),
    non_heap_used_max_bytes Nullable(Int64),
    rss_max_bytes Nullable(Int64),
    threads_max Nullable(Int64),
    pool_used_max_bytes Map(LowCardinality(String), Int64),
    live_max_bytes Nullable(Int64),
    live_count Nullable(Int64),
    load_sums Tuple(
        seq_lost_seconds Float64, seq_had_seconds Float64, conc_lost_seconds Float64,
        conc_had_seconds Float64
    ),
    sketch Tuple(gamma Float64, buckets Array(Int32), counts Array(UInt64)),
    tried_max_bytes Nullable(Int64),
    stored DateTime('UTC')
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(stored)
ORDER BY (scope, toMonday(day), app, env, role, host, jvm, source, day, toYYYYMM(stored))
SETTINGS index_granularity = 128, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, default_compression_codec = 'ZSTD(1)';

-- So that one query can read any table of windows.
ALTER TABLE stored_windows ADD COLUMN IF NOT EXISTS hour DateTime('UTC') ALIAS toStartOfHour(start);

ALTER TABLE stored_windows ADD COLUMN IF NOT EXISTS
    tried_max_bytes Nullable(Int64) ALIAS if(live_count > 0, heap_after_max_bytes, NULL);

ALTER TABLE stored_hours ADD COLUMN IF NOT EXISTS
    tried_max_bytes Nullable(Int64) ALIAS if(live_count > 0, heap_after_max_bytes, NULL);
