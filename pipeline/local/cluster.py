"""The whole pipeline on this machine, with the demo's three JVMs.

It lives in a temporary folder, for as long as an exit stack lasts.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from importlib.util import find_spec
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import NoReturn

from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.shipment import Shipment
from pipeline.agent.shipper import Shipper
from pipeline.errors import UserError
from pipeline.kafka.progress import wait_until_through
from pipeline.kafka.sinks.kinds import Selection
from pipeline.local.broker import Broker, find_java
from pipeline.local.past import write_past
from pipeline.local.processes import LOOPBACK, ChildProcess, require_free, run_child
from pipeline.local.watching import read_fleet, watch_fleet
from pipeline.model.labels import Labels
from pipeline.settings import Settings
from pipeline.views.terminal.fleet import FleetScreen, FleetView

_SOURCE = Path(__file__).with_name("SampleApp.java")
DEMO_POLICY = Path(__file__).with_name("policy.yml")

_OTHER_CLUSTER_VARIABLES = tuple(
    f"GCSTREAM_{name}"
    for name in (
        *("SECURITY_", "SASL_", "OAUTH_", "SSL_", "SCHEMA_", "SINK_", "CREATE_", "REPLICATION_"),
        *("SERVE_", "TOKEN", "PROXY_", "DATA", "CLICKHOUSE"),
    )
)

_START_SECONDS = 120
_OUT_OF_MEMORY_STATUS = 3  # of -XX:+ExitOnOutOfMemoryError

_BROKER_LABELS = FilebeatFields(app="kafka", role="broker")
_EVERY_JVM = Selection(Labels(), scope="jvm")


@dataclass(frozen=True)
class SampleJvm:
    condition: str
    labels: FilebeatFields
    collector: str
    heap_megabytes: int
    flags: tuple[str, ...] = ()

    def gc_log(self, folder: Path) -> Path:
        return folder / f"{self.condition}.log"

    def start(self, owner: ExitStack, folder: Path) -> ChildProcess:
        command: list[str | Path] = [
            find_java(),
            f"-XX:+Use{self.collector}GC",
            f"-Xms{self.heap_megabytes}m",
            f"-Xmx{self.heap_megabytes}m",
            *self.flags,
            "-XX:+ExitOnOutOfMemoryError",
            "-XX:-UsePerfData",  # whose file would be left behind in /tmp
            f"-Xlog:gc*,safepoint:file={self.gc_log(folder).name}:time,uptime,level,tags",
            *("-cp", ".", _SOURCE.stem, self.condition),
        ]
        output = folder / f"{self.condition}.out"
        return ChildProcess(owner, f"The {self.condition} sample JVM", command, output)


class RunningSample:
    """A JVM that runs out of memory is started again, as in production."""

    def __init__(self, owner: ExitStack, sample: SampleJvm, folder: Path) -> None:
        self._start = partial(sample.start, owner, folder)
        self._child = self._start()

    def keep_alive(self) -> None:
        if (status := self._child.status()) == _OUT_OF_MEMORY_STATUS:
            self._child = self._start()
        elif status is not None:
            self._child.require_alive()


# A log shows the live set only when the old generation is collected. These make that frequent.
_EARLY_MARKING = "-Xmn24m", "-XX:InitiatingHeapOccupancyPercent=5", "-XX:-G1UseAdaptiveIHOP"

SAMPLES = (
    SampleJvm("healthy", FilebeatFields(env="prod", app="shop", role="api"), "G1", 64),
    SampleJvm(
        "leaking", FilebeatFields(env="prod", app="shop", role="cache"), "G1", 128, _EARLY_MARKING
    ),
    SampleJvm(
        "thrashing", FilebeatFields(env="staging", app="billing", role="batch"), "Serial", 32
    ),
)


def compile_samples(folder: Path) -> None:
    """Apart from running them, or the compiler's own garbage would be in their logs."""
    javac = ("-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", ".", _SOURCE)
    try:
        run_child("javac", [find_java(), *javac], folder / "javac.out")
    except UserError as error:
        raise UserError(f"--demo needs a whole JDK, with its compiler.\n{error}") from None


class LocalCluster:
    """Its data goes with it, so its processes are killed: a clean stop would only be slower."""

    def __init__(self, stack: ExitStack, port: int, metrics_port: int) -> None:
        # What the environment says of another cluster must not reach this one.
        for name in list(os.environ):
            if name.upper().startswith(_OTHER_CLUSTER_VARIABLES):
                del os.environ[name]
        self.settings = Settings.given(
            brokers=f"{LOOPBACK}:{port}",
            partitions=1,
            metrics_host=LOOPBACK,
            metrics_port=metrics_port,
        )
        self._stack = stack
        self._folder = Path(stack.enter_context(TemporaryDirectory(prefix="gcstream-")))
        self.broker = Broker(port, self._folder / "kafka")
        self._addresses = {
            "Kafka": self.broker.address,
            "Metrics": f"http://{LOOPBACK}:{metrics_port}/metrics",
        }
        self._checks: list[Callable[[], None]] = []
        self._shipping_failures: list[Exception] = []

    def use_demo_policy(self) -> None:
        """Before `start`, since the worker and serve are given the settings."""
        if self.settings.policy:
            print("With your GCSTREAM_POLICY, the leak may take ten minutes.", file=sys.stderr)
        else:
            self.settings = self.settings.model_copy(update={"policy": DEMO_POLICY})

    def start(self) -> None:
        require_free(self.settings.metrics_port, "--metrics-port")
        print("Starting Kafka...", file=sys.stderr)
        self.broker.start()
        self._stack.callback(self.broker.kill)
        self._checks.append(self.broker.require_alive)
        print("Starting a worker...", file=sys.stderr)
        self._start("The worker", self.settings.metrics_port, "worker")

    def start_server(self, port: int) -> None:
        if not all(map(find_spec, ("chdb", "clickhouse_connect", "fastapi", "uvicorn"))):
            self._addresses["History"] = "none. For one, run: pip install 'gcstream[serve]'"
            return
        print("Starting the history...", file=sys.stderr)
        data, url = self._folder / "history", f"http://{LOOPBACK}:{port}"
        self._start("serve", port, "serve", "--port", str(port), "--data", str(data))
        self._addresses = {"Pages": url} | self._addresses
        self._addresses["API"] = f"{url}/api/v1/status"
        self._addresses["History"] = (
            f"export GCSTREAM_SERVER={url} GCSTREAM_DATA={quote(str(data))}"
        )

    def ship_past(self) -> None:
        (folder := self._folder / "past").mkdir()
        for log, labels in write_past(folder, datetime.now(UTC)):
            self._ship(Shipment([log], follow=False), labels)

    def start_samples(self) -> None:
        compile_samples(self._folder)
        for sample in SAMPLES:
            running = RunningSample(self._stack, sample, self._folder)
            self._checks.append(running.keep_alive)
        for sample in SAMPLES:
            self._follow(Shipment([sample.gc_log(self._folder)], follow=True), sample.labels)

    def watch(self, shipment: Shipment, labels: FilebeatFields) -> NoReturn:
        """Follow the files and the broker's own GC log, in a live table."""
        self._follow(Shipment([self.broker.gc_log], follow=True), _BROKER_LABELS)
        if shipment.logs or shipment.awaited:
            self._follow(shipment, labels)
        lines = (f"{f'{name}:':9}{address}\n" for name, address in self._addresses.items())
        print("".join(lines), file=sys.stderr)
        notes = ["Each row is its latest five windows. Ctrl-C stops everything."]
        screen = FleetScreen("jvm", notes)
        watch_fleet(self.settings, _EVERY_JVM, FleetView(), screen, self.require_alive)

    def print_totals(self, shipment: Shipment, labels: FilebeatFields) -> None:
        """Of the files, or if there are none, of the broker's own log so far."""
        if not shipment.logs:
            shipment, labels = Shipment([self.broker.gc_log], follow=False), _BROKER_LABELS
        print("Shipping...", file=sys.stderr)
        self._ship(shipment, labels)
        wait_until_through(self.settings, self.require_alive)
        fleet = read_fleet(self.settings, _EVERY_JVM, FleetView(depth=None))
        if not fleet.rows():
            raise UserError("The input has no collection. Check that it is a GC log.")
        FleetScreen("jvm").print_totals(fleet)

    def _ship(self, shipment: Shipment, labels: FilebeatFields) -> None:
        shipper = Shipper(self.settings, labels)
        shipment.send_fixed(shipper)
        shipper.flush()

    def _follow(self, shipment: Shipment, labels: FilebeatFields) -> None:
        """Ship in the background. A failure comes out of `require_alive`."""
        stop = threading.Event()
        shipper = Shipper(self.settings, labels, waits=lambda: not stop.is_set())

        def run() -> None:
            try:
                shipment.send_fixed(shipper)
                shipment.follow(shipper, stop.is_set, partial(print, file=sys.stderr))
                shipper.flush()
            except Exception as error:
                self._shipping_failures.append(error)

        # A daemon, and not awaited for long, as it may be blocked on standard input.
        thread = threading.Thread(target=run, name="shipper", daemon=True)
        thread.start()
        self._stack.callback(thread.join, 1)
        self._stack.callback(stop.set)

    def require_alive(self) -> None:
        for check in self._checks:
            check()
        if self._shipping_failures:
            raise self._shipping_failures[0]

    def _start(self, name: str, port: int, *arguments: str) -> None:
        """A command of ours that has a readiness probe on that port."""
        variables = {
            f"GCSTREAM_{name.upper()}": str(value)
            for name, value in self.settings.model_dump(exclude_none=True).items()
        }
        # With faulthandler, a crash in a native library leaves a trace in the log.
        command = [sys.executable, "-X", "faulthandler", "-m", "pipeline", *arguments]
        log = self._folder / f"{arguments[0]}.log"
        child = ChildProcess(self._stack, name, command, log, os.environ | variables)
        self._checks.append(child.require_alive)
        child.wait_until(lambda: _is_ready(port), _START_SECONDS)


def _is_ready(port: int) -> bool:
    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=5)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False
