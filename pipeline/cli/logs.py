"""What the commands that read files share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pipeline.cli.output import print_message
from pipeline.cli.progress import reading_bar
from pipeline.files.logs import group_logs
from pipeline.files.period import Period
from pipeline.files.reading import Logs
from pipeline.reports.notes import losses


@contextmanager
def opened(
    paths: Sequence[Path],
    cpus: float | None = None,
    since: str | None = None,
    until: str | None = None,
    *,
    tell_losses: bool = True,
) -> Iterator[Logs]:
    """What the reading left out is told afterwards, on standard error."""
    period, grouped = Period.parse(since, until), group_logs(paths)
    with reading_bar(sum(file.size for log in grouped for file in log)) as progress:
        logs = Logs(grouped, cpus, period, progress)
        yield logs
    if len(logs.skipped) < len(grouped):
        for file in logs.skipped:
            print_message(f"Skipped {file}: no GC log.")
    for loss in losses(logs.lines) if tell_losses else ():
        print_message(loss)
