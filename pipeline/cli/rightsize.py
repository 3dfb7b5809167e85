"""The command that suggests a heap size, from files, the sink topics or a server."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.options import AsJson, ThresholdChanges, files_argument
from pipeline.cli.output import print_json, print_text
from pipeline.cli.sinks import KAFKA, SinkOptions, refuse_misplaced, with_sink_options
from pipeline.errors import UserError
from pipeline.views.unmatched import warn_if_unmatched

if TYPE_CHECKING:
    from pipeline.analysis.sizing.usage import MemoryUsage


@with_sink_options
def rightsize(
    context: typer.Context,
    sinks: SinkOptions,
    files: Annotated[
        list[Path] | None,
        files_argument(
            "GC logs, or the output of jvm-profiler or jstat -gc. With none, the sinks are read."
        ),
    ] = None,
    as_json: AsJson = False,
    thresholds: ThresholdChanges = "",
) -> None:
    """Suggest -Xmx, or Spark's memory settings, for each app and role.

    Example: gcstream rightsize --app shop --from 2026-01-31T00:00:00Z
    """
    from pipeline.analysis.sizing.suggestion import size_up
    from pipeline.views.terminal.sizings import sizings_as_json, sizings_text

    refuse_misplaced(context, files, KAFKA, for_files=("thresholds",))
    if files:
        found = _of_files(sinks, files, thresholds)
    else:
        found = _of_server(sinks) if sinks.server else _of_topics(sinks)
    if not found:
        raise UserError(
            "No heap use was found. It comes from the collections in GC logs, from jvm-profiler's "
            "CpuAndMemory records and from jstat -gc. Check the filters too."
        )
    sizings = [size_up(usage) for usage in found]
    if as_json:
        print_json(sizings_as_json(sizings))
    else:
        print_text(sizings_text(sizings))


def _of_files(sinks: SinkOptions, files: Sequence[Path], thresholds: str) -> list["MemoryUsage"]:
    from pipeline.analysis.diagnosis.thresholds import Thresholds
    from pipeline.analysis.policy import Policy
    from pipeline.cli.logs import opened
    from pipeline.files.sizes import FileUsage

    selection = sinks.selection(of_files=True)
    usage = FileUsage(selection.admits, Policy(Thresholds.parse(thresholds)))
    with opened(files) as logs:
        logs.may_fork = True
        found = usage.usages(warn_if_unmatched(usage.read(logs), selection, "the files"))
    logs.raise_faults()
    return found


def _of_topics(sinks: SinkOptions) -> list["MemoryUsage"]:
    from pipeline.analysis.sizing.logged import logged_jvms, logged_usages
    from pipeline.analysis.sizing.roles import joined, with_troubles
    from pipeline.analysis.sizing.usage import usages
    from pipeline.kafka.reading import LatestRecords
    from pipeline.model.sample import Sample
    from pipeline.model.window import Window

    selection, windows = sinks.selection("jvm"), []
    so_far = replace(selection, since=None)  # a finding that is still open may be older

    def samples() -> Iterator[Sample]:
        """Both topics pass one check of the filters, since an app may be in either."""
        both = chain(sinks.read("windows"), sinks.read("samples"))
        for record in warn_if_unmatched(both, selection, "the sink topics", sinks.read("jvms")):
            if not isinstance(record, Window):
                yield record
            elif record.source == "log" and selection.admits(record):
                windows.append(record)

    def latest(records: Iterable[Any]) -> Iterator[Any]:
        return filter(so_far.admits, LatestRecords().take(records))

    sampled = usages(samples(), selection.admits)
    logged = logged_usages(logged_jvms(latest(windows), latest(sinks.read("jvms"))))
    findings = (f for f in latest(sinks.read("findings")) if not f.cleared or selection.admits(f))
    return with_troubles(joined(logged, sampled), findings)


def _of_server(sinks: SinkOptions) -> list["MemoryUsage"]:
    from pipeline.analysis.sizing.roles import joined, with_troubles
    from pipeline.analysis.sizing.suggestion import Sizing
    from pipeline.analysis.sizing.usage import usages
    from pipeline.cli.from_server import WEEK_SECONDS, findings_of, lasting
    from pipeline.model.sample import Sample

    client, period = sinks.client(), lasting(sinks.selection(), WEEK_SECONDS)
    logged = [sizing.usage for sizing in client.rows("sizes", Sizing, period)]
    sampled = usages(client.rows("samples", Sample, period))
    return with_troubles(joined(logged, sampled), findings_of(client, period))
