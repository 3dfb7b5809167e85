"""The next flags for a role's canaries, from its findings and from what it has tried before."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, get_args

from pipeline.analysis.experiments.changes import setup_of
from pipeline.analysis.experiments.trial import Configuration, configuration_of, differences, id_of
from pipeline.analysis.tuning.flags import COLLECTOR, SWITCHES, Flags, flags_in, mebibytes, words_of
from pipeline.analysis.tuning.hypotheses import cures
from pipeline.analysis.tuning.space import TUNABLES, SearchSpace
from pipeline.model.answers import RunRow
from pipeline.model.experiment import Outcome
from pipeline.model.finding import Finding, by_cause
from pipeline.model.labels import run_key
from pipeline.model.tuning import Action, EarlierExperiment, Proposal
from pipeline.model.units import percent

JUDGED_GROUPS = 5  # the latest. Older ones still count as tried
STILL_RUNNING = timedelta(minutes=10)  # before the role's latest window
CANARY_TIME = timedelta(days=1)  # a whole rhythm of traffic
LEAST_TRIAL = timedelta(hours=1)  # a shorter one that showed nothing is proposed again
STILL_TELLING = timedelta(days=7)  # after it ended, a better setup is still proposed
LEAST_LOAD_PERCENT = 2.0

_NOT_OF_FLAGS = "memory-leak", "bad-host"

Runs = Sequence[RunRow]


class RoleHistory(NamedTuple):
    runs: Runs  # oldest first
    findings: Sequence[Finding]
    statistics_of: Callable[[Runs], Mapping[str, Any]]
    judge: Callable[[Runs, Runs], Outcome]  # of the control's runs, and a candidate's


def propose(role: RoleHistory) -> Proposal:
    control, others = _groups(role.runs)
    usual = control[-1]
    proposal = Proposal(env=usual.env, app=usual.app, role=usual.role, action="none", why="")
    proposal.experiments = [
        EarlierExperiment(
            differences(_configuration(usual), _configuration(runs[-1])),
            len({run.labels for run in runs}),
            _verdict(control, runs, role.judge),
        )
        for runs in others[:JUDGED_GROUPS]
    ]
    steps = map(partial(_step, role.runs), proposal.experiments, others)
    if step := min(filter(None, steps), key=lambda s: get_args(Action).index(s[0]), default=None):
        proposal.action, proposal.why = step
    else:
        _choose_flags(proposal, role, control, others)
    return proposal


def _step(of_role: Runs, experiment: EarlierExperiment, runs: Runs) -> tuple[Action, str] | None:
    """What an experiment calls for, before anything new is tried."""
    them, is_running = f"The JVMs with {experiment.setup}", bool(_running(runs, of_role))
    if experiment.verdict == "worse" and is_running:
        return "roll-back", f"{them} do worse. Give them the usual flags again."
    if experiment.verdict == "better" and _end(runs) > _end(of_role) - STILL_TELLING:
        return "roll-out", f"{them} did better. Give more JVMs their flags."
    if experiment.verdict == "inconclusive" and is_running and _span(runs) < CANARY_TIME:
        return "wait", f"{them} show no sure difference yet. Give them a day."
    return None


def _choose_flags(proposal: Proposal, role: RoleHistory, control: Runs, others: list[Runs]) -> None:
    runs = {run_key(run.run, run.source, run.labels) for run in control}
    own = (f for f in role.findings if not f.run or run_key(f.run, f.source, f.labels) in runs)
    causes = by_cause(f for f in own if not f.muted)
    codes = [
        f.code for c in causes if c.root.code not in _NOT_OF_FLAGS for f in (c.root, *c.effects)
    ]
    if any(root.code == "memory-leak" and root.severity != "info" for root, _ in causes):
        proposal.why = "It has a memory leak, which no flags cure. Mend that first."
        return
    if not (space := _space_of(control[-1])):
        proposal.why = "Flags are proposed only for HotSpot, and from a GC log with its header."
        return
    figures = role.statistics_of(_running(control, role.runs))
    is_loaded = (figures["gc_tot_load"] or 0) >= LEAST_LOAD_PERCENT
    found = cures(space, [*codes, *["high-gc-load"] * is_loaded], figures["live_max_bytes"])
    judged = zip(others, proposal.experiments, strict=False)
    brief = [r for r, each in judged if each.verdict == "inconclusive" and _span(r) < LEAST_TRIAL]
    tried = [_marks(runs[-1]) for runs in (control, *others) if runs not in brief]
    given = words_of(space.given)
    for changes, code in found:
        words = words_of(space.flags_of(changes))
        add, remove = [w for w in words if w not in given], [w for w in given if w not in words]
        variant = f"tune-{id_of({'add': ' '.join(add), 'remove': ' '.join(remove)})}"
        if not any(variant in marks or (add and marks.issuperset(add)) for marks in tried):
            load = f"GC takes {percent(figures['gc_tot_load'])} of its CPU"
            reason = f"It has had {code}" if code in codes else load
            proposal.why = f"{reason}. Try these flags on a few JVMs, and give them this variant."
            proposal.action, proposal.variant = "try", variant
            proposal.add, proposal.remove = add, remove
            return
    proposal.why = (
        "All that its findings suggest has been tried. Run gcstream tune on a load test of it."
        if found
        else "Nothing in this period suggests other flags."
    )


def _groups(runs: Runs) -> tuple[Runs, list[Runs]]:
    """The control is the group that most JVMs run now. The others come latest first."""
    by_id: dict[str, list[RunRow]] = defaultdict(list)
    for run in runs:
        by_id[id_of(_configuration(run))].append(run)

    def claim(own: Runs) -> tuple[bool, int]:
        running = _running(own, runs)
        return any(run.is_default for run in running), len(running)

    control = max(by_id.values(), key=claim)
    usual, others = _configuration(control[-1]), list[Runs]()
    for own in by_id.values():
        names = [each.name for each in differences(usual, _configuration(own[-1]))]
        if names and "version" not in names:  # another JDK is no trial of flags
            others.append(own)
    return control, sorted(others, key=_end, reverse=True)


def _verdict(control: Runs, candidate: Runs, judge: Callable[[Runs, Runs], Outcome]) -> Outcome:
    """Only within the app's versions that both ran, or new code would pass for better flags."""
    shared = {run.app_version for run in control} & {run.app_version for run in candidate}
    sides = ([run for run in side if run.app_version in shared] for side in (control, candidate))
    return judge(*sides) if shared else "inconclusive"


def _running(runs: Runs, of_role: Runs) -> Runs:
    since = _end(of_role) - STILL_RUNNING
    return [run for run in runs if run.until >= since]


def _end(runs: Runs) -> datetime:
    return max(run.until for run in runs)


def _span(runs: Runs) -> timedelta:
    return _end(runs) - runs[0].since


def _configuration(run: RunRow) -> Configuration:
    return configuration_of(setup_of(run), run.variant)


def _marks(run: RunRow) -> set[str]:
    """Its flags and its variant. From JDK 9 on, a log tells few of its flags."""
    return {*words_of(_flags(run)), run.variant or ""}


def _flags(run: RunRow) -> Flags:
    shown = {"Xmx": mebibytes(run.heap_max_bytes)} if run.heap_max_bytes else {}
    shown |= {COLLECTOR: run.collector} if run.collector and run.collector in SWITCHES else {}
    return shown | flags_in(run.flags or ())


def _space_of(run: RunRow) -> SearchSpace | None:
    """No JVM is at hand to ask what it accepts, so that goes by its version."""
    major, heap = setup_of(run).major_version, run.heap_max_bytes
    if major is None or not (heap and run.collector and run.collector in SWITCHES):
        return None
    collectors = {run.collector}
    if run.collector not in ("ZGC", "Shenandoah"):  # which were chosen for their short pauses
        collectors |= {"Parallel", "G1", *["ZGC"] * (major >= 15)}
    names = TUNABLES.keys() - (set() if major in (21, 22) else {"ZGenerational"})
    accepted = dict.fromkeys(collectors, dict.fromkeys(names, ""))
    cpus = max(round(run.cpus), 1)
    return SearchSpace(_flags(run), run.collector, heap, cpus, accepted, (), (heap, 2 * heap))
