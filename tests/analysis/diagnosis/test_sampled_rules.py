"""The memory and load rules, from the profiler's records and jstat's rows."""

import json

import pytest

from tests.support.corpus import analyzed
from tests.support.findings import roots
from tests.support.sampled import profiled

MIB = 2**20


@pytest.fixture
def found(tmp_path):
    def analyze(lines):
        (path := tmp_path / "samples.txt").write_text("\n".join(lines) + "\n")
        return {finding.code: finding for finding in analyzed([path])["findings"]}

    return analyze


def records(old=lambda n: 100, direct=lambda n: 1, code_share=0.1, gc_ms=10):
    """An hour of a real record, a minute apart, with these sizes in MiB."""
    first = profiled("jdk17-g1", "CpuAndMemory")[0]
    for n in range(60):
        record = json.loads(first)
        record["epochMillis"] += 60_000 * n
        record["heapMemoryMax"] = 1024 * MIB
        for collector in record["gc"]:
            young = "Young" in collector["name"]
            collector["collectionCount"] = 20 * n if young else n // 2
            collector["collectionTime"] = gc_ms * n * young
        for pool in record["memoryPools"]:
            if "Old" in pool["name"]:
                pool["usageUsed"], pool["usageMax"] = (old(n) + 90 * (n % 2)) * MIB, 1024 * MIB
            elif "Code" in pool["name"]:
                pool["usageUsed"] = int(code_share * pool["usageMax"])
        for pool in record["bufferPools"]:
            pool["memoryUsed"] = direct(n) * MIB * (pool["name"] == "direct")
        yield json.dumps(record)


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        ({}, set()),
        ({"old": lambda n: 100 + 5 * n}, {"memory-leak"}),
        ({"old": lambda n: 900}, {"heap-exhausted"}),
        ({"direct": lambda n: 5 * n}, {"direct-memory-growth"}),
        ({"direct": lambda n: min(20 * n, 200)}, set()),
        ({"code_share": 0.99}, {"code-cache-full"}),
        ({"gc_ms": 12_000}, {"high-gc-load"}),
    ],
)
def test_the_profiler_s_records(change, codes, found):
    findings = found(records(**change))
    assert findings.keys() - {"oversized-heap"} == codes
    assert all(finding.source == "profiler" for finding in findings.values())
    for code in codes & {"memory-leak", "direct-memory-growth"}:
        rate = findings[code].evidence["growth_bytes_per_second"]
        assert rate == pytest.approx(5 * MIB / 60, rel=0.02)


def test_a_leak_in_jstat_s_rows(found):
    title = "Timestamp S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT CGC CGCT GCT"
    rows = [
        f"{60.0 * n} 1024.0 1024.0 0.0 0.0 8192.0 100.0 1048576.0 {1024.0 * (100 + 5 * n)} "
        f"4096.0 2048.0 512.0 256.0 {n} {0.01 * n:.3f} {n // 2} {0.1 * (n // 2):.3f} - - "
        f"{0.01 * n + 0.1 * (n // 2):.3f}"
        for n in range(1, 60)
    ]
    leak = found([title, *rows])["memory-leak"]
    assert (leak.source, leak.severity) == ("jstat", "warning")
    assert leak.evidence["growth_bytes_per_second"] == pytest.approx(5 * MIB / 60, rel=0.02)


def old_generation(rows):
    """Of jstat -gc -t, from each row's OC and OU in MiB, and its YGC and FGC."""
    yield "Timestamp S0C S1C S0U S1U EC EU OC OU MC MU YGC YGCT FGC FGCT GCT"
    for n, (size, used, young, full) in enumerate(rows, 1):
        sizes = f"512.0 512.0 0.0 0.0 40960.0 {n}.0 {1024 * size}.0 {1024 * used:.1f} 9.0 9.0"
        counters = f"{young} {young / 1e3:.3f} {full} {full / 1e3:.3f} {(young + full) / 1e3:.3f}"
        yield f"{2 * n}.0 {sizes} {counters}"


@pytest.mark.parametrize("futile_young", [0, 3], ids=["Parallel", "CMS"])
def test_jstat_shows_a_climb_to_a_heap_that_is_first_collected_when_full(futile_young, found):
    climb = [(200, 20 + 3 * n, n, 0) for n in range(60)]
    stuck = [(200, 199.9, 60 + futile_young * n, 5 * n) for n in range(1, 9)]
    assert roots(found(old_generation(climb + stuck)).values()) == {"memory-leak"}


def test_a_heap_that_gives_back_what_it_does_not_use_is_not_full(found):
    rows = ((200 if n else 400, 199 - n % 2, n, 0) for n in range(40))
    assert found(old_generation(rows)) == {}
