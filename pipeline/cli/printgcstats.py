"""gcstream printgcstats, also installed as PrintGCStats"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import print_message, standard_output


def printgcstats(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="GC logs. With none, standard input is read."),
    ] = None,
    variables: Annotated[
        list[str] | None,
        typer.Option(
            "-v",
            metavar="NAME=VALUE",
            help="cpus=N (required unless plotting), interval=SECONDS, plot=ROW, "
            "plotcolumns=1..4 or verbose=1. May be repeated.",
        ),
    ] = None,
) -> None:
    """Print the table, rates and loads of the PrintGCStats script, for any GC log.

    Example: gcstream printgcstats -v cpus=4 gc.log
    """
    from pipeline.cli.logs import opened
    from pipeline.files.source import STDIN
    from pipeline.reports.printgcstats.options import Options
    from pipeline.reports.printgcstats.script import Script

    options = Options.parse(variables or ())
    with opened(files or [STDIN], options.cpus) as logs, standard_output() as out:
        script = Script(logs, options)
        out.writelines(f"{line}\n" for line in script.lines())
    for caveat in script.caveats():
        print_message(caveat)
    logs.raise_faults()
