"""Turns incidents into alerts. Those of one app with a common cause share one.

To Prometheus, an alert with other labels is another alert, which pages again. So an alert keeps its
name and labels once it fires, and takes in what its cause brings later, unless that is graver.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pipeline.analysis.alerts.incidents import ALERT_RULES, DEATHS, NAME_OF, PRIORITY, Incident
from pipeline.analysis.diagnosis.causes import muting
from pipeline.analysis.diagnosis.rule import Evidence
from pipeline.analysis.policy import Policy
from pipeline.model.finding import Severity
from pipeline.model.labels import UNKNOWN, Labels, Scope

LINGER_SECONDS = 300  # after its last incident, so that a restart or a rebalance does not clear it

# The root causes that a host can bring about. A leak is the app's, wherever it runs.
_OF_HOSTS = (
    *("high-gc-load", "long-pause", "long-stop", "slow-safepoint", "allocation-stall"),
    *("cpu-starvation", "swapping", "hung-in-gc", "restart-loop"),
)


class AlertGroup(NamedTuple):
    """An app, a bad host or a JVM with no app, and whom its alerts go to."""

    scope: Scope
    labels: Labels
    owner: str | None = None
    namespace: str | None = None


class Alert(Struct, array_like=True, tag="a"):
    group: AlertGroup
    scope: Scope
    labels: Labels
    symptom: str  # the code that names it
    severity: Severity
    cause: str
    evidence: dict[str, Evidence]
    jvms: int
    since: float  # when it got its name and labels
    seen_at: float  # when an incident was last this severe
    method: str | None = None  # that leaks

    @property
    def name(self) -> str:
        return NAME_OF[self.symptom]

    @property
    def id(self) -> str:
        identity = self.group, self.scope, self.labels, self.name, self.severity
        return blake2b(msgspec.json.encode(identity), digest_size=6).hexdigest()

    def is_firing(self, now: float) -> bool:
        return now - self.since >= ALERT_RULES[self.name].wait_seconds(self.severity)

    def takes(self, incident: Incident, now: float) -> bool:
        """A death must not pass unseen behind an alert that is about another cause or JVM."""
        if incident.only_prolongs and not self.is_firing(now):
            return False
        is_peer = self.scope == "jvm" and incident.labels != self.labels
        if incident.name == self.name:
            return True
        if incident.cause in DEATHS and self.cause != incident.cause:
            return False
        if incident.symptom in DEATHS and is_peer and incident.symptom not in self.evidence:
            return False
        is_one_pause = incident.evidence.get("long-pause", {}).get("count") == 1
        if self.symptom == "hung-in-gc" and is_one_pause and not is_peer:
            return True  # that pause has ended at last
        return self.cause in incident.evidence or self.symptom in incident.evidence


def next_alerts(
    alerts: Iterable[Alert],
    incidents: Sequence[Incident],
    bad_hosts: Collection[str | None],
    policy: Policy,
    now: float,
    since: Callable[[float], float],
) -> Iterator[Alert]:
    """`since` gives the time that has passed since a moment, less any that the pipeline lags."""
    known: dict[AlertGroup, list[Alert]] = defaultdict(list)
    for alert in sorted(alerts, key=lambda alert: (alert.severity != "critical", alert.since)):
        known[alert.group].append(alert)
    grouped = _grouped(incidents, bad_hosts, known, policy, now)
    for group in known.keys() | grouped.keys():
        members: dict[int | str, list[Incident]] = defaultdict(list)
        for incident in _one_for_each_jvm(grouped.get(group, ()), known[group], now):
            taking = (n for n, alert in enumerate(known[group]) if alert.takes(incident, now))
            if (key := next(taking, None)) is not None or not incident.only_prolongs:
                members[incident.name if key is None else key].append(incident)
        decided: list[Alert] = []
        for n, alert in enumerate(known[group]):
            lingers = alert.is_firing(alert.seen_at) and since(alert.seen_at) < LINGER_SECONDS
            decided += _followers(alert, members.pop(n, []), lingers, policy, now)
        decided += (_new(group, new, policy, now) for new in members.values())
        yield from (alert for alert in decided if not _is_overtaken(alert, decided, now))


def _followers(
    alert: Alert, members: list[Incident], lingers: bool, policy: Policy, now: float
) -> Iterator[Alert]:
    """What becomes of an alert: itself, another of another severity, both for a time, or none."""
    muted = policy.of(alert.labels).muted_codes(now)
    is_muted = muting(alert.symptom, alert.cause, alert.severity, muted) is not None
    fresh = _new(alert.group, members, policy, now, alert.labels) if members else None
    if fresh and fresh.severity == alert.severity and not is_muted:
        yield _continued(alert, fresh, policy, now)
        return
    if lingers := lingers and not is_muted:
        yield alert
    if fresh and (fresh.severity == "critical" or not lingers):
        yield fresh


def _is_overtaken(alert: Alert, others: list[Alert], now: float) -> bool:
    """A warning lasts until the critical alert that replaces it fires."""
    return alert.seen_at < now and any(
        other.severity == "critical" != alert.severity
        and other.is_firing(now)
        and alert.cause in other.evidence
        for other in others
    )


def _one_for_each_jvm(
    incidents: Iterable[Incident], alerts: list[Alert], now: float
) -> Iterable[Incident]:
    """Its gravest. Among equals a death, then one that has an alert already."""

    def rank(incident: Incident) -> tuple[int, bool, bool, int]:
        is_known = any(alert.takes(incident, now) for alert in alerts)
        severity, priority = incident.rank
        return severity, incident.symptom in DEATHS, is_known, priority

    return {incident.labels: incident for incident in sorted(incidents, key=rank)}.values()


def _grouped(
    incidents: Sequence[Incident],
    bad_hosts: Collection[str | None],
    known: dict[AlertGroup, list[Alert]],
    policy: Policy,
    now: float,
) -> dict[AlertGroup, list[Incident]]:
    """A host is to blame for trouble that several apps have there, and nowhere else."""
    hosts_of: dict[tuple[str, Labels], set[str | None]] = defaultdict(set)
    for incident in incidents:
        hosts_of[incident.name, incident.labels.within("app")].add(incident.labels.host)
    confined: dict[tuple[str, str | None], set[Labels]] = defaultdict(set)
    for (name, app), (only, *others) in hosts_of.items():
        if not others and only != UNKNOWN:
            confined[name, only].add(app)
    groups: dict[AlertGroup, list[Incident]] = defaultdict(list)
    for incident in incidents:
        labels, host = incident.labels, incident.labels.host
        scope: Scope = "jvm" if labels.app in (None, UNKNOWN) else "app"
        rules = policy.of(labels)
        own = AlertGroup(scope, labels.within(scope), rules.owner, incident.namespace)
        of_host = own._replace(scope="host", labels=labels.within("host"))
        is_bad = host in bad_hosts and "high-gc-load" in incident.evidence
        is_the_host_s = incident.cause in _OF_HOSTS and (
            is_bad
            or len(confined.get((incident.name, host), ())) >= rules.thresholds.bad_host_apps
            or any(alert.takes(incident, now) for alert in known.get(of_host, ()))
        )
        has_alerted = any(a.is_firing(now) and a.takes(incident, now) for a in known.get(own, ()))
        if is_bad and incident.cause == "high-gc-load":
            evidence = {"bad-host": {}, **incident.evidence}
            incident = incident._replace(cause="bad-host", evidence=evidence)
        groups[of_host if is_the_host_s and not has_alerted else own].append(incident)
    return groups


def _new(
    group: AlertGroup,
    members: list[Incident],
    policy: Policy,
    now: float,
    whose: Labels | None = None,
) -> Alert:
    """It has the numbers of the JVM `whose` alert it was so far, unless another is worse off."""
    lead = max(members, key=lambda m: (m.rank[0], m.labels == whose, m.rank[1]))
    jvms = sum(member.jvms for member in members)
    is_wide = group.scope == "host" or jvms >= policy.of(lead.labels).thresholds.widespread_jvms
    scope, labels = (group.scope, group.labels) if is_wide else ("jvm", lead.labels)
    told = lead.symptom, lead.severity, lead.cause, lead.evidence
    methods = (m.method for m in (lead, *members) if m.labels.app == lead.labels.app)
    method = next(filter(None, methods), None) if "memory-leak" in lead.evidence else None
    return Alert(group, scope, labels, *told, jvms, since=now, seen_at=now, method=method)


def _continued(alert: Alert, fresh: Alert, policy: Policy, now: float) -> Alert:
    evidence = {code: new or alert.evidence.get(code, {}) for code, new in fresh.evidence.items()}
    if "silent-jvm" in evidence:  # a dead JVM's findings clear, and its alert stays
        evidence = {code: old for code, old in alert.evidence.items() if code in DEATHS} | evidence
    kept = replace(alert, cause=fresh.cause, evidence=evidence, jvms=fresh.jvms, seen_at=now)
    # A JVM that restarts leaks as before, but has not been recorded yet.
    kept.method = (fresh.method or alert.method) if "memory-leak" in evidence else None
    is_firing = alert.is_firing(now)
    has_spread = alert.scope == "jvm" and (fresh.scope, fresh.labels) != ("jvm", alert.labels)
    # A silence on one JVM's alert must not hide its peers for good.
    may_widen = (
        not is_firing or now - alert.since >= policy.of(alert.labels).thresholds.spread_seconds
    )
    if has_spread and may_widen:
        kept.scope, kept.labels, kept.since = alert.group.scope, alert.group.labels, now
    is_outdated = PRIORITY[fresh.symptom] > PRIORITY[alert.symptom]
    is_outdated |= alert.symptom not in fresh.evidence
    if is_outdated and not is_firing and fresh.name != alert.name:
        kept.symptom, kept.since = fresh.symptom, now
    return kept
