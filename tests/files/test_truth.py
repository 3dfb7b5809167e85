"""`analyze` against the JVM's own counters, within the tolerances of the corpus's README."""

import re

import pytest

from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from tests.support.corpus import analyzed, corpus
from tests.support.logs import cycles, text

CASES = corpus()
# The README's two cases where JFR counts other stops than the log shows.
STOPS = {"jdk11-cms-pressure": 162, "jdk17-serial-pressure-nodecorators": 135}
# The lowest and highest ratio to the truth. Its figures are rounded, so each has half a unit more.
PAUSE_TOTAL = {
    "serial": (0.995, 1.255),
    "parallel": (0.915, 1.005),
    "cms": (0.985, 1.085),
    "g1": (0.965, 1.035),
    "zgc": (0.9945, 1.0055),
    "shenandoah": (0.995, 1.405),
}
ALLOCATION = {
    "serial": (0.98, 1.02),
    "parallel": (0.98, 1.02),
    "cms": (0.975, 1.025),
    "g1": (0.98, 1.02),
    "zgc": (0.965, 1.035),
    "shenandoah": (0.93, 1.01),
}
CONCURRENT = {
    "cms": (0.25, 1.75),
    "g1": (0.95, 1.85),
    "zgc": (0.95, 2.05),
    "shenandoah": (0.65, 1.05),
}
UNDER_PRESSURE = {"jdk17-shenandoah-pressure": (0.25, 0.35)}
# GC(1) Y:  Promoted:         -                  -                14M (4%)           15M (4%)
ZGC_PROMOTED = re.compile(r"Promoted: .* (\d+)M \(\d+%\) *$", re.MULTILINE)
G1_OLD_REGIONS = re.compile(r"Old regions: (\d+)->(\d+)")


class Case:
    def __init__(self, name):
        self.name, self.truth = name, CASES[name]
        self.result = analyzed(self.truth["paths"][::-1])
        self.summary = self.result["summary"]
        self.collector = self.truth["collector"].removesuffix("gen").replace("icms", "cms")
        self.gc_only = name.endswith(("gconly", "verbose"))
        self.hides_pauses = self.collector == "zgc" and self.gc_only

    def assert_ratio(self, ours, theirs, bounds):
        assert bounds[0] <= self.summary[ours] / self.truth[theirs] <= bounds[1]


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return Case(request.param)


def test_every_line_is_understood(case):
    assert case.result["lines"]["unparsed"] == 0


def test_runs_and_pause_counts(case):
    counts = [STOPS[case.name]] if case.name in STOPS else case.truth["run_pause_counts"]
    assert [run["pause_count"] for run in case.result["runs"]] == (
        [None] if case.hides_pauses else counts
    )


def test_what_the_log_tells_of_its_jvm(case):
    assert case.result["runs"]
    for run in case.result["runs"]:
        unnamed = case.name.endswith("verbose")  # nothing in such a log tells
        assert (run["collector"] or "").lower() == ("" if unnamed else case.collector)
        assert run["version"] in (None, case.truth["jvm_version"])
        assert run["cpus"] == case.truth["cpus"] or run["cpus_source"] != "log"


def test_pause_times(case):
    if case.hides_pauses:
        assert case.summary["pause_total_seconds"] is case.summary["gc_tot_load"] is None
        return
    case.assert_ratio("pause_total_seconds", "pause_total_s", PAUSE_TOTAL[case.collector])
    over = 0.0215 if case.collector == "cms" and case.truth["failure_events"] else 0.002
    assert -0.002 <= case.summary["pause_max_seconds"] - case.truth["pause_max_s"] <= over


def test_allocation(case):
    if case.hides_pauses:
        assert case.summary["allocated_bytes"] is None
        return
    humongous = case.collector == "g1" and case.truth["scenario"] == "humongous"
    bounds = (0.91, 1.09) if humongous else ALLOCATION[case.collector]
    case.assert_ratio("allocated_bytes", "allocated_bytes", bounds)


def test_promotion(case):
    promoted, text = case.summary["promoted_bytes"], case.truth["paths"][0].read_text()
    if case.gc_only or case.collector == "shenandoah" or case.truth["collector"] == "zgc":
        assert promoted is None
    elif case.collector == "zgc":  # the JVM has no counter for it
        assert promoted == sum(map(int, ZGC_PROMOTED.findall(text))) << 20
    elif case.collector != "g1":
        failed = "PromotionFailed" in case.truth["failure_events"]
        bounds = (0.95, 1.05) if failed else (0.99, 1.01)
        case.assert_ratio("promoted_bytes", "promoted_bytes", bounds)
    elif case.truth["scenario"] == "humongous":  # freed humongous objects hide it from the counter
        regions = sum(int(after) - int(before) for before, after in G1_OLD_REGIONS.findall(text))
        assert promoted == regions << 20
    else:  # G1's counter also includes humongous and failed regions
        case.assert_ratio("promoted_bytes", "promoted_bytes", (0.75, 1.05))


def test_safepoints(case):
    flags = case.truth["flags"]
    if "safepoint" not in flags and "StoppedTime" not in flags:
        assert case.summary["safepoint_count"] is None
        return
    assert case.summary["safepoint_count"] == case.truth["safepoint_count"] - 1
    over = 1.15 if case.collector in ("zgc", "shenandoah") else 1.005
    case.assert_ratio("safepoint_total_seconds", "safepoint_total_s", (0.995, over))


def test_stalls(case):
    assert case.summary["stall_count"] == case.truth["failure_events"].get("ZAllocationStall", 0)


def test_concurrent_cpu(case):
    truth = case.truth["gc_concurrent_cpu_s"]
    if case.collector not in CONCURRENT or truth < 0.001:
        assert case.summary["concurrent_cpu_seconds"] == 0
    elif case.collector == "cms" and case.truth["jdk"] == 8:
        text = "".join(path.read_text() for path in case.truth["paths"])
        own = sum(map(float, re.findall(r"CMS-concurrent-[a-z-]+: ([\d.]+)/", text)))
        assert case.summary["concurrent_cpu_seconds"] == pytest.approx(own)
    else:
        # The README's sums leave out this phase, whose title does not say that it is concurrent.
        events = LogSet(group_logs(case.truth["paths"]), None).events()
        coalescing = sum(e.concurrent_cpu_seconds for e in events if "Coalescing" in e.name)
        ratio = (case.summary["concurrent_cpu_seconds"] - coalescing) / truth
        low, high = UNDER_PRESSURE.get(case.name, CONCURRENT[case.collector])
        assert low <= ratio <= high


def test_cycles_with_no_duration_take_an_unknown_cpu(tmp_path):
    (path := tmp_path / "gc.log").write_text(text(cycles(range(1, 9))))
    assert analyzed([path])["summary"]["concurrent_cpu_seconds"] is None
