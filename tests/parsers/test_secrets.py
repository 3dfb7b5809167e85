"""Only text that is known to be safe is kept, whichever way it comes and wherever it goes."""

import json
import re

import pytest

from pipeline.agent.filebeat import Envelopes, FilebeatFields, LineSplitter
from pipeline.cli.report import write_report
from pipeline.parsers.masking import (
    MAX_CHARS,
    jvm_flags,
    masked_flag,
    masked_log_lines,
    masked_name,
    masked_text,
)
from pipeline.parsers.profiler.decoding import decode_line
from pipeline.topology.stage import KafkaPosition, dead_letter
from tests.parsers.reading import lines_of, read, setup
from tests.support.corpus import analyzed, corpus
from tests.support.logs import header, pauses
from tests.support.stages import Stages


def decoded(**fields):
    return decode_line(json.dumps({"processUuid": "u", "epochMillis": 1.8e12, **fields}))


def letter(value, reason="unparsed", detail=""):
    return dead_letter(reason, detail, value, KafkaPosition("t", 0, 0), 0)


def shipped(content):
    stages, envelopes = Stages(), Envelopes(FilebeatFields(host="web-1"))
    lines = LineSplitter("/logs/gc.log").feed(content)
    return stages.send(envelopes.value(line, stages.now) for line in lines).settle()


@pytest.mark.parametrize(
    "flag",
    [
        "-XX:+UseG1GC",
        "-XX:-UseAdaptiveSizePolicy",
        "-XX:MaxRAMPercentage=75.000000",
        "-XX:CMSInitiatingOccupancyFraction=-1",
        "-XX:G1HeapRegionSize=16m",
        "-XX:ShenandoahGCMode=generational",
        "-Xmx4g",
        "-Xmns64m",
        "-Xgcpolicy:gencon",
        "-Xgc:concurrentScavenge,scvTenureAge=4",
        "-Xlog:gc*,safepoint",
    ],
)
def test_gc_flags_stay_readable(flag):
    assert masked_flag(flag) == flag


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-XX:MyPass=Hunter", "-XX:MyPass=***"),
        ("-XX:MyPass=1234", "-XX:MyPass=***"),
        ("-XX:Pin=1234", "-XX:Pin=***"),
        ("-XX:HeapDumpPath=s3://a:Hunter@b/", "-XX:HeapDumpPath=***"),
        ("-XX:StartFlightRecording=pwd=Hunter", "-XX:StartFlightRecording=***"),
    ],
)
def test_a_flag_is_masked_alike_everywhere(given, kept):
    line = "CommandLine flags: {} -XX:+UseG1GC"
    assert setup(read([line.format(given)])).flags == (kept, "-XX:+UseG1GC")
    assert masked_log_lines(line.format(given)) == line.format(kept)
    assert letter(given.encode()).excerpt == kept
    assert decoded(cmdline=f"java {given}").process.command_line == f"java {kept}"


def test_a_process_keeps_no_login_and_none_of_the_app_s_words():
    process = decoded(
        cmdline="java -cp a.jar:lib/* -Dconn=a -DHunter -Xlog:gc:file=/Hunter"
        " -jar user:Hunter@h/x.jar --password --sec-four",
        appJar="s3a://AKIA:Hunter@b/app.jar",
        jvmClassPath=f"u:{'Hunter' * MAX_CHARS}@repo/x.jar",
    ).process
    assert process.command_line == "java -cp *** -Dconn=*** -Xlog:gc:*** -jar ***"
    assert (process.app_jar, process.class_path) == ("***", "***")


def test_plain_paths_are_kept():
    process = decoded(cmdline="", appJar="file:/a/b-1.jar", jvmClassPath="a.jar:/lib/*").process
    assert (process.app_jar, process.class_path) == ("file:/a/b-1.jar", "a.jar:/lib/*")


@pytest.mark.parametrize("filler", ["-cp " + "lib/a.jar:" * 5000, "-Dsome.name=1 " * 5000])
def test_flags_outlast_a_long_command(filler):
    command = decoded(cmdline=f"java {filler} -Xmx1g -XX:+UseG1GC Main").process.command_line
    assert jvm_flags(command) == ["-Xmx1g", "-XX:+UseG1GC"]
    assert len(command) <= MAX_CHARS


def test_nothing_of_a_method_s_argument_is_left_but_its_count():
    methods = [decoded(metricName=f"arg.1.{pin}", metricValue=3).method for pin in (1234, 9876)]
    assert methods[0] == methods[1]
    assert (methods[0].metric, methods[0].count) == ("arg.1.***", 3)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("1.0: [GC Authorization: Bearer Hunter 9K->1K(2K)", "1.0: [GC *** 9K->1K(2K)"),
        ("[1.0s][my-host][gc] GC(1) Pause pin 1234", "[1.0s][***][gc] GC(1) Pause ***"),
        ("[GC pin=1234 heap99 12ab-3456-7890 sénha", "[GC ***"),
        (
            "[GC (G1CollectForAllocation) -Ddb=Hunter -Xmx1g",
            "[GC (G1CollectForAllocation) -Ddb=*** -Xmx1g",
        ),
        ("1.0: [GC-- 9K->1K(2K), -0.1 secs] --[PS", "1.0: [GC-- 9K->1K(2K), -0.1 secs] --[PS"),
        (
            "1.0: [GC charging card (4444444444444444) from 10.1.2.3 9K->1K(2K), 0.1 secs",
            "1.0: [GC *** card (***) from *** 9K->1K(2K), 0.1 secs",
        ),
        (
            "1.0: [GC login user=4711 (G1 Humongous), 0.1 secs",
            "1.0: [GC *** (G1 Humongous), 0.1 secs",
        ),
        ("[node7][4711] GC(12) Pause", "[***][4711] GC(12) Pause"),
        ("2026-01-31T12:00:00.723+0100: [Full GC", "2026-01-31T12:00:00.723+0100: [Full GC"),
    ],
)
def test_an_unparsed_line_keeps_its_gc_words_and_numbers(given, kept):
    assert letter(given.encode()).excerpt == kept == masked_text(kept)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (
            '{"message":"GC","apiKey":"Hunter","n":[12,null]',
            '{"message":"***","***":"***","***":[***,***]',
        ),
        ('{"host": {"name": "a\\"Hunter"}, "Hunter', '{"host": {"name": "***"}, ***'),
        ('Reporter - Hunter: {"appJar":"Hunter"}', '***{"appJar":"***"}'),
        ("aws_access_key Hunter 1234", "***"),
        ("", ""),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_an_unreadable_record_keeps_its_shape(given, kept, encoding):
    assert letter(given.encode(encoding), "broken-json").excerpt == kept


def test_an_exception_s_message_is_not_passed_on():
    assert letter(b"", "internal-error", repr(ValueError("Hunter"))).detail == "ValueError(***)"
    assert letter(b"", "unknown-envelope", "Invalid value 'Hunter'").detail == "Invalid value '***'"


@pytest.mark.parametrize(
    "cause",
    [
        *("System.gc()", "java.lang.System.gc()", "JvmtiEnv ForceGarbageCollection"),
        *("WhiteBox Initiated Young GC", "CodeCache GC Threshold", "Last ditch collection"),
        *(
            "Metadata GC Clear Soft References",
            "G1 Preventive Collection",
            "G1 Periodic Collection",
        ),
        *("Tenured Generation Full", "Old Generation Expanded On Last Scavenge", "High Usage"),
        *("Upgrade To Full GC", "Allocation Failure During Evacuation", "Outside of Cycle"),
        *(
            "FullGCAlot",
            "ScavengeAlot",
            "CodeCache GC Aggressive",
            "Update Allocation Context Stats",
        ),
        *("Old Generation Too Full To Scavenge", "Stopping VM", "Timer", "unknown GCCause"),
    ],
)
def test_hotspot_s_causes_are_gc_words(cause):
    assert masked_name(cause) == cause


@pytest.mark.parametrize("name", corpus())
def test_words_spliced_anywhere_into_a_line_get_no_further(name):
    lines = lines_of(corpus()[name]["paths"][0])[:400]
    shapes = {re.sub(r"\d+", "0", line): n for n, line in enumerate(lines)}
    for n in shapes.values():
        line = lines[n]
        if "Stall (" in line:  # it names a thread, which may have any name
            continue
        for found in re.finditer(r"[ (\[\]\"]", line[:200]):
            spliced = f"{line[: found.end()]}Authorization: Bearer Hunter {line[found.end() :]}"
            assert "Hunter" not in repr(
                read([*lines[max(n - 2, 0) : n], spliced, *lines[n + 1 : n + 3]])
            )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_no_output_holds_a_secret(tmp_path, encoding):
    lines = [
        "Picked up JAVA_TOOL_OPTIONS: -Dconn=Hunter -Xmx1g",
        *header(),
        *pauses(3),
        "[99.000s][info][gc] GC(9) Pause Young Authorization: Bearer Hunter 9M->",
    ]
    log = tmp_path / "gc.log"
    log.write_bytes("\n".join([*lines, ""]).encode(encoding))
    write_report([log], tmp_path / "report.html")
    stages = shipped(log.read_bytes())
    assert (len(stages.dead_letters()), stages.total().pause_count) == (1, 3)
    assert "Hunter" not in repr([stages.records, analyzed([log])])
    assert "Hunter" not in (tmp_path / "report.html").read_text()
    chunks = b"".join(record.value for record in stages.chunks)
    assert (b"-Dconn=*** -Xmx1g" in chunks, stages.counts["gaps", ""]) == (True, 0)


@pytest.mark.parametrize(
    "line",
    [
        "CommandLine flags: -XX:MaxHeapSize=134217728 -XX:OnError=run Hunter -XX:+UseG1GC ",
        '<vmarg name="-XX:OnError=run Hunter" />',
        '<vmarg name="-Dsun.java.command=Main Hunter" />',
        "java_command: Main Hunter",
        "+ exec java -jar Hunter --pin Hunter",
        "run --pin Hunter[1.000s][info][gc] GC(0) Pause Full (System.gc()) 9M->1M(20M) 1.000ms",
        "run --pin Hunter 1.000: [GC (Allocation Failure)  900K->100K(2000K), 0.0100000 secs]",
    ],
)
@pytest.mark.parametrize(
    "wrap",
    [
        str,
        "2026-01-31T12:00:00.723000417Z stdout F {}".format,
        lambda line: json.dumps({"log": f"{line}\n", "stream": "stdout", "time": "t"}),
    ],
)
def test_a_masked_command_line_reads_as_the_original_does(line, wrap):
    before = ['<initialized id="1">'] if "vmarg" in line else []
    masked = masked_log_lines(wrap(line))
    assert "Hunter" not in masked
    assert masked_log_lines(masked) == masked
    assert read([*before, masked]) == read([*before, wrap(line)])


@pytest.mark.parametrize("name", corpus())
def test_masking_changes_nothing_that_is_read_from_a_real_log(name):
    lines = lines_of(corpus()[name]["paths"][0])[:1000]
    assert read(list(map(masked_log_lines, lines))) == read(lines)
