"""Each query in the manual gives the right answer."""

import re
import time

import pytest

from pipeline.history.database import Database
from pipeline.history.schema import DAY
from pipeline.history.sql import run_sql
from pipeline.history.store import Store
from pipeline.model.sample import Stack
from pipeline.model.units import as_date
from pipeline.views.terminal.query import QueryResult
from tests.support.history import load
from tests.support.logs import collections, filebeat, full, young
from tests.support.needs import ROOT
from tests.support.stages import Stages

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.S)
TODAY = time.time() // DAY * DAY


def day(days_ago):
    return f"{as_date(TODAY - days_ago * DAY):%Y-%m-%d}"


def stack(count, state, *frames):
    times = {"start": as_date(TODAY), "end": as_date(TODAY)}
    return Stack(run="r", count=count, thread_state=state, frames=list(frames), **times)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    stages = Stages(TODAY)
    # Each run has 100 pauses, 10 s apart. The first is too old for a month's p99.
    for days_ago, hour, ms in [(40, 3, 900), (3, 4, 10), (2, 5, 50)]:
        start = TODAY - days_ago * DAY + hour * 3600
        stages.send(filebeat(collections([young(ms)] * 100, every=10, start=start))).settle()
    texts = [young()] * 100 + [full(after=1000, ms=1500)] * 60
    stages.send(filebeat(collections(texts, every=2, start=TODAY - DAY), app="billing")).settle()
    stacks = stack(3, "RUNNABLE", "a", "b"), stack(4, "RUNNABLE", "a"), stack(9, "WAITING", "c")
    with Database.embedded(tmp_path_factory.mktemp("manual")) as database:
        load(Store(database), [*stages.records, *stacks], TODAY)
        yield database


ANSWERS = [
    [[pytest.approx(0.05, rel=0.005)]],
    [[day(40), pytest.approx(9.08, abs=0.01)], [day(3), 0.1], [day(2), 0.51]],
    [["billing", 0.1], ["shop", 0.01]],
    None,
    [["billing", "Allocation Failure", 60]],
    [[3, 0.9], [5, 0.05], [4, 0.01]],
    [["17.0.9+9", "G1", 2, 4]],
    [["shop", "node-1", "gc.log", 2]],
    [["billing", "heap-exhausted", 1]],
    [["a", 7]],
]


@pytest.mark.parametrize(
    ("query", "answer"), list(zip(QUERIES, ANSWERS, strict=True)), ids=range(10)
)
def test_query(database, query, answer):
    rows = QueryResult.of(run_sql(database, query, "JSONCompact")).data
    if answer is None:
        assert [(row[2], "Pause Full" in row[3]) for row in rows] == [(1.5, True)] * 10
    else:
        assert rows == answer
