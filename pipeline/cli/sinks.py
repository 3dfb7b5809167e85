"""The options of the commands that read the sink topics, a server, or files if given any."""

import inspect
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pipeline.cli.options import Brokers, Namespace, setting, was_typed
from pipeline.cli.output import print_message
from pipeline.errors import UserError
from pipeline.kafka.sinks.kinds import Selection, SinkKind
from pipeline.model.labels import SCOPE_NAMES, Labels, Scope
from pipeline.model.units import parse_time, parse_time_or_ago
from pipeline.views.unmatched import warn_if_unmatched

if TYPE_CHECKING:
    from pipeline.server.client import Client
    from pipeline.settings import Settings

LOCAL_SERVER = "http://127.0.0.1:9470"
KAFKA = "brokers", "namespace", "server"
LABELS = SCOPE_NAMES["jvm"]

_DATE = "a date, as 2026-01-31T12:00:00Z (with no zone it is UTC), or in topics a time ago, as 30d."


def _filter(flag: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=f"Only {text}", metavar=metavar, rich_help_panel="Filters")


@dataclass
class LabelFilters:
    env: Annotated[
        str | None, _filter("--env", "this environment, or with - those that have none.")
    ] = None
    app: Annotated[str | None, _filter("--app", "this app.")] = None
    role: Annotated[str | None, _filter("--role", "this role.")] = None
    host: Annotated[str | None, _filter("--host", "this host.")] = None
    jvm: Annotated[str | None, _filter("--jvm", "this JVM.")] = None

    @property
    def labels(self) -> Labels:
        return Labels(self.env, self.app, self.role, self.host, self.jvm)


@dataclass
class LabelOptions(LabelFilters):
    brokers: Brokers = None
    namespace: Namespace = None


@dataclass
class FilterOptions(LabelFilters):
    since: Annotated[str | None, _filter("--from", f"from here on: {_DATE}", "TIME")] = None
    until: Annotated[str | None, _filter("--to", "up to this time.", "TIME")] = None

    @cached_property
    def _now(self) -> float:
        return time.time()

    def _time(self, text: str | None, of_files: bool) -> datetime | None:
        """In files, 90m reads as an uptime, so it is never taken for a time ago."""
        return parse_time(text) if of_files else parse_time_or_ago(text, self._now)

    def selection(self, scope: Scope | None = None, of_files: bool = False) -> Selection:
        first, last = self._time(self.since, of_files), self._time(self.until, of_files)
        if first and last and first > last:
            raise UserError(f"--from {self.since} is after --to {self.until}.")
        return Selection(self.labels, first, last, scope)


@dataclass
class ServerOptions(FilterOptions):
    server: Annotated[
        str | None, setting("SERVER", "The address of gcstream serve.", LOCAL_SERVER, metavar="URL")
    ] = None

    def client(self) -> "Client":
        from pipeline.server.client import Client  # slow to import

        return Client(self.server or LOCAL_SERVER, print_message)


@dataclass
class TopicOptions(FilterOptions, LabelOptions):
    def settings(self) -> "Settings":
        from pipeline.settings import Settings  # slow to import

        return Settings.given(brokers=self.brokers, namespace=self.namespace)

    def read(self, kind: SinkKind) -> Iterator[Any]:
        from pipeline.analysis.copies import without_copies
        from pipeline.kafka.reading import read_sink  # slow to import

        yield from without_copies(read_sink(self.settings(), kind))

    def checked(self, kind: SinkKind) -> Iterator[Any]:
        """As `read`, and it warns if the filters match none of the records."""
        where = f"the {kind} topic"
        return warn_if_unmatched(self.read(kind), self.selection(), where, self.read("jvms"))

    @contextmanager
    def files_or_topic(
        self, files: Sequence[Path] | None, kind: Literal["samples", "stacks"]
    ) -> Iterator[Iterator[Any]]:
        from pipeline.cli.logs import opened

        if not files:
            yield self.checked(kind)
            return
        with opened(files) as logs:
            records = logs.samples() if kind == "samples" else logs.stacks()
            yield warn_if_unmatched(records, self.selection(of_files=True), "the files")
        logs.raise_faults()


@dataclass
class SinkOptions(ServerOptions, TopicOptions):
    server: Annotated[
        str | None, setting("SERVER", "Ask gcstream serve there, and not Kafka.", metavar="URL")
    ] = None

    def __post_init__(self) -> None:
        """What was typed wins over the environment."""
        typed = [
            name
            for name in KAFKA
            if getattr(self, name) not in (None, os.environ.get(f"GCSTREAM_{name.upper()}"))
        ]
        if "server" in typed and typed[1:]:
            raise UserError(f"Give --server or --{typed[0]}, not both.")
        if typed and "server" not in typed:
            self.server = None


@dataclass
class SinkOrLogOptions(SinkOptions):
    since: Annotated[
        str | None,
        _filter("--from", f"from here on: {_DATE} In files, 90, 15m or 2h is an uptime.", "TIME"),
    ] = None


def with_sink_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so the fields of `sinks` become the command's parameters."""
    own = dict(inspect.signature(command).parameters)
    group = own.pop("sinks").annotation
    shared = inspect.signature(group).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        sinks = group(**{name: given.pop(name) for name in shared})
        command(sinks=sinks, **given)

    parameters = [*own.values(), *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def refuse_misplaced(
    context: typer.Context,
    files: Sequence[Path] | None,
    for_topics: Sequence[str],
    for_files: Sequence[str] = (),
) -> None:
    """Only what was typed: the environment may hold settings for other commands."""
    if files:
        options, why = for_topics, "applies to the sink topics. Leave it out, or give no files."
    else:
        options, why = for_files, "applies to files. Leave it out, or name some."
    for option in options:
        if was_typed(context, option):
            raise UserError(f"--{option.replace('_', '-')} {why}")
