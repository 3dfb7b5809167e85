from pipeline.agent.first_pause import FirstPauseFinder
from tests.agent.test_count_once import GCUTIL, rows


def test_jstat_of_twins_that_idle_at_first_is_told_apart():
    idle = [f"{n}.0 {'9.0 ' * 6}1 0.003 0 0.000 0.003" for n in (5, 6, 7)]
    one, other, copy = (
        FirstPauseFinder([GCUTIL, *idle, *rows(GCUTIL, counts)]).signature
        for counts in ([8], [9], [8, 9])
    )
    assert one
    assert one == copy != other


def test_zgc_logs_whose_first_pauses_are_alike_are_told_apart():
    def signature(mark_millis):
        phases = "Pause Mark Start 0.007", f"Concurrent Mark {mark_millis}", "Pause Mark End 0.010"
        lines = (f"[0.199s][info][gc,phases] GC(0) {phase}ms" for phase in phases)
        return FirstPauseFinder(lines).signature

    assert signature(0.339) != signature(0.412)
