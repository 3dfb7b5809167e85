"""Any period's statistics are the merge of its windows, however they are stored."""

import random
from copy import deepcopy
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

from pipeline.analysis.statistics.totals import Totals
from pipeline.analysis.statistics.windows import SeriesKey, merge_windows, window_record
from pipeline.history.schema import DAY, HOUR
from pipeline.history.store import Retention, Store
from pipeline.history.windows import FEW_ROWS, Page, Windows, series, statistics
from pipeline.kafka.reading import LatestRecords
from pipeline.kafka.sinks import avro
from pipeline.model.labels import Labels
from pipeline.model.window import Window
from pipeline.views.documents import figures_only
from tests.stored.snapshot import load as load_snapshot
from tests.support.history import load, selection
from tests.support.logs import T0, collections, filebeat, young
from tests.support.stages import Stages

ALL = Page(1000)
NOW = T0 + 5 * HOUR
MIDNIGHT = int(T0) // DAY * DAY


def jvm_log(host, app, n=360, ms=10, cpus=4):
    """A pause each 30 s, and each a little longer than the last."""
    lines = collections([young(ms + k / 10) for k in range(n)], every=30)
    return filebeat(lines, host=host, app=app, cpus=cpus)


@pytest.fixture(scope="module")
def sent():
    """All that the windows topic holds, with the earlier states of each window."""
    stages = Stages(NOW)
    for log in (
        jvm_log("a", "shop"),
        jvm_log("b", "shop", ms=40),
        jvm_log("a", "billing", cpus=64),
    ):
        stages.send(log, batch=25)
    return [record for record in stages.settle().records if isinstance(record, Window)]


def expected(sent, chosen, scope):
    rows = {}
    for window in filter(chosen.admits, LatestRecords().take(sent)):
        if window.scope == "jvm":
            rows.setdefault((window.labels.within(scope), window.source), []).append(window)
    return {key: merge_windows(windows) for key, windows in rows.items()}


def assert_same(found, wanted):
    assert {(row.labels, row.source) for row in found} == wanted.keys()
    for row in found:
        ours, theirs = (figures_only(asdict(w)) for w in (row, wanted[row.labels, row.source]))
        assert ours == {k: pytest.approx(v) if type(v) is float else v for k, v in theirs.items()}
        assert row.sketch == wanted[row.labels, row.source].sketch


@pytest.mark.parametrize(
    "open_at",
    [T0 + HOUR + 700, NOW, NOW + DAY],
    ids=["an hour is open", "all hours closed", "the day closed"],
)
def test_every_period_and_scope_gives_the_merge_of_its_windows(store, sent, open_at):
    store.close_hours(open_at)
    load(store, sent, NOW)
    periods = [
        (None, None),
        (T0 + 1830, T0 + 2 * HOUR + 61),
        (T0 + HOUR, T0 + 2 * HOUR),
        (T0, T0 + 90),
    ]
    for period in periods:
        for scope, labels in [
            ("jvm", {}),
            ("app", {}),
            ("app", {"host": "a"}),
            ("host", {"app": "shop"}),
        ]:
            chosen = selection(*period, **labels)
            found = statistics(Windows(store, chosen), scope, None, ALL)
            assert_same(found, expected(sent, chosen, scope))


def test_the_figures_of_samples_merge_too(store):
    snapshot = load_snapshot(Path(__file__).parents[1] / "stored" / "format-3.msgpack.xz")
    sent = [avro.decode(value, Window) for kind, value, _ in snapshot.sinks if kind == "windows"]
    assert any(window.pool_used_max_bytes for window in sent)
    load(store, sent, NOW)
    found = statistics(Windows(store, selection()), "jvm", None, ALL)
    assert_same(found, expected(sent, selection(), "jvm"))


def pauses(store, *period):
    (fleet,) = statistics(Windows(store, selection(*period)), "fleet", None, ALL)
    query = "SELECT sum(pause_count) FROM hourly_windows WHERE scope = 'role'"
    assert period or store.database.column(query) == [fleet.pause_count]
    return fleet.pause_count


@pytest.mark.parametrize("width", [7 * 60, 5 * HOUR])
def test_a_period_holds_a_window_that_began_in_an_earlier_hour(store, width):
    start = int(T0) + HOUR - 60
    key = SeriesKey("role", "log", Labels(role="api"))
    load(store, [window_record(key, start, width, 0, Totals(pause_count=3))], NOW + DAY)
    for opened in (store, Store(store.database)):
        assert pauses(opened, start + width - 60, NOW + DAY) == 3


def test_an_hour_counts_once_as_it_closes_and_when_it_is_loaded_again_days_later(store, sent):
    store.close_hours(T0 + 700)
    load(store, sent, NOW)
    for now in (T0 + HOUR + 700, T0 + 9 * HOUR):
        assert pauses(store) == 1080
        store.close_hours(now)
    for day in (1, 3, 40):
        load(store, sent[: len(sent) // 2], NOW + day * DAY)
        load(store, sent[len(sent) // 2 :], NOW + day * DAY)
        assert pauses(store) == 1080


def test_a_window_that_grows_past_midnight_counts_once(store, sent):
    key = SeriesKey.of(sent[0])
    for n, window in enumerate(
        w for w in sent[:400] if SeriesKey.of(w) == key and w.start.timestamp() < T0 + 900
    ):
        load(store, [window], NOW + n * DAY)
    (row,) = statistics(Windows(store, selection(T0, T0 + HOUR)), "jvm", None, ALL)
    assert row.pause_count == 29


def test_hours_outlast_minutes_and_a_late_window_adds_to_them(store, sent):
    load(store, sent, NOW)
    store.expire(Retention(), NOW + 44 * DAY)
    assert pauses(store, T0 + 60, T0 + 120) == 6
    store.expire(Retention(), NOW + 46 * DAY)
    assert store.database.column("SELECT count() FROM windows") == [0]
    assert (pauses(store), pauses(store, T0 + 60, T0 + 120)) == (1080, 3 * 119)  # the whole hour

    late = deepcopy([w for w in LatestRecords().take(sent) if w.start.timestamp() == T0 + 60])
    for window in late:
        window.part += 10_000
    load(store, late, NOW + 46 * DAY)
    assert pauses(store) == 1086
    store.expire(Retention(), NOW + 399 * DAY)
    assert pauses(store) == 1086
    store.expire(Retention(), NOW + 401 * DAY)
    assert pauses(store) == 6


def hourly_pauses(hours):
    """A window with one pause in each of these hours, counted from a midnight."""
    key = SeriesKey("role", "log", Labels(role="api"))
    return [window_record(key, MIDNIGHT + n * HOUR, 60, 0, Totals(pause_count=1)) for n in hours]


@pytest.mark.parametrize("seed", range(2))
def test_a_day_counts_once_whenever_its_windows_come_and_if_the_clock_is_set_back(store, seed):
    chance, loaded = random.Random(seed), set()
    first, last = chance.randrange(24), chance.randrange(72, 96)
    for clock in (*sorted(chance.sample(range(48), 2)), 49, 47, 60, 73, 70, 120):
        now, hours = MIDNIGHT + clock * HOUR + 700, {30, clock, *chance.sample(range(96), 10)}
        store = Store(store.database)
        store.close_hours(now)
        load(store, hourly_pauses(hours), now)
        loaded |= hours
        assert pauses(store) == len(loaded)
        within = pauses(store, MIDNIGHT + first * HOUR, MIDNIGHT + last * HOUR)
        assert within == len(loaded & set(range(first, last)))


def test_whole_days_are_read_from_their_sums_and_expire_with_their_hours(store):
    load(store, hourly_pauses(range(72)), NOW)
    store.close_hours(NOW + 5 * DAY)
    store.database.execute("TRUNCATE stored_hours")
    assert pauses(store, MIDNIGHT, MIDNIGHT + 2 * DAY) == 48
    store.expire(Retention(), NOW + 401 * DAY)
    assert statistics(Windows(store, selection()), "fleet", None, ALL) == []


def test_a_day_s_sum_does_not_expire_before_its_hours(store):
    """The sums of days lag a day behind, so they look older than the hours that they are of."""
    for day in range(3):
        store.close_hours(now := MIDNIGHT + day * DAY + 12 * HOUR)
        load(store, hourly_pauses([24 * day + 6]), now)
    store.expire(Retention(2, 2, 2), now := MIDNIGHT + 3 * DAY + 60)
    store.close_hours(now)
    assert pauses(store) == 3


@pytest.mark.parametrize(("step", "n_rows"), [(60, 181), (900, 13), (HOUR, 4), (DAY, 1)])
def test_a_series_adds_up_to_the_whole(store, sent, step, n_rows):
    load(store, sent, NOW)
    store.close_hours(NOW + DAY)
    rows = series(Windows(store, selection(app="shop")), "app", step, ALL)
    assert (len(rows), sum(row.pause_count for row in rows)) == (n_rows, 720)
    assert {
        (row.start.timestamp() % step, (row.end - row.start).total_seconds()) for row in rows
    } == {(0, step)}


@pytest.mark.parametrize(
    ("ranking", "worst"),
    [
        ("gc_tot_load", ("shop", "b")),
        ("pause_p99_seconds", ("shop", "b")),
        ("pause_max_seconds", ("shop", "b")),
        ("gc_cores", ("billing", "a")),
    ],
)
def test_a_large_jvm_loses_more_cores_at_a_lower_load(store, sent, ranking, worst):
    load(store, sent, NOW)
    (row,) = statistics(Windows(store, selection()), "jvm", ranking, Page(1))
    assert (row.app, row.host) == worst


def test_a_jvm_with_no_percentiles_is_not_the_worst_by_them(store, sent):
    sampled = deepcopy([window for window in sent if window.app == "billing"])
    for window in sampled:
        window.app, window.sketch = "sampled", replace(window.sketch, buckets=[], counts=[])
        window.pause_min_seconds = window.pause_max_seconds = None
    load(store, [*sent, *sampled], NOW)
    ranked = partial(statistics, Windows(store, selection()), "jvm", "pause_p99_seconds")
    assert ranked(Page(2)) == ranked(Page(FEW_ROWS + 1))[:2]
    assert ranked(Page(100))[-1].app == "sampled"


@pytest.mark.parametrize("name", ["host", "jvm"])
def test_a_name_that_two_apps_share_gives_the_jvms_of_both(store, sent, name):
    load(store, sent, NOW)
    everyone = statistics(Windows(store, selection()), "jvm", None, ALL)
    value = getattr(everyone[0], name)
    rows = statistics(Windows(store, selection(**{name: value})), "jvm", None, ALL)
    assert rows == [row for row in everyone if getattr(row, name) == value]
    assert {row.app for row in rows} == {"billing", "shop"}


@pytest.mark.parametrize(
    "name", ["a' OR 1=1 --", "b\\", "{app:String}", "{}", "%", "\\N", "x\ty\n", "é😀"]
)
def test_a_name_is_only_ever_text(store, sent, name):
    own = deepcopy([window for window in sent if window.app == "billing"])
    for window in own:
        window.app = name
    load(store, [*sent, *own], NOW)
    (row,) = statistics(Windows(store, selection(app=name)), "app", None, ALL)
    assert (row.app, row.pause_count) == (name, 360)
