"""gcstream rightsize"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.modes import KAFKA, refuse_misplaced
from pipeline.cli.options import (
    Brokers,
    Namespace,
    OnlyApp,
    OnlyEnv,
    OnlyHost,
    OnlyJvm,
    OnlyRole,
    Since,
    Until,
)
from pipeline.cli.output import print_json, print_text
from pipeline.errors import UserError
from pipeline.records.names import Names


def rightsize(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE...]",
            help="Output of jvm-profiler or jstat -gc. With none, the samples topic is read.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    brokers: Brokers = None,
    namespace: Namespace = None,
    env: OnlyEnv = None,
    app: OnlyApp = None,
    role: OnlyRole = None,
    host: OnlyHost = None,
    jvm: OnlyJvm = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Suggest -Xmx, or Spark's memory settings, for each app and role.

    Example: gcstream rightsize --app shop --from 2026-01-31T00:00:00Z
    """
    from pipeline.cli.filters import selection_of
    from pipeline.cli.profiled import profiled
    from pipeline.reports.sizing import sizings_as_json, sizings_text
    from pipeline.studies.sizing import size_up
    from pipeline.studies.usage import usages

    refuse_misplaced(context, files, KAFKA)
    selection = selection_of(Names(env, app, role, host, jvm), since, until)
    with profiled("samples", files, brokers, namespace) as samples:
        # A run tells its -Xmx once, maybe before the period and before it knows its app.
        found = usages(sample for sample in samples if sample.process or selection.admits(sample))
    if not found:
        raise UserError(
            "No samples of heap use were found. They come from jvm-profiler's CpuAndMemory "
            "records and from jstat -gc. Check the filters too."
        )
    sizings = [size_up(usage) for usage in found]
    if as_json:
        print_json(sizings_as_json(sizings))
    else:
        print_text(sizings_text(sizings))
