"""Joins all that is known of an app and role: its logs, its samples and its findings."""

import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from pipeline.analysis.sizing.usage import TROUBLES, MemoryUsage, in_order
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels


def joined(logged: Iterable[MemoryUsage], sampled: Iterable[MemoryUsage]) -> list[MemoryUsage]:
    """Logs show the live set and the allocation better. Samples add what no log tells."""
    roles = {usage.labels: usage for usage in sampled}
    for usage in logged:
        other = roles.get(usage.labels, usage)
        roles[usage.labels] = replace(
            usage,
            xmx_bytes=usage.xmx_bytes or other.xmx_bytes,
            peak_heap_bytes=other.peak_heap_bytes,
            peak_rss_bytes=other.peak_rss_bytes,
            peak_off_heap_bytes=other.peak_off_heap_bytes,
        )
    return in_order(roles.values())


def with_troubles(usages: Iterable[MemoryUsage], findings: Iterable[Finding]) -> list[MemoryUsage]:
    """Totals show neither a leak nor an OutOfMemoryError, so the period's findings must."""
    codes: dict[Labels, set[str]] = defaultdict(set)
    for finding in findings:
        if _is_trouble(finding):
            codes[finding.labels.within("app_role")].add(finding.code)
    return [replace(usage, troubles=sorted(codes[usage.labels])) for usage in usages]


def _is_trouble(finding: Finding) -> bool:
    start, last = finding.start, finding.last_seen
    seconds = max((last - start).total_seconds(), 0) if start and last else math.inf
    return not finding.refuted and finding.code in TROUBLES and seconds >= TROUBLES[finding.code]
