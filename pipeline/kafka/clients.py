"""What all of confluent-kafka's clients share."""

import logging
from typing import Any

from pipeline.settings import Settings

# librdkafka reports every failed attempt to connect. We say it once, in our own words.
_LIBRARY_LOG = logging.getLogger("librdkafka")
_LIBRARY_LOG.setLevel(logging.CRITICAL)


def client_config(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.brokers,
        "client.id": "gcstream",
        "logger": _LIBRARY_LOG,
        "log_level": 2,
        "reconnect.backoff.max.ms": 2000,
        "error_cb": _LIBRARY_LOG.debug,
    }
