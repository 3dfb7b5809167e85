"""Records come back from the history as they went in, once each."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

from pipeline.errors import UserError
from pipeline.history import records
from pipeline.history.database import Database
from pipeline.history.overview import with_hosts_findings
from pipeline.history.records import EventFilter, PageCursor
from pipeline.history.schema import DAY, KINDS, MIGRATIONS, migrate, read_state
from pipeline.history.store import Retention, Store
from pipeline.history.windows import Page, Windows
from pipeline.kafka.reading import LatestRecords
from pipeline.kafka.sinks import avro
from pipeline.kafka.sinks.kinds import SINKS
from pipeline.model.event import Event
from pipeline.model.finding import Finding
from pipeline.model.jvm import Jvm
from pipeline.model.labels import Labels
from pipeline.model.sample import Sample, Stack
from tests.stored.snapshot import load as load_snapshot
from tests.support.history import load, selection
from tests.support.logs import T0, collections, filebeat, full, young
from tests.support.needs import data
from tests.support.stages import Stages

NOW = T0 + 40 * DAY
EVERY = selection()


def all_events(store, chosen=EVERY, limit=10_000, **only):
    found, after = [], PageCursor()
    while page := records.events(store.database, chosen, EventFilter(**only), after, limit):
        found += (event for event, _ in page)
        after = page[-1][1]
    return found


def filled(record):
    """The history can't tell an empty map or list from none."""
    return {name: value for name, value in asdict(record).items() if value not in (None, {}, [])}


def test_each_table_has_a_column_for_each_field_of_its_record(store):
    """If this fails, a record has gained a field. Add a migration."""
    for kind in KINDS:
        query = f"SELECT name FROM system.columns WHERE table = '{kind}' AND database = 'gcstream'"
        columns = store.database.column(query)
        assert set(columns) == set(SINKS[kind].record.__struct_fields__), kind


def test_the_events_of_every_collector_come_back_whole(store):
    stages = Stages(NOW + 400 * DAY)
    for path in sorted(data("corpus/jvm").glob("*steady*.log")):
        stages.send(filebeat(path.read_text().splitlines(), f"/logs/{path.name}"))
    sent = stages.settle().of(Event)
    assert len({event.collector for event in sent}) >= 6
    load(store, sent, NOW)

    def ordered(events):
        return list(map(filled, sorted(events, key=lambda e: (e.jvm, e.run, e.sequence))))

    assert ordered(all_events(store, limit=997)) == ordered(sent)


def test_samples_and_stacks_come_back_whole_and_a_copy_of_a_stack_counts_once(store):
    snapshot = load_snapshot(Path(__file__).parents[1] / "stored" / "format-3.msgpack.xz")
    sent = [avro.decode(value, SINKS[kind].record) for kind, value, _ in snapshot.sinks]
    load(store, sent + [record for record in sent if isinstance(record, Stack)], NOW)
    samples = [sample for sample, _ in records.samples(store.database, EVERY, PageCursor(), 100)]
    assert samples == sorted((r for r in sent if isinstance(r, Sample)), key=lambda s: s.time)
    stacks = [record for record in sent if isinstance(record, Stack)]
    for states in ((), ("WAITING",)):
        found = records.stacks(store.database, EVERY, states, Page(100))
        wanted = [s for s in stacks if not states or s.thread_state in states]
        assert sorted((s.frames, s.count) for s in found) == sorted(
            (s.frames, s.count) for s in wanted
        )


@pytest.fixture(scope="module")
def incident():
    """A heap that fills up, and is then collected over and over."""
    texts = [young()] * 100 + [full(after=1000, ms=1500)] * 60
    return Stages(NOW).send(filebeat(collections(texts, every=2)), batch=20).settle().records


def test_a_batch_that_is_loaded_again_counts_once_and_an_old_log_is_kept(store, incident):
    rows = list(enumerate(avro.encode_body(r) for r in incident if isinstance(r, Event)))
    store.add("events", rows[:100], NOW)
    store.add("events", rows[50:], NOW + DAY)
    store.expire(Retention(), NOW + 13 * DAY)
    assert store.database.column("SELECT count() FROM events") == [160]
    store.expire(Retention(), NOW + 16 * DAY)
    assert all_events(store) == []


def test_events_are_chosen_by_time_and_kind(store, incident):
    load(store, incident, NOW)
    assert len(all_events(store, selection(T0 + 10, T0 + 20), limit=2)) == 6
    assert len(all_events(store, full=True)) == len(all_events(store, min_seconds=1)) == 60
    assert len(all_events(store, full=False, kind="pause")) == 100
    assert all("Pause Full" in event.text for event in all_events(store, notable=True))
    assert all_events(store, run="another") == all_events(store, selection(jvm="c.log")) == []


def test_a_finding_has_its_last_state_its_effects_and_its_evidence(store, incident):
    load(store, incident, NOW)
    latest = {f.episode: f for f in LatestRecords().take(incident) if hasattr(f, "episode")}
    (row,) = records.findings(store.database, EVERY)
    assert {f.episode: f for f in (row.root, *row.effects)} == latest
    assert (row.code, len(row.effects) > 0) == ("heap-exhausted", True)
    assert records.finding_detail(store.database, row.episode).effects == row.effects
    effect = next(effect for effect in row.effects if effect.events)
    detail = records.finding_detail(store.database, effect.episode)
    assert (detail.cause, [e.sequence for e in detail.events]) == (row.root, sorted(effect.events))
    assert "Pause Full" in detail.events[0].text
    assert records.findings(store.database, selection(until=T0)) == []


def test_a_run_lasts_until_its_jvm_restarts(store):
    stages = Stages(NOW)
    for start in (T0, T0 + 3600):
        stages.send(filebeat(collections([young()] * 100, every=30, start=start))).settle()
    load(store, stages.records, NOW)

    def spans(*period):
        found = records.runs(Windows(store, selection(*period)), Page(10))
        return [(run.since.timestamp() - T0, run.until.timestamp() - T0) for run in found]

    assert spans() == [(3600, 6660), (0, 3600)]
    assert (spans(T0 + 4000), spans(T0, T0 + 600)) == ([(3600, 6660)], [(0, 600)])


def test_undated_runs_that_were_shipped_together_are_listed_in_their_order(store):
    runs = (collections([young(n)] * n, every=30, start=None, heap=f"{n}G") for n in (10, 100))
    load(store, Stages(NOW).send(filebeat([*next(runs), *next(runs)])).settle().records, NOW)
    found = records.runs(Windows(store, selection(NOW - DAY)), Page(10))
    assert [run.heap_max_bytes >> 30 for run in found] == [100, 10]


def test_twins_stay_apart_and_a_profiled_run_may_change_its_labels(store):
    logged = Jvm(run="twin", host="a", cpus=1.0, cpus_source="log")
    profiled = replace(logged, run="uuid", source="profiler", app="unknown")
    load(store, [logged, replace(logged, host="b"), profiled, replace(profiled, app="etl")], NOW)
    rows = store.database.rows("SELECT run, app, host FROM jvms ORDER BY ALL")
    assert [" ".join(row.values()) for row in rows] == ["twin  a", "twin  b", "uuid etl a"]
    assert records.unknown_names(store.database, Labels(app="elt", host="a")) == [
        "No JVM has the app elt. Did you mean etl?"
    ]


def test_a_migration_may_be_interrupted_and_a_newer_history_is_refused(tmp_path, incident):
    later = tmp_path / "002.sql"
    first_half = "ALTER TABLE stored_events ADD COLUMN IF NOT EXISTS colour Nullable(String);\n"
    with Database.embedded(tmp_path / "history") as database:
        load(Store(database), incident, NOW)
        later.write_text(f"{first_half}SELECT throwIf(1);\n")
        with pytest.raises(UserError):
            migrate(database, [*MIGRATIONS, later])
        assert read_state(database, "version") == str(len(MIGRATIONS))
        later.write_text(first_half)
        migrate(database, [*MIGRATIONS, later])
        assert database.column("SELECT countIf(colour IS NULL) FROM events") == [160]
        with pytest.raises(UserError, match=f"version {len(MIGRATIONS) + 1}.*Upgrade"):
            Store(database)


def test_a_folder_is_its_owner_s_and_holds_nothing_else(tmp_path):
    with Database.embedded(tmp_path / "history"):
        assert (tmp_path / "history").stat().st_mode & 0o777 == 0o700
        with pytest.raises(UserError, match="Another gcstream"):
            Database.embedded(tmp_path / "history")
    with pytest.raises(UserError, match="question mark"):
        Database.embedded(tmp_path / "history?")
    with pytest.raises(UserError, match="holds other files"):
        Database.embedded(tmp_path)


@pytest.mark.parametrize(("later", "is_shown"), [(20, True), (3600, False)])
def test_a_bad_host_is_an_app_s_also_if_found_just_after_its_last_window(later, is_shown, store):
    records = Stages(NOW).send(filebeat(collections([young()] * 50))).settle().records
    found = datetime.fromtimestamp(T0 + 60 + later, UTC)
    words = dict.fromkeys(("episode", "summary", "advice"), "")
    host = Finding(code="bad-host", severity="warning", evidence={}, source="log", **words)
    host.scope, host.host, host.start, host.last_seen = "host", "node-1", found, found
    load(store, [*records, host], NOW)
    assert bool(with_hosts_findings([], Windows(store, selection(app="shop")))) == is_shown
