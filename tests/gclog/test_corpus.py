"""Whole logs, against figures that were worked out without this reader."""

import json

import pytest

from pipeline.gclog.items import Mark
from tests.gclog.reading import events, lines_of, pauses, read, setup, unparsed
from tests.support.needs import shared

PUBLIC, JVM = shared("corpus/public"), shared("corpus/jvm")
HOTSPOT = [
    entry
    for entry in json.loads((PUBLIC / "expected.json").read_text())["files"]
    if entry["family"].startswith(("hotspot-", "unified-"))
]
# Where the JVM's own count is not of stops, or the log shows none.
STOPS = {
    "jdk11-cms-pressure": 162,
    "jdk17-serial-pressure-nodecorators": 135,
    "jdk25-zgcgen-steady-gconly": 0,
}


def close_to(seconds):
    return pytest.approx(seconds, abs=2e-6 + seconds * 1e-6)


@pytest.mark.parametrize("expected", HOTSPOT, ids=lambda entry: entry["file"])
def test_public_logs_give_their_pauses(expected):
    found = pauses(PUBLIC / expected["file"])
    durations = [pause.duration_seconds for pause in found]
    assert len(found) == expected["pause_count"]
    assert sum(durations) == close_to(expected["pause_total_s"])
    assert max(durations) == close_to(expected["pause_max_s"])
    assert sum(pause.full for pause in found) == expected["full_count"]


@pytest.mark.parametrize("path", sorted(JVM.glob("*.truth.json")), ids=lambda path: path.name)
def test_logs_agree_with_the_jvm_that_wrote_them(path):
    truth = json.loads(path.read_text())
    items = read([line for name in truth["log_files"] for line in lines_of(JVM / name)])
    stops = STOPS.get(path.name.removesuffix(".truth.json"), truth["pause_count"])
    assert unparsed(items) == []
    assert len(events(items, "pause")) == stops
    assert items.count(Mark.START) <= len(truth["run_uptimes_s"])
    if "verbose" not in path.name:
        assert setup(items).cpus in (None, truth["cpus"])
        assert setup(items).heap_max_bytes in (None, truth["heap_max_bytes"])
        assert setup(items).hides_pauses == (stops == 0)
    if "-cms-" in path.name:
        failed = [event for event in events(items) if "concurrent-mode-failure" in event.failures]
        assert len(failed) == truth["failure_events"].get("ConcurrentModeFailure", 0)
