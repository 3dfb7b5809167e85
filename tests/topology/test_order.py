"""Repeats, reordering and rotation."""

import random
import re
from collections import Counter

import pytest

from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from pipeline.model.event import Event
from tests.support.corpus import analyzed, assert_same_statistics, corpus
from tests.support.logs import T0, filebeat, header, pauses
from tests.support.needs import data
from tests.support.stages import Stages

CASES = corpus()
SPANNING = "jdk8-cms-premature-tenuring-heapatgc"


def sample(name):
    return data(f"samples/shippers/{name}.ndjson").read_bytes().splitlines()


def shipped(name, **options):
    return [filebeat(p.read_text().splitlines(), str(p), **options) for p in CASES[name]["paths"]]


@pytest.mark.parametrize("batch", [1, 7, None])
@pytest.mark.parametrize("name", ["filebeat9-ordered", "filebeat9-disordered"])
def test_filebeat_s_samples_give_the_true_log(name, batch):
    stages = Stages(2e9, restarting=True).send(sample(name), batch=batch).settle()
    expected = analyzed([data("samples/shippers/unified-true-order.log")])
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


def test_two_files_that_begin_alike_shipped_twice_count_once():
    alike = ["[info][gc] Using G1", *(f"[info][gc,init] {'x' * 200}" for _ in range(9))]
    both = filebeat(alike + pauses(9)) + filebeat(alike + pauses(5, start=T0 + 100))
    stages = Stages().send(both).settle().send(both, batch=4).settle()
    assert (stages.total().pause_count, len(stages.jvms())) == (14, 2)


def test_a_reused_inode_is_a_new_file():
    stages = Stages()
    for n in range(4):
        stages.send(filebeat(pauses(60, first=60 * n), fingerprint=False)).wait(n % 2 * 5)
    assert (stages.settle().total().pause_count, len(stages.jvms())) == (240, 1)


def test_by_path_alone_the_old_file_may_go_on_after_the_new_one_has_begun():
    old, new = (filebeat(pauses(100, first=first), fingerprint=False) for first in (0, 100))
    stages = Stages().send(old[:90]).settle().send(new[:5] + old[90:] + new[5:], batch=3).settle()
    assert [event.gc_id for event in stages.pauses()] == list(range(200))


def test_a_backlog_of_rotated_files_read_side_by_side_is_one_run():
    files = [
        filebeat(pauses(5000, start=None, first=first), f"/gc.log.{first}")
        for first in (10_000, 0, 5000)
    ]
    stages = Stages()
    stages.steady_since = None
    stages.send(
        [value for at in range(0, 5000, 500) for file in files for value in file[at : at + 500]],
        batch=1500,
    )
    stages.steady_since = stages.now
    assert (stages.settle().total().pause_count, len(stages.jvms())) == (15_000, 1)
    assert stages.total().observed_seconds == pytest.approx(14_999.01)


@pytest.mark.parametrize("name", ["jdk17-g1-leak", SPANNING])
def test_an_unkeyed_backlog_too_big_for_the_buffer_loses_only_what_spans_lines(
    name, monkeypatch, caplog
):
    monkeypatch.setattr("pipeline.topology.parse.stage.STREAM_WAITING_BYTES", 5000)
    (values,), chance = shipped(name), random.Random(1)
    partitions = [[] for _ in range(6)]
    for value in values:
        chance.choice(partitions).append(value)
    stages = Stages(2e9)
    for partition in partitions:
        stages.send(partition + partition[-3:], batch=40)
    found = Counter((e.uptime_seconds, e.duration_seconds) for e in stages.settle().pauses())
    logs = LogSet(group_logs(CASES[name]["paths"]))
    expected = Counter(
        (e.uptime_seconds, e.duration_seconds) for e in logs.events() if e.kind == "pause"
    )
    assert not found - expected
    if name == SPANNING:
        assert 0 < (expected - found).total() <= stages.counts["lost_lines", ""]
    else:
        assert found == expected
    assert stages.counts["lines", ""] + stages.counts["repeated_lines", ""] == len(values) + 18
    assert "output.kafka.key" in caplog.text
    assert (len(stages.jvms()), stages.dead_letters()) == (1, [])


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_with_no_offsets_repeats_are_known_by_their_events(start):
    log = header(start) + pauses(1000, start=start)
    stages = Stages().send(log[:600] + log[550:590] + log[600:900], key=b"k", batch=50)
    stages.send(log, key=b"k", batch=50).settle()
    assert [event.gc_id for event in stages.pauses()] == list(range(1000))
    assert stages.total().allocated_bytes == (30 + 999 * 20) << 20
    assert (stages.counts["repeated_events", ""], len(stages.jvms())) == (40 + 898, 1)


@pytest.mark.parametrize("first", range(34, 39))
def test_with_no_offsets_and_no_clock_a_retry_may_begin_with_a_stall(first):
    lines = ["Using The Z Garbage Collector"]
    for n in range(30):
        lines.append(f"Allocation Stall (main) {10 + n / 7:.3f}ms")
        lines.append(f"GC({n}) Garbage Collection (Allocation Stall) 64M(100%)->24M(38%)")
    stages = Stages().send(lines[:41] + lines[first:], key=b"k").settle()
    assert len(stages.of(Event)) == 60


def test_with_no_offsets_a_restart_is_no_repeat():
    log = header(None) + pauses(500, start=None) + header(None) + pauses(500, ms=11, start=None)
    assert Stages().send(log, key=b"k").settle().total().pause_count == 1000


@pytest.mark.parametrize("has_offsets", [True, False])
def test_a_pause_that_a_rotation_cut_is_not_reported_when_the_next_file_is_late(has_offsets):
    lines = header()
    for summary in pauses(30):
        lines += summary.split(" 30M")[0].replace("[gc]", "[gc,start]"), summary
    stages = Stages()
    for n, part in (0, lines[:21]), (2, lines[41:]), (1, lines[21:41]):
        values = filebeat(part, f"/logs/gc.log.{n}")
        stages.send(values if has_offsets else (re.sub(rb'"offset":\d+,', b"", v) for v in values))
        stages.settle()
    assert (len(stages.pauses()), stages.dead_letters()) == (30, [])


@pytest.mark.parametrize(
    ("name", "sent"),
    [("jdk11-serial-premature-age", 282), ("jdk17-serial-pressure-nodecorators", 310)],
)
def test_with_no_offsets_a_retry_may_begin_anywhere_in_a_pause(name, sent):
    lines = CASES[name]["paths"][0].read_text().splitlines()[:400]

    def names(log):
        return [pause.name for pause in Stages().send(log, key=b"k").settle().pauses()]

    whole = names(lines)
    for first in range(sent - 22, sent):
        assert names(lines[:sent] + lines[first:]) == whole, first
