import json
import random
import time
from itertools import pairwise

import pytest

from pipeline.ingest.envelopes.decoder import EnvelopeDecoder
from pipeline.ingest.log_names import log_name
from pipeline.model.labels import Labels
from tests.support.needs import data

NOW = 2e9


def open_record(key, value, now):
    (opened,) = EnvelopeDecoder().open(key, value, now)
    return opened


def opened(name):
    values = data(f"samples/shippers/{name}.ndjson").read_bytes().splitlines()
    return [open_record(None, value, NOW) for value in values]


@pytest.mark.parametrize(
    ("sample", "names", "n_files"),
    [
        ("filebeat9-ordered", Labels(None, "shop", "api", "node-1", "gc.log"), 2),
        ("filebeat9-disordered", Labels(None, "shop", "api", "node-1", "gc.log"), 2),
        ("filebeat8-jdk8-rotation", Labels(None, "shop", "api", "node-1", "gc.log"), 2),
        (
            "filebeat9-kubernetes",
            Labels("prod", "shop", "unknown", "node-1", "shop-7d9c5b6f4-x2k8q/shop"),
            1,
        ),
    ],
)
def test_a_sample_is_one_stream_with_its_labels(sample, names, n_files):
    origins = [origin for origin, _ in opened(sample)]
    assert {origin.labels for origin in origins} == {names}
    assert len({origin.stream for origin in origins}) == 1
    assert len({origin.file for origin in origins}) == n_files


def test_a_container_s_prefixes_are_no_gaps_but_a_missing_line_is():
    lines = [line for _, line in opened("filebeat9-kubernetes")]
    assert all(b.offset <= a.reach for a, b in pairwise(lines))
    assert all(c.offset > a.reach for a, c in zip(lines, lines[2:], strict=False))


def test_a_container_keeps_its_stream_without_pod_metadata():
    value = data("samples/shippers/filebeat9-kubernetes.ndjson").read_bytes().splitlines()[0]
    bare = {k: v for k, v in json.loads(value).items() if k not in ("kubernetes", "container")}
    streams = {open_record(None, v, NOW)[0].stream for v in (value, json.dumps(bare).encode())}
    assert len(streams) == 1


@pytest.mark.parametrize("text", ["{Heap before GC invocations=1 (full 0):", "}", "[GC 1K->1K(2K)"])
def test_the_key_names_the_stream_of_a_bare_line(text):
    origin, line = open_record(b"orders-1", text.encode(), NOW)
    assert (origin.labels, line.text) == (
        Labels(None, "unknown", "unknown", "unknown", "orders-1"),
        text,
    )


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        (b"k", None, "null-value"),
        (b"k", b"caf\xe9", "not-utf8"),
        (b"k", b'{"message": "cut', "broken-json"),
        (b"k", b'{"message": "\\ud800"}', "broken-json"),
        (b"k", b'{"a":' * 100_000, "broken-json"),
        (b"k", b'{"message": 5}', "unknown-envelope"),
        (b"k", b"x" * 1_000_000, "too-long"),
        (b"k", json.dumps({"message": "x" * 300_000}).encode(), "too-long"),
        (None, b"[1.0s] GC(0) Pause Full 1M->1M(2M) 1.0ms", "no-key"),
        (None, b'{"message": "whose?"}', "no-key"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_read_has_a_reason(key, value, reason):
    assert open_record(key, value, NOW).reason == reason


def test_no_field_of_any_type_breaks_the_opening():
    odd = [
        None,
        -1,
        2**70,
        1e308,
        True,
        "",
        "0000-00-00",
        "9999-12-31T23:59:59-23:59",
        [],
        [[]],
        {},
    ]
    rng = random.Random(1)
    for _ in range(2000):
        log = {
            "offset": rng.choice(odd),
            "flags": rng.choice(odd),
            "file": rng.choice([*odd, {"path": rng.choice(odd)}]),
        }
        document = {
            name: rng.choice(odd) for name in ("@timestamp", "host", "app", "cpus", "kubernetes")
        }
        document |= {"message": "text", "log": rng.choice([log, *odd])}
        _, line = open_record(b"k", json.dumps(document).encode(), NOW)
        assert 0 <= line.read_at <= NOW


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/var/log/gc.log.3", "gc.log"),
        ("/var/log/gc.log.0.current", "gc.log"),
        ("/var/log/gc-2026-01-31_12-00-00-4711.log.01", "gc.log"),
        ("/var/log/gc-pid4711-2026-01-31_12-00-00.log", "gc.log"),
        ("/logs/verbosegc.003.log", "verbosegc.log"),
        ("/logs/verbosegc.20260131.120000.4711.txt.002", "verbosegc.txt"),
        ("/logs/gc.002.log", "gc.002.log"),
        ("C:\\logs\\broker-1-gc.log", "broker-1-gc.log"),
    ],
)
def test_a_log_s_name_outlives_rotation_and_restarts(path, name):
    assert log_name(path) == name


def test_a_read_time_with_no_zone_is_utc_wherever_the_worker_is(monkeypatch):
    record = json.dumps({"message": "text", "timestamp": "2026-01-01T00:00:00"}).encode()
    with monkeypatch.context() as tokyo:
        tokyo.setenv("TZ", "JST-9")
        time.tzset()
        _, line = open_record(b"k", record, 2e9)
    time.tzset()
    assert line.read_at == 1_767_225_600
