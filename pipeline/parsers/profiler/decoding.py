"""A profiler record becomes a sample or a stack."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any, Literal

import msgspec

from pipeline.model.labels import MAX_LABEL_CHARS, UNKNOWN, Labels
from pipeline.model.sample import (
    BufferPool,
    Collector,
    HostCpu,
    Method,
    Pool,
    Process,
    Sample,
    SampleKind,
    Stack,
)
from pipeline.parsers.masking import MASK, masked_command, masked_path
from pipeline.parsers.profiler.wire import Number, Wire, WireIo, WirePool, nested

MARKER = '"processUuid'  # every record has it
TRIMMED = "_stack_._trimmed_"  # the profiler's own mark for inner frames that were cut
MAX_STACK_BYTES = 400_000
LARGEST = 2**62

# Each has the name of a key that no other type has, or of its first letters in the flat form.
_KINDS: dict[SampleKind, tuple[str, ...]] = {
    "CpuAndMemory": ("heapMemoryTotalUsed", "gc", "memoryPools", "processCpuTime"),
    "IO": ("stat", "self"),
    "ProcessInfo": ("agentVersion", "cmdline", "jvmInputArguments", "fragmentSeq"),
    "ThreadInfo": ("liveThreadCount",),
}
_DURATIONS = ("duration.count", "duration.sum", "duration.min", "duration.max")
_FULL = (
    "MarkSweepCompact",
    "PS MarkSweep",
    "G1 Old Generation",
    "global",
    "global garbage collect",
)
_YOUNG = (
    "Copy",
    "ParNew",
    "PS Scavenge",
    "G1 Young Generation",
    "G1 Concurrent GC",
    "scavenge",
    "partial gc",
)


class MalformedError(ValueError):
    """Its message holds nothing of the record, which may have secrets."""


def decode_line(line: str) -> Sample | Stack:
    """Of the File reporter, or of the Console reporter after its prefix."""
    try:
        return decode(msgspec.json.decode(_body(line)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise MalformedError(str(error)) from None


def parted(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """A log's own lines, and the profiler's records among them."""
    return [x for x in lines if MARKER not in x], [x for x in lines if MARKER in x]


def digest_of(line: str) -> int:
    """The same for a record that comes again, under whatever prefix. It is stored."""
    return int.from_bytes(blake2b(_body(line).rstrip().encode(), digest_size=7).digest())


def _body(line: str) -> str:
    return line[line.find("{") :]


def decode(document: object) -> Sample | Stack:
    try:
        document = nested(msgspec.convert(document, dict[str, Any]))
        wire = msgspec.convert(document, Wire)
    except msgspec.ValidationError as error:
        raise MalformedError(str(error)) from None
    record = _stack(wire) if wire.stacktrace is not None else _sample(wire, _kind(wire, document))
    record.app_id, record.tag = wire.app_id, wire.tag
    app, jvm = wire.tag or wire.app_id, wire.name or wire.process_name or wire.process_uuid
    labels = ((name or UNKNOWN)[:MAX_LABEL_CHARS] for name in (app, wire.role, wire.host, jvm))
    record.label(Labels((wire.cluster or "")[:MAX_LABEL_CHARS] or None, *labels))
    return record


def _kind(wire: Wire, document: dict[str, Any]) -> SampleKind:
    if wire.metric_name is not None:
        return "MethodDuration" if wire.metric_name in _DURATIONS else "MethodArgument"
    for kind, keys in _KINDS.items():
        if any(key in document for key in keys):
            return kind
    raise MalformedError("It has the keys of none of the profiler's seven types.")


def _stack(wire: Wire) -> Stack:
    count = _whole(wire.count)
    if wire.end_epoch is None or count is None:
        raise MalformedError("A stack needs its endEpoch and its count.")
    frames, room = wire.stacktrace or [], MAX_STACK_BYTES
    for depth, frame in enumerate(reversed(frames)):
        if (room := room - len(frame.encode()) - 5) < 0:
            frames = [TRIMMED, *frames[len(frames) - depth :]]
            break
    return Stack(
        run=wire.process_uuid,
        start=_date(wire.start_epoch or wire.end_epoch),
        end=_date(wire.end_epoch),
        thread=wire.thread_name and wire.thread_name[:MAX_LABEL_CHARS],
        thread_state=wire.thread_state,
        count=count,
        frames=frames,
    )


def _sample(wire: Wire, kind: SampleKind) -> Sample:
    if wire.epoch_millis is None:
        raise MalformedError("It has no epochMillis.")
    io = (wire.own and wire.own.io) or WireIo()
    return Sample(
        kind=kind,
        run=wire.process_uuid,
        time=_date(wire.epoch_millis),
        heap_used_bytes=_whole(wire.heap_memory_total_used),
        heap_committed_bytes=_whole(wire.heap_memory_committed),
        heap_max_bytes=_whole(wire.heap_memory_max),
        non_heap_used_bytes=_whole(wire.non_heap_memory_total_used),
        non_heap_committed_bytes=_whole(wire.non_heap_memory_committed),
        non_heap_max_bytes=_whole(wire.non_heap_memory_max),
        pools=[_pool(pool) for pool in wire.memory_pools],
        buffer_pools=[
            BufferPool(b.name, *map(_whole, (b.count, b.memory_used, b.total_capacity)))
            for b in wire.buffer_pools
        ],
        collectors=[
            Collector(
                c.name,
                _collector_kind(c.name),
                _whole(c.collection_count),
                _known(c.collection_time, 1e3),
            )
            for c in wire.gc
        ],
        process_cpu_share=_known(wire.process_cpu_load),
        system_cpu_share=_known(wire.system_cpu_load),
        process_cpu_seconds=_known(wire.process_cpu_time, 1e9),
        rss_bytes=_whole(wire.vm_rss),
        rss_peak_bytes=_whole(wire.vm_hwm),
        virtual_bytes=_whole(wire.vm_size),
        virtual_peak_bytes=_whole(wire.vm_peak),
        read_bytes=_whole(io.read_bytes),
        written_bytes=_whole(io.write_bytes),
        read_chars=_whole(io.rchar),
        written_chars=_whole(io.wchar),
        host_cpus=[
            HostCpu(c.cpu, *map(_whole, (c.user, c.nice, c.system, c.idle, c.iowait)))
            for c in wire.stat or []
        ],
        live_threads=_whole(wire.live_thread_count),
        peak_threads=_whole(wire.peak_thread_count),
        started_threads=_whole(wire.total_started_thread_count),
        new_threads=_whole(wire.new_thread_count),
        process=_process(wire) if kind == "ProcessInfo" else None,
        method=None if wire.metric_name is None else _method(wire, wire.metric_name),
    )


def _pool(pool: WirePool) -> Pool:
    sizes = pool.usage_used, pool.usage_committed, pool.usage_max
    peaks = pool.peak_usage_used, pool.peak_usage_committed, pool.peak_usage_max
    heap = None if pool.type is None else pool.type.lower().startswith("heap")
    return Pool(pool.name, heap, *map(_whole, sizes + peaks))


def _collector_kind(collector: str) -> Literal["young", "full", "pause", "cycle"]:
    """CMS counts its cycles with its full collections, so neither can be told."""
    if collector.endswith("Cycles") or collector == "ZGC":
        return "cycle"
    if collector in _FULL:
        return "full"
    return "young" if collector in _YOUNG or collector.startswith("ZGC") else "pause"


def _process(wire: Wire) -> Process:
    return Process(
        wire.agent_version,
        wire.cmdline and masked_command(wire.cmdline),
        wire.jvm_input_arguments and masked_command(wire.jvm_input_arguments),
        masked_path(wire.jvm_class_path),
        masked_path(wire.app_jar),
        masked_path(wire.app_class),
        *map(_whole, (wire.xmx_bytes, wire.fragment_seq, wire.fragment_count)),
    )


def _method(wire: Wire, metric: str) -> Method:
    name = metric if metric in _DURATIONS else _masked_argument(metric)
    method = Method(wire.class_name, wire.method_name, name)
    if metric in _DURATIONS[1:]:
        method.seconds = _known(wire.metric_value, 1e3)
    else:
        method.count = _known(wire.metric_value)
    return method


def _masked_argument(metric: str) -> str:
    """`arg.1.VALUE` without its value. A digest would not do: a short value can be guessed."""
    index = re.match(r"arg\.\d{1,3}+\.", metric)
    return f"{index[0] if index else 'arg.'}{MASK}"


def _known(number: Number, per_unit: float = 1) -> float | None:
    if isinstance(number, str):
        if number not in ("NaN", "Infinity", "-Infinity"):
            raise MalformedError("It has text where a number belongs.")
        return None
    return number / per_unit if number is not None and 0 <= number < LARGEST else None


def _whole(number: Number) -> int | None:
    known = _known(number)
    return None if known is None else int(known)


def _date(epoch_millis: float) -> datetime:
    return datetime.fromtimestamp(epoch_millis / 1000, UTC)
