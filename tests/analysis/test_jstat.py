import gzip

import pytest

from pipeline.analysis.jstat import MAX_LISTED, JstatRow, check
from pipeline.files.jstat import check_files
from tests.support.corpus import analyzed
from tests.support.needs import data


def real(name, collector=None):
    (checked,), faults = check_files([data(f"samples/jstat/{name}.txt")], collector)
    assert not faults
    return checked


def planted(folder, name, column, value, lines=(3,), collector=None):
    header, *rows = map(str.split, data(f"samples/jstat/{name}.txt").read_text().splitlines())
    for line in lines:
        rows[line - 2][header.index(column)] = str(value)
    (folder / "planted").write_text("\n".join(" ".join(cells) for cells in [header, *rows]))
    (checked,), _ = check_files([folder / "planted"], collector)
    return checked


def test_no_real_row_breaks_a_rule_whether_or_not_the_collector_is_named():
    paths = sorted(data("samples/jstat").iterdir())
    assert len(paths) >= 60
    for path in paths:
        collector = path.name.split("-")[1]
        rows = [line for line in path.read_text().splitlines() if "YGC" not in line]
        for checked in (real(path.stem), real(path.stem, collector)):
            assert (checked.broken.first, checked.rows) == ([], len(rows)), path.name
            assert [run.collector for run in checked.runs] in ([collector], [None]), path.name


@pytest.mark.parametrize(
    ("name", "column", "value", "rule"),
    [
        ("jdk17-serial-gccapacity-t", "NGCMN", 99999, "NGCMN <= NGC"),
        ("jdk25-zgc-gccapacity-t", "NGCMX", 1, "NGC <= NGCMX"),
        ("jdk17-shenandoah-gccapacity-t", "OGC", 1, "OGCMN <= OGC"),
        ("jdk17-g1-gccapacity-t", "MC", 9999999, "MC <= MCMX"),
        ("jdk17-g1-gccapacity-t", "EC", 999999, "EC <= NGC"),
        ("jdk8-parallel-gccapacity-t", "S0C", 80000, "NGC >= S0C + S1C + EC"),
        ("jdk17-serial-gccapacity-t", "OC", 7, "OC = OGC"),
        ("jdk17-g1-gc-t", "OU", 999999, "OU <= OC"),
        ("jdk8-serial-gc-t", "GCT", 99, "GCT = YGCT + FGCT"),
        ("jdk8-serial-gc-t", "YGC", 1, "YGC never falls"),
        ("jdk17-serial-gcutil-h3", "YGC", 1, "YGC never falls"),
        ("jdk17-serial-gcutil-h3", "O", 100.01, "0 <= O <= 100"),
    ],
)
def test_a_planted_fault_is_named(tmp_path, name, column, value, rule):
    broken = planted(tmp_path, name, column, value).broken.first
    assert [(b.line, b.values[column]) for b in broken if b.rule == rule] == [(3, value)]


def test_a_gap_in_the_young_generation_is_a_fault_only_if_the_collector_has_none(tmp_path):
    def n_broken(collector):
        return planted(tmp_path, "jdk17-serial-gccapacity-t", "EC", 1, (3,), collector).broken.count

    assert [n_broken(collector) for collector in (None, "parallel", "serial")] == [0, 0, 1]


def test_g1_may_tear_one_row_but_not_two_together(tmp_path):
    assert [(b.line, b.rule) for b in real("jdk17-g1-gccapacity-t").torn.first] == [(4, "OC = OGC")]
    twice = planted(tmp_path, "jdk25-g1-gccapacity-t", "OC", 7, lines=(3, 4))
    assert [breach.line for breach in twice.broken.first] == [3, 4]


def test_rates_are_the_growth_from_the_first_row_to_the_last():
    (run,) = real("jdk17-g1-gc-t").runs
    assert (run.young_count, run.full_count, run.concurrent_count) == (28 - 16, 0, 4)
    assert run.young_per_second == pytest.approx(12 / (4.5 - 2.4))
    assert run.pause_percent == pytest.approx(100 * (0.298 - 0.210) / 2.1)


def test_what_rows_do_not_tell_is_unknown():
    (shenandoah,) = real("jdk25-shenandoah-gc-t").runs
    (untimed,) = real("jdk17-serial-gcutil-h3").runs
    assert (shenandoah.pause_seconds, shenandoah.full_count, shenandoah.young_count) == (None,) * 3
    assert (untimed.young_per_second, untimed.pause_percent, untimed.concurrent_count) == (
        None,
    ) * 3
    assert untimed.young_count > 0


@pytest.mark.parametrize("name", ["jdk17-serial-gc-t", "jdk17-serial-gcutil-h3"])
def test_a_restart_is_another_run_and_no_fault(tmp_path, name):
    (tmp_path / "twice").write_text(data(f"samples/jstat/{name}.txt").read_text() * 2)
    (checked,), _ = check_files([tmp_path / "twice"], None)
    assert (len(checked.runs), checked.broken.count) == (2, 0)


def test_all_breaches_are_counted_and_the_first_are_kept():
    broken = check("f", (JstatRow(n, {"O": 101.0}) for n in range(MAX_LISTED + 5))).broken
    assert (broken.count, len(broken.first)) == (MAX_LISTED + 5, MAX_LISTED)


def test_a_bad_file_in_a_folder_costs_only_itself(tmp_path):
    rows = data("samples/jstat/jdk17-g1-gc-t.txt").read_bytes()
    (tmp_path / "a.hprof").write_bytes(b"JAVA PROFILE 1.0.2\0")
    (tmp_path / "b.gz").write_bytes(gzip.compress(rows)[:-8])
    (tmp_path / "c.txt").write_bytes(rows)
    checked, faults = check_files([tmp_path], None)
    assert [file.rows for file in checked] == [real("jdk17-g1-gc-t").rows] * 2
    assert faults == [f"{tmp_path / 'b.gz'} is cut short."]


GCNEW = """\
 S0C    S1C    S0U    S1U   TT MTT  DSS      EC       EU     YGC     YGCT
2176.0 2176.0    0.0    0.0  1  15 1088.0  17472.0  12888.9      5    0.100
2176.0 2176.0    0.0    0.0  1  15 1088.0  17472.0   1000.0      9    0.180
"""


def test_rows_of_one_generation_are_not_taken_for_the_heap(tmp_path):
    (tmp_path / "new.txt").write_text(GCNEW)
    assert analyzed([tmp_path / "new.txt"])["run_count"] == 0
    checked, (fault,) = check_files([tmp_path / "new.txt"], None)
    assert not checked
    assert "Run jstat -t with -gc," in fault


def test_rows_of_one_generation_are_not_read_under_an_earlier_header(tmp_path):
    as_many_columns = data("samples/jstat/jdk8-serial-gcutil-h3.txt").read_text()
    (tmp_path / "both.txt").write_text(as_many_columns + GCNEW)
    (checked,), (fault,) = check_files([tmp_path / "both.txt"], None)
    assert (checked.rows, checked.broken.count) == (real("jdk8-serial-gcutil-h3").rows, 0)
    assert f"line {len(as_many_columns.splitlines()) + 1} " in fault
