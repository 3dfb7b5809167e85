"""Whole logs, against figures that were worked out without this reader."""

import json
import re

import pytest

from pipeline.parsers.items import JvmSetup, RunMarker
from tests.parsers.reading import events, lines_of, read, setup, unparsed
from tests.support.corpus import corpus
from tests.support.needs import data

JVM = data("corpus/jvm")
# Where the JVM's own count is not of stops, or the log shows none.
STOPS = {
    "jdk11-cms-pressure": 162,
    "jdk17-serial-pressure-nodecorators": 135,
    "jdk25-zgcgen-steady-gconly": 0,
}


@pytest.mark.parametrize("path", sorted(JVM.glob("*.truth.json")), ids=lambda path: path.name)
def test_logs_agree_with_the_jvm_that_wrote_them(path):
    truth = json.loads(path.read_text())
    items = read([line for name in truth["log_files"] for line in lines_of(JVM / name)])
    stops = STOPS.get(path.name.removesuffix(".truth.json"), truth["pause_count"])
    assert unparsed(items) == []
    assert len(events(items, "pause")) == stops
    assert items.count(RunMarker.START) <= len(truth["run_uptimes_s"])
    if "verbose" not in path.name:
        assert setup(items).cpus in (None, truth["cpus"])
        assert setup(items).heap_max_bytes in (None, truth["heap_max_bytes"])
        assert setup(items).hides_pauses == (stops == 0)
    if "-cms-" in path.name:
        failed = [event for event in events(items) if "concurrent-mode-failure" in event.failures]
        assert len(failed) == truth["failure_events"].get("ConcurrentModeFailure", 0)


def test_a_few_regions_that_are_half_empty_show_no_size():
    counts = {"Eden": "2->0(10)", "Survivor": "0->0(2)", "Old": "16->16", "Humongous": "0->0"}
    lines = [f"GC(9) {space} regions: {change}" for space, change in counts.items()]
    items = read([*lines, "GC(9) Pause Full (System.gc()) 130M->110M(2048M) 20.000ms"])
    assert [item.region_bytes for item in items if isinstance(item, JvmSetup)] in ([], [None])


@pytest.mark.parametrize("name", [name for name in corpus() if re.match(r"jdk(?!8-)\d+-g1", name)])
def test_the_size_of_g1_s_regions_shows_without_the_header(name):
    lines = [line for path in corpus()[name]["paths"] for line in lines_of(path)]
    headless = read([line for line in lines if "GC(" in line and "region size" not in line])
    can_tell = any(event.regions for event in events(headless)) and "humongous" not in name
    assert setup(headless).region_bytes == (setup(read(lines)).region_bytes if can_tell else None)
