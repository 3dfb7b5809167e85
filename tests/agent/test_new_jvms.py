"""Real JVMs that end before they are old enough for the agent to attach or read their counters."""

import threading
from contextlib import ExitStack

import pytest

from pipeline.agent import watcher
from tests.agent.test_ended_jvms import NO_JVM, Host


class Steps(threading.Event):
    """Each wait of the agent runs a generator up to its next yield. Then the agent stops."""

    def __init__(self, steps):
        super().__init__()
        self._steps = steps

    def wait(self, _):
        if next(self._steps, "ended"):
            self.set()
        return self.is_set()


@pytest.fixture
def host(brokers, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "LEAST_AGE_SECONDS", 3600)  # however slow the machine is
    return Host(brokers, tmp_path)


@pytest.mark.parametrize("filecount", [5, 0], ids=["rotated", "overwritten"])
def test_each_jvm_of_a_crash_loop_is_sent(host, idlers, tmp_path, filecount):
    flag, pids = f"-Xlog:gc:{tmp_path}/gc.log:time,uptime:filecount={filecount}", [NO_JVM]

    def crash_loop():
        for n in 1, 2, 3:
            with idlers.running(flag, f"-Dgcstream.jvm=try-{n}") as jvm:
                pids.append(jvm.pid)
                yield
                jvm.collect(n)
            yield

    host.run_agent(kill=Steps(crash_loop()), pids=pids)
    assert host.full_counts() == {"try-1": 1, "try-2": 2, "try-3": 3}
    assert host.remembered() == []


def test_a_jvm_with_its_pid_in_its_log_s_name_keeps_its_own_name(host, idlers, tmp_path):
    pids = [NO_JVM]

    def crash_loop():
        for n in 1, 2:
            with idlers.running(f"-Xlog:gc:{tmp_path}/gc-%p.log:time,uptime") as jvm:
                pids.append(jvm.pid)
                yield
                jvm.collect(n)
            yield

    host.run_agent(kill=Steps(crash_loop()), pids=pids)
    assert host.full_counts() == {"Idler-1": 3}


@pytest.mark.parametrize("name", ["gc.log", "gc-%p.log"])
def test_a_new_jvm_with_no_log_or_with_that_of_a_running_jvm_is_left_alone(
    host, idlers, tmp_path, name
):
    shared, pids = {"JAVA_TOOL_OPTIONS": f"-Xlog:gc:{tmp_path}/{name}"}, [NO_JVM]

    def start_each():
        for app, env in ("shop", shared), ("check", shared), ("tool", None):
            pids.append(stack.enter_context(idlers.running(f"-Dapp={app}", env=env)).pid)
            yield

    with ExitStack() as stack:
        said = host.run_agent(kill=Steps(start_each()), pids=pids)
    assert said == f"shop (pid {pids[1]}): sending {tmp_path}/{name.replace('%p', str(pids[1]))}."
