"""The path that `ship` gives each file. The stages count what reaches the topic, with no worker."""

import json
import os
import shutil
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from pipeline.agent import line_hashes, shipment, shipped_logs
from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.shipper import Shipper
from pipeline.ingest.log_names import without_rotation
from pipeline.kafka.clients import client_config
from tests.support.cluster import Cluster
from tests.support.corpus import analyzed
from tests.support.logs import GC, GCUTIL, T0, cycles, header, jstat_rows, pauses, text
from tests.support.stages import Stages


class Topic:
    def __init__(self, cluster, state):
        self.cluster, self.state = cluster, state

    @property
    def records(self):
        config = {"group.id": "test", "enable.auto.commit": False, "enable.partition.eof": True}
        config = client_config(self.cluster.settings, config | {"fetch.wait.max.ms": 10})
        with closing(Consumer(config)) as consumer:
            consumer.assign([TopicPartition(self.cluster.topics.logs, 0, OFFSET_BEGINNING)])
            messages = takewhile(lambda message: not message.error(), iter(consumer.poll, None))
            return [message.value() for message in messages]

    def ship(self, *paths, **labels):
        with self._shipper(labels) as shipper:
            shipment.Shipment(paths, follow=False).send_fixed(shipper)

    def follow(self, *paths):
        """Runs the decorated generator, with one poll before it and one at each `yield`."""

        def run(steps):
            def polls():
                yield False
                yield from (False for _ in steps())
                yield True

            with self._shipper({}) as shipper:
                shipment.Shipment(paths, follow=True).follow(shipper, polls().__next__, print)

        return run

    @contextmanager
    def _shipper(self, labels):
        shipper = Shipper(self.cluster.settings, FilebeatFields(**labels), state=self.state)
        yield shipper
        shipper.flush()

    def paths(self):
        return list(dict.fromkeys(map(_path_of, self.records)))

    def counts(self):
        """The pauses under each path, in the order of the paths' first use."""
        by_path = defaultdict(list)
        for record in self.records:
            by_path[_path_of(record)].append(record)
        return [_pauses(records).total() for records in by_path.values()]

    def counts_by_jvm(self):
        return _pauses(self.records)


def _path_of(record):
    return without_rotation(json.loads(record)["log"]["file"]["path"])


def _stages_after(records):
    stages = Stages(time.time())
    for record in records:
        stages.send([record]).wait(1)
    return stages.settle()


def _pauses(records):
    counts = Counter()
    for window in _stages_after(records).windows():
        counts[window.jvm] += window.pause_count or 0
    return counts


@pytest.fixture
def topic(brokers, tmp_path, monkeypatch):
    monkeypatch.setattr(shipment, "_POLL_SECONDS", 0)
    return Topic(Cluster(brokers, tmp_path, partitions=1), tmp_path / "state")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop/gc.log"


@pytest.fixture
def other(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "elsewhere/other.txt"


def write(file, *parts, mode="w"):
    with file.open(mode) as stream:
        stream.write(text(*parts))


def jstat(file, counts, start=T0, title=GCUTIL, mode="w"):
    """Each row is written when the JVM that began at `start` has that uptime."""
    rows = jstat_rows(title, counts)
    write(file, [title] if mode == "w" else [], rows, mode=mode)
    os.utime(file, (start + counts[-1],) * 2)


SHORT = [*header(None), *pauses(1, start=None)]


@pytest.mark.parametrize("is_followed", [False, True])
@pytest.mark.parametrize("later", [0, 4])
def test_a_short_log_counts_once_after_a_move(topic, log, other, is_followed, later):
    if is_followed:
        write(log, SHORT[:-1])

        @topic.follow(log)
        def _():
            yield write(log, SHORT[-1:], mode="a")
    else:
        write(log, SHORT)
        topic.ship(log)
    write(log.rename(other), pauses(later, start=None, first=1), mode="a")
    topic.ship(other)
    assert topic.counts() == [1 + later]


def test_a_short_log_with_no_pauses_keeps_its_path_after_a_move(topic, log, other):
    write(log, cycles(range(1, 4)))
    topic.ship(log)
    write(log.rename(other), cycles(range(1, 30)))
    topic.ship(other)
    assert topic.paths() == [str(log)]


def test_a_twin_that_gets_a_deleted_log_s_inode_is_its_own(topic, log):
    write(log, SHORT)
    topic.ship(log)
    inode = log.stat().st_ino
    log.unlink()
    for twin in (log.with_name(f"twin-{n}.log") for n in range(200)):
        write(twin, SHORT)
        if twin.stat().st_ino == inode:
            break
    else:
        pytest.skip("this file system did not reuse the inode")
    topic.ship(twin)
    assert topic.counts() == [1, 1]


def test_a_jvm_that_overwrites_a_moved_short_log_is_its_own(topic, log, other):
    write(log, SHORT)
    topic.ship(log)
    write(log.rename(other), header(None), pauses(1, ms=20, start=None))
    topic.ship(other)
    assert topic.counts() == [1, 1]


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize("is_part_first", [False, True])
def test_a_part_that_is_shipped_alone_counts_once(topic, log, other, start, is_part_first):
    write(log, header(start), pauses(20, start=start))
    write(other, pauses(5, start=start, first=10))
    for file in (other, log) if is_part_first else (log, other):
        topic.ship(file)
    assert topic.counts() == [20]


def test_a_part_of_a_rotated_file_of_a_moved_log_counts_once(topic, log, other):
    write(log.with_name("gc.log.0"), header(), pauses(20))
    write(log, pauses(5, first=20))
    topic.ship(log.parent)
    topic.ship(log.parent.rename(log.parent.with_name("moved")))
    write(other, pauses(5, first=10))
    topic.ship(other)
    assert topic.counts() == [25]


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_a_part_that_begins_within_a_line_keeps_its_log_s_path(topic, log, other, start):
    write(log, header(start), pauses(20, start=start))
    other.write_text(text(pauses(5, start=start, first=10))[3:])
    for file in log, other:
        topic.ship(file)
    assert topic.paths() == [str(log)]


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize("is_part_first", [False, True])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_part_counts_once_if_the_file_that_came_first_is_gone(
    topic, log, other, start, is_part_first, line_end
):
    log.write_text(text(header(start), pauses(500, start=start)), newline=line_end)
    write(other, pauses(5, start=start, first=400))
    for file in (other, log) if is_part_first else (log, other):
        topic.ship(file)
        file.unlink()
    assert topic.counts() == [500]


def test_a_part_of_a_followed_log_that_is_gone_counts_once(topic, log, other):
    write(log, header(None))

    @topic.follow(log)
    def _():
        for n in range(8):
            yield write(log, pauses(1, start=None, first=n), mode="a")

    log.unlink()
    for first in 1, 6:
        write(other, pauses(2, start=None, first=first))
        topic.ship(other)
    assert topic.paths() == [str(log)]


def test_a_part_of_a_log_in_an_archive_counts_once(topic, log, other):
    write(log, header(), pauses(20))
    topic.ship(Path(shutil.make_archive(other, "gztar", log.parent)))
    write(other, pauses(5, first=10))
    topic.ship(other)
    assert topic.counts() == [20]


def test_a_copy_that_leaves_lines_out_does_not_make_its_log_s_lines_unknown(topic, log, other):
    write(log, header(), lines := pauses(20))
    write(other, lines[::4])
    for file in log, other:
        topic.ship(file)
        file.unlink()
    write(other, lines[1:3])
    topic.ship(other)
    assert topic.paths() == [str(log)]


@pytest.mark.parametrize("is_copy_first", [False, True])
@pytest.mark.parametrize("first", [9, 12, 24, 30])
def test_a_copy_with_no_middle_leaves_each_part_of_its_log_known(
    topic, log, other, is_copy_first, first
):
    write(log, header(None), lines := pauses(40, start=None))
    write(other, header(None), lines[:10], lines[25:])
    for file in [other, log] * 2 if is_copy_first else [log, other] * 2:
        topic.ship(file)
    assert len(list(topic.state.glob("lines/*"))) == 2
    log.unlink()
    write(other, lines[first : first + 2])
    topic.ship(other)
    assert len(topic.paths()) == 1
    if not is_copy_first:
        assert topic.counts() == [40]


def test_a_log_is_known_by_a_sample_that_was_also_shipped_with_no_middle(topic, log, other):
    write(log, header(), lines := pauses(40))
    for sample in lines[10:30], lines[10:15] + lines[25:30]:
        write(other, sample)
        topic.ship(other)
    other.unlink()
    topic.ship(log)
    assert topic.counts() == [40]


@contextmanager
def pipe_of(*parts):
    reading, writing = os.pipe()
    os.write(writing, text(*parts).encode())
    os.close(writing)
    yield Path(f"/dev/fd/{reading}")
    os.close(reading)


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
@pytest.mark.parametrize("first", [10, 20], ids=["shipped", "logged since"])
def test_a_part_that_is_piped_counts_once(topic, log, start, first):
    write(log, header(start), pauses(20, start=start))
    topic.ship(log)
    write(log, pauses(10, start=start, first=20), mode="a")
    with pipe_of(pauses(5, start=start, first=first)) as pipe:
        topic.ship(pipe)
    topic.ship(log)
    assert topic.counts() == [30]


@pytest.mark.parametrize(("jvm", "counts"), [("shop-1", [20]), (None, [5, 20])])
def test_a_log_takes_the_path_of_a_piped_part_only_if_that_is_one_jvm_s(topic, log, jvm, counts):
    write(log, header(), pauses(20))
    with pipe_of(pauses(5, first=10)) as pipe:
        topic.ship(pipe, jvm=jvm)
    topic.ship(log, jvm=jvm)
    assert topic.counts() == counts


@pytest.mark.parametrize("is_piped", [True, False])
def test_two_logs_whose_beginnings_had_one_name_are_followed_apart(topic, log, other, is_piped):
    sample = log.with_name("sample.txt")
    logs = {file: header(None) + pauses(20, ms, start=None) for file, ms in ((log, 9), (other, 11))}
    for file, lines in logs.items():
        write(file, lines[:10])
        write(sample, lines[:8])
        with pipe_of(lines[:8]) as pipe:
            topic.ship(pipe if is_piped else sample)

    @topic.follow(*logs)
    def _():
        for at in range(10, len(logs[log])):
            yield [write(file, [lines[at]], mode="a") for file, lines in logs.items()]

    assert topic.counts() == [40]
    assert len(_stages_after(topic.records).jvms()) == 2


@pytest.mark.parametrize("start", [T0, None], ids=["dated", "undated"])
def test_a_log_and_its_copy_that_both_grow_are_one_run(topic, log, other, start):
    for file in log, other:
        write(file, header(start), pauses(5, start=start))
        topic.ship(file)

    @topic.follow(log, other)
    def _():
        for n in range(5, 20):
            for file in (log, other) if n % 2 else (other, log):
                yield write(file, pauses(1, start=start, first=n), mode="a")

    assert topic.counts() == [20]
    assert len(_stages_after(topic.records).jvms()) == 1


def test_logs_whose_samples_had_one_name_stay_apart(topic, log, other):
    logs = {log: T0, log.with_name("billing.log"): T0 + 1000}
    for file, start in logs.items():
        write(file, header(start), pauses(20, start=start))
        write(other, pauses(5, start=start, first=15))
        topic.ship(other)
    other.unlink()
    topic.ship(*logs)
    assert topic.counts() == [10, 20, 20]


def test_a_log_is_compared_with_a_part_whose_hashes_are_gone(topic, log, other):
    write(log, header(), pauses(20))
    write(other, pauses(5, first=10))
    topic.ship(other)
    shutil.rmtree(topic.state / "lines")
    topic.ship(log)
    assert topic.counts() == [20]


def test_the_ten_lines_that_tail_begins_with_need_no_signature(topic, log):
    write(log, lines := cycles(range(1, 41)))
    topic.ship(log)
    with pipe_of(lines[-10:]) as pipe:
        topic.ship(pipe)
    assert topic.paths() == [str(log)]


def test_a_part_of_a_log_that_was_piped_counts_once(topic, other):
    with pipe_of(header(), pauses(20)) as pipe:
        topic.ship(pipe)
    write(other, pauses(5, first=10))
    topic.ship(other)
    assert topic.counts() == [20]


def two_logs(topic, log):
    latest = log.with_name("latest.log")
    for file, start in (log, T0), (latest, T0 + 1000):
        for claim in topic.state.glob("*/*"):
            os.utime(claim, (time.time() - 60,) * 2, follow_symlinks=False)
        write(file, header(start), pauses(20, start=start))
        topic.ship(file)
    return log, latest


@pytest.mark.parametrize("limit", ["_COMPARED_FILES", "_COMPARED_BYTES"])
@pytest.mark.parametrize("is_latest", [True, False])
def test_only_the_latest_logs_are_read_again(topic, log, other, monkeypatch, limit, is_latest):
    logs, unshipped = two_logs(topic, log), pauses(5, start=T0 + 1000 * is_latest, first=20)
    write(logs[is_latest], unshipped, mode="a")
    monkeypatch.setattr(shipped_logs, limit, 1 if "FILES" in limit else logs[1].stat().st_size)
    write(other, unshipped)
    topic.ship(other)
    assert (str(other) not in topic.paths()) == is_latest


@pytest.mark.parametrize(
    "limit", [("_MOST_FILES", 1), ("_FOLDER_BYTES", 600), ("REMEMBERED_SECONDS", 30)]
)
@pytest.mark.parametrize("is_latest", [True, False])
def test_only_the_latest_logs_keep_their_hashes(topic, log, other, monkeypatch, limit, is_latest):
    monkeypatch.setattr(line_hashes, *limit)
    for file in two_logs(topic, log):
        file.unlink()
    write(other, pauses(5, start=T0 + 1000 * is_latest, first=10))
    topic.ship(other)
    assert (str(other) not in topic.paths()) == is_latest


def test_half_a_hash_costs_no_other(topic, log, other):
    write(log, header(), pauses(20))
    topic.ship(log)
    log.unlink()
    (record,) = topic.state.glob("lines/*")
    os.truncate(record, record.stat().st_size - 3)
    write(other, pauses(5, first=10))
    topic.ship(other)
    assert topic.counts() == [20]


def test_a_long_log_keeps_the_hashes_of_its_latest_lines(topic, log, other, monkeypatch):
    monkeypatch.setattr(line_hashes, "_MOST_LINES", 400)
    write(log, header(), pauses(2000))
    write(other, header(), pauses(10), pauses(380, first=100))
    for file in log, log, other:
        topic.ship(file)
    (record,) = topic.state.glob("lines/*")
    assert record.stat().st_size < 8 * 700
    log.unlink()
    for first in 1610, 1900:
        write(other, pauses(5, first=first))
        topic.ship(other)
    assert topic.paths() == [str(log)]


@pytest.mark.parametrize("is_together", [False, True])
def test_a_part_of_jstat_that_is_named_as_a_rotated_file_counts_once(topic, log, is_together):
    jstat(log, range(100, 600))
    jstat(part := log.with_name("gc.log.1"), range(300, 350), T0 + 5000)
    for paths in [(log, part)] if is_together else [[log], [part]]:
        topic.ship(*paths)
    assert topic.counts() == [499]


def test_a_file_with_only_jstat_s_header_does_not_join_two_jvms(topic, log):
    jstat(log.with_name("gc.log.2"), range(100, 120))
    write(lone := log.with_name("gc.log.1"), [GCUTIL])
    os.utime(lone, (T0 + 200,) * 2)
    jstat(log, range(9000, 9010), T0 - 8700, mode="a")
    topic.ship(log.parent)
    assert topic.counts() == [run["pause_count"] for run in analyzed([log.parent])["runs"]]
    assert topic.counts() == [19, 9]


def test_jstat_whose_header_is_in_a_file_of_its_own_may_be_shipped_again_and_again(topic, log):
    write(lone := log.with_name("gc.log.2"), [GCUTIL])
    os.utime(lone, (T0,) * 2)
    jstat(log.with_name("gc.log.1"), range(100, 111), mode="a")
    jstat(log, range(5, 23), T0 + 2000)
    for _ in range(3):
        topic.ship(log.parent)
    assert topic.counts() == [10, 17]


def test_a_part_of_jstat_counts_once(topic, log, other):
    jstat(log, range(100, 120))
    jstat(other, range(110, 115))
    for file in log, other:
        topic.ship(file)
    assert topic.counts() == [19]


@pytest.mark.parametrize("first", [0, 10])
def test_undated_logs_that_share_one_pause_stay_apart(topic, log, other, first):
    write(log, pauses(20, start=None))
    write(other, pauses(1, start=None, first=first), pauses(1, ms=20, start=None, first=first + 1))
    for file in log, other:
        topic.ship(file)
    assert topic.counts() == [20, 2]


def test_a_part_is_not_compared_with_logs_of_other_labels(topic, log, other):
    write(log, header(), pauses(20))
    write(other, pauses(5, first=10))
    topic.ship(log, app="shop")
    topic.ship(other, app="billing")
    assert topic.counts() == [20, 5]


@pytest.fixture
def forms(log):
    forms = {log.with_name("gc.txt"): GC, log.with_name("gcutil.txt"): GCUTIL}
    for file, title in forms.items():
        jstat(file, range(100, 105), title=title)
    return forms


@pytest.mark.parametrize("overwritten", [0, 1])
@pytest.mark.parametrize("first", [1, 9000])
def test_another_jvm_overwrites_one_of_two_followed_forms(topic, forms, overwritten, first):
    taken, kept = list(forms)[overwritten], list(forms)[1 - overwritten]
    start = T0 + 105 - first

    @topic.follow(*forms)
    def _():
        yield write(taken, [forms[taken]])
        for n in range(4):
            yield jstat(taken, [first + n], start, forms[taken], mode="a")
            yield jstat(kept, [105 + n], title=forms[kept], mode="a")

    assert topic.counts() == [8, 3]
    assert topic.counts_by_jvm().total() == 11


def test_one_of_two_followed_forms_is_restarted_for_the_same_jvm(topic, forms):
    kept, restarted = forms

    @topic.follow(*forms)
    def _():
        yield jstat(kept, range(105, 400), title=GC, mode="a")
        yield jstat(restarted, [400])
        for n in range(401, 404):
            yield [jstat(file, [n], title=title, mode="a") for file, title in forms.items()]

    assert topic.counts() == [303]


def test_two_followed_forms_count_once_in_a_crash_loop(topic, forms):
    @topic.follow(*forms)
    def _():
        for run in 1, 2, 3:
            for counts, mode in ([run], "w"), (range(run + 1, run + 5), "a"):
                for file in list(forms)[:: (-1) ** run]:
                    yield jstat(file, counts, T0 + 200 * run, forms[file], mode)

    assert topic.counts_by_jvm() == {"gc.txt": 16}


@pytest.mark.parametrize("first", [1, 170, 9000])
@pytest.mark.parametrize("is_moved_one_first", [False, True])
def test_jstat_is_moved_and_another_jvm_s_starts_at_its_path(
    topic, log, other, first, is_moved_one_first
):
    jstat(log, range(100, 105))
    topic.ship(log)
    log.rename(other)
    for n in range(3):
        jstat(other, [105 + n], mode="a")
        jstat(log, [first + n], T0 + 105 - first, mode="a" if n else "w")
        for file in (other, log) if is_moved_one_first else (log, other):
            topic.ship(file)
    assert topic.counts() == [7, 2]


@pytest.mark.parametrize("name", ["moved.txt", "gc.log.old"])
def test_followed_jstat_is_moved_and_another_jvm_s_starts_at_its_path(topic, log, name):
    now = time.time()  # a follower lets go of a moved file that is not written any more
    jstat(log, range(100, 105), now - 105)

    @topic.follow(log)
    def _():
        moved = log.rename(log.with_name(name))
        for n in range(3):
            yield jstat(log, [9000 + n], now - 9000, mode="a" if n else "w")
            yield jstat(moved, [105 + n], now - 105, mode="a")

    assert topic.counts() == [7, 2]


def test_jstat_of_jvms_that_started_together_is_told_apart_by_a_lower_counter(topic, log, other):
    jstat(log, range(100, 105))
    topic.ship(log)
    log.rename(other)
    write(log, [GCUTIL, f"105.0 {'9.0 ' * 6}50 0.500 0 0.000 0.500"])
    os.utime(log, (T0 + 105,) * 2)
    topic.ship(log)
    assert len(topic.paths()) == 2


def test_one_jvm_s_jstat_stays_one_series_in_new_files(topic, log, other):
    for count in 100, 110, 120:
        jstat(other, [count])
        topic.ship(other.replace(log))
    assert topic.counts() == [20]


def test_followed_jstat_stays_one_series_when_it_is_rotated(topic, log):
    jstat(log, range(100, 105))

    @topic.follow(log)
    def _():
        for n in 1, 2:
            log.rename(f"{log}.{n}")
            yield jstat(log, range(100 + 10 * n, 105 + 10 * n))

    assert topic.counts() == [24]


def test_jstat_that_overwrites_its_only_file_keeps_the_path(topic, log):
    """Nothing else can still be written under that path, so the file's time does not matter."""
    for first in 100, 103, 106:
        write(log, [GCUTIL], jstat_rows(GCUTIL, range(first, first + 5)))
        topic.ship(log)
    assert topic.counts() == [10]


def test_rotated_jstat_files_that_lost_their_times_stay_one_series(topic, log, other):
    for first, file in (110, log), (100, f"{log}.1"):
        jstat(other, range(first, first + 5))
        shutil.copy(other, file)
    topic.ship(log.parent)
    assert topic.counts() == [14]


@pytest.mark.parametrize("firsts", [(100, 9000), (9000, 100), (100, 30)])
def test_two_live_jvms_whose_jstat_is_named_by_pid_stay_apart(topic, log, firsts):
    files = [log.with_name(f"gc.log.{pid}") for pid in (4711, 4712)]
    for rows, mode in (range(5), "w"), (range(5, 8), "a"):
        for file, first in zip(files, firsts, strict=True):
            jstat(file, [first + n for n in rows], T0 - first, mode=mode)
        topic.ship(*files)
    assert topic.counts() == [run["pause_count"] for run in analyzed(files)["runs"]] == [7, 7]


@pytest.mark.parametrize("overlap", [0, 3])
def test_jstat_that_goes_on_in_files_that_are_copied_late_is_one_series(topic, log, other, overlap):
    for n in range(3):
        jstat(other, range(100 + 10 * n - overlap, 110 + 10 * n), T0 + 3600 * n)
        topic.ship(other.replace(log))
    assert topic.counts() == [29 + overlap]


def test_a_run_s_early_jstat_does_not_join_the_jvm_whose_rows_it_leads_up_to(topic, log):
    files = (T0, 100), (T0, 200), (T0 + 2000, 95), (T0 + 2000, 195)
    for n, (start, first) in enumerate(files):
        jstat(log.with_name(f"gc.log.{n}"), range(first, first + 100, 10), start)
    topic.ship(log.parent)
    assert topic.counts() == [190, 190]


def test_a_live_file_of_jstat_with_no_header_goes_with_the_latest_jvm(topic, log):
    jstat(log.with_name("gc.log.2"), range(10, 1000, 10))
    jstat(log.with_name("gc.log.1"), range(5, 500, 10), T0 + 2000)
    jstat(log, range(505, 700, 10), T0 + 2000, mode="a")
    topic.ship(log.parent)
    assert topic.counts() == [980, 690]


def test_a_followed_jstat_is_not_taken_for_the_one_whose_first_row_it_follows(topic, log, other):
    now = time.time()
    jstat(log, [1, 2], now - 1000)

    @topic.follow(log)
    def _():
        yield jstat(log, [1000], now - 1000, mode="a")
        log.rename(other)
        for n in range(3):
            yield jstat(log, [5 + n], now - 4, mode="a" if n else "w")
            yield jstat(other, [1001 + n], now - 1000, mode="a")

    assert topic.counts() == [1002, 2]


@pytest.mark.parametrize(("late", "counts"), [(30, [4 * 200 - 190]), (99, [10] * 4)])
def test_jstat_that_is_fetched_late_never_counts_its_growth_twice(topic, log, other, late, counts):
    for n in range(4):
        jstat(other, [100 + 200 * n, 110 + 200 * n], T0 + late * (n % 2))
        topic.ship(other.replace(log))
    assert topic.counts() == counts


def test_daily_files_of_jstat_stay_apart_where_the_jvm_restarted(topic, log):
    jstat(log.with_name("gc.log-20260101"), range(500, 510), T0 - 1000)
    for day, counts in (2, range(3, 9)), (3, range(20, 31)):
        jstat(log.with_name(f"gc.log-2026010{day}"), counts, T0 + 200)
        topic.ship(log.parent)
    assert topic.counts() == [9, 27]
    result = analyzed([log.parent])
    assert [run["pause_count"] for run in result["runs"]] == [9, 27]


def test_jstat_files_that_follow_on_are_one_series_whenever_they_were_fetched(topic, log):
    for n, first in enumerate((100, 120, 110)):
        jstat(log.with_name(f"gc.log.{n}"), range(first, first + 5), T0 + 600 * n)
    topic.ship(log.parent)
    assert topic.counts() == [analyzed([log.parent])["summary"]["pause_count"]] == [24]


def test_an_earlier_jvm_s_file_that_is_shipped_late_leaves_the_live_jvm_its_path(topic, log):
    jstat(log, range(10, 15), T0 + 2000)
    topic.ship(log)
    jstat(log.with_name("gc.log.1"), range(500, 510))
    topic.ship(log.parent)
    log.rename(log.with_name("gc.log.0"))
    jstat(log, range(15, 20), T0 + 2000)
    topic.ship(log.parent)
    assert topic.counts() == [9, 9]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_jstat_files_keep_their_times_in_an_archive(topic, log, other, kind):
    jstat(log.with_name("gc.log.1"), range(500, 510))
    jstat(log, range(10, 15), T0 + 2000)
    archive = Path(shutil.make_archive(other, kind, log.parent))
    topic.ship(archive)
    assert topic.counts() == [run["pause_count"] for run in analyzed([archive])["runs"]] == [9, 4]


def test_jstat_that_restarts_in_a_file_and_is_rotated_by_copying(topic, log):
    jstat(log.with_name("gc.log.2"), range(10, 500, 10))
    jstat(middle := log.with_name("gc.log.1"), range(500, 900, 10), mode="a")
    write(middle, [GCUTIL], mode="a")
    jstat(middle, range(5, 300, 10), T0 + 900, mode="a")
    jstat(log, range(305, 700, 10), T0 + 900, mode="a")
    topic.ship(log.parent)
    assert Stages(time.time()).send(topic.records).settle().total().pause_count == 880 + 690


def test_a_folder_with_a_restart_in_a_file_may_be_shipped_again_and_again(topic, log):
    jstat(log, range(10, 500, 10))
    topic.ship(log.parent)
    log.rename(log.with_name("gc.log.2"))
    jstat(log, range(500, 800, 10))
    topic.ship(log.parent)
    write(log, [GCUTIL], mode="a")
    jstat(log, range(5, 300, 10), T0 + 800, mode="a")
    topic.ship(log.parent)
    log.rename(log.with_name("gc.log.1"))
    jstat(log, range(305, 1000, 10), T0 + 800)
    topic.ship(log.parent)
    assert topic.counts() == [780 + 290, 690]


def test_two_followed_forms_count_once_when_both_are_rotated(topic, forms):
    @topic.follow(*forms)
    def _():
        for file, title in forms.items():
            file.rename(f"{file}.1")
            jstat(file, range(105, 110), title=title)
        yield

    assert topic.counts() == [9]


def test_jstat_that_is_truncated_after_each_shipment_goes_on_after_a_restart(topic, log):
    jstat(log, range(10, 900, 10))
    topic.ship(log)
    jstat(log, range(5, 300, 10), T0 + 900)
    topic.ship(log)
    write(log, jstat_rows(GCUTIL, range(305, 500, 10)))
    topic.ship(log)
    assert topic.counts() == [880 + 490]
