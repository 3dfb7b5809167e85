"""The topics of a namespace: their names, and creating and checking them."""

from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata
from confluent_kafka.cimpl import NewTopic

from pipeline.errors import UserError
from pipeline.kafka.clients import client_config
from pipeline.settings import Settings
from pipeline.sinks.kinds import SINKS

TIMEOUT_SECONDS = 8
_WEEK_MS = str(7 * 86_400_000)
# Compacted about every minute, so that a restart reads little more than the state itself.
_CHANGELOG = {
    "cleanup.policy": "compact",
    "segment.ms": "60000",
    "min.cleanable.dirty.ratio": "0.1",
    "delete.retention.ms": "3600000",
}
_KEYED_SINK = {
    "cleanup.policy": "compact,delete",
    "segment.ms": "3600000",
    "retention.ms": _WEEK_MS,
}


class UnreachableError(UserError):
    """Kafka does not answer. Unlike other faults, it may mend itself."""


@dataclass(frozen=True)
class Topic:
    name: str
    config: dict[str, str]
    # Whether keys must keep their partitions, because a table is split the same way.
    fixed: bool = False


class Topics:
    def __init__(self, settings: Settings) -> None:
        self.namespace = settings.namespace
        self.logs = settings.logs_topic or self.sink("logs")
        self.chunks, self.deltas = self.sink("chunks"), self.sink("deltas")
        self.feeds_changelog = self.sink("feeds-changelog")
        self.windows_changelog = self.sink("windows-changelog")

    def sink(self, kind: str) -> str:
        return f"{self.namespace}-{kind}"

    @property
    def inputs(self) -> tuple[str, str, str]:
        """What the stages read, in their order."""
        return self.logs, self.chunks, self.deltas

    def all(self) -> list[Topic]:
        between = {"retention.ms": str(86_400_000)}
        return [
            Topic(self.logs, {}),
            Topic(self.chunks, between, fixed=True),
            Topic(self.deltas, between, fixed=True),
            Topic(self.feeds_changelog, _CHANGELOG, fixed=True),
            Topic(self.windows_changelog, _CHANGELOG, fixed=True),
            *(
                Topic(self.sink(kind), _KEYED_SINK if sink.keyed else {})
                for kind, sink in SINKS.items()
            ),
        ]


def cluster_metadata(client: AdminClient, settings: Settings) -> ClusterMetadata:
    try:
        metadata: ClusterMetadata = client.list_topics(timeout=TIMEOUT_SECONDS)
    except KafkaException:
        raise UnreachableError(
            f"Kafka does not answer at {settings.brokers}. Check --brokers, "
            "or start one with: gcstream broker"
        ) from None
    return metadata


def ensure_logs_topic(settings: Settings) -> None:
    _ensure(settings, [Topic(Topics(settings).logs, {})])


def ensure_topics(settings: Settings) -> dict[str, int]:
    """Create what is missing, and return the number of partitions of each topic."""
    topics = Topics(settings).all()
    counts = _ensure(settings, topics)
    for topic in topics:
        if topic.fixed and counts[topic.name] != settings.partitions:
            raise UserError(
                f"Topic {topic.name} has {counts[topic.name]} partitions, but the setting is "
                f"{settings.partitions}. State is split by partition, so keep the number that the "
                "namespace began with (GCSTREAM_PARTITIONS), or use a new --namespace."
            )
    return counts


def _ensure(settings: Settings, topics: list[Topic]) -> dict[str, int]:
    admin = AdminClient(client_config(settings))
    existing = cluster_metadata(admin, settings).topics
    counts = {t.name: len(existing[t.name].partitions) for t in topics if t.name in existing}
    missing = [
        NewTopic(topic.name, settings.partitions, config=topic.config)
        for topic in topics
        if topic.name not in existing
    ]
    if not missing:
        return counts
    for name, created in admin.create_topics(missing, request_timeout=30).items():
        try:
            created.result()
        except KafkaException as failure:
            error = failure.args[0]
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:  # another worker was quicker
                kind = UnreachableError if error.code() == KafkaError._TIMED_OUT else UserError
                raise kind(f"Can't create topic {name}: {error.str()}") from None
        counts[name] = settings.partitions
    return counts
