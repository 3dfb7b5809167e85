"""Saves a history of this version, for later ones to open: python -m tests.stored.history"""

import tarfile
import tempfile
from pathlib import Path

from pipeline.history.database import Database
from pipeline.history.progress import Progress
from pipeline.history.schema import DAY, MIGRATIONS
from pipeline.history.store import Store
from pipeline.kafka.sinks import avro
from pipeline.kafka.sinks.kinds import SINKS
from tests.stored import snapshot
from tests.support.history import load

FOLDER = Path(__file__).parent
OFFSETS = {0: 47, 1: 3}


def sink_records():
    sinks = snapshot.load(FOLDER / "format-3.msgpack.xz").sinks
    return [avro.decode(value, SINKS[kind].record) for kind, value, _ in sinks]


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def save():
    with tempfile.TemporaryDirectory() as folder:
        with Database.embedded(Path(folder)) as database:
            load(store := Store(database), sink_records(), snapshot.NOW)
            store.close_hours(snapshot.NOW + DAY)
            progress = Progress.read(database, "gc")
            progress.topics["events"].offsets = OFFSETS
            progress.save(database)
        with tarfile.open(FOLDER / f"history-{len(MIGRATIONS)}.tar.xz", "w:xz") as archive:
            archive.add(folder, "history", filter=_anonymous)


if __name__ == "__main__":
    save()
