"""gcstream ship"""

import threading
from contextlib import nullcontext, suppress
from typing import Annotated

import typer

from pipeline.cli.labels import App, Env, Host, IsDefault, Jvm, JvmFlags, Role, Variant
from pipeline.cli.options import Brokers, Cpus, Files, Namespace
from pipeline.cli.output import print_message


def ship(
    files: Files,
    app: App = None,
    role: Role = None,
    env: Env = None,
    host: Host = None,
    jvm: Jvm = None,
    cpus: Cpus = None,
    follow: Annotated[
        bool,
        typer.Option(
            "--follow",
            "-f",
            help="Keep sending new lines, across rotations, JVM restarts and Kafka's outages, "
            "until Ctrl-C. Name the rotated files too, as gc.log*, to catch up on them. "
            "A file need not exist yet.",
        ),
    ] = False,
    variant: Variant = None,
    jvm_flags: JvmFlags = None,
    is_default: IsDefault = False,
    brokers: Brokers = None,
    namespace: Namespace = None,
    logs_topic: Annotated[
        str | None,
        typer.Option(
            envvar="GCSTREAM_LOGS_TOPIC", show_default="NAMESPACE-logs", help="The input topic."
        ),
    ] = None,
) -> None:
    """Send the lines of GC logs to Kafka, as Filebeat would.

    Example: gcstream ship /var/log/shop/gc.log* --app shop --role api --follow
    """
    from pipeline.local.filebeat import Labels
    from pipeline.local.shipper import Shipper
    from pipeline.local.shipping import Shipment
    from pipeline.local.signals import stop_request, tidy_exit
    from pipeline.profiler import secrets
    from pipeline.records.units import count
    from pipeline.settings import Settings

    settings = Settings.given(brokers=brokers, namespace=namespace, logs_topic=logs_topic)
    shipment = Shipment(files, follow=follow)
    flags = jvm_flags and " ".join(secrets.jvm_flags(secrets.masked_command(jvm_flags)))
    labels = Labels(host, app, role, env, cpus, variant, flags, is_default or None, jvm)
    stop = threading.Event()
    shipper = Shipper(settings, labels, waits=lambda: follow and not stop.is_set())
    for path in shipment.awaited:
        print_message(f"There is no {path} yet. Waiting for it.")
    with suppress(KeyboardInterrupt) if follow else nullcontext(), tidy_exit() as stack:
        stack.callback(shipper.flush)
        stack.callback(stop.set)  # that flush can't be interrupted, so it must not wait
        shipment.send_fixed(shipper)
        with stop_request(stop):
            shipment.follow(shipper, stop.is_set)
            shipper.flush()
    print_message(f"Sent {count(shipper.sent)} lines to {shipper.topic}.")
