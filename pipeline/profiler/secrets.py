"""Takes the secrets out of what the profiler sends verbatim.

A secret can go by any name, so only what is known to be harmless is kept.
"""

import re
from hashlib import blake2b

from pipeline.gclog.text import redact

MASK = "***"
MAX_CHARS = 16_000

_JVM_FLAG = re.compile(
    r"-XX:[+-]\w+|-XX:\w+=[\w.]+|-X(?:m[snx]|ss)\d+[kKmMgGtT]?|-X(?:log|loggc):[\w*+,=:./%-]+"
    r"|-(?:server|client|ea|cp|classpath|jar|verbose:gc)|-Dspark\.(?:driver|executor)\.memory\w*=\w+"
)
_NAMED = re.compile(
    r"(?P<name>-D[\w.-]+|-XX:\w+|--[a-z][a-z.-]*|-(?:javaagent|agentlib|agentpath):[\w./-]+)(?P<value>=.*)?"
)
_BEFORE_A_PATH = ("-cp", "-classpath", "-jar")


def masked_command(text: str) -> str:
    """Flags keep their names. Other words, such as half a secret that a fragment began with, go."""
    words = text[:MAX_CHARS].split()
    return " ".join(
        _masked(word, before) for before, word in zip(["", *words], words, strict=False)
    )


def jvm_flags(masked: str) -> list[str]:
    return [word for word in masked.split() if word.startswith("-X")]


def masked_argument(metric: str) -> str:
    """`arg.1.VALUE` with a digest for its value: it tells a few apart, and can't be reversed."""
    prefix = re.match(r"arg\.\d{1,3}\.", metric)
    digest = blake2b(metric.encode(), digest_size=2).hexdigest()
    return f"{prefix[0] if prefix else 'arg.'}{MASK}{digest}"


def _masked(word: str, before: str) -> str:
    if _JVM_FLAG.fullmatch(word):
        return redact(word)
    if (
        before in _BEFORE_A_PATH
        or (not before and word.endswith(("/java", "java.exe")))
        or word == "java"
    ):
        return MASK if "://" in word else word
    if named := _NAMED.fullmatch(word):
        return named["name"] + (f"={MASK}" if named["value"] else "")
    return MASK
