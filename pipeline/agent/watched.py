"""One JVM under the agent: where its GC data comes from, and the labels that it goes under."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from pipeline.agent import counters
from pipeline.agent.counters import PerfCounters
from pipeline.agent.discovery import JvmProcess
from pipeline.agent.filebeat import Envelopes, FilebeatFields, FileLine
from pipeline.agent.gc_log import GcLog, find_log, log_files, log_outputs
from pipeline.agent.launch import openj9_options
from pipeline.agent.naming import fields_of
from pipeline.agent.shipper import Shipper
from pipeline.agent.state import AgentState
from pipeline.model.labels import Labels
from pipeline.parsers.flags import size_flag
from pipeline.parsers.masking import jvm_flags


class WatchedJvm:
    def __init__(
        self, jvm: JvmProcess, shared: FilebeatFields, state: AgentState, shipper: Shipper
    ) -> None:
        self._shipper = shipper
        self.jvm, self.state, self._agent_state = jvm, state.of(jvm), state
        self.started_at = jvm.started_at()
        self.source: GcLog | PerfCounters | None = None
        self.labels: Labels | None = None  # as the workers know it, once it has a source
        self._fields = partial(fields_of, jvm, shared=shared, number=partial(state.number, jvm))
        self._envelopes = Envelopes(shared)
        self._counters: PerfCounters | None = None
        with suppress(OSError):
            self._counters = PerfCounters(jvm)
        # OpenJ9 has no counters, and HotSpot ignores OpenJ9's variables.
        more = self._counters.options if self._counters else openj9_options(jvm.environment)
        self._options = [*jvm.launch.options, *more]
        self.expects_log = bool(log_files(self._options))
        # In a pod, that output is what our Filebeat configuration ships.
        logs_to_output = log_outputs(self._options) and not self.expects_log
        self.is_left_to_filebeat = bool(jvm.pod and logs_to_output)

    def __str__(self) -> str:
        return f"{self.jvm.app} (pid {self.jvm.pid})"

    @property
    def is_starting(self) -> bool:
        """Touching a large heap takes long, and till then it has no options and can't attach."""
        return bool(self._counters and self._counters.is_starting)

    @property
    def forbids_attaching(self) -> bool:
        """Such a JVM answers an attempt with a dump of its threads. The flag may be in a file."""
        # Read anew, since a JVM that was followed from its start had no counters then.
        with suppress(OSError), closing(PerfCounters(self.jvm)) as counters_now:
            return counters_now.forbids_attaching
        return False

    @property
    def could_log(self) -> bool:
        """Whether a GC log is worth turning on. JDK 8 has no command for it."""
        return not (self.expects_log or (self._counters and self._counters.is_jdk8))

    def has_log_of(self, other: "WatchedJvm") -> bool:
        """The same file, or by %p or %t in the same flag, another file in the same folder."""
        if not isinstance(other.source, GcLog):
            return False
        if log_files(self._options) == log_files(other._options):
            return any(other.source.files.written_in_folder_by(self.jvm))
        return other.source.files.is_written_by(self.jvm)

    def use_log(self) -> bool:
        if (path := find_log(self.jvm, self._options)) is None:
            return False
        known = self._agent_state.log_of(self.jvm)
        log = GcLog(self.jvm, path, known.since if known else self.started_at)
        if log.files.is_attached:
            fields = self._with_flags(self._fields(own_log=None))
        else:
            fields = self._fields(own_log=path)
        self._use(log, self._shipper.envelopes_for(path, fields))
        self._agent_state.remember_log(self.jvm, log.files, fields)
        return True

    def use_counters(self) -> bool:
        if self._counters:
            fields = self._with_flags(self._fields(own_log=None))
            self._use(self._counters, Envelopes(fields, short_names=False))
        return self._counters is not None

    def send(self) -> None:
        if self.source:
            self._shipper.send(self.source.poll(), self._envelopes)

    def send_unordered(self, text: str) -> None:
        """To its log stream, but with no offset, so outside the order of its lines."""
        self._shipper.send([self._unordered_line(text)], self._envelopes)

    def close(self) -> None:
        for source in {self.source, self._counters}:
            if source:
                source.close()
        self.source = self._counters = None

    def _use(self, source: GcLog | PerfCounters, envelopes: Envelopes) -> None:
        self.source, self._envelopes = source, envelopes
        self.labels = self._envelopes.labels(self._unordered_line(""))

    def _unordered_line(self, text: str) -> FileLine:
        path = str(self.source.path) if isinstance(self.source, GcLog) else counters.PATH
        return FileLine(path, "", -1, text, truncated=False)

    def _with_flags(self, fields: FilebeatFields) -> FilebeatFields:
        """These sources have no header, and a leak's forecast needs the heap's limit."""
        # Only whole options are masked safely: a property's value may hold " -X".
        flags = jvm_flags(" ".join(o for o in self.jvm.launch.options if o.split() == [o]))
        most = self._counters and self._counters.heap_max_bytes
        if most and not size_flag(tuple(flags), "MaxHeapSize"):
            flags.append(f"-XX:MaxHeapSize={most}")
        return replace(fields, jvm_flags=" ".join(flags) or None)
