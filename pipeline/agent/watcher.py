"""The loop of `gcstream agent`: finds JVMs, chooses a source for each, and sends what is new."""

import resource
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count

from pipeline.agent.attacher import Attacher
from pipeline.agent.discovery import Discovery, JvmProcess
from pipeline.agent.ended import EndedLogs
from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.gc_log import GcLog
from pipeline.agent.shipper import Shipper
from pipeline.agent.state import AgentState
from pipeline.agent.watched import WatchedJvm

POLL_SECONDS = 2.5  # for logs; JVMs are looked for, and counters read, at every second poll
STARTUP_POLL_SECONDS = 0.25  # for the logs of new JVMs, which may die at once
LEAST_AGE_SECONDS = 5  # for counters and attaching. Most younger JVMs are tools, such as jcmd


@dataclass
class Watcher:
    discovery: Discovery
    apps: Sequence[str]  # patterns; with none, all
    shared: FilebeatFields
    state: AgentState
    shipper: Shipper
    say: Callable[[str], None]
    attacher: Attacher | None  # without one, it only reads
    _watched: dict[JvmProcess, WatchedJvm] = field(default_factory=dict)

    def __post_init__(self) -> None:
        deletes = self.attacher is not None
        self._ended = EndedLogs(self.state, self.shipper, self._is_chosen, deletes, self.say)

    def run(self, stop: threading.Event) -> None:
        # Each rotated file of each log is held open, and the usual soft limit is 1,024.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        for n in count():
            is_last, began = stop.is_set(), time.time()
            self._ended.forget_delivered()
            if is_due := n % 2 == 0 or is_last:
                self._discover()
            if self.attacher and not is_last:
                for watched in self.attacher.answered():
                    if not self._use_log(watched):
                        self._use_counters(watched)
                self.attacher.record_leaks(self._watched.values())
            self.state.save()
            self._ended.send()  # first, as a running JVM may go on in the same log
            for watched in self._watched.values():
                if is_due or isinstance(watched.source, GcLog):
                    with self._failing_alone(watched):
                        watched.send()
            self.shipper.send(())  # a refusal is raised even while no JVM has news
            if is_last:
                break
            self._poll_new_jvms(stop)
        self._finish(began)

    def _poll_new_jvms(self, stop: threading.Event) -> None:
        """Until the next poll. A JVM that restarts may overwrite its log, so read it at once."""
        for _ in range(round(POLL_SECONDS / STARTUP_POLL_SECONDS)):
            if stop.wait(STARTUP_POLL_SECONDS):
                return
            jvms = self.discovery.new_jvms(skipped=(jvm.pid for jvm in self._watched))
            if any(self._is_chosen(jvm.app) for jvm in jvms):
                self._follow_new_logs(jvms)
                self.state.save()
            for jvm, watched in self._watched.items():
                if _is_too_new(jvm):
                    with self._failing_alone(watched):
                        watched.send()

    def _follow_new_logs(self, jvms: Sequence[JvmProcess]) -> None:
        """Ended JVMs go first, so that their successors get their names and not their lines."""
        for ended in [jvm for jvm in self._watched if not jvm.is_running()]:
            self._drop(self._watched.pop(ended), jvms)
            self.state.forget(ended)
        for jvm in sorted(jvms, key=lambda jvm: jvm.start_ticks):
            if self._is_chosen(jvm.app):
                self._follow_if_logging(jvm)

    def _follow_if_logging(self, jvm: JvmProcess) -> None:
        watched = WatchedJvm(jvm, self.shared, self.state, self.shipper)
        # By JAVA_TOOL_OPTIONS, a health check gets the log flag of the JVM that it checks.
        if watched.expects_log and not any(map(watched.has_log_of, self._watched.values())):
            self._look_again(watched)
        if watched.source:
            self._watched[jvm] = watched
        else:
            watched.close()

    def _discover(self) -> None:
        jvms = self.discovery.jvms()
        for ended in self._watched.keys() - set(jvms):
            self._drop(self._watched.pop(ended), jvms)
        self.state.keep_only(jvms)
        self._ended.open_missed(jvms)
        for jvm in sorted(jvms, key=lambda jvm: jvm.start_ticks):
            if watched := self._watched.get(jvm):
                self._look_again(watched)
            elif self._is_chosen(jvm.app) and not _is_too_new(jvm):
                watched = WatchedJvm(jvm, self.shared, self.state, self.shipper)
                if watched.is_starting:
                    watched.close()
                else:
                    self._watched[jvm] = watched
                    self._begin(watched)

    def _is_chosen(self, app: str) -> bool:
        return not self.apps or any(fnmatchcase(app, pattern) for pattern in self.apps)

    def _begin(self, watched: WatchedJvm) -> None:
        if watched.is_left_to_filebeat:
            self.say(f"{watched}: its GC log is its pod's output, so it is left to Filebeat.")
        elif self._use_log(watched):
            return
        elif self.attacher and watched.forbids_attaching:
            self.say(
                f"{watched}: can't turn on a GC log. It runs with -XX:+DisableAttachMechanism."
            )
            self._use_counters(watched)
        elif self.attacher and watched.could_log:
            self.attacher.ask_for_log(watched)
        else:
            self._use_counters(watched)

    def _look_again(self, watched: WatchedJvm) -> None:
        """A log is closed for a moment while it rotates, and may have been missed then."""
        if watched.expects_log and not isinstance(watched.source, GcLog):
            with suppress(OSError):
                if watched.use_log():
                    self._say_source(watched)

    def _use_log(self, watched: WatchedJvm) -> bool:
        try:
            if is_found := watched.use_log():
                self._say_source(watched)
        except OSError as error:
            self.say(f"{watched}: can't read its GC log: {error.strerror}.")
            return False
        return is_found

    def _use_counters(self, watched: WatchedJvm) -> None:
        if watched.use_counters():
            self._say_source(watched)
        else:
            self.say(
                f"{watched}: not watched, as it has no GC log and no counters that can be read. "
                "Run the agent as its user or as root, or with --attach."
            )

    def _say_source(self, watched: WatchedJvm) -> None:
        what = watched.source.path if isinstance(watched.source, GcLog) else "its counters"
        self.say(f"{watched}: sending {what}.")

    def _drop(self, watched: WatchedJvm, running: Sequence[JvmProcess]) -> None:
        if isinstance(source := watched.source, GcLog) and (log := self.state.log_of(watched.jvm)):
            with self._failing_alone(watched):
                source.end_at(self._ended.taken_over_at(log, source.files, running))
                watched.send()
                self._ended.add_sent(log, source.files.copy())
        self._close(watched)
        self.say(f"{watched}: ended.")

    def _close(self, watched: WatchedJvm) -> None:
        if self.attacher:
            self.attacher.forget(watched)
        watched.close()

    def _finish(self, polled_at: float) -> None:
        self.shipper.flush()
        self._ended.forget_delivered()
        for watched in self._watched.values():
            if isinstance(watched.source, GcLog) and (log := self.state.log_of(watched.jvm)):
                log.shipped_until = polled_at
            self._close(watched)
        self.state.save()

    @contextmanager
    def _failing_alone(self, watched: WatchedJvm) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.say(f"{watched}: can't read its GC data: {error.strerror}.")
            watched.close()


def _is_too_new(jvm: JvmProcess) -> bool:
    return jvm.uptime_seconds() < LEAST_AGE_SECONDS
