"""`cost` in a terminal."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.sizing.cost import COST_NAMES
from pipeline.model.answers import Cost, CostGrouping
from pipeline.model.units import UNKNOWN
from pipeline.views.costs import MEANS, columns, jvms
from pipeline.views.text import plain, table

NOTHING = "No JVM ran in that period. Check the filters, --from and --to."


def cost_text(rows: Sequence[Cost], total: Cost | None, scope: CostGrouping) -> str:
    return "\n".join(map(plain, _lines(rows, total, scope))) if total else NOTHING


def _lines(rows: Sequence[Cost], total: Cost, scope: CostGrouping) -> Iterator[str]:
    names = [name for name in COST_NAMES[scope] if name != "env" or any(row.env for row in rows)]
    figures = columns(total)
    titled = [([plain(getattr(row, n) or UNKNOWN) for n in names], row) for row in rows if names]
    titled.append((["all", *[""] * (len(names) - 1)], total))
    cells = [[*title, *(cell(row) for cell in figures.values())] for title, row in titled]
    yield from table([[*(names or [""]), *figures], *cells], left=max(len(names), 1))
    yield ""
    yield MEANS
    if total.unsized_jvms:
        yield f"The spare memory of {jvms(total.unsized_jvms)} is unknown. See rightsize."
    if total.advice:
        yield from ("", "The most memory is freed by:", *(f"  {line}" for line in total.advice))
