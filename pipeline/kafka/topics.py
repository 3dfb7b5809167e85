"""The topics of a namespace: their names, and creating and checking them."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata

from pipeline.errors import UserError
from pipeline.kafka.acls import Operation
from pipeline.kafka.admin import Admin, Needs, kafka_is_away
from pipeline.kafka.clients import TIMEOUT_SECONDS
from pipeline.settings import Settings, variable
from pipeline.sinks.kinds import SINKS, SinkKind

_PROFILERS = (
    "CpuAndMemory",
    "IO",
    "ProcessInfo",
    "Stacktrace",
    "ThreadInfo",
    "MethodDuration",
    "MethodArgument",
)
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


@dataclass(frozen=True)
class Topic:
    name: str
    config: dict[str, str]
    # Whether keys must keep their partitions, because a table is split the same way.
    fixed: bool = False
    worker_needs: tuple[Operation, ...] = ("Read", "Write")

    @property
    def is_changelog(self) -> bool:
        return self.config == _CHANGELOG


class Topics:
    def __init__(self, settings: Settings) -> None:
        self.namespace = settings.namespace
        self.logs = settings.logs_topic or self.sink("logs")
        # Not ours to create: the profiler does, if it is used.
        self.profiler = [settings.profiler_prefix + name for name in _PROFILERS]
        self.chunks, self.deltas = self.sink("chunks"), self.sink("deltas")
        self.feeds_changelog = self.sink("feeds-changelog")
        self.windows_changelog = self.sink("windows-changelog")
        if [topic.name for topic in self.all()].count(self.logs) > 1:
            raise UserError(
                f"The workers write {self.logs}, so it can't be their input. "
                f"Change {variable('logs_topic')} or {variable('namespace')}."
            )

    def sink(self, kind: str) -> str:
        return f"{self.namespace}-{kind}"

    @property
    def inputs(self) -> dict[str, tuple[str, ...]]:
        """What each stage reads, in their order."""
        return {
            "route": (self.logs, *self.profiler),
            "parse": (self.chunks,),
            "roll_up": (self.deltas,),
        }

    @property
    def worker_needs(self) -> Needs:
        return {topic.name: topic.worker_needs for topic in self.all()}

    def all(self) -> list[Topic]:
        between = {"retention.ms": str(86_400_000)}
        return [
            Topic(self.logs, {}, worker_needs=("Read",)),
            Topic(self.chunks, between, fixed=True),
            Topic(self.deltas, between, fixed=True),
            Topic(self.feeds_changelog, _CHANGELOG, fixed=True),
            Topic(self.windows_changelog, _CHANGELOG, fixed=True),
            *(
                Topic(self.sink(kind), _sink_config(kind), worker_needs=("Write",))
                for kind in SINKS
            ),
        ]


def _sink_config(kind: SinkKind) -> dict[str, str]:
    if kind == "experiments":  # the history of all that was tried
        return _KEYED_SINK | {"retention.ms": str(365 * 86_400_000)}
    return _KEYED_SINK if SINKS[kind].keyed else {}


def cluster_metadata(client: AdminClient, settings: Settings) -> ClusterMetadata:
    try:
        metadata: ClusterMetadata = client.list_topics(timeout=TIMEOUT_SECONDS)
    except KafkaException:
        Admin(
            settings
        ).require_connection()  # a password may have changed, or a certificate expired
        raise kafka_is_away(settings) from None
    return metadata


def ensure_logs_topic(settings: Settings) -> None:
    """Make sure that a shipper can work."""
    topic = Topic(Topics(settings).logs, {})
    _ensure(settings, [topic], {topic.name: ("Write",)})


def ensure_topics(settings: Settings) -> None:
    """Make sure that a worker can work."""
    topics = Topics(settings)
    _ensure(settings, topics.all(), topics.worker_needs)


def create_topics(settings: Settings) -> list[str]:
    """Create those that are missing, and return their names."""
    admin, topics = Admin(settings), Topics(settings).all()
    return _create_missing(admin, topics, _to_describe(topics))


def topic_faults(settings: Settings) -> list[str]:
    admin, topics = Admin(settings), Topics(settings).all()
    return list(_faults(admin, settings, topics, _to_describe(topics)))


def _to_describe(topics: list[Topic]) -> Needs:
    return {topic.name: ("Describe",) for topic in topics}


def _ensure(settings: Settings, topics: list[Topic], needs: Needs) -> None:
    admin = Admin(settings)
    if settings.create_topics:
        _create_missing(admin, topics, needs)
    # Asked afresh even of new topics: another worker may have made them, with other settings.
    if faults := list(_faults(admin, settings, topics, needs)):
        raise UserError("\n".join(faults))


def _create_missing(admin: Admin, topics: list[Topic], needs: Needs) -> list[str]:
    existing = admin.partitions(needs)
    missing = {topic.name: topic.config for topic in topics if topic.name not in existing}
    if missing:
        admin.create(missing)
        admin.await_topics(needs)
    return list(missing)


def _faults(admin: Admin, settings: Settings, topics: list[Topic], needs: Needs) -> Iterator[str]:
    counts = admin.partitions(needs)
    for topic in topics:
        if topic.name not in counts:
            yield f"Topic {topic.name} is missing. Create it with: {_create_command(settings)}"
        elif topic.fixed and counts[topic.name] != settings.partitions:
            yield (
                f"Topic {topic.name} has {counts[topic.name]} partitions, but the setting is "
                f"{settings.partitions}. State is split by partition, so keep the number that the "
                "namespace began with (GCSTREAM_PARTITIONS), or use a new --namespace."
            )
    changelogs = [topic.name for topic in topics if topic.is_changelog and topic.name in counts]
    for name, policy in admin.config(changelogs, "cleanup.policy").items():
        if policy != "compact":
            yield (
                f"Topic {name} has cleanup.policy={policy}, so retention would delete state. "
                "Set cleanup.policy=compact."
            )


def _create_command(settings: Settings) -> str:
    """With the options that matter: without them it would make other topics, for good."""
    words = ["gcstream", "topics", "--create"]
    for name in ("brokers", "namespace", "partitions", "logs_topic"):
        if (value := getattr(settings, name)) != Settings.model_fields[name].default:
            words += f"--{name.replace('_', '-')}", str(value)
    return shlex.join(words)
