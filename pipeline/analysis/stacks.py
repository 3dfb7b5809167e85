"""Stacks of many JVMs, merged into one profile."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from pipeline.model.answers import StackRow
from pipeline.model.sample import Stack

NO_FRAMES = "[no Java frames]"
NO_NAME = "[unnamed]"

Frames = tuple[str, ...]  # root first
Profile = dict[Frames, int]

# What the JVM makes up for a generated class, and so differs from one process to the next.
_PER_PROCESS = re.compile(
    r"""
      (?<=\$\$Lambda) (?:\$\d+)? \.\d+ (?=\.)    # Foo$$Lambda$96.1234567, in JDK 8's recordings
    | (?<=\$\$Lambda) \$\d+                     # Foo$$Lambda$96, until JDK 20
    | /(?:0x[0-9a-f]+|\d+) (?=[.$/]|$)          # a hidden class's address; on JDK 8, its hash
    | [.+]0x[0-9a-f]+ (?:\.\d+)? (?=\.)         # the same, as later recordings have them
    | (?<=\$Proxy) \d+ (?=\.|$)                 # com.sun.proxy.$Proxy12
    | (?<=^jdk\.proxy) \d+ (?=\.)
    | (?: (?<=\.GeneratedMethodAccessor)
        | (?<=\.GeneratedConstructorAccessor)
        | (?<=\.GeneratedSerializationConstructorAccessor) ) \d+
    """,
    re.VERBOSE | re.ASCII,
)


def merge(stacks: Iterable[Stack | StackRow]) -> Profile:
    """Sorted, so that stacks with the same callers are neighbours."""
    counts: Counter[Frames] = Counter()
    for stack in stacks:
        counts[tuple(map(common_name, reversed(stack.frames))) or (NO_FRAMES,)] += stack.count
    return {frames: n for frames, n in sorted(counts.items()) if n > 0}


@lru_cache(maxsize=65_536)  # also makes equal frames share one string
def common_name(frame: str) -> str:
    return _PER_PROCESS.sub("", frame) or NO_NAME
