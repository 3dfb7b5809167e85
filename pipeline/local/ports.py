"""Ports on the loopback address, the only one that local servers listen on."""

import socket

from pipeline.errors import UserError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def require_free(port: int, option: str) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except PermissionError:
        raise UserError(f"Port {port} needs privileges. Choose another with {option}.") from None
    except OSError:
        raise UserError(
            f"Port {port} is in use. Stop what listens there, or choose another with {option}."
        ) from None
