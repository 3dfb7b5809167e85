"""A recording's items as lines of text, and the reader of those.

So a recording goes wherever a log goes: it is ordered, counted once and shipped by the same code.
Nothing else of it leaves the host.
"""

import math
from typing import Any

import msgspec

from pipeline.model.event import Event
from pipeline.parsers.figures import MAX_BYTES
from pipeline.parsers.format import FormatReader
from pipeline.parsers.items import Item, JvmSetup, RunMarker
from pipeline.parsers.masking import JFR_PREFIX

MAX_SECONDS = 1e9
MAX_TEXT_CHARS = 600
MAX_MEMBERS = 250

_OF_A_RECORD = ("schema_version", "env", "app", "role", "host", "jvm", "run", "sequence", "text")


def line_of(item: Item) -> bytes:
    if isinstance(item, RunMarker):
        return f"{JFR_PREFIX}{item.value}\n".encode()
    known = {
        k: v
        for k, v in msgspec.to_builtins(item).items()
        if v is not None and k not in _OF_A_RECORD
    }
    kind = "setup" if isinstance(item, JvmSetup) else "event"
    return f"{JFR_PREFIX}{kind} ".encode() + msgspec.json.encode(known) + b"\n"


class JfrReader(FormatReader, tag="jfr"):
    @staticmethod
    def claims(text: str) -> bool:
        return text.startswith(JFR_PREFIX)

    def read(self, text: str) -> bool:
        if not self.claims(text):
            return False
        kind, _, rest = text.removeprefix(JFR_PREFIX).partition(" ")
        try:
            if kind == RunMarker.START.value:
                self.start_run()
            elif kind == RunMarker.GAP.value:
                self.release()
                self.ready.append(RunMarker.GAP)
            elif kind == RunMarker.EXIT.value:
                self.end_run()
            else:
                self._take(kind, msgspec.json.decode(rest, type=dict[str, Any]))
        except (ValueError, RecursionError):
            self.reject(text)
        return True

    def _take(self, kind: str, fields: dict[str, Any]) -> None:
        if not _is_plausible(fields, "") or fields.keys() & {*_OF_A_RECORD}:
            raise ValueError
        if kind == "setup":
            self.learn(**msgspec.structs.asdict(msgspec.convert(fields, JvmSetup)))
        elif (event := msgspec.convert(fields, Event)).start and event.start.tzinfo:
            self.put(event)
        else:
            raise ValueError


def _is_plausible(value: object, name: str) -> bool:
    """The line may come from a damaged recording, or from anyone who can write to the topic."""
    if isinstance(value, dict):
        members = ((f"{name} {key}", each) for key, each in value.items())
        return _is_plausible(list(value), name) and all(_is_plausible(v, k) for k, v in members)
    if isinstance(value, list):
        return len(value) <= MAX_MEMBERS and all(_is_plausible(each, name) for each in value)
    if isinstance(value, str):
        return len(value) <= MAX_TEXT_CHARS
    most = MAX_SECONDS if "seconds" in name else MAX_BYTES if "bytes" in name else 2**32
    return not isinstance(value, int | float) or (math.isfinite(value) and 0 <= value <= most)
