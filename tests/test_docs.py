import re

from docs.generate import generated
from tests.support.needs import ROOT


def test_what_is_generated_is_up_to_date():
    stale = [path.name for path, text in generated() if path.read_text() != text]
    assert not stale, "run: make generate"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
