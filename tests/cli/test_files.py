"""The commands that read files, as a user runs them."""

import json
import shlex
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.local.commands import run
from tests.support.cluster import GCSTREAM
from tests.support.logs import header, pause, pauses
from tests.support.needs import data


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "gc.log"
    path.write_text("\n".join(header() + pauses(20, ms=50)) + "\n")
    return path


@pytest.mark.parametrize(
    "command", ["up", "broker", "worker", "ship", "read", "top", "analyze", "events"]
)
def test_help_gives_an_example(command):
    assert f"gcstream {command}" in run(command, "--help").stdout.split("Example")[1]


def test_analyze_prints_a_summary(log):
    printed = run("analyze", log).stdout
    for expected in (
        "G1, 4 CPUs",
        "5.25% (pauses 5.25%, concurrent 0.00%)",
        "20, taking 1 s",
        "G1 Evacuation Pause",
    ):
        assert expected in printed


def test_standard_input_gives_the_same_as_a_file(log):
    from_file = json.loads(run("analyze", log, "--json").stdout)
    piped = json.loads(run("analyze", "-", "--json", stdin=log.read_text()).stdout)
    assert piped["summary"] == from_file["summary"]
    assert (from_file["runs"][0]["files"], from_file["lines"]["total"]) == ([str(log)], 22)


def test_events_are_json_lines_with_utc_times(log):
    events = [json.loads(line) for line in run("events", log).stdout.splitlines()]
    assert len(events) == 20
    expected = {"kind": "pause", "jvm": "gc.log", "end": "2026-01-01T12:00:01Z", "thread": None}
    assert expected.items() <= events[0].items()


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("jdk25-zgcgen-steady-gconly", "-Xlog:gc*"),
        ("jdk8-serial-explicit-notime", "-XX:+PrintGCDateStamps"),
    ],
)
def test_a_log_that_cannot_give_a_load_names_the_flag(name, advice):
    printed = run("analyze", data(f"corpus/jvm/{name}.log")).stdout
    assert advice in printed
    assert "gc_tot_load     -" in printed


def test_events_says_if_its_period_has_none(tmp_path):
    (log := tmp_path / "gc.log").write_text("\n".join(pauses(3)))
    assert "No event is in that period" in run("events", log, "--from", "1h").stderr


@pytest.mark.parametrize("command", ["analyze", "events"])
@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "Can't read"), (b"", "no GC log"), (b"hello\n\xff", "no GC log")],
)
def test_bad_input_gets_a_message(tmp_path, command, content, message):
    path = tmp_path / "gc.log"
    if content is not None:
        path.write_bytes(content)
    done = run(command, path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_log_s_text_cannot_drive_the_terminal(tmp_path):
    path = tmp_path / "\x1b[2J.log"
    path.write_text(
        pause(0, 1).replace("G1 Evac", "\x1b[31m") + "\n" + pause(1, 2).replace("0ms", "\x1b[1m")
    )
    printed = run("analyze", path).stdout
    assert "\x1b" not in printed
    assert "\\x1b[2J.log" in printed


def test_analyze_loads_nothing_of_the_stream(log):
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", "analyze", log]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pipeline.parsers" in imported
    stream = "faust", "confluent_kafka", "pydantic", "fastavro", "pipeline.doctor"
    assert not [name for name in stream if name in imported]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--fail-on", "warning"], 1),
        (["--fail-on", "critical"], 0),
        (["--fail-on", "info", "--thresholds", "repeats=100"], 0),
        (["--thresholds", "repeat=1"], 2),
    ],
)
def test_fail_on_gates_a_job(options, status):
    log = data("corpus/jvm/jdk8-parallel-explicit-comma.log")
    done = subprocess.run([*GCSTREAM, "analyze", log, *options], capture_output=True, text=True)
    assert done.returncode == status
    assert ("explicit-gc" in done.stderr) == (status == 1)


@pytest.mark.parametrize("command", ["analyze --json", "events", "report -o -"])
def test_a_full_disk_and_a_closed_input_are_named(command, log):
    for redirection, cause in ((f"{log} >/dev/full", "No space"), ("- <&-", "closed")):
        script = f"{shlex.join(GCSTREAM)} {command} {redirection}"
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_name_that_is_not_utf8_is_spelled_out(log):
    odd = log.rename(log.with_name("gc\udcff.log"))
    done = subprocess.run([*GCSTREAM, "analyze", "--json", odd], capture_output=True)
    assert json.loads(done.stdout)["runs"][0]["files"][0].endswith("gc\\xff.log")


def test_a_report_does_not_overwrite_its_standard_input(log):
    before = log.read_text()
    with log.open() as source:
        done = subprocess.run([*GCSTREAM, "report", "-", "-o", log], stdin=source)
    assert (done.returncode, log.read_text()) == (2, before)


def test_with_standard_error_closed_no_message_joins_the_results(log):
    (log.parent / "notes.txt").write_text("hello\n")
    script = shlex.join([*GCSTREAM, "analyze", "--json", str(log.parent)]) + " 2>&-"
    done = subprocess.run(["bash", "-c", script], capture_output=True, check=True)
    assert json.loads(done.stdout)["summary"]["pause_count"] == 20


def test_a_name_that_the_terminal_s_encoding_lacks_is_spelled_out(log):
    done = run("analyze", log.rename(log.with_name("店.log")), PYTHONIOENCODING="cp1252")
    assert (done.returncode, r"\u5e97.log" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    "command",
    [
        "events {}",
        "compare {0} {0}",
        "report {} -o -",
        "printgcstats -v cpus=4 {}",
        "gcviewer {} -",
    ],
)
def test_every_command_tells_of_the_lines_that_it_left_out(command, log):
    with log.open("a") as file:
        print(pause(20, 21).replace("0ms", "0xs"), "x" * 300_000, sep="\n", file=file)
    done = run(*shlex.split(command.format(shlex.quote(str(log)))))
    assert done.returncode == 0
    assert "not understood, and are left out: 1." in done.stderr
    assert "too long, and are left out: 1." in done.stderr


@pytest.mark.parametrize("command", ["report - -o", "flame - -o", "gcviewer -"])
def test_a_missing_folder_is_refused_before_the_input_is_read(command, tmp_path):
    done = run(*command.split(), tmp_path / "nowhere" / "out", stdin="hello\n")
    assert (done.returncode, "there is no folder" in done.stderr) == (2, True)


def test_version():
    done = run("--version")
    assert (done.returncode, done.stdout) == (0, f"gcstream {version('gcstream')}\n")
