"""A failure before the first GC line counts in an export or behind a prefix, as in a clean log."""

import json

import msgspec
import pytest

from pipeline.agent.filebeat import Envelopes, FilebeatFields, LineSplitter
from pipeline.model.event import Event
from pipeline.parsers.early_failures import MAX_WAITING_FAILURES
from pipeline.parsers.reader import LogReader
from tests.parsers.reading import events, read, unparsed
from tests.parsers.test_exports import EXPORTS, TIME, documents, table
from tests.parsers.test_failures import CAUSES, ERROR, PAUSES, STAMPED, UNCAUGHT
from tests.support.stages import Stages

HEAP, METASPACE = f"{ERROR}: Java heap space", f"{UNCAUGHT}: Metaspace"
MENTION = f"WARN worker 3 died of {HEAP}"
FAILURES = [*CAUSES, *STAMPED, ERROR, "Out Of Memory (main)", f"{ERROR}: Cannot reserve (1, 2)"]
LOG = ["[0.1s][info][gc] Using G1", PAUSES[0]]
CLASSIC_LOG = ["0.400: [GC 900K->800K(1600K), 0.0020000 secs]"]
BARE_LOG = ["Using Serial", "GC(0) Pause Young (Allocation Failure) 32M->15M(124M) 26.661ms"]


def prefixed(lines):
    return [f"12:00:{n % 60:02},123 INFO [main] stdout - {line}" for n, line in enumerate(lines)]


def indented(messages):
    return json.dumps([{"message": it, "time": TIME} for it in messages], indent=2).split("\n")


ALL_EXPORTS = EXPORTS | {
    "titles": lambda messages: ["time,message,app", *table(1)(messages)],
    "indented": indented,
    "array": lambda messages: [f"[{','.join(documents(messages))}]"],
    "json in a cell": lambda messages: table(1)(documents(messages)),
}
FORMS = ALL_EXPORTS | {"prefix": prefixed, "prefix in json": lambda it: documents(prefixed(it))}


@pytest.mark.parametrize("log", [LOG, CLASSIC_LOG, []], ids=["unified", "classic", "no GC line"])
@pytest.mark.parametrize("export", ALL_EXPORTS)
def test_an_export_may_begin_with_any_failure(export, log):
    for failure in FAILURES:
        lines = ["Starting", MENTION, failure, METASPACE, *log]
        assert len(events(clean := read(lines), "failure")) == 2
        assert read(ALL_EXPORTS[export](lines)) == clean, failure


@pytest.mark.parametrize("column", range(3))
def test_a_cell_of_several_lines_does_not_overtake_a_failure_that_waits(column):
    messages = [HEAP, f"{METASPACE}\n\tat a.B.c(B.java:1)", *LOG]
    assert read(table(column)(messages)) == read("\n".join(messages))


@pytest.mark.parametrize("log", [LOG, BARE_LOG, CLASSIC_LOG], ids=["unified", "bare", "classic"])
@pytest.mark.parametrize("at", range(3))
def test_a_failure_behind_a_prefix_keeps_its_place(log, at):
    lines = [*log[:at], MENTION, HEAP, "Out Of Memory (main)", *log[at:]]
    assert read(prefixed(lines)) == read(lines)


def test_a_logged_failure_does_not_cost_the_prefix():
    lines = [PAUSES[0], "[0.5s][info][gc] Out Of Memory (main)", METASPACE]
    assert read(prefixed(lines)) == read(lines)


@pytest.mark.parametrize(
    "rows",
    [
        [json.dumps({"message": "A child died", "error": HEAP}), *documents(LOG)],
        [*table(2)([HEAP]), *table(1)(LOG)],
        [*documents([HEAP]), *LOG],
        [*prefixed([HEAP]), *LOG],
        prefixed([HEAP]),
    ],
)
def test_a_failure_where_the_gc_lines_are_not_is_a_mention(rows):
    assert not events(read(rows), "failure") + unparsed(read(rows))


def test_a_plain_failure_with_a_comma_stays_whole():
    (failure,) = events(read([f"{HEAP},5", *LOG]), "failure")
    assert failure.text == f"{HEAP},5"


@pytest.mark.parametrize(
    ("form", "log"), [*((form, LOG) for form in FORMS if form != "array"), ("json", [])]
)
def test_failures_past_the_limit_are_counted(form, log):
    items = read(FORMS[form]([METASPACE] * (MAX_WAITING_FAILURES + 5) + log))
    assert (len(events(items, "failure")), len(unparsed(items))) == (MAX_WAITING_FAILURES, 5)


def test_a_plain_log_has_no_limit():
    items = read([MENTION] * 50 + [HEAP] * 50 + LOG)
    assert (len(events(items, "failure")), unparsed(items)) == (50, [])


@pytest.mark.parametrize("form", FORMS)
def test_the_reader_can_be_saved_while_failures_wait_and_keeps_no_secret(form):
    lines = [f"{UNCAUGHT}: token hunter2", HEAP, *LOG]
    items, saved = [], msgspec.msgpack.encode(LogReader())
    for row in FORMS[form](lines):
        reader = msgspec.msgpack.decode(saved, type=LogReader)
        items += reader.read([row])
        saved = msgspec.msgpack.encode(reader)
        assert b"hunter" not in saved
        assert b"shop" not in saved
    assert reader.early is None
    assert items + reader.finish() == read(lines)


def test_a_live_export_with_no_gc_line_gives_its_failure_when_it_is_quiet():
    reader = LogReader()
    assert reader.read(documents([HEAP])) + reader.settle(14) == []
    assert (reader.recognised, reader.holding) == (True, True)
    assert reader.settle(15) == read([HEAP])
    assert not reader.holding


@pytest.mark.parametrize("log", [LOG, []])
def test_a_worker_counts_it(log):
    stages, envelopes = Stages(), Envelopes(FilebeatFields(host="web-1"))
    content = "\n".join([*table(1)([HEAP, *log]), ""]).encode()
    lines = LineSplitter("/logs/gc.csv").feed(content)
    stages.send(envelopes.value(line, stages.now) for line in lines).settle()
    assert [event.cause for event in events(stages.of(Event), "failure")] == ["Java heap space"]
