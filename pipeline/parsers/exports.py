"""Takes a log's lines out of a log viewer's export to CSV, TSV or JSON.

Each viewer has its own name for the column, and `tac` puts the header last. So the column is
the one in which GC output first shows.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from pipeline.parsers.figures import lazy
from pipeline.parsers.wrappers import Unwrapper

GcOutputTest = Callable[[str], bool]

_DELIMITERS = "\t,;"
_DOCKER_FIELDS = {"log", "stream", "time", "attrs"}
_MOST_LEVELS = 4
_LONGEST_NAME = 100
_HINT = lazy(r"GC|gc|VM \(|Using |\[memory|CMS-")
# How a unified log's line begins. The JVM writes commas too, but none before these.
_UNIFIED = lazy(r"\[(?:\d|info|gc)|GC\(|Using ")
_ROW = lazy(rf'^\s*+[{{"]|\t|[,;](?:"|{_UNIFIED.pattern})')
_JSON = lazy(r'\s*+(?:["{}]|[\[\]],?\s*$)')


class TableExport(Struct, tag="table", omit_defaults=True):
    delimiter: str
    column: int
    width: int | None = None  # once a whole row has been read
    in_cell: bool = False  # a quoted one may have many lines
    is_sure: bool = True  # else its first cell is open, and has shown no GC output yet

    def messages(self, rows: Iterable[str], is_gc_output: GcOutputTest) -> Iterator[str]:
        """A line that is no such row stays as it is."""
        for row in rows:
            cell = (self.in_cell and self._rest_of_cell(row)) or self._cell_in(row)
            self.in_cell = bool(cell and cell["open"] is not None)
            if cell and not self.is_sure:
                self.is_sure = _shows_log(_text_of(cell), is_gc_output)
            yield _text_of(cell) if cell else row

    def _rest_of_cell(self, line: str) -> re.Match[str] | None:
        # A first column that is left open does not show the delimiter.
        for delimiter in self.delimiter if self.width or self.column else _DELIMITERS:
            if _is_quoted((cells := _cells(f'"{line}', delimiter))[0]):
                if cells[0]["open"] is None:
                    self.delimiter, self.width = delimiter, self.column + len(cells)
                return cells[0]
        return None

    def _cell_in(self, row: str) -> re.Match[str] | None:
        cells = _cells(row, self.delimiter)
        if len(cells) <= self.column:
            return None
        cell = cells[self.column]
        return cell if _is_quoted(cell) or (self.is_sure and len(cells) == self.width) else None


class JsonExport(Struct, tag="json"):
    path: tuple[str, ...]

    def messages(self, rows: Iterable[str], is_gc_output: GcOutputTest) -> Iterator[str]:
        """The rest of the JSON is left out, or it would come between the lines of a record."""
        for row in rows:
            value = _document(row)
            for name in self.path:
                value = value.get(name) if isinstance(value, dict) else None
            if isinstance(value, str):
                yield from _lines_in(value)
            elif not _JSON.match(row) or is_gc_output(row):
                yield row


Export = TableExport | JsonExport


def export_shown_by(row: str, is_gc_output: GcOutputTest) -> Export | None:
    if not (_ROW.search(row) and (_HINT.search(row) or row.count('"') % 2)):
        return None
    if document := _document(row):
        if "stream" in document and document.keys() <= _DOCKER_FIELDS:
            return None  # its lines come in parts
        paths = (path for path, text in _texts(document) if _shows_log(text, is_gc_output))
        return next(map(JsonExport, paths), None)
    for delimiter in _DELIMITERS:
        cells = _cells(row, delimiter)
        for column, cell in enumerate(cells):
            text = _text_of(cell)
            if cell["open"] is not None:
                return TableExport(delimiter, column, is_sure=False)
            is_apart = len(cells) > 1 if delimiter == "\t" else column and _UNIFIED.match(text)
            if (is_apart or _is_quoted(cell)) and _shows_log(text, is_gc_output):
                return TableExport(delimiter, column, len(cells))
    return None


def _shows_log(text: str, is_gc_output: GcOutputTest) -> bool:
    return any(map(is_gc_output, Unwrapper().unwrap(_lines_in(text))))


def _cells(row: str, delimiter: str) -> list[re.Match[str]]:
    return list(_cell_pattern(delimiter).finditer(delimiter + row))


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Python's csv does not say whether a cell was quoted, and can't stop within one."""
    quoted = rf'"(?P<quoted>(?:[^"]++|"")*+)(?:(?P<open>\Z)|"(?={delimiter}|\Z))'
    return re.compile(rf"{delimiter}(?:{quoted}|(?P<plain>[^{delimiter}]*+))")


def _is_quoted(cell: re.Match[str]) -> bool:
    return cell["quoted"] is not None


def _text_of(cell: re.Match[str]) -> str:
    return cell["quoted"].replace('""', '"') if _is_quoted(cell) else cell["plain"]


def _document(row: str) -> Any:
    """An object, or one member of an indented one. Either may be in an array."""
    text = row.strip().removesuffix(",")
    if text.startswith(("{", '"')):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return msgspec.json.decode(text if text[0] == "{" else f"{{{text}}}")
    return None


def _texts(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict) and len(path) < _MOST_LEVELS:
        for name, member in value.items():
            yield from _texts(member, (*path, name)) if len(name) <= _LONGEST_NAME else ()


def _lines_in(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
