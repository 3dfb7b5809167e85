"""Logs that appear while `ship` follows others."""

import gzip
import json
import os
from contextlib import closing

import pytest

from pipeline.agent import follower_pool
from pipeline.agent.follower import Tail
from pipeline.agent.shipment import Shipment
from pipeline.errors import UserError
from tests.agent.test_log_paths import topic as topic
from tests.support.logs import header, pauses

EARLIER, FIRST, NEXT = (f"gc-2026-01-31_12-0{n}-00.log" for n in range(3))
ONE, TWO, THREE = (pauses(1, ms=ms)[0] for ms in (1, 2, 3))
FAILURE = "java.lang.OutOfMemoryError: Java heap space"


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    return folder


def append(path, *lines):
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def sent(topic):
    return [line for record in topic.records for line in json.loads(record)["message"].split("\n")]


@pytest.mark.parametrize("given", [FIRST, "gc-*.log*", "."])
def test_the_log_of_a_restarted_jvm_is_followed_under_its_new_name(topic, logs, given):
    append(logs / FIRST, ONE)

    @topic.follow(logs / given)
    def _():
        append(logs / NEXT, TWO)
        yield

    assert sent(topic) == [ONE, TWO]


def test_a_log_that_was_there_and_was_not_given_is_another_jvm_s(topic, logs):
    append(logs / EARLIER, THREE)
    append(logs / FIRST, ONE)

    @topic.follow(logs / FIRST)
    def _():
        append(logs / EARLIER, TWO)
        yield

    assert sent(topic) == [ONE]


def test_a_number_may_be_a_port_so_such_a_log_is_only_named(topic, logs, capsys):
    append(logs / "gc-8080.log", ONE)

    @topic.follow(logs / "gc-8080.log")
    def _():
        append(logs / "gc-8081.log", TWO)
        yield

    assert sent(topic) == [ONE]
    assert capsys.readouterr().out.count("gc-8081.log is new, and not sent") == 1


def test_a_pattern_that_no_shell_expanded_catches_up_on_rotated_files(topic, logs):
    append(logs / "gc.log.0", *pauses(2))
    append(logs / "gc.log", *pauses(1, first=2))
    topic.follow(logs / "gc.log*")(tuple)
    assert sent(topic) == pauses(3)


def test_the_log_is_awaited_if_only_a_compressed_file_is_left(topic, logs):
    (logs / "gc.log.1.gz").write_bytes(gzip.compress(f"{ONE}\n".encode()))

    @topic.follow(logs / "gc.log.1.gz")
    def _():
        append(logs / "gc.log", TWO)
        yield

    assert sent(topic) == [TWO]


def test_in_a_folder_a_file_is_sent_once_it_has_gc_output_and_not_for_a_failure(topic, logs):
    append(logs / "stdout.log", "starting")

    @topic.follow(logs)
    def _():
        append(logs / "app.log", "token=hunter2", FAILURE, f"saw {ONE.partition('] ')[2]}")
        append(logs / "hs_err_pid7.log", "Heap", " garbage-first heap total 8192K, used 1K")
        append(logs / "stdout.log", ONE)
        yield

    assert sent(topic) == ["starting", ONE]


def test_a_part_or_a_twin_of_a_followed_log_counts_once(topic, logs):
    lines = [*header(), *pauses(30)]

    @topic.follow(logs)
    def _():
        append(logs / "gc.log", *lines)
        append(logs / "stdout.log", "starting", *lines)
        yield from range(10)
        append(logs / "last.txt", *lines[-10:])
        yield

    assert topic.counts() == [30]


def test_a_heap_dump_that_a_pattern_matches_is_passed_over(topic, logs):
    (logs / "java.hprof").write_bytes(b"JAVA PROFILE 1.0.2\0" + bytes(range(256)))
    append(logs / "gc.log", ONE)
    topic.follow(logs / "*")(tuple)
    assert sent(topic) == [ONE]


def test_a_named_file_is_sent_for_a_failure_too(topic, logs):
    append(logs / "gc.log", ONE)
    append(logs / "stderr.log", "starting")

    @topic.follow(logs / "gc.log", logs / "stderr.log")
    def _():
        append(logs / "stderr.log", FAILURE)
        yield

    assert sent(topic) == [ONE, "starting", FAILURE]


def test_an_idle_log_is_closed_past_the_limit_and_opened_when_it_grows(topic, logs, monkeypatch):
    monkeypatch.setattr(follower_pool, "MOST_OPEN_LOGS", 1)
    append(logs / FIRST, ONE)
    append(logs / NEXT, THREE)
    os.utime(logs / FIRST, (1e9, 1e9))

    @topic.follow(logs)
    def _():
        append(logs / FIRST, TWO)
        yield

    assert sorted(sent(topic)) == sorted([ONE, THREE, ONE, TWO])


def test_a_found_log_that_cannot_be_read_fails_alone_and_is_told_once(logs):
    said = []
    append(logs / "good.log", ONE)
    (logs / "bad.log").symlink_to("bad.log")
    with closing(follower_pool.LogFollowerPool(Tail, (), said.append)) as opened:
        opened.follow([logs / "bad.log"])
        opened.follow([logs / "bad.log", logs / "good.log"])
        assert ([line.text for line in opened.poll()], len(said)) == ([ONE], 1)
    with pytest.raises(UserError, match="Cannot follow"):
        follower_pool.LogFollowerPool(Tail, [str(logs / "bad.log")], said.append).follow(
            [logs / "bad.log"]
        )


def test_gc_output_is_found_amid_much_of_an_app_s_own(topic, logs):
    chatter, bare = ["GET /cart " * 10] * 100, "[GC 4096K->1024K(16384K), 0.0{} secs]".format

    @topic.follow(logs)
    def _():
        append(logs / "finished.out", ONE, *chatter * 120)
        for n in range(3):
            append(logs / "catalina.out", bare(n), *chatter)
            yield from range(10)

    assert {ONE, bare(0), bare(2)} <= set(sent(topic))


@pytest.mark.parametrize("others", [[], [ONE]], ids=["alone", "beside a log"])
def test_a_crash_report_is_never_sent(logs, others):
    append(logs / "crash.log", FAILURE, "---------------  T H R E A D  ---------------")
    append(logs / "gc.log", *others)
    sent_logs = Shipment([logs / "crash.log", logs / "gc.log"], follow=False).logs
    assert [file.path.name for (file,) in sent_logs] == ["gc.log"]
