"""The profiler's records and jstat's rows, against figures worked out from their raw counters."""

import json
import random
import re

import msgspec
import pytest

from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from pipeline.model.finding import Finding
from pipeline.model.jvm import Jvm
from pipeline.model.labels import SCOPE_NAMES, Labels
from pipeline.model.sample import Sample, Stack
from pipeline.topology.stage import InputRecord
from tests.support.corpus import analyzed
from tests.support.logs import T0, filebeat, header, pauses
from tests.support.needs import data
from tests.support.sampled import PROFILER, SECRET, assert_profiled, jstat_rows, profiled
from tests.support.stages import Stages

JVMS = sorted(folder.name for folder in PROFILER.glob("jdk*"))
JSTAT = sorted(data("samples/jstat").glob("*.txt"))


def samples_of(*paths):
    return list(LogSet(group_logs(paths)).samples())


@pytest.mark.parametrize("jvm", JVMS)
def test_files_give_the_growth_of_the_raw_counters(jvm):
    result = analyzed([PROFILER / jvm])
    assert_profiled(result["summary"], jvm)
    assert (len(result["runs"]), result["lines"]["unparsed"]) == (1, 0)


@pytest.mark.parametrize("jvm", JVMS)
def test_any_order_and_repeats_give_the_same_samples_and_windows(jvm):
    values, chance = profiled(jvm), random.Random(jvm)
    mixed = chance.sample(values, len(values)) + chance.sample(values, 3)
    ordered, stages = (
        Stages(2e9).send(values).settle(),
        Stages(2e9, restarting=True).send(mixed, batch=9).settle(),
    )
    for scope in SCOPE_NAMES:
        assert_profiled(msgspec.structs.asdict(stages.total(scope)), jvm)
    assert len(stages.of(Sample) + stages.of(Stack)) == len(values)
    assert sorted(map(repr, stages.of(Sample))) == sorted(map(repr, ordered.of(Sample)))
    assert (stages.total().source, stages.total().pause_p99_seconds) == ("profiler", None)


def test_samples_that_come_late_or_never_change_no_total():
    first, *middle, last = profiled("jdk17-parallel", "CpuAndMemory")
    stages = Stages(2e9).send(
        profiled("jdk17-parallel", "ProcessInfo")
        + profiled("jdk17-parallel", "IO")
        + profiled("jdk17-parallel", "ThreadInfo")
    )
    for value in (middle[9], last, first, *random.Random(1).sample(middle, 5)):
        stages.send([value]).wait(2)
    expected = analyzed([PROFILER / "jdk17-parallel"])["summary"]
    for figure in (
        "pause_count",
        "pause_total_seconds",
        "observed_seconds",
        "gc_tot_load",
        "process_cpu_seconds",
    ):
        assert getattr(stages.settle().total(), figure) == pytest.approx(expected[figure])


def test_a_late_record_of_xmx_still_gives_the_heap_s_limit():
    stages = Stages(2e9).send(profiled("jdk17-parallel", "CpuAndMemory")).wait(5)
    stages.send(profiled("jdk17-parallel", "ProcessInfo")).settle()
    assert stages.total().heap_limit_bytes == 128 * 2**20


def test_rates_are_those_between_neighbours():
    raw = [json.loads(value) for value in profiled("jdk17-g1", "CpuAndMemory")]
    found = samples_of(PROFILER / "jdk17-g1/CpuAndMemory.json")
    assert found[0].rates is None
    for before, after, sample in zip(raw, raw[1:], found[1:], strict=False):
        seconds = (after["epochMillis"] - before["epochMillis"]) / 1000
        paused = sum(
            a["collectionTime"] - b["collectionTime"]
            for a, b in zip(after["gc"], before["gc"], strict=True)
        )
        cpu = (after["processCpuTime"] - before["processCpuTime"]) / 1e9
        assert sample.rates.pause_seconds_per_second == pytest.approx(
            paused / 1000 / seconds, rel=1e-4
        )
        assert sample.rates.cpu_seconds_per_second == pytest.approx(cpu / seconds, rel=1e-4)


def numbers(node):
    if isinstance(node, dict | list | tuple):
        return [
            n
            for child in (node.values() if isinstance(node, dict) else node)
            for n in numbers(child)
        ]
    return [node] if type(node) in (int, float) and node >= 0 else []


@pytest.mark.parametrize(
    "kind", ["CpuAndMemory", "IO", "ThreadInfo", "MethodDuration", "MethodArgument"]
)
def test_no_figure_is_lost(kind):
    raw = json.loads(profiled("jdk17-parallel", kind)[-1])
    (sample,) = Stages(2e9).send([json.dumps(raw)]).settle().of(Sample)
    kept = numbers(msgspec.to_builtins(sample))
    assert (sample.kind, sample.time.timestamp() * 1000) == (
        kind,
        pytest.approx(raw.pop("epochMillis")),
    )
    assert sample.labels == Labels(None, raw["appId"], "executor", "node-1", "14468@node-1")
    assert not [n for n in numbers(raw) if not {n, n / 1e3, n / 1e9} & set(kept)]


@pytest.mark.parametrize("kind", ["CpuAndMemory", "IO", "Stacktrace"])
def test_the_flat_form_gives_the_records_of_the_nested_one(kind):
    def records(values):
        stages = Stages(2e9).send(values).settle()
        return [repr(msgspec.structs.replace(s, rates=None)) for s in stages.of(Sample)] + [
            repr(s) for s in stages.of(Stack)
        ]

    flat = records((PROFILER / f"derived/flat-{kind}.json").read_bytes().splitlines())
    assert flat
    assert set(flat) <= set(records(profiled("jdk17-parallel", kind)))


def test_console_output_and_filebeat_s_lines_are_read():
    console = PROFILER / "console-jdk17-g1.txt"
    n_records = console.read_text().count("ConsoleOutputReporter - ")
    stages = Stages(2e9).send(filebeat(console.read_text().splitlines(), app="till")).settle()
    assert len(stages.of(Sample)) == len(samples_of(console)) == n_records
    assert (stages.total().app, stages.counts["gaps", ""]) == ("till", 0)
    values = data("samples/shippers/filebeat9-profiler.ndjson").read_bytes().splitlines()
    assert len(Stages(2e9).send(values).settle().of(Sample)) == len(values)


def record(at, gc, **more):
    collectors = [{"name": name, "collectionCount": n, "collectionTime": ms} for name, n, ms in gc]
    return json.dumps(
        {
            "processUuid": "u",
            "host": "h",
            "tag": "shop",
            "epochMillis": (T0 + at) * 1000,
            "gc": collectors,
        }
        | more
    )


def test_cms_gives_no_full_count_and_minus_one_and_nan_are_unknown():
    unknown = {"heapMemoryMax": -1.0, "processCpuLoad": "NaN"}
    stages = (
        Stages()
        .send(
            [
                record(t, [("ParNew", t, 10 * t), ("ConcurrentMarkSweep", t, t)], **unknown)
                for t in (0, 10)
            ]
        )
        .settle()
    )
    assert (stages.total().pause_total_seconds, stages.total().full_count) == (0.11, None)
    assert {(s.heap_max_bytes, s.process_cpu_share) for s in stages.of(Sample)} == {(None, None)}
    blind = (
        Stages()
        .send([record(t, [("Copy", -1, -1)], heapMemoryTotalUsed=5) for t in (0, 10)])
        .settle()
    )
    assert blind.total().pause_count is blind.total().gc_tot_load is None


def test_a_restart_is_a_new_series_and_a_wild_stamp_disturbs_nothing():
    values = [record(t, [("Copy", n, 100 * n)]) for t, n in ((0, 5), (1e9, 6), (-1e9, 7), (20, 8))]
    values += [record(t, [("Copy", n, 100 * n)], processUuid="v") for t, n in ((30, 0), (40, 1))]
    stages = Stages()
    for value in values:
        stages.send([value]).wait(2)
    total = stages.settle().total("app")
    assert (total.pause_count, total.observed_seconds, len(stages.jvms())) == (4, 30, 2)


def test_a_live_profiled_jvm_has_metrics_beside_its_log_s():
    values = [
        record(
            t, [("PS Scavenge", t, 200 * t)], heapMemoryTotalUsed=t, vmRSS=9, processCpuTime=t * 1e9
        )
        for t in range(0, 101, 20)
    ]
    stages = Stages(T0 + 100).send(values + filebeat(header() + pauses(100, ms=100))).wait(3)
    loads = {s.labels["source"]: s.value for s in stages.samples("gc_tot_load", scope="app")}
    assert loads == {"profiler": pytest.approx(20), "log": pytest.approx(10, rel=0.02)}
    figures = ("heap_used_bytes", "rss_bytes", "cpu_seconds_total")
    assert [stages.metric(f"gcstream_{name}") for name in figures] == [100, 9, 100]


def test_an_app_id_that_comes_late_names_the_samples_that_wait():
    values = [
        record(0, [("Copy", 0, 0)], tag=None),
        record(9, [("Copy", 1, 5)], tag=None, appId="app_1"),
    ]
    assert {sample.app for sample in Stages().send(values).settle().of(Sample)} == {"app_1"}


def test_no_secret_reaches_a_sink_a_table_or_a_dead_letter():
    command = (
        f"java -Xmx1g -Dpw={SECRET} -Dtwo=a {SECRET} -XX:OnError=curl {SECRET}"
        f" -javaagent:p.jar=influxdb.password={SECRET}"
        f" Main --token {SECRET} --key={SECRET} -p{SECRET} jdbc:x://u:{SECRET}@db"
    )
    whole = record(0, [], cmdline=command, jvmInputArguments=command).replace('"gc": [], ', "")
    fragment = record(0, [], cmdline=f"{SECRET} -Xss1m", fragmentSeq=1, fragmentCount=2).replace(
        '"gc": [], ', ""
    )
    argument = record(0, [], metricName=f"arg.1.{SECRET}", metricValue=2.0)
    flags = f"CommandLine flags: -XX:OnError=notify --token {SECRET} -XX:+PrintGC"
    values = [
        whole,
        fragment,
        argument,
        whole[:-9],
        argument.replace("2.0", '"x"'),
        b"\xff" + flags.encode(),
    ]
    stages = Stages().send(values + profiled("jdk17-g1", "ProcessInfo"), key=b"k")
    assert SECRET.encode() not in b"".join(stages.stored["feeds"].values())
    stages.send(filebeat([flags, "1.0: [GC 2K->1K(3K), 0.1 secs]"])).settle()
    assert SECRET not in repr(stages.records)
    assert [d.reason for d in stages.dead_letters()] == [
        "broken-json",
        "malformed-profile",
        "not-utf8",
    ]
    flags = {jvm.run: jvm.flags for jvm in stages.jvms()}["u"]
    assert sorted(flags) == ["-XX:OnError=***", "-Xmx1g", "-Xss1m"]


def test_a_stack_of_a_megabyte_is_trimmed_to_fit():
    frames = [f"demo.Deep.call{n:05}" for n in range(45_000)]
    value = json.dumps(
        {"processUuid": "u", "endEpoch": T0 * 1000, "count": 3, "stacktrace": frames}
    )
    stages = Stages().send([value]).settle()
    (stack,) = stages.of(Stack)
    assert (stack.frames[0], stack.frames[-1], stack.count) == ("_stack_._trimmed_", frames[-1], 3)
    assert stages.largest_record < 900_000


@pytest.mark.parametrize("path", JSTAT, ids=lambda path: path.name)
def test_jstat_s_rows_in_files_and_in_the_stream(path):
    rows, result = jstat_rows(path), analyzed([path])
    stages = (
        Stages(2e9, restarting=True).send(filebeat(path.read_text().splitlines()), batch=2).settle()
    )
    assert [s.columns for s in samples_of(path)] == [s.columns for s in stages.of(Sample)] == rows
    assert (len(result["runs"]), result["lines"]["unparsed"]) == (1, 0)
    codes = [finding.code for finding in result["findings"]]
    assert codes == [finding.code for finding in stages.of(Finding)]
    assert codes == (["humongous-allocation"] if "long-cause" in path.name else [])
    paused = None
    if "GCT" in rows[0] and "shenandoah" not in path.name:
        paused = pytest.approx(rows[-1]["GCT"] - rows[0]["GCT"], abs=0.0025)
    assert result["summary"]["pause_total_seconds"] == paused
    timed = paused is not None and "Timestamp" in rows[0]
    observed = pytest.approx(rows[-1]["Timestamp"] - rows[0]["Timestamp"]) if timed else None
    assert result["summary"]["observed_seconds"] == observed
    if "cms" in path.name:
        assert result["summary"]["full_count"] is None
    if stages.windows():
        assert (
            stages.total().source,
            stages.total().pause_total_seconds,
            stages.total().observed_seconds,
        ) == ("jstat", paused, observed)


def test_jstat_s_causes_may_overflow_their_column():
    found = samples_of(data("samples/jstat/jdk17-g1-gccause-t-long-cause.txt"))
    causes = [(sample.last_cause, sample.current_cause) for sample in found[:2]]
    assert causes == [("No GC", "G1 Humongous Allocation"), ("G1 Humongous Allocation", "No GC")]


@pytest.mark.parametrize("name", ["jdk17-serial", "jdk17-parallel", "jdk8-g1", "jdk25-zgc"])
def test_jstat_s_heap_is_both_generations_also_where_they_are_of_one_size(name, tmp_path):
    text = data(f"samples/jstat/{name}-gccapacity-t.txt").read_text()
    halves = re.sub(r"\b(87360|174784|87040|175104)\.0", "131072.0", text)  # as with -Xmn128m
    (tmp_path / "jstat.txt").write_text(halves)
    assert {sample.heap_max_bytes for sample in samples_of(tmp_path / "jstat.txt")} == {256 << 20}


def test_jstat_s_counters_that_fall_show_a_restart(tmp_path):
    text = data("samples/jstat/jdk17-serial-gc-t.txt").read_text()
    again = text.replace(".0 ", ".5 ")
    (tmp_path / "twice.txt").write_text(text + again + text.splitlines()[1][:60])
    result = analyzed([tmp_path / "twice.txt"])
    first, second = result["runs"]
    assert (first["pause_count"], result["lines"]["unparsed"]) == (second["pause_count"], 1)


def test_a_file_of_more_stacks_than_are_remembered_counts_once(monkeypatch):
    monkeypatch.setattr("pipeline.topology.parse.profile_assembler.REMEMBERED_RECORDS", 20)
    stack = {"processUuid": "u", "endEpoch": T0 * 1000, "count": 1}
    lines = [json.dumps(stack | {"stacktrace": [f"f{n}"]}) for n in range(60)]
    first, again = filebeat(lines[:50], read_at=T0), filebeat(lines, read_at=T0 + 9)
    stages = Stages(restarting=True).send(first[::-1], batch=7).send(again, batch=7).settle()
    assert sum(isinstance(record, Stack) for record in stages.records) == 60


def test_a_topic_of_more_records_than_are_remembered_counts_once(monkeypatch):
    monkeypatch.setattr("pipeline.topology.parse.profile_assembler.REMEMBERED_RECORDS", 20)

    def minute(n):
        stack = {"processUuid": "u", "endEpoch": (T0 + 60 * n) * 1000, "count": 1}
        threads = {"processUuid": "u", "epochMillis": stack["endEpoch"], "liveThreadCount": 9}
        return map(json.dumps, [threads, *(stack | {"stacktrace": [f"f{k}"]} for k in range(5))])

    def read_from_the_start(minutes, batch):
        values = enumerate(value.encode() for n in minutes for value in minute(n))
        records = [InputRecord("profiler", 0, offset, None, None, v) for offset, v in values]
        for first in range(0, len(records), batch):
            stages.route.apply(records[first:][:batch], stages.clock())
            stages.step([])
        stages.settle()
        return len(stages.of(Stack)), len(stages.of(Sample))

    stages = Stages(restarting=True)
    assert read_from_the_start([0, *range(2, 20), 1, 20], batch=7) == (5 * 21, 21)  # one is late
    assert read_from_the_start([0, *range(2, 20), 1, *range(20, 30)], batch=11) == (5 * 30, 30)
    assert read_from_the_start(range(30, 40), batch=7) == (5 * 40, 40)  # the topic was made again


@pytest.mark.parametrize("name", ["jdk17-zgc", "jdk25-zgc", "jdk25-shenandoah"])
def test_jstat_cannot_tell_the_load_of_a_concurrent_collector(name):
    path = data(f"samples/jstat/{name}-gc-t.txt")
    stages = Stages().send(filebeat(path.read_text().splitlines(), read_at=T0)).settle()
    assert analyzed([path])["summary"]["gc_tot_load"] is None
    assert stages.total().gc_tot_load is None
    results = [result for _, _, result in LogSet(group_logs([path])).read()]
    loads = [timed.totals[2] for result in results for timed in result.samples]
    assert {load.known_percent("jstat") for load in loads} == {None}
    assert any(load.observed_seconds for load in loads) == ("zgc" in name)


def test_nor_can_a_profiler_that_gives_its_pauses_alone(tmp_path):
    records = [json.loads(value) for value in profiled("jdk17-zgc", "CpuAndMemory")]
    for record in records:
        record["gc"] = [counter for counter in record["gc"] if "Cycles" not in counter["name"]]
    (tmp_path / "CpuAndMemory.json").write_text("\n".join(map(json.dumps, records)))
    summary = analyzed([tmp_path])["summary"]
    assert summary["pause_count"] > 0
    assert summary["gc_tot_load"] is None
    assert analyzed([PROFILER / "jdk17-zgc"])["summary"]["gc_tot_load"] > 0


def test_a_profiled_run_s_record_is_sent_again_each_day():
    sample = json.loads(profiled("jdk17-parallel", "CpuAndMemory")[0])
    midnight = sample["epochMillis"] // 86_400_000 * 86_400
    stages = Stages(midnight + 3600)
    for time in range(midnight - 630, midnight + 600, 60):
        stages.send([json.dumps(sample | {"epochMillis": 1000 * time})]).settle()
    assert sum(isinstance(record, Jvm) for record in stages.records) == 2


@pytest.mark.parametrize(
    ("uptime", "runs", "pause_count"),
    [(8900, 2, 29 + 4), (300, 2, 29 + 4), (630, 1, 633), (31, 1, 34)],
    ids=["an older JVM", "a younger JVM", "the same JVM", "its next rows, shipped late"],
)
@pytest.mark.parametrize("away", [600, 6000], ids=["in use", "retired"])
def test_jstat_in_a_new_file_goes_on_only_if_it_is_of_the_same_jvm(uptime, runs, pause_count, away):
    title = "Timestamp S0 S1 E O M CCS YGC YGCT FGC FGCT GCT"

    def rows(counts):
        sizes = "9.0 " * 6
        return filebeat([title, *(f"{n}.0 {sizes}{n} {n / 100} 0 0.0 {n / 100}" for n in counts)])

    stages = Stages(T0)
    for value in rows(range(1, 31)):
        stages.send([value]).wait(1)
    if uptime == 630:
        uptime, pause_count = 30 + away, 33 + away
    stages.wait(away).send(rows(range(uptime, uptime + 5))).settle()
    assert (len(stages.jvms()), stages.total().pause_count) == (runs, pause_count)


@pytest.mark.parametrize("order", [1, -1])
def test_a_restart_is_seen_where_two_forms_of_jstat_share_a_path(order):
    def rows(title, counts, seconds):
        sizes = "9.0 " * (len(title.split()) - 6)
        times = ((n, f"{n * seconds:.3f}") for n in counts)
        return filebeat([title, *(f"{n}.0 {sizes}{n} {t} 0 0.000 {t}" for n, t in times)])

    forms = [
        "Timestamp S0 S1 E O M CCS YGC YGCT FGC FGCT GCT",
        "Timestamp S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT GCT",
    ]
    stages = Stages(T0)
    for title in forms:
        stages.send(rows(title, range(100, 106), 0.01)).settle()
    for title in forms[::order]:
        stages.send(rows(title, range(1, 5), 0.013)).settle()
    assert (len(stages.jvms()), stages.total().pause_count) == (2, 5 + 3)
