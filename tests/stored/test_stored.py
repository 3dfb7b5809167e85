"""Whatever a released version stored, this one opens whole and goes on from."""

import json
from pathlib import Path

import msgspec
import pytest

from pipeline.sinks import avro
from pipeline.sinks.kinds import SINKS
from pipeline.stages.stored import FORMAT_VERSION
from tests.stored.snapshot import go_on, load

FOLDER = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def snapshot(request):
    return load(FOLDER / f"format-{request.param}.msgpack.xz")


def opened(snapshot):
    return [avro.decode(value, SINKS[kind].record) for kind, value, _ in snapshot.sinks]


def holds(new, old):
    """Fields may have been added since, at any depth."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_sink_records_open_whole(snapshot):
    assert {"events", "windows", "jvms", "samples", "stacks", "findings", "dead-letters"} <= {
        k for k, _, _ in snapshot.sinks
    }
    for record, (_, _, as_json) in zip(opened(snapshot), snapshot.sinks, strict=True):
        assert holds(json.loads(msgspec.json.encode(record)), json.loads(as_json))


def test_tables_and_records_between_stages_go_on_to_the_same_totals(snapshot):
    stages, totals = go_on(snapshot, opened(snapshot))
    assert {row[:3]: row[3] for row in totals} == {row[:3]: row[3] for row in snapshot.totals}
    assert not stages.counts["gaps", ""] + stages.counts["unparsed_lines", ""]
    assert (
        not stages.counts["dead_letters", "internal-error"]
        + stages.counts["dead_letters", "unknown-envelope"]
    )
    assert stages.metric("gc_tot_load", scope="jvm", jvm="key") == pytest.approx(1, rel=0.25)
