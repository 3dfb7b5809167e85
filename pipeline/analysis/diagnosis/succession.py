"""How runs follow one another: a new one that replaces a silent one, and restart loops."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from pipeline.analysis.diagnosis.fleet import OF_MEMORY, FleetFinding
from pipeline.analysis.diagnosis.rule import Verdict
from pipeline.analysis.diagnosis.run_summary import RunSummary
from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.policy import Policy
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.model.labels import Labels

SURGE_SECONDS = 120  # a rolling update starts the new pod before it stops the old one
SLACK_SECONDS = 15  # last words may be dated by their arrival
GONE_SECONDS = 60  # a run that said nothing of its end is taken to have ended after this silence
LONGEST_BACK_OFF_SECONDS = 300  # of Kubernetes
BACK_OFF_SECONDS = LONGEST_BACK_OFF_SECONDS + 60  # and then the JVM must start
START_SCRIPT_SECONDS = 10
CRON_SECONDS = 2  # by which the start of a scheduled job varies
SCHEDULED_SHARE = 0.75  # of its starts. The others may be late.
# gc-4711.log, by %p since JDK 9. If it is a port, its JVMs overlap, and so make no loop.
_PID = re.compile(r"(?<!\d)\d{3,7}(?=\D*\.(?:log|txt)$)")


def restarted_runs(fleet: Iterable[RunSummary]) -> Iterator[RunSummary]:
    """The runs that follow one with the same labels.

    If that one ended long before, and before any peer alerted, the app may have moved back there.
    """
    for peers in _grouped(fleet, attrgetter("peer_labels")):
        alerting = (run for run in peers if run.has_critical_silence)
        since = min(map(_replaceable_from, alerting), default=math.inf)
        for own in _grouped(peers, attrgetter("labels")):
            for earlier, later in pairwise(sorted(own, key=lambda run: run.start or 0)):
                if earlier.last > min(since, (later.start or 0) - BACK_OFF_SECONDS):
                    yield later


def replaced_runs(fleet: Sequence[RunSummary], restarts: Container[str]) -> Iterator[RunSummary]:
    """The silent runs for which another of their app and role has begun, one for each.

    The runs that are `restarts` replace only a run with their own labels, and no peer.
    """
    by_own = {
        run.run: run for own in _grouped(fleet, attrgetter("labels")) for run in _matched(own, own)
    }
    yield from by_own.values()
    for peers in _grouped(fleet, attrgetter("peer_labels")):
        waiting = [run for run in peers if run.run not in by_own]
        yield from _matched(waiting, [run for run in peers if run.run not in restarts])


def _grouped(
    fleet: Iterable[RunSummary], labels_of: Callable[[RunSummary], Labels]
) -> Iterable[list[RunSummary]]:
    groups: dict[tuple[str, Labels], list[RunSummary]] = defaultdict(list)
    for run in fleet:
        groups[run.source, labels_of(run)].append(run)
    return groups.values()


def _matched(runs: list[RunSummary], successors: list[RunSummary]) -> Iterator[RunSummary]:
    silent = sorted((run for run in runs if run.silence), key=_replaceable_from)
    starts = deque(sorted(run.start for run in successors if run.start) if silent else ())
    for run in silent:
        while starts and starts[0] <= _replaceable_from(run):
            starts.popleft()
        if starts:
            starts.popleft()
            yield run


def _replaceable_from(run: RunSummary) -> float:
    """A peer that began along with it is no replacement.

    Nor is one that began in its trouble, as an autoscaler's does, unless it then exited in order.
    """
    overlap = SLACK_SECONDS if run.trouble and not run.exited else SURGE_SECONDS
    return max(run.last - overlap, ((run.start or 0.0) + run.last) / 2)


def may_be_in_loop(seconds_since_last: float, limits: Thresholds) -> bool:
    """The first restart of a loop may come well after the end of the run before it."""
    return seconds_since_last <= limits.restart_seconds + BACK_OFF_SECONDS


def judge_restarts(
    fleet: Iterable[RunSummary], now: float, policy: Policy, looping: Mapping[SeriesKey, Verdict]
) -> Iterator[FleetFinding]:
    """Runs with names of their own are jobs or replicas, unless they die for want of memory.

    One restart keeps up a verdict of `looping`, since Kubernetes makes the restarts ever rarer,
    and at last five minutes apart, like those of a scheduled job.
    """
    series: dict[tuple[SeriesKey, str | None], list[RunSummary]] = defaultdict(list)
    for run in fleet:
        limits = policy.of(run.labels).thresholds
        if run.start is not None and may_be_in_loop(now - run.last, limits):
            labels = replace(run.labels, jvm=None) if run.has_app else run.labels
            row = SeriesKey("jvm", run.source, labels)
            series[row, _PID.sub("", run.labels.jvm or "")].append(run)
            if run.trouble in OF_MEMORY or not _is_over(run, now):
                series[row, None].append(run)
    loops: dict[SeriesKey, list[RunSummary]] = {}
    for (row, _), runs in series.items():
        limits = policy.of(runs[0].labels).thresholds
        least = 1 if row in looping else limits.repeats
        chain = _succession(runs, now) if len(runs) > least else []
        while len(chain) > 1 and (chain[1].start or 0) < now - limits.restart_seconds:
            del chain[0]
        if len(chain) > least:
            loops[row] = max(chain, loops.get(row, []), key=len)
    for row, chain in loops.items():
        span = (chain[-1].start or 0) - chain[0].last
        ((cause, _),) = Counter(run.trouble for run in chain[:-1]).most_common(1)
        evidence = {"restarts": len(chain) - 1, "span_seconds": span}
        is_job = _is_job(chain, now, row in looping)
        verdict = Verdict("restart-loop", "info" if is_job else "warning", {**evidence}, cause)
        is_slowed = len(chain) <= policy.of(chain[0].labels).thresholds.repeats
        yield FleetFinding(row, looping[row] if is_slowed else verdict, chain[-1])


def _is_job(chain: Sequence[RunSummary], now: float, was_loop: bool) -> bool:
    """A logged exit is not enough, as a run that ends in an exception has one too."""
    *earlier, latest = chain
    began = latest.start or 0.0
    is_backed_off = was_loop and began - earlier[-1].last >= LONGEST_BACK_OFF_SECONDS - CRON_SECONDS
    if is_backed_off or any(run.trouble for run in earlier):
        return False
    # A start script may run tools such as keytool before the app.
    span = began - earlier[0].last
    lives_on = not _is_over(latest, now) or latest.last - began > span
    return (span < START_SCRIPT_SECONDS and lives_on) or _is_scheduled(chain)


def _is_scheduled(chain: Sequence[RunSummary]) -> bool:
    """Most runs were not killed to make way for the next, and began at one second of the minute."""
    pairs = pairwise(chain)
    done = sum(run.exited or (later.start or 0) - run.last > SLACK_SECONDS for run, later in pairs)
    starts = [run.start or 0.0 for run in chain]
    alike = (sum(abs(math.remainder(a - b, 60)) <= CRON_SECONDS for a in starts) for b in starts)
    return 2 * done >= len(chain) and max(alike) >= SCHEDULED_SHARE * len(chain)


def _succession(runs: list[RunSummary], now: float) -> list[RunSummary]:
    """The most runs that each began after the one before was over. Neighbours overlap instead."""
    chain: list[RunSummary] = []
    over = sorted((run for run in runs if _is_over(run, now)), key=lambda run: run.last)
    for run in over + [run for run in runs if not _is_over(run, now)]:
        if not chain or (_is_over(chain[-1], now) and chain[-1].last <= (run.start or 0)):
            chain.append(run)
    return chain


def _is_over(run: RunSummary, now: float) -> bool:
    return run.ended or now - run.last >= GONE_SECONDS
