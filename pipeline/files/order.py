"""Refuses what log viewers export by default: the newest line first, or several JVMs in one."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise, takewhile

from pipeline.errors import UserError
from pipeline.files.mixed_jvms import of_one_jvm
from pipeline.files.source import Block, LogFile, blocks
from pipeline.parsers.figures import lazy, number
from pipeline.parsers.wrappers import Unwrapper

# Only forms that a JVM writes, since an application may print dates in any order.
_DATE = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[.,]\d{3}"
_STAMP = lazy(
    rf"(?P<date>{_DATE})[+-]\d{{4}}(?:\]\[|\] GC\(|: (?:[\d.,]+: )?(?:\[|Total time))"
    rf"|timestamp=\"+(?P<openj9>{_DATE})|(?P<banner>\bVM \(|CommandLine flags: )"
    r"|\[(?P<unified>\d{1,19}(?:[.,]\d{3})?)[mn]?s *\]\[|\bGC\((?P<id>\d{1,10})\) "
    r"|\b(?P<classic>\d{1,10}[.,]\d{3}): \["
    r"|\b(?P<jrockit>\d{1,10}[.,]\d{3}): (?:[YOG]C|(?:[Pp]arallel )?[Nn]ursery GC) \d"
)
# The whole heap's sizes come last in a classic record, but for those of the metaspace or PermGen.
_HEAP = lazy(r"(?<![:\d] )(?<!\d)(\d{1,15})K->(\d{1,15})K\(\d+K\),")
_CELL = lazy(r"-|\d{1,19}(?:[.,]\d{1,3})?")
_ROW_CELLS = 10  # the fewest that jstat prints
_COUNTER_CELLS = 7  # YGC YGCT FGC FGCT CGC CGCT GCT
# Two lines of JDK 8's header, or of the exit summary, that a JVM writes in the other order.
_SWAPPED = lazy(r"Memory: \d+k page.*\n.* VM \(| total \d+K, used \d+K .*\n(?:.*\W)?Heap\s*\n")
_SEARCHED_BLOCKS = 8
_SEARCHED_LINES = 2000
_SEARCHED_CHARS = 1000
_STAMPS = 200
_MIN_FALLS = 3
_FALLS_PER_RISE = 4  # uptimes fall at each restart too, but rise between restarts


def blocks_in_order(file: LogFile) -> Iterator[Block]:
    """Its blocks, as far as they are one JVM's at a time and the oldest line comes first."""
    return of_one_jvm(file, _oldest_first(file))


def _oldest_first(file: LogFile) -> Iterator[Block]:
    """Its blocks, but none if its first stamps show that time runs backwards."""
    rest, held, falls, rises = blocks(file), list[Block](), 0, 0
    try:
        while rises < _MIN_FALLS and len(held) < _SEARCHED_BLOCKS and (block := next(rest, None)):
            held.append(block)
            down, up = _steps(block.lines())
            falls, rises = falls + down, rises + up
            if falls >= max(_MIN_FALLS, _FALLS_PER_RISE * rises):
                held.clear()
                raise UserError(
                    f"{file} has its newest line first. "
                    "Export it with the oldest line first, or reverse it with tac."
                )
    finally:
        yield from held  # also those before the fault of a file that is cut short
    yield from rest


def _steps(lines: list[str]) -> tuple[int, int]:
    """How often a stamp is before the previous one, and how often after it."""
    stamps = filter(None, (_STAMP.search(line, 0, _SEARCHED_CHARS) for line in lines))
    series: dict[tuple[int, str], list[str]] = defaultdict(list)
    run = 0
    for stamp in islice(stamps, _STAMPS):
        form = stamp.lastgroup or ""
        run += form == "banner"
        series[run, form].append(stamp[form].rjust(24))  # so that numbers sort as text
    steps = [step for times in series.values() for step in pairwise(times)]
    falls, rises = sum(a > b for a, b in steps), sum(a < b for a, b in steps)
    return (falls, rises) if falls or rises else _unstamped_steps(lines)


def _unstamped_steps(lines: list[str]) -> tuple[int, int]:
    ends = lines[:_SEARCHED_LINES] + lines[_SEARCHED_LINES:][-_STAMPS:]
    lines = list(Unwrapper().unwrap(line[:_SEARCHED_CHARS] for line in ends))
    if _SWAPPED.search("\n".join([*lines, ""])):
        return _MIN_FALLS, 0
    if steps := list(pairwise(_jstat_clocks(lines))):
        return sum(a > b for a, b in steps), sum(a < b for a, b in steps)
    found = (sizes[-1] for line in lines if (sizes := _HEAP.findall(line)))
    heaps = [(int(before), int(after)) for before, after in found]
    forwards, backwards = _follow_on(heaps), _follow_on(heaps[::-1])[::-1]
    pairs = list(zip(backwards, forwards, strict=True))
    return sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)


def _jstat_clocks(lines: list[str]) -> Iterator[tuple[float, int]]:
    """Each row's uptime, or 0 with no -t, and its number of collections."""
    header = next((line.split() for line in lines if "Timestamp" in line and " YGC " in line), [])
    titles = takewhile(lambda title: title != "LGCC", dropwhile(lambda t: t != "Timestamp", header))
    width = len(list(titles))
    for line in lines:
        # From the right, since a prefix may have numbers too.
        cells = list(filter(_CELL.fullmatch, line.split()))
        counts = [int(cell) for cell in cells[-_COUNTER_CELLS:] if cell.isdigit()]
        if len(cells) >= max(_ROW_CELLS, width) and 0 < len(counts) <= 3:
            uptime = cells[-width] if width else "-"
            yield (0 if uptime == "-" else number(uptime)), sum(counts)


def _follow_on(heaps: list[tuple[int, int]]) -> list[bool]:
    """For each three collections, whether they fit each other to the kilobyte in this order.

    They do if eden filled by the same amount twice, or if one begins where the last one ended.
    """
    allocated = [before - after for (_, after), (before, _) in pairwise(heaps)]
    return [first == second or 0 in (first, second) for first, second in pairwise(allocated)]
