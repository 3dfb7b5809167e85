"""Which finding explains which. The user gets the root cause, with the others as its effects."""

import math
from collections.abc import Collection, Container, Iterable, Iterator

from msgspec.structs import replace

from pipeline.analysis.diagnosis.episodes import LASTING, Episode
from pipeline.model.finding import RANK, Severity

_OF_A_FULL_HEAP = (
    *("frequent-full-gc", "evacuation-failure", "promotion-failure", "concurrent-mode-failure"),
    *("degenerated-gc", "allocation-stall", "premature-promotion", "humongous-allocation"),
    *("gclocker-starvation", "reference-processing", "objective-missed", "hung-in-gc"),
    *("high-gc-load", "long-pause", "long-stop", "slow-safepoint"),
)
_OF_A_FAILURE = ("frequent-full-gc", "high-gc-load")

# Each cause, and what it explains in the same run and period. The first that fits wins, and it must
# be more than `info`. Before this table comes the cause that an episode's own log lines show.
EFFECTS: dict[str, tuple[str, ...]] = {
    # A JVM that thrashes uses up its CPU quota, and touches every page of its heap.
    "heap-exhausted": (*_OF_A_FULL_HEAP, "cpu-starvation", "swapping"),
    "memory-leak": ("heap-exhausted", *_OF_A_FULL_HEAP),
    "humongous-allocation": ("evacuation-failure", "degenerated-gc", *_OF_A_FAILURE),
    "premature-promotion": (
        *("evacuation-failure", "promotion-failure", "concurrent-mode-failure"),
        *_OF_A_FAILURE,
    ),
    "concurrent-mode-failure": ("promotion-failure", *_OF_A_FAILURE),
    "promotion-failure": _OF_A_FAILURE,
    "evacuation-failure": _OF_A_FAILURE,
    "degenerated-gc": _OF_A_FAILURE,
    "allocation-stall": ("high-gc-load",),
    "high-gc-load": ("objective-missed",),
    "long-pause": ("objective-missed",),
}
_ORDER = {code: rank for rank, code in enumerate(EFFECTS)}
# Beside one of these, no advice may say to raise -Xmx.
AGAINST_MORE_HEAP = ("memory-leak", "oversized-heap")


def link(episodes: Collection[Episode], muted: Container[str], slack: float) -> Iterator[Episode]:
    """Give each of one run's episodes its root cause. Yields those that this changed."""
    valid = [episode for episode in episodes if not episode.is_refuted]
    near = {e.number: [o for o in valid if o is not e and _overlap(e, o, slack)] for e in episodes}
    causes = {episode.number: _cause(episode, near[episode.number]) for episode in episodes}
    roots = {episode.number: _root(episode, causes) for episode in episodes}
    for episode in episodes:
        root = roots[episode.number]
        cause = root.code if root else None
        effects = (e for e in valid if roots[e.number] is episode and e.code not in muted)
        beside = {other.code for other in near[episode.number] if other.code in AGAINST_MORE_HEAP}
        place = (
            cause,
            worst(effect.severity for effect in effects),
            tuple(sorted(beside)),
            muting(episode.code, cause, episode.severity, muted) is not None,
        )
        if place != (episode.caused_by, episode.effects_severity, episode.beside, episode.muted):
            episode.caused_by, episode.effects_severity, episode.beside, episode.muted = place
            yield episode


def link_cleared(
    cleared: Iterable[Episode], changed: Collection[Episode], muted: Container[str], slack: float
) -> Iterator[Episode]:
    """A leak may be proven, or refuted, long after its first effects have cleared.

    Yields the cleared episodes whose root cause is another by that.
    """
    for episode in cleared:
        near = [other for other in changed if _overlap(episode, other, slack)]
        cause = episode.caused_by
        if any(other.code == cause and other.is_refuted for other in near):
            cause = None
        if deeper := _explaining(cause or episode.code, (o for o in near if not o.is_refuted)):
            cause = deeper.caused_by or deeper.code
        if cause != episode.caused_by:
            is_muted = muting(episode.code, cause, episode.severity, muted) is not None
            yield replace(episode, caused_by=cause, muted=is_muted)


def muting(code: str, cause: str | None, severity: Severity, muted: Container[str]) -> str | None:
    """The code whose mute covers a finding: its own, or its cause's unless it is critical."""
    if code in muted:
        return code
    return cause if cause in muted and severity != "critical" else None


def worst(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=RANK.__getitem__, default="info")


def _overlap(one: Episode, other: Episode, slack: float) -> bool:
    """A cause is often proven only some time after its first effects."""
    return one.began <= _end(other) + slack and other.began <= _end(one) + slack


def _end(episode: Episode) -> float:
    return math.inf if episode.code in LASTING and not episode.cleared else episode.clock


def _cause(effect: Episode, others: list[Episode]) -> Episode | None:
    shown = next((other for other in others if other.code == effect.suspect), None)
    return shown or _explaining(effect.code, others)


def _explaining(code: str, others: Iterable[Episode]) -> Episode | None:
    causes = (o for o in others if o.severity != "info" and code in EFFECTS.get(o.code, ()))
    return min(causes, key=lambda cause: _ORDER[cause.code], default=None)


def _root(episode: Episode, causes: dict[int, Episode | None]) -> Episode | None:
    root, cause = None, causes[episode.number]
    while cause:
        root, cause = cause, causes[cause.number]
    return root
