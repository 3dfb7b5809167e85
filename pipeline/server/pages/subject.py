"""The JVMs that a page is about: one JVM, or all those of an app, a role or a host."""

from dataclasses import replace
from functools import cached_property

from pipeline.analysis.experiments.changes import find_changes
from pipeline.history import overview, records
from pipeline.history.comparisons import LOOK_BACK
from pipeline.history.windows import Page
from pipeline.model.answers import Change, RunRow
from pipeline.model.labels import Labels, Source
from pipeline.server.pages.request import PageRequest
from pipeline.server.pages.tables import RankedTable, members_of, role_of, summaries
from pipeline.views.html.model import Row
from pipeline.views.phrases import called

MOST_FINDINGS = 500
MOST_RUNS = 5000  # the latest, in which starts and deploys are looked for
HOST_ROLES = 500


class PageSubject:
    """`whole` reads its sums, and `windows` its JVMs one by one. Both are of one source."""

    def __init__(self, asked: PageRequest, labels: Labels) -> None:
        self.asked, self.labels = asked, labels
        whole = windows = asked.windows(labels)
        if not labels.app:  # JVMs are stored in the order of their apps, so these save a scan
            roles = overview.known_names(asked.database, "app_role", labels, HOST_ROLES)
            if len(roles) < HOST_ROLES:
                windows = windows.only("app_role", roles)
        self.members = members_of(windows, "jvm")
        exact = [key for key in self.members if key.labels.jvm == labels.jvm] or list(self.members)
        self.is_one = bool(labels.jvm) and len(exact) == 1
        if self.is_one:
            self.labels = exact[0].labels.as_filter()
            whole = windows = asked.windows(self.labels).only("jvm", [exact[0].labels])
        self.summaries = summaries(whole)
        sources: list[Source] = [*self.summaries, "log"]
        self.source = next((s for s in sources if s == asked.parameters.get("source")), sources[0])
        self.whole, self.windows = (each._replace(source=self.source) for each in (whole, windows))
        findings = overview.gravest_findings(asked.database, windows.selection, MOST_FINDINGS)
        self.findings = overview.with_hosts_findings(findings, windows)

    def row(self) -> Row:
        return Row(called(self.labels), self.source, self.summaries[self.source])

    @cached_property
    def ranking(self) -> RankedTable:
        windows = self.windows._replace(source=None)
        return RankedTable(self.asked, windows, "jvm", self.members, self.findings)

    @cached_property
    def runs(self) -> list[RunRow]:
        """The latest first."""
        own = (run for run in self._runs_around if not self.is_one or self.has(run.labels))
        return [run for run in own if run.until > self.asked.period.since or run.start_estimated]

    def has(self, jvm: Labels) -> bool:
        """Whether that is the page's one JVM."""
        return jvm.as_filter() == self.labels

    def warnings(self) -> list[str]:
        return self.asked.warnings_on(self.summaries)

    def changes(self) -> list[Change]:
        return [found.change for found in find_changes(self._runs_around)]

    @cached_property
    def _runs_around(self) -> list[RunRow]:
        """A deploy shows against what ran before it, which for a pod is another JVM of its role."""
        windows, period = self.windows, self.asked.period
        if self.is_one:
            windows = role_of(self.asked, self.labels)._replace(source=self.source)
        earlier = replace(windows.selection, since=period.since - LOOK_BACK)
        return records.runs(windows._replace(selection=earlier), Page(MOST_RUNS))
