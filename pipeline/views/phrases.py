"""How a JVM, a period, an amount and a finding are put into words."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from textwrap import TextWrapper

from pipeline.model.finding import CausalGroup, Finding, by_cause, finding_rank
from pipeline.model.jvm import Jvm
from pipeline.model.labels import NO_ENV, UNKNOWN, Labels
from pipeline.model.memory import MemoryProfile
from pipeline.model.units import duration, size

_CPUS = {"workers": " (estimated)", "assumed": " (assumed)"}

WIDTH = 100
_INDENT = " " * 12
_WRAPPER = TextWrapper(WIDTH, _INDENT, _INDENT, break_on_hyphens=False)
_EFFECT_WRAPPER = TextWrapper(WIDTH, f"{_INDENT}- ", f"{_INDENT}  ", break_on_hyphens=False)


def called(labels: Labels) -> str:
    parts = None if labels.env == NO_ENV else labels.env, labels.app, labels.role, labels.jvm
    # A JVM has a name without them, but a role that is unknown has no other.
    path = " / ".join(part for part in parts if part and not (labels.jvm and part == UNKNOWN))
    return " on ".join(filter(None, (path, labels.host))) or UNKNOWN


def period(
    first: datetime | None, last: datetime | None, zone: tzinfo = UTC, milliseconds: bool = False
) -> str:
    precision = "milliseconds" if milliseconds else "seconds"
    local = (date.astimezone(zone).replace(tzinfo=None) for date in (first, last) if date)
    dates = list(dict.fromkeys(date.isoformat(" ", precision) for date in local))
    if len(dates) == 2 and dates[0][:10] == dates[1][:10]:
        dates[1] = dates[1][11:]
    return " to ".join(dates) + f" {zone}" if dates else ""


def silence(since: datetime, now: datetime, zone: tzinfo) -> str:
    when, ago = period(since, None, zone), duration((now - since).total_seconds())
    return f"its latest figures are from {when}, {ago} ago. What has happened since is unknown."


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


def headline(group: CausalGroup) -> str:
    root, effects = group
    codes = ", ".join(dict.fromkeys(effect.code for effect in effects))
    told = f"{root.summary} Effects: {codes}." if codes else root.summary
    return f"{root.severity.upper():<9} {root.code}{remarks(root)}  {called(root.labels)}: {told}"


def retainers_verdict(memory: MemoryProfile) -> str:
    if memory.retainers is None:
        return "What retains memory is unknown: this recording has no stacks of old objects."
    if not memory.retainers:
        return "No method retained memory all through this recording."
    if memory.proven:
        return "These objects were allocated all along, and are still in use."
    return (
        "This does not show a leak. These objects reached the old generation, which was not "
        "collected late in the recording, so a bounded cache looks the same. To tell which it is, "
        "watch for longer, or use: gcstream inspect PID --gc-roots"
    )


def retainers_title(memory: MemoryProfile) -> str:
    return "Retained by" if memory.proven else "Promoted by"


def state(finding: Finding) -> str:
    if finding.refuted:
        return "taken back"
    if finding.log_ended:
        return "open until its log ended"
    return "cleared" if finding.cleared else "open"


def remarks(finding: Finding) -> str:
    cause = finding.caused_by and f", caused by {finding.caused_by}"
    return (cause or "") + (f", muted ({finding.mute_reason})" if finding.muted else "")


def explained(findings: Iterable[Finding]) -> Iterator[str]:
    """Each root cause once, by its worst episode, with its effects beneath it."""
    episodes: dict[str, list[CausalGroup]] = {}
    for group in by_cause(findings):
        episodes.setdefault(group.root.code, []).append(group)
    for groups in episodes.values():
        worst, *others = (group.root for group in groups)
        since = f", from {worst.start:%Y-%m-%d %H:%M:%S}" if worst.start else ""
        over = f", {state(worst)}" if worst.cleared else ""
        still = ", still open" if over and not all(other.cleared for other in others) else ""
        more = f", and {_more_times(len(others))}" if others else ""
        told = f"{since}{over}{more}{still}{remarks(worst)}"
        yield f"  {worst.severity.upper():<9} {worst.code}{told}"
        yield from _WRAPPER.wrap(worst.summary)
        yield from _WRAPPER.wrap(worst.advice)
        if effects := each_code_once(effect for group in groups for effect in group.effects):
            yield f"{_INDENT}Effects:"
            yield from (line for text in effects for line in _EFFECT_WRAPPER.wrap(text))


def each_code_once(effects: Iterable[Finding]) -> list[str]:
    episodes: dict[str, list[Finding]] = {}
    for effect in sorted(effects, key=finding_rank):
        episodes.setdefault(effect.code, []).append(effect)
    return [
        f"{worst.code} ({worst.severity}{', muted' if worst.muted else ''}): {worst.summary}"
        + (f" And {_more_times(len(others))}." if others else "")
        for worst, *others in episodes.values()
    ]


def _more_times(n: int) -> str:
    return f"{n} more {'times' if n > 1 else 'time'}"
