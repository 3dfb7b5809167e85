"""One cause first, with numbers from its own episode, and advice that the log does not refute."""

import json

import pytest

from pipeline.analysis.diagnosis.advice import advice
from pipeline.analysis.diagnosis.causes import EFFECTS
from pipeline.analysis.diagnosis.wording import SENTENCES
from pipeline.parsers.items import JvmSetup
from tests.local.commands import run
from tests.support.findings import graded, roots
from tests.support.logs import T0, collections, decorators, full, line, young

TERMINATING = "Terminating due to java.lang.OutOfMemoryError: Java heap space"
EXIT = "[9000.000s][info][gc,heap,exit] Heap"
LEAK = [young(after=100 + 5 * n, before=1000) for n in range(180)] + [full(1010, 400)] * 6
TOO_SMALL = [full(1000, 400)] * 60


def test_the_table_has_only_real_codes_and_no_cycle():
    def reached(code):
        return {code, *(far for near in EFFECTS.get(code, ()) for far in reached(near))}

    assert set().union(*map(reached, EFFECTS)) <= SENTENCES.keys()


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial"])
@pytest.mark.parametrize(("texts", "cause"), [(LEAK, "memory-leak"), (TOO_SMALL, "heap-exhausted")])
def test_a_full_heap_s_history_names_the_cause(found, texts, cause, collector):
    root, *effects = found([*collections(texts, collector=collector), TERMINATING])
    assert (root.code, root.severity, root.caused_by) == (cause, "critical", None)
    assert {(effect.caused_by, effect.advice) for effect in effects} == {(cause, "")}
    assert effects[0].code == "out-of-memory"
    assert "warm-up" not in root.summary


def test_a_cache_that_fills_most_of_the_heap_and_stays_so_is_no_leak(found):
    texts = [full(300 + 20 * n) for n in range(30)] + [full(880)] * 200
    assert roots(found(collections(texts, every=2))) == {"heap-exhausted"}


def test_growth_in_warm_up_stays_a_leak_if_it_stops_only_because_the_heap_is_full(found):
    futile = "Pause Full (G1 Compaction Pause) 1021M->1020M(1024M) 400.000ms"
    assert roots(found(collections(LEAK + [futile] * 900))) == {"memory-leak"}


def test_a_level_heap_is_no_leak_though_requested_collections_free_little(found):
    requested = "Pause Full (System.gc()) 950M->942M(1024M) 30.000ms"
    climb = [young(after=100 + 21 * n, before=1000) for n in range(40)]
    assert "memory-leak" not in roots(found(collections(climb + [requested] * 300, every=5)))


def test_equal_sizes_of_metaspace_say_nothing_under_serial(found):
    ditch = (
        "9.000: [Full GC (Last ditch collection) 9.000: [Tenured: 900K->900K(20480K), 0.01 secs] "
        "900K->900K(29696K), [Metaspace: 5577K->5577K(1069056K)], 0.0100000 secs]"
    )
    assert "out-of-memory" not in graded(found([ditch]))


def test_a_leak_stays_the_cause_while_the_jvm_limps_on(found):
    texts = [full(300 + 12 * n) for n in range(60)] + [full(1015, 900)] * 600
    assert roots(found(collections(texts, every=30))) == {"memory-leak"}


def test_a_leak_stays_the_cause_when_the_error_frees_it(found):
    findings = found([*collections([*LEAK, full(5)]), TERMINATING])
    assert (roots(findings), findings[1].code) == ({"memory-leak"}, "out-of-memory")


@pytest.mark.parametrize(
    ("end", "words"), [([EXIT], "it exited"), (collections([young()], start=T0 + 70), "restarted")]
)
def test_a_jvm_that_ends_with_a_full_heap_likely_ran_out_of_memory(found, end, words):
    (death,) = (f for f in found(collections(TOO_SMALL) + end) if f.code == "out-of-memory")
    assert ("likely" in death.summary, words in death.summary) == (True, True)
    assert not found(collections([young()] * 60) + end)


@pytest.mark.parametrize("texts", [TOO_SMALL + [young(after=600)] * 60, [full(850)] * 9])
def test_an_end_after_the_worst_is_over_is_no_death(found, texts):
    assert "out-of-memory" not in graded(found([*collections(texts), EXIT]))


def test_shenandoah_runs_out_of_memory_with_its_reserve_unused(found):
    texts = ["Pause Full 968M->966M(1024M) 90.000ms"] * 9
    findings = found([*collections(texts, collector="Shenandoah"), EXIT])
    assert "out-of-memory" in {finding.code for finding in findings}


@pytest.mark.parametrize("has_stalled", [False, True])
def test_concurrent_cycles_in_a_tight_heap_are_no_death_while_they_keep_up(has_stalled, found):
    cycle = "Major Collection (Allocation Rate) 1010M(99%)->985M(96%) 0.050s"
    stalls = ["Allocation Stall (main) 500.000ms"] * 3 * has_stalled
    findings = found(
        [*collections([cycle] * 5 + stalls + [cycle], collector="The Z Garbage Collector"), EXIT]
    )
    assert ("out-of-memory" in {finding.code for finding in findings}) == has_stalled


@pytest.mark.parametrize(("after", "has_run_out"), [(20480, True), (9000, False)])
def test_a_last_ditch_collection_that_frees_no_metaspace_is_likely_its_end(
    after, has_run_out, found
):
    findings = found(
        [
            "9.000: [Full GC (Last ditch collection) [PSYoungGen: 0K->0K(9216K)] "
            "[ParOldGen: 900K->900K(20480K)] 900K->900K(29696K), "
            f"[Metaspace: 20480K->{after}K(1069056K)], 0.0100000 secs]"
        ]
    )
    deaths = [f.caused_by for f in findings if f.code == "out-of-memory"]
    assert deaths == ["metaspace-pressure"] * has_run_out


def test_a_heap_that_one_request_fills_in_a_moment_has_no_leak(found):
    burst = [young(after=after, before=1000) for after in (600, 750, 900)] + [full(1015)] * 3
    log = collections([young(after=40)] * 28)
    log += [line(28 + n, 28.1 + n / 50, text) for n, text in enumerate(burst)]
    assert roots(found([*log, TERMINATING])) == {"heap-exhausted"}


def test_a_log_that_only_stops_says_nothing_of_a_death(found):
    assert "out-of-memory" not in graded(found(collections(TOO_SMALL)))


@pytest.mark.parametrize(
    ("message", "cause", "words"),
    [
        ("Java heap space", "out-of-memory", "had room"),
        ("Metaspace", "metaspace-pressure", "ran out of metaspace"),
        ("unable to create native thread", "out-of-memory", "another thread"),
    ],
)
def test_a_heap_with_room_is_not_blamed(found, message, cause, words):
    error = f"Terminating due to java.lang.OutOfMemoryError: {message}"
    findings = found([*collections([young()] * 9), error])
    assert (roots(findings), findings[0].severity) == ({cause}, "critical")
    assert words in findings[-1].summary
    assert "-Xmx" not in findings[0].advice


def test_the_gclocker_explains_an_error_in_a_heap_with_room(found):
    gave_up = "[warning][gc,alloc] main: Retried waiting for GCLocker too often allocating 9 words"
    log = [*collections([young()] * 9), decorators(9.5, T0) + gave_up, TERMINATING]
    assert roots(found(log)) == {"gclocker-starvation"}


def parallel(uptime, old_before, old_after, is_full=False):
    """As JDK 8 logs it, in a heap whose old generation holds 2,000 MiB of 3,000."""
    before, after, kind = 1024 * old_before, 1024 * old_after, "Full GC" if is_full else "GC"
    old = f" [ParOldGen: {before}K->{after}K(2048000K)]" * is_full
    heap = f"{before + 900_000}K->{after}K(2970000K)"
    return f"{uptime}.000: [{kind} [PSYoungGen: 900000K->0K(922000K)]{old} {heap}, 0.0500000 secs]"


def test_a_leak_s_time_left_is_until_the_old_generation_is_full(found):
    (leak,) = found([parallel(700 * n, 1990, 400 + 100 * n, True) for n in range(1, 12)])
    assert (leak.severity, leak.evidence["seconds_to_exhaustion"]) == ("critical", 5 * 700)


def test_parallel_s_old_generation_is_full_however_small_the_young_one_has_become(found):
    flags = "CommandLine flags: -XX:MaxHeapSize=536870912 -XX:+PrintGCDetails -XX:+UseParallelGC"
    stuck = (
        "[Full GC (Ergonomics) [PSYoungGen: 54272K->54270K(60928K)] "
        "[ParOldGen: 349690K->349690K(349696K)] 403962K->403960K(410624K), 0.0300000 secs]"
    )
    root, *_ = found([flags, *(f"{n}.000: {stuck}" for n in range(1, 6))])
    assert (root.code, root.evidence["full_percent"] > 99) == ("heap-exhausted", True)


def test_a_collection_after_the_error_does_not_excuse_the_leak(found):
    climb = [full(100 + 10 * n) for n in range(92)] + [full(1015)] * 3
    root, *_ = found([*collections(climb), TERMINATING, line(95, 96, full(150))])
    assert (root.code, root.severity) == ("memory-leak", "critical")


def test_g1_s_garbage_is_a_share_of_the_heap_that_it_has_committed(found):
    texts = (f"Pause Full (System.gc()) 400M->{180 + 3 * n}M(420M) 9.000ms" for n in range(30))
    assert "memory-leak" in roots(found(collections(texts, every=60)))


def test_garbage_that_was_promoted_before_an_overload_is_no_leak(found):
    def cycle(at):
        return [parallel(at + 60 * n, 320 + 80 * n, 400 + 80 * n) for n in range(20)]

    calm = [*cycle(100), parallel(1300, 1990, 400, True), *cycle(1400)]
    overload = [parallel(2600 + n, 1995, 1995, True) for n in range(5)]
    assert roots(found(calm + overload)) == {"heap-exhausted"}


def test_a_heap_that_the_error_frees_has_one_episode(found):
    findings = found([*collections([*TOO_SMALL, full(5)]), TERMINATING])
    assert [(f.code, f.cleared) for f in findings if not f.caused_by] == [("heap-exhausted", False)]


def test_a_failed_evacuation_explains_the_full_pause_that_follows_it(found):
    failed = young(400).replace(") 300M", ") (Evacuation Failure) 300M")
    log = [*collections([young()] * 299 + [failed]), line(300, 312.01, full(ms=12_000))]
    assert roots(found(log)) == {"evacuation-failure"}


def test_an_hourly_pause_is_no_pattern(found):
    hour = [young()] * 59 + [full(ms=1300, cause="System.gc()")]
    assert graded(found(collections(hour * 2, every=60)))["long-pause"] == "info"


def test_a_crash_loop_has_the_cause_of_its_runs(found):
    runs = (collections(LEAK, start=T0 + 200 * n) for n in range(5))
    findings = found([text for run in runs for text in run])
    assert roots(findings) == {"memory-leak"}
    assert "restart-loop" in graded(findings)


def test_requested_collections_explain_only_the_pauses_that_they_made(found):
    asked = [full(ms=3000, cause="System.gc()"), *[young()] * 9] * 4
    findings = found(collections(asked + [young()] * 200 + [young(12_000)], every=5))
    assert [(f.code, f.caused_by) for f in findings if f.code == "long-pause"] == [
        ("long-pause", None),
        ("long-pause", "explicit-gc"),
    ]


def test_each_episode_counts_its_own_pauses(found):
    burst = [young(1500)] * 20 + [young(12_000)] + [young(1500)] * 30 + [young()] * 30
    episodes = [f for f in found(collections(burst * 7, every=20)) if f.code == "long-pause"]
    assert len(episodes) > 7
    assert sum(episode.evidence["count"] for episode in episodes) == 7 * 51
    assert sum(episode.evidence["total_seconds"] for episode in episodes) == pytest.approx(7 * 87)


def test_a_load_is_the_current_one_with_its_peak_beside_it(found):
    (load,) = found(collections([young(600)] * 300 + [young(300)] * 600))
    assert load.evidence["gc_tot_load"] == pytest.approx(30, rel=0.02)
    assert load.evidence["peak_percent"] == pytest.approx(60, rel=0.3)


def test_a_guess_at_the_cpus_makes_no_load_critical(found):
    log = [line(n, 10 * n + 10, "Concurrent Mark Cycle 9900.000ms") for n in range(30)]
    busy = [
        text for n, cycle in enumerate(log) for text in (line(n, 10 * n + 0.1, young(900)), cycle)
    ]
    (load,) = found(busy)
    assert (load.evidence["gc_tot_load"] > 25, load.severity) == (True, "warning")
    assert "--cpus" in load.advice


def test_a_finding_points_to_events_that_have_their_lines(tmp_path):
    (log := tmp_path / "gc.log").write_text("\n".join(collections([young()] * 90 + [young(8000)])))
    (finding,) = json.loads(run("analyze", "--json", log).stdout)["findings"]
    events = map(json.loads, run("events", log).stdout.splitlines())
    (event,) = (event for event in events if event["sequence"] in finding["events"])
    assert event["text"].endswith(young(8000))


@pytest.mark.parametrize(
    ("flags", "said"),
    [(None, "If it is not set yet, add -XX:+Par"), ((), ". Add -XX:+Par"), (["ON"], None)],
)
def test_a_flag_that_is_known_to_be_set_is_not_advised(flags, said):
    flags = flags and ("-XX:+ParallelRefProcEnabled",)
    text = advice("reference-processing", JvmSetup("G1", "11", flags))
    assert said in text if said else "-XX" not in text
