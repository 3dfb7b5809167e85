"""What a JVM did between two rows of jstat."""

from msgspec import Struct

from pipeline.studies.jstat_rules import CollectorName, Columns


class RunRates(Struct, kw_only=True):
    first_line: int
    last_line: int
    collector: CollectorName | None
    observed_seconds: float | None
    young_count: int | None
    full_count: int | None
    concurrent_count: int | None
    pause_seconds: float | None
    young_per_second: float | None
    full_per_second: float | None
    concurrent_per_second: float | None
    pause_percent: float | None


def rates_between(
    first: Columns, last: Columns, lines: tuple[int, int], collector: CollectorName | None
) -> RunRates:
    def growth(column: str) -> float | None:
        start, end = first.get(column), last.get(column)
        if start is None or end is None or end < start or first is last:
            return None
        return round(end - start, 6)

    def per_second(amount: float | None, scale: int = 1) -> float | None:
        return round(scale * amount / seconds, 6) if seconds and amount is not None else None

    seconds = growth("Timestamp")
    young, full, concurrent, paused = map(growth, ("YGC", "FGC", "CGC", "GCT"))
    if collector == "shenandoah":  # FGC and FGCT take in its concurrent phases
        young = full = paused = None
    if collector == "cms":  # FGC counts the two pauses of each cycle too
        full = None
    return RunRates(
        first_line=lines[0],
        last_line=lines[1],
        collector=collector,
        observed_seconds=seconds,
        young_count=_whole(young),
        full_count=_whole(full),
        concurrent_count=_whole(concurrent),
        pause_seconds=paused,
        young_per_second=per_second(young),
        full_per_second=per_second(full),
        concurrent_per_second=per_second(concurrent),
        pause_percent=per_second(paused, 100),
    )


def _whole(count: float | None) -> int | None:
    return None if count is None else round(count)
