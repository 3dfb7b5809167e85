"""Finds the path of a log that was shipped before, and that new input is a part of or contains."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import TypeVar

from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.line_hashes import LineHashFile, hashes_of
from pipeline.agent.path_claims import LogPathClaims, is_pipe_path, real_path
from pipeline.files.signature import TIME, SignatureFinder, SignatureLines
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.log_names import is_compressed, without_rotation
from pipeline.ingest.session import file_start
from pipeline.model.labels import Labels

# Of the files that were shipped earlier, so many are compared with the new ones.
_COMPARED_FILES, _COMPARED_BYTES = 200, 256 << 20
_COMPRESSION_RATIO = 10
_SURE_LINES = 5  # from the middle of a log, with a time in each. `tail -f` begins with ten.

Part = TypeVar("Part")
Whole = TypeVar("Whole")
SentPaths = dict[LineHashFile, str]  # the path that each one's lines went under


@dataclass
class ShippedLogMatcher:
    """One log is a part of another if the other has its opening lines.

    An earlier log may be gone by now, or have grown. So both its hashes and its files are asked.
    """

    places: LogPathClaims
    contents: ContentClaims
    labels: Labels

    def paths_of(self, new: Sequence[LogFile]) -> dict[LogFile, str]:
        if not new:
            return {}
        sent, files = self._sent(), list(self._files())
        openings = {file: SignatureLines(lines_of(file)).lines for file in new}
        return self._of_wholes(new, sent, files) | self._of_parts(openings, sent, files)

    def path_of_pipe(self, first_read: Sequence[str]) -> str | None:
        """Its lines can't wait for more, so those that it has must do."""
        timed = set(filter(TIME.search, first_read))
        is_enough = len(timed) >= _SURE_LINES and file_start(first_read).headless
        opening = SignatureLines(first_read).lines or (timed if is_enough else None)
        if not opening:
            return None
        return self._of_parts({"pipe": opening}, self._sent(), self._files()).get("pipe")

    def _of_parts(
        self, openings: Mapping[Part, Set[str]], sent: SentPaths, files: Iterable[LogFile]
    ) -> dict[Part, str]:
        hashes = {part: set(hashes_of(lines)) for part, lines in openings.items()}
        # A log's hashes are in several files if a copy of it had other lines.
        of_path = defaultdict(list)
        for each in sent:
            of_path[sent[each]].append(each.hashes())
        found = dict(_parts_in(hashes, {path: chain(*own) for path, own in of_path.items()}))
        rest = {part: lines for part, lines in openings.items() if part not in found}
        pairs = _parts_in(rest, {file: lines_of(file) for file in files})
        path_of = cache(self._path_of)
        return found | {part: path for part, whole in pairs if (path := path_of(whole))}

    def _of_wholes(
        self, new: Sequence[LogFile], sent: SentPaths, files: Iterable[LogFile]
    ) -> dict[LogFile, str]:
        paths = self._samples(sent)
        openings: dict[LogFile | LineHashFile, set[int]] = {
            file: set(hashes_of(SignatureLines(lines_of(file)).lines)) for file in files
        }
        openings |= {each: each.opening() for each in paths}  # last, so that these prevail
        pairs = _parts_in(openings, {file: hashes_of(lines_of(file)) for file in new})
        path_of = cache(self._path_of)
        return {
            whole: path
            for part, whole in pairs
            if (path := path_of(part) if isinstance(part, LogFile) else paths[part])
        }

    def _samples(self, sent: SentPaths) -> SentPaths:
        """Those with a path to themselves. One that is used again would join two JVMs' logs."""
        paths = {each.signature: path for each, path in sent.items()}
        uses = Counter(map(without_rotation, paths.values()))
        return {
            each: path
            for each, path in sent.items()
            if uses[without_rotation(path)] == 1 and (self.labels.jvm or not is_pipe_path(path))
        }

    def _sent(self) -> SentPaths:
        files, claimed = self.contents.hashes.files(self.labels), self.contents.of_signature
        return {each: path for each in files if (path := claimed(self.labels, each.signature))}

    def _files(self) -> Iterator[LogFile]:
        room = _COMPARED_BYTES
        for file in islice(self.places.recorded_files(self.labels), _COMPARED_FILES):
            size = file.size * (_COMPRESSION_RATIO if is_compressed(file.path.name) else 1)
            if size <= room:
                room -= size
                yield file

    def _path_of(self, file: LogFile) -> str | None:
        found = SignatureFinder(lines_of(file))
        return self.contents.claimed(self.labels, real_path(file.path), found)


def _parts_in(
    parts: Mapping[Part, Set[Hashable]], wholes: Mapping[Whole, Iterable[Hashable]]
) -> Iterator[tuple[Part, Whole]]:
    """By their lines, or by hashes of those. Each whole is read only once."""
    wanted = set(chain.from_iterable(parts.values()))
    for whole, lines in wholes.items() if wanted else ():
        if held := wanted.intersection(lines):
            yield from ((part, whole) for part, own in parts.items() if own and own <= held)
