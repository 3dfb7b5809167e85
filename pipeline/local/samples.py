"""The demo's three JVMs: one healthy, one leaking and one thrashing."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UserError
from pipeline.local.children import Child
from pipeline.local.filebeat import Labels
from pipeline.local.java import find_java

_SOURCE = Path(__file__).with_name("SampleApp.java")


@dataclass(frozen=True)
class Sample:
    condition: str
    labels: Labels
    collector: str
    heap_megabytes: int

    def gc_log(self, folder: Path) -> Path:
        return folder / f"{self.condition}.log"

    def start(self, folder: Path) -> Child:
        command: list[str | Path] = [
            find_java(),
            f"-XX:+Use{self.collector}GC",
            f"-Xms{self.heap_megabytes}m",
            f"-Xmx{self.heap_megabytes}m",
            "-XX:-UsePerfData",  # whose file would be left behind in /tmp
            f"-Xlog:gc*,safepoint:file={self.gc_log(folder).name}:time,uptime,level,tags",
            *("-cp", ".", _SOURCE.stem, self.condition),
        ]
        return Child(f"The {self.condition} sample JVM", command, folder / f"{self.condition}.out")


SAMPLES = (
    Sample("healthy", Labels(app="shop", role="api"), "G1", 64),
    Sample("leaking", Labels(app="shop", role="cache"), "Parallel", 96),
    Sample("thrashing", Labels(app="billing", role="batch"), "Serial", 32),
)


def compile_samples(folder: Path) -> None:
    """Apart from running them, or the compiler's own garbage would be in their logs."""
    javac = ("-m", "jdk.compiler/com.sun.tools.javac.Main")
    try:
        Child("javac", [find_java(), *javac, "-d", ".", _SOURCE], folder / "javac.out").finish()
    except UserError as error:
        raise UserError(f"--demo needs a whole JDK, with its compiler.\n{error}") from None
