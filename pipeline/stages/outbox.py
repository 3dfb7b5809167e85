"""What the parse stage makes of its readings: records for the sinks, and deltas for the roll-up."""

import logging
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from pipeline.diagnosis.fleet import Vitals
from pipeline.diagnosis.log_watch import LogWatch
from pipeline.experiments.trial import Trial
from pipeline.records.base import Labelled
from pipeline.records.dead_letter import Reason
from pipeline.records.names import UNKNOWN, Names
from pipeline.runs.diagnosing import diagnose
from pipeline.runs.reading import Reading
from pipeline.runs.run import Run
from pipeline.runs.trials import gather, take_trial
from pipeline.stages.contract import Counts, Moment, Output, Place, Rules, dead_letter, pack
from pipeline.stages.deltas import Delta
from pipeline.stages.experiments import row_of
from pipeline.stages.feed import Feed
from pipeline.stages.fleet import FLEET_KEY
from pipeline.stages.rounds import Round, closing_findings, keeping_pages
from pipeline.stages.stored import encode
from pipeline.stages.tally import Tally

UNPARSED_EXAMPLES = 20  # for each feed; the rest are only counted
TRIAL_SECONDS = 60  # how often a live JVM's trial goes on to the roll-up

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, tally: Tally, partitions: int, rules: Rules, counts: Counts) -> None:
        self._tally, self._partitions, self._rules, self._counts = tally, partitions, rules, counts
        self._records: list[Labelled] = []
        self._changed_runs: dict[str, tuple[Names, Run]] = {}
        self._onward: list[Vitals | Trial] = []

    def diagnose(self, feed: Feed, reading: Reading, now: float) -> None:
        feed.history.retag(reading)
        with keeping_pages(feed):
            diagnose(reading, self._rules.thresholds, now)
        if feed.names.app != UNKNOWN:
            self._onward += gather(reading, feed.names, self._rules.period_seconds)
        if reading.unparsed and not feed.log_watch:
            feed.log_watch = LogWatch(
                blake2b(feed.history.seed.encode(), digest_size=8).hexdigest()
            )
            feed.log_watch.see(sum(run.events for run in feed.history.runs) - reading.size, 0, now)
        if feed.log_watch:
            reading.findings += feed.log_watch.see(reading.size, len(reading.unparsed), now)
        # A log remembers only its latest runs.
        dropped = [run for run in reading.dropped_runs if run.events]
        reading.findings += closing_findings(dropped, self._rules.thresholds)
        self._take_trials(feed, dropped)

    def publish(self, feed: Feed, reading: Reading, moment: Moment) -> None:
        """Once it has been diagnosed."""
        for seen in reading.observations:
            self._tally.add(feed, seen, moment.now)
        for measure in reading.measures:
            self._tally.add_measure(feed, measure, moment.now)
        samples = [*(measure.sample for measure in reading.measures), *reading.stacks]
        self._send(feed, [*(seen.event for seen in reading.observations), *samples])
        self._send(feed, reading.findings)
        for run in reading.changed_runs.values():
            if run.events or feed.history.get(run.id):  # else it was only a known run's late header
                self._changed_runs[run.id] = feed.names, run
        self._counts["samples", ""] += len(samples)
        self._counts["events", ""] += len(reading.observations)
        self._counts["repeated_events", ""] += reading.repeats
        self._counts["wild_stamps", ""] += reading.wild_stamps
        self._counts["unparsed_lines", ""] += len(reading.unparsed)
        for text in reading.unparsed[: UNPARSED_EXAMPLES - feed.examples]:
            feed.examples += 1
            detail = "The line looks like GC output, and was not understood."
            self.reject("unparsed", detail, text.encode(), feed.place, moment, feed.names)

    def go_round(self, feed: Feed, moment: Moment) -> bool:
        """True if that changed the feed."""
        this_round = Round(feed, moment, self._rules.thresholds)
        findings = list(this_round.findings())
        self._send(feed, findings)
        self._onward += this_round.vitals()
        due = [run for run in feed.history.runs if run.trial and _is_due(run.trial, feed, moment)]
        self._take_trials(feed, due)
        return bool(findings or due)

    def close(self, feed: Feed) -> None:
        self._send(feed, closing_findings(feed.history.runs, self._rules.thresholds))
        self._send(feed, feed.log_watch.close() if feed.log_watch else ())
        self._take_trials(feed, feed.history.runs)

    def reject(
        self,
        reason: Reason,
        detail: str,
        value: bytes,
        place: Place,
        moment: Moment,
        names: Names | None = None,
    ) -> None:
        letter = dead_letter(reason, detail, value, place, moment.now)
        letter.label(names or Names())
        self._records.append(letter)
        self._counts["dead_letters", reason] += 1

    def drain(self) -> Output:
        records, self._records = self._records, []
        for names, run in self._changed_runs.values():
            records.append(jvm := run.record())
            jvm.label(names)
        self._changed_runs.clear()
        deltas, self._onward = [*self._tally.drain(), *self._onward], []
        return Output(records, pack(_keyed(deltas), self._partitions))

    def _take_trials(self, feed: Feed, runs: Iterable[Run]) -> None:
        self._onward += (trial for run in runs for trial in take_trial(run, feed.names))

    def _send(self, feed: Feed, records: Iterable[Labelled]) -> None:
        for record in records:
            record.label(feed.names)
            self._records.append(record)


def _is_due(trial: Trial, feed: Feed, moment: Moment) -> bool:
    """Also in a JVM's first minutes, when somebody may be waiting for the first comparison."""
    watch = (run := feed.history.get(trial.run)) and run.watch
    is_new = not watch or moment.now - (watch.live_since or moment.now) < TRIAL_SECONDS
    return is_new or moment.now - (trial.start or 0.0) >= TRIAL_SECONDS


def _keyed(deltas: Iterable[Delta]) -> Iterator[tuple[bytes, bytes]]:
    for delta in deltas:
        if isinstance(delta, Vitals):
            key = FLEET_KEY
        else:
            key = encode(row_of(delta) if isinstance(delta, Trial) else delta.row)
        try:
            yield key, encode(delta)
        except OverflowError:  # a crash would recur for ever
            log.exception("A bug in gcstream cost %r some totals. Please report it.", key)
