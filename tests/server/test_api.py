"""The API of a real `serve`, which has loaded what a real worker wrote."""

import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import pytest

from pipeline.history.database import Database
from pipeline.history.schema import DAY
from pipeline.history.store import Store
from pipeline.kafka.topics import ensure_topics
from tests.server.conftest import logs
from tests.support.cluster import GCSTREAM
from tests.support.corpus import analyzed
from tests.support.history import Server, load
from tests.support.logs import collections, filebeat, young
from tests.support.stages import Stages

TOKEN = "0123456789abcdef"
YEAR = {"since": "2026-01-01T00:00:00Z"}


def test_stats_are_those_of_analyze(server, tmp_path):
    for n, (lines, _) in enumerate(list(logs())[:2]):
        (tmp_path / f"gc.log.{n}").write_text("\n".join(lines) + "\n")
    expected = analyzed(sorted(tmp_path.iterdir()))["summary"]
    (row,) = server.rows("stats", scope="app", app="shop", source="log")
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row.keys() - expected.keys() == {"env", "app", "source", "start", "end", "gc_cores"}
    assert (
        server.rows("stats", scope="app", app="shop", source="log", until="2026-01-02")[0][
            "pause_count"
        ]
        == 600
    )


@pytest.mark.parametrize(
    ("route", "parameters"),
    [
        ("events", {"app": "shop"}),
        ("samples", {}),
        ("stacks", {}),
        ("series", YEAR | {"until": "2027-01-01", "step": "10m"}),  # or the steps grow too many
        ("runs", YEAR),
    ],
)
def test_pages_make_up_the_whole_list(server, route, parameters):
    whole = server.rows(route, limit=10_000, **parameters)
    page, paged = server.get(route, limit=len(whole) // 3, **parameters), []
    while page["next"]:
        paged, page = paged + page["rows"], json.loads(server.request(page["next"])[1])
    assert (paged + page["rows"], len(paged) > 1) == (whole, True)


def test_the_worst_app_leads_to_its_cause_and_its_log_lines(server):
    worst, *_ = server.rows("worst", scope="app", **YEAR)
    (root,) = server.rows("findings", app=worst["app"], severity="critical", **YEAR)
    effect = next(effect for effect in root["effects"] if effect["events"])
    detail = server.get(f"findings/{quote(effect['episode'], safe='')}")
    assert (root["code"], detail["cause"]["episode"]) == ("heap-exhausted", root["episode"])
    assert "Pause Full" in detail["events"][0]["text"]
    server.get("findings/another", expect=404)


def test_a_deploy_is_found_and_judged(server):
    (change,) = server.rows("changes", app="shop", **YEAR)
    assert change["differences"] == [{"name": "heap", "control": "1g", "candidate": "2g"}]
    (comparison,) = server.rows("compare", app="shop")
    assert comparison["change"] == change
    assert comparison["experiment"]["groups"][1]["verdict"] == "worse"


@pytest.mark.parametrize(
    ("route", "parameters", "said"),
    [
        ("stats", {"ap": "shop"}, "Parameter ap"),
        ("stats", {"app": ["shop", "billing"]}, "Parameter app: Give it once"),
        ("stats", {"scope": ["app", "host"]}, "Parameter scope: Give it once"),
        ("stats", {"scope": "pod"}, "Parameter scope"),
        ("stats", {"since": "yesterday"}, "'yesterday' is not a time"),
        ("stats", {"since": "1d", "until": "2d"}, "is after its end"),
        ("events", {"limit": 10_001}, "10000"),
        ("series", {"since": "400d", "step": "1m"}, "more than 100,000 steps"),
        ("series", {"step": "90s"}, "whole minutes"),
        ("compare", {"before_from": "2d"}, "the start of both"),
    ],
)
def test_a_bad_request_is_told_what_to_change(server, route, parameters, said):
    assert said in server.get(route, expect=400, **parameters)["error"]


def test_an_empty_answer_says_why(server):
    answer = server.get("stats", app="shpo")
    assert (answer["rows"], answer["warnings"]) == (
        [],
        ["No JVM has the app shpo. Did you mean shop?"],
    )
    assert server.get("findings", code="memory_leak", scope=["jvm", "app"])["warnings"] == [
        "No finding has the code memory_leak. Did you mean memory-leak?"
    ]


def test_a_step_that_is_partly_in_the_period_has_the_cores_of_that_part(cluster, tmp_path):
    stages = Stages()
    for host in "abcd":
        stages.send(filebeat(collections([young(100)] * 360, every=10), host=host))
    with Database.embedded(tmp_path / "history") as database:
        load(Store(database), stages.settle().records, time.time())
    with Server(cluster, tmp_path / "history") as server:
        (day,) = server.await_ready().rows("series", step="1d", **YEAR)
    assert (day["start"], day["end"]) == ("2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z")
    assert day["gc_cores"] == pytest.approx(4 * 4 * 0.01, rel=0.02)


def test_a_period_that_reaches_past_what_is_kept_says_so(server, cluster, tmp_path):
    sent = Stages().send(filebeat(collections([young()] * 100))).settle().records
    with Database.embedded(tmp_path / "history") as database:
        load(Store(database), sent, time.time() - 50 * DAY)
    with Server(cluster, tmp_path / "history") as old:
        ensure_topics(cluster.settings)
        old.await_loaded()
        for route in ("events", "samples", "stacks"):
            assert old.get(route, since="30d")["warnings"] == [
                f"The history keeps {route} for 14 days, so older ones may be missing."
            ]
            assert old.get(route, since="14d")["warnings"] == []
        assert "may be a whole hour" in old.get("series", since="60d", step="5m")["warnings"][0]
        assert old.get("series", since="60d", step="1h")["warnings"] == []
    assert server.get("events", since="30d")["warnings"] == []  # it is too new to have lost any


def test_it_only_reads_and_only_under_its_own_name(server):
    assert server.request("/api/v1/stats", "POST")[0] == 405
    for host, status in [
        ("localhost:1", 200),
        ("[::1]", 200),
        ("a.example", 403),
        ("127.0.0.1.a.example", 403),
    ]:
        assert server.request("/api/v1/status", Host=host)[0] == status


def test_a_token_and_a_proxy_s_name(filled, tmp_path):
    with Server(filled, tmp_path / "history", token=TOKEN, proxy_hosts="GC.example:443") as server:
        server.await_ready()
        for given, status in [
            ("", 401),
            (f"Bearer {TOKEN}x", 401),
            ("Bearer é", 401),
            (f"bearer {TOKEN}", 200),
        ]:
            assert (
                server.request("/api/v1/status", Authorization=given, Host="gc.example")[0]
                == status
            )
        assert server.request("/metrics")[0] == 200
        command = "top", "--once", "--server", server.url
        assert "Set GCSTREAM_TOKEN" in filled.run(*command, check=False).stderr
        wrong = filled.environment(token=f"{TOKEN}x")
        done = subprocess.run([*GCSTREAM, *command], env=wrong, capture_output=True, text=True)
        assert "refuses this token" in done.stderr
        assert TOKEN not in server.log.read_text()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "gc.example"])
def test_it_refuses_to_listen_beyond_loopback_unguarded(filled, tmp_path, host):
    done = filled.run("serve", "--host", host, "--data", tmp_path / "history", check=False)
    assert (done.returncode, "GCSTREAM_TOKEN" in done.stderr) == (2, True)
    assert not (tmp_path / "history").exists()


@pytest.mark.parametrize(
    "phases", ["examples,fuzzing,stateful", pytest.param("coverage", marks=pytest.mark.long)]
)
def test_every_answer_fits_the_openapi_description(server, tmp_path, phases):
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
        # A schema can't say that a text is a time, or that one time precedes another.
        *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
        *("--max-examples", "15", "--seed", "1", "--no-color"),
        *("--phases", phases, "--suppress-health-check", "all"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Tested: 15" in done.stdout
