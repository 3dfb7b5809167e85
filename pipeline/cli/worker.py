"""gcstream worker"""

from typing import Annotated

import typer

from pipeline.cli.options import Brokers, Namespace


def worker(
    brokers: Brokers = None,
    namespace: Namespace = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="GCSTREAM_METRICS_PORT",
            show_default="9464",
            help="Port of /metrics, /healthz and /readyz.",
        ),
    ] = None,
    metrics_host: Annotated[
        str | None,
        typer.Option(
            envvar="GCSTREAM_METRICS_HOST",
            show_default="127.0.0.1",
            help="Their address; 0.0.0.0 is all.",
        ),
    ] = None,
    session_timeout: Annotated[
        float | None,
        typer.Option(
            envvar="GCSTREAM_SESSION_TIMEOUT",
            show_default="10",
            help="Seconds until a dead worker's partitions move on.",
        ),
    ] = None,
    partitions: Annotated[
        int | None,
        typer.Option(
            envvar="GCSTREAM_PARTITIONS",
            show_default="4",
            help="Partitions of the topics; fixed for a namespace.",
        ),
    ] = None,
    logs_topic: Annotated[
        str | None,
        typer.Option(
            envvar="GCSTREAM_LOGS_TOPIC", show_default="NAMESPACE-logs", help="The input topic."
        ),
    ] = None,
    profiler_prefix: Annotated[
        str | None,
        typer.Option(
            envvar="GCSTREAM_PROFILER_PREFIX",
            show_default="profiler_",
            help="Prefix of jvm-profiler's topics.",
        ),
    ] = None,
) -> None:
    """Run the pipeline. It creates missing topics. Start more workers to scale.

    Example: gcstream worker --brokers kafka:9092 --metrics-port 9464
    """
    from pipeline.settings import Settings
    from pipeline.stream.worker import run_worker

    settings = Settings.given(
        brokers=brokers,
        namespace=namespace,
        metrics_port=metrics_port,
        metrics_host=metrics_host,
        session_timeout=session_timeout,
        partitions=partitions,
        logs_topic=logs_topic,
        profiler_prefix=profiler_prefix,
    )
    run_worker(settings)
