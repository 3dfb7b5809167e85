"""A rule is a message's pattern and the function that reads it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pipeline.gclog.unified.line import Line
from pipeline.gclog.unified.state import UnifiedState

Found = re.Match[str]
Handler = Callable[[UnifiedState, Line, Found], None]


class Rule(NamedTuple):
    words: list[str]  # the first words that its messages can have
    pattern: re.Pattern[str]
    has_id: bool  # whether its lines carry a GC id
    handler: Handler


class Rules(list[Rule]):
    """The rules of one module, in the order in which they are tried."""

    def on(self, words: str, pattern: str, *, has_id: bool = True) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Rule(words.split(), re.compile(pattern), has_id, handler))
            return handler

        return register


def by_first_word(
    rules: list[Rule], *, has_id: bool
) -> dict[str, list[tuple[re.Pattern[str], Handler]]]:
    table: dict[str, list[tuple[re.Pattern[str], Handler]]] = {}
    for rule in rules:
        if rule.has_id == has_id:
            for word in rule.words:
                table.setdefault(word, []).append((rule.pattern, rule.handler))
    return table
