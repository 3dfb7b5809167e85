import hashlib
import json
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from pipeline.local.filebeat import Envelopes, Labels
from pipeline.local.lines import LineSplitter
from pipeline.shippers.envelope import MAX_MESSAGE_BYTES


def split(*blocks, path="/logs/gc.log"):
    splitter = LineSplitter(path)
    return [*(line for block in blocks for line in splitter.feed(block)), *splitter.finish()]


def test_offsets_count_bytes_and_skipped_lines():
    lines = split("\né\r\n\r\n".encode() + b"\xff\nlast")
    assert [(line.offset, line.text) for line in lines] == [(1, "é"), (7, "\ufffd"), (9, "last")]


def test_every_line_has_the_fingerprint_of_the_first():
    fingerprints = {line.fingerprint for line in split(b"\nfirst\nsecond\n")}
    assert fingerprints == {hashlib.sha256(b"first").hexdigest()}


@given(st.lists(st.lists(st.sampled_from(b"a\n\r\0\xc3\xa9")).map(bytes)))
def test_where_blocks_end_changes_nothing(blocks):
    assert split(*blocks) == split(b"".join(blocks))


def test_a_line_at_the_limit_is_whole_and_one_over_it_is_cut():
    full = b"x" * MAX_MESSAGE_BYTES
    lines = split(full + b"\r\n", full + b"y\n")
    assert [(line.text, line.truncated) for line in lines] == [
        (full.decode(), False),
        (full.decode(), True),
    ]


def test_an_endless_line_takes_bounded_memory():
    tracemalloc.start()
    long, after = split(*[b"x" * 65536] * 1000, b"\nafter\n")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert long.truncated
    assert (after.offset, after.truncated) == (65536 * 1000 + 1, False)
    assert peak < 8 * MAX_MESSAGE_BYTES


def test_the_envelope_is_filebeats():
    [line] = split(b"\nhello\n", path="/logs/gc.log.3.current")
    envelopes = Envelopes(Labels(host="web-1", app="shop", cpus=2))
    assert envelopes.key(line) == b"web-1//logs/gc.log"
    assert json.loads(envelopes.value(line, read_at=86400.25)) == {
        "@timestamp": "1970-01-02T00:00:00.250Z",
        "message": "hello",
        "log": {
            "offset": 1,
            "file": {"path": "/logs/gc.log.3.current", "fingerprint": line.fingerprint},
        },
        "host": {"name": "web-1"},
        "fields": {"app": "shop", "cpus": 2},
    }


def test_a_line_that_json_inflates_still_fits_a_record():
    [line] = split(b"\x01" * MAX_MESSAGE_BYTES)
    value = Envelopes(Labels()).value(line, read_at=0)
    assert len(value) < 1_000_000
    assert json.loads(value)["log"]["flags"] == ["truncated"]
