"""Following one log through its rotations, so that each line comes once and in order."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.local.lines import Line
from pipeline.local.tail import Tail
from pipeline.shippers.naming import without_rotation

_LINGER_SECONDS = 60  # a file that was moved out of sight may still be written to

Listing = dict[int, Path]  # by inode


class Follower:
    """Holds every file of the log open, oldest first, and knows each by inode, not by name.

    A rename so changes nothing, and a new inode is a new file, unless it is a copy of the live
    one. A file that was truncated is a new file too, and its copy, if any, takes its place.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        """Begin with these files of one log, oldest first. They need not exist yet."""
        paths = [path.absolute() for path in paths]
        self._log = Path(without_rotation(str(paths[0])))
        asked_for = _open(paths)
        self._tails: list[Tail] = []
        for inode, path in self._list().items():
            unasked = inode not in {tail.inode for tail in asked_for}
            if unasked and (asked_for or not self._is_live(path)):
                self._tails += _open([path])
        for tail in self._tails:
            tail.skip()
        self._tails += asked_for

    def close(self) -> None:
        for tail in self._tails:
            tail.close()

    def poll(self) -> Iterator[Line]:
        """The lines finished since the last poll."""
        rewritten = [tail for tail in self._tails if tail.rewritten()]
        listing = self._list()
        intact = {tail.inode for tail in self._tails if tail not in rewritten}
        found = _open([path for inode, path in listing.items() if inode not in intact])
        if self._list() != listing:  # caught in mid-rotation: the next poll sees it whole
            for tail in found:
                tail.close()
            return
        found.sort(key=lambda tail: self._age(tail, listing[tail.inode]))
        for tail in rewritten:
            yield from self._replace(tail, found, listing)
        self._adopt(found, listing)
        yield from self._read(listing)

    def _replace(self, rewritten: Tail, found: list[Tail], listing: Listing) -> Iterator[Line]:
        rotated = (tail for tail in found if not self._is_live(listing[tail.inode]))
        if copy := next((tail for tail in rotated if tail.copies(rewritten)), None):
            found.remove(copy)
            copy.take_over(rewritten)
            self._tails[self._tails.index(rewritten)] = copy
        else:
            yield from rewritten.finish()
            self._tails.remove(rewritten)
        rewritten.close()

    def _adopt(self, found: list[Tail], listing: Listing) -> None:
        """A copy of the live file is left alone until the truncation that follows it."""
        live = [tail for tail in (*self._tails, *found) if listing.get(tail.inode) == self._log]
        for tail in found:
            if tail not in live and any(tail.copies(original) for original in live):
                tail.close()
            else:
                self._tails.append(tail)
        self._tails.sort(key=lambda tail: tail in live)

    def _read(self, listing: Listing) -> Iterator[Line]:
        for tail in self._tails.copy():
            path = listing.get(tail.inode)
            gone = path is None and _abandoned(tail)
            superseded = path != self._log and tail is not self._tails[-1]
            yield from tail.read()
            if gone or superseded:
                yield from tail.finish()
            if gone:
                self._tails.remove(tail)
                tail.close()

    def _list(self) -> Listing:
        listing = {}
        with suppress(FileNotFoundError), os.scandir(self._log.parent) as entries:
            for entry in entries:
                if self._belongs(entry.name) and entry.is_file():
                    listing[entry.stat().st_ino] = Path(entry.path)
        return listing

    def _belongs(self, name: str) -> bool:
        return (
            name.startswith(self._log.name)
            and without_rotation(name) == self._log.name
            and not name.endswith(".gz")
        )

    def _is_live(self, path: Path) -> bool:
        return path == self._log or path.suffix == ".current"

    def _age(self, tail: Tail, path: Path) -> tuple[int, bool, list[int]]:
        """Oldest first. Files written within one tick of the clock go by their names."""
        numbers = [int(digits) for digits in re.findall(r"\d+", path.name)]
        return tail.stat().st_mtime_ns, self._is_live(path), numbers


def _open(paths: Sequence[Path]) -> list[Tail]:
    """An empty file is left for later: it can't yet be told from a copy, or put in order."""
    tails = []
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_size:
                tails.append(Tail(path))
    return tails


def _abandoned(tail: Tail) -> bool:
    stat = tail.stat()
    return not stat.st_nlink or time.time() - stat.st_mtime > _LINGER_SECONDS
