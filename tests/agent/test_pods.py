"""A real agent, and real JVMs with a pod's mounts, on a node that has the kubelet's folders."""

import json
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest
from confluent_kafka import Consumer, TopicPartition

from pipeline.ingest.envelopes.fields import FIELDS
from pipeline.ingest.envelopes.identity import facts_of, origin_of
from tests.support import agents
from tests.support.cluster import Cluster
from tests.support.idlers import container

HOSTS, TERMINATION_LOG = "etc-hosts", "containers/shop/7c2efc1b"


def mounting(source, target):
    container()  # skips unless we may mount
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", source, target]


class Node:
    def __init__(self, cluster, idlers, stack):
        self._cluster, self._idlers, self._stack, self._pids = cluster, idlers, stack, []
        self.logs = cluster.folder / "log"
        (self.logs / "pods").mkdir(parents=True)

    def start(self, *flags, **options):
        log = f"-Xlog:gc:{self._cluster.folder}/gc-{len(self._pids)}.log"
        jvm = self._stack.enter_context(self._idlers.running(log, *flags, **options))
        self._pids.append(jvm.pid)

    def start_pod(self, namespace, name, *flags, mounted=HOSTS, hostname=None):
        """Its JVM has no log, so that it is named as one in a container is."""
        (self.logs / f"pods/{namespace}_{name}_{(uid := uuid4())}").mkdir()
        (file := self._cluster.folder / f"kubelet/pods/{uid}/{mounted}").parent.mkdir(parents=True)
        file.write_text("127.0.0.1 localhost\n")
        env = {"KUBERNETES_SERVICE_HOST": "kubernetes", "HOSTNAME": hostname or name}
        running = self._idlers.running(*flags, env=env, wrapper=mounting(file, "/etc/hosts"))
        self._pids.append(self._stack.enter_context(running).pid)

    def labels(self, *options):
        """The env, jvm and namespace that a worker finds in the agent's records."""
        with agents.agent(self._cluster, self._pids, *options) as running:
            running.await_saying("): sending", times=len(self._pids))
            running.stop()
        config = {"bootstrap.servers": self._cluster.settings.brokers, "group.id": "test"}
        with closing(Consumer(config)) as consumer:
            consumer.assign([partition := TopicPartition(self._cluster.topics.logs, 0, 0)])
            _, end = consumer.get_watermark_offsets(partition, timeout=60)
            records = [json.loads(message.value()) for message in consumer.consume(end, timeout=60)]
        origins = [origin_of(facts_of(record, FIELDS), None) for record in records]
        self.apps = {origin.labels.app for origin in origins}
        return {(origin.labels.env, origin.labels.jvm, origin.namespace) for origin in origins}


@pytest.fixture
def node(brokers, idlers, tmp_path, monkeypatch):
    with ExitStack() as stack:
        node = Node(Cluster(brokers, tmp_path, partitions=1), idlers, stack)
        monkeypatch.setattr(agents, "GCSTREAM", mounting(node.logs, "/var/log") + agents.GCSTREAM)
        yield node


def test_a_pod_s_env_is_its_namespace_unless_its_jvm_gives_one(node):
    node.start_pod("staging", "shop-0")
    node.start_pod("production", "shop-0", mounted=TERMINATION_LOG)
    node.start_pod("shops", "shop-1", "-Dgcstream.env=canary")
    node.start_pod("No DNS label", "shop-2")
    node.start("-Dgcstream.jvm=on-the-host")
    assert node.labels() == {
        ("staging", "shop-0", "staging"),
        ("production", "shop-0", "production"),
        ("canary", "shop-1", "shops"),
        (None, "shop-2", None),
        ("prod", "on-the-host", None),
    }


def test_the_agent_s_env_wins_over_a_namespace_which_still_routes_alerts(node):
    node.start_pod("shops", "shop-0")
    node.start_pod("outlets", "shop-0")
    node.start_pod("shops", "shop-1", "-Dgcstream.env=canary")
    assert node.labels("--env=test") == {
        ("test", "shop-0", "shops"),
        ("test", "shop-0-2", "outlets"),
        ("canary", "shop-1", "shops"),
    }


def test_a_pod_has_its_own_name_whatever_its_hostname(node):
    node.start_pod("shops", "shop-0", hostname="node-1")
    node.start_pod("shops", "cart-7d4b9c8f6d-x2x9z", hostname="node-1")
    node.start_pod("shops", "till.v2-0", hostname="from-the-spec")
    assert node.labels() == {
        ("shops", "shop-0", "shops"),
        ("shops", "cart-7d4b9c8f6d-x2x9z", "shops"),
        ("shops", "till.v2-0", "shops"),
    }
    assert node.apps == {"shop", "cart", "till.v2"}
