"""Gathers each run's events and samples for the experiments."""

from pipeline.analysis.experiments.trial import Trial
from pipeline.analysis.statistics.windows import window_of
from pipeline.ingest.result import ParseResult
from pipeline.ingest.run import Run
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels


def gather(result: ParseResult, labels: Labels, period_seconds: int | None) -> list[Trial]:
    """Add to each run's `trial`. Returns those whose period has ended; files have no periods."""
    ended: list[Trial] = []

    def trial_of(run: Run, wall: float | None) -> Trial:
        period = window_of(wall, period_seconds) if wall and period_seconds else 0
        if run.trial and run.trial.period != period:
            ended.extend(take_trial(run, labels))
        trial = run.trial = run.trial or Trial(run.id, run.source, period)
        trial.reach(wall)
        return trial

    for timed in result.events:
        # With no clock, blocks go by the number of events.
        position = (timed.event.sequence or 0) if timed.position is None else timed.position
        age = position - _began(timed.run, position)
        totals = trial_of(timed.run, timed.wall).totals_at(position, age)
        totals.cover(timed.coverage)
        timed.add_to(totals)
    for sample in result.samples:
        if sample.growth and sample.growth.interval:
            _, sums, load = sample.totals
            end = sample.growth.end
            totals = trial_of(sample.run, sample.wall).totals_at(end, end - _began(sample.run, end))
            totals.merge(sums)
            totals.load.merge(load)
    return ended


def note_failure(run: Run, finding: Finding, now: float, period_seconds: int) -> None:
    """That it ran out of memory may show only after its last events have gone to the experiment."""
    wall = finding.last_seen.timestamp() if finding.last_seen else now
    run.trial = run.trial or Trial(run.id, run.source, window_of(wall, period_seconds))
    run.trial.note_out_of_memory(finding)


def _began(run: Run, position: float) -> float:
    """Where the JVM began on the run's clock. With no uptimes, its first record stands in."""
    if run.by_uptime or (run.source == "log" and not run.has_clock):
        return 0.0
    firsts = (series.points[0][0] for series in run.counter_series.values() if series.points)
    return min((t for t in (run.observed.first, *firsts) if t is not None), default=position)


def take_trial(run: Run, labels: Labels) -> list[Trial]:
    """What has been gathered, if anything, with all that is known of the run by now."""
    trial, run.trial = run.trial, None
    if trial is None:
        return []
    trial.labels, trial.setup, trial.cpus = labels, run.known_setup(), run.coverage().cpus
    trial.stream, trial.has_shipper_flags = run.stream, trial.setup.flags != run.setup.flags
    trial.variant, trial.is_default = run.tags.variant, run.tags.is_default
    if rules := run.rules:
        trial.age_seconds = rules.age_seconds(bool(run.by_uptime))
    return [trial]
