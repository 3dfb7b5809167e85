import pytest

from pipeline.agent.filebeat import Envelopes, FilebeatFields, LineSplitter, joined
from pipeline.agent.last_line import lines_by_block
from pipeline.files.source import find_files
from tests.support.logs import header, pauses
from tests.support.needs import data
from tests.support.stages import Stages


def lines_sent(log, content):
    log.write_bytes(content)
    [file] = find_files(log)
    return [line for lines in lines_by_block(file, LineSplitter(str(log))) for line in lines]


def shipped(log, *contents):
    stages, envelopes = Stages(), Envelopes(FilebeatFields(host="web-1"))
    for content in contents:
        lines = joined(lines_sent(log, content))
        stages.send(envelopes.value(line, stages.now) for line in lines).wait(15)
    total = stages.settle().total()
    faults = stages.counts["gaps", ""] + len(stages.dead_letters())
    return total.pause_count, round(total.pause_total_seconds, 6), faults


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("count", [5, 1500])
def test_a_whole_last_line_with_no_end_counts_once(tmp_path, encoding, line_end, count):
    whole, grown = (
        line_end.join([*header(), *pauses(n)]).encode(encoding) for n in (count, count + 2)
    )
    log = tmp_path / "gc.log"
    assert shipped(log, whole) == (count, count / 100, 0)
    assert shipped(log, whole, whole, grown) == (count + 2, (count + 2) / 100, 0)


@pytest.mark.parametrize("missing", [0, 20, 60, 120])
@pytest.mark.parametrize("line", [20, 88])
@pytest.mark.parametrize(
    "name", ["jdk8-parallel-leak", "jdk8-parallel-premature-adaptive", "jdk25-serial-leak-gconly"]
)
def test_a_log_that_was_shipped_in_mid_line_is_exact_once_it_is_shipped_whole(
    tmp_path, name, line, missing
):
    lines, log = data(f"corpus/jvm/{name}.log").read_bytes().split(b"\n"), tmp_path / "gc.log"
    begun, whole = b"\n".join(lines[: line + 1]), b"\n".join([*lines[:130], b""])
    assert shipped(log, begun[: len(begun) - missing], whole) == shipped(log, whole)


def test_a_profiler_s_last_record_is_sent_only_if_it_is_whole(tmp_path):
    content = data("samples/profiler/console-jdk17-g1.txt").read_bytes()
    record = next(line for line in content.splitlines() if b"processUuid" in line)
    sent = [len(lines_sent(tmp_path / "out", text)) for text in (record, record[:-1])]
    assert sent == [1, 0]
