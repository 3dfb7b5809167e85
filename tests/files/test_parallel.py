"""Child processes that parse a file change nothing but the time that it takes."""

import gzip
import os
import signal
import subprocess
import sys
import zipfile
from itertools import islice

import msgspec
import psutil
import pytest

from pipeline.files import parallel, source
from pipeline.files.analysis import analyze_logs
from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from pipeline.files.source import find_files
from tests.support.cluster import GCSTREAM
from tests.support.corpus import corpus
from tests.support.logs import header, line, pauses
from tests.support.needs import data
from tests.support.stretch import stretched
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two CPUs"
)

CASES = corpus()
OTHERS = sorted(
    path
    for folder in ("corpus/field", "samples", "recordings")
    for path in data(folder).iterdir()
    if path.suffix not in (".md", ".json")
)


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 2048)
    monkeypatch.setattr(parallel, "FIRST_BLOCKS", 2)
    monkeypatch.setattr(parallel, "SEGMENT_BLOCKS", 2)


@pytest.fixture
def parsed_here(monkeypatch):
    """The blocks that no child parsed for us."""
    blocks, parse = [], LogSet._parse_block

    def noting(logs, session, block):
        blocks.append(block)
        return parse(logs, session, block)

    monkeypatch.setattr(LogSet, "_parse_block", noting)
    return blocks


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """It has several segments of the usual size."""
    path = tmp_path_factory.mktemp("long") / "gc.log"
    path.write_text("\n".join([*header(), *pauses(30_000)]))
    return path


def outcome(paths, may_fork):
    logs, records = LogSet(group_logs(paths), may_fork=may_fork), []
    analysis = analyze_logs(
        logs,
        watch=lambda result: records.append(
            [[t.event for t in result.events], [t.sample for t in result.samples], result.stacks]
        ),
    )
    return msgspec.json.encode([analysis.as_json(), records, logs.faults]), logs.skipped


def assert_same(*paths):
    forked = outcome(paths, may_fork=True)
    assert forked == outcome(paths, may_fork=False)
    return forked[0]


def start_reading(log):
    """The results so far, the rest, and the children that are still parsing those."""
    before = set(psutil.Process().children())
    results = LogSet(group_logs([log]), may_fork=True).read()
    first = list(islice(results, parallel.FIRST_BLOCKS + 1))
    return first, results, set(psutil.Process().children()) - before


@pytest.mark.parametrize("lead_in_chars", [1, 4000], ids=["wrong guesses", "right ones"])
@pytest.mark.parametrize("name", CASES)
def test_real_logs(name, lead_in_chars, monkeypatch):
    monkeypatch.setattr(parallel, "LEAD_IN_CHARS", lead_in_chars)
    monkeypatch.setattr(parallel, "MOST_MISSES", 1000)
    assert_same(*CASES[name]["paths"])


@pytest.mark.parametrize("name", ["jdk17-g1-leak", "jdk8-cms-steady-stopped"])
def test_the_guesses_are_right(name, parsed_here, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "BLOCK_BYTES", 64 * 1024)
    results = list(LogSet(group_logs([stretched(name, 20, tmp_path)]), may_fork=True).read())
    assert len(parsed_here) == parallel.FIRST_BLOCKS < len(results) / 10


def test_guessing_stops_in_a_log_that_misleads(tmp_path, parsed_here, monkeypatch):
    """A cycle that never ends stays in the true state, and is in no guess."""
    monkeypatch.setattr(parallel, "MOST_MISSES", 1)
    lines = [*header(), line(0, 0.5, "Concurrent Mark Cycle"), *pauses(1000, first=1)]
    (log := tmp_path / "gc.log").write_text("\n".join(lines))
    n_blocks = len(list(LogSet(group_logs([log]), may_fork=True).read()))
    assert parallel.SEGMENT_BLOCKS < len(parsed_here) < n_blocks / 3
    assert_same(log)


@pytest.mark.parametrize("path", OTHERS, ids=lambda path: path.name)
def test_failures_samples_and_recordings(path):
    assert_same(path)


@pytest.mark.parametrize("name", ["jdk17-g1-leak", "jdk8-cms-premature-tenuring-heapatgc"])
@pytest.mark.parametrize("shared_lines", [0, 5, 400])
def test_a_record_goes_on_in_the_next_file(tmp_path, name, shared_lines):
    lines = CASES[name]["paths"][0].read_text().splitlines(keepends=True)
    (tmp_path / "gc.log.0").write_text("".join(lines[:707]))
    (tmp_path / "gc.log").write_text("".join(lines[707 - shared_lines :]))
    assert_same(tmp_path)


def test_bad_files_have_the_same_faults(tmp_path):
    text = CASES["jdk17-g1-leak"]["paths"][0].read_bytes()
    (tmp_path / "cut.log.gz").write_bytes(gzip.compress(text)[:-900])
    (tmp_path / "reversed.log").write_text("\n".join(reversed(pauses(50))))
    (tmp_path / "core").write_bytes(b"\x7fELF" + bytes(200))
    for path in (tmp_path, *tmp_path.iterdir()):
        assert_same(path)
    assert b"newest line first" in assert_same(tmp_path)
    assert b"not a GC log" in assert_same(tmp_path / "core")


def test_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        for name in ("jdk17-g1-leak", "jdk8-cms-steady-stopped"):
            archive.write(CASES[name]["paths"][0], f"{name}.log")
    assert_same(tmp_path / "logs.zip")


def test_a_pipe_gets_no_child(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert parallel.children_for(*find_files(tmp_path / "pipe")) == 0


def test_the_children_end_when_their_results_are_dropped():
    _, results, children = start_reading(*CASES["jdk17-g1-leak"]["paths"])
    results.close()
    assert len(children) > 1
    assert not any(child.is_running() for child in children)


def test_children_that_are_killed_cost_no_event():
    def events(results):
        return [timed.event for _, _, result in results for timed in result.events]

    (log,) = CASES["jdk17-g1-leak"]["paths"]
    first, rest, children = start_reading(log)
    for child in children:
        child.kill()
    assert events([*first, *rest]) == events(LogSet(group_logs([log])).read())


def test_a_limit_on_processes_costs_no_event(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert_same(*CASES["jdk17-g1-leak"]["paths"])


@pytest.mark.parametrize(
    ("send", "how", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)],
    ids=["ctrl-c", "interrupted", "killed"],
)
def test_a_command_that_is_stopped_leaves_no_process(long_log, send, how, status):
    with subprocess.Popen(
        [*GCSTREAM, "events", long_log],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        process_group=0,
        # A shell's background job ignores it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        for _ in range(10_000):  # past the first blocks, and no more, so that all come to wait
            command.stdout.readline()
        children = psutil.Process(command.pid).children()
        assert children
        send(command.pid, how)
        _, errors = command.communicate()
    assert (command.returncode, errors.strip()) == (status, b"")
    wait_for(lambda: all(map(has_ended, children)), "the children to end")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("has_gc_lines", [True, False])
def test_failures_that_wait_for_several_segments(tmp_path, has_gc_lines):
    lines = ["java.lang.OutOfMemoryError: Metaspace", *["The shop is starting"] * 200] * 5
    lines += [*header(), *pauses(100)] if has_gc_lines else []
    export, clean = tmp_path / "gc.json", tmp_path / "gc.log"
    export.write_bytes(b"\n".join(msgspec.json.encode({"message": text}) for text in lines))
    clean.write_text("\n".join(lines))
    found, expected = (assert_same(path).count(b'"kind":"failure"') for path in (export, clean))
    assert found == expected > 0
