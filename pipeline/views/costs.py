"""The figures of a cost, in words."""

from collections.abc import Callable

from pipeline.model.answers import Cost
from pipeline.model.units import UNKNOWN

MEANS = "Each figure is a mean over the period, so a JVM that ran for half of it counts as 0.5."


def columns(total: Cost) -> dict[str, Callable[[Cost], str]]:
    """Money is shown only where a price was given."""
    figures: dict[str, Callable[[Cost], str]] = {
        "JVMs": lambda row: amount(row.jvms or None),  # a log may have no times
        "cores lost": lambda row: amount(row.cores_lost),
        "heap GiB": lambda row: amount(row.heap_gib),
        "GiB to free": lambda row: amount(row.freeable_gib),
    }
    if total.cpu_money is not None:
        figures["CPU a month"] = lambda row: _money(row.cpu_money)
    if total.memory_money is not None:
        figures["memory a month"] = lambda row: _money(row.memory_money)
    return figures


def jvms(mean: float) -> str:
    return f"{amount(mean)} JVM" + "s" * (amount(mean) != "1")


def amount(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if value >= 100 else "<0.001" if 0 < value < 0.001 else f"{value:.3g}"


def _money(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.2f}"
