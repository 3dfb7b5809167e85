"""gcstream events"""

from pipeline.cli.options import Cpus, Files


def events(files: Files, cpus: Cpus = None) -> None:
    """Print the events of GC logs as JSON Lines, as the events topic would hold them.

    Example: gcstream events gc.log | jq 'select(.kind == "pause") | .duration_seconds'
    """
    from pipeline.cli.output import print_json_lines
    from pipeline.files.analysis import read_events
    from pipeline.files.logs import group_logs

    print_json_lines(read_events(group_logs(files), cpus))
