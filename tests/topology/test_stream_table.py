"""A stream that has gone, or that a full table has no room for, shrinks to what it has counted."""

import pytest

from pipeline.model.finding import Finding
from pipeline.topology.parse import stage as parse
from pipeline.topology.parse import stream_table
from tests.support.logs import (
    T0,
    collections,
    decorators,
    filebeat,
    full,
    header,
    line,
    pauses,
    young,
)
from tests.support.stages import Stages

DAY = 86_400
EXIT = "[info][gc,heap,exit] Heap"
PAUSE_BEGINS = f"{decorators(100, T0)}[info][gc,start] GC(20) Pause Full (G1 Compaction Pause)"


def in_use(stages):
    return {stream.labels.host for stream in stages.parse.store.entries.values()}


def invent(stages, n):
    for number in range(n):
        stages.send(filebeat(pauses(3), host=f"bad-{number}", app="bad"))
    return stages


def live_for_a_minute(stages, host):
    values = filebeat(header(stages.now) + pauses(60, start=stages.now), host=host)
    for first in range(0, 62, 5):
        stages.wait(5).send(values[first : first + 5])
    return stages


def test_a_jvm_that_has_gone_shrinks_within_the_hour():
    stages = Stages(T0 + 3000).send(filebeat(collections([young()] * 3000))).settle()
    (before,) = map(len, stages.stored["feeds"].values())
    (after,) = map(len, stages.wait(3600).stored["feeds"].values())
    assert in_use(stages) == set()
    assert after < 3200 < before


@pytest.mark.parametrize("restarting", [False, True])
@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_what_was_counted_is_remembered_for_30_days(start, restarting):
    log = header(start) + pauses(3000, start=start)
    stages = Stages(restarting=restarting).send(filebeat(log[:2000])).wait(30 * DAY)
    stages.send(filebeat(log, fingerprint=False)).settle()
    assert (stages.total().pause_count, len(stages.jvms())) == (3000, 1)
    assert stages.total().observed_seconds == pytest.approx(2999.01)
    assert not stages.wait(32 * DAY).stored["feeds"]


def test_a_retired_jvm_that_logs_again_opens_episodes_of_its_own():
    values = filebeat(collections([full(ms=3000), full(ms=4000)], every=20_000))
    stages = Stages(T0 + 20_000).send(values[:-1]).wait(19_990)
    assert in_use(stages) == set()
    found = stages.wait(10).send(values[-1:]).settle().of(Finding)
    assert [f.cleared for f in found if f.code == "long-pause"] == [True, False]


def test_a_full_table_retires_the_dead_before_a_new_jvm_or_a_live_one(monkeypatch):
    monkeypatch.setattr(parse, "MAX_STREAMS", 3)
    stages = live_for_a_minute(live_for_a_minute(Stages(T0), "live"), "exited")
    stages.send(filebeat([EXIT], path="/logs/gc.log.1", host="exited")).wait(3)
    stages.send(filebeat(pauses(9), host="old")).wait(3)
    stages.send(filebeat(header(stages.now) + pauses(1, start=stages.now), host="new"))
    assert in_use(stages) == {"live", "new"}


def test_of_silent_jvms_the_latest_and_the_long_lived_keep_their_rules(monkeypatch):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 2)
    stages = Stages(T0 + 3600).send(filebeat(header() + pauses(360, every=10), host="old"))
    for host in "abcd":
        live_for_a_minute(stages, host)
    assert in_use(stages) == {"old", *"abcd"}
    assert in_use(live_for_a_minute(stages.wait(300), "live")) == {"old", "c", "d", "live"}
    assert stages.counts["evictions", "feeds"] == 2


def test_names_that_were_heard_once_leave_the_table_within_seconds(monkeypatch):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 2)
    stages = invent(live_for_a_minute(Stages(T0), "live"), 30).wait(15)
    assert len(in_use(stages) - {"live"}) == len(in_use(stages)) - 1 == 2


def test_many_new_jvms_that_seldom_collect_all_come_to_stay(monkeypatch):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 2)
    logs = [filebeat(header() + pauses(4, every=60), host=host) for host in "abcde"]
    stages = Stages(T0 + 60).send(value for log in logs for value in log[:-3]).wait(60)
    assert len(in_use(stages)) == 2
    for n in range(-3, 0):
        stages.send(log[n] for log in logs).wait(60)
        assert in_use(stages) == set("abcde")
    assert stages.total("app").pause_count == 20
    assert stages.total("app").observed_seconds == pytest.approx(5 * 180.01)


@pytest.mark.parametrize("restarting", [False, True])
@pytest.mark.parametrize("is_live", [True, False], ids=["live", "an old log"])
def test_a_retired_jvm_that_hangs_in_its_next_pause_alerts(monkeypatch, is_live, restarting):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 1)
    log = collections([young()] * 20)
    log += PAUSE_BEGINS, line(20, 220, full(ms=120_000)), line(21, 620, young())
    *values, beginning, end, later = filebeat(log)
    stages = Stages(T0 + 20 if is_live else T0 + DAY, restarting=restarting).send(values)
    invent(stages.wait(2), 1).wait(78)
    assert "node-1" not in in_use(stages)
    stages.send([beginning]).restarting = False  # the fleet's rules need some seconds in a row
    assert stages.wait(120).firing() == [("JvmHungInGc", "critical")] * is_live
    assert stages.send([end]).wait(280).firing() == [("JvmHungInGc", "critical")] * is_live
    assert stages.wait(120).send([later]).wait(900).firing() == []
    assert [pause.host for pause in stages.pauses()].count("node-1") == 22


@pytest.mark.parametrize("fingerprint", [True, False])
@pytest.mark.parametrize("idle_seconds", [78, 3600])
def test_a_retired_jvm_alerts_if_its_hang_opens_a_new_file(monkeypatch, idle_seconds, fingerprint):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 1)
    stages = Stages(T0 + 20).send(filebeat(collections([young()] * 20), fingerprint=fingerprint))
    invent(stages.wait(2), 1).wait(idle_seconds)
    assert "node-1" not in in_use(stages)
    begins = PAUSE_BEGINS.replace(decorators(100, T0), decorators(stages.now - T0, T0))
    stages.send(filebeat([begins], fingerprint=fingerprint)).wait(2).restart()
    assert stages.wait(120).firing() == [("JvmHungInGc", "critical")]


def test_a_full_table_keeps_a_jvm_that_hangs_after_the_first_pause_that_is_read(monkeypatch):
    monkeypatch.setattr(parse, "MAX_STREAMS", 10)
    stages = invent(Stages(T0 + 70), 9).wait(30)
    stages.send(filebeat([line(19, 99, young()), PAUSE_BEGINS])).wait(2)
    stages.send(filebeat(header(stages.now), host="new", app="other"))
    assert stages.counts["evictions", "feeds"]
    assert stages.wait(120).firing() == [("JvmHungInGc", "critical")]


def test_a_retired_jvm_that_hangs_is_not_taken_for_a_new_one(monkeypatch):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 1)
    *values, beginning = filebeat([*collections([young()] * 20), PAUSE_BEGINS])
    invent(stages := Stages(T0 + 20).send(values).wait(2), 1).wait(78).send([beginning]).wait(10)
    (run,) = (run for run in stages.roll_up.peers.runs() if run.labels.host == "node-1")
    assert run.start == pytest.approx(T0, abs=1)


@pytest.mark.parametrize(("first", "gc_id"), [(0, 0), (0, 9), (0, 19), (8, 9)])
def test_a_copy_that_ends_in_a_pause_does_not_revive_a_jvm_that_has_gone(first, gc_id):
    begins = f"{decorators(gc_id + 0.99, T0)}[info][gc,start] GC({gc_id}) Pause Young (Normal)"
    log = collections([young()] * 20)
    log.insert(gc_id + 4, begins)
    stages = Stages(T0 + 20).send(filebeat(log)).wait(3600)
    assert in_use(stages) == set()
    stages.send(filebeat(log[first : gc_id + 5], path="/logs/gc.log.0")).wait(120)
    assert (stages.firing(), stages.roll_up.peers.runs()) == ([], [])


@pytest.mark.parametrize("idle_seconds", [10, 3600], ids=["in use", "retired"])
@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize(("uptime", "is_hung"), [(9.99, False), (61, True)])
def test_a_file_with_only_a_pause_s_beginning_is_a_hang_unless_it_is_old(
    idle_seconds, start, uptime, is_hung
):
    values, stages = filebeat(collections([young()] * 60, start=start)), Stages(T0)
    for first in range(0, len(values), 4):
        stages.send(values[first : first + 4]).wait(4)
    begins = f"{decorators(uptime, start)}[info][gc,start] GC({int(uptime)}) Pause Young (Normal)"
    stages.wait(idle_seconds).send(filebeat([begins], path="/logs/gc.log.0")).wait(4).restart()
    assert stages.wait(120).firing() == [("JvmHungInGc", "critical")] * is_hung


@pytest.mark.parametrize(("uptime", "is_hung"), [(9.9, False), (61, True)])
def test_so_is_one_of_jdk_8(uptime, is_hung):
    begins = "{:.3f}: [GC (Allocation Failure) ".format
    values = filebeat([f"{begins(n)} 300K->100K(900K), 0.01 secs]" for n in range(1, 61)])
    stages = Stages(T0)
    for first in range(0, len(values), 4):
        stages.wait(4).send(values[first : first + 4])
    stages.wait(10).send(filebeat([begins(uptime)], path="/logs/gc.log.0")).wait(120)
    assert stages.firing() == [("JvmHungInGc", "critical")] * is_hung


@pytest.mark.parametrize(
    ("start", "stamp", "is_new_file"),
    [
        (T0, decorators(70, T0 - 30), False),
        (T0, decorators(70, T0 - 30), True),
        (T0, decorators(1, T0 + 69), True),
        (None, decorators(1, None), False),
    ],
    ids=["clock set back", "and rotated", "restarted", "restarted with no dates"],
)
def test_a_pause_is_not_old_because_one_clock_went_back(start, stamp, is_new_file):
    begins = f"{stamp}[info][gc,start] GC(60) Pause Young (Normal)"
    *values, last = filebeat([*collections([young()] * 60, start=start), begins])
    stages = Stages(T0)
    for first in range(0, len(values), 4):
        stages.send(values[first : first + 4]).wait(4)
    stages.wait(6).send(filebeat([begins]) if is_new_file else [last])
    assert stages.wait(120).firing() == [("JvmHungInGc", "critical")]


@pytest.mark.parametrize("other_pods", [0, 3])
@pytest.mark.parametrize(("back_off", "is_loop"), [(300, True), (450, False)])
def test_a_loop_at_kubernetes_longest_back_off_alerts_among_pods_that_come_and_go(
    monkeypatch, other_pods, back_off, is_loop
):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 2)
    stages, firing = Stages(T0), []
    for restart in range(7):
        start = stages.now
        stages.wait(3).send(filebeat(header(start) + pauses(3, start=start))).wait(20)
        for pod in range(other_pods):
            log = pauses(3, start=stages.now - 3)
            stages.send(filebeat(log, host=f"{restart}-{pod}", app="ci"))
        firing += (stages.wait(back_off // 3).firing() for _ in range(3))
    assert firing[-6:] == [[("JvmRestartLoop", "warning")] * is_loop] * 6


def test_invented_names_retire_no_live_jvm_and_end_no_alert(monkeypatch):
    monkeypatch.setattr(parse, "MAX_STREAMS", 10)
    stages = Stages(T0 + 41).send(filebeat(collections([full(ms=12_000)], after=39))).wait(2)
    invent(live_for_a_minute(stages, "live"), 30)
    assert stages.settle().counts["evictions", "feeds"] >= 20
    assert {"node-1", "live"} < in_use(stages)
    assert "long-pause" in [episode.code for _, episode in stages.parse.episodes()]


def test_retired_streams_are_forgotten_oldest_first_when_they_outgrow_their_room(monkeypatch):
    monkeypatch.setattr(parse, "MAX_STREAMS", 2)
    monkeypatch.setattr(stream_table, "MAX_RETIRED_BYTES", 10_000)
    stages = invent(Stages(restarting=True), 40)
    assert sum(map(len, stages.stored["feeds"].values())) < 14_000
    assert stages.counts["evictions", "retired"] == 40 - len(stages.stored["feeds"])
    stages.send(filebeat(pauses(3), host="bad-35", app="bad")).settle()
    assert len(stages.pauses()) == 40 * 3


def test_a_crash_loop_is_remembered_past_the_runs_that_are_diagnosed():
    runs = (header(None) + pauses(3, ms=1 + n, start=None) for n in range(50))
    log = [line for run in runs for line in run]
    stages = Stages().send(filebeat(log), batch=7).settle()
    stages.send(filebeat(log, fingerprint=False), batch=7).settle()
    assert (stages.total().pause_count, len(stages.jvms())) == (150, 50)
    (stream,) = stages.parse.store.entries.values()
    assert sum(run.rules is not None for run in stream.runs.runs) == 8


def test_streams_of_one_line_go_even_while_the_pipeline_lags(monkeypatch):
    monkeypatch.setattr(parse, "MAX_DEAD_STREAMS", 2)
    stages = Stages().send(filebeat(header() + pauses(3), host="real"))
    for number in range(9):
        stages.wait(1).send(filebeat(pauses(1), host=f"bad-{number}"))
    assert in_use(stages.wait(2).lag(20)) == {"real", "bad-7", "bad-8"}
    assert stages.settle().total("app").pause_count == 3 + 9


def test_timers_that_fall_due_together_are_spread_over_ticks(monkeypatch):
    monkeypatch.setattr(parse, "TIMERS_PER_TICK", 2)
    stages = Stages()
    stages.send(value for host in "abcde" for value in filebeat(pauses(2)[1:], host=host)).lag(20)
    assert [len(stages.wait(1).pauses()) for _ in range(4)] == [2, 4, 5, 5]


def test_streams_whose_timers_are_not_due_do_not_hold_up_one_whose_timer_is(monkeypatch):
    monkeypatch.setattr(parse, "TIMERS_PER_TICK", 2)
    stages = Stages()
    for host in "abcd":
        *values, _lost, last = filebeat(header() + pauses(2), host=host)
        stages.send([*values, last])
    stages.send(filebeat(pauses(2)[1:], host="headless")).wait(5)
    assert [pause.host for pause in stages.pauses()] == ["headless"]
    assert len(stages.settle().pauses()) == 5


@pytest.mark.parametrize("is_rotated", [False, True], ids=["behind a gap", "in the next file"])
def test_a_pause_is_no_hang_while_its_end_may_be_among_lines_that_wait(monkeypatch, is_rotated):
    monkeypatch.setattr(parse, "TIMERS_PER_TICK", 0)
    begins = PAUSE_BEGINS.replace(decorators(100, T0), decorators(21, T0))
    log = [*collections([young()] * 20), begins, line(20, 22, full(ms=1000)), line(21, 23, young())]
    *values, _lost, end = filebeat(log)
    stages = Stages(T0 + 23).send(values)
    stages.send(filebeat(log[-2:], path="/logs/gc.log.1") if is_rotated else [end])
    assert stages.wait(120).firing() == []
    assert "hung-in-gc" not in [finding.code for finding in stages.of(Finding)]
