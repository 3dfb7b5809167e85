"""GCViewer's exports and chart, on made-up logs and on those that it could not read."""

import csv
import os
import subprocess
import sys
import tempfile
import webbrowser
from pathlib import Path

import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from pipeline.dropins.gcviewer.chart_data import MAX_SLICES, ChartSeries, SliceExtremes
from pipeline.errors import UserError
from tests.dropins.in_process import gcstream, saved
from tests.support.corpus import analyzed, corpus
from tests.support.logs import T0, header, pause, pauses
from tests.support.needs import data

CLASSIC = """\
1.000: [GC 1.000: [DefNew: 4096K->512K(4608K), 0.02 secs] 4096K->1024K(16384K), 0.0250000 secs]
1.025: Total time for which application threads were stopped: 0.0260000 seconds
5.000: Total time for which application threads were stopped: 0.7000000 seconds
11.000: [Full GC (System.gc())  5120K->2048K(16384K), 0.5000000 secs]
"""


@pytest.fixture
def log(tmp_path):
    return saved(tmp_path / "gc.log", CLASSIC)


def exported(log, kind):
    return gcstream("gcviewer", log, "-", "-t", kind).stdout.splitlines()


def summary(log):
    return dict(line.split("; ")[:2] for line in exported(log, "SUMMARY"))


def plotted(log, tmp_path):
    """The pixels to the left of the legend and below the title."""
    gcstream("gcviewer", log, tmp_path / "summary.csv", tmp_path / "chart.png")
    image = imread(tmp_path / "chart.png")
    assert image.shape[:2] == (600, 800)
    return image[75:550, 72:630, :3]


def shows(pixels, trace):
    return (abs(pixels - to_rgb(trace.colour)).max(axis=2) < 0.12).any()


def test_each_percentile_holds_its_own_value(tmp_path):
    lines = [pause(n, 2.0 * n + 2, ms=n + 1) for n in range(1000)]
    found = summary(saved(tmp_path / "gc.log", "\n".join(lines)))
    ranks = {"75": "0.75", "95": "0.95", "99": "0.99", "99.5": "0.995", "99.9": "0.999"}
    assert {rank: found[f"pausePercentile{rank}th"] for rank in ranks} == ranks


def test_safepoints_are_no_pauses(log):
    found = summary(log)
    assert (found["pauseCount"], found["pauseSum"], found["throughput"]) == ("2", "0.525", "95")


def test_zgc_has_pauses_and_frees_memory_in_cycles():
    paths = corpus()["jdk21-zgcgen-leak"]["paths"]
    found, count = summary(paths[0]), analyzed(paths)["summary"]["pause_count"]
    assert found["pauseCount"] == found["gcPhaseCount"] == str(count)
    cycles = sum(") M" in line and ")->" in line for line in paths[0].read_text().splitlines())
    freed, mean = (
        float(found[f"{key}MemoryByGC"].replace(",", "")) for key in ("freed", "avgFreed")
    )
    assert freed / mean == pytest.approx(cycles, abs=0.01)


def test_what_the_log_does_not_tell_is_not_available(tmp_path):
    unclocked = summary(saved(tmp_path / "gc.log", "[GC 4096K->1024K(16384K), 0.25 secs]"))
    assert {unclocked[key] for key in ("throughput", "totalTime", "freedMemoryPerMin")} == {"n.a."}
    no_pauses = summary(corpus()["jdk25-zgcgen-steady-gconly"]["paths"][0])
    assert {no_pauses[key] for key in ("throughput", "accumPause", "avgPause")} == {"n.a."}


def test_a_log_with_no_collection_yet_has_a_summary_and_a_chart(tmp_path):
    log = saved(tmp_path / "gc.log", "\n".join(header()))
    assert not shows(plotted(log, tmp_path), ChartSeries.USED)
    assert "footprint; n.a.; M" in (tmp_path / "summary.csv").read_text()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (
            "CSV",
            [
                "Timestamp(sec/#),Used(K),Total(K),Pause(sec),GC-Type",
                "0.975,4096,16384,0.025,GC",
                "1,1024,16384,0,NONE",
                "10.5,5120,16384,0.5,Full GC (System.gc())",
                "11,2048,16384,0,NONE",
            ],
        ),
        (
            "CSV_TS",
            [
                "Timestamp(unix/#),Used(K),Total(K),Pause(sec),GC-Type",
                "1,4096,16384,0.025,GC",
                "11,5120,16384,0.5,Full GC (System.gc())",
            ],
        ),
        (
            "PLAIN",
            [
                "1.000: [GC [Young: 4096K->512K(4608K)] [Tenured: 0K->512K(11776K)]"
                " 4096K->1024K(16384K), 0.0250000 secs]",
                "1.025: [Safepoint, 0.0260000 secs]",
                "5.000: [Safepoint, 0.7000000 secs]",
                "11.000: [Full GC (System.gc()) 5120K->2048K(16384K), 0.5000000 secs]",
            ],
        ),
        ("simple", ["YoungGC 1 0.025", "FullGC 11 0.5"]),
    ],
)
def test_listings(log, kind, expected):
    assert exported(log, kind) == expected


def test_a_dated_log_gives_epoch_seconds(tmp_path):
    log = saved(tmp_path / "gc.log", pause(0, 7.5))
    assert exported(log, "CSV_TS")[1].startswith(f"{T0 + 7:.0f},30720,65536,0.01,")


def test_rotated_files_are_joined_by_semicolons(tmp_path):
    old = saved(tmp_path / "gc.log.0", "\n".join(header() + pauses(3)))
    new = saved(tmp_path / "gc.log", "\n".join(pauses(3, first=3)))
    found = summary(f"{new};{old}")
    assert (found["pauseCount"], found["totalTime"]) == ("6", "5")


def test_text_from_a_log_is_no_formula(tmp_path):
    text = pause(0, 1.0).replace("G1 Evacuation Pause", r'x,=1+1;@A1 "$\nope{$')
    log = saved(tmp_path / r"=2;+3 $\nope{$.log", text)
    assert summary(log)["gcLogFile"] == r"'=2,'+3 $\nope{$.log"
    _, row, _ = csv.reader(exported(log, "CSV"))
    assert row[4:] == ["GC (***)"]
    assert shows(
        plotted(log, tmp_path), ChartSeries.USED
    )  # as mathtext, either would fail to parse


def test_the_chart_of_cms_has_gcviewers_colours(tmp_path):
    pixels = plotted(corpus()["jdk8-cms-steady-stopped"]["paths"][0], tmp_path)
    memory = (
        ChartSeries.HEAP,
        ChartSeries.TENURED,
        ChartSeries.USED,
        ChartSeries.MARK_LEVEL,
        ChartSeries.CYCLE_START,
    )
    pauses = (
        ChartSeries.PAUSE_LINE,
        ChartSeries.PAUSE,
        ChartSeries.INITIAL_MARK,
        ChartSeries.REMARK,
        ChartSeries.VM_OPERATION,
    )
    assert [trace for trace in memory if not shows(pixels[:285], trace)] == []
    assert [trace for trace in pauses if not shows(pixels[305:], trace)] == []


def test_llst_gets_a_summary_and_a_chart_with_no_generations(tmp_path):
    log = data("samples/llst/gc.log")
    pixels = plotted(log, tmp_path)
    assert [
        shows(pixels, t) for t in (ChartSeries.HEAP, ChartSeries.USED, ChartSeries.TENURED)
    ] == [
        True,
        True,
        False,
    ]
    count = len(log.read_text().splitlines())
    assert f"pauseCount; {count}; -" in (tmp_path / "summary.csv").read_text()


def test_thinning_is_bounded_and_keeps_the_extremes():
    series = SliceExtremes()
    for n in range(30_000):
        series.add(n / 10, {12_345: 99.0, 23_456: -1.0}.get(n, n % 7))
    assert MAX_SLICES // 2 <= len(series.peaks()) <= MAX_SLICES
    assert (1234.5, 99.0) in series.peaks()
    assert (2345.6, -1.0) in series.points()


def test_without_matplotlib_only_the_chart_is_refused(log, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pipeline.dropins.gcviewer.chart", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert summary(log)["pauseCount"] == "2"
    with pytest.raises(UserError, match=r"gcstream\[plots\]"):
        gcstream("gcviewer", log, tmp_path / "chart.png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.csv", "-t", "XML"], "not a type of export"),
        (["-t", "CSV"], "needs a file"),
        (["gc.log"], "would be overwritten"),
        (["out.png", "out.png"], "can't both"),
        (["nowhere/out.csv"], "Can't write nowhere/out.csv"),
    ],
)
def test_bad_arguments_are_named(log, monkeypatch, arguments, message):
    monkeypatch.chdir(log.parent)
    with pytest.raises(UserError, match=message):
        gcstream("gcviewer", log, *arguments)
    assert log.read_text() == CLASSIC


def test_a_log_in_a_folder_is_not_overwritten_but_an_export_beside_it_is(log):
    for _ in range(2):
        gcstream("gcviewer", log.parent, log.with_name("summary.csv"))
    with pytest.raises(UserError, match="would be overwritten"):
        gcstream("gcviewer", log.parent, log)


def test_a_log_is_not_overwritten_under_another_name(log):
    link = log.with_name("link.csv")
    link.hardlink_to(log)
    with pytest.raises(UserError, match="would be overwritten"):
        gcstream("gcviewer", log, link)
    command = [sys.executable, "-c", "from pipeline.cli.main import main; main()", "gcviewer"]
    with log.open() as stdin:
        result = subprocess.run([*command, "-", log], stdin=stdin, capture_output=True, text=True)
    assert "would be overwritten" in result.stderr
    assert log.read_text() == CLASSIC


def test_another_log_is_not_overwritten_but_an_earlier_export_is(log):
    with pytest.raises(UserError, match="would be overwritten"):
        gcstream("gcviewer", log, saved(log.with_name("other.log"), CLASSIC))
    for name, kinds in (("out.log", "SUMMARY CSV PLAIN PLAIN"), ("out.csv", "PLAIN SUMMARY")):
        for kind in kinds.split():
            gcstream("gcviewer", log, log.with_name(name), "-t", kind)


def test_odd_names(tmp_path):
    latin = saved(tmp_path / os.fsdecode(b"caf\xe9.log"), CLASSIC)
    assert summary(latin)["pauseCount"] == "2"
    assert gcstream("gcviewer", "-", "-", stdin=CLASSIC).stdout.startswith("gcLogFile; stdin; -")
    with pytest.raises(UserError, match="Can't read ;"):
        summary(";")


def test_a_log_of_safepoints_alone_does_not_tell_the_time_in_pauses(tmp_path):
    log = saved(tmp_path / "gc.log", CLASSIC.splitlines()[1])
    assert summary(log)["accumPause"] == "n.a."


def test_a_bad_log_leaves_an_earlier_export_alone(tmp_path):
    earlier = saved(tmp_path / "out.csv", "gcLogFile; earlier.log; -")
    with pytest.raises(UserError, match="no GC log"):
        gcstream("gcviewer", saved(tmp_path / "gc.log", "Hello"), earlier, "-t", "CSV")
    assert earlier.read_text() == "gcLogFile; earlier.log; -"


def test_a_log_alone_opens_the_report(log, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    page = Path(gcstream("gcviewer", log).stdout.strip())
    assert opened == [page.as_uri()]
    assert "<html" in page.read_text()
