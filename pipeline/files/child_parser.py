"""Parses a large file in a child process, while this one counts and diagnoses its events.

The child is a fork, and sends each block through a pipe, which holds it back once it is full. Its
last message is its parser's state, so that the next file goes on as if this process had parsed.
"""

import os
import pickle
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import msgspec

from pipeline.errors import UserError
from pipeline.files.source import LogFile
from pipeline.ingest.session import ParserSession
from pipeline.model.event import Event
from pipeline.parsers.items import Item

LEAST_BYTES = 2 << 20  # a smaller file is read as soon without a child
PIPE_BYTES = 1 << 20  # several blocks, so that neither process waits for each one

_decode_events = msgspec.msgpack.Decoder(list[Event]).decode


class _SparseEvent(Event, omit_defaults=True):
    """Most of an event's fields are unknown, and to carry those would take most of the time."""


class ParsedBlock(NamedTuple):
    items: list[Item]
    shared_lines: list[str]  # that the file before ended with
    profiler_records: list[str]
    n_lines: int
    too_long: int  # of those
    stored_bytes: int  # read so far, of the file's size


class _LastMessage(NamedTuple):
    session: ParserSession
    error: Exception | None


def is_worth_a_child(file: LogFile) -> bool:
    """An archive stays open, and two processes can't share their place in it."""
    if file.size < LEAST_BYTES or file.is_pipe or file.archive or file.later_dumps:
        return False
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


def parsed_by_child(
    blocks: Iterator[ParsedBlock], session: ParserSession, file: LogFile
) -> Iterator[ParsedBlock]:
    """The same blocks and errors. `session` is the one that parses them."""
    source, sink = _pipe()
    try:
        child = os.fork()
    except OSError:  # a limit on processes or memory
        source.close()
        sink.close()
        yield from blocks
        return
    if not child:
        try:
            source.close()  # so that writing fails, however the parent ends
            _send(blocks, session, sink)
        finally:
            os._exit(0)
    try:
        sink.close()
        yield from _receive(source, session, file)
    finally:
        source.close()
        with suppress(ChildProcessError):  # if whatever started us ignores SIGCHLD
            os.waitpid(child, 0)


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    import fcntl  # not on every system

    source, sink = os.pipe()
    with suppress(OSError):  # the user's pipes may have all the memory that they are allowed
        fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return os.fdopen(source, "rb"), os.fdopen(sink, "wb")


def _send(blocks: Iterator[ParsedBlock], session: ParserSession, sink: BinaryIO) -> None:
    end = _LastMessage(session, None)
    try:
        for block in blocks:
            pickle.dump(_packed(block), sink)
    except Exception as error:
        error.add_note(f"In the child process:\n{traceback.format_exc()}")
        end = _LastMessage(session, error)
    pickle.dump(end, sink)
    sink.flush()


def _receive(source: BinaryIO, session: ParserSession, file: LogFile) -> Iterator[ParsedBlock]:
    try:
        while not isinstance(message := pickle.load(source), _LastMessage):
            yield _unpacked(*message)
    except (EOFError, pickle.UnpicklingError):
        raise UserError(f"Can't read {file} to its end: the process that parsed it died.") from None
    session.take_parser_of(message.session)
    if message.error:
        raise message.error


def _packed(block: ParsedBlock) -> tuple[ParsedBlock, bytes, Mapping[int, Item]]:
    """Nearly all items are events, and MessagePack carries those in a seventh of pickle's time."""
    events = [item for item in block.items if isinstance(item, Event)]
    others = {at: item for at, item in enumerate(block.items) if not isinstance(item, Event)}
    for event in events:
        event.__class__ = _SparseEvent
    return block._replace(items=[]), msgspec.msgpack.encode(events), others


def _unpacked(block: ParsedBlock, events: bytes, others: Mapping[int, Item]) -> ParsedBlock:
    block.items.extend(_decode_events(events))
    for at, item in others.items():
        block.items.insert(at, item)
    return block
