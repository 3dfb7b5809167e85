"""Tells the new events from the repeats, where those that waited together may be some of each."""

from collections import ChainMap
from itertools import chain, groupby, pairwise

from pipeline.ingest.clocks import NO_STAMP, EndTime
from pipeline.ingest.counted import event_hash
from pipeline.ingest.run import Run
from pipeline.model.event import Event


def missing_pauses(copy: list[Event], run: Run, position: float | None) -> set[int]:
    """The indexes of the pauses that the run lacks, in a copy that goes on from `position`.

    A damaged record differs from the whole one, so it looks missing too. It may stand at an end of
    the copy, or anywhere if pauses span lines. There it takes two in a row to be sure.
    """
    is_lacking: dict[int, bool] = {}
    for n, event in enumerate(copy):
        digest = event_hash(event, ended := EndTime.of(event))
        position = run.locate(digest, ended, position)
        if event.kind == "pause" and position is not None:
            is_lacking[n] = run.has_counted(event, digest, position) is False
    pairs = [pair for pair in pairwise(is_lacking) if all(map(is_lacking.get, pair))]
    undamaged = () if run.setup.splits_pauses else range(1, len(copy) - 1)
    singles = [n for n in undamaged if is_lacking.get(n)]
    return set(chain(singles, *pairs))


def retried_events(events: list[Event], run: Run, least: int) -> set[int]:
    """With no clock, the indexes of `least` or more in a row that came in that order before."""
    positions = ChainMap({}, run.counted.hashes)
    last = run.counted.ranges[-1].last if run.counted.ranges else 0
    shifts: list[float | None] = []  # from index to position, which is the same all along a retry
    for n, event in enumerate(events):
        digest, shift = event_hash(event, NO_STAMP), shifts[-1] if shifts else None
        if shift is not None and run.counted.has_at(digest, n + shift):
            shifts.append(shift)
        elif digest in positions:
            shifts.append(positions[digest] - n)
        else:
            shifts.append(None)
            last += 1
            positions[digest] = last  # as it will be counted
    stretches = groupby(range(len(events)), key=lambda n: shifts[n])
    known = (list(stretch) for shift, stretch in stretches if shift is not None)
    return {n for stretch in known if len(stretch) >= least for n in stretch}
