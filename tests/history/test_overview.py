"""What the pages ask of the history, where a live one would take weeks to get there."""

from msgspec.structs import asdict, replace

from pipeline.history import overview
from pipeline.history.schema import DAY, HOUR
from pipeline.history.store import Retention
from pipeline.history.windows import Page, Windows, series
from pipeline.model.finding import Finding
from pipeline.model.labels import Labels
from pipeline.views.html.model import Link
from pipeline.views.html.window_charts import WindowCharts, heat_map
from tests.support.history import load, selection
from tests.support.logs import T0, collections, filebeat, young
from tests.support.stages import Stages

NOW = T0 + 5 * HOUR


def records_of(ms):
    log = filebeat(collections([young(ms)] * 360, every=30))
    return Stages(NOW).send(log).settle().records


def test_an_hour_whose_minutes_have_expired_is_drawn_an_hour_wide(store):
    load(store, records_of(10), NOW)
    store.expire(Retention(), NOW + 46 * DAY)
    windows = Windows(store, selection(T0 + HOUR, T0 + 2 * HOUR))
    drawing = WindowCharts(series(windows, "fleet", 60, Page(100)), T0, 60, NOW)
    charts = {chart.title: chart for chart in drawing.all("", [], str, is_group=True)}
    (running,) = charts["JVMs observed"].traces
    assert (running.x, running.until, running.y) == ([HOUR], [2 * HOUR], [1.0])
    assert charts["Pauses"].caption == "Of each 60 s to 60 min."

    (cells,) = overview.load_steps(windows, "app", 60).values()
    (row,) = heat_map("", [(Link("shop"), "log", cells)], T0, 60, 1).traces
    assert (row.x, row.until) == ([HOUR], [2 * HOUR])


def test_a_jvm_has_the_findings_of_its_own_host_and_app_and_of_no_other(store):
    template = next(record for record in records_of(6000) if isinstance(record, Finding))
    wider = {
        "its host": ("host", Labels(host="a")),
        "its app": ("app", Labels(app="shop")),
        "another host": ("host", Labels(host="b")),
        "another env": ("app", Labels("prod", "shop")),
    }
    findings = [
        replace(template, episode=name, scope=scope, **asdict(labels))
        for name, (scope, labels) in wider.items()
    ]
    load(store, findings, NOW)

    def episodes(**names):
        found = overview.gravest_findings(store.database, selection(**names), 10)
        return {finding.episode for finding in found}

    assert episodes(app="shop", role="api", host="a", jvm="pod") == {"its host", "its app"}
    assert episodes(jvm="no-such-pod") == set()
