"""An export gives the items of the clean log, whichever line it begins with."""

import csv
import io
import json
import re

import pytest

from pipeline.ingest.session import items_of
from pipeline.model.event import Event
from pipeline.model.sample import Sample
from pipeline.parsers.reader import LogReader
from tests.support.corpus import corpus
from tests.support.needs import data

TIME = "2026-01-31T12:00:00.123Z"


def table(column, delimiter=",", quoting=csv.QUOTE_MINIMAL):
    def export(messages):
        cells = [TIME, "shop"]
        writer = csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=quoting)
        writer.writerows([*cells[:column], message, *cells[column:]] for message in messages)
        return out.getvalue().splitlines()

    return export


def documents(messages):
    return [json.dumps({"time": TIME, "message": message}) for message in messages]


EXPORTS = {
    **{
        f"{name}, column {column}": table(column, delimiter)
        for name, delimiter in {"commas": ",", "semicolons": ";", "tabs": "\t"}.items()
        for column in range(3)
    },
    "all quoted": table(1, quoting=csv.QUOTE_ALL),
    "json": documents,
}
# Lines that readers claim, and that no log of the corpus has near its beginning.
RARE_LINES = [
    '[0.125s] Safepoint "ZMarkStart", Time since last: 46013 ns, Reaching safepoint: 7945 ns, '
    "At safepoint: 10060 ns, Total: 18005 ns",
    "2016-04-14 22:37:22 GC log file created logs/gc.log.1",
    ": 985162.343: [GC concurrent-root-region-scan-start]",
    "[alloc  ][Fri Feb 15 14:04:33 2013][17611] [YC#1] Satisfied 0 object and 1 tla allocations.",
    "Version: 17.0.15+6 (release)",
]


@pytest.fixture(scope="module")
def gc_lines():
    """One of each shape."""
    texts = (case["paths"][0].read_text()[:20_000] for case in corpus().values())
    shapes = {
        re.sub(r"[\d ]+", "0", line): line for text in texts for line in text.split("\n")[:-1]
    }
    return [line for line in shapes.values() if reader_after(line).current] + RARE_LINES


def reader_after(line):
    (reader := LogReader()).read([line])
    return reader


@pytest.mark.parametrize("export", EXPORTS)
def test_every_gc_line_shows_its_export(export, gc_lines):
    assert len(gc_lines) > 500
    for line in gc_lines:
        reader = reader_after(*EXPORTS[export]([line]))
        assert reader.current, line
        assert reader.export, line


@pytest.mark.parametrize("export", EXPORTS)
def test_a_first_safepoint_with_no_tags_is_read(export):
    (event,) = (item for item in items_of(EXPORTS[export](RARE_LINES[:1])) if type(item) is Event)
    assert (event.name, event.duration_seconds) == ("ZMarkStart", pytest.approx(18005e-9))


@pytest.mark.parametrize("point", [".", ","])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_of_jstat_may_begin_between_two_headers(export, point):
    text = data("samples/jstat/jdk17-g1-gcutil-h3.txt").read_text()
    lines = text.replace(".", point).splitlines()[2:]
    clean = list(items_of(lines))
    assert any(isinstance(item, Sample) for item in clean)
    assert list(items_of(EXPORTS[export](lines))) == clean


def test_the_milliseconds_of_a_date_are_no_column_of_jstat():
    row = data("samples/jstat/jdk17-g1-gcutil-h3.txt").read_text().splitlines()[2]
    assert reader_after(f"2026-01-31 12:00:00,123 {row}").export is None


@pytest.mark.parametrize("cell", ["[prod]", "[PROD]", "<none>"])
def test_a_bracket_in_the_next_cell_is_no_record_that_cut_in(cell):
    lines = data("samples/jstat/jdk17-g1-gcutil-h3.txt").read_text().splitlines()
    assert list(items_of(f"{line},{cell}" for line in lines)) == list(items_of(lines))
