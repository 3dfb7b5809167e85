"""The command that watches a host's JVMs: agent."""

import socket
import sys
import threading
from contextlib import ExitStack, closing
from typing import Annotated

import typer

from pipeline.cli import options
from pipeline.cli.output import print_message
from pipeline.errors import UserError


def agent(
    attach: Annotated[
        bool,
        typer.Option(
            "--attach", help="Turn on a GC log where there is none, and record a JVM that leaks."
        ),
    ] = False,
    record_seconds: Annotated[
        int, typer.Option(min=5, max=600, help="The length of such a recording.")
    ] = 120,
    pids: Annotated[
        list[int] | None,
        typer.Option("--pid", min=1, help="Look at no other process. May be repeated."),
    ] = None,
    apps: Annotated[
        list[str] | None,
        typer.Option("--only", help="Watch only this app, as shop-*. May be repeated."),
    ] = None,
    env: Annotated[
        str | None,
        options.setting(
            "ENV",
            "The environment of JVMs that give none.",
            "a pod's namespace, or prod outside pods",
            rich_help_panel="Labels",
        ),
    ] = None,
    host: options.Host = None,
    state: options.StateFolder = None,
    brokers: options.Brokers = None,
    namespace: options.Namespace = None,
    logs_topic: options.LogsTopic = None,
) -> None:
    """Find this host's JVMs, and send their GC logs or counters to Kafka. They need no flags.

    Example: gcstream agent --brokers kafka:9092 --only 'shop-*'
    """
    if sys.platform != "linux":
        raise UserError("The agent needs Linux. Elsewhere, use gcstream ship --follow.")
    from pipeline.agent.attacher import Attacher
    from pipeline.agent.discovery import Discovery
    from pipeline.agent.filebeat import FilebeatFields
    from pipeline.agent.leaks import OpenLeaks
    from pipeline.agent.shipper import Shipper
    from pipeline.agent.state import AgentState
    from pipeline.agent.watcher import Watcher
    from pipeline.local.processes import stop_request
    from pipeline.model.units import count
    from pipeline.settings import Settings

    settings = Settings.given(brokers=brokers, namespace=namespace, logs_topic=logs_topic)
    host = host or socket.gethostname()
    discovery, shared = Discovery(set(pids or ())), FilebeatFields(host, env=env)
    if pids and (others := set(pids) - {jvm.pid for jvm in discovery.jvms()}):
        raise UserError(f"Process {min(others)} is not a running JVM.")
    stop, state = threading.Event(), options.state_folder(state)
    shipper = Shipper(settings, shared, waits=lambda: not stop.is_set(), state=state)
    with ExitStack() as stack, stop_request(stop):
        kept, attacher = stack.enter_context(closing(AgentState(state))), None
        if attach:
            leaks = stack.enter_context(closing(OpenLeaks(settings, host, print_message)))
            attacher = Attacher(leaks, kept, record_seconds, print_message)
        print_message(f"Watching for JVMs. Their GC data goes to {shipper.topic}.")
        Watcher(discovery, apps or (), shared, kept, shipper, print_message, attacher).run(stop)
    print_message(f"Sent {count(shipper.sent)} lines to {shipper.topic}.")
