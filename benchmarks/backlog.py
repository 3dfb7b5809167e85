"""One worker on a backlog, then idle: python -m benchmarks.backlog

The peer is a consumer that only fetches the same records and decodes their JSON.
"""

import tempfile
import time
from pathlib import Path

import msgspec
import psutil
from confluent_kafka import Consumer

from pipeline.kafka.clients import client_config
from pipeline.local.broker import Broker
from tests.support.cluster import Cluster
from tests.support.logs import envelopes
from tests.support.stretch import stretched
from tests.support.waiting import free_port

JVMS = 200
COPIES = 2
IDLE_SECONDS = 20


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def bare_consumer(cluster: Cluster, n_lines: int) -> float:
    config = {"group.id": "peer", "auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10}
    consumer, began = Consumer(client_config(cluster.settings) | config), time.process_time()
    consumer.subscribe([cluster.topics.logs])
    while n_lines:
        n_lines -= len([msgspec.json.decode(m.value() or b"") for m in consumer.consume(5000, 1)])
    return time.process_time() - began


def main(folder: Path) -> None:
    lines = stretched("jdk17-g1-leak", COPIES, folder).read_text().splitlines()
    n_lines = JVMS * len(lines)
    with (
        Broker(free_port(), folder / "kafka") as broker,
        Cluster(broker.address, folder, partitions=4) as cluster,
    ):
        for n in range(JVMS):
            values = envelopes(lines, host=f"node-{n}", app=f"app-{n % 10}")
            cluster.produce(values, key=f"node-{n}", **{"compression.type": "lz4"})
        peer_cpu = bare_consumer(cluster, n_lines)
        process = psutil.Process(cluster.start_worker().await_ready().process.pid)
        cpu, began = cpu_seconds(process), time.monotonic()
        cluster.await_through()
        cpu, wall = cpu_seconds(process) - cpu, time.monotonic() - began
        print(f"{n_lines:,} lines in {wall:.0f} s: {n_lines / cpu:,.0f} for each second of CPU")
        print(f"{cpu / peer_cpu:.1f} times the CPU of a bare consumer")
        print(f"{process.memory_info().rss >> 20} MiB resident")
        idle = cpu_seconds(process)
        time.sleep(IDLE_SECONDS)
        print(f"{(cpu_seconds(process) - idle) / IDLE_SECONDS:.1%} of a core when idle")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
