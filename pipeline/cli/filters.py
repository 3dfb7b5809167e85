"""From the filter options to the records that they choose."""

from pipeline.errors import UserError
from pipeline.records.names import Names, Scope
from pipeline.records.times import parse_time
from pipeline.sinks.selection import Selection


def selection_of(
    names: Names, since: str | None, until: str | None, scope: Scope | None = None
) -> Selection:
    first, last = parse_time(since), parse_time(until)
    if first and last and first > last:
        raise UserError(f"--from {since} is after --to {until}.")
    return Selection(names, first, last, scope)
