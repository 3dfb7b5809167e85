"""Detection, switching between formats, and waiting for trailing lines."""

import pytest

from pipeline.parsers.items import JvmSetup, RunMarker
from pipeline.parsers.reader import LogReader
from tests.parsers.reading import events, pauses, read, setup, unparsed

G1_PAUSE = "1.026: [GC pause (G1 Evacuation Pause) (young), 0.0175766 secs]"
PARALLEL_PAUSE = "[GC (Allocation Failure)  30720K->10524K(125952K), 0.0133920 secs]"


def test_other_text_is_not_recognised():
    reader = LogReader()
    assert reader.read(["[main] INFO started", "Heap", "[GC Monitor] idle", ""]) == []
    assert reader.finish() == reader.settle(60) == []
    assert not reader.recognised


def test_a_bare_header_is_recognised():
    reader = LogReader()
    assert reader.read(["[0.028s][info][gc] Using Epsilon"]) == [
        RunMarker.START,
        JvmSetup("Epsilon"),
    ]
    assert reader.recognised


def test_a_change_of_format_first_releases_the_old_one():
    held, *rest = read([PARALLEL_PAUSE, "[0.006s][info][gc] Using Serial", PARALLEL_PAUSE])
    assert held.duration_seconds == 0.013392
    assert rest == [RunMarker.START, JvmSetup("Serial"), held]


def test_a_complete_pause_waits_one_second_for_its_cpu_times():
    reader = LogReader()
    assert reader.read([PARALLEL_PAUSE]) == reader.settle(0.9) == []
    assert reader.holding
    assert len(reader.settle(1)) == 1
    assert not reader.holding


def test_a_pause_waits_longer_for_sizes_that_are_sure_to_come():
    reader = LogReader()
    assert events(reader.read([G1_PAUSE]) + reader.settle(14)) == []
    assert len(reader.settle(15)) == 1


def test_silence_never_abandons_an_open_record():
    reader = LogReader()
    reader.read(["7.000: [Full GC (Ergonomics) "])
    assert not reader.holding
    assert reader.settle(600) == []
    (pause,) = events(reader.read([" 900K->100K(1000K), 700.0 secs]"]) + reader.finish())
    assert pause.duration_seconds == 700


@pytest.mark.parametrize(
    "own",
    [
        "[{0}.000s][info][gc] GC({0}) Pause Young (Allocation Failure) 32M->15M(124M) 10.000ms",
        "{0}.000: [GC (Allocation Failure)  30720K->10524K(125952K), 0.0100000 secs]",
        "2026-01-31T12:00:0{0}.000+0000: [GC (Allocation Failure)  9K->1K(20K), 0.0100000 secs]",
    ],
)
@pytest.mark.parametrize(
    "quote",
    [
        '{"msg":"last pause: [GC (Allocation Failure) 1024K->10K(2048K), 2.5 secs]"}',
        "WARN the stream had '[Full GC (Ergonomics) 900K->100K(1000K), 7.0 secs]' in it",
        '{"msg":"saw GC(7) Pause Full (System.gc()) 30M->10M(64M) 12000.0ms in worker 3"}',
        "INFO worker 3 says GC(900) Pause Young (Normal) (G1 Evacuation Pause)",
        "INFO [GC 12] swept",
    ],
)
def test_an_application_that_quotes_a_pause_makes_none_and_begins_none(own, quote):
    reader = LogReader()
    items = reader.read([own.format(1), own.format(2), quote])
    assert not reader.in_pause
    items += reader.read([own.format(3)]) + reader.finish()
    assert [event.duration_seconds for event in events(items)] == [0.01] * 3


def test_a_record_that_an_applications_line_parted_from_its_stamp_still_counts():
    lines = [f"1.000: {PARALLEL_PAUSE}", "2.000: GET /cart", f"GET /pay{PARALLEL_PAUSE}"]
    assert len(pauses(lines)) == 2


UNIFIED = [
    "Using G1",
    "Version: 21.0.2+13 (release)",
    "Heap Region Size: 1M",
    "GC(0) Pause Young (Normal) (G1 Evacuation Pause) 48M->14M(192M) 27.492ms",
    "Total time for which application threads were stopped: 0.0280000 seconds",
    "Heap",
]
JROCKIT = "[INFO ][memory] 12.500: GC 51200K->20480K (65536K) in 10.000 ms"
PREFIXES = [
    "app  | ",
    "gc.log:",
    "progress...",
    "[stdout]",
    "[stdout] ",
    "12:00:01,123 INFO  [stdout] (main) ",
    "2026-01-31T12:00:01.12+0000 [APP/PROC/WEB/0] OUT ",
    "2026-01-31T12:00:01.123Z\t",
    "[2026-01-31T12:00:01.123Z]",
    "[2026-01-31T12:00:01.123+0000] ",
    "[250ms] INFO ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("decorators", ["[1.500s][info][gc] ", "[1500ms] "])
def test_any_prefix_leaves_a_unified_log_as_it_is(prefix, decorators):
    clean = [decorators + message for message in UNIFIED]
    assert read([prefix + line for line in clean]) == read(clean)
    assert pauses(clean)[0].uptime_seconds == pytest.approx(1.472508)


@pytest.mark.parametrize("prefix", ["app  | ", "progress...", "[stdout] "])
@pytest.mark.parametrize("lines", [UNIFIED[3:5], [JROCKIT]], ids=["undecorated", "jrockit"])
def test_events_are_found_behind_any_prefix(prefix, lines):
    assert len(pauses(lines)) == 1
    assert read([prefix + line for line in lines]) == read(lines)


@pytest.mark.parametrize(
    "stray",
    [
        "Version: 2.3.1 (release)",
        "[INFO] Using Parallel",
        "Using Serial",
        "[worker-1] GC(3) requested by cache",
        "12:00 WARN [GC 1] watcher",
    ],
)
def test_a_stray_line_costs_no_open_record_and_begins_no_run(stray):
    opening = "[1.0s][info][gc,start] GC(5) Pause Young (Allocation Failure)"
    full = "[1.1s][info][gc] GC(6) Pause Full (Allocation Failure) 9M->4M(9M) 100.000ms"
    young = "[1.1s][info][gc] GC(5) Pause Young (Allocation Failure) 9M->4M(9M) 110.000ms"
    logs = [["[0.1s][info][gc] Using Serial", opening, full, young]]
    if "[GC" not in stray:
        logs.append(["1.0: [GC [ParNew", ": 10K->1K(20K), 0.1 secs] 99K->90K(400K), 0.11 secs]"])
    for lines in logs:
        items = read([*lines[:-1], stray, lines[-1]])
        assert [pause.duration_seconds for pause in events(items)] == [0.11]
        assert items.count(RunMarker.START) == read(lines).count(RunMarker.START)


def test_an_open_record_outlasts_a_whole_event_of_another_format():
    items = read(["1.000: [Full GC", JROCKIT, " 120K->50K(400K), 0.5000000 secs]"])
    assert [pause.duration_seconds for pause in events(items)] == [0.01, 0.5]
    assert not unparsed(items)


@pytest.mark.parametrize("decorators", ["", "[1.500s][info][gc] "])
def test_another_jvm_takes_over(decorators):
    lines = [decorators + message for message in UNIFIED]
    _, start, *rest = read([PARALLEL_PAUSE, *lines])
    assert start == RunMarker.START
    assert rest[-4:] == read(lines)[-4:]


def safepoint(operation):
    return (
        f'[1.0s] Safepoint "{operation}", Time since last: 9 ns, Reaching safepoint: 1 ns, '
        "At safepoint: 4 ns, Total: 5 ns"
    )


@pytest.mark.parametrize(
    "lines",
    [[safepoint("G1CollectForAllocation")], [f"GC({n}) Eden regions: 9->0(9)" for n in range(4)]],
)
def test_pauses_are_unknown_while_collections_show_only_in_other_lines(lines):
    assert setup(read(lines)).hides_pauses
    assert not setup(read([*lines, UNIFIED[3]])).hides_pauses


def test_other_safepoints_hide_nothing():
    assert not setup(read([UNIFIED[0], safepoint("ThreadDump")])).hides_pauses


def test_a_full_pause_that_nothing_encloses_waits_one_second():
    reader, title = LogReader(), "GC(3) Pause Full (System.gc())"
    reader.read([title, f"{title} 9M->4M(9M) 100.000ms"])
    assert len(reader.settle(1)) == 1
