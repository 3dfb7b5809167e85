"""gcstream analyze"""

from typing import Annotated

import typer

from pipeline.cli.options import Cpus, Files


def analyze(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    cpus: Cpus = None,
) -> None:
    """Summarise GC logs, with no Kafka. Rotated files may come in any order.

    Example: gcstream analyze gc.log gc.log.0 gc.log.1 --cpus 8
    """
    from pipeline.files.analysis import analyze_logs
    from pipeline.files.logs import group_logs

    analysis = analyze_logs(group_logs(files), cpus)
    if as_json:
        from pipeline.cli.output import print_json

        print_json(analysis.as_json())
    else:
        from pipeline.reports.summary import print_summary

        print_summary(analysis)
