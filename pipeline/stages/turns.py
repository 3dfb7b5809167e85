"""Takes many feeds through the same steps, so that a bug in one costs the others nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipeline.runs.reading import Reading
from pipeline.stages.contract import Moment
from pipeline.stages.feed import Feed
from pipeline.stages.route import Chunk


@dataclass(slots=True)
class Turn:
    name: str
    feed: Feed
    moment: Moment
    chunks: Sequence[Chunk] = ()
    readings: list[Reading] = field(default_factory=list)


def take_turns(
    turns: Sequence[Turn],
    steps: Sequence[Callable[[Turn], None]],
    on_bug: Callable[[Turn, Exception], None],
) -> None:
    """All take a step before any takes the next, which keeps its code in the processor's cache."""
    for step in steps:
        unharmed = []
        for turn in turns:
            try:
                step(turn)
            except Exception as error:
                on_bug(turn, error)
            else:
                unharmed.append(turn)
        turns = unharmed
