"""One rule masks JVM arguments, whichever way they come."""

import json

import pytest

from pipeline.gclog.text import masked_flag, redact
from pipeline.profiler.decoding import decode_line
from pipeline.profiler.secrets import MAX_CHARS, jvm_flags
from pipeline.stages.contract import Place, dead_letter
from tests.gclog.reading import read, setup


def decoded(**fields):
    return decode_line(json.dumps({"processUuid": "u", "epochMillis": 1.8e12, **fields}))


def excerpt(text):
    return dead_letter("unparsed", "", text.encode(), Place("t", 0, 0), 0).excerpt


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
        ("-XX:MyPass=SEC", "-XX:MyPass=***"),
        ("-XX:MyPass=1234", "-XX:MyPass=***"),
        ("-XX:HeapDumpPath=s3://a:SEC@b/", "-XX:HeapDumpPath=***"),
        ("-XX:StartFlightRecording=pwd=SEC", "-XX:StartFlightRecording=***"),
    ],
)
def test_a_flag_is_masked_alike_everywhere(given, kept):
    line = "CommandLine flags: {} -XX:+UseG1GC"
    assert setup(read([line.format(given)])).flags == (kept, "-XX:+UseG1GC")
    assert excerpt(line.format(given)) == line.format(kept)
    assert decoded(cmdline=f"java {given}").process.command_line == f"java {kept}"


def test_a_process_keeps_no_login_and_none_of_the_app_s_words():
    process = decoded(
        cmdline="java -cp a.jar:lib/* -Dconn=a -DSEC -Xlog:gc:file=/SEC -jar user:SEC@h/x.jar"
        " --password --sec-four",
        appJar="s3a://AKIA:SEC@b/app.jar",
        jvmClassPath=f"u:{'SEC' * MAX_CHARS}@repo/x.jar",
    ).process
    assert process.command_line == (
        "java -cp a.jar:lib/* -Dconn=*** *** -Xlog:gc:*** -jar *** *** ***"
    )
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
        (
            "Picked up JAVA_TOOL_OPTIONS: -Ddb.pwd=SEC -Durl=jdbc:x://u:SEC@h -Xmx1g",
            "Picked up JAVA_TOOL_OPTIONS: -Ddb.pwd=*** -Durl=*** -Xmx1g",
        ),
        ('{"message":"run --password SEC', '{"message":"run *** ***'),
        (r'{"message":"options:\t-Da=SEC', r'{"message":"options:\t-Da=***'),
        ("from s3a://AKIA:S/EC@b and u:SEC@h", "from s3a://*** and u:***@h"),
        ('{"password": "SEC"', '{"password":***'),
        ('{"appJar": "SEC', "***"),
        ("1.0: [GC-- 9K->1K(2K), -0.1 secs] --[PS", "1.0: [GC-- 9K->1K(2K), -0.1 secs] --[PS"),
    ],
)
def test_a_dead_letter_s_excerpt(given, kept):
    assert excerpt(given) == kept == redact(kept)
