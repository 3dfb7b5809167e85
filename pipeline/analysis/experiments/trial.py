"""What one run, in one period, gives an experiment, and which runs form a group.

JVMs are one group if they share their version, collector, heap, GC flags and variant.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from msgspec import Struct, field

from pipeline.analysis.statistics.totals import Totals
from pipeline.model.experiment import Difference
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels, Source
from pipeline.parsers.flags import GC_FLAG_NAME, flag_values, size_of
from pipeline.parsers.items import JvmSetup

MAX_BLOCKS = 16
LONGEST_WARM_UP_SECONDS = 60
LAST_WINDOW_SECONDS = 65  # in the history, a run ends with the minute of its last event
OUT_OF_MEMORY = "out-of-memory"

_OF_GC = re.compile(GC_FLAG_NAME)
# They log or dump, or they say what the collector and the heap's size say already.
_OF_NO_EFFECT = re.compile(
    r"^Print|^Trace|Log|Dump|^MaxHeapSize$|^Use(?:Serial|Parallel|ConcMarkSweep|G1|Z|Shenandoah)GC$"
)
# -Xmns64m, -Xgcthreads4, -Xgc:concurrentScavenge. The policy is the collector's name already.
_OF_OPENJ9 = re.compile(
    r"(?P<name>-X(?:mn[sx]|mo[sx]?|softmx|gcthreads|concurrent[a-z]+)(?=\d)|-Xgc:\w+)=?(?P<value>.*)"
)
_DECIMAL = re.compile(r"\d+\.\d*")
_FLAGS_KNOWN = "flags"

# By name. A fact that is unknown is left out; a flag that is not set is too, beside `flags`.
Configuration = dict[str, str]


class TimeBlocks(Struct, array_like=True):
    """A run's totals in a few successive blocks, whose scatter says how sure its figures are.

    The width doubles as the run goes on, so the same events always give the same blocks.
    """

    width: float = 0.5
    totals: dict[int, Totals] = {}

    def at(self, position: float) -> Totals:
        if (totals := self.totals.get(slot := int(position // self.width))) is not None:
            return totals
        self.totals[slot] = Totals()
        while max(self.totals) - min(self.totals) >= MAX_BLOCKS:
            self._double()
        return self.totals[int(position // self.width)]

    def merge(self, other: "TimeBlocks") -> None:
        while self.width < other.width:
            self._double()
        for slot, totals in other.totals.items():
            self.at(slot * other.width).merge(totals)

    @property
    def span(self) -> float:
        return (max(self.totals) + 1 - min(self.totals)) * self.width if self.totals else 0.0

    def after(self, warm_up: float) -> "TimeBlocks":
        """Those that begin at least this long after the first."""
        first = min(self.totals, default=0)
        kept = {
            n: totals for n, totals in self.totals.items() if (n - first) * self.width >= warm_up
        }
        return TimeBlocks(self.width, kept)

    def _double(self) -> None:
        narrow, self.totals, self.width = self.totals, {}, 2 * self.width
        for slot, totals in narrow.items():
            if (wide := self.totals.setdefault(slot // 2, totals)) is not totals:
                wide.merge(totals)


class Trial(Struct, array_like=True, tag="t"):
    run: str
    source: Source
    period: int  # its start
    labels: Labels = Labels()
    setup: JvmSetup = JvmSetup()
    variant: str | None = None
    is_default: bool = False
    cpus: float = 1.0
    start: float | None = None  # these two by the wall clock
    end: float | None = None
    age_seconds: float = 0.0
    blocks: TimeBlocks = field(default_factory=TimeBlocks)
    stream: str = ""
    # Apart from the other blocks, which grow to hours, so that only warm-up is left out as such.
    first_minute: TimeBlocks = field(default_factory=TimeBlocks)
    has_memory_error: bool = False
    likely_died_at: float | None = None  # of a full heap, with no error in its log
    has_shipper_flags: bool = False

    @property
    def key(self) -> str:
        """JVMs on two hosts have one run id if their logs begin with the same event."""
        return self.run + self.stream

    @property
    def ran_out_of_memory(self) -> bool:
        """A JVM that went on logging has not died after all."""
        died_at = self.likely_died_at
        is_dead = died_at is not None and (self.end or 0.0) <= died_at + LAST_WINDOW_SECONDS
        return self.has_memory_error or is_dead

    def note_out_of_memory(self, finding: Finding) -> None:
        if finding.evidence.get("likely"):
            seen_at = finding.last_seen.timestamp() if finding.last_seen else self.end or 0.0
            self.likely_died_at = max(self.likely_died_at or 0.0, seen_at)
        else:
            self.has_memory_error = True

    def totals_at(self, position: float, age_seconds: float) -> Totals:
        is_early = age_seconds < LONGEST_WARM_UP_SECONDS
        return (self.first_minute if is_early else self.blocks).at(position)

    def after(self, warm_up: float) -> TimeBlocks:
        """A copy of all its blocks, less the warm-up, which ends with the JVM's first minute."""
        blocks = TimeBlocks()
        blocks.merge(self.first_minute.after(warm_up))
        blocks.merge(self.blocks)
        return blocks

    def parts(self) -> list[Totals]:
        return [*self.first_minute.totals.values(), *self.blocks.totals.values()]

    def reach(self, wall: float | None) -> None:
        if wall is not None:
            self.start, self.end = min(self.start or wall, wall), max(self.end or wall, wall)

    def go_on_from(self, earlier: "Trial") -> None:
        self.reach(earlier.start)
        self.reach(earlier.end)
        self.blocks.merge(earlier.blocks)
        self.first_minute.merge(earlier.first_minute)
        self.has_memory_error |= earlier.has_memory_error
        self.likely_died_at = self.likely_died_at or earlier.likely_died_at


def note_out_of_memory(trials: Iterable[Trial], findings: Iterable[Finding]) -> None:
    by_run = {trial.run: trial for trial in trials}
    for finding in findings:
        if finding.code == OUT_OF_MEMORY and (trial := by_run.get(finding.run or "")):
            trial.note_out_of_memory(finding)


def configuration_of(setup: JvmSetup, variant: str | None) -> Configuration:
    heap = setup.heap_max_bytes
    facts = {
        "version": setup.version,
        "collector": setup.collector,
        "heap": _rounded(heap) if heap else None,
        "variant": variant or "",
        _FLAGS_KNOWN: None if setup.flags is None else "",
    }
    for name, value in sorted(flag_values(setup.flags).items()):
        if _OF_GC.search(name) and not _OF_NO_EFFECT.search(name):
            facts[f"-XX:{name}"] = _spelled_alike(value, name.endswith(("Size", "RAM")))
    for found in filter(None, map(_OF_OPENJ9.fullmatch, setup.flags or ())):
        facts[found["name"]] = _spelled_alike(found["value"] or "true", is_size=True)
    return {name: fact for name, fact in facts.items() if fact is not None}


def id_of(configuration: Configuration) -> str:
    return blake2b(repr(sorted(configuration.items())).encode(), digest_size=4).hexdigest()


def grouped(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    """A log that lacks its header joins the one group that it fits. If several fit, it sits out."""
    alike: dict[str, list[Trial]] = {}
    known: dict[str, Configuration] = {}
    for trial in trials:
        configuration = configuration_of(trial.setup, trial.variant)
        known[name := id_of(configuration)] = configuration
        alike.setdefault(name, []).append(trial)

    def may_join(a: str, b: str) -> bool:
        is_alike = a != b and _is_part_of(known[a], known[b])
        return is_alike and not _is_set_apart(alike[a], alike[b])

    fits = {a: [b for b in known if may_join(a, b)] for a in known}
    groups = {name: alike[name] for name in known if not fits[name]}
    for name, fuller in fits.items():
        if len(homes := [other for other in fuller if other in groups]) == 1:
            groups[homes[0]] += alike[name]
    return groups


def differences(control: Configuration, candidate: Configuration) -> list[Difference]:
    """What one side does not tell is no difference. Flags need both command lines."""
    comparable = _FLAGS_KNOWN in control and _FLAGS_KNOWN in candidate
    return [
        Difference(name, control.get(name) or None, candidate.get(name) or None)
        for name in control | candidate
        if (control.get(name) or None) != (candidate.get(name) or None)
        and (comparable if name.startswith("-") else name in control and name in candidate)
    ]


def _is_part_of(part: Configuration, whole: Configuration) -> bool:
    same_flags = _FLAGS_KNOWN not in part or all(n in part for n in whole if n.startswith("-"))
    return same_flags and part.items() <= whole.items()


def _is_set_apart(part: Sequence[Trial], whole: Sequence[Trial]) -> bool:
    """By what the shipper tells, which no missing header explains."""
    is_control = any(t.is_default for t in part) and not any(t.is_default for t in whole)
    return is_control or (part[0].setup.flags is None and all(t.has_shipper_flags for t in whole))


def _spelled_alike(value: str, is_size: bool) -> str:
    if is_size and (size := size_of(value)) and size >= 2**20:
        return _rounded(size)
    return value.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(value) else value


def _rounded(size_bytes: int) -> str:
    """Sizes that the JVM takes from the host's memory differ a little between like hosts."""
    mebibytes = size_bytes / 2**20
    if mebibytes >= 1024:
        return f"{float(f'{mebibytes / 1024:.2g}'):g}g"
    return f"{mebibytes:.0f}m" if mebibytes < 512 else f"{16 * round(mebibytes / 16)}m"
