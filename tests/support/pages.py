"""Reading a page, as text or in real Chromium."""

import json
import re
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from pipeline.views.html.document import render_report
from pipeline.views.html.model import PageVerdict, Report, Table, by_root_cause
from pipeline.views.html.sections import Sections
from tests.support.needs import program

PATIENCE_MILLISECONDS = 90_000  # Playwright's own is too short for a busy machine
expect.set_options(timeout=PATIENCE_MILLISECONDS)

_PAINTED = """new Promise((done) =>
    new PerformanceObserver(() => done()).observe({type: "paint", buffered: true}))"""

# Short, since a long label is cut.
HOSTILE = "</script><a href='//x'>%{y}</a><b>&lt;<img src=x>"


def report_of(findings=(), charted=(), title=""):
    sections = Sections(charted)
    verdict = PageVerdict(
        {}, by_root_cause(findings, lambda finding: sections.entry(finding, None))
    )
    runs, events = Table("Runs", [each.row for each in charted]), list(sections.events.values())
    return render_report(Report(title, "", verdict, [], runs, sections.sections, events))


def charts_in(html):
    """By title; of several JVMs', the first."""
    found = re.findall(r'<script type="application/json">(.*?)</script>', html)
    return {chart.get("title"): chart for chart in map(json.loads, reversed(found))}


def text_in(html):
    body = re.sub(r"<(script|style|template)\b.*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def viewed(browser, place, **options):
    """The page, in a zone that is not UTC. It must log no error, and ask nothing of any other."""
    url = place if isinstance(place, str) else place.as_uri()
    usual = {"viewport": {"width": 1280, "height": 1000}, "timezone_id": "Asia/Tokyo"}
    page = browser.new_page(**usual | options)
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    complaints, requests = [], []

    def note(said):
        if said.type == "error" and not said.text.startswith("Failed to load resource"):
            complaints.append(said.text)

    page.on("console", note)
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    page.evaluate(_PAINTED)  # Chromium drops a key that scrolls, if it comes before the first paint
    yield page
    page.close()
    assert not complaints
    own = re.match(r"http://[^/]+/|[^#]*", url)[0]
    assert all(request.startswith(own) for request in requests)


PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}

_PLACES = """(element) => timelines.flatMap(({plots}) => plots).find((it) => it.element === element)
    .rows.flat().map((it) => [(it.x0 + it.x1) / 2, (it.y0 + it.y1) / 2, it.href ?? null])"""


def chart(within, title):
    """Once it is drawn: a page is visible before its script has run."""
    return within.locator(f"figure:has(h3:text-is('{title}')) .chart:visible:has(svg)").first


def places_in(plot):
    """Where in the window each of its values is drawn, the highest first, and where it leads."""
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    found = ((box["x"] + x, box["y"] + y, href) for x, y, href in plot.evaluate(_PLACES))
    return sorted(found, key=lambda place: place[1])


def highest_dot(plot):
    return next((x, y) for x, y, href in places_in(plot) if href)


def ticks_of(plot):
    return plot.locator("text.middle").all_text_contents()


def drag_across(page, plot, first=0.3, last=0.6):
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + first * box["width"], box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + last * box["width"], box["y"] + 30, steps=3)
    page.mouse.up()


def assert_fits_the_window(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def assert_no_markup_got_in(page):
    assert page.locator("img, a[href='//x'], svg b").count() == 0
