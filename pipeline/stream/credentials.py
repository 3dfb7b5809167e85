"""The security settings, as Faust takes them."""

from faust.auth import Credentials, SASLCredentials, SSLCredentials

from pipeline.kafka.tls import tls_context
from pipeline.settings import Settings


def credentials(settings: Settings) -> Credentials | None:
    context = tls_context(settings) if settings.uses_tls else None
    if settings.sasl_password is None:
        return context and SSLCredentials(context)
    return SASLCredentials(
        username=settings.sasl_username,
        password=settings.sasl_password.get_secret_value(),
        mechanism=settings.sasl_mechanism,
        ssl_context=context,
    )
