"""Pages while the fleet changes: from a real alert to the log's lines, refreshes, and silence."""

import html
import re
import time
from contextlib import ExitStack
from itertools import product

import pytest
from playwright.sync_api import expect

from tests.support.history import Server
from tests.support.logs import collections, filebeat, full, young
from tests.support.pages import chart, text_in, viewed
from tests.support.prometheus import Alerting, config, rules_of
from tests.support.waiting import wait_for

APP = "cart & co #1"


def send(cluster, app, texts, every, ago=0, **fields):
    lines = collections(texts, every, start=time.time() - ago - every * len(texts))
    cluster.produce(filebeat(lines, f"/logs/{app}.log", app=app, **fields), key=app)
    return lines


def rules_that_link_to(url):
    rule_file = config("rules.yml")
    (pages,) = (r for r in rules_of(rule_file, "record") if r["record"] == "gcstream:pages:info")
    pages["labels"]["url"] = url
    for rule in rules_of(rule_file, "alert"):
        if not rule["alert"].startswith("Gcstream"):
            rule["for"] = "2s"
    return rule_file


def test_an_alert_s_link_leads_to_the_cause_and_its_log_lines(cluster, browser):
    token = "0123456789abcdef0123"
    with ExitStack() as stack:
        server = stack.enter_context(Server(cluster, token=token))
        site = Alerting(stack, cluster, "rules: []", rules_that_link_to(server.url))
        lines = send(cluster, APP, [full(200 + 20 * n, 100 + n) for n in range(1, 21)], 120)
        link = site.await_alert(app=APP)["annotations"]["link"]
        server.await_loaded()

        page = stack.enter_context(viewed(browser, link))
        expect(page.locator("[name=token]")).to_be_focused()
        page.keyboard.type(token)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Finding memory-leak")
        expect(page.locator(".lead")).to_contain_text("The live set grows by 600 MiB an hour")
        expect(page.locator("#verdict")).to_contain_text("Take two class histograms")
        expect(page.locator("#evidence .log").last).to_have_text(lines[-1])

        chart(page, "Pauses by kind").click(position={"x": 5, "y": 5})
        for key in ("Escape", "ArrowLeft", "ArrowLeft", "Enter"):  # the worst, and the one before
            page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text("Full pause of 119 ms")
        expect(page.locator(".log")).to_have_text(lines[-2])
        page.locator("#neighbours a").last.click()
        expect(page.locator(".log")).to_have_text(lines[-1])
        page.click(f"#names a:text-is('{APP}')")
        expect(page.locator("#verdict")).to_contain_text("memory-leak")


def test_a_refresh_keeps_the_reader_s_place_and_a_failed_one_says_so(cluster, browser):
    cluster.start_worker()
    for rank, app in enumerate(sorted(f"calm-{n}" for n in range(15))):
        send(cluster, app, [young(30 - rank)] * 10, 10)  # rounding would order equal loads
    cluster.await_through()
    small = {"viewport": {"width": 1280, "height": 400}}
    with Server(cluster) as server, viewed(browser, server.await_loaded().url, **small) as page:
        page.clock.install()  # it runs on by itself, and can be put forward to the next refresh
        page.check("#all-apps")
        last = page.locator("#apps a:text-is('calm-9 / api')")
        last.focus()
        page.mouse.move(0, 0)
        place = last.bounding_box()["y"]

        send(cluster, "calm-0", [young(6000)] * 3, 10, jvm="slow")
        expect(page.locator("#verdict")).to_contain_text("long-pause")
        assert last.bounding_box()["y"] == pytest.approx(place, abs=2)
        expect(last).to_be_focused()

        page.focus("[type=search]")
        page.clock.fast_forward("00:10")
        expect(page.locator("#held")).to_be_in_viewport()
        last.focus()
        server.kill()
        page.clock.fast_forward("00:10")
        expect(page.locator("#stale")).to_be_in_viewport()


def test_the_fleet_says_when_the_pipeline_is_blind(cluster):
    def fleet(path="/"):
        cluster.await_through()
        page = server.await_loaded().request(path)[1]
        assert "headline well" not in page
        return html.unescape(text_in(page))

    cluster.start_worker()
    with Server(cluster) as server:
        assert "No JVM has reported yet" in fleet()
        for n in range(9):
            send(cluster, f"app-{n}", [young()] * 120, 10, ago=1200)
        assert re.search(r"The pipeline is blind or behind: .* (19|2\d) min ago", fleet())
        assert "The pipeline is blind or behind" in fleet("/app?app=app-0")
        send(cluster, "last", [young()] * 10, 10, ago=-60)
        assert "Only 1 of the 9 JVMs" in fleet()
        assert re.search(r"It does not report now: .* (19|2\d) min ago", fleet("/app?app=app-0"))
        assert "It does not report now" in fleet("/?q=app-0")


def test_a_bad_host_shows_on_the_pages_of_its_apps(cluster):
    cluster.start_worker()
    for app, node in product(("shop", "cart"), range(4)):
        lines = collections([young(10 if node else 800)] * 20, 10, start=time.time() - 200)
        cluster.produce(filebeat(lines, host=f"node-{node}", app=app, env="prod"), key=app)
    send(cluster, "elsewhere", [young()] * 20, 10)
    with Server(cluster) as server:
        wait_for(lambda: "bad-host" in server.request("/")[1], "the host's finding")
        for path in "/app?app=shop", "/?q=shop", "/?env=prod":
            assert "bad-host" in server.request(path)[1]
        assert "bad-host" not in server.request("/app?app=elsewhere")[1]


def test_only_jvms_of_one_env_and_role_are_peers_and_are_compared(cluster):
    cluster.start_worker()
    for n, names in enumerate(
        (
            {"env": "prod", "app_version": "1"},
            {"env": "prod", "app_version": "2"},
            {"app_version": "3"},
            {"app_version": "3"},
        )
    ):
        send(cluster, "shop", [young()] * 20, 10, ago=900 - 300 * n, jvm=f"pod-{n}", **names)
    cluster.await_through()
    with Server(cluster) as server:
        page = server.await_loaded().request("/jvm?jvm=pod-2")[1]
        assert ("Of 2 JVMs of shop / api," in page, "Deploys" in page) == (True, False)
        page = server.request("/compare?app=shop")[1]
        assert re.findall(r"selected>app_version (\d)", page) == ["1", "2"]
        assert_links_keep_to_the_jvms_with_no_env(server)


def assert_links_keep_to_the_jvms_with_no_env(server):
    def page_of(path):
        status, page = server.request(f"/{path}")
        assert status == 200, page
        return html.unescape(page)

    def pods(path):
        return set(re.findall(r"pod-(\d)", page_of(path)))

    for start in ("", "?env=-", "cost", "jvm?jvm=pod-2"):
        links = set(re.findall(r'href="(app\?[^"]*)"', page_of(start)))
        own = [link for link in links if "env=prod" not in link]
        assert own, start
        assert [pods(link) for link in own] == [{"2", "3"}] * len(own), own
    assert '<option value="-">No env</option>' in page_of("")
    assert pods("app?env=&app=shop") == {"0", "1", "2", "3"}
    # As a dashboard's row links.
    assert pods("app?env=-&env=&app=shop") == {"2", "3"}
    assert pods("app?env=-&env=prod&app=shop") == {"0", "1"}
    assert {row["jvm"] for row in server.rows("stats", env="-")} == {"pod-2", "pod-3"}


def test_a_deploy_leads_to_its_own_sides_though_its_first_pause_is_in_a_later_minute(cluster):
    cluster.start_worker()
    first = time.time() // 60 * 60 - 3005
    for n in range(3):
        lines = collections([young()] * 20, every=30, start=first + 900 * n)
        cluster.produce(filebeat(lines, f"/{n}.log", jvm=f"pod-{n}", app_version=str(n)))
    cluster.await_through()
    with Server(cluster) as server:
        page = html.unescape(server.await_loaded().request("/compare?app=shop")[1])
        links = re.findall(r'"(compare\?[^"]*change=[^"]*)"', page)
        verdicts = (server.request(f"/{link}")[1].partition('id="others"')[0] for link in links)
        assert [re.findall(r"\d → \d", each) for each in verdicts] == [["1 → 2"], ["0 → 1"]]
