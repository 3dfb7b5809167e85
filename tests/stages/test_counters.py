"""Counters that are unknown or impossible, stamps that are wrong, and rows that come twice."""

import json

import pytest

from pipeline.records.sample import Sample
from tests.support.corpus import analyzed
from tests.support.logs import T0
from tests.support.stages import Stages


def record(i, at=None, count=None, ms=None, collectors=1, **more):
    """The sample after `i` intervals of 10 s, each with 10 pauses that take 1 s in all."""
    gc = {
        "collectionCount": 10 * i if count is None else count,
        "collectionTime": 1000 * i if ms is None else ms,
    }
    return json.dumps(
        {
            "processUuid": "u",
            "host": "h",
            "tag": "shop",
            "epochMillis": (T0 + (10 * i if at is None else at)) * 1000,
            "processCpuTime": i * 10**9,
            "gc": [{"name": f"c{n}"} | gc for n in range(collectors)],
        }
        | more
    )


def live(values):
    stages = Stages(T0, restarting=True)
    for value in values:
        stages.send([value]).wait(10)
    return stages.settle()


@pytest.fixture(params=["live", "backlog", "file"])
def figures(request, tmp_path):
    def of(values):
        if request.param == "file":
            (tmp_path / "p.json").write_text("\n".join(values) + "\n")
            total = analyzed([tmp_path / "p.json"])["summary"].get
        else:
            stages = live(values) if request.param == "live" else Stages().send(values).settle()
            total = stages.total().__getattribute__
        names = "pause_count", "pause_total_seconds", "observed_seconds", "gc_seq_load"
        return pytest.approx(tuple(map(total, names)))

    return of


def series(**odd):
    return [odd.get(f"at{i}") or record(i) for i in range(30)]


@pytest.mark.parametrize("count", [4e18, 1e12])
def test_impossible_growth_is_unknown(figures, count):
    values = [record(0, collectors=5), record(1, count=count, collectors=5)]
    assert figures(values) == (None, None, None, None)
    assert figures(series(at9=record(9, count=count))) == (290, 29, 290, 10)


@pytest.mark.parametrize("size", [4e18, 8e15])
def test_impossible_io_is_unknown(size):
    values = [
        record(i, processUuid=run, self={"io": {"read_bytes": i * size, "write_bytes": i}})
        for run in "abc"
        for i in (0, 1)
    ]
    values = [
        json.dumps({k: v for k, v in json.loads(x).items() if k not in ("gc", "processCpuTime")})
        for x in values
    ]
    total = Stages().send(values).settle().total("app")
    assert (total.io_read_bytes, total.io_written_bytes) == (None, 3)


@pytest.mark.parametrize("unknown", [{"count": -1, "ms": -1}, {"count": -1}, {"ms": -1}])
def test_unknown_counters_lose_no_interval(figures, unknown):
    odd = {f"at{i}": record(i, **unknown) for i in (3, *range(8, 25))}
    assert figures(series(**odd)) == (290, 29, 290, 10)
    assert figures(series(at0=record(0, **unknown))) == (280, 28, 280, 10)


def test_counters_that_dip_add_nothing(figures):
    values = [record(i + 100, at=10 * i) for i in range(30)]
    values[9] = record(0, at=90)
    assert figures(values) == (290, 29, 290, 10)


@pytest.mark.parametrize("at", [3630, -3600, 1000 - T0, 2e11])
def test_one_wrong_stamp_changes_no_total(figures, at):
    assert figures(series(at3=record(3, at=at))) == (290, 29, 290, 10)


@pytest.mark.parametrize("at", [3600, 1000 - T0])
def test_a_wrong_first_stamp_loses_only_the_length_of_its_interval(figures, at):
    assert figures(series(at0=record(0, at=at))) == (290, 29, 280, 10)


def test_a_clock_that_steps_back_loses_only_the_length_of_one_interval(figures):
    values = [record(i, at=10 * i - (95 if i >= 15 else 0)) for i in range(30)]
    assert figures(values) == (290, 29, 280, 10)


def test_a_host_whose_clock_is_days_ahead_has_totals_and_a_gauge():
    stages = live(record(i, at=10 * i + 2 * 86_400) for i in range(30))
    assert (stages.total().pause_count, stages.total().observed_seconds) == (290, 290)
    assert stages.metric("gc_tot_load", scope="app") == pytest.approx(10)
    assert max(window.start.timestamp() for window in stages.windows()) <= stages.now


def test_a_backlog_whose_newest_part_comes_first_has_right_totals_and_rates():
    values = [record(i, count=i * i) for i in range(101)]
    stages = Stages().send(values[70:]).wait(5).send(values[:70]).settle()
    assert (stages.total().pause_count, stages.total().observed_seconds) == (10_000, 1000)
    rates = {
        round(sample.time.timestamp() - T0) // 10: sample.rates.pauses_per_second
        for sample in stages.of(Sample)
        if sample.rates
    }
    assert rates == {i: pytest.approx((2 * i - 1) / 10) for i in range(1, 101) if i != 70}
