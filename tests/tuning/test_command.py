"""`gcstream tune`, as a user runs it."""

import json
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.local.commands import living, run, running_with, started
from tests.support.needs import program
from tests.support.waiting import wait_for

POOR = "-Xmx256m", "-XX:+UseSerialGC", "-Xmn2m"


def tune(state, *options, classes, load="orders 300"):
    java = program("java"), *POOR, "-cp", classes, "Batch", *load.split()
    return "tune", "--state", state, *options, "--", *java


def seconds_of_a_run(classes):
    began = time.monotonic()
    subprocess.run([program("java"), *POOR, "-cp", classes, "Batch", "shirker", "300"], check=True)
    return time.monotonic() - began


def test_poor_flags_are_mended_and_a_trial_that_shirks_does_not_win(classes, tmp_path):
    options = "--json", "-o", tmp_path / "tune.html", "--max-slowdown", "50"
    options += "--work", r"did (\S+) steps"
    progress = ""
    # With time for under 20 runs, the search would end before it has tried another collector.
    seconds = max(50, round(50 * seconds_of_a_run(classes)))
    for budget in (f"{seconds}s", f"{4 * seconds}s"):  # if the first runs out, it resumes
        done = run(
            *tune(tmp_path, "--budget", budget, *options, classes=classes, load="shirker 300")
        )
        assert done.returncode == 0, done.stderr
        said, progress = json.loads(done.stdout), progress + done.stderr
        if said["finished"]:
            break
    best = said["best"]
    assert best["flags"][:2] == ["-XX:+UseSerialGC", "-Xmx256m"], said["verdict"]
    assert best["gain"]["value"] > 0.5
    assert any("of the work" in (trial["reason"] or "") for trial in said["trials"])
    assert progress.count(": -XX") + progress.count(": the given flags") == len(said["trials"])
    page = (tmp_path / "tune.html").read_text()
    assert all(text in page for text in (*best["flags"], "What changes", "of the work"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_search_leaves_no_process_and_resumes(classes, tmp_path, number):
    stall, log = tmp_path / "stall", tmp_path / "log"
    script = f"java -cp {classes} Batch primes 1; test -e {stall} || exec touch {stall}; "
    script += f"test -s {stall} || setsid java -cp {classes} Batch primes 99999999999"
    command = "tune", "--state", tmp_path, "--budget", "1h", "--", "sh", "-c", script

    with started(*command, log=log) as search:

        def stalled_jvm_s_options():
            for jvm in running_with("99999999999", search.children(True)):
                with suppress(psutil.Error):  # while setsid turns into java, it has no environment
                    return jvm.environ().get("_JAVA_OPTIONS")
            return None

        options = wait_for(stalled_jvm_s_options, "the second run")
        processes = search.children(True)
        assert "is running this very command" in run(*command).stderr
        search.send_signal(number)
        assert search.wait() == (130 if number == signal.SIGINT else -9)
    folder = Path(options.partition("LogFile=")[2].partition("/vm-")[0])
    wait_for(lambda: not (living(processes) or folder.exists()), "all that it made to go")
    stall.write_text("over")
    done = run(*command)
    assert ("Resuming after" in done.stderr, "nothing to gain" in done.stdout) == (True, True)


def test_a_flag_that_its_jvm_would_refuse_is_named(classes, tmp_path):
    command = (
        program("java"),
        "-XX:MaxGCPauseMilis=5",
        "-Xmx64m",
        "-cp",
        classes,
        "Batch",
        "orders",
        "30",
    )
    done = run("tune", "--", *command, XDG_STATE_HOME=str(tmp_path))
    assert (done.returncode, "Unrecognized VM option 'MaxGC" in done.stderr) == (2, True)


def test_a_requirement_that_nothing_was_found_for_fails_the_command(classes, tmp_path):
    options = "--budget", "20s", "--require", "pause_count>1000000"
    done = run(*tune(tmp_path, *options, classes=classes, load="primes 1"))
    assert (done.returncode, "meet --require" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give the command to tune"),
        ("--budget soon -- java", "Bad budget"),
        ("--load x -- java", "needs both --load and --ready"),
        ("--minimize x -- java", "needs one group"),
        ("--objective p99 --maximize (x) -- java", "only one of"),
        ("--suggest --app a -- java", "runs nothing"),
        ("--suggest", "needs --app"),
        ("-- no-such-program", "Can't run no-such-program"),
        ("-- java NoSuchClass", "Could not find or load main class"),
    ],
)
def test_a_mistake_is_named(tmp_path, arguments, message):
    done = run("tune", *arguments.split(), XDG_STATE_HOME=str(tmp_path))
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not list(tmp_path.glob("gcstream/*"))
