"""The TLS settings as a Python context. Making one finds what is wrong with their files."""

import ssl
from functools import cache
from pathlib import Path

from pipeline.errors import UserError
from pipeline.settings import Settings, read_file, variable


@cache
def tls_context(settings: Settings) -> ssl.SSLContext:
    context = trusting("ssl_ca_file", settings.ssl_ca_file)
    if settings.ssl_cert_file and settings.ssl_key_file:
        trusting("ssl_cert_file", settings.ssl_cert_file)  # OpenSSL won't say which file is bad
        read_file("ssl_key_file", settings.ssl_key_file)
        _load_key(context, settings, settings.ssl_cert_file)
    return context


def trusting(setting: str, certificates: Path | None) -> ssl.SSLContext:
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
