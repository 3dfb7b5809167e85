"""Gets flags into every JVM that a command starts, and asks a JVM which flags it accepts.

A JVM reads _JAVA_OPTIONS after its command line. So that variable reaches through scripts and build
tools, and overrides what they set.
"""

import math
import os
import re
import subprocess
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pipeline.analysis.tuning.flags import (
    COLLECTOR,
    PART_SWITCHES,
    SWITCHES,
    Flags,
    collector_in,
    flags_in,
    word_of,
    words_of,
)
from pipeline.model.tuning import TunedJvm
from pipeline.parsers.flags import size_of
from pipeline.parsers.items import JvmSetup
from pipeline.parsers.vm_log import VmLog, final_flags, read_vm_log

VARIABLE = "_JAVA_OPTIONS"
_OPTION_VARIABLES = VARIABLE, "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"
_FIRST_OF_OURS = "-Dgcstream.tune"
_LENIENT = "-XX:+IgnoreUnrecognizedVMOptions"  # as the command's JVMs may differ in version
_FINAL_NAMES = {"Xmx": "MaxHeapSize", "Xms": "InitialHeapSize", "Xmn": "MaxNewSize"}
_ALIGNMENT_BYTES = 2 << 20
_XX = re.compile(r"-XX:[+-]?(\w+)")
_GRADLE_CLIENT = re.compile(r"gradle-(?:cli-main|launcher|wrapper)|\.Gradle(?:Wrapper)?Main$")


def options_of_trial(folder: Path, tuned: TunedJvm | None, changed: Flags) -> list[str]:
    """Before the version is known, it has the logging flags of JDK 8 and those of later ones."""
    options = [
        *(_FIRST_OF_OURS, _LENIENT, "-XX:+UnlockDiagnosticVMOptions"),
        *("-XX:+LogVMOutput", f"-XX:LogFile={folder}/vm-%p.xml", "-XX:-DisplayVMOutput"),
        *("-XX:+PrintFlagsFinal", f"-XX:ErrorFile={folder}/crash-%p.log"),
        *("-XX:+ExitOnOutOfMemoryError", "-XX:-HeapDumpOnOutOfMemoryError"),
        "-XX:-CreateCoredumpOnCrash",
    ]
    if tuned is None:  # or a later JDK would warn of the old flags, amid the command's output
        options.append("-Xlog:gc=off:stdout")
        # The first run also tells where its classes come from. JDK 8 puts that in the VM's log.
        options += "-verbose:class", "-Xlog:class+load=off,class+unload=off:stdout"
        options.append(f"-Xlog:class+load:file={folder}/classes-%p.log:none:filecount=0")
    if tuned is None or _is_jdk8(tuned.version):
        options += f"-Xloggc:{folder}/jdk8-%p.log", "-XX:-UseGCLogFileRotation"
        options += "-XX:+PrintGCDetails", "-XX:+PrintGCDateStamps"
    if tuned is None or not _is_jdk8(tuned.version):
        options += [f"-Xlog:gc*:file={folder}/gc-%p.log:time,uptime,level,tags:filecount=0"]
    if tuned and COLLECTOR in changed:  # a second collector is an error, and no override
        options += (f"-XX:-{switch}" for switch in tuned.collector_switches)
    return [*options, *words_of(changed)]


def environment_with(options: Sequence[str]) -> dict[str, str]:
    """JDK 8 is lenient with a variable only if an earlier one has told it to be."""
    added = {"JAVA_TOOL_OPTIONS": [_LENIENT], VARIABLE: options}
    return os.environ | {n: " ".join([os.getenv(n, ""), *own]).strip() for n, own in added.items()}


def started_jvms(folder: Path, seen: set[Path] | None = None) -> Iterator[tuple[VmLog, Path]]:
    """Each with its GC log, but for runs of `java -version`. With `seen`, each comes only once."""
    seen = set() if seen is None else seen
    for path in sorted(set(folder.glob("vm-pid*.xml")) - seen):
        log, pid = read_vm_log(path.read_text(errors="replace")), path.stem.removeprefix("vm-pid")
        if log.main:
            seen.add(path)
            yield log, folder / (f"jdk8-pid{pid}.log" if _is_jdk8(log.version) else f"gc-{pid}.log")


def started_pids(folder: Path) -> set[int]:
    return {int(path.stem.removeprefix("vm-pid")) for path in folder.glob("vm-pid*.xml")}


def is_gradle_client(name: str) -> bool:
    """It only passes the build to a daemon."""
    return _GRADLE_CLIENT.search(name) is not None


def class_logs(folder: Path) -> list[Path]:
    return sorted([*folder.glob("classes-*.log"), *folder.glob("vm-pid*.xml")])


def name_of(log: VmLog) -> str:
    """Build tools make up numbered jars, such as surefirebooter20260131.jar."""
    return re.sub(r"\d{6,}(?:_\d+)?", "*", log.main)


def maps_heap_three_times(log: VmLog) -> bool:
    """ZGC with no generations does, and the resident size counts each."""
    flags, major = log.final_flags, JvmSetup(version=log.version).major_version or 0
    return flags.get("UseZGC") == "true" and flags.get("ZGenerational") != "true" and major < 24


def given_words(log: VmLog) -> list[str]:
    arguments = log.arguments
    return (
        arguments[: arguments.index(_FIRST_OF_OURS)] if _FIRST_OF_OURS in arguments else arguments
    )


def refusal_of(log: VmLog, command: Sequence[str]) -> str | None:
    """What `java` would have said of the command's flags, had a trial not made it lenient.

    A script's flags are left alone, since the VM's log does not show how they were quoted.
    """
    words = given_words(log)
    unknown = [w for w in words if (flag := _XX.match(w)) and flag[1] not in log.final_flags]
    unknown = [word for word in unknown if word in command]
    if not unknown or Path(command[0]).name != "java" or words.count(_LENIENT) > 1:
        return None
    done = _asked(log.home, *(word for word in words if word.startswith("-XX:+Unlock")), *unknown)
    return next((line for line in done.stderr.splitlines() if "Unrecognized VM" in line), None)


def collector_switches(logs: Iterable[VmLog]) -> list[str]:
    words = {word for log in logs for word in given_words(log)}
    return [name for name in (*SWITCHES.values(), *PART_SWITCHES) if f"-XX:+{name}" in words]


def scripted_flags(log: VmLog, command: Sequence[str]) -> list[str]:
    """The names of those that are not words of the command, and so can't be taken out of it."""
    return list(flags_in((Counter(given_words(log)) - Counter(command)).elements()))


def without_flags(command: Sequence[str], names: Collection[str]) -> list[str]:
    """A word that comes again is an argument of the application."""
    firsts = {command.index(word) for word in command if flags_in([word]).keys() & names}
    return [word for at, word in enumerate(command) if at not in firsts]


def ineffective(changed: Flags, final: Mapping[str, str]) -> Iterator[str]:
    """The flags that the JVM ignored or overruled. It may round a size to its regions."""
    rounding = max(_ALIGNMENT_BYTES, size_of(final.get("G1HeapRegionSize", "")) or 0)
    for name, value in changed.items():
        taken = (
            collector_in(final) if name == COLLECTOR else final.get(_FINAL_NAMES.get(name, name))
        )
        if not (taken and _is_same(value, taken, rounding if name in _FINAL_NAMES else 0)):
            yield word_of(name, value)


def _is_same(value: str, taken: str, rounding: int) -> bool:
    try:
        return math.isclose(size_of(value) or float(value), float(taken), abs_tol=rounding)
    except ValueError:
        return value == taken


def accepted_flags(home: str) -> dict[str, dict[str, str]]:
    """By collector. Those that are experimental in this JDK do not start, and are left out."""
    accepted = {}
    for collector, switch in SWITCHES.items():
        done = _asked(home, f"-XX:+{switch}", "-XX:+PrintFlagsFinal")
        if done.returncode == 0 and (final := final_flags(done.stdout)).get(switch) == "true":
            accepted[collector] = final
    return accepted


def _asked(home: str, *flags: str) -> subprocess.CompletedProcess[str]:
    environment = {name: v for name, v in os.environ.items() if name not in _OPTION_VARIABLES}
    command = [str(Path(home, "bin", "java")), *flags, "-version"]
    return subprocess.run(command, capture_output=True, errors="replace", env=environment)


def _is_jdk8(version: str) -> bool:
    """Its HotSpot has a version of its own, such as 25.472-b08."""
    return re.match(r"25\.\d+-b", version) is not None
