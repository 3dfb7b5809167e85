"""Text that is kept from a log: short, encodable and free of secrets."""

import re

MAX_NAME_LENGTH = 120
MAX_LINE_LENGTH = 500

# A value may hold spaces, so it ends only where the next flag begins.
_SECRET = re.compile(
    r"(?P<name>(?:On(?:OutOfMemory)?Error|password|secret|token|key|credential)[\w.-]{0,80}+=)"
    r"(?:(?! -XX:).)*+",
    re.IGNORECASE | re.DOTALL,
)


def clip(text: str, length: int = MAX_NAME_LENGTH) -> str:
    """Also replaces lone surrogates, which neither msgpack nor Avro can write."""
    return text[:length].encode(errors="replace").decode()


def redact(text: str) -> str:
    return _SECRET.sub(r"\g<name>***", text)
