"""The entry point, and the list of commands."""

import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

import typer

from pipeline.cli.output import prepare_streams, print_message
from pipeline.errors import UserError

# Each is the function of its name, in the module of its name.
ON_KAFKA = "up", "broker", "worker", "topics", "ship", "read", "top"
ON_FILES = "analyze", "events", "report", "compare", "flame", "jstat", "rightsize"
STAND_INS = "printgcstats", "gcviewer"
COMMANDS = (*ON_KAFKA, *ON_FILES, *STAND_INS)

_HELP = {"help_option_names": ["-h", "--help"]}


def program(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="GC observability for JVM fleets, on Kafka. Try: gcstream analyze gc.log",
        callback=lambda: None,  # or else a lone command would lose its name
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings=_HELP,
    )
    for name in names:
        app.command()(_command(name))
    return app


def main() -> None:
    # Loading every command would take longer than reading a small log.
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    _run(program(named or COMMANDS), "gcstream")


def print_gc_stats() -> None:
    """The script's own name, for whatever calls it by that."""
    script = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    script.command(context_settings=_HELP)(_command("printgcstats"))
    _run(script, "PrintGCStats")


def _command(name: str) -> Callable[..., None]:
    command: Callable[..., None] = getattr(import_module(f"pipeline.cli.{name}"), name)
    return command


def _run(app: typer.Typer, name: str) -> None:
    # Records come by the million and hold no cycles, so looking for cycles often finds nothing.
    gc.set_threshold(50_000)
    prepare_streams()
    try:
        app(prog_name=name)
    except UserError as error:
        for line in f"{name}: {error}".split("\n"):
            print_message(line)
        sys.exit(2)
