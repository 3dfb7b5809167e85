import json
import re
import signal
import socket
from datetime import datetime
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.local.commands import count, living, run, started, table
from tests.support.needs import program
from tests.support.waiting import free_port, wait_for

# One pause of 0.6 s in each of 20 minutes: more windows than top would show.
LOG = "".join(
    f"[2026-01-31T12:{n:02}:30.000+0000][{n * 60 + 30}.000s][info][gc] "
    f"GC({n}) Pause Full (Allocation Failure) 30M->10M(64M) 600.000ms\n"
    for n in range(20)
)


@pytest.fixture
def temporary(tmp_path):
    """What the command takes for the system's temporary folder."""
    program("javac")
    folder = tmp_path / "temporary"
    folder.mkdir()
    return folder


def up(temporary, *arguments, port=None, metrics_port=None, serve_port=None, **variables):
    ports = ("--port", port or free_port(), "--metrics-port", metrics_port or free_port())
    ports += "--serve-port", serve_port or free_port()
    variables["TMPDIR"] = str(temporary)
    return started("up", *ports, *arguments, log=temporary.parent / "out", **variables)


def await_finding(command, **fields):
    """The first open one in the history with these fields, of at least warning severity."""
    command.wait_to_see("Pages:", "History:")
    url = re.search(r"^Pages: +(\S+)\nKafka:", command.output(), re.MULTILINE)[1]

    def found():
        assert command.poll() is None, command.output()
        with build_opener(ProxyHandler({})).open(f"{url}/api/v1/findings?open=true") as answer:
            rows = [row for row in json.load(answer)["rows"] if row["severity"] != "info"]
        return next((row for row in rows if fields.items() <= row.items()), None)

    return wait_for(found, f"a finding with {fields}", timeout=240)


def test_once_prints_the_totals_of_all_windows(temporary, tmp_path):
    log = tmp_path / "gc.log"
    log.write_text(LOG)
    result = run("up", "--once", log, "--app", "shop", "--cpus", 2, TMPDIR=str(temporary))
    assert result.returncode == 0, result.stderr
    [row] = table(result.stdout)
    expected = json.loads(run("analyze", log, "--json", "--cpus", 2).stdout)["summary"]
    assert (row["app"], row["jvm"], row["pauses"], row["paused"]) == (
        "shop",
        "gc.log",
        "20",
        "12 s",
    )
    assert row["gc_tot_load"] == f"{expected['gc_tot_load']:.2f}%"
    assert not list(temporary.iterdir())


def assert_the_three_questions_are_answered(banner):
    variables = dict(re.findall(r"(GCSTREAM_\w+)=(\S+)", banner))

    def ask(*arguments):
        done = run(*arguments, "--json", **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def all_nights_are_in():
        rows = ask("top", "--app", "reports", "--from", "60d")["rows"]
        return rows and rows[0]["pause_count"] == 40 * 89

    def all_runs_are_in():
        query = "SELECT count() AS n FROM jvms WHERE app = 'reports'"
        return run("sql", query, **variables).stdout == "n\n40\n"

    # The history loads each sink by itself.
    wait_for(all_nights_are_in, "the windows of the made-up past")
    wait_for(all_runs_are_in, "its runs")
    (last_month,) = ask("top", "--app", "reports", "--from", "37d", "--to", "30d")["rows"]
    assert last_month["pause_p99_seconds"] == pytest.approx(0.031, rel=0.05)
    (deploy,) = ask("compare", "--app", "reports")["comparisons"]
    assert datetime.fromisoformat(deploy["change"]["time"]).strftime("%A") == "Tuesday"
    assert deploy["change"]["differences"][0]["candidate"] == "1.5.0"
    assert deploy["experiment"]["groups"][1]["verdict"] == "worse"
    dearest, *_ = ask("cost")["rows"]
    assert (dearest["app"], dearest["freeable_gib"] > 0.8 * dearest["heap_gib"]) == (
        "reports",
        True,
    )


def test_the_demo_shows_its_jvms_its_past_and_its_leak_and_ctrl_c_leaves_nothing(temporary):
    port, metrics_port = free_port(), free_port()
    with up(temporary, "--demo", port=port, metrics_port=metrics_port) as demo:
        url = f"http://127.0.0.1:{metrics_port}/metrics"
        demo.wait_to_see(url, "healthy.log", "leaking.log", "thrashing.log", "broker")
        assert b"gcstream_pause_seconds" in build_opener(ProxyHandler({})).open(url).read()

        top = ("top", "--once", "--brokers", f"127.0.0.1:{port}")
        roles = {row["role"] for row in table(run(*top).stdout)}
        assert roles == {"api", "cache", "batch", "broker"}

        def full_collections():
            [app] = table(run(*top, "--scope", "app", "--app", "billing").stdout)
            return count(app["full"])

        wait_for(full_collections, "the thrashing to show")  # it begins with young collections

        assert_the_three_questions_are_answered(demo.output())

        leak = await_finding(demo, code="memory-leak", jvm="leaking.log")
        assert (leak["env"], leak["owner"], leak["caused_by"]) == ("prod", "team-shop", None)
        # Well inside the default warm-up, and long before the JVM's end.
        assert leak["evidence"]["span_seconds"] < 300 < leak["evidence"]["seconds_to_exhaustion"]

        children = demo.children(recursive=True)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(30) == 0
    assert (len(children), living(children)) == (6, [])
    assert not list(temporary.iterdir())
    assert "Traceback" not in demo.output()


def test_the_user_s_policy_takes_the_place_of_the_demo_s(temporary, tmp_path):
    (policy := tmp_path / "policy.yml").write_text("rules: [{owner: team-mine}]")
    with up(temporary, "--demo", GCSTREAM_POLICY=str(policy)) as demo:
        assert await_finding(demo, jvm="thrashing.log")["owner"] == "team-mine"
    assert "With your GCSTREAM_POLICY" in demo.output()


@pytest.mark.parametrize(
    ("stop", "sign_of_progress"),
    [(signal.SIGTERM, "kafka/kafka.log"), (signal.SIGHUP, "worker.log")],
)
def test_a_signal_during_start_up_leaves_nothing(temporary, stop, sign_of_progress):
    with up(temporary, "--once") as command:
        wait_for(lambda: list(temporary.glob(f"*/{sign_of_progress}")), sign_of_progress)
        children = wait_for(command.children, "a child")
        command.send_signal(stop)
        assert command.wait(30) == 130
    assert not living(children)
    assert not list(temporary.iterdir())


def test_a_file_that_does_not_exist_yet_is_followed(temporary, tmp_path):
    with up(temporary, log := tmp_path / "later.log") as command:
        command.wait_to_see("/metrics")
        log.write_text(LOG)
        url = re.search(r"^Pages: +(\S+)", command.output(), re.MULTILINE)[1]

        def pauses():
            with build_opener(ProxyHandler({})).open(f"{url}/api/v1/stats?jvm=later.log") as answer:
                return [row["pause_count"] for row in json.load(answer)["rows"]]

        wait_for(lambda: pauses() == [20], "the log's pauses")


def test_the_death_of_the_worker_is_reported(temporary):
    with up(temporary, "-") as command:
        command.wait_to_see("/metrics")
        children = command.children()
        next(child for child in children if "worker" in child.cmdline()).kill()
        assert command.wait(30) == 2
    assert "The worker ended with status -9" in command.output()
    assert not living(children)


@pytest.mark.parametrize("option", ["port", "metrics_port", "serve_port"])
def test_a_busy_port_names_its_option(temporary, option):
    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        up(temporary, **{option: busy.getsockname()[1]}) as command,
    ):
        assert command.wait(30) == 2
    assert f"choose another with --{option.replace('_', '-')}." in command.output()
    assert not list(temporary.iterdir())


def test_no_java(temporary):
    result = run("up", "--once", PATH=str(temporary), JAVA_HOME="", TMPDIR=str(temporary))
    assert result.returncode == 2
    assert "Install a JDK" in result.stderr
    assert not list(temporary.iterdir())


def test_a_file_with_no_gc_content_is_refused_before_kafka_starts(tmp_path):
    (tmp_path / "notes.txt").write_text("milk\neggs\n")
    result = run("up", "--once", tmp_path / "notes.txt")
    assert result.returncode == 2
    assert "notes.txt" in result.stderr
    assert "Kafka" not in result.stderr
