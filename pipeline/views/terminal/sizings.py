"""What `rightsize` prints, for a terminal and for scripts."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from msgspec.structs import asdict

from pipeline.analysis.sizing.suggestion import (
    BUSY_RULE,
    LOG_RULE,
    SAMPLE_RULE,
    SPARK_ROLES,
    SPARK_RULE,
    Sizing,
)
from pipeline.analysis.sizing.usage import MemoryUsage
from pipeline.model.units import UNKNOWN, count, duration, percent, size
from pipeline.views.text import plain

WIDTH = 96


def sizings_as_json(sizings: Sequence[Sizing]) -> dict[str, object]:
    groups = [
        asdict(s.usage)
        | {"suggestion": s.suggestion, "thin_evidence": s.thin_evidence, "notes": s.notes}
        for s in sizings
    ]
    return {"groups": groups, "rules": _rules(sizings)}


def sizings_text(sizings: Sequence[Sizing]) -> str:
    blocks = [*map(_block, sizings), *(wrap(rule, WIDTH) for rule in _rules(sizings))]
    return "\n\n".join("\n".join(map(plain, block)) for block in blocks)


def _rules(sizings: Sequence[Sizing]) -> list[str]:
    sources = {sizing.usage.source for sizing in sizings}
    applies = {
        LOG_RULE: "log" in sources,
        SAMPLE_RULE: "samples" in sources,
        BUSY_RULE: True,
        SPARK_RULE: any(sizing.usage.role in SPARK_ROLES for sizing in sizings),
    }
    return [rule for rule in applies if applies[rule]]


def _block(sizing: Sizing) -> Iterator[str]:
    usage, suggestion = sizing.usage, sizing.suggestion
    names = {"env": usage.env, "app": usage.app, "role": usage.role}
    rows = dict(_figures(usage))
    rows["Verdict"] = f"{suggestion.verdict}: {suggestion.reason}" if suggestion else UNKNOWN
    rows["Suggested"] = " ".join(suggestion.settings) if suggestion else UNKNOWN
    if sizing.thin_evidence:
        rows["Evidence"] = "thin"
    yield usage.log or ", ".join(f"{label} {name or UNKNOWN}" for label, name in names.items())
    yield from (f"  {label:<16}{text}" for label, text in rows.items())
    for note in sizing.notes:
        yield from wrap(note, WIDTH, initial_indent="  Note: ", subsequent_indent=" " * 8)


def _figures(usage: MemoryUsage) -> Iterator[tuple[str, str]]:
    is_sampled, bound = usage.peak_heap_bytes is not None, usage.live_is_upper_bound
    yield "Runs", f"{count(usage.runs)}, observed for {duration(usage.observed_seconds)}"
    yield "-Xmx", size(usage.xmx_bytes)
    if is_sampled:
        yield "Peak heap", size(usage.peak_heap_bytes)
    yield "Peak live heap", ("at most " if bound else "") + size(usage.peak_live_bytes)
    if is_sampled:
        off_heap = size(usage.peak_off_heap_bytes)
        yield "Peak RSS", f"{size(usage.peak_rss_bytes)} (off heap {off_heap})"
    pauses, rate = f"pauses {percent(usage.pause_percent)}", usage.allocated_bytes_per_second
    if usage.source == "log":
        concurrent, stalls = percent(usage.concurrent_cpu_percent), count(usage.stall_count)
        yield "Allocation", UNKNOWN if rate is None else f"{size(rate)}/s"
        yield "Time in GC", f"{pauses}, concurrent CPU {concurrent}, stalls {stalls}"
    else:
        yield "Time in GC", f"{pauses}, concurrent cycles {percent(usage.cycle_percent)}"
