import os
import time
from pathlib import Path

from pipeline.agent.path_claims import REMEMBERED_SECONDS, LogPathClaims
from pipeline.ingest.log_names import jvm_name
from pipeline.model.labels import Labels

SHOP = Labels(app="shop")


def claims_in(folder):
    return LogPathClaims(folder / "state" / "paths", "kafka:9092", "gc-logs")


def test_a_claim_is_for_all_files_of_a_log_and_for_one_set_of_labels(tmp_path):
    claims, real, linked = claims_in(tmp_path), tmp_path / "gc.log", tmp_path / "current/gc.log"
    assert claims.claim(SHOP, real, linked) == str(linked)
    assert claims.claim(SHOP, real.with_name("gc.log.3"), real) == str(linked)
    assert claims.claim(Labels(app="billing"), real, real) == str(real)


def test_each_log_behind_one_link_has_its_own_path_and_the_link_s_name(tmp_path):
    claims, linked = claims_in(tmp_path), tmp_path / "current/gc.log"
    releases = [tmp_path / f"{n}/gc.log" for n in (1, 2, 3)]
    paths = [claims.claim(SHOP, real, linked) for real in releases]
    assert (paths[0], len(set(paths))) == (str(linked), 3)
    assert set(map(jvm_name, paths)) == {jvm_name(str(linked))}
    assert [claims.claim(SHOP, real, real) for real in releases] == paths


def test_a_claim_is_deleted_once_it_is_unused_and_its_log_is_gone(tmp_path):
    rotated, gone, used, new = (tmp_path / f"{name}.log" for name in "abcd")
    rotated.with_name("a.log.0").touch()
    claims, long_ago = claims_in(tmp_path), time.time() - REMEMBERED_SECONDS - 60
    for log in rotated, gone, used:
        claims.claim(SHOP, log, log)
    for file in claims.folder.iterdir():
        os.utime(file, (long_ago, long_ago))
    for log in used, new:
        claims_in(tmp_path).claim(SHOP, log, log)
    kept = [log for log in (rotated, gone, used, new) if claims.claimed(SHOP, log)]
    assert kept == [rotated, used, new]


def test_a_claim_that_a_crash_left_blank_is_made_anew(tmp_path):
    claims, log = claims_in(tmp_path), tmp_path / "gc.log"
    claims.claim(SHOP, log, log)
    [file] = claims.folder.glob("*.path")
    file.write_bytes(bytes(100))
    assert claims.claim(SHOP, log, log) == claims.claimed(SHOP, log) == str(log)


def test_a_claim_of_two_paths_with_no_note_is_read(tmp_path):
    claims, log = claims_in(tmp_path), tmp_path / "gc.log"
    log.touch()
    claims.claim(SHOP, log, log)
    [file] = claims.folder.glob("*.path")
    file.write_text(f"{log}\0/current/gc.log")
    assert claims.claim(SHOP, log, log) == "/current/gc.log"
    assert [file.path for file in claims.recorded_files(SHOP)] == [log]


def test_a_claim_holds_where_nothing_can_be_written_any_more(tmp_path):
    claims, real, linked = claims_in(tmp_path), tmp_path / "gc.log", tmp_path / "current/gc.log"
    claims.claim(SHOP, real, linked)
    (lock := claims.folder / "lock").unlink()
    lock.mkdir()  # root could write to a read-only file
    assert claims.claim(SHOP, real, real) == str(linked)


def test_old_claims_are_checked_with_one_listing_of_their_folder(tmp_path, monkeypatch):
    claims, logs = claims_in(tmp_path), [tmp_path / f"{name}.log" for name in "abcd"]
    for log in logs[1:]:
        log.touch()
        claims.claim(SHOP, log, log)
    for file in claims.folder.iterdir():
        os.utime(file, (1e9, 1e9))
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    claims_in(tmp_path).claim(SHOP, logs[0], logs[0])
    assert listed == [tmp_path]
