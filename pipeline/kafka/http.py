"""What the schema registry and the OAuth server have in common, as HTTP services."""

import ssl
from http import HTTPStatus

from pipeline.errors import UserError
from pipeline.settings import variable

RETRIABLE = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600))


def without_query(url: str | None) -> str:
    """For a message, since a query may hold a key."""
    return (url or "").partition("?")[0]


def require_trusted(error: BaseException | None, server: str, ca_setting: str) -> None:
    """Raises if the server's certificate is what a request failed for. Waiting won't mend that."""
    if isinstance(error, ssl.SSLCertVerificationError):
        raise UserError(
            f"The certificate of {server} is not trusted ({error.verify_message}). "
            f"Check {variable(ca_setting)}."
        ) from None
    if error:
        require_trusted(error.__cause__ or error.__context__, server, ca_setting)
