import json
import signal
import socket
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.local.commands import living, run, started, table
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


def up(temporary, *arguments, port=None, metrics_port=None):
    ports = ("--port", port or free_port(), "--metrics-port", metrics_port or free_port())
    return started("up", *ports, *arguments, log=temporary.parent / "out", TMPDIR=str(temporary))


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


def test_the_demo_shows_four_jvms_and_ctrl_c_leaves_nothing(temporary):
    port, metrics_port = free_port(), free_port()
    with up(temporary, "--demo", port=port, metrics_port=metrics_port) as demo:
        url = f"http://127.0.0.1:{metrics_port}/metrics"
        demo.wait_to_see(url, "healthy.log", "leaking.log", "thrashing.log", "broker")
        assert b"gcstream_pause_seconds" in build_opener(ProxyHandler({})).open(url).read()

        top = ("top", "--once", "--brokers", f"127.0.0.1:{port}")
        roles = {row["role"] for row in table(run(*top).stdout)}
        assert roles == {"api", "cache", "batch", "broker"}
        [app] = table(run(*top, "--scope", "app", "--app", "billing").stdout)
        assert int(app["full"]) > 0

        children = demo.children(recursive=True)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(30) == 0
    assert (len(children), living(children)) == (5, [])
    assert not list(temporary.iterdir())
    assert "Traceback" not in demo.output()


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


def test_the_death_of_the_worker_is_reported(temporary):
    with up(temporary, "-") as command:
        command.wait_to_see("/metrics")
        children = command.children()
        next(child for child in children if "worker" in child.cmdline()).kill()
        assert command.wait(30) == 2
    assert "The worker ended with status -9" in command.output()
    assert not living(children)


@pytest.mark.parametrize("option", ["port", "metrics_port"])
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
