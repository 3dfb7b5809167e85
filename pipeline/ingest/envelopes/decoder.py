"""Opens a Kafka record: a shipper's envelope, or a bare line whose key names its log stream."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from pipeline.errors import UserError
from pipeline.ingest.envelopes import otlp
from pipeline.ingest.envelopes.beats import OF_THE_LINE, Beats
from pipeline.ingest.envelopes.fields import FIELDS, Document, Fields, take
from pipeline.ingest.envelopes.identity import facts_of, origin_of, profiled_origin
from pipeline.ingest.line import (
    InputPosition,
    Line,
    Origin,
    ProfilerRecord,
    UnreadableError,
    size_of,
)
from pipeline.model.sample import Stack
from pipeline.model.units import parse_time
from pipeline.parsers.profiler.decoding import (
    MARKER,
    MalformedError,
    decode_line,
    digest_of,
    parted,
)
from pipeline.parsers.wrappers import Unwrapper, cri_part, is_dockers

MAX_MESSAGE_BYTES = 256 * 1024
MAX_OFFSET = 2**60
# What a file may hold between two shipped lines with none missing: line ends and empty lines,
LINE_END_BYTES = 8
# the white space that OpenTelemetry trims,
TRIMMED_BYTES = 24
# or a container runtime's wrapping. Docker's is the longer, and escapes some characters too.
WRAPPING_BYTES = 78
# Our own flag: the message is a stretch of its file byte for byte, so its lines' offsets are known.
VERBATIM = "verbatim"
MAX_VERBATIM_LINES = 200
CACHED_ORIGINS = 20_000
CACHED_BYTES = 4096

# Members that change from line to line, and say nothing that we need.
_NOISE = ("time", "log.file.record_number")

_decode = msgspec.json.Decoder().decode
_canonical = msgspec.json.Encoder(order="deterministic").encode

# A fault stands in the place of the line, or the whole record, that it cost.
Decoded = tuple[Origin, Line | ProfilerRecord] | UnreadableError


class EnvelopeDecoder:
    def __init__(self, fields: Fields = FIELDS) -> None:
        self._fields = fields
        self._cached_origin = lru_cache(CACHED_ORIGINS)(self._origin)
        is_usual = all(fields[name] == FIELDS[name] for name in OF_THE_LINE)
        self._beats = Beats(fields) if is_usual else None

    def open(self, key: bytes | None, value: bytes | None, time: float) -> list[Decoded]:
        """Its lines were read at `time`, unless the record says that it was earlier."""
        try:
            if value and self._beats and (parts := self._beats.parts_of(value)):
                rest, text, offset, stated, is_wrapped = parts
                if _is_plain(text) and len(text) < CACHED_BYTES and 0 <= offset < MAX_OFFSET:
                    slack = _wrapping(text) if is_wrapped else LINE_END_BYTES
                    reach, read_at = offset + size_of(text) + slack, _cached_time(stated) or time
                    line = Line(text, read_at if read_at < time else time, offset, reach)
                    return [(self._origin_of(rest, key), line)]
            return self._open(key, value, time)
        except UnreadableError as fault:
            return [fault]

    def _open(self, key: bytes | None, value: bytes | None, time: float) -> list[Decoded]:
        if value is None:
            raise UnreadableError("null-value", "The record has no value.")
        if resources := otlp.from_protobuf(value):
            return self._open_otlp(resources, key, time)
        try:
            text = value.decode()
        except UnicodeDecodeError as error:
            raise UnreadableError("not-utf8", f"Byte {error.start} is not UTF-8.") from None
        if text.startswith("{") and not text.startswith("{Heap "):
            try:
                document = _decode(value)
                if "processUuid" in document or "processUuid_1" in document:
                    return [self._profiler_record(text, {})]
                if "resourceLogs" in document:
                    return self._open_otlp(otlp.from_json(document["resourceLogs"]), key, time)
                # Docker's own line stays whole: the reader joins its parts, as it does in a file.
                if not is_dockers(text):
                    return self._open_envelope(document, key, time)
            except (msgspec.DecodeError, RecursionError) as error:
                raise UnreadableError("broken-json", str(error)) from None
        return self._opened(Line(text, time), {}, key)

    def _open_envelope(self, document: Document, key: bytes | None, time: float) -> list[Decoded]:
        is_verbatim = VERBATIM in _flags(document)
        whole = self._line(document, time, LINE_END_BYTES)
        if not (is_verbatim and whole.offset >= 0 and (lines := _lines_of(_checked(whole)))):
            return self._opened(whole, document, key)
        if _is_plain(whole.text):
            origin = self._identify(document, key)
            return [(origin, line) for line in lines]
        return [opened for line in lines for opened in self._opened(line, document, key)]

    def _opened(self, line: Line, document: Document, key: bytes | None) -> list[Decoded]:
        if "\0" in line.text or "\r" in line.text:
            line = replace(line, text=_as_in_a_file(line.text))
        if MARKER not in line.text:
            return [(self._identify(document, key), _checked(line))]
        own, records = parted(line.text.split("\n"))
        rest, texts = "\n".join(own), [next(Unwrapper().unwrap([text]), text) for text in records]
        if line.offset < 0 and not rest:
            return [self._profiler_record(text, document) for text in texts]
        origin = self._identify(document, key)
        position = (
            InputPosition(origin.file, line.offset, line.read_at) if line.offset >= 0 else None
        )
        # Its file goes on without them, and must see no gap.
        remainder = origin, _checked(replace(line, text=rest))
        return [remainder, *(self._profiler_record(text, document, position) for text in texts)]

    def _profiler_record(
        self, text: str, document: Document, position: InputPosition | None = None
    ) -> Decoded:
        try:
            record = decode_line(text)
        except MalformedError as error:
            return UnreadableError("malformed-profile", str(error))
        size = len(msgspec.msgpack.encode(record))
        sample, stack = (None, record) if isinstance(record, Stack) else (record, None)
        decoded = ProfilerRecord(digest_of(text), size, sample, stack, position)
        facts = facts_of(document, self._fields)
        return profiled_origin(record.run or "", record.labels, facts), decoded

    def _open_otlp(
        self, resources: list[otlp.ResourceLogs], key: bytes | None, time: float
    ) -> list[Decoded]:
        opened: list[Decoded] = []
        for resource, documents in resources:
            # Cut down to what we use, or a large resource would be paid for on every line.
            facts = facts_of(resource, self._fields)
            shared = {self._fields[name][0]: fact for name, fact in facts.items()}
            for document in documents:
                try:
                    line = self._line(document, time, TRIMMED_BYTES)
                    opened += self._opened(line, shared | document, key)
                except UnreadableError as fault:
                    opened.append(fault)
        return opened

    def _line(self, document: Document, time: float, slack: int) -> Line:
        """Takes out of the document all that belongs to this line alone."""
        fields = self._fields
        is_misplaced = _has_multiline_offset(document, fields["offset"])
        text, offset = take(document, fields["message"]), take(document, fields["offset"])
        if text is None and offset is not None and "stream" in document:
            text = ""  # Filebeat sends a container's empty line with no message
        if not isinstance(text, str):
            raise UnreadableError("unknown-envelope", 'The JSON has no text in "message" or "log".')
        read_at = min(_time(take(document, fields["time"])) or time, time)
        is_cut = "truncated" in _flags(document)
        if type(log := document.get("log")) is dict:
            log.pop("flags", None)
        for name in _NOISE:
            document.pop(name, None)
        if type(event := document.get("event")) is dict:
            event.pop("original", None)  # Logstash's second copy of the line
        part = document.pop("_p", None) or document.pop("logtag", None)  # Fluent Bit's
        whole = cri_part(text, document.get("stream"), part == "F") if part in ("F", "P") else text
        if is_misplaced or type(offset) is not int or not 0 <= offset < MAX_OFFSET:
            return Line(whole, read_at)
        if "stream" in document or "log.iostream" in document:
            slack = _wrapping(text)
        reach = MAX_OFFSET if is_cut else offset + size_of(text) + slack
        return Line(whole, read_at, offset, reach)

    def _identify(self, document: Document, key: bytes | None) -> Origin:
        """What is left is the same on every line of a file, so its meaning is worked out once."""
        return self._origin_of(_canonical(document), key)

    def _origin_of(self, rest: bytes, key: bytes | None) -> Origin:
        cached = len(rest) + len(key or b"") <= CACHED_BYTES
        return (self._cached_origin if cached else self._origin)(rest, key)

    def _origin(self, document: bytes, key: bytes | None) -> Origin:
        facts = facts_of(_decode(document), self._fields)
        origin = origin_of(facts, key.decode(errors="replace") if key else None)
        if origin is None:
            raise UnreadableError("no-key", "No Kafka key, host, pod or path names its log.")
        return origin


def _flags(document: Document) -> list[Any]:
    flags = log.get("flags") if type(log := document.get("log")) is dict else None
    return flags if type(flags) is list else []


def _is_plain(text: str) -> bool:
    return MARKER not in text and "\0" not in text and "\r" not in text


def _lines_of(verbatim: Line) -> list[Line] | None:
    """As if each had come alone, since a retry may join them otherwise. None if too many."""
    lines, offset, read_at = list[Line](), verbatim.offset, verbatim.read_at
    for text in verbatim.text.split("\n"):
        end = offset + size_of(text)
        if text:
            lines.append(Line(text, read_at, offset, end + LINE_END_BYTES))
        offset = end + 1
    return lines if len(lines) <= MAX_VERBATIM_LINES else None


def _has_multiline_offset(document: Document, paths: Sequence[str]) -> bool:
    """Fluent Bit's multiline parsers, `cri` and `docker` among them, state offsets that are wrong.

    Their records have the offset after "log". A plain line has it before, and there it is right.
    """
    if type(document.get("log")) is not str:
        return False
    members = list(document)
    return any(name in paths for name in members[members.index("log") :])


def _as_in_a_file(text: str) -> str:
    """Without the NULs of UTF-16 and of copy-and-truncate, and with LF for every line end."""
    return text.replace("\0", "").rstrip("\r").replace("\r\n", "\n").replace("\r", "\n")


def _checked(line: Line) -> Line:
    if (size := size_of(line.text)) > MAX_MESSAGE_BYTES:
        detail = f"The line has {size} bytes; the limit is {MAX_MESSAGE_BYTES}."
        raise UnreadableError("too-long", detail)
    return line


def _wrapping(text: str) -> int:
    escaped = 5 * sum(map(text.count, "<>&")) + sum(map(text.count, '"\\\t'))
    return WRAPPING_BYTES + escaped


def _time(stated: Any) -> float | None:
    try:
        date = parse_time(stated) if type(stated) is str else None
        time = date.timestamp() if date else float(stated)
    except (UserError, TypeError, ValueError, OverflowError):
        return None
    return time if time > 0 else None


_cached_time = lru_cache(1024)(_time)  # a collection's lines are mostly read in one millisecond
