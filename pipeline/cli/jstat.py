"""gcstream jstat"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import print_json, print_text
from pipeline.errors import UserError
from pipeline.studies.jstat_rules import CollectorName


def jstat(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="jstat's output; - is standard input.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    collector: Annotated[
        CollectorName | None,
        typer.Option(
            case_sensitive=False,
            help="The JVM's collector. Rows alone can't tell Serial, Parallel and CMS apart.",
        ),
    ] = None,
) -> None:
    """Check that jstat's rows are consistent, and give their rates. Exits with 1 if one is not.

    Example: jstat -gccapacity -t 4242 1s 60 | gcstream jstat -
    """
    from pipeline.files.jstat import check_files
    from pipeline.reports.jstat import checked_text

    checked, faults = check_files(files, collector)
    if checked and as_json:
        print_json({"files": checked})
    elif checked:
        print_text(checked_text(checked))
    if faults:
        raise UserError("\n".join(faults))
    if any(file.broken.count for file in checked):
        raise typer.Exit(1)
