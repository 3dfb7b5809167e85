"""The commands that study what jvm-profiler or jstat sampled: flame and jstat."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from msgspec.structs import astuple

from pipeline.cli.options import AsJson, files_argument
from pipeline.cli.output import STDOUT, print_json, print_text, write_output
from pipeline.cli.overwrite import FLAME_GRAPH, check_output
from pipeline.cli.sinks import KAFKA, SinkOptions, refuse_misplaced, with_sink_options
from pipeline.errors import UserError
from pipeline.model.answers import StackRow
from pipeline.model.sample import THREAD_STATES, CollectorName

if TYPE_CHECKING:
    from pipeline.files.source import LogFile
    from pipeline.kafka.sinks.kinds import Selection

_FORM_OF = {".html": "html", ".htm": "html", ".json": "speedscope"}


@with_sink_options
def flame(
    context: typer.Context,
    sinks: SinkOptions,
    files: Annotated[
        list[Path] | None,
        files_argument(
            "JFR recordings, or jvm-profiler's output. With none, the stacks topic is read."
        ),
    ] = None,
    form: Annotated[
        Literal["folded", "speedscope", "html"] | None,
        typer.Option("--format", help="What to write.", show_default="by OUT's ending, or folded"),
    ] = None,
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
    allocation: Annotated[
        bool, typer.Option("--allocation", help="A recording's allocated bytes, instead of time.")
    ] = False,
) -> None:
    """Merge the stack samples of JFR or jvm-profiler into a flame graph.

    Example: gcstream flame Stacktrace.json --state RUNNABLE -o flame.html
    """
    from pipeline.analysis.stacks import merge
    from pipeline.views.flame import folded, page, speedscope

    refuse_misplaced(context, files, KAFKA)
    check_output(output, FLAME_GRAPH)
    for text in state or ():
        if text.upper() not in THREAD_STATES:
            raise UserError(f"'{text}' is not a thread state. Use {', '.join(THREAD_STATES)}.")
    states = [text.upper() for text in state or ()]
    selection = sinks.selection(of_files=bool(files))
    faults: list[str] = []
    if recordings := _recordings_among(files, allocation, faults):
        profile = merge(_recorded_stacks(recordings, selection, states, allocation, faults))
    elif sinks.server and not files:
        profile = merge(sinks.client().rows("stacks", StackRow, selection, state=states))
    else:
        with sinks.files_or_topic(files, "stacks") as stacks:
            chosen = filter(selection.admits, stacks)
            profile = merge(stack for stack in chosen if not states or stack.thread_state in states)
    if not profile:
        raise UserError(
            "\n".join(faults)
            or "No stack samples were found. Check the filters, and that the profiler's "
            "sampleInterval is set. A recording must have such samples, and be a file, not a pipe."
        )
    title = " ".join(filter(None, (*astuple(selection.labels), *states))) or "All stacks"
    title += ", by allocated bytes" * allocation
    chosen_form = form or _FORM_OF.get(output.suffix.lower(), "folded")
    document = page if chosen_form == "html" else speedscope
    content = folded(profile) if chosen_form == "folded" else document(profile, title)
    write_output(content, output)
    if faults:
        raise UserError("\n".join(faults))


def _recordings_among(
    paths: list[Path] | None, allocation: bool, faults: list[str]
) -> list["LogFile"]:
    from pipeline.files.logs import each_once
    from pipeline.files.source import find_files

    found = []
    for path in paths or ():
        try:
            found += find_files(path)
        except UserError as fault:
            faults.append(str(fault))
    files = [file for file in each_once(found) if file.named]
    recordings = [file for file in files if not file.is_pipe and file.is_recording]
    if recordings and len(recordings) < len(files):
        raise UserError(
            "Give either JFR recordings or jvm-profiler's output: their samples differ."
        )
    if allocation and not recordings:
        raise UserError("\n".join(faults) or "--allocation needs JFR recordings, as files.")
    return recordings


def _recorded_stacks(
    files: list["LogFile"],
    selection: "Selection",
    states: list[str],
    allocation: bool,
    faults: list[str],
) -> Iterator[StackRow]:
    from pipeline.files.flames import allocation_stacks, execution_stacks

    if any(astuple(selection.labels)) or (allocation and states):
        raise UserError("A recording has no names to filter by, and its allocations have no state.")
    since = selection.since.timestamp() if selection.since else -math.inf
    until = selection.until.timestamp() if selection.until else math.inf
    for file in files:
        try:
            if allocation:
                yield from allocation_stacks(file, lambda time: since <= time <= until)
            else:
                yield from execution_stacks(file, lambda time: since <= time <= until, states)
        except UserError as fault:
            faults.append(str(fault))


def jstat(
    files: Annotated[list[Path], files_argument("jstat's output; - is standard input.", "FILE...")],
    as_json: AsJson = False,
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
    from pipeline.views.terminal.jstat import checked_text

    checked, faults = check_files(files, collector)
    if checked and as_json:
        print_json({"files": checked})
    elif checked:
        print_text(checked_text(checked))
    if faults:
        raise UserError("\n".join(faults))
    if any(file.broken.count for file in checked):
        raise typer.Exit(1)
