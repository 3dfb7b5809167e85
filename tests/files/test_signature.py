import pytest

from pipeline.files.signature import SignatureFinder
from tests.support.corpus import analyzed
from tests.support.logs import GCUTIL, T0, cycles, jstat_rows, text


def test_jstat_of_twins_that_idle_at_first_is_told_apart():
    idle = [f"{n}.0 {'9.0 ' * 6}1 0.003 0 0.000 0.003" for n in (5, 6, 7)]
    one, other, copy = (
        SignatureFinder([GCUTIL, *idle, *jstat_rows(GCUTIL, counts)]).signature
        for counts in ([8], [9], [8, 9])
    )
    assert one
    assert one == copy != other


def test_zgc_logs_whose_first_pauses_are_alike_are_told_apart():
    def signature(mark_millis):
        phases = "Pause Mark Start 0.007", f"Concurrent Mark {mark_millis}", "Pause Mark End 0.010"
        lines = (f"[0.199s][info][gc,phases] GC(0) {phase}ms" for phase in phases)
        return SignatureFinder(lines).signature

    assert signature(0.339) != signature(0.412)


def safepoints(n, seconds):
    stopped = "Total time for which application threads were stopped"
    return [f"{i}.500: {stopped}: {seconds:.7f} seconds" for i in range(n)]


def test_undated_cycles_give_a_signature_only_once_twins_would_differ():
    assert not SignatureFinder(cycles(range(1, 16))).first
    one, other, longer = (
        SignatureFinder(cycles([*range(1, 16), *last])).signature for last in ([16], [17], [16, 17])
    )
    assert one
    assert one == longer != other


def test_a_dated_cycle_is_a_signature():
    one, other = (SignatureFinder(cycles([1], start)).signature for start in (T0, T0 + 1))
    assert one
    assert one != other


def test_safepoints_are_a_signature_only_if_no_pause_comes():
    pause = "2026-01-01T12:00:00.000+0000: 99.000: [GC 30K->10K(64K), 0.0100000 secs]"
    alone = SignatureFinder([pause]).signature
    assert alone
    assert SignatureFinder([*safepoints(50, 0.0001), pause]).signature == alone
    one, other = (SignatureFinder(safepoints(2001, s)).signature for s in (0.0001, 0.0002))
    assert one
    assert one != other


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize("n", [3, 40])
def test_a_copy_of_a_log_with_no_pauses_counts_once_and_a_twin_counts_too(tmp_path, start, n):
    twin = cycles([1, *(uptime + 0.001 for uptime in range(2, n + 1))], start and start + 0.002)
    own = cycles(range(1, n + 1), start)
    for name, lines in ("gc.log", own), ("before.txt", own[:-1]), ("twin.log", twin):
        (tmp_path / name).write_text(text(lines))
    found = analyzed([tmp_path])
    assert (found["run_count"], found["lines"]["repeated_events"]) == (2, n - 1)


@pytest.mark.parametrize("unit", ["ms", "000000ns"])
def test_a_copy_of_a_log_with_no_pauses_is_found_if_its_stamps_are_whole_numbers(tmp_path, unit):
    own, twin = (
        [line.replace(".", "").replace("s]", f"{unit}]") for line in cycles(uptimes)]
        for uptimes in (range(1, 41), [1, *range(3, 42)])
    )
    for name, lines in ("gc.log", own), ("before.txt", own[:-1]), ("twin.log", twin):
        (tmp_path / name).write_text(text(lines))
    found = analyzed([tmp_path])
    assert (found["run_count"], found["lines"]["repeated_events"]) == (2, 39)
