"""The command that compares class histograms."""

from pathlib import Path
from typing import Annotated

from pipeline.cli.options import AsJson, files_argument
from pipeline.cli.output import print_json, print_text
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
    for file in (file for path in files for file in find_files(path)):
        if not (
            own := list(histograms_in(line for block in blocks(file) for line in block.lines()))
        ):
            raise UserError(f"There is no class histogram in {file}.")
        histograms += own
        names += [str(file)] * len(own)
    if len(histograms) < 2:
        raise UserError("Give two histograms or more, taken some time apart.")
    growing, totals = growing_classes(histograms), [each.total_bytes for each in histograms]
    if as_json:
        print_json({"files": names, "total_bytes": totals, "classes": growing})
    else:
        print_text(growth_text(names, histograms, growing))
