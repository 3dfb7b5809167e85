"""Samples and stacks: from files, or with none from their sink topic."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pipeline.cli.logs import opened


@contextmanager
def profiled(
    kind: Literal["samples", "stacks"],
    files: Sequence[Path] | None,
    brokers: str | None,
    namespace: str | None,
) -> Iterator[Iterator[Any]]:
    if files:
        with opened(files, None, None, None) as logs:
            yield logs.samples() if kind == "samples" else logs.stacks()
        logs.raise_faults()
        return
    from pipeline.kafka.reading import SinkReader  # slow to import
    from pipeline.settings import Settings

    with SinkReader(Settings.given(brokers=brokers, namespace=namespace), kind) as reader:
        yield reader.to_end()
