"""The sample JVMs are what the manual tries the alerts with."""

import json
from contextlib import ExitStack
from dataclasses import replace

import pytest

from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.policy import Policy
from pipeline.errors import UserError
from pipeline.files.policy_file import policy_rules
from pipeline.local.cluster import DEMO_POLICY, SAMPLES, RunningSample, compile_samples
from pipeline.model.labels import Labels
from tests.local.commands import run
from tests.support.needs import program
from tests.support.waiting import wait_for

[THRASHING] = (sample for sample in SAMPLES if sample.condition == "thrashing")
[LEAKING] = (sample for sample in SAMPLES if sample.condition == "leaking")


def await_load(sample, folder, is_expected):
    """On a busy machine, one long pause can outweigh the first seconds. So the JVM runs on."""
    program("javac")
    compile_samples(folder)
    with ExitStack() as owner:
        jvm, log = sample.start(owner, folder), sample.gc_log(folder)
        jvm.wait_until(lambda: log.exists() and "GC(100)" in log.read_text(), 90)

        def has_it():
            jvm.require_alive()
            load = json.loads(run("analyze", log, "--json").stdout)["summary"]["gc_tot_load"]
            print(load)  # pytest shows it when the test fails
            return is_expected(load)

        wait_for(has_it, "that load")


def test_the_thrashing_sample_has_a_load_that_pages(tmp_path):
    await_load(THRASHING, tmp_path, lambda load: load > Thresholds().critical_load_percent)


def test_a_larger_heap_cures_it(tmp_path):
    cured = replace(THRASHING, heap_megabytes=96)
    await_load(cured, tmp_path, lambda load: load < Thresholds().load_percent)


def test_a_sample_that_runs_out_of_memory_is_started_again(tmp_path):
    program("javac")
    compile_samples(tmp_path)

    def shipped_logs():
        running.keep_alive()
        return list(tmp_path.glob("leaking.log.*"))

    with ExitStack() as owner:
        running = RunningSample(owner, replace(LEAKING, heap_megabytes=8, flags=()), tmp_path)
        wait_for(shipped_logs, "a second run")


def test_any_other_end_of_a_sample_is_reported(tmp_path):
    program("java")
    running = RunningSample(ExitStack(), replace(LEAKING, flags=("-XX:+NoSuchFlag",)), tmp_path)
    with pytest.raises(UserError, match="The leaking sample JVM ended with status 1"):
        wait_for(running.keep_alive, "its end")


def test_the_demo_s_policy_changes_the_thresholds_of_the_leaking_sample_alone():
    policy = Policy(rules=policy_rules(DEMO_POLICY.read_bytes(), DEMO_POLICY))
    names = {"env": "prod", "app": "shop", "role": "cache", "jvm": "leaking.log"}
    assert policy.of(Labels(**names)).thresholds != Thresholds()
    for name in names:
        assert policy.of(Labels(**names | {name: "mine"})).thresholds == Thresholds()
