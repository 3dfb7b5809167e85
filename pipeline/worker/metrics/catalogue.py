"""Every metric. The scrape and the reference in the docs are both made from these lists."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from prometheus_client.core import Metric

from pipeline.model.dead_letter import Reason

PAUSE_BUCKETS = (
    0.0001,
    0.00025,
    0.0005,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    5,
    10,
    30,
    60,
)
CHECKPOINT_BUCKETS = (0.01, 0.05, 0.1, 0.5, 1, 5, 30)


class MetricDefinition(NamedTuple):
    name: str
    type: Literal["gauge", "counter", "histogram"]
    per: str  # its scope, or its label
    help: str
    values: tuple[str, ...] = ("",)  # of a counter's label, so that each is exposed from zero


def _gauge(name: str, per: str, text: str) -> MetricDefinition:
    return MetricDefinition(name, "gauge", per, text)


def _counter(
    name: str, text: str, per: str = "", values: tuple[str, ...] = ("",)
) -> MetricDefinition:
    return MetricDefinition(f"gcstream_{name}_total", "counter", per, text, values)


JVM_METRICS = (
    _gauge("gc_tot_load", "any scope", "Percent of CPU lost to GC in the last five minutes."),
    _gauge("gc_seq_load", "any scope", "The part of gc_tot_load that is lost to pauses."),
    _gauge("gc_conc_load", "any scope", "The part of gc_tot_load that is lost to concurrent work."),
    _gauge("gcstream_observed_seconds", "any scope", "JVM time behind the load gauges."),
    _gauge("gcstream_last_event_timestamp_seconds", "any scope", "When the latest event ended."),
    MetricDefinition(
        "gcstream_pause_seconds", "histogram", "app_role", "Stop-the-world GC pauses."
    ),
    _counter("pauses", "Pauses, for sources that give no histogram too.", "jvm"),
    _counter("paused_seconds", "Time spent in them.", "jvm"),
    _counter("full_pauses", "Pauses that collected the old generation or the whole heap.", "jvm"),
    _counter("allocated_bytes", "Bytes allocated.", "jvm"),
    _counter("promoted_bytes", "Bytes promoted to the old generation.", "jvm"),
    _counter("stalls", "Allocation and relocation stalls.", "jvm"),
    _counter("stall_seconds", "Time that threads spent in those stalls.", "jvm"),
    _gauge("gcstream_heap_after_gc_bytes", "jvm", "Heap in use after the latest collection."),
    _gauge("gcstream_heap_capacity_bytes", "jvm", "Size of the heap at that time."),
    _gauge("gcstream_heap_used_bytes", "jvm, sampled", "Heap in use at the latest sample."),
    _gauge("gcstream_heap_committed_bytes", "jvm, sampled", "Heap that the JVM has taken."),
    _gauge(
        "gcstream_heap_limit_bytes", "jvm, sampled", "-Xmx, or the most that the heap may take."
    ),
    _gauge("gcstream_non_heap_used_bytes", "jvm, sampled", "Metaspace and code cache in use."),
    _gauge("gcstream_pool_used_bytes", "jvm, sampled", "Use of each memory or buffer `pool`."),
    _gauge("gcstream_rss_bytes", "jvm, sampled", "Resident memory."),
    _gauge("gcstream_threads", "jvm, sampled", "Live threads."),
    _counter("cpu_seconds", "CPU time of the process.", "jvm, sampled"),
    _counter("io_read_bytes", "Bytes read from storage.", "jvm, sampled"),
    _counter("io_written_bytes", "Bytes written to storage.", "jvm, sampled"),
    _gauge("gcstream_hidden_series", "scope", "Rows over the cap, left out of this scrape."),
)

FINDING_METRICS = (
    _gauge(
        "gcstream_finding",
        "jvm, host, app_role",
        "1 for each open `code` and `severity`. It may have `caused_by` and `muted` too.",
    ),
    _gauge("gcstream_heap_exhaustion_timestamp_seconds", "jvm", "When a leak will fill the heap."),
    _gauge("gcstream_hidden_findings", "", "The mildest findings over the cap, left out."),
)

ALERT_METRICS = (
    _gauge("gcstream_alert", "jvm, app, host", "1 for each `alert` that the rules are to raise."),
    _gauge(
        "gcstream_alert_evidence",
        "incident",
        "A `figure` of an alert's cause or effect, or the `method` that leaks.",
    ),
    _gauge("gcstream_deciding_alerts", "", "1 on the one worker that decides the alerts."),
)

POLICY_REJECTED = _gauge(
    "gcstream_policy_rejected", "", "1 while the policy file is bad, and the last good one holds."
)

RUN_METRICS = (
    _gauge(
        "gcstream_last_word_timestamp_seconds",
        "jvm",
        "When the run that has the critical finding `code` was last heard.",
    ),
    _gauge("gcstream_run_start_timestamp_seconds", "jvm", "When its latest run began."),
)

HEALTH_COUNTERS = (
    _counter("input_records", "Records taken from the input topic."),
    _counter("lines", "Log lines read, repeats not included."),
    _counter("events", "Events found in them."),
    _counter("samples", "Profiler records and jstat rows read."),
    _counter("unparsed_lines", "Lines that look like GC output and were not understood."),
    _counter("repeated_lines", "Lines dropped because they had come before."),
    _counter("unverified_lines", "Lines and events taken for repeats with no proof; may be lost."),
    _counter("repeated_events", "Events dropped because their run had counted them before."),
    _counter("gaps", "Gaps in a file whose lines did not come in time."),
    _counter("late_lines", "Lines that came after their gap was given up on."),
    _counter("lost_lines", "Lines of records that disorder tore apart, so their events are lost."),
    _counter("deferred_lines", "Lines of logs that flood, left to be read in spare time."),
    _counter("wild_stamps", "Events with a future or out-of-line stamp, which was not believed."),
    _counter("dead_letters", "Records sent to the dead letters.", "reason", get_args(Reason)),
    _counter("lost_records", "Records that retention deleted before they were read."),
    _counter(
        "evictions",
        "Entries dropped early for room, or to keep few dead JVMs.",
        "table",
        ("feeds", "retired", "files", "windows", "series", "fleet", "experiments"),
    ),
)

HEALTH_GAUGES = (
    _gauge("gcstream_lag_records", "stage", "Records that wait in this worker's partitions."),
    _gauge(
        "gcstream_caught_up_timestamp_seconds",
        "stage",
        "All input from before this time has been through the stage or deferred, on every worker.",
    ),
    _gauge("gcstream_deferred_feeds", "stage", "Logs with deferred lines still to be read."),
    _gauge("gcstream_partitions", "stage", "Partitions that this worker owns."),
    _gauge("gcstream_table_entries", "stage", "Entries in this worker's part of the table."),
)

CHECKPOINT_TIME = MetricDefinition(
    "gcstream_checkpoint_seconds", "histogram", "stage", "Time that a checkpoint took to commit."
)


def families(definitions: Iterable[MetricDefinition]) -> dict[str, Metric]:
    return {d.name: Metric(d.name.removesuffix("_total"), d.help, d.type) for d in definitions}
