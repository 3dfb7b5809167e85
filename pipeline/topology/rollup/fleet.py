"""The findings and alerts that take the whole fleet, from the reports of all partitions."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pipeline.analysis.alerts.alerts import Alert, next_alerts
from pipeline.analysis.alerts.incidents import Incident
from pipeline.analysis.diagnosis.episodes import LOG_ENDED, Episode
from pipeline.analysis.diagnosis.fleet import FleetFinding, judge_fleet
from pipeline.analysis.diagnosis.silence import OF_SILENCE
from pipeline.analysis.diagnosis.wording import finding_on
from pipeline.analysis.policy import Policy
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.model.finding import Finding
from pipeline.topology.parse.liveness import CHECK_SECONDS
from pipeline.topology.rollup.reports import PeerReport, checksum_of
from pipeline.topology.stage import Counts, ProcessingTime
from pipeline.topology.state_store import StateStore

MAX_EPISODES = 5000  # those that are only `info` get half
MAX_ALERTS = 5000
LONGEST_WAIT_SECONDS = 60  # for a partition's first report
CLEARING_SECONDS = 60
RESEND_SECONDS = 60

Key = tuple[SeriesKey, str]


class FleetEpisode(Struct, array_like=True, tag="f"):
    episode: Episode
    run: str | None = None


class FleetRules:
    """A report holds until its partition's next. Only what the reports come to is stored."""

    def __init__(
        self, store: StateStore[Any, Any], partitions: int, policy: Policy, counts: Counts
    ) -> None:
        self._store, self._policy, self._counts = store, policy, counts
        self._awaited, self._has_news = set(range(partitions)), False
        self._reports: dict[int, PeerReport] = {}
        entries = store.entries.items()
        self._open = {
            (row, code): e for (row, _, code), e in entries if isinstance(e, FleetEpisode)
        }
        self.alerts = {entry.id: entry for _, entry in entries if isinstance(entry, Alert)}
        self._found_at: dict[Key, float] = {}
        self._judged_at = 0.0
        self._began_at: float | None = None

    def add(self, report: PeerReport) -> None:
        self._reports[report.partition], self._has_news = report, True
        self._awaited.discard(report.partition)

    def tick(self, clock: ProcessingTime) -> Iterator[Finding]:
        """It judges once all that have runs have reported anew. A new owner waits for all."""
        now = clock.now
        self._began_at = self._began_at or now
        patience = 2 * CHECK_SECONDS if self._judged_at else LONGEST_WAIT_SECONDS
        is_overdue = now - (self._judged_at or self._began_at) >= patience
        if (self._awaited or not self._has_news) and not is_overdue:
            return
        before, self._judged_at, self._has_news = self._judged_at, now, False
        reports = self._reports.values()
        self._awaited = {report.partition for report in reports if report.heard}
        of_runs = (found for report in reports for found in report.findings)
        for found in (*of_runs, *judge_fleet([each.survey for each in reports], self._policy)):
            key = found.row, found.verdict.code
            # Twice in a row, as a bad host's first JVM to report would look like an outlier.
            if key in self._open or self._found_at.get(key) == before or key[1] in OF_SILENCE:
                yield from self._take(found, now)
            self._found_at[key] = now
        yield from self._clear({jvm for report in reports for jvm in report.heard}, clock)
        self._decide_alerts([each for report in reports for each in report.incidents], clock)

    def episodes(self) -> list[tuple[SeriesKey, Episode]]:
        return [(row, entry.episode) for (row, _), entry in self._open.items()]

    def _take(self, found: FleetFinding, now: float) -> Iterator[Finding]:
        row, verdict, run = found
        entry, code = self._open.get((row, verdict.code)), verdict.code
        known, is_muted = (
            entry and entry.episode,
            code in self._policy.of(row.labels).muted_codes(now),
        )
        is_same = known and (known.severity, known.muted) == (verdict.severity, is_muted)
        is_deploy = verdict.severity == "info" and code in OF_SILENCE  # a fleet has thousands
        if known and is_same and (now - known.clock < RESEND_SECONDS or is_deploy):
            return
        if not known and len(self._open) >= MAX_EPISODES / (2 if verdict.severity == "info" else 1):
            self._counts["evictions", "fleet"] += 1
            return
        episode = Episode.of(verdict, known.number if known else int(now), now, now)
        episode.start = known.start if known else now
        episode.caused_by, episode.muted = verdict.suspect, is_muted
        entry = FleetEpisode(episode, run.run.partition("-")[0] if run else None)
        self._open[row, code] = entry
        self._store.put((row, 0, code), entry)
        yield self._finding(row, entry, now)

    def _clear(self, heard: set[int], clock: ProcessingTime) -> Iterator[Finding]:
        for key, entry in list(self._open.items()):
            row, code = key
            found_at = self._found_at.get(key) or self._began_at
            is_heard = checksum_of(row.source, row.labels) in heard
            is_refuted = code in OF_SILENCE and is_heard
            if found_at != clock.now and (is_refuted or clock.silence(found_at) > CLEARING_SECONDS):
                entry.episode.cleared = True
                if row.scope == "jvm" and not is_heard:
                    entry.episode.facts += (LOG_ENDED,)
                del self._open[key]
                self._store.delete((row, 0, code))
                yield self._finding(row, entry, clock.now)
        self._found_at = {
            key: at for key, at in self._found_at.items() if key in self._open or at == clock.now
        }

    def _finding(self, row: SeriesKey, entry: FleetEpisode, now: float) -> Finding:
        finding = finding_on(row, entry.episode)
        finding.run = entry.run
        return self._policy.of(row.labels).mark(finding, now)

    def _decide_alerts(self, incidents: list[Incident], clock: ProcessingTime) -> None:
        now, old = clock.now, self.alerts
        bad_hosts = {row.labels.host for row, code in self._open if code == "bad-host"}
        decided = next_alerts(old.values(), incidents, bad_hosts, self._policy, now, clock.silence)
        gravest = sorted(decided, key=lambda alert: (alert.severity != "critical", alert.since))
        self._counts["evictions", "fleet"] += max(len(gravest) - MAX_ALERTS, 0)
        self.alerts = {alert.id: alert for alert in gravest[:MAX_ALERTS]}
        for name in old.keys() - self.alerts.keys():
            self._store.delete(_key(old[name]))
        for name, alert in self.alerts.items():
            if alert != old.get(name):
                self._store.put(_key(alert), alert)


def _key(alert: Alert) -> tuple[SeriesKey, int, str]:
    return SeriesKey(alert.scope, "log", alert.labels), 0, alert.id
