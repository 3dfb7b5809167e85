"""What all of confluent-kafka's clients share."""

import logging
from typing import Any

from confluent_kafka import Consumer
from pydantic import SecretStr

from pipeline.errors import UserError
from pipeline.kafka.tls import tls_context
from pipeline.settings import Settings

TIMEOUT_SECONDS = 8

# librdkafka reports every failed attempt to connect. We say it once, in our own words.
_LIBRARY_LOG = logging.getLogger("librdkafka")
_LIBRARY_LOG.setLevel(logging.CRITICAL)


class UnreachableError(UserError):
    """A server does not answer. Unlike other faults, it may mend itself."""

    def __init__(self, server: str, advice: str) -> None:
        super().__init__(f"{server[0].upper()}{server[1:]} does not answer. {advice}")
        self.server = server


def client_config(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.brokers,
        "client.id": "gcstream",
        "logger": _LIBRARY_LOG,
        "log_level": 2,
        "reconnect.backoff.max.ms": 2000,
        "error_cb": _LIBRARY_LOG.debug,
    } | _security(settings)


def _security(settings: Settings) -> dict[str, str]:
    if settings.uses_tls:
        tls_context(settings)  # it names the setting of a bad file, as librdkafka would not
    config = {
        "security.protocol": settings.security_protocol,
        "sasl.mechanism": settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": settings.sasl_password,
        "ssl.ca.location": settings.ssl_ca_file,
        "ssl.certificate.location": settings.ssl_cert_file,
        "ssl.key.location": settings.ssl_key_file,
        "ssl.key.password": settings.ssl_key_password,
        "ssl.endpoint.identification.algorithm": "https",
    }
    return {
        name: value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in config.items()
        if value is not None
    }


def group_client(settings: Settings, isolation: str = "read_committed") -> Consumer:
    """A consumer that never joins. It reads the group's offsets, and names it in transactions."""
    group = {"group.id": settings.namespace, "enable.auto.commit": False}
    return Consumer(client_config(settings) | group | {"isolation.level": isolation})
