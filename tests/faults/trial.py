"""Workers under traffic, the faults to put them through, and the check that nothing changed."""

import random
import signal
import sys
from collections import Counter
from pathlib import Path

from confluent_kafka.admin import AdminClient, NewTopic

from pipeline.files.logs import group_logs
from pipeline.files.reading import Logs
from pipeline.kafka.clients import client_config
from pipeline.kafka.topics import ensure_topics
from pipeline.records.names import SCOPE_NAMES
from tests.faults.traffic import INPUT_PARTITIONS, Traffic
from tests.support.corpus import analyzed, assert_same_statistics
from tests.support.waiting import wait_for

RIGGED = [sys.executable, str(Path(__file__).with_name("rigged.py"))]
PATIENCE_SECONDS = 180


class Trial:
    def __init__(self, cluster, seed, keyed=False, minutes=10):
        self.cluster, self.chance, self.done = cluster, random.Random(seed), Counter()
        admin = AdminClient(client_config(cluster.settings))
        for created in admin.create_topics(
            [NewTopic(cluster.topics.logs, INPUT_PARTITIONS)]
        ).values():
            created.result()
        ensure_topics(cluster.settings)
        self.partitions = INPUT_PARTITIONS + 2 * cluster.settings.partitions
        self.traffic, self.workers = Traffic(cluster, keyed, seed, minutes), []

    def __enter__(self):
        self.start()
        self.await_ready()
        self.traffic.start()
        self.await_progress()
        return self

    def __exit__(self, failure, *_):
        self.traffic.abandon() if failure else self._check()

    def start(self, fault=None, **settings):
        self.workers.append(
            self.cluster.start_worker([*RIGGED, fault] if fault else None, **settings)
        )
        return self.workers[-1]

    def supervise(self):
        """As Kubernetes would. A worker may end itself at any time, but only with status 1."""
        for worker in self.workers.copy():
            if (status := worker.process.poll()) is not None:
                assert status == 1, worker.log.read_text()
                self.done["restarts"] += 1
                self.workers.remove(worker)
                self.start()

    def wait(self, condition, what):
        return wait_for(lambda: self.supervise() or condition(), what, PATIENCE_SECONDS)

    def await_ready(self):
        def shared_out():
            owned = [worker.metric("gcstream_partitions") for worker in self.workers]
            ready = all(worker.get("/readyz")[0] == 200 for worker in self.workers)
            return ready and sum(n or 0 for n in owned) == self.partitions

        self.wait(shared_out, "every partition to have its owner")

    def await_progress(self):
        """Until a checkpoint or more has passed, so that the next fault meets work under way."""
        before = {worker: worker.metric("gcstream_events_total") or 0 for worker in self.workers}
        more = self.chance.randrange(1, 30)
        self.wait(
            lambda: any(
                (w.metric("gcstream_events_total") or 0) > before.get(w, 0) + more
                for w in self.workers
            ),
            "progress",
        )

    def remove(self, worker=None):
        worker = worker or self.chance.choice(self.workers)
        self.workers.remove(worker)
        return worker

    def kill(self):
        self.remove().kill()
        self.start()
        self._recover("kills")

    def kill_at(self, stage, step):
        """The rigged worker is alone, so that it owns that stage's partitions."""
        others = len(self.workers)
        while self.workers:
            self.terminate(self.workers[0], recover=False)
        for _ in range(5):  # another of its partitions may end it first, after the last kill
            victim = self.remove(self.start(f"{stage}:{step}"))
            if victim.process.wait(PATIENCE_SECONDS) == -signal.SIGKILL:
                break
        assert victim.process.returncode == -signal.SIGKILL, victim.log.read_text()
        for _ in range(others):
            self.start()
        self._recover("kills", "kills in a checkpoint")

    def terminate(self, worker=None, recover=True):
        worker = self.remove(worker)
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(10) == 0, worker.log.read_text()
        self.done["stops"] += 1
        if recover:
            self._recover()

    def freeze(self):
        """Past its session timeout, as the others' taking over its partitions shows."""
        frozen = self.remove()
        frozen.process.send_signal(signal.SIGSTOP)
        self._recover("freezes")
        frozen.process.send_signal(signal.SIGCONT)
        self.workers.append(frozen)
        self._recover()

    def scale(self, n):
        while len(self.workers) < n:
            self.start()
        while len(self.workers) > n:
            self.terminate(recover=False)
        self._recover("scalings")

    def rebalance_during_recovery(self):
        others = len(self.workers)
        while self.workers:
            self.terminate(self.workers[0], recover=False)
        slow = self.start("slow-recovery")
        self.wait(lambda: "RECOVERING" in slow.log.read_text(), "recovery to begin")
        for _ in range(max(others - 1, 1)):
            self.start()
        self._recover("rebalances in recovery")

    def _recover(self, *faults):
        self.done.update(faults)
        self.await_ready()
        self.await_progress()

    def _check(self):
        self.traffic.stop()
        self.cluster.await_through(self.supervise)
        paths = [jvm.path for jvm in self.traffic.jvms]

        def pauses(events):
            return Counter(
                (e.jvm, e.uptime_seconds, e.duration_seconds) for e in events if e.kind == "pause"
            )

        expected = pauses(Logs(group_logs(paths)).events())
        assert pauses(self.cluster.read("events")) == expected
        rows = {}
        for jvm in self.traffic.jvms:
            for scope in SCOPE_NAMES:
                rows.setdefault((scope, jvm.names.within(scope)), []).append(jvm.path)
        totals = self.cluster.totals()
        assert totals.keys() == rows.keys()
        for row, files in rows.items():
            assert_same_statistics(totals[row], analyzed(files)["summary"], row)
        assert len(self.cluster.read("jvms")) == len(paths)
        assert not self.cluster.read("dead-letters")
        print(f"Exact: {expected.total():,} pauses in {len(rows)} rows, through {dict(self.done)}")
