import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from pipeline.analysis.sizing.suggestion import MIB, size_up
from pipeline.analysis.sizing.usage import (
    MAX_FULL_COLLECTIONS,
    MAX_RANGES,
    SampledLiveSet,
    usages,
)
from pipeline.model.sample import Collector, Pool, Process, Sample

NOON = datetime(2026, 1, 31, 12, tzinfo=UTC)
LOWER_IN_STEP = "If -Xms or -Xmn is set, lower it in step with -Xmx."
SAWTOOTH = [200, 400, 600, 800, 1000, 1200] * 10


def run(levels, *, fulls=None, paused=0.01, xmx=4096, rss=None, **labels):
    """A sample a minute, with the old generation at each level in turn, and 100 MiB in Eden."""
    labels = {"run": "a", "app": "shop", "role": "api"} | labels
    samples = [Sample(kind="ProcessInfo", process=Process(xmx_bytes=xmx * MIB), **labels)]
    for n, level in enumerate(levels):
        sample = Sample(
            kind="CpuAndMemory",
            time=NOON + timedelta(minutes=n),
            heap_used_bytes=(level + 100) * MIB,
            heap_committed_bytes=2000 * MIB,
            heap_max_bytes=(xmx - 50) * MIB,
            rss_peak_bytes=rss and rss * MIB,
            pools=[Pool("G1 Eden Space", True, 100 * MIB), Pool("G1 Old Gen", True, level * MIB)],
            collectors=[
                Collector("G1 Young Generation", "young", 3 * n + 1, 60 * n * paused),
                Collector("G1 Old Generation", "full", fulls[n] if fulls else 0, 0.0),
            ],
            **labels,
        )
        samples.append(sample)
    return samples


def sized(samples):
    (usage,) = usages(samples)
    return size_up(usage)


def test_the_live_heap_is_the_foot_of_the_sawtooth():
    sizing = sized(run(SAWTOOTH))
    assert (sizing.usage.peak_live_bytes, sizing.usage.peak_heap_bytes) == (200 * MIB, 1300 * MIB)
    assert (sizing.usage.observed_seconds, sizing.usage.pause_percent) == (59 * 60, 1)
    assert (sizing.suggestion.verdict, sizing.suggestion.settings) == ("shrink", ["-Xmx640m"])
    assert (sizing.thin_evidence, sizing.notes) == (False, [LOWER_IN_STEP])


def test_a_busy_hour_in_a_calm_day_forbids_a_smaller_heap():
    samples = run(SAWTOOTH * 24)
    for minute, sample in enumerate(samples[1:]):
        young = sample.collectors[0]
        sample.collectors[0] = replace(
            young, seconds=young.seconds + 6 * min(max(minute - 600, 0), 60)
        )
    sizing = sized(samples[::-1])
    assert (sizing.usage.pause_percent, sizing.suggestion.verdict) == (11, "keep")


def test_the_highest_foot_counts():
    levels = [*SAWTOOTH, 700, 800, 900, 1000, 1100, 1200, *SAWTOOTH]
    assert sized(run(levels)).usage.peak_live_bytes == 700 * MIB


def test_a_counter_shows_collections_that_free_nothing():
    usage = sized(run([900] * 30, fulls=range(30))).usage
    assert (usage.peak_live_bytes, usage.live_is_upper_bound) == (900 * MIB, False)


def test_collections_faster_than_samples_do_not_give_the_top():
    levels = [900, 300, 1200, 600] * 20
    assert sized(run(levels, fulls=range(0, 800, 10))).usage.peak_live_bytes == 600 * MIB


@pytest.mark.parametrize("calm", [30, 1000], ids=["a short run", "a run of merged stretches"])
def test_a_short_peak_that_survived_full_collections_is_live(calm):
    levels = [500] * calm + [5120] * 4 + [500] * calm
    sizing = sized(run(levels, fulls=range(len(levels)), xmx=8192))
    assert sizing.usage.peak_live_bytes == 5120 * MIB
    assert (sizing.suggestion.verdict, sizing.suggestion.settings) == ("keep", ["-Xmx8192m"])


def test_one_sample_after_a_full_collection_sets_a_floor():
    sizing = sized(run([*SAWTOOTH, 2048, *SAWTOOTH], fulls=[0] * 60 + [1] * 61))
    assert sizing.usage.peak_after_full_bytes == 2048 * MIB
    assert sizing.suggestion.settings == ["-Xmx3072m"]


def test_past_the_cap_on_full_collections_the_floor_is_the_highest_level():
    levels = [500] * (MAX_FULL_COLLECTIONS + 9) + [2048, 500]
    assert sized(run(levels, fulls=range(len(levels)))).usage.peak_after_full_bytes == 2048 * MIB


@pytest.mark.parametrize("start", [[], [30, 20]], ids=["never", "only at the start"])
def test_growth_that_was_not_collected_is_an_upper_bound(start):
    sizing = sized(run([*start, *range(100, 1001, 50)]))
    assert (sizing.usage.peak_live_bytes, sizing.usage.live_is_upper_bound) == (1000 * MIB, True)
    assert sizing.thin_evidence
    assert "only an upper bound" in sizing.notes[0]


@pytest.mark.parametrize(
    ("paused", "xmx", "verdict", "setting"),
    [
        (0.2, 4096, "keep", "-Xmx4096m"),
        (0.2, 1500, "grow", "-Xmx2112m"),
        (0.01, 1500, "keep", "-Xmx1500m"),
        (0.01, 2200, "keep", "-Xmx2200m"),
    ],
)
def test_a_busy_jvm_is_never_shrunk_and_only_a_busy_one_is_grown(paused, xmx, verdict, setting):
    suggestion = sized(run([700, 800, 900, 1000, 1100] * 9, paused=paused, xmx=xmx)).suggestion
    assert (suggestion.verdict, suggestion.settings) == (verdict, [setting])


def test_one_busy_run_among_idle_ones_forbids_shrinking():
    sizing = sized(run(SAWTOOTH * 5) + run(SAWTOOTH, run="b", paused=0.06))
    assert (sizing.usage.runs, sizing.suggestion.verdict) == (2, "keep")


def test_concurrent_cycles_make_a_jvm_busy_too():
    samples = run(SAWTOOTH)
    for n, sample in enumerate(samples[1:]):
        sample.collectors.append(Collector("ZGC Minor Cycles", "cycle", n, 30.0 * n))
    assert sized(samples).suggestion.verdict == "keep"


@pytest.mark.parametrize(
    ("name", "rss", "overhead"),
    [("ZGC", None, 384), ("ZGC Cycles", None, 384), ("ZGC Major Cycles", 6000 * MIB, 5056)],
)
def test_a_heap_that_rss_counts_three_times_adds_no_overhead(name, rss, overhead):
    samples = run(SAWTOOTH, role="executor", rss=6000)
    for sample in samples[1:]:
        sample.collectors.append(Collector(name, "cycle", 0, 0.0))
        sample.non_heap_committed_bytes = 100 * MIB
    sizing = sized(samples)
    assert (sizing.usage.peak_rss_bytes, sizing.suggestion.overhead_bytes) == (rss, overhead * MIB)


def test_spark_gets_no_overhead_where_its_memory_off_the_heap_is_unknown():
    sizing = sized(run(SAWTOOTH, role="executor"))
    assert sizing.suggestion.settings == ["spark.executor.memory=640m"]
    assert sizing.suggestion.overhead_bytes is None
    assert "Set memoryOverhead to what it has now" in sizing.notes[-1]


def test_with_no_times_nothing_is_shrunk():
    samples = run(SAWTOOTH)
    for sample in samples:
        sample.time = None
    sizing = sized(samples)
    assert (sizing.usage.observed_seconds, sizing.suggestion.verdict) == (None, "keep")


@pytest.mark.parametrize(
    ("role", "rss", "overhead"), [("driver", 2100, 384), ("executor", 3024, 1280)]
)
def test_spark_gets_its_own_settings(role, rss, overhead):
    assert sized(run(SAWTOOTH, role=role, rss=rss)).suggestion.settings == [
        f"spark.{role}.memory=640m",
        f"spark.{role}.memoryOverhead={overhead}m",
    ]


def test_a_run_belongs_to_the_app_that_it_names_late():
    samples = run(SAWTOOTH)
    samples[0].app = samples[1].app = "unknown"
    usage = sized(samples).usage
    assert (usage.app, usage.xmx_bytes) == ("shop", 4096 * MIB)


def test_jvms_whose_jstat_begins_alike_are_sized_apart():
    samples = [*run(SAWTOOTH)[1:], *run([level * 2 for level in SAWTOOTH], app="billing")[1:]]
    for sample in samples:
        sample.source = sample.kind = "jstat"
    peaks = {usage.app: usage.peak_heap_bytes // MIB for usage in usages(samples)}
    assert peaks == {"shop": 1300, "billing": 2500}


def test_order_does_not_matter_and_memory_is_bounded():
    samples = run(SAWTOOTH * 50)
    shuffled = random.Random(1).sample(samples, len(samples))
    assert usages(shuffled) == usages(samples)
    live = SampledLiveSet()
    for sample in shuffled:
        live.add(sample)
    assert len(live._ranges) <= MAX_RANGES
    assert live.peak()[:2] == (200 * MIB, False)
