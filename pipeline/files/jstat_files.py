"""How files of jstat belong together. Their rows name no JVM, and have no dates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise, product
from pathlib import Path

from pipeline.files.jstat_rows import (
    JstatExtent,
    Row,
    collections_in,
    first_rows,
    header_of,
    rise_together,
    states_of,
)
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.counters import fell

COPYING_SECONDS = 60  # how late a file that was fetched from elsewhere may have been written
_NEIGHBOURS = 8  # the files just before it by their counters, of which it may go on from one


def jstat_series(log: Sequence[LogFile]) -> dict[LogFile, int]:
    """Its files of jstat, oldest first, each with a number that changes where the JVM does.

    Between two JVMs no counter need fall, so the rest of the evidence is in the files' times.
    """
    headers = {file: header_of(file) for file in log if len(log) > 1 and not file.is_pipe}
    known = list(dict.fromkeys(filter(None, headers.values())))
    extents = {file: found for file in headers if (found := _extent_under(known, file))}
    by_time = sorted(headers if extents else (), key=lambda file: file.modified)
    # A file may have been rotated between a header and its first row.
    lone_headers = {b: a for a, b in pairwise(by_time) if headers[a] and a not in extents}
    series: dict[LogFile, int] = {}
    number, own = 0, list[JstatExtent]()
    for file in _oldest_first(extents, headers):
        written = [lone_headers[file], file] if file in lone_headers else [file]
        has_header = any(headers[each] for each in written)
        if own and not any(_follows(extents[file], each, has_header) for each in own):
            number, own = number + 1, []
        # A copy of an early part may have come between, so the furthest file is kept too.
        own = [*sorted(own, key=lambda extent: extent.last)[-1:], extents[file]]
        series |= dict.fromkeys(written, number)
    return series


def _follows(later: JstatExtent, earlier: JstatExtent, has_header: bool) -> bool:
    """Only a new jstat prints a header, and each JVM needs a new one."""
    starts_alike = not has_header or later.start_apart_from(earlier) <= COPYING_SECONDS
    has_risen = not fell(earlier.rows[-1], later.rows[0])
    return (starts_alike and has_risen) or later.goes_on_from(earlier)


def may_be_of_one_jvm(one: JstatExtent, other: JstatExtent) -> bool:
    """As `_follows`, for files that were seen at different times and are in no known order."""
    earlier, later = sorted((one, other), key=lambda extent: extent.modified)
    is_in_time = one.start_apart_from(other) <= COPYING_SECONDS
    # By their last rows, since two forms of one JVM's jstat overlap.
    if is_in_time and not fell(earlier.rows[-1], later.rows[-1]):
        return True
    # A file with one row was seen as jstat began it. So its time is right, and it may have grown.
    has_lone_row = 1 in (len(one.rows), len(other.rows))
    return not has_lone_row and (one.goes_on_from(other) or other.goes_on_from(one))


def jstat_pairs(stored: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    """Two forms of jstat from one JVM."""
    by_folder: dict[Path, dict[str, dict[LogFile, list[Row]]]] = defaultdict(dict)
    for file in stored:
        form, rows = first_rows(lines_of(file))
        if rows:
            by_folder[file.path.parent].setdefault(form, {})[file] = rows
    for forms in by_folder.values():
        for ones, others in combinations(forms.values(), 2):
            pairs = product(ones.items(), others.items())
            yield from ((a, b) for (a, ours), (b, theirs) in pairs if _are_of_one_jvm(ours, theirs))


def _oldest_first(
    extents: dict[LogFile, JstatExtent], headers: dict[LogFile, str | None]
) -> list[LogFile]:
    """By their times, which copying may have changed.

    So a file follows the one that it goes on from, and those written together go by their rows.
    """
    heads: dict[LogFile, LogFile] = {}  # the first of the files that each goes on from
    # An idle JVM's files all begin alike, and then the one with the header is first.
    for file in sorted(extents, key=lambda f: (extents[f].first, not headers[f], -f.size)):
        extent = extents[file]
        before = [
            f for f in islice(reversed(heads), _NEIGHBOURS) if extent.goes_on_from(extents[f])
        ]
        nearest = min(before, key=lambda f: extent.start_apart_from(extents[f]), default=None)
        heads[file] = heads[nearest] if nearest else file
    by_time = sorted(dict.fromkeys(heads.values()), key=lambda head: extents[head].modified)
    ranks = dict.fromkeys(by_time, 0)
    for earlier, later in pairwise(by_time):
        waited = extents[later].modified - extents[earlier].modified
        ranks[later] = ranks[earlier] + (waited > COPYING_SECONDS)
    return sorted(heads, key=lambda file: (ranks[heads[file]], extents[heads[file]].first))


def _extent_under(headers: Sequence[str], file: LogFile) -> JstatExtent | None:
    """A file with no header may be of any form that its log has."""
    return next(filter(None, (JstatExtent.of(file, header) for header in headers)), None)


def _are_of_one_jvm(ours: list[Row], theirs: list[Row]) -> bool:
    """Two forms of jstat, whose counters rise together and agree in a way that chance would not."""
    if not rise_together(ours, theirs):
        return False
    shared = [name for name in ours[0] if name in theirs[0]]
    states, others = states_of(ours, shared), states_of(theirs, shared)
    times = [n for n, name in enumerate(shared) if name.endswith("T")]
    # ZGC's pauses are too short for jstat to show their time, so there the counts must do.
    compared = times if any(max(states)[n] for n in times) else times and range(len(shared))
    agree = any(state[n] for state in states & others for n in compared)
    return agree or ("Timestamp" in shared and _interleave(ours, theirs))


def _interleave(ours: list[Row], theirs: list[Row]) -> bool:
    def inside(rows: list[Row], others: list[Row]) -> int:
        first, last = (collections_in(others[end]) for end in (0, -1))
        return len({n for row in rows if first < (n := collections_in(row)) < last})

    return min(inside(ours, theirs), inside(theirs, ours)) >= 2
