"""Finds the path of a log that was shipped before, and that new input is a part of or contains."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import TypeVar

from pipeline.agent.content_claims import ContentClaims
from pipeline.agent.line_digests import DigestFile, digests_of
from pipeline.agent.path_claims import LogPathClaims, real_path
from pipeline.files.signature import OpeningLines, SignatureFinder
from pipeline.files.source import LogFile, lines_of
from pipeline.ingest.log_names import is_compressed
from pipeline.model.labels import Labels

# Of the files that were shipped earlier, so many are compared with the new ones.
_COMPARED_FILES, _COMPARED_BYTES = 200, 256 << 20
_COMPRESSION_RATIO = 10

Part = TypeVar("Part")
Whole = TypeVar("Whole")


@dataclass
class EarlierLogs:
    """One log is a part of another if the other has its opening lines."""

    places: LogPathClaims
    contents: ContentClaims
    labels: Labels

    def paths_of(self, new: Sequence[LogFile]) -> dict[LogFile, str]:
        openings = {file: OpeningLines(lines_of(file)).lines for file in new}
        return self._of_wholes(new) | self._of_parts(openings)

    def path_of_pipe(self, opening: OpeningLines) -> str | None:
        """The rest of a pipe is not known yet, so it can only be found to be a part."""
        return self._of_parts({opening: opening.lines}).get(opening)

    def _of_parts(self, openings: Mapping[Part, Set[str]]) -> dict[Part, str]:
        """A log may be gone by now, or have lines that are not shipped yet. So both are asked."""
        if not any(openings.values()):
            return {}
        digests = {part: set(digests_of(lines)) for part, lines in openings.items()}
        sent = {each: each.digests() for each in self.contents.digests.files(self.labels)}
        found = {
            part: path for part, whole in _parts_in(digests, sent) if (path := self._sent_as(whole))
        }
        rest = {part: lines for part, lines in openings.items() if part not in found}
        files = {f: lines_of(f) for f in _within_limits(self.places.recorded_files(self.labels))}
        path_of = cache(self._shipped_as)
        return found | {part: path for part, f in _parts_in(rest, files) if (path := path_of(f))}

    def _of_wholes(self, new: Sequence[LogFile]) -> dict[LogFile, str]:
        digested = self.contents.digests.files(self.labels) if new else ()
        openings = {each: each.opening() for each in digested}
        pairs = _parts_in(openings, {file: digests_of(lines_of(file)) for file in new})
        return {whole: path for part, whole in pairs if (path := self._sent_as(part))}

    def _sent_as(self, digested: DigestFile) -> str | None:
        return self.contents.of_signature(self.labels, digested.signature)

    def _shipped_as(self, file: LogFile) -> str | None:
        found = SignatureFinder(lines_of(file))
        return self.contents.claimed(self.labels, real_path(file.path), found)


def _parts_in(
    parts: Mapping[Part, Set[Hashable]], wholes: Mapping[Whole, Iterable[Hashable]]
) -> Iterator[tuple[Part, Whole]]:
    """By their lines, or by digests of those. Each whole is read only once."""
    wanted = set(chain.from_iterable(parts.values()))
    for whole, lines in wholes.items() if wanted else ():
        if held := wanted.intersection(lines):
            yield from ((part, whole) for part, own in parts.items() if own and own <= held)


def _within_limits(files: Iterable[LogFile]) -> Iterator[LogFile]:
    room = _COMPARED_BYTES
    for file in islice(files, _COMPARED_FILES):
        size = file.size * (_COMPRESSION_RATIO if is_compressed(file.path.name) else 1)
        if size <= room:
            room -= size
            yield file
