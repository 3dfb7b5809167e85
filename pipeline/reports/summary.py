"""`analyze` in a terminal. Plain text, so that it can be pasted, and so that it starts at once."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.files.analysis import Analysis, RunAnalysis
from pipeline.reports.text import UNKNOWN, count, duration, percent, plain, size
from pipeline.stats.recent import LEAST_OBSERVED_SECONDS

CAUSES_SHOWN = 12
_CPUS = {"operator": "", "log": "", "workers": " (estimated)", "assumed": " (assumed)"}


def print_summary(analysis: Analysis) -> None:
    blocks = [list(_run(run)) for run in analysis.runs]
    if len(analysis.runs) > 1:
        blocks.append(
            [f"All {len(analysis.runs)} runs", "", *_figures(analysis.summary().statistics())]
        )
    blocks.append(list(_lines(analysis)))
    print("\n\n".join("\n".join(map(plain, block)) for block in blocks))


def _run(found: RunAnalysis) -> Iterator[str]:
    jvm, figures = found.run.record(), found.totals.statistics()
    facts = (
        jvm.collector or "collector unknown",
        jvm.version and f"JDK {jvm.version}",
        jvm.heap_max_bytes and f"{size(jvm.heap_max_bytes)} heap",
        f"{jvm.cpus:g} CPU{'' if jvm.cpus == 1 else 's'}{_CPUS[jvm.cpus_source]}",
    )
    yield ", ".join(found.files)
    yield ", ".join(str(fact) for fact in facts if fact)
    if found.first and found.last:
        yield f"{found.first:%Y-%m-%d %H:%M:%S} to {found.last:%Y-%m-%d %H:%M:%S} UTC"
    yield ""
    yield from _figures(figures)
    if found.causes:
        yield ""
        yield from _causes(found)
    if notes := list(_notes(found, figures)):
        yield ""
        yield from (f"  Note: {note}" for note in notes)


def _figures(figures: dict[str, Any]) -> Iterator[str]:
    def seconds(name: str) -> str:
        return duration(figures[f"{name}_seconds"])

    def tallied(number: str, total: str) -> str:
        n = figures[number]
        return f"{count(n)}, taking {seconds(total)}" if n else count(n)

    def flow(name: str) -> str:
        amount, observed = figures[name], figures["observed_seconds"]
        return size(amount) + (f", at {size(amount / observed)}/s" if amount and observed else "")

    load, seq, conc = (percent(figures[f"gc_{part}_load"]) for part in ("tot", "seq", "conc"))
    times = ", ".join(f"{name} {seconds(f'pause_{name}')}" for name in ("p50", "p90", "p99", "max"))
    rows = {
        "gc_tot_load": load
        if seq == conc == UNKNOWN
        else f"{load} (pauses {seq}, concurrent {conc})",
        "Observed": seconds("observed"),
        "Pauses": tallied("pause_count", "pause_total"),
        "Pause time": times if figures["pause_count"] else UNKNOWN,
        "Full pauses": count(figures["full_count"]),
        "Stalls": tallied("stall_count", "stall"),
        "Safepoints": tallied("safepoint_count", "safepoint_total"),
        "Concurrent CPU": seconds("concurrent_cpu"),
        "Allocated": flow("allocated_bytes"),
        "Promoted": flow("promoted_bytes"),
        "Most after GC": size(figures["heap_after_max_bytes"]),
    }
    return (f"  {name:<16}{value}" for name, value in rows.items())


def _causes(found: RunAnalysis) -> Iterator[str]:
    ranked = sorted(found.causes.items(), key=lambda item: -item[1].total_seconds)
    rows = [
        (name, cause or UNKNOWN, count(c.count), duration(c.total_seconds), duration(c.max_seconds))
        for (name, cause), c in ranked[:CAUSES_SHOWN]
    ]
    yield from table([("Pause", "Cause", "Count", "Total", "Max"), *rows], left=2)
    if len(ranked) > CAUSES_SHOWN:
        yield f"  and {len(ranked) - CAUSES_SHOWN} more, which --json lists"


def table(rows: Sequence[Sequence[str]], left: int) -> Iterator[str]:
    """The first `left` columns are text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            c.ljust(w) if i < left else c.rjust(w)
            for i, (c, w) in enumerate(zip(row, widths, strict=True))
        )
        yield "  " + "  ".join(cells)


def _notes(found: RunAnalysis, figures: dict[str, Any]) -> Iterator[str]:
    run, observed = found.run, figures["observed_seconds"]
    if run.first is None and not figures["pause_count"] and not run.setup.hides_pauses:
        yield "No collection yet."
    elif run.by_uptime is None:
        yield (
            "The log has no clock, so no load or rates. Add the decorators time,uptime to -Xlog "
            "(JDK 8: -XX:+PrintGCDateStamps)."
        )
    elif observed and observed < LEAST_OBSERVED_SECONDS:
        yield f"The load rests on only {duration(observed)}."
    if run.setup.hides_pauses:
        yield "With -Xlog:gc alone, ZGC logs neither its pauses nor its allocation. Use -Xlog:gc*."
    if run.setup.hides_concurrent_time:
        yield "The log leaves out concurrent phases, and so their load. Add -XX:+PrintGCDetails."
    if run.record().cpus_source == "assumed" and figures["gc_conc_load"]:
        yield "Concurrent load depends on the number of CPUs, which the log lacks. Give --cpus."


def _lines(analysis: Analysis) -> Iterator[str]:
    if not analysis.unparsed:
        yield f"{count(analysis.lines)} lines read."
        return
    yield f"{count(analysis.lines)} lines read; {count(analysis.unparsed)} not understood, such as:"
    yield from (f"  {example[:200]}" for example in analysis.unparsed_examples)
