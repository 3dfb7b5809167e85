"""What the pages ask about many JVMs at once. Each query reads only a few narrow columns."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import Any

from pipeline.analysis.statistics.load import HORIZON_SECONDS, Load
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.history.database import Database, TooMuchError
from pipeline.history.filters import has_labels, labels_in, parameters_of, time_in
from pipeline.history.records import FINDING_IS_IN_PERIOD, record_in
from pipeline.history.schema import SERIES
from pipeline.history.windows import Windows, load_in
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.finding import Finding
from pipeline.model.labels import SCOPE_NAMES, Labels, Scope

MAX_MEMBERS = 100_000
LISTED_APPS = 2000
MOST_HOST_FINDINGS = 500

Span = tuple[float, float]

_LOAD = ("observed_seconds", "load_sums")
_GRAVITY = "indexOf(['critical', 'warning', 'info'], severity)"
_ON_HOSTS = "SELECT * FROM ({}) WHERE host IN {hosts:Array(String)}"
_NAMES = ", ".join(SCOPE_NAMES["jvm"])


def loads(windows: Windows, scope: Scope) -> dict[SeriesKey, Load]:
    keys = ", ".join((*SCOPE_NAMES[scope], "source"))
    query = windows.merged(keys, windows.narrowest_scope(SCOPE_NAMES[scope]), columns=_LOAD)
    return {_key(row, scope): load_in(row) for row in member_rows(windows, query)}


def member_rows(windows: Windows, query: str) -> list[dict[str, Any]]:
    """Of a query that has a row for each JVM, app or host."""
    if len(rows := windows.rows(f"{query} LIMIT {MAX_MEMBERS + 1}")) > MAX_MEMBERS:
        raise TooMuchError(f"has more than {MAX_MEMBERS:,} JVMs")
    return rows


def load_steps(windows: Windows, scope: Scope, step: int) -> dict[SeriesKey, dict[Span, Load]]:
    """Where minutes have expired, a span is as long as its hour's data."""
    found: dict[SeriesKey, dict[Span, Load]] = defaultdict(dict)
    for row in windows.by_step(SCOPE_NAMES[scope], step, (*_LOAD, "end")):
        start, end = row["step"] * step, time_in(row, "end")
        found[_key(row, scope)][start, max(end, start + step)] = load_in(row)
    return found


def last_heard(windows: Windows) -> datetime | None:
    """The end of the latest window that began before the period's end."""
    ever = windows._replace(selection=replace(windows.selection, since=None))
    rows = ever.rows(ever.merged("source", ever.narrowest_scope(()), columns=("end",)))
    return max((datetime.fromisoformat(row["end"]) for row in rows), default=None)


def jvm_count(windows: Windows) -> int:
    query = f"SELECT count() AS n FROM ({windows.merged(SERIES, columns=('end',))})"
    return int(windows.rows(query)[0]["n"])


def known_names(
    database: Database, scope: Scope, labels: Labels, limit: int, text: str = ""
) -> list[Labels]:
    """Of all time. With `text`, only those whose JVM's own name holds it."""
    names = ", ".join(SCOPE_NAMES[scope])
    query = f"""
        SELECT {names} FROM stored_jvms
        WHERE {has_labels(labels)} AND positionCaseInsensitiveUTF8(jvm, {{text:String}})
        GROUP BY {names} ORDER BY max(start) DESC LIMIT {limit:d}
    """
    parameters = parameters_of(Selection(labels)) | {"text": text}
    return list(map(labels_in, database.rows(query, parameters)))


def app_names(database: Database) -> list[str]:
    """Those that started last, by name."""
    found = known_names(database, "app", Labels(), LISTED_APPS)
    return sorted({each.app for each in found if each.app})


def gravest_findings(
    database: Database, selection: Selection, limit: int, owner: str = "", text: str = ""
) -> list[Finding]:
    """The open ones first. One JVM's include those of its host, and of its app and role."""
    labels = selection.labels
    whose = has_labels(labels)
    if labels.jvm:
        given = {name: f"{{{name}:String}}, " for name in labels.given()}
        wider = (f"{name} IN ({given.get(name, '')}'')" for name in SCOPE_NAMES["jvm"])
        in_env = f"(scope = 'host' OR {has_labels(Labels(labels.env))})"
        whose = f"({whose}) OR (scope != 'jvm' AND {in_env} AND {' AND '.join(wider)})"
    searched = f"concat_ws(' ', {_NAMES}, code, ifNull(caused_by, ''), ifNull(owner, ''), summary)"
    query = f"""
        SELECT * FROM stored_findings FINAL
        WHERE ({whose}) AND {"owner = {owner:String}" if owner else "true"}
            AND positionCaseInsensitiveUTF8({searched}, {{text:String}})
            AND {FINDING_IS_IN_PERIOD}
        ORDER BY cleared, {_GRAVITY}, last_seen DESC, episode LIMIT {limit:d}
    """
    rows = database.rows(query, parameters_of(selection) | {"owner": owner, "text": text})
    return [record_in(row, Finding) for row in rows]


def with_hosts_findings(findings: list[Finding], windows: Windows) -> list[Finding]:
    """Also those of the hosts that these JVMs then ran on. No filter by app or owner finds them."""
    query = f"""
        SELECT * FROM stored_findings FINAL WHERE scope = 'host' AND {FINDING_IS_IN_PERIOD}
        ORDER BY cleared, last_seen DESC LIMIT {MOST_HOST_FINDINGS}
    """
    known = {finding.episode for finding in findings}
    rows = [row for row in windows.rows(query) if row["episode"] not in known]
    if not rows:
        return findings
    query = windows.merged("host", of=_ON_HOSTS, columns=("start", "end"))
    ran = {row["host"]: row for row in windows.rows(query, hosts=[row["host"] for row in rows])}
    return findings + [
        record_in(row, Finding)
        for row in rows
        if (span := ran.get(row["host"]))
        and time_in(span, "start") <= time_in(row, "last_seen")
        # It is dated when it was found, but rests on the minutes before.
        and time_in(row, "start") <= time_in(span, "end") + HORIZON_SECONDS
    ]


def nearest_finding(
    database: Database, labels: Labels, code: str, at: float, within_seconds: float
) -> str | None:
    """Its episode. An alert knows its names, its cause and its time, but no episode."""
    query = f"""
        SELECT episode, greatest(
            toUnixTimestamp(start) - {{at:Float64}},
            if(cleared, {{at:Float64}} - toUnixTimestamp(last_seen), 0), 0
        ) AS apart
        FROM stored_findings FINAL
        WHERE {has_labels(labels)} AND code = {{code:String}} AND apart <= {{within:Float64}}
        ORDER BY apart, {_GRAVITY}, start DESC LIMIT 1
    """
    asked = {"code": code, "at": at, "within": within_seconds}
    rows = database.rows(query, parameters_of(Selection(labels)) | asked)
    return str(rows[0]["episode"]) if rows else None


def _key(row: dict[str, Any], scope: Scope) -> SeriesKey:
    return SeriesKey(scope, row["source"], labels_in(row))
