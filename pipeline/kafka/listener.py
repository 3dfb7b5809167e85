"""Asks a broker's port whether it speaks the TLS and SASL that the settings expect."""

import socket
import ssl
import struct
from contextlib import suppress
from urllib.parse import urlsplit

from confluent_kafka import KafkaError

from pipeline.kafka.clients import tls_context
from pipeline.settings import Settings, variable

_PROBE_SECONDS = 2
_DEFAULT_PORT = 9092
_CORRELATION_ID = b"gcst"
_SASL_HANDSHAKE = 17
_TLS_ALERT = b"\x15\x03"
_NAME_MISMATCHES = (62, 64)  # OpenSSL's codes, for a host name and for an IP address


def listener_fault(settings: Settings, address: str) -> str | None:
    """What is wrong between the settings and the listener, to follow "Kafka at ADDRESS".

    It tests for TLS and SASL, and sends no password. To a client, a wrong protocol looks just like
    a proxy whose broker is down: the connection closes. So only an answer counts as a fault.
    """
    try:
        return _tls_fault(settings, address) or _sasl_fault(settings, address)
    except ssl.SSLCertVerificationError as error:
        return _untrusted_certificate(error)
    except ssl.SSLError as error:
        return _client_certificate_fault(settings, error)
    except (OSError, ValueError):
        return None


def _tls_fault(settings: Settings, address: str) -> str | None:
    answer = b""
    with suppress(ConnectionResetError):
        answer = _handshake(settings, address, tls=False)
    if settings.uses_tls and _error_code(answer) is not None:
        return f"does not speak TLS on that port. {_check_protocol(settings)}"
    if not settings.uses_tls and answer.startswith(_TLS_ALERT):
        return f"expects TLS. {_check_protocol(settings)}"
    return None


def _sasl_fault(settings: Settings, address: str) -> str | None:
    code = _error_code(_handshake(settings, address, tls=settings.uses_tls))
    if settings.uses_sasl and code == KafkaError.ILLEGAL_SASL_STATE:
        return f"does not speak SASL on that port. {_check_protocol(settings)}"
    if code != KafkaError.UNSUPPORTED_SASL_MECHANISM:
        return None
    if settings.uses_sasl:
        return f"does not offer {settings.sasl_mechanism}. Check {variable('sasl_mechanism')}."
    return f"expects a SASL login. {_check_protocol(settings)}"


def _untrusted_certificate(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _NAME_MISMATCHES:
        return (
            "has a certificate for another host name. "
            "--brokers and the advertised listeners must use a name that it holds."
        )
    return (
        f"has a certificate that is not trusted ({error.verify_message}). "
        f"Check {variable('ssl_ca_file')}."
    )


def _client_certificate_fault(settings: Settings, error: ssl.SSLError) -> str | None:
    reason = error.reason or ""
    refusals = "CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE"
    if "ALERT" not in reason or not any(word in reason for word in refusals):
        return None
    if settings.ssl_cert_file:
        return f"refused the client certificate in {variable('ssl_cert_file')} ({reason})."
    return (
        f"asks for a client certificate ({reason}). "
        f"Set {variable('ssl_cert_file')} and {variable('ssl_key_file')}."
    )


def _check_protocol(settings: Settings) -> str:
    return f"Check the port and {variable('security_protocol')}={settings.security_protocol}."


def _handshake(settings: Settings, address: str, *, tls: bool) -> bytes:
    """The start of the answer to a SaslHandshake, which every kind of listener takes unasked."""
    mechanism = (settings.wire_mechanism or "").encode()
    header = struct.pack(">hh", _SASL_HANDSHAKE, 1) + _CORRELATION_ID + _string(b"gcstream")
    request = header + _string(mechanism)
    url = urlsplit(address if "://" in address else f"//{address}")
    connection = socket.create_connection((url.hostname, url.port or _DEFAULT_PORT), _PROBE_SECONDS)
    if tls:
        connection = tls_context(settings).wrap_socket(connection, server_hostname=url.hostname)
    with connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as answer:
            return answer.read(10)


def _string(text: bytes) -> bytes:
    return struct.pack(">h", len(text)) + text


def _error_code(answer: bytes) -> int | None:
    """None if it is not Kafka's answer: a size, our correlation id, and the code."""
    return int.from_bytes(answer[8:]) if answer[4:8] == _CORRELATION_ID and answer[9:] else None
