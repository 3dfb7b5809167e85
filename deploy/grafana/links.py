"""Links from a line, a row or a whole dashboard: to another dashboard, or to the pages."""

from typing import NamedTuple

from grafana_foundation_sdk.builders.dashboard import DashboardLink

from pipeline.model.labels import NO_ENV

SERIES, ROW = "__field.labels", "__data.fields"  # where Grafana has the labels of what was clicked

_PERIOD = "from=${__from}&to=${__to}"
# These keep their values. Many JVMs have no env, so it can't be taken from a label.
_KEPT = "datasource", "env"
_JVM = "env", "app", "role", "host", "jvm"


class DashboardTarget(NamedTuple):
    title: str
    uid: str
    clicked: tuple[str, ...]  # variables that are set from the labels of what was clicked

    def link(self, labels: str) -> DashboardLink:
        parameters = [
            "${__url_time_range}",
            *(f"${{{name}:queryparam}}" for name in _KEPT),
            *(f"var-{name}=${{{labels}.{name}:percentencode}}" for name in self.clicked),
        ]
        return DashboardLink(self.title).url(f"/d/{self.uid}?{'&'.join(parameters)}")


class PageTarget(NamedTuple):
    """A page of `gcstream serve`. A label that is missing comes out empty, which a page ignores.

    So a row's env follows `env=-`, which then selects the JVMs that have none.
    """

    title: str
    path: str
    clicked: tuple[str, ...] = ()  # labels of what was clicked
    chosen: tuple[str, ...] = ()  # variables of one value, named as the parameter or `only_` that
    time: str = _PERIOD

    def link(self, labels: str = "") -> DashboardLink:
        parameters = [
            *([f"env={NO_ENV}"] if "env" in self.clicked else []),
            *(f"{name}=${{{labels}.{name}:percentencode}}" for name in self.clicked),
            *(f"{name.removeprefix('only_')}=${{{name}:percentencode}}" for name in self.chosen),
            self.time,
        ]
        return DashboardLink(self.title).url(f"${{pages:raw}}{self.path}?{'&'.join(parameters)}")


Target = DashboardTarget | PageTarget

APP_PAGE = PageTarget("Open this app's page", "/app", ("env", "app"))
HOST_PAGE = PageTarget("Open this host's page", "/host", ("host",))
JVM_PAGE = PageTarget("Open this JVM's page", "/jvm", _JVM)
# A table shows the findings that were open at the end of the period.
FINDING_PAGE = PageTarget(
    "Open this finding", "/finding", (*_JVM, "code"), time="at=${__to:date:seconds}"
)

TO_APP = APP_PAGE, DashboardTarget("Open this app's dashboard", "gcstream-app", ("app",))
TO_HOST = HOST_PAGE, DashboardTarget("Show this host alone", "gcstream-fleet", ("host",))
TO_JVM = (
    JVM_PAGE,
    DashboardTarget("Open this JVM's dashboard", "gcstream-jvm", ("app", "host", "jvm")),
)
TO_SAMPLED_JVM = (
    JVM_PAGE,
    DashboardTarget("Show this JVM alone", "gcstream-spark", ("app", "host", "jvm")),
)
TO_FINDING = (FINDING_PAGE,)
