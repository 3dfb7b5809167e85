"""Takes the secrets out of what the profiler sends verbatim, by the rule of `gclog.text`."""

import re

from pipeline.gclog.text import MASK, masked_path, masked_words

MAX_CHARS = 16_000
MAX_WORD_CHARS = 2_000

_ARGUMENT_INDEX = re.compile(r"arg\.\d{1,3}+\.")


def masked_command(text: str) -> str:
    """In one that is too long, the other words give way to the JVM's flags."""
    words = [word[:MAX_WORD_CHARS] for word in masked_words(text.split())]
    room = MAX_CHARS - sum(len(word) + 1 for word in words if _is_jvm_flag(word))
    kept = [word for word in words if _is_jvm_flag(word) or (room := room - len(word) - 1) >= 0]
    return " ".join(kept)[:MAX_CHARS]


def masked_location(text: str | None) -> str | None:
    """It is masked before it is cut, as the cut could take the `@` that shows a login."""
    return text and masked_path(text)[:MAX_CHARS]


def jvm_flags(masked: str) -> list[str]:
    return [word for word in masked.split() if _is_jvm_flag(word)]


def masked_argument(metric: str) -> str:
    """`arg.1.VALUE` without its value. A digest would not do: a short value can be guessed."""
    index = _ARGUMENT_INDEX.match(metric)
    return f"{index[0] if index else 'arg.'}{MASK}"


def _is_jvm_flag(word: str) -> bool:
    return word.startswith("-X")
