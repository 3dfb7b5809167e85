"""The command that says which JVM flags are better: of logs, or with no files of the fleet."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pipeline.cli.options import AsJson, Cpus, Require, files_argument, setting, was_typed
from pipeline.cli.output import print_json, print_message, print_text
from pipeline.cli.sinks import (
    KAFKA,
    LABELS,
    FilterOptions,
    SinkOrLogOptions,
    refuse_misplaced,
    with_sink_options,
)
from pipeline.errors import UserError
from pipeline.model.answers import Comparison

if TYPE_CHECKING:
    from pipeline.analysis.objectives import Objective
    from pipeline.cli.gates import Requirement
    from pipeline.model.experiment import Experiment, Scoring

_OF_FITNESS = "percentile", "weights"
_OF_PERIODS = "before_from", "before_to"


def _before(text: str) -> Any:
    return typer.Option(help=text, metavar="TIME", rich_help_panel="Filters")


@with_sink_options
def compare(
    context: typer.Context,
    sinks: SinkOrLogOptions,
    files: Annotated[
        list[Path] | None,
        files_argument(
            "Each is a GC log with its rotated files, or a folder or .zip: of such files, "
            "or of the logs of JVMs that run alike.",
            "[CONTROL CANDIDATE...]",
        ),
    ] = None,
    as_json: AsJson = False,
    fail_on: Annotated[
        Literal["worse"] | None,
        typer.Option(
            help="Exit with 1 if a candidate is worse, or the data is too little to tell."
        ),
    ] = None,
    require: Require = None,
    fitness: Annotated[bool, typer.Option("--fitness", help="Show Groningen's fitness.")] = False,
    percentile: Annotated[float, setting("FITNESS_PERCENTILE", "In the fitness of files.")] = 99,
    weights: Annotated[
        str, setting("FITNESS_WEIGHTS", "Its weights of that pause, total pause time and heap.")
    ] = "1,1,1",
    cpus: Cpus = None,
    before_from: Annotated[
        str | None, _before("With --server, hold --from and --to against the period from here.")
    ] = None,
    before_to: Annotated[str | None, _before("That period's end, if not --from.")] = None,
) -> None:
    """Say which JVM flags are better: of logs, or with no files, of each app and role in the fleet.

    With --server, it compares the two sides of each role's latest deploy, or any two periods.

    Example: gcstream compare before/gc.log* after/gc.log* --fail-on worse
    """
    from pipeline.analysis.experiments.measures import parse_scoring
    from pipeline.analysis.objectives import Objective
    from pipeline.cli.gates import exit_on, unmet, verdict_failures
    from pipeline.views.terminal.comparison import (
        as_document,
        before_and_after_text,
        comparisons_text,
    )

    refuse_misplaced(
        context, files, KAFKA + LABELS + _OF_PERIODS, for_files=("cpus", "require", *_OF_FITNESS)
    )
    comparisons: list[Comparison] = []
    requirements: list[Requirement] = []
    if files:
        objectives = [Objective.parse(text) for text in require or ()]
        scoring, is_gate = parse_scoring(percentile, weights), bool(fail_on or require)
        experiment, requirements = _of_files(files, scoring, cpus, sinks, objectives, is_gate)
        experiments = [experiment]
    elif sinks.server:
        comparisons = _of_history(sinks, before_from, before_to)
        experiments = [comparison.experiment for comparison in comparisons]
    elif before_from or before_to:
        raise UserError("Two periods are compared in the history. Give --server too.")
    else:
        from pipeline.kafka.reading import LatestRecords, latest_experiments

        selection = sinks.selection()
        records = LatestRecords().take(filter(selection.admits, sinks.checked("experiments")))
        experiments = latest_experiments(records, selection)
    if as_json:
        print_json(
            as_document(experiments) | {"comparisons": comparisons, "requirements": requirements}
        )
    else:
        fitness = fitness or any(was_typed(context, option) for option in _OF_FITNESS)
        if sinks.server and not files:
            print_text(before_and_after_text(comparisons, fitness, bool(before_from)))
        else:
            print_text(comparisons_text(experiments, fitness))
    exit_on([*unmet(requirements), *(verdict_failures(experiments) if fail_on else ())])


def _of_history(sinks: SinkOrLogOptions, since: str | None, until: str | None) -> list[Comparison]:
    before = FilterOptions(since=since, until=until).selection()
    if (since or until) and not (since and sinks.since):
        raise UserError("To compare two periods, give both --before-from and --from.")
    times = {"before_from": before.since, "before_to": before.until}
    dates = {name: time.isoformat() for name, time in times.items() if time}
    return list(sinks.client().rows("compare", Comparison, sinks.selection(), limit=5, **dates))


def _of_files(
    paths: Sequence[Path],
    scoring: "Scoring",
    cpus: float | None,
    period: SinkOrLogOptions,
    objectives: Sequence["Objective"] = (),
    is_gate: bool = False,
) -> tuple["Experiment", list["Requirement"]]:
    from pipeline.analysis.experiments.evaluation import evaluate
    from pipeline.analysis.experiments.trial import grouped
    from pipeline.cli.gates import check_objectives, exit_on
    from pipeline.cli.logs import opened
    from pipeline.files.trials import sides_of, trials_of

    control, *candidates = sides = sides_of(paths)
    if not candidates:
        one_log = f"These {len(paths)} files are all one log, {control}. " if paths[1:] else ""
        hint = " To compare two runs of one log, put each in a folder." if one_log else ""
        raise UserError(
            f"{one_log}Give the control's log, and then at least one candidate's.{hint}"
        )
    groups, requirements = {}, []
    for name, files in sides.items():
        with opened(files, cpus, period.since, period.until) as logs:
            logs.may_fork = True
            trials, analysis = trials_of(logs)
        logs.raise_faults()
        if not trials:
            hint = " Check --from and --to." if period.since or period.until else ""
            fault = f"{name} has no collection to compare.{hint}"
            exit_on([fault] if is_gate else ())
            raise UserError(fault)
        if len(grouped(trials)) > 1:
            note = f"The runs in {name} differ in JDK, collector, heap or flags, but count as one."
            print_message(note)
        groups[name] = trials
        for requirement in check_objectives(analysis, objectives) if name != control else ():
            requirement.candidate = name
            if name not in requirement.message:
                requirement.message += f" The candidate is {name}."
            requirements.append(requirement)
    if len({trials[0].source for trials in groups.values()}) > 1:
        raise UserError(
            "GC logs, profiler records and jstat rows can't be compared with each other."
        )
    return evaluate("files", groups, control, scoring), requirements
