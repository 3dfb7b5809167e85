"""One incident gives one alert, which names its cause."""

from itertools import accumulate

import pytest

from pipeline.model.finding import Finding
from tests.support.live import HANG, Fleet, Jvm, calm, leaking, loaded
from tests.support.logs import full, young

OUT_OF_MEMORY = ("Terminating due to java.lang.OutOfMemoryError: Java heap space",)
EXIT = "[500.100s][info][gc,heap,exit] Heap"
LOAD = "GcLoadHigh", "critical", "high-gc-load"


def pages(*jvms, seconds=900, **options):
    fleet = Fleet(*jvms, **options)
    fleet.run(seconds)
    return fleet.pages()


def still_open(stages):
    """The made-up JVMs use a tenth of their heaps, which is no matter for alerts."""
    return {f.code for f in stages.of(Finding) if not f.cleared} - {"oversized-heap"}


def test_a_slow_leak_alerts_once_before_its_death_and_the_alert_outlasts_it():
    fleet = Fleet(Jvm(leaking(2400), end=2500, every=10, last_words=OUT_OF_MEMORY))
    stages = fleet.run(1200)
    assert fleet.pages() == [("JvmHeapExhaustionAhead", "critical", "memory-leak")]
    figures = {s.labels["figure"]: s.value for s in stages.samples("gcstream_alert_evidence")}
    assert figures["growth_bytes_per_second"] == pytest.approx(915 * 2**20 / 2400, rel=0.01)
    assert figures["seconds_to_exhaustion"] == pytest.approx(1224, abs=20)
    assert fleet.run(1400).samples("gcstream_alert_evidence", code="out-of-memory", figure="effect")
    assert fleet.run(3600, step=5).firing() == [("JvmHeapExhaustionAhead", "critical")]
    assert len(fleet.fired) == 1


@pytest.mark.parametrize("last_words", [OUT_OF_MEMORY, ()], ids=["said", "unsaid"])
@pytest.mark.parametrize("place", ["log", "pod", "nowhere"])
def test_a_fast_leak_s_death_alerts_at_once_whether_or_not_it_restarts(last_words, place):
    dying = Jvm(leaking(180), end=185, last_words=last_words, pod="a" * (place == "pod"))
    restarted = [Jvm(calm, start=187, pod="b" * (place == "pod"))] * (place != "nowhere")
    fleet = Fleet(dying, *restarted)
    stages = fleet.run(220)
    assert fleet.pages() == [("JvmOutOfMemory", "critical", "memory-leak")]
    assert {f.code for f in stages.of(Finding) if not f.caused_by} == {"memory-leak"}
    assert bool(fleet.run(900).firing()) == (place == "nowhere")
    assert len(fleet.fired) == 1


@pytest.mark.parametrize(("life", "step"), [(4, 2.5), (18, 10), (0.5, 2.5)])
def test_a_jvm_with_no_dates_that_dies_young_alerts(life, step):
    def run(n):
        dying = loaded(300 + n)
        return Jvm(dying, 30 * n, 30 * n + life, OUT_OF_MEMORY, every=0.5, dated=False)

    fleet = Fleet(*map(run, range(1 if life > 1 else 3)))
    fleet.run(120, step)
    assert [name for name, _, _ in fleet.pages()] == ["JvmOutOfMemory"]


def test_a_peer_s_death_is_not_hidden_by_a_leak_s_alert_nor_quoted_in_it():
    slow = Jvm(leaking(3000), every=10, pod="a")
    fleet = Fleet(slow, Jvm(leaking(100), 1000, 1120, OUT_OF_MEMORY, every=2, pod="b"))
    fleet.run(1200)
    leak, death = fleet.fired.values()
    assert (leak.labels.jvm, death.labels.jvm, death.name) == ("a", "b", "JvmOutOfMemory")
    assert leak.evidence["memory-leak"]["seconds_to_exhaustion"] > 1500


@pytest.mark.parametrize(("ms", "expected"), [(300, []), (800, ["JvmDiedInTrouble"])])
def test_a_busy_job_that_ends_is_no_death_unless_it_was_all_but_stopped(ms, expected):
    assert [name for name, _, _ in pages(Jvm(loaded(ms), end=100))] == expected


def test_a_job_that_runs_every_three_minutes_is_no_loop_to_alert_on():
    done = ("[40.500s][info][gc,heap,exit] Heap",)
    fleet = Fleet(*(Jvm(calm, 180 * n, 180 * n + 40, done) for n in range(5)))
    (loop,) = (f for f in fleet.run(850).of(Finding) if f.code == "restart-loop")
    assert (fleet.pages(), loop.severity, loop.evidence["restarts"]) == ([], "info", 4)


def test_a_jvm_that_exits_on_an_exception_and_is_restarted_at_once_is_a_loop():
    thrown = ("[20.500s][info][gc,heap,exit] Heap",)
    runs = (Jvm(calm, 23 * n, 23 * n + 20, thrown) for n in range(14))
    assert pages(*runs, seconds=330) == [("JvmRestartLoop", "warning", "restart-loop")]


def test_a_job_whose_log_has_no_exit_and_that_is_late_at_times_is_no_loop():
    starts = (300 * n + late for n, late in enumerate([1, 2, 6, 2, 1, 2, 3, 1, 7, 2]))
    fleet = Fleet(*(Jvm(calm, start, start + 20, every=5) for start in starts))
    fleet.run(3000, step=10)
    assert fleet.pages() == []


def test_a_job_may_take_most_of_its_minute():
    done = ("[50.500s][info][gc,heap,exit] Heap",)
    assert pages(*(Jvm(calm, 60 * n, 60 * n + 50, done, 5) for n in range(7)), seconds=400) == []


def test_a_job_whose_first_starts_were_late_stops_alerting():
    starts = (180 * n + late for n, late in enumerate([1, 7, 13, 4] + [0] * 12))
    fleet = Fleet(*(Jvm(calm, start, start + 20, every=5) for start in starts))
    assert fleet.run(2700, step=10).firing() == []


def test_a_jvm_that_is_killed_each_minute_and_restarted_at_once_is_no_job():
    runs = (Jvm(calm, 60 * n, 60 * n + 58, every=2) for n in range(7))
    assert pages(*runs, seconds=400) == [("JvmRestartLoop", "warning", "restart-loop")]


def test_a_loop_whose_back_off_has_grown_to_whole_minutes_is_no_job():
    starts = accumulate((2 + min(10 * 2**n, 298) for n in range(12)), initial=0)
    thrown = ("[2.050s][info][gc,heap,exit] Heap",)
    fleet = Fleet(*(Jvm(calm, start, start + 2, thrown, pod="a") for start in starts))
    assert fleet.run(2400, step=10).firing() == [("JvmRestartLoop", "warning")]


def test_a_loop_that_has_been_mended_raises_no_further_alert():
    runs = [Jvm(leaking(10), 14 * n, 14 * n + 11, OUT_OF_MEMORY) for n in range(6)]
    fleet = Fleet(*runs, Jvm(calm, 90, every=10))
    fleet.run(1200, step=5)
    assert [name for name, _, _ in fleet.pages()] == ["JvmOutOfMemory"]


def test_a_jvm_that_idles_after_a_heap_dump_has_not_died():
    dump = full(100, 12_000, "Heap Dump Initiated GC")
    fleet = Fleet(Jvm(lambda uptime: dump if uptime == 900 else young(), end=905, every=20))
    assert fleet.run(2000, step=10).firing() == []
    assert "JvmDiedInTrouble" not in [name for name, _, _ in fleet.pages()]


def test_a_dead_jvm_s_alert_goes_on_saying_that_it_ran_out_of_memory():
    fleet = Fleet(Jvm(leaking(180), end=185, last_words=OUT_OF_MEMORY))
    assert fleet.run(900).samples("gcstream_alert_evidence", code="out-of-memory", figure="effect")


def test_a_host_s_alert_goes_to_each_owner():
    jvms = (Jvm(loaded(8000), every=10, app=app) for app in ("kafka-1", "spark"))
    alerts = Fleet(*jvms, policy=TEAMS).run(400).samples("gcstream_alert", scope="host")
    assert {alert.labels["app"] for alert in alerts} == {""}  # so a target's label can't fill it
    assert {alert.labels["owner"] for alert in alerts} == {"streaming", "data"}


def test_a_crash_loop_is_one_alert():
    runs = (Jvm(leaking(100), 110 * n, 110 * n + 103, OUT_OF_MEMORY, pod="a") for n in range(9))
    fleet = Fleet(*runs)
    (loop,) = (f for f in fleet.run(990).of(Finding) if f.code == "restart-loop")
    assert loop.caused_by == "memory-leak"
    assert fleet.pages() == [("JvmOutOfMemory", "critical", "memory-leak")]


def test_a_crash_loop_alerts_on_while_the_back_off_slows_it():
    starts = accumulate((180 + min(10 * 2**n, 300) for n in range(8)), initial=0)
    fleet = Fleet(*(Jvm(calm, start, start + 180, every=10, pod="a") for start in starts))
    assert fleet.run(2900, step=10).firing() == [("JvmRestartLoop", "warning")]
    assert fleet.run(1800, step=10).firing() == []


def test_a_rolling_restart_of_a_jvm_that_ran_out_of_memory_clears_its_alert():
    old = Jvm(leaking(400), 0, 500, (*OUT_OF_MEMORY, EXIT), every=5, pod="old")
    fleet = Fleet(old, Jvm(calm, 455, every=10, pod="new", host="node-2"))
    assert fleet.run(600, step=5).firing() == [("JvmHeapExhaustionAhead", "critical")]
    assert fleet.run(700, step=5).firing() == []


def test_a_pod_that_was_added_for_a_thrashing_one_does_not_hide_its_hang():
    sick = Jvm(lambda uptime: young(600 if uptime > 300 else 5), 0, 420, (HANG,), pod="sick")
    fleet = Fleet(sick, Jvm(calm, 330, every=10, pod="added", host="node-2"))
    assert ("JvmHungInGc", "critical") in fleet.run(600, step=5).firing()


def of_fleet(*on_first_node, seconds):
    """The findings that compare JVMs, beside three calm ones of each of two apps."""
    peers = (
        Jvm(calm, app=app, pod=f"{app}-{n}", host=f"node-{n}", every=5, end=seconds)
        for app in ("shop", "cart")
        for n in (2, 3, 4)
    )
    found = Fleet(*peers, *on_first_node).run(seconds, step=5).of(Finding)
    return {finding.code for finding in found} & {"bad-host", "outlier-jvm"}


def two_apps(collect, start=0):
    return [Jvm(collect, start, 500, every=5, app=app, pod=app) for app in ("shop", "cart")]


def test_the_warm_up_of_pods_on_a_new_node_makes_no_bad_host():
    starting = two_apps(lambda uptime: young(200 if uptime < 40 else 10), start=320)
    assert of_fleet(*starting, seconds=480) == set()


def test_full_heaps_make_no_bad_host():
    assert of_fleet(*two_apps(loaded(400)), seconds=100) == {"bad-host"}
    assert of_fleet(*two_apps(lambda _: full(1000, 1500)), seconds=100) == {"outlier-jvm"}


def test_the_healthy_jvms_of_small_apps_speak_for_their_host():
    small = (
        Jvm(calm, end=100, every=5, app=f"app-{app}", pod=f"{app}-{n}", host=f"node-{n}")
        for app in range(3)
        for n in (1, 2)
    )
    assert of_fleet(*two_apps(loaded(400)), *small, seconds=100) == {"outlier-jvm"}
    local = (Jvm(loaded(400), end=100, every=5, app="local", pod=f"local-{n}") for n in range(3))
    assert of_fleet(*two_apps(loaded(400)), *local, seconds=100) == {"bad-host"}


def test_an_error_in_an_idle_jvm_alerts():
    idle = Jvm(lambda uptime: young() if uptime < 30 else None, end=1000, last_words=OUT_OF_MEMORY)
    assert pages(idle, seconds=1020) == [("JvmOutOfMemory", "critical", "out-of-memory")]


def test_a_death_is_not_hidden_by_an_alert_that_it_has_nothing_to_do_with():
    error = ("java.lang.OutOfMemoryError: unable to create native thread",)
    found = pages(Jvm(loaded(400), end=400, last_words=error), seconds=420)
    assert found == [LOAD, ("JvmOutOfMemory", "critical", "out-of-memory")]


@pytest.mark.parametrize(
    ("ms", "alert"), [(5, ("JvmHeapFull", "warning")), (500, ("GcLoadHigh", "critical"))]
)
def test_a_heap_that_is_too_small_alerts_by_its_harm(ms, alert):
    assert pages(Jvm(lambda uptime: full(980, ms))) == [(*alert, "heap-exhausted")]


@pytest.mark.parametrize("last_words", [(), (HANG,)], ids=["between pauses", "in a pause"])
@pytest.mark.parametrize("overlap", [-10, 30])
def test_a_rolling_deploy_raises_nothing(last_words, overlap):
    def starting(uptime):
        return young(300 if uptime < 20 else 5)

    old = (Jvm(calm, 0, 400 + 60 * n, last_words, pod=f"old-{n}") for n in range(4))
    new = (Jvm(starting, 400 + 60 * n - overlap, pod=f"new-{n}", host="node-2") for n in range(4))
    fleet = Fleet(*old, *new)
    assert (still_open(fleet.run(1300)), fleet.pages()) == (set(), [])


def test_a_hang_clears_when_its_replacement_logs_and_not_for_a_peer():
    hung, peer = Jvm(calm, end=100, last_words=(HANG,), pod="a"), Jvm(calm, start=2, pod="b")
    fleet = Fleet(hung, peer, Jvm(calm, start=900, end=1000, pod="c", host="node-2"))
    assert fleet.run(890).firing() == [("JvmHungInGc", "critical")]
    assert still_open(fleet.run(25)) == set()
    fleet.stages.restart()
    assert fleet.run(320).firing() == fleet.run(2300, step=5).firing() == []
    assert len(fleet.fired) == 1


def test_a_hang_stays_one_episode_and_one_alert_through_an_outage():
    fleet = Fleet(Jvm(calm, end=100, last_words=(HANG,)))
    fleet.run(300).outage(900).restart()
    assert all(fleet.run(5).firing() for _ in range(60))
    assert [finding.cleared for finding in fleet.stages.of(Finding)] == [False]


@pytest.mark.parametrize("paths", [("/gc.log", "/gc.log"), ("/gc-pid1.log", "/gc-pid2.log")])
@pytest.mark.parametrize("restart", [130, 220, 400])
def test_a_peer_that_restarts_does_not_replace_a_jvm_that_hangs(restart, paths):
    fleet = Fleet(
        Jvm(calm, end=200, last_words=(HANG,), every=5, host="a"),
        Jvm(calm, start=2, end=restart - 5, every=5, host="b", path=paths[0]),
        Jvm(calm, start=restart, every=5, host="b", path=paths[1]),
    )
    fleet.run(2500, step=5).restart()
    assert fleet.run(500, step=5).firing() == [("JvmHungInGc", "critical")]


@pytest.mark.parametrize("place", [{"host": "b"}, {"path": "/gc-green.log"}])
def test_a_jvm_may_be_replaced_where_its_app_ran_a_while_ago(place):
    fleet = Fleet(
        Jvm(calm, end=300, every=5, **place),
        Jvm(calm, start=280, end=900, last_words=(HANG,), every=5),
        Jvm(calm, start=870, every=5, **place),
    )
    fleet.run(1500, step=5)
    assert fleet.pages() == []


@pytest.mark.parametrize("restart", [900, 2400])
def test_to_restart_one_of_two_jvms_that_hang_clears_only_its_own_alert(restart):
    hung = (Jvm(calm, end=200, last_words=(HANG,), every=5, host=host) for host in "ab")
    stages = Fleet(*hung, Jvm(calm, start=restart, every=5, host="b")).run(3000, step=5)
    (finding,) = stages.samples("gcstream_finding", code="hung-in-gc")
    assert finding.labels["host"] == "a"


def test_a_jvm_that_hangs_is_replaced_by_its_own_restart_into_another_log():
    earlier = Jvm(calm, end=100, last_words=(HANG,), host="a")
    hung = Jvm(calm, end=200, last_words=(HANG,), host="b", path="/gc-pid1.log")
    stages = Fleet(earlier, hung, Jvm(calm, start=220, host="b", path="/gc-pid2.log")).run(900)
    (finding,) = stages.samples("gcstream_finding", code="hung-in-gc")
    assert finding.labels["host"] == "a"


def test_one_new_pod_replaces_only_one_of_two():
    hung = (Jvm(calm, end=100 + n, last_words=(HANG,), pod=f"pod-{n}") for n in range(2))
    stages = Fleet(*hung, Jvm(calm, start=200, pod="new")).run(900)
    assert len(stages.samples("gcstream_finding", code="hung-in-gc")) == len(stages.firing()) == 1


def test_jvms_with_the_same_trouble_raise_one_alert_for_their_app():
    stages = Fleet(*(Jvm(loaded(400), pod=f"pod-{n}") for n in range(3))).run(300)
    (alert,) = stages.samples("gcstream_alert")
    labels = {"scope": "app", "app": "shop", "env": "team", "pod_namespace": "team"}
    assert alert.labels.items() >= labels.items()
    assert stages.metric("gcstream_alert_evidence", figure="cause") == 3


@pytest.mark.parametrize("ms", [150, 400])
def test_trouble_that_spreads_alerts_for_the_first_jvm_and_after_an_hour_for_the_app(ms):
    jvms = (Jvm(loaded(5 * ms), 600 * n, 4500, every=5, pod=f"pod-{n}") for n in range(3))
    fleet = Fleet(*jvms, policy="rules: [{thresholds: {long_pause_seconds: 9}}]")
    fleet.run(3500, step=5)
    assert [alert.scope for alert in fleet.fired.values()] == ["jvm"]
    fleet.run(700, step=5)
    assert [alert.scope for alert in fleet.fired.values()] == ["jvm", "app"]


def test_apps_in_trouble_on_one_host_alone_raise_one_alert_for_the_host():
    fleet = Fleet(*(Jvm(loaded(400), app=app) for app in "ab"), Jvm(calm, app="a", host="node-2"))
    fleet.run(400)
    assert [(alert.scope, alert.labels.host) for alert in fleet.fired.values()] == [
        ("host", "node-1")
    ]


def test_two_apps_that_leak_on_one_host_each_hear_of_it():
    jvms = (Jvm(leaking(2400), every=10, app=app) for app in "ab")
    assert [cause for *_, cause in pages(*jvms, seconds=1200)] == ["memory-leak"] * 2


def test_a_warning_gives_way_to_a_critical_alert_and_that_clears_in_time():
    fleet = Fleet(Jvm(lambda uptime: young(150 if uptime < 500 else 500 if uptime < 900 else 1)))
    assert fleet.run(480).firing() == [("GcLoadHigh", "warning")]
    assert all(fleet.run(10).firing() for _ in range(39))
    assert fleet.run(10).firing() == [("GcLoadHigh", "critical")]
    assert fleet.run(700).firing() == []
    assert len(fleet.fired) == 2


def test_a_busy_start_raises_nothing_even_if_the_jvm_then_idles():
    assert pages(Jvm(lambda uptime: young(600) if uptime < 40 else None), seconds=1200) == []


def test_an_alert_is_the_same_through_rebalances_and_outages():
    fleet = Fleet(Jvm(loaded(400)))
    before = fleet.run(300).samples("gcstream_alert")
    fleet.stages.restart()
    assert fleet.stages.samples("gcstream_alert") == before
    assert fleet.stages.outage(900).samples("gcstream_alert") == before
    assert (fleet.run(300).samples("gcstream_alert"), fleet.pages()) == (before, [LOAD])


def test_a_log_that_is_not_understood_warns():
    garbled = "Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) ???"
    assert pages(Jvm(lambda uptime: garbled)) == [("GcLogUnreadable", "warning", "unreadable-log")]


TEAMS = """
rules:
  - {match: {app: "kafka-*"}, owner: streaming, thresholds: {long_pause_seconds: 0.2}}
  - {match: {app: spark}, owner: data, thresholds: {long_pause_seconds: 5, load_percent: 40}}
"""


def test_each_team_has_its_own_thresholds_and_gets_its_own_alerts():
    def jvm(app, ms):
        return Jvm(loaded(ms), every=10, app=app, host=app)

    fleet = Fleet(jvm("kafka-1", 300), jvm("spark", 3000), jvm("shop", 300), policy=TEAMS)
    stages = fleet.run(600)
    assert {(f.app, f.code, f.owner) for f in stages.of(Finding)} == {
        ("kafka-1", "long-pause", "streaming")
    }
    (alert,) = stages.samples("gcstream_alert")
    assert (alert.labels["alert"], alert.labels["owner"]) == ("GcLongPauses", "streaming")


def test_a_muted_finding_is_recorded_and_marked_and_alerts_once_the_mute_is_over():
    mute = "rules: [{mute: [{code: high-gc-load, until: %s, reason: a batch job}]}]"
    fleet = Fleet(Jvm(loaded(400)), policy=mute % "2026-01-02")
    (finding,) = fleet.run(600).of(Finding)
    assert (finding.muted, finding.mute_reason, fleet.pages()) == (True, "a batch job", [])
    assert fleet.stages.metric("gcstream_finding", muted="true") == 1
    fleet.set_policy(mute % "2026-01-01")
    (finding,) = fleet.run(200).of(Finding)
    assert (finding.muted, finding.mute_reason, fleet.pages()) == (False, None, [LOAD])
    fleet.set_policy(mute % "2026-01-02")
    assert fleet.run(10).firing() == []


def test_a_muted_leak_s_death_still_alerts():
    mute = "rules: [{mute: [{code: memory-leak, until: 2027-01-01, reason: known}]}]"
    dying = Jvm(leaking(2400), end=2420, every=10, last_words=OUT_OF_MEMORY)
    found = pages(dying, seconds=2440, policy=mute)
    assert found == [("JvmOutOfMemory", "critical", "memory-leak")]


def test_a_mute_covers_the_milder_effects_of_its_code():
    mute = "rules: [{mute: [{code: explicit-gc, until: 2027-01-01, reason: a cleaner}]}]"
    cleaned = Jvm(
        lambda uptime: young() if uptime % 100 else full(100, 6000, "System.gc()"), every=10
    )
    fleet = Fleet(cleaned, policy=mute)
    assert {(f.code, f.muted) for f in fleet.run(600).of(Finding)} == {
        ("explicit-gc", True),
        ("long-pause", True),
    }
    assert (fleet.pages(), len(pages(cleaned))) == ([], 1)


def test_a_missed_objective_warns_until_it_is_met():
    policy = 'rules: [{require: ["pause_p99_seconds<0.05"]}]'
    fleet = Fleet(Jvm(lambda uptime: young(80 if uptime < 500 else 10)), policy=policy)
    (finding,) = fleet.run(480).of(Finding)
    assert "pause_p99_seconds was 0.08, against pause_p99_seconds<0.05" in finding.summary
    assert fleet.pages() == [("GcObjectiveMissed", "warning", "objective-missed")]
    assert (still_open(fleet.run(700)), fleet.stages.firing()) == (set(), [])
