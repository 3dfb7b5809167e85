"""An option that would do nothing is refused, by each command that reads files or topics."""

import pytest

from tests.local.commands import run


@pytest.mark.parametrize("command", ["report", "compare", "flame", "rightsize"])
def test_files_take_no_option_of_kafka(command):
    done = run(command, "gc.log", "--namespace", "gc2")
    assert (done.returncode, "--namespace applies to the sink topics" in done.stderr) == (2, True)


def test_the_environment_may_hold_one():
    assert "Can't read absent.log" in run("flame", "absent.log", GCSTREAM_NAMESPACE="gc2").stderr


@pytest.mark.parametrize("option", ["--cpus", "--percentile", "--weights"])
def test_the_fleet_is_scored_by_its_workers(option):
    done = run("compare", option, "1")
    assert (done.returncode, f"{option} applies to files" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", ["report", "compare", "flame", "rightsize", "top", "read jvms"])
def test_a_period_that_ends_before_it_begins_is_refused(command):
    done = run(*command.split(), "--from", "2026-02-01", "--to", "2026-01-01")
    assert (done.returncode, "is after --to" in done.stderr) == (2, True)
