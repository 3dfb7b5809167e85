"""Checks jstat's output as it stands in files: line by line, with nothing dropped or reordered."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import UserError
from pipeline.files.source import LogFile, find_files
from pipeline.files.text import blocks
from pipeline.gclog.jstat import JstatReader
from pipeline.gclog.text import clip, redact
from pipeline.records.sample import Sample
from pipeline.studies.jstat_checks import Checked, Row, check
from pipeline.studies.jstat_rules import CollectorName


def check_files(
    paths: Sequence[Path], collector: CollectorName | None
) -> tuple[list[Checked], list[str]]:
    """What was checked, and what was bad input. A bad file costs only itself."""
    checked: list[Checked] = []
    faults: list[str] = []
    for path in paths:
        try:
            found = [check(str(file), _rows(file, faults), collector) for file in find_files(path)]
        except UserError as fault:
            faults.append(str(fault))
            continue
        checked += (file for file in found if file.rows)
        if not any(file.rows for file in found):
            faults.append(
                f"There are no rows of jstat, under their header, in {LogFile(path)}. "
                "Run jstat -t with -gc, -gccapacity, -gcutil or -gccause."
            )
    return checked, faults


def _rows(file: LogFile, faults: list[str]) -> Iterator[Row]:
    reader, n_bad, first_bad = JstatReader(), 0, 0
    stray = None
    for number, text in _numbered_lines(file):
        if not (reader.names or reader.claims(text)):
            continue
        if not reader.read(text) and text.strip() and not stray:
            # jstat says so in words when it loses its JVM, and the rows then end early.
            stray = f"In {file}, line {number} is not a row: {clip(redact(text.strip()))!r}."
        item = reader.ready.pop() if reader.ready else None
        if isinstance(item, Sample):
            yield Row(number, item.columns)
        elif item is not None:
            n_bad, first_bad = n_bad + 1, first_bad or number
    if stray:
        faults.append(stray)
    if n_bad:
        others = f", nor do {n_bad - 1:,} later ones" if n_bad > 1 else ""
        faults.append(f"In {file}, line {first_bad} does not fit its header{others}.")


def _numbered_lines(file: LogFile) -> Iterator[tuple[int, str]]:
    number = 1
    for block in blocks(file):
        number += block.too_long
        yield from enumerate(block.lines, number)
        number += len(block.lines)
