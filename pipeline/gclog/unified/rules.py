"""A rule is a message's pattern and the function that reads it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pipeline.gclog.patterns import lazy
from pipeline.gclog.unified.line import Line, first_word
from pipeline.gclog.unified.state import UnifiedState

T = TypeVar("T")

Found = re.Match[str]
Handler = Callable[[UnifiedState, Line, Found], None]
DetailHandler = Callable[[UnifiedState, int, T], None]
# A handler, the last of its arguments, and whether it is a detail's.
Meaning = tuple[Callable[..., None], object, bool]


class Rule(NamedTuple):
    words: list[str]  # the first words that its messages can have
    pattern: re.Pattern[str]
    has_id: bool  # whether its lines carry a GC id
    handler: Handler | DetailHandler[Any]
    convert: Callable[[Found], object] | None = None  # only a detail has it


class Rules(list[Rule]):
    """The rules of one module, in the order in which they are tried."""

    def on(self, words: str, pattern: str, *, has_id: bool = True) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Rule(words.split(), lazy(pattern), has_id, handler))
            return handler

        return register

    def on_detail(
        self, words: str, pattern: str, convert: Callable[[Found], T]
    ) -> Callable[[DetailHandler[T]], DetailHandler[T]]:
        """For a message that recurs to the digit, and needs only the GC id of its line.

        Its lines share what `convert` makes of it.
        """

        def register(handler: DetailHandler[T]) -> DetailHandler[T]:
            self.append(Rule(words.split(), lazy(pattern), True, handler, convert))
            return handler

        return register


class RuleTable(dict[str, list[Rule]]):
    """Rules by the first word of their messages."""

    def __init__(self, rules: list[Rule], *, has_id: bool) -> None:
        for rule in rules:
            if rule.has_id == has_id:
                for word in rule.words:
                    self.setdefault(word, []).append(rule)

    def meaning(self, message: str) -> Meaning | None:
        """It depends on nothing but the message, so it may be remembered."""
        message = message.lstrip(" ")
        for _, pattern, _, handler, convert in self.get(first_word(message), ()):
            if found := pattern.match(message):
                return (handler, convert(found), True) if convert else (handler, found, False)
        return None
