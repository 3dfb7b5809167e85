"""A run, as the rules that look at the whole fleet see it."""

from msgspec import Struct

from pipeline.analysis.diagnosis.rule import Evidence, Verdict
from pipeline.analysis.statistics.load import Load
from pipeline.model.finding import Severity
from pipeline.model.labels import UNKNOWN, Labels, Source


class RunSummary(Struct, array_like=True, tag="v"):
    run: str  # its id in the fleet
    labels: Labels
    source: Source
    start: float | None  # these two by the wall clock
    last: float
    ended: bool  # it exited, or another run writes its log
    exited: bool
    alive: bool  # as far as its usual gap between collections tells
    load_percent: float | None
    findings: dict[str, Severity]  # those that are more than `info`, each with its own severity
    causes: dict[str, str] = {}  # the root cause of those that have one
    evidence: dict[str, Evidence] = {}  # of the findings and their causes
    load: Load | None = None  # of its last few minutes
    knows_cpus: bool = True
    is_logging: bool = True  # so its load is current
    trouble: str | None = None  # the root cause of what was critical when it last logged
    silence: Verdict | None = None
    namespace: str | None = None  # of its pod
    method: str | None = None  # that retains most, if the run has been recorded

    @property
    def has_app(self) -> bool:
        return self.labels.app not in (None, UNKNOWN)

    @property
    def has_critical_silence(self) -> bool:
        return self.silence is not None and self.silence.severity == "critical"

    @property
    def peer_labels(self) -> Labels:
        """Those that it shares with every run that could replace it, or be compared with it."""
        return self.labels.within("app_role") if self.has_app else self.labels
