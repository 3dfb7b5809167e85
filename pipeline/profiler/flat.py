"""The flat form of the InfluxDB and FlattenKafka reporters, made nested again."""

import re
from collections import defaultdict
from typing import Any

# gc-PSScavenge-collectionCount. The item's name may hold dashes.
_NAMED_ITEM = re.compile(r"(?P<list>gc|memoryPools|bufferPools)-(?P<item>.+)-(?P<member>\w+)")
# stat-idle-1, self-io-rchar-1
_NUMBERED_ITEM = re.compile(r"(?P<list>stat|self-io)-(?P<member>\w+)-(?P<item>\d{1,6})")


def nested(document: dict[str, Any]) -> dict[str, Any]:
    lists: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for key, value in document.items():
        if "-" in key and (found := _NUMBERED_ITEM.fullmatch(key) or _NAMED_ITEM.fullmatch(key)):
            lists[found["list"]][found["item"]][found["member"]] = value
    found_lists: dict[str, Any] = {
        name: [{"name": item, **members} for item, members in items.items()]
        for name, items in lists.items()
    }
    if "stat" in found_lists:
        found_lists["stat"].sort(key=lambda row: int(row["name"]))
    if io := found_lists.pop("self-io", None):
        found_lists["self"] = {"io": io[0]}
    if isinstance(frames := document.get("stacktrace"), str):
        found_lists["stacktrace"] = frames.split(",") if frames else []
    if "processUuid" not in document and "processUuid_1" in document:
        found_lists["processUuid"] = document["processUuid_1"]
    return document | found_lists
