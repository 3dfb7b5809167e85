"""Which feeds a full table forgets. Invented names must push out no real log, and end no page."""

from collections.abc import Callable, Mapping

from pipeline.stages.feed import Feed
from pipeline.stages.rounds import live_episodes

MAX_FEEDS = 25_000
MAX_NEWCOMERS = 2500  # of those, so that invented names fill little memory
ESTABLISHED_CHUNKS = 20
DEAD_SECONDS = 6 * 3600


def crowded_out(
    feeds: Mapping[str, Feed], must_keep: Callable[[Feed], bool], now: float
) -> list[str]:
    """A tenth more than is needed, so that it is seldom needed."""
    if len(feeds) <= min(MAX_FEEDS, MAX_NEWCOMERS):
        return []
    names, most = list(feeds), MAX_FEEDS
    if len(names) <= most:
        names, most = [n for n in names if feeds[n].turn < ESTABLISHED_CHUNKS], MAX_NEWCOMERS
    if len(names) <= most:
        return []
    idle = (name for name in names if not must_keep(feeds[name]))
    ranked = sorted(idle, key=lambda name: _standing(feeds[name], now))
    spared = set([name for name in ranked if _is_paging(feeds[name])][-(most // 10) :])
    return [name for name in ranked if name not in spared][: len(names) - most * 9 // 10]


def _standing(feed: Feed, now: float) -> int:
    return 0 if now - feed.active_at > DEAD_SECONDS else min(feed.turn, ESTABLISHED_CHUNKS)


def _is_paging(feed: Feed) -> bool:
    return any(episode.severity == "critical" for _, episode in live_episodes(feed))
