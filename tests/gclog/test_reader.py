"""Detection, switching between formats, and waiting for trailing lines."""

from pipeline.gclog.items import Mark, Setup
from pipeline.gclog.reader import LogReader
from tests.gclog.reading import events, read

G1_PAUSE = "1.026: [GC pause (G1 Evacuation Pause) (young), 0.0175766 secs]"
PARALLEL_PAUSE = "[GC (Allocation Failure)  30720K->10524K(125952K), 0.0133920 secs]"


def test_other_text_is_not_recognised():
    reader = LogReader()
    assert reader.read(["[main] INFO started", "Heap", "[GC Monitor] idle", ""]) == []
    assert reader.finish() == reader.settle(60) == []
    assert not reader.recognised


def test_a_bare_header_is_recognised():
    reader = LogReader()
    assert reader.read(["[0.028s][info][gc] Using Epsilon"]) == [Mark.START, Setup("Epsilon")]
    assert reader.recognised


def test_a_change_of_format_first_releases_the_old_one():
    held, *rest = read([PARALLEL_PAUSE, "[0.006s][info][gc] Using Serial", PARALLEL_PAUSE])
    assert held.duration_seconds == 0.013392
    assert rest == [Mark.START, Setup("Serial"), held]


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
    (pause,) = reader.read([" 900K->100K(1000K), 700.0 secs]"]) + reader.finish()
    assert pause.duration_seconds == 700
