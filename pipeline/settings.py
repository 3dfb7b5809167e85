"""Settings of the commands that use Kafka. Each is also an environment variable, GCSTREAM_*."""

from typing import Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pipeline.errors import UserError

TOPIC_NAME = r"^[A-Za-z0-9._-]{1,200}$"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GCSTREAM_", env_ignore_empty=True, frozen=True)

    brokers: str = Field(
        default="localhost:9092", min_length=1, description="Kafka's addresses, joined by commas."
    )
    namespace: str = Field(
        default="gc",
        pattern=TOPIC_NAME,
        description="Prefix of every topic, the group and the transactional ids.",
    )
    logs_topic: str | None = Field(
        default=None, pattern=TOPIC_NAME, description="The input topic, if not NAMESPACE-logs."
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

    @classmethod
    def given(cls, **options: object) -> "Settings":
        """The environment's settings, overridden by the options that are not None."""
        chosen = {name: value for name, value in options.items() if value is not None}
        try:
            return cls(**chosen)  # type: ignore[arg-type]
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise UserError(f"Bad setting. {'; '.join(faults)}") from None
