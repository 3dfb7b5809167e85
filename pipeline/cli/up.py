"""gcstream up"""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.labels import App, Env, Host, Role
from pipeline.cli.options import Cpus
from pipeline.errors import UserError

KAFKA_PORT = 9092
METRICS_PORT = 9464


def up(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="GC logs to follow; - is standard input."),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Print the totals when the files are through, and exit.")
    ] = False,
    demo: Annotated[
        bool, typer.Option("--demo", help="Also run three small JVMs: healthy, leaking, thrashing.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            envvar="GCSTREAM_PORT",
            show_default=f"{KAFKA_PORT}; with --once, any free one",
            help="Kafka's port, on loopback.",
        ),
    ] = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            envvar="GCSTREAM_METRICS_PORT",
            show_default=f"{METRICS_PORT}; with --once, any free one",
            help="The port of /metrics, on loopback.",
        ),
    ] = None,
    app: App = None,
    role: Role = None,
    env: Env = None,
    host: Host = None,
    cpus: Cpus = None,
) -> None:
    """Run Kafka, a worker and top on this machine, fed by the files and the broker's own GC log.

    Needs Java 17 or later. Nothing is left behind but Kafka's jars, which are downloaded once.

    Example: gcstream up --once gc.log
    """
    from pipeline.files.logs import require_gc_content
    from pipeline.local.cluster import LocalCluster
    from pipeline.local.filebeat import Labels
    from pipeline.local.ports import free_port
    from pipeline.local.shipping import Shipment
    from pipeline.local.signals import tidy_exit
    from pipeline.local.up import print_totals, watch

    if once and demo:
        raise UserError("The JVMs of --demo never finish. Leave out --once or --demo.")
    port = port or (free_port() if once else KAFKA_PORT)
    metrics_port = metrics_port or (free_port() if once else METRICS_PORT)
    if port == metrics_port:
        raise UserError(f"--port and --metrics-port are both {port}. Choose another for one.")
    labels = Labels(host, app, role, env, cpus)

    # Ctrl-C is how watching ends, but it leaves --once unfinished.
    with nullcontext() if once else suppress(KeyboardInterrupt), tidy_exit() as stack:
        shipment = Shipment(files or [], follow=not once)
        require_gc_content(shipment.logs)
        cluster = LocalCluster(stack, port, metrics_port)
        cluster.start()
        if demo:
            cluster.start_samples()
        (print_totals if once else watch)(cluster, shipment, labels)
