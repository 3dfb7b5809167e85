"""Finds files of different names that are one JVM's: copies of a log, and two forms of jstat."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, pairwise, product
from operator import gt
from pathlib import Path

from pipeline.files.signature import TIME, SignatureFinder
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.samples import form_of
from pipeline.ingest.session import items_of
from pipeline.model.sample import Sample

JSTAT_ROWS = 200
MAX_COMPARED = 4  # of the files that begin alike, with each file
_RISING = ("Timestamp", "YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT")
_SAME_START_SECONDS = 1  # jstat gives the uptime to 0.1 s, and writes each row at once

Row = dict[str, float]


def files_of_one_jvm(files: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    stored = [file for file in files if not file.is_pipe]
    yield from _copies(stored)
    yield from _jstat_pairs(stored)


def parts_in(
    parts: Iterable[LogFile], wholes: Iterable[LogFile]
) -> Iterator[tuple[LogFile, LogFile]]:
    """Each part, with a file that has the lines of its signature. That file is read only once."""
    lines = {part: own for part in parts if (own := _signature_lines(part))}
    wanted = set(chain.from_iterable(lines.values()))
    for whole in wholes if wanted else ():
        if held := wanted.intersection(lines_of(whole)):
            yield from ((part, whole) for part in lines if lines[part] <= held)


def _signature_lines(part: LogFile) -> set[str]:
    """Without its first line if the rest is enough, since that line may be cut."""
    finders = (SignatureFinder(islice(lines_of(part), skipped, None)) for skipped in (1, 0))
    return next((set(found.timed_lines) for found in finders if found.signature), set())


def _copies(stored: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    by_line: dict[str | None, list[LogFile]] = defaultdict(list)
    for file in stored:
        by_line[SignatureFinder(lines_of(file)).line].append(file)
    for file in stored:
        for line in by_line.keys() & lines_of(file):
            # Two JVMs may begin alike, but only a copy also ends with lines that the other has.
            for other in by_line[line][:MAX_COMPARED]:
                if other is not file and (_has_end_of(file, other) or _has_end_of(other, file)):
                    yield file, other


def _jstat_pairs(stored: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    by_folder: dict[Path, dict[str, dict[LogFile, list[Row]]]] = defaultdict(dict)
    for file in stored:
        form, rows = _jstat_rows(lines_of(file))
        if rows:
            by_folder[file.path.parent].setdefault(form, {})[file] = rows
    for forms in by_folder.values():
        for ones, others in combinations(forms.values(), 2):
            pairs = product(ones.items(), others.items())
            yield from ((a, b) for (a, ours), (b, theirs) in pairs if _are_of_one_jvm(ours, theirs))


def _has_end_of(file: LogFile, other: LogFile) -> bool:
    """But for its very last line, which may be cut."""
    last = deque(filter(TIME.search, lines_of(other)), maxlen=3)
    return not set(list(last)[:-1] or last).difference(lines_of(file))


def jstat_form(file: LogFile) -> str:
    """Empty if it has no rows of jstat."""
    return _jstat_rows(lines_of(file))[0]


def last_row(file: LogFile) -> Row | None:
    """The rising columns of a file of jstat, and when it was written."""
    if file.archive or not jstat_form(file):
        return None
    lines = lines_of(file)
    ends = [*islice(lines, JSTAT_ROWS - 2), *deque(lines, maxlen=2)]  # the last may be cut
    rows = _jstat_rows(ends)[1]
    return rows[-1] | {"written": file.modified} if rows else None


def may_be_one_jvm(ours: Row, theirs: Row) -> bool:
    """Whether no counter falls between these two `last_row`s, and they give the same start."""
    growth = {name: ours[name] - theirs[name] for name in ours.keys() & theirs.keys()}
    drift = growth.get("Timestamp", growth["written"]) - growth["written"]
    is_mixed = min(growth.values()) < 0 < max(growth.values())
    return abs(drift) <= _SAME_START_SECONDS and not is_mixed


def _jstat_rows(lines: Iterable[str]) -> tuple[str, list[Row]]:
    """The form, and the rising columns of its first rows."""
    head = list(islice(lines, JSTAT_ROWS))
    items = items_of(head if any("YGC" in line for line in head) else ())  # parsing is slow
    samples = [item for item in items if isinstance(item, Sample)]
    form = form_of(samples[0]) if samples else ""
    columns = (sample.columns for sample in samples if form_of(sample) == form)
    return form, [{name: row[name] or 0.0 for name in _RISING if name in row} for row in columns]


def _are_of_one_jvm(ours: list[Row], theirs: list[Row]) -> bool:
    """Two forms of jstat, whose counters rise together and agree in a way that chance would not."""
    shared = [name for name in ours[0] if name in theirs[0]]
    states, others = (
        {tuple(map(row.__getitem__, shared)) for row in rows} for rows in (ours, theirs)
    )
    if any(any(map(gt, earlier, later)) for earlier, later in pairwise(sorted(states | others))):
        return False
    times = [n for n, name in enumerate(shared) if name.endswith("T")]
    # ZGC's pauses are too short for jstat to show their time, so there the counts must do.
    compared = times if any(max(states)[n] for n in times) else times and range(len(shared))
    agree = any(state[n] for state in states & others for n in compared)
    return agree or ("Timestamp" in shared and _interleave(ours, theirs))


def _interleave(ours: list[Row], theirs: list[Row]) -> bool:
    def inside(rows: list[Row], others: list[Row]) -> int:
        first, last = (_collections(others[end]) for end in (0, -1))
        return len({n for row in rows if first < (n := _collections(row)) < last})

    return min(inside(ours, theirs), inside(theirs, ours)) >= 2


def _collections(row: Row) -> float:
    return sum(count for name, count in row.items() if name.endswith("GC"))
