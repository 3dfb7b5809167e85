"""A recording's samples of execution, of allocation and of old objects."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pipeline.parsers.jfr.chunk import JfrChunk
from pipeline.parsers.jfr.frames import FrameNames

_IN_BUFFERS = {
    "jdk.ObjectAllocationInNewTLAB": "tlabSize",
    "jdk.ObjectAllocationOutsideTLAB": "allocationSize",
}

AdmitsTime = Callable[[float], bool]  # for the times of one unbroken period


class OldObject(NamedTuple):
    """One that had not been collected when the recording was written."""

    allocated_at: float
    method: str
    class_name: str
    has_path: bool  # from a GC root, which JFR looks for only when it is asked to


def executions(chunk: JfrChunk, admits: AdmitsTime) -> Iterator[tuple[list[str], str, int]]:
    """Each stack with its thread's state, and how often it was seen."""
    seen = _counted(chunk, "jdk.ExecutionSample", ("stackTrace", "state"), admits)
    names = FrameNames(chunk)
    for (trace, state), n in seen.items():
        # async-profiler's samples of CPU time have the state "default".
        state = str(state or "").removeprefix("STATE_").replace("DEFAULT", "RUNNABLE")
        yield names.frames(trace), state, n


class AllocationsByStack:
    """Bytes by stack trace and class, chunk by chunk."""

    def __init__(self) -> None:
        self._threads: set[object] = set()
        self._reached = 0.0

    def of(self, chunk: JfrChunk, admits: AdmitsTime) -> Counter[tuple[object, object]]:
        if chunk.header.begins_recording(self._reached):
            self._threads.clear()
        self._reached = chunk.header.end
        by_sample, by_buffer = Counter[tuple[object, object]](), Counter[tuple[object, object]]()
        for name, size in _IN_BUFFERS.items():
            counts = _counted(chunk, name, ("stackTrace", "objectClass", size), admits)
            for (trace, kind, n_bytes), n in counts.items():
                by_buffer[trace, kind] += n * max(n_bytes, 0)
        for _, event in chunk.events(["jdk.ObjectAllocationSample"]):
            # A thread's first sample weighs all that the thread allocated before the recording.
            if event["eventThread"] not in self._threads:
                self._threads.add(event["eventThread"])
            elif admits(event["startTime"]):
                by_sample[event["stackTrace"], event["objectClass"]] += max(event["weight"], 0)
        return by_buffer or by_sample  # a recording may have both, of the same bytes


def old_objects(chunk: JfrChunk) -> list[OldObject]:
    """Each dump writes them all again, so only those of the last count."""
    events = [event for _, event in chunk.events(["jdk.OldObjectSample"])]
    last, names = max((event["startTime"] for event in events), default=0), FrameNames(chunk)
    return [
        OldObject(
            event["allocationTime"],
            names.own_method(event["stackTrace"]) or "",
            names.class_name(chunk.get(event["object"]).get("type")),
            bool(chunk.get(event.get("root"))),
        )
        for event in events
        if event["startTime"] == last
    ]


def _counted(
    chunk: JfrChunk, name: str, fields: tuple[str, ...], admits: AdmitsTime
) -> Counter[tuple[Any, ...]]:
    if admits(chunk.header.start) and admits(chunk.header.end):
        return chunk.count(name, fields)
    counts: Counter[tuple[Any, ...]] = Counter()
    for (time, *values), n in chunk.count(name, ("startTime", *fields)).items():
        if admits(time):
            counts[tuple(values)] += n
    return counts
