"""What `gcstream jstat` prints."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.jstat import CheckedFile, RunRates, Violations
from pipeline.model.units import UNKNOWN, count, duration, percent
from pipeline.views.text import plain

BREACHES_SHOWN = 20


def checked_text(files: Sequence[CheckedFile]) -> str:
    return "\n\n".join("\n".join(map(plain, _file(checked))) for checked in files)


def _file(checked: CheckedFile) -> Iterator[str]:
    verdict = f"rules broken: {count(checked.broken.count)}"
    yield f"{checked.file}: {count(checked.rows)} row{'' if checked.rows == 1 else 's'}, {verdict}"
    for run in checked.runs:
        yield from _run(run)
    yield from _breaches(checked.broken, "breaks")
    yield from _breaches(checked.torn, "was read during a change, which excuses")


def _run(run: RunRates) -> Iterator[str]:
    rows = {
        "Observed": duration(run.observed_seconds),
        "Young (YGC)": _counted(run.young_count, run.young_per_second),
        "Full (FGC)": _counted(run.full_count, run.full_per_second),
        "Concurrent (CGC)": _counted(run.concurrent_count, run.concurrent_per_second),
        "Paused": duration(run.pause_seconds)
        + ("" if run.pause_percent is None else f", {percent(run.pause_percent)} of the time"),
    }
    yield f"  Lines {run.first_line} to {run.last_line}, collector {run.collector or 'unknown'}"
    yield from (f"    {label:<18}{text}" for label, text in rows.items())
    if run.observed_seconds is None:
        yield "    Note: Rates need two rows or more, and jstat's -t."
    if run.collector == "shenandoah":
        yield "    Note: Shenandoah's FGC and FGCT are not pauses. Its GC log has those."


def _counted(n: int | None, per_second: float | None) -> str:
    return count(n) if per_second is None else f"{count(n)}, {per_second:.3g} a second"


def _breaches(breaches: Violations, verb: str) -> Iterator[str]:
    for breach in breaches.first[:BREACHES_SHOWN]:
        shown = {name: UNKNOWN if x is None else f"{x:.15g}" for name, x in breach.values.items()}
        values = ", ".join(f"{name} {figure}" for name, figure in shown.items())
        yield f"  Line {breach.line} {verb} {breach.rule}: {values}"
    if breaches.count > BREACHES_SHOWN:
        yield f"  and {count(breaches.count - BREACHES_SHOWN)} more"
