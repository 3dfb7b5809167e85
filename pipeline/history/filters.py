"""A selection as SQL. Users' names and times reach ClickHouse only as bound parameters."""

from datetime import datetime
from typing import Any

from pipeline.history.schema import HOUR
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.labels import NO_ENV, SCOPE_NAMES, Labels

LATEST_TIME = 2**32 - 2 * HOUR  # ClickHouse's DateTime ends in 2106

SINCE, UNTIL = "{since:DateTime64(6, 'UTC')}", "{until:DateTime64(6, 'UTC')}"


def has_labels(labels: Labels) -> str:
    conditions = {name: f"{name} = {{{name}:String}}" for name in labels.given()}
    if labels.env == NO_ENV:  # a host's row has no env either, but a host is in every env
        conditions["env"] = "env IN ('', {env:String}) AND (app != '' OR role != '')"
    if labels.jvm is not None:  # the JVM tomcat1/gc.log also goes by gc.log
        conditions["jvm"] = "(jvm = {jvm:String} OR endsWith(jvm, concat('/', {jvm:String})))"
    return " AND ".join(conditions.values()) or "true"


def labels_in(row: dict[str, Any]) -> Labels:
    return Labels(**{name: row.get(name) or None for name in SCOPE_NAMES["jvm"]})


def time_in(row: dict[str, Any], column: str) -> float:
    return datetime.fromisoformat(row[column]).timestamp()


def period_of(selection: Selection) -> tuple[float, float]:
    since = selection.since.timestamp() if selection.since else 0
    until = selection.until.timestamp() if selection.until else LATEST_TIME
    return min(max(since, 0), LATEST_TIME), min(max(until, 0), LATEST_TIME)


def parameters_of(selection: Selection) -> dict[str, Any]:
    since, until = period_of(selection)
    # Ten digits, or ClickHouse would take a small number for a year.
    return selection.labels.given() | {"since": f"{since:017.6f}", "until": f"{until:017.6f}"}
