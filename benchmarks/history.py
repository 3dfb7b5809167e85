"""The history's queries, loader and disk: python -m benchmarks.history [JVMS]"""

import re
import statistics
import sys
import time
from pathlib import Path

from confluent_kafka import Producer, TopicPartition

from benchmarks.backlog import COLLECTIONS, JVMS, fill
from benchmarks.measuring import local_kafka
from benchmarks.month import HOURS, MINUTE_HOURS, PAUSES, write_month
from benchmarks.pages import time_pages
from pipeline.history.schema import KINDS
from pipeline.kafka.clients import client_config, unjoined_consumer
from tests.support.cluster import Cluster
from tests.support.history import Server, sql

COPIES = 15  # of the worker's output, so that start-up does not hide the loader's rate
ROUNDS = 5


def disk(folder: Path, table: str) -> tuple[int, int]:
    query = f"""
        SELECT sum(rows) AS n, sum(bytes_on_disk) AS size FROM system.parts
        WHERE active AND table = 'stored_{table}'
    """
    (row,) = sql(folder, query)
    return row["n"], row["size"]


def peak_mib(server: Server) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) >> 10


def queries(cluster: Cluster, folder: Path, jvms: int) -> None:
    month, one_jvm, one_app = {"since": "30d"}, {"app": "app-0", "jvm": "jvm-7"}, {"app": "app-1"}
    asked = {
        "a month of one JVM": ("stats", month | one_jvm),
        "the same, without naming its app": ("stats", month | {"jvm": "jvm-7"}),
        "a month of one app": ("stats", month | one_app | {"scope": "app"}),
        "the same, for each of its JVMs": ("stats", month | one_app),
        "a month of one JVM, by the hour": ("series", month | one_jvm | {"step": "1h"}),
        "a month of one app, by the hour": ("series", month | one_app | {"step": "1h"}),
        "the worst JVMs of a week, by load": ("worst", {"since": "7d"}),
        "the same, by p99": ("worst", {"since": "7d", "by": "pause_p99_seconds"}),
        "the worst apps of a week": ("worst", {"since": "7d", "scope": "app"}),
        "an app's last deploy": ("compare", one_app),
        "the fleet's cost in a week": ("cost", {}),
    }
    with Server(cluster, folder) as server:
        (fleet,) = server.await_ready().rows("stats", scope="fleet", **one_jvm)
        assert fleet["pause_count"] == HOURS * 60 * PAUSES
        for what, (route, parameters) in asked.items():
            times = []
            for _ in range(ROUNDS):
                began = time.monotonic()
                assert server.rows(route, **parameters)
                times.append(time.monotonic() - began)
            print(f"{what}: {statistics.median(times):.2f} s, at first {times[0]:.2f} s")
        time_pages(server)
        print(f"serve's peak memory: {peak_mib(server)} MiB")
        for table, hours in (("windows", MINUTE_HOURS), ("hours", HOURS), ("days", HOURS)):
            rows, size = disk(folder, table)
            kilobytes = size / jvms / hours * 24 / 1000
            print(f"{table}: {rows:,} rows, {kilobytes:,.1f} kB for a JVM and day")


def copy_sinks(cluster: Cluster, times: int) -> int:
    """Returns how many records they held at first."""
    consumer = unjoined_consumer(cluster.settings, {"enable.partition.eof": True})
    topics = map(cluster.topics.sink, KINDS)
    partitions = [
        TopicPartition(t, n, 0) for t in topics for n in range(cluster.settings.partitions)
    ]
    consumer.assign(partitions)
    records, ended = [], 0
    while ended < len(partitions):
        for message in consumer.consume(10_000, 1):
            ended += bool(message.error())
            records += (
                [] if message.error() else [(message.topic(), message.value(), message.key())]
            )
    consumer.close()
    options = {"compression.type": "lz4", "queue.buffering.max.messages": 0}
    producer = Producer(client_config(cluster.settings, options))
    for _ in range(times):
        for record in records:
            producer.produce(*record)
        producer.flush()
    return len(records)


def loading(cluster: Cluster) -> None:
    fill(cluster, joined=True)
    worker = cluster.start_worker().await_ready()
    began = time.monotonic()
    cluster.await_through()
    worker_seconds = time.monotonic() - began
    worker.kill()
    with Server(cluster) as server:
        rows, size = disk(server.await_loaded().data, "events")
        kilobytes = size / rows * 1440 * PAUSES / 1000
        print(f"events: {size / rows:.0f} bytes each, {kilobytes:,.0f} kB for a JVM and day")
    n_records = copy_sinks(cluster, COPIES)
    with Server(cluster) as server:
        began = time.monotonic()
        server.await_loaded(timeout=3600)
        rate, workers = COPIES * n_records / (time.monotonic() - began), n_records / worker_seconds
        (fleet,) = server.rows("stats", scope="fleet")
        assert fleet["pause_count"] == JVMS * COLLECTIONS
        assert sql(server.data, "SELECT count() AS n FROM events") == [{"n": (COPIES + 1) * rows}]
        print(
            f"the loader: {rate:,.0f} records a second with start-up, {rate / workers:.1f} times a "
            f"worker's {workers:,.0f}, in {peak_mib(server)} MiB"
        )


def main(jvms: int = 5000) -> None:
    with local_kafka() as (brokers, folder):
        with Cluster(brokers, folder, partitions=4) as cluster:
            loading(cluster)
        write_month(folder / "month", jvms)
        with Cluster(brokers, folder) as empty:
            queries(empty, folder / "month", jvms)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
