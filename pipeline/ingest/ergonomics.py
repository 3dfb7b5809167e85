"""HotSpot's default numbers of GC threads, which stand in for what a log does not say."""

import math

from pipeline.model.jvm import CpusSource
from pipeline.parsers.items import JvmSetup

# By default a quarter of the CPUs collect concurrently, so four gives the usual concurrent load.
# The load from pauses is the same for any number.
ASSUMED_CPUS = 4


def cpus_of(setup: JvmSetup, operator_cpus: float | None) -> tuple[float, CpusSource]:
    if operator_cpus:
        return operator_cpus, "operator"
    if setup.cpus:
        return setup.cpus, "log"
    if setup.parallel_workers:
        return _cpus_for(setup.parallel_workers, setup.collector), "workers"
    return ASSUMED_CPUS, "assumed"


def concurrent_workers_of(setup: JvmSetup, cpus: float) -> int:
    if setup.concurrent_workers:
        return setup.concurrent_workers
    if setup.collector == "ZGC":
        return math.ceil(cpus / 8)
    if setup.collector == "Shenandoah":
        return max(1, int(cpus / 4))
    parallel = setup.parallel_workers or (cpus if cpus <= 8 else 8 + (cpus - 8) * 5 / 8)
    return max(1, int(parallel + 2) // 4)


def _cpus_for(parallel_workers: int, collector: str | None) -> int:
    if collector == "ZGC":
        return int(parallel_workers / 0.6)
    if collector == "Shenandoah":
        return parallel_workers * 2
    return (
        parallel_workers if parallel_workers <= 8 else 8 + math.ceil((parallel_workers - 8) * 8 / 5)
    )
