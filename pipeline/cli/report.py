"""gcstream report"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.modes import KAFKA, NAMES, refuse_misplaced
from pipeline.cli.options import (
    Brokers,
    Cpus,
    Namespace,
    OnlyApp,
    OnlyEnv,
    OnlyHost,
    OnlyJvm,
    OnlyRole,
    ThresholdChanges,
)
from pipeline.cli.output import STDOUT, print_message, require_folder, write_output
from pipeline.cli.plots import needs_plots
from pipeline.errors import UserError
from pipeline.records.names import Names

if TYPE_CHECKING:
    from pipeline.files.reading import Logs


def report(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE...]",
            help="GC logs, or the output of jvm-profiler or jstat; - is standard input. "
            "With none, the sink topics are read.",
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The page; - is standard output.")
    ] = Path("report.html"),
    cpus: Cpus = None,
    last_run: Annotated[
        bool, typer.Option("--last-run", help="Only the last JVM run of each log.")
    ] = False,
    since: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="TIME",
            help="Only from here on: a date (2026-01-31T12:00:00Z; with no zone it is UTC), "
            "or in files an uptime (90, 15m, 2h).",
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Only up to this time.")
    ] = None,
    thresholds: ThresholdChanges = "",
    brokers: Brokers = None,
    namespace: Namespace = None,
    env: OnlyEnv = None,
    app: OnlyApp = None,
    role: OnlyRole = None,
    host: OnlyHost = None,
    jvm: OnlyJvm = None,
) -> None:
    """Write one HTML page that opens offline: of logs, or with no files of the fleet.

    Example: gcstream report gc.log -o report.html
    """
    refuse_misplaced(context, files, KAFKA + NAMES, for_files=("cpus", "last_run", "thresholds"))
    if files:
        write_report(files, output, cpus, since, until, last_run, thresholds)
    else:
        names = Names(env, app, role, host, jvm)
        _write_fleet_report(output, brokers, namespace, names, since, until)
    if output != STDOUT:
        print_message(f"Wrote {output}.")


def write_report(
    files: Sequence[Path],
    output: Path,
    cpus: float | None = None,
    since: str | None = None,
    until: str | None = None,
    last_run: bool = False,
    thresholds: str = "",
) -> None:
    """A bad file is raised only after the page of the others is written."""
    from pipeline.cli.logs import opened
    from pipeline.diagnosis.thresholds import Thresholds

    with needs_plots():
        from pipeline.reports.page.document import render
        from pipeline.reports.page.of_logs import page_of_logs

    require_folder(output)
    with opened(files, cpus, since, until) as logs:
        _spare_inputs(logs, output)
        page = page_of_logs(logs, last_run, Thresholds.parse(thresholds))
    if page.subjects or not logs.faults:
        write_output(render(page), output)
    logs.raise_faults()


def _write_fleet_report(
    output: Path,
    brokers: str | None,
    namespace: str | None,
    names: Names,
    since: str | None,
    until: str | None,
) -> None:
    from pipeline.cli.filters import selection_of
    from pipeline.kafka.reading import SinkReader
    from pipeline.settings import Settings
    from pipeline.sinks.kinds import SinkKind

    with needs_plots():
        from pipeline.reports.page.document import render
        from pipeline.reports.page.of_fleet import page_of_fleet

    def read(kind: SinkKind) -> Iterator[Any]:
        with SinkReader(settings, kind) as reader:
            yield from reader.to_end()

    require_folder(output)
    settings = Settings.given(brokers=brokers, namespace=namespace)
    selection = selection_of(names, since, until)
    given = {"--brokers": brokers, "--namespace": namespace, "--from": since, "--to": until}
    options = [word for option, value in given.items() if value for word in (option, value)]
    write_output(render(page_of_fleet(read, selection, ["gcstream", "report", *options])), output)


def _spare_inputs(logs: "Logs", output: Path) -> None:
    """An earlier page, in a folder that is being read, is passed over and replaced."""
    files = (file for log in logs.logs for file in log)
    for file in files if output != STDOUT else ():
        if file.is_at(output):
            if file.named or file.archive or file.path.suffix != ".html":
                raise UserError(f"{output} is one of the files to read. Give -o another name.")
            logs.logs = [log for log in logs.logs if list(log) != [file]] or logs.logs
