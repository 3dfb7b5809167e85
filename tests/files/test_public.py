"""Other people's logs, read where they lie, against the figures that come with them."""

import json

import pytest

from tests.support.corpus import analyzed
from tests.support.needs import shared

FOLDER = shared("corpus/public")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())["files"]


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["file"])
def test_pauses_are_as_expected(expected):
    summary = analyzed([FOLDER / expected["file"]])["summary"]
    assert (summary["pause_count"], summary["full_count"]) == (
        expected["pause_count"],
        expected["full_count"],
    )
    for figure in ("pause_total", "pause_max"):
        seconds = expected[f"{figure}_s"]
        assert summary[f"{figure}_seconds"] == pytest.approx(seconds, abs=2e-6 + seconds / 1e6)


def test_files_of_one_jvm_are_one_run_whatever_their_names():
    parts = [FOLDER / f"gcviewer/SampleSun1_8_0Series-Part{n}.txt" for n in (2, 1)]
    (run,) = analyzed(parts)["runs"]
    assert run["files"] == [str(part) for part in parts[::-1]]
