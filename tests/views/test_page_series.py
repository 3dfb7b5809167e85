"""What is kept of many events, and what is drawn from it."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.analysis.statistics.totals import Totals
from pipeline.analysis.statistics.windows import SeriesKey, window_record
from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from pipeline.kafka.sinks.kinds import SINKS, Selection
from pipeline.model.event import Event, Usage
from pipeline.model.jvm import Jvm
from pipeline.model.labels import Labels
from pipeline.model.units import as_date
from pipeline.model.window import Window
from pipeline.views.html.document import render_report
from pipeline.views.html.downsampling import MAX_POINTS, MAX_SLICES, Downsampled, Rate, troughs
from pipeline.views.html.jvm_series import JvmSeries
from pipeline.views.html.model import Row
from pipeline.views.html.of_fleet import WindowHistory, report_of_fleet
from pipeline.views.html.of_logs import report_of_logs
from pipeline.views.html.sections import ChartedJvm
from pipeline.views.html.series import Series
from tests.support.logs import T0, collections, date, filebeat, header, pause, young
from tests.support.pages import charts_in, report_of
from tests.support.stages import Stages

MIB = 2**20


def collection(name, before, after, **more):
    heap = Usage(before * MIB, after * MIB, 512 * MIB)
    return Event(**{"kind": "pause", "name": name, "duration_seconds": 0.01, "heap": heap} | more)


def test_few_points_are_all_kept():
    thinned = Downsampled()
    for time in range(MAX_POINTS):
        thinned.add(time, time % 7)
    assert thinned.points() == [(time, time % 7, None) for time in range(MAX_POINTS)]


@pytest.mark.parametrize("shuffled", [False, True])
def test_thinning_keeps_every_lone_peak_and_trough(shuffled):
    chance = random.Random(1)
    odd = {time: 9.0 + time if time % 2 else -time for time in range(777, 60_000, 4_001)}
    points = [(float(time), odd.get(time) or chance.random()) for time in range(60_000)]
    if shuffled:
        chance.shuffle(points)
    thinned = Downsampled()
    for point in points:
        thinned.add(*point)
    kept = {time: value for time, value, _ in thinned.points(200)}
    assert 50 < len(kept) <= 200
    assert odd.items() <= kept.items()


def test_a_wild_date_costs_the_other_points_no_detail():
    thinned = Downsampled()
    thinned.add(1e11, 1.0)
    for time in range(20_000):
        thinned.add(time, time % 7)
    assert len(thinned.points()) > MAX_POINTS / 3


def test_the_last_point_is_no_trough_of_its_own():
    sawtooth = [(float(time), 10.0 + time % 5, None) for time in range(100)]
    assert {value for _, value, _ in troughs(sawtooth, 9)} == {10}


def test_a_rate_keeps_its_total_and_leaves_a_gap_empty():
    rate = Rate()
    for second in (*range(1, 3001), *range(9001, 12_001)):
        rate.cover(second, 1)
        rate.add(second, 1, 5 if second < 5000 else 20)
    steps = rate.steps(1000)
    assert len(steps) <= MAX_SLICES + 1
    assert {round(step.value, 6) for step in steps if step.end < 5000} == {5}
    assert {round(step.value, 6) for step in steps if step.end > 5000} == {20}
    assert not [step for step in steps if 3100 < step.start < 8900]


def test_the_live_set_waits_for_the_old_generation_to_be_freed():
    series = Series("uptime")
    events = [
        collection("Young", 60, 10, generation="young"),
        collection("Cleanup", 200, 200, generation="old"),
        collection("Young", 260, 205, generation="young"),
        collection("Mixed", 250, 90),
        collection("Young", 160, 110, generation="young"),
        collection("Cleanup", 300, 300, generation="old"),
        collection("Young", 400, 330, generation="young"),
        collection("Full", 500, 120, full=True),
        collection("Cleanup", 310, 310, generation="old"),
        collection("Young", 380, 320, generation="young"),
    ]
    for time, event in enumerate(events):
        series.add_event(event, time, 4)
    assert [(time, size / MIB) for time, size, _ in series.live_set()] == [(3, 90), (7, 120)]


def test_the_live_set_has_the_last_cycle_once_it_is_over():
    series = Series("uptime")
    events = [
        collection("Remark", 200, 200, generation="old"),
        collection("Young", 260, 205, generation="young"),
        Event(kind="concurrent", name="Concurrent Reset"),
        collection("Young", 140, 80, generation="young"),
    ]
    live_sets = []
    for time, event in enumerate(events):
        series.add_event(event, time, 4)
        live_sets.append([size / MIB for _, size, _ in series.live_set()])
    assert live_sets == [[], [], [], [80]]


def page_of(n_runs, n_pauses):
    subjects = []
    for run in range(n_runs):
        series, totals, chance = Series("wall"), Totals(), random.Random(run)
        for n in range(n_pauses):
            seconds = 7.25 if n == n_pauses // 3 else chance.random() / 10
            event = collection(f"Kind {n % 20}", 400, n % 300, duration_seconds=seconds)
            series.add_event(event, T0 + 10 * n, 4)
            totals.count(event)
        subjects.append(
            ChartedJvm(str(run), Row("gc.log", "log", totals.statistics()), {"": series})
        )
    return report_of(charted=subjects)


def test_a_page_stops_growing_and_keeps_the_worst_pause():
    html = page_of(1, 60_000)
    assert len(html) < len(page_of(1, 3)) + 600_000  # all the points would take 3 MB
    pauses = charts_in(html.decode())["Pauses by kind"]
    points = [point for t in pauses["traces"] for point in zip(t["x"], t["y"], strict=True)]
    time, seconds = max(points, key=lambda point: point[1])
    assert (round(time), seconds) == (199_993, 7.25)
    assert "of 60,000 points" in pauses["caption"]


def test_runs_share_one_allowance_of_points(monkeypatch):
    monkeypatch.setattr("pipeline.views.html.sections.PAGE_POINTS", 4000)
    pauses = charts_in(page_of(4, 3000).decode())["Pauses by kind"]
    heights = [height for trace in pauses["traces"] for height in trace["y"]]
    assert len(heights) <= 100
    assert max(heights) == 7.25


def test_no_line_or_rate_bridges_a_restart():
    series, totals = Series("wall"), Totals()
    for run, start in (("first", T0), ("second", T0 + 1000)):
        for n in range(1, 60):
            event = collection("Young", 100, 20, run=run, allocated_bytes=80 * MIB)
            series.add_event(event, start + n, 4)
            totals.count(event)
    starts = [datetime.fromtimestamp(T0 + 1000, UTC)]
    charted = ChartedJvm("", Row("", "log", totals.statistics()), {"": series}, starts)
    charts = charts_in(report_of(charted=[charted]).decode())
    after = [pytest.approx(20 * MIB, rel=1e-4)] * 59
    assert charts["Heap before and after GC"]["traces"][-1]["y"] == [*after, None, *after]
    (allocation,) = charts["Allocation"]["traces"]
    assert [round(rate / MIB) for rate in set(allocation["y"])] == [80]
    steps = zip(allocation["x"], allocation["until"], strict=True)
    assert not [step for step in steps if step[0] < 500 < step[1]]


def rates_around_a_silence(charts):
    """The rates that are drawn at all, and the charts that have one in the silence's middle."""
    traces = {title: charts[title]["traces"][-1] for title in ("GC load", "Allocation")}
    spans = {title: zip(t["x"], t["until"], strict=True) for title, t in traces.items()}
    bridged = {title for title, own in spans.items() if any(a <= 300 < b for a, b in own)}
    return {round(rate / MIB) for rate in traces["Allocation"]["y"]}, bridged


def test_a_missing_file_is_not_drawn_as_an_idle_jvm(tmp_path):
    lines = collections([young()] * 600)
    (tmp_path / "gc.log.0").write_text("\n".join(lines[:104]) + "\n")
    (tmp_path / "gc.log").write_text("\n".join(lines[504:]) + "\n")
    report = report_of_logs(LogSet(group_logs([tmp_path])), False, None)
    assert rates_around_a_silence(charts_in(render_report(report).decode())) == ({200}, set())


def classic_pause(uptime):
    return f"{date(T0 + uptime)}: {uptime}.000: [GC (Allocation Failure)  30M->10M(64M), 0.01 secs]"


@pytest.mark.parametrize(("is_lost", "has_ids"), [(True, True), (False, True), (True, False)])
def test_nor_is_one_that_never_reached_the_sinks(is_lost, has_ids):
    uptimes = [*range(1, 101), *range(501, 601)]
    lines = [pause(at - 1 if is_lost else n, at) for n, at in enumerate(uptimes)]
    head, lines = (header(), lines) if has_ids else ([], list(map(classic_pause, uptimes)))
    stages = Stages(T0 + 3600).send(filebeat(head + lines[:100], path="/logs/gc.log.0"))
    records = stages.send(filebeat(lines[100:])).settle().records
    series, totals = JvmSeries(each for each in records if isinstance(each, Jvm)), Totals()
    for event in sorted((each for each in records if isinstance(each, Event)), key=lambda e: e.end):
        series.add(event)
    row = Row("", "log", totals.statistics() | {"gc_seq_load": 1.0})
    charts = charts_in(report_of(charted=[ChartedJvm("", row, series.by_title())]).decode())
    rates, bridged = rates_around_a_silence(charts)
    assert bridged == (set() if is_lost else {"GC load", "Allocation"})
    assert (rates == {20}) == is_lost


def test_runs_with_no_dates_are_drawn_apart():
    """Shipped together, they all seem to end at that moment."""
    runs = [
        Jvm(run=name, start=as_date(T0 - seconds), start_estimated=True, cpus=4, cpus_source="log")
        for name, seconds in (("long", 30), ("short", 10))
    ]
    series = JvmSeries(runs)
    for run, uptime in ((run, n) for run in runs for n in range(1, 11)):
        end, own = as_date(T0), {"uptime_seconds": uptime, "duration_seconds": 0.0}
        series.add(collection("Young", 100, 20, run=run.run, end=end, **own))
    drawn = {title: (each.clock, each.last) for title, each in series.by_title().items()}
    assert drawn == {"Run long": ("uptime", 10), "Run short": ("uptime", 10)}


def test_history_keeps_the_last_of_a_key_and_drops_the_oldest_for_all():
    def window(jvm, minute, pauses, part=0):
        row = SeriesKey("jvm", "log", Labels(jvm=jvm))
        return window_record(row, int(T0) + 60 * minute, 60, part, Totals(pause_count=pauses))

    early = [window("a", minute, 1) for minute in range(3)]
    later = [window("a", 2, 5), window("a", 2, 7, part=9), window("b", 2, 3), window("b", 0, 1)]
    history = WindowHistory(early + later, limit=4)
    counts = {row.labels.jvm: [w.pause_count for w in ws] for row, ws in history.rows().items()}
    assert counts == {"a": [1, 5, 7], "b": [3]}
    assert history.dropped_until == datetime.fromtimestamp(T0, UTC)


def fleet_report(stages, later=0, until=None):
    def read(kind, jvms=()):
        return stages.of(SINKS[kind].record)

    now = max(each.end for each in stages.of(Window)) + timedelta(seconds=later)
    return report_of_fleet(read, Selection(Labels(), until=until), ["report"], now)


def test_a_report_that_ends_now_is_not_green_over_jvms_that_have_fallen_silent():
    stages = Stages().send(filebeat([*header(), pause(0, 1.0), pause(1, 2.0)])).settle()
    assert fleet_report(stages, later=60).verdict.tone == "well"
    stale = fleet_report(stages, later=3600).verdict
    assert stale.tone == ""
    assert "60 min ago. What has happened since is unknown." in stale.warnings[0]
    assert fleet_report(stages, 3600, datetime.fromtimestamp(T0 + 600, UTC)).verdict.tone == "well"


def test_jvms_that_share_a_run_id_keep_their_own_pauses_in_a_report():
    stages = Stages()
    for host, ms in ("node-1", 20), ("node-2", 30):
        lines = [*header(None), pause(0, 1.0, start=None), pause(1, 2.0, ms, start=None)]
        stages.send(filebeat(lines, host=host))
    stages.settle()
    assert len({jvm.run for jvm in stages.of(Jvm)}) == 1

    events = fleet_report(stages).events
    assert sorted(event.duration_seconds for event in events) == [0.01, 0.01, 0.02, 0.03]
