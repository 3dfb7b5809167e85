"""The sample JVMs are what the manual tries the alerts with."""

import json
from dataclasses import replace

from pipeline.diagnosis.thresholds import Thresholds
from pipeline.local.samples import SAMPLES, compile_samples
from tests.local.commands import run
from tests.support.needs import program

[THRASHING] = (sample for sample in SAMPLES if sample.condition == "thrashing")


def summary_of(sample, folder):
    program("javac")
    compile_samples(folder)
    jvm, log = sample.start(folder), sample.gc_log(folder)
    try:
        jvm.wait_until(lambda: log.exists() and "GC(100)" in log.read_text(), 90)
    finally:
        jvm.kill()
    return json.loads(run("analyze", log, "--json").stdout)["summary"]


def test_the_thrashing_sample_has_a_load_that_pages(tmp_path):
    assert summary_of(THRASHING, tmp_path)["gc_tot_load"] > Thresholds().critical_load_percent


def test_a_larger_heap_cures_it(tmp_path):
    summary = summary_of(replace(THRASHING, heap_megabytes=96), tmp_path)
    assert summary["gc_tot_load"] < Thresholds().load_percent
