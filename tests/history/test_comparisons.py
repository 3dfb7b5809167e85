"""Changes are found in the runs, and each JVM is judged on the side of what it ran."""

import random
import re

import pytest

from pipeline.history import comparisons
from pipeline.history.schema import DAY
from pipeline.history.usage import sizings
from pipeline.history.windows import Windows
from pipeline.model.experiment import Difference, Scoring
from pipeline.model.jvm import Jvm
from tests.analysis.experiments.test_compare import DEATH
from tests.support.history import load, selection
from tests.support.logs import T0, collections, filebeat, young
from tests.support.stages import Stages

NOW = T0 + 60 * DAY
HOSTS = "abcd"


def ran(
    host, start, minutes=30, ms=10, every=10, version="1.0", heap="1024M", warm_up_ms=None, end=()
):
    """What the workers write of one run. Each pause frees the same, so `every` is the traffic."""
    chance, n = random.Random(f"{host}{start}"), int(60 * minutes / every)
    lengths = [warm_up_ms if warm_up_ms and k < 3 else ms for k in range(n)]
    texts = [young(length * chance.uniform(0.9, 1.1)) for length in lengths]
    lines = [*collections(texts, every, start=start, heap=heap), *end]
    records = Stages(NOW).send(filebeat(lines, host=host)).settle().records
    for record in records:
        if isinstance(record, Jvm):
            record.app_version = version
        elif hasattr(record, "part"):
            record.part += int(start - T0) + 1000 * ord(host)  # as if one worker had written all
    return records


def fleet(store, *runs):
    load(store, [record for run in runs for record in run], NOW)


def changes(store, *period):
    found = comparisons.changes(store, selection(*period))
    return [(each.change.time.timestamp() - T0, each.change.differences) for each in found]


def latest_change(store):
    (sides,) = comparisons.sides_of_changes(store, selection())
    return comparisons.compare(store, sides(), Scoring())


def periods(store, before, after):
    (sides,) = comparisons.sides_of_periods(store, selection(*before), selection(*after))
    return comparisons.compare(store, sides(), Scoring())


def test_a_slow_rollout_in_place_is_one_change_and_mixes_nothing(store):
    restarts = {host: 1800 + 1230 * n for n, host in enumerate(HOSTS)}
    fleet(
        store,
        *(ran(host, T0, minutes=(at - 5) / 60) for host, at in restarts.items()),
        *(ran(host, T0 + at, 90, ms=80, version="1.1") for host, at in restarts.items()),
    )
    assert changes(store) == [(1800, [Difference("app_version", "1.0", "1.1")])]
    before, after = latest_change(store).experiment.groups
    assert (after.verdict, before.subject_count, after.subject_count) == ("worse", 4, 4)
    assert before.pause_p99_seconds.value == pytest.approx(0.011, rel=0.02)
    assert after.pause_p99_seconds.value == pytest.approx(0.088, rel=0.02)


def test_a_jvm_that_restarted_with_another_xmx_is_noted_if_the_period_has_both(store):
    heaps = "512M", "1024M", "512M", "512M"
    fleet(store, *(ran("a", T0 + n * DAY, heap=heap) for n, heap in enumerate(heaps)))
    periods = selection(since=T0 + DAY / 2), selection(since=T0 + 1.5 * DAY)
    found = [sizings(Windows(store, period))[0].usage for period in periods]
    assert [(u.xmx_bytes >> 20, u.xmx_differs) for u in found] == [(512, True), (512, False)]


def test_a_restart_is_no_change_and_a_rollback_is_one(store):
    heaps = "1024M", "1024M", "2048M", "2048M", "1024M"
    fleet(store, *(ran("a", T0 + n * DAY, 5, heap=heap) for n, heap in enumerate(heaps)))
    grown, shrunk = [Difference("heap", "1g", "2g")], [Difference("heap", "2g", "1g")]
    assert changes(store) == [(4 * DAY, shrunk), (2 * DAY, grown)]
    assert changes(store, T0 + 3.5 * DAY) == [(4 * DAY, shrunk)]


def test_an_old_pod_that_restarts_beside_a_canary_is_no_change(store):
    fleet(store, ran("a", T0, 60), ran("b", T0 + 600, version="1.1"), ran("c", T0 + 1200))
    assert [time for time, _ in changes(store)] == [600]


def test_a_version_that_is_unknown_is_no_change_and_hides_none(store):
    versions = "1.0", None, "1.1"
    fleet(store, *(ran("a", T0 + n * DAY, 5, version=v) for n, v in enumerate(versions)))
    assert changes(store) == [(2 * DAY, [Difference("app_version", "1.0", "1.1")])]


def test_more_traffic_and_a_slow_warm_up_are_not_worse(store):
    fleet(
        store,
        *(ran(host, T0, ms=50) for host in HOSTS),
        *(ran(host, T0 + DAY, ms=50, every=2, version="1.1", warm_up_ms=900) for host in HOSTS),
    )
    comparison = latest_change(store)
    before, after = comparison.experiment.groups
    assert after.gc_tot_load.value == pytest.approx(5 * before.gc_tot_load.value, rel=0.05)
    assert after.verdict == "inconclusive"
    assert comparison.notes[0].startswith("A JVM allocated 20.1 MiB a second before, and 100 MiB")


def test_any_two_periods_are_compared_by_hours_too_and_say_what_differed(store, monkeypatch):
    fleet(
        store,
        ran("a", T0, 300, ms=90, every=20),
        ran("a", T0 + 30 * DAY, 300, every=20, heap="2048M"),
    )
    for most_minutes in (10**6, 0):
        monkeypatch.setattr(comparisons, "MOST_MINUTES", most_minutes)
        _, after = periods(store, (T0, T0 + DAY), (T0 + 30 * DAY, None)).experiment.groups
        assert (after.verdict, after.losses) == ("trade-off", ["heap size"])
        assert after.differences == [Difference("heap", "1g", "2g")]


def test_a_period_with_a_deploy_in_it_names_both_versions(store):
    versions = "1.0", "1.0", "1.1"
    fleet(store, *(ran("a", T0 + n * DAY, 5, version=v) for n, v in enumerate(versions)))
    comparison = periods(store, (T0, T0 + 3600), (T0 + DAY, None))
    assert comparison.experiment.groups[1].differences == [
        Difference("app_version", "1.0", "1.0, 1.1")
    ]
    assert "of the later period differ" in comparison.notes[0]


def test_two_periods_of_one_run_are_compared(store):
    texts = [young(10 + n % 3) for n in range(360)] + [young(100 + n % 3) for n in range(360)]
    load(store, Stages(NOW).send(filebeat(collections(texts, 10))).settle().records, NOW)
    _, after = periods(store, (T0, T0 + 3600), (T0 + 3660, T0 + 7200)).experiment.groups
    assert (after.verdict, after.differences, after.pause_count) == ("worse", [], 354)


@pytest.mark.parametrize("heaps", [("1024M", "2048M"), ("2048M", "1024M")])
def test_a_log_with_dates_and_no_uptimes_has_its_runs_in_order(store, heaps):
    """Kafka's brokers log so."""
    stages = Stages(NOW)
    for n, heap in enumerate(heaps):
        texts = [young(10 + 80 * n + k % 3) for k in range(180)]
        lines = collections(texts, 10, start=T0 + n * DAY, heap=heap)
        stages.send(filebeat([re.sub(r"\[[\d.]+s\]", "", line) for line in lines])).settle()
    load(store, stages.records, NOW)
    assert changes(store) == [
        (DAY + 10, [Difference("heap", f"{heaps[0][0]}g", f"{heaps[1][0]}g")])
    ]
    before, after = latest_change(store).experiment.groups
    assert (before.pause_p99_seconds.value, after.pause_p99_seconds.value) == pytest.approx(
        (0.012, 0.092), rel=0.02
    )


def test_a_deploy_is_found_though_the_old_run_began_long_before_the_history(store):
    """Its first record has left the topic by then."""
    lines = filebeat(collections([young()] * 24 * 10, every=3600), host="a")
    stages = Stages(NOW).send(lines[:48]).settle()
    expired = len(stages.records)
    load(store, stages.send(lines[48:], batch=5).settle().records[expired:], NOW)
    fleet(store, ran("a", T0 + 10 * DAY, heap="2048M"))
    assert changes(store) == [(10 * DAY, [Difference("heap", "1g", "2g")])]


def test_last_night_s_run_is_not_in_a_period_that_began_after_it(store):
    versions = "1.0", "1.1", "1.1"
    fleet(store, *(ran("a", T0 + n * DAY + 25, 5, version=v) for n, v in enumerate(versions)))
    comparison = periods(store, (T0, T0 + 3600), (T0 + DAY / 2, None))
    assert comparison.experiment.groups[1].differences == [Difference("app_version", "1.0", "1.1")]
    assert comparison.notes == []


def test_periods_that_overlap_say_so(store):
    fleet(store, ran("a", T0, 120))
    assert periods(store, (T0, T0 + 3600), (T0 + 3600, None)).notes == []
    (note,) = periods(store, (T0, T0 + 5400), (T0 + 3600, None)).notes
    assert note.startswith("The two periods overlap")


def test_a_deploy_that_ran_out_of_memory_is_worse(store):
    fleet(store, ran("a", T0), ran("a", T0 + 1830, version="1.1", end=[DEATH]))
    after = latest_change(store).experiment.groups[1]
    assert (after.verdict, after.losses) == ("worse", ["out-of-memory errors"])
