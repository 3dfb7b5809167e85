"""Logs as people really have them give the result of the clean ones."""

import gzip
import json
import re
import zipfile

import pytest

from pipeline.errors import UserError
from pipeline.files.analysis import analyze_logs
from pipeline.files.logs import group_logs
from pipeline.files.period import Period
from pipeline.files.reading import Logs
from tests.support.corpus import analyzed, corpus
from tests.support.logs import T0, header, pause, pauses
from tests.support.needs import shared

CASES = corpus()
TIME = "2026-01-31T12:00:00.123456789Z"
LOGS = [
    *(
        f"corpus/jvm/{name}.log"
        for name in (
            "jdk17-g1-leak",
            "jdk17-serial-pressure-nodecorators",
            "jdk8-cms-pressure",
            "jdk8-g1-humongous-adaptive",
        )
    ),
    "corpus/public/gcviewer/SampleIBMJ9_R28_af_scavenge_full_header.txt",
    "corpus/public/gcviewer/SampleJRockit1_6_gc_mode_singleparcon.txt",
]


def each(change):
    return lambda lines: "".join(f"{change(n, line)}\n" for n, line in enumerate(lines)).encode()


def prefixed(prefix):
    return each(lambda _, line: prefix + line)


def docker(text):
    return json.dumps({"log": text, "stream": "stdout", "time": TIME}).replace(">", "\\u003e")


def commas(line):
    return line if "ersion" in line or "VM" in line else re.sub(r"(?<=\d)\.(?=\d)", ",", line)


FORMS = {
    "crlf": each(lambda _, line: line + "\r"),
    "cr": lambda lines: "\r".join(lines).encode(),
    "bom": lambda lines: "\n".join(lines).encode("utf-8-sig"),
    "utf-16": lambda lines: "\r\n".join(lines).encode("utf-16"),
    "nbsp": each(lambda _, line: line.replace(" ", "\xa0")),
    "blank lines": each(lambda _, line: line + "\n"),
    "banner": lambda lines: "\n".join(["=====", " Shop [v2] starting", "=====", *lines]).encode(),
    "nuls": lambda lines: bytes(3_000_000) + "\n".join(lines).encode(),
    "commas from halfway": lambda lines: each(
        lambda n, line: commas(line) if n > len(lines) // 2 and "timestamp" not in line else line
    )(lines),
    "other encodings": lambda lines: b"".join(
        line.encode()
        + b"\n"
        + "caf\xe9 \u30ed\u30b0\n".encode(
            ("cp1252", "shift_jis", "utf-16")[n % 3], "ignore"
        ).rstrip(b"\0\n")
        + b"\n"
        for n, line in enumerate(lines)
    ),
    "kubectl": prefixed(f"{TIME} "),
    "kubectl with pod": prefixed(f"[pod/shop-7d9c5b6f4-x2k8q/shop] {TIME} "),
    "syslog": prefixed("Jan  3 12:00:00 node-1 java[4711]: "),
    "rsyslog": prefixed("2026-01-31T12:00:00.123456+01:00 node-1 shop[4711]: "),
    "rfc 5424": prefixed(f"<14>1 {TIME} node-1 java 4711 - - "),
    "tanuki": prefixed("INFO   | jvm 1    | 2026/01/31 12:00:00 | "),
    "yajsw": prefixed("INFO|4711/0|shop|26-01-31 12:00:00|"),
    "compose": prefixed("shop-1  | "),
    "cri in parts": each(
        lambda _, line: (
            f"{TIME} stdout P {line[:30]}\n{TIME} stderr F [oops\n{TIME} stdout F {line[30:]}"
        )
    ),
    "docker in parts": each(lambda _, line: docker(line[:30]) + "\n" + docker(line[30:] + "\n")),
}


def essence(result):
    runs = [{k: v for k, v in run.items() if k not in ("files", "run")} for run in result["runs"]]
    return result["summary"], runs, result["lines"]["unparsed"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.split("/")[-1])
def test_each_form_gives_the_clean_result(log, form, tmp_path):
    lines = shared(log).read_text().splitlines()[:300]
    clean, saved = tmp_path / "clean.log", tmp_path / "saved.log"
    clean.write_text("\n".join(lines))
    saved.write_bytes(FORMS[form](lines))
    assert analyzed([clean])["summary"]["pause_count"]
    assert essence(analyzed([saved])) == essence(analyzed([clean]))


@pytest.fixture
def rotated():
    return CASES["jdk21-g1-premature-rotated"]["paths"]


def test_a_folder_with_gzipped_files_copies_and_strangers(rotated, tmp_path):
    oldest, middle, newest = rotated
    (tmp_path / "gc.log.0.gz").write_bytes(gzip.compress(oldest.read_bytes()))
    (tmp_path / "gc.log.1").write_bytes(middle.read_bytes())
    (tmp_path / "gc.log.2").write_bytes(middle.read_bytes()[:9000])
    (tmp_path / "gc.log").write_bytes(newest.read_bytes())
    (tmp_path / "notes.txt").write_text("nothing of GC")
    logs = Logs(group_logs([tmp_path, tmp_path / "gc.log"]))
    assert essence(analyze_logs(logs).as_json()) == essence(analyzed(rotated))
    assert (logs.faults, [file.path.name for file in logs.skipped]) == ([], ["notes.txt"])


def test_unrelated_logs_in_a_zip_are_reported_apart(rotated, tmp_path):
    other = CASES["jdk8-serial-steady"]["paths"]
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in rotated:
            archive.write(path, f"a/{path.name}")
        archive.writestr("b/gc.log.gz", gzip.compress(other[0].read_bytes()))
    assert essence(analyzed([tmp_path / "logs.zip"])) == essence(analyzed([*rotated, *other]))


def test_logs_of_jvms_that_started_together_stay_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.log").write_text("\n".join(pauses(20, first=5 if name == "a" else 9)))
    assert len(analyzed([tmp_path])["runs"]) == 2


@pytest.mark.parametrize("start", [T0, None])
def test_files_of_one_run_that_overlap_count_once(tmp_path, start):
    (tmp_path / "gc.log.0").write_text("\n".join(header(start) + pauses(10, start=start)))
    (tmp_path / "gc.log").write_text("\n".join(pauses(10, first=5, start=start)))
    result = analyzed([tmp_path])
    assert (result["summary"]["pause_count"], result["lines"]["repeated_events"]) == (15, 5)
    assert result["summary"]["allocated_bytes"] == (30 + 14 * 20) << 20


@pytest.mark.parametrize("shared", [1, 7, 150])
@pytest.mark.parametrize("cut", [None, 30])
@pytest.mark.parametrize("name", ["jdk11-zgc-steady", "jdk8-parallel-steady-verbose"])
def test_shared_lines_count_once_whatever_the_clocks(tmp_path, name, shared, cut):
    (path,) = CASES[name]["paths"]
    lines = path.read_text().splitlines(keepends=True)
    end = 300 + shared
    (tmp_path / "gc.log.0").write_text("".join(lines[:end]) + (lines[end][:cut] if cut else ""))
    (tmp_path / "gc.log").write_text("".join(lines[300:]))
    assert analyzed([tmp_path])["summary"] == analyzed([path])["summary"]


def saved(folder, *texts):
    for number, text in enumerate(texts):
        (folder / f"gc.log.{number}").write_text(text)
    return folder


@pytest.mark.parametrize("shared", [0, 5])
def test_a_copy_may_end_at_any_column(tmp_path, shared):
    (path,) = CASES["jdk8-parallel-leak"]["paths"]
    lines = path.read_text().splitlines(keepends=True)[:30]
    whole = analyzed([saved(tmp_path, "".join(lines))])["summary"]
    for column in range(len(lines[20])):
        saved(tmp_path, "".join(lines[:20]) + lines[20][:column], "".join(lines[20 - shared :]))
        assert analyzed([tmp_path])["summary"] == whole, column


@pytest.mark.parametrize(
    "stretches",
    [
        [(0, 0.6), (0.2, 0.4), (0.5, 1)],
        [(0, 0.6), (0.2, 0.7), (0.5, 1)],
        [(0, 1), (0.2, 0.4)],
        [(0, 0.6), (0.503, 1)],
    ],
)
@pytest.mark.parametrize("n_pauses", [100, 3000])
def test_undated_copies_may_begin_and_end_at_any_byte(tmp_path, stretches, n_pauses):
    text = "\n".join(header(None) + pauses(n_pauses, start=None))
    whole = analyzed([saved(tmp_path, text)])
    saved(tmp_path, *(text[int(a * len(text)) : int(b * len(text))] for a, b in stretches))
    result = analyzed([tmp_path])
    assert (result["summary"], len(result["runs"])) == (whole["summary"], 1)
    assert result["lines"]["repeated_events"] >= 0.08 * n_pauses


@pytest.mark.parametrize("start", [T0, None])
def test_a_file_that_begins_within_a_stamp_keeps_its_place(tmp_path, start):
    lines = header(start) + pauses(60, start=start)
    whole = analyzed([saved(tmp_path, "\n".join(lines))])["summary"]
    for column in range(len(lines[20])):
        middle = [lines[20][column:], *lines[21:45]]
        saved(tmp_path, *map("\n".join, (lines[:25], middle, lines[25:])))
        assert analyzed([tmp_path])["summary"] == whole, column


def test_dated_pieces_that_begin_in_mid_line_lose_no_other_line(tmp_path):
    (path,) = CASES["jdk8-parallel-leak"]["paths"]
    lines = path.read_text().splitlines(keepends=True)
    saved(tmp_path, "".join(lines[:50]), "".join(lines[50:100])[22:], "".join(lines[100:]))
    result = analyzed([tmp_path])
    assert result["summary"]["pause_count"] == CASES["jdk8-parallel-leak"]["pause_count"]
    assert result["lines"]["repeated_events"] == 0


@pytest.mark.parametrize(
    ("name", "stretches"),
    [
        ("jdk25-g1-steady-tworuns", [slice(675), slice(675, None), slice(375, 675)]),
        ("jdk25-g1-steady-tworuns", [slice(None), slice(-500, None)]),
        ("jdk25-g1-steady-tworuns", [slice(650), slice(500, 1200), slice(1000, None)]),
        ("jdk8-serial-explicit-notime", [slice(100), slice(150, 200), slice(100, None)]),
        ("jdk8-serial-explicit-notime", [slice(80, None), slice(200)]),
    ],
)
def test_undated_stretches_count_once_wherever_they_sort(tmp_path, name, stretches):
    (path,) = CASES[name]["paths"]
    lines = path.read_text().splitlines(keepends=True)
    saved(tmp_path, *("".join(lines[stretch]) for stretch in stretches))
    assert analyzed([tmp_path])["summary"]["pause_count"] == CASES[name]["pause_count"]


@pytest.mark.parametrize("n_copied", [1, 6, 10])
def test_a_dated_copy_with_the_header_counts_once_behind_other_prefixes(tmp_path, n_copied):
    whole = analyzed([saved(tmp_path, "\n".join(header() + pauses(10)))])
    copy = (f"app-1  | {line}" for line in header() + pauses(n_copied))
    (tmp_path / "gc.log").write_text("\n".join(copy))
    result = analyzed([tmp_path])
    assert (result["summary"], result["findings"]) == (whole["summary"], [])
    assert result["lines"]["repeated_events"] == n_copied


def test_the_rows_of_an_idle_jvm_are_no_copies(tmp_path):
    title, *rows = shared("samples/jstat/jdk17-g1-gccause.txt").read_text().splitlines()
    saved(
        tmp_path,
        "\n".join([title, *rows[:4], *[rows[4]] * 20]),
        "\n".join([*[rows[4]] * 20, rows[5]]),
    )
    assert len(list(Logs(group_logs([tmp_path])).samples())) == 4 + 20 + 20 + 1


def test_dated_events_count_once_behind_other_prefixes(tmp_path):
    (tmp_path / "gc.log.0").write_text("\n".join(header() + pauses(10)))
    prefixed = (f"{TIME} stdout F {line}" for line in pauses(10, first=5))
    (tmp_path / "gc.log").write_text("\n".join(prefixed))
    result = analyzed([tmp_path])
    assert (result["summary"]["pause_count"], result["lines"]["repeated_events"]) == (15, 5)


def test_an_undated_file_of_another_run_is_no_overlap(tmp_path):
    (tmp_path / "gc.log.0").write_text("\n".join(header(None) + pauses(10, start=None)))
    (tmp_path / "gc.log").write_text("\n".join(pauses(10, ms=11, first=5, start=None)))
    assert analyzed([tmp_path])["summary"]["pause_count"] == 20


def test_undated_runs_that_open_alike_are_no_copies(tmp_path):
    for name, ms in (("gc.log.0", 5), ("gc.log", 500)):
        log = header(None) + pauses(1, start=None) + pauses(2, ms=ms, start=None, first=1)
        (tmp_path / name).write_text("\n".join(log))
    assert analyzed([tmp_path])["summary"]["pause_count"] == 6


@pytest.mark.parametrize(("start", "older"), [(None, 6), (None, 0), (T0, 6), (T0, 0)])
def test_the_last_run_is_that_of_the_live_file(tmp_path, start, older):
    (tmp_path / "gc.log").write_text("\n".join(header(start) + pauses(9, start=start)))
    earlier = start and start - 600
    (tmp_path / "gc.log.0").write_text("\n".join(header(earlier) + pauses(older, 3, start=earlier)))
    (run,) = analyze_logs(Logs(group_logs([tmp_path])), last_run=True).runs
    assert run.totals.pause_count == 9


def test_a_rotated_file_of_safepoints_alone_is_no_restart(tmp_path):
    safepoint = (
        "[{}.000s][info][safepoint] Total time for which application threads were stopped: "
        "0.0003494 seconds, Stopping threads took: 0.0001602 seconds"
    )
    files = (
        header(None) + pauses(5, start=None),
        map(safepoint.format, (10, 20)),
        pauses(5, 9, start=None, first=5),
    )
    for n, lines in enumerate(files):
        (tmp_path / f"gc.log-2026010{n}").write_text("\n".join(lines))
    assert [run["pause_count"] for run in analyzed([tmp_path])["runs"]] == [10]


def test_runs_past_those_listed_are_in_the_totals(tmp_path):
    (tmp_path / "gc.log").write_text("\n".join((header(None) + pauses(1, start=None)) * 2500))
    result = analyzed([tmp_path])
    assert (result["summary"]["pause_count"], result["run_count"], len(result["runs"])) == (
        2500,
        2500,
        1000,
    )


def test_a_bad_file_costs_only_itself(rotated, tmp_path):
    whole = gzip.compress("\n".join(header() + pauses(5000)).encode())
    (tmp_path / "cut.gz").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "false.gz").write_text("plain")
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"x" * 40_000_000))
    logs = Logs(
        group_logs([tmp_path / "cut.gz", tmp_path / "false.gz", tmp_path / "bomb.gz", *rotated])
    )
    cut, good = analyze_logs(logs).runs
    assert 2000 < cut.totals.pause_count < 3000
    assert good.totals.pause_count == CASES["jdk21-g1-premature-rotated"]["pause_count"]
    for fault, cause in zip(logs.faults, ("cut short", "Not a gzipped", "200 times"), strict=True):
        assert cause in fault


def test_an_archive_over_the_limit_is_refused_before_it_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("gc.log", "x")
        archive.infolist()[0].file_size = 65 << 30
    with pytest.raises(UserError, match="over 64 GiB"):
        group_logs([tmp_path / "big.zip"])


def test_a_line_over_the_limit_is_skipped_and_counted(tmp_path):
    first, second, third = pauses(3)
    (tmp_path / "gc.log").write_text("\n".join([first, second + "x" * 3_000_000, third]))
    result = analyzed([tmp_path / "gc.log"])
    assert (result["summary"]["pause_count"], result["lines"]["too_long"]) == (2, 1)


@pytest.fixture
def two_runs(tmp_path):
    log = header() + pauses(100, ms=100) + header(T0 + 200) + pauses(30, ms=200, start=T0 + 200)
    (tmp_path / "gc.log").write_text("\n".join(log))
    return group_logs([tmp_path / "gc.log"])


@pytest.mark.parametrize(
    ("since", "until", "last_run", "counts"),
    [
        ("11", "20s", False, [10, 10]),
        ("1m", None, False, [41]),
        ("2026-01-01T13:01:31+01:00", "2026-01-01 12:03:25", False, [10, 5]),
        (None, None, True, [30]),
        ("21", None, True, [10]),
        ("2h", None, False, []),
    ],
)
def test_choosing_a_part(two_runs, since, until, last_run, counts):
    analysis = analyze_logs(Logs(two_runs, period=Period.parse(since, until)), last_run)
    assert [run.totals.pause_count for run in analysis.runs] == counts


def test_a_part_is_observed_from_its_first_collection_to_its_last(two_runs):
    first, _ = analyze_logs(Logs(two_runs, period=Period.parse("11", "20"))).runs
    assert first.totals.statistics()["gc_tot_load"] == pytest.approx(100 / 9.1)


@pytest.mark.parametrize(
    ("name", "since", "message"),
    [("jdk17-g1-leak", "2026-01-01", "no dates"), ("jdk8-g1-pressure-dateonly", "5", "no uptimes")],
)
def test_a_clock_that_the_log_lacks_is_named(name, since, message):
    logs = Logs(group_logs(CASES[name]["paths"]), period=Period.parse(since, None))
    assert not analyze_logs(logs).runs
    assert message in logs.faults[0]


@pytest.mark.parametrize(("since", "until"), [("01/02/2026", None), ("9", "5")])
def test_a_bad_period_is_refused(since, until):
    with pytest.raises(UserError):
        Period.parse(since, until)


def test_an_event_with_the_last_stamp_of_an_overlap_is_new(tmp_path):
    twins = [pause(9, 10), pause(10, 10, ms=0.1)]
    (tmp_path / "gc.log.0").write_text("\n".join(header() + pauses(9) + twins[:1]))
    (tmp_path / "gc.log").write_text("\n".join(pauses(4, first=5) + twins))
    assert analyzed([tmp_path])["summary"]["pause_count"] == 11
