"""Small made-up logs, and Filebeat's envelopes for them."""

import hashlib
import json
from datetime import UTC, datetime

T0 = 1_767_268_800.0  # 2026-01-01 12:00:00 UTC, the start of a window
GCUTIL = "Timestamp S0 S1 E O M CCS YGC YGCT FGC FGCT GCT"
GC = "Timestamp S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT GCT"


def date(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "+0000"


def decorators(uptime, start):
    return (f"[{date(start + uptime)}]" if start is not None else "") + f"[{uptime:.3f}s]"


def header(start=T0, cpus=4):
    stamp = decorators(0.01, start)
    return [
        f"{stamp}[info][gc] Using G1",
        f"{stamp}[info][gc,init] CPUs: 8 total, {cpus} available",
    ]


def pause(gc_id, uptime, ms=10.0, start=T0):
    """A young pause that ends at `uptime`, in a JVM that began at `start`, or in an undated log."""
    text = f"GC({gc_id}) Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) {ms:.3f}ms"
    return f"{decorators(uptime, start)}[info][gc] {text}"


def pauses(n, every=1.0, ms=10.0, start=T0, first=0):
    return [pause(i, (i + 1) * every, ms, start) for i in range(first, first + n)]


def filebeat(lines, *arguments, **options):
    """One file's lines as Kafka values."""
    return list(filter(None, envelopes(lines, *arguments, **options)))


def envelopes(lines, path="/logs/gc.log", host="node-1", read_at=None, fingerprint=True, **fields):
    """Each line's Kafka value, or None if it is empty."""
    file = {"path": path, "device_id": "1", "inode": "7"}
    if fingerprint:
        file["fingerprint"] = hashlib.sha256("\n".join(lines)[:1024].encode()).hexdigest()
    offset = 0
    for line in lines:
        document = {
            "message": line,
            "log": {"offset": offset, "file": file},
            "host": {"name": host},
            "fields": {"app": "shop", "role": "api"} | fields,
        }
        if read_at is not None:
            document["@timestamp"] = datetime.fromtimestamp(read_at, UTC).isoformat()
        yield json.dumps(document, separators=(",", ":")).encode() if line else None
        offset += len(line.encode()) + 1


def line(gc_id, uptime, text, start=T0):
    return f"{decorators(uptime, start)}[info][gc] GC({gc_id}) {text}"


def collections(texts, every=1.0, after=0.0, start=T0, heap="1024M", collector="G1"):
    """A whole log. Each text is a collection's line, or a list of its lines."""
    stamp = decorators(0.01, start)
    lines = [
        f"{stamp}[info][gc] Using {collector}",
        f"{stamp}[info][gc,init] Version: 17.0.9+9 (release)",
        f"{stamp}[info][gc,init] CPUs: 8 total, 4 available",
        f"{stamp}[info][gc,init] Heap Max Capacity: {heap}",
    ]
    for n, text in enumerate(texts):
        parts = [text] if isinstance(text, str) else text
        lines += (line(n, after + (n + 1) * every, part, start) for part in parts)
    return lines


def young(ms=10.0, cause="G1 Evacuation Pause", before=300, after=100):
    return f"Pause Young (Normal) ({cause}) {before:.0f}M->{after:.0f}M(1024M) {ms:.3f}ms"


def full(after=100, ms=50.0, cause="Allocation Failure"):
    return f"Pause Full ({cause}) 1000M->{after:.0f}M(1024M) {ms:.3f}ms"


def cycles(uptimes, start=None):
    """As ZGC logs them under plain -Xlog:gc, with no pause and no duration."""
    text = "Garbage Collection (Proactive) 8M(6%)->2M(2%)"
    return [line(n, uptime, text, start) for n, uptime in enumerate(uptimes)]


def jstat_rows(title, counts):
    """Those of a JVM that collects once a second, for 10 ms."""
    sizes = "9.0 " * (len(title.split()) - 6)
    return [f"{n}.0 {sizes}{n} {n / 100:.3f} 0 0.000 {n / 100:.3f}" for n in counts]


def text(*parts):
    return "".join(f"{line}\n" for part in parts for line in part)
