"""What all Kafka clients share: their errors, their configuration and TLS."""

import logging
import ssl
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from confluent_kafka import Consumer
from pydantic import SecretStr

from pipeline.errors import UserError
from pipeline.kafka.client_settings import client_settings
from pipeline.settings import Settings, read_file, variable

Operation = Literal["Read", "Write", "Create", "Describe", "DescribeConfigs", "AlterConfigs"]
Resource = Literal["topic", "group", "transactional id"]

TIMEOUT_SECONDS = 8

# librdkafka reports every failed attempt to connect. We say it once, in our own words.
_LIBRARY_LOG = logging.getLogger("librdkafka")
_LIBRARY_LOG.setLevel(logging.CRITICAL)


class Acl(NamedTuple):
    """It is named in the words of Kafka's own tools."""

    operation: Operation
    resource: Resource
    name: str

    def __str__(self) -> str:
        return f"{self.operation} on {self.resource} {self.name}"


class DeniedError(UserError):
    def __init__(self, missing: Iterable[Acl]) -> None:
        acls = ", ".join(map(str, missing))
        super().__init__(f"Kafka denies access. This user needs an ACL for: {acls}.")


class UnreachableError(UserError):
    """A server does not answer. Unlike other errors, this one may pass if we wait."""

    def __init__(self, server: str, advice: str) -> None:
        super().__init__(f"{server[0].upper()}{server[1:]} does not answer. {advice}")
        self.server = server


def client_config(settings: Settings, defaults: Mapping[str, Any] = {}) -> dict[str, Any]:
    """A librdkafka client's configuration. The operator's settings win over the defaults."""
    if settings.uses_tls:
        tls_context(settings)  # it names the setting of a bad file, as librdkafka would not
    config = {
        "bootstrap.servers": settings.brokers,
        "client.id": "gcstream",
        "logger": _LIBRARY_LOG,
        "log_level": 2,
        "allow.auto.create.topics": False,  # it would get the broker's defaults
        "reconnect.backoff.max.ms": 2000,
        "error_cb": _LIBRARY_LOG.debug,
    }
    chosen = client_settings(settings)
    if "debug" in chosen:  # then librdkafka writes to stderr itself
        del config["logger"], config["log_level"]
    return {**config, **_security(settings), **defaults, **chosen}


def _security(settings: Settings) -> dict[str, Any]:
    security = {
        "security.protocol": settings.security_protocol,
        "sasl.mechanism": settings.wire_mechanism,
        "ssl.ca.location": settings.ssl_ca_file,
        "ssl.certificate.location": settings.ssl_cert_file,
        "ssl.key.location": settings.ssl_key_file,
        "ssl.key.password": settings.ssl_key_password,
        "ssl.endpoint.identification.algorithm": "https",
    }
    login = {"sasl.username": settings.sasl_username, "sasl.password": settings.sasl_password}
    given: dict[str, Any] = {
        name: value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in (security if settings.uses_token else security | login).items()
        if value is not None
    }
    if settings.uses_token:
        from pipeline.kafka.tokens import token_source  # slow to import

        source, extensions = token_source(settings), settings.sasl_extensions
        given["oauth_cb"] = lambda _: (*source.for_client(), "gcstream", extensions)
    return given


def unjoined_consumer(settings: Settings, overrides: dict[str, Any]) -> Consumer:
    """It must name a group, but never joins it and commits nothing."""
    defaults = {
        "group.id": settings.namespace,
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
        "fetch.queue.backoff.ms": 20,
    }
    return Consumer(client_config(settings, defaults | overrides))


def group_client(settings: Settings, isolation: str = "read_committed") -> Consumer:
    """It reads the group's offsets, and names the group in transactions."""
    return unjoined_consumer(settings, {"isolation.level": isolation})


@cache
def tls_context(settings: Settings) -> ssl.SSLContext:
    """Making it finds what is wrong with the files that the settings name."""
    context = verifying_context("ssl_ca_file", settings.ssl_ca_file)
    if settings.ssl_cert_file and settings.ssl_key_file:
        # Each file is checked alone, because OpenSSL won't say which one is bad.
        verifying_context("ssl_cert_file", settings.ssl_cert_file)
        read_file("ssl_key_file", settings.ssl_key_file)
        _load_key(context, settings, settings.ssl_cert_file)
    chosen = client_settings(settings)
    context.check_hostname = chosen.get("ssl.endpoint.identification.algorithm") != "none"
    if ciphers := chosen.get("ssl.cipher.suites"):
        try:
            context.set_ciphers(ciphers)
        except ssl.SSLError:
            raise UserError("ssl.cipher.suites names no cipher that OpenSSL knows.") from None
    return context


def verifying_context(setting: str, certificates: Path | None) -> ssl.SSLContext:
    """A context that verifies a server's certificate and its host name."""
    if certificates:
        read_file(setting, certificates)
    try:
        context = ssl.create_default_context(cafile=certificates)
    except ssl.SSLError:
        raise UserError(f"{variable(setting)}: {certificates} holds no PEM certificate.") from None
    # Python 3.13 sets this, and would refuse certificates that librdkafka takes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _load_key(context: ssl.SSLContext, settings: Settings, certificate: Path) -> None:
    key, password = variable("ssl_key_file"), variable("ssl_key_password")

    def give_password() -> str:  # without it, OpenSSL would prompt on the terminal
        if settings.ssl_key_password is None:
            raise UserError(f"The key in {key} is encrypted. Set {password}.")
        return settings.ssl_key_password.get_secret_value()

    try:
        context.load_cert_chain(certificate, settings.ssl_key_file, give_password)
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise UserError(f"{key} is not the key of {variable('ssl_cert_file')}.") from None
        otherwise = f", or {password} is wrong" if settings.ssl_key_password else ""
        raise UserError(f"{key} holds no PEM key for the certificate{otherwise}.") from None
