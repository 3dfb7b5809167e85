"""Finding a Java that can run Kafka."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from pipeline.errors import UserError

OLDEST = 17
_ADVICE = (
    f"Install a JDK, {OLDEST} or later (apt install default-jdk-headless, brew install openjdk, "
    "or https://adoptium.net), and put it on PATH or name it in JAVA_HOME."
)
# openjdk version "17.0.15" 2025-04-15; java version "1.8.0_452"
_VERSION = re.compile(r'version "(?:1\.)?(?P<feature>\d+)')


def find_java() -> Path:
    """JAVA_HOME's java if that is set, as in Kafka's own scripts, else the one on PATH."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(home, "bin") if home else None)
    if java is None:
        where = f"in JAVA_HOME ({home})" if home else "on PATH"
        raise UserError(f"Kafka needs Java, and there is none {where}. {_ADVICE}")
    if (version := _version(java)) < OLDEST:
        raise UserError(f"{java} is Java {version}, too old for Kafka. {_ADVICE}")
    return Path(java).absolute()


def _version(java: str) -> int:
    banner = subprocess.run([java, "-version"], capture_output=True, errors="replace").stderr
    if not (match := _VERSION.search(banner)):
        raise UserError(f"{java} does not run. {_ADVICE}\n{banner}".strip())
    return int(match["feature"])
