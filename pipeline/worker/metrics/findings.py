"""The metrics of open findings, and of the alerts that the rules in Prometheus pass on."""

from collections.abc import Iterable, Iterator
from heapq import nlargest

from prometheus_client.core import Metric

from pipeline.analysis.alerts.alerts import Alert
from pipeline.analysis.diagnosis.episodes import Episode
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.model.finding import RANK
from pipeline.model.labels import SCOPE_NAMES
from pipeline.worker.metrics.catalogue import ALERT_METRICS, FINDING_METRICS, RUN_METRICS, families
from pipeline.worker.metrics.jvms import labels_of

# Those of a finding's figures that an alert's description quotes.
QUOTED_FIGURES = (
    *("growth_bytes_per_second", "seconds_to_exhaustion", "full_percent", "gc_tot_load"),
    *("silent_seconds", "restarts", "likely"),
)
_WITH_A_WORST = ("long-pause", "long-stop", "slow-safepoint", "allocation-stall")

_OPEN, _EXHAUSTION, _HIDDEN = (definition.name for definition in FINDING_METRICS)
_ALERT, _EVIDENCE, _DECIDING = (definition.name for definition in ALERT_METRICS)
_LAST_WORD, _START = (definition.name for definition in RUN_METRICS)
# Or Prometheus would give an alert the `app` or `host` of the worker, even with honor_labels.
_UNSET = dict.fromkeys((*SCOPE_NAMES["jvm"], "owner"), "")


def finding_metrics(
    episodes: Iterable[tuple[SeriesKey, Episode]], max_series: int
) -> Iterator[Metric]:
    # A JVM's last two runs may have the same finding. The worse one stands for both.
    mildest_first = sorted(episodes, key=lambda pair: RANK[pair[1].overall_severity])
    distinct = {(row, episode.code): episode for row, episode in mildest_first}
    worst_first = sorted(distinct.items(), key=lambda item: -RANK[item[1].overall_severity])
    metrics = families(FINDING_METRICS)
    for (row, code), episode in worst_first[:max_series]:
        labels = labels_of(row)
        own = {"code": code, "severity": episode.overall_severity}
        more = {"caused_by": episode.caused_by, "muted": "true" if episode.muted else None}
        metrics[_OPEN].add_sample(_OPEN, labels | own | _known(more), 1)
        left = episode.evidence.get("seconds_to_exhaustion")
        if code == "memory-leak" and episode.severity != "info" and left is not None:
            metrics[_EXHAUSTION].add_sample(_EXHAUSTION, labels, (episode.last_seen or 0) + left)
    metrics[_HIDDEN].add_sample(_HIDDEN, {}, max(len(distinct) - max_series, 0))
    return iter(metrics.values())


def alert_metrics(alerts: Iterable[Alert] | None) -> Iterator[Metric]:
    """None from a worker that does not own the partition in which they are decided."""
    metrics = families(ALERT_METRICS)
    if alerts is not None:
        metrics[_DECIDING].add_sample(_DECIDING, {}, 1)
    for alert in alerts or ():
        names = {name: getattr(alert.labels, name) for name in SCOPE_NAMES[alert.scope]}
        routing = {"owner": alert.group.owner, "pod_namespace": alert.group.namespace}
        own = {"alert": alert.name, "severity": alert.severity, "scope": alert.scope}
        incident = {"incident": alert.id}
        metrics[_ALERT].add_sample(_ALERT, _UNSET | own | incident | _known(names | routing), 1)
        if alert.method:  # one series for each alert, and no label of the alert itself
            named = {"code": "memory-leak", "figure": "method", "method": alert.method}
            metrics[_EVIDENCE].add_sample(_EVIDENCE, incident | named, 1)
        for code, evidence in alert.evidence.items():
            figures = {name: evidence.get(name) for name in QUOTED_FIGURES}
            figures["worst_seconds"] = (
                evidence.get("worst_seconds") if code in _WITH_A_WORST else None
            )
            figures |= {"cause": alert.jvms} if code == alert.cause else {"effect": 1}
            for figure, value in figures.items():
                if value is not None:
                    labels = incident | {"code": code, "figure": figure}
                    metrics[_EVIDENCE].add_sample(_EVIDENCE, labels, value)
    return iter(metrics.values())


def run_metrics(fleet: Iterable[RunSummary], max_series: int) -> Iterator[Metric]:
    starts: dict[SeriesKey, float] = {}
    last_words: dict[tuple[SeriesKey, str], float] = {}
    for run in fleet:
        row = SeriesKey("jvm", run.source, run.labels)
        if run.start is not None:
            starts[row] = max(starts.get(row, 0.0), run.start)
        silence = {run.silence.code: run.silence.severity} if run.silence else {}
        for code, severity in (run.findings | silence).items():
            if severity == "critical":
                last_words[row, code] = max(last_words.get((row, code), 0.0), run.last)
    metrics = families(RUN_METRICS)
    for row in nlargest(max_series, starts, key=starts.__getitem__):
        metrics[_START].add_sample(_START, labels_of(row), starts[row])
    for row, code in nlargest(max_series, last_words, key=last_words.__getitem__):
        labels = labels_of(row) | {"code": code}
        metrics[_LAST_WORD].add_sample(_LAST_WORD, labels, last_words[row, code])
    return iter(metrics.values())


def _known(labels: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in labels.items() if value}
