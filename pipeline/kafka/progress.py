"""How far the stages have come, on all workers, by the group's offsets and the topics' ends."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from pipeline.kafka.clients import TIMEOUT_SECONDS, client_config, group_client
from pipeline.kafka.topics import Topics, cluster_metadata
from pipeline.settings import Settings

# Committed with the offset of a partition whose stage has something left for a timer.
UNSETTLED = "unsettled"
METADATA_SECONDS = 5
REMEMBERED_SAMPLES = 120

Partition = tuple[str, int]


class Committed(NamedTuple):
    offset: int = 0
    settled: bool = True


class Sample(NamedTuple):
    time: float
    committed: dict[Partition, Committed]
    ends: dict[Partition, int]  # read after the offsets, so they hold all that those produced

    def reached(self, partition: Partition, end: int) -> bool:
        return self.committed.get(partition, Committed()).offset >= end


class Sampler:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._admin = settings, AdminClient(client_config(settings))
        # The admin client's own call for a group's offsets crashes the process
        # when a broker answers NOT_COORDINATOR, as a starting one does (librdkafka, bug 5040).
        self._group = group_client(settings, "read_uncommitted")  # or it waits for transactions
        self._partitions: list[Partition] = []
        self._listed_at = 0.0

    @property
    def topics(self) -> set[str]:
        """The stages' input topics that exist. It is known even if the group's offsets are not."""
        return {topic for topic, _ in self._partitions}

    def sample(self) -> Sample:
        now = time.time()
        if now - self._listed_at > METADATA_SECONDS:  # input topics and partitions may be added
            topics = cluster_metadata(self._admin, self._settings).topics
            inputs = [
                name
                for names in Topics(self._settings).inputs.values()
                for name in names
                if name in topics
            ]
            self._partitions = [(name, n) for name in inputs for n in topics[name].partitions]
            self._listed_at = now
        return Sample(now, self._committed(), self._ends())

    def _committed(self) -> dict[Partition, Committed]:
        asked = [TopicPartition(*partition) for partition in self._partitions]
        return {
            (tp.topic, tp.partition): Committed(tp.offset, tp.metadata != UNSETTLED)
            for tp in self._group.committed(asked, TIMEOUT_SECONDS)
            if tp.offset >= 0
        }

    def _ends(self) -> dict[Partition, int]:
        latest = {TopicPartition(*partition): OffsetSpec.latest() for partition in self._partitions}
        answers = self._admin.list_offsets(latest, request_timeout=TIMEOUT_SECONDS)
        return {(tp.topic, tp.partition): answer.result().offset for tp, answer in answers.items()}


class Watermarks:
    """For each stage, a time before which all input has been through that stage."""

    def __init__(self, inputs: dict[str, tuple[str, ...]]) -> None:
        self._inputs = inputs
        self.through: dict[str, float] = {}
        self.ends: dict[Partition, int] = {}
        self._goals = {
            stage: deque[tuple[float, Sample]](maxlen=REMEMBERED_SAMPLES) for stage in inputs
        }

    def advance(self, sample: Sample) -> None:
        self.ends = sample.ends
        upstream: float | None = sample.time
        for stage, goals in self._goals.items():
            if upstream is not None:
                goals.append((upstream, sample))
            while goals and all(
                sample.reached(partition, end)
                for partition, end in goals[0][1].ends.items()
                if partition[0] in self._inputs[stage]
            ):
                self.through[stage] = goals.popleft()[0]
            upstream = self.through.get(stage)


def wait_until_through(settings: Settings, alive: Callable[[], None]) -> None:
    """Return when all that is on the input topics now is in the sinks. `alive` may raise."""
    sampler = Sampler(settings)

    def sample() -> Sample:
        while True:
            alive()
            try:
                return sampler.sample()
            except KafkaException:
                time.sleep(0.5)  # a new broker takes a moment to find the group a coordinator

    for topics in Topics(settings).inputs.values():
        ends = {
            partition: end for partition, end in sample().ends.items() if partition[0] in topics
        }
        while ends:
            time.sleep(0.1)
            latest = sample()
            ends = {
                partition: end
                for partition, end in ends.items()
                if not (
                    latest.reached(partition, end)
                    and latest.committed.get(partition, Committed()).settled
                )
            }
