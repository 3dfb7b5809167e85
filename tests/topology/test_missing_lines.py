"""A log lacks lines where no offset shows a gap, and a complete copy follows."""

import pytest

from tests.support.logs import T0, decorators, filebeat, header, pauses
from tests.support.rotated import BANNER, in_stream, lines_of, varied
from tests.support.stages import Stages

LOGS = {
    "dated": header() + pauses(700),
    "undated": header(None) + pauses(700, start=None),
    "classic": [BANNER, *varied(700, seed=1)],
}


def counted(lines, first, missing):
    files = ("gc.log", lines[:first] + lines[first + missing :]), ("gc.log.bak", lines)
    stages = in_stream(*files, apart=5)
    return len(stages.pauses()), len(stages.jvms())


@pytest.mark.parametrize("form", LOGS)
@pytest.mark.parametrize("missing", [4, 15, 500])
def test_the_copy_brings_a_stretch_that_was_left_out(form, missing):
    assert counted(LOGS[form], 100, missing) == (700, 1)


@pytest.mark.parametrize("form", LOGS)
@pytest.mark.parametrize("first", [5, 255, 256, 257, 258, 690])
def test_two_lines_that_were_left_out_do_not_make_the_copy_another_jvm_s(form, first):
    n_pauses, runs = counted(LOGS[form], first, 2)
    assert runs == 1
    assert 698 <= n_pauses <= 700  # a Bloom filter may pass one that it never had


@pytest.mark.parametrize(
    ("name", "first", "missing", "n_pauses"),
    [
        ("jdk8-cms-steady-stopped", 389, 5, 133),
        ("jdk8-g1-humongous-adaptive", 494, 60, 33),
        ("jdk11-g1-steady-safepoint", 252, 20, 58),
        ("jdk11-zgc-steady", 150, 60, 102),
        ("jdk21-shenandoah-steady-gconly", 370, 3, 165),
        ("jdk21-shenandoah-steady-gconly", 370, 20, 165),
    ],
)
def test_the_lines_may_be_cut_from_the_middle_of_events(name, first, missing, n_pauses):
    assert counted(lines_of(name)[:1500], first, missing) == (n_pauses, 1)


@pytest.mark.parametrize("first", [100, 250, 400, 550])
@pytest.mark.parametrize("missing", [5, 20, 60])
def test_the_halves_of_two_records_are_no_new_pause_in_a_later_copy(first, missing):
    lines = lines_of("jdk8-parallel-premature-adaptive")[:1500]
    files = ("gc.log", lines), ("gc.log.bak", lines[:first] + lines[first + missing :])
    assert len(in_stream(*files, apart=5).pauses()) == 135


def test_single_lines_may_be_missing_where_each_is_a_whole_pause():
    lines = lines_of("jdk8-serial-steady")[:100]
    lacking = [line for n, line in enumerate(lines) if n % 10 != 5]
    stages = in_stream(("gc.log", lacking), ("gc.log.bak", lines), apart=5)
    assert len(stages.pauses()) == len(in_stream(("gc.log", lines)).pauses())


@pytest.mark.parametrize("form", LOGS)
def test_a_long_stretch_may_be_missing_soon_after_the_start(form):
    assert counted(LOGS[form], 6, 600) == (700, 1)


def test_state_stays_small_when_a_jvm_that_collected_often_logs_only_safepoints():
    def state_bytes(every):
        text = "{}.000: Total time for which application threads were stopped: 0.0001000 seconds"
        stops = [text.format(40 + every * n) for n in range(600)]
        stages = in_stream(("gc.log", [BANNER, *varied(30, seed=1), *stops]))
        return sum(map(len, stages.stored["feeds"].values()))

    assert state_bytes(every=10) < 1.2 * state_bytes(every=1)


@pytest.mark.parametrize(("first", "missing"), [(10, 2), (100, 150), (400, 150), (560, 30)])
def test_the_log_may_have_no_clock(first, missing):
    assert counted(lines_of("jdk8-parallel-steady-verbose"), first, missing) == (600, 1)


@pytest.mark.parametrize("start", [T0, None])
def test_a_twin_that_never_agrees_again_is_another_jvm(start):
    alike = header(start) + pauses(40, start=start)
    one, twin = (alike + pauses(3, ms=ms, start=start, first=40) for ms in (10, 11))
    stages = in_stream(("gc.log", one), ("gc.log.1", twin), apart=5)
    assert (len(stages.pauses()), len(stages.jvms())) == (86, 2)


@pytest.mark.parametrize(("created", "cpu_seconds"), [("12:10:01", 60), ("12:20:00", 0)])
def test_aborted_marking_spans_a_rotation_unless_a_file_is_missing(created, cpu_seconds):
    first = [
        "9.990: [GC pause (young) (initial-mark) 9M->8M(10M), 0.0100000 secs]",
        "10.000: [GC concurrent-mark-start]",
        "2026-01-01 12:10:01 GC log file has reached the maximum size. Saved as gc.log.0",
    ]
    second = [
        f"2026-01-01 {created} GC log file created gc.log.1",
        "20.000: [Full GC (Allocation Failure)  10M->5M(10M), 2.0000000 secs]",
        "22.000: [GC concurrent-mark-abort]",
    ]
    stages = Stages()
    for name, lines in (("gc.log.0", first), ("gc.log.1", second)):
        stages.send(filebeat(lines, f"/logs/{name}", cpus=32)).settle()
    assert stages.total().concurrent_cpu_seconds == cpu_seconds  # six threads mark


def test_a_cycle_that_began_in_a_missing_file_does_not_make_all_of_its_time_observed():
    cycle = f"{decorators(500.5, T0)}[info][gc] GC(499) Concurrent Mark Cycle 2000.000ms"
    later = [*pauses(1, first=499), cycle, *pauses(10, first=500)]
    stages = in_stream(("gc.log.0", header() + pauses(10)), ("gc.log.2", later), apart=5)
    assert stages.total().observed_seconds == pytest.approx(9 + 11.5, abs=0.05)
