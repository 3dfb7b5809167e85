"""Each rule on made-up logs: where it speaks, and where it must not."""

import math
import random

import msgspec
import pytest

from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.policy import Policy
from pipeline.errors import UserError
from pipeline.ingest.rule_evaluator import diagnose
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.session import ParserSession
from pipeline.model.labels import Labels
from tests.support.findings import graded
from tests.support.logs import T0, collections, date, decorators, full, line, young

MIB = 2**20


def cpu(ms, user, system):
    return [young(ms), f"User={user:.2f}s Sys={system:.2f}s Real={ms / 1000:.2f}s"]


def among_calm(text, times):
    return [young()] * 30 + [text, *[young()] * 3] * times + [young()] * 30


FAILED = young().replace(") 300M", ") (Evacuation Failure) 300M")
SYMPTOMS = {
    "explicit-gc": full(cause="System.gc()"),
    "metaspace-pressure": young(cause="Metadata GC Threshold"),
    "humongous-allocation": young(cause="G1 Humongous Allocation"),
    "code-cache-full": young(cause="CodeCache GC Aggressive"),
    "evacuation-failure": FAILED,
    "degenerated-gc": "Pause Degenerated GC (Mark) 300M->100M(1024M) 20.000ms",
    "swapping": cpu(400, 0.1, 0.5),
    "frequent-full-gc": full(ms=900),
}


@pytest.mark.parametrize("code", SYMPTOMS)
def test_a_symptom_counts_when_it_recurs_and_not_once(code, found):
    def log(times):
        return collections(among_calm(SYMPTOMS[code], times), every=5, after=1000)

    assert graded(found(log(6))) == {code: "warning"}
    assert found(log(1)) == []


@pytest.mark.parametrize("code", ["metaspace-pressure", "swapping"])
def test_what_is_normal_at_start_up_is_no_finding(code, found):
    assert found(collections(among_calm(SYMPTOMS[code], 6), every=5)) == []


def test_metaspace_that_fills_on_and_on_is_no_start_up(found):
    findings = found(collections(among_calm(SYMPTOMS["metaspace-pressure"], 12)))
    assert graded(findings) == {"metaspace-pressure": "info"}


def test_parallel_s_two_pauses_are_one_call(found):
    call = [young(cause="System.gc()"), full(cause="System.gc()")]
    assert found(collections(call * 2)) == []
    (finding,) = found(collections(call * 3))
    assert finding.evidence["count"] == 3


@pytest.mark.parametrize("cause", ["Heap Dump Initiated GC", "Diagnostic Command"])
def test_a_tool_s_full_collections_are_explicit_and_not_frequent_ones(cause, found):
    (finding,) = found(collections([full(cause=cause)] * 10, every=10))
    assert (finding.code, finding.severity) == ("explicit-gc", "warning")
    assert "DisableExplicitGC" not in finding.advice


@pytest.mark.parametrize(
    ("ms", "times", "severity"),
    [
        (900, 5, None),
        (1500, 1, "info"),
        (1500, 2, "warning"),
        (6000, 1, "warning"),
        (12_000, 1, "critical"),
    ],
)
def test_long_pauses(ms, times, severity, found):
    findings = found(collections(among_calm(young(ms), times), every=60))
    assert graded(findings).get("long-pause") == severity


@pytest.mark.parametrize(("ms", "severity"), [(80, None), (150, "warning"), (400, "critical")])
def test_load(ms, severity, found):
    findings = found(collections([young(ms)] * 200))
    assert graded(findings).get("high-gc-load") == severity
    if severity:
        assert findings[0].evidence["gc_tot_load"] == pytest.approx(ms / 10, rel=0.02)


def test_a_busy_start_up_is_no_high_load(found):
    assert found(collections([young(150)] * 20 + [young()] * 200)) == []


def test_an_episode_clears_and_the_next_is_another(found):
    trouble = [FAILED] * 3 + [young()] * 100
    first, second = found(collections(trouble + trouble[:10], every=5))
    assert (first.cleared, second.cleared) == (True, False)
    assert first.episode != second.episode
    assert (first.start.timestamp(), first.last_seen.timestamp()) == (T0 + 5, T0 + 15)


def test_milder_signs_do_not_keep_an_episode_critical(found):
    findings = found(collections([young(12_000)] + [young(1500)] * 8, every=200))
    critical, warning = (finding for finding in findings if finding.code == "long-pause")
    assert (critical.severity, critical.cleared) == ("critical", True)
    assert (warning.severity, warning.cleared) == ("warning", False)


@pytest.mark.parametrize(("user", "expected"), [(0.02, {"cpu-starvation": "warning"}), (0.1, {})])
def test_starvation_is_less_cpu_than_one_thread_would_use(user, expected, found):
    assert graded(found(collections([cpu(100, user, 0)] * 20, every=5))) == expected


@pytest.mark.parametrize(("ms", "expected"), [(500, {"slow-safepoint": "warning"}), (50, {})])
def test_slow_safepoints(ms, expected, found):
    text = (
        f'Safepoint "Cleanup", Time since last: 1 ns, Reaching safepoint: {ms}000000 ns, '
        f"At safepoint: 1000 ns, Total: {ms}001000 ns"
    )
    stops = [f"{decorators(10 + n, T0)}[info][safepoint] {text}" for n in range(4)]
    assert graded(found(collections([young()] * 5) + stops)) == expected


@pytest.mark.parametrize(
    ("stopped", "codes"), [(3.001, {"long-pause"}), (9, {"long-pause", "long-stop"})]
)
def test_a_stop_is_long_only_apart_from_the_collection_in_it(stopped, codes, found):
    text = f"Total time for which application threads were stopped: {stopped} seconds"
    log = [
        f"{n}00.000: [GC 30720K->10240K(125952K), {3 * (n == 9)}.0001 secs]" for n in range(1, 10)
    ]
    assert graded(found([*log, f"{900 + stopped:.3f}: {text}"])).keys() == codes


def test_threads_that_stall_at_once_are_one_stray_event(found):
    def stalls(every):
        text = "[info][gc] Allocation Stall (worker) 40.000ms"
        return [decorators(10 + n * every, T0) + text for n in range(20)]

    assert found(stalls(0.001)) == []
    assert graded(found(stalls(2))) == {"allocation-stall": "warning"}


@pytest.mark.parametrize(("after", "severity"), [(700, None), (850, "warning"), (990, "critical")])
def test_a_heap_that_stays_full(after, severity, found):
    findings = found(collections([full(after)] * 4, every=120))
    assert graded(findings).get("heap-exhausted") == severity


def test_an_oversized_heap_gets_a_size_to_try(found):
    (finding,) = found(collections([young(after=200)] * 100, every=30, heap="8G"))
    assert (finding.code, finding.evidence["suggested_bytes"]) == ("oversized-heap", 640 * MIB)
    assert found(collections([young(after=200)] * 20, every=30, heap="8G")) == []
    assert found(collections([young(700, after=200)] * 300, every=10, heap="8G")) == []


def test_missing_events_are_counted(found):
    log = collections([young()] * 60)
    (finding,) = found(log[:24] + log[44:])
    assert (finding.code, finding.severity) == ("missing-events", "warning")
    assert finding.summary == "20 collections are missing after GC(19)."


def test_an_unreadable_log(found):
    log = collections(
        [young(), "Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) ???"] * 10
    )
    assert graded(found(log)) == {"unreadable-log": "warning"}


def test_a_file_that_ends_in_a_pause_says_so(found):
    log = [*collections([young()] * 5), line(5, 6, "Pause Full (Allocation Failure)")]
    (finding,) = found(log)
    assert (finding.code, finding.severity) == ("hung-in-gc", "info")


@pytest.mark.parametrize(
    ("every", "expected"),
    [(50, {"restart-loop": "warning"}), (60, {"restart-loop": "info"}), (3600, {})],
)
def test_restarts_in_one_log(every, expected, found):
    runs = (collections([young()] * 5, start=T0 + n * every) for n in range(5))
    assert graded(found([text for run in runs for text in run])) == expected


@pytest.mark.parametrize(
    "trigger", ["Explicit GC request (System.gc())", "GC request (System.gc())"]
)
def test_shenandoah_names_the_cause_on_a_line_of_its_own(trigger, found):
    log = []
    for n in range(4):
        log += [f"[{n + 1}.000s][info][gc] Trigger: {trigger}"]
        log += [line(n, n + 1.1, f"Pause {name} Mark 0.1ms", None) for name in ("Init", "Final")]
    (finding,) = found(log)
    assert (finding.code, finding.evidence["count"]) == ("explicit-gc", 4)


def floors(level, minutes, seed=0, noise=8):
    chance = random.Random(seed)
    return collections([full(level(n) + chance.gauss(0, noise)) for n in range(minutes)], every=61)


def test_a_leak_gives_its_rate_and_the_time_left(found):
    (leak,) = found(floors(lambda minute: 100 + 2 * minute, 120))
    assert (leak.code, leak.severity, leak.cleared) == ("memory-leak", "warning", False)
    assert leak.evidence["growth_bytes_per_second"] == pytest.approx(2 * MIB / 61, rel=0.05)
    assert leak.evidence["seconds_to_exhaustion"] == pytest.approx((1024 - 338) / 2 * 61, rel=0.05)


@pytest.mark.parametrize(("minutes", "severity"), [(8, "info"), (30, "critical")])
def test_a_fast_leak_is_critical_once_the_jvm_has_warmed_up(minutes, severity, found):
    findings = found(floors(lambda minute: 100 + 20 * minute, minutes))
    assert graded(findings) == {"memory-leak": severity}


def test_a_leak_that_begins_after_days_is_found(found):
    (leak,) = found(floors(lambda minute: 200 + 3 * max(minute - 3000, 0), 3100))
    assert leak.evidence["growth_bytes_per_second"] == pytest.approx(3 * MIB / 61, rel=0.2)


NO_LEAKS = {
    "level": lambda minute: 300,
    "a cache that fills": lambda minute: min(100 + 10 * minute, 500),
    "a cache that fills ever slower": lambda minute: 600 - 500 * math.exp(-minute / 30),
    "a step": lambda minute: 200 + 300 * (minute > 220),
    "the day's traffic": lambda minute: 400 + 200 * math.sin(minute / 15 + 2.2),
}


@pytest.mark.parametrize("shape", NO_LEAKS)
@pytest.mark.parametrize("seed", range(3))
def test_what_is_no_leak(shape, seed, found):
    assert found(floors(NO_LEAKS[shape], 270, seed)) == []


def test_state_does_not_grow_with_the_run():
    chance, track, history = random.Random(1), ParserSession(), RunIndex("seed")
    texts = [*SYMPTOMS.values(), young(2000), full(990)]
    log = collections([chance.choice(texts) for _ in range(3000)], every=3)
    diagnose(track.read(log, history, None), Policy(), Labels())
    (run,) = history.runs
    assert len(run.rules.episodes.open) >= 8
    assert len(msgspec.msgpack.encode(run.rules)) < 8000


@pytest.mark.parametrize("text", ["nope=1", "repeats", "repeats=0", "repeats=nan", "repeats=2,5"])
def test_a_bad_threshold_is_named(text):
    with pytest.raises(UserError, match="Bad threshold"):
        Thresholds.parse(text)


def test_an_old_load_is_not_raised_again_after_a_long_silence(found):
    (finding,) = found([*collections([young(600)] * 140), line(140, 1000, young())])
    assert (finding.cleared, finding.last_seen.timestamp()) == (True, T0 + 140)


@pytest.mark.parametrize(("after", "cleared"), [(100, True), (700, False)])
def test_a_young_collection_that_leaves_room_clears_a_full_heap(after, cleared, found):
    (finding,) = found(collections([full(1000)] * 3 + [young(before=900, after=after)], every=100))
    assert (finding.code, finding.cleared) == ("heap-exhausted", cleared)


@pytest.mark.parametrize(
    ("wastes", "expected"),
    [
        ([127] * 9, {}),
        ([64, 127, 300, 300], {}),
        ([431, 287, 287], {"humongous-allocation": "info"}),
    ],
)
def test_shenandoah_s_large_arrays_count_only_if_they_die(wastes, expected, found):
    cycles = [
        [f"At end of GC: used: 34640K, humongous waste: {waste}K,", "Pause Init Mark 0.1ms"]
        for waste in wastes
    ]
    assert graded(found(collections(cycles, collector="Shenandoah"))) == expected


@pytest.mark.parametrize(
    ("collector", "expected"), [("G1", {}), ("Serial", {"memory-leak": "info"})]
)
def test_the_garbage_that_g1_leaves_is_no_leak(collector, expected, found):
    texts = [full(100 + 8 * n) for n in range(10)]
    assert graded(found(collections(texts, every=61, collector=collector))) == expected


def test_a_leak_in_a_heap_of_unknown_size_has_a_rate_but_no_time_left(found):
    def cycles(growth):
        text = "Major Collection (Proactive) 400M(10%)->{}M(9%) 0.050s"
        return [line(n, 100 + 100 * n, text.format(380 - growth * (19 - n))) for n in range(20)]

    assert found(cycles(0)) == []
    (leak,) = found(cycles(10))
    assert leak.evidence["growth_bytes_per_second"] == pytest.approx(MIB / 10)
    assert (leak.severity, leak.evidence["seconds_to_exhaustion"]) == ("info", None)


def test_zgc_s_percentages_tell_the_heap_s_size_well_enough_for_a_leak(found):
    text = "Major Collection (Proactive) {0}M({1}%)->{0}M({1}%) 0.050s"
    log = [line(n, 100 * n + 100, text.format(300 + 20 * n, 30 + 2 * n)) for n in range(20)]
    (leak,) = found(log)
    assert (leak.severity, leak.evidence["seconds_to_exhaustion"]) == (
        "critical",
        pytest.approx(1600),
    )


def test_the_rules_go_on_when_the_only_clock_is_set_back(found):
    calm = [f"[{date(T0 + n)}][info][gc] GC({n}) {young()}" for n in range(50)]
    failing = [f"[{date(T0 - 3600 + n)}][info][gc] GC({n}) {FAILED}" for n in range(50, 60)]
    assert graded(found(calm + failing)) == {"evacuation-failure": "warning"}


@pytest.mark.parametrize(("last_pauses", "severity"), [(60, "info"), (1, "warning")])
def test_the_tools_of_a_start_script_are_no_loop_if_the_app_lives_on(last_pauses, severity, found):
    runs = [collections([young()], every=0.5, start=T0 + n) for n in range(5)]
    runs.append(collections([young()] * last_pauses, start=T0 + 5))
    assert graded(found([text for run in runs for text in run])) == {"restart-loop": severity}


@pytest.mark.parametrize(
    ("text", "is_advised"), [(full(cause="System.gc()"), True), (young(cause="System.gc()"), False)]
)
def test_calls_that_are_cycles_already_need_no_flag_to_make_them_so(text, is_advised, found):
    (finding,) = found(collections(among_calm(text, 5)))
    assert ("ExplicitGCInvokesConcurrent" in finding.advice) == is_advised


def test_a_full_old_generation_in_a_large_heap_needs_no_larger_one(found):
    text = (
        "{}.000: [Full GC (Allocation Failure) [Tenured: 32767K->32767K(32768K), 0.01 secs] "
        "90000K->40960K(239232K), 0.0100000 secs]"
    )
    log = ["CommandLine flags: -XX:MaxHeapSize=268435456 -XX:+UseSerialGC"]
    findings = found([*log, *map(text.format, range(1, 9))])
    (advice,) = (finding.advice for finding in findings if finding.code == "heap-exhausted")
    assert ("-Xmn" in advice, "Raise -Xmx" in advice) == (True, False)
