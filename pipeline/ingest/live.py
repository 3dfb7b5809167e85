"""When events happened by the worker's clock. Only the recent ones move gauges and raise alerts."""

from collections.abc import Sequence

from pipeline.ingest.clock_sync import LEAST_SECONDS, SURE_SECONDS, ClockSync
from pipeline.ingest.result import Arrival, ParseResult, TimedEvent, TimedSample
from pipeline.ingest.run_index import NEIGHBOUR_RUNS, RunIndex

CRASH_LOOP_SECONDS = 600  # longer than Kubernetes backs off
LEAST_SHIFT_SECONDS = 60  # less is the time that lines take to arrive


def place_in_time(result: ParseResult, arrival: Arrival) -> None:
    items: Sequence[TimedEvent | TimedSample] = [*result.events, *result.samples]
    shifts: dict[str, float | None] = {}
    before = {following.id: run.clock_sync for run, following in result.restarts}
    for timed in reversed(items):
        if timed.run.id not in shifts:
            shifts[timed.run.id] = _shift(timed, arrival, before.get(timed.run.id))
        timed.shift = shifts[timed.run.id]


def order_undated_runs(result: ParseResult, runs: RunIndex) -> None:
    """Runs that are shipped together all seem to end then, so the longest would start first.

    Readers take a JVM's flags from the run that started last, so that must be the last to log.
    """
    items: Sequence[TimedEvent | TimedSample] = result.events or result.samples
    if len(runs.runs) < 2 or not items:
        return
    latest = items[-1].run
    if latest.moved_start is not None:
        latest.moved_start, result.changed_runs[latest.id] = None, latest
    if (following := latest.guessed_start) is None:
        return
    for rank, run in enumerate(reversed(runs.runs)):
        if run is latest or run.was_live or (start := run.guessed_start) is None:
            continue
        if start > following - 1:
            if rank == NEIGHBOUR_RUNS:  # with this room, a backlog need not move all at each batch
                following -= latest.observed.last or 0.0
            start = run.moved_start = following - max(run.observed.last or 0.0, 1.0)
            result.changed_runs[run.id] = run
        following = start


def place_earlier(results: Sequence[ParseResult]) -> None:
    """Once a log has shown that it is live, so was what came just before in the same batch."""
    shifts: dict[str, float | None] = {}
    for result in reversed(results if len(results) > 1 else ()):
        items: Sequence[TimedEvent | TimedSample] = [*result.events, *result.samples]
        for timed in items:
            latest = shifts.setdefault(timed.run.id, timed.shift)
            timed.shift = latest if timed.shift is None else timed.shift


def _shift(
    newest: TimedEvent | TimedSample, arrival: Arrival, before: ClockSync | None
) -> float | None:
    """`before` is of the run that this one follows in its log, if it has just begun."""
    run, wall, position = newest.run, newest.wall or arrival.now, newest.position
    has_dates = run.origin is not None or run.source == "profiler"
    # A shipper's own times are the better, as no queue delays them. But its clock may be wrong too.
    is_fresh = not has_dates and arrival.now - arrival.read_at < LEAST_SHIFT_SECONDS
    arrived_at = arrival.read_at if is_fresh else arrival.now
    least_seconds = SURE_SECONDS if position is None else LEAST_SECONDS
    position = arrived_at if position is None else position
    if (sync := run.clock_sync) is None:
        offset = arrived_at - position
        sync = run.clock_sync = ClockSync(position, offset, offset, arrived_at)
        # A JVM in a crash loop logs all at once, but each run comes no sooner than it could have.
        waited = arrived_at - before.arrived_at if before and not has_dates else 0.0
        if max(position, 2 * LEAST_SECONDS) <= waited <= CRASH_LOOP_SECONDS:
            sync.offset = sync.least_offset
    is_confirmed = sync.see(position, arrived_at, least_seconds)
    if sync.offset is None:
        sync.skew_seconds = None
        return 0.0 if has_dates else None
    happened_at = position + sync.offset
    sync.skew_seconds = happened_at - (newest.stated or wall) if is_confirmed else None
    return happened_at - wall if abs(happened_at - wall) >= LEAST_SHIFT_SECONDS else 0.0
