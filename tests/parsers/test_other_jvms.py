"""J9, JRockit, EVM and llst. The lines are made up, after their makers' descriptions."""

from datetime import UTC, datetime

import pytest

from pipeline.analysis.diagnosis.pauses import is_forced
from pipeline.model.event import Usage
from pipeline.parsers.items import JvmSetup, RunMarker, Unparsed
from tests.parsers.reading import events, pauses, read

K, M = 2**10, 2**20


def memory(nursery_free, tenure_free):
    return f"""\
<mem-info id="6" free="{nursery_free + tenure_free}" total="1000" percent="50">
  <mem type="nursery" free="{nursery_free}" total="400" percent="0">
    <mem type="allocate" free="{nursery_free}" total="200" percent="0" />
    <mem type="survivor" free="0" total="200" percent="0" />
  </mem>
  <mem type="tenure" free="{tenure_free}" total="600" percent="80" />
</mem-info>"""


def collection(kind, before, after, inside=""):
    return f"""\
<gc-start id="5" type="{kind}" contextid="4" timestamp="2026-01-31T12:00:05.000">
{memory(*before)}
</gc-start>
<allocation-stats totalBytes="190" >
{inside}
<gc-end id="8" type="{kind}" durationms="9" usertimems="30" systemtimems="1" activeThreads="4">
{memory(*after)}
</gc-end>"""


def exclusive(*stanzas):
    start = '<exclusive-start id="2" timestamp="2026-01-31T12:00:05.000" intervalms="5000.000">'
    end = '<exclusive-end id="9" timestamp="2026-01-31T12:00:05.020" durationms="20.000" />'
    return "\n".join([start, *stanzas, end]).splitlines()


SCAVENGE = collection(
    "scavenge",
    (0, 500),
    (150, 470),
    '<gc-op id="7" type="scavenge" timems="8.500">\n<scavenger-info tenureage="10" />\n'
    '<memory-copied type="tenure" objects="3" bytes="30" />',
)
J9_HEADER = """\
<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="0a1b2c3_CMPRSS">
<initialized id="1" timestamp="2026-01-31T12:00:00.000">
  <attribute name="gcPolicy" value="-Xgcpolicy:gencon" />
  <attribute name="maxHeapSize" value="0x4000000" />
  <attribute name="numCPUs" value="8" />
  <vmarg name="-Xmx64m" />
  <vmarg name="-Ddb.password=hunter2" />
</initialized>""".splitlines()


def test_j9_s_scavenge_in_a_document_that_is_not_closed():
    items = read(J9_HEADER + exclusive('<af-start id="3" totalBytesRequested="16" />', SCAVENGE))
    *_, setup, pause = items
    assert items.count(RunMarker.START) == 1
    assert setup == JvmSetup(
        "J9 gencon", "0a1b2c3_CMPRSS", ("-Xmx64m",), 64 * M, cpus=8, dates_lack_zone=True
    )
    assert (pause.name, pause.cause, pause.full) == ("Young", "Allocation Failure", False)
    assert (pause.start, pause.duration_seconds) == (
        datetime(2026, 1, 31, 12, 0, 5, tzinfo=UTC),
        0.02,
    )
    assert (pause.heap, pause.young, pause.old) == (
        Usage(300, 180, 1000),
        Usage(200, 50, 400),
        Usage(100, 130, 600),
    )
    assert (pause.allocated_bytes, pause.promoted_bytes, pause.tenuring.threshold) == (190, 30, 10)
    assert (pause.user_seconds, pause.workers, pause.phase_seconds) == (
        0.03,
        4,
        {"scavenge": 0.0085},
    )


def test_j9_s_scavenge_that_goes_on_into_a_global_collection_is_one_full_pause():
    (pause,) = pauses(exclusive(SCAVENGE, collection("global", (150, 470), (200, 560))))
    assert (pause.name, pause.full, pause.heap) == ("Full", True, Usage(300, 40, 1000))


def test_j9_s_concurrent_marking_is_a_cycle():
    kickoff = '<concurrent-kickoff id="1" timestamp="2026-01-31T12:00:03.500">'
    final = '<concurrent-collection-start id="3" timestamp="2026-01-31T12:00:05.000" />'
    cycle, pause = events(read([kickoff, *exclusive(final, collection("global", (0, 9), (9, 99)))]))
    assert (cycle.kind, cycle.duration_seconds, pause.cause) == (
        "cycle",
        1.5,
        "Concurrent Collection",
    )


@pytest.mark.parametrize(
    ("tag", "expected"), [("concurrent-global-final", False), ("af-start", True)]
)
def test_the_end_of_j9_s_concurrent_cycle_is_no_lack_of_room(tag, expected):
    (pause,) = pauses(exclusive(f'<{tag} id="3" />', collection("global", (0, 9), (9, 99))))
    assert (pause.full, is_forced(pause.cause)) == (True, expected)


def test_j9_s_header_in_a_rotated_file_is_no_restart():
    assert RunMarker.START not in read([line.replace('id="1"', 'id="907"') for line in J9_HEADER])


def test_j9_s_damaged_end_is_reported():
    lines = exclusive(SCAVENGE)
    items = read([*lines[:-1], lines[-1][:-12]])
    assert (events(items), items[-1]) == ([], Unparsed(lines[-1][:-12]))


def test_j9_of_java_6():
    (pause,) = pauses(
        """\
<af type="nursery" id="3" timestamp="Jan 31 12:00:05 2026" intervalms="900.000">
  <time exclusiveaccessms="0.050" />
  <nursery freebytes="0" totalbytes="200" percent="0" />
  <tenured freebytes="500" totalbytes="600" percent="83" >
  <gc type="scavenger" id="3" totalid="3" intervalms="900.500">
    <nursery freebytes="150" totalbytes="200" percent="75" tenureage="10" />
    <tenured freebytes="470" totalbytes="600" percent="78" >
  </gc>
  <time totalms="20.500" />
</af>""".splitlines()
    )
    assert (pause.name, pause.duration_seconds, pause.heap) == (
        "Young",
        0.0205,
        Usage(300, 180, 800),
    )
    assert pause.start == datetime(2026, 1, 31, 12, 0, 5, tzinfo=UTC)


def test_jrockit_s_concurrent_collection_is_one_pause_and_a_cycle():
    line = (
        "[INFO ][memory ][Sat Jan 31 12:00:20 2026][04711] [OC#2] 20.100-20.400: "
        "OC 60000KB->30000KB (65536KB), 0.300 s, sum of pauses 41.500 ms, longest pause 30.000 ms."
    )
    pause, cycle = events(read([line]))
    assert (pause.full, pause.duration_seconds, pause.heap) == (
        True,
        0.0415,
        Usage(60000 * K, 30000 * K, 64 * M),
    )
    assert (cycle.kind, round(cycle.duration_seconds, 6), round(cycle.uptime_seconds, 6)) == (
        "cycle",
        0.3,
        20.1,
    )


def test_jrockit_s_nursery_collection_with_decimal_commas():
    (pause,) = events(
        read(["[memory ] 12,500: parallel nursery GC 51200K->20480K (65536K), 12,345 ms"])
    )
    assert (pause.name, pause.duration_seconds, round(pause.uptime_seconds, 6)) == (
        "Young",
        0.012345,
        12.5,
    )


def test_evm():
    young, remark = pauses(
        [
            "Starting GC at Sat Jan 31 12:00:00 2026; suspending threads.",
            "Gen[0](semi-spaces): size=8Mb(50% overhead), free=64kb, maxAlloc=64kb.",
            "Gen0(semi-spaces)-GC #7 tenure-thresh=2 12ms 0%->95% free, promoted 800 obj's/96kb",
            "GC[0] in 13 ms: (64Mb, 50% free) -> (64Mb, 75% free) [application 900 ms]",
            "GC[1: remark] in 9 ms: (512kb, 40% free) -> (512kb, 40% free) [application 250 ms]",
        ]
    )
    assert (young.duration_seconds, young.heap) == (0.013, Usage(32 * M, 16 * M, 64 * M))
    assert (young.allocated_bytes, young.promoted_bytes) == (4 * M - 64 * K, 96 * K)
    assert (remark.name, remark.full, remark.application_seconds) == ("Remark", False, 0.25)


def test_llst_s_uptime_past_a_million_seconds():
    (pause,) = pauses(["1.23457e+06.891: [GC 511K->81K(1024K), 0.000136 secs]"])
    assert pause.uptime_seconds == 1_234_570.891
