"""A notable event keeps its own log lines."""

import re

import msgspec
import pytest

from pipeline.parsers.event_text import CUT, MAX_LINE_CHARS, quoted
from pipeline.parsers.masking import MASK, masked_line, masked_text
from pipeline.parsers.reader import LogReader
from tests.parsers.reading import events, lines_of, read
from tests.parsers.test_properties import each_log, excerpt, reloaded

# Each is the whole of one event.
RECORDS = {
    "unified": """
        [1.0s][info][gc,start    ] GC(7) Pause Young (Normal) (G1 Evacuation Pause)
        [1.2s][info][gc,phases   ] GC(7)   Evacuate Collection Set: 199.1ms
        [1.2s][debug][gc,phases  ] GC(7)     Object Copy (ms): Min: 9.0, Avg: 9.0, Max: 9.0
        [1.2s][info][gc          ] GC(7) Pause Young (Normal) (G1 Evacuation Pause) \\
        48M->14M(192M) 200.000ms
        [1.2s][info][gc,cpu      ] GC(7) User=0.05s Sys=0.01s Real=0.20s
    """,
    "nested": """
        [1.0s] GC(5) Pause Young (Allocation Failure)
        [1.0s] GC(6) Pause Full (Allocation Failure)
        [1.0s] GC(6) Phase 1: Mark live objects 2.000ms
        [1.0s] GC(6) Pause Full (Allocation Failure) 90M->60M(100M) 9.000ms
        [1.0s] GC(5) DefNew: 30000K->0K(30000K)
        [1.0s] GC(5) Pause Young (Allocation Failure) 90M->60M(100M) 9.500ms
        [1.0s] GC(5) User=0.01s Sys=0.00s Real=0.01s
    """,
    "remark": """
        [1.0s] GC(3) Pause Remark
        [1.0s] GC(4) Pause Young (CMS Final Remark)
        [1.1s] GC(4) Pause Young (CMS Final Remark) 90M->60M(100M) 90.000ms
        [1.2s] GC(3) Pause Remark 90M->60M(100M) 150.000ms
    """,
    "aborted": "[1.0s] GC(1) Pause Degenerated GC (Mark) 11M->11M(16M) 7.408ms",
    "stall": "[1.0s] Allocation Stall (main) 143.627ms",
    "safepoint": '[9.0s] Safepoint "ThreadDump", Time since last: 5 ns, '
    "Reaching safepoint: 6 ns, At safepoint: 900000000 ns, Total: 900000006 ns",
    "classic": """
        1.0: [GC (Allocation Failure) 1.0: [ParNew
        Desired survivor size 2097152 bytes, new threshold 1 (max 6)
        - age   1:    4134264 bytes,    4134264 total
        : 32768K->4096K(36864K), 0.3 secs] 32768K->10355K(126976K), 0.3 secs]
         [Times: user=0.02 sys=0.00, real=0.30 secs]
    """,
    "classic-g1": """
        1.026: [GC pause (G1 Evacuation Pause) (young) (to-space exhausted), 0.0200000 secs]
           [Parallel Time: 15.9 ms, GC Workers: 4]
              [Object Copy (ms): Min: 14.0, Avg: 14.1, Max: 14.2, Diff: 0.2, Sum: 56.4]
           [Eden: 40.0M(40.0M)->0.0B(35.0M) Survivors: 0.0B->5.0M Heap: 64.0M(92.0M)->16.0M(92.0M)]
         [Times: user=0.02 sys=0.00, real=0.02 secs]
    """,
    "whole-line": "1.000: [GC (Allocation Failure)  41776K->11088K(125952K), 0.1009787 secs]",
    "openj9": """
        <exclusive-start id="2" timestamp="2025-03-09T08:15:01.000" intervalms="700.000">
        <gc-start id="4" type="global" contextid="2" timestamp="2025-03-09T08:15:01.000">
        <exclusive-end id="9" timestamp="2025-03-09T08:15:01.011" durationms="11.000" />
    """,
    "jrockit": """
        [INFO ][memory ] [OC#1] GC reason: Allocation request failed.
        [INFO ][memory ] [OC#1] 20.100-20.140: OC 600KB->300KB (655KB), 0.040 s, \\
        sum of pauses 40.000 ms, longest pause 40.000 ms.
    """,
    "evm": """
        Starting GC at Sat Jan 31 12:00:00 2026; suspending threads.
        GC[1] in 1850 ms: (320Mb, 1% free) -> (320Mb, 64% free)
    """,
    "failure": "Terminating due to java.lang.OutOfMemoryError: Java heap space",
}
SHORT = "[0.5s][info][gc] GC(6) Pause Young (Normal) (G1 Evacuation Pause) 48M->14M(192M) 20.000ms"
# The names and ids of threads, and the names of classes, are the application's.
NAMES_A_THREAD_OR_CLASS = re.compile(r"Stall \(|threadId=|lastid=|\[Unloading class ")


def texts(lines, batch=1, **settings):
    """With the reader saved and loaded after each batch."""
    reader, items = LogReader(**settings), []
    for at in range(0, len(lines), batch):
        items += reader.read(lines[at : at + batch])
        reader = reloaded(reader)
    return [event.text for event in events(items + reader.finish())]


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_an_event_has_its_own_lines_and_no_others(record):
    lines = lines_of(record)
    mixed = [text for line in lines for text in (line, "[main] INFO took [3] items")]
    assert texts(lines, batch=99) == texts(mixed) == ["\n".join(lines)]
    assert texts(lines * 2) == ["\n".join(lines)] * 2


def test_other_events_lines_are_left_out():
    first, *rest = lines_of(RECORDS["unified"])
    found = texts([SHORT, first, "[1.0s][info][gc] GC(5) Concurrent Mark 900.000ms", *rest])
    assert found == [None, None, "\n".join([first, *rest])]


def test_a_concurrent_record_is_cut_out_of_the_line_that_it_interrupts():
    lines = [
        "2.738: [Full GC 2.738: [CMS2.740: [CMS-concurrent-mark: 0.010/0.014 secs]",
        " (concurrent mode failure): 94K->76K(98K), 0.1 secs] 130K->76K(135K), 0.1 secs]",
    ]
    assert texts(lines) == [None, f"2.738: [Full GC 2.738: [CMS{lines[1]}"]


def test_the_limit_can_be_lowered():
    assert texts([SHORT]) == [None]
    assert texts([SHORT], notable_seconds=0.02) == [SHORT]


def test_a_stall_that_waited_in_vain_has_both_lines():
    lines = ["[1.0s] Allocation Stall (main) 1.000ms", "[1.0s] Out Of Memory (main)"]
    assert texts(lines) == ["\n".join(lines), lines[1]]


@pytest.mark.parametrize("width", [1, 40])
def test_a_long_record_keeps_its_first_and_last_lines(width):
    first, *_, summary, times = lines_of(RECORDS["unified"])
    details = [f"[1.1s] GC(7)   Region {n}:{' 1K' * width}" for n in range(300)]
    lines = [first, *details, summary, times]
    (text,) = texts(lines)
    head, tail = (part.split("\n") for part in text.split(f"\n{CUT}\n"))
    assert (head, tail) == (lines[: len(head)], lines[-len(tail) :])
    assert min(len(head), len(tail)) >= 10
    assert len(head) + len(tail) < 60
    assert len(text.encode()) <= 4096
    assert texts(lines, batch=7) == texts(lines, batch=999) == [text]


@pytest.mark.parametrize(
    "lines",
    [
        ["[1.0s] GC(1) Pause Full (System.gc())", "[1.0s] GC(1) token=Hunter"],
        ["1.0: [Full GC (System.gc()) token=Hunter 1.0: [Tenured"],
        ['<exclusive-start id="2">', '<response-info lastname="Hunter" />'],
        ["[memory ] [OC#1] Hunter"],
        ["java.lang.OutOfMemoryError: Hunter"],
    ],
)
def test_neither_the_saved_state_nor_the_text_has_foreign_words(lines):
    reader = LogReader()
    saved = msgspec.msgpack.encode((reader.read(lines), reader))
    assert MASK.encode() in saved
    assert b"Hunter" not in saved


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_no_lines_are_kept_between_collections(record):
    reader = LogReader()
    reader.read(lines_of(record))
    reader.settle(60)
    assert reader.current is None or not (reader.current.lines or reader.current.raw_lines)


@each_log
def test_real_lines_stay_readable(path, monkeypatch):
    damaged = []

    def watched(line):
        assert masked_line(line) == masked_text(line)
        if masked_line(line) != line and not NAMES_A_THREAD_OR_CLASS.search(line):
            damaged.append(line)
        return line

    monkeypatch.setattr("pipeline.parsers.event_text.masked_line", watched)
    reader = LogReader(notable_seconds=0)
    found = events(reader.read(lines_of(path)) + reader.finish(), "pause")
    assert all(pause.text for pause in found)
    assert damaged == []


@each_log
def test_only_notable_events_have_text_however_lines_are_batched(path):
    lines = excerpt(path, 300)
    assert texts(lines, 3, notable_seconds=0) == texts(lines, 300, notable_seconds=0)
    for event in events(read(lines)):
        is_long = event.kind not in ("concurrent", "cycle") and event.duration_seconds >= 0.1
        assert (event.text is not None) == bool(is_long or event.full or event.failures)


def test_a_log_that_lost_its_line_ends_is_not_masked_whole_for_each_event(monkeypatch):
    lengths = []
    monkeypatch.setattr(
        "pipeline.parsers.event_text.masked_line", lambda line: lengths.append(len(line)) or line
    )
    record = "{}.000: [Full GC (Ergonomics)  41776K->11088K(125952K), 0.2009787 secs]"
    found = events(read([" ".join(map(record.format, range(1, 501)))]))
    assert [event.uptime_seconds for event in found] == list(range(1, 501))
    assert max(lengths) < 3 * MAX_LINE_CHARS


def test_no_part_of_a_secret_is_kept_where_a_long_line_is_cut():
    for shift in range(12):
        line = f"{'x' * 9000} pin 4711 z4711z {'x' * (MAX_LINE_CHARS - 14 + shift)}"
        assert quoted(line) == MASK
