"""A made-up month of a fleet, as the history would hold it.

The last 26 hours are minute windows, summed as the loader sums them. Earlier days repeat a day's
hourly sums, which is all that a query reads of them. The last hours have their events too.
"""

import time
from pathlib import Path

from pipeline.history.database import Database
from pipeline.history.schema import DAY, HOUR
from pipeline.history.store import CLOSING_SECONDS, Store
from pipeline.model.labels import SCOPE_NAMES

JVMS_PER_APP, JVMS_PER_HOST = 20, 5
PAUSES = 12  # of a JVM in a minute
DAYS, MINUTE_HOURS, EVENT_HOURS = 30, 26, 2
HOURS = 24 * (DAYS - 1) + MINUTE_HOURS

# An hour of windows. Making them in Python would take a hundred times as long.
WINDOWS = """
INSERT INTO stored_windows (
    schema_version, scope, source, env, app, role, host, jvm, start, end, part, position, stored,
    observed_seconds, pause_count, full_count, pause_total_seconds, pause_min_seconds,
    pause_max_seconds, pause_p50_seconds, pause_p90_seconds, pause_p99_seconds, pause_p999_seconds,
    allocated_bytes, promoted_bytes, heap_after_max_bytes, concurrent_cpu_seconds, stall_count,
    stall_seconds, gc_seq_load, gc_conc_load, gc_tot_load, load_sums, sketch, live_max_bytes,
    live_count
)
WITH
    number % {rows} AS n,
    toDateTime({hour} + 60 * intDiv(number, {rows})) AS minute,
    arrayMap(
        k -> round(0.004 * exp(2 * cityHash64(number, k, {hour}) / 2e19 + n % 7 / 4), 6),
        range({members} * {pauses})
    ) AS pauses,
    arraySum(pauses) AS paused,
    cityHash64(n, minute) % 200 = 0 AS has_live_set,
    arrayMap(pause -> toInt32(ceil(log(pause) / log(1.01))), pauses) AS buckets,
    arrayReduce('sumMap', [buckets], [arrayMap(b -> toUInt64(1), buckets)]) AS counted
SELECT
    1, '{scope}', 'log', {env}, {app}, {role}, {host}, {jvm}, minute, minute + 60,
    intDiv(toUInt32(minute), 7), toUInt32(minute), minute + 60,
    60 * {members}, length(pauses), 0, paused, arrayMin(pauses), arrayMax(pauses),
    pauses[1], pauses[2], arrayMax(pauses), arrayMax(pauses),
    (2400 + rand(1) % 600) * {members} * 1048576, rand(2) % 20 * 1048576,
    (70 + rand(3) % 30) * 1048576, 0, 0, 0,
    round(paused / 0.6 / {members}, 9), 0, round(paused / 0.6 / {members}, 9),
    (4 * paused, 240 * {members}, 0, 240 * {members}), (1.01, counted.1, counted.2),
    if(has_live_set, 60 * 1048576, NULL), if(has_live_set, {members}, NULL)
FROM numbers(60 * {rows})
"""
RUNS = """
INSERT INTO stored_jvms (
    run, source, env, app, role, host, jvm, start, collector, version, heap_max_bytes, cpus,
    cpus_source, app_version, position, stored
)
WITH number % {rows} AS n, intDiv(number, {rows}) AS day
SELECT
    hex(cityHash64(number)), 'log', {env}, {app}, {role}, {host}, {jvm}, {first} + day * 86400,
    'G1', '17.0.9', 4294967296, 4, 'log', toString(intDiv(day, 5)), number, now()
FROM numbers({rows} * {days})
"""
# The hourly sums of one day again, for an earlier one.
EARLIER_DAY = """
INSERT INTO stored_hours
SELECT * REPLACE (
    hour - {shift} AS hour, start - {shift} AS start, end - {shift} AS end,
    stored - {shift} AS stored
)
FROM (SELECT * FROM stored_hours WHERE hour >= {first} AND hour < {first} + 86400)
"""
EVENTS = """
INSERT INTO stored_events (
    schema_version, env, app, role, host, jvm, kind, name, cause, run, sequence, gc_id, collector,
    start, end, duration_seconds, heap, young, old, allocated_bytes, promoted_bytes,
    position, stored
)
WITH
    number % {rows} AS n,
    intDiv(number, {rows}) + intDiv({hour}, 5) AS k,
    round(0.004 * exp(2 * cityHash64(number, {hour}) / 2e19 + n % 7 / 4), 6) AS seconds,
    toInt64(70 + rand(1) % 30) * 1048576 AS left
SELECT
    1, {env}, {app}, {role}, {host}, {jvm}, 'pause', 'Young', 'G1 Evacuation Pause',
    hex(cityHash64(toUInt64(n + {rows} * {day}))), k, k, 'G1',
    toDateTime64(5 * k + 1, 6), toDateTime64(5 * k + 1 + seconds, 6), seconds,
    (left + 2e8, left, 4e9), (2e8, 1e7, 1e9), (left - 1e7, left - 1e7, 3e9), 2e8, 1e6,
    k * {rows} + n, {hour} + 3600
FROM numbers(720 * {rows})
"""
# One for each JVM in the month. One in a hundred is still open.
FINDINGS = """
INSERT INTO stored_findings (
    schema_version, env, app, role, host, jvm, episode, code, severity, summary, evidence, advice,
    scope, source, start, last_seen, cleared, position, stored
)
WITH
    number AS n,
    n % 100 = 7 AS is_open,
    {last} - if(is_open, 0, rand() % ({last} - {first})) AS seen
SELECT
    1, {env}, {app}, {role}, {host}, {jvm}, concat('episode-', n),
    ['long-pause', 'high-gc-load', 'memory-leak'][n % 3 + 1], if(n % 11 = 0, 'critical', 'warning'),
    'GC took 12% of the CPU over 5 min.', map('gc_tot_load', 12.0), 'Give the heap more room.',
    'jvm', 'log', seen - 900, seen, NOT is_open, n, seen
FROM numbers({rows})
"""


def names(scope: str, members: int) -> dict[str, str]:
    first = f"n * {members}"
    made = {
        "env": "'prod'",
        "app": f"concat('app-', intDiv({first}, {JVMS_PER_APP}))",
        "role": "'api'",
        "host": f"concat('node-', intDiv({first}, {JVMS_PER_HOST}))",
        "jvm": "concat('jvm-', n)",
    }
    return {name: value if name in SCOPE_NAMES[scope] else "''" for name, value in made.items()}


def write_month(folder: Path, jvms: int) -> None:
    scopes = {"jvm": 1, "host": JVMS_PER_HOST, "app": JVMS_PER_APP, "app_role": JVMS_PER_APP}
    last = int(time.time()) // HOUR * HOUR
    first, minutes_from = last - HOURS * HOUR, last - MINUTE_HOURS * HOUR
    each = {"rows": jvms, **names("jvm", 1)}
    with Database.embedded(folder) as database:
        store = Store(database)
        database.execute(RUNS.format(days=DAYS, first=first, **each))
        database.execute(FINDINGS.format(first=first, last=last, **each))
        for hour in range(minutes_from, last, HOUR):
            store.close_hours(hour + CLOSING_SECONDS)
            for scope, members in (scopes | {"role": jvms}).items():
                sizes = {"rows": jvms // members, "members": members, "pauses": PAUSES}
                database.execute(
                    WINDOWS.format(scope=scope, hour=hour, **sizes, **names(scope, members))
                )
        store.close_hours(last + CLOSING_SECONDS)
        for day in range(1, DAYS):
            database.execute(EARLIER_DAY.format(first=minutes_from, shift=day * DAY))
        store.summed_until = 0  # those hours came past the store, so their days have no sums yet
        store.close_hours(last + CLOSING_SECONDS)
        for hour in range(last - EVENT_HOURS * HOUR, last, HOUR):
            database.execute(EVENTS.format(hour=hour, day=DAYS - 1, **each))
