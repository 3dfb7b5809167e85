"""The command that writes a page: of logs, or with no files of the fleet."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.options import Cpus, LastRun, PolicyFile, ThresholdChanges, files_argument
from pipeline.cli.output import (
    STDOUT,
    print_json,
    tell_written,
    write_output,
)
from pipeline.cli.overwrite import REPORT, check_output
from pipeline.cli.sinks import KAFKA, LABELS, SinkOrLogOptions, refuse_misplaced, with_sink_options
from pipeline.errors import UserError
from pipeline.model.labels import Labels

if TYPE_CHECKING:
    from pipeline.files.findings import Diagnosis
    from pipeline.kafka.sinks.kinds import SinkKind
    from pipeline.views.html.model import Report


@with_sink_options
def report(
    context: typer.Context,
    sinks: SinkOrLogOptions,
    files: Annotated[
        list[Path] | None,
        files_argument(
            "GC logs, or the output of jvm-profiler or jstat; - is standard input. "
            "With none, the sink topics are read."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="The page; - is standard output.",
            show_default="report.html",
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print its figures and findings as JSON instead.")
    ] = False,
    cpus: Cpus = None,
    last_run: LastRun = False,
    thresholds: ThresholdChanges = "",
    policy: PolicyFile = None,
) -> None:
    """Write one HTML page that opens offline: of logs, or with no files of the fleet.

    Example: gcstream report gc.log -o report.html
    """
    # With a policy, labels say which of its rules apply to the files.
    for_files = "cpus", "last_run", "thresholds", "policy"
    refuse_misplaced(context, files, KAFKA if policy else KAFKA + LABELS, for_files)
    if as_json and output:
        raise UserError("--json goes to standard output. Leave out --output.")
    output = output or (STDOUT if as_json else Path("report.html"))
    if files:
        from pipeline.cli.policy import diagnosis_of

        diagnosis = diagnosis_of(context, thresholds, policy, sinks.labels)
        write_report(files, output, cpus, sinks.since, sinks.until, last_run, diagnosis, as_json)
    else:
        write = _writer(output, as_json)
        write(_report_of_fleet(sinks))
    tell_written(output)


def _writer(output: Path, as_json: bool) -> Callable[["Report"], None]:
    """It raises now what would otherwise come to light only after all the reading."""
    from pipeline.views.html.document import render_report
    from pipeline.views.html.model import report_as_json

    check_output(output, REPORT)
    if as_json:
        return lambda report: print_json(report_as_json(report))
    return lambda report: write_output(render_report(report), output)


def _report_of_fleet(sinks: SinkOrLogOptions) -> "Report":
    from pipeline.cli.from_server import WEEK_SECONDS, ServerRecords, lasting
    from pipeline.views.html.of_fleet import report_of_fleet

    def from_topic(kind: "SinkKind", jvms: Collection[Labels] = ()) -> Iterable[Any]:
        return sinks.checked(kind) if kind == "windows" else sinks.read(kind)

    given = {"--brokers": sinks.brokers, "--namespace": sinks.namespace}
    given = {"--server": sinks.server} if sinks.server else given
    given |= {"--from": sinks.since, "--to": sinks.until}
    options = [word for option, value in given.items() if value for word in (option, value)]
    command, selection = ["gcstream", "report", *options], sinks.selection()
    now = datetime.now(UTC)
    if not sinks.server:
        return report_of_fleet(from_topic, selection, command, now)
    selection, client = lasting(selection, WEEK_SECONDS), sinks.client()
    report = report_of_fleet(ServerRecords(client, selection), selection, command, now)
    report.verdict.warnings = [*report.verdict.warnings, *client.warnings.values()]
    return report


def write_report(
    files: Sequence[Path],
    output: Path,
    cpus: float | None = None,
    since: str | None = None,
    until: str | None = None,
    last_run: bool = False,
    diagnosis: "Diagnosis | None" = None,
    as_json: bool = False,
) -> None:
    """A bad file is raised only after the page of the others is written."""
    write = _writer(output, as_json)
    from pipeline.cli.logs import opened
    from pipeline.views.html.of_logs import report_of_logs

    with opened(files, cpus, since, until) as logs:
        # An earlier report in a folder that is being read is no file to complain of.
        logs.logs = [log for log in logs.logs if not log[0].is_at(output)] or logs.logs
        report = report_of_logs(logs, last_run, diagnosis)
    if report.subjects.rows or not logs.faults:
        write(report)
    logs.raise_faults()
