"""gcstream topics"""

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import Brokers, Namespace
from pipeline.cli.output import print_json, print_text
from pipeline.errors import UserError

if TYPE_CHECKING:
    from pipeline.settings import Settings


def topics(
    create: Annotated[
        bool, typer.Option("--create", help="Create those that are missing, then check all.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Name each that is missing or wrong, and exit with 1.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
    partitions: Annotated[
        int | None,
        typer.Option(
            envvar="GCSTREAM_PARTITIONS", show_default="4", help="Partitions, as the workers have."
        ),
    ] = None,
    logs_topic: Annotated[
        str | None,
        typer.Option(
            envvar="GCSTREAM_LOGS_TOPIC", show_default="NAMESPACE-logs", help="The input topic."
        ),
    ] = None,
    brokers: Brokers = None,
    namespace: Namespace = None,
) -> None:
    """List the topics that the pipeline needs, without asking Kafka. Or create or check them.

    Example: gcstream topics --create --partitions 12
    """
    from pipeline.settings import Settings

    if create + check + as_json > 1:
        raise UserError("Give only one of --create, --check and --json.")
    settings = Settings.given(
        brokers=brokers, namespace=namespace, partitions=partitions, logs_topic=logs_topic
    )
    if create or check:
        _check(settings, create=create)
    elif as_json:
        print_json(_described(settings))
    else:
        _print_table(settings)


def _check(settings: "Settings", *, create: bool) -> None:
    from pipeline.kafka.topics import create_topics, topic_faults

    for name in create_topics(settings) if create else ():
        print_text(f"Created {name}.")
    faults = topic_faults(settings)
    print_text("\n".join(faults) or f"The topics of namespace {settings.namespace} are in order.")
    if faults:
        raise typer.Exit(1)


def _described(settings: "Settings") -> list[dict[str, object]]:
    from pipeline.kafka.topics import Topics

    return [
        {
            "name": topic.name,
            "partitions": settings.partitions,
            "partitions_fixed": topic.fixed,
            "replication_factor": settings.replication_factor,
            "config": topic.config,
        }
        for topic in Topics(settings).all()
    ]


def _print_table(settings: "Settings") -> None:
    from pipeline.kafka.topics import Topics

    wanted = Topics(settings).all()
    width = max(len(topic.name) for topic in wanted)
    print_text(f"{'topic':{width}}  {'partitions':12}  config")
    for topic in wanted:
        partitions = f"{'exactly ' if topic.fixed else ''}{settings.partitions}"
        config = " ".join(f"{key}={value}" for key, value in topic.config.items())
        print_text(f"{topic.name:{width}}  {partitions:12}  {config or '-'}")
