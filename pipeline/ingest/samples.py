"""Gives a sample its run and its rates, and says what it adds to the statistics.

A row of jstat names no run, so its run is found here, and the row is dropped if it counted before.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

from pipeline.analysis.jstat import JstatRuleState
from pipeline.analysis.statistics.totals import UNTIMED, hides_cycles
from pipeline.ingest.clock_sync import SURE_SECONDS
from pipeline.ingest.clocks import EndTime
from pipeline.ingest.counters import (
    REMEMBERED_POINTS,
    CounterDeltas,
    counters_of,
    has_gc_times,
    rates_of,
)
from pipeline.ingest.event_counter import Cursor
from pipeline.ingest.result import Arrival, ParseResult, TimedSample
from pipeline.ingest.run import Run
from pipeline.ingest.run_index import RunIndex
from pipeline.model.sample import Sample
from pipeline.model.units import as_date
from pipeline.parsers.items import JvmSetup
from pipeline.parsers.masking import MAX_FLAGS, jvm_flags

_COLLECTORS = {
    "Copy": "Serial",
    "ParNew": "CMS",
    "PS": "Parallel",
    "G1": "G1",
    "ZGC": "ZGC",
    "Shenandoah": "Shenandoah",
}


def sample_order(samples: Sequence[Sample]) -> list[int]:
    """The order in which to take one JVM's samples, as their indexes.

    The process's own description is first: use is held against its -Xmx. The rest go by time, but
    those with the same set of counters go by these, since a clock can step back.
    """
    times = [_stamp(sample) for sample in samples]
    counters = [counters_of(sample) for sample in samples]
    order = sorted(range(len(samples)), key=lambda i: (samples[i].process is None, times[i]))
    places = defaultdict(list)
    for place, index in enumerate(order):
        if counters[index]:
            places[tuple(counters[index])].append(place)
    for alike in places.values():
        series = sorted((order[place] for place in alike), key=lambda i: [*counters[i].values()])
        _put_off_misfits(series, times)
        for place, index in zip(alike, series, strict=True):
            order[place] = index
    return order


def _put_off_misfits(series: list[int], times: list[float]) -> None:
    """A sample whose stamp and counters disagree goes after the next, so that it shows as such."""
    stamps = [times[index] for index in series]
    for at, stamp in enumerate(stamps[:-1]):
        following = stamps[at + 1]
        if at:
            misfit = stamps[at - 1] <= following and not stamps[at - 1] <= stamp <= following
        else:
            misfit = following < stamp < stamps[-1]  # its counters dipped
        if misfit:
            series[at], series[at + 1] = series[at + 1], series[at]


def take_profiled(sample: Sample, run: Run, result: ParseResult, arrival: Arrival | None) -> None:
    if learn_setup(sample, run) or not run.events:
        result.changed_runs[run.id] = run
    time = _stamp(sample)
    timed = measure(sample, run, time, max(time - arrival.now, 0.0) if arrival else 0.0)
    timed.end = time
    if arrival and arrival.is_future(time):
        result.wild_stamps += 1
        timed.end = arrival.now
    if arrival and timed.growth and arrival.is_future(timed.growth.end):
        timed.origin = arrival.now - timed.growth.end
    result.samples.append(timed)


def _stamp(sample: Sample) -> float:
    return sample.time.timestamp() if sample.time else 0.0


def measure(sample: Sample, run: Run, position: float | None, ahead: float = 0.0) -> TimedSample:
    """With no position, its counters add their growth but no time."""
    run.events += 1
    sample.run, added = run.id, None
    if counters := counters_of(sample):
        series = run.counter_series.setdefault(sample.kind, CounterDeltas())
        if position is None:
            return TimedSample(sample, run, series.add_untimed(counters))
        since, added = series.add(position, counters, ahead)
        sample.rates = rates_of(since) if since and since.seconds else None
        if (
            added
            and (interval := added.interval)
            and hides_cycles(sample, "cycle_seconds" in interval.counters)
        ):
            untimed = interval._replace(counters=interval.counters | {"cycle_seconds": UNTIMED})
            added = added._replace(interval=untimed)
    return TimedSample(sample, run, added)


def learn_setup(sample: Sample, run: Run) -> bool:
    """True if that changed the run."""
    before, process = run.setup, sample.process
    names = (_COLLECTORS.get(collector.name.split(" ")[0]) for collector in sample.collectors)
    flags = process and jvm_flags(f"{process.command_line or ''} {process.jvm_arguments or ''}")
    all_flags = tuple(dict.fromkeys((*(before.flags or ()), *flags))) if flags else None
    xmx_bytes = process and process.xmx_bytes
    setup = JvmSetup(
        collector=next(filter(None, names), None),
        flags=all_flags and all_flags[:MAX_FLAGS],
        # The heap's own maximum leaves out a survivor space, and moves as that does.
        heap_max_bytes=xmx_bytes or before.heap_max_bytes or sample.heap_max_bytes,
        cpus=len(sample.host_cpus) - 1 if len(sample.host_cpus) > 1 else None,
    )
    run.learn(setup)
    return run.setup != before


class _JstatReading:
    """It is placed by the number of collections so far, which every form of jstat prints."""

    def __init__(self, sample: Sample) -> None:
        self.uptime, self.counters = sample.uptime_seconds, counters_of(sample)
        self.position = float(sum(collector.count or 0 for collector in sample.collectors))
        self.form = crc32(form_of(sample).encode())
        self.digest = crc32(repr(sample.columns).encode(), self.form)

    def is_behind(self, run: Run) -> bool:
        return _series(run).runs_back(self.uptime, self.counters)

    def fits(self, run: Run) -> bool:
        return _series(run).fits(self.uptime, self.counters)

    def began_apart_from(self, run: Run, arrival: Arrival) -> bool:
        """After a gap, higher counters may be another JVM's. A live JVM's start is known."""
        if not ((began := run.guessed_origin) and self.uptime and self.is_after_gap(run)):
            return False
        later = arrival.read_at - self.uptime - began
        if run.was_live:
            return abs(later) > SURE_SECONDS
        # A row that has waited gives too late a start, but never one that is too early.
        return later < -SURE_SECONDS and not arrival.in_order

    def is_after_gap(self, run: Run) -> bool:
        """One row shows no interval, so then only a JVM that was live has a gap."""
        times = [time for time, _ in _series(run).points[-REMEMBERED_POINTS:]]
        interval = max((b - a for a, b in pairwise(times)), default=0 if run.was_live else math.inf)
        return bool(times and self.uptime and self.uptime - times[-1] > longest_step(interval))


def longest_step(interval: float) -> float:
    """Between two rows of jstat that follow on, as where jstat was started anew for a rotation."""
    return max(SURE_SECONDS, 2 * interval)


def form_of(sample: Sample) -> str:
    """-gccause has the columns of -gcutil, and the causes."""
    return f"{list(sample.columns)} {sample.last_cause is None}"


def count_row(
    sample: Sample, cursor: Cursor, runs: RunIndex, result: ParseResult, arrival: Arrival | None
) -> Run:
    row, known = _JstatReading(sample), runs.latest_first("jstat")
    if arrival and cursor.jstat_form is None:  # a file's first row
        known = [run for run in known if not row.began_apart_from(run, arrival)]
    if cursor.in_other_jstat:
        known, cursor.in_other_jstat = [run for run in known if row.is_behind(run)], False
    current = next((run for run in known if run.id == cursor.run), known[0] if known else None)
    goes_on = current and row.form in current.furthest_rows and not row.is_behind(current)
    after_break = cursor.position is None
    if current and goes_on and after_break:
        current = _last_before(row, current, known)
    suspects = [current] if current and goes_on and not after_break else known
    if run := next((run for run in suspects if _is_repeat(row, run, cursor)), None):
        result.repeats.append(sample)
        cursor.replaying = True
    else:
        run = current if goes_on else _run_of(row, current, known, cursor)
        is_late = run is not None and row.is_behind(run)
        run = run or runs.begin(sample.columns, "jstat")
        previous = cursor.position if cursor.run == run.id and not is_late else None
        run.counted.cover(row.position if previous is None else previous, row.position)
        run.counted.remember(row.digest, row.position, 8 * runs.kept_hashes)
        _measure(sample, row, run, result)
        result.samples[-1].late, cursor.replaying = is_late, False
    cursor.run, cursor.jstat_form = run.id, row.form
    cursor.position, cursor.last = row.position, EndTime(row.uptime)
    return run


def date_rows(result: ParseResult, arrival: Arrival) -> None:
    """jstat has no dates. As with a log, the newest row has waited least and places the others."""
    for timed in reversed(result.samples):
        run, position = timed.run, timed.sample.uptime_seconds or 0.0
        guess = arrival.read_at - position
        if timed.sample.uptime_seconds is not None:
            if run.guess_origin(guess):
                result.changed_runs[run.id] = run
            guess = run.guessed_origin or guess
        timed.origin, timed.end = guess, guess + position
        timed.sample.time, timed.sample.time_estimated = as_date(timed.end), True


def check_rows(result: ParseResult, cursor: Cursor) -> None:
    """The rules compare a row with the one before, so they pass over those that came late."""
    for timed in (timed for timed in result.samples if not timed.late):
        rules, columns = cursor.jstat, timed.sample.columns
        if rules is None or rules.run != timed.run.id or columns.keys() ^ (rules.latest or columns):
            result.findings += rules.judge(None) if rules else []
            rules = cursor.jstat = JstatRuleState(timed.run.id, timed.run.stream)
        result.findings += rules.see(timed.sample)


def _is_repeat(row: _JstatReading, run: Run, cursor: Cursor) -> bool:
    counted = run.counted.has(row.digest, row.position)
    if counted:  # the rows of an idle JVM may be all alike
        is_retry = row.uptime is not None and not cursor.has_offsets
        is_next = (cursor.jstat_form, cursor.position) == (row.form, row.position)
        return is_retry or cursor.replaying or (row.is_behind(run) and not is_next)
    is_first = _series(run).points[:1] == [(row.uptime or 0, row.counters)]
    can_check = run.counted.can_check(row.position)
    may_be_copy = is_first or cursor.replaying or (can_check and row.fits(run))
    return counted is None and may_be_copy and run.id == cursor.run and row.is_behind(run)


def _last_before(row: _JstatReading, current: Run, known: list[Run]) -> Run:
    """The file that was read last may be an older one, which came late or was sent again."""
    end = current.furthest_rows[row.form][0]
    between = (
        run
        for run in known
        if row.form in run.furthest_rows and not row.is_behind(run)
        if run is known[0] or all(counted.first >= end for counted in run.counted.ranges)
    )
    return max((current, *between), key=lambda run: run.furthest_rows[row.form])


def _run_of(
    row: _JstatReading, current: Run | None, known: list[Run], cursor: Cursor
) -> Run | None:
    """A counter or an uptime that falls shows another JVM, unless there is a reason for it."""
    if current and row.form in current.furthest_rows:
        collections, uptime = current.furthest_rows[row.form]
        fell = row.position < collections or (row.uptime or 0.0) < uptime
        is_overtaken = len(current.furthest_rows) > 1 and not fell and row.fits(current)
        is_late = _series(current).has_gap_for(row.uptime or 0.0, row.counters)
        if is_overtaken or (is_late and not cursor.has_offsets):
            return current
    return next((run for run in known if row.form not in run.furthest_rows and row.fits(run)), None)


def _measure(sample: Sample, row: _JstatReading, run: Run, result: ParseResult) -> None:
    if learn_setup(sample, run) or not run.events:
        result.changed_runs[run.id] = run
    reached = row.position, row.uptime or 0.0
    run.furthest_rows[row.form] = max(reached, run.furthest_rows.get(row.form, reached))
    # All forms share one series. It follows the best: one with GC times, then one with a clock.
    series = _series(run)
    had_times = any(has_gc_times(counters) for _, counters in series.points)
    if had_times and not has_gc_times(row.counters):
        run.events, sample.run = run.events + 1, run.id
        result.samples.append(TimedSample(sample, run, None))
        return
    if has_gc_times(row.counters) and not had_times:
        run.by_uptime, run.counter_series = None, {}
    if row.uptime is not None and not run.by_uptime:
        run.by_uptime, _series(run).points = True, []
    timed = measure(sample, run, None if run.by_uptime and row.uptime is None else row.uptime or 0)
    if row.uptime is None and timed.growth:
        timed.growth = timed.growth._replace(interval=None)
    result.samples.append(timed)


def _series(run: Run) -> CounterDeltas:
    return run.counter_series.setdefault("jstat", CounterDeltas())
