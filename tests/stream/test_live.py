"""A real JVM, followed by `ship`, and a real Prometheus that scrapes the worker."""

import json
import subprocess
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.cluster import GCSTREAM
from tests.support.corpus import analyzed
from tests.support.needs import program, shared
from tests.support.waiting import free_port, wait_for


@contextmanager
def running(*command, **options):
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def prometheus(target_port, folder):
    scrape = {
        "job_name": "gcstream",
        "honor_labels": True,
        "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}],
    }
    config = folder / "prometheus.yml"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        try:
            with urllib.request.urlopen(
                f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
            ) as answer:
                found = json.load(answer)["data"]["result"]
        except OSError:
            return None
        return float(found[0]["value"][1]) if found else None

    flags = (
        f"--config.file={config}",
        f"--storage.tsdb.path={folder / 'tsdb'}",
        f"--web.listen-address={address}",
    )
    with running(program("prometheus"), *flags, stderr=subprocess.DEVNULL):
        yield query


def test_prometheus_gives_a_live_jvm_s_gc_tot_load(cluster, tmp_path):
    subprocess.run([program("javac"), "-d", tmp_path, shared("tools/Workload.java")], check=True)
    log, worker = tmp_path / "gc.log", cluster.start_worker().await_ready()
    flags = (
        "-XX:+UseG1GC",
        "-Xms128m",
        "-Xmx128m",
        "-Xmn40m",
        f"-Xlog:gc*:file={log}:time,uptime,level,tags",
    )
    with ExitStack() as stack:
        query = stack.enter_context(prometheus(worker.port, tmp_path))
        labels = "--app", "shop", "--role", "api", "--env", "prod"
        stack.enter_context(
            running(*GCSTREAM, "ship", "--follow", log, *labels, env=cluster.environment())
        )
        load = "steady", "seconds=20", "alloc_mb_s=150", "churn_mb_s=10"
        jvm = stack.enter_context(running(program("java"), *flags, "Workload", *load, cwd=tmp_path))
        selector = '{scope="app",source="log",env="prod",app="shop"}'
        wait_for(lambda: query(f"gc_tot_load{selector}"), "a gauge")
        jvm.wait(120)

        expected = analyzed([log])["summary"]
        wait_for(
            lambda: query("sum(gcstream_pause_seconds_count)") == expected["pause_count"],
            "every pause",
        )
        # The gauge also counts the quiet seconds between the last collection and the JVM's exit.
        observed = query(f"gcstream_observed_seconds{selector}")
        assert expected["observed_seconds"] - 0.01 <= observed <= expected["observed_seconds"] + 15
        for name in ("gc_tot_load", "gc_seq_load", "gc_conc_load"):
            lost = query(f"{name}{selector} * gcstream_observed_seconds{selector}")
            assert lost == pytest.approx(expected[name] * expected["observed_seconds"], rel=1e-4)
        assert query("gcstream_allocated_bytes_total") == expected["allocated_bytes"]
        assert query("count(gc_tot_load)") == 5

    check = subprocess.run(
        [program("promtool"), "check", "metrics"],
        input=worker.get("/metrics")[1],
        text=True,
        capture_output=True,
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
