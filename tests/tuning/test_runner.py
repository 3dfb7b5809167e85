"""Single trials of real JVMs: flags reach them, and failures are seen."""

import math
import os
import re
import shlex
import subprocess
import sys
import zipfile

import psutil
import pytest

from pipeline.analysis.objectives import Objective
from pipeline.analysis.tuning.flags import flags_in
from pipeline.errors import UserError
from pipeline.tuning.measuring import printed_number
from pipeline.tuning.runner import CommandRunner, HopelessError, RunLimits
from pipeline.tuning.workload import Job, RunFailedError, ServiceWorkload
from tests.support.needs import program
from tests.support.waiting import free_port

POOR = "-Xmx128m -XX:+UseSerialGC -Xmn4m"
NO_LIMITS = RunLimits(math.inf)

SERVER = """
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;

public class Server {
    public static void main(String[] args) throws Exception {
        for (int n = 0; n < 7; n++) System.gc();
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0]));
        var server = HttpServer.create(address, 0);
        server.createContext("/", exchange -> {
            if (exchange.getRequestURI().getPath().equals("/load")) System.gc();
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.start();
    }
}
"""


def java(classes, flags=POOR, load="orders 200"):
    return f"{program('java')} {flags} -cp {classes} Batch {load}"


def _runs_from(process, classes):
    """Other tests' JVMs, such as the broker, may be running too."""
    return str(classes) in (process.info["cmdline"] or ())


def trial_of(command, workload=None, **options):
    """What the first run found, and a function that runs it with other flags."""
    runner = CommandRunner(command, workload or Job(), **options)
    jvm, _, first = runner.discover(NO_LIMITS)

    def run(flags, limits=NO_LIMITS):
        return runner.run(jvm, flags_in(flags.split()), limits)

    return jvm, first, run


def test_every_collector_overrides_a_script_s_and_the_work_is_known(classes):
    script = "sh", "-c", f"java -version; {java(classes, load='orders 1000')}; java -version"
    jvm, first, run = trial_of(script)
    assert (jvm.main, jvm.others, sorted(jvm.scripted)) == (
        "Batch",
        [],
        ["Xmn", "Xmx", "collector"],
    )
    assert jvm.flags == ["-XX:+UseSerialGC", "-Xmx128m", "-Xmn4m"]
    for collector in ("Parallel", "G1", "Z"):
        measured = run(f"-XX:+Use{collector}GC -Xmx128m -Xmn64m").measurement
        assert measured.pause_count < first.measurement.pause_count
        assert 0.7 < measured.work / first.measurement.work < 1.6
        is_inflated = collector == "Z" and int(re.match(r"\d+", jvm.version)[0]) < 23
        assert (measured.resident_max_bytes is None) == is_inflated


def test_less_work_shows_in_the_bytes_allocated(classes):
    _, first, run = trial_of(java(classes, load="shirker 1500").split())
    assert run("-XX:+UseParallelGC -Xmx128m").measurement.work < 0.75 * first.measurement.work


def test_a_flag_that_is_a_word_of_the_command_is_taken_out(classes):
    jvm, first, run = trial_of(java(classes).split())
    fewer = run("-XX:+UseSerialGC -Xmx128m").measurement.pause_count
    assert (jvm.scripted, fewer < first.measurement.pause_count / 3) == ([], True)


def test_a_job_that_never_collects_has_no_pauses_and_meets_a_limit_on_them(classes):
    requirements = [Objective.parse("pause_max_seconds<0.1"), Objective.parse("pause_count>0")]
    _, (measured, missed), _ = trial_of(
        java(classes, "-Xmn64m", "primes 10").split(), requirements=requirements
    )
    assert (measured.pause_total_seconds, measured.work > 0) == (0, True)
    assert missed == ["pause_count>0"]


def test_the_jvm_that_allocates_most_is_tuned_unless_another_is_named(classes, tmp_path):
    (tmp_path / "Tiny.java").write_text("class Tiny { public static void main(String[] a) {} }")
    script = "sh", "-c", f"javac {tmp_path}/Tiny.java; {java(classes, load='orders 900')}"
    assert trial_of(script)[0].main == "Batch"
    assert trial_of(script, main="javac")[0].others == ["Batch"]
    with pytest.raises(UserError, match="No JVM matches --main"):
        trial_of(script, main="Other")


def test_each_kind_of_failure_fails_a_trial_even_if_a_script_hides_it(classes):
    _, _, run = trial_of(("sh", "-c", f"{java(classes, load='orders 50 30')}; true"))
    for flags, limits, reason in (
        ("-Xmx16m", NO_LIMITS, "OutOfMemoryError"),
        ("-Xmx128m -Xms256m", NO_LIMITS, "did not start|started no JVM"),
        ("-XX:NoSuchGCFlag=1", NO_LIMITS, "did not take -XX:NoSuchGCFlag=1"),
        ("-Xmx256m", RunLimits(math.inf, heap_bytes=128 << 20), "made its heap 256 MiB"),
        ("", RunLimits(math.inf, timeout_seconds=0), "timed out"),
    ):
        with pytest.raises(RunFailedError, match=reason):
            run(f"{POOR} {flags}", limits)
    crashing = (
        "-XX:+UnlockDiagnosticVMOptions -XX:AbortVMOnException=java.lang.NumberFormatException"
    )
    with pytest.raises(RunFailedError, match="a JVM crashed"):
        trial_of(("sh", "-c", f"{java(classes, crashing, 'orders x')}; true"))


def test_a_hopeless_trial_is_stopped_and_leaves_no_process(classes, tmp_path):
    steps = tmp_path / "steps"
    steps.write_text("10")
    _, _, run = trial_of(("sh", "-c", java(classes, load=f"orders $(cat {steps})")))
    steps.write_text("999999999")
    with pytest.raises(HopelessError, match="already paused"):
        run(POOR, RunLimits(math.inf, hopeless_pause_seconds=0.05))
    with pytest.raises(HopelessError, match="still running"):
        run(POOR, RunLimits(math.inf, hopeless_seconds=0.1))
    assert not [each for each in psutil.process_iter(["cmdline"]) if _runs_from(each, classes)]


@pytest.mark.parametrize("ready", ["http://127.0.0.1:{}/", "tcp://127.0.0.1:{}"])
def test_only_a_service_s_last_round_of_load_is_measured(tmp_path, ready):
    port = free_port()
    (tmp_path / "Server.java").write_text(SERVER)
    fetch = (
        f"import urllib.request as u; [u.urlopen('http://127.0.0.1:{port}/load') for _ in 'abc']"
    )
    load = f"{shlex.join([sys.executable, '-c', fetch])}; echo took 1,250.5 ms"
    daemon = "sh", "-c", f"setsid java -XX:+UseSerialGC -Xmn200m {tmp_path}/Server.java {port} &"
    service, pattern = ServiceWorkload(load, ready.format(port), 2), re.compile(r"took (\S+)")
    _, (measured, _), run = trial_of(daemon, service, figure_pattern=pattern)
    assert (measured.pause_count, measured.printed) == (3, 1250.5)
    # It could not start again if the first had been left running.
    assert run("-XX:+UseSerialGC -Xmn100m").measurement.pause_count == 3


def test_a_daemon_that_dies_fails_at_once_with_its_output():
    service = ServiceWorkload("true", f"tcp://127.0.0.1:{free_port()}", 0)
    with pytest.raises(RunFailedError) as failure:
        trial_of(("sh", "-c", "java NoSuchClass &"), service)
    assert "Could not find" in failure.value.output


def test_the_command_s_own_output_gets_nothing_of_ours(classes, tmp_path):
    trial_of(("sh", "-c", f"{java(classes, load='primes 1')} > {tmp_path}/out"))
    assert re.fullmatch("did 1,000 steps.*\n", (tmp_path / "out").read_text())


def test_a_command_that_starts_no_jvm_is_refused():
    with pytest.raises(UserError, match="started no HotSpot JVM"):
        trial_of(["true"])


@pytest.mark.parametrize(
    ("text", "number"),
    [("n=1\nn=2.5", 2.5), ("n=1,234", 1234), ("n=1e3", 1000), ("n=1,5", None), ("n=nan", None)],
)
def test_a_printed_number_is_the_last_and_is_never_misread(text, number):
    assert printed_number(re.compile(r"n=(\S+)"), text) == number


def test_the_peak_memory_of_a_daemon_s_jvm_is_unknown(classes, tmp_path):
    """The daemon runs what it is sent, with the client's options, as Gradle's does."""
    os.mkfifo(orders := tmp_path / "orders")
    os.mkfifo(done := tmp_path / "done")
    job = java(classes, load="orders 1000")
    script = f'export _JAVA_OPTIONS="$(cat {orders})"; {job}; echo > {done}'
    with subprocess.Popen(["sh", "-c", script]):
        _, first, _ = trial_of(("sh", "-c", f'echo "$_JAVA_OPTIONS" > {orders}; cat {done}'))
    assert first.measurement.pause_count > 0
    assert first.measurement.resident_max_bytes is None
    assert trial_of(job.split())[1].measurement.resident_max_bytes > 30 << 20


def test_gradle_s_client_is_tuned_only_if_it_is_named(classes, tmp_path):
    with zipfile.ZipFile(jar := tmp_path / "gradle-wrapper.jar", "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Main-Class: Batch\n")
        for path in classes.glob("Batch*.class"):
            archive.write(path, path.name)
    command = program("java"), "-jar", str(jar), "orders", "10"
    with pytest.raises(UserError, match="add --rerun"):
        trial_of(command)
    assert trial_of(command, main="gradle")[0].main == jar.name


def test_a_fault_names_its_jvm_where_there_are_several(classes):
    script = f"{java(classes, load='orders 10')}; {java(classes, '-Xmx4m', 'orders 1000')}"
    with pytest.raises(RunFailedError, match=r"OutOfMemoryError \(in Batch\)"):
        trial_of(("sh", "-c", script))
