"""A progress bar on standard error, for files that take long enough to want one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LONG_BYTES = 4 << 20


@contextmanager
def reading_bar(total_bytes: int) -> Iterator[Callable[[int], None] | None]:
    if total_bytes < LONG_BYTES or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=total_bytes)
        yield lambda done: bar.update(task, completed=done)
