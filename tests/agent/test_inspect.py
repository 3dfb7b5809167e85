"""`gcstream inspect`, on real JVMs that have no flags for it."""

import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pipeline.agent.attach import jcmd
from pipeline.agent.recording import record
from tests.local.commands import run
from tests.support.cluster import GCSTREAM
from tests.support.recordings import compile_leaks, leaking
from tests.support.waiting import wait_for

SMALL = "-Xmx256m", "-Xmn8m", "-XX:+UseG1GC"
METHODS = {"map": "remember", "listeners": "subscribe", "local": "trace", "queue": "submit"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    compile_leaks(folder := tmp_path_factory.mktemp("inspect"))
    return folder


def recordings_in(jvm):
    return re.findall(r"gcstream-\w+", jcmd(jvm.pid, "JFR.check"))


def inspected(jvm, seconds, *options):
    done = run("inspect", str(jvm.pid), "--seconds", str(seconds), "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("kind", ["listeners", "local"])
def test_it_names_the_leaking_method_and_forces_no_collection(folder, kind):
    with leaking(folder, f"{kind} 600 1500 60", *SMALL) as jvm:
        said = inspected(jvm, 8)
        assert not recordings_in(jvm)
    assert said["memory"]["retainers"][0]["method"] == f"Leaks.{METHODS[kind]}"
    assert said["memory"]["allocators"][0]["method"] == "Leaks.render"
    assert (said["summary"]["pause_count"] > 0, said["summary"]["full_count"]) == (True, 0)


def test_with_no_old_collection_nothing_is_called_a_leak_and_the_gc_roots_settle_it(folder):
    promoting = "-Xmx512m", "-Xmn8m", "-XX:+UseSerialGC", "-XX:MaxTenuringThreshold=0", "-Xms512m"
    with (
        leaking(folder, "cache 600 3000 60", *promoting) as cache,
        leaking(folder, "map 600 3000 60", *promoting) as leak,
        ThreadPoolExecutor() as pool,
    ):
        said = run("inspect", str(cache.pid), "--seconds", "8").stdout
        of_cache, of_leak = pool.map(lambda jvm: inspected(jvm, 12, "--gc-roots"), (cache, leak))
    assert ("Retained by" in said, "memory-leak" in said) == (False, False)
    assert ("Promoted by" in said, "This does not show a leak" in said) == (True, True)
    assert (of_cache["memory"]["retainers"], of_cache["memory"]["proven"]) == ([], True)
    assert [site["method"] for site in of_leak["memory"]["retainers"]] == ["Leaks.remember"]
    assert (of_leak["memory"]["proven"], of_leak["summary"]["full_count"]) == (True, 0)


def test_churn_is_not_accused_and_a_report_can_be_written(folder, tmp_path):
    with leaking(folder, "churn 600 0 100", *SMALL) as jvm:
        assert not inspected(jvm, 5)["memory"]["retainers"]
        run("inspect", str(jvm.pid), "--seconds", "2", "-o", tmp_path / "jvm.html")
    assert "Leaks.render" in (tmp_path / "jvm.html").read_text()


def test_a_recording_holds_neither_the_environment_nor_the_properties(folder):
    secret = os.environ | {"PASSWORD": "hunter2"}
    with leaking(folder, "churn 600 0 10", env=secret) as jvm, record(jvm.pid, 1) as file:
        data = file.read()
    assert (data[:4], b"hunter2" in data, b"java.class.path" in data) == (b"FLR\0", False, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_leaves_the_jvm_as_it_found_it(folder, number):
    with leaking(folder, "churn 600 0 10") as jvm:
        command = [*GCSTREAM, "inspect", str(jvm.pid), "--seconds", "600"]
        with subprocess.Popen(command, start_new_session=True) as watcher:
            (name,) = wait_for(lambda: recordings_in(jvm), "the recording")
            os.killpg(watcher.pid, number)
        wait_for(lambda: not any(Path("/tmp").glob(f"{name}.*")), "its files to go")
        assert (recordings_in(jvm), jvm.poll()) == ([], None)


def test_it_says_why_it_can_t_attach_and_harms_nothing(folder):
    def refusal(process):
        done = run("inspect", str(process.pid))
        assert done.returncode == 2
        return done.stderr

    with leaking(folder, "churn 600 0 1", "-XX:+DisableAttachMechanism") as jvm:
        assert "Restart it without that flag" in refusal(jvm)
        jvm.send_signal(signal.SIGSTOP)
        assert f"kill -CONT {jvm.pid}" in refusal(jvm)
    assert f"There is no process {jvm.pid}" in refusal(jvm)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert "is not a JVM" in refusal(other)
        assert other.poll() is None


def watching(jvm, seconds):
    command = [*GCSTREAM, "inspect", str(jvm.pid), "--seconds", str(seconds), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_an_idle_jvm_that_two_watch_at_once_is_one_run(folder):
    # JFR's own garbage must fit, and the default size depends on the machine.
    with leaking(folder, "churn 600 0 0", "-Xms512m", "-Xmn256m") as jvm:
        watchers = [watching(jvm, 2), watching(jvm, 3)]
        answers = [json.loads(watcher.communicate()[0]) for watcher in watchers]
    assert [(len(said["runs"]), said["summary"]["pause_count"]) for said in answers] == [(1, 0)] * 2
    assert not any(said["memory"]["retainers"] for said in answers)


def test_many_that_attach_at_once_are_answered_and_cause_no_thread_dump(folder):
    many = 40  # the backlog of a JVM's socket is 5
    with leaking(folder, "churn 600 0 0") as jvm, ThreadPoolExecutor(many) as pool:
        assert all(pool.map(jcmd, [jvm.pid] * many, ["VM.version"] * many))
        jvm.terminate()
        assert jvm.stdout.read() == b""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_files_are_private_and_a_jvm_that_ends_meanwhile_gives_what_it_had(folder, number):
    def has_flushed_a_pause(repository):
        answer = run("analyze", "--json", *repository.iterdir()).stdout
        return answer and json.loads(answer)["summary"]["pause_count"]

    with leaking(folder, "churn 600 0 50", *SMALL) as jvm, watching(jvm, 600) as watcher:
        try:
            (name,) = wait_for(lambda: recordings_in(jvm), "the recording")
            wait_for(lambda: not Path(f"/tmp/{name}.jfc").exists(), "the settings to go")
            (repository,) = wait_for(lambda: list(Path("/tmp").glob(f"2*_{jvm.pid}")), "its folder")
            wait_for(lambda: repository.stat().st_mode & 0o777 == 0o700, "it to be private")
            assert Path(f"/tmp/{name}.jfr").stat().st_mode & 0o777 == 0o600
            wait_for(lambda: has_flushed_a_pause(repository), "a pause on disk")
        finally:
            jvm.send_signal(number)
        answer, said = watcher.communicate()
    shutil.rmtree(repository, ignore_errors=True)
    assert "has exited" in said
    if number == signal.SIGTERM:  # a kill may cut a chunk short, and that is status 2
        assert watcher.returncode == 0
    assert json.loads(answer)["summary"]["pause_count"] > 0
    assert not any(Path("/tmp").glob(f"{name}.*"))


def test_a_jvm_s_own_recording_goes_on_and_gets_no_partial_count_of_safepoints(folder, tmp_path):
    with leaking(folder, "churn 600 0 50", *SMALL) as jvm:
        jcmd(jvm.pid, "JFR.start name=own settings=default")
        assert inspected(jvm, 2)["summary"]["safepoint_count"] > 0
        jcmd(jvm.pid, f"JFR.stop name=own filename={tmp_path}/own.jfr")
    summary = json.loads(run("analyze", "--json", tmp_path / "own.jfr").stdout)["summary"]
    assert (summary["pause_count"] > 0, summary["safepoint_count"]) == (True, None)


def test_a_jvm_whose_file_of_options_forbids_attaching_is_not_signalled(idlers, tmp_path):
    (options := tmp_path / "options").write_text("-XX:+DisableAttachMechanism")
    with idlers.running(f"@{options}") as jvm:
        assert "Restart it without that flag" in run("inspect", str(jvm.pid)).stderr
        assert jvm.communicate()[0] == b""  # and no dump of its threads
