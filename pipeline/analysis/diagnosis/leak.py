"""`memory-leak` and `direct-memory-growth`: memory use that rises steadily, and still does.

The rise is found by least squares over any number of points, in bounded state.
"""

import math
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import Struct, field

from pipeline.analysis.diagnosis.climb import LEAST_SECONDS
from pipeline.analysis.diagnosis.episodes import REFUTED
from pipeline.analysis.diagnosis.rule import Evidence, RuleContext, Verdict
from pipeline.model.finding import Severity

MAX_STRETCHES = 16
START_SECONDS = 90  # a JVM that dies sooner may still have been loading its data

LEAST_R_SQUARED = 0.7
LEAST_T_VALUE = 4
SURE_T_VALUE, SURE_POINTS = 6, 5  # less is only `info`
LEAST_TAIL_POINTS = 3
SAME_SLOPE = 0.15  # a longer rise within this of the best-fitting one's is the same leak
TAIL = 0.25  # of the time of growth
# How fast the tail must rise, against the whole, for the finding to open and to stay open.
OPENING_SLOPE, LASTING_SLOPE = 0.5, 0.2


class Fit(Struct, array_like=True, frozen=True, gc=False):
    """The line through some successive points, as moments that merge exactly."""

    first: float
    last: float
    n: int
    mean_time: float
    mean: float
    time_squares: float = 0.0
    products: float = 0.0
    squares: float = 0.0

    def after(self, earlier: "Fit") -> "Fit":
        n = earlier.n + self.n
        later, higher = self.mean_time - earlier.mean_time, self.mean - earlier.mean
        weight = earlier.n * self.n / n
        return Fit(
            earlier.first,
            self.last,
            n,
            earlier.mean_time + later * self.n / n,
            earlier.mean + higher * self.n / n,
            earlier.time_squares + self.time_squares + weight * later * later,
            earlier.products + self.products + weight * later * higher,
            earlier.squares + self.squares + weight * higher * higher,
        )

    @property
    def span(self) -> float:
        return self.last - self.first

    @property
    def slope(self) -> float:
        return self.products / self.time_squares if self.time_squares > 0 else 0.0

    @property
    def latest(self) -> float:
        """Where the line stands at its last point."""
        return self.mean + self.slope * (self.last - self.mean_time)

    @property
    def r_squared(self) -> float:
        return min(self.slope * self.products / self.squares, 1.0) if self.squares > 0 else 0.0

    @property
    def t_value(self) -> float:
        """The slope over its standard error."""
        r_squared = self.r_squared
        return math.sqrt(r_squared * max(self.n - 2, 0) / max(1 - r_squared, 1e-12))


class Trend(Struct, array_like=True):
    """Stretches that widen with their age, so both the last hour and the last month show."""

    stretches: list[Fit] = []

    def add(self, time: float, value: float) -> None:
        stretches = self.stretches
        stretches.append(Fit(time, time, 1, time, value))
        if len(stretches) > MAX_STRETCHES:
            coarseness = [  # how wide each two would be as one, for their age
                (later.last - fit.first) / (time - fit.first) if time > fit.first else 0.0
                for fit, later in pairwise(stretches)
            ]
            at = coarseness.index(min(coarseness))
            stretches[at : at + 2] = [stretches[at + 1].after(stretches[at])]

    def tails(self) -> Iterator[Fit]:
        """The fit of the latest stretch, then of the latest two, and so on to that of all."""
        return accumulate(reversed(self.stretches), Fit.after)

    def is_step(self, whole: Fit) -> bool:
        """Whether one jump between two levels explains this tail better than its line does."""
        stretches = [fit for fit in self.stretches if fit.first >= whole.first]
        heads = accumulate(stretches[:-1], lambda head, fit: fit.after(head))
        rests = reversed(list(accumulate(reversed(stretches[1:]), Fit.after)))
        off_line = whole.squares * (1 - whole.r_squared)
        return any(a.squares + b.squares < off_line for a, b in zip(heads, rests, strict=True))

    def highest_before(self, time: float) -> float:
        """A stretch keeps no peak, but a wave's is at about one and a half deviations."""
        earlier = (fit for fit in self.stretches if fit.last < time)
        return max((fit.mean + 1.5 * math.sqrt(fit.squares / fit.n) for fit in earlier), default=0)


class Growth(NamedTuple):
    since: float
    until: float
    bytes_per_second: float
    used_bytes: int  # as last measured
    proven_at: float  # from here on, it was seen to go on
    fit: Fit | None = None


class GrowthRule(Struct, array_like=True):
    trend: Trend = field(default_factory=Trend)
    # While it rises. A leak brings collections ever closer, so if they stop, it was none.
    stale_at: float | None = None
    used_bytes: int = 0
    has_outlasted_warm_up: bool = False

    @property
    def rising(self) -> bool:
        return self.stale_at is not None

    def add(self, clock: float, used_bytes: int) -> None:
        self.trend.add(clock, used_bytes)
        self.used_bytes = used_bytes

    def keep(self, growth: Growth, context: RuleContext) -> None:
        self.stale_at = context.clock + 2 * (growth.until - growth.since)
        self.has_outlasted_warm_up = _is_warmed_up(growth.until, context)

    def take_back(self, code: str, is_refuted: bool = True) -> Iterator[Verdict]:
        if self.rising:
            self.stale_at, self.has_outlasted_warm_up = None, False
            yield Verdict(code, facts=(REFUTED,) if is_refuted else ())

    def steady_rise(
        self, least_bytes: float, context: RuleContext, proven_since: float = math.inf
    ) -> Growth | None:
        """A rise that began after `proven_since` may be only garbage, and does not count."""
        fits = list(self.trend.tails())
        least_slope = LASTING_SLOPE if self.rising else OPENING_SLOPE
        least_span = LEAST_SECONDS if context.timed else -math.inf
        rises = [
            fit
            for fit in fits
            if fit.first <= proven_since
            and fit.span >= least_span
            and fit.slope * fit.span >= least_bytes
            and _fits_well(fit)
        ]
        for fit in sorted(rises, key=lambda fit: -fit.t_value):
            if self._is_new_growth(fit, least_bytes):
                tail = _tail(fit, fits)
                if tail.slope >= least_slope * fit.slope:
                    proven_at = fit.last - tail.span / 2
                    alike = (f for f in fits if abs(f.slope / fit.slope - 1) <= SAME_SLOPE)
                    fit = max((fit, *filter(_fits_well, alike)), key=lambda f: f.span)
                    return Growth(fit.first, fit.last, fit.slope, self.used_bytes, proven_at, fit)
        return None

    def _is_new_growth(self, fit: Fit, least_bytes: float) -> bool:
        """A live set that only climbs back to where it has been follows the traffic."""
        is_higher = fit.latest >= self.trend.highest_before(fit.first) + least_bytes
        return is_higher and not self.trend.is_step(fit)


def _fits_well(fit: Fit) -> bool:
    return fit.r_squared >= LEAST_R_SQUARED and fit.t_value >= LEAST_T_VALUE


def _tail(whole: Fit, fits: list[Fit]) -> Fit:
    return next(fit for fit in fits if fit.span >= TAIL * whole.span and fit.n >= LEAST_TAIL_POINTS)


def _is_warmed_up(clock: float, context: RuleContext) -> bool:
    return context.age_seconds - (context.clock - clock) >= context.thresholds.warm_up_seconds


def growth_verdict(
    code: str,
    growth: Growth,
    limit_bytes: float | None,
    context: RuleContext,
    facts: tuple[str, ...],
    is_crowded: bool,
) -> Verdict:
    """With `facts`, it has filled its space. Age excuses growth, but not that."""
    fit, is_excused = growth.fit, not facts and not _is_warmed_up(growth.proven_at, context)
    room = max(limit_bytes - growth.used_bytes, 0) if limit_bytes else None
    left = None if room is None else context.seconds(room / growth.bytes_per_second)
    severity: Severity = "critical" if facts and left is None else "info"
    if "ran_out" in facts:
        severity = "critical"
    elif limit_bytes and left is not None and not is_excused:
        severity = _severity(fit, limit_bytes, left, is_crowded, context)
    evidence: Evidence = {
        "growth_bytes_per_second": growth.bytes_per_second if context.timed else None,
        "seconds_to_exhaustion": left,
        "live_bytes": growth.used_bytes,
        "limit_bytes": limit_bytes,
        "span_seconds": context.seconds(growth.until - growth.since),
        "count": fit.n if fit else None,
        "r_squared": fit.r_squared if fit else None,
    }
    if context.timed and is_excused:
        evidence["age_seconds"] = context.age_seconds
    if facts and context.timed and context.age_seconds < START_SECONDS:
        facts = *facts, "at_start"
    return Verdict(code, severity, evidence, facts=facts, since=growth.since)


def _severity(
    fit: Fit | None, limit_bytes: float, left_seconds: float, is_crowded: bool, context: RuleContext
) -> Severity:
    limits = context.thresholds
    if fit and not is_crowded:
        is_sure = (
            fit.n >= SURE_POINTS
            and fit.t_value >= SURE_T_VALUE
            and 100 * fit.slope * fit.span / limit_bytes >= 2 * limits.leak_growth_percent
        )
        if not is_sure or left_seconds > limits.leak_warning_seconds:
            return "info"
        is_sized = context.setup.heap_max_bytes or context.setup.heap_max_estimate_bytes
        if not is_sized and fit.latest <= limit_bytes / 2:
            return "warning"  # the heap may yet grow
    return "critical" if left_seconds <= limits.leak_critical_seconds else "warning"
