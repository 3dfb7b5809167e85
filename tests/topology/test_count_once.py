"""An event counts once, whichever file or shipper brings it, in the stream as in `analyze`."""

import itertools
import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.model.event import Event
from pipeline.model.sample import Sample
from tests.support.corpus import analyzed, assert_same_statistics, corpus
from tests.support.logs import (
    T0,
    collections,
    cycles,
    date,
    decorators,
    filebeat,
    header,
    pause,
    pauses,
    young,
)
from tests.support.needs import data
from tests.support.rotated import BANNER, classic, in_stream, lines_of, shipped, varied
from tests.support.stages import Stages

CASES = corpus()
either_clock = pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])


def log(n=300, start=T0, ms=10.0):
    return header(start) + pauses(n, ms=ms, start=start)


@pytest.fixture
def on_disk(tmp_path_factory):
    def analyze(*files):
        folder = tmp_path_factory.mktemp("logs")
        for name, lines in files:
            (folder / name).write_text("\n".join(lines) + "\n")
        return analyzed([folder])

    return analyze


@pytest.fixture
def counted(on_disk):
    """The pauses, runs and observed time, on which files and every way of shipping must agree."""

    def count(*files):
        result = on_disk(*files)
        expected = result["summary"]["pause_count"], result["run_count"]
        for order, apart in itertools.product((files, files[::-1]), (0, 600)):
            stages = in_stream(*order, apart=apart)
            assert stages.total().pause_count == expected[0]
            observed = result["summary"]["observed_seconds"]
            if apart and order != files and not result["runs"][0]["start"]:
                # With no dates, a first file that comes late looks like a restart.
                assert stages.total().observed_seconds == pytest.approx(observed, abs=1)
            else:
                assert stages.total().observed_seconds == pytest.approx(observed)
                assert len(stages.jvms()) == expected[1]
        return *expected, pytest.approx(observed)

    return count


@either_clock
def test_rotated_files_that_overlap(counted, start):
    whole = log(start=start)
    assert counted(("gc.log.0", whole[:202]), ("gc.log", whole[102:])) == (300, 1, 299.01)


@either_clock
@pytest.mark.parametrize(
    "name", ["gc.log.bak", "gc.log.old", "gc.log~", "gc (1).log", "gc - Copy.log", "gc.log.3"]
)
def test_a_copy_beside_a_log(counted, name, start):
    assert counted(("gc.log", log(start=start)), (name, log(200, start))) == (300, 1, 299.01)


@either_clock
def test_a_copy_of_any_name_or_folder_on_disk(tmp_path, start):
    (tmp_path / "backup").mkdir()
    for name, lines in (("gc.log", slice(None)), ("x.txt", slice(200)), ("backup/y", slice(9, 99))):
        (tmp_path / name).write_text("\n".join(log(start=start)[lines]))
    result = analyzed([tmp_path])
    assert (result["summary"]["pause_count"], result["lines"]["repeated_events"]) == (300, 288)


@either_clock
def test_the_same_log_under_a_new_fingerprint_or_inode(start):
    values = filebeat(log(start=start))
    renewed = [value.replace(b'"fingerprint":"', b'"fingerprint":"0') for value in values]
    stages = Stages().send(values).send(renewed).send(shipped("gc.log", log(start=start), 9))
    assert (stages.settle().total().pause_count, len(stages.jvms())) == (300, 1)


@either_clock
@pytest.mark.parametrize("alike", [0, 1, 40])
def test_twins_that_start_in_one_millisecond_both_count(counted, start, alike):
    twin = log(alike, start) + pauses(300 - alike, ms=10.001, start=start, first=alike)
    assert counted(("gc.log", log(start=start)), ("gc.log.0", twin)) == (600, 2, 598.02)


@either_clock
@pytest.mark.parametrize("has_header", [True, False])
def test_a_twin_counts_and_a_copy_does_not_if_the_logs_have_no_pauses(on_disk, start, has_header):
    own = cycles(range(1, 41), start)
    twin = cycles([n + 0.5 for n in range(40)], start)[0 if has_header else 5 :]
    using = [f"{decorators(0.01, start)}[info][gc] Using The Z Garbage Collector"]
    files = {"gc.log.0": using + own, "gc.log.1": own[10:30], "gc.log": using * has_header + twin}
    stages = in_stream(*files.items(), apart=20)
    assert len(stages.of(Event)) == len(own) + len(twin)
    assert on_disk(*files.items())["lines"]["repeated_events"] == 20


def test_twins_on_two_hosts_both_count_even_if_their_logs_are_the_same():
    stages = Stages().send(filebeat(log(), host="a") + filebeat(log(), host="b")).settle()
    assert stages.total("app").pause_count == 600
    assert [jvm.host for jvm in stages.jvms()] == ["a", "b"]


def test_a_long_concurrent_mark_is_no_repeat_of_the_pauses_that_it_spans():
    mark = f"[{date(T0 + 51)}][51.000s][info][gc] GC(39) Concurrent Mark Cycle 46000.000ms"
    lines = pauses(510, every=0.1, ms=1.5)
    stages = Stages().send([*header(), *lines, mark], key=b"k", batch=50).settle()
    assert stages.total().concurrent_cpu_seconds == 46
    assert stages.total().gc_tot_load == pytest.approx(100 * (0.765 + 46 / 4) / 50.9015)


def test_with_no_clock_two_pauses_may_be_alike_and_a_replay_is_still_known():
    lines = lines_of("jdk8-parallel-steady-verbose")
    assert len(set(lines)) == 599
    stages = Stages(2e9, restarting=True)
    for line in lines[290:300]:
        stages.send([line], key=b"slow").settle()
    assert stages.send(lines + lines[-9:] + lines, key=b"k", batch=50).settle().total("app")
    assert sum(event.jvm == "k" for event in stages.pauses()) == 600


@pytest.mark.parametrize("lines", [log(9000, None), classic(9000)], ids=["unified", "classic"])
@pytest.mark.parametrize("replayed", [slice(3000, None), slice(3000, 3010), slice(700, 4000)])
def test_with_no_offsets_and_no_dates_a_replay_may_begin_anywhere(lines, replayed):
    sent = lines[:8000] + lines[:8000][replayed] + lines[8000:]
    total = Stages().send(sent, key=b"k", batch=500).settle().total()
    assert (total.pause_count, total.observed_seconds) == (9000, pytest.approx(8999.01, abs=0.02))


@pytest.mark.parametrize("first", [0, 100])
def test_a_restart_with_no_header_ids_or_dates_is_no_replay(first):
    sent = classic(15_000) + classic(500, first, ms=11)
    stages = Stages().send(sent[:15_000], key=b"k", batch=500)
    for at in range(15_000, 15_500, 50):
        stages.send(sent[at : at + 50], key=b"k").wait(5)
    assert (stages.settle().total().pause_count, len(stages.jvms())) == (15_500, 2)


@pytest.mark.parametrize("bare", [False, True])
def test_an_hour_that_a_log_of_dates_alone_has_twice_is_no_replay(bare):
    times = [*range(9000), *range(5400, 9000)]
    lines = [pause(n, 1, start=T0 + time).replace("[1.000s]", "") for n, time in enumerate(times)]
    stages = Stages(2e9).send(lines if bare else filebeat(lines), key=b"k", batch=500)
    assert stages.settle().total().pause_count == len(times)


@pytest.mark.parametrize("lines", [log(), log(start=None), classic(300)], ids=["T", "U", "8"])
def test_the_time_of_a_file_that_never_comes_is_not_observed(counted, lines):
    first, missing, last = lines[:-200], lines[-200:-100], lines[-100:]
    assert counted(("gc.log.0", first), ("gc.log", last))[::2] == (200, 2 * 99.01)
    late = in_stream(("gc.log.0", first), ("gc.log", last), ("gc.log.1", missing), apart=600)
    assert late.total().observed_seconds == pytest.approx(299.01)


@either_clock
@pytest.mark.parametrize(
    "earlier", [[slice(60, 100)], [slice(40), slice(60, 100)]], ids=["its end", "both ends"]
)
def test_a_copy_brings_the_lines_that_were_missing_before_it(start, earlier):
    lines = pauses(120, start=start)
    files = [(f"gc.log.{n}", lines[part]) for n, part in enumerate(earlier)]
    assert len(in_stream(*files, ("gc.log.bak", lines), apart=20).pauses()) == 120


@pytest.mark.parametrize("first", [2000, 7000, 12_000])
def test_a_later_jvm_s_file_is_no_copy_of_the_middle_of_a_long_run(first):
    files = ("gc.log", varied(15_000, seed=1)), ("gc.log.1", varied(300, seed=2, first=first))
    stages = Stages(2e9)
    for inode, (name, lines) in enumerate(files):
        stages.send(shipped(name, lines, inode), batch=500).settle()
    assert len(stages.pauses()) == 15_300


def with_safepoints(n, seed, first=0, each=50):
    """As `varied`, with safepoints before each pause."""
    chance, text = random.Random(seed), "{:.3f}: {}: {:.7f} seconds"
    stopped = "Total time for which application threads were stopped"
    for at, line in enumerate(varied(n, seed, first), first):
        for k in range(1, each + 1):
            yield text.format(at + k / (each + 1), stopped, chance.random() / 1e3)
        yield line


@pytest.mark.parametrize("seed", range(2, 8))
def test_many_safepoints_do_not_make_a_later_jvm_s_file_a_copy_by_chance(seed):
    files = with_safepoints(160, 1), with_safepoints(30, seed, first=40)
    stages = Stages(2e9)
    for inode, lines in enumerate(files):
        stages.send(shipped(f"gc.log.{inode}", list(lines), inode), batch=500).settle()
    assert len(stages.pauses()) == 190


@pytest.mark.parametrize("switched_on", [False, True], ids=["from the copy", "switched on"])
def test_a_copy_with_safepoints_is_known_to_a_run_that_has_only_some(switched_on):
    full = lines_of("jdk11-g1-steady-safepoint")
    few = [line for line in full[:1200] if "[safepoint" not in line]
    files = [few + full[1200:], full[600:]] if switched_on else [few, full[900:], full[300:900]]
    stages = in_stream(*((f"gc.log.{n}", lines) for n, lines in enumerate(files)), apart=5)
    assert (len(stages.pauses()), len(stages.jvms())) == (115, 1)


def stopped(uptime, micros):
    text = "Total time for which application threads were stopped"
    return f"{uptime:.3f}: {text}: {micros / 1e6:.7f} seconds"


@pytest.mark.parametrize("shared", [0, 480], ids=["the next file", "a copy"])
def test_a_file_may_end_among_safepoints_of_one_millisecond(shared):
    burst = [stopped(15, 50 + n) for n in range(5)]  # as when biased locks are revoked
    before = [*with_safepoints(10, 1), *burst[:1]]
    lines = [*before, *burst[1:], *with_safepoints(2, 1, first=15)]
    files = ("gc.log.0", before), ("gc.log.1", lines[len(before) - shared :])
    stages = in_stream(*files, apart=5)
    assert (len(stages.pauses()), len(stages.jvms())) == (12, 1)


@pytest.mark.parametrize("stamps", [r"", r"^\S+ "], ids=["uptimes", "no clock"])
@pytest.mark.parametrize(
    "stretches",
    [[(100, 300), (0, 200), (0, 130)], [(100, 300), (0, 50), (180, 220), (50, 100)]],
    ids=["its first file twice", "a copy of its middle"],
)
def test_files_that_overlap_count_once_if_the_first_is_late(stretches, stamps):
    lines = [BANNER, *(re.sub(stamps, "", line) for line in varied(299, seed=1))]
    files = [(f"gc.log.{n}", lines[a:b]) for n, (a, b) in enumerate(stretches)]
    assert len(in_stream(*files, apart=5).pauses()) == 299


def test_after_a_missing_file_a_restart_is_soon_told_from_a_long_run():
    files = varied(15_000, seed=1, first=10), [BANNER, *varied(100, seed=2)]
    stages = Stages(2e9)
    for inode, lines in enumerate(files):
        stages.send(shipped(f"gc.log.{inode}", lines, inode), batch=500).settle()
    for value in shipped("gc.log.3", varied(30, seed=3, first=14_000), 3):
        stages.now += 0.9  # so the log is never quiet
        stages.step([value])
    assert len(stages.pauses()) > 15_100
    assert len(stages.settle().pauses()) == 15_130


@pytest.mark.parametrize("header_lines", [[], [BANNER]], ids=["first seen mid-life", "whole"])
def test_after_a_restart_a_copy_of_the_run_before_counts_once(header_lines):
    before = varied(1000, seed=1, first=10)
    files = [*header_lines, *before], [BANNER, *varied(100, seed=2)], before[400:700]
    stages = in_stream(*((f"gc.log.{n}", lines) for n, lines in enumerate(files)), apart=5)
    assert len(stages.pauses()) == 1100


@pytest.mark.parametrize("late", [slice(None), slice(80)], ids=["a copy", "the first file"])
def test_with_no_clock_a_late_header_after_a_restart_counts_nothing_twice(late):
    one, two = (
        [BANNER, *(line.split(": ", 1)[1] for line in varied(150, seed))] for seed in (1, 2)
    )
    files = one, two[50:], two[late]
    stages = in_stream(*((f"gc.log.{n}", lines) for n, lines in enumerate(files)), apart=5)
    assert len(stages.pauses()) == 300


def test_safepoints_tell_another_jvm_from_where_they_were_switched_on():
    one = [*varied(10, seed=1), *with_safepoints(30, 1, first=10, each=300)]
    files = ("gc.log.0", one), ("gc.log.1", list(with_safepoints(10, 2, first=30, each=300)))
    stages = in_stream(*files, apart=5)
    assert (len(stages.pauses()), len(stages.jvms())) == (50, 2)
    assert not stages.counts["unverified_lines", ""]


@pytest.mark.parametrize("later", [60, 86_400], ids=["in use", "retired"])
def test_a_copy_of_the_middle_of_a_long_run_is_known(later):
    lines = varied(15_000, seed=1)
    stages = Stages(2e9).send(shipped("gc.log", lines, 1), batch=500).settle().wait(later)
    stages.send(shipped("gc.log.bak", lines[7000:7300], 2)).settle().wait(600)
    assert (len(stages.pauses()), len(stages.jvms())) == (15_000, 1)


@pytest.mark.parametrize("lines", [pauses(2000), varied(2000, 1, dated=True)], ids=["11", "8"])
def test_a_hundred_files_of_which_every_other_one_is_late(lines):
    files = [(f"gc.log.{n}", lines[20 * n : 20 * n + 20]) for n in range(100)]
    stages = in_stream(*files[::2], *files[1::2], apart=5)
    assert (stages.total().pause_count, len(stages.jvms())) == (2000, 1)
    assert stages.total().observed_seconds == pytest.approx(1999, abs=0.1)


def test_a_silence_at_a_rotation_is_observed_if_the_files_say_that_they_follow_on(on_disk):
    closed = "2026-01-01 12:10:01 GC log file has reached the maximum size. Saved as gc.log.0"
    created = "2026-01-01 12:10:01 GC log file created gc.log.1"
    files = ("gc.log.0", [*classic(100), closed]), ("gc.log.1", [created, *classic(100, 600)])
    assert on_disk(*files)["summary"]["observed_seconds"] == pytest.approx(699.01)
    assert in_stream(*files).total().observed_seconds == pytest.approx(699.01)


def test_logs_of_other_names_that_only_begin_alike_stay_apart(on_disk):
    twin = log(5, None) + pauses(295, ms=11, start=None, first=5)
    result = on_disk(("a.log", log(start=None)), ("b.log", twin))
    assert [run["pause_count"] for run in result["runs"]] == [300, 300]


def test_a_copy_of_a_crash_loop_counts_once(on_disk):
    lines = [line for n in range(300) for line in log(3, None, ms=10 + n / 1000)]
    result = on_disk(("gc.log", lines), ("gc.log.bak", lines))
    assert (result["summary"]["pause_count"], result["run_count"]) == (900, 300)


def test_with_no_clock_two_runs_of_a_crash_loop_may_end_with_the_same_pause(on_disk):
    runs = (log(4, None, ms) + pauses(1, start=None, first=4) for ms in (11, 12))
    file = "gc.log", [re.sub(r"^\[[\d.]+s]", "", line) for lines in runs for line in lines]
    assert on_disk(file)["summary"]["pause_count"] == len(in_stream(file).pauses()) == 10


def test_one_pause_gives_no_load(on_disk):
    summary, total = on_disk(("gc.log", log(1)))["summary"], in_stream(("gc.log", log(1))).total()
    assert (summary["pause_count"], summary["gc_tot_load"]) == (1, None)
    assert (total.pause_count, total.gc_tot_load) == (1, None)


FORMS = "gc-t", "gccapacity-t", "gccause", "gcutil-h3"
JSTAT_JVMS = [
    path.name.removesuffix("-gccause.txt")
    for path in sorted(data("samples/jstat").glob("*-gccause.txt"))
]


def jstat(jvm, form):
    return data(f"samples/jstat/{jvm}-{form}.txt").read_text().splitlines()


@pytest.mark.parametrize("jvm", JSTAT_JVMS)
def test_the_forms_of_jstat_from_one_jvm_count_once(on_disk, jvm):
    result = on_disk(*((f"{form}.txt", jstat(jvm, form)) for form in FORMS))
    alone = [on_disk(("jstat.txt", jstat(jvm, form)))["summary"] for form in FORMS]
    most = max(summary["pause_count"] or 0 for summary in alone)
    assert sum(bool(run["pause_count"]) for run in result["runs"]) == bool(most)
    assert most <= (result["summary"]["pause_count"] or 0) <= 1.3 * most
    for order in (FORMS, FORMS[::-1]):
        lines = [line for form in order for line in jstat(jvm, form)]
        stages = Stages(2e9, restarting=True).send(filebeat(lines), batch=5).settle()
        assert len(stages.jvms()) == 1
        assert len(stages.of(Sample)) == sum("YGC" not in line for line in lines)
        assert most <= sum(w.pause_count or 0 for w in stages.windows()) <= 1.3 * most


def test_jstat_of_different_jvms_in_one_folder_stays_apart():
    paths = [data(f"samples/jstat/{jvm}-{form}.txt") for jvm in JSTAT_JVMS for form in FORMS]
    runs = analyzed(paths)["runs"]
    owners = [{name.split("/")[-1].split("-gc")[0] for name in run["files"]} for run in runs]
    assert {len(jvms) for jvms in owners} == {1}
    assert set.union(*owners) == set(JSTAT_JVMS)


@pytest.mark.parametrize("form", FORMS)
def test_a_copy_of_jstat_s_output_counts_once(on_disk, form):
    lines = jstat("jdk17-g1", form)
    files = ("jstat.txt", lines), ("jstat.txt.bak", lines)
    alone = on_disk(files[0])["summary"]
    assert on_disk(*files)["summary"] == alone
    assert in_stream(*files, apart=60).total().pause_count == alone["pause_count"]


LOGS = [
    "jdk8-cms-pressure",
    "jdk8-cms-steady-stopped",
    "jdk8-g1-humongous-adaptive",
    "jdk8-serial-steady",
    "jdk11-g1-steady-safepoint",
    "jdk11-parallel-metaspace",
    "jdk11-zgc-steady",
    "jdk17-g1-leak",
    "jdk17-shenandoah-pressure",
    "jdk21-zgcgen-leak",
]
NAMES = ["gc.log", "gc.log.bak", "gc.log.old", *(f"gc.log.{n}" for n in range(9))]
LEAST_LINES = 100  # so that each file holds an event, by which it can be placed


@st.composite
def scatterings(draw, length):
    """Named stretches that hold a whole log between them: cut, overlapping and repeated."""
    stretches, end = [], 0
    while end < length:
        start = max(end - draw(st.sampled_from([0, 0, 1, 3, 40, 400])), 0)
        end += draw(st.integers(LEAST_LINES, length))
        end = end if end < length - LEAST_LINES else length
        stretches.append((start, end))
    for start in draw(st.lists(st.integers(0, length - LEAST_LINES), max_size=3)):
        stretches.append((start, draw(st.integers(start + LEAST_LINES, length))))
    return list(zip(draw(st.permutations(NAMES)), draw(st.permutations(stretches)), strict=False))


@given(st.sampled_from(LOGS), st.data())
@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
def test_however_a_log_is_scattered_the_stream_and_analyze_agree_with_the_whole(
    on_disk, log_name, chance
):
    lines = lines_of(log_name)[:900]
    files = [(name, lines[a:b]) for name, (a, b) in chance.draw(scatterings(len(lines)))]
    whole, result, stages = on_disk(("gc.log", lines)), on_disk(*files), in_stream(*files)
    assert_same_statistics(stages.total(), result["summary"])
    assert result["summary"] == pytest.approx(whole["summary"])
    run_ids = [run["run"] for run in whole["runs"]]
    assert [jvm.run for jvm in stages.jvms()] == [run["run"] for run in result["runs"]] == run_ids


@given(scatterings(600))
@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
def test_a_scattered_log_with_no_clock_has_each_pause_once(on_disk, stretches):
    lines = lines_of("jdk8-parallel-steady-verbose")
    files = [(name, lines[a:b]) for name, (a, b) in stretches]
    assert on_disk(*files)["summary"]["pause_count"] == in_stream(*files).total().pause_count == 600


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize("has_exit", [False, True])
def test_a_subprocess_s_header_leaves_its_parent_one_run_with_its_own_heap(
    on_disk, start, has_exit
):
    parent = collections([young()] * 40, start=start, heap="1024M")
    child = collections([], start=start and start + 20, heap="6G")
    child += ["[0.050s][info][gc,heap,exit] Heap"] * has_exit
    file = "gc.log", [*parent[:24], *child, *parent[24:]]
    (run,) = (run for run in on_disk(file)["runs"] if run["pause_count"])
    assert (run["pause_count"], run["heap_max_bytes"], run["exited"]) == (40, 2**30, False)
    stages = in_stream(file, ("gc.log.bak", file[1]), apart=5)
    assert [pause.run for pause in stages.pauses()] == [run["run"]] * 40


@pytest.mark.parametrize(("start", "step"), [(T0, 0), (T0, 1), (None, 0)])
def test_the_runs_of_a_filtered_crash_loop_are_no_subprocesses(on_disk, start, step):
    lines = []
    for n in range(5):
        began = start and start + 60 * n
        lines += *header(began), pause(12 + step * n, 30, ms=10 + n, start=began)
    assert on_disk(("gc.log", lines))["run_count"] == 5


@either_clock
@pytest.mark.parametrize("until", [48, 52], ids=["the header", "the first pauses"])
def test_a_retry_across_a_restart_leaves_each_run_its_own_heap(start, until):
    lines = collections([young()] * 40, start=start, heap="1G")
    lines += collections([young(11)] * 40, start=start and start + 60, heap="2G")
    stages = Stages().send(lines[:until] + lines[40:], key=b"k").settle()
    assert [jvm.heap_max_bytes for jvm in stages.jvms()] == [2**30, 2**31]
