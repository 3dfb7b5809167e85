import gzip
import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.agent.follower import Follower, Tail
from tests.support.waiting import wait_for


@pytest.fixture
def log(tmp_path):
    return tmp_path / "gc.log"


@pytest.fixture
def follow():
    with ExitStack() as stack:
        yield lambda *paths: stack.enter_context(closing(Follower(paths)))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def rotated(log, suffix):
    return log.with_name(f"{log.name}.{suffix}")


def texts(follower):
    return [line.text for line in follower.poll()]


def test_an_unfinished_line_waits_for_its_end(log, follow):
    append(log, "one\ntw")
    follower = follow(log)
    assert texts(follower) == ["one"]
    assert texts(follower) == []
    append(log, "o\n")
    assert [(line.offset, line.text) for line in follower.poll()] == [(4, "two")]


def test_neither_the_file_nor_its_folder_need_exist(tmp_path, follow):
    log = tmp_path / "later" / "gc.log"
    follower = follow(log)
    assert texts(follower) == []
    log.parent.mkdir()
    append(log, "one\n")
    assert texts(follower) == ["one"]


def test_of_files_rotated_earlier_only_those_named_are_read(log, follow):
    for path, text in [(rotated(log, 0), "old\n"), (rotated(log, 1), "named\n"), (log, "live\n")]:
        append(path, text)
    append(log.with_name("gc.log.txt"), "another log\n")
    assert texts(follow(rotated(log, 1), log)) == ["named", "live"]


def test_a_file_that_was_rotated_and_deleted_between_polls_is_drained(log, follow):
    append(log, "one\n")
    follower = follow(log)
    assert texts(follower) == ["one"]
    append(log, "two\nhalf")
    log.unlink()
    append(log, "three\n")
    assert texts(follower) == ["two", "half", "three"]


def test_a_restart_with_the_same_first_line_is_a_new_file(log, follow):
    append(log, "Using G1\nfirst run\n")
    follower = follow(log)
    assert texts(follower) == ["Using G1", "first run"]
    log.rename(rotated(log, 0))
    append(log, "Using G1\n")
    assert [(line.offset, line.text) for line in follower.poll()] == [(0, "Using G1")]


def test_a_file_rewritten_beyond_its_old_length_is_read_again(log, follow):
    append(log, "banner\nfirst run\n")
    follower = follow(log)
    assert len(texts(follower)) == 2
    log.write_text("banner\nsecond run, and longer\n")
    assert texts(follower) == ["banner", "second run, and longer"]


def test_jdk_8_rotation_and_a_restart_that_leaves_a_stale_current_file(log, follow):
    append(rotated(log, "0.current"), "one\n")
    follower = follow(log)
    assert texts(follower) == ["one"]
    append(rotated(log, "0.current"), "two\n")
    rotated(log, "0.current").rename(rotated(log, 0))
    append(rotated(log, "1.current"), "three\n")
    assert texts(follower) == ["two", "three"]
    append(rotated(log, "1.current"), "four\n")
    append(rotated(log, "0.current"), "restarted\nhal")
    assert texts(follower) == ["four", "restarted"]
    append(rotated(log, "0.current"), "f\n")
    assert texts(follower) == ["half"]


def test_a_copy_supplies_what_truncation_took_under_the_old_identity(log, follow):
    append(log, "one\n")
    follower = follow(log)
    [one] = follower.poll()
    append(log, "two\n")
    shutil.copy(log, rotated(log, 1))
    log.write_text("three\n")
    two, three = follower.poll()
    assert (two.text, two.offset, two.fingerprint) == ("two", 4, one.fingerprint)
    assert (three.text, three.offset) == ("three", 0)
    assert three.fingerprint != one.fingerprint


def test_so_does_a_copy_that_was_compressed_at_once(log, follow):
    append(log, "one\n")
    follower = follow(log)
    assert texts(follower) == ["one"]
    append(log, "two\n")
    rotated(log, "1.gz").write_bytes(gzip.compress(log.read_bytes()))
    rotated(log, "2.gz").write_bytes(gzip.compress(b"six\nten\n"))
    log.write_text("three\n")
    assert [(line.offset, line.text) for line in follower.poll()] == [(4, "two"), (0, "three")]


def test_a_deleted_log_is_read_while_its_jvm_writes_to_it(log, follow):
    with log.open("wb", buffering=0) as writer:
        writer.write(b"one\n")
        follower = follow(log)
        log.unlink()
        assert texts(follower) == ["one"]
        writer.write(b"two\n")
        assert texts(follower) == ["two"]


def test_openj9_s_numbered_files_are_one_log(tmp_path, follow):
    append(first := tmp_path / "verbosegc.001.log", "one\n")
    follower = follow(first)
    append(tmp_path / "verbosegc.002.log", "two\n")
    assert texts(follower) == ["one", "two"]


def test_a_copy_repeats_nothing_however_slowly_it_is_made(log, follow):
    append(log, "one\ntwo\n")
    follower = follow(log)
    assert texts(follower) == ["one", "two"]
    for piece in ("", "one\nt", "wo\n"):
        append(rotated(log, 1), piece)
        assert texts(follower) == []
    append(log, "after the copy\n")
    assert texts(follower) == ["after the copy"]
    log.write_text("three\n")
    assert texts(follower) == ["three"]


def test_a_writer_that_keeps_its_offset_through_truncation_leaves_a_hole(log, follow):
    follower = follow(log)
    with log.open("wb", buffering=0) as writer:
        for number in range(3):
            lines = [f"file {number} line {n}" for n in range(200)]
            writer.write("".join(f"{line}\n" for line in lines[:100]).encode())
            assert texts(follower) == lines[:100]
            writer.write("".join(f"{line}\n" for line in lines[100:]).encode())
            shutil.copy(log, rotated(log, number))
            os.truncate(log, 0)
            assert texts(follower) == lines[100:]


@settings(deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(["write", "write", "poll", "rename", "copy"]), max_size=40))
def test_each_line_comes_once_and_in_order_whenever_we_poll(steps):
    with TemporaryDirectory() as folder, closing(Follower([log := Path(folder, "gc.log")])) as f:
        written, seen, suffixes = [], [], count()
        log.touch()
        for step in [*steps, "poll"]:
            match step:
                case "write":
                    written.append(f"line {len(written)}")
                    append(log, f"{written[-1]}\n")
                case "poll":
                    seen += texts(f)
                case "rename":
                    log.rename(rotated(log, next(suffixes)))
                    log.touch()
                case "copy":
                    shutil.copy(log, rotated(log, next(suffixes)))
                    os.truncate(log, 0)
        assert seen == written


def test_a_real_jvm_that_rotates_a_tiny_log_loses_and_repeats_nothing(idlers, log, follow):
    """It collects only when asked, or it could overwrite its files while the test stands still."""
    follower, lines, whole = follow(log), [], log.with_name("whole.log")
    flags = (
        f"-Xlog:gc*:file={log}:uptime:filecount=20,filesize=2k",
        f"-Xlog:gc*:file={whole}:uptime:filecount=0",
    )
    with idlers.running("-XX:+UseSerialGC", *flags) as jvm, ThreadPoolExecutor(1) as thread:

        def cycled_twice():
            collecting = thread.submit(jvm.collect, 12)  # which fill about eight files
            while not wait([collecting], timeout=0.005).done:
                lines.extend(follower.poll())
            collecting.result()
            lines.extend(follower.poll())
            return sum(line.offset == 0 for line in lines) > 40

        wait_for(cycled_twice, "forty rotations")
    lines.extend(follower.poll())
    assert [line.text for line in lines] == whole.read_text().splitlines()


def test_the_half_line_that_a_copy_ends_with_is_left_to_the_log(tmp_path):
    (log := tmp_path / "gc.log").write_text("one\ntwo\n")
    (copy := tmp_path / "gc.log.bak").write_text("one\ntw")
    with closing(Follower([copy, log])) as follower:
        assert [line.text for line in follower.poll()] == ["one", "one", "two"]


def test_only_the_live_file_has_to_be_readable(log):
    forbidden = {rotated(log, 1), rotated(log, 2)}

    def tail_of(path):  # root, who runs these tests in CI, may read any file
        if path in forbidden:
            raise PermissionError(path)
        return Tail(path)

    append(rotated(log, 1), "old\n")
    append(log, "one\n")
    with closing(Follower([log], tail_of)) as follower:
        append(rotated(log, 2), "older\n")
        assert texts(follower) == ["one"]
        forbidden.add(log)
        log.rename(rotated(log, 3))
        append(log, "two\n")
        with pytest.raises(PermissionError):
            texts(follower)
