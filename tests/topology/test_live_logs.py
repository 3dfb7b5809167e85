"""Live logs that are hard to judge: with no clock, or with the lines of several JVMs."""

import pytest

from pipeline.model.finding import Finding
from tests.support.logs import T0, date, envelopes, filebeat, header, pause, pauses
from tests.support.stages import Stages


def shipped(timed_lines, step=5):
    """The stages after each line came at its second, and the name and cause of what fired."""
    stages, fired = Stages(T0), set()
    seconds, lines = zip(*sorted(timed_lines, key=lambda pair: pair[0]), strict=True)
    due = list(zip(seconds, envelopes(lines), strict=True))
    while due:
        stages.now += step
        values = [value for second, value in due if T0 + second <= stages.now]
        stages.step(values)
        due = due[len(values) :]
        alerts = stages.roll_up.fleet.alerts.values()
        fired |= {(alert.name, alert.cause) for alert in alerts if alert.is_firing(stages.now)}
    return stages, fired


def clockless(n, seconds, opener="GC"):
    return f"[{opener} (Ergonomics)  {800_000 + n}K->{200_000 + n % 7}K(1005056K), {seconds} secs]"


@pytest.mark.parametrize(
    ("minutes", "expected"), [((5, 100), set()), ((5, 15), {("GcLongPauses", "long-pause")})]
)
def test_with_no_clock_pauses_are_as_far_apart_as_they_came(minutes, expected):
    lines = [(60 * n, clockless(n, 1.2 if n in minutes else 0.01)) for n in range(110)]
    assert shipped(lines, step=20)[1] == expected


@pytest.mark.parametrize(("every", "is_found"), [(2, True), (8, False)])
def test_with_no_clock_full_pauses_are_judged_by_their_share_of_all(every, is_found):
    lines = [(5 * n, clockless(n, 0.1, "GC" if n % every else "Full GC")) for n in range(100)]
    codes = {finding.code for finding in shipped(lines)[0].of(Finding)}
    assert ("frequent-full-gc" in codes) == is_found


def unified(began, every, ms, dated=True, n=500):
    start = T0 + began if dated else None
    lines = [(began, text) for text in header(start)]
    return lines + [
        (began + every * (i + 1), pause(i, every * (i + 1), ms, start)) for i in range(n)
    ]


def classic(began, every, ms, dated=True, n=500):
    def line(i, uptime):
        return f"{date(T0 + began + uptime)}: {uptime:.3f}: {clockless(i, ms / 1000)}"

    return [(began + every * i, line(i, every * i)) for i in range(1, n)]


@pytest.mark.parametrize(
    ("log", "dated", "apart"),
    [(unified, True, 0.3), (unified, True, 5), (unified, False, 5), (classic, True, 0.6)],
)
def test_two_jvms_in_one_log_are_named_as_the_cause_of_its_load(log, dated, apart):
    stages, fired = shipped(log(0, 1, 70, dated) + log(apart, 1.13, 71, dated))
    assert fired == {("GcLoadHigh", "mixed-log")}
    assert len(stages.settle().pauses()) == (1000 if log is unified else 998)


def test_two_calm_jvms_in_one_log_warn():
    assert shipped(unified(0, 2, 5) + unified(1, 2.3, 6))[1] == {("GcLogUnreadable", "mixed-log")}


@pytest.mark.parametrize("log", [unified, classic])
def test_jvms_that_follow_one_another_are_no_mixed_log(log):
    stages, _ = shipped(line for n in range(20) for line in log(20 * n, 1, 5 + n, n=8))
    assert "mixed-log" not in {finding.code for finding in stages.of(Finding)}


def test_a_mixed_log_clears_soon_after_one_jvm_is_left():
    both = unified(0, 2, 5, n=150) + unified(1, 2.3, 6, n=130)
    stages, _ = shipped(both + unified(320, 60, 5, n=12), step=20)
    sent = [found for found in stages.records if getattr(found, "code", "") == "mixed-log"]
    assert [finding.cleared for finding in sent] == [False, True]


@pytest.mark.parametrize("dated", [True, False])
def test_late_batches_with_no_offsets_are_no_mixed_log(dated):
    timed = enumerate(unified(0, 1, 5, dated))
    late = sorted((second + 70 * (n // 5 % 3 == 2), line) for n, (second, line) in timed)
    stages = Stages(T0 + 600).send([line for _, line in late], key=b"k", batch=5).settle()
    assert len(stages.pauses()) == 500
    assert "mixed-log" not in {finding.code for finding in stages.of(Finding)}


@pytest.mark.parametrize("apart", [0.1, 5, 3600])
def test_two_dated_jvms_are_a_mixed_log_with_no_offsets_too(apart):
    older = unified(0, 1, 5, n=200 + int(apart))
    both = sorted(older[:2] + older[-200:] + unified(apart, 1.13, 6, n=200))
    stages = Stages(T0 + apart + 600).send([line for _, line in both], key=b"k", batch=5).settle()
    assert "mixed-log" in {finding.code for finding in stages.of(Finding)}


@pytest.mark.parametrize(
    "line",
    [
        "[9.000s][info][gc] GC(0) Pause Young (Allocation Failure) 30M->10M(64M) 8000.000ms",
        "1.000: [GC (Allocation Failure)  13440K->256K(129472K), 8.0000000 secs]",
    ],
)
def test_a_pause_shows_within_seconds_though_the_app_s_own_lines_never_stop(line):
    stages = Stages()
    for value in filebeat([line, *["INFO handled a request"] * 16]):
        stages.now += 0.5
        stages.step([value])
    assert len(stages.pauses()) == 1


def test_so_does_one_whose_stamp_jumps():
    line = "[{}.000s][info][gc] GC({}) Pause Young (Allocation Failure) 32M->15M(124M) 10.000ms"
    lines = [line.format(1, 0), line.format(2, 1), line.format(200_000, 2)]
    stages = Stages()
    for value in filebeat([*lines, *["INFO handled a request"] * 16]):
        stages.now += 0.5
        stages.step([value])
    assert len(stages.pauses()) == 3


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_a_jvm_that_was_idle_for_hours_still_alerts_when_it_fails(start):
    lines = [*header(start), *pauses(30, start=start), "java.lang.OutOfMemoryError: Metaspace"]
    stages, values = Stages(T0), list(envelopes(lines))
    for value in values[:-1]:
        stages.send([value]).wait(1)
    stages.wait(6 * 3600).send(values[-1:]).wait(30)
    assert stages.firing() == [("JvmOutOfMemory", "critical")]


def test_its_backlog_of_days_ago_raises_no_alert():
    lines = [*header(), *pauses(90), "java.lang.OutOfMemoryError: Metaspace"]
    stages, values = Stages(T0), list(envelopes(lines))
    for value in values[:30]:
        stages.send([value]).wait(1)
    assert stages.wait(3 * 86_400).send(values[30:]).wait(30).firing() == []
