"""The series of a fleet's JVM, from its sink records. It may have had several runs."""

import math
from collections.abc import Iterable

from pipeline.ingest.ergonomics import concurrent_workers_of
from pipeline.model.event import Event, Usage
from pipeline.model.jvm import Jvm
from pipeline.model.sample import Sample
from pipeline.parsers.items import JvmSetup
from pipeline.views.html.series import Series

UNDATED_RUNS = 4
ESTIMATED = "The log has no dates, so its times are estimated from when it was shipped."


class JvmSeries:
    """Runs with no dates that were shipped together overlap in time. So each is drawn by itself."""

    def __init__(self, runs: Iterable[Jvm]) -> None:
        ordered = sorted(runs, key=lambda run: run.start.timestamp() if run.start else 0)
        self._runs: dict[str | None, Jvm] = {run.run: run for run in ordered}
        self.latest = ordered[-1] if ordered else None
        undated = [run.run for run in ordered if run.start_estimated]
        self.notes = [ESTIMATED] * bool(undated)
        self._undated: set[str | None] = set(undated) if len(undated) > 1 else set()
        self.apart: dict[str | None, Series] = {
            run: Series("uptime") for run in undated[-UNDATED_RUNS:] if self._undated
        }
        if len(self.apart) < len(self._undated):
            self.notes.append(f"Of its {len(undated)} such runs, {UNDATED_RUNS} are drawn.")
        self.dated = Series("wall")
        self.starts = [run.start for run in ordered if run.start and run.run not in self._undated]

    def add(self, record: Event | Sample) -> None:
        time = record.end if isinstance(record, Event) else record.time
        series = self.apart.get(record.run) if record.run in self._undated else self.dated
        if series is None or time is None:
            return
        run, at = self._runs.get(record.run), time.timestamp()
        if series is not self.dated and record.uptime_seconds is not None:
            at = record.uptime_seconds + (
                record.duration_seconds if isinstance(record, Event) else 0
            )
        elif series is not self.dated:  # such as a failure, whose line has no stamp
            at = max(series.last, 0.0)
        if isinstance(record, Event):
            series.add_event(record, at, run.cpus if run else None, not _may_follow_gap(record))
        else:
            series.add_sample(record, at, *((_workers(run), run.cpus) if run else (None, None)))

    def by_title(self) -> dict[str, Series]:
        """Empty ones are left out, unless all are."""
        every = {"": self.dated} | {f"Run {run}": series for run, series in self.apart.items()}
        return {title: each for title, each in every.items() if not each.is_empty} or {
            "": self.dated
        }

    def pause_count(self) -> int:
        return sum(series.pause_bins.total() for series in self.by_title().values())


def _may_follow_gap(event: Event) -> bool:
    """A worker measures no allocation across a gap. Where there are GC ids, they settle it."""
    heap = event.heap or Usage()
    has_collected = (heap.before_bytes or 0) > (heap.after_bytes or math.inf)
    return event.allocated_bytes is None and (event.gc_id is not None or has_collected)


def _workers(jvm: Jvm) -> int:
    setup = JvmSetup(collector=jvm.collector, concurrent_workers=jvm.concurrent_workers)
    return concurrent_workers_of(setup, jvm.cpus)
