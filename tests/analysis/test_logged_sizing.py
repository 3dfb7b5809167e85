"""Right-sizing from GC logs, and its agreement with the finding `oversized-heap`."""

import json
import re
from datetime import UTC, datetime

import pytest

from pipeline.analysis.policy import Policy
from pipeline.analysis.sizing.logged import logged_jvms, logged_usages
from pipeline.analysis.sizing.roles import with_troubles
from pipeline.analysis.sizing.suggestion import MIB, size_up
from pipeline.cli.logs import opened
from pipeline.files.sizes import FileUsage
from pipeline.kafka.reading import LatestRecords
from pipeline.model.event import Event
from pipeline.model.finding import Finding
from pipeline.model.window import Window
from tests.support.corpus import analyzed
from tests.support.logs import T0, collections, filebeat
from tests.support.needs import data
from tests.support.sampled import PROFILER
from tests.support.stages import Stages

HEAP = 30 * 1024
LIVE = 1536


def young(after=LIVE, allocated=1000, ms=20):
    sizes = f"{after + allocated}M->{after}M({HEAP}M)"
    return f"Pause Young (Normal) (G1 Evacuation Pause) {sizes} {ms:.3f}ms"


def full(after=LIVE, before=LIVE + 1000, cause="System.gc()"):
    return f"Pause Full ({cause}) {before}M->{after}M({HEAP}M) 30.000ms"


def log(texts, every=10, **more):
    return collections(texts, every=every, heap=f"{HEAP}M", **more)


def jdk8(n, every=10):
    yield "OpenJDK 64-Bit Server VM (25.392-b08) for linux-amd64 JRE (1.8.0_392-b08), built on x"
    yield f"CommandLine flags: -XX:MaxHeapSize={HEAP * MIB} -XX:+PrintGCDetails -XX:+UseParallelGC"
    for k in range(1, n + 1):
        yield (
            f"{k * every}.000: [GC (Allocation Failure) [PSYoungGen: 1024000K->0K(9175040K)] "
            f"{(LIVE + 1000) * 1024}K->{LIVE * 1024}K({HEAP * 1024}K), 0.0200000 secs] "
            "[Times: user=0.08 sys=0.00, real=0.02 secs]"
        )


def sawtooth(teeth):
    """Garbage fills half of the heap before each collection of all of it."""
    tooth = [young(LIVE + 500 * n) for n in range(30)] + [full(before=17_000)]
    return tooth * teeth


def sizings_of(paths):
    usage = FileUsage(lambda _: True, Policy())
    with opened(paths) as logs:
        return list(map(size_up, usage.usages(usage.read(logs))))


@pytest.fixture
def judged(tmp_path):
    """The advice of `rightsize`, and the sizes that open findings name."""

    def judge(lines):
        (path := tmp_path / "gc.log").write_text("\n".join(lines) + "\n")
        (sizing,), findings = sizings_of([path]), analyzed([path])["findings"]
        sizes = [f.evidence["suggested_bytes"] for f in findings if f.code == "oversized-heap"]
        return sizing, sizes

    return judge


OVERSIZED = {
    "a day": log([young()] * 8640),
    "a quarter of an hour": log([young()] * 90),
    "a collection an hour": log([young()] * 6, every=3600),
    "a load of 2%": log([young(allocated=100, ms=200)] * 400),
    "one slow minute": log([young()] * 100 + [young(ms=900)] * 6 + [young()] * 300),
    "old collections": log(sawtooth(8)),
    "old collections only at start-up": log([full(20, 90)] * 4 + [young()] * 400),
    "no header": log([young()] * 400)[4:],
    "no dates": log([young()] * 400, start=None),
    "no dates and a busy start": log([young(ms=3000)] * 12 + [young()] * 2000, start=None),
    "JDK 8": list(jdk8(400)),
    "JDK 8 with no header": list(jdk8(400))[2:],
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_heap_of_20_times_its_live_set_gets_a_finding_and_the_same_advice(name, judged):
    sizing, found = judged(OVERSIZED[name])
    assert found == [3 * LIVE * MIB]
    assert sizing.suggestion.verdict == ("set" if "no header" in name else "shrink")
    assert sizing.suggestion.settings == ["-Xmx4608m"]
    assert sizing.usage.live_is_upper_bound == (name != "old collections")
    assert "sample" not in " ".join(sizing.notes)


def with_a_busy_hour(text, **more):
    return log([young()] * 720 + [text] * 360 + [young()] * 2160, **more)


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_the_heap_is_sized_for_the_busiest_hour(judged, start):
    sizing, found = judged(with_a_busy_hour(young(allocated=25_000), start=start))
    assert sizing.usage.allocated_bytes_per_second == pytest.approx(2500 * MIB, rel=0.01)
    assert (sizing.suggestion.settings, found[-1]) == (["-Xmx6528m"], 6528 * MIB)


def test_a_load_of_one_hour_forbids_a_smaller_heap(judged):
    sizing, _ = judged(lines := with_a_busy_hour(young(ms=600)))
    stages = Stages(T0 + 86_400).send(filebeat(lines)).settle()
    (of_windows,) = logged_usages(logged_jvms(stages.windows(), stages.jvms()))
    for usage in sizing.usage, of_windows:
        assert usage.pause_percent == pytest.approx(6, rel=0.01)
        assert size_up(usage).suggestion.verdict == "keep"


@pytest.mark.parametrize(
    ("flags", "more"),
    [
        (f"-XX:InitialHeapSize={HEAP * MIB}", ["-Xms4608m"]),
        (f"-XX:InitialHeapSize={512 * MIB} -XX:NewSize={4096 * MIB}", ["-Xmn1536m"]),
        (f"-XX:InitialHeapSize={512 * MIB} -XX:MaxNewSize={8192 * MIB}", ["-Xmn1536m"]),
        (f"-XX:InitialHeapSize={512 * MIB} -XX:NewSize={256 * MIB}", []),
    ],
)
def test_the_sizes_that_must_fit_in_the_heap_shrink_with_it(judged, flags, more):
    sizing, _ = judged([line.replace("flags:", f"flags: {flags}") for line in jdk8(400)])
    assert sizing.suggestion.settings == ["-Xmx4608m", *more]
    assert "-Xms" not in " ".join(sizing.notes)


def test_a_short_log_gets_thin_advice_and_no_finding(judged):
    sizing, found = judged(log([young()] * 30))
    assert (sizing.suggestion.verdict, sizing.thin_evidence, found) == ("shrink", True, [])
    sizing, _ = judged(log([young()] * 3, every=1))
    assert sizing.suggestion.verdict == "keep"


def test_growth_since_the_last_old_collection_may_be_live(judged):
    sizing, _ = judged(log([full(500)] * 4 + [young(3000)] * 20, every=700))
    assert (sizing.usage.peak_live_bytes, sizing.usage.live_is_upper_bound) == (3000 * MIB, True)


@pytest.mark.parametrize(("ms", "heap"), [(10, 2112), (40, 4096)])
def test_fast_allocation_needs_room(ms, heap, judged):
    sizing, found = judged(log([young(60, allocated=1000, ms=ms)] * 1000, every=1))
    assert found == [sizing.suggestion.heap_bytes] == [heap * MIB]


CYCLE = [
    "Pause Mark Start 0.010ms",
    "Concurrent Mark 3000.000ms",
    f"Garbage Collection (Allocation Rate) 3000M(10%)->{LIVE}M(5%)",
]
LOG = log([young()] * 400, start=None)
STALL = "[3000.500s][info][gc] Allocation Stall (main) 20.000ms"
ERROR = 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'
STRAINED = {
    "busy with GC": log([young(allocated=100, ms=600)] * 400),
    "at times": log([young()] * 1000 + [young(ms=1500)] * 120 + [young()] * 1000),
    "is busy": log([CYCLE] * 400, collector="The Z Garbage Collector"),
    "waited for memory": [*LOG[:304], STALL, *LOG[304:]],
    "ran short": [*log([young()] * 400), ERROR],
    "leak": log([full(LIVE + n) for n in range(400)], every=60, collector="Parallel"),
}


@pytest.mark.parametrize("reason", STRAINED)
def test_a_jvm_in_trouble_is_never_told_to_shrink(reason, judged):
    sizing, found = judged(STRAINED[reason])
    assert (sizing.suggestion.verdict, found) == ("keep", [])
    assert reason in sizing.suggestion.reason


def of_stream(stages, since=0):
    windows = LatestRecords().take(stages.of(Window))
    own = (w for w in windows if w.scope == "jvm" and w.end.timestamp() > T0 + since)
    usages = logged_usages(logged_jvms(own, stages.jvms()))
    (usage,) = with_troubles(usages, LatestRecords().take(stages.of(Finding)))
    return usage


@pytest.mark.parametrize(("flat", "verdict"), [(0, "keep"), (900, "shrink")])
def test_the_stream_passes_over_growth_only_if_it_levelled_off(flat, verdict, judged):
    lines = log([full(LIVE + 60 * n, 9000) for n in range(50)] + [full(LIVE + 3000, 9000)] * flat)
    stages = Stages(T0 + 86_400).send(filebeat(lines), batch=50).settle().wait(600)
    (leak,) = (f for f in LatestRecords().take(stages.of(Finding)) if f.code == "memory-leak")
    assert (leak.cleared, leak.refuted, leak.advice == "") == (True, bool(flat), bool(flat))
    assert leak.summary.endswith("taken back.") == bool(flat)
    assert size_up(of_stream(stages)).suggestion.verdict == verdict
    assert judged(lines)[0].suggestion.verdict == verdict


def test_a_run_with_no_uptimes_starts_with_its_first_event_so_that_the_latest_is_known(tmp_path):
    lines = (re.sub(r"\[[\d.]+s\]", "", line) for line in log([young()] * 3))
    (path := tmp_path / "gc.log").write_text("\n".join(lines) + "\n")
    assert analyzed([path])["runs"][0]["start"] == datetime.fromtimestamp(T0 + 10, UTC)


def test_a_jvm_that_restarted_with_another_xmx_is_noted_if_the_period_has_both():
    first = collections([young()] * 30, every=10, heap="8192M")
    stages = Stages(T0 + 3000).send(filebeat(first + log([young()] * 30, start=T0 + 600))).settle()
    assert (of_stream(stages).xmx_differs, of_stream(stages, 500).xmx_differs) == (True, False)


@pytest.mark.parametrize("restarting", [False, True])
def test_the_stream_has_the_live_set_and_gives_the_advice_of_files(restarting, judged, tmp_path):
    lines, stages = OVERSIZED["old collections"], Stages(T0 + 3000, restarting=restarting)
    stages.send(filebeat(lines), batch=50).settle()
    sizing, _ = judged(lines)
    with opened([tmp_path / "gc.log"]) as logs:
        lives = [event.live_bytes for event in logs.events()]
    assert [event.live_bytes for event in stages.of(Event)] == lives
    assert list(filter(None, lives)) == [LIVE * MIB] * 8
    windows = [w for w in LatestRecords().take(stages.of(Window)) if w.scope == "jvm"]
    (usage,) = logged_usages(logged_jvms(windows, stages.jvms()))
    assert (usage.old_collections, size_up(usage).suggestion) == (7, sizing.suggestion)


def test_a_jvm_that_logs_and_is_profiled_in_one_output_is_shown_once(tmp_path):
    records = (PROFILER / "jdk17-parallel/CpuAndMemory.json").read_text().splitlines()
    profiled = [f"ConsoleOutputReporter - CpuAndMemory: {record}" for record in records]
    (path := tmp_path / "out.log").write_text("\n".join([*log([young()] * 90), *profiled, ""]))
    (usage,) = (sizing.usage for sizing in sizings_of([path]))
    assert (usage.source, usage.log, usage.peak_live_bytes) == ("log", None, LIVE * MIB)
    assert usage.peak_rss_bytes == max(json.loads(record)["vmHWM"] for record in records)


def test_logs_are_sized_each_alone(tmp_path):
    for name, live in (("a.log", 1024), ("b.log", 2048)):
        lines = log([young(live)] * 90, start=T0 + live)
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    assert {s.usage.log: s.suggestion.settings for s in sizings_of([tmp_path])} == {
        str(tmp_path / "a.log"): ["-Xmx3072m"],
        str(tmp_path / "b.log"): ["-Xmx6144m"],
    }


def test_with_no_dates_the_latest_run_is_the_last_in_its_file(judged):
    def run(heap, ms):
        return collections([young(100, 50, ms)] * 100, every=10, heap=heap, start=None)

    sizing, _ = judged(run("4G", ms=20) + run("512M", ms=21))
    assert sizing.usage.xmx_bytes == 512 * MIB


def test_jstat_does_not_show_how_busy_zgc_is():
    (sizing,) = sizings_of([data("samples/jstat/jdk17-zgc-gc-t.txt")])
    assert (sizing.usage.pause_percent, sizing.suggestion) == (None, None)
