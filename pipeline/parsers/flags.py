"""JVM flags by name and value, whichever way they were written."""

import re
from collections.abc import Sequence

from pipeline.parsers.figures import MAX_BYTES, lazy

# A part of the name of each -XX flag that bears on the collector or the heap.
GC_FLAG_NAME = (
    r"GC|\bG1|CMS|\bZ[A-Z]|Shenandoah|ParNew|Heap|NewSize|NewRatio|Survivor|[Tt]enur|TLAB|PLAB|"
    r"Metaspace|PermSize|RAM|Compressed|Compact|LargePage|HugePage|PreTouch|NUMA|Adaptive|"
    r"Dedup|RefProc|SoftRef|Scavenge|ClassUnloading|OldSize|Young|Eden|Promot"
)

_FLAG = lazy(r"-XX:(?:(?P<sign>[+-])(?P<switch>\w+)|(?P<name>\w+)=(?P<value>.*))")
_SHORT = lazy(r"-(?P<name>Xm[xsn])(?P<value>\d.*)")
_LONG_NAMES = {
    "Xmx": ("MaxHeapSize",),
    "Xms": ("InitialHeapSize",),
    "Xmn": ("NewSize", "MaxNewSize"),
}
_SIZE = lazy(r"(?P<number>\d{1,16})(?P<unit>[kmgt]?)", re.IGNORECASE)


def flag_values(flags: Sequence[str] | None) -> dict[str, str]:
    """A switch is `true` or `false`. As in the JVM, the last of a name wins."""
    values: dict[str, str] = {}
    for flag in flags or ():
        if found := _SHORT.fullmatch(flag):
            values |= dict.fromkeys(_LONG_NAMES[found["name"]], found["value"])
        elif (found := _FLAG.fullmatch(flag)) and found["sign"]:
            values[found["switch"]] = "true" if found["sign"] == "+" else "false"
        elif found:
            values[found["name"]] = found["value"]
    return values


def size_of(value: str) -> int | None:
    found = _SIZE.fullmatch(value)
    if found is None:
        return None
    size = int(found["number"]) << 10 * " kmgt".index(found["unit"].lower() or " ")
    return size if 0 < size <= MAX_BYTES else None


def size_flag(flags: Sequence[str] | None, name: str) -> int | None:
    return size_of(flag_values(flags).get(name, ""))
