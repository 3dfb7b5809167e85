"""All the rules on one run, and their state. It is of bounded size however long the run lasts."""

from collections.abc import Iterable

from msgspec import Struct, field

from pipeline.analysis.diagnosis import death
from pipeline.analysis.diagnosis.episodes import Changes, Episodes
from pipeline.analysis.diagnosis.heap import HeapRules
from pipeline.analysis.diagnosis.humongous import HumongousRule
from pipeline.analysis.diagnosis.live_set import LiveSetEstimator
from pipeline.analysis.diagnosis.load import HALF_SECONDS, LoadRules
from pipeline.analysis.diagnosis.log_rules import GcIdGaps
from pipeline.analysis.diagnosis.objective_rule import ObjectiveRule
from pipeline.analysis.diagnosis.occupancy import ROOMY_PERCENT
from pipeline.analysis.diagnosis.pauses import is_forced, trigger_code
from pipeline.analysis.diagnosis.pools import PoolRules, old_percent, sizeless_fullness
from pipeline.analysis.diagnosis.rule import RuleContext, Verdict
from pipeline.analysis.diagnosis.symptoms import Symptom, SymptomRules
from pipeline.analysis.sizing.usage import TROUBLES
from pipeline.analysis.statistics.load import Load, LogCoverage
from pipeline.analysis.statistics.totals import Totals, heap_after
from pipeline.model.event import COLLECTING_KINDS, Event
from pipeline.model.labels import Source
from pipeline.model.sample import Sample

SIZING_SECONDS = 60
GAP_FADING = 0.9  # with each pause
SAMPLED_EXTRA_REPEATS = 2  # a sample may come late after its collection, when the heap has refilled
MOST_FULLS_NOTED = 10  # for one sample


class RuleState(Struct, omit_defaults=True):
    episodes: Episodes = field(default_factory=Episodes)
    symptoms: SymptomRules = field(default_factory=SymptomRules)
    load_rules: LoadRules = field(default_factory=LoadRules)
    live_set: LiveSetEstimator = field(default_factory=LiveSetEstimator)
    heap: HeapRules = field(default_factory=HeapRules)
    gc_ids: GcIdGaps = field(default_factory=GcIdGaps)
    humongous: HumongousRule = field(default_factory=HumongousRule)
    pools: PoolRules | None = None
    objectives: ObjectiveRule | None = None

    began: float | None = None  # these three on the run's clock
    clock: float = 0.0
    sized_at: float = 0.0
    wall: float | None = None  # of its latest event or sample
    capacity_bytes: int = 0
    live_since: float | None = None  # while its events come soon after they happen
    paused_at: float | None = None  # the end of its latest pause, on the run's clock
    usual_gap: float = 0.0  # the longest of its last few between two pauses
    trouble: str | None = None  # the root cause of what was critical when it last logged

    def age_seconds(self, by_uptime: bool) -> float:
        return self.clock if by_uptime else self.clock - (self.began or 0.0)

    def retire(self, changes: Changes) -> None:
        """The run is over, so only what tells of its end is kept."""
        self.episodes.clear_all(changes)
        self.symptoms, self.heap = SymptomRules(), HeapRules()
        self.pools = self.objectives = None

    def set_back(self, position: float, changes: Changes) -> None:
        """The run's only clock was set back. No rule can span that, so all begin again."""
        self.episodes.clear_all(changes, log_ended=False)
        self.retire(changes)
        self.load_rules, self.live_set = LoadRules(), LiveSetEstimator()
        self.began = position - self.age_seconds(by_uptime=False)
        self.clock = self.sized_at = position

    def skip_to(self, read_at: float) -> None:
        """With no clock, pauses count as a second apart, unless their lines came further apart."""
        if self.wall is not None and read_at > self.wall + 1:
            self.clock += read_at - self.wall - 1

    def move_to(
        self, position: float | None, by_uptime: bool, context: RuleContext, changes: Changes
    ) -> None:
        """Bring the context to the moment of the next event."""
        context.timed = position is not None
        if self.began is None:
            self.began = self.clock = self.clock if position is None else position
        elif position is not None and position > self.clock:
            self.clock = position
        context.clock = clock = self.clock
        since = 0.0 if by_uptime else self.began
        context.age_seconds = clock - since if context.timed else 0.0
        load_rules = self.load_rules
        if load_rules.since is None or clock - load_rules.judged_at >= 1:
            load_rules.move_to(clock)
            self.episodes.expire(clock - context.thresholds.episode_seconds, changes)

    def learn_capacity(self, capacity_bytes: int | None, context: RuleContext) -> None:
        context.capacity_bytes = self.capacity_bytes = max(self.capacity_bytes, capacity_bytes or 0)
        most = context.setup.heap_max_bytes or context.setup.heap_max_estimate_bytes
        context.heap_limit_bytes = most or self.capacity_bytes

    def see(
        self,
        event: Event,
        observed_seconds: float,
        coverage: LogCoverage,
        context: RuleContext,
        changes: Changes,
    ) -> None:
        kind = event.kind
        if context.timed:
            load, longest = self.load_rules.load, 2 * HALF_SECONDS
            load.observe(observed_seconds if observed_seconds < longest else longest, coverage)
            load.add_loss(event, 1.0, coverage)
            if kind == "pause":
                self._note_gap(event.duration_seconds)
        elif kind == "pause":
            self.clock += 1
        verdicts: list[Verdict] = []
        for symptom in self.symptoms.of(event, context):
            self.take(self.symptoms.note(symptom, context), context, changes)
            if kind == "pause" and (
                symptom.full or symptom.is_long or symptom.code == "long-pause"
            ):
                self.load_rules.blame(symptom.code, symptom.seconds)
        if kind in COLLECTING_KINDS:
            self._see_collection(event, context, verdicts)
        if kind != "safepoint" and not context.has_small_heap:
            self.heap.totals.add(event, self.wall or self.clock, observed_seconds, coverage)
        if event.failures or event.cause == death.LAST_DITCH:
            verdicts += death.shown_by(event, self.heap, context)
        if verdicts or context.clock - self.load_rules.judged_at >= 1:
            self._conclude(verdicts, "log", context, changes)

    def see_sample(
        self, sample: Sample, grown: Totals, load: Load, context: RuleContext, changes: Changes
    ) -> None:
        self._note_gap(0.0)
        self.load_rules.load.merge(load)
        self.load_rules.sums.collections += (grown.pause_count or 0) + bool(load.conc_lost_seconds)
        self.learn_capacity(sample.heap_max_bytes or sample.heap_committed_bytes, context)
        pools = self.pools = self.pools or PoolRules()
        fulls, cause = grown.full_count or 0, sample.last_cause
        is_collected = pools.has_collected_old(sample) or fulls > 0
        verdicts = list(pools.judge(sample, context))
        repeats = context.thresholds.repeats_for(SAMPLED_EXTRA_REPEATS)
        point = pools.live_set(sample, is_collected, context.clock)
        if context.heap_limit_bytes and pools.old_bytes is not None:
            self.heap.marks.add(context.clock, pools.old_bytes, context.heap_limit_bytes)
        if point:
            verdicts += self.heap.see(point, repeats, context)
        elif is_collected and (fullness := sizeless_fullness(sample, context.clock)):
            verdicts += filter(None, [self.heap.occupancy.see(fullness, repeats, context)])
        self.heap.peak_after_bytes = max(self.heap.peak_after_bytes, pools.old_bytes or 0)
        if cause and grown.pause_count:
            self.take(self.symptoms.see_cause(cause, fulls > 0, context), context, changes)
            if fulls and (code := trigger_code(cause)):
                self.load_rules.blame(code, grown.pause_total_seconds or 0.0)
        # CMS counts its concurrent cycles as full collections.
        if fulls and is_forced(cause) and context.setup.collector != "CMS":
            each = (grown.pause_total_seconds or 0.0) / (grown.pause_count or fulls)
            fact = "ran_out" if (old_percent(sample) or 0) >= ROOMY_PERCENT else None
            self.load_rules.blame("frequent-full-gc", grown.pause_total_seconds or 0.0)
            for _ in range(min(fulls, MOST_FULLS_NOTED)):
                symptom = Symptom("frequent-full-gc", each, full=True, fact=fact)
                self.take(self.symptoms.note(symptom, context), context, changes)
        self._conclude(verdicts, sample.source, context, changes)

    def take(self, verdicts: Iterable[Verdict], context: RuleContext, changes: Changes) -> None:
        for verdict in verdicts:
            if context.heap_can_grow:
                verdict = verdict._replace(facts=(*verdict.facts, "can_grow"))
            self.episodes.take(verdict, context.clock, self.wall, changes)
            episode = self.episodes.open.get(verdict.code) if verdict.code in TROUBLES else None
            if episode and context.clock - episode.began >= TROUBLES[episode.code]:
                self.take(self.heap.note_trouble(verdict.code), context, changes)

    def _note_gap(self, paused_seconds: float) -> None:
        gap = 0.0 if self.paused_at is None else self.clock - paused_seconds - self.paused_at
        faded = GAP_FADING * self.usual_gap
        self.paused_at, self.usual_gap = self.clock, gap if gap > faded else faded

    def _see_collection(self, event: Event, context: RuleContext, verdicts: list[Verdict]) -> None:
        self.load_rules.see(event)
        has_humongous = event.regions or event.humongous_waste_bytes is not None
        if has_humongous and (verdict := self.humongous.see(event, context)):
            verdicts.append(verdict)
        if heap := event.heap:
            if (heap.capacity_bytes or 0) > self.capacity_bytes:
                self.learn_capacity(heap.capacity_bytes, context)
            if (after := heap_after(event)) and (room := self.heap.see_collection(after, context)):
                verdicts.append(room)
        if point := self.live_set.see(event, context.setup.collector, context.clock):
            if point.whole:
                event.live_bytes = point.used_bytes
            verdicts += self.heap.see(point, context.thresholds.repeats, context)
        # J9 numbers all its records, and JRockit's young and old collections share no series.
        if event.gc_id is None or (event.collector or "").startswith("J"):
            return
        if verdict := self.gc_ids.see(event.gc_id, context):
            verdicts.append(verdict)

    def _conclude(
        self, verdicts: list[Verdict], source: Source, context: RuleContext, changes: Changes
    ) -> None:
        if context.clock - self.load_rules.judged_at >= 1:
            verdicts += self.load_rules.judge(source, context)
        if (
            context.clock > (self.heap.growth.stale_at or context.clock)
            and not self.heap.occupancy.crowded
        ):
            verdicts += self.heap.growth.take_back("memory-leak")
        self.take(verdicts, context, changes)  # first, as they may forbid a smaller heap
        if context.clock - self.sized_at >= SIZING_SECONDS:
            self.sized_at = context.clock
            if source == "log":
                self.take(self.heap.judge_logged_size(context), context, changes)
            else:
                load_percent = self.load_rules.total_load().known_percent(source)
                self.take(self.heap.judge_sampled_size(load_percent, context), context, changes)
