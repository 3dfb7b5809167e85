"""The profiler's and jstat's samples, and figures worked straight out of them."""

import json

import pytest

from tests.support.needs import data

PROFILER = data("samples/profiler")
SECRET = "EXAMPLE-not-a-secret"


def profiled(jvm, kind="*"):
    return [
        line
        for path in sorted((PROFILER / jvm).glob(f"{kind}.json"))
        for line in path.read_bytes().splitlines()
    ]


def assert_profiled(figures, jvm):
    first, *_, last = raw = [json.loads(value) for value in profiled(jvm, "CpuAndMemory")]

    def grown(counter, cycles=False):
        ends = (
            [gc[counter] for gc in r["gc"] if gc["name"].endswith("Cycles") == cycles]
            for r in (first, last)
        )
        before, after = map(sum, ends)
        return after - before

    observed = (last["epochMillis"] - first["epochMillis"]) / 1000
    expected = {
        "observed_seconds": observed,
        "pause_count": grown("collectionCount"),
        "pause_total_seconds": grown("collectionTime") / 1000,
        "gc_seq_load": grown("collectionTime") / 10 / observed,
        "process_cpu_seconds": (last["processCpuTime"] - first["processCpuTime"]) / 1e9,
        "heap_used_max_bytes": max(r["heapMemoryTotalUsed"] for r in raw),
        "rss_max_bytes": max(r["vmRSS"] for r in raw),
        "heap_limit_bytes": json.loads(profiled(jvm, "ProcessInfo")[0])["xmxBytes"],
    }
    if io := [json.loads(value)["self"]["io"]["write_bytes"] for value in profiled(jvm, "IO")]:
        expected["io_written_bytes"] = io[-1] - io[0]
    found = {name: figures[name] for name in expected}
    assert found == pytest.approx(expected, rel=1e-5), (found, expected)
    assert figures["concurrent_cpu_seconds"] == (
        grown("collectionTime", cycles=True) / 1000 or None
    )
    assert figures["gc_tot_load"] == pytest.approx(
        figures["gc_seq_load"] + (figures["gc_conc_load"] or 0)
    )


def jstat_rows(path):
    names, *lines = (line.replace(",", ".").split() for line in path.read_text().splitlines())
    numeric = [name for name in names if name not in ("LGCC", "GCC")]
    return [
        {
            name: float(cell) if cell[0].isdigit() else None
            for name, cell in zip(numeric, line, strict=False)
        }
        for line in lines
        if line != names
    ]


def broken_rows(*rows):
    """Real rows of jstat -gccapacity, with NGC far over its maximum in these."""
    lines = data("samples/jstat/jdk17-serial-gccapacity-t.txt").read_text().splitlines()
    for row in rows:
        cells = lines[row].split()
        lines[row] = " ".join([*cells[:3], "9999999.0", *cells[4:]])
    return lines
