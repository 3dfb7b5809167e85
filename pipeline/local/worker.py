"""A worker as a child process."""

import os
import sys
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from pipeline.local.children import Child
from pipeline.settings import Settings

_START_SECONDS = 120


def start_worker(settings: Settings, folder: Path) -> Child:
    variables = {
        f"GCSTREAM_{name.upper()}": str(value)
        for name, value in settings.model_dump(exclude_none=True).items()
    }
    # With faulthandler, a crash in a native library leaves a trace in the log.
    command = [sys.executable, "-X", "faulthandler", "-m", "pipeline", "worker"]
    return Child("The worker", command, folder / "worker.log", os.environ | variables)


def wait_until_ready(worker: Child, settings: Settings) -> None:
    worker.wait_until(lambda: _is_ready(settings), _START_SECONDS)


def _is_ready(settings: Settings) -> bool:
    connection = HTTPConnection(settings.metrics_host, settings.metrics_port, timeout=5)
    try:
        with closing(connection):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False
