"""`gcstream histogram`, on a real JVM's."""

import json
import os

import pytest

from pipeline.agent.attach import jcmd
from tests.local.commands import run
from tests.support.recordings import compile_leaks, leaking
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    """Three, with more listeners in each."""
    compile_leaks(folder := tmp_path_factory.mktemp("histograms"))
    with leaking(folder, "listeners 600 2000 20") as jvm:

        def with_listeners(least):
            text = jcmd(jvm.pid, "GC.class_histogram")
            counts = [int(x.split()[1]) for x in text.splitlines() if "Leaks$Listener" in x]
            return counts and counts[0] > least and (text, counts[0])

        taken = [("", 0)]
        for _ in range(3):
            taken.append(wait_for(lambda: with_listeners(taken[-1][1] + 1000), "more listeners"))
    return taken[1:]


def compared(tmp_path, *contents):
    for n, content in enumerate(contents):
        (tmp_path / f"{n}.txt").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    return run("histogram", "--json", *(tmp_path / f"{n}.txt" for n in range(len(contents))))


def test_the_leaking_classes_come_first(texts, tmp_path):
    classes = json.loads(compared(tmp_path, *(text for text, _ in texts)).stdout)["classes"]
    assert [(each["class"], each["steady"]) for each in classes[:1]] == [("int[]", True)]
    (listeners,) = (each for each in classes if each["class"] == "Leaks$Listener")
    assert listeners["instances"] == [n for _, n in texts]
    assert listeners["growth_instances"] == texts[2][1] - texts[0][1]


def test_saved_in_other_ways_they_give_the_same(texts, tmp_path):
    (first, _), (second, _), _ = texts
    clean = json.loads(compared(tmp_path, first, second).stdout)["classes"]
    windows = f"4242:\n\n{first}".replace("\n", "\r\n").encode("utf-16")
    for contents in ((windows, second), (f"Mon 12:00\n{first}Mon 12:05\n{second}",)):
        assert json.loads(compared(tmp_path, *contents).stdout)["classes"] == clean


def test_a_class_that_was_cut_off_has_not_grown_from_nothing(texts, tmp_path):
    (first, _), (second, _), _ = texts
    head = "\n".join(first.splitlines()[:3]) + "\n"
    assert len(json.loads(compared(tmp_path, head, second).stdout)["classes"]) <= 1
    assert len(json.loads(compared(tmp_path, first, second).stdout)["classes"]) > 1


def test_a_folder_is_read_oldest_first_and_named_files_out_of_order_are_told(texts, tmp_path):
    paths = tmp_path / "before.txt", tmp_path / "after.txt"
    for n, path in enumerate(paths):
        path.write_text(texts[n][0])
        os.utime(path, (1e9 + n, 1e9 + n))
    assert "Leaks$Listener" in run("histogram", tmp_path).stdout
    assert "Give the oldest first" in run("histogram", *sorted(paths)).stderr


def test_one_histogram_or_another_file_is_refused(texts, tmp_path):
    assert "two histograms or more" in compared(tmp_path, texts[0][0]).stderr
    assert "no class histogram in" in compared(tmp_path, texts[0][0], "hello\n").stderr
