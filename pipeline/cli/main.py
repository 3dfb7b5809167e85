"""The entry point, and the list of commands."""

import sys

import typer

from pipeline.cli.analyze import analyze
from pipeline.cli.broker import broker
from pipeline.cli.events import events
from pipeline.cli.flame import flame
from pipeline.cli.jstat import jstat
from pipeline.cli.read import read
from pipeline.cli.rightsize import rightsize
from pipeline.cli.ship import ship
from pipeline.cli.top import top
from pipeline.cli.topics import topics
from pipeline.cli.up import up
from pipeline.cli.worker import worker
from pipeline.errors import UserError
from pipeline.reports.text import plain

app = typer.Typer(
    help="GC observability for JVM fleets, on Kafka. Try: gcstream analyze gc.log",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
ON_KAFKA = up, broker, worker, topics, ship, read, top
ON_FILES = analyze, events, flame, jstat, rightsize
for command in (*ON_KAFKA, *ON_FILES):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="gcstream")
    except UserError as error:
        print("gcstream:", "\n".join(map(plain, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
