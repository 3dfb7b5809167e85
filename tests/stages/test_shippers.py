"""Every shipper's sample holds the same first pause, and gives the same event."""

import json

import pytest

from pipeline.errors import UserError
from pipeline.records.names import Names
from pipeline.shippers.envelope import Opener
from pipeline.shippers.fields import with_named
from tests.support.logs import T0, date, pauses
from tests.support.needs import shared
from tests.support.stages import Stages

SAMPLES = {
    "fluentbit.ndjson": Names(None, "unknown", "unknown", "unknown", "gc.log"),
    "vector.ndjson": Names(None, "unknown", "unknown", "node-1", "gc.log"),
    "logstash.ndjson": Names(None, "unknown", "unknown", "node-1", "gc.log"),
    "otlp_json.ndjson": Names(None, "shop", "unknown", "node-1", "gc.log"),
    "cri.log": Names(None, "unknown", "unknown", "unknown", "key"),
    "docker-json-file.log": Names(None, "unknown", "unknown", "unknown", "key"),
}


def sample(name):
    return shared(f"samples/shippers/{name}").read_bytes().splitlines()


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_its_pause_once(name):
    key = b"key" if name.endswith(".log") else None
    stages = Stages(2e9, restarting=True).send(sample(name) * 2, key=key, batch=1).settle()
    (pause,) = stages.pauses()
    assert (pause.names, pause.duration_seconds, pause.user_seconds) == (
        SAMPLES[name],
        0.01179,
        0.01,
    )
    assert (stages.counts["gaps", ""], stages.dead_letters()) == (0, [])


def test_a_truncated_line_is_counted_and_a_multiline_message_is_split():
    stages = Stages(2e9).send(sample("filebeat8-flags.ndjson")).settle()
    assert [pause.duration_seconds for pause in stages.pauses()] == [0.0057856]
    assert (stages.counts["unparsed_lines", ""], stages.counts["lines", ""]) == (1, 11)


def test_a_line_that_opentelemetry_sent_in_two_parts_is_whole():
    halves = [
        "1.000: [Full GC (Ergonomics)",
        "[PSYoungGen: 9K->0K(20K)] [ParOldGen: 50K->30K(80K)] 59K->30K(100K), 2.5000000 secs]",
    ]
    records = [{"body": {"stringValue": half}} for half in halves]
    values = [json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [r]}]}]}) for r in records]
    (pause,) = (
        Stages().send(values[:1], key=b"k").wait(3).send(values[1:], key=b"k").settle().pauses()
    )
    assert (pause.full, pause.uptime_seconds, pause.duration_seconds) == (True, 1, 2.5)


@pytest.mark.parametrize(
    "kubernetes",
    [
        {
            "pod_name": "p",
            "namespace_name": "prod",
            "container_name": "c",
            "host": "n",
            "labels": {"app": "shop"},
        },
        {
            "pod_name": "p",
            "pod_namespace": "prod",
            "container_name": "c",
            "pod_node_name": "n",
            "pod_labels": {"app.kubernetes.io/name": "shop"},
        },
    ],
    ids=["fluent bit", "vector"],
)
def test_other_shippers_pod_metadata(kubernetes):
    ((origin, _),) = Opener().open(
        None, json.dumps({"log": "x", "kubernetes": kubernetes}).encode(), T0
    )
    assert origin.names == Names("prod", "shop", "unknown", "n", "p/c")


def test_the_operator_names_other_fields():
    opener = Opener(with_named("app=team.service, host=node,message=text,offset=at"))
    document = {"text": "x", "at": 7, "team": {"service": "shop"}, "node": "n1", "app": "other"}
    ((origin, line),) = opener.open(None, json.dumps(document).encode(), T0)
    assert (origin.names.app, origin.names.host, line.text, line.offset) == ("shop", "n1", "x", 7)
    with pytest.raises(UserError, match="colour"):
        with_named("colour=red")


def test_the_zone_of_a_live_j9_log_is_found_from_when_it_is_read():
    local = date(T0 - 5 * 3600)[:-5]
    line = f'<exclusive-end id="9" timestamp="{local}" durationms="20.000" />'
    (live,) = Stages(T0 + 2).send([line], key=b"k").settle().pauses()
    (old,) = Stages(T0 + 400).send([line], key=b"k").settle().pauses()
    assert (live.end.timestamp(), old.end.timestamp()) == (T0, T0 - 5 * 3600)


def test_cri_parts_that_fluent_bit_did_not_join_are_whole():
    values = [
        json.dumps({"log": text, "stream": "stdout", "_p": part, "host": "node-1"})
        for line in pauses(5)
        for part, text in (("P", line[:70]), ("F", line[70:]))
    ]
    stages = Stages(restarting=True).send(values, batch=3).settle()
    assert (len(stages.pauses()), stages.dead_letters()) == (5, [])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [('INFO {"processUuid":"x"}', "malformed-profile"), ("x" * 300_000, "too-long")],
    ids=lambda value: value[:9],
)
def test_a_bad_line_costs_no_other_of_its_otlp_record(bad, reason):
    records = [{"body": {"stringValue": text}} for text in [bad, *pauses(5)]]
    value = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
    stages = Stages().send([value], key=b"k").settle()
    assert (len(stages.pauses()), [x.reason for x in stages.dead_letters()]) == (5, [reason])
