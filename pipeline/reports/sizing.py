"""`rightsize` in a terminal, and for scripts."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from msgspec.structs import asdict

from pipeline.records.units import UNKNOWN, count, duration, percent, size
from pipeline.reports.text import plain
from pipeline.studies.sizing import HEAP_RULE, SPARK_ROLES, SPARK_RULE, Sizing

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
    spark = any(sizing.usage.role in SPARK_ROLES for sizing in sizings)
    return [HEAP_RULE, SPARK_RULE] if spark else [HEAP_RULE]


def _block(sizing: Sizing) -> Iterator[str]:
    usage, suggestion = sizing.usage, sizing.suggestion
    names = {"env": usage.env, "app": usage.app, "role": usage.role}
    rows = {
        "Runs": f"{count(usage.runs)}, observed for {duration(usage.observed_seconds)}",
        "-Xmx": size(usage.xmx_bytes),
        "Peak heap": size(usage.peak_heap_bytes),
        "Peak live heap": ("at most " if usage.live_is_upper_bound else "")
        + size(usage.peak_live_bytes),
        "Peak RSS": f"{size(usage.peak_rss_bytes)} (off heap {size(usage.peak_off_heap_bytes)})",
        "Time in GC": f"pauses {percent(usage.pause_percent)}, "
        f"concurrent cycles {percent(usage.cycle_percent)}",
        "Verdict": f"{suggestion.verdict}: {suggestion.reason}" if suggestion else UNKNOWN,
        "Suggested": " ".join(suggestion.settings) if suggestion else UNKNOWN,
    }
    if sizing.thin_evidence:
        rows["Evidence"] = "thin"
    yield ", ".join(f"{label} {name or UNKNOWN}" for label, name in names.items())
    yield from (f"  {label:<16}{text}" for label, text in rows.items())
    yield from (f"  Note: {note}" for note in sizing.notes)
