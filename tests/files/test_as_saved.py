"""Logs as people really have them give the result of the clean ones."""

import csv
import gzip
import html
import io
import json
import os
import re
import zipfile

import msgspec
import pytest

from pipeline.errors import UserError
from pipeline.files import mixed_jvms
from pipeline.files.analysis import analyze_logs
from pipeline.files.jstat import check_files
from pipeline.files.logs import group_logs
from pipeline.files.period import Period
from pipeline.files.reading import LogSet
from pipeline.ingest.session import items_of
from pipeline.model.event import Event
from pipeline.parsers.reader import LogReader
from tests.support.corpus import analyzed, corpus
from tests.support.logs import T0, cycles, date, header, pause, pauses
from tests.support.needs import data, shared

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
            "jdk8-serial-explicit-notime",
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
    "compose in colour": prefixed("\x1b[36mshop-1  | \x1b[0m"),
    "old compose in colour": prefixed("\x1b[36mshop_1  |\x1b[0m "),
    "coloured lines": each(lambda _, line: f"\x1b[1;32m{line}\x1b[m"),
    "journald in full": prefixed("Sat 2026-01-31 12:00:00 UTC node-1 java[4711]: "),
    "journald in seconds": prefixed("1769860800.723000 node-1 java[4711]: "),
    "journald since boot": each(lambda n, line: f"[{99 + n / 7:12.6f}] node-1 java[4711]: {line}"),
    "journald with deltas": each(
        lambda n, line: f"[{9999 + n / 7:12.6f} <{n % 3:5}.000100 >] node-1 java[4711]: {line}"
    ),
    "grep -Hn": each(lambda n, line: f"logs/out.txt:{n + 1}:{line}"),
    "cat -n": each(lambda n, line: f"{n + 1:6}\t{line}"),
    "a logger": each(
        lambda n, line: f"{('Jan 31', 'Feb  1')[n > 5]} 12:00:00,{n:03} INFO [pipe-1] jvm - {line}"
    ),
    "a logger with brackets last": prefixed("12:00:00.123 [pipe-1] "),
    "entities in docker": each(lambda _, line: docker(html.escape(line) + "\n")),
    "entities in docker as go writes them": each(
        lambda _, line: docker(html.escape(line) + "\n").replace("&", "\\u0026")
    ),
    "colours in docker": each(lambda _, line: docker(f"\x1b[32m{line}\x1b[m\n")),
    "tput": each(lambda _, line: f"\x1b[32m{line}\x1b(B\x1b[m"),
    "html entities": each(lambda _, line: html.escape(line)),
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
    lines = (shared(log) if "/public/" in log else data(log)).read_text().splitlines()[:300]
    clean, saved = tmp_path / "clean.log", tmp_path / "saved.log"
    clean.write_text("\n".join(lines))
    saved.write_bytes(FORMS[form](lines))
    assert analyzed([clean])["summary"]["pause_count"]
    assert essence(analyzed([saved])) == essence(analyzed([clean]))


@pytest.mark.parametrize("row", ['"12:00:00","{}","node-a"', "{}\tnode-a"])
@pytest.mark.parametrize(
    "name", ["jdk11-cms-pressure", "jdk17-g1-leak", "jdk17-zgc-pressure", "jdk8-cms-steady-stopped"]
)
def test_a_log_in_one_column_of_a_table_gives_the_same_events(name, row):
    def events(lines):
        found = (item for item in items_of(lines) if isinstance(item, Event))
        return [(e.name, e.uptime_seconds, e.duration_seconds, e.failures) for e in found]

    lines = data(f"corpus/jvm/{name}.log").read_text().splitlines()[:1500]
    assert any(name.startswith("Concurrent") for name, *_ in events(lines))
    assert events(map(row.format, lines)) == events(lines)


def table(delimiter=",", quoting=csv.QUOTE_MINIMAL, column=1, has_header=True):
    def export(messages):
        out = io.StringIO()
        writer = csv.writer(out, delimiter=delimiter, quoting=quoting)
        for n, message in enumerate(["message"] * has_header + messages, not has_header):
            cells = [f"Jan 31, 2026 @ 12:00:{n % 60:02}", f"id-{n:x}"] if n else ["@time", "_id"]
            writer.writerow([*cells[:column], message, *cells[column:]])
        return out.getvalue()

    return export


def documents(document):
    return lambda messages: "".join(f"{json.dumps(document(text))}\n" for text in messages)


EXPORTS = {
    "csv": table(),
    "csv, all quoted": table(quoting=csv.QUOTE_ALL, column=0),
    "csv, log first": table(column=0),
    "semicolons, log first": table(";", column=0),
    "csv with no header": table(column=2, has_header=False),
    "csv with no header, log first": table(column=0, has_header=False),
    "semicolons with no header, log first": table(";", column=0, has_header=False),
    "semicolons": table(";", csv.QUOTE_ALL),
    "tsv": table("\t"),
    "tsv, log first": table("\t", column=0),
    "one column": lambda texts: "".join(f'"{text.replace(*QUOTES)}"\n' for text in texts),
    "json": documents(lambda text: {"@timestamp": TIME, "message": text, "pod": "gc-1"}),
    "nested json": documents(lambda text: {"_id": "x", "_source": {"log": f"{TIME} {text}"}}),
    "json as go writes it": lambda texts: (
        documents(lambda text: {"line": text})(texts)
        .replace(">", "\\u003e")
        .replace("<", "\\u003c")
    ),
    "json with a stream": documents(lambda text: {"stream": "stdout", "log": text, "_p": "F"}),
    "indented json": lambda texts: json.dumps([{"line": t, "at": 1} for t in texts], indent=2),
    "the line twice": lambda texts: json.dumps(
        [{"line": t, "event": {"original": t, "line": t, "all": [t]}} for t in texts], indent=2
    ),
    "an array in one line": lambda texts: json.dumps([{"line": text} for text in texts]),
    "json in csv": lambda texts: table()([json.dumps({"log": text, "pod": "a"}) for text in texts]),
    "semicolons where needed": table(";"),
}
QUOTES = '"', '""'
OUT_OF_MEMORY = 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'


@pytest.mark.parametrize("joined", [1, 4], ids=["a line in each row", "several"])
@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("log", [*LOGS, "corpus/jvm/jdk17-zgc-pressure.log"], ids=os.path.basename)
def test_an_export_gives_the_clean_items(log, export, joined):
    lines = (shared(log) if "/public/" in log else data(log)).read_text().splitlines()
    lines = [*lines[:200], OUT_OF_MEMORY, *lines[200:][-40:]]
    messages = ["\n".join(lines[at : at + joined]) for at in range(0, len(lines), joined)]
    rows = EXPORTS[export](messages).replace("\r\n", "\n").splitlines()
    clean = list(items_of(lines))
    assert any(isinstance(item, Event) and item.kind == "failure" for item in clean)
    assert list(items_of(rows)) == clean
    reader = LogReader()
    assert reader.read(rows) + reader.finish() == clean


@pytest.mark.parametrize("export", [name for name in EXPORTS if "csv" in name] + ["tsv", "json"])
def test_jstat_in_an_export(export, tmp_path):
    lines = data("samples/jstat/jdk17-g1-gc-t.txt").read_text().splitlines()
    (saved := tmp_path / "jstat.txt").write_text(EXPORTS[export](lines))
    (checked,), faults = check_files([saved], None)
    assert (checked.rows, faults) == (len(lines) - 1, [])
    assert len(list(LogSet(group_logs([saved])).samples())) == len(lines) - 1


@pytest.mark.parametrize(
    "export",
    [
        *("csv", "csv, all quoted", "csv, log first", "csv with no header, log first"),
        "csv with no header",
        *("semicolons where needed", "semicolons with no header, log first", "json"),
    ],
)
@pytest.mark.parametrize(
    "name",
    [
        *("jdk8-g1-pressure-dateonly", "jdk11-g1-steady-safepoint", "jdk8-cms-steady-stopped"),
        *("jdk8-cms-premature-tenuring-heapatgc", "jdk8-parallel-premature-adaptive"),
    ],
)
def test_an_export_may_begin_at_any_line(name, export):
    whole = CASES[name]["paths"][0].read_text().splitlines()
    for start in range(40, 80):
        lines = [*whole[start : start + 60], OUT_OF_MEMORY]
        assert list(items_of(EXPORTS[export](lines).splitlines())) == list(items_of(lines)), start


@pytest.mark.parametrize(
    "own",
    [
        ['1,"first line', "{}", 'second line",a'],
        ['"first line', "{}", 'second line",a'],
        ['1,"first line', 'second line"', "{}"],
        ["Loading...\t{}"],
        ["Loading,{}"],
    ],
)
@pytest.mark.parametrize("name", ["jdk8-parallel-leak", "jdk11-g1-steady-safepoint"])
def test_an_applications_table_around_the_first_gc_line_makes_no_export(name, own):
    first, *lines = CASES[name]["paths"][0].read_text().splitlines()[:300]
    quoting = [f'7,"{OUT_OF_MEMORY[27:]}",closed', f"WARN\t{OUT_OF_MEMORY}"]
    mixed = items_of([*(row.format(first) for row in own), *lines, *quoting])
    found, clean = (
        [i for i in items if isinstance(i, Event)] for items in (mixed, items_of([first, *lines]))
    )
    assert found == clean


@pytest.mark.parametrize("titles", ["name,value", "name,value,unit", "Loading, please wait"])
@pytest.mark.parametrize("name", ["jdk8-parallel-explicit-comma", "jdk11-g1-steady-safepoint"])
def test_an_applications_titles_make_no_export_of_lines_with_commas(name, titles):
    whole = CASES[name]["paths"][0].read_text().splitlines()
    for start in range(40):
        lines = whole[start : start + 40]
        assert list(items_of([titles, *lines])) == list(items_of(lines)), start


@pytest.mark.parametrize("point", [".", ","])
def test_no_line_of_a_jvm_s_own_passes_for_a_row_of_a_table(point):
    texts = (case["paths"][0].read_text()[:20_000] for case in CASES.values())
    lines = re.sub(r"(?<=\d)\.(?=\d)", point, "\n".join(texts)).splitlines()
    shapes = {re.sub(r"\d+", "0", line): line for line in lines}
    assert len(shapes) > 1000
    for line in shapes.values():
        (reader := LogReader()).read([line])
        assert not (reader.current and reader.export), line


@pytest.mark.parametrize(
    "saved",
    [
        lambda lines: map(html.escape, lines),
        lambda lines: (f"\x1b[32m{line}\x1b[0;39m" for line in lines),
        lambda lines: ["id,name", *lines],
    ],
    ids=["entities", "colours", "titles"],
)
@pytest.mark.parametrize("name", ["jdk11-parallel-metaspace", "jdk11-g1-steady-safepoint"])
def test_no_delimiter_within_a_first_line_makes_a_table_of_the_log(name, saved):
    whole = CASES[name]["paths"][0].read_text().splitlines()
    for start in range(60):
        lines = whole[start : start + 40]
        assert list(items_of(saved(lines))) == list(items_of(lines)), start


def test_a_flag_may_have_commas_in_a_first_line():
    flags = "CommandLine flags: -XX:CompileCommand=exclude,a/B,c -XX:MaxHeapSize=1048576 "
    assert list(items_of([flags]))[-1].heap_max_bytes == 2**20


def test_titles_before_docker_s_records_make_no_table_of_them():
    rows = [json.dumps({"log": f"{t}\n", "stream": "stdout", "time": TIME}) for t in pauses(5)]
    rows = [row.replace('", "', '","') for row in rows]
    assert list(items_of(["a,b,c", *rows])) == list(items_of(pauses(5)))


@pytest.mark.parametrize("title", [None, "pid", "Time (UTC)", "labels.app.kubernetes.io/name"])
@pytest.mark.parametrize(
    "cell", ["4711", "java -XX:+UseG1GC", "10.1.2.3", "3fa9c2d1e0b4", "31.01.2026 12:00:00"]
)
def test_any_cell_may_follow_a_log_in_the_first_column(title, cell):
    lines = CASES["jdk17-g1-leak"]["paths"][0].read_text().splitlines()[:100]
    csv.writer(out := io.StringIO()).writerows([line, cell] for line in lines)
    rows = [f"\ufeffmessage,{title}"] * bool(title) + out.getvalue().splitlines()
    assert list(items_of(rows)) == list(items_of(lines))


def test_a_profiler_s_record_costs_an_export_no_line(tmp_path):
    lines = [*header(), *pauses(5), '{"processUuid":"a"}']
    (tmp_path / "gc.json").write_text(EXPORTS["json with a stream"](lines))
    assert analyzed([tmp_path / "gc.json"])["summary"]["pause_count"] == 5


def test_a_failure_in_docker_s_record_with_more_members_needs_no_gc_line():
    row = json.dumps({"log": f"{OUT_OF_MEMORY}\n", "stream": "stderr", "kubernetes": {}})
    assert list(items_of([row])) == list(items_of([OUT_OF_MEMORY])) != []


def test_no_name_of_an_export_is_stored():
    reader = LogReader()
    reader.read([json.dumps({"hunter2": {"line": line}}) for line in header()])
    assert reader.export
    assert b"hunter2" not in msgspec.json.encode(reader)


@pytest.mark.parametrize("at", [0, 2])
@pytest.mark.parametrize(
    "own", [json.dumps({"message": OUT_OF_MEMORY, "logger": "gc"}), f"gc\t{OUT_OF_MEMORY}"]
)
def test_an_applications_own_rows_make_no_export_of_its_output(own, at):
    lines = header() + pauses(3)
    assert list(items_of([*lines[:at], own, *lines[at:], own])) == list(items_of(lines))


def test_a_row_that_is_cut_short_costs_no_other_row():
    rows = table(quoting=csv.QUOTE_ALL)(pauses(5)).splitlines()
    rows[3] = rows[3][:60]
    assert sum(isinstance(item, Event) for item in items_of(rows)) == 4


@pytest.mark.parametrize("form", ["journald since boot", "a logger with brackets last", "grep -Hn"])
@pytest.mark.parametrize("log", LOGS[2:], ids=os.path.basename)
def test_a_failure_is_read_behind_the_prefix_of_a_log_with_no_banner(log, form):
    def failures(lines):
        return [i for i in items_of(lines) if isinstance(i, Event) and i.kind == "failure"]

    lines = (shared(log) if "/public/" in log else data(log)).read_text().splitlines()
    lines = [*lines[3 * ("jdk8" in log) : 200], OUT_OF_MEMORY]
    rows = [*FORMS[form](lines).decode().splitlines(), f"WARN remote - {OUT_OF_MEMORY}"]
    assert len(failures(rows)) == len(failures(lines)) > 0


def test_an_applications_words_are_no_header_of_an_undecorated_log(tmp_path):
    clean = data("corpus/jvm/jdk17-serial-pressure-nodecorators.log")
    lines = clean.read_text().splitlines()
    lines[30:30] = ["INFO cache - Max Capacity: 10M", "INFO app - Using Parallel"]
    (tmp_path / clean.name).write_text("\n".join(lines))
    assert essence(analyzed([tmp_path])) == essence(analyzed([clean]))


@pytest.mark.parametrize(
    "date",
    [
        "2026-01-31 12:00:00 ",
        "2026/01/31 12:00:00.123: ",
        "[2026-01-31T12:00:00+0100] ",
        "Sat Jan 31 12:00:00 UTC 2026 ",
        "Sat 31 Jan 2026 12:00:00 PM CET ",
        "Jan  3 12:00:00 ",
        "12:00:00\t",
        "2026-01-31 12:00 ",
        "Jan 31 12:00 ",
        "1769860800 ",
        "1769860800123 ",
        "1769860800.123456 ",
    ],
)
@pytest.mark.parametrize("form", ["gc-t", "gcutil-h3", "gccapacity-t", "gccause"])
@pytest.mark.parametrize("dates_header", [True, False])
def test_jstat_behind_a_date(date, form, dates_header, tmp_path):
    clean = data(f"samples/jstat/jdk17-g1-{form}.txt")
    dated = each(lambda _, line: date + line if dates_header or "YGC" not in line else line)
    (tmp_path / clean.name).write_bytes(dated(clean.read_text().splitlines()))
    expected, found = (
        [sample.columns for sample in LogSet(group_logs([path])).samples()]
        for path in (clean, tmp_path / clean.name)
    )
    assert expected
    assert found == expected


@pytest.mark.parametrize(
    "form", ["compose in colour", "journald since boot", "grep -Hn", "cat -n", "docker in parts"]
)
@pytest.mark.parametrize("name", ["gc-t", "gcutil-h3", "gccause"])
def test_jstat_behind_any_prefix(form, name, tmp_path):
    clean, saved = data(f"samples/jstat/jdk17-g1-{name}.txt"), tmp_path / "jstat.txt"
    saved.write_bytes(FORMS[form](clean.read_text().splitlines()))
    expected, found = (
        [sample.columns for sample in LogSet(group_logs([path])).samples()]
        for path in (clean, saved)
    )
    assert found == expected
    (checked,), faults = check_files([saved], None)
    assert (checked.rows, faults) == (len(expected), [])


def undecorated(path):
    return [re.sub(r"^(\[[^\]]*\])+ ?", "", line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("jdk8")])
def test_every_undecorated_header_and_exit_is_read_behind_an_unknown_prefix(name, tmp_path):
    lines = [*undecorated(CASES[name]["paths"][0]), "Terminating due to java.lang.OutOfMemoryError"]
    clean, saved = tmp_path / "clean.log", tmp_path / "saved.log"
    clean.write_text("\n".join(lines * 2))
    saved.write_bytes(
        FORMS["journald since boot"](lines) + prefixed("[2.000001] node-b java[9]: ")(lines)
    )
    assert essence(analyzed([saved])) == essence(analyzed([clean]))


def test_another_loggers_words_are_no_header_behind_a_prefix(tmp_path):
    clean = data("corpus/jvm/jdk17-serial-pressure-nodecorators.log")
    lines = [f"12:00:00 INFO jvm - {line}" for line in clean.read_text().splitlines()]
    for at in (30, 1, 0):
        lines[at:at] = ["12:00:00 INFO app - Max Capacity: 10M", "12:00:00 INFO app - Using G1"]
    (tmp_path / clean.name).write_text("\n".join(lines))
    assert essence(analyzed([tmp_path])) == essence(analyzed([clean]))


def is_refused(lines, folder):
    (folder / "gc.log").write_text("\n".join(lines))
    logs = LogSet(group_logs([folder / "gc.log"]))
    runs = analyze_logs(logs).runs
    return not runs and "has its newest line first" in "".join(logs.faults)


@pytest.mark.parametrize("name", CASES)
def test_a_log_with_its_newest_line_first_is_refused(name, tmp_path):
    assert is_refused(reversed(CASES[name]["paths"][0].read_text().splitlines()), tmp_path)


@pytest.mark.parametrize("name", ["jdk8-parallel-steady-verbose", "jdk8-serial-explicit-notime"])
def test_sizes_tell_the_order_of_a_log_with_no_stamps_and_no_header(name, tmp_path):
    lines = [line for line in CASES[name]["paths"][0].read_text().splitlines() if "->" in line]
    assert (is_refused(lines, tmp_path), is_refused(lines[::-1], tmp_path)) == (False, True)


def test_jrockit_with_its_newest_line_first_is_refused(tmp_path):
    lines = [
        f"[INFO ][memory ] [YC#{n}] {n}.100-{n}.120: YC 900KB->100KB (2000KB), 0.020 s, "
        "sum of pauses 19.000 ms, longest pause 19.000 ms."
        for n in range(5, 15)
    ]
    assert (is_refused(lines, tmp_path), is_refused(lines[::-1], tmp_path)) == (False, True)


@pytest.mark.parametrize("header_on_top", [False, True])
@pytest.mark.parametrize("form", ["gc-t", "gcutil-h3", "gccapacity-t", "gccause"])
def test_jstat_with_its_newest_row_first_is_refused(form, header_on_top, tmp_path):
    lines = data(f"samples/jstat/jdk17-g1-{form}.txt").read_text().splitlines()
    assert is_refused(lines[:header_on_top] + lines[header_on_top:][::-1], tmp_path)
    assert "has its newest line first" in check_files([tmp_path / "gc.log"], None)[1][0]


def test_the_uptimes_of_an_idle_jvm_tell_the_order_of_its_rows(tmp_path):
    title, row, *_ = data("samples/jstat/jdk17-g1-gc-t.txt").read_text().splitlines()
    rows = [f"{uptime}.0 {row.split(None, 1)[1]}" for uptime in range(8, 13)]
    assert not is_refused([title, *rows], tmp_path)
    assert is_refused([title, *rows[::-1]], tmp_path)


def two_jvms(name, apart):
    """Each writes a collection's worth of lines in turn. The second is `apart` lines further on."""
    lines = CASES[name]["paths"][0].read_text().splitlines()
    other = [re.sub(r"\dms|\d(?=M\(\d+%\)->)", r"1\g<0>", line) for line in lines[apart:]]
    other = [re.sub(r"T\d\d:", "T23:", line) for line in other]
    turns = range(0, len(other), 7)
    both = {"shop-1": lines, "shop-2": other}
    return [(pod, line) for at in turns for pod, own in both.items() for line in own[at : at + 7]]


@pytest.mark.parametrize("apart", [0, 200])
@pytest.mark.parametrize("row", ["{}  | {}", "[pod/{}/shop] {}", '"{}","{}"', "{1}"])
@pytest.mark.parametrize(
    "name", ["jdk17-g1-leak", "jdk17-zgc-pressure", "jdk11-cms-pressure", "jdk8-cms-steady-stopped"]
)
def test_a_file_in_which_two_jvms_take_turns_is_refused(name, row, apart, tmp_path):
    (tmp_path / "gc.log").write_text("\n".join(row.format(*pair) for pair in two_jvms(name, apart)))
    logs = LogSet(group_logs([tmp_path / "gc.log"]))
    assert not analyze_logs(logs).runs
    assert "has the lines of several JVMs" in "".join(logs.faults)


def test_two_jvms_are_found_with_no_dates_and_the_newest_line_first():
    turns = zip(pauses(300, start=None), pauses(300, ms=7, start=None, first=20), strict=True)
    assert mixed_jvms.has_several_jvms("\n".join([line for turn in turns for line in turn][::-1]))


def test_a_jvm_that_joins_a_long_file_late_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(mixed_jvms, "_INTERVAL_CHARS", 2**20)
    turns = zip(pauses(4000, first=6000), pauses(4000, ms=7), strict=True)
    (tmp_path / "gc.log").write_text("\n".join([*pauses(6000), *map("\n".join, turns)]))
    analyze_logs(logs := LogSet(group_logs([tmp_path / "gc.log"])))
    assert "has the lines of several JVMs" in "".join(logs.faults)


@pytest.mark.parametrize(
    "lines",
    [
        [line for first in range(450, -1, -50) for line in pauses(50, first=first)],
        [line for line in pauses(500) for _ in range(2)],
        [line + "," + line.replace(">", "\\u003e") for line in pauses(500)],
        [line for first in range(0, 500, 5) for line in pauses(5, first=first)[::-1]],
        [line for run in range(100) for line in pauses(5, first=3 + run % 3, ms=1 + run)],
        [f"{date(T0 + 299.7 * n)}: {300 * n}.000: [GC 9K->1K(20K), 0.01 secs]" for n in range(99)],
    ],
    ids=[
        *("files joined newest first", "each line twice", "in two columns", "neighbours swapped"),
        *("a crash loop with no headers", "a clock that is set back"),
    ],
)
def test_one_jvm_at_a_time_is_not_taken_for_several(lines):
    assert not mixed_jvms.has_several_jvms("\n".join(lines))


def test_dates_that_an_application_prints_in_falling_order_are_no_fault(tmp_path):
    backups = [f"2026-01-{day}T12:00:00.000+0000: a backup" for day in range(28, 10, -1)]
    (tmp_path / "out.log").write_text("\n".join([*backups, *pauses(3)]))
    assert analyzed([tmp_path / "out.log"])["summary"]["pause_count"] == 3


def test_short_runs_whose_uptimes_happen_to_fall_are_no_fault(tmp_path):
    banner = data("corpus/jvm/jdk8-parallel-leak.log").read_text().splitlines()[:3]
    runs = ([*banner, f"{9 - n}.000: [GC 9K->1K(20K), 0.00{n + 1} secs]"] for n in range(5))
    (tmp_path / "gc.log").write_text("\n".join(line for run in runs for line in run))
    assert analyzed([tmp_path])["summary"]["pause_count"] == 5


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
    logs = LogSet(group_logs([tmp_path, tmp_path / "gc.log"]))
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
        (tmp_path / f"{name}.log").write_text("\n".join(pauses(20, ms=ord(name) / 10, first=5)))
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
    title, *rows = data("samples/jstat/jdk17-g1-gccause.txt").read_text().splitlines()
    saved(
        tmp_path,
        "\n".join([title, *rows[:4], *[rows[4]] * 20]),
        "\n".join([*[rows[4]] * 20, rows[5]]),
    )
    assert len(list(LogSet(group_logs([tmp_path])).samples())) == 4 + 20 + 20 + 1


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
    (run,) = analyze_logs(LogSet(group_logs([tmp_path])), last_run=True).runs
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
    runs = (header(None) + pauses(1, ms=1 + n / 1000, start=None) for n in range(2500))
    (tmp_path / "gc.log").write_text("\n".join(line for run in runs for line in run))
    result = analyzed([tmp_path])
    assert (result["summary"]["pause_count"], result["run_count"], len(result["runs"])) == (
        2500,
        2500,
        1000,
    )


def test_a_bad_file_costs_only_itself(rotated, tmp_path):
    whole = gzip.compress("\n".join(header() + pauses(5000)).encode())
    (tmp_path / "cut.gz").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "false.gz").write_bytes(whole[:10] + b"\xff" * 100)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"x" * 40_000_000))
    logs = LogSet(
        group_logs([tmp_path / "cut.gz", tmp_path / "false.gz", tmp_path / "bomb.gz", *rotated])
    )
    cut, good = analyze_logs(logs).runs
    assert 2000 < cut.totals.pause_count < 3000
    assert good.totals.pause_count == CASES["jdk21-g1-premature-rotated"]["pause_count"]
    for fault, cause in zip(logs.faults, ("cut short", "Can't read", "200 times"), strict=True):
        assert cause in fault


def test_a_bad_last_file_does_not_cost_the_event_before_it(tmp_path):
    full = "[{0}.000s][info][gc] GC({0}) Pause Full (System.gc()) 30M->10M(64M) 9.000ms\n"
    (tmp_path / "gc.log.0").write_text("".join(map(full.format, (1, 2, 3))))
    (tmp_path / "gc.log.1.gz").write_bytes(gzip.compress(b"lost")[:12])
    logs = LogSet(group_logs([tmp_path]))
    assert [event.gc_id for event in logs.events()] == [1, 2, 3]
    assert logs.faults == [f"{tmp_path / 'gc.log.1.gz'} is cut short."]


def test_a_file_that_is_cut_short_within_a_pause_is_no_hung_jvm(tmp_path):
    lines = [*pauses(3, start=None), "[4.000s][info][gc,start] GC(3) Pause Full (System.gc())", ""]
    (tmp_path / "gc.gz").write_bytes(gzip.compress("\n".join(lines).encode())[:-8])
    analysis = analyze_logs(LogSet(group_logs([tmp_path / "gc.gz"])))
    assert analysis.runs[0].totals.pause_count == 3
    assert not analysis.findings()


def test_a_folder_that_cannot_be_listed_is_a_fault(tmp_path, monkeypatch):
    def scandir(path, listing=os.scandir):  # root can read a folder of any mode
        if path != str(tmp_path):
            raise PermissionError(13, "Permission denied", path)
        return listing(path)

    (tmp_path / "gc.log").write_text("\n".join(pauses(3)))
    (tmp_path / "node-2").mkdir()
    (tmp_path / "lost+found").mkdir()
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", scandir)
        logs = LogSet(group_logs([tmp_path]))
    assert len(list(logs.events())) == 3
    assert logs.faults == [f"Can't read {tmp_path / 'node-2'}: Permission denied."]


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
    analysis = analyze_logs(LogSet(two_runs, period=Period.parse(since, until)), last_run)
    assert [run.totals.pause_count for run in analysis.runs] == counts


def test_a_part_is_observed_from_its_first_collection_to_its_last(two_runs):
    first, _ = analyze_logs(LogSet(two_runs, period=Period.parse("11", "20"))).runs
    assert first.totals.statistics()["gc_tot_load"] == pytest.approx(100 / 9.1)


@pytest.mark.parametrize(
    ("name", "since", "message"),
    [("jdk17-g1-leak", "2026-01-01", "no dates"), ("jdk8-g1-pressure-dateonly", "5", "no uptimes")],
)
def test_a_clock_that_the_log_lacks_is_named(name, since, message):
    logs = LogSet(group_logs(CASES[name]["paths"]), period=Period.parse(since, None))
    assert not analyze_logs(logs).runs
    assert message in logs.faults[0]


def test_a_clock_that_a_log_with_no_pauses_lacks_is_named(tmp_path):
    (log := tmp_path / "gc.log").write_text("\n".join(cycles(range(1, 5))) + "\n")
    logs = LogSet(group_logs([log]), period=Period.parse("2026-01-01", None))
    assert not analyze_logs(logs).runs
    assert "no dates" in logs.faults[0]


@pytest.mark.parametrize(("since", "until"), [("01/02/2026", None), ("9", "5")])
def test_a_bad_period_is_refused(since, until):
    with pytest.raises(UserError):
        Period.parse(since, until)


def test_an_event_with_the_last_stamp_of_an_overlap_is_new(tmp_path):
    twins = [pause(9, 10), pause(10, 10, ms=0.1)]
    (tmp_path / "gc.log.0").write_text("\n".join(header() + pauses(9) + twins[:1]))
    (tmp_path / "gc.log").write_text("\n".join(pauses(4, first=5) + twins))
    assert analyzed([tmp_path])["summary"]["pause_count"] == 11
