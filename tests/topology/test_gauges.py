"""Gauges describe the last five minutes by the worker's clock."""

import pytest

from tests.support.logs import T0, filebeat, header, pause, pauses
from tests.support.stages import Stages

NOW = T0 + 600


def busy(host="busy", ms=300, start=T0):
    """Ten minutes of a pause a second, up to NOW."""
    return filebeat(header(start) + pauses(600, ms=ms, start=start), host=host)


def test_one_jvm_at_30_percent_among_99_quiet_ones_gives_its_app_a_third_of_one():
    stages = Stages(NOW).send(busy())
    for n in range(99):
        stages.send(filebeat([*header(), pause(0, 10, ms=0), pause(1, 400, ms=0)], host=f"q{n}"))
    stages.wait(8)
    assert stages.metric("gc_tot_load", scope="jvm", host="busy") == pytest.approx(30, rel=0.04)
    assert stages.metric("gc_tot_load", scope="app") == pytest.approx(0.3, rel=0.04)


def test_labels_are_the_scope_s_own():
    stages = Stages(NOW).send(filebeat(header() + pauses(600), env="prod")).wait(3)
    (sample,) = stages.samples("gc_tot_load", scope="app")
    assert sample.labels == {"scope": "app", "source": "log", "env": "prod", "app": "shop"}


def test_a_new_owner_s_counters_begin_at_zero_and_not_at_the_next_pause():
    log = [*header(), *(pause(n, 480 + 60 * n) for n in range(3))]
    stages = Stages(NOW).send(filebeat(log)).wait(15)
    stages.restart()
    assert stages.wait(20).metric("gcstream_full_pauses_total") == 0


def test_counters_and_the_histogram_count_recent_pauses():
    log = [*header(), pause(0, 590, ms=3), pause(1, 595, ms=40), pause(2, 599, ms=2000)]
    stages = Stages(NOW).send(filebeat(log)).settle()
    buckets = {s.labels["le"]: s.value for s in stages.samples("gcstream_pause_seconds_bucket")}
    assert [buckets[le] for le in ("0.0025", "0.005", "0.05", "1.0", "2.5", "+Inf")] == [
        0,
        1,
        2,
        2,
        3,
        3,
    ]
    assert stages.metric("gcstream_pause_seconds_sum") == pytest.approx(2.043)
    assert stages.metric("gcstream_allocated_bytes_total") == 70 << 20
    assert stages.metric("gcstream_heap_after_gc_bytes") == 10 << 20
    assert stages.metric("gcstream_promoted_bytes_total") is None
    assert stages.metric("gcstream_last_event_timestamp_seconds", scope="jvm") == T0 + 599


def test_an_old_log_fills_windows_and_moves_no_metric():
    stages = Stages(NOW + 400).send(busy()).settle().wait(20)
    assert stages.total().pause_count == 600
    assert not list(stages.roll_up.gauges.rows())


def test_thin_evidence_gives_no_gauge():
    stages = Stages(T0 + 3).send(filebeat(header() + pauses(3))).wait(3)
    assert stages.metric("gcstream_observed_seconds", scope="app") < 10
    assert stages.metric("gc_tot_load", scope="app") is None


def test_while_the_pipeline_is_behind_there_is_no_gauge():
    stages = Stages(NOW).send(busy()).wait(3)
    assert stages.samples("gc_tot_load")
    assert not stages.samples("gc_tot_load", caught_up=False)


def test_after_a_restart_gauges_are_back_and_counters_begin_again():
    stages = Stages(NOW).send(busy()).wait(3)
    before = stages.metric("gc_tot_load", scope="app")
    stages.restart()
    assert stages.metric("gc_tot_load", scope="app") == before == pytest.approx(30, rel=0.01)
    assert not stages.metric("gcstream_pause_seconds_count")


def test_a_jvm_that_has_exited_is_not_counted_as_quiet():
    log = [*header(), *pauses(600, ms=300), "[600.1s][info][gc,heap,exit] Heap"]
    stages = Stages(NOW).send(filebeat(log)).wait(120)
    assert stages.metric("gc_tot_load", scope="app") == pytest.approx(30, rel=0.01)


def test_series_expire():
    stages = Stages(NOW).send(busy()).wait(3).wait(600)
    assert stages.metric("gc_tot_load", scope="jvm") is None
    assert stages.metric("gcstream_pauses_total") == 301
    assert not list(stages.wait(1800).roll_up.gauges.rows())


def test_over_the_cap_the_worst_are_kept():
    stages = Stages(NOW)
    for ms in (100, 400, 200, 300):
        stages.send(busy(f"h{ms}", ms))
    stages.wait(3)
    for scope in ("jvm", "host"):
        kept = stages.samples("gc_tot_load", max_series=2, scope=scope)
        assert {sample.labels["host"] for sample in kept} == {"h300", "h400"}
        assert stages.metric("gcstream_hidden_series", max_series=2, scope=scope) == 2


def test_names_with_one_pause_each_hide_no_real_jvm():
    stages = Stages(NOW).send(busy("real", 10))
    for host in "abc":
        stages.send(filebeat(header(NOW - 1) + pauses(1, start=NOW - 1), host=host))
    (kept,) = stages.wait(3).samples("gcstream_pauses_total", max_series=1)
    assert kept.labels["host"] == "real"


def test_a_flood_of_new_names_takes_little_of_a_scrape_and_hides_no_known_jvm(monkeypatch):
    monkeypatch.setattr("pipeline.worker.metrics.jvms.MAX_BRIEF_ROWS", 3)
    stages = Stages(NOW).send(busy())
    for n in range(10):
        stages.send(filebeat([pause(0, 1, start=NOW - 1)], host=f"new-{n}"))
    hosts = [sample.labels["host"] for sample in stages.wait(2).samples("gcstream_pauses_total")]
    assert (len(hosts), "busy" in hosts) == (4, True)
    assert stages.metric("gcstream_hidden_series", scope="jvm") == 7
    assert stages.lag(400).metric("gcstream_pauses_total", host="busy", max_series=1000)
    assert stages.metric("gcstream_hidden_series", scope="jvm") == 7
