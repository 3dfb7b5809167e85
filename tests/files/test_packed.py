"""Compressed files, archives, and files that are no logs."""

import bz2
import gzip
import io
import lzma
import random
import re
import subprocess
import sys
import tarfile
import zipfile

import pytest

from pipeline.agent.shipment import Shipment
from pipeline.errors import UserError
from pipeline.files.analysis import analyze_logs
from pipeline.files.compression import zstd
from pipeline.files.logs import group_logs
from pipeline.files.reading import LogSet
from tests.support.logs import header, pauses

OLDER, NEWER = (
    "\n".join(lines).encode() + b"\n" for lines in (header() + pauses(30), pauses(20, first=30))
)
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
HEAP_DUMP = b"JAVA PROFILE 1.0.2\0\0\0\0\x08" + bytes(20) + OLDER  # a heap can hold log lines
NOISE = random.Random(1).randbytes(50_000)


def tar_of(**files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def read(*paths):
    """Each run's pauses, the faults, and the names of the files that were skipped."""
    logs = LogSet(group_logs(paths))
    counts = [run.totals.pause_count for run in analyze_logs(logs).runs]
    return counts, logs.faults, [file.path.name for file in logs.skipped]


@pytest.mark.parametrize("name", ["gc.log.1.{}", "gc.log.{}.1", "gc.log.1"])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_is_part_of_its_log(suffix, name, tmp_path):
    older = saved(tmp_path, name.format(suffix), COMPRESSORS[suffix](OLDER))
    live = saved(tmp_path, "gc.log", NEWER)
    assert read(tmp_path) == ([50], [], [])
    shipment = Shipment([live, older], follow=True)
    assert [[file.path for file in log] for log in shipment.logs] == [[older, live]]
    assert shipment.followed == [live]


@pytest.mark.parametrize("content", [OLDER, gzip.compress(gzip.compress(OLDER))], ids=["0", "2"])
def test_a_file_is_decompressed_as_often_as_it_needs(content, tmp_path):
    assert read(saved(tmp_path, "gc.log.gz", content)) == ([30], [], [])


def test_standard_input_may_be_compressed():
    command = [sys.executable, "-m", "pipeline", "analyze", "--require", "pause_count==30", "-"]
    done = subprocess.run(command, input=lzma.compress(OLDER), capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("suffix", ["", *COMPRESSORS])
def test_a_tar_archive_is_read_like_its_folder(suffix, tmp_path):
    files = {"./a/gc.log": NEWER, "./a/gc.log.0.gz": gzip.compress(OLDER), "a/x.hprof": HEAP_DUMP}
    name = f"logs.tar.{suffix}".rstrip(".")
    path = saved(tmp_path, name, COMPRESSORS.get(suffix, bytes)(tar_of(**files)))
    assert read(path) == read(tmp_path) == ([50], [], ["x.hprof"])
    assert list(tmp_path.iterdir()) == [path]


def test_a_cut_or_damaged_tar_never_passes_for_a_whole_one(tmp_path):
    whole = tar_of(a=OLDER, b=NEWER)
    second = whole.index(b"b\0\0\0\0")
    cuts = [whole[:end] for end in (1000, second, second + 100, second + 700)]
    for number, content in enumerate([*cuts, whole[:second] + b"x" + whole[second + 1 :]]):
        counts, (fault,), _ = read(saved(tmp_path, f"{number}.tar", content))
        assert re.search("cut short|end of data|damaged", fault)
        assert counts == ([30] if number else [])


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_streams_that_follow_one_another_are_all_read_or_a_fault(suffix, tmp_path):
    first, second = map(COMPRESSORS[suffix], (OLDER, NEWER))
    padding = bytes(8 if suffix == "xz" else 0)
    assert read(saved(tmp_path, "whole", first + padding + second + padding)) == ([50], [], [])
    counts, faults, _ = read(saved(tmp_path, "bad", first + second[:4] + b"oops" * 3 + second[16:]))
    assert (counts, len(faults)) == ([30], 1)


def test_an_archive_in_an_archive_is_not_skipped_in_silence(tmp_path):
    path = saved(tmp_path, "a.tar", tar_of(**{"gc.log": OLDER, "b.tar": tar_of(a=NEWER)}))
    assert read(path) == ([30], [f"{path}/b.tar is an archive in an archive. Unpack it first."], [])


def test_each_archive_is_one_side_of_a_comparison(tmp_path):
    sides = [saved(tmp_path, f"{n}.tar", tar_of(gc=log)) for n, log in enumerate((OLDER, NEWER))]
    command = [sys.executable, "-m", "pipeline", "compare", *sides]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "0.tar" in done.stdout, "1.tar" in done.stdout) == (0, True, True)


def test_a_bad_archive_in_a_folder_costs_only_itself(tmp_path):
    saved(tmp_path, "old.tgz", gzip.compress(tar_of(a=NOISE))[:9000])
    saved(tmp_path, "gc.log", OLDER)
    assert read(tmp_path)[:2] == ([30], [f"{tmp_path}/old.tgz is cut short."])


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_damaged_compressed_file_is_a_fault_and_no_crash(suffix, tmp_path):
    whole, chance = COMPRESSORS[suffix](tar_of(a=OLDER, b=NEWER)), random.Random(1)
    for number in range(40):
        at = chance.randrange(12, len(whole) // 2)
        damaged = whole[:at] + (chance.randbytes(4) + whole[at + 9 :] if number % 2 else b"")
        assert read(saved(tmp_path, str(number), damaged))[1]


def test_a_zip_is_opened_once_however_many_logs_it_has(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        for number in range(50):
            archive.writestr(f"{number}/gc.log", "\n".join(pauses(3, ms=1 + number, start=None)))
    openings, open_zip = [], zipfile.ZipFile.__init__
    monkeypatch.setattr(
        zipfile.ZipFile, "__init__", lambda *args: openings.append(args) or open_zip(*args)
    )
    assert read(tmp_path / "logs.zip") == ([3] * 50, [], [])
    assert len(openings) == 1


def test_a_flood_of_nuls_is_refused_and_a_hole_is_read(tmp_path):
    hole = gzip.compress(bytes(64 << 20))
    assert read(saved(tmp_path, "hole.gz", hole + gzip.compress(OLDER))) == ([30], [], [])
    (fault,) = read(saved(tmp_path, "flood.gz", hole * 64))[1]
    assert "over 1 GiB of NUL bytes" in fault


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (HEAP_DUMP, "a heap dump"),
        (gzip.compress(HEAP_DUMP), "a heap dump"),
        (b"\x7fELF\2\1\1" + NOISE, "a program or a core dump"),
        (b"7z\xbc\xaf\x27\x1c" + NOISE, "a 7-Zip archive"),
        (NOISE, "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_is_named_for_what_it_is_and_never_shipped(content, kind, tmp_path):
    binary, log = saved(tmp_path, "dump", content), saved(tmp_path, "gc.log", OLDER)
    counts, (fault,), _ = read(binary, log)
    assert counts == [30]
    assert fault.startswith(f"{binary} is {kind}, not a GC log.")
    assert read(tmp_path) == ([30], [], ["dump"])
    with pytest.raises(UserError, match=kind):
        Shipment([binary, log], follow=False)
    assert [file.path for (file,) in Shipment([tmp_path], follow=False).logs] == [log]


def test_a_log_that_begins_with_garbage_is_still_a_log(tmp_path):
    log = saved(tmp_path, "gc.log", NOISE[:5000] + b"\n" + OLDER)
    assert read(log) == ([30], [], [])
    assert Shipment([log], follow=False).logs


def test_a_log_with_its_newest_line_first_is_not_shipped(tmp_path):
    log = saved(tmp_path, "gc.log", b"\n".join(reversed(OLDER.splitlines())))
    with pytest.raises(UserError, match="newest line first"):
        Shipment([log], follow=False)
