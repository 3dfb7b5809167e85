"""Apache Kafka as one KRaft node on loopback, with everything it writes in one folder."""

import base64
import fcntl
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from pipeline.errors import UserError
from pipeline.local.children import Child
from pipeline.local.jars import kafka_class_path
from pipeline.local.java import find_java
from pipeline.local.ports import LOOPBACK, free_port, require_free

_START_SECONDS = 120
_STOP_SECONDS = 20
_STARTED = "Kafka Server started"

# Paths are relative to the broker's folder, which spares them the escaping of two syntaxes.
_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "log.dirs": "data",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "log.cleaner.dedupe.buffer.size": "16777216",
}
_SERVER_FLAGS = (
    "-Xms128m",
    "-Xmx768m",
    "-XX:+UseG1GC",
    "-Xlog:gc*,safepoint:file=gc.log:time,uptime,level,tags",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # says that it has started
)


class Broker:
    """May be started again, and on the same folder it keeps its data.

    `listeners` are the ports of further listeners, by name. `properties` override the defaults.
    """

    _server: Child

    def __init__(
        self,
        port: int,
        directory: Path,
        *,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> None:
        self.port = port
        self.directory = directory.absolute()
        self.address = f"{LOOPBACK}:{port}"
        self.gc_log = self.directory / "gc.log"
        self._listeners = {"PLAINTEXT": port, **(listeners or {})}
        self._overrides = dict(properties or {})
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._server.pid

    def start(self) -> None:
        """Return when clients can connect."""
        java = find_java()
        require_free(self.port, "--port")
        with ExitStack() as running:
            self._claim_directory(running)
            command = self._java_command(java)
            self._configure(command)
            server = [*command, *_SERVER_FLAGS, "kafka.Kafka", "server.properties"]
            self._server = Child("Kafka", server, self.directory / "kafka.log")
            running.callback(self._server.kill)
            self._server.wait_until(lambda: _STARTED in self._server.output(), _START_SECONDS)
            running.callback(self._server.stop, _STOP_SECONDS)
            self._running = running.pop_all()

    def stop(self) -> None:
        self._running.close()

    def kill(self) -> None:
        """Stop at once, as in a crash."""
        self._server.kill()
        self.stop()

    def require_alive(self) -> None:
        self._server.require_alive()

    def _claim_directory(self, running: ExitStack) -> None:
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            lock = running.enter_context((self.directory / "broker.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            fault = "another broker has it" if type(error) is BlockingIOError else error.strerror
            raise UserError(
                f"Cannot use the folder {self.directory}: {fault}. Choose another with --dir."
            ) from None

    def _java_command(self, java: Path) -> list[str | Path]:
        return [
            java,
            "-cp",
            kafka_class_path(),
            f"-Djava.io.tmpdir={self.directory}",  # where the codecs unpack their libraries
            "-Djava.net.preferIPv4Stack=true",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        ]

    def _properties(self) -> dict[str, str]:
        controller = f"{LOOPBACK}:{free_port()}"
        public = ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in self._listeners.items())
        addresses = {
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "controller.quorum.voters": f"1@{controller}",
        }
        return _PROPERTIES | addresses | self._overrides

    def _configure(self, java_command: list[str | Path]) -> None:
        properties = "".join(f"{name}={value}\n" for name, value in self._properties().items())
        (self.directory / "server.properties").write_text(properties)
        if (self.directory / "data" / "meta.properties").exists():
            return
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        command = [
            *java_command,
            "-XX:TieredStopAtLevel=1",
            "kafka.tools.StorageTool",
            "format",
            "--config=server.properties",
            f"--cluster-id={cluster_id}",
        ]
        Child("Formatting Kafka's storage", command, self.directory / "kafka.log").finish()
