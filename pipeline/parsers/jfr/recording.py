"""A recording's chunks in, and out come the items that a GC log gives, in the order of their ends.

A collection's events may lie in two chunks, and a concurrent cycle's pauses are written only when
it ends. So what a chunk holds waits until the next one has been read.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from pipeline.model.event import Event
from pipeline.parsers.items import Item, JvmSetup, RunMarker
from pipeline.parsers.jfr import collections
from pipeline.parsers.jfr.chunk import JfrChunk
from pipeline.parsers.jfr.collections import Collection, Record, timed
from pipeline.parsers.jfr.encoding import DamagedError
from pipeline.parsers.jfr.memory import MemorySampler
from pipeline.parsers.jfr.setup import recorded_in
from pipeline.parsers.masking import masked_name

MAX_OPEN_COLLECTIONS = 1000
SAME_STOP_SECONDS = 0.002  # between a young collection that failed, and the full one that follows

_SAFEPOINTS = ("jdk.SafepointBegin", "jdk.ExecuteVMOperation")
_OTHERS = ("jdk.ZAllocationStall", "jdk.ConcurrentModeFailure", "jdk.Shutdown")


class Recording:
    def __init__(self) -> None:
        self._jvm_start: float | None = None
        self._setup, self._emitted_setup = JvmSetup(hides_pauses=True), JvmSetup()
        self._open: dict[int, Collection] = defaultdict(Collection)
        self._waiting: list[Event] = []
        self._mode_failures: list[float] = []
        self._memory, self._old_collected_at = MemorySampler(), 0.0
        self._reached = 0.0  # the end of the latest chunk
        self._kinds: set[str] = set()
        self._has_all_safepoints = True
        self._has_events = self._has_exited = False

    def read(self, chunk: JfrChunk) -> Iterator[Item]:
        setup, jvm_start, has_safepoints = recorded_in(chunk)
        self._jvm_start = self._jvm_start or jvm_start
        if jvm_start not in (None, self._jvm_start):
            raise DamagedError("it is of another JVM. Give each JVM's recording by itself")
        if self._has_events and chunk.header.begins_recording(self._reached):
            yield from self._release(before=float("inf"))
            yield RunMarker.GAP
        self._reached = chunk.header.end
        safepoints: dict[int, Record] = defaultdict(dict)
        for name, record in chunk.events((*collections.EVENTS, *_OTHERS, *_SAFEPOINTS)):
            if name in _SAFEPOINTS:
                safepoints[record["safepointId"]][name] = record
            elif name in _OTHERS:
                self._take(name, record, chunk)
            else:
                self._open[record["gcId"]].records[name].append(record)
        # While another recording runs, this one has its events too. Those would be only a part.
        self._has_all_safepoints &= has_safepoints
        if self._has_all_safepoints:
            self._waiting += filter(None, map(_safepoint, safepoints.values()))
        self._close_collections()
        self._has_events |= bool(self._waiting)
        self._memory.add(chunk)
        self._learn(setup)
        yield from self._release(before=chunk.header.start)

    def finish(self) -> Iterator[Item]:
        if self._emitted_setup == JvmSetup():
            return  # not one chunk was read
        if not self._has_events:
            yield RunMarker.START  # so that a JVM which never collected is known too
        self._setup = replace(
            self._setup, memory=self._memory.profile(self._old_collected_at or None)
        )
        yield from self._release(before=float("inf"))
        if self._has_exited:
            yield RunMarker.EXIT

    def _take(self, name: str, record: Record, chunk: JfrChunk) -> None:
        if name == "jdk.ZAllocationStall":
            thread = masked_name(str(chunk.get(record["eventThread"]).get("javaName") or ""))
            self._waiting.append(
                timed(record, kind="stall", name="Allocation Stall", thread=thread)
            )
        elif name == "jdk.ConcurrentModeFailure":
            self._mode_failures = [
                *self._mode_failures[-MAX_OPEN_COLLECTIONS:],
                record["startTime"],
            ]
        else:
            self._has_exited = True

    def _close_collections(self) -> None:
        for gc_id, collection in list(self._open.items()):
            if whole := collection.whole:
                events = list(self._open.pop(gc_id).events())
                self._waiting += events
                self._kinds.update(event.kind for event in events)
                if collection.collects_old:
                    self._old_collected_at = max(self._old_collected_at, whole["startTime"])
        for gc_id in sorted(self._open)[:-MAX_OPEN_COLLECTIONS]:
            del self._open[gc_id]

    def _learn(self, setup: JvmSetup) -> None:
        """A later chunk may lack what an earlier one told."""
        known = {name: value for name, value in asdict(setup).items() if value is not None}
        hides = self._setup.hides_pauses and setup.hides_pauses and not self._kinds
        # JDK 8, and CMS in any JDK, record their cycles but not the phases.
        lacks_phases = "cycle" in self._kinds and "concurrent" not in self._kinds
        known |= {"hides_pauses": hides, "hides_concurrent_time": hides or lacks_phases}
        self._setup = replace(self._setup, **known)

    def _release(self, before: float) -> Iterator[Item]:
        if self._setup != self._emitted_setup:
            self._emitted_setup = self._setup
            yield self._setup
        events = self._joined(sorted(self._waiting, key=_end))
        self._waiting = [event for event in events if _end(event) >= before]
        for event in events[: len(events) - len(self._waiting)]:
            if self._jvm_start:
                event.uptime_seconds = round(max(_start(event) - self._jvm_start, 0), 6)
            yield event

    def _joined(self, events: list[Event]) -> list[Event]:
        """Serial and CMS may collect the young generation within a pause of the old one."""
        if self._setup.collector not in ("Serial", "CMS"):
            return events
        pauses, nested = [event for event in events if event.kind == "pause"], set()
        for young, old in zip([None, *pauses], pauses, strict=False):
            if young and old.name == "Remark" and _start(old) <= _start(young):
                nested.add(id(young))  # with -XX:+CMSScavengeBeforeRemark
                old.heap = young.heap
            if not old.full:
                continue
            if young and young.name == "Young" and _start(old) - _end(young) < SAME_STOP_SECONDS:
                nested.add(id(young))
                _absorb(old, young)
            failed = (
                _start(old) - SAME_STOP_SECONDS <= at <= _end(old) for at in self._mode_failures
            )
            if self._setup.collector == "CMS" and any(failed):
                old.failures = tuple(dict.fromkeys((*old.failures, "concurrent-mode-failure")))
        return [event for event in events if id(event) not in nested]


def _absorb(full: Event, young: Event) -> None:
    earlier = _start(full) - _start(young)
    full.start, full.duration_seconds = young.start, round(full.duration_seconds + earlier, 9)
    full.failures = young.failures
    if full.heap and young.heap:
        full.heap = replace(full.heap, before_bytes=young.heap.before_bytes)


def _safepoint(records: Record) -> Event | None:
    """From when the threads were asked to stop, until the operation had ended."""
    begin, operation = map(records.get, _SAFEPOINTS)
    if not (begin and operation and operation["safepoint"]):
        return None
    seconds = max(operation["startTime"] + operation["duration"] - begin["startTime"], 0)
    name, reached = masked_name(str(operation["operation"])), round(begin["duration"], 9)
    whole = begin | {"duration": seconds}
    return timed(whole, kind="safepoint", name=name, time_to_safepoint_seconds=reached)


def _start(event: Event) -> float:
    return event.start.timestamp() if event.start else 0.0


def _end(event: Event) -> float:
    return _start(event) + event.duration_seconds
