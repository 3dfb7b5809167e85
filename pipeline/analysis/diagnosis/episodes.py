"""The episodes that verdicts become. An episode opens, gathers evidence and clears."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from pipeline.analysis.diagnosis.rule import Evidence, Verdict
from pipeline.model.finding import RANK, Severity

# These describe a state that is judged seldom, so they stand until their rule takes them back.
LASTING = frozenset(
    ("memory-leak", "direct-memory-growth", "heap-exhausted", "oversized-heap", "unreadable-log")
)
LOG_ENDED = "log_ended"  # a fact of an episode that cleared for no better reason
REFUTED = "refuted"  # and of one that was mistaken, as growth that levelled off was no leak
REOPENING_SECONDS = 5  # a finding that is back this soon goes on in the same episode
REMEMBERED_CLEARED = 16


class Episode(Struct, array_like=True):
    code: str
    number: int
    severity: Severity  # its own
    evidence: Evidence
    began: float  # these two on the run's clock
    clock: float  # of its latest symptom that was as severe as itself
    start: float | None  # these two by the wall clock
    last_seen: float | None
    cleared: bool = False
    suspect: str | None = None
    facts: tuple[str, ...] = ()
    events: tuple[int, ...] = ()

    # Its place among the run's other episodes, which `causes.link` works out.
    caused_by: str | None = None
    effects_severity: Severity = "info"
    beside: tuple[str, ...] = ()  # the codes that its advice must not contradict
    muted: bool = False

    @property
    def overall_severity(self) -> Severity:
        """A root cause is as severe as its worst effect."""
        return max(self.severity, self.effects_severity, key=RANK.__getitem__)

    @property
    def is_refuted(self) -> bool:
        return REFUTED in self.facts

    @classmethod
    def of(cls, verdict: Verdict, number: int, clock: float, wall: float | None) -> "Episode":
        began = clock if verdict.since is None else verdict.since
        start = wall and max(wall - (clock - began), 0.0)
        episode = cls(
            verdict.code, number, verdict.severity or "info", {}, began, clock, start, wall
        )
        episode.describe(verdict, wall)
        return episode

    def describe(self, verdict: Verdict, wall: float | None) -> None:
        self.evidence, self.suspect, self.facts = verdict.evidence, verdict.suspect, verdict.facts
        self.events, self.last_seen = verdict.events or self.events, wall


Changes = dict[int, Episode]  # by number


class Episodes(Struct, array_like=True):
    """An episode's severity only rises, unless it is a lasting one.

    Milder symptoms count in it but don't prolong it. So it clears, and they open a milder one.
    """

    open: dict[str, Episode] = {}
    opened: int = 0
    recent: dict[str, Episode] = {}  # cleared, but their effects may still be open
    cleared: Changes = {}  # the latest, as they were sent, since a cause may yet be proven

    def take(self, verdict: Verdict, clock: float, wall: float | None, changes: Changes) -> None:
        code, severity = verdict.code, verdict.severity
        episode = self.open.get(code)
        if severity is None:
            if episode and "ran_out" not in episode.facts:
                episode.facts += verdict.facts
            self.clear(code, changes, clock)
            return
        has_run_out = episode and code in LASTING and "ran_out" in episode.facts
        if has_run_out and "ran_out" not in verdict.facts:
            return  # the error has only freed the heap
        before = self.recent.get(code)
        if episode is None and before and clock - before.clock <= REOPENING_SECONDS:
            episode = self.open[code] = self.recent.pop(code)
            episode.cleared = False
        if episode is None:
            self.opened += 1
            episode = self.open[code] = Episode.of(verdict, self.opened, clock, wall)
        else:
            episode.describe(verdict, wall)
            if code in LASTING or RANK[severity] >= RANK[episode.severity]:
                episode.severity, episode.clock = severity, clock
        changes[episode.number] = episode

    def expire(self, before: float, changes: Changes, log_ended: bool = False) -> None:
        if self.recent:
            self.recent = {code: kept for code, kept in self.recent.items() if kept.clock >= before}
        for episode in list(self.open.values()):
            if episode.clock < before and episode.code not in LASTING:
                episode.facts += (LOG_ENDED,) * log_ended
                self.clear(episode.code, changes)

    def clear(self, code: str, changes: Changes, taken_back_at: float | None = None) -> None:
        if episode := self.open.pop(code, None):
            episode.cleared = True
            changes[episode.number] = episode
            if taken_back_at is not None:
                episode.clock, self.recent[code] = taken_back_at, episode

    def note_sent(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.cleared:
                self.cleared[episode.number] = replace(episode)
            else:
                self.cleared.pop(episode.number, None)
        while len(self.cleared) > REMEMBERED_CLEARED:
            del self.cleared[min(self.cleared)]

    def clear_all(self, changes: Changes, log_ended: bool = True) -> None:
        for episode in list(self.open.values()):
            episode.facts += (LOG_ENDED,) * log_ended
            self.clear(episode.code, changes)
        self.recent, self.cleared = {}, {}
