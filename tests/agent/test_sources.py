"""What the agent reads of a JVM: its GC log or its counters."""

import os
import subprocess
from contextlib import closing
from pathlib import Path, PurePath

import pytest

from pipeline.agent.counters import PerfCounters
from pipeline.agent.discovery import find_jvms
from pipeline.agent.filebeat import Envelopes, FilebeatFields, LineSplitter
from pipeline.agent.gc_log import GcLog, find_log, log_files
from pipeline.agent.launch import openj9_options
from pipeline.agent.naming import fields_of
from pipeline.model.finding import Finding
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader
from tests.support import filebeat
from tests.support.idlers import container
from tests.support.logs import header, pauses
from tests.support.needs import program
from tests.support.stages import Stages
from tests.support.waiting import wait_for

SHARED = FilebeatFields("node-1")


def samples_in(lines):
    return [item for item in LogReader().read(lines) if isinstance(item, Sample)]


def full_pauses(log):
    return sum("Pause Full" in line.text and line.text.endswith("ms") for line in log.poll())


@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1", "Z"])
def test_counters_agree_with_jstat(idlers, collector):
    with idlers.running(f"-XX:+Use{collector}GC") as process:
        [jvm], stages, envelopes = find_jvms([process.pid]), Stages(), Envelopes(SHARED)
        moving = {"EU", "MU", "CCSU", "OU" if collector == "Z" else ""}

        def agreed_sample():
            """ZGC also collects by itself, maybe between the two readings."""
            output = subprocess.check_output([program("jstat"), "-gc", str(jvm.pid)], text=True)
            [theirs] = samples_in(output.splitlines())
            lines.extend(counters.poll())
            ours = samples_in([line.text for line in lines])[-1]
            differing = {name for name, n in theirs.columns.items() if ours.columns[name] != n}
            return differing <= moving and ours

        with closing(PerfCounters(jvm)) as counters:
            lines = [line for _ in range(3) for line in process.collect() or counters.poll()]
            assert counters.heap_max_bytes == 32 * 2**20
            ours = wait_for(agreed_sample, "jstat to agree")
    assert ours.heap_max_bytes == 32 * 2**20
    assert ours.last_cause == "System.gc()" or collector == "Z"
    stages.send(envelopes.value(line, stages.now) for line in lines).settle()
    assert len(stages.of(Sample)) >= 3
    assert "inconsistent-jstat" not in {finding.code for finding in stages.of(Finding)}


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ("-Xlog:gc*,safepoint:file=/logs/gc-%t.log:time:filecount=5", ["/logs/gc-%t.log"]),
        ('-Xlog:safepoint,gc=debug:file="/a:b/gc.log":time', ["/a:b/gc.log"]),
        ("-Xlog:gc:gc.log -Xlog:disable -Xloggc:other.log", ["other.log"]),
        ("-Xlog:gc:/proc/1/fd/1 -Xloggc:/dev/fd/2 -Xloggc:/dev/stdout", []),
        ("-Xlog:gc -Xlog:gc*:stderr -verbose:gc -Xlog:gc::time", []),
        ("-Xlog:class+load:file=classes.log -Xlog:gc=off:gc.log -Xlog:gc+heap:heap.log", []),
        ("-Xverbosegclog:logs/verbosegc.%seq.log,10,1024", ["logs/verbosegc.%seq.log"]),
        ("-Xverbosegclog", ["verbosegc.%Y%m%d.%H%M%S.%pid.txt"]),
    ],
)
def test_the_flags_that_name_a_gc_log(options, files):
    assert log_files(options.split()) == files


def test_a_log_is_followed_through_rotations_and_links_beside_it_are_not(idlers, tmp_path):
    flag = f"-Xlog:gc*:file={tmp_path}/gc-%p-%t.log::filecount=50,filesize=4k"
    with idlers.running(env={"JAVA_TOOL_OPTIONS": flag}) as process:
        process.collect(10)
        [jvm] = find_jvms([process.pid])
        path = find_log(jvm, jvm.launch.options)
        (tmp_path / "private").write_text("Pause Full 1ms\n")
        Path(f"{path}.98").symlink_to(tmp_path / "private")
        os.mkfifo(f"{path}.99")
        with closing(GcLog(jvm, path, since=0)) as log:
            assert full_pauses(log) == 10
            process.collect(10)
            assert full_pauses(log) == 10
    assert Path(f"{path}.01").exists()


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("gc.log,5,10000", "gc.log.003"),
        ("verbosegc.%seq.log,10,1024", "verbosegc.003.log"),
        ("verbosegc.%Y%m%d.%H%M%S.%pid.txt", "verbosegc.20260131.120000.4711.txt"),
    ],
)
def test_a_log_is_found_by_openj9_s_name_for_it(idlers, tmp_path, given, written):
    with idlers.running(f"-Xlog:gc:{tmp_path}/{written}") as process:
        [jvm] = find_jvms([process.pid])
        options = openj9_options({"OPENJ9_JAVA_OPTIONS": f"-Xverbosegclog:{tmp_path}/{given}"})
        assert find_log(jvm, options) == tmp_path / written


def test_a_file_that_the_jvm_does_not_write_is_no_log(idlers, tmp_path):
    (tmp_path / "private").write_text("secret\n")
    with idlers.running() as process:
        [jvm] = find_jvms([process.pid])
        assert find_log(jvm, [f"-Xloggc:{tmp_path}/private", "-Xloggc:modules"]) is None


@pytest.mark.parametrize(
    "named", ["{}/gc", "{}/link", "{}/link/../gc", "../../../../../../..{}/gc"]
)
def test_an_app_s_own_log_of_the_same_name_is_no_gc_log(idlers, tmp_path, named):
    (tmp_path / "gc").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "gc")
    redirected = ["sh", "-c", f'exec "$@" 2>{tmp_path}/shop.log', "sh"]
    with idlers.running(
        f"-Xlog:gc:{named.format(tmp_path)}/shop.log", wrapper=redirected
    ) as process:
        [jvm] = find_jvms([process.pid])
        assert find_log(jvm, jvm.launch.options) == tmp_path / "gc/shop.log"
        (tmp_path / "gc/shop.log").unlink()
        assert find_log(jvm, jvm.launch.options) is None


def test_a_jvm_is_starting_until_it_opens_its_counters(idlers):
    with idlers.running() as process:
        [jvm] = find_jvms([process.pid])
        with Path(f"/tmp/hsperfdata_{jvm.user}/{jvm.pid}").open("r+b") as file:
            for accessible in (False, True):
                os.pwrite(file.fileno(), bytes([accessible]), 7)
                with closing(PerfCounters(jvm)) as counters:
                    assert counters.is_starting != accessible
                    assert not counters.forbids_attaching


def test_a_jvm_in_a_container_is_read_even_after_its_end(idlers):
    with idlers.running("-Xlog:gc:gc.log", wrapper=container()) as process:
        [jvm] = find_jvms([process.contained_pid])
        path = find_log(jvm, jvm.launch.options)
        assert (jvm.own_pid, str(path)) == (1, "/tmp/gc.log")
        assert fields_of(jvm, path, SHARED, lambda _: 2).jvm == "Idler-2"
        with closing(PerfCounters(jvm)) as counters:
            assert len(list(counters.poll())) == 2
        log = GcLog(jvm, path, since=0)
        process.collect(3)
    with closing(log):
        assert full_pauses(log) == 3


@pytest.mark.parametrize(
    ("configuration", "path"),
    [
        ("host", "/var/log/gc/shop/api/gc-2026-01-31_12-00-00.log"),
        ("spark-yarn", "/var/log/hadoop-yarn/containers/application_1_2/container_3/gc-driver.log"),
    ],
)
@pytest.mark.parametrize("first", ["agent", "filebeat"])
def test_a_jvm_that_filebeat_also_ships_counts_once(idlers, tmp_path, configuration, path, first):
    (file := tmp_path / "gc.log").write_text("\n".join([*header(), *pauses(60), ""]))
    (source,) = filebeat.configuration(configuration)["filebeat.inputs"]
    shared = {"host": {"name": "node-1"}} | filebeat.file_fields(source, path, {})
    theirs, stages = list(filebeat.records(source, path, file, shared)), Stages()
    with idlers.running("-Dapp=other") as process:
        [jvm] = find_jvms([process.pid])
    envelopes = Envelopes(fields_of(jvm, PurePath(path), SHARED, lambda _: 1), short_names=False)
    lines = list(LineSplitter(path).feed(file.read_bytes()))
    ours = [envelopes.value(line, stages.now) for line in lines]
    for start in range(0, len(ours), 7):  # both follow the log as it grows
        for records in (ours, theirs) if first == "agent" else (theirs, ours):
            stages.send(records[start : start + 7]).wait(1)
    [run] = stages.settle().jvms()
    assert run.labels == envelopes.labels(lines[0])
    assert stages.total("app").pause_count == len(stages.pauses()) == 60
