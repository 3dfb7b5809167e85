"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from pipeline.local.broker import Broker
from tests.support.cluster import Cluster, Worker
from tests.support.waiting import free_port

# A small process of its own, since a child's peak memory begins at its parent's.
_MEASURE_SCRIPT = """
import os, sys, time
began = time.monotonic()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str

    def __str__(self) -> str:
        wall, cpu, peak, _ = self
        return f"{wall:.2f} s, {cpu:.1f} s of CPU, {peak >> 20} MiB"


def cost_of(command: Sequence[str | Path]) -> Cost:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as in an installed package
    done = subprocess.run(
        [sys.executable, "-Sc", _MEASURE_SCRIPT, *command],
        capture_output=True,
        text=True,
        env=environment,
    )
    assert done.returncode == 0, done.stderr
    wall, cpu, peak_kib = map(float, done.stderr.split()[-3:])
    return Cost(wall, cpu, int(peak_kib) << 10, done.stdout)


def shared_peak_bytes(command: Sequence[str | Path]) -> int:
    """Of a process and its children together. A page that they share counts once."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = process, *process.children()
                peak = max(peak, sum(each.memory_full_info().pss for each in tree))
            time.sleep(0.05)
    return peak


def cpu_seconds(worker: Worker) -> float:
    return float(sum(psutil.Process(worker.process.pid).cpu_times()[:2]))


def resident_mib(worker: Worker) -> int:
    return psutil.Process(worker.process.pid).memory_info().rss >> 20


def windows_total(cluster: Cluster, *fields: str) -> list[int]:
    """Each field's sum over the whole fleet."""
    lines = cluster.run("read", "windows", "--scope", "role", timeout=3600).stdout.splitlines()
    windows = list(map(json.loads, lines))
    return [sum(window[field] or 0 for window in windows) for field in fields]


@contextmanager
def local_kafka() -> Iterator[tuple[str, Path]]:
    """A broker's address, and a folder to work in."""
    with tempfile.TemporaryDirectory() as folder, Broker(free_port(), Path(folder, "k")) as broker:
        yield broker.address, Path(folder)
