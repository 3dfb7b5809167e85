"""The commands that run the pipeline on a Kafka cluster: worker, topics and ship."""

import threading
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli import options
from pipeline.cli.options import setting
from pipeline.cli.output import print_json, print_message, print_text
from pipeline.errors import UserError

if TYPE_CHECKING:
    from pipeline.settings import Settings


def worker(
    context: typer.Context,
    brokers: options.Brokers = None,
    namespace: options.Namespace = None,
    metrics_port: Annotated[
        int | None, setting("METRICS_PORT", "Port of /metrics, /healthz and /readyz.", "9464")
    ] = None,
    metrics_host: Annotated[
        str | None, setting("METRICS_HOST", "Their address; :: is all.", "127.0.0.1")
    ] = None,
    session_timeout: Annotated[
        float | None,
        setting("SESSION_TIMEOUT", "Seconds until a dead worker's partitions move on.", "10"),
    ] = None,
    partitions: Annotated[
        int | None, setting("PARTITIONS", "Partitions of the topics; fixed for a namespace.", "4")
    ] = None,
    logs_topic: options.LogsTopic = None,
    profiler_prefix: Annotated[
        str | None, setting("PROFILER_PREFIX", "Prefix of jvm-profiler's topics.", "profiler_")
    ] = None,
    policy: options.PolicyFile = None,
) -> None:
    """Run the pipeline. It creates missing topics. Start more workers to scale.

    Example: gcstream worker --brokers kafka:9092 --metrics-port 9464
    """
    from pipeline.settings import Settings
    from pipeline.worker.process import run_worker

    run_worker(Settings.given(**context.params))  # each option is the setting of its name


def topics(
    create: Annotated[
        bool, typer.Option("--create", help="Create those that are missing, then check all.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Name each that is missing or wrong, and exit with 1.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
    partitions: Annotated[
        int | None, setting("PARTITIONS", "Partitions, as the workers have.", "4")
    ] = None,
    logs_topic: options.LogsTopic = None,
    brokers: options.Brokers = None,
    namespace: options.Namespace = None,
) -> None:
    """List the topics that the pipeline needs, without asking Kafka. Or create or check them.

    Example: gcstream topics --create --partitions 12
    """
    from pipeline.kafka.topics import Topics, topic_faults
    from pipeline.settings import Settings

    if create + check + as_json > 1:
        raise UserError("Give only one of --create, --check and --json.")
    settings = Settings.given(
        brokers=brokers, namespace=namespace, partitions=partitions, logs_topic=logs_topic
    )
    wanted = [*Topics(settings).all(), *Topics(settings).of_profiler()]
    if create or check:
        if create:
            _create_topics(settings)
        if faults := topic_faults(settings):
            print_text("\n".join(faults))
            raise typer.Exit(1)
        print_text(f"The topics of namespace {settings.namespace} are in order.")
    elif as_json:
        described = [
            {
                "name": topic.name,
                "partitions": topic.partitions or settings.partitions,
                "partitions_fixed": topic.fixed,
                "replication_factor": settings.replication_factor,
                "config": topic.config,
                "optional": topic.name in Topics(settings).profiler,
            }
            for topic in wanted
        ]
        print_json(described)
    else:
        width = max(len(topic.name) for topic in wanted)
        print_text(f"{'topic':{width}}  {'partitions':12}  config")
        for topic in wanted:
            number = f"{'exactly ' if topic.fixed else ''}{topic.partitions or settings.partitions}"
            config = " ".join(f"{key}={value}" for key, value in topic.config.items())
            print_text(f"{topic.name:{width}}  {number:12}  {config or '-'}")


def _create_topics(settings: "Settings") -> None:
    from pipeline.kafka.admin import RefusedError
    from pipeline.kafka.clients import DeniedError
    from pipeline.kafka.topics import create_profiler_topics, create_topics

    created = create_topics(settings)
    try:
        created += create_profiler_topics(settings)
    except (DeniedError, RefusedError) as error:
        print_message(f"jvm-profiler's topics were not created. Only it needs them. {error}")
    for name in created:
        print_text(f"Created {name}.")


def ship(
    files: options.Files,
    app: options.App = None,
    role: options.Role = None,
    env: options.Env = None,
    host: options.Host = None,
    jvm: options.Jvm = None,
    app_version: options.AppVersion = None,
    cpus: options.Cpus = None,
    follow: Annotated[
        bool,
        typer.Option(
            "--follow",
            "-f",
            help="Keep sending new lines, across rotations, JVM restarts and Kafka's outages, "
            "until Ctrl-C. Name the rotated files too, as gc.log*, to catch up on them. "
            "In a folder or a quoted pattern, new logs are found. A file need not exist yet.",
        ),
    ] = False,
    variant: options.Variant = None,
    jvm_flags: options.JvmFlags = None,
    is_default: options.IsDefault = False,
    brokers: options.Brokers = None,
    namespace: options.Namespace = None,
    logs_topic: options.LogsTopic = None,
) -> None:
    """Send the lines of GC logs to Kafka, as Filebeat would.

    Example: gcstream ship /var/log/shop/gc.log* --app shop --role api --follow
    """
    from pipeline.agent.filebeat import FilebeatFields
    from pipeline.agent.shipment import Shipment
    from pipeline.agent.shipper import Shipper
    from pipeline.local.processes import stop_request, tidy_exit
    from pipeline.model.units import count
    from pipeline.parsers.masking import jvm_flags as masked_flags
    from pipeline.settings import Settings

    settings = Settings.given(brokers=brokers, namespace=namespace, logs_topic=logs_topic)
    shipment = Shipment(files, follow=follow)
    flags = jvm_flags and " ".join(masked_flags(jvm_flags))
    labels = FilebeatFields(
        host, app, role, env, cpus, variant, flags, is_default or None, jvm, app_version
    )
    stop, state = threading.Event(), None
    with suppress(RuntimeError):  # a container's user may have no home folder
        state = options.state_folder(None)
    shipper = Shipper(settings, labels, lambda: follow and not stop.is_set(), state)
    for notice in shipment.notices():
        print_message(notice)
    with suppress(KeyboardInterrupt) if follow else nullcontext(), tidy_exit() as stack:
        stack.callback(shipper.flush)
        stack.callback(stop.set)  # that flush can't be interrupted, so it must not wait
        shipment.send_fixed(shipper)
        with stop_request(stop):
            shipment.follow(shipper, stop.is_set, print_message)
            shipper.flush()
    print_message(f"Sent {count(shipper.sent)} lines to {shipper.topic}.")
