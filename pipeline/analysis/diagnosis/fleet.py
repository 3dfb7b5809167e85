"""Findings that compare runs: is it one JVM, its host or its app?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from statistics import median
from typing import NamedTuple

from pipeline.analysis.diagnosis.causes import worst
from pipeline.analysis.diagnosis.rule import Verdict
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.policy import Policy
from pipeline.analysis.statistics.load import HORIZON_SECONDS
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.model.finding import RANK, Severity
from pipeline.model.labels import UNKNOWN, Labels, Source

LEAST_PEERS = 3
LEAST_APPS = 2
LEAST_AFFECTED = 3
MOST = 0.6  # of a host's or an app's JVMs
OF_MEMORY = ("memory-leak", "heap-exhausted", "out-of-memory", "metaspace-pressure")


class FleetFinding(NamedTuple):
    row: SeriesKey
    verdict: Verdict  # its suspect is its root cause
    run: RunSummary | None = None  # the one that it is about


class Outlier(NamedTuple):
    jvm: RunSummary
    load: float
    peers_load: float
    peers: int


class AffectedGroup(NamedTuple):
    """An app and role of which several JVMs have findings."""

    row: SeriesKey
    affected: list[RunSummary]
    hosts: list[str | None]  # one for each of its JVMs


class PeerSurvey(NamedTuple):
    """What stands out in some apps. Only the surveys of all apps can tell a host's part in it."""

    outliers: list[Outlier]
    groups: list[AffectedGroup]
    compared: dict[Source, dict[str, int]]  # the number of JVMs on each host that have peers


def survey_peers(fleet: Iterable[RunSummary], policy: Policy) -> PeerSurvey:
    groups: dict[tuple[Source, Labels], list[RunSummary]] = defaultdict(list)
    for jvm in fleet:
        if jvm.alive and jvm.has_app:
            groups[jvm.source, jvm.labels.within("app_role")].append(jvm)
    survey = PeerSurvey([], [], defaultdict(Counter))
    for whose, group in groups.items():
        if len(loaded := _comparable(group)) > 1:
            _compare(loaded, survey, policy)
        if len(affected := [jvm for jvm in group if jvm.findings]) >= LEAST_AFFECTED:
            hosts = [jvm.labels.host for jvm in group]
            survey.groups.append(AffectedGroup(SeriesKey("app_role", *whose), affected, hosts))
    return survey


def judge_fleet(surveys: Sequence[PeerSurvey], policy: Policy) -> Iterator[FleetFinding]:
    """A bad host explains its JVMs, so they are neither outliers nor proof of a bad app."""
    outliers = [outlier for survey in surveys for outlier in survey.outliers]
    hosts = list(_bad_hosts(outliers, surveys, policy))
    yield from hosts
    bad = {finding.row.labels.host for finding in hosts}
    yield from (_outlier(each, policy) for each in outliers if each.jvm.labels.host not in bad)
    for row, affected, all_hosts in (group for survey in surveys for group in survey.groups):
        size = sum(host not in bad for host in all_hosts)
        yield from _widespread(row, [jvm for jvm in affected if jvm.labels.host not in bad], size)


def _comparable(group: list[RunSummary]) -> list[tuple[RunSummary, float]]:
    """With their loads. That of a new JVM is all start-up, where its older peers' is not."""
    loaded = [(jvm, jvm.load_percent) for jvm in group if jvm.load_percent is not None]
    ages = [jvm.last - (jvm.start or 0.0) for jvm, _ in loaded]
    least_age = min(HORIZON_SECONDS, max(ages, default=0.0) / 2)
    return list(compress(loaded, (age >= least_age for age in ages)))


def _compare(loaded: list[tuple[RunSummary, float]], survey: PeerSurvey, policy: Policy) -> None:
    """A few peers can show that a JVM is like them, but not that it is the odd one."""
    outliers = list(_outliers_among(loaded, policy))
    compared = [jvm for jvm, _ in loaded]
    if len(loaded) > LEAST_PEERS:
        survey.outliers.extend(outliers)
    elif len({jvm.labels.host for jvm in compared}) == 1:
        return  # a bad host would slow them all
    else:
        compared = [jvm for jvm in compared if all(each.jvm is not jvm for each in outliers)]
    for jvm in compared:
        survey.compared[jvm.source][jvm.labels.host or UNKNOWN] += 1


def _outliers_among(loaded: list[tuple[RunSummary, float]], policy: Policy) -> Iterator[Outlier]:
    # Whoever could be an outlier is above the median, so leaving out the highest is as good.
    peers_load = median(sorted(load for _, load in loaded)[:-1])
    for jvm, load in loaded:
        limits = policy.of(jvm.labels).thresholds
        least = max(limits.outlier_ratio * peers_load, peers_load + limits.outlier_percent)
        if load >= least and jvm.is_logging:
            yield Outlier(jvm, load, peers_load, len(loaded) - 1)


def _bad_hosts(
    all_outliers: Sequence[Outlier], surveys: Sequence[PeerSurvey], policy: Policy
) -> Iterator[FleetFinding]:
    hosts: dict[tuple[Source, str], list[Outlier]] = defaultdict(list)
    for each in all_outliers:
        # A leak or a full heap is the app's, wherever it runs.
        is_own = any(code in OF_MEMORY for code in (each.jvm.trouble, *each.jvm.causes.values()))
        if (host := each.jvm.labels.host) and host != UNKNOWN and not is_own:
            hosts[each.jvm.source, host].append(each)
    for (source, host), outliers in hosts.items():
        row = SeriesKey("host", source, Labels(host=host))
        apps = {each.jvm.labels.within("app") for each in outliers}
        jvms = sum(survey.compared.get(source, {}).get(host, 0) for survey in surveys)
        if len(apps) >= LEAST_APPS and 2 * len(outliers) >= jvms:
            load = median(each.load for each in outliers)
            evidence = {
                "outliers": len(outliers),
                "jvms": jvms,
                "apps": len(apps),
                "gc_tot_load": load,
                "peers_gc_tot_load": median(each.peers_load for each in outliers),
            }
            critical = policy.of(row.labels).thresholds.critical_load_percent
            severity: Severity = "critical" if load >= critical else "warning"
            yield FleetFinding(row, Verdict("bad-host", severity, {**evidence}))


def _outlier(outlier: Outlier, policy: Policy) -> FleetFinding:
    jvm, load, peers_load, peers = outlier
    limits = policy.of(jvm.labels).thresholds
    evidence = {"gc_tot_load": load, "peers_gc_tot_load": peers_load, "peers": peers}
    severity: Severity = "warning" if load >= limits.load_percent / 2 else "info"
    cause = jvm.causes.get("high-gc-load") or next(iter(jvm.causes.values()), None)
    verdict = Verdict("outlier-jvm", severity, {**evidence}, cause)
    return FleetFinding(SeriesKey("jvm", jvm.source, jvm.labels), verdict)


def _widespread(row: SeriesKey, group: Sequence[RunSummary], size: int) -> Iterator[FleetFinding]:
    """A bad app: most of its `size` JVMs have the same finding. It keeps that finding's code."""
    counts = Counter(code for jvm in group for code in {*jvm.findings, *jvm.causes.values()})
    shared = [code for code, n in counts.items() if n >= max(LEAST_AFFECTED, MOST * size)]
    for code in shared:
        affected = [jvm for jvm in group if code in jvm.findings or code in jvm.causes.values()]
        severities = sorted((_severity(jvm, code) for jvm in affected), key=RANK.__getitem__)
        ((cause, _),) = Counter(jvm.causes.get(code) for jvm in affected).most_common(1)
        hosts = len({jvm.labels.host for jvm in affected})
        evidence = {"affected": len(affected), "jvms": size, "hosts": hosts}
        verdict = Verdict(code, severities[len(affected) // 2], {**evidence})
        yield FleetFinding(row, verdict._replace(suspect=cause if cause in shared else None))


def _severity(jvm: RunSummary, code: str) -> Severity:
    """With that of its effects."""
    found = jvm.findings.items()
    return worst(severity for other, severity in found if code in (other, jvm.causes.get(other)))
