"""The command that compares class histograms."""

from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Annotated

from pipeline.cli.options import AsJson, files_argument
from pipeline.cli.output import print_json, print_message, print_text
from pipeline.errors import UserError


def histogram(
    files: Annotated[
        list[Path], files_argument("Class histograms of one JVM, the oldest first.", "FILE...")
    ],
    as_json: AsJson = False,
) -> None:
    """Say which classes grow, from two or more outputs of jcmd PID GC.class_histogram.

    Example: gcstream histogram before.txt after.txt
    """
    from pipeline.analysis.class_growth import growing_classes
    from pipeline.files.source import blocks, find_files
    from pipeline.parsers.class_histogram import histograms_in
    from pipeline.views.terminal.memory import growth_text

    histograms, names = [], []
    by_age = partial(sorted, key=attrgetter("modified"))
    found = [file for path in files for file in by_age(find_files(path))]
    for file in found:
        if not (
            own := list(histograms_in(line for block in blocks(file) for line in block.lines()))
        ):
            raise UserError(f"There is no class histogram in {file}.")
        histograms += own
        names += [str(file)] * len(own)
    if len(histograms) < 2:
        raise UserError("Give two histograms or more, taken some time apart.")
    if found[0].modified > found[-1].modified > 0:  # as a shell sorts after.txt and before.txt
        print_message(f"{found[0]} is newer than {found[-1]}. Give the oldest first.")
    growing, totals = growing_classes(histograms), [each.total_bytes for each in histograms]
    if as_json:
        print_json({"files": names, "total_bytes": totals, "classes": growing})
    else:
        print_text(growth_text(names, histograms, growing))
