"""The commands that read only logs: analyze and events."""

from itertools import chain, islice
from typing import Annotated

import typer

from pipeline.cli.options import (
    App,
    AsJson,
    Cpus,
    Env,
    Files,
    LastRun,
    LogSince,
    LogUntil,
    PolicyFile,
    Require,
    Role,
    ThresholdChanges,
    setting,
)
from pipeline.cli.output import print_json, print_json_lines, print_message, print_text
from pipeline.model.finding import Severity


def analyze(
    context: typer.Context,
    files: Files,
    as_json: AsJson = False,
    cpus: Cpus = None,
    since: LogSince = None,
    until: LogUntil = None,
    last_run: LastRun = False,
    fail_on: Annotated[
        Severity | None,
        typer.Option(help="Exit with 1 on a finding of this severity or worse, or on no data."),
    ] = None,
    require: Require = None,
    thresholds: ThresholdChanges = "",
    policy: PolicyFile = None,
    env: Env = None,
    app: App = None,
    role: Role = None,
    host: Annotated[str | None, setting("HOST", "Where it ran.", rich_help_panel="Labels")] = None,
    jvm: Annotated[
        str | None, typer.Option(help="Its name in the fleet.", rich_help_panel="Labels")
    ] = None,
) -> None:
    """Summarise GC logs and say what is wrong, with no Kafka. Rotated files may come in any order.

    Example: gcstream analyze gc.log gc.log.0 gc.log.1 --from 10m
    """
    from pipeline.analysis.objectives import Objective
    from pipeline.cli.gates import check_objectives, exit_on, finding_failures, unmet
    from pipeline.cli.logs import opened
    from pipeline.cli.policy import diagnosis_of
    from pipeline.files.analysis import analyze_logs
    from pipeline.model.labels import Labels
    from pipeline.views.terminal.summary import summary_text

    diagnosis = diagnosis_of(context, thresholds, policy, Labels(env, app, role, host, jvm))
    objectives = [Objective.parse(text) for text in require or ()]
    with opened(files, cpus, since, until, tell_losses=False) as logs:  # the summary has them
        logs.may_fork = True
        analysis = analyze_logs(logs, last_run, diagnosis=diagnosis)
    requirements = check_objectives(
        analysis, objectives, lambda run: diagnosis.objectives(run.whose)
    )
    if analysis.runs or not logs.faults:
        if as_json:
            print_json(analysis.as_json() | {"requirements": requirements})
        else:
            print_text(summary_text(analysis))
    logs.raise_faults()
    exit_on([*unmet(requirements), *(finding_failures(analysis, fail_on) if fail_on else ())])


def events(files: Files, cpus: Cpus = None, since: LogSince = None, until: LogUntil = None) -> None:
    """Print the events of GC logs as JSON Lines, as the events topic would hold them.

    Example: gcstream events gc.log | jq 'select(.kind == "pause") | .duration_seconds'
    """
    from pipeline.cli.logs import opened

    with opened(files, cpus, since, until) as logs:
        logs.may_fork = True
        found = logs.events()
        first = list(islice(found, 1))
        print_json_lines(chain(first, found))
        if not (first or logs.period.is_whole):
            print_message("No event is in that period. A date with no zone is taken as UTC.")
    logs.raise_faults()
