"""One trial: runs the command with some flags, checks that they took effect, and measures it."""

import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.analysis.objectives import Objective
from pipeline.analysis.tuning.flags import OVERRIDES, Flags, collector_in, flags_in, words_of
from pipeline.errors import UserError
from pipeline.model.tuning import Measurement, TunedJvm
from pipeline.model.units import duration, size
from pipeline.parsers.vm_log import VmLog
from pipeline.tuning import jvm
from pipeline.tuning.code import Checksums, loaded_classes, named_files
from pipeline.tuning.measuring import GcFigures, PauseCounter, measure_logs, printed_number
from pipeline.tuning.supervisor import runs_outside
from pipeline.tuning.work import WorkDone, allocation_in
from pipeline.tuning.workload import (
    Job,
    LimitCheck,
    RunFailedError,
    ServiceWorkload,
    WorkloadResult,
)

HEAP_ROUNDING = 1.02

_JvmLogs = list[tuple[VmLog, Path]]


class HopelessError(Exception):
    """The run was stopped, as it could no longer win."""


class OutOfTimeError(Exception):
    """The budget ended in the run."""


class RunLimits(NamedTuple):
    deadline: float  # on the monotonic clock
    timeout_seconds: float = float("inf")  # of the whole run
    hopeless_seconds: float | None = None  # of its measured part
    hopeless_pause_seconds: float | None = None
    heap_bytes: float = float("inf")


class Observation(NamedTuple):
    measurement: Measurement
    missed: list[str]  # requirements


@dataclass(frozen=True)
class CommandRunner:
    command: Sequence[str]
    workload: Job | ServiceWorkload
    requirements: Sequence[Objective] = ()
    main: str | None = None  # a part of the tuned JVM's class or jar
    figure_pattern: re.Pattern[str] | None = None
    work_pattern: re.Pattern[str] | None = None

    def discover(self, limits: RunLimits) -> tuple[TunedJvm, Checksums, Observation]:
        """Runs the command as it is given, and finds the JVM to tune and the code that it ran."""
        load = [self.workload.load] if isinstance(self.workload, ServiceWorkload) else []
        before = named_files(words := [*self.command, *load])
        with _folder() as folder:
            execution = self._execute(folder, None, {}, limits)
            by_name: dict[str, _JvmLogs] = defaultdict(list)
            for log, path in jvm.started_jvms(folder):
                by_name[jvm.name_of(log)].append((log, path))
            switches = jvm.collector_switches(log for own in by_name.values() for log, _ in own)
            logs = by_name.pop(name := self._choose(by_name))
            figures, observation = self._observe(logs, execution)
            code = loaded_classes(jvm.class_logs(folder))
        code |= before.items() & named_files(words).items()  # the others are the command's output
        log = logs[0][0]
        if refusal := jvm.refusal_of(log, self.command):
            raise UserError(f"{name} would not start outside tune. Its JVM says: {refusal}")
        tuned = TunedJvm(
            main=name,
            version=log.version,
            home=log.home,
            flags=words_of(flags_in(jvm.given_words(log))),
            scripted=jvm.scripted_flags(log, self.command),
            collector=collector_in(log.final_flags),
            heap_max_bytes=_heap_bytes(log),
            live_bytes=figures.statistics["live_max_bytes"],
            cpus=figures.cpus,
            findings=figures.findings,
            others=sorted(by_name),
            collector_switches=switches,
        )
        return tuned, code, observation

    def accepted_flags(self, tuned: TunedJvm) -> dict[str, dict[str, str]]:
        return jvm.accepted_flags(tuned.home)

    def run(self, tuned: TunedJvm, flags: Flags, limits: RunLimits) -> Observation:
        with _folder() as folder:
            execution = self._execute(folder, tuned, flags, limits)
            if not (logs := _logs_of(tuned, folder)):
                raise RunFailedError(f"it started no JVM of {tuned.main}", execution.output)
            for log, _ in logs:
                if ignored := list(jvm.ineffective(_changed(tuned, flags), log.final_flags)):
                    raise RunFailedError(f"the JVM did not take {' '.join(ignored)}")
                if _heap_bytes(log) > HEAP_ROUNDING * limits.heap_bytes:
                    raise RunFailedError(f"the JVM made its heap {size(_heap_bytes(log))}")
            return self._observe(logs, execution)[1]

    def _execute(
        self, folder: Path, tuned: TunedJvm | None, flags: Flags, limits: RunLimits
    ) -> WorkloadResult:
        changed = _changed(tuned, flags) if tuned else {}
        removed = flags_in(tuned.flags).keys() - flags.keys() if tuned else set()
        removed |= {other for name in removed for other in OVERRIDES.get(name, ())} - flags.keys()
        options = jvm.options_of_trial(folder, tuned, changed)
        command = jvm.without_flags(self.command, removed)
        environment = jvm.environment_with(options)
        check_limits, outside = _limit_check(folder, tuned, limits), dict[int, bool]()

        def check(seconds: float | None) -> None:
            for pid in jvm.started_pids(folder) - outside.keys():
                outside[pid] = runs_outside(pid, folder)
            check_limits(seconds)

        try:
            execution = self.workload.run(command, environment, folder, check)
        except RunFailedError as failure:
            raise RunFailedError(_fault_in(folder) or str(failure), failure.output) from None
        if fault := _fault_in(folder):  # which a script may hide
            raise RunFailedError(fault, execution.output)
        # The system tells only the peak of our own descendants, and a daemon's JVM is none.
        return execution._replace(resident_max_bytes=None) if any(outside.values()) else execution

    def _choose(self, by_name: dict[str, _JvmLogs]) -> str:
        """The one that allocates most, so not the build tool that only starts it."""
        if not by_name:
            raise UserError(
                "The command started no HotSpot JVM that tune can reach. Flags travel in "
                f"{jvm.VARIABLE}, which is lost in a container, under sudo, and in a script that "
                "sets it. A daemon that was already running does not get it either."
            )
        if not (named := [name for name in by_name if (self.main or "") in name]):
            raise UserError(f"No JVM matches --main. The command started {', '.join(by_name)}.")
        if not (named := [name for name in named if self.main or not jvm.is_gradle_client(name)]):
            raise UserError(
                "Gradle started no JVM but its client. If the task was up to date, add --rerun. "
                "To tune the build itself, first stop its daemon with: gradle --stop. "
                "To tune the client, name it with --main."
            )

        def allocated(name: str) -> tuple[float, int]:
            paths = [path for _, path in by_name[name] if path.exists()]
            found = allocation_in(paths).work_done(True)
            return found.total if found else 0, sum(path.stat().st_size for path in paths)

        return max(named, key=allocated) if named[1:] else named[0]

    def _observe(self, logs: _JvmLogs, execution: WorkloadResult) -> tuple[GcFigures, Observation]:
        (log, _), paths = logs[0], [path for _, path in logs]
        if not (all(path.exists() for path in paths) and log.final_flags):
            raise RunFailedError("the JVM wrote no GC log", execution.output)
        figures = measure_logs(paths, execution.period, execution.seconds, _heap_bytes(log))
        if (work := _printed(self.work_pattern, execution)) is not None:
            done: WorkDone | None = WorkDone(work, work)
        else:
            done = figures.allocation.work_done(log.final_flags.get("UseCompressedOops") == "true")
        resident_bytes = None if jvm.maps_heap_three_times(log) else execution.resident_max_bytes
        measurement = replace(
            figures.measurement,
            resident_max_bytes=resident_bytes,
            printed=_printed(self.figure_pattern, execution),
            work=done.total if done else None,
            least_work=done.least if done else None,
        )
        missed = [str(each) for each in self.requirements if not each.is_met(figures.statistics)]
        return figures, Observation(measurement, missed)


@contextmanager
def _folder() -> Iterator[Path]:
    """Only its owner can read it, for a JVM logs its system properties there."""
    # _JAVA_OPTIONS is split at spaces, and -Xlog at colons.
    parent = "/tmp" if re.search(r"[\s:%'\"]", tempfile.gettempdir()) else None
    with tempfile.TemporaryDirectory(prefix="gcstream-tune-", dir=parent) as folder:
        yield Path(folder)


def _changed(tuned: TunedJvm, flags: Flags) -> Flags:
    """The heap's limit goes with its parts, or they might not fit the command's other JVMs."""
    changed = dict(flags.items() - flags_in(tuned.flags).items())
    sizes_a_part = changed.keys() & {"Xms", "Xmn"} and "Xmx" in flags
    return changed | {"Xmx": flags["Xmx"]} if sizes_a_part else changed


def _logs_of(tuned: TunedJvm, folder: Path, seen: set[Path] | None = None) -> _JvmLogs:
    return [each for each in jvm.started_jvms(folder, seen) if jvm.name_of(each[0]) == tuned.main]


def _heap_bytes(log: VmLog) -> int:
    return int(log.final_flags.get("MaxHeapSize", 0))


def _fault_in(folder: Path) -> str | None:
    if any(folder.glob("crash-*.log")):
        return "a JVM crashed"
    logs = [log for log, _ in jvm.started_jvms(folder)]
    if failed := next((log for log in logs if log.fault), None):
        return f"{failed.fault} (in {jvm.name_of(failed)})" if logs[1:] else failed.fault
    return None


def _printed(pattern: re.Pattern[str] | None, execution: WorkloadResult) -> float | None:
    number = pattern and printed_number(pattern, execution.output)
    if pattern and number is None:
        reason = f"it printed no number of 0 or more that matches {pattern.pattern}"
        raise RunFailedError(reason, execution.output)
    return number


def _limit_check(folder: Path, tuned: TunedJvm | None, limits: RunLimits) -> LimitCheck:
    began, paused = time.monotonic(), 0.0
    seen: set[Path] = set()
    counters: list[PauseCounter] = []

    def check(measured_seconds: float | None) -> None:
        nonlocal paused
        if (now := time.monotonic()) > limits.deadline:
            raise OutOfTimeError
        if now - began > limits.timeout_seconds:
            raise RunFailedError(f"it timed out after {duration(limits.timeout_seconds)}")
        if limits.hopeless_seconds and (measured_seconds or 0) > limits.hopeless_seconds:
            raise HopelessError(f"it was still running after {duration(measured_seconds)}")
        if tuned and limits.hopeless_pause_seconds:
            counters.extend(PauseCounter(path) for _, path in _logs_of(tuned, folder, seen))
            seconds = sum(counter.new_seconds() for counter in counters)
            paused += seconds if measured_seconds else 0  # not those of a warm-up
            if paused > limits.hopeless_pause_seconds:
                raise HopelessError(f"it had already paused for {duration(paused)}")

    return check
