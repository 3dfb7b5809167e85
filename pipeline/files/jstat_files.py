"""How files of jstat belong together. Their rows name no JVM, and have no dates."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, pairwise, product
from operator import gt
from pathlib import Path

from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.samples import form_of
from pipeline.ingest.session import items_of
from pipeline.model.sample import Sample

JSTAT_ROWS = 200
COPYING_SECONDS = 60  # how late a file that was fetched from elsewhere may have been written
_NEXT_ROW_SECONDS = 60
_NEIGHBOURS = 8  # by uptime, of which a file may go on from one
_RISING = ("Timestamp", "YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT")

Row = dict[str, float]


def jstat_pairs(stored: Sequence[LogFile]) -> Iterator[tuple[LogFile, LogFile]]:
    by_folder: dict[Path, dict[str, dict[LogFile, list[Row]]]] = defaultdict(dict)
    for file in stored:
        form, rows = _jstat_rows(lines_of(file))
        if rows:
            by_folder[file.path.parent].setdefault(form, {})[file] = rows
    for forms in by_folder.values():
        for ones, others in combinations(forms.values(), 2):
            pairs = product(ones.items(), others.items())
            yield from ((a, b) for (a, ours), (b, theirs) in pairs if _are_of_one_jvm(ours, theirs))


def jstat_form(file: LogFile) -> str:
    """Empty if it has no rows of jstat."""
    return _jstat_rows(lines_of(file))[0]


def jstat_ranks(log: Sequence[LogFile]) -> Counter[LogFile]:
    """The order in which a log's files were written, since a restart shows in nothing else.

    Copying may have changed their times. So files share a rank if they were written together, or
    if one goes on from the other.
    """
    stored = [file for file in log if not file.is_pipe] if len(log) > 1 else []
    heads = (line for file in stored for line in islice(lines_of(file), JSTAT_ROWS))
    header = next((line for line in heads if "YGC" in line), None)
    rows = {file: found for file in stored if header and (found := _outer_rows(file, header))}
    times: dict[LogFile, float] = {}
    for file in sorted(rows, key=lambda file: rows[file][0].get("Timestamp", 0)):
        before = [f for f in islice(reversed(times), _NEIGHBOURS) if _goes_on(rows[file], rows[f])]
        start = _start(file, rows[file])
        nearest = min(before, key=lambda f: abs(_start(f, rows[f]) - start), default=None)
        times[file] = times[nearest] if nearest else file.modified
    ranks: Counter[LogFile] = Counter()
    for earlier, later in pairwise(sorted(times, key=times.__getitem__)):
        ranks[later] = ranks[earlier] + (times[later] - times[earlier] > COPYING_SECONDS)
    return ranks


def last_row(file: LogFile) -> Row | None:
    """The rising columns of a file of jstat."""
    rows = _outer_rows(file) if jstat_form(file) else []
    return rows[-1] if rows else None


def _outer_rows(file: LogFile, header: str = "") -> list[Row]:
    """Its first and last ones. `header` is for a file that has none of its own."""
    lines, half = lines_of(file), JSTAT_ROWS // 2
    return _jstat_rows([header, *islice(lines, half - 1), *deque(lines, maxlen=half)])[1]


def _start(file: LogFile, rows: list[Row]) -> float:
    return file.modified - rows[-1].get("Timestamp", 0)


def _goes_on(later: list[Row], earlier: list[Row]) -> bool:
    """Whether they overlap, or the gap between them is no more than two usual intervals."""
    first, last = later[0], earlier[-1]
    if "Timestamp" not in first or "Timestamp" not in last:
        return False
    interval = last["Timestamp"] - earlier[-2:][0]["Timestamp"]
    is_near = first["Timestamp"] - last["Timestamp"] <= max(_NEXT_ROW_SECONDS, 2 * interval)
    return first in earlier or (is_near and all(first[n] >= last[n] for n in first.keys() & last))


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
