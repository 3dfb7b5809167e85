"""`analyze` against GCViewer 1.36 on three long logs: python -m benchmarks.files"""

import json
import math
import re
import tempfile
from pathlib import Path

import jgo

from benchmarks.measuring import Cost, cost_of
from tests.support.cluster import GCSTREAM
from tests.support.corpus import analyzed, corpus
from tests.support.stretch import stretched

LOGS = {"jdk17-g1-leak": 600, "jdk8-cms-steady-stopped": 1000, "jdk8-parallel-leak": 1500}
GCVIEWER = "com.github.chewiebug:gcviewer:1.36"
ROUNDS = 3  # the best counts


def analyze(log: Path, pauses: int) -> Cost:
    cost = cost_of([*GCSTREAM, "analyze", "--json", log])
    summary = json.loads(cost.output)["summary"]
    original = analyzed(corpus()[log.stem]["paths"])["summary"]
    assert summary["pause_count"] == pauses
    for field in ("pause_total_seconds", "promoted_bytes"):  # the second needs the details
        expected = original[field] * pauses / original["pause_count"]
        assert math.isclose(summary[field], expected, rel_tol=0.01)
    return cost


def gcviewer(log: Path, class_path: str, pauses: int) -> Cost:
    summary = log.with_suffix(".csv")
    main = "com.tagtraum.perf.gcviewer.GCViewer"
    cost = cost_of(["java", "-Djava.awt.headless=true", "-cp", class_path, main, log, summary])
    (counted,) = re.findall(r"^pauseCount; (\S+);", summary.read_text(), re.MULTILINE)
    if int(counted.replace(",", "")) != pauses:
        print(f"GCViewer counts {counted} pauses of {pauses:,}")
    return cost


def expected_pauses(name: str, folder: Path) -> int:
    """Counted in the text, without the reader."""
    with (folder / f"{name}.log").open() as lines:
        if name.startswith("jdk8"):
            return sum("[GC (" in line or "[Full GC (" in line for line in lines)
        return sum(" Pause " in line and line.endswith("ms\n") for line in lines)


def main(folder: Path) -> None:
    class_path = ":".join(map(str, jgo.build(GCVIEWER).all_jars))
    for name, copies in LOGS.items():
        log = stretched(name, copies, folder)
        pauses = expected_pauses(name, folder)
        rounds = [(analyze(log, pauses), gcviewer(log, class_path, pauses)) for _ in range(ROUNDS)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{name}: ours {ours}; GCViewer {theirs}")
        print(f"  {ours.wall_seconds / theirs.wall_seconds:.2f} times its wall time")
    name = "jdk17-g1-leak"
    log = stretched(name, 10 * LOGS[name], folder)
    print(f"{name}, ten times as long: {analyze(log, expected_pauses(name, folder))}")
    small = corpus()[name]
    print("a small log:", min(analyze(small["paths"][0], small["pause_count"]) for _ in range(5)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
