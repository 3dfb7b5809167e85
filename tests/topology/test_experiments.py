from datetime import UTC, datetime

import pytest

from pipeline.kafka.reading import latest_experiments
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.experiment import Experiment
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels
from pipeline.topology.rollup import experiments
from tests.analysis.experiments.test_compare import DEATH, candidate, log, trials
from tests.support.logs import T0, collections, filebeat, full, young
from tests.support.stages import Stages


def test_one_group_is_no_experiment():
    stages = Stages().send(filebeat(log(1), host="a") + filebeat(log(2), host="b")).wait(20)
    assert stages.of(Experiment) == []


@pytest.mark.parametrize("restarting", [False, True])
def test_the_stream_judges_as_files_do(restarting):
    control, slow = log(1, n=300), log(2, ms=80)
    stages = Stages(restarting=restarting)
    for first in range(0, 310, 100):
        stages.send(filebeat(control, host="a")[first : first + 100])
        stages.send(filebeat(slow, host="b", variant="canary")[first : first + 100], batch=100)
        stages.wait(6)
    (experiment,) = stages.wait(15).of(Experiment)
    ours, theirs = experiment.groups[1], candidate(trials(control), trials(slow))
    assert (experiment.app, experiment.role, ours.variant) == ("shop", "api", "canary")
    assert (ours.verdict, ours.pause_count) == ("worse", theirs.pause_count)
    assert ours.gc_tot_load.high == pytest.approx(theirs.gc_tot_load.high)
    assert [(s.host, s.is_default) for s in experiment.subjects] == [("a", True), ("b", False)]


def test_the_shipper_can_give_the_flags_and_mark_the_control():
    flags = "-Xmn64m -Dpassword=hunter2 -XX:OnError=hunter2"
    stages = Stages().send(filebeat(log(1, n=300), host="a", jvm_flags="-Xmn200m"))
    stages.send(filebeat(log(2), host="b", jvm_flags=flags, is_default=True)).wait(15)
    (experiment,) = stages.of(Experiment)
    assert experiment.subjects[0].host == "b"
    assert {d.candidate for d in experiment.groups[1].differences} == {"200m"}
    assert len({jvm.group for jvm in stages.jvms()}) == 2
    assert "hunter2" not in repr(stages.records)


@pytest.mark.parametrize(
    ("control", "canary"),
    [({}, {"jvm_flags": "-XX:MaxGCPauseMillis=500"}), ({"is_default": True}, {})],
)
def test_what_the_shipper_tells_of_one_side_keeps_the_control_out_of_the_canary(control, canary):
    headless = [line for line in log(1, n=300) if "GC(" in line]
    stages = Stages().send(filebeat(headless, host="a", **control))
    (experiment,) = stages.send(filebeat(log(2, ms=80), host="b", **canary)).wait(15).of(Experiment)
    assert [(s.host, s.verdict) for s in experiment.subjects] == [("a", None), ("b", "worse")]


def test_a_period_leaves_out_a_canary_that_stopped_before_it():
    stages = Stages().send(filebeat(log(1, n=900), host="a"))
    stages.send(filebeat(log(2), host="b", variant="early"))
    stages.send(filebeat(log(3, n=600), host="c", variant="late")).wait(15)

    def variants_from(seconds):
        selection = Selection(Labels(), datetime.fromtimestamp(T0 + seconds, UTC))
        found = latest_experiments(stages.of(Experiment), selection)
        return [{group.variant for group in experiment.groups} for experiment in found]

    assert variants_from(100) == [{None, "early", "late"}]
    assert variants_from(400) == [{None, "late"}]
    assert variants_from(800) == []


def test_each_period_is_a_record_and_then_leaves_the_table():
    stages = Stages(T0 + 300, period_seconds=100)
    stages.send(filebeat(log(1, n=299), host="a") + filebeat(log(2, n=299), host="b", variant="v"))
    history = stages.wait(20).of(Experiment)
    assert sorted(e.start.timestamp() - T0 for e in history) == [1, 100, 200]
    assert sum(e.subjects[0].pause_total_seconds for e in history) == pytest.approx(
        sum(p.duration_seconds for p in stages.pauses() if p.host == "a")
    )
    assert not stages.wait(4000).stored["windows"]


def test_a_large_group_is_sampled_and_a_full_table_sends_what_it_drops(monkeypatch):
    monkeypatch.setattr(experiments, "MAX_ALIKE", 3)
    monkeypatch.setattr(experiments, "MAX_TRIALS", 5)
    stages = Stages()
    for app in "xy":
        for host in "abcdef":
            variant = "canary" if host == "f" else ""
            stages.send(filebeat(log(1, n=10), host=host, app=app, variant=variant))
    found = stages.wait(20).of(Experiment)
    assert [[group.subject_count for group in e.groups] for e in found] == [[3, 1], [3, 1]]
    assert stages.counts["evictions", "experiments"] == 1


def test_invented_apps_push_out_no_experiment(monkeypatch):
    monkeypatch.setattr(experiments, "MAX_TRIALS", 5)
    stages = Stages()
    for host in "ab":
        stages.send(filebeat(log(1, n=10), host=host, variant=host))
    for app in "mnopqrst":
        stages.wait(6).send(filebeat(log(1, n=10), app=app))
    stages.send(filebeat(log(1, n=10), host="c", variant="c"))
    (found,) = stages.wait(20).of(Experiment)
    assert len(found.groups) == 3
    assert stages.counts["evictions", "experiments"]


def test_hosts_that_differ_in_other_flags_leave_room_for_a_canary_and_the_control(monkeypatch):
    monkeypatch.setattr(experiments, "MAX_ALIKE", 2)
    monkeypatch.setattr(experiments, "MAX_RUNS", 4)
    stages, lines = Stages(), log(1, n=10)
    for n in range(4):
        stages.send(filebeat(lines, host=f"h{n}", jvm_flags=f"-Xmn64m -XX:CICompilerCount={n}"))
    stages.wait(6).send(filebeat(log(1, n=20), host="canary", jvm_flags="-Xmn32m"))
    stages.send(filebeat(lines, host="control", jvm_flags="-Xmn64m", is_default=True))
    (experiment,) = stages.wait(20).of(Experiment)
    assert [group.subject_count for group in experiment.groups] == [3, 1]


@pytest.mark.parametrize(("limit_bytes", "differences"), [(25_000, 201), (8000, 1)])
def test_flags_give_way_in_a_record_that_is_too_long(limit_bytes, differences, monkeypatch):
    monkeypatch.setattr(experiments, "MAX_ENTRY_BYTES", limit_bytes)
    stages = Stages()
    for host in "ab":
        flags = " ".join(f"-XX:+GC{host * 30}{n}" for n in range(100))
        stages.send(filebeat(log(1, n=10), host=host, variant=host, jvm_flags=flags))
    (experiment,) = stages.wait(20).of(Experiment)
    assert [subject.command_line for subject in experiment.subjects] == [None, None]
    assert len(experiment.groups[1].differences) == differences


def test_a_bug_in_an_evaluation_is_logged_and_no_crash(monkeypatch, caplog):
    monkeypatch.setattr(experiments, "evaluate", lambda *_: 1 / 0)
    stages = Stages().send(filebeat(log(1, n=10)) + filebeat(log(2, n=10), host="b", variant="v"))
    assert stages.wait(20).of(Experiment) == []
    assert "ZeroDivisionError" in caplog.text


def test_hours_of_a_stream_lose_only_the_first_minute():
    stages = Stages(T0 + 20_000, restarting=True)
    logs = [filebeat(log(1, every=10, n=2000), host=host, variant=host) for host in "ab"]
    for first in range(0, 2004, 501):
        stages.send([value for values in logs for value in values[first : first + 501]]).wait(6)
    (experiment,) = stages.wait(80).of(Experiment)
    assert [group.pause_count for group in experiment.groups] == [1995, 1995]


@pytest.mark.parametrize("later", [0, 120], ids=["at once", "after its last trial"])
def test_a_canary_that_ran_out_of_memory_is_worse(later):
    canary = filebeat([*log(2, heap="512M"), DEATH], host="b")
    stages = Stages().send(filebeat(log(1, n=300), host="a") + canary[:-1]).wait(later)
    ours = stages.send(canary[-1:]).wait(80).of(Experiment)[-1].groups[1]
    assert (ours.verdict, ours.losses) == ("worse", ["out-of-memory errors"])


@pytest.mark.parametrize(("later_pauses", "verdict"), [(0, "worse"), (200, "better")])
def test_a_canary_that_fell_silent_with_a_full_heap_may_live_on(later_pauses, verdict):
    texts = [young(5)] * 200 + [full(1000, 30)] * 3 + [young(5)] * later_pauses
    control = collections([young(40)] * 400, start=T0 - 500, after=500)
    canary = filebeat(collections(texts), host="b", variant="canary")
    stages = Stages(T0).send(filebeat(control, host="a", is_default=True) + canary[:4])
    for value in canary[4:207]:
        stages.wait(1).send([value])
    stages.wait(40)
    assert "out-of-memory" in [finding.code for finding in stages.of(Finding)]
    assert stages.send(canary[207:]).wait(80).of(Experiment)[-1].groups[1].verdict == verdict
