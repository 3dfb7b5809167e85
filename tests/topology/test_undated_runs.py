"""Readers take a JVM's flags from the run that started last, also where starts are guessed."""

import pytest

from pipeline.model.jvm import Jvm
from tests.support.logs import T0, collections, filebeat, young
from tests.support.stages import Stages

GIB = 1 << 30


def run(seconds, heap_gib):
    return collections([young(10 + heap_gib)] * seconds, start=None, heap=f"{heap_gib}G")


def heaps_by_start(stages):
    return [jvm.heap_max_bytes / GIB for jvm in sorted(stages.jvms(), key=lambda jvm: jvm.start)]


@pytest.mark.parametrize("batch", [None, 7])
@pytest.mark.parametrize(
    "seconds", [(20, 300, 100), (100, 200, 300), (300, 200, 100), (*[5] * 15, 300)]
)
def test_the_runs_of_one_file_start_in_its_order(seconds, batch):
    lines = [line for heap, length in enumerate(seconds, 1) for line in run(length, heap)]
    stages = Stages(T0, restarting=True).send(filebeat(lines), batch=batch).settle()
    assert heaps_by_start(stages) == list(range(1, len(seconds) + 1))
    assert stages.total().pause_count == sum(seconds)


def test_a_long_backlog_does_not_rewrite_all_earlier_runs_at_each_batch():
    crashes = [line for heap in range(1, 101) for line in run(1, heap)]
    values = filebeat(crashes + run(2000, 101))
    stages = Stages(T0).send(values[: len(crashes)]).send(values[len(crashes) :], batch=20).settle()
    assert heaps_by_start(stages) == list(range(1, 102))
    assert sum(isinstance(record, Jvm) for record in stages.records) < 2000


@pytest.mark.parametrize("is_old_first", [True, False])
def test_a_jvm_that_logs_on_started_after_the_run_in_an_old_file(is_old_first):
    old, current = filebeat(run(20, 1), "/logs/gc.log.0"), filebeat(run(320, 2))
    stages = Stages(T0)
    for values in (old, current[:-20])[:: 1 if is_old_first else -1]:
        stages.send(values).wait(2)
    for value in current[-20:]:
        stages.send([value]).wait(1)
    assert heaps_by_start(stages.settle()) == [1, 2]
    assert max(jvm.start for jvm in stages.jvms()).timestamp() == pytest.approx(T0 - 300, abs=5)
