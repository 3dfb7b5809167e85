"""An alert keeps firing when its JVM stops logging, because the JVM may be dead."""

import pytest

from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.policy import Policy
from pipeline.model.finding import Finding
from tests.support.logs import T0, collections, filebeat, full, line, young
from tests.support.stages import Stages

HOLD = int(Thresholds().trouble_seconds)
END = T0 + 12_000
IDLE = collections([young(before=600, after=400)] * 20, every=600)
STRICKEN = collections([young()] * 19 + [full(ms=12_000)], every=600)
THRASHING = collections([young(400)] * 200)
LAST_WORD, START = "gcstream_last_word_timestamp_seconds", "gcstream_run_start_timestamp_seconds"


def live(log, **options):
    return Stages(END + 1, **options).send(filebeat(log)).wait(2)


def critical(stages):
    return {s.labels["code"] for s in stages.samples("gcstream_finding", severity="critical")}


def history(stages, seconds, step=200):
    """What is critical as time passes, without repeats."""
    seen = [critical(stages)]
    for _ in range(seconds // step):
        if (codes := critical(stages.wait(step))) != seen[-1]:
            seen.append(codes)
    return seen


def test_a_jvm_that_collects_rarely_and_dies_after_a_pause_is_critical_for_hours():
    stages = live(STRICKEN)
    seen = history(stages, HOLD - 200)
    assert (seen[0], seen[-1]) == ({"long-pause"}, {"silent-jvm"})
    assert all(seen)
    assert history(stages.wait(400), 4000) == [set()]
    assert all(finding.cleared and finding.log_ended for finding in stages.of(Finding))


def test_a_hang_is_critical_for_the_stated_time_and_does_not_return():
    log = [*IDLE, line(20, 12_000.5, "Pause Full (Allocation Failure)")]
    assert history(live(log).wait(40), HOLD - 200) == [{"hung-in-gc"}]
    brief = live(log, policy=Policy(Thresholds(trouble_seconds=900))).wait(40)
    assert history(brief, 1000) == [{"hung-in-gc"}, set()]
    assert [finding.cleared for finding in brief.wait(1000).of(Finding)] == [True]


@pytest.mark.parametrize("seconds", [600, 7200])
def test_a_later_collection_ends_it(seconds):
    records = filebeat([*STRICKEN, line(20, 12_000 + seconds, young())])
    stages = Stages(END + 1).send(records[:-1]).wait(seconds)
    assert critical(stages)
    assert history(stages.send(records[-1:]).wait(6), 1000) == [set()]
    assert not any(f.log_ended for f in stages.of(Finding) if f.code == "silent-jvm")


def test_a_finding_that_its_log_outlasts_has_cleared_and_one_at_its_end_has_not():
    texts = [young(6000), *[young()] * 40, young(6000)]
    stages = Stages(T0 + 86_400).send(filebeat(collections(texts, every=10))).wait(1000)
    found = sorted((f for f in stages.of(Finding) if f.code == "long-pause"), key=lambda f: f.start)
    assert [(f.cleared, f.log_ended) for f in found] == [(True, False), (True, True)]


def test_other_lines_are_a_sign_of_life_too():
    records = filebeat([*STRICKEN, *["INFO Served a request"] * 8])
    stages = Stages(END + 1).send(records[:-8])
    for record in records[-8:]:
        stages.wait(50).send([record])
    assert history(stages.wait(6), 4000) == [set()]


@pytest.mark.parametrize("again", [3, len(STRICKEN)])
@pytest.mark.parametrize("offset", [b'"offset"', b'"unsaid"'], ids=["offsets", "none"])
def test_lines_that_are_sent_again_are_none(offset, again):
    records = [record.replace(b'"offset"', offset) for record in filebeat(STRICKEN)]
    stages = Stages(END + 1).send(records).wait(7200)
    assert history(stages.send(records[-again:]), 1000, step=20) == [{"silent-jvm"}]


@pytest.mark.parametrize("log", [IDLE, STRICKEN], ids=["healthy", "stricken"])
def test_a_clean_exit_is_no_death(log):
    stages = live([*log, "[12000.500s][info][gc,heap,exit] Heap"]).wait(320)
    assert history(stages, HOLD, step=1000) == [set()]


def test_a_healthy_jvm_that_falls_quiet_is_never_critical():
    assert history(live(IDLE), HOLD + 1000, step=500) == [set()]


def test_an_outage_neither_ends_trouble_nor_calls_it_a_death():
    stages = live(STRICKEN).outage(5000)
    assert history(stages, 100, step=20) == [{"long-pause"}]
    assert critical(stages.wait(100)) == {"silent-jvm"}


def test_last_words_that_an_outage_held_back_clear_no_page():
    records = filebeat(THRASHING)
    stages = Stages(T0 + 101).send(records[:104]).wait(2)
    stages.outage(1000)
    seen = history(stages.send(records[104:]), 4000, step=40)
    assert (seen[0], seen[-1]) == ({"high-gc-load"}, {"silent-jvm"})
    assert all(seen)


def test_a_successor_ends_it_and_a_peer_does_not():
    stages = live(STRICKEN).wait(2000)
    for name, start in ("peer", T0), ("successor", END + 1900):
        log = collections([young()], after=stages.now - start - 2, start=start)
        stages.send(filebeat(log, f"/logs/{name}.log", jvm=name)).wait(6)
        assert bool(critical(stages.wait(12))) == (name == "peer")
    assert stages.metric(LAST_WORD, code="silent-jvm", jvm="gc.log") == pytest.approx(END, abs=1)
    assert stages.metric(START, jvm="successor") == pytest.approx(END + 1900, abs=1)
    assert stages.metric(START, jvm="peer") == pytest.approx(T0, abs=1)
    assert [s.labels["jvm"] for s in stages.samples(START, max_series=1)] == ["successor"]
    stages.wait(HOLD)
    assert stages.samples(START) == stages.samples(LAST_WORD) == []


def test_a_hung_jvm_s_last_word_is_the_beginning_of_its_pause():
    records = filebeat([*IDLE, line(20, 12_500, "Pause Full (Allocation Failure)")])
    stages = Stages(END + 1).send(records[:-1]).wait(500).send(records[-1:]).wait(40)
    assert stages.metric(LAST_WORD, code="hung-in-gc") == pytest.approx(END + 500, abs=5)
