"""gcstream read"""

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
from pipeline.cli.output import print_json_lines
from pipeline.records.names import Names, Scope
from pipeline.sinks.kinds import SinkKind


def read(
    kind: Annotated[SinkKind, typer.Argument(help="The sink topic.")],
    scope: Annotated[Scope | None, typer.Option(help="Only windows of this scope.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as records come.")] = False,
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
    """Print a sink topic as JSON Lines: the last record of each key, a window's parts merged.

    Example: gcstream read windows --scope app --app shop --from 2026-01-31T12:00:00Z
    """
    from pipeline.cli.filters import selection_of
    from pipeline.kafka.reading import SinkReader
    from pipeline.settings import Settings
    from pipeline.sinks.latest import Latest

    selection = selection_of(Names(env, app, role, host, jvm), since, until, scope)
    latest = Latest()
    with SinkReader(Settings.given(brokers=brokers, namespace=namespace), kind) as reader:
        print_json_lines(latest.take(filter(selection.admits, reader.to_end())))
        while follow:
            print_json_lines(latest.take(filter(selection.admits, reader.poll(0.5))))
