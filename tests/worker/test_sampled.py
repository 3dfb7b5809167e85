"""The profiler's topics, shipped files and a live jstat, through a real broker."""

import subprocess
from contextlib import ExitStack

import msgspec
import pytest

from pipeline.analysis.statistics.load import LEAST_OBSERVED_SECONDS
from tests.support.cluster import GCSTREAM
from tests.support.corpus import analyzed
from tests.support.needs import data, program
from tests.support.prometheus import running
from tests.support.sampled import PROFILER, SECRET, assert_profiled, jstat_rows, profiled
from tests.support.waiting import wait_for

ON_TOPICS = "jdk17-parallel"


def test_every_sample_through_the_broker(cluster):
    worker = cluster.start_worker().await_ready()
    for topic in cluster.topics.profiler:
        cluster.produce(
            profiled(ON_TOPICS, topic.removeprefix(cluster.settings.profiler_prefix))[::-1],
            topic=topic,
        )
    cluster.produce([b'{"processUuid": "u", "gc": 5}'], topic=cluster.topics.profiler[0])
    shipped = [folder for folder in PROFILER.glob("jdk*") if folder.name != ON_TOPICS]
    jstat = sorted(data("samples/jstat").glob("*-gc-t*.txt"))
    cluster.run("ship", *shipped, *jstat)
    cluster.await_through()

    jvms = {
        names.jvm: total for (scope, names), total in cluster.totals().items() if scope == "jvm"
    }
    for folder in PROFILER.glob("jdk*"):
        name = msgspec.json.decode(profiled(folder.name, "ProcessInfo")[0])["name"]
        assert_profiled(msgspec.structs.asdict(jvms[name]), folder.name)
    for path in jstat:
        expected = analyzed([path])["summary"]["pause_total_seconds"]
        assert getattr(jvms.get(path.name), "pause_total_seconds", None) == expected
    records = cluster.read("samples") + cluster.read("stacks")
    n_profiled = sum(len(profiled(folder.name)) for folder in PROFILER.glob("jdk*"))
    assert len(records) == n_profiled + sum(len(jstat_rows(path)) for path in jstat)
    (letter,) = cluster.read("dead-letters")
    assert (letter.reason, "$.gc" in letter.detail) == ("malformed-profile", True)
    assert (
        SECRET
        not in repr(records + cluster.read("jvms"))
        + worker.log.read_text()
        + worker.get("/metrics")[1]
    )


def test_jstat_and_the_log_of_a_live_jvm_agree_and_stay_apart(cluster, tmp_path):
    subprocess.run([program("javac"), "-d", tmp_path, data("tools/Workload.java")], check=True)
    log, worker = tmp_path / "gc.log", cluster.start_worker()
    flags = "-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-Xmn100m", f"-Xlog:gc*:file={log}:time,uptime"

    def loads():
        return {sample.labels["source"] for sample in worker.samples("gc_tot_load", scope="app")}

    def logged_seconds():
        return analyzed([log])["summary"]["observed_seconds"] or 0

    with ExitStack() as stack:
        load = "steady", "seconds=600", "alloc_mb_s=300", "window_kb=16000"
        jvm = stack.enter_context(running(program("java"), *flags, "Workload", *load, cwd=tmp_path))
        wait_for(
            lambda: (
                subprocess.run(
                    [program("jstat"), "-gc", str(jvm.pid)], capture_output=True
                ).returncode
                == 0
            ),
            "the JVM's counters",
        )
        watch = [program("jstat"), "-gc", "-t", "-h20", jvm.pid, "100ms"]
        jstat = stack.enter_context(running(*watch, stdout=subprocess.PIPE))
        ship = [*GCSTREAM, "ship", "-", "--app", "shop"]
        shipper = stack.enter_context(running(*ship, stdin=jstat.stdout, env=cluster.environment()))
        wait_for(lambda: loads() == {"jstat"}, "jstat to be live for long enough to have a load")
        # The log is observed only from its first pause, which is late on a busy machine.
        wait_for(lambda: logged_seconds() > LEAST_OBSERVED_SECONDS + 1, "the log to have a load")
        jvm.terminate()
        jvm.wait()
        assert shipper.wait(200) == 0
    cluster.run("ship", log, "--app", "shop")
    cluster.await_through()

    paused = {"log": 0.0, "jstat": 0.0}
    for window in cluster.read("windows"):
        if window.scope == "app":
            paused[window.source] += window.pause_total_seconds or 0.0
    # jstat may end before the JVM's last pause, which on a busy machine can be a long one.
    first, *_, last = (sample.columns for sample in cluster.read("samples"))
    pauses = [event.duration_seconds for event in cluster.read("events") if event.kind == "pause"]
    unseen = first["GCT"] + sum(pauses[int(last["YGC"] + last["FGC"] + last["CGC"]) :])
    assert paused["log"] == pytest.approx(analyzed([log])["summary"]["pause_total_seconds"])
    assert paused["jstat"] + unseen == pytest.approx(paused["log"], rel=0.05)
    wait_for(lambda: loads() == {"log", "jstat"}, "a load from each")
