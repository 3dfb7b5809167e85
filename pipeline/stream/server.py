"""Serves /metrics, /healthz and /readyz, from threads, so that a busy loop delays no probe."""

import gzip
import threading
from collections.abc import Callable, Iterable
from urllib.parse import parse_qs
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import ThreadingWSGIServer, gzip_accepted

from pipeline.errors import UserError
from pipeline.sinks.exposition import CONTENT_TYPE, exposition


class _Quiet(WSGIRequestHandler):
    timeout = 30

    def log_message(self, *_: object) -> None:
        """Probes would fill the log."""


def serve(host: str, port: int, registry: CollectorRegistry, ready: Callable[[], bool]) -> int:
    """Returns the port, which the system chooses if it was 0."""

    def respond(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        match environ["PATH_INFO"]:
            case "/metrics":
                return [_scrape(registry, environ, start)]
            case "/readyz" if not ready():
                status = "503 Waiting for Kafka, or restoring state"
            case "/healthz" | "/readyz":  # the watchdog ends a worker that is not alive
                status = "200 OK"
            case _:
                status = "404 Not Found"
        start(status, [("Content-Type", "text/plain")])
        return [f"{status[4:]}\n".encode()]

    try:
        server = make_server(host, port, respond, ThreadingWSGIServer, _Quiet)
    except OSError as error:
        raise UserError(
            f"Can't listen on {host}:{port}: {error.strerror}. "
            "Check --metrics-host and --metrics-port."
        ) from None
    threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
    return server.server_port


def _scrape(registry: CollectorRegistry, environ: WSGIEnvironment, start: StartResponse) -> bytes:
    names = parse_qs(environ.get("QUERY_STRING", "")).get("name[]")
    body = exposition((registry.restricted_registry(names) if names else registry).collect())
    headers = [("Content-Type", CONTENT_TYPE)]
    if gzip_accepted(environ.get("HTTP_ACCEPT_ENCODING", "")):
        body = gzip.compress(body, compresslevel=1)
        headers.append(("Content-Encoding", "gzip"))
    start("200 OK", headers)
    return body
