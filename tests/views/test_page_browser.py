"""The report of a log in real Chromium."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from pipeline.analysis.statistics.totals import Totals
from pipeline.cli.report import write_report
from pipeline.model.event import Event
from pipeline.model.finding import Finding
from pipeline.views.html.model import Row
from pipeline.views.html.sections import ChartedJvm
from pipeline.views.html.series import Series
from tests.support.logs import T0, header, pause, pauses
from tests.support.needs import data
from tests.support.pages import (
    HOSTILE,
    PHONE,
    assert_fits_the_window,
    assert_no_markup_got_in,
    chart,
    chromium,
    drag_across,
    highest_dot,
    report_of,
    ticks_of,
    viewed,
)
from tests.support.waiting import wait_for

LINES_OF_EACH = "(elements) => elements.map((element) => element.getClientRects().length)"
G1 = data("corpus/jvm/jdk11-g1-steady-safepoint.log")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def report(tmp_path):
    def written(*paths):
        write_report(paths, tmp_path / "report.html")
        return tmp_path / "report.html"

    return written


def log_of(path, lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def test_the_labels_of_very_short_pauses_do_not_overlap(browser, report, tmp_path):
    lines = [pause(n, n + 1, ms) for n, ms in enumerate((0.005, 1, 45))]
    with viewed(browser, report(log_of(tmp_path / "gc.log", header() + lines))) as page:
        labels = chart(page, "Distribution of pauses").locator("text.middle").all()
        boxes = [label.bounding_box() for label in labels]
        assert len(boxes) > 3
        assert min(b["x"] - a["x"] - a["width"] for a, b in pairwise(boxes)) > 4


def test_a_zoom_moves_all_time_charts_and_is_in_the_url(browser, report):
    with viewed(browser, report(G1)) as page:
        heap, load = chart(page, "Heap before and after GC"), chart(page, "GC load")
        bars = chart(page, "Distribution of pauses")
        whole, lengths = ticks_of(load), ticks_of(bars)
        assert whole[0][:5] in page.inner_text("header")  # UTC, whatever the browser's zone

        drag_across(page, chart(page, "Pauses by kind"))
        zoomed = ticks_of(load)
        assert (zoomed != whole, ticks_of(heap), ticks_of(bars)) == (True, zoomed, lengths)
        with viewed(browser, page.url) as shared:
            assert ticks_of(chart(shared, "GC load")) == zoomed

        load.dblclick()
        assert ticks_of(load) == whole
        page.go_back()
        page.wait_for_url(re.compile("zoom"))
        wait_for(lambda: ticks_of(load) == zoomed, "the charts to follow the URL")


def test_any_pause_leads_to_its_lines_by_mouse_and_by_keyboard(browser, report, tmp_path):
    lines = [*header(), *pauses(5), pause(5, 6, 50), *pauses(4, first=6)]
    with viewed(browser, report(log_of(tmp_path / "gc.log", lines))) as page:
        plot, details = chart(page, "Pauses by kind"), page.locator("dialog")
        page.mouse.move(*highest_dot(plot))
        expect(page.locator("#tooltip")).to_contain_text("began at 2026-01-01 12:00:05.950 UTC")
        page.mouse.click(*highest_dot(plot))
        expect(details.locator(".log")).to_have_text(pause(5, 6, 50))
        with viewed(browser, page.url) as shared:
            expect(shared.locator("dialog .log")).to_have_text(pause(5, 6, 50))
        page.keyboard.press("Escape")
        expect(details).to_be_hidden()
        wait_for(lambda: "pause" not in page.evaluate("location.hash"), "the URL to follow")

        plot.focus()
        page.mouse.move(0, 0)
        for key in ("ArrowRight", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        expect(details.locator(".log")).to_have_text(pause(6, 7))
        page.go_back()
        expect(details).to_be_hidden()


def test_a_link_to_a_run_holds_when_the_report_gains_others(browser, report, tmp_path):
    logs = [
        log_of(tmp_path / f"{name}.log", header(T0 + 99 * n) + pauses(9, 1, 9 - n, T0 + 99 * n))
        for n, name in enumerate(("a", "b", "c", "d"))
    ]
    with viewed(browser, report(*logs[1:])) as page:
        page.click("#runs a:text-is('d.log')")
        link = page.url
    report(*logs)
    with viewed(browser, link) as page:
        assert page.locator(".jvm[open] > summary h2").all_inner_texts() == ["a.log", "d.log"]
        expect(page.locator(".jvm", has_text="d.log")).to_be_in_viewport()


def test_hostile_text_stays_text_in_the_page_the_legend_and_the_tooltip(browser, tmp_path):
    series, totals = Series("uptime"), Totals()
    texts = {"name": HOSTILE, "cause": f"why {HOSTILE}", "text": HOSTILE, "run": HOSTILE}
    event = Event(kind="pause", duration_seconds=0.5, phase_seconds={HOSTILE: 0.1}, **texts)
    series.add_event(event, 10, 4)
    totals.count(event)
    texts = dict.fromkeys(("episode", "code", "summary", "advice", "app"), HOSTILE)
    finding = Finding(severity="critical", evidence={HOSTILE: 1}, source="log", **texts)
    charted = ChartedJvm(HOSTILE, Row(HOSTILE, "log", totals.statistics()), {"": series})
    (tmp_path / "report.html").write_bytes(report_of([finding], [charted], HOSTILE))
    with viewed(browser, tmp_path / "report.html") as page:
        assert page.inner_text("h1") == HOSTILE
        assert page.inner_text(".finding").count(HOSTILE) == 5
        assert page.inner_text(".causes").count(HOSTILE) == 2
        assert HOSTILE in page.locator(".legend").all_inner_texts()
        page.mouse.move(*highest_dot(chart(page, "Pauses by kind")))
        expect(page.locator("#tooltip")).to_contain_text(f"{HOSTILE}: 500 ms")
        page.mouse.click(*highest_dot(chart(page, "Pauses by kind")))
        assert page.inner_text("dialog").count(HOSTILE) == 4
        assert_no_markup_got_in(page)


def test_a_flag_in_the_advice_is_never_broken_over_two_lines(browser, report):
    with viewed(browser, report(data("corpus/jvm/jdk8-cms-pressure.log"))) as page:
        for width in range(700, 1300, 50):
            page.set_viewport_size({"width": width, "height": 1000})
            lines = page.locator(".flag:visible").evaluate_all(LINES_OF_EACH)
            assert set(lines) == {1}


def test_on_a_phone_all_fits_and_a_swipe_over_a_chart_scrolls(browser, report):
    logs = G1, data("corpus/jvm/jdk8-cms-pressure.log")
    with viewed(browser, report(*logs), **PHONE) as page:
        assert_fits_the_window(page)
        plot = chart(page, "Pauses by kind")
        plot.evaluate("(element) => element.scrollIntoView({block: 'center'})")
        box, before = plot.bounding_box(), page.evaluate("scrollY")
        finger, x = page.context.new_cdp_session(page), box["x"] + 200
        for kind, up in (("touchStart", 0), *(("touchMove", 20 * n) for n in range(1, 9))):
            point = {"x": x, "y": box["y"] + 100 - up}
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        wait_for(lambda: page.evaluate("scrollY") > before + 50, "the page to scroll")
        assert "#" not in page.url


def test_dark_mode_is_for_the_screen_and_print_unfolds_everything(browser, report):
    logs = [data(f"corpus/jvm/jdk8-{name}.log") for name in ("cms-pressure", "parallel-leak")]
    with viewed(browser, report(G1, *logs), color_scheme="dark") as page:
        ink = "getComputedStyle(document.body).color"
        assert page.evaluate(ink) == "rgb(227, 232, 238)"
        folded = page.locator(".jvm:not([open]), #verdict details:not([open])").count()
        assert folded >= 2
        page.evaluate("""() => addEventListener("beforeprint", () => window.printed = {
            folded: document.querySelectorAll(":is(.jvm, #verdict details):not([open])").length,
            widths: [...new Set([...document.querySelectorAll(".chart")].map(
                (chart) => chart.firstChild?.viewBox.baseVal.width))],
        })""")
        page.pdf()
        assert page.evaluate("printed") == {"folded": 0, "widths": [680]}
        assert page.locator(".jvm:not([open]), #verdict details:not([open])").count() == folded
        page.emulate_media(media="print")
        assert page.evaluate(ink) == "rgb(31, 41, 51)"
