import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pipeline.analysis.copies import without_copies
from pipeline.analysis.stacks import common_name, merge
from pipeline.model.sample import Stack
from pipeline.views.flame import folded, speedscope

NOON = datetime(2026, 1, 31, 12, tzinfo=UTC)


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
        ("a.Foo$$Lambda$9+0x00007f5588007a08.360062456.run", "a.Foo$$Lambda.run"),
        ("a.Foo$$Lambda.0x000000001f045210.run", "a.Foo$$Lambda.run"),
        ("a.Foo$$Lambda$1.299644693.run", "a.Foo$$Lambda.run"),
        ("libc-2.31.so", "libc-2.31.so"),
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


def test_a_copy_of_a_stack_counts_once_and_a_likeness_counts_again():
    stack = Stack(run="r", start=NOON, end=NOON, count=2, frames=["f"], thread="t")
    others = [
        replace(stack, run="s"),
        replace(stack, thread="u"),
        replace(stack, end=NOON.replace(minute=1)),
    ]
    copy = replace(stack, app="told late")
    assert merge(without_copies([stack, *others, copy])) == {("f",): 8}
