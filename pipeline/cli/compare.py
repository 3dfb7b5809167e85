"""gcstream compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
)
from pipeline.cli.output import print_json, print_message, print_text
from pipeline.errors import UserError
from pipeline.records.names import Names

if TYPE_CHECKING:
    from pipeline.records.experiment import Experiment, Scoring

_TIME = "A date. In files, also an uptime (90, 15m, 2h)."


def compare(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[CONTROL CANDIDATE...]",
            help="Each is a GC log, or a folder or .zip: of a log's rotated files, "
            "or of the logs of JVMs that run alike.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    percentile: Annotated[
        float, typer.Option(envvar="GCSTREAM_FITNESS_PERCENTILE", help="In the fitness of files.")
    ] = 99,
    weights: Annotated[
        str,
        typer.Option(
            envvar="GCSTREAM_FITNESS_WEIGHTS",
            help="Its weights of that pause, total pause time and heap.",
        ),
    ] = "1,1,1",
    cpus: Cpus = None,
    since: Annotated[str | None, typer.Option("--from", metavar="TIME", help=_TIME)] = None,
    until: Annotated[str | None, typer.Option("--to", metavar="TIME", help=_TIME)] = None,
    env: OnlyEnv = None,
    app: OnlyApp = None,
    role: OnlyRole = None,
    host: OnlyHost = None,
    jvm: OnlyJvm = None,
    brokers: Brokers = None,
    namespace: Namespace = None,
) -> None:
    """Say which JVM flags are better: of logs, or with no files, of each app and role in the fleet.

    Example: gcstream compare g1.log zgc.log
    """
    from pipeline.experiments.fitness import parse_scoring
    from pipeline.reports.comparison import as_document, comparisons_text

    refuse_misplaced(context, files, KAFKA + NAMES, for_files=("cpus", "percentile", "weights"))
    if files:
        experiments = [_of_files(files, parse_scoring(percentile, weights), cpus, since, until)]
    else:
        experiments = _of_fleet(Names(env, app, role, host, jvm), since, until, brokers, namespace)
    if as_json:
        print_json(as_document(experiments))
    else:
        print_text(comparisons_text(experiments))


def _of_files(
    paths: list[Path], scoring: "Scoring", cpus: float | None, since: str | None, until: str | None
) -> "Experiment":
    from pipeline.cli.logs import opened
    from pipeline.experiments.configuration import grouped
    from pipeline.experiments.evaluation import evaluate
    from pipeline.files.trials import trials_of

    if len(paths) < 2:
        raise UserError("Give the control's log, and then at least one candidate's.")
    groups = {}
    for number, path in enumerate(paths, 1):
        with opened([path], cpus, since, until) as logs:
            trials = trials_of(logs)
        logs.raise_faults()
        if not trials:
            hint = " Check --from and --to." if since or until else ""
            raise UserError(f"{path} has no collection to compare.{hint}")
        if len(grouped(trials)) > 1:
            note = f"The runs in {path} differ in JDK, collector, heap or flags, but count as one."
            print_message(note)
        groups[str(path) if str(path) not in groups else f"{path} ({number})"] = trials
    if len({trials[0].source for trials in groups.values()}) > 1:
        raise UserError(
            "GC logs, profiler records and jstat rows can't be compared with each other."
        )
    return evaluate("files", groups, str(paths[0]), scoring)


def _of_fleet(
    names: Names, since: str | None, until: str | None, brokers: str | None, namespace: str | None
) -> list["Experiment"]:
    """The latest experiment of each app and role; with --from or --to, all in that time."""
    from pipeline.cli.filters import selection_of
    from pipeline.kafka.reading import SinkReader
    from pipeline.settings import Settings
    from pipeline.sinks.latest import Latest, latest_experiments

    selection = selection_of(names, since, until)
    with SinkReader(Settings.given(brokers=brokers, namespace=namespace), "experiments") as reader:
        records = Latest().take(filter(selection.admits, reader.to_end()))
        return latest_experiments(records, keep_history=bool(since or until))
