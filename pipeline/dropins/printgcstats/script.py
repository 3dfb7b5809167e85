"""Turns a log's events, in order, into the lines that the PrintGCStats script would print."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from pipeline.dropins.printgcstats.numbering import NumberedEvents
from pipeline.dropins.printgcstats.table import (
    GC,
    MB,
    PHASE_ROWS,
    ROWS,
    IntervalTables,
    RowValue,
    SizeRows,
    StatTable,
    concurrent_time,
    is_cms_mark,
    pause_row,
    pause_times,
    summary,
)
from pipeline.dropins.replay import Replay, end_of, is_unified
from pipeline.errors import UserError
from pipeline.files.reading import LogSet
from pipeline.ingest.result import TimedEvent
from pipeline.model.event import Event
from pipeline.parsers.items import ACCUMULATED, APPLICATION, Timing

NAMES = ("cpus", "ncpu", "interval", "plot", "plotcolumns", "verbose")
MAX_CPUS = 100_000
MIN_VALUE = 1e-6  # cpus and interval are divisors

_TIMING_ROWS = {APPLICATION: "apptime(s)", **PHASE_ROWS}
# The share of all allocation that the table may miss without a warning.
MAX_UNCOUNTED_SHARE = 0.1


@dataclass(frozen=True)
class ScriptOptions:
    """The script's variables, which are set as `-v name=value`."""

    cpus: float | None
    interval_seconds: float
    plot: str | None
    plot_columns: int
    verbose: bool

    @classmethod
    def parse(cls, assignments: Iterable[str]) -> "ScriptOptions":
        given = dict(map(_split, assignments))
        plot = given.get("plot") or None
        if plot and plot not in ROWS:
            raise UserError(f"There is no row '{plot}' to plot. The rows are {', '.join(ROWS)}.")
        cpus = _number(given, "cpus")
        if not (plot or cpus) or cpus > MAX_CPUS:
            raise UserError(
                f"Give the number of CPUs that the JVM had, above 0 and up to {MAX_CPUS:,}, "
                "as in -v cpus=4."
            )
        return cls(
            cpus=cpus or None,
            interval_seconds=_number(given, "interval"),
            plot=plot,
            plot_columns=_plot_columns(given, plot),
            verbose=bool(_number(given, "verbose")),
        )


def _split(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals or name not in NAMES:
        raise UserError(
            f"'-v {assignment}' is not understood. Write -v name=value, "
            f"where the name is one of {', '.join(NAMES)}."
        )
    return "cpus" if name == "ncpu" else name, value


def _number(given: dict[str, str], name: str) -> float:
    """As in awk, a variable that is unset or empty is 0."""
    try:
        value = float(given.get(name) or 0)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise UserError(f"{name} must be a number that is not negative, and is '{given[name]}'.")
    if 0 < value < MIN_VALUE:
        raise UserError(f"{name} must not be below {MIN_VALUE:f}, and is '{given[name]}'.")
    return value


def _plot_columns(given: dict[str, str], plot: str | None) -> int:
    if not given.get("plotcolumns"):
        return 2 if plot and plot.endswith("(MB)") else 4
    columns = _number(given, "plotcolumns")
    if columns not in (1, 2, 3, 4):
        raise UserError(f"plotcolumns must be 1, 2, 3 or 4, and is '{given['plotcolumns']}'.")
    return int(columns)


class PrintGCStats:
    def __init__(self, logs: LogSet, options: ScriptOptions) -> None:
        self._numbering, self._replay, self._options = NumberedEvents(logs), Replay(logs), options
        self._table, self._sizes = StatTable(), SizeRows()
        seconds = options.interval_seconds
        self._intervals = IntervalTables(seconds) if seconds else None
        self._accumulated: dict[str, float] = {}
        self._unstamped = count()
        # The script read the pauses of G1 until they gained a cause, and left its marking out.
        self._in_early_g1 = self._left_out_marking = False
        self._detailed_run: str | None = None

    def lines(self) -> Iterator[str]:
        for line, entry in self._numbering.by_line(self._replay.batches()):
            if isinstance(entry, Timing):
                yield from self._take_timing(entry, line)
            else:
                yield from self._take_event(entry, line)
        if self._options.cpus and not self._options.plot:
            clock = self._replay.clock
            elapsed = max(clock.elapsed - clock.missing_seconds, 0.0)
            yield from summary(self._table, elapsed, self._options.cpus, self._accumulated)

    def caveats(self) -> Iterator[str]:
        yield from self._replay.caveats()
        if self._options.plot:
            return
        if self._replay.hides_concurrent_time:
            yield "The log leaves out concurrent work, so gc_tot_load is a lower bound."
        if self._left_out_marking:
            yield (
                "As in the awk script, the loads leave out the concurrent work of G1 before JDK 8. "
                "gcstream analyze counts it."
            )
        unknown = [name for name in ("alloc", "promo") if not self._table[f"{name}(MB)"].count]
        if unknown and self._replay.clock.elapsed:
            yield f"The log does not show {' or '.join(unknown)}, so a rate of 0 means unknown."
        counted = self._table["alloc(MB)"].total
        missed = self._sizes.allocated_bytes / MB - counted
        if self._sizes.skipped and missed > MAX_UNCOUNTED_SHARE * (counted + missed):
            yield (
                f"As in the awk script, alloc(MB) skips full collections. With them it is "
                f"{counted + missed:.0f} MB, as gcstream analyze has it."
            )

    def _take_timing(self, timing: Timing, line: int) -> Iterator[str]:
        if timing.name in ACCUMULATED:
            self._accumulated[timing.name] = timing.seconds
        else:
            sample = RowValue(_TIMING_ROWS[timing.name], timing.seconds)
            yield from self._record([sample], timing.uptime_seconds, line)

    def _take_event(self, timed: TimedEvent, line: int) -> Iterator[str]:
        event, clock = timed.event, self._replay.clock
        stamp = clock.start_of(timed)
        if stamp is not None and event.kind != "pause":
            stamp = end_of(event, stamp)
        samples = self._samples(timed)
        yield from self._record(samples, stamp, line)
        if samples and stamp is not None and event.kind != "safepoint" and not is_cms_mark(event):
            clock.advance(stamp)
            if self._intervals:
                yield from self._intervals.block_if_due(clock, line)

    def _samples(self, timed: TimedEvent) -> list[RowValue]:
        event = timed.event
        if event.kind == "safepoint":
            return [RowValue("safept(s)", event.duration_seconds)]
        if event.kind == "pause":
            if event.collector == "G1" and event.generation == "young":
                self._in_early_g1 = event.cause is None
            return self._pause_samples(event, is_unified(timed))
        if self._in_early_g1 and event.collector == "G1":
            self._left_out_marking = True
            return []
        return [*concurrent_time(event), *self._sizes.samples(event)]

    def _pause_samples(self, pause: Event, unified: bool) -> list[RowValue]:
        row = pause_row(pause, unified)
        if pause.young:
            self._detailed_run = pause.run
        elif row == "gen0(s)" and unified and pause.run == self._detailed_run:
            # The scavenge gave up at once and logged only heap sizes, which the young
            # generation's sizes from other pauses can't be compared with.
            self._sizes.skip(pause)
            return list(pause_times(pause, "gen0t(s)"))
        return [*pause_times(pause, row), *self._sizes.samples(pause)]

    def _record(self, samples: Iterable[RowValue], stamp: float | None, line: int) -> Iterator[str]:
        options = self._options
        for sample in samples:
            self._add(sample)
            if options.verbose and not sample.is_inner:
                yield f"{sample.row}:{line}:{_as_awk_prints(sample.value)}"
            if options.plot == sample.row or (options.plot == GC and sample.is_pause):
                yield self._point(stamp, sample.value)

    def _add(self, sample: RowValue) -> None:
        self._table[sample.row].add(sample.value)
        if sample.is_pause:
            self._table[GC].add(sample.value, sample.is_counted)
        if self._intervals:
            self._intervals.table[sample.row].add(sample.value)

    def _point(self, stamp: float | None, value: float) -> str:
        start = next(self._unstamped) if stamp is None else stamp
        columns = (start, value, start + value, value)[: self._options.plot_columns]
        return " ".join(f"{column:9.7f}" for column in columns)


def _as_awk_prints(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() else f"{value:.6g}"
