"""The files that `gcstream gcviewer` reads and writes."""

import os
import shutil
import tempfile
import webbrowser
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.cli.logs import opened
from pipeline.cli.output import (
    STDOUT,
    output_file,
    print_message,
    print_text,
    require_folder,
    write_output,
)
from pipeline.cli.plots import needs_plots
from pipeline.cli.report import write_report
from pipeline.errors import UserError
from pipeline.files.logs import group_logs, require_gc_content
from pipeline.files.reading import Logs
from pipeline.files.source import STDIN
from pipeline.reports.gcviewer.export import Export
from pipeline.shippers.naming import without_rotation


def series_of(log: Path) -> list[Path]:
    """GCViewer takes rotated files as one argument, joined by semicolons."""
    if ";" not in str(log) or log.exists():
        return [log]
    return [Path(name) for name in str(log).split(";") if name] or [log]


def open_report(files: Sequence[Path]) -> None:
    """The page outlives this command, as the browser may be slow to ask for it."""
    page = Path(tempfile.mkdtemp(prefix="gcstream-")) / "report.html"
    try:
        write_report(files, page)
    finally:
        if not page.exists():
            page.parent.rmdir()
    print_text(str(page))
    if not webbrowser.open(page.as_uri()):
        print_message("No browser could be started. Open that file in one.")


def write_outputs(files: Sequence[Path], table: Path | None, chart: Path | None, kind: str) -> None:
    outputs = [path for path in (table, chart) if path]
    for path in outputs:
        require_folder(path)
    if chart:
        with needs_plots():  # before the log is read, which may take long
            from pipeline.reports.gcviewer.chart import png
    with opened(files) as logs, tempfile.TemporaryFile() as spool:
        name = "stdin" if files[0] == STDIN else files[0].absolute().name
        export = Export(logs, name, charted=chart is not None)
        # Spooled, so that a bad log leaves an earlier export as it was.
        spool.writelines(f"{line}\n".encode() for line in export.lines(kind))
        _check_outputs(outputs, logs, kind)
        if table:
            spool.seek(0)
            with output_file(table) as file:
                shutil.copyfileobj(spool, file)
    if chart:
        write_output(png(export), chart)
    for caveat in export.caveats():
        print_message(caveat)
    logs.raise_faults()


def _check_outputs(outputs: Sequence[Path], logs: Logs, kind: str) -> None:
    """`gcviewer gc.log*` and `gcviewer *.log` would otherwise write over the second file."""
    read = [file for log in logs.logs if log[0] not in logs.skipped for file in log]
    inputs = {file.archive or file.path for file in read}
    families, suffixes = _families(inputs), {path.suffix for path in inputs - {STDIN}}
    for path in (path for path in outputs if path != STDOUT):
        is_read = _families([path]) & families or any(file.is_at(path) for file in read)
        # An earlier PLAIN export reads as a GC log, so content alone must not decide.
        if is_read or (path.suffix in suffixes and kind != "PLAIN" and _is_gc_log(path)):
            raise UserError(
                f"{path} is a file of a GC log, and would be overwritten. "
                "To read several files, join their names with semicolons, or give their folder."
            )
    kept = [path for path in outputs if path != Path(os.devnull)]
    if len({path.resolve() for path in kept}) < len(kept):
        raise UserError(f"The export and the chart can't both be written to {outputs[0]}.")


def _is_gc_log(path: Path) -> bool:
    with suppress(OSError, UserError):
        if path.is_file():
            require_gc_content(group_logs([path]))
            return True
    return False


def _families(paths: Iterable[Path]) -> set[str]:
    return {without_rotation(str(path.resolve())) for path in paths}
