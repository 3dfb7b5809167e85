"""Chooses the path for each file of one log, so that a worker counts a copy once."""

import os
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

from pipeline.agent.first_pause import FirstPauseFinder
from pipeline.agent.path_claims import LogPathClaims
from pipeline.files.logs import Log
from pipeline.files.same_jvm import files_of_one_jvm
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.log_names import is_live, without_rotation
from pipeline.model.labels import Labels


def claim_paths(
    log: Log, claims: LogPathClaims, labels: Labels, *, is_followed: bool
) -> dict[LogFile, str]:
    """The files go under the path of the original, or of one that has been shipped before.

    A copy keeps that path for as long as it has the same first pause. Its name can't keep it, as
    another JVM's log may be written there next.
    """
    is_mixed = len(set(map(_name, log))) > 1
    copies = set(chain.from_iterable(files_of_one_jvm(log))) if is_mixed else set()
    copied_names = set(map(_name, copies))
    ranked = _original_first(log, copies)
    main = next((f for f in ranked if claims.claimed(labels, real_path(f.path))), ranked[0])

    def claim(file: LogFile, wanted: str | None = None) -> str:
        return claims.claim(labels, real_path(file.path), Path(wanted or file.path).absolute())

    main_path = cache(lambda: claim(main))

    def choose(file: LogFile) -> str:
        is_beside = file.path.absolute().parent == main.path.absolute().parent
        if not is_beside and file not in copies and _name(file) in copied_names:
            return claim(file)  # a JVM has started in a folder that was copied
        # Two forms of jstat stay one JVM's when they are written anew.
        if _name(file) == _name(main) or (is_beside and is_followed):
            claim(file, main_path())
        return main_path()

    paths = {}
    for file in log:
        content = _content(file)
        paths[file] = (content and claims.claimed(labels, content)) or choose(file)
        if content and is_mixed:
            claims.claim(labels, content, Path(paths[file]))
    return paths


def real_path(path: Path) -> Path:
    """Unlike Path.resolve, it does not raise at a loop of links."""
    return Path(os.path.realpath(path))


def _original_first(log: Log, copies: set[LogFile]) -> list[LogFile]:
    """A copy mostly has the longer name. It is no larger than its original, and is made later."""
    sizes: Counter[str] = Counter()
    for file in copies:
        sizes[_name(file)] += file.size

    def rank(file: LogFile) -> tuple[int, int, bool, float]:
        name = file.path.name
        return len(without_rotation(name)), -sizes[_name(file)], not is_live(name), file.modified

    return sorted([file for file in log if file in copies] or log, key=rank)


def _name(file: LogFile) -> str:
    return without_rotation(str(file.path.absolute()))


def _content(file: LogFile) -> Path | None:
    """What its content is claimed by. It stays the same when the file is rotated."""
    pause = FirstPauseFinder().find(lines_of(file))
    return Path(without_rotation(str(real_path(file.path))), pause) if pause else None
