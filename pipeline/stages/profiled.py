"""Moves on the feed of a profiled JVM, whose records come unkeyed and so in any order."""

from dataclasses import dataclass

from pipeline.records.names import UNKNOWN
from pipeline.records.sample import Sample
from pipeline.runs.reading import Arrival, Reading
from pipeline.runs.run import Run
from pipeline.runs.sampling import in_turn, take_profiled
from pipeline.shippers.line import Report
from pipeline.stages.contract import Counts, Moment
from pipeline.stages.feed import Feed
from pipeline.stages.route import Chunk
from pipeline.stages.visit import MAX_FILES

REMEMBERED_RECORDS = 4000
QUIET_SECONDS = 1  # samples wait for earlier ones until their JVM has been quiet for this long,
LONGEST_WAIT_SECONDS = 4  # but no longer than this


@dataclass
class ProfiledVisit:
    feed: Feed
    moment: Moment
    room_bytes: int
    counts: Counts
    readings: list[Reading]  # is added to

    def offer(self, chunk: Chunk) -> None:
        feed, origin, reading = self.feed, chunk.origin, Reading()
        self.readings.append(reading)
        feed.active_at, feed.turn = self.moment.now, feed.turn + 1
        if origin.names.app != UNKNOWN or feed.names.app == UNKNOWN:  # Spark tells its id late
            if origin.names != feed.names:
                reading.changed_runs = {run.id: run for run in feed.history.runs}
            feed.names = origin.names
        feed.history.hear(origin.cpus, origin.tags)
        for report in chunk.reports:
            if self._is_repeat(report):
                self.counts["repeated_lines", ""] += 1
                continue
            self._remember(report)
            if report.stack:
                reading.stacks.append(report.stack)
            else:
                feed.reports_since = feed.reports_since if feed.reports else self.moment.now
                feed.reports.append(report)

    def advance(self) -> None:
        feed, age = self.feed, self.moment.age
        due = (
            age(feed.active_at) >= QUIET_SECONDS or age(feed.reports_since) >= LONGEST_WAIT_SECONDS
        )
        self._release(keep_bytes=0 if due else self.room_bytes)

    def close(self) -> None:
        self._release(keep_bytes=0)

    def _is_repeat(self, report: Report) -> bool:
        feed, spot = self.feed, report.spot
        if report.digest in feed.seen:
            return True
        if len(feed.seen) < REMEMBERED_RECORDS or not spot or spot.file not in feed.furthest:
            return False
        # Too old for its digest. A line read after one that lies further on is being read again.
        furthest = feed.furthest[spot.file]
        return spot.offset <= furthest.offset and spot.read_at > furthest.read_at

    def _remember(self, report: Report) -> None:
        seen, furthest, spot = self.feed.seen, self.feed.furthest, report.spot
        seen[report.digest] = None
        if spot and spot.offset >= furthest.get(spot.file, spot).offset:
            furthest[spot.file] = spot
        if len(seen) > REMEMBERED_RECORDS:
            del seen[next(iter(seen))]
        if len(furthest) > MAX_FILES:
            del furthest[next(iter(furthest))]

    def _release(self, keep_bytes: int) -> None:
        reports, arrival = self.feed.reports, Arrival(self.moment.now, self.moment.now)
        excess = sum(report.size_bytes for report in reports) - keep_bytes
        if excess <= 0:
            return
        self.readings.append(reading := Reading())
        reports[:] = [reports[index] for index in reversed(in_turn(list(map(_sample, reports))))]
        while reports and excess > 0:
            report = reports.pop()
            excess -= report.size_bytes
            sample = _sample(report)
            take_profiled(sample, self._run(sample.run or ""), reading, arrival)

    def _run(self, run_id: str) -> Run:
        history = self.feed.history
        if not history.runs:
            history.runs.append(
                Run(run_id, history.operator_cpus, source="profiler", tags=history.tags)
            )
        return history.runs[0]


def _sample(report: Report) -> Sample:
    assert report.sample  # stacks never wait
    return report.sample
