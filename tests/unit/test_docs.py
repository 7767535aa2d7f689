import ast
import json
import re
import subprocess

import jsonschema
import pytest
import yaml

from hermesctl.settings import reference, schema
from tests.sites import ROOT


def test_the_settings_reference_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text() == reference.page()


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = sorted(ROOT.glob("docs/*.md"))
    for page in [ROOT / "README.md", *pages]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"
    assert [page for page in pages if f"(docs/{page.name})" not in (ROOT / "README.md").read_text()] == []


def manual():
    return "\n".join(page.read_text() for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")])


def test_every_command_in_the_docs_is_typed_by_a_test_word_for_word():
    """All but those of other programs, which aren't here, and the tests' own."""
    files = [file for folder in ("tests", "molecule") for file in (ROOT / folder).rglob("test_*.py")]
    files += [ROOT / "tests/fixtures.py", *ROOT.glob("tests/*/conftest.py")]
    texts = (file.read_text() for file in files)
    nodes = (node for text in texts if ".typed(" in text for node in ast.walk(ast.parse(text)))
    typed = {node.value for node in nodes if isinstance(node, ast.Constant)}
    lines = re.findall(r"(?m)^    ((?:\./run (?!test|bench|pin)|\.venv/).*?)(?: +# .*)?$", manual())
    assert (len(lines) > 40, set(lines) - typed) == (True, set())


@pytest.mark.parametrize("block", sorted(set(re.findall(r"(?s)```yaml\n(.*?)```", manual()))))
def test_every_example_fits_the_settings_and_their_schema(block):
    if (
        not {"agents", "mcp_servers"} & (example := yaml.load(block, yaml.CSafeLoader)).keys()
    ):  # Those are other files'.
        assert schema.conform(example, schema.options(), {})
        jsonschema.validate(example, json.loads(reference.json_schema()))


@pytest.mark.parametrize("wrong", [{"brain_modles": {}}, {"brain_models": {"a": {"sorce": "x"}}}, {"brain_swap": "no"}])
def test_the_schema_finds_a_slip(site, wrong):
    assert site("schema") == (site.folder / "settings.schema.json").read_text()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, json.loads(reference.json_schema()))


def test_bash_completes_a_command(site):
    ask = "COMP_WORDS=(hermesctl brain ba); COMP_CWORD=2;"
    ask += ' $(complete -p hermesctl | grep -o "_shtab[a-z_]*"); echo $COMPREPLY'
    assert subprocess.check_output(["bash"], input=f"{site('completion', 'bash')}\n{ask}", text=True) == "bakeoff\n"


def test_each_known_failure_names_a_test_that_exists():
    tests = "".join(file.read_text() for folder in ("tests", "molecule") for file in (ROOT / folder).rglob("*.py"))
    rows = [line for line in (ROOT / "docs/failures.md").read_text().splitlines() if line.startswith("| ")]
    named = [re.findall(r"`(test_\w+)`", row) for row in rows if not row.startswith("| Failure")]
    assert [names for names in named if not names or any(f"def {name}" not in tests for name in names)] == []
