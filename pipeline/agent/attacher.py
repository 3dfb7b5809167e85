"""What `agent --attach` adds: decides when to turn on a JVM's GC log, and when to record it.

A finding can only select a JVM that is watched already. Nothing in it reaches a command or a path.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from pipeline.agent.actions import AttachProcess
from pipeline.agent.leaks import OpenLeaks
from pipeline.agent.state import AgentState
from pipeline.agent.watched import WatchedJvm
from pipeline.errors import UserError
from pipeline.ingest.retainers import profile_of

RECORDING_GAP_SECONDS = 3600
MOST_AT_ONCE = 4  # of each kind of action


@dataclass
class Attacher:
    leaks: OpenLeaks
    state: AgentState
    seconds: int  # of a recording
    say: Callable[[str], None]
    # None while a JVM waits for its process.
    _logging: dict[WatchedJvm, AttachProcess | None] = field(default_factory=dict)
    # Each with its finding's episode.
    _recording: dict[WatchedJvm, tuple[AttachProcess, str]] = field(default_factory=dict)

    def ask_for_log(self, watched: WatchedJvm) -> None:
        self._logging[watched] = None

    def answered(self) -> Iterator[WatchedJvm]:
        """The JVMs that now have a log, or have refused one."""
        for watched, action in list(self._logging.items()):
            if action and action.is_done():
                del self._logging[watched]
                try:
                    action.result()
                    watched.expects_log = True
                except UserError as error:
                    self.say(f"{watched}: can't turn on a GC log. {error}")
                yield watched
        for watched in list(self._logging)[:MOST_AT_ONCE]:
            self._logging[watched] = self._logging[watched] or AttachProcess("log", watched.jvm)

    def record_leaks(self, jvms: Collection[WatchedJvm]) -> None:
        self.leaks.poll()
        for watched in [w for w, (action, _) in self._recording.items() if action.is_done()]:
            self._report(watched, *self._recording.pop(watched))
        for watched in jvms:
            if len(self._recording) < MOST_AT_ONCE and (episode := self._due(watched)):
                watched.state.recorded_at = watched.jvm.uptime_seconds()
                self.state.save()  # first, so that an agent that crashes does not record again
                if watched.forbids_attaching:
                    self.say(f"{watched}: it leaks, but -XX:+DisableAttachMechanism is set.")
                    continue
                self._recording[watched] = (
                    AttachProcess("record", watched.jvm, self.seconds),
                    episode,
                )
                self.say(f"{watched}: it leaks. Recording it for {self.seconds} s.")

    def forget(self, watched: WatchedJvm) -> None:
        if action := self._logging.pop(watched, None):
            action.cancel()
        if watched in self._recording:
            self._recording.pop(watched)[0].cancel()

    def _due(self, watched: WatchedJvm) -> str | None:
        episode, state = self.leaks.of(watched.labels, watched.started_at), watched.state
        if not (episode and watched.source) or episode == state.named_episode:
            return None
        last = state.recorded_at
        is_allowed = last is None or watched.jvm.uptime_seconds() - last >= RECORDING_GAP_SECONDS
        return episode if is_allowed else None

    def _report(self, watched: WatchedJvm, action: AttachProcess, episode: str) -> None:
        try:
            profile = profile_of(line := action.result())
        except UserError as error:
            self.say(f"{watched}: can't record it. {error}")
            return
        if not (profile and profile.retainers):
            self.say(f"{watched}: the recording names no method. The next may be in an hour.")
        elif watched.source and watched.jvm.is_running():  # else it would go to its successor
            watched.send_unordered(line)
            watched.state.named_episode = episode
            self.say(f"{watched}: what piles up was allocated in {profile.retainers[0].method}.")
