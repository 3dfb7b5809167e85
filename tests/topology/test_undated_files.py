"""With uptimes alone, which run a file belongs to is a guess. A wrong one must change no count."""

import random
from itertools import pairwise

import pytest

from pipeline.model.event import Event
from tests.support.corpus import analyzed
from tests.support.logs import cycles, decorators, filebeat, line, pause
from tests.support.rotated import BANNER
from tests.support.stages import Stages

CLASSIC = "{:.3f}: [GC (Allocation Failure)  30720K->10240K(125952K), {:.7f} secs]"
either_format = pytest.mark.parametrize("has_ids", [False, True], ids=["classic", "unified"])


def jvm(seed, n, has_ids=False, every=1.0):
    """Its header, and then its pauses. Line 50 is near 50 times `every` of uptime."""
    chance = random.Random(seed)
    lines = [f"{decorators(0.01, None)}[info][gc] Using G1" if has_ids else BANNER]
    for gc_id in range(n):
        uptime, ms = (gc_id + 1 + chance.uniform(-0.3, 0.3)) * every, chance.uniform(5, 15)
        lines.append(
            pause(gc_id, uptime, ms, None) if has_ids else CLASSIC.format(uptime, ms / 1e3)
        )
    return lines


def pauses_in(files):
    return len({line for lines in files for line in lines if "->" in line})


def in_stream(files):
    """Each file comes after the one before has been read."""
    stages = Stages(2e9)
    for n, lines in enumerate(files):
        values = filebeat(lines, f"/logs/gc.log.{n}", fingerprint=False)
        stages.send([value.replace(b'"inode":"7"', b'"inode":"%d"' % n) for value in values])
        stages.settle().wait(5)
    assert not stages.counts["dead_letters", "internal-error"]
    return stages


def on_disk(files, folder):
    for n, lines in enumerate(files):
        (folder / f"gc.log.{n}").write_text("\n".join(lines) + "\n")
    return analyzed([folder])


@either_format
def test_a_copy_of_an_earlier_run_may_begin_where_the_latest_ends(has_ids):
    earlier, latest = jvm(1, 400, has_ids), jvm(2, 100, has_ids)
    stages = in_stream([earlier, latest, earlier[101:300]])
    assert (len(stages.pauses()), len(stages.jvms())) == (500, 2)


@either_format
def test_a_copy_may_begin_just_after_a_first_file_that_came_late(has_ids):
    lines = jvm(1, 400, has_ids)
    assert len(in_stream([lines[80:], lines[:110], lines[110:300]]).pauses()) == 400


@either_format
def test_a_file_that_runs_into_another_jvm_s_time_begins_a_run_of_its_own(has_ids, tmp_path):
    one, other = jvm(1, 300, has_ids), jvm(2, 300, has_ids)
    files = [one[:50], one[100:], other[50:]]
    stages, result = in_stream([*files, other[40:]]), on_disk(files, tmp_path)
    assert len(stages.pauses()) == pauses_in(files) + 10
    assert result["summary"]["pause_count"] == pauses_in(files)
    # In one run, the two JVMs' pauses would share their time, and the load would be twice this.
    loads = stages.total().gc_tot_load, result["summary"]["gc_tot_load"]
    assert loads == pytest.approx((1.0, 1.0), abs=0.1)


def test_a_rotation_among_pauses_of_one_millisecond_begins_no_run():
    lines = jvm(1, 30, has_ids=True) + [pause(30 + n, 31, n / 100 + 0.01, None) for n in range(4)]
    stages = in_stream([lines[:-3], [*lines[-3:], pause(34, 32, start=None)]])
    assert (len(stages.pauses()), len(stages.jvms())) == (35, 1)


@pytest.mark.parametrize("back_seconds", [0.02, 0.04])
def test_a_file_may_begin_with_a_safepoint_whose_stamp_steps_back(back_seconds, tmp_path):
    text = "[info][safepoint] Total time for which application threads were stopped: 0.00{} seconds"
    lines = [pause(n, n + 1, start=None) for n in range(60)]
    stops = [decorators(n + 1 - back_seconds, None) + text.format(n + 10) for n in range(60)]
    lines = [line for pair in zip(lines, stops, strict=True) for line in pair]
    files = [lines[:61], lines[61:]]
    stages, result = in_stream(files), on_disk(files, tmp_path)
    assert (len(stages.jvms()), result["run_count"]) == (1, 1)
    assert stages.total().safepoint_count == result["summary"]["safepoint_count"] == 60


@either_format
@pytest.mark.parametrize("every", [0.05, 5])
def test_with_no_offsets_a_retry_may_bring_pauses_that_had_failed(has_ids, every):
    lines = jvm(1, 100, has_ids, every)
    stages = Stages(2e9).send(lines[:50] + lines[53:56] + lines[48:], key=b"k", batch=5).settle()
    assert (len(stages.pauses()), len(stages.jvms())) == (100, 1)


@either_format
def test_with_no_offsets_a_restart_that_begins_alike_is_no_retry(has_ids):
    one, other = jvm(1, 30, has_ids), jvm(2, 30, has_ids)
    stages = Stages(2e9).send([*one[1:], one[1], *other[2:]], key=b"k", batch=5).settle()
    assert (len(stages.pauses()), len(stages.jvms())) == (60, 2)


def zgc_crash_loop(n_runs, n_cycles):
    """ZGC's timer ticks ten times a second, so the runs' cycles end within milliseconds."""
    chance, runs = random.Random(n_cycles), {}
    while len(runs) < n_runs:
        ends = tuple(0.3 * (n + 1) + chance.randrange(8) / 1000 for n in range(n_cycles))
        runs[ends] = [f"{decorators(0.07, None)}[info][gc] Using The Z Garbage Collector"]
        runs[ends] += cycles(ends)
    return list(runs.values())


@pytest.mark.parametrize("n_cycles", [2, 3, 80])
@pytest.mark.parametrize("layout", ["one file", "and its copy", "a file each", "bare lines"])
def test_each_run_of_a_zgc_crash_loop_counts_once(n_cycles, layout, tmp_path):
    runs = zgc_crash_loop(30, n_cycles)
    whole = [text for run in runs for text in run]
    files = {"and its copy": [whole, whole], "a file each": runs + runs[::3]}.get(layout, [whole])
    is_bare = layout == "bare lines"
    stages = Stages(2e9).send(whole, key=b"k", batch=5).settle() if is_bare else in_stream(files)
    assert (len(stages.of(Event)), len(stages.jvms())) == (30 * n_cycles, 30)
    assert on_disk(files, tmp_path)["run_count"] == 30


@pytest.mark.parametrize("collector", ["The Z Garbage Collector", "Shenandoah"])
def test_pauses_of_microseconds_may_agree_between_the_runs_of_a_crash_loop(collector, tmp_path):
    chance, whole = random.Random(1), []
    for _ in range(30):
        whole.append(f"{decorators(0.07, None)}[info][gc] Using {collector}")
        for n in range(12):
            text = f"Pause Init Mark 0.01{chance.randrange(2)}ms"
            whole.append(line(n, 0.1 * (n + 1) + chance.randrange(4) / 1000, text, None))
    stages, result = in_stream([whole, whole]), on_disk([whole, whole], tmp_path)
    assert (len(stages.pauses()), len(stages.jvms())) == (360, 30)
    assert (result["summary"]["pause_count"], result["run_count"]) == (360, 30)


@pytest.mark.parametrize("retried", [1, 2, 3])
def test_with_no_offsets_a_retry_may_span_a_restart_of_zgc(retried):
    earlier, later = zgc_crash_loop(2, 3)
    stages = Stages(2e9).send([*earlier, *later, *earlier[-retried:], *later], key=b"k", batch=5)
    assert (len(stages.settle().of(Event)), len(stages.jvms())) == (6, 2)


@pytest.mark.parametrize("last_words", [[], [f"{decorators(1, None)}[info][gc,heap,exit] Heap"]])
@pytest.mark.parametrize("batch", [1, 50])
def test_a_retry_of_a_run_s_end_may_pass_for_the_next_cycles_of_a_later_run(last_words, batch):
    earlier, later = (run + last_words for run in zgc_crash_loop(2, 3))
    lines = [*earlier, *later[:2], *earlier[2:], *later]
    stages = Stages(2e9).send(lines, key=b"k", batch=batch).settle()
    assert (len(stages.of(Event)), len(stages.jvms())) == (6, 2)
    assert stages.total().observed_seconds == in_stream([earlier + later]).total().observed_seconds


@pytest.mark.parametrize("n_later", [0, 1, 40])
def test_runs_that_end_alike_are_no_retry_if_a_new_run_follows(n_later):
    banner = zgc_crash_loop(1, 1)[0][0]
    ends = [(0.301, 0.6), (0.302, 0.605), (0.303, 0.6)]
    runs = [[banner, *cycles(uptimes)] for uptimes in ends] + [[banner]] * n_later
    runs += [[banner, *cycles([0.304])]]
    stages = Stages(2e9).send([text for run in runs for text in run], key=b"k", batch=5).settle()
    assert (len(stages.of(Event)), len(stages.jvms())) == (7, len(runs))


def test_a_jvm_may_fall_quiet_after_a_first_cycle_that_is_like_an_earlier_jvm_s():
    banner, stages = zgc_crash_loop(1, 1)[0][0], Stages(2e9)
    for text in [banner, *cycles([0.3, 5.0, 9.0]), banner, *cycles([0.3, 6.0, 9.5])]:
        stages.send([text], key=b"k").wait(5)
    assert (len(stages.settle().of(Event)), len(stages.jvms())) == (6, 2)


@pytest.mark.parametrize("again", [slice(-2, None), slice(2)], ids=["a retry", "a like start"])
def test_a_failure_does_not_wait_for_proof_of_whose_cycles_came_before_it(again):
    (run,) = zgc_crash_loop(1, 20)
    stages = Stages(2e9).send(run, key=b"k").wait(5)
    stages.send([*run[again], "java.lang.OutOfMemoryError: Java heap space"], key=b"k").settle()
    assert [event.kind for event in stages.of(Event)].count("failure") == 1


def test_a_copy_may_have_a_cycle_that_its_run_lacks():
    (run,) = zgc_crash_loop(1, 24)
    assert len(in_stream([run[:20] + run[21:], run]).jvms()) == 1


def test_cycles_that_differ_only_in_their_sizes_are_two_jvms():
    (run,) = zgc_crash_loop(1, 1)
    assert len(in_stream([run, [text.replace("8M", "10M") for text in run]]).of(Event)) == 2


def scattered(seed):
    """The files of up to three JVMs: cut, overlapping, copied, missing and out of order."""
    chance, files = random.Random(seed), []
    for number in range(chance.randint(1, 3)):
        n, every = chance.choice([20, 60, 150]), chance.choice([0.1, 1, 1])
        lines = jvm(3 * seed + number, n, seed % 2, every)
        cuts = [0, *sorted(chance.sample(range(3, n - 1), chance.randint(1, 4))), n + 1]
        overlap = chance.choice([0, 0, 5, 30])
        own = [lines[max(a - overlap, 0) : b] for a, b in pairwise(cuts)]
        first = chance.randrange(n - 2)
        own += [lines, lines[first : chance.randint(first + 2, n)]]
        files += chance.sample(own, chance.randint(2, len(own)))
    return files


@pytest.mark.parametrize("seed", range(60))
def test_however_undated_files_are_mixed_each_pause_counts_once(seed, tmp_path):
    files = scattered(seed)
    counts = len(in_stream(files).pauses()), on_disk(files, tmp_path)["summary"]["pause_count"]
    assert counts == (pauses_in(files),) * 2
