"""What holds within a row of jstat, and for which collectors."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

Columns = Mapping[str, float | None]
CollectorName = Literal["serial", "parallel", "cms", "g1", "zgc", "shenandoah"]

SIZE_ROUNDING = 0.0011  # as in OpenJDK's own tests
TIME_ROUNDING = 0.0021  # four figures, each rounded to a millisecond


class Rule(NamedTuple):
    text: str
    columns: tuple[str, ...]
    test: Callable[..., bool]

    def holds(self, row: Columns) -> bool:
        """A rule says nothing about a row that lacks one of its values."""
        values = [row.get(column) for column in self.columns]
        return None in values or self.test(*values)


def collector_of(row: Columns) -> CollectorName | None:
    """Serial, Parallel and CMS can print the very same row, so they are None.

    So is G1 where the row holds only percentages.
    """
    eden, survivor = row.get("EC", row.get("E")), row.get("S1C", row.get("S1"))
    if eden is None and not row.get("YGC") and row.get("FGC") is not None:
        return "shenandoah"
    if survivor is None and row.get("FGC") is None:
        return "zgc"
    return "g1" if row.get("S0C") == 0 else None


def rules_for(row: Columns, collector: CollectorName | None) -> Iterator[Rule]:
    yield from _ALWAYS
    if collector != "zgc":  # it gives the young generation -Xms as its minimum, and goes below
        yield _at_most("NGCMN", "NGC")
    if collector != "shenandoah":  # its OC is the largest heap
        yield OLD_SIZE
    if collector in ("serial", "cms", "g1"):
        yield YOUNG_SIZE
    else:  # Parallel leaves gaps between its spaces
        yield Rule(
            "NGC >= S0C + S1C + EC", _YOUNG, lambda n, *parts: sum(parts) - n < SIZE_ROUNDING
        )
    if times := [column for column in ("YGCT", "FGCT", "CGCT") if row.get(column) is not None]:
        yield _sum("GCT", times, TIME_ROUNDING)


def _at_most(small: str, large: str) -> Rule:
    return Rule(f"{small} <= {large}", (small, large), lambda a, b: a <= b)


def _sum(total: str, parts: list[str], rounding: float) -> Rule:
    text = f"{total} = {' + '.join(parts)}"
    return Rule(text, (total, *parts), lambda whole, *each: abs(whole - sum(each)) <= rounding)


def _percentage(column: str) -> Rule:
    return Rule(f"0 <= {column} <= 100", (column,), lambda value: 0 <= value <= 100)


YOUNG_SIZE = _sum("NGC", ["S0C", "S1C", "EC"], SIZE_ROUNDING)
OLD_SIZE = _sum("OC", ["OGC"], SIZE_ROUNDING)
_YOUNG = YOUNG_SIZE.columns
_ALWAYS = (
    *(_at_most(f"{area}MN", area) for area in ("OGC", "MC")),
    *(_at_most(area, f"{area}MX") for area in ("NGC", "OGC", "MC")),
    *(_at_most(space, "NGC") for space in ("S0C", "S1C", "EC")),
    *(_at_most(f"{space}U", f"{space}C") for space in ("S0", "S1", "E", "O", "M", "CCS")),
    *map(_percentage, ("S0", "S1", "E", "O", "M", "CCS")),
)
