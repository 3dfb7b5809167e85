"""Samples and stacks: from files, or with none from their sink topic."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pipeline.cli.logs import opened
from pipeline.cli.output import STDOUT
from pipeline.errors import UserError
from pipeline.files.reading import Logs


@contextmanager
def profiled(
    kind: Literal["samples", "stacks"],
    files: Sequence[Path] | None,
    brokers: str | None,
    namespace: str | None,
    output: Path = STDOUT,
) -> Iterator[Iterator[Any]]:
    if files:
        with opened(files) as logs:
            yield logs.samples() if kind == "samples" else logs.stacks()
        logs.raise_faults()
        if output != STDOUT:
            _spare_inputs(logs, output)
        return
    from pipeline.kafka.reading import SinkReader  # slow to import
    from pipeline.settings import Settings

    with SinkReader(Settings.given(brokers=brokers, namespace=namespace), kind) as reader:
        yield reader.to_end()


def _spare_inputs(logs: Logs, output: Path) -> None:
    """After the reading, which tells an input from an earlier output in the same folder."""
    if any(file.is_at(output) for log in logs.logs if log[0] not in logs.skipped for file in log):
        raise UserError(f"{output} is one of the files to read. Give -o another name.")
