from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from pipeline.model.event import Event
from pipeline.model.labels import Labels
from pipeline.server.pages.links import Links
from pipeline.views.html.events import EventKey


def test_a_link_to_a_pause_names_its_jvm_since_two_may_share_a_run_id():
    pause = Event(kind="pause", run="r", sequence=7, end=datetime(2026, 1, 1, tzinfo=UTC))
    pause.label(Labels("prod", "shop", "api", "node-2", "gc.log"))
    asked = parse_qs(urlsplit(Links("jvm", {}).event(EventKey.of(pause))).query)
    assert (asked["host"], asked["jvm"], asked["sequence"]) == (["node-2"], ["gc.log"], ["7"])
