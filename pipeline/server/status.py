"""How far the loader has come: for the API, for each answer's warnings, and for Prometheus."""

import time
from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pipeline.history.loader import Loader
from pipeline.history.schema import DAY, HOUR, KINDS
from pipeline.model.answers import Status, TopicStatus
from pipeline.model.units import as_date, count, duration

STALE_SECONDS = 60


def age_seconds(loader: Loader) -> float | None:
    until = loader.progress.complete_until
    return None if until is None else round(max(time.time() - until, 0), 3)


def status_of(loader: Loader) -> Status:
    progress = loader.progress
    return Status(
        version=version("gcstream"),
        namespace=progress.namespace,
        complete_until=as_date(progress.complete_until),
        age_seconds=age_seconds(loader),
        lag_records=loader.lag_records,
        problem=loader.problem,
        topics={
            k: TopicStatus(t.lost_records, t.skipped_records) for k, t in progress.topics.items()
        },
        kept_days=loader.retention.by_table(),
    )


def warnings_of(loader: Loader, since: float) -> Iterator[str]:
    """Whatever may be missing from an answer about the time since then."""
    age, progress = age_seconds(loader), loader.progress
    if age is None:
        yield f"The history has not yet caught up with Kafka. {loader.problem or ''}".strip()
    elif age > STALE_SECONDS or loader.problem:
        yield f"The history is {duration(age)} old. {loader.problem or 'Loading is behind.'}"
    if progress.lost_at and progress.lost_at >= since:
        lost = sum(topic.lost_records for topic in progress.topics.values())
        yield (
            f"Kafka's retention deleted up to {count(lost)} records before they were loaded, so "
            f"figures from before {as_date(progress.lost_at):%Y-%m-%d %H:%M} UTC may be too low."
        )


def expiry_warning(loader: Loader, table: str, since: datetime | None) -> list[str]:
    """For a period that began before the oldest rows that the table is sure to keep."""
    days = loader.retention.by_table()[table]
    kept_since = time.time() - days * DAY
    if since is None or max(since.timestamp() + HOUR, loader.store.began) >= kept_since:
        return []
    if table == "windows":
        return [f"Minutes are kept for {days} days. Before that, a row may be a whole hour."]
    return [f"The history keeps {table} for {days} days, so older ones may be missing."]


class LoaderCollector(Collector):
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def collect(self) -> Iterator[Metric]:
        loader, topics = self._loader, self._loader.progress.topics
        gauges = {
            "complete_timestamp_seconds": (
                "All that the sink topics held at this time is in the history.",
                loader.progress.complete_until,
            ),
            "lag_records": (
                "Records in the sink topics that are not yet loaded.",
                loader.lag_records,
            ),
            "loading": (
                "1, or 0 while Kafka or the database stops the loader.",
                not loader.problem,
            ),
        }
        for name, (text, value) in gauges.items():
            yield GaugeMetricFamily(f"gcstream_history_{name}", text, value)
        counters = {
            "loaded": ("Records that this process has loaded.", loader.loaded),
            "lost": (
                "Records that retention deleted before they were loaded, at most.",
                {kind: topics[kind].lost_records for kind in KINDS},
            ),
            "skipped": (
                "Records that could not be decoded.",
                {kind: topics[kind].skipped_records for kind in KINDS},
            ),
        }
        for name, (text, values) in counters.items():
            family = CounterMetricFamily(f"gcstream_history_{name}_records", text, labels=["kind"])
            for kind in KINDS:
                family.add_metric([kind], values[kind])
            yield family
