"""The agent's DaemonSet and systemd unit, and that their capabilities are enough."""

import os
import re
import subprocess
import sys

import pytest

from pipeline.agent.discovery import find_jvms
from tests.support.idlers import Idlers, container
from tests.support.kubernetes import Chart
from tests.support.needs import ROOT

UNIT, ATTACH = (
    ROOT / "deploy/systemd" / name for name in ("gcstream-agent.service", "attach.conf")
)
READS = """
import sys
from pipeline.agent.counters import PerfCounters
from pipeline.agent.discovery import find_jvms
from pipeline.agent.gc_log import GcLog, find_log
[jvm] = find_jvms([int(sys.argv[1])])
assert list(PerfCounters(jvm).poll()) and GcLog(jvm, find_log(jvm, []), 0)
"""


def agent_of(folder, **values):
    return Chart(folder).render({"agent": {"enabled": True} | values})


def capabilities(manifests):
    return set(manifests.container("DaemonSet")["securityContext"]["capabilities"]["add"])


def test_it_is_off_by_default_and_only_reads_unless_asked(tmp_path):
    assert not Chart(tmp_path).render().all("DaemonSet")
    reading = agent_of(tmp_path, only=["shop-*"])
    attaching = agent_of(tmp_path, attach=True)
    assert reading.container("DaemonSet")["args"][2:] == ["--only=shop-*"]
    assert attaching.container("DaemonSet")["args"][2:] == ["--attach"]
    assert not reading.pod("DaemonSet")["automountServiceAccountToken"]
    assert not reading.all("ClusterRole")
    assert capabilities(reading) == set(re.findall(r"CAP_(\w+)", UNIT.read_text()))
    more = set(re.findall(r"CAP_(\w+)", ATTACH.read_text()))
    assert capabilities(attaching) == more | {"SYS_PTRACE"}


def test_it_can_learn_namespaces_and_is_given_an_env_only_if_one_is_set(tmp_path):
    manifests = agent_of(tmp_path)
    assert "GCSTREAM_ENV" not in manifests.variables("DaemonSet")
    mount = {"name": "pod-logs", "mountPath": "/var/log/pods", "readOnly": True}
    assert mount in manifests.container("DaemonSet")["volumeMounts"]
    volume = {"name": "pod-logs", "hostPath": {"path": "/var/log/pods"}}
    assert volume in manifests.pod("DaemonSet")["volumes"]
    assert agent_of(tmp_path, env="test").variables("DaemonSet")["GCSTREAM_ENV"] == "test"


def test_it_takes_a_login_of_its_own(tmp_path):
    kafka = {"auth": {"type": "PLAIN", "username": "worker", "existingSecret": "worker"}}
    agent = {"enabled": True, "auth": {"username": "agent", "existingSecret": "agent"}}
    manifests = Chart(tmp_path).render({"kafka": kafka, "agent": agent})
    assert manifests.variables("DaemonSet")["GCSTREAM_SASL_USERNAME"] == "agent"
    assert [secret for secret, _ in manifests.secret_files("DaemonSet").values()] == ["agent"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be given capabilities")
def test_its_capabilities_reach_another_user_s_jvm_in_a_container(tmp_path):
    def python(*arguments, attach):
        given = "".join(f",+{c.lower()}" for c in capabilities(agent_of(tmp_path, attach=attach)))
        limited = "setpriv", "--no-new-privs", f"--bounding-set=-all{given}", sys.executable
        subprocess.run([*limited, *map(str, arguments)], check=True)

    nobody = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
    with Idlers(tmp_path).running(wrapper=[*container(), *nobody]) as process:
        [jvm] = find_jvms([process.contained_pid])
        for kind in ("log", "record"):
            python("-m", "pipeline.agent.actions", kind, jvm.pid, jvm.start_ticks, 1, attach=True)
        python("-c", READS, jvm.pid, attach=False)
        assert not list((jvm.root / "tmp").glob("*.jf?"))
