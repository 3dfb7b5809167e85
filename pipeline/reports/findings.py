"""Findings in a terminal."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from pipeline.records.finding import RANK, Finding
from pipeline.reports.phrases import called

WIDTH = 100
_INDENT = " " * 12


def gravity(finding: Finding) -> tuple[int, bool, bool]:
    """The graver first, then the open. A host's or an app's may explain its JVMs', so it leads."""
    return -RANK[finding.severity], finding.cleared, finding.scope == "jvm"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (gravity(finding), finding.code))


def headline(finding: Finding) -> str:
    return (
        f"{finding.severity.upper():<9} {finding.code}  {called(finding.names)}: {finding.summary}"
    )


def explained(findings: Iterable[Finding]) -> Iterator[str]:
    """Each code once, by its worst episode."""
    episodes: dict[str, list[Finding]] = {}
    for finding in worst_first(findings):
        episodes.setdefault(finding.code, []).append(finding)
    for worst, *others in episodes.values():
        since = f", from {worst.start:%Y-%m-%d %H:%M:%S}" if worst.start else ""
        more = f", and {len(others)} more {'times' if others[1:] else 'time'}" if others else ""
        over = ", cleared" if worst.cleared else ""
        still = ", still open" if over and not all(other.cleared for other in others) else ""
        yield f"  {worst.severity.upper():<9} {worst.code}{since}{over}{more}{still}"
        for text in (worst.summary, worst.advice):
            yield from wrap(
                text,
                WIDTH,
                initial_indent=_INDENT,
                subsequent_indent=_INDENT,
                break_on_hyphens=False,
            )
