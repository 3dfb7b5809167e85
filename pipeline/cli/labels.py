"""Options that say whose logs are being shipped."""

from typing import Annotated

import typer

_LABELS = "Labels"
App = Annotated[
    str | None,
    typer.Option(envvar="GCSTREAM_APP", help="The application.", rich_help_panel=_LABELS),
]
Role = Annotated[
    str | None,
    typer.Option(
        envvar="GCSTREAM_ROLE", help="The JVM's job in it, as api.", rich_help_panel=_LABELS
    ),
]
Env = Annotated[
    str | None,
    typer.Option(envvar="GCSTREAM_ENV", help="The environment, as prod.", rich_help_panel=_LABELS),
]
Host = Annotated[
    str | None,
    typer.Option(
        envvar="GCSTREAM_HOST",
        show_default="this machine's name",
        help="Where the JVM runs.",
        rich_help_panel=_LABELS,
    ),
]
