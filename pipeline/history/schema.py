"""The history's tables and views, their version, and the few values that are kept beside them."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.analysis.statistics.totals import FIGURES, GAMMA
from pipeline.errors import UserError
from pipeline.history.database import Database
from pipeline.kafka.sinks.kinds import SinkKind
from pipeline.model.window import LoadSums

# The file of each version takes the tables there from the version before.
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

KINDS: tuple[SinkKind, ...] = ("events", "windows", "jvms", "findings", "samples", "stacks")

MINUTE, HOUR, DAY = 60, 3600, 86_400
# Windows of these hours still change, so they are not yet summed. `open_hour` is the first.
OPEN_SECONDS = 2 * HOUR

SERIES = "app, env, role, host, jvm, source"


def _merged(figure: str) -> str:
    if "_max" in figure or figure == "heap_limit_bytes":
        return f"max({figure})"
    if "_min" in figure:
        return f"min({figure})"
    # A fleet allocates more bytes in a year than an integer holds.
    return f"sum(toFloat64({figure}))" if figure.endswith("_bytes") else f"sum({figure})"


# How windows add up in SQL, column by column. A test holds it to `Totals.merge`.
MERGED = {
    "start": "min(start)",
    "end": "max(end)",
    "observed_seconds": "sum(observed_seconds)",
    **{figure: _merged(figure) for figure in FIGURES},
    "pool_used_max_bytes": "maxMap(pool_used_max_bytes)",
    "load_sums": f"({', '.join(f'sum(load_sums.{name})' for name in LoadSums.__struct_fields__)})",
    "sketch": f"tupleConcat(tuple({GAMMA}), sumMap(sketch.buckets, sketch.counts))",
}

# Sizing needs the most that a collection left up to the last live set. That depends on the rows'
# order, so `TRIED` is worked out from `HEAP` of each.
HEAP = "(start, heap_after_max_bytes, tried_max_bytes) AS heap"
TRIED = """arrayReduce('max', arrayMap(
    each -> if(each.1 < maxIf(heap.1, isNotNull(heap.3)), each.2, each.3), groupArray(heap)))"""

_STATE = """
CREATE TABLE IF NOT EXISTS state (name String, value String)
ENGINE = ReplacingMergeTree ORDER BY name
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1
"""


def migrate(database: Database, migrations: Sequence[Path] = MIGRATIONS) -> None:
    """Bring the tables up to this version. It may be interrupted, and run again."""
    database.execute(_STATE)
    version = int(read_state(database, "version") or 0)
    if version > len(migrations):
        raise UserError(
            f"This history has version {version}, and this gcstream reads up to {len(migrations)}. "
            "Upgrade gcstream."
        )
    for number, migration in enumerate(migrations[version:], version + 1):
        for statement in filter(str.strip, migration.read_text().split(";\n")):
            database.execute(statement)
        for view in _views() if number == len(migrations) else ():
            database.execute(view)
        write_state(database, "version", str(number))


def _views() -> list[str]:
    """What users query. A view's columns are fixed when it is made."""
    of_records = [
        f"CREATE OR REPLACE VIEW {kind} AS "
        f"SELECT * EXCEPT (position, stored) FROM stored_{kind} FINAL"
        for kind in KINDS
    ]
    first = (
        "(SELECT toDateTime(toUInt32OrZero(any(value))) FROM state FINAL WHERE name = 'open_hour')"
    )
    is_open = f"hour >= {first} AND hour < {first} + {OPEN_SECONDS}"
    columns = ", ".join(MERGED)
    hourly = f"""
        CREATE OR REPLACE VIEW hourly_windows AS
        SELECT scope, {SERIES}, hour, {columns} FROM stored_hours FINAL WHERE NOT ({is_open})
        UNION ALL
        SELECT scope, {SERIES}, toStartOfHour(start) AS hour, {columns}
        FROM stored_windows FINAL WHERE {is_open}
    """
    return [*of_records, hourly]


def read_state(database: Database, name: str) -> str | None:
    query = "SELECT value FROM state FINAL WHERE name = {name:String}"
    return next(iter(database.column(query, {"name": name})), None)


def write_state(database: Database, name: str, value: str) -> None:
    statement = "INSERT INTO state SELECT {name:String}, {value:String}"
    database.execute(statement, {"name": name, "value": value})
