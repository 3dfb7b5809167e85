"""gcstream flame"""

from pathlib import Path
from typing import Annotated, Literal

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
from pipeline.cli.output import STDOUT, require_folder, write_output
from pipeline.errors import UserError
from pipeline.records.names import Names

THREAD_STATES = ("NEW", "RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING", "TERMINATED")


def flame(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE...]", help="jvm-profiler's output. With none, the stacks topic is read."
        ),
    ] = None,
    form: Annotated[
        Literal["folded", "speedscope", "html"], typer.Option("--format", help="What to write.")
    ] = "folded",
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The file; - is standard output.")
    ] = STDOUT,
    state: Annotated[
        list[str] | None,
        typer.Option(
            help="Only threads in this state, such as RUNNABLE. May be repeated.",
            rich_help_panel="Filters",
        ),
    ] = None,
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
    """Merge jvm-profiler's stack samples into a flame graph.

    Example: gcstream flame Stacktrace.json --state RUNNABLE --format html -o flame.html
    """
    from pipeline.cli.filters import selection_of
    from pipeline.cli.profiled import profiled
    from pipeline.reports.flame import folded, page, speedscope
    from pipeline.studies.flame import merge

    refuse_misplaced(context, files, KAFKA)
    require_folder(output)
    states = [_thread_state(text) for text in state or ()]
    selection = selection_of(Names(env, app, role, host, jvm), since, until)
    with profiled("stacks", files, brokers, namespace, output) as stacks:
        chosen = filter(selection.admits, stacks)
        profile = merge(stack for stack in chosen if not states or stack.thread_state in states)
    if not profile:
        raise UserError(
            "No stack samples were found. Check the filters, and that the profiler's "
            "sampleInterval is set."
        )
    title = " ".join(filter(None, (env, app, role, host, jvm, *states))) or "All stacks"
    document = page if form == "html" else speedscope
    content = folded(profile) if form == "folded" else document(profile, title)
    write_output(content, output)


def _thread_state(text: str) -> str:
    if text.upper() not in THREAD_STATES:
        raise UserError(f"'{text}' is not a thread state. Use {', '.join(THREAD_STATES)}.")
    return text.upper()
