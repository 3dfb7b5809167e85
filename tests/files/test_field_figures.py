"""The figures of the logs of faults from the field."""

import json

import pytest

from tests.parsers.reading import K, M, events, kilobytes, lines_of, read, setup, unparsed
from tests.support.corpus import analyzed
from tests.support.logs import collections, line, young
from tests.support.needs import data

FIELD = data("corpus/field")
CASES = json.loads((FIELD / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_figures(case):
    summary = analyzed([FIELD / case["file"]])["summary"]
    figures = {name: value for name, value in case["want"].items() if not isinstance(value, list)}
    # The answers are rounded to the millisecond.
    assert {name: summary[name] for name in figures} == pytest.approx(figures, abs=5e-4)
    assert unparsed(read(FIELD / case["file"])) == []


@pytest.mark.parametrize(
    ("form", "before", "after"),
    [
        ("brackets", 265216 * K, 32256 * K),
        ("no-pause-word", 73 * M, 15.5 * M),
        ("sizes", 73 * M, 15.5 * M),
    ],
)
def test_native_images(form, before, after):
    items = read(FIELD / f"native-image-{form}.log")
    found = events(items)
    assert setup(items).collector == "GraalVM Serial"
    assert [pause.name for pause in found] == ["Young", "Young", "Young", "Full"] * 2
    heap = found[3].heap
    assert (heap.before_bytes, heap.after_bytes, heap.capacity_bytes) == (before, after, None)
    assert found[3].full
    assert found[3].cause.lower().replace(" ", "") == "collectonallocation"


def test_a_native_image_s_stamp_request_and_heap_size():
    (old,) = events(read("[1500 msec: Full GC (java.lang.System.gc()) 900K->80K, 0.5000000 secs]"))
    items = read("""
        [1.000s] GC(0)   Maximum heap size: 256M
        [1.500s] GC(0) Pause Full GC (java.lang.System.gc()) 0.88M->0.08M 500.000ms
    """)
    (new,) = events(items)
    assert (old.uptime_seconds, old.cause) == (new.uptime_seconds, new.cause) == (1, "System.gc()")
    assert setup(items).heap_max_bytes == 256 * M


def test_a_full_pause_of_jdk_1_3():
    pause = events(read(FIELD / "jdk13-full-dropped.log"))[3]
    assert (pause.full, pause.duration_seconds) == (True, 17.25)
    assert pause.heap == kilobytes(301000, 150000, 786000)
    assert pause.old == kilobytes(280000, 150000, 762000)
    assert pause.metaspace == kilobytes(9100, 9100, 9216)


@pytest.mark.parametrize(
    "line",
    [
        "[Full GC now 900K->80K(2000K), 17.25 secs]",
        "[Full GC forced, 17.25 secs]",
        "[GC now 900K->80K(2000K), 17.25 secs]",
        "[Incremental GC 900K->80K, 17.25 secs]",
        "[2.000s] GC(3) Full GC 73.00M->15.50M 41.300ms",
    ],
)
def test_a_pause_in_an_unknown_form_is_reported(line):
    assert unparsed(read(line)) == [line]
    assert unparsed(read([*lines_of(FIELD / "jdk13-full-dropped.log"), line])) == [line]


@pytest.mark.parametrize(("first_of_next", "mib"), [(10, 300 + 19 * 200), (500, 300 + 18 * 200)])
def test_the_heap_s_growth_in_a_missing_file_is_not_allocation(tmp_path, first_of_next, mib):
    grown = 600 * (first_of_next > 10)
    later = young(before=300 + grown, after=100 + grown)
    files = {
        "gc.log.0": collections([young()] * 10),
        "gc.log": [line(n, n + 1, later) for n in range(first_of_next, first_of_next + 10)],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    assert analyzed([tmp_path])["summary"]["allocated_bytes"] == mib * 2**20
