"""PrintGCStats on made-up logs, and on the logs that the awk script could not read."""

import subprocess
import sys

import pytest

from pipeline.errors import UserError
from tests.dropins.in_process import gcstream, saved
from tests.support.corpus import analyzed, corpus
from tests.support.logs import T0, date, header, pause, pauses

BARE = """\
1.000: [GC 4096K->1024K(16384K), 0.0200000 secs]
11.000: [GC 5120K->2048K(16384K), 0.0300000 secs]
"""
REMARK = (
    "[GC[YG occupancy: 9 K (4096 K)][Rescan (parallel) , 0.01 secs]"
    " [1 CMS-remark: 90K(900K)] 99K(4996K), 0.0200000 secs]"
)


def printed(log, *variables):
    options = [word for variable in variables for word in ("-v", variable)]
    return gcstream("printgcstats", *options, stdin=log).stdout


def rows(text):
    return {words[0]: words[1:] for words in map(str.split, text.splitlines()) if words}


def table(log):
    return rows(printed(log, "cpus=4"))


def elapsed(*files):
    found = rows(gcstream("printgcstats", "-v", "cpus=1", *files).stdout)
    return float(found["alloc/elapsed_time"][4])


def test_the_command_of_the_scripts_name_reads_standard_input_and_exits_2_without_cpus():
    def run(*arguments):
        code = "from pipeline.cli.main import print_gc_stats; print_gc_stats()"
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(command, input=BARE, capture_output=True, text=True)

    assert rows(run("-vncpu=2").stdout)["gc_tot_load"][1:] == [
        "0.100",
        "s",
        "/",
        "20.000",
        "s",
        "=",
        "0.500%",
    ]
    refused = run()
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith("PrintGCStats: Give the number of CPUs")


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("cpus=0", "number of CPUs"),
        ("cpus=four", "cpus must be a number"),
        ("cpus=nan", "cpus must be a number"),
        ("interval=-1", "interval must be a number"),
        ("interval=1e-320", "interval must not be below"),
        ("plot=gen0t", "no row 'gen0t'"),
        ("plotcolumns=5", "1, 2, 3 or 4"),
        ("cpu=4", "one of cpus"),
        ("verbose", "name=value"),
    ],
)
def test_a_bad_variable_is_named(variable, message):
    with pytest.raises(UserError, match=message):
        printed(BARE, "cpus=4", variable)


def test_what_is_no_gc_log_is_refused():
    with pytest.raises(UserError, match="no GC log in standard input"):
        table("Hello\n")
    jstat = "  S0     S1     E      O      M     CCS    YGC     YGCT    FGC    FGCT     GCT\n"
    with pytest.raises(UserError, match="samples of jstat"):
        table(jstat + "  0.00  50.00  10.00  20.00  90.00  80.00  3  0.010  0  0.000  0.010\n")


def test_lines_that_were_not_understood_are_reported():
    damaged = "5.000: [GC 4096K->1024K(16384K), 99999999.0 secs]\n"
    result = gcstream("printgcstats", "-v", "cpus=4", stdin=BARE + damaged)
    assert "not understood, and are left out: 1" in result.stderr
    assert rows(result.stdout)["GC(s)"][0] == "2"


@pytest.mark.parametrize(
    "name",
    [
        *("jdk8-cms-leak-rotated", "jdk8-parallel-explicit-comma", "jdk8-g1-humongous-adaptive"),
        *("jdk11-cms-pressure", "jdk17-g1-leak", "jdk21-g1-premature-rotated"),
        *("jdk17-zgc-pressure", "jdk21-zgcgen-leak", "jdk25-shenandoah-humongous"),
    ],
)
def test_newer_logs_get_the_pauses_and_the_load_of_analyze(name):
    paths = corpus()[name]["paths"]
    found = rows(gcstream("printgcstats", "-v", "cpus=4", *paths).stdout)
    expected = analyzed(paths, 4)["summary"]
    assert float(found["GC(s)"][1]) == pytest.approx(expected["pause_total_seconds"], abs=0.0006)
    assert float(found["gc_tot_load"][-1][:-1]) == pytest.approx(expected["gc_tot_load"], rel=0.005)
    assert float(found["alloc(MB)"][1]) > 0


def test_a_failed_promotion_keeps_its_time_and_the_old_size_that_the_log_states():
    found = table(
        "1.000: [GC (Allocation Failure) 1.000: [ParNew (promotion failed): 4096K->4096K(4096K),"
        " 0.1 secs]1.100: [CMS: 7168K->2048K(8192K), 0.4 secs] 10240K->2048K(12288K),"
        " [Metaspace: 300K->300K(1024K)], 0.5000000 secs]\n"
    )
    assert [found[row][1] for row in ("gen1t(s)", "used1(MB)", "used(MB)")] == [
        *("0.500", "7.000", "10.000")
    ]


def test_a_full_collection_of_the_young_generation_alone_has_no_sizes():
    found = table("1.0: [Full GC 1.0: [ParNew: 40K->4K(50K), 0.1 secs] 90K->54K(150K), 0.2 secs]\n")
    assert list(found) == ["what", "gen1t(s)", "GC(s)"]


def test_a_scavenge_inside_a_remark_counts_once_and_keeps_its_sizes():
    found = table(
        BARE + "12.000: [GC (CMS Final Remark) [YG occupancy: 4096 K (8192 K)]12.000: "
        "[GC (CMS Final Remark) 12.000: [ParNew: 4096K->512K(8192K), 0.09 secs] "
        "5120K->2048K(16384K), 0.1 secs]\n12.100: [Rescan (parallel) , 0.1 secs]"
        "[1 CMS-remark: 1536K(8192K)] 2048K(16384K), 0.2500000 secs]\n"
    )
    assert (found["GC(s)"][:2], found["promo(MB)"][:2]) == (["2", "0.300"], ["1", "0.500"])
    assert "gen0t(s)" not in found


def test_each_size_has_its_own_unit_and_equal_samples_do_not_deviate():
    found = table("[GC 8M->512K(1G), 0.1 secs]\n" * 3)
    assert (found["alloc(MB)"][1], found["commit(MB)"][3]) == ("23.000", "1024.000")
    assert found["gen0(s)"][4] == "0.0000"


def test_dates_alone_give_a_clock(tmp_path):
    line = "2026-01-01T12:00:{}.000+0000: [GC 4096K->1024K(16384K), 0.02 secs]\n"
    assert elapsed(saved(tmp_path / "gc.log", line.format(10) + line.format(35))) == 25


def test_stamps_are_offset_only_when_uptime_starts_again(tmp_path):
    first = saved(tmp_path / "a.log", BARE)
    later = saved(tmp_path / "b.log", BARE.replace("1.000:", "21.000:"))
    assert elapsed(first, later) == 120
    assert elapsed(saved(tmp_path / "twice.log", BARE + BARE.replace("11.000", "3.000"))) == 13
    stepped_back = BARE + "10.995: [GC 5120K->2048K(16384K), 0.03 secs]\n"
    assert elapsed(saved(tmp_path / "c.log", stepped_back)) == 9.995


def test_a_header_shows_a_restart_even_if_the_stamps_rise(tmp_path):
    runs = header() + pauses(2) + header(T0 + 60) + pauses(2, start=T0 + 60, first=5)
    assert elapsed(saved(tmp_path / "gc.log", "\n".join(runs))) == 1 + 6.99


def test_a_phase_that_ends_within_the_only_pause_makes_no_negative_load():
    found = table(
        "9.000: [Full GC 9.000: [CMS12.000: [CMS-concurrent-mark: 1.000/2.000 secs]\n"
        " (concurrent mode failure): 900K->100K(900K), 8.0 secs] 990K->100K(999K), 8.1 secs]\n"
    )
    assert (found["cmsCM(s)"][1], found["gen1t(s)"][1]) == ("1.000", "8.100")
    assert "gc_tot_load" not in found


def test_verbose_numbers_lines_across_files_though_a_pause_is_read_late(tmp_path):
    first = saved(tmp_path / "a.log", "Hello\n" + BARE)
    second = saved(
        tmp_path / "b.log",
        """
        1.0: [GC 1.0: [DefNew: 40K->4K(50K), 0.1 secs] 90K->54K(150K), 0.25 secs]
        Hello
        Application time: 2.0000000 seconds
        """,
    )
    lines = gcstream("printgcstats", "-vcpus=1", "-vverbose=1", first, second).stdout.splitlines()
    assert [line for line in lines if "(s):" in line] == [
        *("gen0(s):2:0.02", "gen0(s):3:0.03", "gen0t(s):4:0.25", "apptime(s):6:2")
    ]


def test_a_plot_counts_where_there_is_no_clock_and_has_the_columns_asked_for():
    log = "[GC 4096K->1024K(16384K), 0.25 secs]\n" * 2
    assert printed(log, "plot=GC(s)", "plotcolumns=3").splitlines() == [
        "0.0000000 0.2500000 0.2500000",
        "1.0000000 0.2500000 1.2500000",
    ]


def test_blocks_are_titled_again_after_the_first_remark():
    young = "{}.000: [GC 4096K->1024K(16384K), 0.02 secs]\n".format
    log = young(1) + young(7) + young(13) + f"14.000: {REMARK}\n" + young(19) + young(25)
    lines = printed(log, "cpus=1", "interval=5").splitlines()
    assert [line.split()[0] for line in lines if line.startswith(("Incr", "interval"))] == [
        *("Incremental", "interval=1,", "interval=2,", "Incremental", "interval=3,", "interval=4,")
    ]


def test_phases_within_a_record_are_rows_too():
    found = table(
        "3.0: [Full GC [pre compact, 0.25 secs]\n[marking phase[par mark: 0.5 secs]\n, 0.75 secs]\n"
        " [PSYoungGen: 10K->0K(90K)] [ParOldGen: 20K->25K(320K)] 30K->25K(410K), 2.0 secs]\n"
    )
    assert [found[row][1] for row in ("precomp(s)", "parmark(s)", "marking(s)", "GC(s)")] == [
        *("0.250", "0.500", "0.750", "2.000")
    ]


@pytest.mark.parametrize("cut", [30, 31, 32])
@pytest.mark.parametrize("resumed", [9, 10, 11])
def test_a_stretch_that_two_files_share_counts_once_in_every_row(tmp_path, cut, resumed):
    lines = [
        f"{date(T0 + n + late)}: {n + late:.3f}: {text}\n"
        for n in range(20)
        for late, text in (
            (1.0, f"Application time: 0.{n + 10} seconds"),
            (1.0, "[GC 4096K->1024K(16384K), 0.02 secs]"),
            (1.03, "Total time for which application threads were stopped: 0.03 seconds"),
        )
    ]
    older = saved(tmp_path / "gc.log.0", "".join(lines[:cut]))
    newer = saved(tmp_path / "gc.log.1", "".join(lines[resumed:]))
    found = rows(gcstream("printgcstats", "-vcpus=4", older, newer).stdout)
    assert found["apptime(s)"][:2] == ["20", "3.900"]
    assert found == table("".join(lines))


def test_setting_the_hosts_clock_is_no_restart(tmp_path):
    lines = header() + pauses(5) + pauses(5, start=T0 + 3600, first=5)
    assert elapsed(saved(tmp_path / "gc.log", "\n".join(lines))) == 9


@pytest.mark.parametrize(
    ("start", "first"),
    [(T0, 5000), (T0 + 2000, 500), (T0 + 2000, 5000)],
    ids=["a missing file", "a restart", "a restart with a higher uptime"],
)
def test_time_that_no_file_covers_has_not_elapsed(tmp_path, start, first):
    saved(tmp_path / "gc.log.0", "\n".join(pauses(100, first=1000)))
    saved(tmp_path / "gc.log", "\n".join(pauses(100, start=start, first=first)))
    assert elapsed(tmp_path) == pytest.approx(198, abs=0.1)
    assert "totalTime; 198; s" in gcstream("gcviewer", tmp_path, "-").stdout


@pytest.mark.parametrize(
    "closing", ["file has reached the maximum size", "rotation request has been received", None]
)
def test_a_silence_between_two_files_of_jdk_8_has_elapsed(tmp_path, closing):
    young = "{}.000: [GC 4096K->1024K(16384K), 0.0200000 secs]".format
    closed = [f"2026-01-01 12:00:50 GC log {closing}. Saved as gc.log.0"] if closing else []
    created = ["2026-01-01 12:00:50 GC log file created gc.log.1"] if closing else []
    saved(tmp_path / "gc.log.0", "\n".join([*map(young, range(1, 11)), *closed, ""]))
    saved(tmp_path / "gc.log.1", "\n".join([*created, *map(young, range(91, 102)), ""]))
    assert elapsed(tmp_path) == 100
    said = gcstream("printgcstats", "-v", "cpus=1", tmp_path).stderr
    assert ("may be missing" in said) == (closing is None)


def test_a_rate_that_the_log_does_not_show_is_called_unknown():
    assert "does not show promo" in gcstream("printgcstats", "-v", "cpus=1", stdin=BARE).stderr


def test_a_restart_after_a_short_run_is_one(tmp_path):
    run = "0.200: [GC 40K->10K(160K), 0.002 secs]\n1.500: [GC 40K->10K(160K), 0.002 secs]\n"
    assert elapsed(saved(tmp_path / "gc.log", run + run.replace("0.002", "0.003"))) == 2.8


def test_marks_without_details_are_in_gen1t_though_they_have_causes():
    found = table(
        "1.000: [GC (CMS Initial Mark)  10240K(16384K), 0.25 secs]\n"
        "2.000: [GC (CMS Final Remark)  10240K(16384K), 0.5 secs]\n"
    )
    assert found["gen1t(s)"][:2] == found["GC(s)"][:2] == ["2", "0.750"]


def test_a_scavenge_that_gives_up_is_no_allocation_and_what_alloc_misses_is_told():
    paths = corpus()["jdk17-serial-pressure-nodecorators"]["paths"]
    result = gcstream("printgcstats", "-vcpus=4", *paths)
    found = rows(result.stdout)
    assert "gen0(s)" not in found
    assert (found["gen0t(s)"][0], found["alloc(MB)"][:2]) == ("69", ["3", "96.000"])
    assert f"it is {analyzed(paths)['summary']['allocated_bytes'] / 2**20:.0f} MB" in result.stderr


def test_a_log_with_no_full_collection_gets_no_caveat():
    paths = corpus()["jdk8-serial-steady"]["paths"]
    assert gcstream("printgcstats", "-vcpus=4", *paths).stderr == ""


@pytest.mark.parametrize("command", ["printgcstats -vcpus=1", "gcviewer - -"])
@pytest.mark.parametrize(("output", "cause"), [(">/dev/full", "No space left"), (">&-", "closed")])
def test_standard_output_that_cannot_be_written_is_named(command, output, cause):
    shell = f'"$0" -c "from pipeline.cli.main import main; main()" {command} {output}'
    result = subprocess.run(
        ["sh", "-c", shell, sys.executable], input=pause(0, 1.0), capture_output=True, text=True
    )
    (message,) = result.stderr.splitlines()
    assert (result.returncode, cause in message) == (2, True)


def test_many_safepoints_before_the_first_pause_do_not_say_that_pauses_are_left_out():
    stop = "0.{:03}: Total time for which application threads were stopped: 0.0001000 seconds\n"
    stops = "".join(map(stop.format, range(1000)))
    assert "leaves out pauses" in gcstream("printgcstats", "-v", "cpus=2", stdin=stops).stderr
    assert "pauses" not in gcstream("printgcstats", "-v", "cpus=2", stdin=stops + BARE).stderr
