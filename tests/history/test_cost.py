"""Cores lost and memory to free, as means over a period."""

import re
from copy import deepcopy
from datetime import timedelta

import pytest

from pipeline.analysis.statistics.totals import Totals
from pipeline.analysis.statistics.windows import SeriesKey, window_record
from pipeline.history.cost import cost_finder
from pipeline.history.schema import DAY, HOUR
from pipeline.history.usage import sizings
from pipeline.history.windows import Windows
from pipeline.model.answers import Prices
from pipeline.model.labels import Labels
from pipeline.model.window import Window
from pipeline.views.terminal.cost import cost_text
from tests.support.history import load, selection
from tests.support.logs import T0, collections, filebeat, young
from tests.support.stages import Stages

NOW = T0 + DAY
NO_PRICES = Prices()
OWNERS = {"large": "payments", "tiny": "payments"}


def log(app, host, ms, cpus, heap_mib, live_mib, hours=4):
    sizes = f"{live_mib + 50}M->{live_mib}M({heap_mib}M)"
    texts = [f"Pause Full (Allocation Failure) {sizes} {ms:.3f}ms"] * (360 * hours)
    lines = collections(texts, every=10, heap=f"{heap_mib}M", collector="Parallel")
    return filebeat(lines, host=host, app=app, cpus=cpus)


@pytest.fixture(scope="module")
def sent():
    stages = Stages(NOW)
    stages.send(log("tiny", "a", ms=500, cpus=1, heap_mib=256, live_mib=150))
    stages.send(log("large", "a", ms=200, cpus=32, heap_mib=30 * 1024, live_mib=1536))
    stages.send(log("half", "b", ms=10, cpus=4, heap_mib=8192, live_mib=1024, hours=2))
    return stages.settle().records


def cost_rows(store, grouping, prices=NO_PRICES, **labels):
    chosen = Windows(store, selection(T0 - 30 * DAY, NOW, **labels))
    return cost_finder(chosen, lambda jvm: OWNERS.get(jvm.app), prices)(grouping)


def near(*values):
    return pytest.approx(values, rel=0.01)


def test_each_app_s_cores_and_spare_memory(store, sent):
    load(store, sent, NOW)
    large, half, tiny = cost_rows(store, "app")
    assert [row.app for row in (large, half, tiny)] == ["large", "half", "tiny"]
    assert (large.cores_lost, large.heap_gib, large.freeable_gib) == near(0.64, 30, 25.5)
    assert (tiny.cores_lost, tiny.freeable_gib) == near(0.05, 0)
    assert (half.jvms, half.cores_lost, half.freeable_gib) == near(0.5, 0.002, 2.5)
    assert large.advice[0].startswith("large api: -Xmx4608m in place of 30 GiB.")
    assert large.advice[0].endswith("lower it in step with -Xmx.")
    assert (large.cpu_money, large.memory_money) == (None, None)
    (alone,) = cost_rows(store, "app", app="half")
    assert (alone.jvms, alone.freeable_gib) == near(0.5, 2.5)


@pytest.mark.parametrize("began", [T0, T0 + 3 * HOUR], ids=["watched", "partly sent later"])
def test_one_old_log_does_not_dilute_the_apps_that_run(store, sent, began):
    old = [deepcopy(w) for w in sent if isinstance(w, Window) and w.app == "half"]
    for window in old:
        window.app = "old"
        window.start, window.end = window.start - timedelta(20), window.end - timedelta(20)
    load(store, [*sent, *old], began)
    rows = {row.app: row for row in cost_rows(store, "app")}
    assert (rows["large"].jvms, rows["large"].cores_lost) == near(1, 0.64)
    assert (rows["old"].jvms,) == near(2 / (20 * 24 + 4))


def test_owners_add_up_to_the_fleet_in_money_too(store, sent):
    load(store, sent, NOW)
    prices = Prices(core_hour=0.04, gib_hour=0.005)
    payments, nobody = cost_rows(store, "owner", prices)
    (fleet,) = cost_rows(store, "fleet", prices)
    assert (payments.owner, nobody.owner) == ("payments", None)
    assert (payments.cpu_money, payments.memory_money) == near(
        0.69 * 0.04 * 730, 25.5 * 0.005 * 730
    )
    assert (fleet.jvms, fleet.freeable_gib) == near(2.5, 28)


def test_a_log_that_does_not_tell_its_heap_has_unknown_spare_memory(store):
    lines = collections(["Pause Young (Allocation Failure) 60M->10M(900M) 5.0ms"] * 100, every=10)
    load(store, Stages(NOW).send(filebeat(lines[:3] + lines[4:])).settle().records, NOW)
    (row,) = cost_rows(store, "fleet")
    assert (row.freeable_gib, row.heap_gib, row.unsized_jvms) == (None, None, 1)


@pytest.mark.parametrize(
    ("collections_seen", "growth_mib", "freeable"),
    [(360, 0, True), (360, 4, False), (30, 0, False)],
    ids=["steady", "leaking", "five minutes"],
)
def test_no_memory_is_promised_of_a_leak_or_of_a_few_minutes(
    store, collections_seen, growth_mib, freeable
):
    lives = (500 + n * growth_mib for n in range(collections_seen))
    texts = [f"Pause Full (Allocation Failure) {n + 50}M->{n}M(30720M) 20.0ms" for n in lives]
    lines = collections(texts, every=10, heap="30G", collector="Parallel")
    load(store, Stages(NOW).send(filebeat(lines)).settle().records, NOW)
    (row,) = cost_rows(store, "fleet")
    assert (bool(row.freeable_gib), bool(row.advice)) == (freeable, freeable)


def test_spare_memory_is_unknown_if_the_allocation_rate_is(store):
    lines = collections(["Pause Full (Allocation Failure) 60M->10M(900M) 5.0ms"] * 100, every=10)
    sent = Stages(NOW).send(filebeat(lines)).settle().records
    for record in sent:
        if isinstance(record, Window):
            record.allocated_bytes = None
    load(store, sent, NOW)
    (row,) = cost_rows(store, "fleet")
    assert (row.heap_gib, row.freeable_gib, row.unsized_jvms) == (1, None, 1)


def test_jvms_that_share_a_name_do_not_dilute_the_others(store, sent):
    twins = [deepcopy(w) for w in sent if isinstance(w, Window) and w.app == "tiny"]
    for window in twins:
        window.part += 10_000
    load(store, [*sent, *twins], NOW)
    large, _, tiny = cost_rows(store, "app")
    assert (large.jvms, large.cores_lost, tiny.jvms) == near(1, 0.64, 2)


def test_a_log_with_no_times_has_unknown_figures(store):
    lines = [re.sub(r"^(\[[^]]*\]){2}", "", line) for line in collections([young()] * 100)]
    load(store, Stages(NOW - 3600).send(filebeat(lines)).settle().records, NOW)
    (row,) = cost_rows(store, "app")
    assert cost_text([row], row, "app").split("\n")[1].split() == ["shop", *"----"]


@pytest.mark.parametrize("began", [T0, T0 + 4 * HOUR - 90], ids=["watched", "for a minute"])
def test_an_old_log_does_not_dilute_its_own_role(store, sent, began):
    old = [deepcopy(w) for w in sent if isinstance(w, Window) and w.app == "large"]
    for window in old:
        window.start, window.end = window.start - timedelta(20), window.end - timedelta(20)
    load(store, [*sent, *old], began)
    (row,) = cost_rows(store, "app", app="large")
    assert (row.jvms, row.cores_lost, row.freeable_gib) == near(1, 0.64, 25.5)


def test_a_new_history_s_means_are_of_all_the_hours_that_kafka_had(store, sent):
    late = [deepcopy(w) for w in sent if isinstance(w, Window) and w.app == "half"]
    last = max(w.end for w in sent if isinstance(w, Window) and w.app == "large")
    shift = last - max(window.end for window in late)
    for window in late:
        window.app, window.start, window.end = "late", window.start + shift, window.end + shift
    early = [deepcopy(w) for w in late if w.start < last - timedelta(hours=1)]
    for window in early:
        window.start, window.end = (t - timedelta(hours=2) for t in (window.start, window.end))
    load(store, [*sent, *early, *late], T0 + 4 * HOUR - 90)
    (row,) = cost_rows(store, "app", app="late")
    assert (row.jvms,) == near(3 / 4)


@pytest.mark.parametrize("closed_at", [T0, NOW + DAY], ids=["by the hour", "by the day"])
@pytest.mark.parametrize(("peak_hour", "is_upper_bound"), [(1, False), (3, True)])
def test_a_peak_after_the_last_live_set_is_not_known_to_be_garbage(
    store, closed_at, peak_hour, is_upper_bound
):
    key = SeriesKey("jvm", "log", Labels(None, "shop", "api", "a", "gc.log"))
    hours = [Totals(heap_after_max_bytes=100) for _ in range(5)]
    hours[peak_hour].heap_after_max_bytes = 900
    hours[2].live_max_bytes, hours[2].live_count = 80, 3
    windows = [window_record(key, int(T0) + n * HOUR, 60, 0, own) for n, own in enumerate(hours)]
    load(store, windows, NOW)
    store.close_hours(closed_at)
    chosen = Windows(store, selection())
    (sizing,) = sizings(chosen)
    found = sizing.usage.peak_live_bytes, sizing.usage.live_is_upper_bound
    assert found == (900 if is_upper_bound else 80, is_upper_bound)


@pytest.mark.parametrize("closed_at", [T0, NOW + 2 * DAY], ids=["from minutes", "from sums"])
def test_a_role_is_sized_for_its_busiest_hour_and_with_its_flags(store, closed_at):
    def collection(allocated_mib, ms):
        return f"Pause Young (Allocation Failure) {allocated_mib + 100}M->100M(8192M) {ms}.000ms"

    texts = (
        [collection(100, 10)] * 360 + [collection(6000, 100)] * 360 + [collection(100, 10)] * 1000
    )
    lines = filebeat(collections(texts, every=10, heap="8G"), jvm_flags="-Xms8g")
    load(store, Stages(NOW).send(lines).settle().records, NOW)
    store.close_hours(closed_at)
    chosen = Windows(store, selection())
    (sizing,) = sizings(chosen)
    assert (sizing.usage.allocated_bytes_per_second / 2**20, sizing.usage.pause_percent) == near(
        600, 1
    )
    assert sizing.suggestion.settings == ["-Xmx1856m", "-Xms1856m"]


@pytest.mark.parametrize(("until", "heap_gib"), [(T0 + 630, 8), (T0 + 631, 4)])
def test_a_period_that_ends_at_a_restart_has_the_heap_from_before_it(store, until, heap_gib):
    lines = [
        *collections([young()] * 62, every=10, heap="8G"),
        *collections([young()] * 62, every=10, heap="4G", start=T0 + 630),
    ]
    load(store, Stages(NOW).send(filebeat(lines)).settle().records, NOW)
    chosen = Windows(store, selection(T0, until))
    (sizing,) = sizings(chosen)
    assert sizing.usage.xmx_bytes == heap_gib * 2**30


def run(heap, n, start):
    return collections([young(before=1586, after=1536)] * n, every=10, heap=heap, start=start)


@pytest.mark.parametrize("later_host", ["a", "b"], ids=["in place", "a new pod"])
def test_a_heap_that_was_cut_is_no_saving_any_more_and_counts_for_its_time(store, later_host):
    stages = Stages(NOW).send(filebeat(run("32G", 1080, T0), host="a")).settle()
    stages.send(filebeat(run("8G", 360, T0 + 10_810), "/logs/gc.log.1", host=later_host))
    load(store, stages.settle().records, NOW)
    (row,) = cost_rows(store, "app")
    assert "-Xmx4608m in place of 8 GiB" in row.advice[0]
    assert (row.heap_gib, row.freeable_gib) == near(26, 3.5)


def test_a_small_canary_hides_no_saving_of_the_others(store):
    stages = Stages(NOW).send(filebeat(run("32G", 720, T0), host="a"))
    load(store, stages.send(filebeat(run("8G", 720, T0 + 5), host="b")).settle().records, NOW)
    assert cost_rows(store, "app")[0].freeable_gib == pytest.approx(27.5 + 3.5, rel=0.01)


def test_the_time_between_two_runs_holds_no_heap(store):
    lines = run("32G", 359, T0) + run("8G", 1077, T0 + 20 * HOUR)
    load(store, Stages(NOW).send(filebeat(lines)).settle().records, NOW)
    (row,) = cost_rows(store, "app")
    assert row.heap_gib / row.jvms == pytest.approx(14, rel=0.01)
