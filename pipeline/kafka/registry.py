"""A schema registry with Confluent's API."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import httpx2
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from pipeline.errors import UserError
from pipeline.kafka.clients import TIMEOUT_SECONDS, UnreachableError, verifying_context
from pipeline.kafka.http import RETRIABLE, require_trusted, without_query
from pipeline.settings import Settings, variable


class SchemaRegistry:
    def __init__(self, settings: Settings) -> None:
        self._name = f"the schema registry at {without_query(settings.schema_registry_url)}"
        self._client = SchemaRegistryClient(_config(settings))

    def id_of(self, subject: str, schema: dict[str, Any]) -> int:
        """It looks before it registers, so a site that registers schemas itself can forbid that."""
        wanted = Schema(json.dumps(schema), "AVRO")
        with self._translating_errors(f"register {subject}"):
            try:
                registered = self._client.lookup_schema(subject, wanted)
            except SchemaRegistryError as error:
                if error.http_status_code != HTTPStatus.NOT_FOUND:
                    raise
                registered = self._client.register_schema_full_response(subject, wanted)
            if registered.schema_id is None:
                raise ValueError("no id")
            return registered.schema_id

    def schema(self, schema_id: int) -> Any:
        with self._translating_errors(f"give schema {schema_id}"):
            return json.loads(self._client.get_schema(schema_id).schema_str or "")

    @contextmanager
    def _translating_errors(self, request: str) -> Iterator[None]:
        check_url = f"Check {variable('schema_registry_url')}."
        try:
            yield
        except SchemaRegistryError as error:
            if error.http_status_code in RETRIABLE:
                raise UnreachableError(self._name, str(error)) from None
            if error.http_status_code == HTTPStatus.UNAUTHORIZED:
                login = map(variable, ("schema_registry_username", "schema_registry_password"))
                check = " and ".join(login)
                raise UserError(f"The login to {self._name} failed. Check {check}.") from None
            raise UserError(f"Asked to {request}, {self._name} refused: {error}") from None
        except httpx2.TransportError as error:
            require_trusted(error, self._name, "schema_registry_ca_file")
            raise UnreachableError(self._name, check_url) from None
        except (httpx2.InvalidURL, ValueError, TypeError):
            raise UserError(f"No usable answer from {self._name}. {check_url}") from None


def _config(settings: Settings) -> dict[str, Any]:
    config = {"url": settings.schema_registry_url, "timeout": TIMEOUT_SECONDS, "max.retries": 1}
    if password := settings.schema_registry_password:
        login = f"{settings.schema_registry_username}:{password.get_secret_value()}"
        config["basic.auth.user.info"] = login
    if authorities := settings.schema_registry_ca_file:
        verifying_context("schema_registry_ca_file", authorities)  # to name a bad file's setting
        config["ssl.ca.location"] = str(authorities)
    return config
