"""What samples show of memory: the old generation, and the pools outside the heap."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from pipeline.analysis.diagnosis.leak import GrowthRule, growth_verdict
from pipeline.analysis.diagnosis.live_set import LiveSetPoint
from pipeline.analysis.diagnosis.occupancy import OVERFLOWING_PERCENT, Fullness
from pipeline.analysis.diagnosis.rule import RuleContext, Verdict
from pipeline.model.event import Usage
from pipeline.model.sample import Pool, Sample
from pipeline.parsers.flags import size_flag

FULL_PERCENT = 95
_CODE = re.compile("code ?cache|profiled nmethods", re.IGNORECASE)


class PoolRules(Struct, array_like=True):
    old_bytes: int | None = None
    direct: GrowthRule = field(default_factory=GrowthRule)
    counts: tuple[float | None, float | None] = (None, None)  # jstat's latest YGC and FGC

    def has_collected_old(self, sample: Sample) -> bool:
        """JDK 8's jstat can't tell a full collection from a pause of CMS.

        So no young one may have come since, unless it found no room to promote.
        """
        young, full = self.counts
        self.counts = sample.columns.get("YGC"), sample.columns.get("FGC")
        is_latest = self.counts[0] == young or (old_percent(sample) or 0) >= OVERFLOWING_PERCENT
        return full is not None and self.counts[1] != full and is_latest

    def live_set(self, sample: Sample, after_full: bool, clock: float) -> LiveSetPoint | None:
        """The old generation, in the first sample after it was collected."""
        old = _old_pools(sample)
        used, before = _sum(pool.used_bytes for pool in old), self.old_bytes
        if used is None:
            return None
        self.old_bytes = used
        if not after_full and (before is None or used >= before):
            return None
        room = _sum(pool.max_bytes for pool in old)
        # ZGC has no full collections, and gives back what it does not use.
        if room is None and after_full and (old_percent(sample) or 0) >= FULL_PERCENT:
            room = _sum(pool.committed_bytes for pool in old)  # it would have grown if it could
        return LiveSetPoint(clock, used, Usage(before, used, room))

    def judge(self, sample: Sample, context: RuleContext) -> Iterator[Verdict]:
        yield from _full("code-cache-full", [p for p in sample.pools if _CODE.search(p.name)])
        metaspace = [pool for pool in sample.pools if pool.name.lower() == "metaspace"]
        yield from _full("metaspace-pressure", metaspace)
        for pool in sample.buffer_pools:
            if pool.name == "direct" and pool.used_bytes is not None:
                yield from self._judge_direct(pool.used_bytes, context)

    def _judge_direct(self, used_bytes: int, context: RuleContext) -> Iterator[Verdict]:
        """Without the flag, the JVM allows as much as the heap may take."""
        limit = size_flag(context.setup.flags, "MaxDirectMemorySize") or context.heap_limit_bytes
        if not limit:
            return
        self.direct.add(context.clock, used_bytes)
        least_bytes = limit * context.thresholds.leak_growth_percent / 100
        if growth := self.direct.steady_rise(least_bytes, context):
            self.direct.keep(growth, context)
            facts = ("filled",) if 100 * used_bytes >= FULL_PERCENT * limit else ()
            yield growth_verdict("direct-memory-growth", growth, limit, context, facts, bool(facts))
        else:
            yield from self.direct.take_back("direct-memory-growth")


def old_percent(sample: Sample) -> float | None:
    """Of its present size, which is all that `jstat -gcutil` tells."""
    old = _old_pools(sample)
    used, size = _sum(p.used_bytes for p in old), _sum(p.committed_bytes for p in old)
    return 100 * used / size if used is not None and size else sample.columns.get("O")


def sizeless_fullness(sample: Sample, clock: float) -> Fullness | None:
    """Below nearly all of its present size, the old generation may only be about to grow."""
    percent = None if _old_pools(sample) else old_percent(sample)
    return None if percent is None else Fullness(clock, percent if percent >= FULL_PERCENT else 0.0)


def _old_pools(sample: Sample) -> list[Pool]:
    return [pool for pool in sample.pools if pool.heap and not pool.is_young]


def _full(code: str, pools: list[Pool]) -> Iterator[Verdict]:
    """The code cache's segments lend to each other, so only their sum can run out."""
    used, limit = _sum(pool.used_bytes for pool in pools), _sum(pool.max_bytes for pool in pools)
    if used and limit and (full := 100 * used / limit) >= FULL_PERCENT:
        evidence = {"full_percent": full, "used_bytes": used, "limit_bytes": limit}
        yield Verdict(code, "warning", {**evidence})


def _sum(sizes: Iterator[int | None]) -> int | None:
    listed = list(sizes)
    return sum(filter(None, listed)) if listed and None not in listed else None
