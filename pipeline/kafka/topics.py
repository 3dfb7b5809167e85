"""The topics of a namespace: their names, and creating and checking them."""

import logging
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pipeline.errors import UserError
from pipeline.kafka.admin import Admin, RefusedError, TopicOperations
from pipeline.kafka.clients import DeniedError, Operation
from pipeline.kafka.sinks.kinds import SINKS, SinkKind
from pipeline.settings import Settings, variable

_PROFILERS = (
    "CpuAndMemory",
    "IO",
    "ProcessInfo",
    "Stacktrace",
    "ThreadInfo",
    "MethodDuration",
    "MethodArgument",
)
_PROFILER_PARTITIONS = 1  # its records have no key, so only this keeps a JVM's samples in order
_WEEK_MS = str(7 * 86_400_000)
# Compacted about every minute, so that a restart reads little more than the state itself.
_CHANGELOG = {
    "cleanup.policy": "compact",
    "segment.ms": "60000",
    "min.cleanable.dirty.ratio": "0.1",
    "delete.retention.ms": "3600000",
}
_UNCOMPACTED = {"cleanup.policy": "delete"}
_KEYED_SINK = {
    "cleanup.policy": "compact,delete",
    "segment.ms": "3600000",
    "retention.ms": _WEEK_MS,
}

# These only make restarts quicker, and managed clusters limit or forbid them. Each has the values
# to try if ours is refused, before the cluster's default.
_TUNING = {
    "segment.ms": (600_000, 4 * 3_600_000, 86_400_000),
    "min.cleanable.dirty.ratio": (),
    "delete.retention.ms": (),
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Topic:
    name: str
    config: dict[str, str]
    # Whether keys must keep their partitions, because a table is split the same way.
    fixed: bool = False
    worker_needs: tuple[Operation, ...] = ("Read", "Write")
    partitions: int | None = None  # if not as many as the settings say


class Topics:
    def __init__(self, settings: Settings) -> None:
        self.namespace = settings.namespace
        self.logs = settings.logs_topic or self.sink("logs")
        self.profiler = [settings.profiler_prefix + name for name in _PROFILERS]
        self.chunks, self.deltas = self.sink("chunks"), self.sink("deltas")
        self.feeds_changelog = self.sink("feeds-changelog")
        self.windows_changelog = self.sink("windows-changelog")
        self.own = self.chunks, self.deltas, self.feeds_changelog, self.windows_changelog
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
    def worker_needs(self) -> TopicOperations:
        return {topic.name: topic.worker_needs for topic in self.all()}

    def all(self) -> list[Topic]:
        one_day = {"retention.ms": str(86_400_000)}
        sinks = [Topic(self.sink(k), _sink_config(k), worker_needs=("Write",)) for k in SINKS]
        return [
            Topic(self.logs, {}, worker_needs=("Read",)),
            Topic(self.chunks, one_day, fixed=True),
            Topic(self.deltas, one_day, fixed=True),
            Topic(self.feeds_changelog, _CHANGELOG, fixed=True),
            Topic(self.windows_changelog, _CHANGELOG, fixed=True),
            *sinks,
        ]

    def of_profiler(self) -> list[Topic]:
        return [Topic(name, {}, partitions=_PROFILER_PARTITIONS) for name in self.profiler]


def _sink_config(kind: SinkKind) -> dict[str, str]:
    if kind == "experiments":  # the history of all that was tried
        return _KEYED_SINK | {"retention.ms": str(365 * 86_400_000)}
    if kind == "jvms":  # two JVMs may share a run id, and compaction would keep only one
        return _UNCOMPACTED | {"retention.ms": _WEEK_MS}
    return _KEYED_SINK if SINKS[kind].keyed else {}


def ensure_logs_topic(settings: Settings) -> None:
    """Make sure that a shipper can work."""
    topic = Topic(Topics(settings).logs, {})
    _ensure(settings, [topic], {topic.name: ("Write",)})


def ensure_topics(settings: Settings) -> None:
    """Make sure that a worker can work."""
    topics = Topics(settings)
    _ensure(settings, topics.all(), topics.worker_needs)
    if settings.create_topics:
        with suppress(RefusedError, DeniedError):  # workers can do without them
            create_profiler_topics(settings)
        _stop_compacting(Admin(settings), topics.sink("jvms"))


def create_topics(settings: Settings) -> list[str]:
    """Create those that are missing, and return their names."""
    admin, topics = Admin(settings), Topics(settings).all()
    return _create_missing(admin, topics, {topic.name: ("Describe",) for topic in topics})


def create_profiler_topics(settings: Settings) -> list[str]:
    """Without them, jvm-profiler blocks its application for a minute on each record."""
    admin = Admin(settings.model_copy(update={"partitions": _PROFILER_PARTITIONS}))
    topics = Topics(settings).of_profiler()
    return _create_missing(admin, topics, {topic.name: ("Describe",) for topic in topics})


def topic_faults(settings: Settings) -> list[str]:
    admin, topics = Admin(settings), Topics(settings).all()
    faults = list(_faults(admin, settings, topics, {topic.name: ("Describe",) for topic in topics}))
    # A worker starts even if this one is compacted, since every earlier release created it so.
    existing = admin.partitions({Topics(settings).sink("jvms"): ("Describe",)})
    return [*faults, *_compaction_faults(admin, existing)]


def _ensure(settings: Settings, topics: list[Topic], needs: TopicOperations) -> None:
    admin = Admin(settings)
    if settings.create_topics:
        _create_missing(admin, topics, needs)
    # Asked afresh even of new topics: another worker may have made them, with other settings.
    if faults := list(_faults(admin, settings, topics, needs)):
        raise UserError("\n".join(faults))


def _stop_compacting(admin: Admin, name: str) -> None:
    """Only as formats 1 and 2 set it up. Under another policy, retention may never have run."""
    try:
        if _compacted(admin, [name]).get(name) == _KEYED_SINK["cleanup.policy"]:
            admin.set_config(name, _UNCOMPACTED)
            log.info("Switched off the compaction of %s, which could drop a JVM's record.", name)
    except (RefusedError, DeniedError) as error:
        log.warning("Set cleanup.policy=delete on %s, or it may lose records. %s", name, error)


def _create_missing(admin: Admin, topics: list[Topic], needs: TopicOperations) -> list[str]:
    existing = admin.partitions(needs)
    missing = {topic.name: topic.config for topic in topics if topic.name not in existing}
    if missing:
        for name in admin.refused(missing):
            missing[name] = _allowed_config(admin, name, missing[name])
        admin.create(missing)
        admin.await_topics(needs)
    return list(missing)


def _allowed_config(admin: Admin, name: str, wanted: dict[str, str]) -> dict[str, str]:
    """All that the topic needs, and as much of its tuning as the cluster allows."""
    config = {key: value for key, value in wanted.items() if key not in _TUNING}
    for key in wanted.keys() & _TUNING:
        for value in (wanted[key], *map(str, _TUNING[key])):
            if not admin.refused({name: config | {key: value}}):
                config[key] = value
                break
    return config


def _faults(
    admin: Admin, settings: Settings, topics: list[Topic], needs: TopicOperations
) -> Iterator[str]:
    counts = admin.partitions(needs)
    for topic in topics:
        if topic.name not in counts:
            yield f"Topic {topic.name} is missing. Create it with: {create_command(settings)}"
        elif topic.fixed and counts[topic.name] != settings.partitions:
            yield (
                f"Topic {topic.name} has {counts[topic.name]} partitions, but the setting is "
                f"{settings.partitions}. State is split by partition, so keep the number that the "
                "namespace began with (GCSTREAM_PARTITIONS), or use a new --namespace."
            )
    changelogs = [t.name for t in topics if t.config == _CHANGELOG and t.name in counts]
    for name, policy in admin.config(changelogs, "cleanup.policy").items():
        if policy != "compact":
            yield (
                f"Topic {name} has cleanup.policy={policy}, so retention would delete state. "
                "Set cleanup.policy=compact."
            )
    whole = [t.name for t in topics if "cleanup.policy" not in t.config and t.name in counts]
    yield from _compaction_faults(admin, whole)


def _compaction_faults(admin: Admin, names: Iterable[str]) -> Iterator[str]:
    for name, policy in _compacted(admin, names).items():
        yield (
            f"Topic {name} has cleanup.policy={policy}, so Kafka would keep only the last "
            "record of each key, and refuse those with none. Set cleanup.policy=delete."
        )


def _compacted(admin: Admin, names: Iterable[str]) -> dict[str, str]:
    policies = admin.config(names, "cleanup.policy", required=False)
    return {name: policy for name, policy in policies.items() if "compact" in policy}


def create_command(settings: Settings) -> str:
    """With the options that matter: without them it would make other topics, for good."""
    words = ["gcstream", "topics", "--create"]
    for name in ("brokers", "namespace", "partitions", "logs_topic"):
        if (value := getattr(settings, name)) != Settings.model_fields[name].default:
            words += f"--{name.replace('_', '-')}", str(value)
    return shlex.join(words)
