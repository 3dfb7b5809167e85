"""Findings on a log itself: events that it lacks, unreadable lines, and another JVM's lines."""

from msgspec import Struct, field

from pipeline.analysis.diagnosis.episodes import Changes, Episodes
from pipeline.analysis.diagnosis.rule import RuleContext, Verdict
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.wording import finding_of
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels
from pipeline.parsers.items import JvmSetup

# A concurrent cycle or a nested pause takes an id that shows late or never.
LEAST_GAP = 3
WARNING_PERCENT = 10
REMEMBERED = 1000  # ids or lines; older ones fade by halves
LEAST_UNPARSED = 5
MIXED_SECONDS = 300  # for which a log counts as mixed, after it last looked so
MAX_GAPS = 16  # that late events can still fill


class GcIdGaps(Struct, array_like=True):
    highest: int | None = None
    seen: float = 0.0
    missing: float = 0.0
    in_episode: int = 0
    after_id: int = 0  # of the episode's first gap
    gaps: list[tuple[int, int]] = []  # its latest: the first missing id, and the one after the last

    def see(self, gc_id: int, context: RuleContext) -> Verdict | None:
        highest = self.highest
        if highest is not None and gc_id <= highest:
            return self.see_late(gc_id, context)
        self.highest = gc_id
        if highest is None:
            return None
        if self.seen > REMEMBERED:
            self.seen, self.missing = self.seen / 2, self.missing / 2
        self.seen += 1
        if (gap := gc_id - highest - 1) < LEAST_GAP:
            return None
        self.missing += gap
        if "missing-events" not in context.open_codes:
            self.in_episode, self.after_id, self.gaps = 0, highest, []
        self.in_episode += gap
        self.gaps = [*self.gaps, (highest + 1, gc_id)][-MAX_GAPS:]
        return self._verdict()

    def see_late(self, gc_id: int, context: RuleContext) -> Verdict | None:
        """A shipper reads rotated files side by side, so one may come after the next."""
        for first, end in self.gaps:
            if first <= gc_id < end and "missing-events" in context.open_codes:
                rest = [(a, b) for a, b in ((first, gc_id), (gc_id + 1, end)) if b - a >= LEAST_GAP]
                found = end - first - sum(b - a for a, b in rest)
                self.gaps = sorted({*self.gaps, *rest} - {(first, end)})[-MAX_GAPS:]
                self.in_episode -= found
                self.seen, self.missing = self.seen + found, max(self.missing - found, 0)
                return self._verdict() if self.in_episode else Verdict("missing-events")
        return None

    def _verdict(self) -> Verdict:
        share = 100 * self.missing / (self.missing + self.seen)
        evidence = {"count": self.in_episode, "after_gc_id": self.after_id}
        return Verdict(
            "missing-events",
            "warning" if share >= WARNING_PERCENT else "info",
            {**evidence, "missing_percent": share},
        )


class UnparsedShare(Struct, array_like=True):
    understood: float = 0.0
    unparsed: float = 0.0

    def see(self, understood: int, unparsed: int) -> Verdict | None:
        total = self.understood + self.unparsed
        kept = min(REMEMBERED / total, 1) if total else 1
        self.understood = self.understood * kept + understood
        self.unparsed = self.unparsed * kept + unparsed
        if not self.unparsed:
            return None
        share = 100 * self.unparsed / (self.understood + self.unparsed)
        if self.unparsed >= LEAST_UNPARSED and share >= WARNING_PERCENT:
            evidence = {"count": round(self.unparsed), "unparsed_percent": share}
            return Verdict("unreadable-log", "warning", {**evidence})
        return Verdict("unreadable-log") if share < WARNING_PERCENT / 2 else None


class LogRuleState(Struct, array_like=True):
    """Kept for a log rather than for a run, as an unreadable log may show no run."""

    id: str
    unparsed: UnparsedShare = field(default_factory=UnparsedShare)
    episodes: Episodes = field(default_factory=Episodes)

    def see(
        self, understood: int, unparsed: int, now: float | None, is_mixed: bool = False
    ) -> list[Finding]:
        changes: Changes = {}
        if is_mixed:
            is_news = "mixed-log" not in self.episodes.open  # else each batch would send it again
            verdict = Verdict("mixed-log", "warning")
            self.episodes.take(verdict, now or 0.0, now, changes if is_news else {})
        elif understood:  # a silence shows nothing
            self.episodes.expire((now or 0.0) - MIXED_SECONDS, changes)
        if (understood or unparsed) and (unreadable := self.unparsed.see(understood, unparsed)):
            self.episodes.take(unreadable, 0.0, now, changes)
        return self._findings(changes)

    def add_to(self, run: RunSummary) -> None:
        for code, episode in self.episodes.open.items():
            run.findings[code], run.evidence[code] = "warning", episode.evidence
        if "mixed-log" in self.episodes.open and "high-gc-load" in run.findings:
            run.causes.setdefault("high-gc-load", "mixed-log")

    def summary(self, labels: Labels, namespace: str | None, heard_at: float) -> RunSummary:
        """For a log of which not one event was understood."""
        episodes = self.episodes.open.items()
        found = RunSummary(self.id, labels, "log", None, heard_at, False, False, False, None, {})
        found.findings = {code: episode.severity for code, episode in episodes}
        found.namespace = namespace
        return found

    def close(self) -> list[Finding]:
        changes: Changes = {}
        self.episodes.clear_all(changes)
        return self._findings(changes)

    def _findings(self, changes: Changes) -> list[Finding]:
        return [finding_of(episode, self.id, "log", JvmSetup()) for episode in changes.values()]
