"""Parses a long file on several cores, with the very result of one parser.

The file is cut into segments. A child that gets a segment before the one before it is done has
to guess the parser's state there: it takes an older state, and reads the lines just before the
segment. A parser remembers little, so the guess is nearly always right. This process checks each
guess, and parses the segment itself if that was wrong, or if the child has died.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.files.child_process import ChildProcess
from pipeline.files.parsed_block import PackedBlock, ParsedBlock
from pipeline.files.source import Block, LogFile
from pipeline.ingest.session import ParserSession

# This process parses these, so a short file needs no child. Children inherit the compiled patterns.
FIRST_BLOCKS = 8
SEGMENT_BLOCKS = 16
LEAD_IN_CHARS = 32_000
MOST_CHILDREN = 4  # with more, they would only wait for this process to count their events
MOST_MISSES = 4  # in a row. Then one segment is out at a time, and nothing is guessed.

BlockParser = Callable[[ParserSession, Block], ParsedBlock]


class _FileSegment(NamedTuple):
    lead_in: str  # the lines just before it
    blocks: list[Block]


class _ParseRequest(NamedTuple):
    segment: _FileSegment
    parser: ParserSession
    must_guess: bool  # `parser` has not yet read up to the segment


class _ParsedSegment(NamedTuple):
    began_as: ParserSession
    blocks: list[PackedBlock]
    ended_as: ParserSession


_Child = ChildProcess[_ParseRequest, _ParsedSegment]


def children_for(file: LogFile) -> int:
    """A pipe's lines are wanted as they come."""
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" and not file.is_pipe else 1
    return min(cpus, MOST_CHILDREN) if cpus > 1 else 0


def parsed_in_parallel(
    blocks: Iterator[Block], session: ParserSession, parse: BlockParser, children: int
) -> Iterator[ParsedBlock]:
    """The same blocks and errors as from `parse` alone."""
    yield from (parse(session, block) for block in islice(blocks, FIRST_BLOCKS))
    with ExitStack() as stack:
        pool = _ParserPool(_segments(blocks), session, parse, children, stack)
        yield from pool.parsed()


@dataclass
class _ParserPool:
    segments: Iterator[_FileSegment]
    session: ParserSession
    parse: BlockParser
    size: int
    stack: ExitStack

    _idle: list[_Child] = field(default_factory=list)
    _busy: deque[tuple[_FileSegment, _Child | None]] = field(default_factory=deque)
    _misses: int = 0
    _fault: UserError | None = None

    def parsed(self) -> Iterator[ParsedBlock]:
        self._hand_out()
        while self._busy:
            blocks = self._collect()
            self._hand_out()  # before these are counted, so that the children are not idle
            yield from blocks
        if self._fault:
            raise self._fault

    def _hand_out(self) -> None:
        try:
            for segment in islice(self.segments, max(self.size - len(self._busy), 0)):
                if child := self._free_child():
                    child.send(
                        _ParseRequest(segment, self.session.parser(), must_guess=bool(self._busy))
                    )
                self._busy.append((segment, child))
        except UserError as fault:  # what was read before it still counts
            self._fault = fault

    def _free_child(self) -> _Child | None:
        if self._idle:
            return self._idle.pop()
        with suppress(OSError):  # a limit on processes or memory
            return self.stack.enter_context(closing(ChildProcess(partial(_answer, self.parse))))
        return None

    def _collect(self) -> Iterator[ParsedBlock]:
        segment, child = self._busy.popleft()
        if child and (answer := child.receive()):
            self._idle.append(child)
            if answer.began_as == self.session.parser():
                self._misses = 0
                self.session.take_parser_of(answer.ended_as)
                return map(PackedBlock.unpacked, answer.blocks)
        self._misses += 1
        if self._misses == MOST_MISSES:
            self.size = 1
        return iter([self.parse(self.session, block) for block in segment.blocks])


def _segments(blocks: Iterator[Block]) -> Iterator[_FileSegment]:
    segment = _FileSegment("", [])
    try:
        for block in blocks:
            segment.blocks.append(block)
            if len(segment.blocks) == SEGMENT_BLOCKS:
                yield segment
                segment = _FileSegment(block.text[-LEAD_IN_CHARS:].partition("\n")[2], [])
    except UserError:
        yield segment
        raise
    if segment.blocks:
        yield segment


def _answer(parse: BlockParser, task: _ParseRequest) -> _ParsedSegment:
    segment, parser, must_guess = task
    if must_guess:
        parser.reader.skip_ahead()
        parse(parser, Block(segment.lead_in))
    began_as = deepcopy(parser)
    blocks = [parse(parser, block).into_packed() for block in segment.blocks]
    return _ParsedSegment(began_as, blocks, parser)
