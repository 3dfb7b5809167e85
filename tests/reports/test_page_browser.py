"""The page of a log in real Chromium."""

import pytest
from playwright.sync_api import expect

from pipeline.cli.report import write_report
from pipeline.records.event import Event
from pipeline.records.finding import Finding
from pipeline.reports.page.document import render
from pipeline.reports.page.model import Page, Subject
from pipeline.reports.page.series import Series
from pipeline.reports.page.verdict import Entry
from pipeline.stats.totals import Totals
from tests.support.needs import shared
from tests.support.pages import (
    HOSTILE,
    assert_no_markup_got_in,
    chart,
    chromium,
    point_at,
    viewed,
)

RANGES = """() => Object.fromEntries([...document.querySelectorAll('figure')].map((figure) =>
    [figure.querySelector('h3').textContent, figure.querySelector('.chart').layout.xaxis.range]))"""
LINES_OF_EACH = "(elements) => elements.map((element) => element.getClientRects().length)"
UNTIMED = "Distribution of pauses", "Tenuring: survivors by age"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_zoom_moves_all_time_charts_and_a_double_click_undoes_it(browser, tmp_path):
    write_report([shared("corpus/jvm/jdk11-g1-steady-safepoint.log")], tmp_path / "report.html")
    with viewed(browser, tmp_path / "report.html") as page:
        whole = page.evaluate(RANGES)
        assert {"GC load", "Generations", "Safepoints", "Concurrent cycles"} < whole.keys()
        start, end = whole["GC load"]
        assert start[:17] in page.inner_text("header")  # UTC, whatever the browser's zone

        box = chart(page, "Pauses by kind").bounding_box()
        x, y = box["x"] + box["width"] / 3, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 300, y, steps=3)
        page.mouse.up()
        page.wait_for_function(f"(start) => ({RANGES})()['GC load'][0] !== start", arg=start)
        zoomed = page.evaluate(RANGES)
        assert all(zoomed.pop(title) == whole[title] for title in UNTIMED)
        since, until = zoomed["Pauses by kind"]
        assert all(each == [since, until] for each in zoomed.values())
        assert start < since < until < end

        page.mouse.dblclick(x, y)
        page.wait_for_function(f"(start) => ({RANGES})()['GC load'][0] === start", arg=start)
        assert page.evaluate(RANGES) == whole


def test_hostile_text_stays_text_in_the_page_the_legend_and_the_tooltip(browser, tmp_path):
    series, totals = Series("uptime"), Totals()
    pause = Event(kind="pause", name=HOSTILE, cause=f"why {HOSTILE}", duration_seconds=0.5)
    series.add_event(pause, 10, 4)
    totals.count(pause)
    texts = dict.fromkeys(("episode", "code", "summary", "advice"), HOSTILE)
    finding = Finding(severity="critical", evidence={HOSTILE: 1}, source="log", **texts)
    subject = Subject(HOSTILE, "log", totals.statistics(), "jvm-0", series=series, notes=[HOSTILE])
    report = Page(HOSTILE, "", {}, [Entry(finding, HOSTILE)], [subject], "Runs", [HOSTILE])
    (tmp_path / "report.html").write_bytes(render(report))
    with viewed(browser, tmp_path / "report.html") as page:
        assert page.inner_text("h1") == HOSTILE
        assert page.inner_text(".finding").count(HOSTILE) == 5
        assert page.inner_text(".causes").count(HOSTILE) == 2
        pauses = chart(page, "Pauses by kind")
        assert pauses.locator(".legendtext").text_content() == HOSTILE
        point_at(page, pauses.locator(".scatterlayer .point"))
        expect(pauses.locator(".hovertext")).to_contain_text(f"why {HOSTILE}{HOSTILE}: 500 ms")
        assert_no_markup_got_in(page)


def test_a_flag_in_the_advice_is_never_broken_over_two_lines(browser, tmp_path):
    write_report([shared("corpus/jvm/jdk8-cms-pressure.log")], tmp_path / "report.html")
    with viewed(browser, tmp_path / "report.html") as page:
        for width in range(700, 1300, 50):
            page.set_viewport_size({"width": width, "height": 1000})
            lines = page.locator(".flag:visible").evaluate_all(LINES_OF_EACH)
            assert set(lines) == {1}
