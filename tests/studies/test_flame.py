import json
import os
import re
import subprocess
from datetime import UTC, datetime
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.records.stack import Stack
from pipeline.reports.flame import folded, page, speedscope
from pipeline.studies.flame import common_name, merge
from tests.support.needs import program

NOON = datetime(2026, 1, 31, 12, tzinfo=UTC)
MARKUP = "</script><!--<b>bold</b> @PROFILE@"


def profile(*counted):
    """Frames are innermost first, as the profiler sends them."""
    return merge(Stack(run="r", start=NOON, end=NOON, count=n, frames=f) for f, n in counted)


@pytest.mark.parametrize(
    ("frame", "common"),
    [
        ("a.Foo$$Lambda$3/1234567.run", "a.Foo$$Lambda.run"),
        ("a.Foo$$Lambda$96/0x00007f8e5411a7e8.run", "a.Foo$$Lambda.run"),
        ("a.Foo$$Lambda/0x00007f8e5411a7e8.run", "a.Foo$$Lambda.run"),
        ("a.Foo$$$Lambda$12/0x0000000840c4.apply$mcV$sp", "a.Foo$$$Lambda.apply$mcV$sp"),
        ("LambdaForm$MH/0x0000000800c01000.invoke", "LambdaForm$MH.invoke"),
        ("LambdaForm$DMH/925858445.invokeStatic_L_V", "LambdaForm$DMH.invokeStatic_L_V"),
        ("jdk.proxy2.$Proxy12.get", "jdk.proxy.$Proxy.get"),
        (
            "sun.reflect.GeneratedMethodAccessor7.invoke",
            "sun.reflect.GeneratedMethodAccessor.invoke",
        ),
        ("a.Foo.lambda$main$1", "a.Foo.lambda$main$1"),
        ("a.Foo$1.run", "a.Foo$1.run"),
    ],
)
def test_only_what_differs_between_jvms_is_folded(frame, common):
    assert common_name(frame) == common


def test_folded_stacks_are_merged_and_root_first():
    merged = profile(
        (["A$$Lambda$1/0x01.run", "main"], 2),
        (["A$$Lambda/0x02.run", "main"], 3),
        (["_stack_._trimmed_", "a;b c\n\x1b"], 1),
        ([], 4),
    )
    assert folded(merged).decode().splitlines() == [
        "[no Java frames] 4",
        r"a\x3bb c\n\x1b;_stack_._trimmed_ 1",
        "main;A$$Lambda.run 5",
    ]


@given(st.lists(st.tuples(st.lists(st.text(max_size=5), max_size=4), st.integers(1, 10**12))))
def test_no_frame_text_changes_counts_or_depths(counted):
    lines = [line.rsplit(" ", 1) for line in folded(profile(*counted)).decode().splitlines()]
    assert sum(int(n) for _, n in lines) == sum(n for _, n in counted)
    assert sum(int(n) * len(stack.split(";")) for stack, n in lines) == sum(
        n * max(len(frames), 1) for frames, n in counted
    )


def test_speedscope_holds_one_sampled_profile():
    document = json.loads(speedscope(profile((["b;\n", "a"], 2), (["a"], 3)), "shop"))
    assert document["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    assert document["shared"] == {"frames": [{"name": "a"}, {"name": "b;\n"}]}
    assert document["profiles"] == [
        {
            "type": "sampled",
            "name": "shop",
            "unit": "none",
            "startValue": 0,
            "endValue": 5,
            "samples": [[0], [0, 1]],
            "weights": [3, 2],
        }
    ]


# Acts as a reader would, and notes what is on the page after each step.
VISIT = """<script>
const boxes = () => [...document.querySelectorAll("#graph div")];
const look = () => ({
  status: document.querySelector("#status").textContent,
  boxes: boxes().map(box => ({
    name: box.textContent, tip: box.title, match: box.classList.contains("match"),
    percent: Math.round(100 * box.offsetWidth / box.parentNode.offsetWidth),
  })),
});
const seen = {title: document.title, opened: look(), bold: document.querySelectorAll("b").length};
boxes().find(box => box.textContent === "work").click();
seen.zoomed = look();
document.querySelector("button").click();
document.querySelector("input").value = "DEEP";
document.querySelector("input").dispatchEvent(new Event("input"));
seen.searched = look();
document.querySelector("main").scrollTop = 1e9;
document.querySelector("main").dispatchEvent(new Event("scroll"));
seen.scrolled = look();
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
</script>"""
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    merged = profile(
        (["bottom", *["deep"] * 50_000, "main"], 5),
        ([MARKUP, "work", "main"], 1),
        (["work", "main"], 4),
    )
    (folder / "flame.html").write_bytes(page(merged, MARKUP) + VISIT.encode())
    command = [program("chromium"), *FLAGS.split(), f"--user-data-dir={folder / 'browser'}"]
    if os.geteuid() == 0:
        command.append("--no-sandbox")  # it does not start as root otherwise
    command.append((folder / "flame.html").as_uri())
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(unescape(re.search("<output>(.*)</output>", dom)[1]))


def boxes(view, figure):
    return {box["name"]: box[figure] for box in view["boxes"]}


def test_the_page_draws_frames_to_scale_with_tooltips(seen):
    widths = {"all": 100, "main": 100, "deep": 50, "work": 50, MARKUP: 10}
    assert boxes(seen["opened"], "percent") == widths
    assert (
        boxes(seen["opened"], "tip")["work"] == "work\nSamples: 5 (50.00%)\nIn itself: 4 (40.00%)"
    )


def test_markup_stays_text(seen):
    assert (seen["title"], seen["bold"]) == (MARKUP, 0)


def test_a_click_zooms(seen):
    assert boxes(seen["zoomed"], "percent") == {"all": 100, "main": 100, "work": 100, MARKUP: 20}


def test_search_counts_a_recursive_sample_once(seen):
    assert [name for name, match in boxes(seen["searched"], "match").items() if match] == ["deep"]
    assert "Matched: 5 (50.00%)" in seen["searched"]["status"]


def test_the_end_of_a_very_deep_stack_is_reached_with_few_elements(seen):
    assert seen["scrolled"]["boxes"][-1]["name"] == "bottom"
    assert len(seen["scrolled"]["boxes"]) < 200
