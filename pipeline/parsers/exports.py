"""Takes a log's lines out of a log viewer's export to CSV, TSV or JSON.

Each viewer has its own name for the column, and `tac` puts the header last. So the column is
the one in which GC output first shows.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct

from pipeline.parsers.figures import DATE, lazy
from pipeline.parsers.wrappers import Unwrapper, is_dockers

GcOutputTest = Callable[[str], bool]
Cell = re.Match[str]

_DELIMITERS = "\t,;"
_MOST_LEVELS = 4
_MOST_CHARS_BEFORE = 400
_PROVING_ROWS = 2

# Every line that a reader claims has to match. If an export begins with one that does not, it is
# read as a plain log, with the other cells in its lines.
_BEGINNINGS = (
    # [0.006s][info][gc] Using G1 | [alloc  ][17611] [YC#1] Satisfied |  <gc-start id="2"
    r" *+[\[<]",
    # JDK 8: 2.549: [GC (Allocation Failure) | : 19050K->19049K(19136K), 0.0460363 secs]
    rf"(?:{DATE}|\d{{1,10}}[.,]\d{{3}}): |: \d",
    # JDK 8: 2016-04-14 22:37:22 GC log file created logs/gc.log.1
    r"[\d-]{10} [\d:]{8} GC log",
    # With no stamps: GC(0) Pause Young | Using G1 |  PSYoungGen total 37376K, used 512K
    r"GC\(|Using |Version: |\{?Heap |Total time for|Application time|CommandLine flags|OpenJDK",
    r"Java HotSpot| CMS: | [A-Za-z -]{1,40} total \d",
    # jstat: Timestamp S0C S1C |   0.00  84.39  26.47  66.37  37.36
    r" *+(?:(?:Timestamp|S0C?|NGCMN) |(?:(?:-|\d++[.,]\d\d?+) ++){4})",
)
_JVM_LINE = lazy("|".join(_BEGINNINGS))
# Another thread's record that cut into a line: 2.549: [CMS-concurrent-mark | [GC concurrent-mark
_RECORD_START = lazy(rf"(?:{DATE}|\d{{1,10}}[.,]\d{{3}}): | *+\[(?:GC|CMS|Full GC)")
# Titles with no quotes: message,@timestamp,Time (UTC),labels.app.kubernetes.io/name
_TITLE = r"[@A-Za-z_][\w.@ ()/-]{0,99}+"
_TITLES = lazy(rf"\ufeff?{_TITLE}(?:(?P<delimiter>[,;]){_TITLE})++\Z")
# A delimiter within the JVM's line: [gc,heap] | 5,123ms | 24,930-24,979
_OWN_DELIMITER = lazy(
    r"[,;][^\[(]{0,400}?[\])]"
    r"|(?<=\d),\d++(?: ?(?:[mnu]?s|secs|seconds|[KMG]B?)\b|[%/]|: |-\d++,|\.\Z)"
)
# The beginning of an entity or of a terminal's colour, which a semicolon belongs to: &gt | ESC[0
_OPEN_ESCAPE = lazy(r"(?:&#?\w{1,6}+|\x1b\[\d{0,3}+)\Z")
# CommandLine flags: -XX:CompileCommand=exclude,a/B -XX:+UseG1GC
_IN_FLAGS = lazy(r"[^,;]*? -XX:[^\s,;]*+[,;]\S*+ -XX:")
# Where a first cell with no quotes may end: Using G1,shop | 5.123ms;shop
_CELL_END = lazy(r"[,;](?! )")
# How a row of JSON or of quoted cells begins: {"line":"... | [{"line":"... | "12:00:00",
_ROW_START = lazy(r'\s*+(?:\[\s*+)?[{"]')
# A later cell that may hold the log: 12:00:00,"... | 12:00:00;[0.006s]...
_LATER_CELL = lazy(rf'[,;](?:"|{_JVM_LINE.pattern})')
# GC output that is known only at the beginning of a line: "Using Serial" | "S0C S1C ... YGC"
_HINT = lazy(r"GC|gc|VM \(|Using |\[memory|Version: |Safepoint ")
# The same for a row of jstat: 19     0.172     1. As part of `_HINT`, it would slow that down.
_JSTAT_HINT = lazy(r"  \d++[.,]\d{3} ")
# A line of indented JSON: "time": 1769860800, | },
_INDENTED = lazy(r'\s*+(?:"|[{}\[\]],?\s*$)')


class JsonExport(Struct, tag="json"):
    path: tuple[int, ...]  # digests of the names, which may be an application's words

    def messages(self, rows: Iterable[str], is_gc_output: GcOutputTest) -> Iterator[str]:
        """The rest of the JSON is left out, or it would come between the lines of a record."""
        for row in rows:
            documents = _documents(row)
            if texts := [text for each in documents if (text := self._text_in(each)) is not None]:
                yield from (line for text in texts for line in _lines_in(text))
            elif not _INDENTED.match(row) and (not documents or is_gc_output(row)):
                yield row

    def _text_in(self, value: Any) -> str | None:
        for digest in self.path:
            members = value.items() if isinstance(value, dict) else ()
            value = next((member for name, member in members if _digest(name) == digest), None)
        return value if isinstance(value, str) else None


class TableExport(Struct, tag="table", omit_defaults=True):
    """An application may print a table among the JVM's lines, so an export has to prove itself.

    `proofs` counts the rows whose cell began with GC output, and twice if quotes enclosed that.
    With none, only cells of several lines are taken. Until there are two, GC output outside the
    column shows that it `is_false`.
    """

    delimiter: str
    column: int
    width: int | None = None  # once a whole row has been read
    in_cell: bool = False  # a quoted one may have many lines
    proofs: int = 0
    is_false: bool = False
    inner: JsonExport | None = None  # a shipper may have put JSON around each line
    goes_by_width: bool = False  # a cell needs no quotes in a row that has `width` cells

    def messages(self, rows: Iterable[str], is_gc_output: GcOutputTest) -> Iterator[str]:
        """A line that is no such row stays as it is."""
        for row in rows:
            cell = (self.in_cell and self._rest_of_cell(row)) or self._cell_in(row, is_gc_output)
            self.in_cell = bool(cell and _is_open(cell))
            if cell and self.inner:
                yield from self.inner.messages([_text_of(cell)], is_gc_output)
            else:
                yield _text_of(cell) if cell else row

    def _rest_of_cell(self, line: str) -> Cell | None:
        # A first column that is left open does not show the delimiter.
        for delimiter in self.delimiter if self.width or self.column else _DELIMITERS:
            if _is_quoted((cells := _cells(f'"{line}', delimiter))[0]):
                if not _is_open(cells[0]):
                    self.delimiter, self.width = delimiter, self.column + len(cells)
                return cells[0]
        return None

    def _cell_in(self, row: str, is_gc_output: GcOutputTest) -> Cell | None:
        if self.is_false:
            return None
        cells = _cells(row, self.delimiter)
        is_in_place = len(cells) == self.width and (self.goes_by_width or self.proofs > 0)
        if is_in_place and not self.proofs and _may_hold_log(row, is_gc_output):
            # Titles do not say which column it is.
            found = (n for n, it in enumerate(cells) if _holds_log(it, is_gc_output, is_in_place))
            self.column = next(found, self.column)
        cell = cells[self.column] if self.column < len(cells) else None
        if self.proofs < _PROVING_ROWS:
            if cell and _holds_log(cell, is_gc_output, is_in_place):
                self.proofs += _PROVING_ROWS if _is_quoted(cell) and not _is_open(cell) else 1
                self.inner = self.inner or _json_shown_by(_text_of(cell), is_gc_output)
            elif not (cell and self._fits(cell, len(cells))) and is_gc_output(row):
                self.is_false = True
                return None
        if not cell or not (self.proofs or _is_open(cell)):
            return None
        return cell if _is_quoted(cell) or len(cells) == self.width else None

    def _fits(self, cell: Cell, width: int) -> bool:
        """Whether it may hold a line of the log, although that proves nothing."""
        if _is_quoted(cell):
            return True
        if self.goes_by_width:  # an application's line may have given the width
            return width == self.width and bool(self.proofs) and _may_be_whole(cell)
        return bool(self.proofs and _JVM_LINE.match(cell["plain"]))


Export = TableExport | JsonExport


def export_shown_by(row: str, is_gc_output: GcOutputTest) -> Export | None:
    if titles := _TITLES.match(row):
        delimiter = titles["delimiter"]
        return TableExport(delimiter, 0, row.count(delimiter) + 1, goes_by_width=True)
    is_row = "\t" in row or _ROW_START.match(row) or _LATER_CELL.search(row)
    if not (is_row or _CELL_END.search(row)):
        return None
    if not ((is_row and row.count('"') % 2) or _may_hold_log(row, is_gc_output)):
        return None
    if _documents(row):
        return _json_shown_by(row, is_gc_output)
    return (is_row and _table_shown_by(row, is_gc_output)) or _plain_first_column(row, is_gc_output)


def place_of(export: Export) -> str | None:
    """A name for its column or field, as `texts_in` gives it."""
    if isinstance(export, JsonExport):
        return _place(None, export.path)
    path = export.inner.path if export.inner else ()
    return None if export.is_false else _place(export.column, path)


def texts_in(row: str) -> Iterator[tuple[str, list[str]]]:
    """The place and the lines of each cell or field, in whichever export this may be a row of."""
    if fields := _fields(row):
        yield from ((_place(None, path), lines) for path, lines in fields.items())
        return
    for delimiter in _DELIMITERS:
        cells = _cells(row, delimiter)
        for column, cell in enumerate(cells):
            if _is_quoted(cell) or (len(cells) > 1 and (delimiter == "\t" or _may_end(cell))):
                fields = _fields(text := _text_of(cell)) or {(): [text]}
                yield from ((_place(column, path), lines) for path, lines in fields.items())


def _place(column: int | None, path: tuple[int, ...]) -> str:
    return repr((column, *path))


def _fields(row: str) -> dict[tuple[int, ...], list[str]]:
    fields: dict[tuple[int, ...], list[str]] = {}
    for document in [] if is_dockers(row) else _documents(row):
        for path, text in _texts(document):
            fields.setdefault(path, []).extend(_lines_in(text))
    return fields


def _may_hold_log(row: str, is_gc_output: GcOutputTest) -> bool:
    """Far quicker than to ask each cell."""
    return bool(_HINT.search(row) or _JSTAT_HINT.search(row)) or is_gc_output(row)


def _table_shown_by(row: str, is_gc_output: GcOutputTest) -> TableExport | None:
    for delimiter in _DELIMITERS:
        cells = _cells(row, delimiter)
        for column, cell in enumerate(cells):
            if _is_open(cell):
                return TableExport(delimiter, column)
            if _holds_log(cell, is_gc_output):
                return TableExport(delimiter, column, len(cells))
    return None


def _plain_first_column(row: str, is_gc_output: GcOutputTest) -> TableExport | None:
    """With no titles, it takes a delimiter that the JVM would not have written there."""
    for delimiter in () if _IN_FLAGS.match(row) else dict.fromkeys(_CELL_END.findall(row)):
        first, *others = _cells(row, delimiter)
        is_interleaved = _RECORD_START.match(row, first.end())
        is_cell = others and not (_is_quoted(first) or is_interleaved) and _may_be_whole(first)
        if is_cell and _shows_log(first["plain"], is_gc_output):
            return TableExport(delimiter, 0, 1 + len(others), goes_by_width=True)
    return None


def _json_shown_by(row: str, is_gc_output: GcOutputTest) -> JsonExport | None:
    """Docker's own JSON is left to the unwrapper, which joins the parts of a long line."""
    documents = [] if is_dockers(row) else _documents(row)
    texts = (found for document in documents for found in _texts(document))
    return next((JsonExport(path) for path, text in texts if _shows_log(text, is_gc_output)), None)


def _holds_log(cell: Cell, is_gc_output: GcOutputTest, is_in_place: bool = False) -> bool:
    text = _text_of(cell) if _stands_apart(cell, is_gc_output, is_in_place) else ""
    return bool(text and (_shows_log(text, is_gc_output) or _json_shown_by(text, is_gc_output)))


def _stands_apart(cell: Cell, is_gc_output: GcOutputTest, is_in_place: bool) -> bool:
    """Whether it is a cell, and not a piece of a line that has commas of its own."""
    row, (start, end) = cell.string, cell.span()
    if _is_quoted(cell):
        return True
    if row[0] == "\t":
        return end - start < len(row)
    is_line = start > 0 and _JVM_LINE.match(cell["plain"]) and not row.startswith(", ", end)
    is_whole = is_line or (is_in_place and _may_be_whole(cell))
    return bool(is_whole) and not is_gc_output(row[1 : min(start, _MOST_CHARS_BEFORE)])


def _may_be_whole(cell: Cell) -> bool:
    """A JVM's own commas are within brackets, before a space, or before a number's decimals."""
    row, text, start = cell.string, cell["plain"], cell.start()
    return '"' not in text and _may_end(cell) and not (start and _OWN_DELIMITER.match(row, start))


def _may_end(cell: Cell) -> bool:
    row, end = cell.string, cell.end()
    is_own = row.startswith(" ", end + 1) or _OWN_DELIMITER.match(row, end)
    return not (is_own or _OPEN_ESCAPE.search(cell["plain"]))


def _shows_log(text: str, is_gc_output: GcOutputTest) -> bool:
    return any(map(is_gc_output, Unwrapper().unwrap(_lines_in(text))))


def _cells(row: str, delimiter: str) -> list[Cell]:
    """Each begins with the delimiter, and so does the string that they were found in."""
    return list(_cell_pattern(delimiter).finditer(delimiter + row))


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Python's csv does not say whether a cell was quoted, and can't stop within one."""
    quoted = rf'"(?P<quoted>(?:[^"]++|"")*+)(?:(?P<open>\Z)|"(?={delimiter}|\Z))'
    return re.compile(rf"{delimiter}(?:{quoted}|(?P<plain>[^{delimiter}]*+))")


def _is_quoted(cell: Cell) -> bool:
    return cell["quoted"] is not None


def _is_open(cell: Cell) -> bool:
    return cell["open"] is not None


def _text_of(cell: Cell) -> str:
    return cell["quoted"].replace('""', '"') if _is_quoted(cell) else cell["plain"]


def _documents(row: str) -> list[Any]:
    """An object, an array of them, or one member of an indented object."""
    text = row.strip().removesuffix(",")
    if text.startswith('"'):  # its indentation tells it from a member of that name at another level
        text = f'{{"{len(row) - len(row.lstrip())}":{{{text}}}}}'
    if text.startswith(("{", "[{", "[ {")):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            found = msgspec.json.decode(text)
            return found if isinstance(found, list) else [found]
    return []


def _texts(value: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict) and len(path) < _MOST_LEVELS:
        for name, member in value.items():
            yield from _texts(member, (*path, _digest(name)))


def _digest(name: str) -> int:
    return crc32(name.encode())


def _lines_in(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
