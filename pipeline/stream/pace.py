"""Whether the pipeline is caught up, as a thread finds by asking Kafka."""

import logging
import threading
import time

from confluent_kafka import KafkaException

from pipeline.errors import UserError
from pipeline.kafka.clients import UnreachableError
from pipeline.kafka.progress import Sampler, Watermarks
from pipeline.kafka.refusals import naming_refusals
from pipeline.kafka.topics import Topics
from pipeline.settings import Settings
from pipeline.stages.contract import Moment
from pipeline.stream.watchdog import exit_now

SAMPLE_SECONDS = 0.7
TIMERS_LAG_SECONDS = 6  # less than the wait for a gap, so that lines on their way can still fill it
GAUGES_LAG_SECONDS = 30  # more than a rebalance takes

log = logging.getLogger(__name__)


class Pace:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.watermarks = Watermarks(Topics(settings).inputs)
        self.sampled_at = 0.0
        self._steady_since: float | None = None
        self._sampler: Sampler | None = None

    def start(self) -> None:
        threading.Thread(target=self._sample, name="pace", daemon=True).start()

    def moment(self, not_before: float) -> Moment:
        now = time.time()
        if not self._within("parse", TIMERS_LAG_SECONDS):
            self._steady_since = None
            return Moment(now)
        self._steady_since = self._steady_since or now
        return Moment(now, max(self._steady_since, not_before))

    @property
    def gauges_are_current(self) -> bool:
        return self._within("roll_up", GAUGES_LAG_SECONDS)

    @property
    def topics(self) -> set[str]:
        return self._sampler.topics if self._sampler else set()

    def _within(self, stage: str, seconds: float) -> bool:
        return time.time() - self.watermarks.through.get(stage, 0.0) <= seconds

    def _sample(self) -> None:
        self._sampler = sampler = Sampler(self._settings)
        answered = False
        while True:
            try:
                with naming_refusals(self._settings):
                    self.watermarks.advance(sampler.sample())
                self.sampled_at, answered = time.time(), True
            except (KafkaException, UnreachableError):
                if answered:
                    log.warning("Kafka does not answer. Timers and gauges wait until it does.")
                answered = False
            except UserError as error:
                exit_now("access was denied", error)
            except Exception as error:  # without this thread, timers and gauges would stop for good
                exit_now("progress can't be measured", error)
            time.sleep(SAMPLE_SECONDS)
