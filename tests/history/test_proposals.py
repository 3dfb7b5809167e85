"""The next flags for canaries follow from the findings and from what was tried."""

import pytest
from msgspec.structs import replace

from pipeline.history.proposals import proposals
from pipeline.history.schema import DAY
from pipeline.model.finding import Finding
from pipeline.model.jvm import Jvm
from tests.history.test_comparisons import fleet, ran
from tests.support.history import selection
from tests.support.logs import T0

BUSY = {"ms": 100, "every": 2}  # a load of 5%


def canary(variant, *arguments, **options):
    records = ran(*arguments, **options)
    for record in records:
        if isinstance(record, Jvm):
            record.variant = variant
    return records


def usual(start=T0, minutes=30):
    return [ran(host, start, minutes, **BUSY) for host in "ab"]


def proposal(store):
    (only,) = proposals(store, selection(app="shop"))
    return only


def test_a_calm_app_gets_no_flags(store):
    fleet(store, ran("a", T0))
    assert (proposal(store).action, proposal(store).add) == ("none", [])


def test_flags_that_did_worse_are_not_proposed_again(store):
    fleet(store, *usual())
    first = proposal(store)
    assert (first.action, first.add) == ("try", ["-Xms1024m", "-Xmn512m"])
    fleet(store, canary(first.variant, "c", T0, ms=400, every=2))
    assert proposal(store).action == "roll-back"
    fleet(store, *usual(T0 + DAY))
    second = proposal(store)
    assert (second.add, second.remove) == (["-XX:+UseParallelGC"], ["-XX:+UseG1GC"])
    assert [(each.setup, each.verdict) for each in second.experiments] == [
        (f"variant {first.variant}", "worse")
    ]


def test_flags_that_did_better_are_rolled_out(store):
    fleet(store, *usual(), canary("new", "c", T0, ms=20, every=2))
    assert (proposal(store).action, "variant new" in proposal(store).why) == ("roll-out", True)
    fleet(store, *usual(T0 + 8 * DAY))
    assert proposal(store).action == "try"


def test_a_brief_canary_is_proposed_again_and_only_the_present_load_counts(store):
    fleet(store, *usual(T0 + DAY))
    first = proposal(store)
    fleet(store, canary(first.variant, "c", T0, 1, **BUSY))
    assert proposal(store).add == first.add
    fleet(store, *(ran(host, T0 + 2 * DAY) for host in "ab"))
    assert proposal(store).action == "none"


def test_after_a_roll_out_the_new_flags_are_the_control(store):
    later = (canary("new", host, T0 + DAY, 10, ms=20, every=2) for host in "ab")
    fleet(store, *usual(), *later)
    assert [each.verdict for each in proposal(store).experiments] == ["worse"]
    assert proposal(store).action == "none"


def test_a_young_canary_is_waited_for_and_other_code_proves_nothing(store):
    fleet(store, *usual(), canary("new", "c", T0, ms=20, every=2, version="1.1"))
    assert proposal(store).action == "wait"
    fleet(store, *usual(T0 + DAY))
    assert proposal(store).action == "try"


@pytest.mark.parametrize(("host", "action"), [("a", "none"), ("twin", "try")])
def test_a_leak_counts_only_for_its_own_jvm_where_two_share_a_run_id(store, host, action):
    runs = usual()
    jvm = next(record for record in runs[0] if isinstance(record, Jvm))
    words = {"episode": "leak", "code": "memory-leak", "summary": "It leaks.", "advice": ""}
    times = dict.fromkeys(("start", "last_seen"), jvm.start)
    leak = Finding(**words, **times, severity="critical", evidence={}, source="log", run=jvm.run)
    leak.label(replace(jvm.labels, host=host))
    fleet(store, *runs, [leak])
    assert proposal(store).action == action
