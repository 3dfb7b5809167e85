"""What a log could not tell, and the flag that would help."""

from collections.abc import Iterator
from typing import Any

from pipeline.analysis.statistics.load import LEAST_OBSERVED_SECONDS
from pipeline.files.reading import LineCounts
from pipeline.ingest.run import Run
from pipeline.model.units import count, duration

NO_EVENT = "No event was found. Check --from and --to, and the JVM's logging flags."
EXAMPLE_CHARS = 200


def losses(lines: LineCounts) -> Iterator[str]:
    if lines.too_long:
        yield f"Lines that are too long, and are left out: {count(lines.too_long)}."
    if lines.unparsed:
        yield (
            f"Lines that were not understood, and are left out: {count(lines.unparsed)}. "
            f"The first is: {lines.unparsed_examples[0][:EXAMPLE_CHARS]}"
        )


def notes(run: Run, figures: dict[str, Any]) -> Iterator[str]:
    yield from _on_time(run, figures)
    if run.source == "log":
        yield from _on_coverage(run)
    elif figures["gc_tot_load"] is not None and figures["gc_conc_load"] is None:
        yield "This collector's counters leave out concurrent work, so the load is a lower bound."
    elif figures["gc_tot_load"] is None and figures["observed_seconds"]:
        yield "These counters leave out this collector's concurrent work, so its load is unknown."
    if figures["gc_conc_load"] and run.record().cpus_source == "assumed":
        yield "Concurrent load depends on the number of CPUs, which the log lacks. Give --cpus."


def _on_time(run: Run, figures: dict[str, Any]) -> Iterator[str]:
    observed, has_load = figures["observed_seconds"], figures["gc_tot_load"] is not None
    if run.source == "jstat" and not run.by_uptime:
        yield "These rows have no clock, so no load or rates. Run jstat with -t."
    elif run.source == "log" and run.observed.first is None and figures["pause_count"] == 0:
        yield "No collection yet."
    elif run.source == "log" and run.by_uptime is None and figures["pause_count"]:
        yield (
            "The log has no clock, so no load or rates. Add the decorators time,uptime to -Xlog "
            "(JDK 8: -XX:+PrintGCDateStamps)."
        )
    elif run.observed.is_single:
        yield "One collection gives no load or rates, since they take the time between two."
    elif observed and observed < LEAST_OBSERVED_SECONDS and (run.source == "log" or has_load):
        yield f"The load rests on only {duration(observed)}."
    if run.setup.dates_lack_zone:
        yield "The log's dates have no zone, and are taken as UTC."


def _on_coverage(run: Run) -> Iterator[str]:
    setup = run.setup
    if setup.hides_pauses and (setup.collector or "").startswith("J9"):
        yield "This collector does not log its pauses one by one."
    elif setup.hides_pauses:
        yield "The log leaves out the pauses. Use -Xlog:gc* (JDK 8: -XX:+PrintGCDetails)."
    elif setup.hides_concurrent_time:
        yield (
            "The log leaves out concurrent phases, and so their load. Add -XX:+PrintGCDetails. "
            "A recording of JDK 8 or CMS never has them."
        )
