"""JDK 8's plain -verbose:gc, where nothing but a line's content tells a repeat from a new pause."""

import random

import pytest

from pipeline.model.event import Event
from tests.support.corpus import analyzed
from tests.support.rotated import BANNER, in_stream, lines_of, shipped
from tests.support.stages import Stages

DEATH = 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'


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


@pytest.mark.parametrize("durations", [30, 9000])
@pytest.mark.parametrize("copied", [slice(None), slice(700, 1500), slice(5000, None)], ids=str)
def test_a_copy_may_begin_among_events_of_which_only_anchors_are_left(durations, copied):
    lines = steady(durations, 9000)
    stages = Stages(2e9)
    for inode, (name, part) in enumerate([("gc.log", lines), ("gc.log.bak", lines[copied])]):
        stages.send(shipped(name, part, inode), batch=1000).settle().wait(5)
    assert len(stages.wait(86_400).pauses()) == 9000


def test_state_is_level_however_long_the_log():
    def state_bytes(n_pauses):
        stages = Stages(2e9).send(steady(9000, n_pauses), key=b"k", batch=1000).settle()
        return sum(map(len, stages.stored["feeds"].values()))

    assert state_bytes(20_000) < 1.2 * state_bytes(3000) < 30_000


@pytest.mark.parametrize("durations", [30, 300])
@pytest.mark.parametrize("missing", [1, 40])
@pytest.mark.parametrize("order", [1, -1], ids=["the log", "its copy"])
def test_a_steady_log_or_its_copy_may_lack_lines(durations, missing, order):
    lines = steady(durations, 1200)
    first, second = [lines[:500] + lines[500 + missing :], lines][::order]
    assert len(in_stream(("gc.log", first), ("gc.log.bak", second), apart=5).pauses()) == 1200


@pytest.mark.parametrize("order", [1, -1], ids=["the log", "its copy"])
def test_either_may_have_only_every_other_line(order):
    lines = lines_of("jdk8-parallel-steady-verbose")[:250]
    first, second = [lines[::2], lines][::order]
    assert len(in_stream(("gc.log", first), ("gc.log.bak", second), apart=5).pauses()) == 250


def test_a_file_s_last_pause_counts_after_a_long_file_has_overtaken_it(tmp_path):
    lines = steady(300, 10_000)
    (tmp_path / "gc.log.1").write_text("\n".join(lines[:1000]) + "\n")
    (tmp_path / "gc.log").write_text("\n".join(lines[1000:]) + "\n")
    assert analyzed([tmp_path])["summary"]["pause_count"] == 10_000


def test_each_run_of_a_crash_loop_counts_though_their_pauses_are_alike():
    lines = steady(300, 2000)
    log = [line for first in range(0, 2000, 10) for line in (BANNER, *lines[first : first + 10])]
    stages = in_stream(("gc.log", log), ("gc.log.bak", log), apart=5)
    assert (len(stages.pauses()), len(stages.jvms())) == (2000, 200)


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


@pytest.mark.parametrize("durations", [30, 300, 9000])
def test_a_shipper_with_no_offsets_may_send_a_long_log_again_from_its_start(durations):
    lines = steady(durations, 3400)
    assert counted_with_no_offsets([lines[:3000], lines]) == counted_with_no_offsets([lines])


@pytest.mark.parametrize("durations", [300, 9000])
def test_it_may_break_off_and_go_on_with_new_lines(durations):
    lines = steady(durations, 1500)
    assert counted_with_no_offsets([lines[:1200], lines[:600], lines[1200:]]) == 1500


def test_new_lines_are_not_lost_where_it_breaks_off_among_forgotten_events():
    lines = steady(9000, 3400)
    assert 3400 <= counted_with_no_offsets([lines[:3000], lines[:600], lines[3000:]]) <= 3410


@pytest.mark.parametrize("durations", [300, 9000])
def test_a_steady_jvm_s_retries_count_once(durations):
    lines, chance = steady(durations, 1500), random.Random(1)
    batches = [lines[first : first + 20] * chance.choice([1, 1, 2]) for first in range(0, 1500, 20)]
    assert counted_with_no_offsets(batches) == 1500


def test_a_jvm_with_only_three_durations_loses_none_after_its_first_pauses():
    lines = steady(3, 1000)
    assert counted_with_no_offsets([lines]) - counted_with_no_offsets([lines[:50]]) == 950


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


def failures(stages):
    return sum(event.kind == "failure" for event in stages.of(Event))


def test_a_rotated_log_that_is_never_quiet_shows_its_pauses_within_seconds():
    lines = steady(9000, 2203)
    stages = Stages(2e9).send(shipped("0.log.1", lines[:2200], 1), batch=1000).wait(5)
    for value in shipped("0.log", [*lines[2200:], *["INFO handled a request"] * 12], 2):
        stages.now += 0.5
        stages.step([value])
    assert len(stages.pauses()) == 2203


@pytest.mark.parametrize("resent", [64, 500])
def test_what_follows_a_replay_that_broke_off_is_not_taken_for_forgotten_events(resent):
    lines = steady(90_000, 9003)
    stages = Stages(2e9).send(lines[:9000], key=b"k", batch=1000).wait(5)
    stages.send(lines[:resent], key=b"k").wait(5)
    before = len(stages.pauses())
    stages.send([*lines[9000:], DEATH], key=b"k").wait(5)
    assert (len(stages.pauses()) - before, failures(stages)) == (3, 1)


def test_with_no_offsets_a_jvm_may_fail_again_in_the_same_words():
    lines = steady(90_000, 1500)
    log = [line for n in range(0, 1500, 500) for line in (*lines[n : n + 500], *[DEATH] * 3)]
    assert failures(Stages(2e9).send(log, key=b"k").settle()) == 9


@pytest.mark.parametrize("has_offsets", [True, False])
def test_jvms_that_fail_before_they_collect_each_count(has_offsets):
    log = ["Using G1", DEATH] * 5
    stages = Stages(2e9).send(shipped("gc.log", log, 1) if has_offsets else log, key=b"k").wait(5)
    assert (failures(stages), len(stages.jvms())) == (5, 5)


def test_short_jobs_in_one_file_may_log_the_same_pause():
    pause = "GC(0) Pause Young (Allocation Failure) 9M->1M(30M) 0.5{:02}ms"
    durations = random.Random(1).choices(range(10), k=30)
    log = [line for n in durations for line in ("Using Serial", pause.format(n))]
    for files in ([("gc.log", log)], [("gc.log", log), ("gc.log.bak", log)]):
        assert len(in_stream(*files, apart=5).wait(86_400).pauses()) == 30


def test_the_phases_that_begin_a_rotated_file_may_be_like_those_that_ended_the_one_before():
    phases = [
        "[CMS-concurrent-mark: 0.011/0.011 secs]",
        "[CMS-concurrent-preclean: 0.001/0.001 secs]",
    ]
    lines = steady(90_000, 60)
    first, second = [*lines[:30], *phases, lines[30]], [*phases, *lines[31:]]
    stages = in_stream(("gc.log.0", [*phases[:1], *first]), ("gc.log.1", second), apart=5)
    assert len(stages.of(Event)) == 65


def test_a_retired_run_is_small_and_still_knows_its_copy():
    lines = steady(9000, 3000)
    stages = Stages(2e9).send(shipped("gc.log", lines, 1), batch=1000).wait(86_400)
    assert sum(map(len, stages.stored["feeds"].values())) < 5000
    assert len(stages.send(shipped("gc.log.bak", lines, 2)).wait(5).pauses()) == 3000


@pytest.mark.parametrize("idle_seconds", [5, 86_400], ids=["in use", "retired"])
def test_a_replay_with_no_offsets_may_come_in_batches_with_silence_between(idle_seconds):
    lines = steady(90_000, 5000)
    stages = Stages(2e9).send(lines, key=b"k", batch=1000).wait(idle_seconds)
    for first in range(0, 5000, 100):
        stages.send(lines[first : first + 100], key=b"k").wait(2)
    assert len(stages.pauses()) == 5000
