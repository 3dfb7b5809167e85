"""What each team wants for its JVMs: thresholds, an owner, objectives and mutes."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from pipeline.analysis.diagnosis.causes import muting
from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.objectives import Objective
from pipeline.model.finding import Finding
from pipeline.model.labels import MAX_LABEL_CHARS, Labels

CACHED_JVMS = 50_000

Text = Annotated[str, Meta(min_length=1, max_length=MAX_LABEL_CHARS)]
Patterns = Text | Annotated[list[Text], Meta(min_length=1)] | None


class Match(Struct, frozen=True, forbid_unknown_fields=True):
    env: Patterns = None
    app: Patterns = None
    role: Patterns = None
    host: Patterns = None
    jvm: Patterns = None

    def admits(self, labels: Labels) -> bool:
        for name in self.__struct_fields__:
            patterns = getattr(self, name) or "*"
            listed = [patterns] if isinstance(patterns, str) else patterns
            if not any(fnmatchcase(getattr(labels, name) or "", pattern) for pattern in listed):
                return False
        return True


class Mute(Struct, frozen=True, forbid_unknown_fields=True):
    code: str
    until: date
    reason: Text

    def holds(self, now: float) -> bool:
        return now < datetime.combine(self.until, time(), UTC).timestamp()


class PolicyRule(Struct, frozen=True, forbid_unknown_fields=True):
    match: Match = Match()
    owner: Text | None = None
    thresholds: dict[str, str] = {}
    require: list[str] = []
    mute: list[Mute] = []


class JvmPolicy(NamedTuple):
    """What all the rules that match one JVM come to."""

    thresholds: Thresholds = Thresholds()
    owner: str | None = None
    objectives: tuple[Objective, ...] = ()
    mutes: Mapping[str, Mute] = {}

    def muted_codes(self, now: float) -> set[str]:
        return {code for code, mute in self.mutes.items() if mute.holds(now)}

    def mark(self, finding: Finding, now: float) -> Finding:
        code = muting(finding.code, finding.caused_by, finding.severity, self.muted_codes(now))
        finding.owner, finding.muted = self.owner, code is not None
        finding.mute_reason = self.mutes[code].reason if code else None
        return finding


class Policy:
    """Every rule that matches applies, over the `defaults`, and a later one wins.

    The `overrides` are thresholds that were typed on a command line, and win over all.
    """

    def __init__(
        self,
        defaults: Thresholds | None = None,
        rules: Sequence[PolicyRule] = (),
        overrides: Mapping[str, float] | None = None,
    ) -> None:
        self.defaults = defaults or Thresholds()
        self._overrides = overrides or {}
        self._resolved = lru_cache(CACHED_JVMS)(self._resolve)
        self._combined = lru_cache(CACHED_JVMS)(self._combine)
        self.replace(rules)

    def replace(self, rules: Sequence[PolicyRule]) -> None:
        self.rules = rules
        self._resolved.cache_clear()
        self._combined.cache_clear()

    def of(self, labels: Labels) -> JvmPolicy:
        return self._resolved(labels) if self.rules else self._combined(())

    def _resolve(self, labels: Labels) -> JvmPolicy:
        matching = (n for n, rule in enumerate(self.rules) if rule.match.admits(labels))
        return self._combined(tuple(matching))

    def _combine(self, numbers: tuple[int, ...]) -> JvmPolicy:
        thresholds, owner, objectives = self.defaults, None, {}
        mutes: dict[str, Mute] = {}
        for rule in (self.rules[n] for n in numbers):
            thresholds, owner = thresholds.changed(rule.thresholds), rule.owner or owner
            for objective in map(Objective.parse, rule.require):
                objectives[objective.field, objective.operator[0]] = objective
            mutes |= {mute.code: mute for mute in rule.mute}
        thresholds = thresholds.changed(self._overrides)
        return JvmPolicy(thresholds, owner, tuple(objectives.values()), mutes)
