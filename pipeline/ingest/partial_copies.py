"""Finds the pauses that a copy has, and that the run lacked when it was first read."""

from itertools import chain, pairwise

from pipeline.ingest.clocks import EndTime
from pipeline.ingest.counted import event_hash
from pipeline.ingest.run import Run
from pipeline.model.event import Event


def missing_pauses(copy: list[Event], run: Run) -> set[int]:
    """The indexes of the pauses that the run lacks.

    A damaged record differs from the whole one, so it looks missing too. It may stand at an end of
    the copy, or anywhere if pauses span lines. There it takes two in a row to be sure.
    """
    is_lacking: dict[int, bool] = {}
    for n, event in enumerate(copy):
        digest = event_hash(event, ended := EndTime.of(event))
        position = run.position(ended)
        if event.kind == "pause" and position is not None:
            is_lacking[n] = run.has_counted(event, digest, position) is False
    pairs = [pair for pair in pairwise(is_lacking) if all(map(is_lacking.get, pair))]
    undamaged = () if run.setup.splits_pauses else range(1, len(copy) - 1)
    singles = [n for n in undamaged if is_lacking.get(n)]
    return set(chain(singles, *pairs))
