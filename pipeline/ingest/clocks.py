"""When an event ended by the log's own clocks, and whether those clocks ran on or jumped."""

from msgspec import Struct

from pipeline.model.event import Event

DAY_SECONDS = 86_400
# Threads stamp their lines before they write them, so neighbours can step back a little.
SLACK_SECONDS = 2.0
DISORDER_SECONDS = 0.01  # and this much is usual, between the ends of two events
# How far a host's clock may be ahead before its stamps are taken for wrong.
FUTURE_SECONDS = 60


class EndTime(Struct, frozen=True, array_like=True, gc=False):
    uptime: float | None = None
    wall: float | None = None

    @classmethod
    def of(cls, event: Event) -> "EndTime":
        uptime, start, seconds = event.uptime_seconds, event.start, event.duration_seconds
        uptime = None if uptime is None else uptime + seconds
        wall = None if start is None else start.timestamp() + seconds
        if event.kind == "cycle":  # it must end at the same time wherever its reading began
            return cls(uptime and round(uptime, 6), wall and round(wall, 4))
        return cls(uptime, wall)

    @property
    def jvm_start(self) -> float | None:
        return None if self.uptime is None or self.wall is None else self.wall - self.uptime

    def follows(self, last: "EndTime") -> bool:
        if self.uptime is not None and last.uptime is not None:
            step = self.uptime - last.uptime
            if self.wall is not None and last.wall is not None:
                return step >= -SLACK_SECONDS and abs(self.wall - last.wall - step) <= SLACK_SECONDS
        elif self.wall is not None and last.wall is not None:
            step = self.wall - last.wall
        else:
            return True
        return -SLACK_SECONDS <= step <= DAY_SECONDS

    def precedes(self, other: "EndTime") -> bool:
        """By every clock that both have, since one alone may have been set back."""
        pairs = (self.uptime, other.uptime), (self.wall, other.wall)
        steps = [ours - theirs for ours, theirs in pairs if ours is not None and theirs is not None]
        return max(steps, default=0.0) < -SLACK_SECONDS

    def between(self, last: "EndTime", following: "EndTime") -> "EndTime":
        """What is left of a wild stamp: only a clock that lies between its neighbours'."""
        if _between(last.uptime, self.uptime, following.uptime):
            return EndTime(uptime=self.uptime)
        if _between(last.wall, self.wall, following.wall):
            return EndTime(wall=self.wall)
        return EndTime()


NO_STAMP = EndTime()


def _between(low: float | None, value: float | None, high: float | None) -> bool:
    if low is None or value is None or high is None:
        return False
    return low - SLACK_SECONDS <= value <= high + SLACK_SECONDS
