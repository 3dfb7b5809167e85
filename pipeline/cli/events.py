"""gcstream events"""

from pipeline.cli.options import Cpus, Files, LogSince, LogUntil
from pipeline.cli.output import print_json_lines


def events(files: Files, cpus: Cpus = None, since: LogSince = None, until: LogUntil = None) -> None:
    """Print the events of GC logs as JSON Lines, as the events topic would hold them.

    Example: gcstream events gc.log | jq 'select(.kind == "pause") | .duration_seconds'
    """
    from pipeline.cli.logs import opened

    with opened(files, cpus, since, until) as logs:
        print_json_lines(logs.events())
    logs.raise_faults()
