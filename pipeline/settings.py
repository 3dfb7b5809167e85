"""Settings of the commands that use Kafka. Each is also an environment variable, GCSTREAM_*."""

import os
import re
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from pipeline.errors import UserError

TOPIC_NAME = r"^[A-Za-z0-9._-]{1,200}$"
SECRETS = ("sasl_password", "ssl_key_password", "schema_registry_password")

# Each setting on the left is of no use without the one on the right.
_NEEDS = (
    ("ssl_cert_file", "ssl_key_file"),
    ("ssl_key_file", "ssl_cert_file"),
    ("ssl_key_password", "ssl_key_file"),
    ("schema_registry_username", "schema_registry_password"),
    ("schema_registry_password", "schema_registry_username"),
    ("schema_registry_username", "schema_registry_url"),
    ("schema_registry_ca_file", "schema_registry_url"),
)
_SASL = ("sasl_mechanism", "sasl_username", "sasl_password")
_REGISTRY_LOGIN = ("schema_registry_username", "schema_registry_password")
_TLS = ("ssl_ca_file", "ssl_cert_file")
# kafka-1:9092, or with its listener's protocol, as consoles show it: SASL_SSL://[::1]:9093
_ADDRESS = re.compile(
    r"(?:(?P<protocol>(?:SASL_)?(?:SSL|PLAINTEXT))://)?"
    r"(?P<host>[\w.-]*|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?/?",
    re.IGNORECASE,
)


def variable(setting: str) -> str:
    return f"GCSTREAM_{setting.upper()}"


def read_file(setting: str, path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except (OSError, UnicodeError) as error:
        # Without the path, which may be a secret that was put in the wrong variable.
        fault = error.strerror if isinstance(error, OSError) else "It is not UTF-8 text"
        raise UserError(f"Can't read the file that {variable(setting)} names. {fault}.") from None


def _bare_address(written: str, protocol: str) -> str:
    """The worker's two Kafka clients agree on what an address means only in this form."""
    name, address = variable("brokers"), _ADDRESS.fullmatch(written)
    if not address or not 0 < int(address["port"] or 1) < 65536:
        shown = "a login" if "@" in written else repr(written)
        raise UserError(f"{name} holds {shown}. Write HOST:PORT, and join several by commas.")
    if (named := (address["protocol"] or protocol).upper()) != protocol:
        setting = variable("security_protocol")
        raise UserError(f"{name} names a {named} listener, but {setting} is {protocol}.")
    return f"{address['host'] or 'localhost'}:{address['port'] or 9092}"


def _secret(description: str) -> Any:
    return Field(default=None, description=description, exclude=True, repr=False)


def _secret_file() -> Any:
    return Field(default=None, description="A file that holds it instead.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GCSTREAM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    brokers: str = Field(
        default="localhost:9092", description="Kafka's addresses, as HOST:PORT, joined by commas."
    )
    namespace: str = Field(
        default="gc",
        pattern=TOPIC_NAME,
        description="Prefix of every topic, the group and the transactional ids.",
    )
    logs_topic: str | None = Field(
        default=None, pattern=TOPIC_NAME, description="The input topic, if not NAMESPACE-logs."
    )
    profiler_prefix: str = Field(
        default="profiler_",
        pattern=r"^[A-Za-z0-9._-]{0,200}$",
        description="The profiler's `topicPrefix`. Its topics are read as soon as they exist.",
    )
    fields: str = Field(
        default="",
        description="Where the shipper's JSON has a label or the like, if not in the usual place: "
        "`app=team.service,host=node`.",
    )
    partitions: int = Field(
        default=4,
        ge=1,
        le=1024,
        description="Partitions of the pipeline's own topics, and so the most workers that help. "
        "Fixed for the life of a namespace.",
    )
    create_topics: bool = Field(
        default=True, description="Whether `worker` and `ship` create the topics that are missing."
    )
    replication_factor: int | None = Field(
        default=None,
        ge=1,
        le=32767,
        description="Replicas of a topic that is created, if not the broker's default.",
    )
    metrics_host: str = Field(
        default="127.0.0.1", description="Address of /metrics, /healthz and /readyz."
    )
    metrics_port: int = Field(default=9464, ge=0, le=65535, description="Their port.")
    session_timeout: float = Field(
        default=10, ge=6, le=300, description="Seconds until a dead worker's partitions move on."
    )
    watchdog_seconds: float = Field(
        default=60,
        ge=1,
        description="The worker exits if its loop is blocked this long, or its recovery or input "
        "stands still for twice as long.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The worker's log. At debug, Faust and its client speak too."
    )
    window_seconds: int = Field(default=60, ge=1, le=86400, description="Length of a window.")
    max_series: int = Field(
        default=10_000,
        ge=1,
        description="The most JVMs, hosts, apps or roles in a worker's metrics.",
    )
    thresholds: str = Field(
        default="",
        description="[Thresholds](findings.md#thresholds) to change: `load_percent=5,repeats=4`.",
    )
    experiment_seconds: int = Field(
        default=86_400, ge=10, le=30 * 86_400, description="Length of an experiment's period."
    )
    fitness_percentile: float = Field(default=99, description="The pause percentile in fitness.")
    fitness_weights: str = Field(
        default="1,1,1", description="Fitness's weights of that pause, total pause time and heap."
    )

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        default="PLAINTEXT",
        description="`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`, as the listener has it.",
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        default=None, description="`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`."
    )
    sasl_username: str | None = Field(default=None, description="The user to log in as.")
    sasl_password: SecretStr | None = _secret("That user's password.")
    sasl_password_file: Path | None = _secret_file()
    ssl_ca_file: Path | None = Field(
        default=None, description="The CAs to trust, in PEM, if not the system's."
    )
    ssl_cert_file: Path | None = Field(
        default=None, description="The client's certificate for mutual TLS, in PEM."
    )
    ssl_key_file: Path | None = Field(default=None, description="Its private key, in PEM.")
    ssl_key_password: SecretStr | None = _secret("The key's password, if it is encrypted.")
    ssl_key_password_file: Path | None = _secret_file()

    sink_format: Literal["avro", "confluent", "json"] = Field(
        default="avro", description="How the worker writes sinks: `avro`, `confluent` or `json`."
    )
    schema_registry_url: str | None = Field(
        default=None, description="The registry, to write or read the `confluent` format."
    )
    schema_registry_username: str | None = Field(
        default=None, description="The user for its basic authentication."
    )
    schema_registry_password: SecretStr | None = _secret("That user's password.")
    schema_registry_password_file: Path | None = _secret_file()
    schema_registry_ca_file: Path | None = Field(
        default=None, description="The CAs to trust for the registry, in PEM, if not public ones."
    )

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _upper_case(cls, value: object) -> object:
        return value.upper() if isinstance(value, str) else value

    @field_validator("log_level", "sink_format", mode="before")
    @classmethod
    def _lower_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="before")
    @classmethod
    def _bare_addresses(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "brokers" not in values:
            return values
        protocol = values.get("security_protocol", "PLAINTEXT").upper()
        if not (written := values["brokers"].replace(",", " ").split()):
            raise UserError(f"{variable('brokers')} holds no address. Write HOST:PORT.")
        return values | {"brokers": ",".join(_bare_address(one, protocol) for one in written)}

    @model_validator(mode="before")
    @classmethod
    def _read_secret_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        for secret in SECRETS:
            setting = f"{secret}_file"
            if not values.get(setting):
                continue
            if values.get(secret):
                raise UserError(f"Set {variable(secret)} or {variable(setting)}, not both.")
            text = read_file(setting, Path(values[setting])).removesuffix("\n").removesuffix("\r")
            if not text:
                raise UserError(f"The file that {variable(setting)} names is empty.")
            values = values | {secret: text}
        return values

    @model_validator(mode="after")
    def _check_needs(self) -> Self:
        for setting, needed in _NEEDS:
            if getattr(self, setting) and not getattr(self, needed):
                raise UserError(f"{variable(setting)} needs {variable(needed)}.")
        return self

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        """An unused setting is refused too: whoever set it believes the connection secured."""
        protocol = f"{variable('security_protocol')}={self.security_protocol}"
        for setting in (*_SASL, *_TLS):
            used = self.uses_sasl if setting in _SASL else self.uses_tls
            if getattr(self, setting) and not used:
                raise UserError(f"{variable(setting)} is set, but {protocol} does not use it.")
        for setting in _SASL:
            if self.uses_sasl and not getattr(self, setting):
                raise UserError(f"{protocol} needs {variable(setting)}.")
        return self

    @model_validator(mode="after")
    def _check_registry(self) -> Self:
        url, name = self.schema_registry_url, variable("schema_registry_url")
        if url is None and self.sink_format == "confluent":
            raise UserError(f"{variable('sink_format')}=confluent needs {name}.")
        if url and "@" in url:  # messages quote the URL
            login = " and ".join(map(variable, _REGISTRY_LOGIN))
            raise UserError(f"{name} may hold no credentials. Put them in {login}.")
        if url and not url.startswith(("http://", "https://")):
            raise UserError(f"{name} must begin with http:// or https://.")
        return self

    @classmethod
    def given(cls, **options: object) -> "Settings":
        """The environment's settings, overridden by the options that are not None."""
        _warn_of_misspellings()
        chosen = {name: value for name, value in options.items() if value is not None}
        try:
            return cls(**chosen)  # type: ignore[arg-type]
        except ValidationError as error:
            faults = (f"{variable(str(e['loc'][0]))}: {e['msg']}" for e in error.errors())
            raise UserError(f"Bad setting. {'; '.join(faults)}") from None


def _warn_of_misspellings() -> None:
    """Not a refusal: commands have variables of their own, and Kubernetes makes some up."""
    prefix = variable("")
    for name in sorted(name for name in os.environ if name.startswith(prefix)):
        setting = name.removeprefix(prefix).lower()
        for meant in get_close_matches(setting, Settings.model_fields, n=1, cutoff=0.85):
            if meant != setting:
                print(f"{name} is no setting. Did you mean {variable(meant)}?", file=sys.stderr)
