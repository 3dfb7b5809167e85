"""Times as users write them."""

from datetime import UTC, datetime

from pipeline.errors import UserError


def parse_time(text: str | None, alternatives: str = "") -> datetime | None:
    """With no zone, it is UTC."""
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(
            f"'{text}' is not a time. Write it as 2026-01-31T12:00:00Z{alternatives}."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
