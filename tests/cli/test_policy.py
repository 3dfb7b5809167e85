"""The policy file and thresholds, as `analyze` takes them."""

import json

import pytest

from tests.local.commands import run
from tests.support.logs import collections, young

POLICY = """\
# Who wants what.
rules:
  - owner: platform
  - match: {env: prod, app: "kafka-*"}
    owner: team-streaming
    thresholds: {long_pause_seconds: 0.2}
  - match: {app: [no, 1.10]}
    require: ["pause_max_seconds<0.1"]
  - match: {app: kafka-etl}
    mute:
      - {code: long-pause, until: 2999-03-01, reason: a batch job}
"""
ONE_LONG_PAUSE = *[young()] * 60, young(300)


@pytest.fixture
def analyze(tmp_path):
    def analyzed(*options, texts=ONE_LONG_PAUSE, policy=None, encoding="utf-8", **more):
        (log := tmp_path / "gc.log").write_text("\n".join(collections(texts, **more)))
        if policy is not None:
            (tmp_path / "policy.yaml").write_bytes(policy.encode(encoding))
            options += "--policy", tmp_path / "policy.yaml"
        return run("analyze", log, *options)

    return analyzed


@pytest.mark.parametrize(
    ("policy", "encoding"),
    [(POLICY, "utf-8"), (POLICY.replace("\n", "\r\n"), "utf-8-sig"), (POLICY, "utf-16")],
)
def test_a_later_rule_wins_however_the_file_was_saved(analyze, policy, encoding):
    options = "--json", "--env", "prod", "--app", "kafka-1"
    (finding,) = json.loads(analyze(*options, policy=policy, encoding=encoding).stdout)["findings"]
    assert (finding["code"], finding["owner"]) == ("long-pause", "team-streaming")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--env prod --app kafka-1", 1),
        ("--env test --app kafka-1", 0),
        ("--env prod --app kafka-etl", 0),
        ("--env prod --app kafka-1 --thresholds long_pause_seconds=2", 0),
        ("--app no", 1),
        ("--app 1.10", 1),
    ],
)
def test_the_rules_that_match_decide_a_gate(analyze, options, status):
    assert analyze("--fail-on", "warning", *options.split(), policy=POLICY).returncode == status


def test_a_rule_may_name_one_jvm(analyze):
    policy = "rules: [{match: {jvm: a.log}, require: [pause_max_seconds<0.1]}]"
    assert [analyze("--jvm", n, policy=policy).returncode for n in ("a.log", "b.log")] == [1, 0]


def test_a_muted_finding_is_shown_with_its_reason(analyze):
    done = analyze("--env", "prod", "--app", "kafka-etl", policy=POLICY)
    assert "muted (a batch job)" in done.stdout


def test_a_policy_that_matches_nothing_says_so(analyze):
    assert "No rule of" in analyze(policy="rules: [{match: {app: a}, owner: b}]").stderr


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ("", "It is empty"),
        ("rules:\n\t- owner: a", "at line 2"),
        ("rules:\n  - owner: a\n    owner: b", "line 3: 'owner' is given twice"),
        ("rules: [{match: {ap: a}}]", "unknown field `ap`"),
        ("rules: [{match: {app: []}}]", "match.app"),
        ("rules: [{}, {thresholds: {long_pause: 1}}]", "rule 2: Bad threshold"),
        ("rules: [{thresholds: {long_pause_seconds: 200ms}}]", "not a number"),
        ("rules: [{require: [pause_max<1]}]", "Did you mean pause_max_seconds"),
        ("rules: [{mute: [{code: long-pause, reason: a}]}]", "`until`"),
        ("rules: [{mute: [{code: long-pause, until: 01/03/2027, reason: a}]}]", "date"),
        ("rules: [{mute: [{code: longpause, until: 2027-01-01, reason: a}]}]", "mean long-pause"),
        pytest.param("#" * 1_000_001, "over the limit", id="large"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(analyze, policy, said):
    done = analyze(policy=policy)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("threshold", "texts", "collector", "status"),
    [
        ("load_percent=15", [young(175)] * 13, "G1", 1),
        ("load_percent=20", [young(175)] * 13, "G1", 0),
        ("load_percent=40", [young(300)] * 200, "G1", 0),
        ("long_pause_seconds=0.2", [*[young()] * 90, young(250)], "G1", 1),
        ("long_pause_seconds=0.2", [*[young()] * 90, young(8000)], "G1", 1),
        ("long_pause_seconds=0.2", ["Pause Init Mark 50.000ms"] * 9, "Shenandoah", 0),
        ("critical_pause_seconds=0.5", [*[young()] * 90, young(600)], "G1", 1),
    ],
)
def test_a_threshold_that_is_given_means_what_it_says(analyze, threshold, texts, collector, status):
    options = "--fail-on", "warning", "--thresholds", threshold
    assert analyze(*options, texts=texts, collector=collector).returncode == status
