"""Exact fields from unified logs."""

import re
from datetime import UTC, datetime

import pytest

from pipeline.model.event import Age, Regions, Tenuring, Usage
from pipeline.parsers.items import JvmSetup, RunMarker
from tests.parsers.reading import M, events, kilobytes, lines_of, pauses, read, setup, unparsed
from tests.support.corpus import corpus

YOUNG = "GC(0) Pause Young (Allocation Failure) 31M->10M(123M) 500.000ms"
NOON = datetime(2026, 12, 25, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("decorators", "start", "uptime"),
    [
        ("", None, None),
        ("[info][gc] ", None, None),
        ("[2,500s] ", None, 2.0),
        ("[2026-12-25T07:00:00.500-0500][2500ms][node-1][12][13][info ][gc   ] ", NOON, 2.0),
        ("[1798200000500ms] ", NOON, None),
        ("[99000000000ns][2500000000ns] ", None, 2.0),
        ("[2026-13-45T07:00:00.500-0500][2.500s] ", None, 2.0),
        ("[0001-01-01T00:00:00.000+0100] ", None, None),
    ],
)
def test_a_pause_starts_its_duration_before_its_stamp(decorators, start, uptime):
    (pause,) = pauses([decorators + YOUNG])
    assert (pause.start, pause.uptime_seconds, pause.duration_seconds) == (start, uptime, 0.5)


def test_g1_pause_with_details():
    items = read("""
        [0.006s] Heap region size: 1M
        [0.009s] Using G1
        [1.000s] GC(0) Pause Young (Normal) (G1 Evacuation Pause)
        [1.000s] GC(0) Using 3 workers of 4 for evacuation
        [1.000s] GC(0) Desired survivor size 3145728 bytes, new threshold 15 (max threshold 15)
        [1.027s] GC(0) - age   1:    6153896 bytes,    6153896 total
        [1.027s] GC(0) To-space exhausted
        [1.027s] GC(0)   Evacuate Collection Set: 25.0ms
        [1.027s] GC(0) Eden regions: 48->0(42)
        [1.027s] GC(0) Survivor regions: 0->6(6)
        [1.027s] GC(0) Old regions: 0->9
        [1.027s] GC(0) Humongous regions: 2->1
        [1.027s] GC(0) Metaspace: 3259K(3392K)->3260K(3392K) NonClass: 2846K(2944K)->2846K(2944K)
        [1.027s] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 48M->14M(192M) 27.492ms
        [1.027s] GC(0) User=0.05s Sys=0.01s Real=0.03s
    """)
    *header, pause = items
    assert header == [
        RunMarker.START,
        JvmSetup("G1", region_bytes=M),
        JvmSetup("G1", region_bytes=M, parallel_workers=4),
    ]
    assert (pause.name, pause.cause, pause.workers) == ("Young", "G1 Evacuation Pause", 3)
    assert (pause.heap, pause.young) == (
        Usage(48 * M, 14 * M, 192 * M),
        Usage(48 * M, 6 * M, 48 * M),
    )
    assert (pause.old, pause.humongous) == (Usage(0, 9 * M), Usage(2 * M, M))
    assert pause.regions["eden"] == Regions(48, 0)
    assert pause.metaspace == kilobytes(3259, 3260, 3392)
    assert pause.tenuring == Tenuring(3145728, 15, 15, [Age(1, 6153896, 6153896)])
    assert pause.phase_seconds == {"Evacuate Collection Set": 0.025}
    assert pause.failures == ("evacuation-failure",)
    assert (pause.user_seconds, pause.sys_seconds, pause.real_seconds) == (0.05, 0.01, 0.03)


@pytest.mark.parametrize(
    ("title", "name", "cause", "failures"),
    [
        ("Young (Mixed) (New cause 7) (Odd suffix)", "Mixed", "New cause 7", ()),
        ("Young (Concurrent Start) (System.gc())", "Concurrent Start", "System.gc()", ()),
        ("Initial Mark (G1 Evacuation Pause)", "Concurrent Start", "G1 Evacuation Pause", ()),
        (
            "Young (Normal) (GC) (Evacuation Failure: Pinned)",
            "Young",
            "GC",
            ("evacuation-failure",),
        ),
        ("Degenerated GC (Young) (Roots)", "Degenerated", "Roots", ("degenerated",)),
        ("Init Mark (unload classes)", "Init Mark", None, ()),
        ("Of New Type", "Of New Type", None, ()),
        ("Full (Bearer X)", "Full", "***", ()),
    ],
)
def test_titles(title, name, cause, failures):
    (pause,) = pauses([f"GC(3) Pause {title} 9M->5M(64M) (a suffix) 2,500ms"])
    assert (pause.name, pause.cause, pause.failures) == (name, cause, failures)
    assert (pause.duration_seconds, pause.heap.after_bytes) == (0.0025, 5 * M)


FULL_IN_YOUNG = lines_of("""
    GC(9) Pause Young (Allocation Failure)
    GC(10) Pause Full (Allocation Failure)
    GC(10) Pause Full (Allocation Failure) 60M->27M(61M) 11.722ms
    GC(7) Concurrent Mark 70.461ms
    GC(9) DefNew: 19647K->0K(19648K)
    GC(9) Tenured: 42552K->28266K(43712K)
    GC(9) Pause Young (Allocation Failure) 60M->27M(61M) 12.000ms
""")


@pytest.mark.parametrize("first", [0, 1, 2])
def test_a_full_pause_inside_a_young_one_is_one_full_pause(first):
    (pause,) = pauses(FULL_IN_YOUNG[first:])
    assert (pause.name, pause.full, pause.duration_seconds) == ("Full", True, 0.012)
    assert pause.heap == kilobytes(62199, 28266, 63360)


def test_a_nested_pause_is_dropped_with_the_one_around_it():
    assert pauses(FULL_IN_YOUNG[:-1]) == pauses(FULL_IN_YOUNG[2:-1]) == []


def test_a_scavenge_is_part_of_its_remark():
    (remark,) = pauses("""
        [0.119s][info][gc] GC(4) Pause Young (CMS Final Remark) 15M->17M(61M) 2.000ms
        [0.122s][info][gc] GC(3) Pause Remark 15M->17M(61M) 5.000ms
    """)
    assert (remark.name, remark.duration_seconds) == ("Remark", 0.005)
    assert remark.phase_seconds == {"Scavenge": 0.002}


def test_concurrent_time_is_charged_once():
    found = events(
        read("""
            GC(24) Using 2 workers of 3 for marking
            GC(24) Concurrent Mark From Roots 13.594ms
            GC(24) Concurrent Mark (2.768s, 2.781s) 13.770ms
            GC(24) Concurrent Mark Abort
            GC(24) Concurrent Cycle 34.575ms
        """)
    )
    assert [(event.kind, event.concurrent_cpu_seconds, event.workers) for event in found] == [
        ("concurrent", None, 2),
        ("concurrent", 0.0, 2),
        ("cycle", 0.0, 2),
    ]
    assert found[-1].failures == ("aborted",)
    (alone,) = events(read(["GC(24) Concurrent Cycle 34.575ms"]))
    assert alone.concurrent_cpu_seconds is None


def test_zgc_cycle_without_its_subphases():
    items = read("""
        [1.000s] GC(0) Garbage Collection (Warmup)
        [1.001s] GC(0) Pause Roots Threads (ZWorker#1) 0.031ms
        [1.001s] GC(0) Pause Mark Start 0.014ms
        [1.100s] GC(0) Concurrent Mark (ZWorker#0) 90.000ms
        [1.100s] GC(0) Concurrent Mark 99.000ms
        [1.200s] Allocation Stall (pool (a)) 143.627ms
        [1.200s] Out Of Memory (pool (a))
        [1.250s] GC(0) Reclaimed:         -          -         2M (0%)      19M (5%)       -      -
        [1.250s] GC(0) Garbage Collection (Warmup) 84M(21%)->260M(65%)
    """)
    pause, phase, stall, _, cycle = events(items)
    assert (pause.name, phase.name) == ("Mark Start", "Concurrent Mark")
    assert (stall.thread, stall.failures) == ("pool (a)", ("out-of-memory",))
    assert (cycle.uptime_seconds, cycle.duration_seconds, cycle.cause) == (1.0, 0.25, "Warmup")
    assert (cycle.heap, cycle.reclaimed_bytes) == (Usage(84 * M, 260 * M), 19 * M)
    assert unparsed(items) == []


def test_generational_zgc_keeps_overlapping_cycles_apart():
    young, minor, old, major = events(
        read("""
            GC(4) O: Reclaimed:         -        -       1M (0%)      7M (2%)
            GC(5) y: Concurrent Mark Follow 9.407ms
            GC(5) y: Reclaimed:         -        -       2M (1%)     22M (6%)
            GC(5) y:  Promoted:         -        -       0M (0%)      3M (1%)
            GC(5) y: Young Generation 40M(10%)->56M(15%) 0.086s
            GC(5) Minor Collection (Allocation Rate) 40M(10%)->56M(15%) 0.087s
            GC(4) O: Old Generation 56M(15%)->74M(19%) 0.052s
            GC(4) Major Collection (Warmup) 40M(10%)->74M(19%) 0.139s
        """)
    )
    assert (young.generation, young.reclaimed_bytes, young.promoted_bytes) == (
        "young",
        22 * M,
        3 * M,
    )
    assert (old.generation, old.reclaimed_bytes) == ("old", 7 * M)
    assert minor.reclaimed_bytes is major.reclaimed_bytes is None


def test_zgc_hides_pauses_only_if_a_whole_cycle_shows_none():
    ends = [f"GC({n}) Garbage Collection (Warmup) 84M(21%)->26M(6%)" for n in range(2)]
    assert not setup(read(ends[:1])).hides_pauses
    assert setup(read(ends)).hides_pauses
    assert not setup(read([*ends, "GC(2) Pause Mark Start 0.014ms"])).hides_pauses


def test_both_forms_of_safepoint():
    found = events(
        read(r"""
            [3.000s] Application time: 0.5000000 seconds
            [3.000s] Entering safepoint region: Deoptimize
            [3.250s] Total time for which application threads were stopped: 0.2500000 seconds, \
            Stopping threads took: 0.0010000 seconds
            [3.250s] Safepoint "Deoptimize", Time since last: 500000000 ns, \
            Reaching safepoint: 1000000 ns, At safepoint: 249000000 ns, Total: 250000000 ns
        """)
    )
    found[0].text = found[1].text
    assert found[0] == found[1]
    assert (found[0].name, found[0].uptime_seconds) == ("Deoptimize", 3.0)
    assert (found[0].time_to_safepoint_seconds, found[0].application_seconds) == (0.001, 0.5)


def test_each_header_starts_one_run():
    header = ["Version: 25.0.3+9-LTS (release)", "Using The Z Garbage Collector"]
    items = read([*header, *header, "Heap"])
    assert [item for item in items if isinstance(item, RunMarker)] == [
        RunMarker.START,
        RunMarker.START,
        RunMarker.EXIT,
    ]
    assert setup(items) == JvmSetup("ZGC", "25.0.3+9-LTS")


def test_what_is_reported_as_unparsed():
    reported = [
        "[1.0s][info][gc] GC(1) Pause Young (Normal) (G1 Evacuation Pause) 48M->14",
        "[1.0s][info][gc] GC(2) Pause Full (System.gc()) 48M->14M(192M) 99999999999.000ms",
        "[1.0s][info][gc] Unknown event 7",
    ]
    ignored = ["[1.0s][debug][gc] Chatter", "[1.0s][info][gc,ergo] GC(1) Chatter", "Pause for 3ms"]
    items = read(reported + ignored)
    assert (unparsed(items), events(items)) == (reported, [])


@pytest.mark.parametrize("has_cpu_times", [True, False])
@pytest.mark.parametrize(
    "name",
    [
        "jdk17-g1-leak",
        "jdk21-g1-pressure",
        "jdk11-parallel-metaspace",
        "jdk25-shenandoah-humongous",
    ],
)
def test_a_pause_whose_summary_is_missing_is_reported(name, has_cpu_times):
    lines = [
        line
        for line in lines_of(corpus()[name]["paths"][0])
        if has_cpu_times or "User=" not in line
    ]
    summaries = [line for line in lines if re.search(r"\d\) (\w: )?Pause [^=]* [\d.]+ms$", line)]
    lost = summaries[len(summaries) // 2]
    whole, damaged = read(lines), read([line for line in lines if line != lost])
    (reported,) = unparsed(damaged)
    assert re.search(r"GC\(\d+\) (\w: )?Pause \w+", lost)[0] in reported
    assert (unparsed(whole), len(events(whole)) - len(events(damaged))) == ([], 1)


def test_a_young_pause_that_is_sent_again_does_not_take_in_the_full_one_after_it():
    young = [
        "[0.259s][info][gc,start] GC(5) Pause Young (Allocation Failure)",
        "[0.259s][info][gc] GC(5) Pause Young (Allocation Failure) 38M->38M(46M) 0.165ms",
        "[0.259s][info][gc,cpu] GC(5) User=0.00s Sys=0.00s Real=0.00s",
        "[0.259s][info][gc,start] GC(6) Pause Full (Allocation Failure)",
    ]
    assert [pause.name for pause in pauses(young * 2)] == ["Young", "Young"]
