"""An incident is a root cause and its effects, of which at least one is worth an alert."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.analysis.diagnosis.causes import muting
from pipeline.analysis.diagnosis.fleet import FleetFinding
from pipeline.analysis.diagnosis.load import load_severity
from pipeline.analysis.diagnosis.rule import Evidence
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.policy import Policy
from pipeline.analysis.statistics.load import HORIZON_SECONDS, Load
from pipeline.model.finding import RANK, Severity
from pipeline.model.labels import Labels


class AlertRule(NamedTuple):
    codes: tuple[str, ...]  # the findings that raise it
    critical_seconds: int | None  # how long Prometheus waits, as the rule's `for`
    warning_seconds: int | None

    def wait_seconds(self, severity: Severity) -> int:
        return (self.critical_seconds if severity == "critical" else self.warning_seconds) or 0


# An incident takes the name of the first of these that it has at its worst severity.
ALERT_RULES = {
    "JvmOutOfMemory": AlertRule(("out-of-memory",), 0, None),
    "JvmHungInGc": AlertRule(("hung-in-gc",), 30, None),
    "JvmDiedInTrouble": AlertRule(("silent-jvm",), 30, None),
    "JvmHeapExhaustionAhead": AlertRule(("memory-leak", "direct-memory-growth"), 60, 600),
    "GcLoadHigh": AlertRule(("high-gc-load",), 120, 300),
    "GcAllocationStalls": AlertRule(("allocation-stall",), 60, 180),
    "GcLongPauses": AlertRule(("long-pause", "long-stop", "slow-safepoint"), 60, 180),
    "JvmHeapFull": AlertRule(("heap-exhausted",), None, 600),
    "GcObjectiveMissed": AlertRule(("objective-missed",), None, 300),
    "JvmRestartLoop": AlertRule(("restart-loop",), None, 60),
    "GcLogUnreadable": AlertRule(("unreadable-log", "mixed-log"), None, 600),
}
NAME_OF = {code: name for name, rule in ALERT_RULES.items() for code in rule.codes}
PRIORITY = {code: -rank for rank, code in enumerate(NAME_OF)}
DEATHS = ("out-of-memory", "hung-in-gc")


class Incident(NamedTuple):
    labels: Labels
    namespace: str | None
    cause: str
    symptom: str  # the code that names its alert
    severity: Severity
    evidence: dict[str, Evidence]  # of the cause and of each effect
    jvms: int = 1
    only_prolongs: bool = False  # an alert that is firing, and opens none
    method: str | None = None  # that leaks

    @property
    def name(self) -> str:
        return NAME_OF[self.symptom]

    @property
    def rank(self) -> tuple[int, int]:
        return RANK[self.severity], PRIORITY[self.symptom]


class _Member(NamedTuple):
    code: str
    cause: str
    severity: Severity
    evidence: Evidence


def incidents_of(
    fleet: Sequence[RunSummary], found: Sequence[FleetFinding], policy: Policy, now: float
) -> Iterator[Incident]:
    """`found` is what the fleet's rules say of single runs: their silences and restart loops."""
    of_run: dict[str, list[_Member]] = defaultdict(list)
    for _, (code, severity, evidence, cause, *_), run in found:
        if run and severity and severity != "info":
            of_run[run.run].append(_Member(code, cause or code, severity, evidence))
    loaded = set()
    for run in fleet:
        if run.findings or run.run in of_run:
            for incident in _of_run(run, of_run[run.run], policy, now):
                if incident.symptom == "high-gc-load" or (
                    incident.severity == "critical" and "high-gc-load" in incident.evidence
                ):
                    loaded.add(run.labels.within("app_role"))
                yield incident
    yield from _of_short_lives([run for run in fleet if run.has_app], loaded, policy, now)


def _of_run(run: RunSummary, more: list[_Member], policy: Policy, now: float) -> Iterator[Incident]:
    rules = policy.of(run.labels)
    own = (
        _Member(code, run.causes.get(code, code), severity, run.evidence.get(code, {}))
        for code, severity in run.findings.items()
    )
    by_cause: dict[str, list[_Member]] = defaultdict(list)
    for member in (*own, *more):
        by_cause[member.cause].append(member)
    muted = rules.muted_codes(now)
    for cause, members in by_cause.items():
        graded = [(_alert_severity(m, run, rules.thresholds), m.code) for m in members]
        alerting = [
            (RANK[s], PRIORITY[code], s, code)
            for s, code in graded
            if s and not muting(code, cause, s, muted)
        ]
        if alerting:
            *_, severity, symptom = max(alerting)
            evidence = {cause: run.evidence.get(cause, {})} | {m.code: m.evidence for m in members}
            incident = Incident(run.labels, run.namespace, cause, symptom, severity, evidence)
            # A job that ends after a busy minute logs just as a JVM that is killed for its load.
            is_mild = (run.load_percent or 0) < 2 * rules.thresholds.critical_load_percent
            may_be_done = (cause, symptom) == ("high-gc-load", "silent-jvm") and is_mild
            method = run.method if "memory-leak" in evidence else None
            has_recovered = (
                symptom == "restart-loop" and run.last - (run.start or 0) > HORIZON_SECONDS
            )
            yield incident._replace(only_prolongs=may_be_done or has_recovered, method=method)


def _alert_severity(member: _Member, run: RunSummary, limits: Thresholds) -> Severity | None:
    code, severity = member.code, member.severity
    if code not in NAME_OF:
        return None
    if code == "high-gc-load":  # as it is now, where its episode keeps the worst
        load = run.load if run.is_logging else None
        is_believed = load and load.observed_seconds >= limits.min_observed_seconds
        return (
            load_severity(load, run.source, run.knows_cpus, limits)
            if load and is_believed
            else None
        )
    left = member.evidence.get("seconds_to_exhaustion") or 0
    is_short = (member.evidence.get("worst_seconds") or 0) < limits.long_pause_seconds
    is_mild = left > limits.leak_alert_seconds or (code == "slow-safepoint" and is_short)
    if severity == "warning" and is_mild:
        return None
    return "warning" if ALERT_RULES[NAME_OF[code]].critical_seconds is None else severity


def _of_short_lives(
    fleet: Sequence[RunSummary], loaded: set[Labels], policy: Policy, now: float
) -> Iterator[Incident]:
    """JVMs that each end before their own load is believed are judged together."""
    groups: dict[tuple[Labels, str], list[RunSummary]] = defaultdict(list)
    for run in fleet:
        if run.alive or run.last >= now - HORIZON_SECONDS:
            groups[run.labels.within("app_role"), run.source].append(run)
    for (labels, _), runs in groups.items():
        rules = policy.of(runs[0].labels)
        limits, source = rules.thresholds, runs[0].source
        brief = [
            run
            for run in runs
            if run.load
            and run.load.observed_seconds < limits.min_observed_seconds
            and not run.is_logging
            and load_severity(run.load, source, run.knows_cpus, limits)
        ]
        if len(brief) < limits.widespread_jvms or labels in loaded:
            continue
        total = Load()
        for load in filter(None, (run.load for run in runs)):
            total.merge(load)
        severity = load_severity(total, source, all(run.knows_cpus for run in runs), limits)
        is_believed = total.observed_seconds >= limits.min_observed_seconds
        if severity and is_believed and "high-gc-load" not in rules.muted_codes(now):
            code, last = "high-gc-load", brief[-1]
            ((cause, _),) = Counter(run.causes.get(code, code) for run in brief).most_common(1)
            evidence: dict[str, Evidence] = {cause: last.evidence.get(cause, {})}
            evidence[code] = {"gc_tot_load": total.known_percent(source)}
            yield Incident(last.labels, last.namespace, cause, code, severity, evidence, len(brief))
