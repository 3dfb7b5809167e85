"""gcstream analyze"""

from typing import Annotated

import typer

from pipeline.cli.options import Cpus, Files, LogSince, LogUntil, ThresholdChanges
from pipeline.cli.output import print_json, print_message, print_text
from pipeline.records.finding import RANK, Severity


def analyze(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    cpus: Cpus = None,
    since: LogSince = None,
    until: LogUntil = None,
    last_run: Annotated[
        bool, typer.Option("--last-run", help="Only the last JVM run of each log.")
    ] = False,
    fail_on: Annotated[
        Severity | None, typer.Option(help="Exit with 1 on a finding of this severity or worse.")
    ] = None,
    thresholds: ThresholdChanges = "",
) -> None:
    """Summarise GC logs and say what is wrong, with no Kafka. Rotated files may come in any order.

    Example: gcstream analyze gc.log gc.log.0 gc.log.1 --from 10m
    """
    from pipeline.cli.logs import opened
    from pipeline.diagnosis.thresholds import Thresholds
    from pipeline.files.analysis import analyze_logs
    from pipeline.reports.summary import summary_text

    limits = Thresholds.parse(thresholds)
    with opened(files, cpus, since, until, tell_losses=False) as logs:  # the summary has them
        analysis = analyze_logs(logs, last_run, thresholds=limits)
    if analysis.runs or not logs.faults:
        if as_json:
            print_json(analysis.as_json())
        else:
            print_text(summary_text(analysis))
    logs.raise_faults()
    if fail_on and (worst := analysis.findings()) and RANK[worst[0].severity] >= RANK[fail_on]:
        print_message(f"Failed on a {worst[0].severity} finding: {worst[0].code}.")
        raise typer.Exit(1)
