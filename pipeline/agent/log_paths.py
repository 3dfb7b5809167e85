"""Chooses the path for each file of one log, so that a worker counts it once wherever it lies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.jstat_claims import JstatFile, JstatPathClaims
from pipeline.agent.path_claims import LogPathClaims, real_path
from pipeline.agent.shipped_logs import ShippedLogMatcher
from pipeline.files.jstat_rows import header_of, jstat_form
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


class LogFileScan:
    """What a file is known by. It is read once, since that may take the whole file."""

    def __init__(self, file: LogFile, previous: LogFile | None = None) -> None:
        self.file, self.real = file, real_path(file.path)
        # A file may have been rotated between jstat's header and its first row.
        self._header = _lone_header(previous) if previous else ""
        self.found = SignatureFinder(chain([self._header], lines_of(file)))

    @cached_property
    def jstat(self) -> JstatFile | None:
        return JstatFile.of(self.file, self._header)


class LogPaths:
    """A file goes where its content went before, or else with the other files of its JVM's run.

    A run that is new goes under the path of its place. So a JVM that starts where a moved or copied
    log lies is its own.
    """

    def __init__(self, places: LogPathClaims, contents: ContentClaims, labels: Labels) -> None:
        self._places, self._contents, self._labels = places, contents, labels
        self._jstat = JstatPathClaims(places, labels)
        self._earlier = ShippedLogMatcher(places, contents, labels)

    def choose(self, logs: Sequence[Log]) -> dict[LogFile, ChosenPath]:
        runs = [run for log in logs for run in self._runs_of(log)]
        new = (run for run in runs if not any(map(self.by_content, run)))
        overlaps = self._earlier.paths_of([scanned.file for run in new for scanned in run])
        chosen = {}
        for run in runs:
            shipped = {scanned: self.by_content(scanned) for scanned in run}
            known = {
                scanned: path or overlaps.get(scanned.file) for scanned, path in shipped.items()
            }
            path = next(filter(None, known.values()), None) or self.by_place(run[0].file, run)
            for scanned in run:
                own = chosen[scanned.file] = ChosenPath(known[scanned] or path, run[0].file)
                self.record(scanned, own.path, is_new=not shipped[scanned])
        return chosen

    def by_content(self, scanned: LogFileScan) -> str | None:
        return self._contents.claimed(self._labels, scanned.real, scanned.found)

    def by_place(self, place: LogFile, run: Sequence[LogFileScan]) -> str:
        """The path of that file's place, unless another JVM's jstat has it."""
        real, wanted = real_path(place.path), place.path.absolute()
        path = self._places.claim(self._labels, real, wanted)
        ours = JstatFile.joined([scanned.jstat for scanned in run if scanned.jstat])
        if not (ours and (holder := self._jstat.other_holder(path, ours))):
            return path
        if ours.extent.modified < holder.modified:
            real /= "earlier"  # the later JVM keeps the place
        return self._places.claim(self._labels, real, wanted, anew=True)

    def record(self, scanned: LogFileScan, path: str, is_new: bool) -> None:
        if scanned.jstat:
            self._jstat.record(scanned.file, scanned.jstat, path, is_new)
        self._contents.claim(self._labels, scanned.real, scanned.found, path)
        if without_rotation(path) != name_of(scanned.file):
            self._contents.claim_in_place(self._labels, scanned.real, scanned.found, path)

    def _runs_of(self, log: Log) -> list[list[LogFileScan]]:
        scanned = {
            file: LogFileScan(file, previous)
            for previous, file in zip([None, *log], log, strict=False)
        }
        # Files of one name get one path anyway, unless they look like the jstat of two JVMs.
        has_one_path = len({(name_of(file), file.jstat_series) for file in log}) == 1
        pairs = [] if has_one_path else list(files_of_one_jvm(log))
        ranked = _original_first(log, set(chain.from_iterable(pairs)))
        ranked.sort(key=lambda file: not self._places.claimed(self._labels, real_path(file.path)))
        runs = _runs(ranked, [*pairs, *_continuations(log), *_in_one_series(scanned.values())])
        runs.sort(key=lambda run: max(file.jstat_series or 0 for file in run))
        return [[scanned[file] for file in run] for run in runs]


def _lone_header(file: LogFile) -> str:
    """That of jstat, if no row follows it."""
    header = header_of(file)
    return header if header and not jstat_form(file) else ""


def log_of(path: Path) -> str:
    return without_rotation(str(path.absolute()))


def name_of(file: LogFile) -> str:
    return log_of(file.path)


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
        earlier = next((f for f in candidates if goes_on(start, starts[f])), None)
        if earlier and not header_of(file):  # a header of jstat with no rows passes for headless
            yield earlier, file
        latest[name_of(file)] = file


def _in_one_series(log: Iterable[LogFileScan]) -> Iterator[Pair]:
    """A file with a restart in it has the path of its first JVM, so no later file goes with it."""
    for earlier, later in pairwise(log):
        series = earlier.file.jstat_series
        is_same = series is not None and series == later.file.jstat_series
        if is_same and not (earlier.jstat and earlier.jstat.extent.has_restart):
            yield earlier.file, later.file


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
