"""JFR recordings, against the GC log of the same run and against the JDK's own `jfr print`."""

import gzip
import json
import random
import re
import subprocess
import zipfile
import zlib
from collections import Counter
from contextlib import suppress
from datetime import datetime

import jgo
import pytest

from pipeline.errors import UserError
from pipeline.files.analysis import analyze_logs
from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from pipeline.files.source import LogFile, lines_of
from pipeline.parsers.jfr.chunk import HEADER, JfrChunk, header_of
from pipeline.parsers.masking import JFR_PREFIX
from pipeline.parsers.reader import LogReader
from tests.local.commands import run
from tests.support.logs import cycles, filebeat, text
from tests.support.needs import program
from tests.support.recordings import STORED, compile_leaks, leaking, run_recorded
from tests.support.stages import Stages
from tests.support.waiting import wait_for

NAMES = sorted(path.name.removesuffix(".jfr.gz") for path in STORED.glob("*.jfr.gz"))
G1, LEAK = STORED / "jdk25-g1.jfr.gz", STORED / "jdk21-zgc-leak.jfr.gz"


def events_of(*paths):
    logs = LogSet(group_logs(paths))
    events = list(logs.events())
    assert (logs.faults, logs.lines.unparsed_examples) == ([], [])
    return events


def analysis_of(*paths):
    return analyze_logs(LogSet(group_logs(paths)))


def pauses_in(events):
    return [event for event in events if event.kind == "pause"]


def assert_same_pauses(recording, log):
    """A log begins earlier, and a recording lacks the pauses of a cycle that had not ended."""
    ours = pauses_in(events_of(recording))
    ids = {pause.gc_id for pause in ours}

    def is_recorded(pause):
        """By its id where it has one, since the clocks of the two differ a little."""
        if pause.gc_id is None:
            return -0.002 < (pause.end - ours[0].end).total_seconds() < seconds + 0.05
        is_whole = pause.name in ("Young", "Full") and min(ids) < pause.gc_id < max(ids)
        return is_whole or pause.gc_id in ids

    seconds = (ours[-1].end - ours[0].end).total_seconds()
    theirs = list(filter(is_recorded, pauses_in(events_of(log))))
    assert len(ours) > 10
    assert [pause.name for pause in ours] == [pause.name for pause in theirs]
    for one, other in zip(ours, theirs, strict=True):
        assert one.collector == other.collector or other.collector is None
        if one.heap and other.heap:
            assert one.heap.after_bytes == pytest.approx(other.heap.after_bytes, abs=2**20)
    return ours, theirs


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_gives_the_pauses_of_its_log(name):
    ours, theirs = assert_same_pauses(STORED / f"{name}.jfr.gz", STORED / f"{name}.log.gz")
    totals = [sum(pause.duration_seconds for pause in each) for each in (ours, theirs)]
    assert totals[0] == pytest.approx(totals[1], abs=0.0005 * len(ours))
    (found,) = analysis_of(STORED / f"{name}.jfr.gz").runs
    assert found.run.setup.version.removeprefix("1.").startswith(name[3 : name.index("-")])
    assert "-Xmx64m" in found.run.setup.flags
    assert found.statistics()["safepoint_count"] >= len(ours) / 2


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"jdk25-shenandoah"}))
def test_the_leaking_method_is_named(name):
    (site,) = analysis_of(STORED / f"{name}.jfr.gz").memory().retainers
    assert (site.method, site.class_name, site.share > 0.7) == ("Leaks.remember", "byte[]", True)


def test_a_recording_s_cpus_are_those_that_its_flags_set():
    (found,) = analysis_of(STORED / "jdk8-cms-scavenge.jfr.gz").runs
    assert found.run.setup.cpus == 8


def test_the_degenerated_pauses_of_shenandoah_give_no_part_of_its_allocation():
    found = analysis_of(STORED / "jdk17-shenandoah-degenerated.jfr.gz").as_json()
    assert "Degenerated" in [pauses["name"] for pauses in found["runs"][0]["pauses"]]
    assert found["summary"]["allocated_bytes"] is None


def test_what_a_recording_lacks_is_unknown():
    assert analysis_of(STORED / "jdk25-shenandoah.jfr.gz").memory().retainers is None
    of_jdk8 = analysis_of(STORED / "jdk8-g1.jfr.gz").as_json()["summary"]
    assert (of_jdk8["gc_conc_load"], of_jdk8["concurrent_cpu_seconds"]) == (None, None)
    assert analysis_of(STORED / "jdk25-zgc.jfr.gz").as_json()["summary"]["allocated_bytes"] is None


def test_a_leak_s_finding_names_the_method_in_files_and_in_the_stream():
    said = json.loads(run("analyze", "--json", LEAK).stdout)
    (leak,) = (finding for finding in said["findings"] if finding["code"] == "memory-leak")
    assert leak["summary"].endswith("of what piles up was allocated in Leaks.remember, as byte[].")
    assert said["memory"]["allocators"][0] | {"share": 1} == {
        "method": "Leaks.render",
        "class": "byte[]",
        "share": 1,
    }
    now = datetime.fromisoformat(leak["last_seen"]).timestamp() + 86_400
    stages = Stages(now).send(filebeat(list(lines_of(LogFile(LEAK)))) * 2).wait(1000)
    assert len(stages.pauses()) == said["summary"]["pause_count"]


@pytest.mark.parametrize("name", NAMES)
def test_a_worker_learns_the_same_of_the_jvm_as_analyze(name):
    path = STORED / f"{name}.jfr.gz"
    (expected,) = (found.run.record() for found in analysis_of(path).runs)
    stages = Stages(expected.start.timestamp() + 86_400)
    (jvm,) = stages.send(filebeat(list(lines_of(LogFile(path))))).wait(10).jvms()
    assert expected.flags
    for fact in "collector", "version", "flags", "heap_max_bytes", "cpus":
        assert getattr(jvm, fact) == getattr(expected, fact)


def test_a_second_jvm_in_one_file_is_refused_and_a_copy_counts_once(tmp_path):
    (tmp_path / "two.jfr").write_bytes(G1.read_bytes() + (STORED / "jdk8-g1.jfr.gz").read_bytes())
    done = run("analyze", "--json", tmp_path / "two.jfr")
    assert (done.returncode, "of another JVM" in done.stderr) == (2, True)
    assert json.loads(done.stdout)["summary"]["pause_count"] == len(pauses_in(events_of(G1)))
    (tmp_path / "copy.jfr").write_bytes(gzip.decompress(G1.read_bytes()))
    assert len(pauses_in(events_of(G1, tmp_path / "copy.jfr"))) == len(pauses_in(events_of(G1)))


def test_a_jvm_s_recording_and_its_log_are_not_counted_twice(tmp_path):
    log = STORED / "jdk25-g1.log.gz"
    for path in (G1, log):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    alone = len(pauses_in(events_of(log)))
    assert len(pauses_in(events_of(tmp_path))) == alone
    done = run("analyze", G1, log)
    assert (done.returncode, "are of the same JVM" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["jdk25-g1", "jdk25-zgc", "jdk11-cms"])
@pytest.mark.parametrize(
    "dropped", [r"\[20\d\d-[^]]*]", r"\[[\d.]+s]"], ids=["undated", "no-uptime"]
)
def test_a_recording_is_refused_beside_its_log_whatever_its_stamps(tmp_path, name, dropped):
    log = tmp_path / "gc.log"
    text = gzip.decompress((STORED / f"{name}.log.gz").read_bytes()).decode()
    log.write_text(re.sub(dropped, "", text))
    with pytest.raises(UserError, match="are of the same JVM"):
        group_logs([STORED / f"{name}.jfr.gz", log])
    for other in ("jdk25-parallel", "jdk25-shenandoah", "jdk21-zgc-leak"):
        assert len(group_logs([STORED / f"{other}.jfr.gz", log])) == 2


@pytest.mark.parametrize(
    ("name", "other"), [("jdk21-zgc-leak", "jdk25-zgc"), ("jdk25-zgc", "jdk21-zgc-leak")]
)
def test_a_recording_is_refused_beside_its_log_if_that_has_no_pauses(tmp_path, name, other):
    lines = gzip.decompress((STORED / f"{name}.log.gz").read_bytes()).decode().splitlines(True)
    (log := tmp_path / "gc.log").write_text("".join(filter(re.compile(r"\[gc *]").search, lines)))
    with pytest.raises(UserError, match="are of the same JVM"):
        group_logs([STORED / f"{name}.jfr.gz", log])
    assert len(group_logs([STORED / f"{other}.jfr.gz", log])) == 2


def test_a_log_with_no_pauses_and_no_clock_is_not_taken_for_any_recording_s(tmp_path):
    lines = (line.partition("] ")[2] for line in cycles(range(1, 20)))
    (log := tmp_path / "gc.log").write_text(text(lines))
    assert len(group_logs([STORED / "jdk25-zgc.jfr.gz", log])) == 2


def test_no_damage_gives_anything_but_an_error_or_a_result(tmp_path):
    whole, chance = gzip.decompress(G1.read_bytes()), random.Random(1)
    described_at, faults = JfrChunk(whole).header.metadata_at, 0
    for n in range(150):
        data = bytearray(whole if n % 5 else whole[: chance.randrange(len(whole))])
        for _ in range(chance.choice((1, 3, 30))):
            low, high = chance.choice(((4, HEADER.size), (4, len(data)), (described_at, len(data))))
            with suppress(IndexError, ValueError):
                data[chance.randrange(low, high)] = chance.choice((0, 1, 0x7F, 0x80, 0xFF))
        (tmp_path / "x.jfr").write_bytes(data)
        logs = LogSet(group_logs([tmp_path / "x.jfr"]))
        analyze_logs(logs)
        assert all("x.jfr" in fault for fault in logs.faults)
        faults += bool(logs.faults)
    assert faults > 50


@pytest.mark.parametrize(
    "rest",
    [
        'event {"kind":"pause","start":"2026-01-01T00:00:00Z","duration_seconds":-1}',
        'event {"kind":"pause","start":"2026-01-01T00:00:00Z","duration_seconds":1e300}',
        'event {"kind":"pause","start":"2026-01-01T00:00:00"}',
        'event {"kind":"pause","start":"2026-01-01T00:00:00Z","app":"another"}',
        'event {"kind":"pause"',
        'setup {"cpus":"4"}',
        f'setup {{"version":{"[" * 5000}',
    ],
)
def test_a_line_that_no_recording_gives_is_unparsed(rest):
    assert [type(item).__name__ for item in LogReader().read([JFR_PREFIX + rest])] == ["Unparsed"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    compile_leaks(folder := tmp_path_factory.mktemp("recordings"))
    return folder


@pytest.fixture(scope="module")
def chunked(folder):
    """A whole profile of this machine's JDK, in many chunks: each dump ends one."""
    flags = "-XX:+UseG1GC", "-Xmx64m", "-Xmn8m", "-Xlog:gc*:file=many.log:time,uptime,level,tags"
    recording = "-XX:StartFlightRecording=name=r,settings=profile"
    with leaking(folder, "cache 600 12000 100", *flags, recording) as jvm:

        def logged():
            return (folder / "many.log").read_text().count("Pause Young")

        for _ in range(6):
            enough = logged() + 16  # in each chunk, however long the last dump took
            wait_for(lambda enough=enough: logged() > enough, "GCs")
            dump = program("jcmd"), str(jvm.pid), f"JFR.dump name=r filename={folder}/many.jfr"
            subprocess.run(dump, check=True, capture_output=True)
    return folder / "many.jfr"


def printed(path, event):
    command = program("jfr"), "print", "--json", "--stack-depth", "64", "--events", event, path
    document = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return [each["values"] for each in document["recording"]["events"]]


def test_many_chunks_give_what_the_log_and_jfr_print_give(chunked):
    assert chunked.read_bytes().count(b"FLR\0") >= 6
    ours, _ = assert_same_pauses(chunked, chunked.with_suffix(".log"))
    theirs = printed(chunked, "jdk.GCPhasePause")
    exact = sorted((each["gcId"], float(each["duration"][2:-1])) for each in theirs)
    assert sorted((pause.gc_id, pause.duration_seconds) for pause in ours) == [
        (gc_id, pytest.approx(seconds, abs=2e-9)) for gc_id, seconds in exact
    ]


def test_a_recording_that_is_cut_short_gives_what_it_has_and_says_so(chunked, tmp_path):
    whole = chunked.read_bytes()
    (tmp_path / "cut.jfr").write_bytes(whole[:-5000])
    done = run("analyze", "--json", tmp_path / "cut.jfr")
    assert (done.returncode, "it is cut short" in done.stderr) == (2, True)
    assert (
        10 < json.loads(done.stdout)["summary"]["pause_count"] <= len(pauses_in(events_of(chunked)))
    )


def test_the_environment_stays_out_of_what_is_shipped(folder, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2-in-the-environment")
    path = run_recorded(folder, "churn 1 0 50", "-Dpassword=hunter2", settings="default")
    assert b"hunter2-in-the-environment" in path.read_bytes()
    assert "hunter2" not in "".join(lines_of(LogFile(path)))
    assert analysis_of(path).as_json()["summary"]["safepoint_count"] is None  # only the long ones


@pytest.fixture(scope="module")
def profiled(folder):
    """By async-profiler, whose jar holds its library."""
    (jar,) = jgo.build("tools.profiler:async-profiler:4.1").path.rglob("*.jar")
    machine = {"x86_64": "x64", "aarch64": "arm64"}[subprocess.getoutput("uname -m")]
    library = zipfile.ZipFile(jar).extract(f"linux-{machine}/libasyncProfiler.so", folder)
    agent = f"-agentpath:{library}=start,event=itimer,interval=1ms,alloc=1m,file=async.jfr"
    command = program("java"), agent, "Leaks", "churn", "2", "0", "300"
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "async.jfr"


def test_a_stack_that_jfr_has_cut_gets_no_false_root(tmp_path):
    compile_leaks(tmp_path)
    shallow = "-XX:FlightRecorderOptions:stackdepth=1"
    recording = run_recorded(tmp_path, "map 1 11000 150", "-Xmx64m", shallow)
    stacks = run("flame", "--allocation", recording).stdout.splitlines()
    assert any(stack.startswith("[truncated];Leaks.render;") for stack in stacks)


def test_flame_graphs_of_async_profiler_are_those_of_jfr_print(profiled):
    def folded(*options):
        lines = run("flame", profiled, *options).stdout.splitlines()
        return [(stack.split(";"), int(n)) for stack, n in (x.rsplit(" ", 1) for x in lines)]

    samples = printed(profiled, "jdk.ExecutionSample")
    depths = Counter(len(each["stackTrace"]["frames"]) for each in samples)
    ours = Counter()
    for frames, n in folded():
        ours[min(len(frames), 64)] += n
    assert (ours, ours.total() > 20) == (depths, True)
    (top, _), *_ = allocated = sorted(folded("--allocation"), key=lambda stack: -stack[1])
    assert top == ["Leaks.main", "Leaks.render", "new byte[]"]
    in_buffers = sum(
        each["tlabSize"] for each in printed(profiled, "jdk.ObjectAllocationInNewTLAB")
    )
    outside = printed(profiled, "jdk.ObjectAllocationOutsideTLAB")
    assert sum(n for _, n in allocated) == in_buffers + sum(x["allocationSize"] for x in outside)


def test_a_recording_with_no_gc_events_is_not_a_healthy_jvm(profiled):
    said = json.loads(run("analyze", "--json", profiled).stdout)
    assert (said["summary"]["pause_count"], said["summary"]["gc_tot_load"]) == (None, None)
    assert said["memory"]["allocators"][0]["method"] == "Leaks.render"
    assert run("analyze", "--fail-on", "critical", profiled).returncode == 1


def chunks_of(path):
    data, chunks = path.read_bytes(), []
    while data:
        chunks.append(data[: header_of(data).size])
        data = data[len(chunks[-1]) :]
    return chunks


def answers(*paths):
    said = json.loads(run("analyze", "--json", *paths).stdout)
    return said["summary"], said["memory"], run("flame", "--allocation", *paths).stdout


def test_dumps_and_chunks_of_one_jvm_give_what_its_whole_recording_gives(chunked, tmp_path):
    chunks, whole = chunks_of(chunked), answers(chunked)
    (early := tmp_path / "early.jfr").write_bytes(b"".join(chunks[:2]))
    (both := tmp_path / "both.jfr").write_bytes(early.read_bytes() + chunked.read_bytes())
    (repository := tmp_path / "repository").mkdir()
    for n, chunk in enumerate(chunks):
        (repository / f"{9 - n}.jfr").write_bytes(chunk)
    assert whole[1]["allocators"][0]["method"] == "Leaks.render"
    for paths in ((early, chunked), (both,), (repository,)):
        assert answers(*paths) == whole


def test_a_compressed_recording_that_is_cut_short_gives_what_it_has(chunked, tmp_path):
    (cut := tmp_path / "cut.jfr.gz").write_bytes(gzip.compress(chunked.read_bytes())[:-3000])
    (plain := tmp_path / "cut.jfr").write_bytes(zlib.decompressobj(31).decompress(cut.read_bytes()))
    assert answers(cut) == answers(plain)
    done = run("flame", "--allocation", cut)
    assert (done.returncode, "Leaks.render" in done.stdout) == (2, True)
    assert f"In chunk {len(chunks_of(chunked))}, it is cut short" in done.stderr


def test_a_small_file_does_not_unpack_into_a_huge_chunk(tmp_path):
    header = header_of(gzip.decompress(G1.read_bytes()))._replace(size=1 << 30)
    (tmp_path / "x.jfr.gz").write_bytes(gzip.compress(HEADER.pack(*header) + bytes(20 << 20)))
    assert "unpacks to over 200 times its size" in run("analyze", tmp_path / "x.jfr.gz").stderr


def test_the_empty_file_of_a_killed_jvm_is_explained(tmp_path):
    (tmp_path / "app.jfr").touch()
    done = run("analyze", tmp_path / "app.jfr")
    assert (done.returncode, "app.jfr is empty. A JVM writes it only" in done.stderr) == (2, True)


def test_the_time_between_two_recordings_is_not_observed(chunked, tmp_path):
    chunks = chunks_of(chunked)
    paths = tmp_path / "first.jfr", tmp_path / "last.jfr"
    for path, chunk in zip(paths, (chunks[0], chunks[-1]), strict=True):
        path.write_bytes(chunk)
    first, last, both = (
        analysis_of(*some).as_json()["summary"] for some in (paths[:1], paths[1:], paths)
    )
    for name in ("observed_seconds", "pause_count"):
        assert both[name] == pytest.approx(first[name] + last[name], abs=0.001)
    assert both["allocated_bytes"] == first["allocated_bytes"] + last["allocated_bytes"]
