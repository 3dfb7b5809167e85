"""Repeats, reordering and rotation."""

import random

import pytest

from tests.support.corpus import analyzed, assert_same_statistics, corpus
from tests.support.logs import T0, filebeat, header, pauses
from tests.support.needs import shared
from tests.support.stages import Stages

CASES = corpus()
SPANNING = "jdk8-cms-premature-tenuring-heapatgc"


def sample(name):
    return shared(f"samples/shippers/{name}.ndjson").read_bytes().splitlines()


def shipped(name, **options):
    return [filebeat(p.read_text().splitlines(), str(p), **options) for p in CASES[name]["paths"]]


@pytest.mark.parametrize("batch", [1, 7, None])
@pytest.mark.parametrize("name", ["filebeat9-ordered", "filebeat9-disordered"])
def test_filebeat_s_samples_give_the_true_log(name, batch):
    stages = Stages(2e9, restarting=True).send(sample(name), batch=batch).settle()
    expected = analyzed([shared("samples/shippers/unified-true-order.log")])
    assert_same_statistics(stages.total(), expected["summary"])
    assert stages.counts["repeated_lines", ""] == (9 if "dis" in name else 0)
    assert stages.counts["lines", ""] == expected["lines"]["total"]


@pytest.mark.parametrize("name", ["filebeat8-jdk8-rotation", "filebeat9-kubernetes"])
def test_other_samples_are_one_run_with_every_pause(name):
    values = sample(name)
    stages = Stages(2e9).send(values).settle()
    assert len(stages.pauses()) == sum(
        b" secs] [Times" in v or (b'ms"' in v and b" Pause " in v) for v in values
    )
    assert (len(stages.jvms()), stages.counts["gaps", ""]) == (1, 0)


@pytest.mark.parametrize("name", [SPANNING, "jdk8-cms-leak-rotated", "jdk21-g1-premature-rotated"])
def test_any_order_and_any_repeats_within_the_buffer_change_nothing(name):
    values = [value for file in shipped(name) for value in file]
    rng = random.Random(name)
    values += rng.sample(values, 50)
    rng.shuffle(values)
    stages = Stages(2e9).send(values, batch=100).settle()
    assert_same_statistics(stages.total(), analyzed(CASES[name]["paths"])["summary"])
    assert (stages.counts["repeated_lines", ""], len(stages.jvms())) == (50, 1)


@pytest.mark.parametrize("fingerprint", [True, False])
def test_a_file_shipped_twice_counts_once(fingerprint):
    (values,) = shipped(SPANNING, fingerprint=fingerprint)
    stages = Stages(2e9).send(values).settle().wait(3600).send(values, batch=10).settle()
    assert len(stages.pauses()) == CASES[SPANNING]["pause_count"]
    assert stages.counts["repeated_lines", ""] == len(values)


def test_a_line_that_comes_after_its_gap_timed_out_is_still_used_once():
    values = filebeat(header() + pauses(10))
    stages = Stages().send(values[:5] + values[6:]).settle()
    assert (len(stages.pauses()), stages.counts["gaps", ""]) == (9, 1)
    stages.send([values[5], values[5]]).settle()
    assert (stages.total().pause_count, stages.counts["late_lines", ""]) == (10, 1)


def test_no_gap_times_out_while_the_pipeline_is_behind():
    (values,) = shipped(SPANNING)
    stages = Stages(2e9).send(values[:100]).settle().send(values[110:])
    stages.steady_since = None
    stages.wait(600)
    stages.steady_since = stages.now
    stages.wait(5).send(values[100:110]).settle()
    assert (len(stages.pauses()), stages.counts["gaps", ""]) == (CASES[SPANNING]["pause_count"], 0)


def test_bare_lines_are_read_as_they_come():
    (path,) = CASES[SPANNING]["paths"]
    stages = Stages(2e9).send(path.read_text().splitlines(), key=b"orders", batch=50).settle()
    assert_same_statistics(stages.total(), analyzed([path])["summary"])
    assert stages.total().jvm == "orders"


@pytest.mark.parametrize("fingerprint", [True, False])
@pytest.mark.parametrize("first_run_is_read", [True, False])
def test_a_restarted_jvm_that_writes_the_same_file_is_no_repeat(fingerprint, first_run_is_read):
    alike = ["[info][gc] Using G1", *(f"[info][gc,init] {'x' * 200}" for _ in range(6))]
    stages = Stages().send(filebeat(alike + pauses(9), fingerprint=fingerprint))
    if first_run_is_read:
        stages.settle()
    stages.send(
        filebeat(alike + pauses(5, start=T0 + 100), fingerprint=fingerprint), batch=2
    ).settle()
    assert stages.total().pause_count == 14
    assert [jvm.collector for jvm in stages.jvms()] == ["G1", "G1"]
