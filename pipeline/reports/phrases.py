"""How the terminal and the page both put a JVM, a period and an amount into words."""

from datetime import UTC, datetime

from pipeline.records.jvm import Jvm
from pipeline.records.names import UNKNOWN, Names
from pipeline.records.units import size

_CPUS = {"workers": " (estimated)", "assumed": " (assumed)"}


def called(names: Names) -> str:
    parts = names.env, names.app, names.role, names.jvm
    # A JVM has a name without them, but a role that is unknown has no other.
    path = " / ".join(part for part in parts if part and not (names.jvm and part == UNKNOWN))
    return " on ".join(filter(None, (path, names.host))) or UNKNOWN


def period(first: datetime | None, last: datetime | None) -> str:
    dates = [f"{date.astimezone(UTC):%Y-%m-%d %H:%M:%S}" for date in (first, last) if date]
    if len(set(dates)) == 2 and dates[0][:10] == dates[1][:10]:
        dates[1] = dates[1][11:]
    return " to ".join(dict.fromkeys(dates)) + " UTC" if dates else ""


def facts(jvm: Jvm) -> list[str]:
    known = (
        jvm.collector or "collector unknown",
        jvm.version and f"JDK {jvm.version}",
        jvm.heap_max_bytes and f"{size(jvm.heap_max_bytes)} heap",
        f"{jvm.cpus:g} CPU{'' if jvm.cpus == 1 else 's'}{_CPUS.get(jvm.cpus_source, '')}",
    )
    return [str(fact) for fact in known if fact]


def flow(n_bytes: int | None, seconds: float | None) -> str:
    return size(n_bytes) + (f", at {size(n_bytes / seconds)}/s" if n_bytes and seconds else "")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
