"""The record of `gc-findings`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import field

from pipeline.model.labels import Labelled, Scope, Source

Severity = Literal["info", "warning", "critical"]
RANK: dict[Severity, int] = {"info": 0, "warning": 1, "critical": 2}
NEAR_SECONDS = 300  # a cause is often proven only some time after its effects


class Finding(Labelled, kw_only=True):
    """An episode of a problem, which opens and clears. The last record of an episode wins."""

    episode: str
    code: str
    severity: Severity
    summary: str
    evidence: dict[str, float | None]
    advice: str
    scope: Scope = "jvm"
    source: Source
    run: str | None = None
    start: datetime | None = None
    last_seen: datetime | None = None
    cleared: bool = False
    caused_by: str | None = None  # the code of its root cause; None if it is one
    # The `sequence` of those of its run that show it.
    events: list[int] = field(default_factory=list)
    owner: str | None = None
    muted: bool = False
    mute_reason: str | None = None
    log_ended: bool = False  # it cleared only because its JVM stopped logging
    refuted: bool = False  # it cleared because it was mistaken, as when growth levels off


class CausalGroup(NamedTuple):
    """A root cause and its effects. If the cause itself is not at hand, an effect stands for it."""

    root: Finding
    effects: list[Finding]


def by_cause(findings: Iterable[Finding]) -> list[CausalGroup]:
    """The gravest first, then the open. A host's or an app's may explain its JVMs', so it leads."""
    ranked = sorted(findings, key=finding_rank)
    groups: list[CausalGroup] = []
    roots: dict[tuple[str, Hashable], list[CausalGroup]] = defaultdict(list)
    hosts = {f.host: CausalGroup(f, []) for f in ranked[::-1] if f.code == "bad-host"}
    for finding in (finding for finding in ranked if not finding.caused_by):
        host = hosts.get(finding.host)
        # A JVM's own rules know nothing of its neighbours, so its record can't say this.
        if host and finding.code == "high-gc-load" and _apart(host.root, finding) < NEAR_SECONDS:
            host.effects.append(finding)
            continue
        groups.append(host if host and host.root is finding else CausalGroup(finding, []))
        for whose in _owners(finding):
            roots[finding.code, whose].append(groups[-1])
    for finding in (finding for finding in ranked if finding.caused_by):
        causes = (roots.get((finding.caused_by or "", whose)) for whose in _owners(finding))
        if candidates := next(filter(None, causes), None):
            min(candidates, key=lambda group: _apart(group.root, finding)).effects.append(finding)
        else:
            groups.append(CausalGroup(finding, []))
    return sorted(groups, key=lambda group: finding_rank(group.root))


def causes_first(findings: Sequence[Finding]) -> list[Finding]:
    """The gravest first, and equals in the order given."""
    place = {id(finding): n for n, finding in enumerate(findings)}
    groups = sorted(by_cause(findings), key=lambda g: (finding_rank(g.root)[:2], place[id(g.root)]))
    return [finding for root, effects in groups for finding in (root, *effects)]


def finding_rank(finding: Finding) -> tuple[bool, int, bool, bool, bool, str]:
    gravity = finding.muted or finding.refuted, -RANK[finding.severity], finding.cleared
    return *gravity, finding.scope == "jvm", finding.code != "out-of-memory", finding.code


def _owners(finding: Finding) -> tuple[Hashable, ...]:
    """Where its cause is looked for: in its run, its JVM, then the others of its app there."""
    labels = finding.labels
    return (labels, finding.run), labels, (labels.within("app_role"), labels.host, finding.scope)


def _apart(cause: Finding, effect: Finding) -> float:
    if not (cause.start and cause.last_seen and effect.start and effect.last_seen):
        return 0.0
    return max(cause.start - effect.last_seen, effect.start - cause.last_seen).total_seconds()
