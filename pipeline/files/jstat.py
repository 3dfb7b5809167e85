"""Checks jstat's output as it stands in files: line by line, with nothing dropped or reordered."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pipeline.analysis.jstat import CheckedFile, JstatRow, check
from pipeline.errors import UserError
from pipeline.files.order import blocks_in_order
from pipeline.files.source import LogFile, NotALogError, find_files
from pipeline.model.sample import CollectorName, Sample
from pipeline.parsers.exports import export_shown_by
from pipeline.parsers.jstat import JstatReader
from pipeline.parsers.masking import clip, masked_text
from pipeline.parsers.prefix import Prefix
from pipeline.parsers.wrappers import Unwrapper


def check_files(
    paths: Sequence[Path], collector: CollectorName | None
) -> tuple[list[CheckedFile], list[str]]:
    """What was checked, and what was bad input. A bad file costs only itself."""
    checked: list[CheckedFile] = []
    faults: list[str] = []
    for path in paths:
        try:
            files = find_files(path)
        except UserError as fault:
            faults.append(str(fault))
            continue
        unreadable: list[str] = []
        found = [
            check(str(file), _rows(file, _numbered_lines(file, unreadable), faults), collector)
            for file in files
        ]
        checked += (file for file in found if file.rows)
        faults += unreadable
        if not (unreadable or any(file.rows for file in found)):
            faults.append(
                f"There are no rows of jstat, under their header, in {LogFile(path)}. "
                "Run jstat -t with -gc, -gccapacity, -gcutil or -gccause."
            )
    return checked, faults


def _rows(file: LogFile, lines: Iterable[tuple[int, str]], faults: list[str]) -> Iterator[JstatRow]:
    reader, n_bad, first_bad = JstatReader(), 0, 0
    stray = None
    for number, text in lines:
        if not (reader.names or reader.claims(text)):
            continue
        if not reader.read(text) and text.strip() and not stray:
            # jstat says so in words when it loses its JVM, and the rows then end early.
            stray = f"In {file}, line {number} is not a row: {masked_text(clip(text.strip()))!r}."
        item = reader.ready.pop() if reader.ready else None
        if isinstance(item, Sample):
            yield JstatRow(number, item.columns)
        elif item is not None:
            n_bad, first_bad = n_bad + 1, first_bad or number
    if stray:
        faults.append(stray)
    if n_bad:
        others = f", nor do {n_bad - 1:,} later ones" if n_bad > 1 else ""
        faults.append(f"In {file}, line {first_bad} does not fit its header{others}.")


def _numbered_lines(file: LogFile, faults: list[str]) -> Iterator[tuple[int, str]]:
    """Without whatever was put around them, and as far as the file can be read."""
    number, unwrapper, prefix, export = 0, Unwrapper(), Prefix(), None
    try:
        for block in blocks_in_order(file):
            number += block.too_long
            for line in block.lines():
                number += 1
                export = export or export_shown_by(line, JstatReader.claims)
                cells = export.messages([line], JstatReader.claims) if export else [line]
                for text in unwrapper.unwrap(cells):
                    own = prefix.strip(text)
                    yield number, (prefix.learn(text) or [text])[-1] if own is None else own
    except UserError as fault:
        if file.named or not isinstance(fault, NotALogError):
            faults.append(str(fault))
