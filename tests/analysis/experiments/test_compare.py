"""`compare` on made-up logs, whose truth is known."""

import random
import re
from collections import Counter

import pytest
from msgspec.structs import replace

from pipeline.analysis.experiments.evaluation import evaluate
from pipeline.analysis.experiments.trial import Trial, configuration_of, differences, grouped
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.session import ParserSession
from pipeline.ingest.trials import gather, take_trial
from pipeline.model.experiment import Difference, Scoring
from pipeline.model.labels import Labels
from pipeline.parsers.items import JvmSetup
from pipeline.parsers.masking import masked_flag
from tests.support.logs import T0, collections, decorators, young

DEATH = "Terminating due to java.lang.OutOfMemoryError: Java heap space"


def log(seed, ms=20.0, every=1.0, n=200, young_mb=200, heap="1024M", drift=0.0):
    chance = random.Random(seed)
    ms *= chance.lognormvariate(0, drift)
    texts = [young(ms * chance.lognormvariate(0, 0.4), before=100 + young_mb) for _ in range(n)]
    return collections(texts, every, heap=heap)


def trials(*logs):
    found = []
    for n, lines in enumerate(logs):
        history = RunIndex(str(n))
        for reading in (
            (track := ParserSession()).read(lines, history, None),
            track.finish(history, None),
        ):
            gather(reading, Labels(), None)
        found += (trial for run in history.runs for trial in take_trial(run, Labels(jvm=str(n))))
    return found


def candidate(control, other):
    return evaluate("", {"a": control, "b": other}, "a", Scoring()).groups[1]


@pytest.mark.parametrize("jvms", [1, 4])
def test_the_same_flags_are_seldom_told_apart_whatever_their_length_and_traffic(jvms):
    chance = random.Random(jvms)

    def group():
        shape = {"every": chance.choice([0.5, 1, 3]), "n": chance.choice([30, 60, 150])}
        return trials(*(log(chance.random(), drift=0.12, **shape) for _ in range(jvms)))

    groups = [group() for _ in range(10)]
    verdicts = Counter(candidate(a, b).verdict for a in groups for b in groups if a is not b)
    assert verdicts["inconclusive"] >= 0.95 * verdicts.total()


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"ms": 5}, "better"),
        ({"ms": 80}, "worse"),
        ({"ms": 5, "heap": "4096M"}, "trade-off"),
        ({"ms": 100, "every": 15, "young_mb": 3000}, "trade-off"),  # cheaper, but longer pauses
        ({"ms": 6, "every": 0.02, "young_mb": 4, "n": 2000}, "worse"),  # a tiny young generation
        ({"every": 0.25}, "inconclusive"),  # four times the traffic
        ({"ms": 80, "n": 3}, "inconclusive"),
        ({"heap": "512M"}, "better"),
        ({"heap": "512M", "n": 3}, "inconclusive"),
    ],
)
def test_verdicts(change, verdict):
    assert candidate(trials(log(1)), trials(log(2, **change))).verdict == verdict


def test_a_candidate_that_stalls_more_is_never_better():
    stall = f"{decorators(200.5, T0)}[info][gc] Allocation Stall (main) 1.000ms"
    group = candidate(trials(log(1)), trials([*log(2, ms=5), stall]))
    assert (group.verdict, group.losses) == ("trade-off", ["stalls"])


def test_intervals_hold_the_truth():
    held = Counter()
    for seed in range(40):
        group = candidate(trials(log(0, n=30)), trials(log(seed, n=120)))
        load = 2 * 1.0833  # the mean of the log-normal
        held[group.gc_tot_load.low <= load <= group.gc_tot_load.high] += 1
    assert 35 <= held[True] < 40 or (held[True] == 40 and group.gc_tot_load.high < 1.2 * load)


def test_fitness_is_groningen_s_and_restarts_ruin_all_but_the_control():
    lines = collections([young(ms) for ms in range(1, 201)])
    restarted = [x for n in range(5) for x in collections([young()] * 9, start=T0 + 100 * n)]
    groups = {"a": trials(lines, restarted), "b": trials(restarted)}
    plain, control, ruined = evaluate("", groups, "a", Scoring(50, 2, 3, 4)).subjects
    assert plain.fitness == pytest.approx(2 / 0.101 + 3 / 20.1 + 4 / 1024, rel=0.005)
    assert (control.restarts, control.fitness > 0, ruined.fitness) == (4, True, 0)


def test_flags_differ_by_meaning_and_only_those_of_gc():
    def configuration(flags):
        return configuration_of(JvmSetup("G1", flags=tuple(flags.split())), None)

    control = configuration("-Xmn1g -XX:+PrintGCDetails -XX:MaxGCPauseMillis=200 -Xss1m")
    same = configuration("-XX:MaxGCPauseMillis=200 -XX:NewSize=1073741824 -XX:MaxNewSize=1024m")
    assert control == same
    assert differences(control, configuration("-Xmn1g -XX:MaxGCPauseMillis=50")) == [
        Difference("-XX:MaxGCPauseMillis", "200", "50")
    ]
    assert configuration("-XX:MaxRAMPercentage=70.0") == configuration("-XX:MaxRAMPercentage=70")
    for flag in "-XX:PretenureSizeThreshold=", "-XX:OldSize=", "-Xmns", "-Xgc:scvTenureAge=":
        assert masked_flag(f"{flag}8") == f"{flag}8"
        assert len(differences(configuration(f"{flag}8"), configuration(f"{flag}9"))) == 1


def test_a_log_without_its_header_makes_no_group_of_its_own():
    def sizes(*setups):
        groups = grouped(Trial(str(n), "log", 0, setup=setup) for n, setup in enumerate(setups))
        return sorted(map(len, groups.values()))

    old, new, headless = JvmSetup("G1", "17"), JvmSetup("G1", "21"), JvmSetup("G1")
    assert sizes(old, headless) == [2]
    assert sizes(old, new, headless) == [1, 1]


def test_a_log_that_hides_concurrent_time_is_not_cheaper_for_it():
    shown = trials(collections([[young(), "Concurrent Mark Cycle 900.000ms"]] * 100))
    (hidden,) = trials(collections([young()] * 100))
    assert candidate(shown, [hidden]).verdict == "better"
    hidden.setup = replace(hidden.setup, hides_concurrent_time=True)
    assert candidate(shown, [hidden]).verdict == "inconclusive"
    assert candidate([hidden], shown).verdict == "inconclusive"


def test_a_long_tail_counts_though_a_short_run_sets_it_no_upper_bound():
    spiky = collections([young(400 if n % 20 == 0 else 2) for n in range(200)])
    group = candidate(trials(collections([young(20)] * 2000)), trials(spiky))
    assert (group.gains, group.losses) == ([], ["p99 pause"])


def test_what_a_log_does_not_tell_is_no_difference():
    told, untold = JvmSetup("G1", "17", heap_max_bytes=2**30), JvmSetup("ZGC")
    found = differences(configuration_of(told, None), configuration_of(untold, "canary"))
    assert [difference.name for difference in found] == ["collector", "variant"]


def test_the_control_s_unbounded_tail_is_no_gain():
    spiky = collections([young(400 if n % 20 == 0 else 2) for n in range(200)])
    assert candidate(trials(spiky), trials(collections([young(20)] * 2000))).gains == []


def day(bad=range(0), every=10.0):
    """24 hours of pauses of 20 ms, but for those of the given numbers, which take 5 s."""
    return collections([young(5000 if n in bad else 20) for n in range(8640)], every)


@pytest.mark.parametrize("dates_only", [False, True])
def test_a_day_loses_only_its_first_minute_and_one_bad_hour_is_a_loss(dates_only):
    logs = day(), day(range(100, 401))
    if dates_only:
        logs = [[re.sub(r"\[[\d.]+s\]", "", line) for line in lines] for lines in logs]
    group = candidate(*map(trials, logs))
    assert group.pause_count == 8640 - (6 if dates_only else 5)
    assert group.verdict == "worse"


def test_outliers_too_rare_for_p99_are_a_loss_unless_the_control_is_too_short_to_have_any():
    control, bad_minutes = day(), trials(day(range(100, 130)))
    assert candidate(trials(control), bad_minutes).losses == ["pauses over 120 ms"]
    assert candidate(trials(control[:100]), bad_minutes).losses == []
    assert candidate(trials(control), trials(day(range(100, 104)))).losses == []


def test_a_slow_first_minute_is_no_loss():
    assert candidate(trials(day()), trials(day(range(5)))).verdict == "inconclusive"


def test_a_log_that_begins_late_in_its_run_loses_nothing():
    late = trials(collections([young()] * 1000, after=600))
    assert candidate(late, late).pause_count == 1000


@pytest.mark.parametrize(
    ("n", "has_failed", "verdict"),
    [(200, False, "inconclusive"), (900, False, "better"), (200, True, "inconclusive")],
)
def test_a_control_that_ran_out_of_memory_is_beaten_only_by_outlasting_it(n, has_failed, verdict):
    control, other = trials(log(1)), trials(log(2, n=n))
    control[0].has_memory_error, other[0].has_memory_error = True, has_failed
    assert candidate(control, other).verdict == verdict


@pytest.mark.parametrize(("failures", "verdict"), [(3, "inconclusive"), (10, "worse")])
def test_where_both_sides_run_out_of_memory_it_takes_more_than_chance(failures, verdict):
    control, other = trials(*map(log, range(10))), trials(*(log(n, heap="512M") for n in range(10)))
    for trial in (control[0], *other[:failures]):
        trial.has_memory_error = True
    assert candidate(control, other).verdict == verdict
