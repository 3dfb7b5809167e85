"""One log of jstat in several files. In a wrong order, growth between two would count twice."""

import os

import pytest

from pipeline.model.finding import Finding
from tests.support.corpus import analyzed
from tests.support.logs import GC, GCUTIL, T0, filebeat, jstat_rows, text
from tests.support.stages import Stages


def rows(first, last, step=10, has_header=True):
    """The JVM pauses once in each second of its uptime."""
    return [GCUTIL] * has_header + jstat_rows(GCUTIL, range(first, last + 1, step))


def on_disk(folder, files, written):
    for n, (lines, time) in enumerate(zip(files, written, strict=True)):
        (file := folder / f"jstat.log.{n}").write_text(text(lines))
        os.utime(file, (T0 + time,) * 2)
    return [run["pause_count"] for run in analyzed([folder])["runs"]]


def shipped(*files):
    values = (filebeat(lines, f"/logs/jstat.log.{n}") for n, lines in enumerate(files))
    return [value for file in values for value in file]


@pytest.mark.parametrize("headers", [(1, 0, 0, 0), (1, 0, 1, 0)], ids=["one header", "some"])
def test_files_that_were_rotated_by_copying_have_no_header(tmp_path, headers):
    files = [rows(500 * n + 10, 500 * n + 500, has_header=has) for n, has in enumerate(headers)]
    assert on_disk(tmp_path, files, [0] * 4) == [1990]
    assert Stages(2e9).send(shipped(*files)).settle().total().pause_count == 1990


@pytest.mark.parametrize(("step", "overlap"), [(10, 0), (10, 30), (300, 0)])
def test_files_that_go_on_from_each_other_need_no_times(tmp_path, step, overlap):
    files = [rows(3000 * n + 300 - overlap, 3000 * n + 3300 - step, step) for n in range(3)]
    assert on_disk(tmp_path, files, [9200, 9100, 9000]) == [9000 - step + overlap]


@pytest.mark.parametrize(
    ("written", "counts"),
    [((500, 9400), [9390]), ((500, 500), [490, 400]), ((0, 4000), [490, 400])],
)
def test_growth_in_a_gap_counts_only_if_the_times_show_one_jvm(tmp_path, written, counts):
    assert on_disk(tmp_path, [rows(10, 500), rows(9000, 9400)], written) == counts


def test_a_file_with_no_header_goes_on_after_any_gap(tmp_path):
    assert on_disk(tmp_path, [rows(10, 500), rows(9000, 9400, has_header=False)], [0, 0]) == [9390]


def test_a_header_alone_serves_the_rows_of_the_next_file(tmp_path):
    assert on_disk(tmp_path, [[GCUTIL], rows(10, 500, has_header=False)], [0, 500]) == [490]


def test_files_with_no_uptimes_that_overlap_need_no_times(tmp_path):
    files = [[line.split(" ", 1)[1] for line in rows(n, n + 500)] for n in (10, 490, 970)]
    assert on_disk(tmp_path, files, [9200, 9100, 9000]) == [1460]


def test_two_runs_may_rotate_at_the_same_uptime(tmp_path):
    files = rows(10, 500), rows(510, 900), rows(5, 495), rows(505, 705, has_header=False)
    assert on_disk(tmp_path, files, [500, 900, 2495, 2705]) == [890, 700]


@pytest.mark.parametrize("again", [[], [rows(500, 700)]], ids=["alone", "with a copy"])
def test_the_next_file_goes_on_from_the_latest_though_an_older_one_came_between(again):
    stages = Stages(2e9)
    for n, lines in enumerate([rows(500, 700), rows(10, 490), *again, rows(710, 900)]):
        values = filebeat(lines, f"/logs/jstat.log.{n}", fingerprint=False)
        stages.send(value.replace(b'"inode":"7"', b'"inode":"%d"' % n) for value in values)
        stages.settle().wait(5)
    assert stages.total().pause_count == 400 + 480


@pytest.mark.parametrize(("step", "first", "count"), [(10, 9000, 490 + 400), (300, 610, 900)])
def test_another_shipper_s_old_files_are_one_jvm_s_only_if_they_follow_on(step, first, count):
    files = rows(10, 500, step), rows(first, first + 400, step)
    assert Stages(2e9).send(shipped(*files)).settle().total().pause_count == count


def test_two_forms_that_were_rotated_by_copying_count_once(tmp_path):
    for name, title in ("gc.txt", GC), ("util.txt", GCUTIL):
        (tmp_path / f"{name}.1").write_text(text([title], jstat_rows(title, range(10, 500, 10))))
        (tmp_path / name).write_text(text(jstat_rows(title, range(500, 900, 10))))
    assert analyzed([tmp_path])["summary"]["pause_count"] == 880


def test_a_copy_of_an_early_part_does_not_part_the_files_around_a_gap(tmp_path):
    files = rows(10, 1000), rows(10, 400), rows(1200, 1500)
    assert on_disk(tmp_path, files, [1000, 5000, 1500]) == [1490]


def test_a_leap_in_the_counters_is_another_jvm_whose_uptime_happens_to_follow(tmp_path):
    busy = [row.replace(f" {n} ", f" {9 * n} ") for n in (510, 520) for row in rows(n, n)[1:]]
    assert on_disk(tmp_path, [rows(10, 500), [GCUTIL, *busy]], [500, 90_000]) == [490, 90]


def test_jvms_whose_rows_are_alike_each_get_their_own_finding():
    lines = rows(10, 200)
    lines[10] = lines[10].replace(" 9.0 ", " 900.0 ", 1)
    stages = Stages(2e9)
    for host in "node-1", "node-2":
        stages.send(filebeat(lines, host=host))
    findings = [f for f in stages.settle().of(Finding) if f.code == "inconsistent-jstat"]
    assert (len({f.run for f in findings}), len({f.episode for f in findings})) == (1, 2)


def test_another_shipper_s_old_files_of_one_row_each_are_one_jvm_s():
    files = (rows(uptime, uptime) for uptime in range(300, 2401, 300))
    assert Stages(2e9).send(shipped(*files)).settle().total().pause_count == 2100
