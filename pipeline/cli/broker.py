"""gcstream broker"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import print_message


def broker(
    port: Annotated[
        int, typer.Option(min=1, max=65535, envvar="GCSTREAM_PORT", help="Port, on loopback.")
    ] = 9092,
    directory: Annotated[
        Path,
        typer.Option(
            "--dir", envvar="GCSTREAM_DIR", help="Folder for its data and logs, kept between runs."
        ),
    ] = Path("gcstream-kafka"),
) -> None:
    """Run a local Apache Kafka in the foreground, until Ctrl-C. Needs Java 17 or later.

    Example: gcstream broker --port 9092 --dir ./kafka
    """
    from pipeline.local.broker import Broker
    from pipeline.local.signals import tidy_exit

    with suppress(KeyboardInterrupt), tidy_exit() as stack:
        print_message("Starting Kafka...")
        kafka = stack.enter_context(Broker(port, directory))
        print_message(f"Kafka is ready on {kafka.address}. Ctrl-C stops it.")
        while True:
            kafka.require_alive()
            time.sleep(0.5)
