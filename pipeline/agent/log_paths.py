"""Chooses the path for each file of one log, so that a worker counts it once wherever it lies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.path_claims import LogPathClaims, real_path
from pipeline.files.logs import Log, start_of
from pipeline.files.same_jvm import files_of_one_jvm
from pipeline.files.signature import SignatureFinder
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.log_names import is_live, without_rotation
from pipeline.ingest.session import FileStart
from pipeline.model.labels import Labels

_DRIFT_SECONDS = 60  # between a JVM's uptime and the date, from one of its files to the next

Pair = tuple[LogFile, LogFile]


class ChosenPath(NamedTuple):
    path: str
    original: LogFile  # the file itself, unless another of its run has given it the path


@dataclass
class LogPaths:
    """A file goes where its content went before, or else with the other files of its JVM's run.

    A run that is new goes under the path of its place. So a JVM that starts where a moved or copied
    log lies is its own.
    """

    places: LogPathClaims
    contents: ContentClaims
    labels: Labels

    def choose(self, log: Log) -> dict[LogFile, ChosenPath]:
        pairs = list(files_of_one_jvm(log)) if len(set(map(name_of, log))) > 1 else []
        ranked = _original_first(log, set(chain.from_iterable(pairs)))
        ranked.sort(key=lambda file: not self.places.claimed(self.labels, real_path(file.path)))
        chosen = {}
        for run in _runs(ranked, [*pairs, *_continuations(log)]):
            found = {file: SignatureFinder(lines_of(file)) for file in run}
            known = {file: self.by_content(file, found[file]) for file in run}
            path = next(filter(None, known.values()), None) or self.by_place(run[0])
            for file in run:
                chosen[file] = ChosenPath(known[file] or path, run[0])
                if without_rotation(own := chosen[file].path) != name_of(file):
                    self.contents.claim_in_place(
                        self.labels, real_path(file.path), found[file], own
                    )
        return chosen

    def by_content(self, file: LogFile, found: SignatureFinder) -> str | None:
        return self.contents.claimed(self.labels, real_path(file.path), found)

    def by_place(self, file: LogFile) -> str:
        return self.places.claim(self.labels, real_path(file.path), file.path.absolute())


def name_of(file: LogFile) -> str:
    return without_rotation(str(file.path.absolute()))


def goes_on(start: FileStart, earlier: FileStart) -> bool:
    """Whether a file with this start may be of the same run as an earlier one."""
    ours, theirs = start.ended.jvm_start, earlier.ended.jvm_start
    is_other = ours is not None and theirs is not None and abs(ours - theirs) > _DRIFT_SECONDS
    return start.headless and not is_other


def _continuations(log: Log) -> Iterator[Pair]:
    """Each file with no header, and the latest that it goes on from. One of its name is first."""
    starts = {file: start_of(file) for file in log} if len(log) > 1 else {}
    latest: dict[str, LogFile] = {}
    for file, start in starts.items():
        own = latest.pop(name_of(file), None)
        candidates = filter(None, (own, *reversed(latest.values())))
        if earlier := next((f for f in candidates if goes_on(start, starts[f])), None):
            yield earlier, file
        latest[name_of(file)] = file


def _runs(files: Sequence[LogFile], pairs: Sequence[Pair]) -> list[list[LogFile]]:
    """The groups that these pairs join, each in the order of `files`."""
    run_of = {file: [file] for file in files}
    for one, other in pairs:
        if (run := run_of[one]) is not (joined := run_of[other]):
            run += joined
            run_of |= dict.fromkeys(joined, run)
    runs: dict[LogFile, list[LogFile]] = {}
    for file in files:
        runs.setdefault(run_of[file][0], []).append(file)
    return list(runs.values())


def _original_first(log: Log, copies: set[LogFile]) -> list[LogFile]:
    """A copy mostly has the longer name. It is no larger than its original, and is made later."""
    sizes: Counter[str] = Counter()
    for file in copies:
        sizes[name_of(file)] += file.size

    def rank(file: LogFile) -> tuple[int, int, bool, float]:
        name = file.path.name
        return len(without_rotation(name)), -sizes[name_of(file)], not is_live(name), file.modified

    return sorted(log, key=rank)
