"""A history that any version stored opens whole, and loading goes on from its offsets."""

import tarfile

import pytest

from pipeline.history import records
from pipeline.history.database import Database
from pipeline.history.progress import Progress
from pipeline.history.schema import DAY, KINDS, MIGRATIONS
from pipeline.history.store import Store
from pipeline.history.windows import Page, Windows, statistics
from pipeline.kafka.reading import LatestRecords
from pipeline.kafka.sinks.kinds import SINKS
from tests.stored import snapshot
from tests.stored.history import FOLDER, OFFSETS, sink_records
from tests.support.history import selection


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_it_opens_whole(version, tmp_path):
    with tarfile.open(FOLDER / f"history-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    latest = list(LatestRecords().take(sink_records()))
    sent = {kind: [r for r in latest if type(r) is SINKS[kind].record] for kind in KINDS}
    with Database.embedded(tmp_path / "history") as database:
        store = Store(database)
        store.close_hours(snapshot.NOW + 2 * DAY)  # as the loader does first
        assert database.column("SELECT count() > 0 FROM stored_days") == [1]
        for kind in set(KINDS) - {"windows"}:
            assert database.column(f"SELECT count() FROM {kind}") == [len(sent[kind])]
        rows = statistics(Windows(store, selection()), "jvm", None, Page(100))
        windows = [window for window in sent["windows"] if window.scope == "jvm"]
        assert sum(r.pause_count or 0 for r in rows) == sum(w.pause_count or 0 for w in windows) > 0
        assert [row.root for row in records.findings(database, selection())] == sent["findings"]
        assert Progress.read(database, "gc").topics["events"].offsets == OFFSETS
