"""Lines of a GC log in, items out, whatever the format."""

from collections.abc import Iterable
from typing import get_args

from msgspec import Struct, field

from pipeline.gclog.classic.reader import ClassicReader
from pipeline.gclog.evm import EvmReader
from pipeline.gclog.items import Item
from pipeline.gclog.j9.reader import J9Reader
from pipeline.gclog.jrockit import JRockitReader
from pipeline.gclog.jstat import JstatReader
from pipeline.gclog.unified.reader import UnifiedReader
from pipeline.gclog.wrappers import Unwrapper

# The registry. Formats are offered a line in this order.
AnyFormat = UnifiedReader | ClassicReader | J9Reader | JRockitReader | EvmReader | JstatReader

_FORMATS: tuple[type[AnyFormat], ...] = get_args(AnyFormat)


class LogReader(Struct, omit_defaults=True):
    """Reads one log from any line on. msgspec can save and load it between any two calls."""

    current: AnyFormat | None = None
    unwrapper: Unwrapper = field(default_factory=Unwrapper)

    @property
    def recognised(self) -> bool:
        """Whether any GC output has been seen."""
        return self.current is not None

    @property
    def holding(self) -> bool:
        """Whether `settle` has something to release."""
        return self.current is not None and self.current.held is not None

    def read(self, lines: Iterable[str]) -> list[Item]:
        """Read lines without their line ends. How they are batched never changes the result."""
        return self._read(self.unwrapper.unwrap(lines))

    def settle(self, quiet_seconds: float) -> list[Item]:
        """Stop waiting for an event's trailing details, if the log has been quiet long enough."""
        if self.current is not None:
            self.current.settle(quiet_seconds)
        return self._take()

    def finish(self) -> list[Item]:
        """The input has ended: release what is held."""
        return self._read(self.unwrapper.finish()) + self._finish_format()

    def _read(self, lines: Iterable[str]) -> list[Item]:
        items: list[Item] = []
        for line in lines:
            if self.current is None or not self.current.read(line):
                items += self._offer(line)
        return items + self._take()

    def _finish_format(self) -> list[Item]:
        if self.current is not None:
            self.current.finish()
        return self._take()

    def _offer(self, line: str) -> list[Item]:
        """Switch to the format that claims this line, and return the last items of the old one."""
        for candidate in _FORMATS:
            if candidate is not type(self.current) and candidate.claims(line):
                last_items = self._finish_format()
                self.current = candidate()
                self.current.read(line)
                return last_items
        return []

    def _take(self) -> list[Item]:
        if self.current is None:
            return []
        items = self.current.ready.copy()
        self.current.ready.clear()
        return items
