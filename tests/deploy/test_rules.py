"""The alert rules under promtool, on the series that a worker exports."""

import json
import re
from copy import deepcopy
from urllib.parse import urlencode

import pytest
import yaml
from msgspec.structs import asdict, replace

from pipeline.analysis.alerts.alerts import Alert, AlertGroup
from pipeline.analysis.alerts.incidents import ALERT_RULES
from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.model.labels import Labels
from pipeline.worker.lag_monitor import GAUGES_LAG_SECONDS
from pipeline.worker.metrics.findings import QUOTED_FIGURES, alert_metrics
from tests.support.needs import ROOT
from tests.support.prometheus import (
    CONFIGS,
    config,
    exported_metrics,
    metrics_in,
    promtool,
    rules_of,
)

RULES = config("rules.yml")
ALERTS = rules_of(RULES, "alert")
NAMES = {rule["alert"] for rule in ALERTS}
EXPRESSIONS = "\n".join(rule["expr"] for rule in ALERTS + rules_of(RULES, "record"))
WAITS = {
    (name, severity): seconds
    for name, rule in ALERT_RULES.items()
    for severity, seconds in (
        ("critical", rule.critical_seconds),
        ("warning", rule.warning_seconds),
    )
    if seconds is not None
}
JVM = Labels(env="prod", app="shop", role="api", host="h1", jvm="a")
PAGES = "http://127.0.0.1:9470"
MIB_AN_HOUR = 2**20 / 3600


def thresholds():
    group = RULES["groups"][0]
    assert group["name"] == "gcstream.thresholds"
    *numbers, pages = group["rules"]
    assert pages["record"] == "gcstream:pages:info"
    assert all(rule.keys() == {"record", "expr"} for rule in numbers)
    return {
        re.fullmatch(r"gcstream:threshold:([a-z_]+)", rule["record"])[1]: float(
            re.fullmatch(r"vector\(([\d.]+)\)", rule["expr"])[1]
        )
        for rule in numbers
    }


def alert_on(evidence, symptom="out-of-memory", severity="critical", **changes):
    """The first finding in the evidence is the cause."""
    group, cause = AlertGroup("app", JVM.within("app")), next(iter(evidence))
    return replace(Alert(group, "jvm", JVM, symptom, severity, cause, evidence, 1, 0, 0), **changes)


@pytest.fixture
def check(tmp_path):
    """Runs promtool's checks on a worker that exports the alert for 15 minutes."""

    def run(alert, target=None, url=PAGES, after_minutes=0, more=(), **checks):
        rules, series = deepcopy(RULES), list(more)
        rules["groups"][0]["rules"][-1]["labels"]["url"] = url
        (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
        for sample in (s for metric in alert_metrics([alert]) for s in metric.samples):
            labels = sample.labels | (target or {})
            pairs = ",".join(f"{name}={json.dumps(text)}" for name, text in labels.items())
            values = f"{sample.value}x15" + (" 1x5" if "deciding" in sample.name else " stale")
            values = "_ " * after_minutes + values
            series.append({"series": f"{sample.name}{{{pairs}}}", "values": values})
        case = {"interval": "1m", "input_series": series} | checks
        cases = config("rules.test.yml") | {"tests": [case]}
        (tmp_path / "cases.yml").write_text(yaml.safe_dump(cases))
        promtool("test", "rules", tmp_path / "cases.yml")

    return run


def link_of(alert, base=PAGES, at=0):
    names = asdict(alert.labels.as_filter())
    known = {name: text for name, text in names.items() if text}
    return f"{base}/finding?{urlencode(known | {'code': alert.cause, 'at': at})}"


def firing(alert, labels=None, eval_time=None, **annotations):
    """A check of the whole alert. What is not given is as for the JVM `a`."""
    names = {name: text for name, text in asdict(alert.labels).items() if text}
    own = {"severity": alert.severity, "scope": alert.scope, "incident": alert.id}
    usual = {
        "summary": f"{alert.cause} in jvm a of app shop on host h1",
        "description": f"The cause is {alert.cause}.",
        "link": link_of(alert),
        "report": "gcstream report --app 'shop' --env 'prod' --role 'api' --host 'h1' --jvm 'a' "
        "-o report.html",
        "runbook_url": f"docs/runbooks.md#{alert.name.lower()}",
    }
    expected = {
        "exp_labels": names | own | {"namespace": "gcstream"} | (labels or {}),
        "exp_annotations": usual | annotations,
    }
    wait = eval_time or f"{WAITS[alert.name, alert.severity]}s"
    return [{"alertname": alert.name, "eval_time": wait, "exp_alerts": [expected]}]


def test_promtool_accepts_the_files():
    promtool("check", "rules", "--lint-fatal", CONFIGS / "rules.yml")
    promtool("check", "config", "--syntax-only", CONFIGS / "prometheus.yml")


def test_promtool_s_cases():
    promtool("test", "rules", *CONFIGS.glob("*.test.yml"))


def test_those_cases_fire_each_of_the_pipeline_s_alerts():
    cases = "".join(path.read_text() for path in CONFIGS.glob("*.test.yml"))
    assert set(re.findall(r'alertname(?:="|: )(Gcstream\w+)', cases)) == NAMES - ALERT_RULES.keys()


def test_each_wait_is_the_worker_s():
    """The worker keeps an alert's name from the moment at which it must have fired."""
    waits = [
        ((rule["alert"], rule["labels"]["severity"]), rule["for"])
        for rule in ALERTS
        if not rule["alert"].startswith("Gcstream")
    ]
    seconds = [(key, int(wait[:-1]) * {"s": 1, "m": 60}[wait[-1]]) for key, wait in waits]
    assert sorted(seconds) == sorted(WAITS.items())


@pytest.mark.parametrize(("name", "severity"), WAITS)
def test_an_alert_fires_alone_after_its_wait_and_clears(check, name, severity):
    code, wait = ALERT_RULES[name].codes[0], WAITS[name, severity]
    alert = alert_on({code: {}}, code, severity)
    early = [{"alertname": name, "eval_time": f"{wait - 30}s"}] if wait else []
    counts = [
        {
            "expr": "count(ALERTS)",
            "eval_time": "15m",
            "exp_samples": [{"labels": "{}", "value": 1}],
        },
        {"expr": "ALERTS", "eval_time": "16m"},
    ]
    check(alert, alert_rule_test=early + firing(alert), promql_expr_test=counts)


@pytest.mark.parametrize("code", ["memory-leak", "direct-memory-growth"])
@pytest.mark.parametrize(
    ("mib_an_hour", "seconds_left", "said"),
    [
        (550, 2400, " It grows 550 MiB an hour, and is full in 40 minutes."),
        (550, 3600, " It grows 550 MiB an hour, and is full in 60 minutes."),
        (20, 80_000, " It grows 20 MiB an hour, and is full in 22 hours."),
        (0.25, 500_000, " It grows 256 KiB an hour, and is full in 6 days."),
        (20_480, 45, " It grows 20 GiB an hour, and is full in 45 seconds."),
        (550, 0, " It grows 550 MiB an hour, and is full."),
        (550, None, " It grows 550 MiB an hour."),
        (None, 2400, " It is full in 40 minutes."),
        (None, None, ""),
    ],
)
def test_a_leak_is_described_in_units_that_fit(check, code, mib_an_hour, seconds_left, said):
    growth = mib_an_hour and mib_an_hour * MIB_AN_HOUR
    figures = {"growth_bytes_per_second": growth, "seconds_to_exhaustion": seconds_left}
    alert = alert_on({code: figures}, code)
    check(alert, alert_rule_test=firing(alert, description=f"The cause is {code}.{said}"))


@pytest.mark.parametrize(
    ("evidence", "said"),
    [
        (
            {
                "memory-leak": {
                    "growth_bytes_per_second": 550 * MIB_AN_HOUR,
                    "seconds_to_exhaustion": 9,
                },
                "heap-exhausted": {"full_percent": 98.6},
                "high-gc-load": {"gc_tot_load": 61.2},
                "out-of-memory": {},
            },
            "It grows 550 MiB an hour. Collections leave the heap 99% full. "
            "GC takes 61% of the CPU. This led to heap-exhausted, high-gc-load and out-of-memory.",
        ),
        (
            {"metaspace-pressure": {"full_percent": 97}, "restart-loop": {"restarts": 4}},
            "Metaspace is 97% full. The JVM was restarted 4 times. This led to restart-loop.",
        ),
        (
            {"swapping": {"worst_seconds": 1}, "long-pause": {"worst_seconds": 12.5}},
            "The worst long-pause took 12.5s. This led to long-pause.",
        ),
        ({"hung-in-gc": {"silent_seconds": 95}}, "The log has been silent for 1m 35s."),
        (
            {"bad-host": {}, "high-gc-load": {"gc_tot_load": 30}},
            "GC takes 30% of the CPU. This led to high-gc-load.",
        ),
    ],
)
def test_each_figure_has_its_sentence(check, evidence, said):
    alert = alert_on(evidence)
    check(alert, alert_rule_test=firing(alert, description=f"The cause is {alert.cause}. {said}"))


def test_a_leak_s_method_is_named(check):
    alert = alert_on({"memory-leak": {"seconds_to_exhaustion": 2400}})
    alert.method = "com.shop.Cart.remember"
    said = "It is full in 40 minutes. What piles up was allocated in com.shop.Cart.remember."
    check(alert, alert_rule_test=firing(alert, description=f"The cause is memory-leak. {said}"))


def test_no_figure_is_left_out():
    description = ALERTS[0]["annotations"]["description"]
    assert [figure for figure in QUOTED_FIGURES if f'"{figure}"' not in description] == []


def test_an_alert_that_stands_for_peers_gives_their_app_s_report(check):
    alert = alert_on({"out-of-memory": {}}, jvms=3)
    report = "gcstream report --app 'shop' --env 'prod' -o report.html"
    said = "The cause is out-of-memory, in 3 JVMs."
    check(alert, alert_rule_test=firing(alert, description=said, report=report))


@pytest.mark.parametrize(
    ("of_pod", "of_workers", "expected"),
    [("shops", "tools", "shops"), (None, "tools", "tools"), (None, "", "gcstream")],
)
def test_an_alert_has_its_owner_and_the_nearest_namespace(check, of_pod, of_workers, expected):
    group = AlertGroup("app", JVM.within("app"), "team-shop", of_pod)
    alert = alert_on({"out-of-memory": {}}, group=group)
    target = {"namespace": of_workers, "pod": "worker-0", "job": "gcstream"}
    check(
        alert, target, alert_rule_test=firing(alert, {"owner": "team-shop", "namespace": expected})
    )


def test_odd_characters_in_a_name_stay_as_they_are(check):
    app = """it's "{{ $value }}" <é> \\ %s $(a)"""
    alert = alert_on({"out-of-memory": {}}, scope="app", labels=replace(JVM.within("app"), app=app))
    quoted = app.replace("'", "'\\''")
    report = f"gcstream report --app '{quoted}' --env 'prod' -o report.html"
    check(
        alert, alert_rule_test=firing(alert, summary=f"out-of-memory in app {app}", report=report)
    )


def test_a_link_encodes_each_name(check):
    names = Labels(env="a b+c", app="R&D=1#2", role='"100%"', host="höst/東京?", jvm="a\\b\n.log")
    alert = alert_on({"memory-leak": {}}, labels=names)
    link = (
        f"{PAGES}/finding?env=a+b%2Bc&app=R%26D%3D1%232&role=%22100%25%22"
        "&host=h%C3%B6st%2F%E6%9D%B1%E4%BA%AC%3F&jvm=a%5Cb%0A.log&code=memory-leak&at=0"
    )
    summary = f"memory-leak in jvm {names.jvm} of app {names.app} on host {names.host}"
    report = (
        f"gcstream report --app '{names.app}' --env '{names.env}' --role '{names.role}' "
        f"--host '{names.host}' --jvm '{names.jvm}' -o report.html"
    )
    expected = firing(alert, eval_time="5m", link=link, summary=summary, report=report)
    check(alert, alert_rule_test=expected)


def test_a_link_keeps_the_time_at_which_its_alert_began(check):
    alert = alert_on({"out-of-memory": {}})
    link = link_of(alert, at=180)
    expected = [firing(alert, eval_time=time, link=link)[0] for time in ("3m", "4m", "17m")]
    check(alert, after_minutes=3, alert_rule_test=expected)


@pytest.mark.parametrize(
    ("url", "base"),
    [
        ("https://tools.example.com/gc", "https://tools.example.com/gc"),
        ("https://tools.example.com/gc/", "https://tools.example.com/gc"),
        ("", None),
    ],
)
def test_links_begin_with_the_recorded_url_or_are_empty(check, url, base):
    alert = alert_on({"out-of-memory": {}})
    (rule,) = (rule for rule in ALERTS if rule["alert"] == "GcstreamDown")
    down = {
        "exp_labels": {"severity": "critical", "namespace": "gcstream"},
        "exp_annotations": rule["annotations"] | {"link": f"{base}/" if base else ""},
    }
    expected = firing(alert, link=link_of(alert, base) if base else "")
    expected.append({"alertname": "GcstreamDown", "eval_time": "30m", "exp_alerts": [down]})
    check(alert, url=url, alert_rule_test=expected)


def test_a_new_url_wins_over_the_one_from_before_a_restart(check):
    alert = alert_on({"out-of-memory": {}})
    old = {"series": 'gcstream:pages:info{url="http://0.example.com"}', "values": "1"}
    check(alert, more=[old], alert_rule_test=firing(alert, eval_time="1m"))


def test_every_alert_has_one_of_the_two_links():
    kinds = {(rule["alert"] in ALERT_RULES, rule["annotations"]["link"]) for rule in ALERTS}
    assert sorted((of_jvms, "/finding?" in link) for of_jvms, link in kinds) == [
        (False, False),
        (True, True),
    ]


def test_compose_and_the_chart_share_one_copy():
    for link, name in (("prometheus/rules.yml", "rules.yml"), ("grafana/dashboards", "dashboards")):
        assert str((ROOT / "deploy" / link).readlink()) == f"../helm/files/{name}"


def test_each_threshold_is_used_and_agrees_with_the_worker_s():
    assert set(re.findall(r"scalar\(gcstream:threshold:(\w+)\)", EXPRESSIONS)) == set(thresholds())
    ours, worker = thresholds(), Thresholds()
    assert ours["load_warning_percent"] == worker.load_percent
    assert ours["load_critical_percent"] == worker.critical_load_percent
    assert ours["min_observed_seconds"] == worker.min_observed_seconds
    assert ours["behind_seconds"] == GAUGES_LAG_SECONDS


def test_the_rules_read_only_what_exists():
    recorded = {rule["record"] for rule in rules_of(RULES, "record")}
    # test_containers.py looks for the history's metrics in a real serve.
    read = {name for name in metrics_in(EXPRESSIONS) if not name.startswith("gcstream_history_")}
    assert read - recorded - exported_metrics() == set()


@pytest.mark.parametrize("name", sorted(NAMES))
def test_each_alert_has_a_runbook(name):
    _, *sections = (ROOT / "docs/runbooks.md").read_text().split("\n## ")
    (runbook,) = [section for section in sections if section.startswith(f"{name}\n")]
    for part in ("Meaning", "Impact", "Diagnosis", "Mitigation"):
        assert f"**{part}.**" in runbook
    for rule in (rule for rule in ALERTS if rule["alert"] == name):
        assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{name.lower()}"
        assert ("report" in rule["annotations"]) != name.startswith("Gcstream")
        assert "for" in rule
        assert "namespace" in rule["labels"]


def test_the_manual_links_each_runbook():
    manual = (ROOT / "docs/alerts.md").read_text()
    assert {name for name in NAMES if f"(runbooks.md#{name.lower()})" not in manual} == set()
