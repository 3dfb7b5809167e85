"""Findings in the stream: the same as in files, and those that take a clock or a fleet."""

from itertools import groupby

import pytest

from pipeline.model.finding import Finding, by_cause
from tests.support.corpus import analyzed, corpus
from tests.support.fleet import EXPECTED_FINDINGS, fleet, named
from tests.support.logs import T0, collections, filebeat, full, line, young
from tests.support.stages import Stages

CALM = collections([young()] * 60)
THRASHING = collections([young(400)] * 70)
EXIT = ["[70.500s][info][gc,heap,exit] Heap"]


def live(log, seconds=61, **options):
    return Stages(T0 + seconds, **options).send(filebeat(log)).wait(2)


def still_open(stages):
    return {f.code: f.severity for f in stages.of(Finding) if not f.cleared}


def gauges(stages):
    return {s.labels["code"]: s.labels["severity"] for s in stages.samples("gcstream_finding")}


@pytest.mark.parametrize(
    "name", ["jdk8-cms-leak-rotated", "jdk8-parallel-leak", "jdk8-g1-pressure-dateonly"]
)
def test_the_stream_finds_what_analyze_does_however_it_is_cut(name):
    paths, stages = corpus()[name]["paths"], Stages(now=2e9, restarting=True)
    for path in paths:
        stages.send(filebeat(path.read_text().splitlines(), str(path)), batch=211)

    def essence(findings):
        return {f.code: (f.severity, f.summary, f.evidence) for f in findings}

    assert essence(stages.settle().of(Finding)) == essence(analyzed(paths)["findings"]) != {}
    assert gauges(stages) == {}  # an old log raises no alert
    assert still_open(stages.wait(400)) == {}


def test_an_episode_is_a_gauge_until_it_clears():
    log = collections([young(150)] * 70 + [young(after=200)] * 600)
    stages = Stages(T0 + 71).send(filebeat(log)[:74]).wait(1)
    assert gauges(stages) == still_open(stages) == {"high-gc-load": "warning"}
    stages.now += 600
    assert gauges(stages.send(filebeat(log)[74:])) == still_open(stages) == {}


def test_a_leak_s_gauge_is_the_time_of_exhaustion():
    stages = live(collections([full(100 + 10 * n) for n in range(30)], every=100), seconds=3001)
    expected = T0 + 3000 + (1024 - 390) / 0.1
    assert stages.metric("gcstream_heap_exhaustion_timestamp_seconds") == pytest.approx(expected)


def test_a_pause_that_does_not_end_is_hung_until_it_does():
    log = [*CALM, line(60, 61, "Pause Full (Allocation Failure)"), line(60, 130, full(ms=69_000))]
    stages = Stages(T0 + 61).send(filebeat(log)[:-1])
    assert still_open(stages.wait(25)) == {}
    assert gauges(stages.wait(15)) == {"hung-in-gc": "critical"}
    assert gauges(stages.wait(30).send(filebeat(log)[-1:]).wait(6))["long-pause"] == "critical"
    assert "hung-in-gc" not in still_open(stages)


def test_silence_is_only_info_and_none_after_a_clean_exit():
    assert still_open(live(CALM).wait(280)) == {}
    assert still_open(live(CALM).wait(320)) == {"silent-jvm": "info"}
    assert live(CALM + EXIT).wait(1000).of(Finding) == []


def test_silence_is_held_against_the_jvm_s_own_rhythm():
    stages = live(collections([young(after=400, before=600)] * 20, every=600), seconds=12_001)
    assert still_open(stages.wait(1700)) == {}
    assert still_open(stages.wait(200)) == {"silent-jvm": "info"}


def test_a_jvm_that_dies_in_trouble_stays_critical_through_rebalances():
    stages = live(THRASHING, seconds=71)
    for _ in range(15):
        assert "critical" in gauges(stages.wait(70)).values()
        stages.restart()
    assert gauges(stages)["silent-jvm"] == "critical"
    assert gauges(stages.wait(14_400)) == still_open(stages) == {}


def test_no_jvm_is_called_silent_or_hung_for_an_outage():
    stages = live([*CALM, line(60, 61, "Pause Full (Allocation Failure)")])
    assert stages.outage(1000).wait(100).of(Finding) == []
    assert still_open(stages.wait(40)) == {"hung-in-gc": "critical"}


def test_a_hang_is_flagged_though_the_pipeline_lags_now_and_then():
    stages = live([*CALM, line(60, 61, "Pause Full (Allocation Failure)")])
    for _ in range(4):
        stages.wait(10).lag(5)
    assert still_open(stages) == {"hung-in-gc": "critical"}


def test_a_hang_is_flagged_though_another_process_writes_to_the_log():
    records = filebeat([*CALM, line(60, 61, "Pause Full (Allocation Failure)"), *["ping"] * 9])
    stages = Stages(T0 + 61).send(records[:-9])
    for record in records[-9:]:
        stages.wait(6).send([record])
    assert still_open(stages) == {"hung-in-gc": "critical"}


def test_an_old_log_with_no_dates_is_not_called_silent():
    stages = live(collections([young(400)] * 70, start=None)).wait(200)
    assert "silent-jvm" not in {finding.code for finding in stages.of(Finding)}


def test_a_restart_ends_the_silence_and_soon_the_old_run_s_findings():
    log = THRASHING + collections([young()] * 400, start=T0 + 200)
    stages = Stages(T0 + 71).send(filebeat(log)[:74]).wait(140)
    assert gauges(stages.send(filebeat(log)[74:85]).wait(12)).keys() <= {"high-gc-load"}
    stages.now = T0 + 601
    assert gauges(stages.send(filebeat(log)[85:]).wait(6)) == {}


def test_a_bad_host_a_bad_app_and_a_bad_jvm_are_each_named_as_what_they_are():
    stages = Stages(T0).send(fleet(T0), batch=500).wait(25)
    assert named(stages.of(Finding)) == EXPECTED_FINDINGS
    assert stages.metric("gcstream_finding", code="bad-host", host="node-3") == 1
    (host,) = (group for group in by_cause(stages.of(Finding)) if group.root.code == "bad-host")
    loads = [f for f in stages.of(Finding) if f.host == "node-3" and f.code == "high-gc-load"]
    assert len(host.effects) == sum(load.caused_by is None for load in loads) >= 9
    episodes = {finding.episode for finding in stages.of(Finding)}
    stages.restart()
    assert {finding.episode for finding in stages.wait(25).of(Finding)} == episodes
    assert not named(f for f in stages.wait(600).of(Finding) if not f.cleared)


def test_a_healthy_fleet_has_no_finding():
    assert Stages(T0).send(fleet(T0, healthy=True)).wait(25).of(Finding) == []


def runs_on_one_host(starts, tail=(), path="/logs/{0}/pid-{0}x.log", **fields):
    stages = Stages(T0 + 250)
    for n, start in enumerate(starts):
        log = collections([young()] * 15, start=T0 + start)
        stages.send(filebeat([*log, *tail], path.format(n), **fields))
    return still_open(stages.wait(20))


def test_runs_that_follow_one_another_are_a_loop_whatever_their_paths():
    assert runs_on_one_host([0, 40, 80, 120, 230], jvm="pod") == {"restart-loop": "warning"}


def test_a_number_in_a_log_s_name_hides_no_loop_and_makes_none_of_replicas():
    path = "/logs/gc-47{0}1.log"
    assert runs_on_one_host([0, 40, 80, 120, 230], path=path) == {"restart-loop": "warning"}
    assert runs_on_one_host([0, 2, 4, 6, 8], path=path) == {}
    thrown = ["[15.500s][info][gc,heap,exit] Heap"]
    assert runs_on_one_host([0, 40, 80, 120], thrown, path) == {"restart-loop": "warning"}


def test_replicas_and_finished_jobs_are_no_loop():
    assert runs_on_one_host([0, 2, 4, 6, 8]) == {}
    exit_line = "[15.500s][info][gc,heap,exit] Heap"
    assert runs_on_one_host([0, 40, 80, 120], [exit_line]) == {}
    assert runs_on_one_host([0, 40, 80, 120]) == {}


def test_a_thrashing_jvm_s_death_is_seen_however_long_it_once_idled():
    log = collections([young()]) + [line(n, 3000 + n, young(600)) for n in range(1, 600)]
    assert gauges(live(log, seconds=3600).wait(70))["silent-jvm"] == "critical"


def test_a_pause_that_a_rotation_cut_in_two_is_not_hung():
    older = [*CALM, line(60, 61, "Pause Young (Normal) (G1 Evacuation Pause)")]
    stages = live([line(60, 61.01, young()), line(61, 62, young())], seconds=62).wait(4)
    assert stages.send(filebeat(older, "/logs/gc.log.0")).wait(50).of(Finding) == []


def effects_of_a_slow_leak(live_set):
    """One long pause comes long before the growth is proven."""
    log = collections(
        [full(after, 1500 if n == 7 else 50) for n, after in enumerate(live_set)], 100
    )
    stages, values = Stages(T0, restarting=True), filebeat(log)
    for value in values[:4]:
        stages.send([value])
    for value in values[4:]:
        stages.wait(2).now += 98
        stages.send([value])
    sent = [f for f in stages.settle().records if isinstance(f, Finding) and f.code == "long-pause"]
    return [cause for cause, _ in groupby(f.caused_by for f in sent if f.cleared)]


def test_a_cleared_finding_gets_a_cause_that_is_proven_later():
    assert effects_of_a_slow_leak(range(100, 400, 10)) == [None, "memory-leak"]


def test_and_loses_one_that_is_refuted():
    levelled = [*range(100, 400, 10), *[390] * 120]
    assert effects_of_a_slow_leak(levelled) == [None, "memory-leak", None]


def test_the_findings_of_a_jvm_that_exited_long_ago_do_not_stay_open():
    stages = Stages(T0 + 86_400).send(filebeat(THRASHING + EXIT)).wait(15)
    assert {(f.code, f.cleared) for f in stages.of(Finding)} >= {("high-gc-load", True)}
    assert still_open(stages) == {}
