"""A JVM's rates in its busiest hours. A heap must do for those, and a mean over days hides them."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

from pipeline.analysis.statistics.load import Load

LEAST_OF_AN_HOUR_SECONDS = 1800  # in less, a start-up would set the rate

Number = TypeVar("Number", int, float)


class PeakRates(Struct, frozen=True, array_like=True):
    """Each may come from another hour."""

    allocated_bytes_per_second: float | None = None
    pause_percent: float | None = None
    concurrent_cpu_percent: float | None = None

    def with_hour(self, load: Load, allocated_bytes: float | None) -> "PeakRates":
        is_enough = load.observed_seconds >= LEAST_OF_AN_HOUR_SECONDS
        return self.with_span(load, allocated_bytes) if is_enough else self

    def with_span(self, load: Load, allocated_bytes: float | None) -> "PeakRates":
        rate = None if allocated_bytes is None else allocated_bytes / load.observed_seconds
        percentages = load.percentages()
        return PeakRates(
            highest([self.allocated_bytes_per_second, rate]),
            highest([self.pause_percent, percentages["gc_seq_load"]]),
            highest([self.concurrent_cpu_percent, percentages["gc_conc_load"]]),
        )


def highest(values: Iterable[Number | None]) -> Number | None:
    return max((value for value in values if value is not None), default=None)
