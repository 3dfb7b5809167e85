"""The output of jstat -gc, -gccapacity, -gcutil and -gccause, from its first header on."""

from msgspec import field

from pipeline.model.sample import Collector, Pool, Sample
from pipeline.parsers.figures import NUMBER, lazy, number
from pipeline.parsers.format import FormatReader
from pipeline.parsers.masking import masked_name

Columns = dict[str, float | None]

# JDK 17: Timestamp S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT LGCC GCC
_HEADER = lazy(r"\s*+(?:Timestamp)?+(?:\s*+[A-Z][A-Z01]{0,5}+\b){7,31}+\s*+")
# The other forms, such as -gcnew and -gcold, would pass one generation off as the whole heap.
_BOTH_GENERATIONS = lazy(r"\s*+(?:Timestamp\s++)?+(?:NGCMN|S0C?)\s.*\sOC?\s")
_CELL = lazy(rf"-|\ufffd|\?|NaN|{NUMBER}")  # JDK 8 prints 0/0 as the locale's NaN
# A row by its shape alone: five cells or more, then YGC YGCT FGC FGCT.
_ROW = lazy(
    r"\s*+(?:[-\d.,?\ufffd]++\s++){5,20}?"
    r"(?P<young>\d++)\s++\d++[.,]\d{3}\s++\d++\s++\d++[.,]\d{3}\s++[-\d]"
)
# What date, ts or awk's strftime puts before each line: Sat Jan 31 12:00:00 UTC 2026
_DATE = lazy(
    r"\[?(?:[\d/.-]{8,10}[ T_]|(?:[^\W\d]{2,4}[.,]? ++|\d{1,4}\.? ++){1,4})?"
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: [AP]M)?(?: ?(?!NGCMN)[A-Z]{1,5}\b| ?[+-]\d\d:?\d\d)?"
    r"(?: (?:19|20)\d\d(?![\d.,]))?\]?(?:[:,]| \|)?(?=\s)"
)
# The same in seconds or milliseconds since 1970. No first column is that large.
_EPOCH = lazy(r"\[?[12]\d{9}(?:\d{3}|[.,]\d{3,9})?\]?(?:[:,]| \|)?(?=\s)")
_CAUSE_COLUMNS = ("LGCC", "GCC")
_CAUSE_WIDTH = 20
_NO_CAUSE = "No GC"
# Each pool's columns: in use, committed, and most.
_POOLS = {
    "Eden": ("EU", "EC", ""),
    "Survivor 0": ("S0U", "S0C", ""),
    "Survivor 1": ("S1U", "S1C", ""),
    "Old": ("OU", "OC", "OGCMX"),
    "Metaspace": ("MU", "MC", "MCMX"),
    "Compressed Class Space": ("CCSU", "CCSC", "CCSMX"),
    "Permanent": ("PU", "PC", "PGCMX"),
}
_HEAP_POOLS = ("Eden", "Survivor 0", "Survivor 1", "Old")


class JstatReader(FormatReader, tag="jstat"):
    names: list[str] = field(default_factory=list)
    # JDK 8's jstat counts CMS's marks as full collections, and can't tell CMS from Serial.
    may_be_cms: bool = True

    @staticmethod
    def claims(text: str) -> bool:
        text = _undated(text)
        return bool(_BOTH_GENERATIONS.match(text) if _is_header(text) else _ROW.match(text))

    def read(self, text: str) -> bool:
        text = _undated(text)
        if _is_header(text):
            self.names = text.split() if _BOTH_GENERATIONS.match(text) else []
            if not self.names:
                self.reject(text)
            return True
        if not self.names:  # the row is lost, which must not go unsaid
            if is_row := self.claims(text):
                self.reject(text)
            return is_row
        names = [name for name in self.names if name not in _CAUSE_COLUMNS]
        cells = text.split(None, len(names))
        if len(cells) < 2 or not (_CELL.fullmatch(cells[0]) and _CELL.fullmatch(cells[1])):
            return False
        causes = cells.pop() if len(cells) > len(names) else ""
        if (
            len(cells) < len(names)
            or bool(causes) != (names != self.names)
            or not all(map(_CELL.fullmatch, cells))
        ):
            self.reject(text)
        else:
            values = (number(cell) if cell[0].isdigit() else None for cell in cells)
            self.ready.append(self._sample(dict(zip(names, values, strict=True)), causes))
        return True

    def _sample(self, columns: Columns, causes: str) -> Sample:
        pools = [
            Pool(name, name in _HEAP_POOLS, *sizes)
            for name, titles in _POOLS.items()
            if (sizes := [_bytes(columns.get(title)) for title in titles]) != [None] * 3
        ]
        heap = [pool for pool in pools if pool.heap]
        sample = Sample(
            kind="jstat",
            source="jstat",
            uptime_seconds=columns.get("Timestamp"),
            heap_used_bytes=_sum([pool.used_bytes for pool in heap]),
            heap_committed_bytes=_sum([pool.committed_bytes for pool in heap]),
            heap_max_bytes=_heap_max(columns),
            pools=pools,
            collectors=self._collectors(columns),
            columns=columns,
        )
        if causes:
            sample.last_cause, sample.current_cause = map(masked_name, _two_causes(causes.rstrip()))
        return sample

    def _collectors(self, columns: Columns) -> list[Collector]:
        survivors = columns.get("S0C"), columns.get("S1C")
        self.may_be_cms &= "CGC" not in columns and survivors[0] == survivors[1]
        young, full, concurrent = (_collector(name, columns) for name in ("YGC", "FGC", "CGC"))
        if columns.get("EC", columns.get("E")) is None and full.count is not None:
            full.kind = "cycle"  # Shenandoah counts all its phases there, and hides its pauses
            return [full]
        full.kind = "pause" if self.may_be_cms else "full"
        return [collector for collector in (young, full, concurrent) if collector.count is not None]


def young_collections(text: str) -> float | None:
    """Of a row that has no header. A file has none once it has been rotated by copying."""
    row = _ROW.match(_undated(text))
    return float(row["young"]) if row else None


def _collector(name: str, columns: Columns) -> Collector:
    count = columns.get(name)
    return Collector(name, "young", None if count is None else int(count), columns.get(f"{name}T"))


def _undated(text: str) -> str:
    date = _EPOCH.match(text) or (_DATE.match(text) if ":" in text[:32] else None)
    return text[date.end() :] if date else text


def _is_header(text: str) -> bool:
    return "YGC" in text and _HEADER.fullmatch(text) is not None


def _two_causes(text: str) -> tuple[str, str]:
    """Both hold spaces, and the first may overflow its column."""
    if text.endswith(_NO_CAUSE):
        return text.removesuffix(_NO_CAUSE).strip(), _NO_CAUSE
    if text.startswith(_NO_CAUSE):
        return _NO_CAUSE, text.removeprefix(_NO_CAUSE).strip()
    end = text.find(" ", _CAUSE_WIDTH)
    return (text, "") if end < 0 else (text[:end].strip(), text[end:].strip())


def _heap_max(columns: Columns) -> int | None:
    young, old = columns.get("NGCMX"), columns.get("OGCMX")
    # G1 and ZGC give each generation the whole heap. The others have two survivor spaces.
    is_shared = young == old and not columns.get("S0C")
    return _bytes(old if is_shared or old is None else old + (young or 0))


def _bytes(kilobytes: float | None) -> int | None:
    return None if kilobytes is None else round(kilobytes * 1024)


def _sum(sizes: list[int | None]) -> int | None:
    known = [size for size in sizes if size is not None]
    return sum(known) if known else None
