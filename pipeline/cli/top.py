"""gcstream top"""

from contextlib import suppress
from typing import Annotated

import typer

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
from pipeline.cli.output import standard_output
from pipeline.records.names import Names, Scope


def top(
    scope: Annotated[Scope, typer.Option(help="What a row is.")] = "jvm",
    once: Annotated[bool, typer.Option("--once", help="Print the table once, and exit.")] = False,
    env: OnlyEnv = None,
    app: OnlyApp = None,
    role: OnlyRole = None,
    host: OnlyHost = None,
    jvm: OnlyJvm = None,
    since: Since = None,
    until: Until = None,
    brokers: Brokers = None,
    namespace: Namespace = None,
) -> None:
    """Show a live table of the fleet, worst first: each row's latest five windows, and their age.

    A wider terminal shows more columns. In a wider scope, alloc/s is the mean of its JVMs.

    Example: gcstream top --scope app --env prod
    """
    from pipeline.cli.filters import selection_of
    from pipeline.local.signals import tidy_exit
    from pipeline.local.watching import read_fleet, watch_fleet
    from pipeline.reports.fleet import Fleet
    from pipeline.reports.fleet_screen import FleetScreen
    from pipeline.settings import Settings

    settings = Settings.given(brokers=brokers, namespace=namespace)
    names = Names(env, app, role, host, jvm)
    selection = selection_of(names, since, until, scope)
    screen = FleetScreen(scope, notes=["Each row is its latest five windows. Ctrl-C leaves."])
    with standard_output():
        if once:
            screen.print_latest(read_fleet(settings, selection, Fleet()))
        else:
            with suppress(KeyboardInterrupt), tidy_exit():
                watch_fleet(settings, selection, screen)
