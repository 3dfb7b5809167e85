"""JDK 8's plain -verbose:gc, where nothing but a line's content tells a repeat from a new pause."""

import random

import pytest

from pipeline.ingest import counted
from tests.support.corpus import analyzed
from tests.support.rotated import in_stream, lines_of, shipped
from tests.support.stages import Stages


def steady(durations, n):
    chance = random.Random(1)
    text = "[GC (Allocation Failure)  13440K->256K(129472K), 0.000{:04} secs]"
    return [text.format(500 + chance.randrange(durations)) for _ in range(n)]


def counted_with_no_offsets(batches):
    lines = [line for batch in batches for line in batch]
    return len(Stages(2e9).send(lines, key=b"k", batch=20).settle().pauses())


@pytest.mark.parametrize("durations", [30, 300])
def test_once_a_jvm_is_known_to_be_steady_it_loses_none_of_its_alike_pauses(durations):
    lines = steady(durations, 2000)
    at_first = counted_with_no_offsets([lines[:100]])
    assert at_first >= 95  # the same line twice in a row is a retry, for all that is known then
    assert counted_with_no_offsets([lines]) - at_first == 1900


@pytest.mark.parametrize("rotated_at", [300, 600, 900])
def test_nor_does_it_after_a_rotation(rotated_at):
    lines = steady(30, 1200)
    stages = in_stream(("gc.log.0", lines[:rotated_at]), ("gc.log.1", lines[rotated_at:]), apart=5)
    assert len(stages.pauses()) == 1200


def test_a_new_file_may_begin_with_a_pause_like_the_last_of_the_file_before():
    lines = steady(30, 600)
    stages = in_stream(("gc.log.0", lines[:300]), ("gc.log.1", lines[299:]), apart=5)
    assert len(stages.pauses()) == 601


@pytest.mark.parametrize("durations", [30, 300, 9000])
@pytest.mark.parametrize("n_first", [900, 2500, 3000])
def test_a_copy_of_a_long_log_adds_only_what_follows_the_log_s_end(durations, n_first):
    lines = steady(durations, 3000)
    stages = in_stream(("gc.log", lines[:n_first]), ("gc.log.bak", lines), apart=5)
    assert (len(stages.pauses()), len(stages.jvms())) == (3000, 1)


def test_a_copy_may_be_so_long_that_the_bloom_filters_hold_only_a_sample(monkeypatch):
    monkeypatch.setattr(counted, "FILTER_BYTES_PER_HASH", 1)
    lines = steady(9000, 12_000)
    stages = Stages(2e9)
    for inode, name in enumerate(("gc.log", "gc.log.bak")):
        stages.send(shipped(name, lines, inode), batch=1000).settle().wait(5)
    assert len(stages.pauses()) == 12_000


@pytest.mark.parametrize("durations", [300, 9000])
def test_a_copy_may_join_the_files_of_a_rotated_log(durations):
    lines = steady(durations, 3000)
    files = [(f"gc.log.{n}", lines[n * 500 : (n + 1) * 500]) for n in range(6)]
    assert len(in_stream(*files, ("gc.log.bak", lines), apart=5).pauses()) == 3000


@pytest.mark.parametrize("durations", [30, 300])
def test_analyze_keeps_the_alike_pauses_that_follow_an_overlap(durations, tmp_path):
    lines = steady(durations, 3000)
    (tmp_path / "gc.log.1").write_text("\n".join(lines[:2000]) + "\n")
    (tmp_path / "gc.log").write_text("\n".join(lines[1500:]) + "\n")
    files = [tmp_path / "gc.log.1", tmp_path / "gc.log"]
    assert analyzed(files)["summary"]["pause_count"] == 3000


def test_a_retry_takes_with_it_none_of_the_alike_pauses_that_come_right_after_it():
    first, later = steady(9000, 60), steady(9000, 200)[60:]
    later[1::2] = random.Random(1).choices(first, k=70)
    assert counted_with_no_offsets([first, first[20:40], later]) == 200


@pytest.mark.parametrize("durations", [300, 900, 9000])
def test_a_shipper_with_no_offsets_may_send_a_long_log_again_from_its_start(durations):
    lines = steady(durations, 3400)
    assert counted_with_no_offsets([lines[:3000], lines]) == 3400


@pytest.mark.parametrize("size", [2, 5, 30])
def test_a_retry_may_come_after_a_later_batch(size):
    lines = lines_of("jdk8-parallel-steady-verbose")[:180]
    batches = [lines[first : first + size] for first in range(0, len(lines), size)]
    for n in reversed(range(0, len(batches) - 2, 3)):
        batches.insert(n + 2, batches[n])
    assert counted_with_no_offsets(batches) == 180


def test_short_batches_may_be_retried_more_than_once():
    chance, batches = random.Random(1), []
    lines = lines_of("jdk8-parallel-steady-verbose")[:280]
    while lines:
        size = chance.randint(1, 4)
        batches += [lines[:size]] * chance.choice([1, 1, 1, 2, 3])
        lines = lines[size:]
    assert counted_with_no_offsets(batches) == 280
