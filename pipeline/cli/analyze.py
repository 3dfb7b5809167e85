"""gcstream analyze"""

from typing import Annotated

import typer

from pipeline.cli.options import Cpus, Files, LogSince, LogUntil


def analyze(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    cpus: Cpus = None,
    since: LogSince = None,
    until: LogUntil = None,
    last_run: Annotated[
        bool, typer.Option("--last-run", help="Only the last JVM run of each log.")
    ] = False,
) -> None:
    """Summarise GC logs, with no Kafka. Rotated files may come in any order.

    Example: gcstream analyze gc.log gc.log.0 gc.log.1 --from 10m
    """
    from pipeline.cli.logs import opened
    from pipeline.cli.output import print_json
    from pipeline.files.analysis import analyze_logs
    from pipeline.reports.summary import print_summary

    with opened(files, cpus, since, until) as logs:
        analysis = analyze_logs(logs, last_run)
    if analysis.runs or not logs.faults:
        if as_json:
            print_json(analysis.as_json())
        else:
            print_summary(analysis)
    logs.raise_faults()
