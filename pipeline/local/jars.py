"""Apache Kafka's own jars, downloaded once."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import DownloadColumn, Progress, SpinnerColumn, TextColumn

from pipeline.errors import UserError

KAFKA_VERSION = "4.3.1"
_ENDPOINT = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}+org.slf4j:slf4j-simple:1.7.36"


def kafka_class_path() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    folder = cache / "gcstream" / f"kafka-{KAFKA_VERSION}"
    if not folder.is_dir():
        try:
            _install(folder)
        except (OSError, RuntimeError) as error:
            raise UserError(
                f"Could not download Kafka into {folder}. Check the network (HTTPS_PROXY names a "
                f"proxy) and the folder (XDG_CACHE_HOME moves it), then try again.\n{error}"
            ) from None
    return folder / "*"


def _install(folder: Path) -> None:
    """The folder appears whole or not at all: jgo would take half a jar for a whole one."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        gathered = Path(scratch, "jars")
        gathered.mkdir()
        for jar in _download(Path(scratch)):
            jar.rename(gathered / jar.name)
        with suppress(OSError):  # another process was quicker
            gathered.rename(folder)


def _download(scratch: Path) -> list[Path]:
    from jgo.env import EnvironmentBuilder, LinkStrategy
    from jgo.maven import MavenContext, PythonResolver

    console = Console(stderr=True)
    console.print(f"Downloading Apache Kafka {KAFKA_VERSION}, 44 MB, once.", highlight=False)
    columns = (SpinnerColumn(), DownloadColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task("", total=None)

        @contextmanager
        def show(name: str, _size: int) -> Iterator[Callable[[int], None]]:
            progress.update(task, description=name)
            if name.endswith(".jar") and not console.is_terminal:
                console.print(f"  {name}")
            yield lambda n_bytes: progress.advance(task, n_bytes)

        resolver = PythonResolver(progress_callback=show)
        context = MavenContext(resolver=resolver, repo_cache=scratch / "maven")
        builder = EnvironmentBuilder(context, scratch / "built", LinkStrategy.COPY)
        return list(builder.from_endpoint(_ENDPOINT).all_jars)
