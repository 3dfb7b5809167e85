"""The worker's own log, on standard error."""

import logging

REPEAT_SECONDS = 10

# Faust's services log under the modules of their classes, so these two speak for it.
_FAUST_SUBCLASSES = ("pipeline.stream.hooks", "pipeline.stream.tables")


class _Seldom(logging.Filter):
    """Lets each place in the code warn once in a while, whatever an input or an outage does."""

    def __init__(self) -> None:
        super().__init__()
        self._said_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.levelno < logging.WARNING:
            return True
        if record.created - self._said_at.get(place, 0.0) < REPEAT_SECONDS:
            return False
        self._said_at[place] = record.created
        return True


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_Seldom())
    libraries = logging.INFO if level == "debug" else logging.CRITICAL
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", handlers=[handler], level=libraries
    )
    logging.getLogger("pipeline").setLevel(level.upper())
    for name in _FAUST_SUBCLASSES:
        logging.getLogger(name).setLevel(libraries)
