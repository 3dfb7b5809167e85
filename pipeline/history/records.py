"""The stored records themselves: events, samples, stacks, runs and findings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import asdict, fields

from pipeline.errors import did_you_mean
from pipeline.history.database import Database, TooMuchError
from pipeline.history.filters import SINCE, UNTIL, has_labels, parameters_of
from pipeline.history.schema import SERIES
from pipeline.history.windows import Page, Windows
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.answers import FindingDetail, FindingRow, RunRow, StackRow
from pipeline.model.event import Event
from pipeline.model.finding import NEAR_SECONDS, Finding, by_cause
from pipeline.model.labels import SCOPE_NAMES, Labelled, Labels
from pipeline.model.sample import Sample

MAX_FINDINGS = 20_000  # that are grouped by cause at a time
MAX_NAMES = 50_000

R = TypeVar("R", bound=Labelled)

FINDING_IS_IN_PERIOD = (
    f"ifNull(start <= {UNTIL}, true) AND (NOT cleared OR ifNull(last_seen >= {SINCE}, true))"
)

_NO_TIME = "1970-01-01T00:00:00.000000Z"


class PageCursor(NamedTuple):
    """A record's place in a list. Unlike an offset, it holds while records are added."""

    microseconds: int = -1
    position: int = 0


class EventFilter(NamedTuple):
    kind: str | None = None
    run: str | None = None
    min_seconds: float | None = None
    full: bool | None = None
    notable: bool | None = None  # those that keep their log lines


_EVENT_CONDITIONS = {
    "kind": "kind = {kind:String}",
    "run": "run = {run:String}",
    "min_seconds": "duration_seconds >= {min_seconds:Float64}",
    "full": "full = {full:Bool}",
    "notable": "isNotNull(text) = {notable:Bool}",
}


def events(
    database: Database, selection: Selection, only: EventFilter, after: PageCursor, limit: int
) -> list[tuple[Event, PageCursor]]:
    given = {name: value for name, value in only._asdict().items() if value is not None}
    conditions = [_EVENT_CONDITIONS[name] for name in given]
    rows = _in_order(database, "events", "end", selection, after, limit, conditions, given)
    return [(record_in(row, Event), cursor) for row, cursor in rows]


def samples(
    database: Database, selection: Selection, after: PageCursor, limit: int
) -> list[tuple[Sample, PageCursor]]:
    rows = _in_order(database, "samples", "time", selection, after, limit, [], {})
    return [(record_in(row, Sample), cursor) for row, cursor in rows]


def _in_order(
    database: Database,
    table: str,
    time: str,
    selection: Selection,
    after: PageCursor,
    limit: int,
    conditions: Sequence[str],
    parameters: dict[str, Any],
) -> list[tuple[dict[str, Any], PageCursor]]:
    """The page's end is found from a few narrow columns, and only then are whole rows read."""
    place = f"(toUnixTimestamp64Micro({time}), position)"
    where = " AND ".join(
        [
            has_labels(selection.labels),
            f"{time} BETWEEN {SINCE} AND {UNTIL}",
            f"{time} >= fromUnixTimestamp64Micro({{microseconds:Int64}})",
            f"{place} > ({{microseconds:Int64}}, {{position:UInt64}})",
            *conditions,
        ]
    )
    chosen = f"FROM stored_{table} FINAL WHERE {where}"
    query = f"""
        SELECT *, {place} AS place {chosen} AND {time} <= (
            SELECT max({time}) FROM (SELECT {time} {chosen} ORDER BY {time} LIMIT {limit:d})
        ) ORDER BY place LIMIT {limit:d}
    """
    rows = database.rows(query, parameters_of(selection) | after._asdict() | parameters)
    return [(row, PageCursor(*row["place"])) for row in rows]


def stacks(
    database: Database, selection: Selection, states: Collection[str], page: Page
) -> list[StackRow]:
    """The most frequent first."""
    query = f"""
        SELECT frames, sum(count) AS total FROM stored_stacks FINAL
        WHERE {has_labels(selection.labels)} AND end > {SINCE} AND start < {UNTIL}
            AND start > {SINCE} - INTERVAL 1 DAY
            {"AND has({states:Array(String)}, thread_state)" if states else ""}
        GROUP BY frames ORDER BY total DESC, frames {page}
    """
    rows = database.rows(query, parameters_of(selection) | {"states": list(states)})
    return [StackRow(row["frames"], row["total"]) for row in rows]


def runs(windows: Windows, page: Page) -> list[RunRow]:
    """Those of the JVMs that have windows in the period, the latest first.

    No record tells when a run ended. But if a JVM was silent as the period began, and its first
    window holds a start, then the run before that start was over. An undated run's events lie
    where it was shipped, however early it started.
    """
    query = f"""
        SELECT * EXCEPT (next_start), ifNull(start, first_seen) AS since,
            least(ifNull(next_start, last_seen), last_seen) AS until
        FROM (
            SELECT *, leadInFrame(start) OVER (
                PARTITION BY {SERIES} ORDER BY start NULLS FIRST
                ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING
            ) AS next_start
            FROM (SELECT * FROM stored_jvms FINAL WHERE {has_labels(windows.selection.labels)}) AS r
            JOIN (
                SELECT {SERIES}, start AS first_seen, end AS last_seen
                FROM ({windows.merged(SERIES, columns=("start", "end"))})
            ) AS seen USING ({SERIES})
        )
        WHERE since < least({UNTIL}, last_seen) AND (
            until > first_seen AND (
                since >= {SINCE} OR first_seen <= {SINCE}
                OR ifNull(next_start >= first_seen + INTERVAL 1 MINUTE, true)
            )
            OR start_estimated AND stored BETWEEN first_seen AND last_seen + INTERVAL 1 MINUTE
        )
        ORDER BY since DESC, {SERIES}, run {page}
    """
    return [record_in(row, RunRow) for row in windows.rows(query)]


def join_of_runs(windows: Windows, columns: str, chosen: str = "true") -> str:
    """For ASOF. A window `w` belongs to the latest run `r` of its JVM that began before its end."""
    same_series = " AND ".join(f"w.{name} = r.{name}" for name in SERIES.split(", "))
    return f"""JOIN (
        SELECT {SERIES}, {columns}, ifNull(start, toDateTime64(0, 6, 'UTC')) AS began
        FROM stored_jvms FINAL WHERE {has_labels(windows.selection.labels)} AND {chosen}
    ) AS r ON {same_series} AND w.end > r.began"""


def findings(
    database: Database, selection: Selection, only_open: bool = False, scopes: Collection[str] = ()
) -> list[FindingRow]:
    """Those of the period, and any that were still open in it. The gravest come first."""
    conditions = ["NOT cleared"] * only_open + ["has({among:Array(String)}, scope)"] * bool(scopes)
    groups = by_cause(_findings(database, selection, conditions, scopes))
    return [FindingRow(**asdict(root), effects=effects) for root, effects in groups]


def findings_with(
    database: Database, selection: Selection, codes: Collection[str]
) -> list[Finding]:
    return _findings(database, selection, ["has({among:Array(String)}, code)"], codes)


def _findings(
    database: Database, selection: Selection, conditions: Sequence[str], among: Collection[str]
) -> list[Finding]:
    query = f"""
        SELECT * FROM stored_findings FINAL
        WHERE {" AND ".join([has_labels(selection.labels), *conditions])}
            AND {FINDING_IS_IN_PERIOD}
        ORDER BY last_seen DESC, episode LIMIT {MAX_FINDINGS + 1}
    """
    rows = database.rows(query, parameters_of(selection) | {"among": list(among)})
    if len(rows) > MAX_FINDINGS:
        raise TooMuchError(f"has more than {MAX_FINDINGS:,} findings")
    return [record_in(row, Finding) for row in rows]


def finding_detail(database: Database, episode: str) -> FindingDetail | None:
    query = "SELECT * FROM stored_findings FINAL WHERE episode = {episode:String}"
    if not (rows := database.rows(query, {"episode": episode})):
        return None
    finding, near = record_in(rows[0], Finding), timedelta(seconds=NEAR_SECONDS)
    since = finding.start and finding.start - near
    until = finding.last_seen and finding.last_seen + near
    # A cause may be in another JVM of the app on that host, or be the host itself.
    around = Selection(Labels(host=finding.host) if finding.host else finding.labels, since, until)
    detail = FindingDetail(finding, None, [], _evidence(database, finding, around))
    for row in findings(database, around):
        if row.episode == episode:
            detail.effects = row.effects
        elif any(effect.episode == episode for effect in row.effects):
            detail.cause = row.root
    return detail


def _evidence(database: Database, finding: Finding, around: Selection) -> list[Event]:
    if not (finding.run and finding.events):
        return []
    own = replace(around, labels=finding.labels, since=None)
    conditions = ["run = {run:String}", "has({sequences:Array(Int64)}, sequence)"]
    parameters = {"run": finding.run, "sequences": finding.events}
    rows = _in_order(
        database, "events", "end", own, PageCursor(), len(finding.events), conditions, parameters
    )
    return [record_in(row, Event) for row, _ in rows]


def unknown_names(database: Database, labels: Labels) -> list[str]:
    """A sentence for each filter that matches no JVM, since an empty answer looks like health."""
    if not (asked := labels.given()):
        return []
    columns = (
        f"max({has_labels(Labels(**{label: name}))}) AS has_{label}, "
        f"groupUniqArray({MAX_NAMES})({label}) AS each_{label}"
        for label, name in asked.items()
    )
    (row,) = database.rows(f"SELECT {', '.join(columns)} FROM stored_jvms", asked)
    return [
        f"No JVM has the {label} {name}.{did_you_mean(name, filter(None, row[f'each_{label}']))}"
        for label, name in asked.items()
        if not row[f"has_{label}"]
    ]


def record_in(row: dict[str, Any], kind: type[R]) -> R:
    """ClickHouse has no null for a label, a list, a map or a tuple. It has an empty one."""
    for name in _nullable(kind):
        if name in row and _is_empty(row[name]) and (name in SCOPE_NAMES["jvm"] or row[name] != ""):
            row[name] = None
    return msgspec.convert(row, kind)


@cache
def _nullable(kind: type[Labelled]) -> Iterable[str]:
    return [field.name for field in fields(kind) if field.default is None]


def _is_empty(value: object) -> bool:
    if isinstance(value, dict):
        return all(member is None or member == [] for member in value.values())
    return value in ("", [], _NO_TIME)
