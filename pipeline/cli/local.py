"""The commands that run Kafka on this machine: up and broker."""

import time
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import App, Cpus, Env, Host, Role, files_argument, setting
from pipeline.cli.output import print_message
from pipeline.cli.overwrite import check_broker_folder
from pipeline.errors import UserError

KAFKA_PORT = 9092
METRICS_PORT = 9464
SERVE_PORT = 9470

_port = partial(setting, min=1, max=65535)


def up(
    files: Annotated[
        list[Path] | None, files_argument("GC logs to follow; - is standard input.")
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Print the totals when the files are through, and exit.")
    ] = False,
    demo: Annotated[
        bool, typer.Option("--demo", help="Add three small JVMs, and a made-up month of a fourth.")
    ] = False,
    port: Annotated[
        int | None,
        _port("PORT", "Kafka's port, on loopback.", f"{KAFKA_PORT}; with --once, any free one"),
    ] = None,
    metrics_port: Annotated[
        int | None,
        _port(
            "METRICS_PORT",
            "The port of /metrics, on loopback.",
            f"{METRICS_PORT}; with --once, any free one",
        ),
    ] = None,
    serve_port: Annotated[
        int | None,
        _port("SERVE_PORT", "The port of the pages and the API.", f"{SERVE_PORT}, or any free one"),
    ] = None,
    app: App = None,
    role: Role = None,
    env: Env = None,
    host: Host = None,
    cpus: Cpus = None,
) -> None:
    """Run Kafka, a worker, serve and top here, fed by the files and the broker's own GC log.

    Needs Java 17 or later. Nothing is left behind but Kafka's jars, which are downloaded once.

    Example: gcstream up --once gc.log
    """
    from pipeline.agent.filebeat import FilebeatFields
    from pipeline.agent.shipment import Shipment
    from pipeline.files.logs import require_gc_content
    from pipeline.local.cluster import LocalCluster
    from pipeline.local.processes import free_port, require_free, tidy_exit

    if once and demo:
        raise UserError("The JVMs of --demo never finish. Leave out --once or --demo.")
    port = port or (free_port() if once else KAFKA_PORT)
    metrics_port = metrics_port or (free_port() if once else METRICS_PORT)
    if port == metrics_port:
        raise UserError(f"--port and --metrics-port are both {port}. Choose another for one.")
    if serve_port and not once:
        require_free(serve_port, "--serve-port")
    labels = FilebeatFields(host, app, role, env, cpus)

    # Ctrl-C is how watching ends, but it leaves --once unfinished.
    with nullcontext() if once else suppress(KeyboardInterrupt), tidy_exit() as stack:
        shipment = Shipment(files or [], follow=not once)
        require_gc_content(shipment.logs or shipment.skipped)
        for notice in shipment.notices():
            print_message(notice)
        cluster = LocalCluster(stack, port, metrics_port)
        if demo:
            cluster.use_demo_policy()
        cluster.start()
        if demo:
            cluster.start_samples()  # early, as the leak needs a minute to show
        if not once:
            cluster.start_server(serve_port or free_port(SERVE_PORT))
        if demo:
            cluster.ship_past()
        (cluster.print_totals if once else cluster.watch)(shipment, labels)


def broker(
    port: Annotated[int, _port("PORT", "Port, on loopback.")] = KAFKA_PORT,
    directory: Annotated[
        Path, setting("DIR", "Folder for its data and logs, kept between runs.", True, "--dir")
    ] = Path("gcstream-kafka"),
) -> None:
    """Run a local Apache Kafka in the foreground, until Ctrl-C. Needs Java 17 or later.

    Example: gcstream broker --port 9092 --dir ./kafka
    """
    from pipeline.local.broker import Broker
    from pipeline.local.processes import tidy_exit

    check_broker_folder(directory)
    with suppress(KeyboardInterrupt), tidy_exit() as stack:
        print_message("Starting Kafka...")
        kafka = stack.enter_context(Broker(port, directory))
        print_message(f"Kafka is ready on {kafka.address}. Ctrl-C stops it.")
        while True:
            kafka.require_alive()
            time.sleep(0.5)
