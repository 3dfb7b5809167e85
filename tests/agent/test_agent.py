"""`gcstream agent` with real JVMs, a real broker and a real worker."""

import os
import resource
from contextlib import ExitStack, closing

import pytest

from pipeline.agent.discovery import find_jvms
from pipeline.agent.state import AgentState
from pipeline.errors import UserError
from tests.support.agents import agent
from tests.support.waiting import wait_for


def full_counts(cluster):
    windows = cluster.totals().items()
    return {labels.jvm: total.full_count for (scope, labels), total in windows if scope == "jvm"}


def test_logs_and_counters_count_once_across_restarts_of_the_agent(cluster, idlers, tmp_path):
    worker = cluster.start_worker()
    flag = f"-Xlog:gc*:file={tmp_path}/gc.log:time,uptime,level,tags:filecount=50,filesize=8k"
    pod = {"KUBERNETES_SERVICE_HOST": "kubernetes", "HOSTNAME": "shop-0"}
    with (
        idlers.running(flag, "-Dapp=shop", "-Dgcstream.jvm=logged") as logged,
        idlers.running("-Dapp=shop", "-Dpassword=a\n-Xhunter", arguments=["hunter"]) as plain,
        idlers.running("-Dapp=shop", "-XX:-UsePerfData") as mute,
        idlers.running("-Xlog:gc:stderr", env=pod) as filebeat_s,
        idlers.running("-Dapp=other") as other,
    ):
        pids = [jvm.pid for jvm in (logged, plain, mute, filebeat_s, other)]
        worker.await_ready()
        for n in (1, 2, 3):
            with agent(cluster, pids, "--only=sho*") as running:
                running.await_saying(f"(pid {plain.pid}): sending its counters")
                running.await_saying(f"(pid {mute.pid}): not watched")
                running.await_saying("left to Filebeat")
                wait_for(lambda: worker.metric("gcstream_samples_total"), "a first sample")
                logged.collect(5), plain.collect(5)
                expected = {"logged": 7 * n - 2, "shop-1": 7 * n - 2}
                wait_for(lambda: full_counts(cluster) == expected, expected)  # noqa: B023
                if n == 2:  # else it is killed
                    running.stop()
            logged.collect(2), plain.collect(2)
    runs = cluster.read("jvms")
    assert sorted((run.app, run.env, run.source) for run in runs) == [
        ("shop", "prod", "jstat"),
        ("shop", "prod", "log"),
    ]
    assert "hunter" not in repr(runs) + running.log.read_text()
    assert not cluster.read("dead-letters")


def test_a_log_may_have_more_files_than_the_soft_limit(cluster, idlers, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with idlers.running(f"-Xlog:gc:{tmp_path}/gc.log") as jvm, ExitStack() as stack:
        for n in range(1100):
            (tmp_path / f"gc.log.{n}").write_text("[0.003s][info][gc] Using G1\n")
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        with agent(cluster, [jvm.pid]) as running:
            running.await_saying(f"(pid {jvm.pid}):")
            running.stop()
    assert f"sending {tmp_path}/gc.log." in running.log.read_text()
    assert "can't" not in running.log.read_text()


def test_a_pid_that_is_no_jvm_is_refused(cluster):
    done = cluster.run("agent", "--pid", os.getpid(), check=False)
    assert (done.returncode, "is not a running JVM" in done.stderr) == (2, True)


def test_a_jvm_keeps_its_number_and_its_successor_inherits_it(idlers, tmp_path):
    with idlers.running() as one, idlers.running() as two, idlers.running() as three:
        first, second, third = find_jvms([one.pid, two.pid, three.pid])
    with closing(AgentState(tmp_path)) as state:
        assert [state.number(first, "prod"), state.number(second, "prod")] == [1, 2]
        state.save()
        with pytest.raises(UserError, match="Another agent"):
            AgentState(tmp_path)
    with closing(AgentState(tmp_path)) as state:
        state.keep_only([second, third])
        assert [state.number(second, "prod"), state.number(third, "prod")] == [2, 1]
