import re

from hermesctl.settings import reference
from tests.sites import ROOT


def test_the_settings_reference_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text() == reference.page()


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = sorted(ROOT.glob("docs/*.md"))
    for page in [ROOT / "README.md", *pages]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"
    assert [page for page in pages if f"(docs/{page.name})" not in (ROOT / "README.md").read_text()] == []
