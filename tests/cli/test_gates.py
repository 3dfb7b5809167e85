"""--require and --fail-on, as a CI job runs them."""

import json

import pytest

from pipeline.analysis.objectives import FIELDS, Objective
from pipeline.analysis.statistics.totals import FIGURES, Totals, merged
from pipeline.cli.gates import check_objectives, finding_failures
from pipeline.files.analysis import analyze_logs
from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from tests.local.commands import run
from tests.support.logs import GCUTIL, T0, collections, full, header, jstat_rows, pause, young


def write(path, *logs):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for lines in logs for line in lines))
    return path


def steady(ms=10, n=100, start=T0):
    return collections([young(ms)] * n, start=start)


def analysis_of(*paths):
    return analyze_logs(LogSet(group_logs(paths)))


def checked(path, text):
    (requirement,) = check_objectives(analysis_of(path), [Objective.parse(text)])
    return requirement


@pytest.fixture
def restarted(tmp_path):
    """A short bad run and a long calm one, with one full pause each, and one that just began."""
    bad = collections([young(400)] * 20 + [full(ms=400)])
    calm = collections([young(10)] * 3000 + [full()], start=T0 + 100)
    return write(tmp_path / "gc.log", bad, calm, header(T0 + 5000))


@pytest.mark.parametrize(
    ("text", "met", "value"),
    [
        ("gc_tot_load<5", False, pytest.approx(41.2, abs=0.1)),  # 1.3 over all runs
        ("pause_p99_seconds<0.1", False, 0.4),
        ("pause_max_seconds<=0.4", True, 0.4),
        ("pause_min_seconds>0.1", False, 0.01),
        ("full_count<2", False, 2),
        ("pause_count>3000", True, 3022),
        ("rss_max_bytes<1e9", None, None),
        ("safepoint_count==0", None, None),
    ],
)
def test_sums_are_judged_over_all_runs_and_the_rest_by_the_worst_run(restarted, text, met, value):
    requirement = checked(restarted, text)
    assert (requirement.met, requirement.value) == (met, value)


def test_the_sums_are_the_fields_that_add_up():
    one = Totals(sketch={0: 1}, **dict.fromkeys(FIGURES, 1))
    one.load.observed_seconds = 1
    added = {name for name, value in merged([one, one]).statistics().items() if value == 2}
    assert added == {name for name in FIELDS if Objective(name, "<", 0).is_of_a_sum}


def test_a_run_that_cant_tell_does_not_hide_behind_one_that_can(tmp_path):
    log = write(tmp_path / "gc.log", steady(), [*header(T0 + 500), pause(0, 9, 8000, T0 + 500)])
    assert checked(log, "gc_tot_load<5").met is None


def test_an_objective_may_hold_for_some_runs_only(tmp_path):
    logs = write(tmp_path / "a.log", steady(10)), write(tmp_path / "b.log", steady(500, start=0))
    strict = [Objective.parse("pause_max_seconds<0.2")]
    (requirement,) = check_objectives(
        analysis_of(*logs), [], lambda found: strict if found.log.endswith("a.log") else []
    )
    assert (requirement.met, requirement.value) == (True, 0.01)


def test_runs_that_are_not_kept_do_not_pass_unseen(tmp_path):
    runs = (steady(900 if n == 0 else 10, n=2, start=T0 + 5000 * n) for n in range(1001))
    analysis = analysis_of(write(tmp_path / "gc.log", *runs))
    (requirement,) = check_objectives(analysis, [Objective.parse("pause_max_seconds<0.2")])
    assert (requirement.met, "last 1,000 runs" in requirement.message) == (None, True)
    assert list(finding_failures(analysis, "critical"))


def test_require_gives_the_measured_value(tmp_path):
    log = write(tmp_path / "gc.log", steady(250))
    done = run(
        "analyze", log, "--json", "--require=pause_max_seconds<0.2", "--require=full_count==0"
    )
    assert done.returncode == 1
    assert done.stderr == f"Missed pause_max_seconds<0.2: it is 0.25 in {log}.\n"
    listed = [
        (r["objective"], r["met"], r["value"]) for r in json.loads(done.stdout)["requirements"]
    ]
    assert listed == [("pause_max_seconds<0.2", False, 0.25), ("full_count==0", True, 0)]
    assert run("analyze", log, "--require=pause_max<1").returncode == 2


def test_last_run_judges_only_that(tmp_path):
    log = write(tmp_path / "gc.log", steady(400), steady(10, start=T0 + 500))
    gate = "analyze", log, "--require", "pause_max_seconds < 0.2"
    assert [run(*gate, *more).returncode for more in ([], ["--last-run"])] == [1, 0]


@pytest.mark.parametrize("gate", ["--fail-on=critical", "--require=full_count==0"])
def test_no_data_fails_a_gate(restarted, tmp_path, gate):
    for arguments in (
        (write(tmp_path / "new.log", header()),),
        (restarted, "--from=9h"),
        (restarted, "--last-run"),
    ):
        done = run("analyze", *arguments, gate)
        assert (done.returncode, "no collection was read" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("after", "status", "cause"),
    [
        (steady(10), 0, ""),
        (steady(2), 0, ""),
        (steady(80), 1, "after.log is worse"),
        (steady(10, n=5), 1, "too little data"),
        (header(), 1, "no collection to compare"),
    ],
    ids=["same", "better", "worse", "short", "empty"],
)
def test_compare_fails_on_worse_and_on_too_little(tmp_path, after, status, cause):
    logs = write(tmp_path / "before.log", steady(10)), write(tmp_path / "after.log", after)
    done = run("compare", *logs, "--fail-on", "worse")
    assert (done.returncode, cause in done.stderr) == (status, True)


def test_compare_requires_of_each_candidate_and_not_of_the_control(tmp_path):
    logs = [write(tmp_path / f"{ms}ms.log", steady(ms)) for ms in (500, 10, 300)]
    done = run("compare", *logs, "--json", "--require", "pause_max_seconds<0.2")
    listed = [(r["candidate"], r["met"]) for r in json.loads(done.stdout)["requirements"]]
    assert listed == [(str(logs[1]), True), (str(logs[2]), False)]
    assert (done.returncode, done.stderr.count("\n"), "0.3 in" in done.stderr) == (1, 1, True)


@pytest.mark.parametrize("names", [("gc.log.0", "gc.log.1", "gc.log"), ("x.log", "y.log", "z.log")])
def test_compare_takes_the_files_of_a_log_as_one_side(tmp_path, names):
    def rotated(folder, lines):
        parts = lines[:104], lines[104:204], lines[204:]
        return sorted(write(tmp_path / folder / n, p) for n, p in zip(names, parts, strict=True))

    before, after = rotated("a", steady(10, 300)), rotated("b", steady(80, 300, T0 + 1000))
    (experiment,) = json.loads(run("compare", *before, *after, "--json").stdout)["experiments"]
    sides = [(group["verdict"], group["pause_count"]) for group in experiment["groups"]]
    assert sides == [(None, 241), ("worse", 241)]
    done = run("compare", *before)
    assert (done.returncode, "These 3 files are all one log" in done.stderr) == (2, True)


def test_fitness_is_shown_only_when_asked_for(tmp_path):
    log = write(tmp_path / "gc.log", steady())
    assert "candidate 1" in (
        text := run("compare", log, log, GCSTREAM_FITNESS_WEIGHTS="1,2,3").stdout
    )
    assert "Fitness" not in text
    for option in ("--fitness", "--percentile=90"):
        assert "Fitness" in run("compare", log, log, option).stdout


@pytest.mark.parametrize(
    ("objective", "met"),
    [
        ("gc_tot_load<5", None),
        ("gc_tot_load<=1", None),
        ("gc_tot_load<1", False),
        ("gc_tot_load>=1", True),
        ("gc_seq_load<5", True),
    ],
)
def test_a_lower_bound_can_miss_an_upper_limit_but_not_meet_it(tmp_path, objective, met):
    samples = write(tmp_path / "jstat.txt", [GCUTIL], jstat_rows(GCUTIL, range(1, 60)))
    requirement = checked(samples, objective)
    assert (requirement.met, requirement.value) == (met, 1)
    assert ("at least 1 in" in requirement.message) == objective.startswith("gc_tot_load")
