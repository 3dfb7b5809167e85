"""The runs that wrote one log, and which of them an event belongs to."""

import math
from collections.abc import Collection
from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import replace

from pipeline.ingest.clocks import SLACK_SECONDS, EndTime
from pipeline.ingest.result import ParseResult, TimedEvent, TimedSample
from pipeline.ingest.run import Run
from pipeline.model.event import Event
from pipeline.model.labels import Source, Tags
from pipeline.parsers.event_text import NOTABLE_SECONDS

NEIGHBOUR_RUNS = 8  # the latest, whose files may lie among those of the run that is being read


class RunIndex(Struct, omit_defaults=True):
    """Where a method finds no run, the event begins a new one."""

    stream: str = ""
    kept_hashes: int = 48  # of each run's latest events; it also sizes the filters of older ones
    operator_cpus: float | None = None
    runs: list[Run] = []
    max_runs: int = 200
    tags: Tags = Tags()
    notable_seconds: float = NOTABLE_SECONDS  # a pause this long keeps its log lines
    ids_elsewhere: set[str] = set()  # of all the runs that one command has read

    def get(self, run_id: str | None) -> Run | None:
        for run in reversed(self.runs):
            if run.id == run_id:
                return run
        return None

    def latest_first(self, source: Source, but: Collection[str] = ()) -> list[Run]:
        return [run for run in reversed(self.runs) if run.source == source and run.id not in but]

    def set_shipper_facts(self, cpus: float | None, tags: Tags) -> None:
        self.operator_cpus, self.tags = cpus, tags
        if self.runs:
            self.runs[-1].operator_cpus = cpus

    def retag(self, result: ParseResult) -> None:
        """New tags may be meant for the next run, so the latest takes them only if it goes on."""
        if self.runs and (run := self.runs[-1]).tags != self.tags:
            # A process can't change its version, though its last lines may come with the next one.
            tags = replace(self.tags, app_version=run.tags.app_version or self.tags.app_version)
            items: list[TimedEvent | TimedSample] = [*result.events, *result.samples]
            if tags != run.tags and any(item.run is run for item in items):
                run.tags, result.changed_runs[run.id] = tags, run

    def begin(self, first: object, source: Source = "log") -> Run:
        """`first` is what the log first says of the run, and gives it its id."""
        run_id = _digest(repr(first))
        while self.get(run_id) or run_id in self.ids_elsewhere:
            run_id = _digest(run_id)  # a twin began with the same event
        self.runs.append(Run(run_id, self.stream, self.operator_cpus, source, tags=self.tags))
        del self.runs[: -self.max_runs]
        return self.runs[-1]

    def may_know(self, digest: int) -> bool:
        if len(runs := self.runs) == 1:  # as in most logs, and this is asked of every event
            return digest in runs[0].counted.hashes
        return any(digest in run.counted.hashes for run in runs[-NEIGHBOUR_RUNS:])

    def knowing(self, digest: int, ended: EndTime, latest: int = 0) -> list[Run]:
        return [run for run in reversed(self.runs[-latest:]) if run.knows(digest, ended)]

    def covering(self, ended: EndTime) -> list[Run]:
        """The runs in whose counted time an event lies."""
        return [
            run
            for run in self.latest_first("log")
            if (position := run.position(ended)) is not None
            and run.counted.range_at(position)
            and (None in (ended.jvm_start, run.origin) or _started_with(run, ended))
        ]

    def latest_undated(self) -> list[Run]:
        """With no dates, any of these may hold a part of the JVM that is being read."""
        return [r for r in self.runs[-NEIGHBOUR_RUNS:] if r.is_undated and r.source == "log"]

    def entered(self, previous: float | None, ended: EndTime) -> list[Run]:
        """The undated runs of which a counted range has begun since the event before."""
        if previous is None or ended.uptime is None:
            return []
        return [
            run
            for run in self.latest_undated()
            if (counted := run.counted.range_at(ended.uptime)) and counted.first > previous
        ]

    def next_range_start(self, position: float) -> float:
        """Up to this uptime, `entered` finds nothing."""
        starts = (c.first for run in self.latest_undated() for c in run.counted.ranges)
        return min((start for start in starts if start > position), default=math.inf)

    def after_header(self, ended: EndTime, but: Collection[str]) -> Run | None:
        """A header begins a run, unless it is in the late first file of one that is known."""
        known = self._started_with(ended, but)
        return None if known is None or known.has_header else known

    def at_new_file(
        self,
        event: Event,
        ended: EndTime,
        rotates: bool,
        collector: str | None,
        but: Collection[str],
    ) -> Run | None:
        """The run that a file with no header belongs to. Files come in any order."""
        runs = self.latest_first("log", but)
        if not runs:
            return None
        latest, uptime = runs[0], ended.uptime
        last = latest.observed.last
        if uptime is None or last is None or not latest.by_uptime:
            return latest
        if ended.wall is not None and latest.origin is not None:
            before = EndTime(last, latest.origin + last)
            return self.after_jump(latest, before, event, ended, rotates, but)
        if not rotates or event.gc_id == 0:
            goes_on = event.gc_id != 0 and latest.observed.goes_on_with(uptime, None)
            return latest if goes_on or uptime >= last - SLACK_SECONDS else None
        over = [
            run
            for run in runs
            if run.observed.last is not None
            and run.observed.last <= uptime + SLACK_SECONDS
            and not run.exited
        ]

        def fit(run: Run) -> tuple[bool, bool, float]:
            goes_on = run.observed.goes_on_with(uptime + SLACK_SECONDS, event.gc_id)
            return goes_on, run.setup.collector == collector, run.observed.last or 0.0

        return max(over, key=fit, default=latest)

    def after_jump(
        self,
        run: Run,
        before: EndTime,
        event: Event,
        ended: EndTime,
        rotates: bool,
        but: Collection[str] = (),
    ) -> Run | None:
        """The run that goes on after the clocks have jumped, with no header to explain it."""
        if ended.uptime is None or before.uptime is None:
            return run
        went_on = ended.uptime >= before.uptime - SLACK_SECONDS
        if ended.jvm_start is not None and before.wall is not None:
            # A JVM can't start after it was last seen. Short of that, the clock was set.
            same = went_on and ended.jvm_start < before.wall
            return self._started_with(ended, but) or (run if same else None)
        older_file = rotates and event.gc_id != 0 and ended.uptime < (run.observed.first or 0)
        return run if went_on or older_file else None

    def _started_with(self, ended: EndTime, but: Collection[str]) -> Run | None:
        return next((r for r in self.latest_first("log", but) if _started_with(r, ended)), None)


def _started_with(run: Run, ended: EndTime) -> bool:
    start = ended.jvm_start
    if start is None or run.origin is None or not run.by_uptime:
        return False
    return abs(run.origin - start) <= SLACK_SECONDS


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()
