"""Bearer tokens for the OAUTHBEARER login: from an OAuth server, from a file, or signed for MSK."""

import base64
import json
import logging
import os
import re
import threading
import time
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx2

from pipeline.errors import UserError
from pipeline.kafka.clients import UnreachableError, verifying_context
from pipeline.kafka.http import RETRIABLE, require_trusted, without_query
from pipeline.settings import Settings, read_file, variable

REQUEST_SECONDS = 4  # librdkafka waits 10 for its first token
RETRY_SECONDS = 2
ASSUMED_LIFE_SECONDS = 60  # of a token that does not say when it expires

_BEARER = re.compile(r"[A-Za-z0-9._~+/-]+=*")  # RFC 6750
# b-1.shop.a1b2c3.c2.kafka.eu-west-1.amazonaws.com
_MSK_HOST = re.compile(r"\.kafka(?:-serverless)?\.(?P<region>[a-z0-9-]+)\.amazonaws\.com")

log = logging.getLogger(__name__)


class AccessToken(NamedTuple):
    value: str
    expires_at: float


class TokenSource:
    """All of a process's clients share a token, which is renewed halfway through its life."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._token = AccessToken("none", 0)
        self._failure: UserError | None = None
        self._renew_at = 0.0

    def require(self) -> AccessToken:
        """Raises only once the last token has expired, so a short outage goes unnoticed."""
        with self._lock:
            if time.time() >= self._renew_at:
                self._renew()
            if self._failure and self._token.expires_at <= time.time():
                raise self._failure.with_traceback(None)
            return self._token

    def for_client(self) -> AccessToken:
        """A client can't take an error. With the old token it is refused, and soon asks again."""
        with suppress(UserError):
            self.require()
        retry_at = time.time() + 2 * RETRY_SECONDS
        return AccessToken(self._token.value, max(self._token.expires_at, retry_at))

    def _renew(self) -> None:
        try:
            self._token, self._failure = _new_token(self._settings), None
            self._renew_at = (time.time() + self._token.expires_at) / 2
        except UserError as error:
            if self._token.expires_at and not self._failure:
                log.warning("The token for Kafka was not renewed. %s", error)
            self._failure, self._renew_at = error, time.time() + RETRY_SECONDS


@cache
def token_source(settings: Settings) -> TokenSource:
    return TokenSource(settings)


def _new_token(settings: Settings) -> AccessToken:
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        return _signed_for_msk(settings.brokers)
    if settings.oauth_token_file:
        return _from_file(settings.oauth_token_file)
    return _from_server(settings)


def _from_file(path: Path) -> AccessToken:
    text, name = read_file("oauth_token_file", path).strip(), variable("oauth_token_file")
    if not _BEARER.fullmatch(text):
        raise UserError(f"The file that {name} names must hold a token, and nothing else.")
    if (expires_at := _expiry(text)) <= time.time():
        raise UserError(f"The token in the file that {name} names has expired.")
    return AccessToken(text, expires_at)


def _expiry(token: str) -> float:
    """What a JWT claims. It is for the broker to verify that."""
    with suppress(ValueError, LookupError, TypeError):
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    return time.time() + ASSUMED_LIFE_SECONDS


def _from_server(settings: Settings) -> AccessToken:
    """The client credentials grant of RFC 6749."""
    server = f"the OAuth server at {without_query(settings.oauth_token_url)}"
    check_url = f"Check {variable('oauth_token_url')}."
    asked_at = time.time()
    try:
        answer = _ask_for_token(settings)
    except (httpx2.RequestError, httpx2.InvalidURL) as error:
        require_trusted(error, server, "oauth_ca_file")
        raise UnreachableError(server, check_url) from None
    if answer.status_code in RETRIABLE:
        raise UnreachableError(server, f"Its HTTP status is {answer.status_code}.")
    if answer.status_code in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED):
        names = ", ".join(map(variable, ("sasl_username", "sasl_password", "oauth_scope")))
        raise UserError(f"No token for {settings.sasl_username} from {server}. Check {names}.")
    with suppress(ValueError, LookupError, TypeError):
        granted = answer.json()
        if _BEARER.fullmatch(token := granted["access_token"]):
            life = float(granted.get("expires_in", 0))
            return AccessToken(token, asked_at + life if life > 0 else _expiry(token))
    raise UserError(f"No token in the answer (HTTP {answer.status_code}) of {server}. {check_url}")


def _ask_for_token(settings: Settings) -> httpx2.Response:
    form = {"scope": settings.oauth_scope, "audience": settings.oauth_audience}
    secret = settings.sasl_password.get_secret_value() if settings.sasl_password else ""
    return httpx2.post(
        str(settings.oauth_token_url),
        data={"grant_type": "client_credentials"} | {k: v for k, v in form.items() if v},
        auth=(quote(str(settings.sasl_username), safe=""), quote(secret, safe="")),
        verify=verifying_context("oauth_ca_file", settings.oauth_ca_file),
        timeout=REQUEST_SECONDS,
    )


def _signed_for_msk(brokers: str) -> AccessToken:
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        advice = "Run: pip install 'gcstream[msk]'"
        raise UserError(f"AWS_MSK_IAM needs AWS's signer, which is missing. {advice}") from None
    host = _MSK_HOST.search(brokers)
    if not (region := host["region"] if host else os.environ.get("AWS_REGION")):
        raise UserError("The brokers' names don't tell their AWS region. Set AWS_REGION.")
    try:
        token, expires_at_ms = generate_auth_token(region)
    except AttributeError:  # the signer does not check that it found any
        raise UserError("There are no AWS credentials. Give this process an IAM role.") from None
    except (BotoCoreError, ClientError, ValueError) as error:
        raise UserError(f"The AWS credentials can't be used: {error}") from None
    return AccessToken(token, expires_at_ms / 1000)
