"""`analyze` against GCViewer 1.36 on four long logs: python -m benchmarks.files"""

import json
import math
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jgo

from benchmarks.measuring import Cost, cost_of, shared_peak_bytes
from benchmarks.traffic import YOUNG
from tests.support.cluster import GCSTREAM
from tests.support.corpus import analyzed, corpus
from tests.support.logs import date
from tests.support.stretch import stretched

LOGS = {"jdk17-g1-leak": 600, "jdk8-cms-steady-stopped": 1000, "jdk8-parallel-leak": 1500}
GCVIEWER = "com.github.chewiebug:gcviewer:1.36"
ROUNDS = 5  # the best counts
VARIED_COLLECTIONS = 64_000

Figures = dict[str, float]

REGION_MIB = 2
HEADER = f"""\
[info][gc] Using G1
[info][gc,init] Version: 17.0.9+9 (release)
[info][gc,init] CPUs: 8 total, 8 available
[info][gc,init] Heap Region Size: {REGION_MIB}M
[info][gc,init] Heap Max Capacity: 4G"""
# What JDK 17 writes under -Xlog:gc*.
COLLECTION = """\
[info][gc,start    ] GC({id}) {title}
[info][gc,task     ] GC({id}) Using 8 workers of 8 for evacuation
[info][gc,phases   ] GC({id})   Pre Evacuate Collection Set: {phases[0]:.1f}ms
[info][gc,phases   ] GC({id})   Merge Heap Roots: {phases[1]:.1f}ms
[info][gc,phases   ] GC({id})   Evacuate Collection Set: {phases[2]:.1f}ms
[info][gc,phases   ] GC({id})   Post Evacuate Collection Set: {phases[3]:.1f}ms
[info][gc,phases   ] GC({id})   Other: {phases[4]:.1f}ms
[info][gc,heap     ] GC({id}) Eden regions: {before[0]}->0({next_eden})
[info][gc,heap     ] GC({id}) Survivor regions: {before[1]}->{after[1]}({most_survivors})
[info][gc,heap     ] GC({id}) Old regions: {before[2]}->{after[2]}
[info][gc,heap     ] GC({id}) Archive regions: 2->2
[info][gc,heap     ] GC({id}) Humongous regions: {before[3]}->{after[3]}
[info][gc,metaspace] GC({id}) Metaspace: {meta}K(131072K)->{meta}K(131072K) NonClass: \
{non_class}K(114688K)->{non_class}K(114688K) Class: 11204K(16384K)->11204K(16384K)
[info][gc          ] GC({id}) {title} {before_mib}M->{after_mib}M(4096M) {ms:.3f}ms
[info][gc,cpu      ] GC({id}) User={user:.2f}s Sys={sys:.2f}s Real={real:.2f}s"""


class VariedG1:
    """A log with random sizes and times, which does not flatter the cache of messages."""

    def __init__(self) -> None:
        self.expected: Figures = {"pause_count": 0, "pause_total_seconds": 0, "promoted_bytes": 0}
        self._rng, self._uptime, self._meta_kib = random.Random(1), 0.01, 90_000
        self._eden, self._survivors, self._old, self._humongous = 600, 0, 400, 4

    def write(self, path: Path, collections: int) -> Path:
        with path.open("w") as file:
            file.writelines(self._stamped(HEADER))
            for gc_id in range(collections):
                file.writelines(self._stamped(self._collection(gc_id)))
        return path

    def _collection(self, gc_id: int) -> str:
        rng, is_mixed = self._rng, self._old > 900
        before = self._eden, self._survivors, self._old, self._humongous + rng.randrange(6)
        promoted = 0 if is_mixed else rng.randrange(12)
        self._old = rng.randrange(380, 420) if is_mixed else self._old + promoted
        self._eden, self._survivors = rng.randrange(400, 1000), rng.randrange(10, 50)
        self._meta_kib += rng.random() < 0.2
        after = 0, self._survivors, self._old, self._humongous
        phases = [typical * rng.lognormvariate(0, 0.5) for typical in (0.3, 0.4, 20, 2, 0.4)]
        ms = round(sum(phases), 3)
        self._uptime += rng.uniform(1, 4) + ms / 1000
        self.expected["pause_count"] += 1
        self.expected["pause_total_seconds"] += ms / 1000
        self.expected["promoted_bytes"] += promoted * REGION_MIB << 20
        return COLLECTION.format(
            id=gc_id,
            title=YOUNG.replace("Normal", "Mixed") if is_mixed else YOUNG,
            phases=phases,
            before=before,
            after=after,
            next_eden=self._eden,
            most_survivors=self._eden // 8,
            meta=self._meta_kib,
            non_class=self._meta_kib - 11204,
            before_mib=sum(before) * REGION_MIB,
            after_mib=sum(after) * REGION_MIB,
            ms=ms,
            user=ms / 1000 * rng.uniform(5, 8),
            sys=rng.expovariate(200),
            real=ms / 1000,
        )

    def _stamped(self, text: str) -> Iterator[str]:
        stamp = f"[{date(1_767_268_800 + self._uptime)}][{self._uptime:.3f}s]"
        return (f"{stamp}{line}\n" for line in text.split("\n"))


def analyze(log: Path, expected: Figures, tolerance: float = 0.01) -> Cost:
    cost = cost_of([*GCSTREAM, "analyze", "--json", log])
    summary = json.loads(cost.output)["summary"]
    assert summary["pause_count"] == expected["pause_count"]
    for field, value in expected.items():
        assert math.isclose(summary[field], value, rel_tol=tolerance), field
    return cost


def with_children(cost: Cost, log: Path) -> Cost:
    """The system tells only the peak of the largest process. Sampling needs a run of its own."""
    together = shared_peak_bytes([*GCSTREAM, "analyze", "--json", log])
    return cost._replace(peak_bytes=max(cost.peak_bytes, together))


def gcviewer(log: Path, class_path: str, pauses: int) -> Cost:
    summary = log.with_suffix(".csv")
    main = "com.tagtraum.perf.gcviewer.GCViewer"
    cost = cost_of(["java", "-Djava.awt.headless=true", "-cp", class_path, main, log, summary])
    (counted,) = re.findall(r"^pauseCount; (\S+);", summary.read_text(), re.MULTILINE)
    if int(counted.replace(",", "")) != pauses:
        print(f"GCViewer counts {counted} pauses of {pauses:,}")
    return cost


def expected_of(log: Path) -> Figures:
    """Of a repeated log. Its pauses are counted in the text, without the reader."""
    with log.open() as lines:
        if log.stem.startswith("jdk8"):
            pauses = sum("[GC (" in line or "[Full GC (" in line for line in lines)
        else:
            pauses = sum(" Pause " in line and line.endswith("ms\n") for line in lines)
    original = analyzed(corpus()[log.stem]["paths"])["summary"]
    copies = pauses / original["pause_count"]
    sums = "pause_total_seconds", "promoted_bytes"  # the second needs the details
    return {"pause_count": pauses} | {field: original[field] * copies for field in sums}


def compare(log: Path, class_path: str, expected: Figures, tolerance: float = 0.01) -> None:
    pauses = int(expected["pause_count"])
    rounds = [
        (analyze(log, expected, tolerance), gcviewer(log, class_path, pauses))
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"{log.stem}: ours {with_children(ours, log)}; GCViewer {theirs}")
    print(f"  {ours.wall_seconds / theirs.wall_seconds:.2f} times its wall time")


def main(folder: Path) -> None:
    class_path = ":".join(map(str, jgo.build(GCVIEWER).all_jars))
    for name, copies in LOGS.items():
        log = stretched(name, copies, folder)
        compare(log, class_path, expected_of(log))
    varied = VariedG1()
    log = varied.write(folder / "jdk17-g1-varied.log", VARIED_COLLECTIONS)
    compare(log, class_path, varied.expected, tolerance=1e-9)
    name = "jdk17-g1-leak"
    log = stretched(name, 10 * LOGS[name], folder)
    print(f"{name}, ten times as long: {with_children(analyze(log, expected_of(log)), log)}")
    (log,) = corpus()[name]["paths"]
    expected = {"pause_count": corpus()[name]["pause_count"]}
    print("a small log:", min(analyze(log, expected) for _ in range(5)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
