"""compare on files, as a user runs it."""

import json
import subprocess

from msgspec.structs import replace

from pipeline.cli.compare import _of_files
from pipeline.cli.sinks import SinkOrLogOptions
from pipeline.model.experiment import Scoring
from pipeline.views.terminal.comparison import comparisons_text
from tests.analysis.experiments.test_compare import DEATH, log
from tests.support.cluster import GCSTREAM


def compare(*arguments):
    return subprocess.run([*GCSTREAM, "compare", *arguments], capture_output=True, text=True)


def test_the_command_on_files(tmp_path):
    paths = [tmp_path / name for name in ("control.log", "slow\x1b[2J.log", "large.log")]
    for path, lines in zip(paths, (log(1), log(2, ms=80), log(3, 5, heap="4G")), strict=True):
        path.write_text("\n".join(lines) + "\n")
    subjects = json.loads(compare("--json", *paths).stdout)["subjects"]
    assert [subject["verdict"] for subject in subjects] == [None, "worse", "trade-off"]
    assert subjects[2]["fitness"] > subjects[0]["fitness"] > subjects[1]["fitness"]
    text = compare(*paths).stdout
    assert "heap: 1g -> 4g" in text
    assert "\x1b" not in text
    assert "JVMs:" not in text
    for arguments, cause in (
        ([paths[0]], "candidate"),
        ([*paths, "--weights=1"], "Bad weights"),
        ([*paths, "--from=99h"], "Check --from"),
    ):
        done = compare(*arguments)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_folder_of_unlike_runs_gets_a_note(tmp_path):
    for seed, heap in enumerate(("1G", "4G")):
        (tmp_path / f"{heap}.log").write_text("\n".join(log(seed, n=10, heap=heap)) + "\n")
    (note,) = compare(tmp_path / "1G.log", tmp_path).stderr.splitlines()
    assert note.startswith(f"The runs in {tmp_path} differ")


def test_a_group_of_the_fleet_names_its_first_jvms(tmp_path):
    paths = [tmp_path / "control.log", tmp_path / "canary.log"]
    for path in paths:
        path.write_text("\n".join(log(1, n=10)) + "\n")
    experiment, _ = _of_files(paths, Scoring(), None, SinkOrLogOptions())
    control, canary = experiment.subjects
    subjects = [replace(control, jvm=name, host="h1") for name in "abcde"]
    subjects.append(replace(canary, jvm="f", host="h2"))
    lines = comparisons_text([replace(experiment, app="shop", subjects=subjects)]).splitlines()
    assert [line for line in lines if "JVMs:" in line] == [
        "  JVMs: a on h1, b on h1, c on h1 and 2 more",
        "  JVMs: f on h2",
    ]


def test_a_smaller_heap_that_ran_out_of_memory_fails_the_gate(tmp_path):
    sides = {"a.log": log(1), "b.log": [*log(2, heap="512M"), DEATH]}
    for name, lines in sides.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    done = compare(*(tmp_path / name for name in sides), "--fail-on", "worse")
    assert (done.returncode, "It loses in out-of-memory errors" in done.stderr) == (1, True)
