"""Exact fields from the logs of JDK 8 and earlier."""

from datetime import UTC, datetime

import pytest

from pipeline.model.event import Age, Tenuring
from pipeline.parsers.items import RunMarker
from tests.parsers.reading import M, events, kilobytes, lines_of, pauses, read, setup, unparsed

BANNER = (
    "OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (Zulu 8.90.0.19-CA-linux64) "
    '(1.8.0_472-b08), built on Oct  4 2025 15:59:40 by "zulu_re" with gcc 7.3.0'
)
SUMMARY = ["Heap", " PSYoungGen      total 40448K, used 26194K [0x00000000fd800000, 0x00)"]


def test_parallel_young_pause_with_decimal_commas():
    (pause,) = pauses(r"""
        2026-12-25T11:42:47.782+0100: 0,889: #4: [GC (Allocation Failure) \
        [PSYoungGen: 30720K->5098K(35840K)] 30720K->10402K(125952K), 0,0133327 secs] \
        [Times: user=0,02 sys=0,01, real=0,03 secs]
    """)
    assert pause.start == datetime(2026, 12, 25, 10, 42, 47, 782000, UTC)
    assert (pause.uptime_seconds, pause.duration_seconds, pause.gc_id) == (0.889, 0.0133327, 4)
    assert (pause.name, pause.cause, pause.full) == ("Young", "Allocation Failure", False)
    assert pause.old == kilobytes(0, 5304, 90112)
    assert (pause.user_seconds, pause.sys_seconds, pause.real_seconds) == (0.02, 0.01, 0.03)


def test_a_young_collection_that_goes_on_into_the_old_generation():
    phase, pause = events(
        read(r"""
            1.034: [GC (Allocation Failure) 1.034: [ParNew (promotion failed)
            Desired survivor size 2097152 bytes, new threshold 1 (max 6)
            - age   1:    4134264 bytes,    4134264 total
            : 36000K->36864K(36864K), 0.0100000 secs]1.044: [CMS1.100: \
            [CMS-concurrent-mark: 0.040/0.050 secs] [Times: user=0.07 sys=0.01, real=0.05 secs]
             (concurrent mode failure)[Unloading class Workload 0x000000010019f428]
            : 75000K->70000K(98304K), 0.1200000 secs] 110000K->71000K(135168K), \
            [Metaspace: 8017K->8000K(1056768K)] icms_dc=5 , 0.1300000 secs]
        """)
    )
    assert (phase.name, phase.concurrent_cpu_seconds) == ("Concurrent Mark", 0.04)
    assert phase.uptime_seconds == pytest.approx(1.05)
    assert (pause.name, pause.full, pause.duration_seconds) == ("Full", True, 0.13)
    assert pause.failures == ("promotion-failure", "concurrent-mode-failure")
    assert pause.young == kilobytes(36000, 1000, 36864)
    assert pause.old == kilobytes(74000, 70000, 98304)
    assert pause.metaspace == kilobytes(8017, 8000, 1056768)
    assert pause.tenuring == Tenuring(2097152, 1, 6, [Age(1, 4134264, 4134264)])
    assert pause.phase_seconds == {"ParNew": 0.01, "CMS": 0.12}
    assert (pause.unloaded_classes, pause.duty_cycle_percent) == (["Workload"], 5)


def test_a_concurrent_record_can_split_any_word():
    line = "[GC (System) [ParNew: 900K->100K(950K), 0.01 secs] 990K->300K(2000K), 0.02 secs]"
    for at in range(1, len(line)):
        assert pauses([line[:at] + "[CMS-concurrent-sweep-start]", line[at:]]) == pauses([line])


def remark_around_scavenge(cause):
    return lines_of(rf"""
        5.000: [GC{cause}[YG occupancy: 800 K (950 K)]{{Heap before GC invocations=3 (full 1):
        5.000: [GC{cause} 5.000: [ParNew: 800K->100K(950K), 0.0090000 secs] \
        1000K->350K(2000K), 0.0100000 secs] [Times: user=0.01 sys=0.00, real=0.01 secs]
        5.010: [Rescan (parallel) , 0.0020000 secs] [1 CMS-remark: 250K(1050K)] \
        350K(2000K), 0.0150000 secs] [Times: user=0.02 sys=0.00, real=0.02 secs]
    """)


@pytest.mark.parametrize("cause", ["", " (CMS Final Remark) "])
def test_a_scavenge_is_part_of_its_remark(cause):
    lines = remark_around_scavenge(cause)
    (remark,) = pauses(lines)
    assert (remark.name, remark.duration_seconds, remark.user_seconds) == ("Remark", 0.015, 0.02)
    assert (remark.heap, remark.old) == (kilobytes(1000, 350, 2000), kilobytes(200, 250, 1050))
    assert remark.phase_seconds == {"Rescan": 0.002, "Scavenge": 0.01}
    assert pauses(lines[1:]) == pauses(lines[:-1]) == []


@pytest.mark.parametrize("cause", ["", "(CMS Final Remark) "])
def test_a_scavenge_is_part_of_its_remark_without_details(cause):
    items = read(f"""
        0.165: [GC {cause}0.165: [GC {cause} 36298K->24772K(63360K), 0.0080125 secs]
         24772K(63360K), 0.0098805 secs]
    """)
    assert [(e.name, e.duration_seconds) for e in events(items)] == [("Remark", 0.0098805)]
    assert (setup(items).collector, setup(items).hides_concurrent_time) == ("CMS", True)


def test_an_inner_time_never_closes_the_record():
    (pause,) = pauses("""
        1.000: [Full GC (System.gc()) Before GC:
        , 0.0010000 secs]
        : 900K->400K(1000K), 0.0300000 secs] 950K->400K(2000K)After GC:
        , 0.0400000 secs]
    """)
    assert pause.duration_seconds == 0.04


def test_g1_sizes_follow_the_record_and_a_concurrent_line():
    items = read(r"""
        1.900: [GC pause (G1 Humongous Allocation) (young) (initial-mark) (to-space exhausted), \
        0.0170000 secs]
           [Parallel Time: 15.0 ms, GC Workers: 4]
        1.920: [GC concurrent-root-region-scan-end, 0.0010296 secs]
           [Eden: 40.0M(40.0M)->0.0B(35.0M) Survivors: 0.0B->5120.0K \
        Heap: 64.5M(192.0M)->16.0M(192.0M)]
         [Times: user=0.03 sys=0.00, real=0.02 secs]
    """)
    pause, phase = events(items)
    assert (pause.name, pause.failures) == ("Concurrent Start", ("evacuation-failure",))
    assert (pause.young.after_bytes, pause.old.before_bytes) == (5 * M, 24.5 * M)
    assert (pause.workers, setup(items).parallel_workers, pause.user_seconds) == (4, 4, 0.03)
    assert phase.name == "Concurrent Scan Root Regions"


def test_shenandoah_is_stamped_at_the_end_only_with_details():
    detailed, phase = events(
        read("""
            5.000: [Pause Degenerated GC (Evacuation), start]
                Using 8 of 8 workers for stw degenerated gc
            5.250: [Pause Degenerated GC (Evacuation) 60M->20M(64M), 250.000 ms]
            6.000: [Concurrent cleanup 30M->10M(64M), 0.050 ms]
        """)
    )
    assert (detailed.uptime_seconds, detailed.workers, detailed.full) == (5.0, 8, False)
    assert (phase.kind, phase.name, phase.heap.after_bytes) == (
        "concurrent",
        "Concurrent Cleanup",
        10 * M,
    )
    (plain,) = pauses(["5.000: [Pause Init Mark, 250.000 ms]"])
    assert plain.uptime_seconds == 5.0


def test_a_safepoint_between_shuffled_stamps():
    (stop,) = events(
        read(r"""
            3.000: Application time: 0.5000000 seconds
            3.2503.250: : [GC concurrent-mark-start]
            Total time for which application threads were stopped: 0.2500000 seconds
        """)
    )
    assert (stop.kind, stop.uptime_seconds, stop.application_seconds) == ("safepoint", 3.0, 0.5)


def test_the_header_gives_the_setup_without_secrets():
    flags = (
        "CommandLine flags: -XX:ActiveProcessorCount=4 -XX:MaxHeapSize=134217728 "
        "-XX:OnOutOfMemoryError=notify --to ops -XX:Agent=port=1,apiToken=abc -XX:+UseG1GC "
    )
    items = read([BANNER, flags])
    known = setup(items)
    assert items[0] == RunMarker.START
    assert (known.version, known.collector, known.cpus) == ("1.8.0_472-b08", "G1", 4)
    assert known.heap_max_bytes == 128 * M
    assert known.flags[2:4] == ("-XX:OnOutOfMemoryError=***", "-XX:Agent=***")


def test_rotation_is_no_start():
    assert RunMarker.START not in read(["2026-12-25 06:41:03 GC log file created gc.log.1", BANNER])


def test_only_the_last_heap_summary_is_an_exit():
    routine = [" Heap before GC invocations=1:", *SUMMARY, "JNI global references: 5", *SUMMARY]
    assert RunMarker.EXIT not in read([BANNER, *routine])
    assert read([BANNER, *routine, *SUMMARY])[-1] == RunMarker.EXIT


def test_what_is_reported_as_unparsed():
    reported = [
        "1.000: [GC (System) password=abc",
        "2.000: [GC 900K->100K(2000K), 999999.0 secs]",
        ": 900K->100K(950K), 0.01 secs] 990K->300K(2000K), 0.02 secs]",
    ]
    items = read(reported)
    assert (unparsed(items), events(items)) == (
        ["1.000: [GC (System) ***", *reported[1:]],
        [],
    )


@pytest.mark.parametrize(("news", "runs"), [("created", 1), ("has reached the maximum size.", 2)])
def test_only_a_new_file_repeats_the_banner(news, runs):
    items = read([BANNER, f"2026-01-31 12:00:00 GC log file {news} gc.log.1", BANNER])
    assert items.count(RunMarker.START) == runs


@pytest.mark.parametrize("date", ["", "2026-01-31T12:00:00.000+0000: "])
@pytest.mark.parametrize("second", [1, 19, 4711])
def test_a_splice_at_any_position_changes_neither_record(date, second):
    earlier = f"{date}{second}.000: [CMS-concurrent-sweep-start]"
    line = (
        f"{date}{second}.250: [GC (Allocation Failure) {date}{second}.250: [ParNew: "
        "310K->21K(420K), 0.0090000 secs] 1100K->890K(4000K), 0.0123456 secs]"
    )
    spliced = f"{date}{second}.260: [CMS-concurrent-sweep: 0.100/0.260 secs]"
    clean = events(read([earlier, spliced, line]))
    assert [event.duration_seconds for event in clean] == [0.26, 0.0123456]
    for at in range(len(line)):
        items = read([earlier, line[:at] + spliced, line[at:]])
        assert (events(items), unparsed(items)) == (clean, []), line[:at]


def test_a_stamp_long_after_the_last_keeps_its_digits():
    lines = ["5.000: [CMS-concurrent-mark-start]", "115.000: [CMS-concurrent-mark: 9.0/110.0 secs]"]
    assert events(read(lines))[0].uptime_seconds == 5


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["1.000: [GCserver started", " 120K->50K(400K), 0.5 secs]"], "Young"),
        (["1.000: [GC server started", " 120K->50K(400K), 0.5 secs]"], "Young"),
        (["1.000: [Full GCjava.lang.Error: oh", " 120K->50K(400K), 0.5 secs]"], "Full"),
        (["1.000: [Full GC[Unloading class a.B]", "120K->50K(400K), 0.5 secs]"], "Full"),
        (["1.000: [Full GC [ParNew 9K->9K(400K), 0.1 secs]", " 9K->5K(400K), 0.5 secs]"], "Full"),
        (["1.000: [Full GC [1 CMS-initial-mark: 9K(300K)] 11K(400K), 0.5 secs]"], "Initial Mark"),
        (["1.000: [Pause Init Mark, 0.5 secs]"], "Init Mark"),
    ],
)
def test_rare_and_disturbed_records(lines, name):
    items = read(lines)
    (pause,) = events(items)
    assert (pause.name, pause.full, pause.duration_seconds) == (name, name == "Full", 0.5)
    assert not unparsed(items)


def test_safepoints_alone_leave_pauses_unknown_unless_the_banner_promises_them():
    stop = "1.000: Total time for which application threads were stopped: 0.0110000 seconds"
    assert setup(read([stop])).hides_pauses
    assert not setup(read([BANNER, stop])).hides_pauses
    assert not setup(read([stop, "2.000: [GC 9K->5K(400K), 0.5 secs]"])).hides_pauses


@pytest.mark.parametrize(
    ("ended", "seconds", "paused"),
    [("", 2.3, 2.1), ("1.2: [GC concurrent-mark-end, 0.2 secs]", 0, 0)],
)
def test_aborted_marking_runs_only_between_the_pauses(ended, seconds, paused):
    items = read(f"""
        0.900: [GC pause (G1 Evacuation Pause) (young) (initial-mark), 0.1000000 secs]
           [Parallel Time: 15.0 ms, GC Workers: 8]
        1.000: [GC concurrent-mark-start]
        1.100: [GC pause (G1 Evacuation Pause) (young) 127M->127M(128M), 0.1000000 secs]
        {ended}
        1.300: [Full GC (Allocation Failure)  127M->94M(128M), 2.0000000 secs]
        3.300: [GC concurrent-mark-abort]
    """)
    aborted = events(items)[-1]
    assert (aborted.failures, aborted.duration_seconds) == (("aborted",), seconds)
    assert aborted.phase_seconds == {"Paused": paused}
