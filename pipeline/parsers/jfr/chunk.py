"""One chunk of a recording: its header, its constants and its events.

Constants are only indexed at first, and decoded when an event refers to them. Times come out in
seconds: since the epoch for a moment, and otherwise for a length of time.
"""

import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline.parsers.jfr.encoding import (
    DamagedError,
    Data,
    length,
    skip_varints,
    string,
    varint,
    varints_pattern,
)
from pipeline.parsers.jfr.metadata import Field, Type, read_types

MAGIC = b"FLR\0"
HEADER = struct.Struct(">4sHHqqqqqqqI")
METADATA, CHECKPOINT = 0, 1  # the two types of event that no metadata describes
MAX_NESTING = 16
GAP_SECONDS = 1.0  # the chunks of one recording follow each other at once

_INTEGER_BITS = {"char": 16, "short": 16, "int": 32, "long": 64}
_FIXED = {
    "boolean": struct.Struct(">?"),
    "byte": struct.Struct(">b"),
    "float": struct.Struct(">f"),
    "double": struct.Struct(">d"),
}
_STRING = "java.lang.String"
_SECONDS = {"NANOSECONDS": 1e-9, "MICROSECONDS": 1e-6, "MILLISECONDS": 1e-3, "SECONDS": 1.0}


class Header(NamedTuple):
    magic: bytes
    major: int
    minor: int
    size: int
    constants_at: int
    metadata_at: int
    start_nanoseconds: int
    duration_nanoseconds: int
    start_ticks: int
    ticks_per_second: int
    flags: int

    @property
    def start(self) -> float:
        return self.start_nanoseconds / 1e9

    @property
    def end(self) -> float:
        return (self.start_nanoseconds + self.duration_nanoseconds) / 1e9

    def begins_recording(self, previous_end: float) -> bool:
        return self.start > previous_end + GAP_SECONDS


def header_of(data: Data) -> Header:
    header = Header(*HEADER.unpack_from(data))
    if header.magic != MAGIC:
        raise DamagedError("it does not begin as a chunk does")
    if header.major not in (1, 2):
        raise DamagedError(f"it has format {header.major}.{header.minor}, not that of JDK 8u262 on")
    if header.ticks_per_second <= 0 or not (header.size == 0 or header.size >= HEADER.size):
        raise DamagedError("its header has impossible figures")
    return header


class Constant(NamedTuple):
    """A reference to a constant that is a record, such as a stack trace. `get` follows it."""

    type_id: int
    key: int


class JfrChunk:
    """`types` are those of the chunk before, for one that was cut short before its own."""

    def __init__(self, data: Data, types: Mapping[int, Type] | None = None) -> None:
        self._data, self.header = data, header_of(data)
        self.is_whole = len(data) == self.header.size
        self._places = self._index_events()
        described = self._places.get(METADATA)
        if not (described or types):
            raise DamagedError("it ends before the description of its events")
        self.types = read_types(data, described[-1]) if described else types or {}
        self._string_id = next((n for n, t in self.types.items() if t.name == _STRING), 0)
        self._widths = {number: self._varints_in(each) for number, each in self.types.items()}
        self._constants: dict[int, dict[int, int]] = {}
        for at in self._places.get(CHECKPOINT, ()):
            self._index_constants(at)

    def events(self, names: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Of these types. They are not in the order of time."""
        for number, kind in self.types.items():
            for at in self._places.get(number, ()) if kind.name in names else ():
                yield kind.name, self._record(kind, at, 0)[0]

    def count(self, name: str, fields: Sequence[str]) -> Counter[tuple[Any, ...]]:
        """How many events of a type have each combination of these fields' values.

        Samples come in millions. So they are counted by their bytes, and only then decoded.
        """
        number = next((n for n, kind in self.types.items() if kind.name == name), None)
        if number not in self._places or not self._widths[number]:
            return Counter(tuple(map(e.__getitem__, fields)) for _, e in self.events([name]))
        own = self.types[number].fields
        match = varints_pattern([field.name in fields for field in own]).match
        found = (match(self._data, at) for at in self._places[number])
        chosen = [field for field in own if field.name in fields]
        counts: Counter[tuple[Any, ...]] = Counter()
        for raw, n in Counter(each.groups() for each in found if each).items():
            numbers = (varint(each, 0)[0] for each in raw)
            values = {f.name: self._number(f, x) for f, x in zip(chosen, numbers, strict=True)}
            counts[tuple(map(values.__getitem__, fields))] += n
        return counts

    def get(self, constant: object) -> dict[str, Any]:
        """Empty for a null, or for a constant that was lost where the chunk was cut."""
        found = self._constant(*constant, 0) if isinstance(constant, Constant) else None
        return found if isinstance(found, dict) else {}

    def _index_events(self) -> dict[int, "array[int]"]:
        """By type, where each event's fields begin. For the two built-in types, where it does."""
        data, at, end = self._data, HEADER.size, len(self._data)
        places: dict[int, array[int]] = defaultdict(lambda: array("I"))
        while at < end - 1:
            size, fields = data[at], at + 1
            if size >= 0x80:
                if at + 9 > end and not self.is_whole:
                    break
                size, fields = varint(data, at)
            if size <= fields - at or at + size > end:
                if not self.is_whole:
                    break
                raise DamagedError("an event has an impossible size")
            number, fields = data[fields], fields + 1
            if number >= 0x80:
                number, fields = varint(data, fields - 1)
            places[number].append(fields if number > CHECKPOINT else at)
            at += size
        return dict(places)

    def _index_constants(self, at: int) -> None:
        data = self._data
        size, _ = varint(data, at)
        pools, at, end = *length(data, skip_varints(data, at, 5) + 1), at + size
        for _ in range(pools):
            number, at = varint(data, at)
            count, at = length(data, at)
            places = self._constants.setdefault(number, {})
            for _ in range(count):
                key, at = varint(data, at)
                places[key], at = at, self._skip(number, at, 0)
        if at > end:
            raise DamagedError("its constants overrun their event")

    def _varints_in(self, kind: Type) -> int | None:
        """If it is nothing but a fixed number of them."""
        if kind.name in _INTEGER_BITS:
            return 1
        plain = (f.is_constant or self.types[f.type_id].name in _INTEGER_BITS for f in kind.fields)
        is_fixed = kind.fields and all(plain) and not any(f.is_list for f in kind.fields)
        return len(kind.fields) if is_fixed else None

    def _skip(self, number: int, at: int, depth: int) -> int:
        if width := self._widths[number]:
            return skip_varints(self._data, at, width)
        if not (fields := self.types[number].fields):
            return self._plain(self.types[number].name, at, MAX_NESTING)[1]
        for field in self._nested(fields, depth):
            count, at = length(self._data, at) if field.is_list else (1, at)
            if width := 1 if field.is_constant else self._widths[field.type_id]:
                at = skip_varints(self._data, at, count * width)
            else:
                for _ in range(count):
                    at = self._skip(field.type_id, at, depth + 1)
        return at

    def _record(self, kind: Type, at: int, depth: int) -> tuple[dict[str, Any], int]:
        record: dict[str, Any] = {}
        for field in self._nested(kind.fields, depth):
            if not field.is_list:
                record[field.name], at = self._field(field, at, depth)
                continue
            count, at = length(self._data, at)
            members = record[field.name] = []
            for _ in range(count):
                member, at = self._field(field, at, depth)
                members.append(member)
        return record, at

    def _field(self, field: Field, at: int, depth: int) -> tuple[Any, int]:
        if field.is_constant:
            key, at = varint(self._data, at)
            return self._number(field, key, depth), at
        value, at = self._value(self.types[field.type_id], at, depth + 1)
        return self._seconds(value, *field.time) if field.time else value, at

    def _number(self, field: Field, value: int, depth: int = 0) -> Any:
        """What a field's varint stands for."""
        if not field.is_constant:
            return self._seconds(value, *field.time) if field.time else value
        kind = self.types[field.type_id]
        if kind.fields and not kind.is_simple:
            return Constant(field.type_id, value)
        return self._constant(field.type_id, value, depth + 1)

    def _constant(self, number: int, key: int, depth: int) -> Any:
        at = self._constants.get(number, {}).get(key)
        return None if at is None else self._value(self.types[number], at, depth)[0]

    def _value(self, kind: Type, at: int, depth: int) -> tuple[Any, int]:
        if not kind.fields:
            return self._plain(kind.name, at, depth)
        record, at = self._record(kind, at, depth)
        return next(iter(record.values())) if kind.is_simple else record, at

    def _plain(self, name: str, at: int, depth: int) -> tuple[Any, int]:
        if bits := _INTEGER_BITS.get(name):
            value, at = varint(self._data, at)
            return value - (1 << bits) if value >= 1 << bits - 1 else value, at
        if form := _FIXED.get(name):
            return form.unpack_from(self._data, at)[0], at + form.size
        if name != _STRING:
            raise DamagedError("it has a type with no fields")
        follows = depth < MAX_NESTING
        return string(
            self._data, at, lambda key: follows and self._constant(self._string_id, key, depth + 1)
        )

    def _seconds(self, value: int, annotation: str, unit: str) -> float | None:
        if value == -(2**63):  # it stands for unknown
            return None
        if unit != "TICKS":
            return value * _SECONDS.get(unit.removesuffix("_SINCE_EPOCH"), 1e-9)
        header = self.header
        if annotation == "jdk.jfr.Timespan":
            return value / header.ticks_per_second
        since = (value - header.start_ticks) / header.ticks_per_second
        return header.start + since

    @staticmethod
    def _nested(fields: list[Field], depth: int) -> list[Field]:
        if depth > MAX_NESTING:
            raise DamagedError("a type contains itself")
        return fields
